"""From components to outputs: the outputs that were run, some of them, or points between them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from jeffreys.arrays import Array
from jeffreys.covariance import Covariance
from jeffreys.emulation.transforms import Transform

MOST_DENSE = 400  # outputs up to which the steady covariance is cheaper as one matrix


@dataclass(frozen=True, eq=False)
class Readout:
    """z = scores @ basis, with covariance Bᵀ diag(variances) B + FᵀF + diag(left).

    B is as many rows of the basis as there are varying variances, and F is `factors`.
    """

    transform: Transform
    basis: Array  # (r, m)
    factors: Array  # (k, m)
    left: Array  # (m,)
    wild: Array | None = None  # (w, m): how far from the prediction each run set aside lay, in y

    def take(self, columns: Array) -> Readout:
        """Some outputs. One that is taken twice has the same error both times."""
        taken, counts = np.unique(columns, return_counts=True)
        shared = (taken[counts > 1, None] == columns) * np.sqrt(self.left[columns])
        factors = np.vstack([self.factors[:, columns], shared])
        left = self.left[columns] * ~shared.any(axis=0)
        transform, wild = self.transform.take(columns), self.wild_at(columns)
        return Readout(transform, self.basis[:, columns], factors, left, wild)

    def wild_at(self, columns: Array) -> Array | None:
        return None if self.wild is None else self.wild[:, columns]

    def variances(self, varying: Array) -> Array:
        """Of z, (k, m), from those of the components."""
        steady = (self.factors**2).sum(axis=0) + self.left
        return varying @ self.basis[: varying.shape[1]] ** 2 + steady

    def covariance(self, slopes: Array) -> Callable[[Array], Covariance]:
        """From the components' variances to the covariance of y, for dy/dz of (m,) or (k, m)."""
        basis = slopes[..., None] * self.basis.T
        steady = Covariance.diagonal(slopes**2 * self.left)
        if len(self.factors):
            steady += Covariance.low_rank(slopes[..., None] * self.factors.T)
            if slopes.ndim == 1 and len(slopes) <= MOST_DENSE:
                steady = Covariance.dense(steady.matrix(len(slopes)))

        def covariance(varying: Array) -> Covariance:
            if not varying.shape[1]:
                return steady
            return steady + Covariance.low_rank(basis[..., : varying.shape[1]], varying)

        return covariance
