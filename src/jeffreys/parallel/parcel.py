"""A function packed once for other processes, and what those processes do with it."""

import io
import os
import pickle
import threading
import time
import traceback
import uuid
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from types import FunctionType
from typing import Any

import cloudpickle

from jeffreys.errors import ModelError
from jeffreys.parallel.threads import libraries

SMALL_BYTES = 2**16  # so small that it may as well go along with every task
MOST_OPEN = 16  # functions that a worker keeps, since a cluster outlives its clients

_open: dict[str, Callable[[Any], Any]] = {}
_opening = threading.Lock()


class _Pickler(cloudpickle.Pickler):
    """cloudpickle evaluates annotations, which may use names that only a type checker imports."""

    @classmethod
    def dumps(cls, value: Any) -> bytes:
        cls(file := io.BytesIO()).dump(value)
        return file.getvalue()

    def reducer_override(self, value: Any) -> Any:
        try:
            return super().reducer_override(value)
        except NameError:
            if not isinstance(value, FunctionType):
                raise
        parts = value.__name__, value.__defaults__, value.__closure__, value.__kwdefaults__
        bare = FunctionType(value.__code__, value.__globals__, *parts)
        vars(bare).update(vars(value))
        return super().reducer_override(bare)


@dataclass(frozen=True)
class Parcel:
    """A function's key, and its bytes unless the worker is thought to have them already."""

    key: str
    content: bytes | None

    @classmethod
    def of(cls, function: Callable[[Any], Any]) -> Parcel:
        try:
            return cls(uuid.uuid4().hex, _Pickler.dumps(function))
        except Exception as error:
            raise ModelError(
                f"The function cannot be sent to another process: {error}. Open files, locks and "
                "compiled libraries inside it, or use executor=ThreadPoolExecutor()."
            ) from error

    @property
    def is_small(self) -> bool:
        return len(self.content or b"") <= SMALL_BYTES

    def emptied(self) -> Parcel:
        return Parcel(self.key, None)

    def open(self) -> Callable[[Any], Any] | None:
        """The function, unpacked once in each process; None if it has never arrived here."""
        with _opening:
            if self.key not in _open and self.content is not None:
                try:
                    _open[self.key] = pickle.loads(self.content)
                except Exception as error:
                    raise ModelError(
                        f"A worker cannot load the function: {error}. "
                        "Install the same packages and modules on every worker."
                    ) from error
                if len(_open) > MOST_OPEN:
                    del _open[next(iter(_open))]
            return _open.get(self.key)

    def discard(self) -> None:
        with _opening:
            _open.pop(self.key, None)


@dataclass(frozen=True)
class Reply:
    """The results for a chunk of items and the time they took, or the exception that ended it."""

    results: list[Any]
    seconds: float
    error: Exception | None = None


def apply(function: Callable[[Any], Any], items: Sequence[Any]) -> Reply:
    start = time.perf_counter()
    return Reply([function(item) for item in items], time.perf_counter() - start)


def serve(parcel: Parcel, items: Sequence[Any], threads: int | None = None) -> bytes | None:
    """In a worker: the packed `Reply` for some items, or None to ask for the parcel's content."""
    try:
        if (function := parcel.open()) is None:
            return None
        with libraries().limit(limits=threads) if threads else nullcontext():
            return _Pickler.dumps(apply(function, items))
    except Exception as error:
        return _pack_error(error)


def _pack_error(error: Exception) -> bytes:
    trace = "".join(traceback.format_exception(error))
    # An exception whose constructor takes other arguments than it stores does not unpickle.
    candidates: tuple[Any, ...] = error, _Unconstructed(error)
    for candidate in candidates:
        with suppress(Exception):
            arrived = pickle.loads(_Pickler.dumps(candidate))
            if str(arrived) == str(error):
                return _Pickler.dumps(Reply([trace], 0.0, candidate))
    return _Pickler.dumps(Reply([trace], 0.0, ModelError(f"The function raised {error!r}.")))


class _Unconstructed:
    """Unpickles as a copy of an exception, without calling its constructor."""

    def __init__(self, error: Exception) -> None:
        self.error = error

    def __reduce__(self) -> tuple[Any, ...]:
        return _copy_error, (type(self.error), self.error.args, vars(self.error))


def _copy_error(kind: type[Exception], args: tuple[Any, ...], state: dict[str, Any]) -> Exception:
    error = kind.__new__(kind, *args)
    vars(error).update(state)
    return error


class WorkerTraceback(Exception):
    """The traceback in the worker, shown as the cause of the exception that it raised."""


def unpack(reply: Reply | bytes) -> Reply:
    """What a worker sent back. Raises what the function raised."""
    opened: Reply = pickle.loads(reply) if isinstance(reply, bytes) else reply
    if opened.error is not None:
        raise opened.error from WorkerTraceback(opened.results[0])
    return opened


def follow_parent(parent: int) -> None:
    """End this process when its parent has gone, so that `kill -9` leaves no orphans."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
