"""Integrate linear parameters out in closed form, and draw them again afterwards.

With β = μ + T u and u ~ N(0, I), the likelihood is exp(−½|r − B u|²) up to its peak, so
ln ∫ = −½ min(|r − B u|² + |u|²) − ½ ln |I + BᵀB|. Nothing here forms BᵀB.

A parameter with a box prior gets a normal one as wide as the box. The draws are then weighted by
the ratio of the two priors, which accounts for the walls.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, special

from jeffreys.arrays import Array, Values, blocks, take_sets
from jeffreys.covariance import jacobi_svd, triangular_root
from jeffreys.densities import log_phi
from jeffreys.engines import Integral, Target
from jeffreys.fitting.linear import Linear, System, is_box
from jeffreys.fitting.quadrature import DRAWS, by_quadrature
from jeffreys.priors import MultivariateNormal

COSTLY = 1e6  # operations in one factorisation, beyond which several draws share each


@dataclass(frozen=True)
class _Spectrum:
    """B = g · U diag(sizes) Vᵀ, where only the number g changes with the other parameters."""

    shape: Array
    left: Array
    sizes: Array
    right: Array


class Collapse:
    """The problem over the other parameters alone."""

    def __init__(self, linear: Linear) -> None:
        self.linear, self.prior, self._evaluator = linear, linear.prior, linear.evaluator
        self.rest = ~linear.mask
        prior, names = self.prior, linear.names
        widths = [int(self._evaluator.problem.latent_mask((name,)).sum()) for name in names]
        self._boxed = np.repeat([is_box(self._evaluator, name) for name in names], widths)
        self._tied = np.repeat(
            [isinstance(prior.priors[n], MultivariateNormal) for n in names], widths
        )
        origin = prior.from_latent(np.zeros((1, prior.dim)))
        low, high = (linear.coefficients(prior.unflatten(b))[0] for b in prior.bounds(origin))
        self._box = np.where(self._boxed, high - low, 1)
        self._root = None
        if self._tied.any():
            steps = linear.coefficients(prior.from_latent(np.eye(prior.dim)[linear.mask]))
            self._root = np.where(
                self._tied, (steps - linear.coefficients(origin)).T, np.eye(len(steps))
            )
        self._spectrum = self._diagonalise() if linear.is_fixed else None

    @property
    def has_walls(self) -> bool:
        return bool(self._boxed.any())

    def _latent(self, rest: Array, linear: float) -> Array:
        latent = np.full((len(rest), self.prior.dim), linear)
        latent[:, self.rest] = rest
        return latent

    def _moments(self, rest: Array) -> tuple[Values, Array, Array]:
        """The values with β at its prior mean, that mean, and β's prior standard deviations."""
        values = self.prior.from_latent(self._latent(rest, 0.0))
        mean = self.linear.coefficients(values)
        with np.errstate(invalid="ignore"):
            sd = self.linear.coefficients(self.prior.from_latent(self._latent(rest, 1.0))) - mean
        return values, mean, np.where(self._boxed | self._tied, self._box, sd)

    def _rooted(self, design: Array) -> Array:
        return design if self._root is None else design @ self._root

    def _diagonalise(self) -> _Spectrum | None:
        """One SVD serves all sets if the prior's widths all scale together."""
        _, _, sd = self._moments(np.random.default_rng(0).standard_normal((8, self.rest.sum())))
        design = self._rooted(self.linear.compressed.design[0])
        shape = sd[0] / sd[0, 0]
        if not (
            np.allclose(sd, sd[:, :1] * shape, rtol=1e-9, atol=0) and np.isfinite(design).all()
        ):
            return None
        try:
            return _Spectrum(shape, *jacobi_svd(design * shape))
        except linalg.LinAlgError:
            return None

    def _integrate(
        self, system: System, mean: Array, sd: Array, noise: Array | None
    ) -> tuple[Array, Array | None]:
        """ln of the integral over u; and draws of u, given standard normal `noise` of (j, n, k)."""
        residual, spectrum = system.misfit(mean), self._spectrum
        if spectrum is not None:
            along = residual @ spectrum.left
            across = residual - along @ spectrum.left.T
            gains = (system.scale * sd[:, 0])[:, None] * spectrum.sizes
            shrink = 1 / np.hypot(1, gains)
            chi2 = np.vecdot(across, across) + ((along * shrink) ** 2).sum(axis=1)
            log_integral = system.log_peak - 0.5 * chi2 + np.log(shrink).sum(axis=1)
            if noise is None:
                return log_integral, None
            return log_integral, ((gains * shrink * along + noise) * shrink) @ spectrum.right.T
        (sets, k), rows = mean.shape, residual.shape[1]
        stack = np.zeros((sets, rows + k, k + 1))
        stack[:, :rows, :k] = self._rooted(system.design) * (system.scale[:, None] * sd)[:, None]
        stack[:, :rows, k], stack[:, rows:, :k] = residual, np.eye(k)
        upper = triangular_root(stack)
        pivots = np.abs(np.diagonal(upper, axis1=1, axis2=2))
        log_integral = system.log_peak - 0.5 * pivots[:, k] ** 2 - np.log(pivots[:, :k]).sum(axis=1)
        if noise is None:
            return log_integral, None
        sides = (upper[:, :k, k] + noise).transpose(1, 2, 0)
        return log_integral, np.linalg.solve(upper[:, :k, :k], sides).transpose(2, 0, 1)

    def _over_blocks(
        self, values: Values, mean: Array, sd: Array, noise: Array | None = None
    ) -> tuple[Array, Array]:
        log_integral, units = np.empty(len(mean)), np.empty(() if noise is None else noise.shape)
        cells = mean.shape[1] ** (1 if self._spectrum else 2)
        for outer in blocks(len(mean), cells):
            for rows, system in self.linear.systems(take_sets(values, outer)):
                rows = slice(outer.start + rows.start, outer.start + rows.stop)
                with np.errstate(all="ignore"):
                    own_noise = None if noise is None else noise[:, rows]
                    log_integral[rows], drawn = self._integrate(
                        system, mean[rows], sd[rows], own_noise
                    )
                if drawn is not None:
                    units[:, rows] = drawn
        return log_integral, units

    def log_marginal(self, rest: Array) -> Array:
        """ln ∫ L p(β) dβ at each latent point of the other parameters."""
        values, mean, sd = self._moments(rest)
        allowed = self.prior.allowed(values)
        found = np.full(len(rest), -np.inf)
        if allowed.any():
            inside = values if allowed.all() else take_sets(values, allowed)
            found[allowed] = self._over_blocks(inside, mean[allowed], sd[allowed])[0]
        if (lost := ~(found < np.inf)).any():
            # Overflow in the algebra is zero likelihood. NaN from the model itself is not.
            direct = self._evaluator.log_likelihood(take_sets(values, lost))
            found[lost] = np.where(np.isnan(direct), np.nan, -np.inf)
        return self._evaluator.screened(found, rest, values)

    def target(self) -> Target:
        prior, rest = self.prior, self.rest
        kinds = prior.periodic[rest], prior.discrete[rest]
        return Target(int(rest.sum()), self.log_marginal, None, *kinds, self._exchanged)

    def _exchanged(self, rest: Array, orders: Array) -> Array:
        whole = np.tile(np.arange(self.prior.dim), (len(rest), 1))
        whole[:, self.rest] = np.flatnonzero(self.rest)[orders]
        return self.prior.exchanged(self._latent(rest, 0.0), whole)[:, self.rest]

    def _steps(self, units: Array, sd: Array) -> Array:
        return units * sd if self._root is None else (units * sd) @ self._root.T

    def by_quadrature(self, rng: np.random.Generator) -> Integral | None:
        """The remaining integral, if it is over one smooth scale of the prior or of the noise."""
        target = self.target()
        if target.dim != 1 or not self.linear.leaves_scales or self.prior.constraints:
            return None
        if self.prior.periodic.any() or self.prior.discrete.any():
            return None
        k = len(self._box)
        costly = not self._spectrum and (self.linear.cells + k * k) * k > COSTLY
        points, distinct = (65, DRAWS // 20) if costly else (257, DRAWS)
        return by_quadrature(target.log_likelihood, points, distinct, rng)

    def ridge(self, rest: Array) -> Array:
        """The whole latent points, with β at the mean of its posterior given each of these."""
        (values, mean, sd), latent = self._moments(rest), self._latent(rest, 0.0)
        if len(rows := np.flatnonzero(self.prior.allowed(values))):
            inside, noise = take_sets(values, rows), np.zeros((1, *mean[rows].shape))
            units = self._over_blocks(inside, mean[rows], sd[rows], noise)[1][0]
            latent[np.ix_(rows, self.linear.mask)] = np.nan_to_num(units, posinf=0, neginf=0)
        return latent

    def _corners(self, values: Values, mean: Array, sd: Array) -> Array:
        """u one standard deviation along each of its posterior's k axes, and then at its mean."""
        k = mean.shape[1]
        noise = np.broadcast_to(np.eye(k + 1, k)[:, None], (k + 1, *mean.shape))
        return self._over_blocks(values, mean, sd, noise)[1]

    def latent_axes(self, point: Array) -> Array:
        """The axes of β's posterior at one point of the others, as rows in the latent space."""
        corners = self._corners(*self._moments(point[None]))[:, 0]
        axes = np.zeros((len(corners) - 1, self.prior.dim))
        axes[:, self.linear.mask] = corners[:-1] - corners[-1]
        return axes

    def conditional(self, rest: Array) -> tuple[Values, Array]:
        """β's normal posterior at each point: the values at its mean, and its axes, (k, n, k).

        Its covariance is the sum of the axes' outer products. Walls are ignored.
        """
        values, mean, sd = self._moments(rest)
        steps = self._steps(self._corners(values, mean, sd), sd)
        return self.linear.with_coefficients(values, mean + steps[-1]), steps[:-1] - steps[-1]

    def _draw_units(self, rest: Array, rng: np.random.Generator) -> Array:
        """u for each point. Points that all repeat equally often share their factorisations."""
        order, distinct = np.arange(len(rest)), rest
        if rest.shape[1] == 1 and np.ptp(counts := np.unique_counts(rest).counts) == 0:
            order = rest[:, 0].argsort()
            distinct = rest[order[:: counts[0]]]
        noise = rng.standard_normal((len(rest) // len(distinct), len(distinct), len(self._box)))
        units = np.empty((len(rest), len(self._box)))
        drawn = self._over_blocks(*self._moments(distinct), noise)[1]
        units[order] = drawn.swapaxes(0, 1).reshape(units.shape)
        return units

    def complete(self, rest: Array, rng: np.random.Generator) -> tuple[Values, Array, Array]:
        """Draw β for each point: the values, their latent points, and ln of their weights."""
        values, mean, sd = self._moments(rest)
        units = self._draw_units(rest, rng)
        values = self.linear.with_coefficients(values, mean + self._steps(units, sd))
        boxed = units[:, self._boxed]
        log_weights = np.where(np.abs(boxed) < 0.5, -log_phi(boxed), -np.inf).sum(axis=1)
        units[:, self._boxed] = special.ndtri(np.clip(boxed + 0.5, 0, 1))
        latent = self._latent(rest, 0.0)
        latent[:, self.linear.mask] = units
        return values, latent, log_weights
