"""The quick way through a long text table: a compiled reader, if the rows turn out to be clean."""

import csv
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np

from jeffreys.arrays import Array
from jeffreys.tables.table import check_size
from jeffreys.tables.text import open_bytes

HUGE_CELLS = 10**6  # from here on, the speed of pandas repays the time that it takes to load
_CHUNK_BYTES = 2**18
# These may begin a comment, cut a cell short, or open a quotation that NumPy would not see.
_UNCLEAN = (b"#", b"%", b"!", b"//", b"`", b"\0", b' "')


def read_clean(
    path: Path, skipped: int, numeric: list[bool], separator: str | None, encoding: str | None
) -> list[Array] | None:
    """The columns, if each line after the `skipped` ones is a full row.

    Those marked `numeric` come as floats if all their cells are plain numbers, else as text.
    """
    with open_bytes(path) as file:
        for _ in range(skipped):
            file.readline()
        start = file.tell()
        if not (count := _count_lines(file)):
            return None
        check_size(path.name, count, len(numeric))
        file.seek(start)
        is_huge = count * len(numeric) >= HUGE_CELLS
        columns = _with_pandas(file, separator) if all(numeric) and is_huge else None
    if not columns and any(numeric):
        columns = _with_numpy(path, skipped, numeric, separator, encoding)
    if not columns:
        columns = _with_numpy(path, skipped, [False] * len(numeric), separator, encoding)
        if columns and np.all([cells == "" for cells in columns], axis=0).any():
            return None
    # The readers pass over blank lines, which would put the line numbers out.
    return columns if columns and (len(columns[0]), len(columns)) == (count, len(numeric)) else None


def _count_lines(file: IO[bytes]) -> int | None:
    """The lines up to the last that is not blank, or None if any may be a comment."""
    ends = closing = 0
    while chunk := file.read(_CHUNK_BYTES):
        if any(mark[-1:] in chunk and mark in chunk for mark in _UNCLEAN):
            return None
        ends += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n")))
        filled = len(chunk.rstrip())
        closing = chunk.count(b"\n", filled) + (0 if filled else closing)
    return ends - closing + 1


def _with_pandas(file: IO[bytes], separator: str | None) -> list[Array] | None:
    import pandas

    start = file.tell()
    # A single space is read almost twice as fast as any white space, and fails at once on others.
    for mark in [separator] if separator else [" ", r"\s+"]:
        file.seek(start)
        with suppress(ValueError):
            frame = pandas.read_csv(
                file, sep=mark, header=None, dtype=float, na_filter=False, quoting=csv.QUOTE_NONE
            )
            return [column.to_numpy() for _, column in frame.items()]
    return None


def _with_numpy(
    path: Path, skipped: int, numeric: list[bool], separator: str | None, encoding: str | None
) -> list[Array] | None:
    try:
        records = np.loadtxt(
            path,
            np.dtype([("", float if is_numeric else object) for is_numeric in numeric]),
            comments=None,
            delimiter=separator,
            skiprows=skipped,
            quotechar='"',
            encoding=encoding or "utf-8-sig",
            ndmin=1,
        )
    except ValueError, OSError:
        return None
    return [
        records[name] if is_numeric else np.array([c.strip() for c in records[name]], object)
        for name, is_numeric in zip(records.dtype.names or (), numeric, strict=True)
    ]
