"""Newton's method within walls, for many starts that each climb a function of their own."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from jeffreys.arrays import Array

STEP = 3e-4  # of differences, in widths
LENGTHS = np.array([2.0, 1.0, 0.3, 0.05, 0.003])
CLOSE = 1e-4  # a gain that ends a climb


@dataclass(frozen=True)
class WalledNewton:
    """`function(points, which)` gives each point's height on the function that `which` numbers.

    Only the coordinates listed in `moving` change, on the scale of their `widths`. A point may
    come to rest on a wall, `low` or `high`.
    """

    function: Callable[[Array, Array], Array]
    moving: Array
    widths: Array
    low: Array
    high: Array

    def climb(self, points: Array, heights: Array, which: Array, rounds: int) -> None:
        """Raise `points` and their `heights`, in place."""
        active = np.arange(len(points) if len(self.moving) else 0)
        for _ in range(rounds):
            if not len(active):
                return
            steps = self._steps(points[active], which[active])[:, None] * LENGTHS[:, None]
            tried, reached = self._moved(points[active], steps, which[active])
            rows, choice = np.arange(len(active)), reached.argmax(axis=1)
            tried, reached = tried[rows, choice], reached[rows, choice]
            better, going = reached > heights[active], reached > heights[active] + CLOSE
            points[active[better]], heights[active[better]] = tried[better], reached[better]
            active = active[going]

    def _moved(self, points: Array, steps: Array, which: Array) -> tuple[Array, Array]:
        """Each point after each of its steps (n, j, d), kept within the walls; and its height."""
        moved = points[:, None].repeat(steps.shape[1], axis=1)
        moved[..., self.moving] += steps * self.widths
        moved = moved.clip(self.low, self.high)
        heights = self.function(moved.reshape(-1, points.shape[1]), which.repeat(steps.shape[1]))
        return moved, heights.reshape(len(points), -1)

    def _steps(self, points: Array, which: Array) -> Array:
        size, (low, high) = len(self.moving), (wall[self.moving] for wall in (self.low, self.high))
        unit, pairs = STEP * np.eye(size), list(combinations(range(size), 2))
        stencil = np.array([0 * unit[0], *unit, *-unit, *(unit[i] + unit[j] for i, j in pairs)])
        centres, at = points.copy(), points[:, self.moving]
        centres[:, self.moving] = at.clip(low + STEP * self.widths, high - STEP * self.widths)
        heights = self._moved(centres, stencil[None], which)[1]
        with np.errstate(invalid="ignore"):
            rises = np.nan_to_num(heights[:, 1:] - heights[:, :1], posinf=0, neginf=0)
        up, down = rises[:, :size], rises[:, size : 2 * size]
        slopes, bends = (up - down) / (2 * STEP), -(up + down)[..., None] * np.eye(size)
        for column, (i, j) in enumerate(pairs, 2 * size):
            bends[:, i, j] = bends[:, j, i] = up[:, i] + up[:, j] - rises[:, column]
        free = ~(((at <= low) & (slopes < 0)) | ((at >= high) & (slopes > 0)))
        sizes, axes = np.linalg.eigh(bends / STEP**2 * free[:, None] * free[..., None])
        along = np.vecdot(axes.mT, (slopes * free)[:, None]) / np.maximum(np.abs(sizes), 1e-6)
        return np.vecdot(axes, along[:, None]) * free
