"""Runs that give each other away: tight clumps, and scans of one parameter from a base point.

A run left out alone is then predicted from its kin, far better than any new point would be.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from jeffreys.arrays import Array
from jeffreys.emulation.replicates import site_of

CLOSE = 0.3  # of the spacing of an even design
KIN = 8  # the most neighbours that are looked for
LARGEST = 1 / 8  # the share of the runs past which a clump is a design of its own
USUAL = 0.7  # families a run, down to which chance alone may bring runs together
FEWEST_LONE = 10


def _lines(points: Array) -> Array:
    """For each run and each parameter, the first run that differs from it in that one alone."""
    if points.shape[1] < 2 or (np.diff(np.sort(points, axis=0), axis=0) == 0).mean() < 0.1:
        return np.arange(len(points))[:, None]
    sites = (site_of(np.delete(points, i, axis=1)) for i in range(points.shape[1]))
    return np.column_stack([np.unique(site, return_index=True)[1][site] for site in sites])


def _neighbours(points: Array) -> Array:
    """For each run, those that are close to it, and then itself."""
    n, p = points.shape
    near = scipy.spatial.KDTree(points).query(
        points, KIN, distance_upper_bound=CLOSE / n ** (1 / p)
    )[1]
    return np.where(near < n, near, np.arange(n)[:, None])


@dataclass(frozen=True)
class Families:
    numbers: Array | None = None  # each run's family, unless most runs are alone in theirs
    lone: Array | None = None  # if many runs crowd together, which ones lie apart from them

    @classmethod
    def of(cls, points: Array) -> Families:
        """From distinct points of the unit box."""
        n, points = len(points), points[:, np.ptp(points, axis=0) > 0]
        lines = _lines(points)
        kin = np.hstack([lines, _neighbours(points)])
        first, column = np.nonzero(kin != np.arange(n)[:, None])
        if len(first) < (1 - USUAL) * n:
            return cls()
        graph = scipy.sparse.coo_array((np.ones(len(first)), (first, kin[first, column])), (n, n))
        numbers = scipy.sparse.csgraph.connected_components(graph, directed=False)[1]
        # A large family falls apart into its scans, or as a grid or a crowd does, into its runs.
        is_large = np.bincount(numbers)[numbers] > LARGEST * n
        on_line = np.column_stack([np.bincount(line)[line] > 2 for line in lines.T])
        axis, is_scanned = on_line.argmax(axis=1), on_line.sum(axis=1) == 1
        own = np.where(is_scanned, lines[np.arange(n), axis] + n * (1 + axis), np.arange(n))
        numbers = np.unique(np.where(is_large, n + own, numbers), return_inverse=True)[1]
        lone = ~is_large | is_scanned
        return cls(
            numbers if numbers.max() < USUAL * n else None,
            lone if FEWEST_LONE <= lone.sum() < (1 - LARGEST) * n else None,
        )
