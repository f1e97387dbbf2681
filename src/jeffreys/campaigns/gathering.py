"""The outcomes of separate runs as one table, with the same columns in the same units."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from jeffreys.arrays import Array
from jeffreys.campaigns.export import exact_csv
from jeffreys.campaigns.running import Outcome
from jeffreys.data.units import required_factor
from jeffreys.display import Block, Table
from jeffreys.emulation import Runs
from jeffreys.errors import DataError, SimulatorError
from jeffreys.storage import FilePath

type Units = Sequence[str | None]


@dataclass(frozen=True)
class Failure:
    """Run number `index` (its row in the design), what it did, and the end of its log."""

    index: int
    reason: str
    log: str


class SimulatedRuns(Runs):
    """Runs that jeffreys made, so that it knows why each of the `failures` failed."""

    def __init__(
        self,
        design: Any,
        outputs: Any,
        names: tuple[str, ...],
        output_names: tuple[str, ...] | None,
        x: Any,
        x_names: tuple[str, ...] | None,
        failures: list[Failure],
        units: Sequence[str | None] | None = None,
    ) -> None:
        super().__init__(design, outputs, names, None, output_names, x, x_names, units)
        self.failures = failures

    def to_csv(self, path: FilePath | None = None) -> str:
        """Each run's parameters and outputs, with every digit."""
        return exact_csv([*self.names, *self.labels], np.hstack([self.design, self.outputs]), path)

    def blocks(self) -> list[Block]:
        reasons = Counter(failure.reason for failure in self.failures).most_common(5)
        table = Table(["a run that failed", "times"], reasons)
        return [*super().blocks(), *([table] if reasons else [])]


def gathered(
    outcomes: Mapping[int, Outcome],
) -> tuple[Array, tuple[str, ...] | None, Units, list[Failure]]:
    """The outputs, one run a row; their names and units; and why some rows are NaN."""
    forms = Counter(_form(outcome) for outcome in outcomes.values() if outcome.outputs is not None)
    if not forms:
        raise SimulatorError("None of these runs has succeeded. Ask for more, or wait for some.")
    # What most runs give is taken to be right, whichever of them happened to end first.
    form = forms.most_common(1)[0][0]
    names = next(o.names for o in outcomes.values() if o.outputs is not None and _form(o) == form)
    units: Units = [None] * form[0]
    outputs, failures = np.full((len(outcomes), form[0]), np.nan), []
    for row, (index, outcome) in enumerate(outcomes.items()):
        if outcome.outputs is None:
            failures.append(Failure(index, outcome.reason, outcome.log))
        elif _form(outcome) != form:
            reason = f"gave {len(outcome.outputs)} outputs, unlike the {form[0]} of most runs"
            failures.append(Failure(index, reason, f"{outcome.names or outcome.outputs}"))
        else:
            values, own = _in_order(outcome, names)
            try:
                outputs[row], units = _in_units(values, own, units)
            except DataError as error:
                failures.append(Failure(index, f"gave unusable output: {error}", f"{own}"))
    return outputs, names, units, failures


def _form(outcome: Outcome) -> tuple[int, frozenset[str]]:
    return np.asarray(outcome.outputs).size, frozenset(outcome.names or ())


def _in_order(outcome: Outcome, names: tuple[str, ...] | None) -> tuple[Array, Units]:
    """A run's outputs and their units, in the order of `names`."""
    values, units = np.asarray(outcome.outputs), outcome.units or ()
    if outcome.names == names:
        return values, units
    places = {name: place for place, name in enumerate(outcome.names or ())}
    order = [places[name] for name in names or ()]
    return values[order], units and [units[place] for place in order]


def _in_units(values: Array, own: Units, earlier: Units) -> tuple[Array, Units]:
    """Each output in the first unit that any run gave it. Plain numbers are taken to be in that."""
    if not own:
        return values, earlier
    units = [first or unit for first, unit in zip(earlier, own, strict=True)]
    factors = [
        required_factor(unit, first, "An output") if unit and first else 1
        for unit, first in zip(own, units, strict=True)
    ]
    return values * factors, units
