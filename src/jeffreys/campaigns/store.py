"""A campaign's memory: the runs planned and the outcomes so far, on disk if it has a folder."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np

from jeffreys.arrays import Array
from jeffreys.campaigns.gathering import SimulatedRuns, gathered
from jeffreys.campaigns.inputs import Digests, InputFiles
from jeffreys.campaigns.running import Outcome
from jeffreys.errors import StorageError
from jeffreys.storage import FilePath, write_text
from jeffreys.storage.journal import Journal, Record, pack_floats, read_journal, unpack_floats

KIND, JOURNAL = "store of runs", "runs.journal"


class Store:
    """The one writer of a folder of runs, within a ``with`` block; None keeps them in memory.

    Run i has the parameters `design[i]`, which came from the latent point `latent[i]`, chosen by
    the method `origins[i]`. `header` says what the runs are of.
    """

    def __init__(self, folder: FilePath | None) -> None:
        self.folder = None if folder is None else Path(folder).expanduser().absolute()
        self._journal = None if self.folder is None else Journal(self.folder / JOURNAL, KIND)
        self.header: Record = {}
        self.latent = self.design = np.empty((0, 0))
        self.origins: list[str] = []
        self.batches: list[int] = []  # the first of each set of runs that were planned together
        self.outcomes: dict[int, Outcome] = {}
        self.starts: Counter[int] = Counter()
        self._digests: Digests = {}
        self._inputs = InputFiles(self.folder or Path())

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if self._journal is not None:
                self._absorb(stack.enter_context(self._journal).records)
                self._journal.records = []
            self._held = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._held.close()

    def __len__(self) -> int:
        return len(self.origins)

    @property
    def has_success(self) -> bool:
        return any(not outcome.reason for outcome in self.outcomes.values())

    def describe(self, header: Mapping[str, Any], afresh: bool = False) -> None:
        """Say what the runs are of. `afresh` forgets those planned before."""
        self._write({"header": header, "afresh": afresh})

    def changed_inputs(self) -> Digests:
        """The files that runs have read and that are no longer what they were."""
        return self._inputs.changed(self._digests)

    def note_inputs(self, digests: Digests) -> None:
        if digests:
            self._write({"inputs": digests})

    def plan(self, latent: Array, design: Array, origin: str) -> None:
        points = {"latent": pack_floats(latent), "design": pack_floats(design)}
        self._write({"plan": origin, "first": len(self), "count": len(latent), **points})

    @contextmanager
    def attempting(self, index: int) -> Iterator[None]:
        """If this process dies within the block, a later command finds the run in `starts`."""
        self._write({"start": index})
        try:
            yield
        except BaseException:
            self._write({"stop": index})
            raise

    def finish(self, index: int, outcome: Outcome) -> None:
        record: Record = {"run": index, "seconds": round(outcome.seconds, 4)}
        if outcome.outputs is None:
            self._write(record | {"reason": outcome.reason, "log": outcome.log})
            if self.folder is not None:
                text = f"Run {index} {outcome.reason}\n\n{outcome.log}"
                write_text(self.folder / "logs" / f"run-{index:06d}.log", text)
        else:
            self.note_inputs(self._inputs.news(outcome.inputs, self._digests))
            record |= {"outputs": pack_floats(outcome.outputs), "names": outcome.names}
            self._write(record | {"units": outcome.units})

    def _write(self, record: Record) -> None:
        if self._journal is not None:
            self._journal.append(record)
        self._absorb([record])

    def _absorb(self, records: Iterable[Record]) -> None:
        for record in records:
            if "header" in record:
                self.header = record["header"]
                if record["afresh"]:
                    self.origins, self.batches, self.outcomes, self.starts = [], [], {}, Counter()
                    self._digests = {}
            elif "inputs" in record:
                self._digests |= record["inputs"]
            elif "plan" in record:
                self._extend(record)
            elif "start" in record:
                self.starts[record["start"]] += 1
            elif "stop" in record:
                del self.starts[record["stop"]]
            else:
                self._require(record["run"] < len(self))
                del self.starts[record["run"]]
                self.outcomes[record["run"]] = _outcome(record)

    def _extend(self, plan: Record) -> None:
        self._require(bool(self.header) and plan["first"] == len(self))
        for name in ("latent", "design"):
            points = unpack_floats(plan[name]).reshape(plan["count"], -1)
            setattr(self, name, np.vstack([getattr(self, name), points]) if len(self) else points)
        self.batches.append(len(self))
        self.origins += [plan["plan"]] * plan["count"]

    def _require(self, is_whole: bool) -> None:
        if not is_whole:
            raise StorageError(
                f"The store {self.folder} is damaged: the parameters of some runs are lost. "
                "Restore it from a backup, or use another folder."
            )

    def runs(self, count: int | None = None) -> SimulatedRuns:
        """Those of the first `count` runs that have ended, in the order planned."""
        indices = [index for index in range(len(self))[:count] if index in self.outcomes]
        outputs, names, units, failures = gathered({i: self.outcomes[i] for i in indices})
        header = self.header
        names = header.get("output_names") or names
        grid = header.get("x"), header.get("x_names")
        return SimulatedRuns(
            self.design[indices], outputs, header["labels"], names, *grid, failures, units
        )


def read_runs(store: FilePath) -> SimulatedRuns:
    """The runs that have ended in a store, even while another command is still filling it."""
    return _read(store).runs()


def read_header(store: FilePath) -> Record:
    """What a store's runs are of: its ``seed``, and its priors as text in ``written``."""
    return _read(store).header


def _read(store: FilePath) -> Store:
    path = Path(store).expanduser() / JOURNAL
    if not path.is_file():
        raise StorageError(f"{store} holds no {JOURNAL}. Give the folder that was the store.")
    memory = Store(store)
    memory._absorb(read_journal(path, KIND))
    return memory


def _outcome(record: Record) -> Outcome:
    if "reason" in record:
        return Outcome(None, None, record["reason"], record["log"], record["seconds"])
    names, units = (tuple(record.get(key) or ()) or None for key in ("names", "units"))
    return Outcome(unpack_floats(record["outputs"]), names, seconds=record["seconds"], units=units)
