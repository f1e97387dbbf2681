"""Quantities computed from the parameters, and stored with the draws."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from jeffreys.arrays import Array, Values, count_sets
from jeffreys.data import Inputs
from jeffreys.errors import ModelError
from jeffreys.predictors import Caller, Curve, as_predictor
from jeffreys.priors import JointPrior

Derived = Mapping[str, str | Callable[..., Any]]


def _bind(source: str | Callable[..., Any], prior: JointPrior) -> Curve:
    return as_predictor(source).at(Inputs(None, 1), prior, Caller())


def check_derived(derived: Derived, prior: JointPrior) -> None:
    """Refuse a faulty definition now, not after a long fit."""
    for name, source in derived.items():
        if name in prior.names:
            raise ModelError(f"{name!r} is both a parameter and a derived quantity. Rename one.")
        with np.errstate(all="ignore"):
            _bind(source, prior)(prior.sample(1, np.random.default_rng(0)))


def gathered(definitions: Iterable[Derived], prior: JointPrior) -> dict[str, Any]:
    """Those of several models. A name that they share must mean one thing."""
    found: dict[str, Any] = {}
    for name, source in (pair for derived in definitions for pair in derived.items()):
        if (first := found.setdefault(name, source)) != source:
            values = prior.sample(16, np.random.default_rng(0))
            with np.errstate(all="ignore"):
                one, other = derive({"one": first, "other": source}, prior, values).values()
            if not np.allclose(one, other, rtol=1e-9, atol=0, equal_nan=True):
                raise ModelError(f"Two models derive {name!r} in different ways. Rename one.")
    return found


def derive(derived: Derived, prior: JointPrior, values: Values) -> dict[str, Array]:
    """Each quantity at each parameter set."""
    return {
        name: np.broadcast_to(_bind(source, prior)(values).mean[:, 0], count_sets(values)).copy()
        for name, source in derived.items()
    }
