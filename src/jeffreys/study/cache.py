"""Keep each step's result, and give it back only while all that went into it is unchanged."""

import json
import os
import sys
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jeffreys as jf
from jeffreys import storage
from jeffreys.arrays import checksum
from jeffreys.display import blocks_as_text
from jeffreys.errors import StorageError
from jeffreys.storage.fingerprint import file_digest
from jeffreys.study.code import UserCode

PATIENCE = 3.0  # seconds before a study starts to name its steps


@dataclass(frozen=True)
class Step:
    """A piece of work. `inputs` is all that decides its result, apart from the user's code.

    `functions` are references such as ``file.py:name``, and `after` names the steps that it uses.
    """

    name: str
    inputs: Any
    functions: Sequence[str] = ()
    after: Sequence[Step] = ()

    @property
    def references(self) -> list[str]:
        """Its own functions, and those of the steps before it."""
        return [*self.functions, *(ref for step in self.after for ref in step.references)]


@dataclass
class Cache:
    """The results in `folder`, which is None if nothing is to be kept."""

    folder: Path | None
    code: UserCode
    fresh: bool = False
    reused: list[str] = field(default_factory=list)
    progress: bool = False
    _identities: dict[str, str] = field(default_factory=dict)
    _began: float = field(default_factory=time.monotonic)

    def announce(self, name: str) -> None:
        """Say what comes next, once a study has taken a moment."""
        if self.progress and time.monotonic() - self._began > PATIENCE:
            print(f"{blocks_as_text([name[0].upper() + name[1:]])} ...", file=sys.stderr)

    def key(self, step: Step) -> str:
        """A digest of all that is known, before it runs, to go into a step."""
        sources = [self.code.digest(reference) for reference in step.references]
        earlier = [self._identities.get(s.name) or self.key(s) for s in step.after]
        return checksum(json.dumps([jf.__version__, step.inputs, sources, earlier]))

    def path(self, step: Step, suffix: str) -> Path:
        """A file of the step's own. Users' names do not spell it."""
        assert self.folder is not None
        return self.folder / f"{checksum(step.name)[:16]}{suffix}"

    def result(self, step: Step, compute: Callable[[], Any]) -> Any:
        """The stored result if it still holds, and otherwise a new one."""
        if self.folder is None:
            self.announce(step.name)
            return compute()
        key, saved, record = self.key(step), self.path(step, ".nc"), self.path(step, ".json")
        if not self.fresh and (result := self._stored(step, key)) is not None:
            self.reused.append(step.name)
            self._identities[step.name] = file_digest(saved)
            return result
        self.announce(step.name)
        result = compute()
        if not getattr(result, "reliable", True):  # it may have been cut short by the clock
            self._identities[step.name] = uuid.uuid4().hex
            return result
        result.save(saved, **{"log_likelihood": False} if isinstance(result, jf.Fit) else {})
        self._identities[step.name] = file_digest(saved)
        read = self.code.inputs() if step.references else {}
        storage.write_text(
            record, json.dumps({"key": key, "result": file_digest(saved), "read": read})
        )
        return result

    def _stored(self, step: Step, key: str) -> Any:
        saved = self.path(step, ".nc")
        try:
            record = json.loads(self.path(step, ".json").read_bytes())
            files = {os.fspath(saved): record["result"], **record["read"]}
            if record["key"] != key or any(file_digest(f) != files[f] for f in files):
                return None
            functions = {self.code.function(reference) for reference in step.references}
            held = storage.read(saved).functions().values() if functions else ()
            return jf.load(saved, [f for f in functions if _name(f) in held] or None)
        except OSError, ValueError, KeyError, StorageError:
            return None


def _name(function: Callable[..., Any]) -> str:
    return getattr(function, "__name__", type(function).__name__)
