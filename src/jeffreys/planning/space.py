"""The present posterior as a density, in the latent space where the prior is standard normal."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jeffreys.arrays import Array, Values
from jeffreys.covariance import triangular_root
from jeffreys.densities import log_phi_of_rows
from jeffreys.fitting.evaluator import Evaluator
from jeffreys.planning.conditioning import HIDDEN
from jeffreys.priors import JointPrior


@dataclass(frozen=True, eq=False)
class Space:
    """`points` are the draws. Their last columns, beyond the prior's, are the `HIDDEN` ones.

    With no `evaluator` there are no data yet, and the density is the prior's.
    """

    prior: JointPrior
    points: Array
    modes: Array
    log_likelihood: Array
    evaluator: Evaluator | None = None
    log_z: float = 0.0
    log_z_error: float = 0.0

    @property
    def dim(self) -> int:
        return self.points.shape[1]

    def values(self, points: Array) -> Values:
        """Parameter sets for a model. A draw stands in for any that the constraints forbid."""
        values = self.prior.from_latent(points[:, : self.prior.dim])
        if not (allowed := self.prior.allowed(values)).all():
            points = np.where(allowed[:, None], points, self.points[0])
            values = self.prior.from_latent(points[:, : self.prior.dim])
        return values | {HIDDEN: points[:, self.prior.dim :]}

    def fit_of(self, values: Values) -> Array:
        """ln L of the present data; −∞ where the sets are forbidden or the model is invalid."""
        if self.evaluator is None:
            return np.where(self.prior.allowed(values), 0.0, -np.inf)
        found = self.evaluator.log_likelihood({name: values[name] for name in self.prior.names})
        return np.where(found < np.inf, found, -np.inf)

    def log_density(self, points: Array) -> Array:
        """The normalised log density."""
        values = self.prior.from_latent(points[:, : self.prior.dim])
        normal = log_phi_of_rows(points)
        return normal + self.fit_of(values) - self.log_z - self.prior.log_mass

    @property
    def heights(self) -> Array:
        """`log_density` of the draws, up to a constant."""
        return self.log_likelihood - 0.5 * np.vecdot(self.points, self.points)

    @cached_property
    def _frames(self) -> tuple[Array, Array]:
        centres, roots = [], []
        for mode in range(self.modes.max() + 1):
            own = self.points[self.modes == mode]
            own = own if len(own) > 2 * self.dim + 4 else self.points
            centres.append(own.mean(axis=0))
            roots.append(triangular_root(own - centres[-1]).T / np.sqrt(len(own)))
        return np.array(centres), np.array(roots)

    @property
    def centres(self) -> Array:
        """The mean of the mode that each draw is in."""
        return self._frames[0][self.modes]

    def frames(self, draws: Array) -> tuple[Array, Array]:
        """The mean, and a square root of the covariance, of the mode that each draw is in."""
        centres, roots = self._frames
        return centres[self.modes[draws]], roots[self.modes[draws]]

    def nudged(self, points: Array, roots: Array, step: float) -> Values:
        """Each point moved by `step` along each column of its root: D blocks of n sets."""
        moved = points + step * roots.transpose(2, 0, 1)
        return self.values(moved.reshape(-1, self.dim))

    def topped_up(
        self, weights: Array, count: int, rng: np.random.Generator
    ) -> tuple[Space, Array]:
        """With up to `count` fresh draws, and the weights of all, in random order.

        Draws from a Gaussian q in each mode are thinned to the density min(p, q). The old draws
        make up what that lacks, so the weights stay bounded however poor q is.
        """
        centres, roots = self._frames
        shares = np.bincount(self.modes, weights)
        modes = rng.choice(len(shares), count, p=shares)
        fresh = rng.standard_normal((count, self.dim))
        for mode in np.unique(modes):
            fresh[modes == mode] = centres[mode] + fresh[modes == mode] @ roots[mode].T
        fit = self.fit_of(self.prior.from_latent(fresh[:, : self.prior.dim]))
        points, fit = np.concatenate([self.points, fresh]), np.append(self.log_likelihood, fit)
        log_q = np.full(len(points), -np.inf)
        for mode in np.flatnonzero(shares):
            white = (points - centres[mode]) @ np.linalg.inv(roots[mode]).T
            peak = np.log(shares[mode]) - np.linalg.slogdet(roots[mode])[1]
            log_q = np.logaddexp(log_q, peak - np.vecdot(white, white) / 2)
        excess = fit - np.vecdot(points, points) / 2 - self.log_z - self.prior.log_mass - log_q
        old = len(weights)
        kept = np.flatnonzero(
            (np.arange(len(points)) < old) | (-rng.exponential(size=len(points)) < excess)
        )
        kept, size = rng.permutation(kept), 1 / (weights @ weights)
        joined = np.append(weights * size, np.ones(count))[kept]
        joined /= size + count * np.exp(-np.maximum(excess[kept], 0))
        modes = np.append(self.modes, modes)[kept]
        grown = replace(self, points=points[kept], modes=modes, log_likelihood=fit[kept])
        return grown, joined / joined.sum()

    def draws(self, rows: slice | Array) -> Values:
        return self.values(self.points[rows])
