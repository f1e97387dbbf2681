"""Which files the user's code reads. Python reports each `open`; compiled code's are not seen."""

import functools
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from .fingerprint import LIBRARIES

_NOT_INPUTS = (*LIBRARIES, os.path.join(sys.prefix, "lib"), "/proc/", "/sys/", "/dev/", "/etc/")
_watchers: dict[int, tuple[Callable[[], bool], set[str]]] = {}


def is_users(path: str) -> bool:
    """Whether a file is none of Python's, an installed library's or the system's."""
    return not path.startswith((*_NOT_INPUTS, "<"))


@contextmanager
def files_read(concerns: Callable[[], bool]) -> Iterator[set[str]]:
    """Gathers the full paths of the user's files that are opened for reading within the block.

    `concerns` is asked at each, in the thread that opens it, whether that code is being watched.
    """
    _listen()
    opened: set[str] = set()
    _watchers[id(opened)] = concerns, opened
    try:
        yield opened
    finally:
        del _watchers[id(opened)]


@functools.cache  # a hook cannot be taken off again, so there is only ever one
def _listen() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or not _watchers or isinstance(arguments[0], int):
        return
    path = os.path.abspath(os.fsdecode(arguments[0]))
    if not arguments[2] & (os.O_WRONLY | os.O_RDWR) and is_users(path):
        for concerns, opened in list(_watchers.values()):
            if concerns():
                opened.add(path)
