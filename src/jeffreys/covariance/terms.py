"""A covariance as a sum of diagonal, dense, low-rank and grouped terms.

A term is either fixed, or has a leading axis with one entry for each of n parameter sets.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from jeffreys.arrays import Array, times
from jeffreys.covariance.factors import (
    DiagonalFactor,
    Factor,
    FixedFactor,
    GroupedFactor,
    LowRankFactor,
    ShiftedFactor,
    StackedFactor,
)
from jeffreys.covariance.roots import spectrum


@dataclass(frozen=True, eq=False)
class Diagonal:
    values: Array  # (m,) or (n, m); m may be 1, for equal variances

    @property
    def fixed(self) -> bool:
        return self.values.ndim == 1

    def variances(self) -> Array:
        return self.values

    def take(self, rows: slice | Array) -> Diagonal:
        return self if self.values.shape[-1] == 1 else Diagonal(self.values[..., rows])

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return np.sqrt(self.values) * rng.standard_normal(shape)


@dataclass(frozen=True, eq=False)
class Dense:
    values: Array  # (m, m) or (n, m, m)

    @property
    def fixed(self) -> bool:
        return self.values.ndim == 2

    def variances(self) -> Array:
        return np.diagonal(self.values, axis1=-2, axis2=-1)

    def matrix(self) -> Array:
        return self.values

    @cached_property
    def factor(self) -> FixedFactor:
        """Kept with the term, so that every model of one data set shares it."""
        return FixedFactor(self.values)

    def take(self, rows: slice | Array) -> Dense:
        return Dense(self.between(rows, rows))

    def between(self, left: slice | Array, right: slice | Array) -> Array:
        return self.values[..., left, :][..., right]

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        # Through the correlations, with a nudge: a smooth process's matrix is singular to rounding.
        sd = np.sqrt(self.variances())
        unit = np.where(sd > 0, sd, 1)
        correlation = self.values / unit[..., None] / unit[..., None, :]
        lower = np.linalg.cholesky(correlation + 1e-9 * np.eye(shape[-1]))
        return LowRank(sd[..., None] * lower, np.ones(shape[-1])).sample(rng, shape)


@dataclass(frozen=True, eq=False)
class LowRank:
    basis: Array  # (m, r) or (n, m, r)
    weights: Array  # (r,) or (n, r)

    @property
    def fixed(self) -> bool:
        return self.basis.ndim == 2 and self.weights.ndim == 1

    def variances(self) -> Array:
        return times(self.basis**2, self.weights)

    def matrix(self) -> Array:
        return (self.basis * self.weights[..., None, :]) @ self.basis.mT

    def take(self, rows: slice | Array) -> LowRank:
        return LowRank(self.basis[..., rows, :], self.weights)

    def between(self, left: slice, right: slice) -> Array:
        weighted = self.basis[..., left, :] * self.weights[..., None, :]
        return weighted @ self.basis[..., right, :].mT

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        amplitudes = rng.standard_normal((*shape[:-1], self.basis.shape[-1]))
        return times(self.basis, amplitudes * np.sqrt(self.weights))


@dataclass(frozen=True, eq=False)
class Grouped:
    """One error for each label, which the points that have that label share in full."""

    sd: Array  # (m,) or (n, m)
    labels: Array  # (m,): whole numbers from 0

    @property
    def fixed(self) -> bool:
        return self.sd.ndim == 1

    def variances(self) -> Array:
        return self.sd**2

    def matrix(self) -> Array:
        return self.between(slice(None), slice(None))

    def between(self, left: slice, right: slice) -> Array:
        same = self.labels[left, None] == self.labels[right]
        return self.sd[..., left, None] * self.sd[..., None, right] * same

    def take(self, rows: slice | Array) -> Grouped:
        return Grouped(self.sd[..., rows], self.labels[rows])

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return self.sd * rng.standard_normal((*shape[:-1], self.labels.max() + 1))[..., self.labels]


@dataclass(frozen=True, eq=False)
class Deferred:
    """A dense matrix for each set, of which only the parts that are asked for get worked out."""

    block: Callable[[Array, Array], Array]  # between two lists of points, (n, left, right)
    diagonal: Array  # (n, all points)
    points: Array  # (m,)
    fixed = False

    def variances(self) -> Array:
        return self.diagonal[:, self.points]

    def matrix(self) -> Array:
        return self.block(self.points, self.points)

    def between(self, left: slice, right: slice) -> Array:
        return self.block(self.points[left], self.points[right])

    def take(self, rows: slice | Array) -> Deferred:
        return Deferred(self.block, self.diagonal, self.points[rows])

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return Dense(self.matrix()).sample(rng, shape)


type Term = Diagonal | Dense | LowRank | Grouped | Deferred


class FactorCache:
    """Remembers the last factorisation of fixed terms, so that a fit pays for it once."""

    def __init__(self) -> None:
        self._last: tuple[Hashable, Any] = (None, None)

    def get[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        last = self._last
        if last[0] != key:
            last = self._last = (key, compute())
        return last[1]


@dataclass(frozen=True)
class Covariance:
    """Σ over m points. ``Covariance()`` is zero, and false.

    Build fixed parts once and add them to each batch's: a `FactorCache` knows them by identity.
    """

    terms: tuple[Term, ...] = ()

    @classmethod
    def diagonal(cls, variances: Array | float) -> Self:
        """From a number, (m,), or for each set (n, 1) or (n, m)."""
        return cls((Diagonal(np.atleast_1d(np.asarray(variances, dtype=float))),))

    @classmethod
    def dense(cls, matrix: Array) -> Self:
        """From (m, m), or for each set (n, m, m)."""
        return cls((Dense(matrix),))

    @classmethod
    def low_rank(cls, basis: Array, weights: Array | None = None) -> Self:
        """B diag(w) Bᵀ, from B of (m, r) or (n, m, r), and w of (r,) or (n, r)."""
        return cls((LowRank(basis, np.ones(basis.shape[-1]) if weights is None else weights),))

    @classmethod
    def grouped(cls, sd: Array, labels: Array) -> Self:
        """From standard deviations that broadcast to (m,) or (n, m), and each point's label."""
        return cls((Grouped(sd * np.ones(len(labels)), labels),))

    @classmethod
    def deferred(cls, block: Callable[[Array, Array], Array], variances: Array) -> Self:
        """From its diagonal, (n, m), and a function that gives it between two lists of points."""
        return cls((Deferred(block, variances, np.arange(variances.shape[1])),))

    def __add__(self, other: Covariance) -> Covariance:
        return Covariance(self.terms + other.terms)

    def __bool__(self) -> bool:
        return bool(self.terms)

    @property
    def fixed(self) -> bool:
        """Whether it is the same for every parameter set."""
        return all(term.fixed for term in self.terms)

    @property
    def is_diagonal(self) -> bool:
        return all(isinstance(term, Diagonal) for term in self.terms)

    def variances(self) -> Array:
        """The diagonal, in a shape that broadcasts to (n, m)."""
        return sum((term.variances() for term in self.terms), np.zeros(1))

    def matrix(self, size: int) -> Array:
        """The whole of it: (m, m) if fixed, else (n, m, m)."""
        full = [term.matrix() for term in self.terms if not isinstance(term, Diagonal)]
        diagonal = Covariance(tuple(t for t in self.terms if isinstance(t, Diagonal))).variances()
        shape = np.broadcast_shapes((*diagonal.shape[:-1], size, size), *map(np.shape, full))
        total = np.zeros(shape)
        for part in full:
            total += part
        np.einsum("...ii->...i", total)[...] += diagonal
        return total

    def take(self, rows: slice | Array) -> Covariance:
        """The covariance of some of the m points."""
        return Covariance(tuple(term.take(rows) for term in self.terms))

    def between(self, left: slice, right: slice) -> Array:
        """Its block for two ranges of points that do not overlap. Give both ends of each."""
        blocks = (t.between(left, right) for t in self.terms if not isinstance(t, Diagonal))
        return sum(blocks, np.zeros((left.stop - left.start, right.stop - right.start)))

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        """Draws from N(0, Σ), of shape (..., n, m)."""
        return sum((term.sample(rng, shape) for term in self.terms), np.zeros(shape))

    def factorise(self, size: int, cache: FactorCache | None = None) -> Factor:
        """The cheapest factorisation that the structure allows."""
        cache = cache or FactorCache()
        thin = [term for term in self.terms if isinstance(term, LowRank)]
        rest = Covariance(tuple(term for term in self.terms if not isinstance(term, LowRank)))
        with np.errstate(all="ignore"):
            if self.fixed:
                return cache.get(self, lambda: self._factorise(size, rest, thin, FactorCache()))
            return self._factorise(size, rest, thin, cache)

    def _factorise(
        self, size: int, rest: Covariance, thin: Sequence[LowRank], cache: FactorCache
    ) -> Factor:
        if not thin:
            return rest._factorise_whole(size, cache)
        rank = sum(term.basis.shape[-1] for term in thin)
        if rank >= size or (rest.fixed and not rest.variances().all()):
            return self._factorise_whole(size, cache)
        vectors = [np.moveaxis(t.basis.reshape(-1, *t.basis.shape[-2:]), 2, 0) for t in thin]
        sets = max(v.shape[1] for v in vectors)
        vectors = [np.broadcast_to(v, (len(v), sets, size)) for v in vectors]
        lead = np.broadcast_shapes(*(term.weights.shape[:-1] for term in thin))
        weights = [np.broadcast_to(t.weights, (*lead, t.basis.shape[-1])) for t in thin]
        base = rest._factorise_whole(size, cache)
        return LowRankFactor(base, np.concatenate(vectors), np.sqrt(np.concatenate(weights, -1)))

    def _factorise_whole(self, size: int, cache: FactorCache) -> Factor:
        if self.is_diagonal:
            return DiagonalFactor(self.variances(), size)
        full = [term for term in self.terms if not isinstance(term, Diagonal)]
        if len(full) == 1 and isinstance(grouped := full[0], Grouped):
            own = Covariance(tuple(term for term in self.terms if term is not grouped))
            return GroupedFactor(DiagonalFactor(own.variances(), size), grouped.sd, grouped.labels)
        if self.fixed and len(self.terms) == 1 and isinstance(self.terms[0], Dense):
            return self.terms[0].factor
        if self.fixed:
            return cache.get(self, lambda: FixedFactor(self.matrix(size)))
        fixed = Covariance(tuple(term for term in self.terms if term.fixed))
        varying = Covariance(tuple(term for term in self.terms if not term.fixed))
        if varying.is_diagonal and (shift := varying.variances()).shape[-1] == 1:
            values, vectors = cache.get((fixed, "spectrum"), lambda: spectrum(fixed.matrix(size)))
            return ShiftedFactor(values, vectors, shift)
        return StackedFactor(self.matrix(size))
