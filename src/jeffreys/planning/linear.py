"""Measurements that are linear in standard normal parameters: y = ȳ + J v + noise.

That is exact for a linear model with a Gaussian posterior, and then everything has a closed form.
Other models are linearised about many draws, which is good enough to propose a set.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jeffreys.arrays import Array
from jeffreys.covariance import triangular_root


@dataclass(frozen=True, eq=False)
class Errors:
    """The noise of m candidates, for each of L linearisations.

    `own`, (L, m), averages down when a measurement is repeated. `shared` does not: it is (m, m), or
    (m,) if it is diagonal.
    """

    own: Array
    shared: Array

    @cached_property
    def total(self) -> Array:
        return self.own + (self.shared if self.shared.ndim == 1 else self.shared.diagonal())

    def between(self, rows: Array) -> Array:
        """The covariance of some candidates with a further measurement of each, (k, m)."""
        if self.shared.ndim == 2:
            return self.shared[rows]
        return self.shared * (rows[:, None] == np.arange(len(self.shared)))

    def among(self, counts: Array, factor: float = 1.0) -> Array:
        """The covariance of the means of so many repeats, (L, k, k)."""
        rows = np.flatnonzero(counts)
        own = factor**2 * self.own[:, rows] / counts[rows]
        return self.between(rows)[:, rows] + own[:, None] * np.eye(len(rows))


def precision_root(white: Array) -> Array:
    """R with RᵀR = I + AᵀA. Going through QR keeps its accuracy where A is huge."""
    size = white.shape[-1]
    unit = np.broadcast_to(np.eye(size), (*white.shape[:-2], size, size))
    return triangular_root(np.concatenate([white, unit], axis=-2))


def log_determinant(root: Array) -> Array:
    """ln |det| of triangular matrices."""
    return np.log(np.abs(np.diagonal(root, axis1=-2, axis2=-1))).sum(axis=-1)


@dataclass(frozen=True, eq=False)
class Linear:
    """`slopes` is J, (L, m, d). `goal`, (L, r, d), holds the slopes of the goal's quantities."""

    mean: Array
    slopes: Array
    errors: Errors
    goal: Array | None = None

    @property
    def cells(self) -> int:
        return self.slopes.size + 20_000

    @cached_property
    def _nuisance(self) -> Linear | None:
        """The same with the goal held fixed, since I(φ; y) = I(θ; y) − I(θ; y | φ)."""
        if self.goal is None:
            return None
        lengths = np.linalg.norm(self.goal, axis=-1, keepdims=True)
        goal = self.goal / np.where(lengths > 0, lengths, 1)
        along = self.slopes @ np.linalg.pinv(goal, 1e-9) @ goal
        return replace(self, slopes=self.slopes - along, goal=None)

    def step(self, counts: Array) -> tuple[float, Array]:
        """The gain of a set, and what one more measurement of each candidate would add to it."""
        rows, slopes, variance = np.flatnonzero(counts), self.slopes, self.errors.total
        if self.errors.shared.any():
            inverse = np.linalg.inv(np.linalg.cholesky(self.errors.among(counts)))
            white, links = inverse @ slopes[:, rows], inverse @ self.errors.between(rows)
            slopes = slopes - links.mT @ white
            variance = np.maximum(variance - (links**2).sum(axis=1), 1e-12 * variance)
        else:
            white = slopes[:, rows] * np.sqrt(counts[rows] / variance[:, rows])[..., None]
        root = precision_root(white)
        spread = np.linalg.inv(root).mT @ slopes.mT  # with the long axis last, for speed
        gain = float(log_determinant(root).mean())
        more = 0.5 * np.log1p(np.einsum("ldm,ldm->lm", spread, spread) / variance).mean(axis=0)
        if self._nuisance is None:
            return gain, more
        wasted, more_wasted = self._nuisance.step(counts)
        return gain - wasted, more - more_wasted


@dataclass(frozen=True, eq=False)
class Exact:
    """A belief for which one linearisation is the whole truth. `quantities` is (q, d)."""

    linear: Linear
    quantities: Array

    @property
    def errors(self) -> Array:
        return np.linalg.norm(self.quantities, axis=1)


class Separation:
    """How well a set tells Gaussian predictions apart: −ln of Bhattacharyya's bound on the chance
    of picking the wrong model. Unlike the gain, it goes on growing once a verdict is certain."""

    def __init__(self, models: list[Linear], shares: Array) -> None:
        self.models, self.shares = models, shares
        self.cells = len(models) * sum(model.cells for model in models)

    def step(self, counts: Array) -> tuple[float, Array]:
        rows, size = np.flatnonzero(counts), len(counts)
        parts = []
        for model in self.models:
            slopes, errors = model.slopes[0], model.errors
            cross = slopes[rows] @ slopes.T
            among = errors.among(counts)[0] + cross[:, rows]
            parts.append(
                (among, cross + errors.between(rows), errors.total[0] + np.vecdot(slopes, slopes))
            )
        own = [_grown(*part, np.zeros(size), rows)[0] for part in parts]
        overlaps = []
        for a, b in zip(*np.triu_indices(len(parts), 1), strict=True):
            among, cross, total = ((p + q) / 2 for p, q in zip(parts[a], parts[b], strict=True))
            gap = self.models[a].mean - self.models[b].mean
            volume, chi2 = _grown(among, cross, total, gap, rows)
            distance = chi2 / 8 + (volume - (own[a] + own[b]) / 2) / 2
            overlaps.append(np.log(self.shares[[a, b]]).mean() - distance)
        scores = -np.logaddexp.reduce(overlaps)
        return float(scores[0]), scores[1:] - scores[0]


def _grown(among: Array, cross: Array, total: Array, gap: Array, rows: Array) -> Array:
    """ln det Σ and δᵀΣ⁻¹δ of the set, and then of the set with each candidate: (2, 1 + m)."""
    root = np.linalg.cholesky(among * (1 + 1e-13 * np.eye(len(rows))))
    inverse = np.linalg.inv(root)
    links, white = inverse @ cross, inverse @ gap[rows]
    left = np.maximum(total - (links**2).sum(axis=0), 1e-13 * total)
    more = np.zeros((2, 1 + len(total)))
    more[:, 1:] = np.log(left), (gap - white @ links) ** 2 / left
    return more + np.array([[2 * log_determinant(root)], [white @ white]])
