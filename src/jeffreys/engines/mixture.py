"""A mixture of Student-t densities: the engine's picture of a posterior."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from jeffreys.arrays import Array, blocks
from jeffreys.densities import log_t_constant, t_stretches


def lightest_dof(dim: int) -> float:
    """The most degrees of freedom allowed: tails stay heavy at a cost that is the same in any d."""
    return 7.0 + 2.5 * dim


@dataclass(frozen=True)
class Mixture:
    """Component k is centres[k] + roots[k] @ t, for a standard t with dof[k] degrees of freedom.

    Covariances are never formed, so widths may differ by as many orders as a double has digits.
    """

    centres: Array
    roots: Array
    dof: Array
    log_shares: Array

    @classmethod
    def standard(cls, dim: int) -> Self:
        dof = np.array([lightest_dof(dim)])
        return cls(np.zeros((1, dim)), np.eye(dim)[None], dof, np.zeros(1))

    def __len__(self) -> int:
        return len(self.centres)

    @property
    def dim(self) -> int:
        return self.centres.shape[1]

    def take(self, rows: Array) -> Self:
        parts = self.centres, self.roots, self.dof, self.log_shares
        return type(self)(*(part[rows] for part in parts))

    def joined(self, other: Self) -> Self:
        names = "centres", "roots", "dof", "log_shares"
        return type(self)(*(np.concatenate([getattr(self, n), getattr(other, n)]) for n in names))

    @cached_property
    def log_tops(self) -> Array:
        """ln of each component's term at its own centre."""
        log_volumes = np.linalg.slogdet(self.roots)[1]
        return self.log_shares + log_t_constant(self.dof, self.dim) - log_volumes

    @cached_property
    def inverses(self) -> Array:
        return np.linalg.inv(self.roots)

    @cached_property
    def _whitening(self) -> tuple[Array, Array]:
        inverses = self.inverses
        origin = self.centres[self.log_tops.argmax()]
        return origin, np.concatenate(
            [inverses, inverses @ (origin - self.centres)[:, :, None]], axis=2
        ).reshape(-1, self.dim + 1)

    def whiten(self, points: Array) -> Array:
        """Every point in every component's own frame, (k, d, n)."""
        origin, maps = self._whitening
        affine = np.ones((self.dim + 1, len(points)))
        np.subtract(points.T, origin[:, None], out=affine[:-1])
        return (maps @ affine).reshape(len(self), self.dim, len(points))

    def squared_radii(self, points: Array) -> Array:
        """The squared distance of every point from every centre, in widths, (k, n)."""
        radii = np.empty((len(self), len(points)))
        for rows in blocks(len(points), 2 * len(self) * self.dim):
            frames = self.whiten(points[rows])
            np.einsum("kdn,kdn->kn", frames, frames, out=radii[:, rows])
        return radii

    def terms(self, squared_radii: Array) -> tuple[Array, Array]:
        """Each component's term over the largest, (k, n), and ln of that largest, (n,).

        Single precision makes the logarithm and exponential several times faster, and is good to
        1e-4 in ln q.
        """
        top, dof = self.log_tops.max(), self.dof.astype(np.float32)[:, None]
        logs = np.minimum(squared_radii, 1e37).astype(np.float32)
        logs += dof
        logs /= dof
        np.log(logs, out=logs)
        logs *= -(dof + self.dim) / 2
        logs += (self.log_tops - top).astype(np.float32)[:, None]
        largest = logs.max(axis=0)
        logs -= largest
        return np.exp(np.maximum(logs, -60, out=logs), out=logs), largest.astype(float) + top

    def log_density(self, points: Array) -> Array:
        values = np.empty(len(points))
        for rows in blocks(len(points), len(self) // 2):
            terms, largest = self.terms(self.squared_radii(points[rows]))
            values[rows] = largest + np.log(terms.sum(axis=0))
        return values

    def responsibilities(self, points: Array) -> Array:
        """Each component's part of the density at each point, (k, n)."""
        terms, _ = self.terms(self.squared_radii(points))
        return terms / terms.sum(axis=0)

    def owners(self, points: Array, rng: np.random.Generator) -> Array:
        """A component for each point, drawn by its responsibility."""
        if len(self) == 1:
            return np.zeros(len(points), int)
        edges = self.responsibilities(points).cumsum(axis=0)
        return (edges[:-1] < rng.random(len(points))).sum(axis=0)

    def place(self, labels: Array, offsets: Array) -> Array:
        """Points, from offsets in the frames of the components that `labels` name."""
        return self.centres[labels] + _apply(self.roots, labels, offsets)

    def offsets(self, labels: Array, points: Array) -> Array:
        """The inverse of `place`."""
        return _apply(self.inverses, labels, points - self.centres[labels])

    def draw(self, labels: Array, rng: np.random.Generator) -> Array:
        """One point from each of the components that `labels` name."""
        offsets = rng.standard_normal((len(labels), self.dim))
        offsets *= t_stretches(rng, self.dof[labels], labels.shape)[:, None]
        return self.place(labels, offsets)


def _apply(matrices: Array, labels: Array, vectors: Array) -> Array:
    """matrices[labels[i]] @ vectors[i], with one product for each matrix."""
    if len(matrices) == 1:
        return vectors @ matrices[0].T
    if vectors.size * vectors.shape[1] < 1500 * len(matrices):
        return np.einsum("nij,nj->ni", matrices[labels], vectors)
    order = np.argsort(labels.astype(np.int16), kind="stable")
    ends = np.bincount(labels, minlength=len(matrices)).cumsum().tolist()
    ordered, results = vectors[order], np.empty_like(vectors)
    for matrix, start, end in zip(matrices, [0, *ends], ends, strict=False):
        ordered[start:end] = ordered[start:end] @ matrix.T
    results[order] = ordered
    return results
