"""The numbers that one argument of `read_data` asks for: values, errors, and flags of limits."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from jeffreys.arrays import Array
from jeffreys.data import as_column
from jeffreys.data.units import conversion, is_percent, unit_of
from jeffreys.errors import DataError, FormulaError, OptionError
from jeffreys.tables.cells import is_missing
from jeffreys.tables.column import Column
from jeffreys.tables.expressions import Result, evaluate, holds, refuse_gaps
from jeffreys.tables.table import Key, Table
from jeffreys.tables.units import unit_in_suffix

_TRUE = ("1", "true", "t", "yes", "y")
_FALSE = ("0", "false", "f", "no", "n")
_SIGNS = {"upper_limit": ("<", "≤"), "lower_limit": (">", "≥")}
_WORDS = {"upper_limit": ("ul", "upper"), "lower_limit": ("ll", "lower")}


@dataclass(frozen=True)
class Quantity:
    """A value for each row, NaN where there is none. `formula` is set if it was computed."""

    name: str
    values: Array
    unit: str | None = None
    position: int | None = None
    formula: Result | None = None
    notes: list[str] = field(default_factory=list)

    def require(self, table: Table, rows: Array) -> None:
        """Raise an error that names the first of these rows to lack a finite value."""
        bad = rows & ~np.isfinite(self.values)
        if self.position is not None:
            table.refuse(self.position, bad)
        else:
            refuse_gaps(table, self.name, self.formula or Result(self.values, []), bad)


def is_key(choice: Any) -> bool:
    return isinstance(choice, str | int | np.integer) and not isinstance(choice, bool)


def quantity(table: Table, key: Key) -> Quantity:
    """A column, or else a formula of columns."""
    if isinstance(key, str) and key not in table and re.search(r"[-+*/^(`]|^[\d.]+(e\d+)?$", key):
        try:
            result = evaluate(table, key)
        except (DataError, FormulaError) as error:
            as_formula = f"Nor is it a formula of columns: {error}"
        else:
            if key.strip().isdigit():
                raise OptionError(
                    f"{table.source} has no column {key!r}. Give a position as an integer, "
                    f"{int(key)}, and one value for every row as a float, {float(key)}."
                )
            return Quantity(key, result.values, formula=result)
        try:
            table.position(key)
        except DataError as error:
            raise DataError(f"{error} {as_formula}") from None
    position = table.position(key)
    column = table.columns[position]
    # Formulas will use the caller's spelling, whatever the letter case in the file.
    as_typed = isinstance(key, str) and key.strip().casefold() == column.name.casefold()
    name = str(key).strip() if as_typed else table.names[position]
    return Quantity(name, column.values, column.unit, position)


def errors(table: Table, choice: Any, role: str, of: Quantity) -> list[Quantity]:
    """The parts of an error, to be added in quadrature, each in the unit of what it is `of`."""
    if isinstance(choice, list | tuple) and choice and all(map(is_key, choice)):
        return [part for key in choice for part in errors(table, key, role, of)]
    if not is_key(choice):
        if np.ndim(choice) or isinstance(choice, bool):
            raise OptionError(f"{role} must be a column, a list of columns, a formula or a float.")
        given = Quantity(role, as_column(choice, role, len(table)), unit_of(choice))
        return [_converted(table, given, of)]
    part = quantity(table, choice)
    if part.position is not None and part.position == of.position:
        raise OptionError(
            f"{role}={choice!r} is the column {of.name!r} itself. An integer is a position; for "
            "one error in every row, give a float."
        )
    if part.formula:
        _check_formula_units(table, part.name, part.formula, role, of)
    part = _converted(table, part, of)
    if part.position is not None and not (column := table.columns[part.position]).is_parsed:
        # HEPData writes some errors as "5%", among absolute ones.
        relative = np.array([cell.endswith("%") for cell in column.cells], bool)
        bare = replace(column, cells=np.array([c.rstrip("% ") for c in column.cells], object))
        if relative.any():
            shares = bare.values / 100 * np.abs(of.values)
            part = replace(part, values=np.where(relative, shares, part.values))
    return [part]


def _converted(table: Table, error: Quantity, of: Quantity, differences: bool = True) -> Quantity:
    unit, target, notes = error.unit, of.unit, []
    if unit is None and error.position is not None:
        unit, target = unit_in_suffix(error.name), target or unit_in_suffix(of.name)
        named = unit and target and not is_percent(unit)
        if named and conversion(str(unit), str(target), differences=True) is None:
            return error  # The suffixes were no units, as in flux_b and err_s.
    if is_percent(unit) and not is_percent(target):
        return replace(error, values=error.values / 100 * np.abs(of.values))
    if unit is None or target is None:
        return error
    factor = conversion(unit, target, differences=differences)
    if factor is None:
        raise DataError(
            f"{table.source}: {error.name!r} is in {unit}, which does not convert to {target}, the "
            f"unit of {of.name!r}. Check the columns, or state their units with units={{...}}."
        )
    if error.unit is None and factor != 1:
        notes = [f"{table.source}: by its name, {error.name!r} is in {unit}; put in {target}."]
    return replace(error, values=error.values * factor, notes=notes)


def _check_formula_units(table: Table, text: str, result: Result, role: str, of: Quantity) -> None:
    """A formula works on bare numbers, and may or may not hold a conversion of its own."""
    uses_value = any(table.position(name) == of.position for name in result.inputs)
    for name in result.inputs:
        unit = table.column(name).unit
        if is_percent(unit) and not is_percent(of.unit):
            unclear = not uses_value
        else:
            factor = conversion(unit, of.unit, differences=True) if unit and of.unit else None
            unclear = factor not in (None, 1)
        if unclear:
            raise DataError(
                f"{table.source}: the unit of {role}={text!r} is unclear, as {name!r} is in {unit} "
                f"and {of.name!r} is not. Give a list of columns, to be converted and added in "
                f"quadrature, or state the unit: compute={{'error [{unit}]': ...}}, {role}='error'."
            )


def limits(table: Table, choice: Any, role: str, y: Quantity) -> tuple[Array, Quantity]:
    """Which rows are limits, and y with any values that the limits bring.

    `choice` is a condition, a column of flags, a column of the limits' values (used where y is
    missing), or y's own column with cells such as ``<3.1``.
    """
    if choice is None or isinstance(choice, bool):
        return np.full(len(table), bool(choice)), y
    if not is_key(choice):
        raise OptionError(f"{role} must be a column or a condition, such as 'signal < 2'.")
    if isinstance(choice, str) and choice not in table and re.search(r"[<>=(]|not ", choice):
        result = holds(table, choice)
        refuse_gaps(table, choice, result, np.isnan(result.values))
        return result.values == 1, y
    position = table.position(choice)
    column = table.columns[position]
    cells = [cell.lower() for cell in column.text]
    signed = np.array([cell.startswith(_SIGNS[role]) for cell in cells], bool)
    if position == y.position:
        bare = replace(column, cells=np.array([c.lstrip("<>≤≥= ") for c in cells], object))
        return signed, replace(y, values=np.where(signed, bare.values, y.values))
    if _holds_values(column, y):
        table.numbers(position, allow_missing=True)
        flagged = np.isnan(y.values) & np.isfinite(column.values)
        if y.position is not None:
            flagged &= table.columns[y.position].missing
        if not flagged.any():
            raise DataError(
                f"{table.source}: {role}={choice!r} holds neither flags (0 and 1) nor limits for "
                "rows that have no y. Give a condition, such as 'flag == 2'."
            )
        values = _converted(table, quantity(table, position), y, differences=False).values
        return flagged, replace(y, values=np.where(flagged, values, y.values))
    flagged = signed | (column.values == 1) | np.isin(cells, _TRUE + _WORDS[role])
    others = [*_FALSE, "=", *(w for words in (*_SIGNS.values(), *_WORDS.values()) for w in words)]
    known = flagged | (column.values == 0) | np.isin(cells, others) | list(map(is_missing, cells))
    if not known.all():
        row = int(np.argmin(known))
        raise DataError(
            f"{table.locate(row)}: {column.text[row]!r} in column {table.names[position]!r} is not "
            f"a flag such as 0, 1 or '<'. Give {role} a condition, such as \"flag == 'U'\"."
        )
    return flagged, y


def _holds_values(column: Column, y: Quantity) -> bool:
    given = np.isfinite(column.values)
    only_without_y = given.any() and np.isnan(y.values[given]).all()
    return bool(only_without_y or not np.isin(column.values[given], (0, 1)).all())
