"""Turn a result into JSON and array bytes, and back, without running any code from the file.

An object is stored as the arguments of its constructor, read from the attributes of the same
names, or given by its method ``saved_arguments()``. If it has ``saved_form()``, what that returns
is stored in its place. On the way back the constructor's type hints say which classes may stand in
each place; the file only chooses among those.
"""

import hashlib
import inspect
import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import PurePath
from typing import Any, TypeAliasType, get_args, get_origin, get_type_hints

import numpy as np

from ..display import Math
from ..errors import StorageError
from .functions import AbsentFunction, outline

type Place = tuple[Any, ...]
"""The fields, keys and positions that lead from a result to a part of it."""
type Check = Callable[[Any, Place], None]

_SEQUENCES: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}


class Packer:
    """Packs values as JSON, and gathers their arrays in `arrays`, each distinct one once.

    `packages` are those of ours whose classes it met.
    """

    def __init__(self) -> None:
        self.arrays = io.BytesIO()
        self.packages: set[str] = set()
        self._offsets: dict[bytes, int] = {}

    def pack(self, value: Any, hint: Any = None) -> Any:
        """Numbers, text and None stay as they are. Anything else becomes ``[tag, content]``.

        What `Unpacker` would refuse under the same `hint` is refused here, while it still exists.
        """
        if _is_ours(type(value)) and hasattr(value, "saved_form"):
            value = value.saved_form()
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, Math):
            return ["math", value]
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, PurePath):
            return str(value)
        if isinstance(value, np.ndarray):
            return ["array", self._store(value)]
        if isinstance(value, slice):
            return ["slice", [self.pack(part) for part in (value.start, value.stop, value.step)]]
        if _classes(hint).get(type(value).__name__) is type(value):
            return ["object", {"class": type(value).__name__, "fields": self._fields(value)}]
        if isinstance(value, Mapping):
            return ["dict", [[self.pack(k), self.pack(item, hint)] for k, item in value.items()]]
        for tag, sequence in _SEQUENCES.items():
            if isinstance(value, sequence) and not _is_ours(type(value)):
                return [tag, [self.pack(item, hint) for item in value]]
        if callable(value):
            return ["function", outline(value)]
        raise StorageError(
            f"An object of type {type(value).__name__} cannot be saved"
            + (f" in the place of {hint}. " if hint else ". ")
            + "Use numbers, text, arrays or the library's own classes in its place."
        )

    def _fields(self, value: Any) -> dict[str, Any]:
        kind: Any = type(value)
        self.packages.add(kind.__module__.split(".")[1])
        hints = _hints(kind)
        return {name: self.pack(part, hints.get(name)) for name, part in _arguments(value).items()}

    def _store(self, array: np.ndarray) -> int:
        """Where the array starts, in NumPy's own .npy format."""
        if array.dtype.hasobject:
            array = array.astype(str)
        single = io.BytesIO()
        np.lib.format.write_array(single, array, allow_pickle=False)
        digest = hashlib.sha256(single.getbuffer()).digest()
        if digest not in self._offsets:
            self._offsets[digest] = self.arrays.tell()
            self.arrays.write(single.getbuffer())
        return self._offsets[digest]


@dataclass(frozen=True)
class Unpacker:
    """Undoes `Packer`. `check` sees each object once it is built."""

    arrays: io.BytesIO
    functions: Mapping[Place, Callable[..., Any]]
    check: Check | None = None

    def unpack(self, node: Any, hint: Any, place: Place = ()) -> Any:
        """The value again. Any object in it must be of a class that `hint` names."""
        match node:
            case ["array", offset]:
                self.arrays.seek(offset)
                return np.lib.format.read_array(self.arrays, allow_pickle=False)
            case ["math", text]:
                return Math(text)
            case ["slice", parts]:
                return slice(*parts)
            case ["function", stored]:
                return self.functions.get(place, AbsentFunction(**stored))
            case ["dict", items]:
                pairs = ((self.unpack(key, None), item) for key, item in items)
                return {key: self.unpack(item, hint, (*place, key)) for key, item in pairs}
            case ["object", {"class": name, "fields": fields}]:
                if (kind := _classes(hint).get(name)) is None:
                    raise TypeError(f"found a {name} in the place of {hint}")
                hints = _hints(kind)
                given = {k: self.unpack(f, hints.get(k), (*place, k)) for k, f in fields.items()}
                built = kind(**given)
                if self.check:
                    self.check(built, place)
                return built
            case [tag, items]:
                parts = (self.unpack(item, hint, (*place, k)) for k, item in enumerate(items))
                return _SEQUENCES[tag](parts)
        return node


def function_names(node: Any, place: Place = ()) -> dict[Place, str]:
    """The name of each function that was left out of a packed value, by its place."""
    match node:
        case ["function", stored]:
            return {place: stored["name"]}
        case ["dict", items]:
            parts = [(key, item) for key, item in items if not isinstance(key, list)]
        case ["object", {"fields": fields}]:
            parts = list(fields.items())
        case ["list" | "tuple", items]:
            parts = list(enumerate(items))
        case _:
            return {}
    found = (function_names(part, (*place, key)) for key, part in parts)
    return {own: name for names in found for own, name in names.items()}


def _is_ours(kind: type) -> bool:
    return kind.__module__.partition(".")[0] == "jeffreys"


def _arguments(value: Any) -> Mapping[str, Any]:
    if hasattr(value, "saved_arguments"):
        return value.saved_arguments()
    return {name: getattr(value, name) for name in inspect.signature(type(value)).parameters}


@cache
def _hints(kind: Any) -> dict[str, Any]:
    """The types of a constructor's arguments, whether it was written or made from fields."""
    fields = get_type_hints(kind) if hasattr(kind, "__dataclass_fields__") else {}
    return fields | get_type_hints(kind if issubclass(kind, tuple) else kind.__init__)


def _classes(hint: Any) -> dict[str, type]:
    """Our classes that a hint mentions, at any depth, and their subclasses, by name."""
    if isinstance(hint, TypeAliasType):
        return _classes(hint.__value__)
    kind = get_origin(hint) or hint
    found: dict[str, type] = {}
    further = list(get_args(hint))
    if isinstance(kind, type) and _is_ours(kind):
        found[kind.__name__] = kind
        further += kind.__subclasses__()
    for part in further:
        found |= _classes(part)
    return found
