"""A Python function, written for one parameter set, as a predictor."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from jeffreys.arguments import signature_of
from jeffreys.arrays import Array, Values, count_sets
from jeffreys.data import Data, Inputs
from jeffreys.data.units import is_rescaled, unit_of
from jeffreys.errors import ModelError, PriorError, did_you_mean
from jeffreys.predictors.base import Curve, Prediction, Predictor
from jeffreys.predictors.calling import BatchedFunction, Caller, WrongUnit
from jeffreys.priors import JointPrior


def _fresh(x: Any) -> Any:
    """A copy, in case the function overwrites its argument."""
    if isinstance(x, dict):
        return {name: column.copy() for name, column in x.items()}
    return x.copy() if isinstance(x, np.ndarray) else x


def _whole_if_it_is(value: float) -> float:
    """So that a fixed parameter can count terms, as in ``range(order)``."""
    return int(value) if value.is_integer() and abs(value) < 2**31 else value


def _require_unit(own: Any, wanted: str) -> None:
    """Only a quantity's numbers are used, so another unit would go unnoticed."""
    if is_rescaled(own, wanted):
        raise WrongUnit(
            f"The model returns {own}, but y is in {wanted or 'plain numbers'}. End the function "
            f"with .to({wanted!r}), or with .value if its numbers are right as they are."
        )


@dataclass(frozen=True)
class _Call:
    """Spreads rows of numbers over the function's arguments. It travels to the workers."""

    function: Callable[..., Any]
    positional: tuple[Any, ...]
    constants: Mapping[str, Any]
    places: Mapping[str, int | slice]
    integers: frozenset[str]
    unit: str | None
    """That of y, which is "" for plain numbers; None away from the data."""

    def _apply(self, arguments: dict[str, Any]) -> Any:
        for name in self.integers:
            arguments[name] = arguments[name].astype(int)
        for name, value in self.constants.items():
            arguments[name] = _fresh(value)
        returned = self.function(*map(_fresh, self.positional), **arguments)
        if self.unit is not None and unit_of(returned):
            _require_unit(returned.unit, self.unit)
        return returned

    def single(self, row: Array) -> Any:
        return self._apply({name: row[place] for name, place in self.places.items()})

    def batch(self, rows: Array) -> Any:
        """Each scalar is a column, (n, 1), which broadcasts against x to give (n, m)."""
        return self._apply({k: rows[:, at].reshape(len(rows), -1) for k, at in self.places.items()})

    def describe(self, row: Array) -> str:
        named = (f"{name}={row[place].tolist()!r}" for name, place in self.places.items())
        return ", ".join(named) or "its fixed parameters"


class FunctionPredictor(Predictor):
    """``function(x, a, b, ...)``.

    An argument is a parameter if it has a prior. Otherwise the first is x, and a later one keeps
    its default or, if it has none, is the column of that name. ``**kwargs`` takes the other priors.
    """

    thread_safe = False

    def __init__(self, function: Callable[..., Any], vectorized: bool | None = None) -> None:
        self.function, self.vectorized = function, vectorized
        try:
            arguments = list(signature_of(function).parameters.values())
        except ValueError as error:
            raise ModelError(f"{function!r} has no signature. Wrap it in a def.") from error
        self._takes_any = any(a.kind is a.VAR_KEYWORD for a in arguments)
        self._arguments = [a for a in arguments if a.kind not in (a.VAR_KEYWORD, a.VAR_POSITIONAL)]

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def parameters(self, available: Collection[str]) -> tuple[str, ...]:
        named = {argument.name for argument in self._arguments}
        return tuple(name for name in available if self._takes_any or name in named)

    def _constants(self, inputs: Inputs, prior: JointPrior) -> tuple[tuple[Any, ...], dict]:
        """The arguments that are the same in every call."""
        unbound = [a for a in self._arguments if a.name not in prior.names]
        positional: tuple[Any, ...] = ()
        if (
            unbound
            and unbound[0] is self._arguments[0]
            and unbound[0].kind != unbound[0].KEYWORD_ONLY
        ):
            first = unbound.pop(0).name
            positional = (
                inputs.column(first) if first != "x" and first in inputs.names else inputs.x,
            )
        fixed = {n: prior.fixed[n] for n in self.parameters(prior.names) if n in prior.fixed}
        constants: dict[str, Any] = {n: _whole_if_it_is(value) for n, value in fixed.items()}
        spare = set(prior.names) - set(self.parameters(prior.names))
        for argument in unbound:
            hint = did_you_mean(argument.name, spare)
            if argument.default is not argument.empty:
                if hint.startswith("Did you mean"):
                    raise PriorError(
                        f"{self.name} would keep its default for {argument.name!r}, though there "
                        f"is a prior with nearly that name. {hint} Use one spelling in both."
                    )
            elif argument.name == "x" or argument.name in inputs.names:
                constants[argument.name] = inputs.column(argument.name)
            else:
                raise PriorError(
                    f"The argument {argument.name!r} of {self.name} has no prior and is not a "
                    "column. Add it to priors, as a distribution or as a number to fix it. If it "
                    "is a column of the data, give the new points as columns that include it."
                )
        return positional, constants

    def near(self, data: Data, inputs: Inputs, prior: JointPrior, caller: Caller) -> Curve:
        return self.at(inputs, prior, caller, data.y_unit or "")

    def at(
        self, inputs: Inputs, prior: JointPrior, caller: Caller, unit: str | None = None
    ) -> Curve:
        free = [name for name in self.parameters(prior.names) if name in prior.free]
        places: dict[str, int | slice] = {}
        width = 0
        for name in free:
            length = prior.priors[name].size
            places[name] = slice(width, width + length) if length else width
            width += length or 1
        integers = frozenset(n for n in free if prior.priors[n].discrete)
        call = _Call(self.function, *self._constants(inputs, prior), places, integers, unit)
        batch = None if self.vectorized is False else call.batch
        evaluate = BatchedFunction(call.single, batch, call.describe, inputs.size, caller)

        if not free:
            constant = evaluate(np.empty((1, 0)))
            return lambda values: Prediction(constant.repeat(count_sets(values), axis=0))

        def curve(values: Values) -> Prediction:
            return Prediction(evaluate(np.column_stack([values[n] for n in free]).astype(float)))

        return curve
