"""Factorised covariances, one class for each structure that has a cheap solve.

Vectors lie along the last axis, of length m. Where a factor differs between n parameter sets, the
sets lie along the axis before it. Any further axes in front are carried through.
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy import linalg

from jeffreys.arrays import LOG_2PI, Array

SMALL = 64  # rows up to which LAPACK inverts a triangle as fast as products of its halves do


def inverted(lower: Array) -> Array:
    """The inverse of a lower triangle, in its place."""
    if len(lower) <= SMALL:
        return linalg.lapack.dtrtri(lower, lower=True)[0]
    half = len(lower) // 2
    first, last = inverted(lower[:half, :half]), inverted(lower[half:, half:])
    corner = linalg.blas.dtrmm(-1.0, last, lower[half:, :half], lower=True)
    lower[half:, :half] = linalg.blas.dtrmm(
        1.0, first, corner, side=1, lower=True, overwrite_b=True
    )
    lower[:half, :half], lower[half:, half:] = first, last
    return lower


class Factor(ABC):
    """A matrix W with WᵀW = Σ⁻¹."""

    size: int
    log_det: Array
    """ln |Σ|. Infinite for a parameter set whose Σ is singular, which has no density."""

    @abstractmethod
    def whiten(self, residual: Array) -> Array:
        """W r. It is linear in r and has χ² as its squared length, but may be longer than r."""

    @abstractmethod
    def solve(self, residual: Array) -> Array:
        """Σ⁻¹ r."""

    @abstractmethod
    def precisions(self) -> Array:
        """The diagonal of Σ⁻¹."""

    @property
    def cells(self) -> int:
        """Roughly the memory that one parameter set needs, which sets the size of a batch."""
        return self.size

    @property
    def log_peak(self) -> Array:
        """ln N(0; 0, Σ)."""
        return -0.5 * (self.log_det + self.size * LOG_2PI)

    def chi2(self, residual: Array) -> Array:
        """rᵀ Σ⁻¹ r."""
        white = self.whiten(residual)
        return np.vecdot(white, white)

    def log_density(self, residual: Array) -> Array:
        """ln N(r; 0, Σ)."""
        return self.log_peak - 0.5 * self.chi2(residual)

    def leave_one_out(self, residual: Array) -> tuple[Array, Array]:
        """Each element less its mean given all the others, and its variance given them."""
        precisions = self.precisions()
        return self.solve(residual) / precisions, 1 / precisions


class DiagonalFactor(Factor):
    """Σ = diag(v). A last axis of length one stands for m equal variances."""

    def __init__(self, variances: Array, size: int) -> None:
        variances = np.atleast_1d(variances)
        self.size = size
        self._inverse_sd = 1 / np.sqrt(variances)
        log_det = np.log(variances).sum(axis=-1) * (size // variances.shape[-1])
        self.log_det = np.where(log_det == -np.inf, np.inf, log_det)

    def whiten(self, residual: Array) -> Array:
        return residual * self._inverse_sd

    def solve(self, residual: Array) -> Array:
        return residual * self.precisions()

    def precisions(self) -> Array:
        return self._inverse_sd**2


class GroupedFactor(Factor):
    """Σ = D + Σ uuᵀ, with one u for each group of points. Each group has its own closed form."""

    def __init__(self, base: DiagonalFactor, sd: Array, labels: Array) -> None:
        self.size, self._base, self._white = base.size, base, base.whiten(sd)
        self._order = labels.argsort(kind="stable")
        self._groups = np.unique(labels, return_inverse=True)[1]
        self._starts = np.unique(labels[self._order], return_index=True)[1]
        strengths = self._sums(self._white**2)
        self.log_det = np.where(
            base.log_det < np.inf, base.log_det + np.log1p(strengths).sum(axis=-1), np.inf
        )
        self._growth = 1 + strengths[..., self._groups]

    def _sums(self, vectors: Array) -> Array:
        return np.add.reduceat(vectors[..., self._order], self._starts, axis=-1)

    def _shrunk(self, white: Array, by: Array) -> Array:
        return white - self._white * self._sums(self._white * white)[..., self._groups] / by

    def whiten(self, residual: Array) -> Array:
        return self._shrunk(self._base.whiten(residual), self._growth + np.sqrt(self._growth))

    def solve(self, residual: Array) -> Array:
        return self._base.whiten(self._shrunk(self._base.whiten(residual), self._growth))

    def precisions(self) -> Array:
        others = self._sums(self._white**2)[..., self._groups] - self._white**2
        return self._base.precisions() * (1 + others) / self._growth


class FixedFactor(Factor):
    """One dense Σ = LLᵀ for all parameter sets. Raises LinAlgError unless positive definite."""

    def __init__(self, matrix: Array) -> None:
        lower = linalg.cholesky(matrix, lower=True, check_finite=False)
        self.size = len(matrix)
        self.log_det = 2 * np.log(lower.diagonal()).sum()
        # Multiplying by the inverse is about twice as fast as a triangular solve.
        self._inverse = inverted(lower)

    def _multiply(self, vectors: Array, transposed: bool) -> Array:
        columns = vectors.reshape(-1, self.size).T
        product = linalg.blas.dtrmm(1.0, self._inverse, columns, lower=True, trans_a=transposed)
        return product.T.reshape(vectors.shape)

    def whiten(self, residual: Array) -> Array:
        return self._multiply(residual, transposed=False)

    def solve(self, residual: Array) -> Array:
        return self._multiply(self.whiten(residual), transposed=True)

    @cached_property
    def _precisions(self) -> Array:
        return (self._inverse**2).sum(axis=0)

    def precisions(self) -> Array:
        return self._precisions


class ShiftedFactor(Factor):
    """Σ = QΛQᵀ + s²I: a fixed matrix, diagonalised once, and a scatter for each parameter set."""

    def __init__(self, eigenvalues: Array, eigenvectors: Array, shift: Array) -> None:
        self.size = len(eigenvalues)
        self._rotation = eigenvectors
        self._diagonal = DiagonalFactor(np.maximum(eigenvalues, 0) + shift, self.size)
        self.log_det = self._diagonal.log_det

    def whiten(self, residual: Array) -> Array:
        return self._diagonal.whiten(residual @ self._rotation)

    def solve(self, residual: Array) -> Array:
        return self._diagonal.solve(residual @ self._rotation) @ self._rotation.T

    def precisions(self) -> Array:
        return self._diagonal.precisions() @ (self._rotation**2).T


class StackedFactor(Factor):
    """A dense Σ = LLᵀ for each parameter set, from matrices of shape (n, m, m)."""

    def __init__(self, matrices: Array) -> None:
        self.size = matrices.shape[-1]
        singular = np.zeros(len(matrices), bool)
        try:
            self._lower = np.linalg.cholesky(matrices)
        except np.linalg.LinAlgError:
            lowers, failures = zip(*(linalg.lapack.dpotrf(m, True) for m in matrices), strict=True)
            singular = np.array(failures) != 0
            self._lower = np.where(singular[:, None, None], np.eye(self.size), lowers)
        self._pivots = np.diagonal(self._lower, axis1=1, axis2=2)
        self.log_det = np.where(singular, np.inf, 2 * np.log(self._pivots).sum(axis=1))

    @property
    def cells(self) -> int:
        # Batches may outgrow the cache here: the substitutions loop over m once a batch.
        return max(self.size, self.size**2 // 16)

    def _spread(self, vectors: Array) -> Array:
        shape = np.broadcast_shapes(vectors.shape, self._pivots.shape)
        return np.array(np.broadcast_to(vectors, shape), dtype=float, order="C")

    def whiten(self, residual: Array) -> Array:
        white = self._spread(residual)
        for i in range(self.size):
            white[..., i] -= np.einsum("...j,...j->...", self._lower[:, i, :i], white[..., :i])
            white[..., i] /= self._pivots[:, i]
        return white

    def unwhiten(self, white: Array) -> Array:
        """L w, which turns standard normal draws into draws with covariance Σ."""
        if len(self._lower) == 1:
            return white @ self._lower[0].T
        return (self._lower @ white[..., None])[..., 0]

    def colour(self, white: Array) -> Array:
        """L⁻ᵀ w, which turns standard normal draws into draws with covariance Σ⁻¹."""
        solved = self._spread(white)
        for i in reversed(range(self.size)):
            column = self._lower[:, i + 1 :, i]
            solved[..., i] -= np.einsum("...j,...j->...", column, solved[..., i + 1 :])
            solved[..., i] /= self._pivots[:, i]
        return solved

    def solve(self, residual: Array) -> Array:
        return self.colour(self.whiten(residual))

    def precisions(self) -> Array:
        return (np.linalg.inv(self._lower) ** 2).sum(axis=1)


class LowRankFactor(Factor):
    """Σ = Σ₀ + U S² Uᵀ by Woodbury's identity, with M = I + S UᵀΣ₀⁻¹U S of size r × r.

    `vectors` holds U's columns as (r, 1, m) or (r, n, m), and `scales` holds S as (r,) or (n, r).
    """

    def __init__(self, base: Factor, vectors: Array, scales: Array) -> None:
        self.size = base.size
        self._base, self._vectors, self._scales = base, vectors, scales
        self._white = base.whiten(vectors).swapaxes(0, 1)  # (1 or n, r, m)
        inner = scales[..., :, None] * (self._white @ self._white.mT) * scales[..., None, :]
        self._inner = StackedFactor(inner + np.eye(len(vectors)))
        self.log_det = base.log_det + self._inner.log_det

    @property
    def cells(self) -> int:
        rank = self._inner.size
        return self._base.cells + (self.size * rank // 8 if len(self._white) > 1 else rank)

    @staticmethod
    def _times(rows: Array, matrices: Array) -> Array:
        """Each set's row times that set's matrix; one large product if the matrix is shared."""
        return (
            rows @ matrices[0] if len(matrices) == 1 else (rows[..., None, :] @ matrices)[..., 0, :]
        )

    def _amplitudes(self, white: Array) -> Array:
        """The best-fitting amplitude of each column of U S, under a unit normal prior."""
        return self._inner.solve(self._scales * self._times(white, self._white.mT))

    def whiten(self, residual: Array) -> Array:
        # χ² as (what is left)² + (amplitudes)² has none of the cancellation of the usual form.
        white = self._base.whiten(residual)
        amplitudes = self._amplitudes(white)
        left = white - self._times(self._scales * amplitudes, self._white)
        return np.concatenate([left, amplitudes], axis=-1)

    def solve(self, residual: Array) -> Array:
        amplitudes = self._scales * self._amplitudes(self._base.whiten(residual))
        return self._base.solve(residual - self._times(amplitudes, self._vectors.swapaxes(0, 1)))

    def precisions(self) -> Array:
        solved = self._base.solve(self._vectors).transpose(2, 1, 0) * self._scales  # (m, n, r)
        return self._base.precisions() - self._inner.chi2(solved).T
