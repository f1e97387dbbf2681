"""Stationary correlation functions of r², the squared distance in units of the length scales.

They work in place, because allocating a temporary costs as much as the arithmetic on it.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from jeffreys.arrays import Array


def distance_columns(b: Array) -> Array:
    """Points (..., m, p) in the form that makes |a − b|² one product. Centre them first."""
    b2 = np.vecdot(b, b)[..., None]
    return np.concatenate([-2 * b, np.ones_like(b2), b2], axis=-1).mT


def distance_rows(a: Array) -> Array:
    """Points (..., n, p) as the other factor of that product."""
    a2 = np.vecdot(a, a)[..., None]
    return np.concatenate([a, a2, np.ones_like(a2)], axis=-1)


def distances_to(a: Array, columns: Array) -> Array:
    """|aᵢ − bⱼ|² as (..., n, m), from points (..., n, p) and the `distance_columns` of b."""
    r2 = distance_rows(a) @ columns
    return np.abs(r2, out=r2)


def _decay(t: Array) -> Array:
    """exp(−t), kept above 1e-100: products of smaller numbers are subnormal, and very slow."""
    exponent = np.negative(t)
    if exponent.size and exponent.min() < -230:
        np.maximum(exponent, -230, out=exponent)
    return np.exp(exponent, out=exponent)


@dataclass(frozen=True)
class Kernel(ABC):
    """A correlation c(r²), with c(0) = 1."""

    name: ClassVar[str]

    def __call__(self, a: Array, b: Array, lengths: Array | float = 1.0) -> Array:
        """Correlations (..., n, m) between points (n, p) and (m, p).

        `lengths` is a number, (p,), or for a batch of hyperparameters (..., p) or (..., 1).
        """
        # Differences, not products: these stay exact for lengths far below the points' spread.
        lengths = np.atleast_1d(lengths)
        weights = np.broadcast_to(lengths**-2.0, (*lengths.shape[:-1], a.shape[1]))
        return self.of(np.tensordot(weights, (a.T[:, :, None] - b.T[:, None, :]) ** 2, axes=1))

    def between(self, rows: Array, columns: Array) -> Array:
        """Correlations, from the `distance_rows` and `distance_columns` of two sets of points."""
        r2 = rows @ columns
        return self.of(np.abs(r2, out=r2))

    @abstractmethod
    def of(self, r2: Array) -> Array:
        """c(r²). It overwrites `r2`."""

    @abstractmethod
    def with_slope(self, r2: Array) -> tuple[Array, Array]:
        """c and −2 dc/dr², as separate arrays. It overwrites `r2`."""


class SquaredExponential(Kernel):
    """exp(−r²/2), for functions with derivatives of every order."""

    name = "squared_exponential"

    def of(self, r2: Array) -> Array:
        r2 *= 0.5
        return _decay(r2)

    def with_slope(self, r2: Array) -> tuple[Array, Array]:
        correlation = self.of(r2)
        np.copyto(r2, correlation)
        return correlation, r2


class RationalQuadratic(Kernel):
    """(1 + r²/4)⁻², a mixture of length scales. With no exponential, it is the cheapest by far."""

    name = "rational_quadratic"

    def between(self, rows: Array, columns: Array) -> Array:
        rows = rows / 4
        rows[..., -2] += 1  # so that the product itself is 1 + r²/4
        base = rows @ columns
        np.divide(1, base, out=base)
        return np.square(base, out=base)

    def of(self, r2: Array) -> Array:
        r2 += 4
        np.divide(4, r2, out=r2)
        r2 *= r2
        return r2

    def with_slope(self, r2: Array) -> tuple[Array, Array]:
        r2 += 4
        np.divide(4, r2, out=r2)
        correlation = r2 * r2
        r2 *= correlation
        return correlation, r2


class Matern52(Kernel):
    """(1 + t + t²/3) exp(−t) with t = √5 r, for functions with two derivatives."""

    name = "matern52"

    def of(self, r2: Array) -> Array:
        r2 *= 5
        t = np.sqrt(r2)
        r2 *= 1 / 3
        r2 += t
        r2 += 1
        r2 *= _decay(t)
        return r2

    def with_slope(self, r2: Array) -> tuple[Array, Array]:
        r2 *= 5
        t = np.sqrt(r2)
        decay = _decay(t)
        t += 1
        t *= decay
        r2 *= decay
        r2 *= 1 / 3
        r2 += t
        t *= 5 / 3
        return r2, t


class Matern32(Kernel):
    """(1 + t) exp(−t) with t = √3 r, for functions with one derivative."""

    name = "matern32"

    def of(self, r2: Array) -> Array:
        r2 *= 3
        t = np.sqrt(r2, out=r2)
        decay = _decay(t)
        t += 1
        t *= decay
        return t

    def with_slope(self, r2: Array) -> tuple[Array, Array]:
        r2 *= 3
        t = np.sqrt(r2, out=r2)
        decay = _decay(t)
        t += 1
        t *= decay
        decay *= 3
        return t, decay


SQUARED_EXPONENTIAL, RATIONAL_QUADRATIC = SquaredExponential(), RationalQuadratic()
MATERN52, MATERN32 = Matern52(), Matern32()
KERNELS = {k.name: k for k in (SQUARED_EXPONENTIAL, RATIONAL_QUADRATIC, MATERN52, MATERN32)}
"""From the smoothest to the roughest."""
