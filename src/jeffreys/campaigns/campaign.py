"""A simulator, its priors, a store and some workers: plan runs, and see each to its end."""

import numbers
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import special

from jeffreys.arguments import fixed_seed, whole_number
from jeffreys.arrays import Array, Seed
from jeffreys.campaigns import designs
from jeffreys.campaigns.processes import dismiss_interpreters
from jeffreys.campaigns.program import Program
from jeffreys.campaigns.progress import run_bar
from jeffreys.campaigns.running import Job, Outcome, Runner, Simulator, wanted_names
from jeffreys.campaigns.space import Priors, Space
from jeffreys.campaigns.store import Store
from jeffreys.data import Inputs
from jeffreys.emulation import Runs
from jeffreys.errors import OptionError, SimulatorError, StorageError
from jeffreys.parallel import Lost, Pool
from jeffreys.storage import FilePath
from jeffreys.storage.fingerprint import changes, fingerprint

PATIENCE = 8
MOST_STARTS = 2  # a run cut short this often may itself be what kills the process


class Campaign:
    """Use it in a ``with`` block. The options are those of `simulate`.

    An `adaptive` campaign chooses its own runs, so it can build on any that other constraints gave.
    """

    def __init__(
        self,
        simulator: Simulator,
        priors: Priors,
        *,
        store: FilePath | None = None,
        workers: int | None = None,
        executor: Any = None,
        timeout: float | None = None,
        seed: Seed = None,
        same: bool = False,
        patience: int = PATIENCE,
        x: Any = None,
        output_names: Sequence[str] | None = None,
        progress: bool = True,
        adaptive: bool = False,
    ) -> None:
        if timeout is not None and not (isinstance(timeout, numbers.Real) and 0 < timeout < 2e6):
            raise OptionError(f"timeout is {timeout!r}. Give the seconds that one run may take.")
        self.space, self.store = Space(priors, partial(wanted_names, simulator)), Store(store)
        self._is_seeded = "seed" in self.space.wanted and "seed" not in self.space.prior.names
        self._pool = Pool(workers, executor)
        folder = None if self.store.folder is None else self.store.folder / "work"
        size = x_names = None
        if x is not None or output_names is not None:
            size = Inputs.of(x).size if output_names is None else len(output_names)
            stated = Runs([0], np.zeros((1, size)), output_names=output_names, x=x)
            x, x_names, output_names = stated.x, stated.x_names, stated.output_names
        self._runner = Runner(simulator, timeout, folder, size)
        self._patience = whole_number(patience, "patience")
        self._same, self._adaptive, self.progress = same, adaptive, progress
        self._stated = {
            "seed": None if seed is None else fixed_seed(seed),
            "x": None if x is None else x.tolist(),
            "x_names": None if x_names is None else list(x_names),
            "output_names": None if output_names is None else list(output_names),
        }

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.callback(dismiss_interpreters)
            stack.enter_context(self.store)
            self._stream = stack.enter_context(self._pool).stream(self._runner)
            self._claim()
            self._held = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._held.close()

    @property
    def seed(self) -> int:
        return self.store.header["seed"]

    def _claim(self) -> None:
        """Make the store ours, unless it holds runs of something else."""
        simulator, old = self._runner.simulator, self.store.header
        header = {"seed": int(np.random.default_rng().integers(2**63))} | old
        header |= {key: value for key, value in self._stated.items() if value is not None}
        header |= {"labels": self.space.labels, "priors": self.space.signature(), "simulator": {}}
        header["written"] = self.space.written()
        if not (self._adaptive and self.store.has_success):
            header["kept"] = self.space.kept()
        if self.store.folder is not None:
            header["simulator"] = (
                simulator.fingerprint()
                if isinstance(simulator, Program)
                else fingerprint(simulator)
            )
        if not self.store.has_success:  # nothing to lose, and the cause may have been mended
            self.store.describe(header, afresh=header != old or not self.store.starts)
        elif (files := self.store.changed_inputs()) or header != old:
            self._compare(old, header, [f"`{Path(name).name}`" for name in files])
            self.store.describe(header)
            self.store.note_inputs(files)

    def _compare(self, old: dict[str, Any], new: dict[str, Any], files: list[str]) -> None:
        start = f"The store {self.store.folder} was made with"
        if old["labels"] != new["labels"]:
            raise StorageError(
                f"{start} priors for {', '.join(old['labels'])}, not {', '.join(new['labels'])}. "
                "Give the same parameters in the same order, or use another folder."
            )
        if old["seed"] != new["seed"]:
            raise StorageError(
                f"{start} seed={old['seed']}. Give that seed or none, or use another folder."
            )
        constraints = ["the constraints"] * (old.get("kept") != new.get("kept"))
        for what, changed in (
            ("other priors", self.space.changes(old["priors"]) or constraints),
            ("another simulator", changes(old["simulator"], new["simulator"]) + files),
        ):
            if changed and not self._same:
                raise StorageError(
                    f"{start} {what} (changed: {', '.join(changed)}). Use another folder, or "
                    "give same=True if its runs are what this simulator would give."
                )

    def plan(self, latent: Array, origin: str) -> None:
        self.store.plan(latent[:, self.space.own], self.space.design(latent), origin)

    def fill(self, total: int, design: str = "sobol") -> None:
        """Plan space-filling runs until there are `total`."""
        if (count := total - len(self.store)) <= 0:
            return
        dim = self.space.prior.dim
        if design == "sobol":
            start = self.store.origins.count(design)
            unit = designs.sobol(dim, start + count, self.seed, self._allowed)[start:]
        else:
            earlier = np.full((len(self.store), dim), 0.5)
            if len(self.store):
                earlier[:, self.space.own] = special.ndtr(self.store.latent)
            rng = np.random.default_rng([self.seed, len(earlier)])
            unit = designs.latin_hypercube(earlier, count, rng)
            if not self._allowed(unit).all():
                raise OptionError("A Latin hypercube cannot keep constraints. Use design='sobol'.")
        self.plan(special.ndtri(unit), design)

    def _allowed(self, unit: Array) -> Array:
        return self.space.allowed(special.ndtri(unit))

    def run(self, total: int, retry: bool = False) -> None:
        """See the first `total` planned runs to their end. `retry` repeats those that failed."""
        outcomes = self.store.outcomes
        pending = [i for i in range(total) if i not in outcomes or (retry and outcomes[i].reason)]
        first = range(min(self._patience, total))
        bar = run_bar(total - len(pending), total, self.progress)
        with bar as advance, closing(self._outcomes(pending)) as ended:
            for index, outcome in ended:
                self.store.finish(index, outcome)
                advance(bool(outcome.reason))
                if index in first and all(i in outcomes and outcomes[i].reason for i in first):
                    self._give_up(len(first))

    def _outcomes(self, pending: list[int]) -> Generator[tuple[int, Outcome]]:
        apart = max(self.store.starts.values(), default=0) >= MOST_STARTS
        jobs = [Job(index, self._parameters(index), apart) for index in pending]
        if self._pool.is_serial:
            for job in jobs:
                with self.store.attempting(job.index):
                    outcome = self._runner(job)
                yield job.index, outcome
            return
        with closing(self._stream(jobs)) as results:
            for place, result in results:
                if isinstance(result, Lost):
                    result = Outcome(reason="killed each worker that ran it", log=result.reason)
                yield pending[place], result

    def _parameters(self, index: int) -> dict[str, Any]:
        parameters = self.space.arguments(self.store.design[index])
        if self._is_seeded:  # from 1, and within a Fortran integer
            parameters["seed"] = 1 + (self.seed * 1_000_003 + index) % (2**31 - 1)
        return parameters

    def _give_up(self, count: int) -> None:
        if self.store.has_success:
            return
        first = self.store.outcomes[0]
        at = ", ".join(f"{name}={value}" for name, value in self._parameters(0).items())
        raise SimulatorError(
            f"The first {count} runs all failed, so no more were started. Mend the simulator, or "
            f"raise patience= if most runs are meant to fail. The first, at {at}, {first.reason}\n"
            f"{first.log[-3000:]}"
        )
