"""The covariance of what no process predicts: a few factors, and a variance for each output.

The principal variances of a sample are too unequal: the smallest lie far below what new runs show.
So each is replaced by the variance, along its axis, of runs that took no part in finding that axis.
"""

import numpy as np

from jeffreys.arrays import Array
from jeffreys.emulation.pilot import principal_axes

MOST_FACTORS = 120
FOLDS = 4


def _held_out_variances(scores: Array, count: int) -> Array:
    """Along the first `count` axes of the other folds."""
    whole, squares = scores.T @ scores, np.zeros(count)
    for fold in range(FOLDS):
        held = scores[fold::FOLDS]
        axes = np.linalg.eigh(whole - held.T @ held)[1][:, ::-1][:, :count]
        squares += ((held @ axes) ** 2).sum(axis=0)
    return squares / len(scores)


def factor_model(residuals: Array, variances: Array) -> tuple[Array, Array]:
    """F and d, such that FᵀF + diag(d) has the residuals' correlations and these variances."""
    size = np.sqrt((residuals**2).mean(axis=0))
    felt = size > 1e-12
    if not felt.any():
        return np.zeros((0, len(size))), variances
    unit = residuals * felt / np.where(felt, size, 1)
    sd, axes = principal_axes(unit, 1e-5)
    count = min(int((sd > 1e-4).sum()), len(unit) // 3, MOST_FACTORS)
    held_out = _held_out_variances(unit @ axes.T, count)
    left = sd[count:] ** 2 @ axes[count:] ** 2
    if left.sum() > 1e-6:
        left *= max(1, (sd @ sd - held_out.sum()) / left.sum())
    factors = np.sqrt(held_out)[:, None] * axes[:count] * np.sqrt(variances)
    return factors, np.where(felt, left, 1) * variances
