"""SciPy's distributions of one number, of the old kind and the new, as priors."""

import functools
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np
import scipy

from jeffreys.arrays import Array
from jeffreys.errors import PriorError
from jeffreys.formulas import Label
from jeffreys.priors import latent
from jeffreys.priors.arguments import Given
from jeffreys.priors.base import Prior, Univariate
from jeffreys.priors.boxes import Uniform
from jeffreys.priors.families import Normal
from jeffreys.priors.tabulated import QuantileTable

TRUSTED = 5.0
"""Past this z, a quantile that SciPy takes from 1 − p has lost digits."""


class Foreign(Univariate):
    """Quantiles from SciPy, tabulated for speed and mended in the tails."""

    kind = "scipy"
    requirement = "SciPy does not allow these arguments"
    source: Any

    @abstractmethod
    def _call(self, method: str, x: Array, arguments: tuple[Array, ...]) -> Array:
        """A method of the distribution, by its name in SciPy's older interface."""

    def valid(self, *arguments: Any) -> Array:
        low, high = self.support(*arguments)
        return np.asarray(low <= high)

    def from_latent(self, z: Array, *arguments: Any) -> Array:
        if self.discrete or self.parents or any(a.shape for a in self.arguments.values()):
            return self._exact(z, arguments)
        return self._table(z)

    def score(self, x: Array, *arguments: Any) -> Array:
        below, above = (self._call(method, x, arguments) for method in ("logcdf", "logsf"))
        return latent.from_log_tails(below, above)

    def log_density(self, x: Array, *arguments: Any) -> Array:
        return self._call("logpmf" if self.discrete else "logpdf", x, arguments)

    def identity(self) -> Hashable:
        return super().identity(), None if self.has_text else id(self.source)

    def batch_key(self) -> Hashable:
        return self.identity()

    @functools.cached_property
    def _table(self) -> QuantileTable:
        return QuantileTable(functools.partial(self._exact, arguments=self.evaluate({})))

    def _exact(self, z: Array, arguments: tuple[Array, ...]) -> Array:
        x = self._inverse(z, arguments)
        low, high = self.support(*arguments)
        open_side = np.isinf(np.where(z < 0, low, high))
        doubtful = ~np.isfinite(x) | (open_side & (abs(z) > TRUSTED + 2 * self.discrete))
        if doubtful.any():
            chosen = tuple(latent.select(doubtful, arguments))
            x[doubtful] = self._mended(x[doubtful], z[doubtful], chosen)
        return x.clip(low, high)

    def _inverse(self, z: Array, arguments: tuple[Array, ...]) -> Array:
        return latent.by_tail(
            lambda *given: self._call("ppf", given[-1], given[:-1]),
            lambda *given: self._call("isf", given[-1], given[:-1]),
            z,
            *arguments,
        )

    def _mended(self, x: Array, z: Array, arguments: tuple[Array, ...]) -> Array:
        """Solve score(x) = z, wherever SciPy's own quantile does not."""
        z = z.clip(-latent.FARTHEST, latent.FARTHEST)
        low, high = self.support(*arguments)

        def excess(trial: Array) -> Array:
            return self.score(trial.clip(low, high), *arguments) - z

        if np.all(abs(excess(x)) < 1e-9):
            return x
        first, last = (self._inverse(np.full_like(z, end), arguments) for end in (0.0, 1.0))
        start = np.where(np.isfinite(first), first, 0.0).clip(low, high)
        step = np.where(np.isfinite(last - first), abs(last - first), 1.0) + self.discrete
        step = np.where(excess(start) > 0, -step, step)
        found = _crossing(excess, start, step)
        if self.discrete:
            return np.round(found)
        # Where it is the distribution function that has run out of digits, x may yet be right.
        beyond = np.isfinite(x) & ((x - found) / step > 0)
        return np.where(beyond & ~(abs(excess(found)) < 1e-6), x, found)


def _crossing(rising: Callable[[Array], Array], start: Array, step: Array) -> Array:
    """Where a function passes zero, or stops rising, on the way from `start` along `step`.

    The search widens gradually, since far from the bulk SciPy's sums and integrals go wrong.
    """
    side = np.sign(step)
    near, far, level = start, start, np.full_like(start, -np.inf)
    short = np.ones(start.shape, bool)
    for k in range(88):
        near, far = (
            np.where(short, far, near),
            np.where(short, start + step * 2 ** (k * k / 8), far),
        )
        previous, level = level, side * rising(far)
        short &= (previous <= level) & (level < 0) & (k < 6 or previous < level)
        if not short.any():
            break
    for _ in range(80):
        middle = (near + far) / 2
        if np.all(abs(far - near) <= 1e-15 * abs(middle)):
            break
        short = side * rising(middle) < 0
        near, far = np.where(short, middle, near), np.where(short, far, middle)
    return far


class Classic(Foreign):
    """A family such as ``scipy.stats.rayleigh``, whose arguments may follow other parameters."""

    def __init__(
        self,
        family: Any,
        given: dict[str, Given],
        size: int | None = None,
        labels: Iterable[Label] | None = None,
    ) -> None:
        self.source = family
        self.discrete = isinstance(family, scipy.stats.rv_discrete)
        listed: Any = getattr(scipy.stats, str(family.name), None)
        same_kind = type(listed) is type(family)
        self.has_text = same_kind and (listed.a, listed.b) == (family.a, family.b)
        self.periodic = self.has_text and family.name == "vonmises"
        super().__init__(size, labels, **given)
        if self.periodic and {"loc", "scale"} & {n for n, a in self.arguments.items() if a.names}:
            raise PriorError(f"{self} is periodic, so its loc and scale must be numbers.")

    def _named(self, arguments: tuple[Array, ...]) -> dict[str, Array]:
        return dict(zip(self.arguments, arguments, strict=True))

    def _call(self, method: str, x: Array, arguments: tuple[Array, ...]) -> Array:
        try:
            return getattr(self.source, method)(x, **self._named(arguments))
        except OverflowError:  # a quantile beyond the range of doubles
            return np.full_like(x, np.nan)

    def valid(self, *arguments: Any) -> Array:
        named = self._named(arguments)
        placed = np.isfinite(named.get("loc", 0.0)) & np.isfinite(named.get("scale", 1.0))
        return placed & np.less_equal(*self.source.support(**named))

    def support(self, *arguments: Any) -> tuple[Array, Array]:
        named = self._named(arguments)
        if self.periodic:  # SciPy repeats this density along the whole line
            centre, half = named.get("loc", np.zeros(())), np.pi * named.get("scale", np.ones(()))
            return centre - half, centre + half
        return self.source.support(**named)

    def widened(self, factor: float) -> Prior | None:
        """Its scale multiplied, unless it has a wall on each side."""
        if (
            self.discrete
            or self.parents
            or np.isfinite(np.array(self.support(*self.evaluate({})))).all()
        ):
            return None
        given = {name: argument.given for name, argument in self.arguments.items()}
        given["scale"] = given.get("scale", 1.0) * factor
        return Classic(self.source, given, self.size, self.labels)

    def __repr__(self) -> str:
        parts = [f"{name}={argument}" for name, argument in self.arguments.items()]
        call = f"{self.source.name}({', '.join(parts + self._text_shape())})"
        return f"scipy.{call}" if self.has_text else f"<custom {call}>"


class Modern(Foreign):
    """An instance of SciPy's newer classes, such as ``scipy.stats.Logistic()``."""

    has_text = False

    def __init__(self, distribution: Any) -> None:
        self.source = distribution
        if np.ndim(distribution.support()[0]):
            raise PriorError(
                f"{distribution} has array arguments. Use one prior a parameter, or the frozen "
                "form, as in scipy.stats.t(df=[3, 4])."
            )
        # SciPy exports no class for its discrete kind, whose distribution function has steps.
        with np.errstate(all="ignore"):
            quantile = distribution.icdf(share := np.exp(-1))
            self.discrete = bool(quantile % 1 == 0 and distribution.cdf(quantile) > share + 1e-9)
        super().__init__(None, None)

    def _call(self, method: str, x: Array, arguments: tuple[Array, ...]) -> Array:
        if self.discrete and method in ("logcdf", "logsf"):
            x = np.floor(x)
        renamed = {"ppf": "icdf", "isf": "iccdf", "logsf": "logccdf"}
        return getattr(self.source, renamed.get(method, method))(x)

    def support(self, *arguments: Any) -> tuple[Array, Array]:
        return self.source.support()

    def __repr__(self) -> str:
        return f"<scipy {self.source}>"


def from_family(family: Any, positional: Iterable[Given], named: dict[str, Any]) -> Univariate:
    """A prior from a classic family and arguments as SciPy takes them, with size= or labels=."""
    if family.name == "poisson_binom":
        raise PriorError("poisson_binom has a vector argument. Use rv_discrete(values=…) instead.")
    named = dict(named)
    shape = {key: named.pop(key, None) for key in ("size", "labels")}
    required = (family.shapes or "").replace(",", " ").split()
    names = [*required, "loc"] + ["scale"] * isinstance(family, scipy.stats.rv_continuous)
    positional = list(positional)
    given = dict(zip(names, positional, strict=False)) | named
    if len(given) < len(positional) + len(named) or not {*required} <= {*given} <= {*names}:
        raise PriorError(f"SciPy's {family.name} takes the arguments ({', '.join(names)}).")
    prior = Classic(family, {name: given[name] for name in names if name in given}, **shape)
    loc, scale = getattr(prior, "loc", 0.0), getattr(prior, "scale", 1.0)
    if prior.has_text and family.name == "norm":
        return Normal(loc, scale, **shape)
    if prior.has_text and family.name == "uniform" and not prior.parents:
        return Uniform(loc, loc + scale, **shape)
    return prior


def from_scipy(given: Any) -> Univariate | None:
    """The prior that a SciPy distribution of one number stands for; None for anything else."""
    if hasattr(given, "dist") and hasattr(given, "kwds"):
        return from_family(given.dist, given.args, given.kwds)
    if hasattr(given, "ppf") and hasattr(given, "shapes"):
        return from_family(given, (), {})
    if isinstance(given, type) or not hasattr(given, "iccdf"):
        return None
    if isinstance(given, scipy.stats.Normal):
        return Normal(given.mu, given.sigma)
    if isinstance(given, scipy.stats.Uniform):
        return Uniform(given.a, given.b)
    return Modern(given)
