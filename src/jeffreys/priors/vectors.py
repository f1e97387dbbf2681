"""Priors on vectors whose elements depend on each other."""

import functools
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from scipy import special

from jeffreys.arrays import Array
from jeffreys.covariance.factors import StackedFactor
from jeffreys.errors import PriorError
from jeffreys.formulas import Label
from jeffreys.priors import latent
from jeffreys.priors.arguments import Argument, Given
from jeffreys.priors.base import Prior, is_positive
from jeffreys.priors.shapes import beta_quantile
from jeffreys.priors.truncated import as_univariate, inherited


class MultivariateNormal(Prior):
    """A Gaussian vector with the covariance matrix `cov`."""

    kind = "multivariate_normal"
    requirement = "the mean must be finite, and cov symmetric and positive definite"

    def __init__(self, mean: Given, cov: Given, *, labels: Iterable[Label] | None = None) -> None:
        arguments = {"mean": Argument(mean), "cov": Argument(cov)}
        if len(arguments["mean"].shape) > 1 or len(arguments["cov"].shape) != 2:
            raise PriorError(
                "MultivariateNormal takes a flat list of k means and a k × k matrix, whose cells "
                "may be formulas. For independent elements, use Normal(mean, sd, size=k)."
            )
        super().__init__(arguments, None, labels)

    def _factor(self, cov: Array) -> StackedFactor:
        return self._fixed_factor if cov.ndim == 2 else StackedFactor(cov)

    @functools.cached_property
    def _fixed_factor(self) -> StackedFactor:
        return StackedFactor(self.cov[None])

    def valid(self, *arguments: Any) -> Array:
        mean, cov = arguments
        sd = np.sqrt(np.diagonal(cov, axis1=-2, axis2=-1))
        symmetric = abs(cov - cov.mT) <= 1e-8 * sd[..., None] * sd[..., None, :]
        definite = np.isfinite(self._factor(cov).log_det)[:, None]
        return np.isfinite(mean) & symmetric.all(axis=-1) & definite

    def from_latent(self, z: Array, *arguments: Any) -> Array:
        return arguments[0] + self._factor(arguments[1]).unwhiten(z)

    def to_latent(self, x: Array, *arguments: Any) -> Array:
        return self._factor(arguments[1]).whiten(x - arguments[0])

    def log_density(self, x: Array, *arguments: Any) -> Array:
        whole = self._factor(arguments[1]).log_density(x - arguments[0])
        return np.broadcast_to(whole[:, None] / self.dim, x.shape)

    def widened(self, factor: float) -> Prior:
        cov = self.arguments["cov"].times(factor**2)
        return MultivariateNormal(self.mean, cov, labels=self.labels)


class Dirichlet(Prior):
    """Positive shares that sum to 1, with density ∝ Π x^(alpha − 1) over all but the last.

    Each share is a beta-distributed fraction of what the earlier ones have left, so k shares take
    k − 1 latent coordinates.
    """

    kind = "dirichlet"
    requirement = "every alpha must be positive and finite"

    def __init__(
        self, alpha: Given, *, size: int | None = None, labels: Iterable[Label] | None = None
    ) -> None:
        super().__init__({"alpha": Argument(alpha)}, size, labels)
        if (self.size or 1) < 2 or len(self.arguments["alpha"].shape) > 1:
            raise PriorError("Dirichlet takes a flat list of two or more alphas, or one and size=.")

    @property
    def dim(self) -> int:
        return super().dim - 1

    def valid(self, *arguments: Any) -> Array:
        return is_positive(*arguments)

    def support(self, *arguments: Any) -> tuple[float, float]:
        return 0.0, 1.0

    def _beta_shapes(self, alpha: Array) -> tuple[Array, Array]:
        alpha = alpha * np.ones(self.dim + 1)
        return alpha[..., :-1], _sum_after(alpha)

    def from_latent(self, z: Array, *arguments: Any) -> Array:
        a, b = self._beta_shapes(*arguments)
        x = np.ones((len(z), self.dim + 1))
        for j in range(self.dim):
            # The fraction left has its own quantile, since 1 − taken would round a small one away.
            taken = beta_quantile(z[:, j], a[..., j], b[..., j])
            left = beta_quantile(-z[:, j], b[..., j], a[..., j])
            x[:, j + 1] = x[:, j] * (left / (taken + left))
            x[:, j] *= taken / (taken + left)
        return np.maximum(x, latent.TINY)

    def to_latent(self, x: Array, *arguments: Any) -> Array:
        a, b = self._beta_shapes(*arguments)
        taken, left = x[:, :-1], _sum_after(x)
        below = special.betainc(a, b, taken / (taken + left))
        above = special.betainc(b, a, left / (taken + left))
        # Of two fractions that sum to 1, only the smaller is known to full precision.
        below, above = (
            np.where(taken < left, below, special.betaincc(b, a, left / (taken + left))),
            np.where(taken < left, special.betaincc(a, b, taken / (taken + left)), above),
        )
        return latent.from_tails(below, above)

    def log_density(self, x: Array, *arguments: Any) -> Array:
        alpha = arguments[0] * np.ones(self.dim + 1)
        terms = special.xlogy(alpha - 1, x) - special.gammaln(alpha)
        terms[:, 0] += special.gammaln(alpha.sum(axis=-1))
        return np.where(abs(x.sum(axis=1, keepdims=True) - 1) < 1e-6, terms, -np.inf)


def _sum_after(x: Array) -> Array:
    """For each element but the last, the sum of those that follow it."""
    return np.cumsum(x[..., :0:-1], axis=-1)[..., ::-1]


class Ordered(Prior):
    """`size` draws from `prior` in increasing order, with density size! × Π p(x).

    The least of m draws has survival probability V^(1/m) with V uniform, and the others lie above
    it. That gives a smooth one-to-one map, where sorting would fold the latent space.
    """

    kind = "ordered"
    requirement = "all elements must share one valid prior"

    def __init__(
        self, prior: Any, size: int | None = None, *, labels: Iterable[Label] | None = None
    ) -> None:
        self.prior = as_univariate(prior, "Ordered")
        self.has_text = self.prior.has_text
        if self.prior.discrete or self.prior.size:
            raise PriorError(
                f"Ordered takes one continuous prior that all elements share, not {self.prior}. "
                "Write Ordered(Normal(0, 1), size=3), or use a constraint such as 'a < b'."
            )
        arguments = {name: Argument(given) for name, given in inherited(self.prior).items()}
        super().__init__(arguments, size, labels)
        if self.size is None:
            raise PriorError("Ordered needs the number of elements, as in Ordered(prior, size=3).")

    def valid(self, *arguments: Any) -> Array:
        shared = all(np.shape(argument)[-1:] in ((), (1,)) for argument in arguments)
        return self.prior.valid(*arguments) & shared

    def support(self, *arguments: Any) -> tuple[Array | float, Array | float]:
        return self.prior.support(*arguments)

    def from_latent(self, z: Array, *arguments: Any) -> Array:
        steps = special.log_ndtr(-np.maximum(z, -latent.FARTHEST)) / np.arange(self.dim, 0, -1)
        x = self.prior.from_latent(-special.ndtri_exp(np.cumsum(steps, axis=1)), *arguments)
        return np.maximum.accumulate(x, axis=1)

    def to_latent(self, x: Array, *arguments: Any) -> Array:
        log_survival = special.log_ndtr(-self.prior.score(x, *arguments))
        steps = np.diff(log_survival, axis=1, prepend=0.0)
        return -special.ndtri_exp(steps * np.arange(self.dim, 0, -1))

    def log_density(self, x: Array, *arguments: Any) -> Array:
        terms = self.prior.log_density(x, *arguments) + np.log(np.arange(1, self.dim + 1))
        return np.where(np.diff(x, axis=1, prepend=-np.inf) >= 0, terms, -np.inf)

    def widened(self, factor: float) -> Prior | None:
        wider = self.prior.widened(factor)
        return None if wider is None else Ordered(wider, self.size, labels=self.labels)

    def identity(self) -> Hashable:
        return super().identity(), self.prior.identity()

    def _text_parts(self) -> list[str]:
        return [str(self.prior)]
