"""Weighted points, which are what every stage of the engine hands to the next."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from jeffreys.arrays import Array, resampled
from jeffreys.densities import log_phi_of_rows


def shares(logs: Array) -> Array:
    """Weights that add up to one, from their logarithms."""
    weights = np.exp(logs - logs.max())
    return weights / weights.sum()


def effective_size(weights: Array) -> float:
    """Kish's (Σw)²/Σw²."""
    return float(weights.sum() ** 2 / (weights @ weights))


def pick(weights: Array, count: int, rng: np.random.Generator) -> Array:
    """Rows in proportion to their weights, by systematic resampling."""
    return resampled(weights, count, rng.random())


def thin(weights: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """At most `count` distinct rows, with new weights that stand for the whole."""
    rows = np.flatnonzero(weights > 1e-12 * weights.max())
    if len(rows) <= count:
        return rows, weights[rows]
    least = weights.sum() / count
    rows = np.unique(
        pick(np.minimum(weights, least), int(np.minimum(weights / least, 1).sum()), rng)
    )
    return rows, np.maximum(weights[rows], least)


@dataclass(frozen=True)
class Cloud:
    """Latent points with their ln L, and weights that add up to one."""

    points: Array
    log_likelihood: Array
    weights: Array

    @property
    def height(self) -> Array:
        """ln (L × prior)."""
        return self.log_likelihood + log_phi_of_rows(self.points)

    def take(self, rows: Array) -> Self:
        """Some of the points, equally weighted."""
        points = self.points[rows]
        return type(self)(points, self.log_likelihood[rows], np.ones(len(points)) / len(points))

    def only(self, weights: Array) -> Self:
        """With these weights, and without the points that have none."""
        rows = weights > 0
        return type(self)(
            self.points[rows], self.log_likelihood[rows], weights[rows] / weights.sum()
        )

    def thinned(self, count: int, rng: np.random.Generator) -> Self:
        """At most `count` points that stand for the whole."""
        rows, weights = thin(self.weights, count, rng)
        return type(self)(self.points[rows], self.log_likelihood[rows], weights / weights.sum())

    @classmethod
    def even(cls, points: Array, log_likelihood: Array) -> Self:
        return cls(points, log_likelihood, np.ones(len(points)) / len(points))

    @classmethod
    def join(cls, clouds: list[Self], masses: Array | None = None) -> Self:
        """One cloud, in which each part has the given share of the weight, or an equal one."""
        masses = np.ones(len(clouds)) / len(clouds) if masses is None else masses
        return cls(
            np.concatenate([cloud.points for cloud in clouds]),
            np.concatenate([cloud.log_likelihood for cloud in clouds]),
            np.concatenate([m * cloud.weights for cloud, m in zip(clouds, masses, strict=True)]),
        )


@dataclass(frozen=True)
class Estimate:
    """The posterior and ln Z, as well as they are known at some stage."""

    cloud: Cloud
    log_z: float
    error: float
    ess: float
