"""Regions in which an output failed in every run, so that it is extrapolated there."""

from dataclasses import dataclass

import numpy as np
import scipy

from jeffreys.arrays import Array
from jeffreys.emulation.region import margin_of

CHANCE = 1e-4  # below which so many failures in a row are not taken for scattered ones
FEWEST, MOST_NEAREST = 3, 20  # failures in a row


@dataclass(frozen=True)
class Cliffs:
    """Point u is past cliff i if u · directions[i] > places[i]."""

    directions: Array  # (c, p)
    places: Array  # (c,)
    outputs: Array  # (c, m): those that failed there

    @classmethod
    def of(cls, points: Array, missing: Array) -> Cliffs:
        """Looked for along each parameter, and along the direction in which failures grow."""
        (n, p), found = points.shape, []
        shares = missing.mean(axis=0)
        some = np.flatnonzero((shares * n >= FEWEST) & (shares < 1))
        patterns, owners = np.unique(missing[:, some].T, axis=0, return_inverse=True)
        growths = patterns @ np.linalg.pinv(points - points.mean(axis=0)).T if len(some) else []
        for index, (failed, growth) in enumerate(zip(patterns, growths, strict=True)):
            directions = np.vstack([np.eye(p), -np.eye(p), growth])
            along = points @ directions.T
            ends = along[~failed].max(axis=0)
            counts = (along > ends).sum(axis=0)
            places = ends + margin_of(n) * np.ptp(along, axis=0)
            outputs = np.isin(np.arange(len(shares)), some[owners.ravel() == index])
            real = (counts >= FEWEST) & (failed.mean() ** counts < CHANCE)
            found += [(directions[i], places[i], outputs) for i in np.flatnonzero(real)]
        if not found:
            return cls(np.zeros((0, p)), np.zeros(0), np.zeros((0, len(shares)), bool))
        return cls(*map(np.array, zip(*found, strict=True)))

    def unseen(self, points: Array, columns: Array | slice = slice(None)) -> Array:
        """Which of these outputs no run gave at each point, (k, m)."""
        past = points @ self.directions.T > self.places
        return np.asarray(1.0 * past @ self.outputs[:, columns] > 0)


class Failures:
    """Where outputs never came: past a cliff, or on an island where all the nearest runs failed."""

    def __init__(self, points: Array, missing: Array) -> None:
        self._cliffs, self._missing, shares = (
            Cliffs.of(points, missing),
            missing,
            missing.mean(axis=0),
        )
        is_patchy = (shares * len(points) >= FEWEST) & (shares < 1)
        self.columns = np.flatnonzero(is_patchy)
        # So many of the nearest runs all fail by chance hardly anywhere, in any of the outputs.
        chance = np.log(CHANCE / max(len(self.columns), 1))
        self._needed = np.maximum(
            np.ceil(chance / np.log(np.where(is_patchy, shares, 0.5))), FEWEST
        )
        self._tree = scipy.spatial.KDTree(points) if len(self.columns) else None

    def unseen(self, points: Array, columns: Array) -> Array:
        """Which of these outputs no run gave at each point, (k, m)."""
        unseen = self._cliffs.unseen(points, columns)
        if self._tree is None or not len(columns):
            return unseen
        needed, count = self._needed[columns], min(MOST_NEAREST, len(self._missing))
        failed, island = self._missing[:, columns], np.tile(needed <= count, (len(points), 1))
        for rank, rows in enumerate(self._tree.query(points, count)[1].T):
            island &= failed[rows] | (rank >= needed)
        return unseen | island
