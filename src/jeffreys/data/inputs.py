"""Where a model is evaluated: x in the form the user gave it, and any further named columns."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from jeffreys.arrays import Array
from jeffreys.data.columns import as_numbers, is_table, keys_of, require
from jeffreys.data.units import column_units, in_unit, required_factor, unit_of
from jeffreys.errors import DataError, did_you_mean


def _named_columns(table: Any) -> dict[str, Any]:
    return {str(name): table[name] for name in keys_of(table)}


def _numbers_or_text(values: Any, name: str, as_text: str = "US") -> Array:
    """`as_text` lists the kinds of NumPy array that become text. M and m are times."""
    try:
        raw = np.asarray(values)
    except ValueError:
        raise DataError(f"The rows of {name} differ in length. Make them all the same.") from None
    if raw.dtype.kind in as_text or (raw.dtype == object and isinstance(raw.flat[0], str)):
        return raw.astype(str)
    return as_numbers(values, name)


def _units(columns: Mapping[str, Any]) -> dict[str, str]:
    return {name: unit for name, column in columns.items() if (unit := unit_of(column))}


def _stated_units(table: Any) -> dict[str, str]:
    pairs = zip(names := keys_of(table), column_units(table, names), strict=True)
    return {str(name): unit for name, unit in pairs if unit}


def _same_length(columns: Mapping[str, Any], size: int | None) -> dict[str, Array]:
    arrays = {n: _numbers_or_text(c, f"column {n!r}", as_text="USMm") for n, c in columns.items()}
    size = size or next((len(array) for array in arrays.values() if array.ndim), 1)
    for name, array in arrays.items():
        if array.ndim and len(array) != size:
            raise DataError(
                f"Column {name!r} has length {len(array)}, but there are {size} rows. "
                "Give one value a row."
            )
    return {
        name: np.full(size, a) if a.ndim == 0 else a[:, 0] if a.shape[1:] == (1,) else a
        for name, a in arrays.items()
    }


class LazyColumns(Mapping[str, Array]):
    """Columns that are read only when they are asked for, and may then refuse their gaps."""

    @abstractmethod
    def with_gaps(self) -> LazyColumns:
        """The same columns, giving NaN for an empty cell."""


def with_gaps(columns: Mapping[str, Array]) -> Mapping[str, Array]:
    """Columns that give NaN for an empty cell, as those in memory do already."""
    return columns.with_gaps() if isinstance(columns, LazyColumns) else columns


@dataclass(frozen=True, eq=False)
class _Rows(LazyColumns):
    """Rows of several tables' columns, end to end."""

    tables: Sequence[Mapping[str, Array]]
    rows: slice | Array

    def __getitem__(self, name: str) -> Array:
        return np.concatenate([table[name] for table in self.tables])[self.rows]

    def with_gaps(self) -> _Rows:
        return _Rows([with_gaps(table) for table in self.tables], self.rows)

    def __iter__(self) -> Iterator[str]:
        shared = set.intersection(*map(set, self.tables))
        return (name for name in self.tables[0] if name in shared)

    def __len__(self) -> int:
        return sum(1 for _ in self)


@dataclass(frozen=True, eq=False)
class Inputs:
    """m points. `x` is (m,), (m, k), a dict of columns, or None if the points have no position."""

    x: Any
    size: int
    extra: Mapping[str, Array] = field(default_factory=dict)
    x_name: str | None = None
    x_unit: str | None = None
    units: Mapping[str, str] = field(default_factory=dict)
    """Those of the named columns that have one."""

    @classmethod
    def of(
        cls,
        x: Any,
        size: int | None = None,
        extra: Mapping[str, Any] | None = None,
        x_name: str | None = None,
        x_unit: str | None = None,
        units: Mapping[str, str] | None = None,
    ) -> Self:
        """Check and copy a user's x. Named columns may have gaps; an array may not."""
        units = dict(units or {})
        if x is not None and is_table(x):
            units |= _units(x := _named_columns(x))
            x = _same_length(x, size)
            size = next((len(column) for column in x.values()), size)
        elif x is not None:
            x = _numbers_or_text(x, "x")
            x = np.full(size or 1, x) if x.ndim == 0 else x
            if x.ndim > 2 or len(x) != (size or len(x)):
                raise DataError(
                    f"x has shape {x.shape}, but y has length {size}. "
                    "Give x one row a measurement: (n,) or (n, k)."
                )
            if x.dtype == float:
                require(np.isfinite(x), x, "x", "Mend that row or leave it out.")
            size = len(x)
        if size == 0:
            raise DataError("x is empty. Give at least one point.")
        if extra is None or isinstance(extra, dict):  # any other mapping reads its columns lazily
            units |= _units(extra or {})
            extra = _same_length(extra or {}, size)
        return cls(x, size or 1, extra, x_name, x_unit, units)

    def like(self, x_new: Any) -> Inputs:
        """New points, given in the form that x had, or by column name. None stands for these."""
        if x_new is None or isinstance(x_new, Inputs):
            return x_new or self
        if is_table(x_new):
            columns = _same_length(self._converted(x_new), None)
            return self._like_table(columns, _stated_units(x_new) | dict(self.units))
        x = _numbers_or_text(in_unit(x_new, self.unit("x"), "x"), "x")
        if isinstance(self.x, dict):
            if len(self.x) > 1:
                raise DataError(f"x had the columns {list(self.x)}. Give a dict with those keys.")
            return Inputs.of(dict.fromkeys(self.x, x), units=self.units)
        if self.x is not None and x.dtype == self.x.dtype == float:
            x = self._like_array(x)
        return Inputs.of(x, x_name=self.x_name, x_unit=self.x_unit)

    def unfamiliar(self, new: Inputs) -> list[str]:
        """Warnings for labels of `new` that these points lack, in columns that sort them in kinds.

        A function that branches on such a label may take a misspelt one for its last case.
        """
        found = []
        for name in () if new is self else (n for n in new.names if n in self.names):
            if (labels := new.column(name)).dtype.kind != "U":
                continue
            kinds = dict.fromkeys(map(str, self.column(name)))
            odd = [label for label in labels.tolist() if label not in kinds]
            if odd and len(kinds) < self.size:
                found.append(
                    f"The new points have {name} = {odd[0]!r}, which the data never have. Check "
                    f"that the model knows it. {did_you_mean(odd[0], kinds)}"
                )
        return found

    def _converted(self, table: Any) -> dict[str, Any]:
        """A table's columns in the units that these have."""
        columns, stated = _named_columns(table), _stated_units(table)
        for name, column in columns.items():
            if unit_of(column):
                columns[name] = in_unit(column, self.unit(name), name)
            elif (own := stated.get(name)) and (unit := self.unit(name)) and own != unit:
                columns[name] = column * required_factor(own, unit, name)
        return columns

    def _like_array(self, x: Array) -> Array:
        width = self.x.shape[1:]
        if width in ((), (1,)) and x.shape[1:] in ((), (1,)):
            return x.reshape(-1, *width)
        if x.shape[-1:] != width or x.ndim > 2:
            form = f"(m, {width[0]})" if width else "(m,)"
            raise DataError(f"The new x has shape {x.shape}. Give it the form that x had, {form}.")
        return np.atleast_2d(x)

    def _like_table(self, columns: dict[str, Array], units: Mapping[str, str]) -> Inputs:
        size = next((len(column) for column in columns.values()), 1)
        if isinstance(self.x, dict):
            x: Any = {name: columns[name] for name in self.x if name in columns}
        else:
            x = columns.get(self.x_name or "x", columns.get("x"))
        return Inputs.of(x, size, columns, self.x_name, self.x_unit, units)

    @property
    def names(self) -> tuple[str, ...]:
        """The names that `column` answers to, besides ``x``."""
        own = self.x if isinstance(self.x, dict) else [self.x_name] if self.x is not None else []
        return tuple(dict.fromkeys(name for name in (*own, *self.extra) if name))

    def column(self, name: str) -> Array:
        """``x``, or a named column."""
        if isinstance(self.x, dict):
            if name in self.x:
                return self.x[name]
            if name == "x" and len(self.x) == 1:
                return next(iter(self.x.values()))
        elif self.x is not None and name in ("x", self.x_name):
            return self.x
        if name in self.names:
            return self.extra[name]
        if name == "x":
            raise DataError(
                f"x has the columns {list(self.x)}: use those names in place of x."
                if self.x
                else "The model uses x, but none was given. Give x with the data."
            )
        raise DataError(f"There is no column {name!r}. {did_you_mean(name, self.names)}")

    def unit(self, name: str) -> str | None:
        """The unit of ``x`` or of a named column, if it is known."""
        if not isinstance(self.x, dict):
            return self.x_unit if name in ("x", self.x_name) else self.units.get(name)
        return self.units.get(next(iter(self.x)) if name == "x" and len(self.x) == 1 else name)

    def coordinates(self, names: Sequence[str] | None = None) -> Array:
        """Positions as numbers, (m, k): the named columns, or else all of x."""
        names = names or (list(self.x) if isinstance(self.x, dict) else ["x"])
        return np.column_stack([as_numbers(self.column(name), name) for name in names])

    def take(self, rows: slice | Array) -> Inputs:
        """Some of the points."""
        return self._gather([self], rows)

    def joined(self, other: Inputs) -> Inputs:
        """These points and then `other`'s, with the columns that both have."""
        if isinstance(self.x, dict) != isinstance(other.x, dict) or (
            not isinstance(self.x, dict) and np.shape(self.x)[1:] != np.shape(other.x)[1:]
        ):
            raise DataError("The new x has another form than the first. Give both in one form.")
        return self._gather([self, other], slice(None))

    def _gather(self, parts: Sequence[Inputs], rows: slice | Array) -> Inputs:
        x: Any = None
        if isinstance(self.x, dict):
            x = dict(_Rows([part.x for part in parts], rows))
        elif all(part.x is not None for part in parts):
            x = np.concatenate([part.x for part in parts])[rows]
        size = len(np.arange(sum(part.size for part in parts))[rows])
        return replace(self, x=x, size=size, extra=_Rows([p.extra for p in parts], rows))
