"""The marginal likelihood of hyperparameters, with its gradient and an estimate of its curvature.

With α = K⁻¹y and Kᵢ = ∂K/∂θᵢ, the gradient is ½ αᵀKᵢα − ½ tr(K⁻¹Kᵢ). The curvature is the average
of the observed and expected information, ½ (Kᵢα)ᵀK⁻¹(Kⱼα), which needs no further n³ work.
"""

import numpy as np
from scipy.linalg import blas, lapack

from jeffreys.arrays import Array
from jeffreys.covariance.factors import inverted
from jeffreys.gp.hyperparameters import Hyperparameters
from jeffreys.gp.kernels import distance_columns, distances_to
from jeffreys.gp.trend import orthonormal, plane

CURVATURE_COLUMNS = 4  # enough of y's columns to estimate the curvature from


class Marginal:
    """ln p(y), less a constant, for y of shape (n, q): −∞ if K is not positive definite.

    With `free_scales`, each column's covariance is K times the one of `scales` that suits it best.
    With a trend, this is the density of what no plane can fit, and K⁻¹ is restricted to that.
    """

    def __init__(
        self, x: Array, y: Array, hyper: Hyperparameters, noise: Array | float, free_scales: bool
    ) -> None:
        self.x, self.y, self.hyper, self.free_scales = x, y, hyper, free_scales
        n, q = y.shape
        self._bent = hyper.bent(x)
        self._z = z = np.asfortranarray(hyper.scaled(self._bent))
        matrix, self._slope = hyper.kernel.with_slope(distances_to(z, distance_columns(z)))
        # Work with K / variance, whose off-diagonal part is the correlation itself.
        self._parts = parts = np.empty((2, n))
        parts[0], parts[1] = hyper.nugget, hyper.noise_factor * noise
        parts /= hyper.variance
        matrix.flat[:: n + 1], self._slope.flat[:: n + 1] = 1 + parts[0] + parts[1], 0
        self._lower, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
        if failed:
            self.value = -np.inf
            return
        log_det = 2 * np.log(self._lower.diagonal()).sum()
        sides = np.concatenate([y, plane(self._bent)], axis=1) if hyper.trend else y
        white = blas.dtrsm(1.0, self._lower, sides, lower=True)
        self._white, self._axes = white[:, :q], white[:, q:]
        if hyper.trend:
            self._axes, self._upper = orthonormal(self._axes)
            self._along = self._axes.T @ self._white
            self._white = self._white - self._axes @ self._along
            log_det += 2 * np.log(np.abs(self._upper.diagonal())).sum()
        self._count = count = n - self._axes.shape[1]
        chi2 = np.maximum(np.vecdot(self._white.T, self._white.T), 1e-100)
        variances = chi2 / count if free_scales else np.full(q, hyper.variance)
        self.value = -0.5 * float((log_det + count * np.log(variances) + chi2 / variances).sum())
        self.scales = variances / hyper.variance

    @property
    def columns(self) -> float:
        """How many independent columns those of y are worth."""
        products = self._white.T @ self._white
        sizes = np.maximum(products.diagonal(), 1e-100)
        return len(sizes) ** 2 / max(
            float((products**2 / sizes / sizes[:, None]).sum()), len(sizes)
        )

    def derivatives(self, pairs: Array) -> tuple[Array, Array]:
        """The gradient and the information. Call it once: it uses up the factorisation.

        They are by ln variance, ln nugget, ln noise factor, each ln length, each bend of a warp,
        and the shear at each of the `pairs`, which are its (2, k) rows and columns.
        """
        hyper, q, parts, z = self.hyper, self.y.shape[1], self._parts, self._z.T
        root, sd = inverted(self._lower), np.sqrt(self.scales * hyper.variance)
        white, diagonal = self._white / sd, parts[0] + parts[1]
        solved = np.concatenate([white, np.sqrt(q) * self._axes], axis=1).T @ root
        alpha, (mixing, shifts) = solved[:q], self._shifts(pairs)

        some = slice(0, q, -(-q // CURVATURE_COLUMNS))
        few = alpha[some, None]
        own = [(self.y / sd).T[some, None] - diagonal * few, parts * few]
        pushes = np.concatenate([*own, _pushes(self._slope, z, mixing, shifts, few)], axis=1)
        gradient = np.zeros(pushes.shape[1])
        if hyper.trend and hyper.warp:  # a bend moves the trend too
            moved, bends = shifts[len(z) : 2 * len(z)], slice(3 + len(z), 3 + 2 * len(z))
            sides = np.concatenate([self._along / sd, solved[q:]], axis=1)
            sides = blas.dtrsm(1.0, self._upper, sides)[1:]
            slopes = sides[:, :q]
            gradient[bends] = np.vecdot(slopes @ alpha - np.sqrt(q) * sides[:, q:], moved)
            pushes[:, bends] += np.sqrt(2) * slopes.T[some, :, None] * moved
        information = self._information(root, pushes, white.T[some]) * (q / len(few))

        # The lower triangle of ααᵀ − qK⁻¹.
        excess = lapack.dlauum(root, lower=True, overwrite_c=True)[0]
        excess = blas.dsyrk(1.0, solved.T, beta=-q, c=excess, lower=True, overwrite_c=True)
        alone = excess.diagonal().copy()
        excess *= self._slope.T
        sums = blas.dsymm(1.0, excess, plane(self._z), lower=True).T
        gradient[0] = 0.5 * (np.vdot(white, white) - self._count * q - alone @ diagonal)
        gradient[1:3] = 0.5 * parts @ alone
        gradient[3:] += np.vecdot(mixing @ (sums[1:] - sums[0] * z), shifts)
        return gradient, information

    def _information(self, root: Array, pushes: Array, white: Array) -> Array:
        """From each Kᵢα of c columns, (c, k, n), and those columns whitened."""
        flat = pushes.reshape(-1, len(root)).T
        flat = blas.dtrmm(1.0, root, flat, lower=True, overwrite_b=True)
        if self.hyper.trend:
            flat = blas.dgemm(-1.0, self._axes, self._axes.T @ flat, 1.0, flat, overwrite_c=True)
        pushes = flat.T.reshape(pushes.shape)
        if self.free_scales:  # a change along y itself is absorbed by the column's scale
            pushes -= pushes @ (white[..., None] / self._count) * white[:, None]
        return 0.5 * (pushes @ pushes.mT).sum(axis=0)

    def _shifts(self, pairs: Array) -> tuple[Array, Array]:
        """A matrix M and rows d, one for each setting: ∂r² = 2(a − a′)(d − d′), where a = Mz."""
        hyper, z = self.hyper, self._z.T
        identity = np.eye(len(z))
        mixing, shifts = [identity], [-z]
        if hyper.warp:
            mixing.append(hyper.scaled(identity))
            shifts.append(hyper.warp.by_bend((self.x - hyper.centre) / hyper.span, self._bent).T)
        if pairs.size:
            mixing.append((identity * (hyper.span / hyper.lengths))[pairs[1]])
            shifts.append(self._bent.T[pairs[0]])
        return np.concatenate(mixing), np.concatenate(shifts)


def _pushes(slope: Array, z: Array, mixing: Array, shifts: Array, alpha: Array) -> Array:
    """Each Kᵢα as a row, where Kᵢ = −slope ∘ (a − a′)(d − d′). The first `shifts` are −z."""
    axes, k, n = mixing @ z, *shifts.shape
    terms = np.concatenate([shifts, axes * shifts, np.ones((1, n))]) * alpha
    sums = (terms.reshape(-1, n) @ slope).reshape(terms.shape)
    across = mixing @ (sums[:, : len(z)] + z * sums[:, -1:])
    return axes * sums[:, :k] - sums[:, k:-1] - shifts * across
