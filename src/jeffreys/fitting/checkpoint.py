"""Save a fit as it goes, by recording what the likelihood returned.

The engine is a function of its seed and of those values alone. A resumed fit therefore starts from
the beginning, is given the recorded values at no cost, and ends as an unbroken one would.
"""

import json
import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np

from jeffreys.arrays import Array, Seed, checksum
from jeffreys.engines import Target
from jeffreys.errors import StorageError
from jeffreys.storage import FilePath
from jeffreys.storage.fingerprint import changes
from jeffreys.storage.journal import Journal, Record, pack_floats, unpack_floats

RECHECKED_POINTS = 8
FIRST_PIECE = 16
PIECE_SECONDS = 2.0


def file_for(model: str, checkpoint: FilePath | None) -> Path | None:
    """Each rival checkpoints to a file of its own, which its name does not spell."""
    if checkpoint is None:
        return None
    path = Path(checkpoint)
    return path.with_name(f"{path.name}.{checksum(model)[:8]}")


class Checkpoint:
    """The journal of one fit, within a ``with`` block.

    `identity` describes the problem, under names that a refusal can show: "the data", "the priors".
    `seed` is the one to run with: the one given, or else the one stored. `replayed` counts the
    calls that the journal answered, and `rechecked` those made to test it.
    """

    def __init__(self, path: FilePath, identity: Mapping[str, str], seed: Seed) -> None:
        self.seed = seed
        self.replayed = self.rechecked = 0
        self._identity = dict(identity)
        self._journal = Journal(path, "checkpoint")
        self._pieces: dict[tuple[str, int], Record] = {}
        self._asked: Counter[str] = Counter()
        self._pace = _Pace()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            records = stack.enter_context(self._journal).records
            if records:
                self._resume(records[0], records[1:])
            else:
                if self.seed is None:
                    self.seed = int(np.random.default_rng().integers(2**63))
                self._journal.append({"identity": self._identity, "seed": _describe(self.seed)})
            self._held = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._held.close()

    def wrap(self, target: Target) -> Target:
        """The same target, answered from the journal where possible, and recorded where not."""
        recorded: dict[str, Any] = {}
        for name in ("log_likelihood", "residuals"):
            if (function := getattr(target, name)) is not None:
                self._recheck(name, function)
                recorded[name] = self._recording(name, function)
        return replace(target, **recorded)

    @property
    def warnings(self) -> list[str]:
        """Once the fit has ended: a remark if most of the journal was of no use to it."""
        unused = sum(piece["shape"][0] for piece in self._pieces.values())
        if unused <= self.replayed:
            return []
        return [
            f"Only {self.replayed} of the checkpoint's {self.replayed + unused} calls could be "
            "reused: other limits, or another machine's rounding, led the fit down another path. "
            "The result is sound, but need not equal the first run's digit for digit."
        ]

    def _resume(self, header: Record, pieces: list[Record]) -> None:
        if "identity" not in header:
            self._refuse("its description of the problem is damaged")
        if changed := changes(header["identity"], self._identity):
            self._refuse(f"these have changed: {', '.join(changed)}")
        if self.seed is None and isinstance(header["seed"], int):
            self.seed = header["seed"]
        if _describe(self.seed) != header["seed"]:
            self._refuse("it was made with another seed")
        for piece in pieces:
            self._pieces[piece["batch"], piece["start"]] = piece
            self._pace.note(piece["shape"][0], piece["seconds"])

    def _refuse(self, cause: str) -> NoReturn:
        raise StorageError(
            f"Cannot resume from {self._journal.path}: {cause}. "
            "Undo the change, or delete the checkpoint to start afresh."
        )

    def _recheck(self, name: str, function: Callable[[Array], Array]) -> None:
        """Call again at a few recorded points, to catch changes that `identity` cannot see."""
        pieces = [piece for piece in self._pieces.values() if piece["of"] == name]
        if not pieces:
            return
        spread = np.unique(np.linspace(0, len(pieces) - 1, RECHECKED_POINTS).round().astype(int))
        chosen = [pieces[index] for index in spread]
        before = np.array([_values(piece)[piece["row"]] for piece in chosen])
        now = function(np.array([unpack_floats(piece["point"]) for piece in chosen]))
        self.rechecked += len(chosen)
        if now.shape != before.shape or not np.allclose(now, before, 1e-11, 1e-7, equal_nan=True):
            self._refuse(
                "the model no longer gives the values recorded there, "
                "so it or a file that it reads has changed, or it is random"
            )

    def _recording(self, name: str, function: Callable[[Array], Array]) -> Callable[[Array], Array]:
        def recording(points: Array) -> Array:
            if not len(points):
                return function(points)
            # A batch asked for twice is evaluated twice: that is how a random likelihood shows.
            digest = checksum(name, points)[:24]
            self._asked[digest] += 1
            batch, start, parts = f"{digest}-{self._asked[digest]}", 0, []
            while start < len(points):
                if piece := self._pieces.pop((batch, start), None):
                    parts.append(_values(piece))
                    self.replayed += len(parts[-1])
                else:
                    where = {"of": name, "batch": batch, "start": start}
                    parts.append(self._record(function, points[start:][: self._pace.rows], where))
                start += len(parts[-1])
            return np.concatenate(parts)

        return recording

    def _record(self, function: Callable[[Array], Array], points: Array, where: Record) -> Array:
        began = time.perf_counter()
        values = function(points)
        seconds = time.perf_counter() - began
        self._pace.note(len(points), seconds)
        row = int(np.isfinite(values).reshape(len(points), -1).all(axis=1).argmax())
        self._journal.append(
            where
            | {"shape": values.shape, "values": pack_floats(values), "seconds": seconds}
            | {"row": row, "point": pack_floats(points[row])}
        )
        return values


class _Pace:
    """How many rows to evaluate between saves, so that a slow batch is saved in pieces."""

    def __init__(self) -> None:
        self.rows = FIRST_PIECE
        self._shortest = np.inf

    def note(self, rows: int, seconds: float) -> None:
        # Workers idle for about one call at the end of a piece, so a piece lasts ten at least.
        self._shortest = min(self._shortest, seconds)
        wanted = max(PIECE_SECONDS, 10 * self._shortest)
        fitting = FIRST_PIECE * max(1, int(rows * wanted / max(seconds, 1e-9) / FIRST_PIECE))
        self.rows = fitting if rows >= self.rows else max(self.rows, fitting)


def _values(piece: Record) -> Array:
    return unpack_floats(piece["values"]).reshape(piece["shape"])


def _describe(seed: Seed) -> int | str | None:
    if isinstance(seed, np.random.Generator):
        return checksum(json.dumps(seed.bit_generator.state, default=np.ndarray.tolist))
    return None if seed is None else int(seed)
