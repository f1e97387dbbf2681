"""Turn what users hand over into columns of doubles, or say why it cannot be done."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jeffreys.arrays import Array
from jeffreys.errors import DataError


def is_table(values: Any) -> bool:
    """Whether it is a dict, a data frame, or a table of astropy's or of ours."""
    return isinstance(values, Mapping) or hasattr(values, "columns")


def keys_of(table: Any) -> list[Any]:
    return list(table.keys() if hasattr(table, "keys") else table.columns)


def unmasked(values: Any) -> Array:
    """A copy as doubles, with NaN where NumPy or astropy has masked an entry."""
    numbers, mask = np.array(values, dtype=float), getattr(values, "mask", None)
    return np.where(mask, np.nan, numbers) if isinstance(mask, np.ndarray | np.bool_) else numbers


def as_numbers(values: Any, name: str) -> Array:
    """A fresh array of doubles. Masked entries become NaN."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        if np.asarray(values).dtype.kind in "Mm":  # as numbers, their unit would be an accident
            raise TypeError("they are dates or durations: give the days or seconds from a start")
        return unmasked(values)
    except (TypeError, ValueError) as error:
        raise DataError(f"{name} must hold real numbers ({error}).") from None


def as_column(values: Any, name: str, size: int | None = None) -> Array:
    """Doubles of shape (size,), from (size,), (size, 1), or one number for every row."""
    column = as_numbers(values, name)
    if column.ndim == 0:
        return np.full(size or 1, column)
    if column.ndim == 2 and column.shape[1] == 1:
        column = column[:, 0]
    if column.ndim != 1:
        raise DataError(f"{name} has shape {column.shape}. Give one value a row, of shape (n,).")
    if size is not None and len(column) != size:
        raise DataError(
            f"{name} has length {len(column)}, but there are {size} rows. "
            "Give one value a row, or a single number for them all."
        )
    return column


def require(valid: Array, values: Array, name: str, remedy: str) -> None:
    """Raise an error that shows the first row that is not `valid`."""
    if not valid.all():
        first = tuple(np.argwhere(~valid)[0])
        others = int((~valid).sum()) - 1
        more = f", and {others} more like it" if others else ""
        raise DataError(f"{name} is {values[first]:g} in row {first[0]} (from 0){more}. {remedy}")
