"""The tree that a formula becomes. Each node evaluates itself, and folds what is already known."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from jeffreys.arrays import Array
from jeffreys.errors import FormulaError, did_you_mean
from jeffreys.formulas import indexing
from jeffreys.formulas.functions import CALLABLE, COMPARISONS
from jeffreys.formulas.indexing import Labels

LARGEST_MULTIPLIED_POWER = 6


@dataclass(frozen=True)
class Scope:
    """What the names in a formula stand for."""

    variables: Mapping[str, Any]
    labels: Labels

    def __getitem__(self, name: str) -> Array:
        """The value of a name: floats of at least double precision, or text."""
        try:
            value = np.asarray(self.variables[name])
        except KeyError:
            raise FormulaError(
                f"The name {name!r} has no value. {did_you_mean(name, self.variables)}"
            ) from None
        if value.dtype.kind in "fiub":
            return value.astype(np.promote_types(value.dtype, float), copy=False)
        if value.dtype.kind == "O" and not any(isinstance(cell, str) for cell in value.flat):
            return value.astype(float)
        return value.astype(str, copy=False)


@dataclass(frozen=True, eq=False)
class Node:
    """An operation on the values of its children."""

    children: tuple[Node, ...]

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The free names below this node, in order of appearance."""
        return tuple(dict.fromkeys(name for child in self.children for name in child.names))

    def value(self, scope: Scope) -> Array:
        raise NotImplementedError

    def numbers(self, scope: Scope) -> Array:
        """The value, which must not be text."""
        value = self.value(scope)
        if value.dtype.kind == "U":
            what = repr(self.names[0]) if self.names else "A value"
            raise FormulaError(
                f"{what} is text ({value.ravel()[:3].tolist()}), where a number is needed. Text "
                "can be compared, as in band == 'g', or pick an element, as in offset[band]. "
                "A name with spaces or symbols goes in `backticks`, not quotes."
            )
        return value

    def bound(self, scope: Scope) -> Node:
        """The same node, with every part that `scope` determines worked out."""
        node = replace(self, children=tuple(child.bound(scope) for child in self.children))
        return node.folded(scope) if node.names else Constant.of(node.exact(scope))

    def folded(self, scope: Scope) -> Node:
        """A cheaper equivalent of a node that still has free names."""
        return self

    def exact(self, scope: Scope) -> Array:
        """The value when it is needed only once, so that accuracy counts for more than speed."""
        return self.value(scope)


@dataclass(frozen=True, eq=False)
class Constant(Node):
    constant: Array

    @classmethod
    def of(cls, value: Array | float | str) -> Self:
        return cls((), np.asarray(value))

    def value(self, scope: Scope) -> Array:
        return self.constant


@dataclass(frozen=True, eq=False)
class Name(Node):
    name: str

    @cached_property
    def names(self) -> tuple[str, ...]:
        return (self.name,)

    def value(self, scope: Scope) -> Array:
        return scope[self.name]

    def bound(self, scope: Scope) -> Node:
        return Constant.of(scope[self.name]) if self.name in scope.variables else self


@dataclass(frozen=True, eq=False)
class Chain(Node):
    """A run of + and −, or of * and /, kept flat so that its length costs no recursion."""

    inverted: tuple[bool, ...]

    def _reduce(
        self, scope: Scope, unit: float, plain: Callable[..., Array], inverse: Callable[..., Array]
    ) -> Array:
        total = self.children[0].numbers(scope)
        if self.inverted[0]:
            total = inverse(unit, total)
        for child, inverted in zip(self.children[1:], self.inverted[1:], strict=True):
            total = (inverse if inverted else plain)(total, child.numbers(scope))
        return total

    def folded(self, scope: Scope) -> Node:
        links = list(zip(self.children, self.inverted, strict=True))
        known = [link for link in links if not link[0].names]
        if len(known) < 2:
            return self
        merged = self._of(known).value(scope)
        free = [link for link in links if link[0].names]
        free.insert(links.index(known[0]), (Constant.of(merged), False))
        return self._of(free)

    def _of(self, links: list[tuple[Node, bool]]) -> Self:
        return type(self)(*zip(*links, strict=True))


class Sum(Chain):
    def value(self, scope: Scope) -> Array:
        return self._reduce(scope, 0.0, np.add, np.subtract)


class Product(Chain):
    def value(self, scope: Scope) -> Array:
        return self._reduce(scope, 1.0, np.multiply, np.divide)

    def folded(self, scope: Scope) -> Node:
        # In SI units, constants alone can leave the range of doubles where the whole does not.
        try:
            with np.errstate(over="raise", under="raise"):
                return super().folded(scope)
        except FloatingPointError:
            return self


class Power(Node):
    def value(self, scope: Scope) -> Array:
        base, exponent = (child.numbers(scope) for child in self.children)
        if exponent.ndim or not 2 <= abs(exponent) <= LARGEST_MULTIPLIED_POWER or exponent % 1:
            return np.power(base, exponent)
        result = base
        for bit in f"{abs(int(exponent)):b}"[1:]:
            result = result * result * base if bit == "1" else result * result
        return result if exponent > 0 else 1 / result

    def exact(self, scope: Scope) -> Array:
        return np.power(*(child.numbers(scope) for child in self.children))


@dataclass(frozen=True, eq=False)
class Call(Node):
    function: str

    def value(self, scope: Scope) -> Array:
        return CALLABLE[self.function].apply(*(child.numbers(scope) for child in self.children))


@dataclass(frozen=True, eq=False)
class Comparison(Node):
    """``a < b <= c``: 1 where every link holds, else 0."""

    symbols: tuple[str, ...]

    def value(self, scope: Scope) -> Array:
        sides = [child.value(scope) for child in self.children]
        if len({side.dtype.kind == "U" for side in sides}) > 1:
            raise FormulaError(
                f"Text is compared with a number ({', '.join(self.names)}). Put quotes around "
                "text, as in band == 'g', and none around numbers."
            )
        holds = np.asarray(True)
        for symbol, left, right in zip(self.symbols, sides, sides[1:], strict=False):
            holds = holds & COMPARISONS[symbol](left, right)
        return holds.astype(float)


@dataclass(frozen=True, eq=False)
class Position(Node):
    """The positions in a vector that its one child picks."""

    vector: str

    def value(self, scope: Scope) -> Array:
        index = np.asarray(self.children[0].value(scope))
        return indexing.positions(self.vector, index, scope.labels.get(self.vector))


@dataclass(frozen=True, eq=False)
class Element(Node):
    """``v[i]``. The children are the vector and a `Position`."""

    vector: str

    def value(self, scope: Scope) -> Array:
        vector, picked = self.children
        return indexing.take(self.vector, vector.numbers(scope), picked.value(scope))


@dataclass(frozen=True, eq=False)
class Picks(Node):
    """1 where its child, a `Position`, is `element`: the coefficient of that element in v[i]."""

    vector: str
    element: int
    size: int

    def value(self, scope: Scope) -> Array:
        picked = self.children[0].value(scope)
        indexing.check_range(self.vector, picked, self.size)
        return (picked == self.element).astype(float)
