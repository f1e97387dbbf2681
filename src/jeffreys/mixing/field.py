"""The Gaussian model of what the models' average leaves over.

    r(x) = offset + Φ(x)·[β + u(x)] + δ(x) + g(x) γ(x) + own error + g(x) × error

Φ holds the models' principal components, g is the error that gaps add or that the models state, and
u, δ and γ are Gaussian processes. Most terms' sizes follow one exponential trend across the inputs.
Given the logarithms θ of the sizes and lengths, all of it is in closed form.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from jeffreys import gp
from jeffreys.arrays import Array, blocks
from jeffreys.covariance import Covariance
from jeffreys.covariance.factors import FixedFactor
from jeffreys.gp.kernels import distance_columns, distances_to

KERNEL = gp.MATERN32
JITTER = 1e-9  # of the smooth terms' variance, which keeps them factorisable
MOST_SHEARED = 3  # inputs, beyond which the axes of the lengths are not fitted
MOST_JOINT = 3000  # points in one joint draw of the smooth terms

# Each term's prior: the median size, and the width in its logarithm.
SIZES = {
    "offset": (0.5, 2.0),
    "weights": (1.0, 1.0),
    "own_error": (0.1, 3.0),
    "gap_error": (0.5, 1.0),
    "process": (0.2, 2.5),
    "gap_process": (0.5, 1.0),
    "varying": (0.5, 1.5),
}
STATED_SIZES = {"gap_error": (0.1, 1.5), "gap_process": (1.0, 0.01)}
LENGTH, SHEAR = (0.5, 1.2), 0.7  # lengths are in units of each input's range
TREND = 0.7  # the prior sd of the change in ln(size) over an input's range


@dataclass(frozen=True, eq=False)
class Sites:
    """m points: scaled inputs (m, k), principal components (m, r), and the gaps' error (m,)."""

    z: Array
    scores: Array
    gap: Array

    def __len__(self) -> int:
        return len(self.gap)

    def take(self, rows: Array | slice) -> Self:
        return type(self)(self.z[rows], self.scores[rows], self.gap[rows])

    @cached_property
    def inside(self) -> Array:
        """The inputs held within the data's range, so that a trend does not run on beyond it."""
        return np.clip(self.z, -0.5, 0.5)

    def features(self, term: str) -> Array:
        """What multiplies a term, (m, r) or (m, 1)."""
        if term in ("weights", "varying"):
            return self.scores
        return self.gap[:, None] if term.startswith("gap") else np.ones((len(self), 1))


@dataclass(frozen=True)
class Field:
    """Which terms there are. θ holds their sizes, a metric for each of `smooth`, and the trend."""

    inputs: int
    smooth: tuple[str, ...]  # of "process" and "varying"
    stated: bool = False  # whether g is the models' stated error, which γ then has in full

    @property
    def terms(self) -> list[str]:
        extra = ["gap_process"] if "process" in self.smooth else []
        return ["offset", "weights", "own_error", "gap_error", *self.smooth, *extra]

    @cached_property
    def shears(self) -> tuple[Array, ...]:
        return np.triu_indices(self.inputs * (self.inputs <= MOST_SHEARED), 1)

    def place(self, metric: str) -> slice:
        """Where in θ a metric's logarithms of lengths, and then its shears, are."""
        count = self.inputs + len(self.shears[0])
        start = len(self.terms) + count * self.smooth.index(metric)
        return slice(start, start + count)

    @cached_property
    def prior(self) -> tuple[Array, Array]:
        """The mean and the standard deviation of θ."""
        sizes = SIZES | (STATED_SIZES if self.stated else {})
        pairs = [(float(np.log(sizes[term][0])), sizes[term][1]) for term in self.terms]
        metric = [(float(np.log(LENGTH[0] * np.sqrt(self.inputs or 1))), LENGTH[1])] * self.inputs
        metric += [(0.0, SHEAR)] * len(self.shears[0])
        mean, sd = np.array(pairs + metric * len(self.smooth) + [(0.0, TREND)] * self.inputs).T
        return mean, sd

    def trends(self, term: str) -> bool:
        return term not in ("offset", "weights") and not (self.stated and term == "gap_process")

    def size(self, theta: Array, sites: Sites, term: str) -> Array:
        size = theta[self.terms.index(term)]
        if self.trends(term):
            size = size + sites.inside @ theta[len(theta) - self.inputs :, None]
        return np.exp(size)

    def sized(self, theta: Array, sites: Sites, term: str) -> Array:
        return self.size(theta, sites, term) * sites.features(term)

    def basis(self, theta: Array, sites: Sites) -> Array:
        """The columns of the offset and the constant weights, whose coefficients are N(0, 1)."""
        return np.hstack([self.sized(theta, sites, term) for term in ("offset", "weights")])

    def white(self, theta: Array, sites: Sites) -> dict[str, Array]:
        """The variances of the terms that are independent from point to point."""
        return {t: self.sized(theta, sites, t)[:, 0] ** 2 for t in ("own_error", "gap_error")}

    def riders(self, metric: str) -> list[str]:
        """The terms that share a metric."""
        return [metric, "gap_process"] if metric == "process" else [metric]

    def amplitudes(self, theta: Array, sites: Sites, metric: str) -> Array:
        return np.hstack([self.sized(theta, sites, term) for term in self.riders(metric)])

    def stretched(self, theta: Array, sites: Sites, metric: str) -> Array:
        """The inputs in units of the lengths, along the fitted axes."""
        logs, shear = theta[self.place(metric)], np.eye(self.inputs)
        shear[self.shears] = logs[self.inputs :]
        return sites.z @ shear / np.exp(logs[: self.inputs])

    def correlation(self, theta: Array, a: Sites, b: Sites, metric: str) -> Array:
        right = distance_columns(self.stretched(theta, b, metric))
        return KERNEL.of(distances_to(self.stretched(theta, a, metric), right))

    def covariance(self, theta: Array, a: Sites, b: Sites) -> Array:
        """Of the smooth terms."""
        total = np.zeros((len(a), len(b)))
        for metric in self.smooth:
            sizes = self.amplitudes(theta, a, metric) @ self.amplitudes(theta, b, metric).T
            total += sizes * self.correlation(theta, a, b, metric)
        return total

    def variance(self, theta: Array, sites: Sites) -> Array:
        """Of the smooth terms."""
        parts = ((self.amplitudes(theta, sites, m) ** 2).sum(axis=1) for m in self.smooth)
        return sum(parts, np.zeros(len(sites)))

    def rough(self, theta: Array, sites: Sites) -> Array:
        """The variance that is independent from point to point."""
        return sum(self.white(theta, sites).values(), JITTER * self.variance(theta, sites))


class Conditioned:
    """The field given residuals r, for one θ. With K the covariance apart from the basis B:

    β ~ N(A⁻¹BᵀK⁻¹r, A⁻¹), A = I + BᵀK⁻¹B, and the smooth terms are conditioned on r − Bβ.
    """

    def __init__(self, field: Field, theta: Array, sites: Sites, r: Array, noise: Covariance):
        self.field, self.theta, self.sites = field, theta, sites
        cov = noise + Covariance.diagonal(field.rough(theta, sites))
        if field.smooth:
            cov += Covariance.dense(field.covariance(theta, sites, sites))
        self.factor, basis = cov.factorise(len(r)), field.basis(theta, sites)
        self.solved = self.factor.solve(basis.T)
        self.inner = FixedFactor(np.eye(basis.shape[1]) + self.solved @ basis)
        self.beta = self.inner.solve(self.solved @ r)
        left = r - basis @ self.beta
        self.alpha = self.factor.solve(left)
        penalty = self.beta @ self.beta + self.inner.log_det
        self.log_likelihood = float(self.factor.log_density(left) - 0.5 * penalty)

    def _pieces(self, sites: Sites) -> tuple[Array, Array, Array]:
        """The mean; a root of what β's error adds; a root of what the data take away."""
        basis = self.field.basis(self.theta, sites)
        if not self.field.smooth:
            return basis @ self.beta, self.inner.whiten(basis), np.zeros((len(sites), 0))
        cross = self.field.covariance(self.theta, sites, self.sites)
        added = self.inner.whiten(basis - cross @ self.solved.T)
        return basis @ self.beta + cross @ self.alpha, added, self.factor.whiten(cross)

    def _chunks(self, sites: Sites) -> Iterator[Sites]:
        return (sites.take(slice(i, i + MOST_JOINT)) for i in range(0, len(sites), MOST_JOINT))

    def moments(self, sites: Sites) -> tuple[Array, Array]:
        means, variances = [], []
        for chunk in self._chunks(sites):
            mean, added, known = self._pieces(chunk)
            smooth = self.field.variance(self.theta, chunk) - (known**2).sum(axis=1)
            means.append(mean)
            variances.append(np.maximum(smooth, 0) + (added**2).sum(axis=1))
        rough = self.field.rough(self.theta, sites)
        return np.concatenate(means), np.concatenate(variances) + rough

    def sample(self, sites: Sites, rng: np.random.Generator, draws: int) -> Array:
        coefficients, parts = rng.standard_normal((draws, len(self.beta))), []
        for chunk in self._chunks(sites):
            mean, added, known = self._pieces(chunk)
            cov = Covariance.diagonal(self.field.rough(self.theta, chunk))
            if self.field.smooth:
                cov += Covariance.dense(
                    self.field.covariance(self.theta, chunk, chunk) - known @ known.T
                )
                cov = Covariance.dense(cov.matrix(len(chunk)))
            parts.append(mean + coefficients @ added.T + cov.sample(rng, (draws, len(chunk))))
        return np.hstack(parts)

    def coefficients(self, sites: Sites) -> Array:
        """The mean of β + u(x), (m, r)."""
        field, theta = self.field, self.theta
        total = np.tile(field.size(theta, sites, "weights") * self.beta[1:], (len(sites), 1))
        if "varying" in self.field.smooth:
            pull = self.alpha[:, None] * field.sized(theta, self.sites, "varying")
            for rows in blocks(len(sites), len(self.sites)):
                here = sites.take(rows)
                near = field.correlation(theta, here, self.sites, "varying")
                total[rows] += field.size(theta, here, "varying") * (near @ pull)
        return total
