"""A second core for our own NumPy steps, which release the interpreter's lock."""

import _thread
import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context

from threadpoolctl import ThreadpoolController

MOST_THREADS = 2
_limiting = threading.Lock()
_allowed: ContextVar[int | None] = ContextVar("allowed", default=None)


@functools.cache
def libraries() -> ThreadpoolController:
    """The BLAS and OpenMP libraries in this process. Finding them takes milliseconds."""
    import scipy.linalg  # noqa: F401  (SciPy has a BLAS of its own, seen only once it is loaded)

    return ThreadpoolController()


def thread_count() -> int:
    """How many threads `thread_map` may use: no more than the user allows BLAS."""
    if (allowed := _allowed.get()) is not None:
        return allowed
    if os.environ.get("OMP_NUM_THREADS") == "1":
        return 1
    limits = [library.num_threads for library in libraries().lib_controllers]
    return min(MOST_THREADS, os.cpu_count() or 1, *limits)


@contextmanager
def steady_blas() -> Iterator[None]:
    """Hold BLAS at one thread, so that its rounding is fixed. `thread_map` keeps its threads."""
    with ExitStack() as stack:
        stack.callback(_allowed.reset, _allowed.set(thread_count()))
        # The limit belongs to the whole process, so only one block at a time sets and restores it.
        if _limiting.acquire(blocking=False):
            stack.callback(_limiting.release)
            # Set one by one, at a tenth of the cost of `limit`: the engine does this on every call.
            for library in libraries().lib_controllers:
                if (usual := library.num_threads) != 1:
                    stack.callback(library.set_num_threads, usual)
                    library.set_num_threads(1)
        yield


def thread_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> list[Result]:
    """`function` of each item, in order. Neither results nor errors depend on the threads.

    The calling thread works too, so that a millisecond of work is worth sharing.
    """
    waiting = deque(enumerate(items))
    results: dict[int, Result] = {}
    errors: dict[int, Exception] = {}

    def work() -> None:
        _allowed.set(1)
        while not errors:
            try:
                index, item = waiting.popleft()
            except IndexError:
                return
            try:
                results[index] = function(item)
            except Exception as error:
                errors[index] = error

    def assist(busy: threading.Lock) -> None:
        with busy:
            work()

    with steady_blas():
        # On a busy machine a helper may start late. Unlike with threading.Thread, nobody then waits
        # for it. The context holds np.errstate, which a new thread would not inherit.
        helpers = [threading.Lock() for _ in range(min(thread_count(), len(waiting)) - 1)]
        for busy in helpers:
            _thread.start_new_thread(copy_context().run, (assist, busy))
        try:
            copy_context().run(work)
        finally:
            waiting.clear()
            for busy in helpers:
                with busy:
                    pass
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(results))]
