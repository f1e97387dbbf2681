"""The methods by name, the options that each reads, and the ones that cross-validation tries."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from jeffreys.mixing.averaging import by_averaging
from jeffreys.mixing.bridge import by_bridge
from jeffreys.mixing.precision import by_precision
from jeffreys.mixing.regression import by_regression
from jeffreys.mixing.switches import SWITCHES
from jeffreys.mixing.switching import by_switching
from jeffreys.mixing.task import Candidate, Combination, Task


@dataclass(frozen=True)
class Method:
    build: Callable[[Task], Combination]
    description: str
    options: tuple[str, ...]


SWITCHED = {
    f"logistic on {on}": partial(by_switching, family="logistic", on=on)
    for on in ("densities", "means")
}
CANDIDATES: dict[str, Callable[[Task], Candidate]] = {
    "precision": by_precision,
    "evidence": partial(by_averaging, rule="evidence"),
    "stacking": partial(by_averaging, rule="stacking"),
    "pseudo_bma": partial(by_averaging, rule="pseudo_bma"),
    **SWITCHED,
    "components": partial(by_regression, smooth=()),
    "components_gp": partial(by_regression, smooth=("process",)),
    "flexible": partial(by_regression, smooth=("process", "varying")),
}

_DESCRIBED = {
    "evidence": ("averaging by evidence", "own_error", "prior_odds"),
    "stacking": ("stacking by leave-one-out", "own_error"),
    "pseudo_bma": ("pseudo-BMA+ by leave-one-out", "own_error"),
    "precision": ("precision weighting", "correlation"),
    "components": ("regression on their principal components", "components"),
    "components_gp": ("their principal components and a Gaussian process", "components"),
    "flexible": ("weights that are Gaussian processes", "components"),
}
_SWITCH_OPTIONS = ("on", "priors", "shared", "own_error")
SOURCES = {
    **dict.fromkeys(("stacking", "pseudo_bma"), "Yao et al. (2018), as in Stan's loo package"),
    "components": "after the pybmc package",
    "components_gp": "after the pybmc package",
}

METHODS = {
    **{name: Method(CANDIDATES[name], row[0], row[1:]) for name, row in _DESCRIBED.items()},
    **{
        name: Method(partial(by_switching, family=name), f"{name} weights", _SWITCH_OPTIONS)
        for name in SWITCHES
    },
    "bridge": Method(by_bridge, "a Gaussian-process bridge", ()),
}
