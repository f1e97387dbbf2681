"""`Table`: named columns that remember where each row came from."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jeffreys.arrays import Array
from jeffreys.errors import DataError, did_you_mean
from jeffreys.tables.cells import Unusable
from jeffreys.tables.column import Column

type Key = str | int
"""A column's name, or its position from 0."""

MAX_COLUMNS = 100_000
MAX_CELLS = 200_000_000
LEAVE_OUT = "Mend it, or leave such rows out with skip_missing=True or a where= condition."


class Matrix(NamedTuple):
    """Numbers (rows, columns), with the columns' names, and the rows' labels if they have any."""

    values: Array
    names: tuple[str, ...]
    labels: tuple[str, ...] | None


def check_size(source: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise DataError(
            f"{source} has {rows:,} rows of {columns:,} columns. The limit is {MAX_CELLS:,} cells "
            f"and {MAX_COLUMNS:,} columns: cut it down to what you need."
        )


def list_places(place: str, lines: Sequence[int] | Array) -> str:
    """Such as ``lines 3, 8, 9``."""
    listed = ", ".join(map(str, lines[:8])) + (", …" if len(lines) > 8 else "")
    return f"{place}{'s' if len(lines) > 1 else ''} {listed}"


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """What `read_table` returns. A column is asked for by name, or by position from 0.

    Attributes:
        lines: Each row's line in the file (or its row, as `place` says).
        notes: What was assumed in reading, and which rows were left out.
        remark: Where the names came from, for the user who asks for an unknown one.
        confidence: The confidence level of limits, if the file states one.
    """

    columns: tuple[Column, ...]
    lines: Array
    source: str
    place: str = "line"
    notes: tuple[str, ...] = ()
    remark: str = ""
    confidence: float | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def __repr__(self) -> str:
        return f"Table({self.source!r}: {len(self)} rows of {', '.join(self.names)})"

    def __contains__(self, name: str) -> bool:
        return bool(self._matches(name))

    def __getitem__(self, key: Key) -> Array:
        """A column of words as strings, and any other as `numbers` gives it."""
        return self.text(key) if self.column(key).is_text else self.numbers(key)

    def keys(self) -> tuple[str, ...]:
        """The columns' names, so that a table serves wherever a dict of columns does."""
        return self.names

    @cached_property
    def names(self) -> tuple[str, ...]:
        """A column without a name is ``col0``, ``col1``, … by its position."""
        return tuple(column.name or f"col{i}" for i, column in enumerate(self.columns))

    @property
    def units(self) -> dict[str, str | None]:
        return {name: c.unit for name, c in zip(self.names, self.columns, strict=True)}

    def _matches(self, name: str) -> list[int]:
        spellings = [(n, c.heading) for n, c in zip(self.names, self.columns, strict=True)]
        for form in (str.strip, lambda text: unicodedata.normalize("NFKC", text.strip()), _folded):
            wanted = form(name)
            if wanted and (
                found := [i for i, both in enumerate(spellings) if wanted in map(form, both)]
            ):
                return found
        return []

    def position(self, key: Key) -> int:
        """Where a column is. Letter case and padding count only if they tell two names apart."""
        width = len(self.columns)
        if isinstance(key, int | np.integer) and not isinstance(key, bool):
            if not -width <= key < width:
                raise DataError(
                    f"{self.source} has no column at position {key}. Positions run from 0 to "
                    f"{width - 1}."
                )
            return int(key) % width
        if not isinstance(key, str):
            raise DataError(f"Choose a column by its name or its position from 0, not by {key!r}.")
        found = self._matches(key)
        if len(found) > 1:
            raise DataError(
                f"{self.source} has {len(found)} columns that answer to {key!r}, at positions "
                f"{found}. Give the exact name or the position, or rename them with names=[...]."
            )
        if not found:
            advice = did_you_mean(key, self.names)
            if not any(column.name for column in self.columns):
                advice = f"Give a position from 0 to {width - 1}, or name them with names=[...]."
            raise DataError(f"{self.source} has no column {key!r}. {advice} {self.remark}".strip())
        return found[0]

    def column(self, key: Key) -> Column:
        return self.columns[self.position(key)]

    def name(self, key: Key) -> str:
        return self.names[self.position(key)]

    def locate(self, row: int) -> str:
        """Such as ``run7.csv, line 12``."""
        return f"{self.source}, {self.place} {self.lines[row]}"

    def refuse(self, key: Key, bad: Array, remedy: str = LEAVE_OUT) -> None:
        """Raise an error about the first of a column's `bad` cells, if there is one."""
        if bad.any():
            first, *others = np.flatnonzero(bad)[:10].tolist()
            more = f" See also {list_places(self.place, self.lines[others])}." if others else ""
            raise DataError(
                f"{self.locate(first)}: column {self.name(key)!r} {self.column(key).fault(first)}."
                f"{more} {remedy}"
            )

    def numbers(self, key: Key, *, allow_missing: bool = False) -> Array:
        """A column as finite floats.

        With `allow_missing`, empty cells and marks such as n/a are NaN, and infinities stay.
        Any other cell that is not a number is always an error.
        """
        column = self.column(key)
        if allow_missing:
            self.refuse(key, np.isnan(column.values) & ~column.missing)
        else:
            self.refuse(key, ~np.isfinite(column.values))
        return column.values.copy()

    def text(self, key: Key) -> Array:
        """A column as strings."""
        cells = self.column(key).text
        self.refuse(key, np.array([isinstance(cell, Unusable) for cell in cells], bool))
        return np.array([unicodedata.normalize("NFC", cell) for cell in cells], str)

    def matrix(self, keys: Sequence[Key] | None = None, *, allow_missing: bool = False) -> Matrix:
        """Columns as one array; by default all, but for a first column that labels the rows."""
        labelled = self.has_labels
        if keys is None:
            keys = range(labelled, len(self.columns))
        values = np.empty((len(self), len(keys)))
        for index, key in enumerate(keys):
            values[:, index] = self.numbers(key, allow_missing=allow_missing)
        labels = tuple(self.text(0).tolist()) if labelled else None
        return Matrix(values, tuple(map(self.name, keys)), labels)

    @property
    def has_labels(self) -> bool:
        """Whether the first column labels the rows: it holds words, or alone has no name."""
        first, *others = self.columns
        unnamed = not first.name and all(column.name for column in others)
        return bool(others) and (unnamed or first.is_text)

    def transposed(self) -> Table:
        """The labelled rows as columns, after a column ``name`` of the old columns' names."""
        if not self.has_labels:
            raise DataError(
                f"{self.source} cannot be transposed: its first column does not label the rows."
            )
        values, names, _ = self.matrix(allow_missing=True)
        columns = [Column("name", np.array(names, object))]
        columns += map(Column, self.text(0).tolist(), values, strict=True)
        places = np.arange(2, len(names) + 2)
        return Table(tuple(columns), places, self.source, "field", self.notes)

    def take(self, rows: Array) -> Table:
        """Some of the rows, by mask or position."""
        columns = tuple(column.take(rows) for column in self.columns)
        return replace(self, columns=columns, lines=self.lines[rows])

    def keep(self, kept: Array, reason: str) -> Table:
        """The rows in a mask, with a note of which were left out, and why."""
        if kept.all():
            return self
        if not kept.any():
            raise DataError(f"{self.source}: every row is left out, {reason}. Check the choice.")
        dropped = self.lines[~kept]
        note = (
            f"{self.source}: left out {len(dropped)} of {len(self)} rows {reason} "
            f"({list_places(self.place, dropped)})."
        )
        return replace(self.take(kept), notes=(*self.notes, note))

    def complete(self, keys: Sequence[Key]) -> Table:
        """The rows that have a finite number in each of these columns."""
        kept = np.ones(len(self), bool)
        for key in keys:
            kept &= np.isfinite(self.column(key).values)
        return self.keep(kept, f"for want of a number in {', '.join(map(self.name, keys))}")
