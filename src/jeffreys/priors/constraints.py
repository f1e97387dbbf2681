"""Conditions that parameters must meet, written as formulas or as Python functions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from jeffreys.arguments import signature_of
from jeffreys.arrays import Array, Values, count_sets, describe_set, take_sets
from jeffreys.errors import PriorError, did_you_mean
from jeffreys.formulas import Formula, Labels
from jeffreys.priors.arguments import as_columns
from jeffreys.priors.probing import agrees
from jeffreys.storage import AbsentFunction

type Constraint = str | Callable[..., Any]


class FormulaCondition:
    """A condition such as ``a < b``. On a whole vector, it must hold for every element."""

    def __init__(self, text: str, examples: Values, labels: Labels) -> None:
        self._formula, self._labels = Formula(text), labels
        self.names = self._formula.names
        for name in self.names:
            if name not in examples:
                raise PriorError(
                    f"The constraint {text!r} names {name!r}, which has no prior. "
                    + did_you_mean(name, examples)
                )
        if not self.names or not np.isin(self._evaluate(examples), (0, 1)).all():
            raise PriorError(f"{text!r} is not a condition on parameters, such as 'a < b'.")

    def _evaluate(self, values: Values) -> Array:
        return self._formula(as_columns(values, self.names), self._labels)

    def __call__(self, values: Values) -> Array:
        return (self._evaluate(values) == 1).all(axis=1)


class FunctionCondition:
    """A function of parameters by name, or of one mapping that holds them all."""

    def __init__(self, function: Callable[..., Any], examples: Values) -> None:
        self._function = function
        arguments = signature_of(function).parameters
        named = tuple(name for name in arguments if name in examples)
        takes_all = any(a.kind is a.VAR_KEYWORD for a in arguments.values())
        self._by_name = bool(named) or takes_all
        self.names = named if named and not takes_all else tuple(examples)
        self._batched = not isinstance(function, AbsentFunction) and agrees(
            lambda rows: self._call(take_sets(examples, rows)),
            self._singly(examples),
            (count_sets(examples), 3, 2),
        )

    def _call(self, values: Values) -> Array:
        given = {name: values[name].copy() for name in self.names}
        with np.errstate(all="ignore"):
            return np.array(self._function(**given) if self._by_name else self._function(given))

    def _singly(self, values: Values) -> Array:
        results = np.empty(count_sets(values), bool)
        for row in range(len(results)):
            try:
                result = self._call({name: values[name][row] for name in self.names})
            except Exception as error:
                raise PriorError(
                    f"A constraint raised {error!r} at {describe_set(values, row)}. Its arguments "
                    "must be parameters' names, or one mapping of them."
                ) from error
            if result.dtype != bool:
                raise PriorError(f"A constraint must return True or False, not {result.tolist()}.")
            results[row] = result.all()
        return results

    def __call__(self, values: Values) -> Array:
        if self._batched:
            try:
                return self._call(values)
            except Exception:  # single calls will either succeed or name the set at fault
                pass
        return self._singly(values)


type Condition = FormulaCondition | FunctionCondition


def as_condition(constraint: Constraint, examples: Values, labels: Labels) -> Condition:
    """A checked test of batches. `examples` are draws of every parameter to try it on."""
    if isinstance(constraint, str):
        return FormulaCondition(constraint, examples, labels)
    if callable(constraint):
        return FunctionCondition(constraint, examples)
    raise PriorError(f"A constraint is text, such as 'a < b', or a function, not {constraint!r}.")
