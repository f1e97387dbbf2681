"""Two approximations for more points than an exact process can take, and the choice between them.

Inducing points suit smooth or noisy functions of many inputs, where every run tells of every place.
Nearest neighbours suit rough functions of few. Each is exact in its limit.
"""

from dataclasses import dataclass
from typing import cast

import numpy as np
import scipy
from scipy.linalg import blas

from jeffreys.arrays import Array, blocks
from jeffreys.covariance.factors import FixedFactor, StackedFactor
from jeffreys.gp.hyperparameters import JITTER, Hyperparameters
from jeffreys.gp.pivots import Pivots, find_pivots, spread_rows
from jeffreys.gp.process import Conditioned, Mean, Process
from jeffreys.gp.trend import trend_at

MOST_EXACT = 2000
FEWEST_INDUCED = 600  # points from which it pays to look for a covariance of low rank
NEIGHBOURS = 60
TRIAL_POINTS = 500


@dataclass(frozen=True, eq=False)
class Summary:
    """What the pass over all the points gives. It is saved, so that loading need not repeat it."""

    rows: Array  # of the inducing points
    lower: Array  # L, their covariance's Cholesky factor
    precision: Array  # of w
    pull: Array  # the precision times w's mean


def _enough(hyper: Hyperparameters, scatter: Array | float) -> float:
    """A variance, left unexplained by inducing points, that is far below the scatter."""
    return max(0.01 * float(np.min(scatter)), 0.1 * JITTER * hyper.variance)


class _Approximate(Conditioned):
    """Any trend is fitted exactly to some of the points, and then taken as known."""

    slopes: Array | None = None

    def _detrended(self, y: Array) -> Array:
        if self.hyperparameters.trend:
            rows, noise = spread_rows(len(y), TRIAL_POINTS), np.broadcast_to(self.noise, len(y))
            exact = Process(self.x[rows], y[rows], self.hyperparameters, noise[rows])
            self.slopes = exact.mean_only.slopes
        return y - trend_at(self.x, self.hyperparameters, self.slopes)

    def _baseline(self, x: Array) -> Array | float:
        return self.prior_mean + trend_at(x, self.hyperparameters, self.slopes)


class InducedProcess(_Approximate):
    """All the points, seen through f at up to `inducing` of them (the FITC approximation).

    With V = L⁻¹K(inducing, ·), f = Vᵀw + an independent remainder, and w ~ N(0, I).
    """

    def __init__(
        self,
        x: Array,
        y: Array,
        hyperparameters: Hyperparameters,
        noise: Array | float = 0.0,
        mean: Array | float = 0.0,
        inducing: int = MOST_EXACT,
        summary: Summary | None = None,
        pivots: Pivots | None = None,
    ) -> None:
        self.inducing, self.summary, self._pivots = inducing, summary, pivots
        super().__init__(x, y, hyperparameters, noise, mean)

    def saved_arguments(self) -> dict[str, object]:
        return super().saved_arguments() | {"inducing": self.inducing, "summary": self.summary}

    def _condition(self, y: Array, scatter: Array) -> None:
        hyper, self._scatter = self.hyperparameters, scatter
        y = self._detrended(y)
        summary = self.summary or self._summarised(y)
        self._lower = np.asfortranarray(summary.lower)
        self._cross = hyper.against(self.x[summary.rows])
        self._factor = FixedFactor(summary.precision)
        self._weights = self._factor.solve(summary.pull.T).T
        direct = scipy.linalg.solve_triangular(self._lower, self._weights, lower=True, trans="T")
        self._mean = Mean(self.x[summary.rows], direct, hyper, self.prior_mean, self.slopes)
        self.summary = summary

    def _chosen(self) -> Pivots:
        hyper, candidates = self.hyperparameters, spread_rows(len(self.x), self.inducing)
        enough = _enough(hyper, self._scatter)
        found = cast(Pivots, find_pivots(self.x[candidates], hyper, enough, len(candidates)))
        return Pivots(candidates[found.rows], found.lower)

    def _summarised(self, y: Array) -> Summary:
        # Leverages near 1 need the very features, rounding and all, that predictions will compute.
        pivots = self._pivots or self._chosen()
        chosen, self._lower, rank = pivots.rows, pivots.lower, len(pivots.rows)
        self._cross = self.hyperparameters.against(self.x[chosen])
        precision, pull = np.eye(rank), np.zeros((rank, *y.shape[1:]))
        for rows in self._blocks(len(y)):
            features, remainder = self._features(self.x[rows])
            weights = (remainder + self._scatter[rows]) ** -0.5
            features *= weights
            precision += features @ features.T
            pull += features @ (y[rows].T * weights).T
        return Summary(chosen, self._lower, precision, pull)

    @property
    def mean_only(self) -> Mean:
        return self._mean

    @staticmethod
    def _blocks(count: int) -> list[slice]:
        return list(blocks(count, 256))

    def _features(self, x: Array) -> tuple[Array, Array]:
        """V as (rank, k), and the variance of the remainder."""
        prior = self.hyperparameters.variance
        features = blas.dtrsm(prior, self._lower, self._cross(x).T, lower=True, overwrite_b=True)
        return features, np.maximum(prior - np.vecdot(features.T, features.T), 0)

    def _parts(self, x: Array) -> tuple[Array, Array, Array]:
        """The mean, the variance from w, and the variance of the remainder."""
        parts = []
        for rows in self._blocks(len(x)):
            features, remainder = self._features(x[rows])
            parts.append((features.T @ self._weights, self._factor.chi2(features.T), remainder))
        mean, shared, remainder = map(np.concatenate, zip(*parts, strict=True))
        return self._baseline(x) + mean, shared, remainder

    def predict(self, x: Array) -> tuple[Array, Array]:
        _, shared, remainder = self._parts(x)
        return self.mean(x), shared + remainder

    def leave_one_out(self, rows: slice | Array = slice(None)) -> tuple[Array, Array]:
        mean, shared, remainder = self._parts(self.x[rows])
        own = remainder + self._scatter[rows]
        # Rounding can take a leverage past 1; the size of the excess is then the better guess.
        kept = np.maximum(np.abs(1 - shared / own), own / (own + self.hyperparameters.variance))
        return ((self.y[rows] - mean).T / kept).T, own / kept


class NeighbourProcess(_Approximate):
    """Each prediction from the points nearest to it in units of the length scales.

    This is how the scaled Vecchia approximation predicts (arXiv:2005.00386).
    """

    def _condition(self, y: Array, scatter: Array) -> None:
        self._centred, self._scatter = self._detrended(y).reshape(len(y), -1), scatter
        self._z = self.hyperparameters.coordinates(self.x)
        self._tree = scipy.spatial.KDTree(self._z)

    @property
    def mean_only(self) -> Conditioned:
        return self

    def mean(self, x: Array) -> Array:
        return self.predict(x)[0]

    def _from(self, z: Array, near: Array) -> tuple[Array, Array]:
        hyper, count = self.hyperparameters, near.shape[1]
        plain = Hyperparameters(np.ones(1), hyper.variance, kernel=hyper.kernel)
        means, variances = [], []
        for rows in blocks(len(z), count**2 // 8):
            offsets = self._z[near[rows]] - z[rows, None]
            matrices = plain.covariance(offsets, offsets)
            matrices[:, range(count), range(count)] += self._scatter[near[rows]]
            cross = hyper.variance * hyper.kernel.of(np.vecdot(offsets, offsets))
            weights = StackedFactor(matrices).solve(cross)
            means.append((weights[:, None] @ self._centred[near[rows]])[:, 0])
            variances.append(np.maximum(hyper.variance - np.vecdot(weights, cross), 0))
        mean = np.concatenate(means).reshape(len(z), *self.y.shape[1:])
        return mean, np.concatenate(variances)

    def predict(self, x: Array) -> tuple[Array, Array]:
        z = self.hyperparameters.coordinates(x)
        mean, variance = self._from(z, self._tree.query(z, min(NEIGHBOURS, len(self.x)))[1])
        return self._baseline(x) + mean, variance

    def leave_one_out(self, rows: slice | Array = slice(None)) -> tuple[Array, Array]:
        index = np.arange(len(self.x))[rows]
        near = self._tree.query(self._z[index], min(NEIGHBOURS + 1, len(self.x)))[1]
        others = np.argsort(near == index[:, None], axis=1, kind="stable")[:, :-1]
        mean, variance = self._from(self._z[index], np.take_along_axis(near, others, axis=1))
        return self.y[index] - self._baseline(self.x[index]) - mean, variance + self._scatter[index]


def nearby(process: Conditioned, x: Array) -> Process:
    """The process if it is exact, or else an exact one on those of its points nearest to x."""
    if isinstance(process, Process):
        return process
    hyper, noise = process.hyperparameters, np.broadcast_to(process.noise, len(process.x))
    distances = scipy.spatial.KDTree(hyper.coordinates(x)).query(hyper.coordinates(process.x))[0]
    rows = np.argsort(distances)[: MOST_EXACT // 2]
    return Process(process.x[rows], process.y[rows], hyper, noise[rows], process.prior_mean)


def condition(
    x: Array,
    y: Array,
    hyperparameters: Hyperparameters,
    noise: Array | float = 0.0,
    inducing: int = MOST_EXACT,
    like: Process | None = None,
    is_even: bool = True,
) -> Conditioned:
    """The exact process, or past `MOST_EXACT` points the approximation that predicts better.

    Where half of the points explain all to well within the noise, they serve as inducing points.
    The points should be in random order, as evenly spaced rows stand in for them all. Unless they
    are spread evenly, the nearest ones predict a point left out far better than they do a new one.
    """
    if FEWEST_INDUCED <= len(x) <= MOST_EXACT:
        hyper, scatter = hyperparameters, hyperparameters.scatter(noise)
        if pivots := find_pivots(x, hyper, _enough(hyper, scatter), len(x) // 2):
            return InducedProcess(x, y, hyper, noise, pivots=pivots)
    if len(x) <= MOST_EXACT:
        return Process(x, y, hyperparameters, noise, like=like)
    induced = InducedProcess(x, y, hyperparameters, noise, inducing=inducing)
    if not is_even or len(induced.mean_only.x) <= inducing // 2:
        return induced
    rivals, rows = (
        [induced, NeighbourProcess(x, y, hyperparameters, noise)],
        spread_rows(len(x), TRIAL_POINTS),
    )
    return min(rivals, key=lambda rival: float(np.mean(rival.leave_one_out(rows)[0] ** 2)))
