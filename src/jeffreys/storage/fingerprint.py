"""Tell whether a function is the one seen before, with no need of its source file.

A fingerprint covers the bytecode of the function and of the user's other functions that it
reaches, and the values that they read from closures, defaults, globals and objects. It leaves out
comments, names of files, the insides of installed libraries, and what the code itself writes to
(counters, caches, buffers). Files that the function opens are not seen.
"""

import ctypes
import dis
import functools
import hashlib
import os
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from .atomic import FilePath

MOST_DEPTH = 60
MUTATORS = {"add", "append", "appendleft", "clear", "extend", "insert", "pop", "put", "setdefault"}
MUTATORS |= {"fill", "popleft", "remove", "update"}
PLAIN = (type(None), type(...), bool, int, float, complex, str, bytes, range, Path)
CHANGING = (Iterator, np.random.Generator, np.random.RandomState, type(os.environ))
LIBRARIES = (
    sysconfig.get_path("stdlib"),
    *site.getsitepackages(),
    site.getusersitepackages(),
    str(Path(__file__).parents[1]) + os.sep,
    "<frozen",
)


def fingerprint(function: Any) -> dict[str, str]:
    """A digest for each part of a function, under a name that a message can use."""
    survey = _Walk(set())
    survey.parts(function)
    return _Walk(survey.written).parts(function)


def changes(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """The names of the parts in which two fingerprints differ."""
    return [name for name in {**before, **now} if before.get(name) != now.get(name)]


def file_digest(path: FilePath) -> str:
    """A digest of a file's contents."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class _Walk:
    """Digests of objects. `written` holds (id of an owner, key), or (id, None) for all of it."""

    def __init__(self, written: set[tuple[int, str | None]]) -> None:
        self.written = written
        self.seen: dict[int, tuple[Any, str]] = {}
        self.depth = 0

    def parts(self, function: Any) -> dict[str, str]:
        if not isinstance(function, FunctionType) or _is_library(function):
            return {"its code or state": self.digest(function)}
        self.seen[id(function)] = function, "itself"
        return {name: self.digest(part) for name, part in self._function(function).items()}

    def digest(self, value: Any) -> str:
        if isinstance(value, PLAIN):
            return _hash(repr(value.item() if isinstance(value, np.generic) else value))
        if id(value) not in self.seen:
            if (id(value), None) in self.written or self.depth > MOST_DEPTH:
                return "unwatched"
            self.seen[id(value)] = value, "a cycle"  # the reference keeps the id from being reused
            self.depth += 1
            self.seen[id(value)] = value, _hash(" ".join(self._pieces(value)))
            self.depth -= 1
        return self.seen[id(value)][1]

    def _pieces(self, value: Any) -> Iterable[str]:
        if type(value) is np.ndarray and not value.dtype.hasobject:
            raw = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
            return [str(value.dtype), str(value.shape), hashlib.sha256(raw.data).hexdigest()]
        if isinstance(value, dict):
            return map(self.digest, self._unwritten(value).items())
        if isinstance(value, set | frozenset):
            return sorted(map(self.digest, value))
        if isinstance(value, list | tuple):
            return map(self.digest, value)
        if isinstance(value, CodeType):
            steps = [(step.opname, step.argval) for step in dis.get_instructions(value)]
            return [self.digest((steps, value.co_varnames[: value.co_argcount]))]
        return [self.digest(self._essence(value))]

    def _essence(self, value: Any) -> Any:
        """What stands for an object that is no plain container."""
        if isinstance(value, ModuleType):
            file = getattr(value, "__file__", None) or ".py"
            compiled = not file.endswith(".py") and not _is_library(value) and Path(file).is_file()
            return file_digest(file) if compiled else value.__name__
        if isinstance(value, ctypes.CDLL):
            return file_digest(value._name) if Path(str(value._name)).is_file() else value._name
        if isinstance(value, FunctionType):
            if _is_library(value):  # perhaps a library's wrapper around the user's function
                return value.__qualname__, vars(value).get("__wrapped__"), _closure(value)
            return self._function(value)
        if isinstance(value, MethodType):
            self._note_writes(value.__func__, value.__self__)
            return value.__func__, value.__self__
        if isinstance(value, type):
            return value.__name__ if _is_library(value) else (_members(value), value.__bases__)
        if isinstance(value, property):
            return value.fget
        if isinstance(value, CHANGING):
            return type(value)
        try:
            return getattr(value, "__wrapped__", None) or self._instance(value)
        except Exception:  # a lock, an open file, a handle into compiled code
            return type(value)

    def _instance(self, value: Any) -> Any:
        kind = type(value)
        if not _is_library(kind):
            for base in kind.__mro__:
                for name, member in vars(base).items():
                    if name not in ("__init__", "__post_init__", "__setstate__"):
                        self._note_writes(member, value)
        for name in getattr(value, "__dict__", ()):
            if isinstance(getattr(kind, name, None), functools.cached_property | property):
                self.written.add((id(value), name))
        if isinstance(value, np.ufunc):
            return value.__name__
        reduced = value.__reduce_ex__(4)
        if isinstance(reduced, str):
            return reduced
        parts = [list(part) if isinstance(part, Iterator) else part for part in reduced]
        return [self._unwritten(part, value) if isinstance(part, dict) else part for part in parts]

    def _unwritten(self, entries: dict[Any, Any], owner: Any = None) -> dict[Any, Any]:
        key = id(entries if owner is None else owner)
        return {name: entry for name, entry in entries.items() if (key, name) not in self.written}

    def _function(self, function: FunctionType) -> dict[str, Any]:
        self._note_writes(function)
        code = function.__code__
        parts = {
            "its code": code,
            "its defaults": (function.__defaults__, function.__kwdefaults__),
        }
        steps = list(_steps(code))
        attributes = sorted({step.argval for step in steps if step.opname in _ATTRIBUTE_LOADS})
        for name, (value, home) in _outer_names(function).items():
            if (id(home), name) in self.written:
                continue
            parts[f"`{name}`"] = value
            is_module = isinstance(value, ModuleType)
            if (is_module or isinstance(value, FunctionType)) and not _is_library(value):
                known = self._unwritten(vars(value), value)
                parts |= {f"`{name}.{key}`": known[key] for key in attributes if key in known}
        return parts

    def _note_writes(self, function: Any, instance: Any = None) -> None:
        """Add to `written` what a function, or a method of `instance`, assigns to or mutates."""
        if not isinstance(function, FunctionType) or _is_library(function):
            return
        code, outer = function.__code__, _outer_names(function)
        roots = {name: value for name, (value, _) in outer.items()}
        arguments = code.co_varnames[: code.co_argcount]
        roots |= zip(reversed(arguments), reversed(function.__defaults__ or ()), strict=False)
        if instance is not None and arguments:
            roots[arguments[0]] = instance
        steps = list(_steps(code))
        for step in steps:
            if step.opname in ("STORE_GLOBAL", "STORE_DEREF") and step.argval in outer:
                self.written.add((id(outer[step.argval][1]), step.argval))
            elif step.opname in ("STORE_ATTR", "STORE_SUBSCR", "STORE_SLICE") or (
                step.opname in _ATTRIBUTE_LOADS and step.argval in MUTATORS
            ):
                owner, key = _target(step, steps, roots)
                if key is not None or not isinstance(owner, (*PLAIN, ModuleType)):
                    self.written.add((id(owner), key))


_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")


def _target(
    write: dis.Instruction, steps: list[dis.Instruction], roots: Mapping[str, Any]
) -> tuple[Any, str | None]:
    """The object that ``a.b[k] = …``, ``a.b.c = …`` or ``a.b.append`` changes, and at which key."""
    line, start, end = _span(write)
    inside = [s for s in steps if _span(s)[0] == line and start <= _span(s)[1] <= _span(s)[2] < end]
    # The steps that build `a.b` are those whose text starts where the assignment's does.
    chain = [step for step in inside if _span(step)[1] == start and "LOAD" in step.opname]
    if chain and _is_pair(chain[0]):  # `a` and the start of a key that is no constant
        return roots.get(chain[0].argval[0]), None
    names = [step.argval for step in chain]
    before = steps[steps.index(inside[0] if inside else write) - 1]
    if _is_pair(before) and (not chain or chain[0].opname in _ATTRIBUTE_LOADS):
        names.insert(0, before.argval[1])
    owner = roots.get(names[0]) if names else None
    for name in names[1:]:
        owner = getattr(owner, "__dict__", {}).get(name)
    if owner is not None and write.opname == "STORE_ATTR":
        return owner, write.argval
    rest = inside[len(chain) :]
    if isinstance(owner, dict) and rest and rest[0].opname in ("LOAD_CONST", "LOAD_SMALL_INT"):
        return owner, rest[0].argval
    return owner, None


def _is_pair(step: dis.Instruction) -> bool:
    """Two steps on local names are one, which has the position of the first."""
    return "FAST" in step.opname and isinstance(step.argval, tuple)


def _span(step: dis.Instruction) -> tuple[int, int, int]:
    at = step.positions or dis.Positions()
    return at.lineno or 0, at.col_offset or 0, at.end_col_offset or 0


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    """The instructions of some code, and of the functions and comprehensions inside it."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _steps(constant)


def _outer_names(function: FunctionType) -> dict[str, tuple[Any, Any]]:
    """The value of each global or enclosed name that a function uses, and what holds it."""
    scope = function.__globals__
    used = [step.argval for step in _steps(function.__code__) if "GLOBAL" in step.opname]
    names: dict[str, tuple[Any, Any]] = {
        name: (scope[name], scope) for name in used if name in scope
    }
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            names[name] = cell.cell_contents, cell
        except ValueError:  # not yet assigned
            continue
    return names


def _closure(function: FunctionType) -> list[Any]:
    free = function.__code__.co_freevars
    return [value for name, (value, _) in _outer_names(function).items() if name in free]


def _members(kind: type) -> dict[str, Any]:
    return {
        name: member
        for name, member in vars(kind).items()
        if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_"))
    }


def _is_library(thing: FunctionType | ModuleType | type) -> bool:
    if isinstance(thing, FunctionType):
        return thing.__code__.co_filename.startswith(LIBRARIES)
    name = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__
    file = getattr(sys.modules.get(name), "__file__", None) or ""
    return name != "__main__" and (name in sys.builtin_module_names or file.startswith(LIBRARIES))


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]
