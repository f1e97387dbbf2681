"""Groups of draws that have nearly the same value of the goal, φ."""

from itertools import combinations_with_replacement
from math import comb

import numpy as np

from jeffreys.arrays import Array

DRAWS_PER_COEFFICIENT = 12
SIGNIFICANT = 3.5  # standard errors of a coefficient
LEAST_TIES = 0.01  # the share of distinct draws that only a flat stretch makes equal


def atoms(column: Array) -> tuple[Array, Array]:
    """The values that many distinct draws have exactly, as with max(a, 0), and their shares."""
    values, counts = np.unique(column, return_counts=True)
    common = counts > LEAST_TIES * len(column)
    return values[common], counts[common] / len(column)


def split(points: Array, count: int) -> list[Array]:
    """Cells of neighbouring points, by halving along each column in turn."""
    cells, level = [np.arange(len(points))], 0
    while 2 * len(cells) <= count:
        column = points[:, level % points.shape[1]]
        cells = [half for c in cells for half in np.array_split(c[column[c].argsort()], 2)]
        level += 1
    return cells


class Cell:
    """Draws of nearly equal φ. A polynomial in φ takes out what difference is left."""

    def __init__(self, rows: Array, target: Array) -> None:
        self.rows, own = rows, target[rows]
        own = own - own.mean(axis=0)
        own = own[:, own.std(axis=0) > 0]
        own, size = own / own.std(axis=0), own.shape[1]
        fits = [p for p in range(6) if comb(size + p, p) * DRAWS_PER_COEFFICIENT <= len(rows)]
        powers = [
            own[:, list(factors)].prod(axis=1)
            for degree in range(max([1, *fits]) + 1)
            for factors in combinations_with_replacement(range(size), degree)
        ]
        basis, upper = np.linalg.qr(np.column_stack(powers))
        self.basis = basis[:, np.abs(upper.diagonal()) > 1e-8]
        self.linear = np.arange(self.basis.shape[1])[:, None] <= size

    def residuals(self, columns: Array) -> Array:
        """What is left of the cell's rows once their trend with φ is taken out."""
        left = columns[self.rows] - columns[self.rows].mean(axis=0)
        coefficients = self.basis.T @ left
        unexplained = ((left**2).sum(axis=0) - (coefficients**2).sum(axis=0)) / len(left)
        # A term that fits only noise would blur the residuals' shape, so those are left out.
        kept = self.linear | (coefficients**2 > SIGNIFICANT**2 * unexplained)
        # Residuals are smaller than the errors that they stand for, by √(1 − leverage).
        shrunk = np.sqrt(np.maximum(1 - self.basis**2 @ kept, 0.05))
        return (left - self.basis @ (coefficients * kept)) / shrunk

    def levelled(self, mean: Array, bounded: bool) -> Array:
        """The predictions as they would be if all the draws had one φ."""
        own = mean[self.rows]
        level = own.mean(axis=0) + self.residuals(mean)
        return np.clip(level, own.min(axis=0), own.max(axis=0)) if bounded else level
