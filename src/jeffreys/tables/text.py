"""Opening a file, and decoding it as text."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TextIO, cast

from jeffreys.errors import DataError, OptionError

MAX_BYTES = 2**31


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Refuses a file that is too large, and explains one that cannot be opened."""
    try:
        _check_bytes(path.name, path.stat().st_size)
        yield
    except FileNotFoundError:
        raise DataError(f"There is no file {path}. Check its name and folder.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"Cannot read {path}: {error}. Check that it is a whole file.") from None


def open_bytes(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path)) if path.suffix.lower() == ".gz" else path.open("rb")


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[TextIO]:
    """The file as text, with every kind of line end as a newline."""
    try:
        is_utf8 = codecs.lookup(encoding or "utf-8").name == "utf-8"
    except LookupError, TypeError:
        raise OptionError(f"There is no text encoding {encoding!r}. Check its name.") from None
    try:
        with open_bytes(path) as raw:
            yield io.TextIOWrapper(raw, "utf-8-sig" if is_utf8 else encoding)
    except UnicodeError as error:
        raise DataError(
            f"{path.name} is not {encoding or 'UTF-8'} text ({error}). Save it as UTF-8, or name "
            "its encoding, such as encoding='cp1252', 'utf-16' or 'gb18030'."
        ) from None


def whole_text(file: TextIO, source: str) -> str:
    """All of a file, which may unpack to more than its size on disk."""
    file.seek(0)
    chunks, size = [], 0
    while chunk := file.read(2**24):
        chunks.append(chunk)
        _check_bytes(source, size := size + len(chunk))
    return "".join(chunks)


def _check_bytes(source: str, size: int) -> None:
    if size > MAX_BYTES:
        raise DataError(
            f"{source} is larger than the limit of {MAX_BYTES / 2**30:g} GiB. "
            "Cut it down to the rows and columns that you need."
        )
