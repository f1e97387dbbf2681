"""A Gaussian process conditioned exactly on noisy values."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import linalg

from jeffreys.arrays import Array, blocks
from jeffreys.covariance.factors import FixedFactor
from jeffreys.gp.hyperparameters import Hyperparameters
from jeffreys.gp.kernels import distance_columns, distance_rows
from jeffreys.gp.trend import TrendFactor, plane, trend_at


class Mean:
    """A process's mean alone, Σ wᵢ k(x, xᵢ) + `constant` + any trend. It loads unfactorised."""

    def __init__(
        self,
        x: Array,
        weights: Array,
        hyperparameters: Hyperparameters,
        constant: Array | float = 0.0,
        slopes: Array | None = None,
    ) -> None:
        self.x, self.weights = np.ascontiguousarray(x), np.ascontiguousarray(weights)
        self.hyperparameters, self.constant = hyperparameters, constant
        self.slopes = None if slopes is None else np.ascontiguousarray(slopes)
        self._columns = np.ascontiguousarray(distance_columns(hyperparameters.coordinates(self.x)))

    def correlations(self, x: Array, cells: int) -> Iterator[tuple[slice, Array]]:
        """Those of x with its own points, in blocks that allow so many `cells` for each row."""
        hyper = self.hyperparameters
        rows = distance_rows(hyper.coordinates(x))
        for some in blocks(len(x), cells):
            yield some, hyper.kernel.between(rows[some], self._columns)

    def baseline(self, x: Array) -> Array | float:
        """The constant and the trend."""
        return self.constant + trend_at(x, self.hyperparameters, self.slopes)

    def mean(self, x: Array) -> Array:
        parts = [cross @ self.weights for _, cross in self.correlations(x, len(self.x))]
        return self.baseline(x) + self.hyperparameters.variance * np.concatenate(parts)


class Conditioned(ABC):
    """f given y = f(x) + ε, where ε has variance `noise` (a number, or one a point) + nugget.

    x is (n, p). y is (n,), or (n, q) for q functions that share their hyperparameters. The prior
    mean is the constant `mean`. Predictions are of f, without the nugget.
    """

    def __init__(
        self,
        x: Array,
        y: Array,
        hyperparameters: Hyperparameters,
        noise: Array | float = 0.0,
        mean: Array | float = 0.0,
    ) -> None:
        # One memory layout, so that a process which is saved and loaded rounds as it did before.
        self.x, self.y = np.ascontiguousarray(x), np.ascontiguousarray(y)
        if hyperparameters.warp is None:
            hyperparameters = replace(hyperparameters, centre=self.x.mean(axis=0))
        self.hyperparameters, self.noise, self.prior_mean = hyperparameters, noise, mean
        scatter = np.broadcast_to(hyperparameters.scatter(noise), len(x))
        try:
            self._condition(self.y - mean, scatter)
        except linalg.LinAlgError:  # rounding in r² outweighs the jitter when lengths are short
            self._condition(self.y - mean, scatter + 1e-7 * hyperparameters.variance)

    def saved_arguments(self) -> dict[str, object]:
        names = ("x", "y", "hyperparameters", "noise")
        return {name: getattr(self, name) for name in names} | {"mean": self.prior_mean}

    @abstractmethod
    def _condition(self, y: Array, scatter: Array) -> None:
        """Do the work that all predictions share, for y less its prior mean."""

    @abstractmethod
    def predict(self, x: Array) -> tuple[Array, Array]:
        """At x of shape (k, p): the mean, (k,) or (k, q), and the variance, (k,)."""

    @property
    @abstractmethod
    def mean_only(self) -> Mean | Conditioned:
        """The least that gives the mean."""

    def mean(self, x: Array) -> Array:
        """The mean alone, which may be cheaper."""
        return self.mean_only.mean(x)

    @abstractmethod
    def leave_one_out(self, rows: slice | Array = slice(None)) -> tuple[Array, Array]:
        """Each y less its mean given the others, and that residual's variance, with the noise."""


class Process(Conditioned):
    """Exact, at a cost of n³ once and n² for each variance.

    That first cost is saved if it is `like` another process in all but its values.
    """

    factor: FixedFactor

    def __init__(
        self,
        x: Array,
        y: Array,
        hyperparameters: Hyperparameters,
        noise: Array | float = 0.0,
        mean: Array | float = 0.0,
        like: Process | None = None,
    ) -> None:
        if like and like._is_factorised_for(x, hyperparameters, noise):
            self.factor = like.factor
        super().__init__(x, y, hyperparameters, noise, mean)

    def _is_factorised_for(self, x: Array, hyper: Hyperparameters, noise: Array | float) -> bool:
        is_alike = hyper is self.hyperparameters and np.array_equal(x, self.x)
        return is_alike and bool(np.all(noise == self.noise))

    def _condition(self, y: Array, scatter: Array) -> None:
        if not hasattr(self, "factor"):
            self.factor = self._factorised(scatter)
        self._scatter, self._weights = scatter, self.factor.solve(y.T).T

    @cached_property
    def _mean(self) -> Mean:
        """Refined once: with a nearly singular matrix, rounding would shift it everywhere."""
        hyper, weights, y = self.hyperparameters, self._weights, self.y - self.prior_mean
        slopes = self._slopes(y)
        rough = Mean(self.x, weights, hyper, 0.0, slopes).mean(self.x)
        left = y - rough - (weights.T * self._scatter).T
        slopes = None if slopes is None else slopes + self._slopes(left)
        return Mean(self.x, weights + self.factor.solve(left.T).T, hyper, self.prior_mean, slopes)

    def _slopes(self, y: Array) -> Array | None:
        return self.factor.coefficients(y.T).T if isinstance(self.factor, TrendFactor) else None

    def _factorised(self, scatter: Array) -> FixedFactor:
        hyper = self.hyperparameters
        matrix = hyper.covariance(self.x, self.x)
        np.fill_diagonal(matrix, hyper.variance + scatter)
        if hyper.trend:
            return TrendFactor(matrix, plane(hyper.bent(self.x)), hyper.variance**0.5)
        return FixedFactor(matrix)

    def _parts(self, cross: Array, x: Array, unit: float = 1.0) -> tuple[Array, Array]:
        """U and V such that the runs change the covariance at x by unit² (VVᵀ − UUᵀ)."""
        if isinstance(self.factor, TrendFactor):
            return self.factor.parts(cross, plane(self.hyperparameters.bent(x)) / unit)
        return self.factor.whiten(cross), cross[:, :0]

    @property
    def mean_only(self) -> Mean:
        return self._mean

    @property
    def log_likelihood(self) -> float:
        """ln p(y | hyperparameters)."""
        return float(self.factor.log_density((self.y - self.prior_mean).T).sum())

    def predict(self, x: Array) -> tuple[Array, Array]:
        means, explained, prior = [], [], self.hyperparameters.variance
        for some, cross in self._mean.correlations(x, min(len(self.x), 1024)):
            means.append(cross @ self._mean.weights)
            less, more = self._parts(cross, x[some], prior)
            explained.append(np.vecdot(less, less) - np.vecdot(more, more))
        variance = prior * np.maximum(1 - prior * np.concatenate(explained), 0)
        return self._mean.baseline(x) + prior * np.concatenate(means), variance

    def covariance(self, a: Array, b: Array | None = None) -> Array:
        """The covariance between f(a) and f(b), or of f(a)."""
        prior = self.hyperparameters.covariance
        left = self._parts(prior(a, self.x), a)
        right = left if b is None else self._parts(prior(b, self.x), b)
        covariance = prior(a, a if b is None else b) - left[0] @ right[0].T
        return covariance + left[1] @ right[1].T if self.hyperparameters.trend else covariance

    def leave_one_out(self, rows: slice | Array = slice(None)) -> tuple[Array, Array]:
        variances = 1 / self.factor.precisions()[rows]
        return (self._weights[rows].T * variances).T, variances

    def leave_groups_out(self, groups: Array) -> tuple[Array, Array]:
        """As `leave_one_out`, but each point is left out with all that share its number."""
        residuals, variances = np.empty_like(self._weights), np.empty(len(groups))
        roots = self.factor.whiten(np.eye(len(groups)))
        for rows in map(np.flatnonzero, groups == np.unique(groups)[:, None]):
            spread = np.linalg.pinv(roots[rows], 1e-14)
            residuals[rows] = spread.T @ (spread @ self._weights[rows])
            variances[rows] = np.vecdot(spread.T, spread.T)
        return residuals, variances
