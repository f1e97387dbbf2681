"""How many measurements, or how precise, to reach a stated goal."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from jeffreys.arrays import Array
from jeffreys.errors import OptionError
from jeffreys.planning.planner import Planner
from jeffreys.planning.search import Limits
from jeffreys.planning.sources import columns_named
from jeffreys.planning.verdicts import chances

MOST_POOLED, MOST_APART = 100_000, 512  # measurements, if repeats can be pooled, and if not
FACTORS = (1e-4, 1e3)


@dataclass(frozen=True)
class Needed:
    """What it takes to reach `goal`. None means that it is out of reach that way.

    Attributes:
        points: The fewest well-placed measurements, each with the error that was given.
        sigma_factor: The most that the plan's own errors may be multiplied by.
        most_points: The largest number that was tried.
    """

    goal: str
    points: int | None
    sigma_factor: float | None
    most_points: int


@dataclass(frozen=True)
class Reach:
    """Wanted error bars by name; or else the wanted `chance` of a strong verdict."""

    errors: dict[str, float]
    chance: float = 0.0

    @classmethod
    def of(cls, reach: Any, rivals: bool) -> Self:
        if rivals:
            if not (isinstance(reach, Real) and 0 < float(reach) < 1):
                raise OptionError(
                    f"reach is {reach!r}. Give the wanted chance of a strong verdict, such as 0.9."
                )
            return cls({}, float(reach))
        sizes = list(reach.values()) if isinstance(reach, Mapping) else []
        if not sizes or not all(isinstance(s, Real) and 0 < float(s) < np.inf for s in sizes):
            raise OptionError(f"reach is {reach!r}. Give positive error bars, as in {{'a': 0.01}}.")
        return cls({name: float(size) for name, size in reach.items()})

    def __str__(self) -> str:
        if not self.errors:
            return f"a {100 * self.chance:g}% chance of a strong verdict for the right model"
        return " and ".join(f"{name} to ± {size:g}" for name, size in self.errors.items())

    def _within(self, names: list[str], errors: Array) -> bool:
        wanted = self.errors.items()
        return all(errors[columns_named(names, [name])].max() <= size for name, size in wanted)

    def met_now(self, planner: Planner, log_z: Array) -> bool:
        if self.errors:
            return self._within(planner.beliefs[0].names, planner.errors[0])
        nothing_new = [np.zeros((1, len(log_z)))] * len(log_z)
        return bool(planner.shares @ self._strong(nothing_new, log_z) >= self.chance)

    def _strong(self, log_evidences: list[Array], log_z: Array) -> list[float]:
        return [chances(logs + log_z, true)[0] for true, logs in enumerate(log_evidences)]

    def met(self, planner: Planner, log_z: Array, counts: Array, factor: float = 1.0) -> bool:
        found = planner.forecast(counts, factor, quick=True, gain=False)
        if self.errors:
            return self._within(planner.beliefs[0].names, found.errors[0])
        return bool(planner.shares @ self._strong(found.log_evidences, log_z) >= self.chance)


def _threshold(
    enough: Callable[[float], bool], least: float, most: float, whole: bool
) -> float | None:
    """The smallest amount that is enough, to about a per cent, searching outward from one."""
    low, high = None, 1.0
    while not enough(high):
        if high >= most:
            return None
        low, high = high, min(4 * high, most)
    while low is None and high > least:
        trial = max(high / 4, least)
        low, high = (None, trial) if enough(trial) else (trial, high)
    while low is not None and high > 1.004 * low and not (whole and high - low <= 1):
        trial = np.sqrt(low * high)
        trial = max(low + 1, np.floor(trial)) if whole else trial
        low, high = (low, trial) if enough(trial) else (trial, high)
    return high


def most_points(planner: Planner, limits: Limits) -> int:
    most = MOST_POOLED if planner.pooled else MOST_APART
    return most if limits.repeats else min(most, len(planner.candidates))


def fewest(planner: Planner, reach: Reach, log_z: Array, limits: Limits) -> Array | None:
    """The counts of the smallest set that reaches the goal, if any does."""
    if reach.met_now(planner, log_z):
        return np.zeros(len(planner.candidates), int)
    sets: dict[float, Array] = {}

    def enough(points: float) -> bool:
        own = replace(limits, points=points, budget=np.inf)
        for counts in [planner.choose(own)] if points == 1 else planner.propose(own):
            if reach.met(planner, log_z, counts):
                sets[points] = counts
                break
        return points in sets

    points = _threshold(enough, 1, most_points(planner, limits), whole=True)
    return None if points is None else sets[points]


def loosest(planner: Planner, reach: Reach, log_z: Array, counts: Array) -> float | None:
    """The largest factor on `sigma` with which a set reaches the goal."""
    if not planner.candidates.adjustable:
        return None
    if reach.met_now(planner, log_z):
        return np.inf
    sharpness = _threshold(
        lambda amount: reach.met(planner, log_z, counts, 1 / amount),
        1 / FACTORS[1],
        1 / FACTORS[0],
        whole=False,
    )
    return None if sharpness is None else 1 / sharpness
