"""A plane in the bent coordinates, added to a process, with its coefficients integrated out.

With logarithms for bends, a plane is a product of powers. The kernel then need explain only the
rest, which often varies along fewer directions.
"""

from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from jeffreys.arrays import Array
from jeffreys.covariance.factors import FixedFactor
from jeffreys.gp.hyperparameters import Hyperparameters

FIRMNESS = 1e-5  # the process's sd over each coefficient's prior sd: enough for collinear inputs


def plane(bent: Array) -> Array:
    """The trend's terms H, (n, 1 + p)."""
    return np.concatenate([np.ones((len(bent), 1)), bent], axis=1)


def trend_at(x: Array, hyper: Hyperparameters, slopes: Array | None) -> Array | float:
    """The trend with these coefficients, if there are any."""
    return 0.0 if slopes is None else plane(hyper.bent(x)) @ slopes


def orthonormal(white: Array, sd: float = 1.0) -> tuple[Array, Array]:
    """Q and R such that L⁻¹H = QR, where RᵀR is the coefficients' precision, with their prior's."""
    n, k = white.shape
    packed, reflectors = lapack.dgeqrf(np.concatenate([white, np.eye(k) * (FIRMNESS / sd)]))[:2]
    return lapack.dorgqr(packed, reflectors)[0][:n], packed[:k]  # R is its upper triangle


class TrendFactor(FixedFactor):
    """A covariance, plus that of a trend with these `terms` and nearly free coefficients."""

    def __init__(self, matrix: Array, terms: Array, sd: float) -> None:
        super().__init__(matrix)
        self._axes, upper = orthonormal(super().whiten(terms.T).T, sd)
        self._root = np.triu(lapack.dtrtri(upper)[0])
        self.log_det += 2 * np.log(np.abs(upper.diagonal()) * sd / FIRMNESS).sum()

    def whiten(self, residual: Array) -> Array:
        white = super().whiten(residual)
        return white - white @ self._axes @ self._axes.T

    @cached_property
    def _precisions(self) -> Array:
        left = self._inverse - self._axes @ (self._axes.T @ self._inverse)
        return np.vecdot(left.T, left.T)

    def coefficients(self, y: Array) -> Array:
        """Their generalised least squares estimate."""
        return super().whiten(y) @ self._axes @ self._root.T

    def parts(self, cross: Array, terms: Array) -> tuple[Array, Array]:
        """U and V such that the covariance of new points falls by UUᵀ and rises by VVᵀ."""
        white = super().whiten(cross)
        return white, terms @ self._root - white @ self._axes
