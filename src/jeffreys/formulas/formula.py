"""A formula as the rest of the library sees it: call it, bind its constants, split it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from jeffreys.arrays import Array
from jeffreys.errors import FormulaError
from jeffreys.formulas.indexing import Labels, element_names
from jeffreys.formulas.linear import ZERO, affine_terms, linear_names
from jeffreys.formulas.nodes import Node, Scope
from jeffreys.formulas.parsing import parse


class Expression:
    """Arithmetic on named arrays: a formula, or what is left of one after `bind` or `split`.

    Shapes combine by plain broadcasting, so pass scalar parameters as (n, 1), vector parameters as
    (n, k) and data columns as (m,). `text` is the formula that it came from.
    """

    def __init__(self, root: Node, text: str, labels: Labels) -> None:
        self.text = text
        self._root = root
        self._labels = labels

    @property
    def names(self) -> tuple[str, ...]:
        """The names that need a value, in order of appearance."""
        return self._root.names

    def __call__(self, variables: Mapping[str, Any], labels: Labels | None = None) -> Array:
        """The value, in floats. Invalid arithmetic gives NaN or infinity, with no warning."""
        return np.asarray(self._run(self._root.numbers, variables, labels))

    def bind(self, constants: Mapping[str, Any], labels: Labels | None = None) -> Expression:
        """Work out now whatever depends only on `constants`. The result remembers `labels`."""
        root = self._run(self._root.bound, constants, labels)
        return Expression(root, self.text, labels or self._labels)

    def linear_in(self, candidates: Sequence[str]) -> tuple[str, ...]:
        """A largest set of the candidates, earlier ones first, in which it is jointly affine.

        A candidate that the formula does not mention is left out.
        """
        mentioned = set(self.names)
        return linear_names(self._root, [name for name in candidates if name in mentioned])

    def split(
        self,
        linear: Sequence[str],
        sizes: Mapping[str, int] | None = None,
        labels: Labels | None = None,
    ) -> tuple[Expression, dict[str, Expression]]:
        """The offset and coefficients in f = offset + Σ coefficient × name, in the order given.

        A vector, whose length is in `sizes`, has one coefficient an element, as ``theta[0]``.
        """
        if rest := set(linear) - set(linear_names(self._root, linear)):
            raise FormulaError(f"{_brief(self.text)} is not linear in {', '.join(sorted(rest))}.")
        labels = labels or self._labels
        lengths = {name: (sizes or {}).get(name) for name in linear}
        terms = affine_terms(self._root, lengths)
        coefficients = {
            key: Expression(terms.get((name, j), ZERO), self.text, labels)
            for name, size in lengths.items()
            for j, key in enumerate(element_names(name, size, labels.get(name)) if size else [name])
        }
        return Expression(terms.get(None, ZERO), self.text, labels), coefficients

    def _run[Result](
        self, step: Callable[[Scope], Result], variables: Mapping[str, Any], labels: Labels | None
    ) -> Result:
        try:
            with np.errstate(all="ignore"):
                return step(Scope(variables, labels or self._labels))
        except FormulaError as error:
            raise FormulaError(f"In the formula {_brief(self.text)}: {error}") from None
        except ValueError as error:
            raise FormulaError(
                f"The parts of the formula {_brief(self.text)} do not fit together "
                f"({str(error).strip()}). Index a vector parameter, as in theta[group] or theta[0]."
            ) from None


class Formula(Expression):
    """Arithmetic written as text, such as ``a + b*exp(-x/tau)``."""

    def __init__(self, text: str) -> None:
        if not isinstance(text, str):
            raise FormulaError(f"A formula is text, such as 'a + b*x', not {type(text).__name__}.")
        try:
            super().__init__(parse(text), text, {})
        except FormulaError as error:
            raise FormulaError(f"Cannot read the formula {_brief(text)}. {error}") from None

    def __repr__(self) -> str:
        return f"Formula({self.text!r})"

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Formula, (self.text,)


def _brief(text: str) -> str:
    return repr(text if len(text) <= 120 else text[:117] + "…")
