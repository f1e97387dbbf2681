"""Runs that give each other away: tight clumps, and scans of one parameter from a base point.

A run left out alone is then predicted from its kin, far better than any new point would be.
"""

import numpy as np
import scipy

from jeffreys.arrays import Array
from jeffreys.emulation.replicates import site_of

CLOSE = 0.3  # of the spacing of an even design
KIN = 8  # the most neighbours that are looked for
LARGEST = 1 / 8  # the share of the runs past which a family is a design of its own, such as a grid
USUAL = 0.7  # families a run, down to which chance alone may bring runs together


def _links(points: Array) -> tuple[Array, Array]:
    """Pairs of runs that are close, or that differ in one parameter alone."""
    (n, p), rows = points.shape, np.arange(len(points))
    tree = scipy.spatial.KDTree(points)
    near = tree.query(points, KIN, distance_upper_bound=CLOSE * n ** (-1 / p))[1]
    kin = [np.where(near < n, near, rows[:, None])]
    if p > 1 and (np.diff(np.sort(points, axis=0), axis=0) == 0).mean() > 0.1:
        for site in (site_of(np.delete(points, i, axis=1)) for i in range(p)):
            kin.append(np.unique(site, return_index=True)[1][site, None])
    others = np.hstack(kin)
    first, column = np.nonzero(others != rows[:, None])
    return first, others[first, column]


def families_of(points: Array) -> Array | None:
    """For distinct points of the unit box, each one's family number; None if most are lone."""
    n, varied = len(points), points[:, np.ptp(points, axis=0) > 0]
    links = _links(varied)
    if len(links[0]) < (1 - USUAL) * n:
        return None
    graph = scipy.sparse.coo_array((np.ones(len(links[0])), links), (n, n))
    family = scipy.sparse.csgraph.connected_components(graph, directed=False)[1]
    family = np.where(np.bincount(family)[family] > LARGEST * n, n + np.arange(n), family)
    family = np.unique(family, return_inverse=True)[1]
    return family if family.max() < USUAL * n else None
