"""An emulator's outputs that go by position, as candidates."""

import copy
from collections import ChainMap
from dataclasses import replace
from typing import Any, Protocol, cast, runtime_checkable

import numpy as np

from jeffreys.arrays import Array
from jeffreys.data import Data, Inputs
from jeffreys.emulation import Runs, matching
from jeffreys.errors import OptionError
from jeffreys.models import Model
from jeffreys.planning.candidates import Candidates
from jeffreys.predictors import Predictor


@runtime_checkable
class _Emulating(Protocol):
    """What `emulate` makes, or what `calibrate` does."""

    @property
    def runs(self) -> Runs: ...

    def relabelled(self, runs: Runs) -> Predictor: ...


def _positions(inputs: Inputs, known: Inputs) -> Array:
    if inputs.x is None:
        return np.arange(inputs.size)
    places = np.arange(known.size)[:, None] if known.x is None else known.coordinates()
    same = (inputs.coordinates()[:, None] == places).all(axis=-1)
    if not same.any(axis=1).all():
        kind = "their positions, from 0" if known.x is None else "the data's own x"
        raise OptionError(
            f"The emulator's outputs are matched by position, so ask for them by {kind}. "
            "Or give Runs its output_names= or x=."
        )
    return same.argmax(axis=1)


def by_name(
    model: Model, data: Data | None, candidates: Candidates, targets: Inputs | None
) -> tuple[Model, Data | None, Candidates, Inputs | None]:
    """Give names to outputs that go by position, so that any of them can be asked for."""
    emulator = model.predictor
    if not isinstance(emulator, _Emulating):
        return model, data, candidates, targets
    known = data.inputs if data else matching.own_inputs(emulator.runs)
    if not matching.goes_by_position(known, emulator.runs):
        return model, data, candidates, targets
    runs, labels = copy.copy(emulator.runs), np.array(emulator.runs.labels)
    runs.output_names = emulator.runs.labels

    def named(inputs: Inputs) -> Inputs:
        rows = np.arange(known.size) if inputs is known else _positions(inputs, known)
        taken = known.take(rows)
        return replace(taken, extra=ChainMap({" output": labels[rows]}, cast(Any, taken.extra)))

    if data is not None:
        data = copy.copy(data)
        data.inputs = named(known)
    asked = data.inputs if data and candidates.inputs is known else named(candidates.inputs)
    model = model.replaced(predictor=emulator.relabelled(runs))
    return model, data, replace(candidates, inputs=asked), targets and named(targets)
