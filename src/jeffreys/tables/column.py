"""One column of a table, whose cells become numbers only when somebody asks."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jeffreys.arrays import Array
from jeffreys.tables.cells import Unusable, has_two_readings, is_missing, is_numeral, to_number


@dataclass(frozen=True, eq=False)
class Column:
    """`cells` holds floats, or strings (dtype object). `heading` is the name as it was written."""

    name: str
    cells: Array
    unit: str | None = None
    heading: str = ""
    decimal: str = "."
    decimal_stated: bool = False
    formula: str | None = None

    @property
    def is_parsed(self) -> bool:
        return self.cells.dtype != object

    @cached_property
    def values(self) -> Array:
        """The cells as floats, with NaN where a cell is not a number."""
        if self.is_parsed:
            return self.cells
        if self.decimal == "." and "_" not in "".join(self.cells):  # float("1_0") is 10
            try:
                return np.where(self.cells == "", "nan", self.cells).astype(float)
            except ValueError:
                pass
        return np.array([to_number(c, self.decimal, self.decimal_stated) for c in self.cells])

    @property
    def text(self) -> Array:
        if self.is_parsed:
            return np.array(["" if v != v else f"{v:.15g}" for v in self.cells.tolist()], object)
        return self.cells

    @property
    def missing(self) -> Array:
        """Where a cell is empty, or holds a mark such as NaN or n/a."""
        missing = np.isnan(self.values)
        if not self.is_parsed:
            missing[missing] = [is_missing(cell) for cell in self.cells[missing]]
        return missing

    @property
    def is_text(self) -> bool:
        """Whether this is a column of words, in which no cell is a number."""
        if self.is_parsed or any(map(is_numeral, self.cells)):
            return False
        return bool(np.isnan(self.values).all() and not self.missing.all())

    def take(self, rows: Array) -> Column:
        return replace(self, cells=self.cells[rows])

    def fault(self, row: int) -> str:
        """Why a cell is not a finite number."""
        cell = self.cells[row]
        if self.formula:
            return f"is {cell}: {self.formula!r} has no finite value, or lacks a number, there"
        if self.is_parsed:
            return "is empty or NaN" if np.isnan(cell) else f"holds {cell}, which is not finite"
        if isinstance(cell, Unusable):
            return f"cannot be read: {cell}"
        if not cell:
            return "is empty"
        holds = f"holds {cell[:60]!r}, which"
        if has_two_readings(cell):
            return (
                f"{holds} may be a decimal fraction or over a thousand "
                "(decimal=',' or decimal='.' says which mark is the decimal one)"
            )
        if cell[0] in "<>≤≥":
            option = "upper_limit" if cell[0] in "<≤" else "lower_limit"
            return f"{holds} is a limit ({option}={self.name!r} reads limits on y as such)"
        if is_numeral(cell) and ("," if self.decimal == "." else ".") in cell:
            return f"{holds} is not a number where the decimal mark is {self.decimal!r}"
        return f"{holds} is not a {'finite ' if np.isinf(self.values[row]) else ''}number"
