"""An external program as a simulator: fill in its input, run it in a folder, read its output."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from jeffreys.arrays import checksum
from jeffreys.campaigns.processes import Child, RunFailed, tail
from jeffreys.errors import SimulatorError, did_you_mean
from jeffreys.storage import FilePath
from jeffreys.storage.fingerprint import file_digest, fingerprint

PLACEHOLDER = re.compile(
    r"\{\{(?P<literal>[^\W\d][^{}\s]*)\}\}"
    r"|\{(?P<name>[^\W\d]\w*)(?:\[(?P<index>\d+)\])?(?::(?P<format>[ +<>]?[\d.]*[deEfFgG]))?\}"
)
NAMED_NUMBER = re.compile(r"(?P<name>[^\W\d][^\s=:,]*)\s*[\s=:,]\s*(?P<number>\S+)")
SCRIPTS = {".C", ".R", ".bash", ".jar", ".jl", ".js", ".lua", ".m", ".pl", ".py", ".sh", ".wls"}


class Program:
    """A simulator that is a command. Each run has an empty folder of its own, and no shell.

    `command` is a list of arguments, and `template` the path of an input file. In both, ``{mass}``
    or ``{mass:12.5f}`` stands for a parameter's value, and ``{seed}`` for the run's own seed. The
    filled template is written as `input`, and is the program's standard input too. `files` are
    linked into each folder. Relative paths start from `base`.

    The outputs are the numbers in the file `output`, or else in standard output: all of them, or
    one `column` (from 0), or lines of ``name = number``. For any other form, `read(folder)` returns
    them. `keep` saves the folders of successful runs in the store, besides those of failed ones.
    """

    def __init__(
        self,
        command: Sequence[FilePath],
        template: FilePath | None = None,
        *,
        input: str = "input.txt",
        output: str | None = None,
        column: int | None = None,
        read: Callable[[Path], Any] | None = None,
        files: Sequence[FilePath] = (),
        keep: bool = False,
        base: FilePath = ".",
    ) -> None:
        if isinstance(command, str | os.PathLike) or not command:
            raise SimulatorError(
                f"The command {command!r} is not a list of arguments. There is no shell to split "
                'it: write ["./model", "input.txt"].'
            )
        for name in filter(None, (input, output)):
            if Path(name).is_absolute() or ".." in Path(name).parts:
                raise SimulatorError(
                    f"{name!r} lies outside the run's own folder, where runs would overwrite each "
                    "other. Give a plain file name."
                )
        base = Path(base).expanduser().absolute()
        first, *rest = map(str, command)
        self.command = [_executable(first, base), *(_located(word, base) for word in rest)]
        self.template = ""
        if template is not None:
            self.template = _existing(template, base).read_bytes().decode(errors="surrogateescape")
        files = [files] if isinstance(files, str | os.PathLike) else files
        self.files = [_existing(file, base) for file in files]
        if clash := {file.name for file in self.files} & {input, output}:
            raise SimulatorError(f"{clash.pop()!r} is written by each run. Take it out of files=.")
        self.input, self.output, self.column = input, output, column
        self.read, self.keep = read, keep

    def __repr__(self) -> str:
        return f"Program({self.command})"

    def __call__(self, **parameters: Any) -> Any:
        """Run it once, and return its outputs."""
        self.parameters(parameters)
        with tempfile.TemporaryDirectory() as folder:
            try:
                return self.run(parameters, Path(folder), None)[0]
            except RunFailed as failure:
                raise SimulatorError(f"The program {failure.reason}.\n{failure.log}") from None

    def parameters(self, available: Collection[str]) -> list[str]:
        """The names that its arguments and template ask for, all of which must be `available`."""
        found = PLACEHOLDER.finditer("\n".join([*self.command[1:], self.template]))
        names = list(dict.fromkeys(match["name"] for match in found if match["name"]))
        for name in names:
            if name not in available:
                raise SimulatorError(
                    f"The program asks for {{{name}}}, which has no prior. "
                    f"{did_you_mean(name, available)} For plain braces, write {{{{{name}}}}}."
                )
        return names

    def fingerprint(self) -> dict[str, str]:
        """What a store compares, to tell whether this is the program that filled it."""
        scripts = [Path(word) for word in self.command[1:] if _is_script(Path(word))]
        files = [file for file in (Path(self.command[0]), *scripts, *self.files) if file.is_file()]
        folders = [folder for folder in self.files if folder.is_dir()]
        words = [Path(word).name if Path(word) in scripts else word for word in self.command[1:]]
        parts = {
            "its arguments": words,
            "its template": (self.template, self.input),
            "how its output is read": (self.output, self.column, self.read),
        }
        digests = {name: "".join(fingerprint(part).values()) for name, part in parts.items()}
        digests |= {f"`{folder.name}`": _folder_digest(folder) for folder in folders}
        return digests | {f"`{file.name}`": file_digest(file) for file in files}

    def run(
        self, parameters: Mapping[str, Any], folder: Path, timeout: float | None
    ) -> tuple[Any, str]:
        """The outputs and the log of one run in an empty `folder`. Raises `RunFailed`."""
        command = [self.command[0], *(fill(word, parameters) for word in self.command[1:])]
        for file in self.files:
            (folder / file.name).symlink_to(file)
        with ExitStack() as stack:
            stdin: Any = subprocess.DEVNULL
            if self.template:
                text = fill(self.template, parameters)
                (folder / self.input).parent.mkdir(parents=True, exist_ok=True)
                (folder / self.input).write_bytes(text.encode(errors="surrogateescape"))
                stdin = stack.enter_context((folder / self.input).open("rb"))
            out, err = (stack.enter_context((folder / n).open("w+b")) for n in ("stdout", "stderr"))
            child = Child(command, cwd=folder, stdin=stdin, stdout=out, stderr=err)
            reason = child.wait(timeout)
            log = tail(out) + tail(err)
        if reason:
            raise RunFailed(reason, log)
        try:
            return self._outputs(folder), log
        except Exception as error:
            raise RunFailed(f"left output that cannot be read: {error}", log) from None

    def _outputs(self, folder: Path) -> Any:
        if self.read is not None:
            return self.read(folder)
        path = folder / (self.output or "stdout")
        if not path.is_file():
            raise ValueError(f"there is no {self.output}")
        return parse_numbers(path.read_text(encoding="utf-8", errors="replace"), self.column)


def fill(text: str, parameters: Mapping[str, Any]) -> str:
    """Text with its placeholders replaced. Without a format, a value keeps every digit."""

    def replacement(match: re.Match[str]) -> str:
        if match["literal"]:
            return "{" + match["literal"] + "}"
        values = np.ravel(parameters[match["name"]]).tolist()
        try:
            chosen = [values[int(match["index"])]] if match["index"] else values
            return " ".join(format(value, match["format"] or "") for value in chosen)
        except (IndexError, ValueError) as error:
            raise SimulatorError(f"Cannot fill in {match[0]}: {error}. Mend it.") from None

    return PLACEHOLDER.sub(replacement, text)


def parse_numbers(text: str, column: int | None = None) -> list[float] | dict[str, float]:
    """The numbers in a program's output. Comments start with # or !; all else must be data."""
    lines = [line for raw in text.splitlines() if (line := re.split("[#!]", raw)[0].strip())]
    rows = [re.split(r"\s*,\s*|\s+", line.rstrip(", ")) for line in lines]
    if column is not None:
        return [_number(row[column]) for row in rows]
    pairs = [match for line in lines if (match := NAMED_NUMBER.fullmatch(line))]
    named = {match["name"]: match["number"] for match in pairs}
    if lines and len(named) == len(lines) and not {"nan", "inf"} & set(map(str.lower, named)):
        return {name: _number(number) for name, number in named.items()}
    return [_number(word) for row in rows for word in row]


def _number(word: str) -> float:
    try:
        # Fortran writes 1.5D+03, and drops the letter from a long exponent: 1.5-103.
        return float(re.sub(r"(?<=[\d.])[dD]|(?<=\d)(?=[+-]\d{3}$)", "e", word))
    except ValueError:
        raise ValueError(f"{word[:40]!r} is not a number") from None


def _folder_digest(folder: Path) -> str:
    files = sorted(p for p in folder.rglob("*") if p.is_file() and "__pycache__" not in p.parts)
    return checksum(*(f"{file.relative_to(folder)} {file_digest(file)}" for file in files))


def _executable(word: str, base: Path) -> str:
    path = base / Path(word).expanduser()
    found = shutil.which(path) if os.sep in word else shutil.which(word) or shutil.which(path)
    if found is None:
        raise SimulatorError(
            f"Cannot find a program {word!r} to run. Check its path, and that it is executable."
        )
    return os.path.abspath(found)


def _is_script(path: Path) -> bool:
    return path.suffix in SCRIPTS and os.path.isfile(path)


def _located(word: str, base: Path) -> str:
    """A script's full path, since the command runs in another folder; other words as they are."""
    return str(base / word) if _is_script(base / word) else word


def _existing(name: FilePath, base: Path) -> Path:
    path = base / Path(name).expanduser()
    if not os.path.exists(path):
        raise SimulatorError(f"There is no file {str(name)[:200]!r} in {base}. Give a file's path.")
    return path
