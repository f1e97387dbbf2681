"""The marginal likelihood of hyperparameters, with its gradient and an estimate of its curvature.

With α = K⁻¹y and Kᵢ = ∂K/∂θᵢ, the gradient is ½ αᵀKᵢα − ½ tr(K⁻¹Kᵢ). The curvature is the average
of the observed and expected information, ½ (Kᵢα)ᵀK⁻¹(Kⱼα), which needs no further n³ work.
"""

import numpy as np
from scipy.linalg import blas, lapack

from jeffreys.arrays import Array
from jeffreys.gp.hyperparameters import Hyperparameters
from jeffreys.gp.kernels import distance_columns, distances_to

CURVATURE_COLUMNS = 4  # enough of y's columns to estimate the curvature from
SMALL = 64  # rows up to which LAPACK inverts a triangle as fast as products of its halves do


def _inverted(lower: Array) -> Array:
    """The inverse of a lower triangle, in its place."""
    if len(lower) <= SMALL:
        return lapack.dtrtri(lower, lower=True)[0]
    half = len(lower) // 2
    first, last = _inverted(lower[:half, :half]), _inverted(lower[half:, half:])
    corner = blas.dtrmm(-1.0, last, lower[half:, :half], lower=True)
    lower[half:, :half] = blas.dtrmm(1.0, first, corner, side=1, lower=True, overwrite_b=True)
    lower[:half, :half], lower[half:, half:] = first, last
    return lower


class Marginal:
    """ln p(y), less a constant, for y of shape (n, q): −∞ if K is not positive definite.

    With `free_scales`, each column's covariance is K times the one of `scales` that suits it best.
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
        self._white = lapack.dtrtrs(self._lower, y, lower=True)[0]
        chi2 = np.maximum(np.vecdot(self._white.T, self._white.T), 1e-100)
        variances = chi2 / n if free_scales else np.full(q, hyper.variance)
        self.value = -0.5 * float(q * log_det + (n * np.log(variances) + chi2 / variances).sum())
        self.scales = variances / hyper.variance

    def derivatives(self, pairs: Array) -> tuple[Array, Array]:
        """The gradient and the information. Call it once: it uses up the factorisation.

        They are by ln variance, ln nugget, ln noise factor, each ln length, each bend of a warp,
        and the shear at each of the `pairs`, which are its (2, k) rows and columns.
        """
        (n, q), parts, slope = self.y.shape, self._parts, self._slope
        root, sd = _inverted(self._lower), np.sqrt(self.scales * self.hyper.variance)
        y, white, diagonal = self.y / sd, self._white / sd, parts[0] + parts[1]
        alpha = root.T @ white
        z, (mixing, shifts) = self._z.T, self._shifts(pairs)
        information = np.zeros((3 + len(shifts),) * 2)
        some = range(0, q, -(-q // CURVATURE_COLUMNS))
        for i in some:
            own = [(y[:, i] - diagonal * alpha[:, i])[None], parts * alpha[:, i]]
            pushes = np.concatenate([*own, _pushes(slope, z, mixing, shifts, alpha[:, i])])
            pushes = blas.dtrmm(1.0, root, pushes.T, lower=True, overwrite_b=True)
            if self.free_scales:  # a change along y itself is absorbed by the column's scale
                along = white[:, i] @ pushes
                pushes = blas.dger(-1 / n, white[:, i], along, a=pushes, overwrite_a=True)
            information += pushes.T @ pushes

        # The lower triangle of ααᵀ − qK⁻¹.
        excess = lapack.dlauum(root, lower=True, overwrite_c=True)[0]
        excess = blas.dsyrk(1.0, alpha, beta=-q, c=excess, lower=True, overwrite_c=True)
        alone = excess.diagonal().copy()
        excess *= slope.T
        padded = np.concatenate([z, np.ones((1, n))])
        sums = blas.dsymm(1.0, excess, padded.T, lower=True).T
        pulls = mixing @ (sums[:-1] - sums[-1] * z)
        by_variance = 0.5 * (np.vdot(alpha, y) - n * q - alone @ diagonal)
        gradient = [[by_variance], 0.5 * parts @ alone, np.vecdot(pulls, shifts)]
        return np.concatenate(gradient), 0.5 * q / len(some) * information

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
    axes, pushed, k = mixing @ z, shifts * alpha, len(shifts)
    sums = np.concatenate([pushed, axes * pushed, alpha[None]]) @ slope
    return axes * sums[:k] - sums[k:-1] - shifts * (mixing @ (sums[: len(z)] + z * sums[-1]))
