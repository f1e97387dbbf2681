"""Map the user's function over many items: here, on local processes, or on any executor."""

import math
import sys
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, Self

from jeffreys.arguments import whole_number
from jeffreys.errors import JeffreysError, ModelError, OptionError

if TYPE_CHECKING:
    from jeffreys.parallel.crews import Crew, Send


SHORTEST_TASK_SECONDS = 0.005  # several times the cost of sending one


@dataclass(frozen=True)
class Lost:
    """Stands for the result of an item that killed every worker it was given to."""

    reason: str


class Pool:
    """`workers` local processes, or an `executor` (a Dask client counts), or neither.

    With neither, functions run in the calling process. Processes start when first needed and end
    with the ``with`` block; an executor is left running.
    """

    def __init__(self, workers: int | None = None, executor: Any = None) -> None:
        if workers is not None and executor is not None:
            raise OptionError("Both workers= and executor= were given. Give one of them.")
        if workers is not None:
            workers = whole_number(workers, "workers")
        if executor is not None and (isinstance(executor, type) or not hasattr(executor, "submit")):
            raise OptionError(
                f"executor={executor!r} cannot run tasks. "
                "Give a concurrent.futures.Executor or a Dask Client."
            )
        self._crew = None if workers is None and executor is None else _hire(workers, executor)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._crew is not None:
            self._crew.close()

    @property
    def is_serial(self) -> bool:
        return self._crew is None

    def spread[Item, Result](
        self, function: Callable[[Item], Result]
    ) -> Callable[[Sequence[Item]], list[Result]]:
        """A function that maps `function` over items, in order. Keep it: packing has a cost."""
        if self._crew is None:
            return lambda items: [function(item) for item in items]
        feeder = _Feeder(self._crew, self._crew.sender(function))

        def mapped(items: Sequence[Item]) -> list[Result]:
            results: list[Any] = [None] * len(items)
            with closing(feeder.feed(items, chunked=True)) as finished:
                for index, result in finished:
                    if isinstance(result, Lost):
                        raise ModelError(
                            f"The function kills its worker when given {items[index]!r}: "
                            "look for a crash in compiled code, or a lack of memory."
                        ) from RuntimeError(result.reason)
                    results[index] = result
            return results

        return mapped

    def stream[Item, Result](
        self, function: Callable[[Item], Result]
    ) -> Callable[[Sequence[Item]], Generator[tuple[int, Result | Lost]]]:
        """Like `spread`, but each item is a task, and (index, result) is yielded when it ends."""
        if self._crew is None:
            return lambda items: ((index, function(item)) for index, item in enumerate(items))
        feeder = _Feeder(self._crew, self._crew.sender(function))
        return lambda items: feeder.feed(items, chunked=False)


@dataclass(frozen=True)
class _Task:
    start: int
    stop: int
    losses: int = 0
    asked: bool = False


class _Feeder:
    """Keeps every worker of a crew busy with one function."""

    def __init__(self, crew: Crew, send: Send) -> None:
        self.crew, self.send = crew, send
        self.items_done, self.seconds = 0, 0.0

    def chunk_size(self, left: int) -> int:
        """Chunks shrink as the work runs out, so that uneven calls still end together."""
        worthwhile = SHORTEST_TASK_SECONDS * self.items_done / max(self.seconds, 1e-9)
        return min(left, max(math.ceil(left / (3 * self.crew.size())), int(worthwhile)))

    def feed(self, items: Sequence[Any], chunked: bool) -> Generator[tuple[int, Any]]:
        from jeffreys.parallel.parcel import unpack

        out: dict[Future[Any], _Task] = {}
        again: deque[_Task] = deque()
        done: SimpleQueue[Future[Any]] = SimpleQueue()
        sent = 0
        try:
            with self.crew.working():
                while sent < len(items) or again or out:
                    while (again or sent < len(items)) and len(out) < self.crew.window():
                        if not again:
                            size = self.chunk_size(len(items) - sent) if chunked else 1
                            again.append(_Task(sent, sent + size))
                            sent += size
                        task = again.popleft()
                        future = self.submit(items[task.start : task.stop], task.asked)
                        out[future] = task
                        future.add_done_callback(done.put)
                    future = done.get()
                    task = out.pop(future)
                    if loss := self.loss(future):
                        if task.stop - task.start > 1:
                            again.extend(_Task(i, i + 1) for i in range(task.start, task.stop))
                        elif task.losses + 1 < self.crew.attempts:
                            again.append(replace(task, losses=task.losses + 1))
                        else:
                            yield task.start, loss
                    elif future.result() is None:
                        again.appendleft(replace(task, asked=True))
                    else:
                        reply = unpack(future.result())
                        self.items_done += len(reply.results)
                        self.seconds += reply.seconds
                        yield from enumerate(reply.results, task.start)
        finally:
            for future in out:
                self.crew.abandon(future)

    def submit(self, items: Sequence[Any], asked: bool) -> Future[Any]:
        try:
            return self.send(items, asked)
        except RuntimeError as error:
            raise _stopped(error) from error

    def loss(self, future: Future[Any]) -> Lost | None:
        """Why a finished task's worker died, if it did. Raises if the executor cannot go on."""
        error = CancelledError("a task was cancelled") if future.cancelled() else future.exception()
        if error is None:
            return None
        if self.crew.is_loss(error):
            return Lost(" ".join(str(error).split()))
        if isinstance(error, (BrokenExecutor, CancelledError)):
            raise _stopped(error) from error
        raise error


def _stopped(error: BaseException) -> JeffreysError:
    return OptionError(
        f"The executor has stopped working: {error}. Run again with a new one, or with workers=, "
        "which replaces lost processes. A store or checkpoint keeps what was finished."
    )


def _hire(workers: int | None, executor: Any) -> Crew:
    from jeffreys.parallel import crews

    if workers is not None:
        return crews.Processes(workers)
    if isinstance(executor, ThreadPoolExecutor):
        return crews.Threads(executor)
    if distributed := sys.modules.get("distributed"):
        from jeffreys.parallel.cluster import Cluster

        if isinstance(executor, distributed.Client):
            return Cluster(executor)
        # Dask's executor shows its client by no public name. Without one it is any executor.
        if isinstance(client := getattr(executor, "_client", None), distributed.Client):
            return Cluster(client, executor)
    return crews.Crew(executor)


def connect(address: str, timeout: float = 30.0) -> Any:
    """A Dask client for the scheduler at `address`, to use in ``with`` and pass as `executor`."""
    try:
        import distributed
    except ImportError as error:
        raise OptionError(
            "A scheduler needs Dask, which is not installed: pip install distributed"
        ) from error
    if not address:
        raise OptionError("The scheduler's address is empty. Give one such as tcp://node1:8786.")
    try:
        return distributed.Client(address, timeout=timeout, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OptionError(
            f"No Dask scheduler answers at {address!r}: {error}. "
            "Start one with `dask scheduler`, and give the address that it prints."
        ) from error
