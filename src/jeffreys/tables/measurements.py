"""`read_data`: a table's columns as measurements."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jeffreys.arrays import Array
from jeffreys.data import Data, LazyColumns, as_column, as_numbers
from jeffreys.errors import DataError, OptionError
from jeffreys.tables.expressions import select, with_computed
from jeffreys.tables.matrices import read_covariance
from jeffreys.tables.quantities import Quantity, errors, is_key, limits, quantity
from jeffreys.tables.reading import load, report
from jeffreys.tables.table import Key, Table

_ERROR_NAME = re.compile(r"(y_?)?(sigma|σ|err(or)?s?|unc(ertainty)?|sd|std)(_?y)?|dy|e_y", re.I)
_VALUE_NAME = re.compile(r"mean|value|y", re.I)
_VARIANCE = re.compile(r"var(iance)?", re.I)


def read_data(
    source: Any,
    x: Key | Sequence[Key] | None = None,
    y: Key | None = None,
    sigma: Any = None,
    cov: Any = None,
    *,
    sigma_low: Any = None,
    sigma_high: Any = None,
    sigma_x: Any = None,
    upper_limit: Key | None = None,
    lower_limit: Key | None = None,
    confidence: Key | float | None = None,
    where: Any = None,
    compute: Mapping[str, str] | None = None,
    skip_missing: bool = False,
    allow_missing: bool = False,
    **options: Any,
) -> Data:
    """Measurements from a file, a pandas or astropy table, or a dict of columns.

    A column is chosen by its name, by its position from 0, or by a formula of columns.

    Args:
        x: A column, or a list of them, which makes x a dict of named columns.
        y: The measured values. Without it, the table must plainly be x, y and perhaps σ.
        sigma: A column, a list of them to add in quadrature, or a float for every row. It is
            converted to y's unit, from percent too.
        cov: A covariance for all the source's rows, or its file. With `sigma`, the two are added.
        sigma_low, sigma_high, sigma_x: As `sigma`. The lower errors may be negative.
        upper_limit, lower_limit: A column of flags or of the limits themselves, or a condition.
        confidence: The limits' confidence level, or its column.
        where, compute, **options: As in `read_table`.
        skip_missing: Leave out the rows that lack a number in a column chosen here.
        allow_missing: Let gaps be NaN in a list of x columns, and in the columns not chosen here.
    """
    loaded = load(source, **options)
    if all(given is None for given in (x, y, sigma, sigma_low, cov)) and _is_sideways(loaded):
        (y, spread), loaded = loaded.text(0).tolist(), loaded.transposed()
        x, sigma = "name", f"sqrt(`{spread}`)" if _VARIANCE.fullmatch(spread) else spread
        note = f"{loaded.source}: each column is a measurement, with y = {y} and sigma = {sigma}."
        loaded = replace(loaded, notes=(*loaded.notes, note.replace("`", "")))
    whole = with_computed(loaded, compute or {})
    table = select(whole, where, skip_missing)
    if y is None:
        wants_sigma = all(given is None for given in (sigma, cov, sigma_low, sigma_high))
        table, x, y, found = _plain_columns(table, x, wants_sigma)
        sigma = found if wants_sigma else sigma
    elif x is None and "x" in table and table.position("x") != quantity(table, y).position:
        x = "x"
    stated = {"sigma": sigma, "sigma_low": sigma_low, "sigma_high": sigma_high, "sigma_x": sigma_x}
    choices = _Choices(x, y, stated, upper_limit, lower_limit, allow_missing)
    chosen = choices.of(table)
    if skip_missing:
        wanted = ", ".join(dict.fromkeys(part.name for part, _ in chosen.needed))
        whole_rows = np.all([np.isfinite(q.values) | ~rows for q, rows in chosen.needed], axis=0)
        table = table.keep(whole_rows, f"for want of a number in {wanted}")
        chosen = choices.of(table)
    for part, rows in chosen.needed:
        part.require(table, rows)
    notes = [note for part, _ in chosen.needed for note in part.notes]
    if upper_limit is None and lower_limit is None:
        _refuse_unused_flags(table, chosen.y)
    table = replace(table, notes=(*table.notes, *notes))
    single = chosen.x[0] if is_key(x) else None
    sizes = {
        role: _error(table, role, parts, chosen.upper | chosen.lower, cov is not None)
        for role, parts in chosen.errors.items()
    }
    units = table.units | {part.name: part.unit for part in chosen.x}
    try:
        data = Data(
            _x_values(table, chosen.x, single is not None, allow_missing),
            chosen.y.values,
            sizes.get("sigma"),
            None if cov is None else _covariance(cov, whole, table),
            columns=_OtherColumns(table, chosen.y.position, allow_missing),
            sigma_low=sizes.get("sigma_low"),
            sigma_high=sizes.get("sigma_high"),
            sigma_x=sizes.get("sigma_x"),
            upper_limit=None if upper_limit is None else chosen.upper,
            lower_limit=None if lower_limit is None else chosen.lower,
            confidence=_confidence(table, confidence),
            x_name=single.name if single else None,
            y_name=chosen.y.name,
            x_unit=single.unit if single else None,
            y_unit=chosen.y.unit,
            column_units={name: unit for name, unit in units.items() if unit},
            source=table.source,
            notes=table.notes,
        )
    except DataError as error:
        files = [table.source, *([os.path.basename(cov)] if _is_path(cov) else [])]
        named = any(name in str(error) for name in files)
        raise DataError(str(error) if named else f"{' with '.join(files)}: {error}") from None
    report(table, source)
    return data


@dataclass(frozen=True)
class _Chosen:
    """`needed` pairs each quantity with the rows in which it must be a number."""

    x: list[Quantity]
    y: Quantity
    errors: dict[str, list[Quantity]]
    upper: Array
    lower: Array
    needed: list[tuple[Quantity, Array]]


@dataclass(frozen=True)
class _Choices:
    """What the caller asked for, to be looked up in a table."""

    x: Any
    y: Key
    errors: Mapping[str, Any]
    upper_limit: Key | None
    lower_limit: Key | None
    allow_missing: bool

    def of(self, table: Table) -> _Chosen:
        single = is_key(self.x)
        keys = [] if self.x is None else self.x if isinstance(self.x, list | tuple) else [self.x]
        xs = [quantity(table, key) for key in keys]
        upper, y = limits(table, self.upper_limit, "upper_limit", quantity(table, self.y))
        lower, y = limits(table, self.lower_limit, "lower_limit", y)
        if y.position is not None and y.position in [x.position for x in xs]:
            raise OptionError(f"x and y are both the column {y.name!r}. Positions count from 0.")
        if self.errors["sigma_x"] is not None and not single:
            raise OptionError("sigma_x needs x to be one column. Name it with x=.")
        parts = {
            role: errors(table, choice, role, xs[0] if role == "sigma_x" else y)
            for role, choice in self.errors.items()
            if choice is not None
        }
        every = np.ones(len(table), bool)
        numeric = [x for x in xs if not _is_text(table, x) and (single or not self.allow_missing)]
        needed = [(part, every) for part in (*numeric, y)]
        for role, listed in parts.items():
            needed += [(part, every if role == "sigma_x" else ~(upper | lower)) for part in listed]
        return _Chosen(xs, y, parts, upper, lower, needed)


def _is_text(table: Table, x: Quantity) -> bool:
    """Words may be positions, such as the names of observables. ``1.5 MeV`` is a bad number."""
    if x.position is None or not (column := table.columns[x.position]).is_text:
        return False
    return not all(re.match(r"[-+−(]?[\d.,]+(\W|$)", cell) for cell in column.cells if cell)


def _x_values(table: Table, xs: list[Quantity], single: bool, allow_missing: bool) -> Any:
    values = {}
    for x in xs:
        values[x.name] = x.values
        if x.position is not None and _is_text(table, x):
            values[x.name] = table.text(x.position)
        elif x.position is not None and allow_missing:
            values[x.name] = table.numbers(x.position, allow_missing=True)
    if len(values) < len(xs):
        raise OptionError("Two of the x columns have one name. Rename them with names=[...].")
    return values[xs[0].name] if single else values or None


def _is_sideways(table: Table) -> bool:
    """Whether it has just a row of values and a row of their errors or variances, so labelled."""
    if len(table) != 2 or not table.has_labels:
        return False
    value, spread = table.text(0).tolist()
    is_spread = _VARIANCE.fullmatch(spread) or _ERROR_NAME.fullmatch(spread)
    return bool(_VALUE_NAME.fullmatch(value) and is_spread)


def _plain_columns(table: Table, x: Any, wants_sigma: bool) -> tuple[Table, Any, Key, Key | None]:
    """x, y and σ of a table that leaves no doubt about them."""
    width = len(table.columns)
    named = any(column.name for column in table.columns)
    sigmas = [i for i, name in enumerate(table.names) if _ERROR_NAME.fullmatch(name)]
    sigma = sigmas[0] if len(sigmas) == 1 else None
    if "y" in table and len(sigmas) < 2 and (x is not None or "x" in table or width == 1):
        return table, "x" if x is None and width > 1 else x, "y", sigma
    in_order = not ("y" in table or any(column.is_text for column in table.columns[1:]))
    if in_order and (x is None or (is_key(x) and table.position(x) == 0)):
        if width == 1 and x is None:
            return table, None, 0, None
        if (width, sigmas) in ((2, []), (3, [2])):
            return table, x or 0, 1, sigma
        if width == 3 and not named and wants_sigma:
            note = f"{table.source}: its three columns were taken as x, y and sigma."
            return replace(table, notes=(*table.notes, note)), 0, 1, 2
    raise DataError(
        f"Say which columns of {table.source} to use, as in x=..., y=..., sigma=.... "
        f"It has {', '.join(table.names[:30])}."
    )


def _error(table: Table, role: str, parts: list[Quantity], optional: Array, in_cov: bool) -> Array:
    values = np.hypot.reduce([part.values for part in parts]) if len(parts) > 1 else parts[0].values
    if role == "sigma_low" and not (values > 0).any():
        values = -values
    bad = values < 0 if role == "sigma_x" else (values <= 0) & ~optional
    if role == "sigma" and len(parts) > 1:  # Squaring would hide a -99 that stands for "unknown".
        mixed = [p for p in parts if (p.values > 0).any() and (p.values[~optional] < 0).any()]
        if mixed:
            parts, values, bad = mixed[:1], mixed[0].values, (mixed[0].values < 0) & ~optional
    if bad.any():
        row, names = int(np.argmax(bad)), ", ".join(part.name for part in parts)
        if parts[0].position is None and not (parts[0].formula and parts[0].formula.inputs):
            raise DataError(f"{role} is {values[row]:g}. An error must be positive.")
        raise DataError(
            f"{table.locate(row)}: {role} (from {names!r}) is {values[row] + 0.0:g}, and an error "
            f"must be positive; {bad.sum()} row(s) are like this. Mend them, or leave them out "
            "with a where= condition." + (" Or leave out sigma, and give cov alone." * in_cov)
        )
    return values


def _is_path(cov: Any) -> bool:
    return isinstance(cov, str | os.PathLike)


def _covariance(cov: Any, whole: Table, kept: Table) -> Any:
    """The covariance of the rows that were kept."""
    matrix = read_covariance(cov) if _is_path(cov) else cov
    shape = np.atleast_2d(as_numbers(matrix, "The covariance")).shape
    if shape == (len(kept),) * 2:
        return matrix
    if shape != (len(whole),) * 2:
        raise DataError(
            f"The covariance has shape {shape}, but the table has {len(whole)} rows. Give it one "
            "row and column for each."
        )
    rows = np.flatnonzero(np.isin(whole.lines, kept.lines))
    return np.asanyarray(matrix)[np.ix_(rows, rows)]


def _confidence(table: Table, confidence: Key | float | None) -> Any:
    if confidence is None:
        return table.confidence
    if isinstance(confidence, float):
        return as_column(confidence, "confidence", len(table))
    levels = table.numbers(confidence, allow_missing=True)
    return levels / 100 if table.column(confidence).unit == "%" else levels


def _refuse_unused_flags(table: Table, y: Quantity) -> None:
    """CDS tables mark limits in a column ``l_NAME``. To fit them as measurements is a blunder."""
    flags = f"l_{y.name}"
    if flags in table.names and (signs := np.isin(table.column(flags).text, ["<", ">"])).any():
        raise DataError(
            f"{table.locate(int(np.argmax(signs)))}: {flags!r} marks {y.name!r} as a limit. Give "
            f"upper_limit={flags!r} and lower_limit={flags!r}, or where={{{flags!r}: ''}}."
        )


@dataclass(frozen=True, eq=False)
class _OtherColumns(LazyColumns):
    """Every column but y. A bad cell is an error only once its column is asked for."""

    table: Table
    y: int | None
    allow_missing: bool

    def with_gaps(self) -> _OtherColumns:
        return replace(self, allow_missing=True)

    def __getitem__(self, name: str) -> Array:
        if name not in self:
            raise KeyError(name)
        if self.table.column(name).is_text:
            return self.table.text(name)
        if not self.allow_missing:
            remedy = (
                "Mend it, or read the data with "
                f"where='isfinite(`{name}`)' to leave such rows out, or with allow_missing=True."
            )
            self.table.refuse(name, ~np.isfinite(self.table.column(name).values), remedy)
        return self.table.numbers(name, allow_missing=True)

    def __contains__(self, name: object) -> bool:
        return name in tuple(self)

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(n for i, n in enumerate(self.table.names) if i != self.y))

    def __len__(self) -> int:
        return sum(1 for _ in self)
