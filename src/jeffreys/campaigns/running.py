"""One run of a simulator, wherever it takes place. It ends in an `Outcome`, whatever happens."""

import errno
import shutil
import tempfile
import time
import traceback
from collections.abc import Callable, Collection, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from jeffreys.arguments import signature_of
from jeffreys.arrays import Array
from jeffreys.campaigns.inputs import noting_inputs
from jeffreys.campaigns.processes import RunFailed, call_apart
from jeffreys.campaigns.program import Program
from jeffreys.data.columns import as_numbers
from jeffreys.data.units import unit_of
from jeffreys.errors import DataError, PriorError, SimulatorError, StorageError, did_you_mean
from jeffreys.parallel.parcel import Parcel

type Simulator = Callable[..., Any] | Program


@dataclass(frozen=True)
class Job:
    index: int
    parameters: Mapping[str, Any]
    apart: bool = False
    """Whether it must have a process of its own, since runs have brought down the caller's."""


@dataclass(frozen=True)
class Outcome:
    """The outputs of a run, or else the `reason` that there are none."""

    outputs: Array | None = None
    names: tuple[str, ...] | None = None
    reason: str = ""
    log: str = ""
    seconds: float = 0.0
    inputs: Mapping[str, bool] = field(default_factory=dict)
    """The files that a function read, and whether each was there before the run."""
    units: tuple[str | None, ...] | None = None
    """That of each output, if any was an astropy quantity."""


@dataclass(frozen=True)
class Runner:
    """Runs jobs; this is what travels to the workers. A program's folders go under `folder`."""

    simulator: Simulator
    timeout: float | None
    folder: Path | None
    size: int | None = None
    """How many outputs a run must give, if that is known."""

    def __call__(self, job: Job) -> Outcome:
        start = time.perf_counter()
        try:
            if isinstance(self.simulator, Program):
                outcome = self._run_program(self.simulator, job)
            elif self.timeout is not None or job.apart:
                outcome, printed = call_apart(self._parcel, job.parameters, self.timeout)
                outcome = replace(outcome, log=printed + outcome.log)
            else:
                outcome = _call(self.simulator, self.folder is not None, job.parameters)
        except RunFailed as failure:
            outcome = Outcome(reason=failure.reason, log=failure.log)
        if outcome.outputs is not None and self.size not in (None, len(outcome.outputs)):
            reason = f"gave {len(outcome.outputs)} outputs, where {self.size} were expected"
            outcome = Outcome(reason=reason, log=outcome.log)
        log = outcome.log if outcome.reason else ""
        return replace(outcome, log=log, seconds=time.perf_counter() - start)

    @cached_property
    def _parcel(self) -> Parcel:
        return Parcel.of(partial(_call, self.simulator, self.folder is not None))

    def _run_program(self, program: Program, job: Job) -> Outcome:
        folder, keep = None, False
        try:
            if self.folder is not None:
                self.folder.mkdir(parents=True, exist_ok=True)
            folder = Path(tempfile.mkdtemp(prefix=f"run-{job.index:06d}-", dir=self.folder))
            try:
                returned, log = program.run(job.parameters, folder, self.timeout)
                outcome = replace(_checked(returned), log=log)
            except RunFailed as failure:
                outcome = Outcome(reason=failure.reason, log=failure.log)
            if outcome.reason and shutil.disk_usage(folder).free == 0:
                raise OSError(errno.ENOSPC, "No space left on device")
            keep = self.folder is not None and (program.keep or bool(outcome.reason))
            return outcome
        except OSError as error:
            raise _no_fault_of_the_run(error) from error
        finally:
            if folder is not None and not keep:
                shutil.rmtree(folder, ignore_errors=True)


def _no_fault_of_the_run(error: OSError) -> Exception:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return StorageError(
            f"A run found the disk full ({error}). Make room and run the same command again."
        )
    return SimulatorError(
        f"A run could not be started: {error}. The program and the store's folder must be "
        "at the same paths for every worker."
    )


def _call(function: Callable[..., Any], watched: bool, parameters: Mapping[str, Any]) -> Outcome:
    try:
        with noting_inputs() if watched else nullcontext(dict[str, bool]()) as inputs:
            returned = function(**parameters)
    except (Exception, SystemExit) as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise _no_fault_of_the_run(error) from error
        reason = f"raised {type(error).__name__}: {error}"
        return Outcome(reason=reason[:300], log=traceback.format_exc())
    return replace(_checked(returned), inputs=inputs)


def _checked(returned: Any) -> Outcome:
    """The outcome for what a simulator returned: a number, a vector, or a dict of either."""
    given = returned if isinstance(returned, Mapping) else {"": returned}
    try:
        parts = {name: _vector(value) for name, value in given.items()}
    except DataError as error:
        return Outcome(reason=f"gave unusable output: {error}", log=repr(returned)[:2000])
    outputs, names = np.concatenate([np.empty(0), *parts.values()]), None
    if not np.isfinite(outputs).any():
        return Outcome(reason="gave no finite number", log=repr(returned)[:2000])
    if given is returned:
        names = tuple(
            str(name) if len(part) == 1 else f"{name}[{i}]"
            for name, part in parts.items()
            for i in range(len(part))
        )
    units = tuple(u for name, part in parts.items() for u in [unit_of(given[name])] * len(part))
    return Outcome(outputs, names, units=units if any(units) else None)


def _vector(value: Any) -> Array:
    if value is None:
        raise DataError("None. Return the outputs.")
    numbers = as_numbers(value, "It")
    if numbers.squeeze().ndim > 1:
        raise DataError(f"an array of shape {numbers.shape}. Flatten it with .ravel().")
    return numbers.ravel()


def wanted_names(simulator: Simulator, names: Collection[str]) -> list[str]:
    """Which of the priors' `names` the simulator takes, and "seed" if it requires one."""
    if isinstance(simulator, Program):
        return simulator.parameters([*names, "seed"])
    if not callable(simulator):
        raise SimulatorError(f"{simulator!r} is not a simulator. Give a function or a jf.Program.")
    try:
        arguments = signature_of(simulator).parameters.values()
    except ValueError:  # compiled functions have no signature
        return list(names)
    wanted = list(names) if any(a.kind is a.VAR_KEYWORD for a in arguments) else []
    for argument in arguments:
        name = argument.name
        if argument.kind in (argument.VAR_KEYWORD, argument.VAR_POSITIONAL) or name in wanted:
            continue
        required = argument.default is argument.empty
        if name in names or (required and name == "seed"):
            wanted.append(name)
        elif required:
            raise PriorError(
                f"The simulator's argument {name!r} has no prior. It is called with one keyword "
                f"for each parameter. {did_you_mean(name, names)}"
            )
    return wanted
