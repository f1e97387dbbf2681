"""Roots and spectra of covariances, found in ways that keep the digits of small variances."""

import numpy as np
from scipy import linalg

from jeffreys.arrays import Array

GRADED = 1e6  # a ratio of variances beyond which `eigh` starts to lose the small ones


def triangular_root(rows: Array) -> Array:
    """The square, upper triangular R with RᵀR = rowsᵀ rows, for one matrix or a stack of them.

    It comes from a QR factorisation, since forming the product would lose half the digits.
    """
    count, columns = rows.shape[-2:]
    if count < columns:
        rows = np.pad(rows, [*[(0, 0)] * (rows.ndim - 2), (0, columns - count), (0, 0)])
    return np.asarray(np.linalg.qr(rows, mode="r"))


def jacobi_svd(matrix: Array) -> tuple[Array, Array, Array]:
    """U, s and V of a tall matrix U diag(s) Vᵀ, however unevenly its columns are scaled."""
    # LAPACK's JOBA = 'C', JOBR = 'N' and JOBP = 'N': no small singular value is set to zero.
    sizes, left, right, work, _, failed = linalg.lapack.dgejsv(matrix, joba=0, jobr=0, jobp=0)
    if failed:
        raise linalg.LinAlgError("Jacobi's method did not converge.")
    return left, sizes * work[0] / work[1], right


def spectrum(cov: Array) -> tuple[Array, Array]:
    """The eigenvalues and eigenvectors of a covariance, whose variances may span many decades."""
    sd = np.sqrt(cov.diagonal())
    if sd.max() ** 2 <= GRADED * sd.min(initial=sd.max(), where=sd > 0) ** 2:
        return linalg.eigh(cov)
    unit = np.where(sd > 0, sd, 1)
    shares, axes = linalg.eigh(cov / unit / unit[:, None])
    _, sizes, vectors = jacobi_svd((axes * np.sqrt(shares.clip(0))).T * sd)
    return sizes**2, vectors
