"""The sizes and lengths of a `Field`: their most probable values, and draws about them."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from jeffreys.arrays import Array, resampled
from jeffreys.covariance import Covariance
from jeffreys.covariance.factors import FixedFactor
from jeffreys.densities import draw_t, log_sum, log_t
from jeffreys.gp.kernels import distance_columns, distances_to
from jeffreys.mixing.field import KERNEL, Conditioned, Field, Sites
from jeffreys.optimise import minimise_within

BLOCK = 160  # rows. The search treats the smooth terms as independent between blocks
MOST_TUNED = 5000  # rows, of which the search takes an even sample if there are more
REACH = 5.0  # prior standard deviations
DOF = 5  # of the Student's t that proposes draws


def _neighbourhoods(z: Array, rows: Array, most: int) -> list[Array]:
    """The rows in compact groups of at most `most`, by halving along the widest input."""
    if len(rows) <= most:
        return [rows]
    if z.shape[1]:
        rows = rows[np.argsort(z[rows, z[rows].std(axis=0).argmax()], kind="stable")]
    return [group for half in np.array_split(rows, 2) for group in _neighbourhoods(z, half, most)]


class _Block:
    """One block's covariance at one θ."""

    def __init__(self, field: Field, theta: Array, sites: Sites, noise: Array) -> None:
        self.field, self.theta, self.sites = field, theta, sites
        matrix, self.kernels = noise + np.diag(field.rough(theta, sites)), {}
        for metric in field.smooth:
            u, amplitudes = field.stretched(theta, sites, metric), field.amplitudes
            correlation, slope = KERNEL.with_slope(distances_to(u, distance_columns(u)))
            sizes = amplitudes(theta, sites, metric) @ amplitudes(theta, sites, metric).T
            matrix += sizes * correlation
            self.kernels[metric] = u, correlation, sizes * slope
        self.factor, self.basis = FixedFactor(matrix), field.basis(theta, sites)
        self.solved = self.factor.solve(self.basis.T)

    def gradient(self, left: Array, inner: FixedFactor) -> Array:
        """½ tr[(ααᵀ − Σ⁻¹) ∂K/∂θ], where Σ includes the basis that all blocks share."""
        field, theta, sites = self.field, self.theta, self.sites
        roots = np.column_stack([self.factor.solve(left), inner.whiten(self.solved.T)])
        excess = roots @ roots.T - self.factor.solve(np.eye(len(left)))
        gradient, by_row = np.zeros(len(theta)), {}
        for term, variance in field.white(theta, sites).items():
            by_row[term] = excess.diagonal() * variance
        for metric, (u, correlation, slope) in self.kernels.items():
            weighted = excess * correlation
            for term in field.riders(metric):
                sized = field.sized(theta, sites, term)
                by_row[term] = np.vecdot(sized, weighted @ sized)
            weighted = excess * slope
            pulls = weighted.sum(axis=1)[:, None] * u - weighted @ u
            lengths = np.exp(theta[field.place(metric)][: field.inputs])
            shears = -(sites.z.T @ pulls / lengths)[field.shears]
            gradient[field.place(metric)] = np.r_[(u * pulls).sum(axis=0), shears]
        for term, shares in by_row.items():
            gradient[field.terms.index(term)] = shares.sum()
            gradient[len(theta) - field.inputs :] += field.trends(term) * shares @ sites.inside
        return gradient


@dataclass(frozen=True)
class Drawn:
    """Equally weighted draws of θ, and the evidence of the residuals."""

    thetas: Array
    log_z: float
    log_z_error: float


class Tuner:
    """The posterior of θ, given residuals `r` with known `noise`."""

    def __init__(
        self, field: Field, sites: Sites, r: Array, noise: Covariance, block: int = BLOCK
    ) -> None:
        self.field, self.sites, self.r, self.noise = field, sites, r, noise
        self._groups = [
            (sites.take(rows), r[rows], noise.take(rows).matrix(len(rows)))
            for rows in _neighbourhoods(
                sites.z, np.arange(0, len(r), -(-len(r) // MOST_TUNED)), block
            )
        ]

    def log_posterior(self, theta: Array) -> tuple[float, Array]:
        """Less a constant, and with its gradient."""
        mean, sd = self.field.prior
        parts = [(_Block(self.field, theta, sites, noise), r) for sites, r, noise in self._groups]
        unit = np.eye(1 + self.sites.scores.shape[1])
        inner = FixedFactor(sum((block.solved @ block.basis for block, _ in parts), unit))
        beta = inner.solve(np.sum([block.solved @ r for block, r in parts], axis=0))
        value = -0.5 * (beta @ beta + inner.log_det + (((theta - mean) / sd) ** 2).sum())
        gradient, surplus = (mean - theta) / sd**2, beta**2 + inner.precisions() - 1
        gradient[:2] += surplus[0], surplus[1:].sum()
        for block, r in parts:
            left = r - block.basis @ beta
            value += block.factor.log_density(left)
            gradient += block.gradient(left, inner)
        return float(value), gradient

    def _starts(self) -> list[Array]:
        """The prior's lengths; and with few rows, lengths near their spacing too."""
        start = self.field.prior[0].copy()
        size = np.log(max(float(self.r.std()), 1e-6) / 2)
        start[self.field.terms.index("own_error")] = size
        starts = [start]
        if self.field.smooth and len(self._groups) == 1:
            short, first = start.copy(), self.field.place("process").start
            short[first : first + self.field.inputs] -= np.log(len(self.r)) / self.field.inputs / 2
            short[[self.field.terms.index(t) for t in ("own_error", "process")]] = size - 2, size
            starts.append(short)
        return starts

    def mode(self, start: Array | None = None) -> Array:
        """The top of the highest climb."""
        (mean, sd), starts = self.field.prior, self._starts() if start is None else [start]
        scale = np.sqrt(len(self.r))  # so that the first step is of order one

        def loss(theta: Array) -> tuple[float, Array]:
            try:
                value, gradient = self.log_posterior(theta)
            except np.linalg.LinAlgError:
                return 1e10, np.zeros(len(theta))
            return -value / scale, -gradient / scale

        walls = mean - REACH * sd, mean + REACH * sd
        return minimise_within(loss, starts, *walls, gtol=0.3 / scale, maxfun=150)

    def _width(self, mode: Array) -> Array:
        """A root of the covariance at the mode, nowhere wider than the prior."""
        sd, step = self.field.prior[1], 1e-3
        here = self.log_posterior(mode)[1]
        slopes = np.array([self.log_posterior(mode + row)[1] for row in np.diag(step * sd)])
        curvature = (here - slopes) * sd / step
        values, axes = np.linalg.eigh((curvature + curvature.T) / 2)
        return sd[:, None] * axes / np.sqrt(np.maximum(values, 1))

    def _log_likelihood(self, theta: Array) -> float:
        try:
            return Conditioned(self.field, theta, self.sites, self.r, self.noise).log_likelihood
        except np.linalg.LinAlgError:
            return -np.inf

    def draw(self, mode: Array, tries: int, rng: np.random.Generator) -> Drawn:
        """Importance sampling with the exact likelihood, from a heavy-tailed proposal."""
        (mean, sd), root, size = self.field.prior, self._width(mode), len(mode)
        t = draw_t(rng, DOF, (tries, size))
        thetas = mode + t @ root.T
        proposal = log_t(np.vecdot(t, t), DOF, size) - np.linalg.slogdet(root)[1]
        logs = Covariance.diagonal(sd**2).factorise(size).log_density(thetas - mean) - proposal
        near = (np.abs(thetas - mean) < (REACH + 1) * sd).all(axis=1)
        logs[near] += [self._log_likelihood(theta) for theta in thetas[near]]
        logs[~near] = -np.inf
        weights = special.softmax(logs)
        return Drawn(
            thetas[resampled(weights, tries, rng.random())],
            float(log_sum(logs) - np.log(tries)),
            float(np.sqrt(max(weights @ weights - 1 / tries, 0))),
        )
