"""Choose the points that explain all the others: a pivoted Cholesky factorisation, in blocks.

It forms only the columns that it keeps, so a covariance of rank r costs n r², not n³.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from jeffreys.arrays import Array
from jeffreys.gp.hyperparameters import Hyperparameters

OFFERED = 160  # points that compete in one round
DESCENT = 100  # how far below the worst-explained point a round may go, which bounds rounding


def spread_rows(n: int, most: int) -> Array:
    """Up to `most` of n rows, evenly spaced."""
    return np.linspace(0, n - 1, min(n, most)).round().astype(int)


@dataclass(frozen=True)
class Pivots:
    rows: Array
    lower: Array  # the Cholesky factor of their covariance


def find_pivots(x: Array, hyper: Hyperparameters, enough: float, most: int) -> Pivots | None:
    """Points that leave at most the variance `enough` anywhere; None if `most` would not do."""
    cross, features = hyper.against(x), np.empty((min(len(x), most + OFFERED), len(x)))
    left, rows = np.full(len(x), float(hyper.variance)), np.zeros(0, int)
    while (worst := left.max()) > enough or not len(rows):
        rank, level = len(rows), min(max(enough, worst / DESCENT), 0.9 * worst)
        # The logarithm of what is left falls ever more slowly, so a straight line is hopeful.
        hoped = np.log(np.maximum(left, enough).mean() / hyper.variance) * most / max(rank, 1)
        if (
            most < len(x)
            and rank >= OFFERED
            and (rank > most or hoped > np.log(enough / hyper.variance))
        ):
            return None
        offered = np.flatnonzero(left > level)
        offered = offered[spread_rows(len(offered), OFFERED)]
        known = features[:rank, offered]
        schur = hyper.covariance(x[offered], x[offered]) - known.T @ known
        np.fill_diagonal(schur, left[offered])
        lower, order, count, _ = lapack.dpstrf(schur, tol=level, lower=True)
        places, lower = order[:count] - 1, np.tril(lower[:count, :count])
        chosen = offered[places]
        new = hyper.variance * cross(x[chosen]) - known[:, places].T @ features[:rank]
        new = blas.dtrsm(1.0, lower, new.T, side=1, lower=True, trans_a=True, overwrite_b=True).T
        new[:, chosen] = lower.T
        features[rank : rank + count], rows = new, np.concatenate([rows, chosen])
        left -= np.einsum("ij,ij->j", new, new)
        left[chosen] = 0
    return Pivots(rows, np.asfortranarray(np.tril(features[: len(rows), rows].T)))
