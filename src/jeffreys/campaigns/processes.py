"""Child processes that can always be killed, with all that they start, and never outlive us."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from queue import Empty, SimpleQueue
from typing import IO, Any

from jeffreys.errors import SimulatorError
from jeffreys.parallel.parcel import Parcel, serve, unpack

GRACE_SECONDS = 0.5  # between asking a process to end and killing it; mpirun needs it
LOG_BYTES = 16_000

# Waits for the end of a pipe that only we hold, then kills its own process group. The pipe closes
# however we die, so not even `kill -9` leaves a simulator running.
GUARD = ["/bin/sh", "-c", "trap '' TERM; read _; kill -s KILL 0"]


class RunFailed(Exception):
    """One run went wrong, in a way that need not stop the others."""

    def __init__(self, reason: str, log: str = "") -> None:
        super().__init__(reason)
        self.reason, self.log = reason, log


class Child:
    """A command in a process group of its own. `options` are those of `subprocess.Popen`."""

    def __init__(self, command: Sequence[str], **options: Any) -> None:
        self._guard = subprocess.Popen(GUARD, stdin=subprocess.PIPE, process_group=0)
        self._overdue = False
        try:
            self._process = subprocess.Popen(command, process_group=self._guard.pid, **options)
        except BaseException:
            self._guard.communicate()
            raise

    def wait(self, timeout: float | None) -> str | None:
        """Let it run to its end or the limit. Returns what went wrong, if anything did."""
        alarm = threading.Timer(timeout or 0, self._interrupt)
        try:
            if timeout is not None:
                alarm.start()
            status = self._process.wait()
        finally:
            alarm.cancel()
            self.kill()
        if self._overdue:
            return _overdue(timeout)
        if status < 0:
            return f"was killed by signal {-status} ({signal.strsignal(-status)})"
        return f"ended with exit status {status}" if status else None

    def kill(self) -> None:
        self._signal(signal.SIGKILL)
        self._process.kill()
        self._process.wait()
        self._guard.communicate()

    def _interrupt(self) -> None:
        self._overdue = True
        self._signal(signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(GRACE_SECONDS)
        self._process.kill()

    def _signal(self, number: int) -> None:
        if self._guard.returncode is None:  # else the group's number may be someone else's by now
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._guard.pid, number)


def tail(log: IO[bytes]) -> str:
    """The end of a log file."""
    log.seek(max(0, log.seek(0, os.SEEK_END) - LOG_BYTES))
    return log.read().decode(errors="replace")


def _overdue(timeout: float | None) -> str:
    return f"was still running at the limit of {timeout:g} s"


class _Interpreter:
    """A second Python, which calls functions until it is killed. Dask's workers may start one."""

    def __init__(self) -> None:
        self.log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self.pipe, theirs = Pipe()
        script = f"import {__name__} as module; module.answer({theirs.fileno()})"
        self.child = Child(
            [sys.executable, "-u", "-X", "faulthandler", "-c", script],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=self.log,
            stderr=self.log,
        )
        theirs.close()
        self.holds: str | None = None

    def call(self, parcel: Parcel, item: Any, timeout: float | None) -> Any:
        if self.holds != parcel.key:  # loading the function does not count against the limit
            try:
                self._ask(parcel, [], None)
            except RunFailed as failure:
                raise SimulatorError(
                    f"The process that was to load the simulator {failure.reason}:\n{failure.log}"
                ) from None
            self.holds = parcel.key
        self.log.truncate(0)
        return self._ask(parcel.emptied(), [item], timeout)[0]

    def _ask(self, parcel: Parcel, items: list[Any], timeout: float | None) -> list[Any]:
        try:
            self.pipe.send((parcel, items))
            if not self.pipe.poll(timeout):
                raise RunFailed(_overdue(timeout), tail(self.log))
            reply = self.pipe.recv_bytes()
        except EOFError, ConnectionError:
            reason = self.child.wait(None) or "ended its process"
            raise RunFailed(reason, tail(self.log)) from None
        return unpack(reply).results

    def close(self) -> None:
        self.child.kill()
        self.pipe.close()
        self.log.close()


def answer(descriptor: int) -> None:
    """The main loop of an `_Interpreter`."""
    os.set_inheritable(descriptor, False)
    pipe = Connection(descriptor)
    with suppress(EOFError):
        while True:
            pipe.send_bytes(serve(*pickle.loads(pipe.recv_bytes())) or b"")


_idle: SimpleQueue[_Interpreter] = SimpleQueue()


def call_apart(parcel: Parcel, item: Any, timeout: float | None) -> tuple[Any, str]:
    """A function's result and what it printed, from a process that may crash or be killed."""
    try:
        interpreter = _idle.get_nowait()
    except Empty:
        interpreter = _Interpreter()
    try:
        result = interpreter.call(parcel, item, timeout), tail(interpreter.log)
    except BaseException:
        interpreter.close()
        raise
    _idle.put(interpreter)
    return result


def dismiss_interpreters() -> None:
    """End the processes that `call_apart` keeps for its next call."""
    with suppress(Empty):
        while True:
            _idle.get_nowait().close()
