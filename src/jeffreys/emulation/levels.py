"""The error between the levels of a parameter that takes only a few values, as in a grid of runs.

Leaving one run out cannot show that error, as others share each of its values. So it is estimated
along lines through the runs, as an integrator estimates its own: from the last terms of a
polynomial through the nearest levels, and from how far the emulator strays from that polynomial.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from jeffreys.arrays import Array

APART = 0.002  # the least distance between levels, as a share of the range
THIN = 0.05  # the most of the range that all the levels' own widths may take
MOST_LEVELS = 60
MOST = 0.7  # of the runs must lie on them
LINES = 24
FARTHEST = 8  # times the error halfway, which is reached a whole step past the last level
NEAREST = 8  # levels that a polynomial goes through
SHARES = 0.8, 0.2, 0.02  # of the straying and the last two terms, set on test functions
BLIND = 0.8, 0.6, 0.0  # the same for two levels, which show no curvature at all


def _levels(values: Array, most: float) -> Array | None:
    """The few values that most of these sorted ones keep to, if they do."""
    starts = np.flatnonzero(np.diff(values, prepend=-1) > APART)
    sizes = np.diff(starts, append=len(values))
    is_level = sizes > max(1, np.median(sizes.repeat(sizes)) / 3)
    starts, sizes = starts[is_level], sizes[is_level]
    is_thin = (values[starts + sizes - 1] - values[starts]).sum() < THIN
    hold_most = sizes.sum() > MOST * len(values)
    return values[starts] if is_thin and hold_most and 1 < len(starts) <= most else None


def levels_of(points: Array, independent: int) -> dict[int, Array]:
    """For each column of the unit box in which `independent` runs share a few values, those."""
    ordered, most = np.sort(points, axis=0), min(MOST_LEVELS, independent / 2)
    repeats = (np.diff(ordered, axis=0) < APART / 10).mean(axis=0) > MOST / 2
    found = {i: _levels(ordered[:, i], most) for i in np.flatnonzero(repeats).tolist()}
    return {i: places for i, places in found.items() if places is not None}


def _through(places: Array, middles: Array, count: int) -> Array:
    """Weights, (middles, places), that give the polynomial through the `count` nearest places."""
    nearest = np.argsort(np.abs(places - middles[:, None]).round(9), kind="stable")[:, :count]
    near, own = places[nearest], np.eye(count, dtype=bool)
    ratios = (middles[:, None] - near)[:, None] / (near[..., None] - near[:, None] + own)
    weights = np.zeros((len(middles), len(places)))
    np.put_along_axis(weights, nearest, ratios.prod(axis=2, where=~own), axis=1)
    return weights


@dataclass(frozen=True, eq=False)
class Levels:
    """One parameter's, with the variance of each component halfway from one to the next."""

    parameter: int
    places: Array  # (l,)
    variances: Array  # (l − 1, r)

    @classmethod
    def of(
        cls, parameter: int, places: Array, points: Array, mean: Callable[[Array], Array]
    ) -> Levels:
        """`mean` gives the components, (k, r), at points of the unit box."""
        middles = (places[1:] + places[:-1]) / 2
        lines = points[:LINES, None].repeat(2 * len(places) - 1, axis=1)
        lines[..., parameter] = np.r_[places, middles]
        values = mean(lines.reshape(-1, points.shape[1])).reshape(*lines.shape[:2], -1)
        at, between = np.split(values, [len(places)], axis=1)
        counts = np.maximum(min(len(places), NEAREST) - np.arange(3), 1).tolist()
        guesses = [between, *(_through(places, middles, count) @ at for count in counts)]
        squares = (np.diff(guesses, axis=0) ** 2).mean(axis=1)
        shares = SHARES if len(places) > 2 else BLIND
        return cls(parameter, places, np.tensordot(np.square(shares), squares, 1))

    @property
    def mean_variances(self) -> Array:
        """Over the whole range."""
        return 8 / 15 * np.diff(self.places) @ self.variances

    def __call__(self, unit: Array) -> Array:
        """The components' variances, (k, r): none on a level, and growing past the last ones."""
        places, value = self.places, unit[:, self.parameter]
        step = places[1:-1].searchsorted(value)
        way = (value - places[step]) / (places[step + 1] - places[step])
        return np.maximum(4 * way * (1 - way), -FARTHEST)[:, None] ** 2 * self.variances[step]
