"""An argument of a prior: a number, a formula of other parameters, or an array of either."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from jeffreys.arrays import Array, Values
from jeffreys.errors import FormulaError, PriorError
from jeffreys.formulas import Formula, Labels

type Given = ArrayLike | Formula
_INFINITIES = {"inf": np.inf, "+inf": np.inf, "-inf": -np.inf, "−inf": -np.inf}


class Argument:
    """`numbers` holds the cells that are known, and `formulas` the others by flat position."""

    def __init__(self, given: Given) -> None:
        self.labels: Labels = {}
        self.formulas: dict[int, Formula] = {}
        if getattr(given, "unit", None):
            raise PriorError(f"{given!r} has a unit. Give a plain number, in your model's units.")
        if isinstance(given, np.ndarray) and given.dtype.kind in "fiu":
            self.numbers = given.astype(float)
        else:
            cells = np.array(given, dtype=object)
            known = [self._read(position, cell) for position, cell in enumerate(cells.flat)]
            self.numbers = np.reshape(known, cells.shape)
        if not self.numbers.size or np.isnan(self.numbers).any():
            raise PriorError(f"{given!r} is empty or not a number, so cannot set a prior.")
        self.shape = self.numbers.shape
        self.names = tuple(dict.fromkeys(n for f in self.formulas.values() for n in f.names))

    def _read(self, position: int, cell: Any) -> float:
        if isinstance(cell, str) and cell.strip().lower() in _INFINITIES:
            return _INFINITIES[cell.strip().lower()]
        try:
            formula = Formula(cell.strip()) if isinstance(cell, str) else cell
            if not isinstance(formula, Formula):
                return float(cell)
            if not formula.names:
                return formula({}).item()
        except FormulaError as error:
            raise PriorError(str(error)) from None
        except TypeError, ValueError, OverflowError:
            raise PriorError(
                "An argument of a prior is a number, a rectangular array, or a formula of other "
                f"parameters, not {cell!r}. For a hierarchy, name the parameter: Normal(0, 'tau')."
            ) from None
        self.formulas[position] = formula
        return 0.0

    def __call__(self, values: Values) -> Array:
        """The value for each parameter set, with a leading axis of sets only if it varies."""
        if not self.names:
            return self.numbers
        variables = as_columns(values, self.names)
        if not self.shape:
            return self.formulas[0](variables, self.labels)
        result = np.tile(self.numbers.ravel(), (len(variables[self.names[0]]), 1))
        for position, formula in self.formulas.items():
            result[:, position : position + 1] = formula(variables, self.labels)
        return result.reshape(-1, *self.shape)

    def knowing(self, labels: Labels) -> Argument:
        """The same argument, able to index other parameters by their labels."""
        twin = copy.copy(self)
        twin.labels = labels
        return twin

    def times(self, factor: float) -> Any:
        """This argument multiplied, in a form that a prior's constructor takes."""
        cells = np.array(self.numbers * factor, dtype=object)
        for position, formula in self.formulas.items():
            cells.flat[position] = f"{number_text(factor)}*({formula.text})"
        return cells.tolist()

    @property
    def given(self) -> Any:
        """A float or an array; where there are formulas, their text."""
        if not self.names:
            return self.numbers if self.shape else float(self.numbers)
        cells = self.numbers.astype(object)
        for position, formula in self.formulas.items():
            cells.flat[position] = formula.text
        return cells.tolist()

    def __str__(self) -> str:
        return _text(self.given)


def as_columns(values: Mapping[str, Array], names: tuple[str, ...]) -> dict[str, Array]:
    """Some parameters as formulas take them: (n, 1) for a scalar and (n, k) for a vector."""
    return {n: values[n][:, None] if values[n].ndim == 1 else values[n] for n in names}


def number_text(number: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(float(number)).removesuffix(".0")


def _text(given: Any) -> str:
    if isinstance(given, list | np.ndarray):
        return f"[{', '.join(map(_text, given))}]"
    return given if isinstance(given, str) else number_text(given)
