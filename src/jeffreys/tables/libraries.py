"""Tables that another library reads or holds: astropy's formats, workbooks, frames and dicts."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from jeffreys.arrays import Array
from jeffreys.data.units import unit_of
from jeffreys.errors import DataError, JeffreysError, did_you_mean
from jeffreys.tables.cells import Unusable
from jeffreys.tables.column import Column
from jeffreys.tables.delimited import SAMPLE_ROWS
from jeffreys.tables.grid import name_columns, table_from_rows
from jeffreys.tables.header import find_layout, weight
from jeffreys.tables.naming import Row
from jeffreys.tables.options import Options
from jeffreys.tables.table import Table, check_size


def from_memory(table: Any, source: str) -> Table:
    """A dict of columns, a pandas or astropy table, or a NumPy array with rows as rows."""
    if isinstance(table, np.ndarray) and table.dtype.names is None and table.ndim in (1, 2):
        named = [("", column) for column in np.atleast_2d(table.T)]
    elif hasattr(table, "index") and hasattr(table, "columns"):
        named = list(table.items())
        if table.index.nlevels > 1 or table.index.name or table.index.dtype.kind == "O":
            index = table.index
            levels = [(name or "", index.get_level_values(i)) for i, name in enumerate(index.names)]
            named = [level for level in levels if level[0] not in table.columns] + named
    elif isinstance(table, Mapping):
        named = list(table.items())
    elif names := getattr(getattr(table, "dtype", None), "names", None):
        named = [(name, table[name]) for name in names]
    else:
        raise DataError(
            f"Cannot read a table from a {type(table).__name__}. Give a file's path, a pandas or "
            "astropy table, or a dict of columns."
        )
    if not named:
        raise DataError(f"{source} has no columns. Give at least one.")
    headings = [str(heading) for heading, _ in named]
    cells = [_cells(values) for _, values in named]
    size = max((len(column) for column in cells if column.ndim), default=1)
    check_size(source, size, len(cells))
    columns = []
    for (heading, values), (name, unit), column in zip(
        named, name_columns(headings), cells, strict=True
    ):
        if column.ndim and len(column) != size:
            raise DataError(
                f"Column {name!r} has length {len(column)}, but there are {size} rows. "
                "Give one value a row."
            )
        unit = _unit(values) or unit
        columns.append(Column(name, np.broadcast_to(column, size), unit, str(heading)))
    return Table(tuple(columns), np.arange(size), source, "position")


def _unit(values: Any) -> str | None:
    unit = unit_of(values)
    return None if unit == "---" else unit  # CDS writes that for a pure number


def _cells(values: Any) -> Array:
    try:
        array = np.asarray(values)
    except TypeError, ValueError:
        array = np.fromiter(values, object)
    if array.shape[1:] == (1,):
        array = array[:, 0]
    if array.ndim > 1:
        return np.array([Unusable("each of its cells is an array")] * len(array), object)
    masked = np.asarray(False)
    if hasattr(values, "isna"):
        masked = np.asarray(values.isna())
    elif not callable(getattr(values, "mask", None)):
        masked = np.asarray(getattr(values, "mask", False))
    masked = masked.reshape(array.shape) if masked.ndim else masked
    if array.dtype.kind in "biuf":
        return np.where(masked, np.nan, array.astype(float))
    if array.dtype.kind in "MmS":
        array = (
            np.char.decode(array, "utf-8", "replace")
            if array.dtype.kind == "S"
            else array.astype(str)
        )
    text = np.array([_text(cell) for cell in array.flat], object).reshape(array.shape)
    return np.where(masked, "", text)


def _text(cell: Any) -> str:
    return "" if cell is None else str(cell).strip()


@contextmanager
def _explained(path: Path, format: str) -> Iterator[None]:
    """The libraries raise errors of every kind on a damaged file, and warn about mere style."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except JeffreysError, MemoryError:
        raise
    except Exception as error:
        raise DataError(
            f"Cannot read {path.name} as {format}: {str(error).strip()[:300]}. Check that the file "
            "is whole, or give format=."
        ) from error


def read_described(path: Path, text: str, format: str, readme: Path | None) -> Table:
    """ECSV, IPAC, CDS and SExtractor: text under a header that describes each column."""
    lines = text.split("\n")
    while lines and not lines[-1].strip():
        lines.pop()
    with _explained(path, format):
        from astropy.io import ascii

        if readme:
            read = ascii.read(str(path), format="cds", readme=str(readme), guess=False)
        else:
            read = ascii.read(lines, format=format, guess=False)
    filled = [n for n, line in enumerate(lines, 1) if line.strip() and line.lstrip()[0] != "#"]
    table = _from_astropy(_as_written(read), path)
    return replace(table, lines=np.array(filled[len(filled) - len(table) :], int), place="line")


def read_fits(path: Path, part: int | str | None) -> Table:
    with _explained(path, "FITS"):
        from astropy import table
        from astropy.io import fits

        with fits.open(path, memmap=False) as hdus:
            kinds = (fits.BinTableHDU, fits.TableHDU)
            parts = {i: hdu.name for i, hdu in enumerate(hdus) if isinstance(hdu, kinds)}
            index, notes = _choose(path, parts, part, "hdu")
            check_size(path.name, hdus[index].header["NAXIS2"], hdus[index].header["TFIELDS"])
            return replace(_from_astropy(table.Table.read(hdus[index]), path), notes=notes)


def read_votable(path: Path, part: int | str | None) -> Table:
    with _explained(path, "VOTable"):
        from astropy.io import votable

        tables = list(votable.parse(str(path), verify="ignore").iter_tables())
        parts = {index: table.name or table.ID for index, table in enumerate(tables)}
        index, notes = _choose(path, parts, part, "table")
        read = tables[index].to_table(use_names_over_ids=True)
        return replace(_from_astropy(_as_written(read), path), notes=notes)


def _as_written(read: Any) -> Any:
    """The file says 0.519, where the nearest single-precision number is 0.51899999."""
    for name in read.colnames:
        if read[name].dtype == np.float32 and read[name].ndim == 1:
            written = np.asarray(read[name]).astype(str).astype(float)
            read[name] = read[name].astype(float)
            np.asarray(read[name])[:] = written
    return read


def _from_astropy(read: Any, path: Path) -> Table:
    table = from_memory(read, path.name)
    level = read.meta.get("UL_CONF")  # the gamma-ray data formats' confidence level of limits
    confidence = level if isinstance(level, float) else None
    return replace(table, lines=table.lines + 1, place="row", confidence=confidence)


def read_workbook(path: Path, options: Options) -> Table:
    with _explained(path, "xlsx"), path.open("rb") as file:
        import openpyxl

        sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
        for sheet in sheets:
            sheet.reset_dimensions()  # Some programs state a size that cuts rows off.
        parts = {index: sheet.title for index, sheet in enumerate(sheets)}
        if options.part is None:
            parts = {i: parts[i] for i in parts if _has_numbers(sheets[i])} or parts
        index, notes = _choose(path, parts, options.part, "sheet")
        grid, width = [], 0
        for row in sheets[index].iter_rows():
            grid.append([_sheet_text(cell) for cell in row])
            width = max(width, len(row))
            check_size(path.name, len(grid), width)
    rows = []
    for line, cells in list(enumerate(grid, 1))[options.skip_rows :]:
        cells += [""] * (width - len(cells))
        if is_comment := bool(cells) and cells[0].startswith("# "):
            cells[0] = cells[0][2:]
        rows.append(Row(line, cells, is_comment=is_comment))
    head = [row for row in rows if any(row.cells)][:SAMPLE_ROWS]
    layout = find_layout(head, path.name, ";", options.header)
    layout.notes += notes
    body = [row for row in rows if row.line >= layout.first_line and not row.is_comment]
    lines, cells_by_row = [row.line for row in body], [row.cells for row in body]
    # A workbook's numbers have no decimal mark of their own; ours are written with a point.
    options = replace(options, decimal=None)
    return table_from_rows(lines, cells_by_row, layout, path.name, options, "row")


def _has_numbers(sheet: Any) -> bool:
    rows = sheet.iter_rows(max_row=SAMPLE_ROWS, values_only=True)
    return any(weight([_text(cell) for cell in row]) for row in rows)


def _sheet_text(cell: Any) -> str:
    if isinstance(cell.value, float | int) and "%" in (cell.number_format or ""):
        return f"{100 * cell.value:.15g}%"
    return _text(cell.value)


def _choose(
    path: Path, parts: dict[int, str], part: int | str | None, option: str
) -> tuple[int, tuple[str, ...]]:
    """The chosen table of a file that may hold several; else the first, with a note."""
    if not parts:
        raise DataError(f"{path.name} holds no table. Check that it is the right file.")
    listed = ", ".join(f"{index} ({name})" for index, name in parts.items())
    if part is None:
        note = f"{path.name}: read the first of the tables {listed}. {option}= chooses another."
        return next(iter(parts)), (note,) * (len(parts) > 1)
    for index, name in parts.items():
        if part == index or str(part).strip().casefold() == str(name).strip().casefold():
            return index, ()
    advice = did_you_mean(part, map(str, parts.values())) if isinstance(part, str) else ""
    raise DataError(f"{path.name} has no table at {option}={part!r}; it has {listed}. {advice}")


def hepdata_block(path: Path, text: str, part: int | str | None) -> tuple[str, tuple[str, ...]]:
    """One of the blocks, parted by blank lines, that HEPData writes for each measured quantity.

    The other blocks' lines are blanked, so that every line keeps its number.
    """
    lines = text.split("\n")
    starts = [
        number
        for number, line in enumerate(lines)
        if number == 0
        or (line.strip() and not lines[number - 1].strip() and not weight(line.split(",")[:1]))
    ]
    blocks = [
        range(start, end)
        for start, end in zip(starts, [*starts[1:], len(lines)], strict=True)
        if any(line.strip() and not line.startswith("#") for line in lines[start:end])
    ]
    parts = {index: f"line {block.start + 1}" for index, block in enumerate(blocks)}
    index, notes = _choose(path, parts, part, "table")
    return "\n" * blocks[index].start + "\n".join(lines[n] for n in blocks[index]), notes
