"""What fixes a process's covariance: k(x, x′) = variance · c(|z − z′|²) + nugget · δ."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from jeffreys.arrays import Array
from jeffreys.gp.kernels import MATERN52, Kernel, distance_columns, distance_rows
from jeffreys.gp.warps import Warp

JITTER = 1e-12
"""The least nugget, as a share of the variance, that keeps repeated points factorisable."""


@dataclass(frozen=True, eq=False)
class Hyperparameters:
    """The coordinates are z = (g + g S) span/ℓ, where g is t = (x − centre)/span, bent by a warp.

    Bends let the function vary faster at one end of an input's range than at the other. The shear
    S lets it vary fastest along a combination of the inputs. A trend adds a plane in g.
    """

    lengths: Array  # (p,)
    variance: float = 1.0
    nugget: float = 0.0
    kernel: Kernel = MATERN52
    centre: Array | float = 0.0
    noise_factor: float = 1.0  # multiplies the stated noise variances
    span: Array | float = 1.0
    shear: Array | None = None  # (p, p)
    warp: Warp | None = None
    trend: bool = False

    def bent(self, x: Array) -> Array:
        """g, from x of shape (..., p)."""
        t = (x - self.centre) / self.span
        return t if self.warp is None else self.warp(t)

    def scaled(self, bent: Array) -> Array:
        """z, from g."""
        sheared = bent if self.shear is None else bent + bent @ self.shear
        return sheared * (self.span / self.lengths)

    def coordinates(self, x: Array) -> Array:
        """z, from x of shape (..., p)."""
        return self.scaled(self.bent(x))

    def scatter(self, noise: Array | float) -> Array | float:
        """The variance of y about f, given the stated `noise`."""
        return self.noise_factor * noise + max(self.nugget, JITTER * self.variance)

    def against(self, fixed: Array) -> Callable[[Array], Array]:
        """A function from k points to their correlations (k, n) with n fixed ones."""
        return partial(self._correlations, distance_columns(self.coordinates(fixed)))

    def _correlations(self, columns: Array, x: Array) -> Array:
        return self.kernel.between(distance_rows(self.coordinates(x)), columns)

    def covariance(self, a: Array, b: Array) -> Array:
        """k between points (..., n, p) and (..., m, p), without the nugget."""
        matrix = self.against(b)(a)
        matrix *= self.variance
        return matrix
