"""`read_covariance`: a square matrix from a file."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from jeffreys.arrays import Array
from jeffreys.errors import DataError
from jeffreys.tables.column import Column
from jeffreys.tables.delimited import data_lines
from jeffreys.tables.files import read_file
from jeffreys.tables.options import Options
from jeffreys.tables.table import Table, check_size
from jeffreys.tables.text import open_text, reading, whole_text

_SIZE = re.compile(r"(?:[ \t]*(?:#.*)?\n)*+[ \t]*(\d{1,9})[ \t,;]*(?:#.*)?\n(?=\s*\S)")
_BINARY = (".xlsx", ".fits")


def read_covariance(path: str | os.PathLike[str], **options: Any) -> Array:
    """A covariance, (n, n), from a table of it, a ``.npy`` file, or its size and then its values.

    A table may have a header, and labels in its first column. After a size, the n² values may
    stand any number to a line. The options are those of `read_table` for reading a file.
    """
    path, settled = Path(path).expanduser(), Options.of(options)
    with reading(path):
        if path.suffix.lower() == ".npy":
            matrix = _from_npy(path)
        elif path.suffix.lower() not in _BINARY and (size := _stated_size(path, settled.encoding)):
            matrix = _after_size(path.name, size, settled.decimal)
        else:
            matrix = _square(read_file(path, settled))
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise DataError(
            f"{path.name} holds numbers of shape {matrix.shape}, and a covariance is square. Give "
            "the whole matrix, or its size on a line of its own and then its values."
        )
    return matrix


def _from_npy(path: Path) -> Array:
    try:
        return np.asarray(np.load(path, allow_pickle=False), float)
    except (TypeError, ValueError) as error:
        raise DataError(f"Cannot read {path.name}: {error}. Save an array of numbers.") from None


def _square(table: Table) -> Array:
    remedy = "Every element of a covariance must be a number."
    for position in range(table.has_labels, len(table.columns)):
        table.refuse(position, ~np.isfinite(table.columns[position].values), remedy)
    return table.matrix().values


def _stated_size(path: Path, encoding: str | None) -> re.Match[str] | None:
    with open_text(path, encoding) as file:
        return _SIZE.match(whole_text(file, path.name))


def _after_size(source: str, match: re.Match[str], decimal: str | None) -> Array:
    text = match.string
    size, body = int(match[1]), text[match.end() :]
    check_size(source, size, size)
    first = text.count("\n", 0, match.end()) + 1
    lines = data_lines(enumerate(body.split("\n"), first))
    # The count of values must come out right, so it can settle what a comma is.
    for mark, separators in ((".", ",;"), (",", ";")):
        spaces = str.maketrans(separators, " " * len(separators))
        words = " ".join(line for _, line in lines).translate(spaces).split()
        if len(words) == size * size and decimal in (None, mark):
            column = Column("values", np.array(words, object), decimal=mark)
            break
    else:
        raise DataError(
            f"{source} gives the size {size}, which calls for {size * size} values, but "
            f"{len(words)} follow. Check that the file is whole, and holds both triangles."
        )
    if (bad := np.flatnonzero(~np.isfinite(column.values))).size:
        counts = np.cumsum([len(line.translate(spaces).split()) for _, line in lines])
        line = lines[np.searchsorted(counts, bad[0], "right")][0]
        raise DataError(f"{source}, line {line} {column.fault(int(bad[0]))}. Mend that value.")
    return column.values.reshape(size, size)
