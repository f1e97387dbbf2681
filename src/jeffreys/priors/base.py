"""What every prior provides, and the part that is common to those that act element by element."""

import copy
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from typing import Any, ClassVar, Self

import numpy as np

from jeffreys.arrays import Array, Values
from jeffreys.errors import PriorError
from jeffreys.formulas import Label, Labels
from jeffreys.priors import latent
from jeffreys.priors.arguments import Argument, Given

MAX_PARAMETERS = 10_000


class Prior(ABC):
    """The prior of one parameter: a scalar, or a vector of `size` elements.

    Methods take and return (n, k) arrays, with k = 1 for a scalar, and then the arguments as
    `evaluate` gives them. `JointPrior` is the convenient way to call them. Each argument can also
    be read as an attribute, such as ``Uniform(0, 1).high``.
    """

    kind: ClassVar[str]
    """Its name in text."""
    requirement: ClassVar[str] = ""
    """What `valid` checks, in words."""
    periodic = False
    discrete = False
    has_text = True
    """Whether ``parse_prior(str(prior))`` gives the same prior back."""

    def __init__(
        self, arguments: dict[str, Argument], size: int | None, labels: Iterable[Label] | None
    ) -> None:
        self.arguments = arguments
        self.labels = None if labels is None else _checked_labels(labels)
        self.size = self._agreed_size(size)
        self.parents = tuple(dict.fromkeys(n for a in arguments.values() for n in a.names))
        with np.errstate(all="ignore"):
            if not self.parents and not np.all(self.valid(*self.evaluate({}))):
                raise PriorError(f"{self} is not a usable prior: {self.requirement}.")

    @abstractmethod
    def from_latent(self, z: Array, *arguments: Any) -> Array:
        """The values for standard normal z."""

    @abstractmethod
    def to_latent(self, x: Array, *arguments: Any) -> Array:
        """The inverse of `from_latent`, for x in the support."""

    @abstractmethod
    def log_density(self, x: Array, *arguments: Any) -> Array:
        """Terms whose sum along a row is the log density, for x in the support."""

    @abstractmethod
    def valid(self, *arguments: Any) -> Array:
        """Whether the arguments describe a distribution."""

    def support(self, *arguments: Any) -> tuple[Array | float, Array | float]:
        """The lowest and highest value of each element."""
        return -np.inf, np.inf

    def widened(self, factor: float) -> Prior | None:
        """The same prior `factor` times as wide, or None where that has no meaning."""
        return None

    @property
    def dim(self) -> int:
        """How many latent coordinates it takes."""
        return self.size or 1

    def evaluate(self, values: Values) -> tuple[Array, ...]:
        """The arguments, given the values of its parents."""
        return tuple(argument(values) for argument in self.arguments.values())

    def knowing(self, labels: Labels) -> Self:
        """The same prior, with formulas that can index other parameters by their labels."""
        if not (self.parents and labels):
            return self
        twin = copy.copy(self)
        twin.arguments = {name: a.knowing(labels) for name, a in self.arguments.items()}
        return twin

    def _agreed_size(self, size: int | None) -> int | None:
        sizes = {length for a in self.arguments.values() for length in a.shape}
        if size is not None:
            if isinstance(size, bool) or not isinstance(size, int | np.integer) or size < 1:
                raise PriorError(f"size is a whole number of at least 1, not {size!r}.")
            sizes.add(int(size))
        if self.labels is not None:
            sizes.add(len(self.labels))
        if len(sizes) > 1:
            raise PriorError(
                f"The arguments, size and labels of a {self.kind} prior have different lengths "
                f"({sorted(sizes)}). Give one number, or one for each element."
            )
        if max(sizes, default=0) > MAX_PARAMETERS:
            raise PriorError(f"A vector may have {MAX_PARAMETERS:,} elements, not {max(sizes):,}.")
        return sizes.pop() if sizes else None

    def _text_parts(self) -> list[str]:
        return [str(argument) for argument in self.arguments.values()]

    def _text_shape(self) -> list[str]:
        if self.labels is not None:
            return [f"labels={json.dumps(self.labels, ensure_ascii=False)}"]
        implied = self.size is None or any(a.shape for a in self.arguments.values())
        return [] if implied else [f"size={self.size}"]

    def __repr__(self) -> str:
        return f"{self.kind}({', '.join(self._text_parts() + self._text_shape())})"

    def identity(self) -> Hashable:
        """What two priors share if they are the same."""
        return "".join(repr(self).split()), self.labels

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Prior) and self.identity() == other.identity()

    def __hash__(self) -> int:
        return hash(self.identity())

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("arguments", ()):
            return self.arguments[name].given
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")


class Univariate(Prior):
    """A distribution of one number. As a vector, its elements are independent."""

    def __init__(self, size: int | None, labels: Iterable[Label] | None, **given: Given) -> None:
        arguments = {name: Argument(value) for name, value in given.items()}
        for name, argument in arguments.items():
            if len(argument.shape) > 1:
                raise PriorError(f"{name} is one number or a flat list, not {argument.shape}.")
        super().__init__(arguments, size, labels)

    @abstractmethod
    def score(self, x: Array, *arguments: Any) -> Array:
        """Φ⁻¹ of the probability of x or less, for x in the support."""

    def scores(self, low: Array, high: Array, *arguments: Any) -> tuple[Array, Array]:
        """The latent interval that maps to low ≤ x ≤ high. Either may lie outside the support."""
        first, last = self.support(*arguments)
        below = low - 1e-12 * np.maximum(1, abs(low)) if self.discrete else low
        start, stop = (self.score(np.clip(x, first, last), *arguments) for x in (below, high))
        return (
            np.where(low <= first, -np.inf, np.where(low > last, np.inf, start)),
            np.where(high >= last, np.inf, np.where(high < first, -np.inf, stop)),
        )

    def to_latent(self, x: Array, *arguments: Any) -> Array:
        if self.discrete:
            return latent.into_interval(np.zeros_like(x), *self.scores(x, x, *arguments))
        return self.score(x, *arguments)

    def batch_key(self) -> Hashable:
        """Scalar priors with equal keys can be mapped in one call, with their numbers stacked."""
        return type(self)

    def _rebuilt(self, **changes: Any) -> Self:
        given = {name: argument.given for name, argument in self.arguments.items()} | changes
        return type(self)(**given, size=self.size, labels=self.labels)


def is_positive(*numbers: Array) -> Array:
    """Where all of them are positive and finite."""
    result = np.asarray(True)
    for number in numbers:
        result = result & (number > 0) & (number < np.inf)
    return result


def _checked_labels(labels: Iterable[Label]) -> tuple[Label, ...]:
    if isinstance(labels, str | set) or not isinstance(labels, Iterable):
        raise PriorError(f"labels is a list, such as ['north', 'south'], not {labels!r}.")
    plain = [label.item() if isinstance(label, np.generic) else label for label in labels]
    for label in plain:
        if type(label) not in (str, int, float) or (
            type(label) is float and not math.isfinite(label)
        ):
            raise PriorError(f"A label is text or a finite number, not {label!r}.")
    plain = [int(label) if type(label) is float and label % 1 == 0 else label for label in plain]
    if not plain or len(set(map(str, plain))) < len(plain):
        raise PriorError("labels must list each group once. For a column, use np.unique(column).")
    return tuple(plain)
