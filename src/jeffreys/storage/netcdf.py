"""The file format: netCDF-4, with ArviZ's groups for other tools and one group for our own use.

The group ``jeffreys`` holds the whole result as bytes: a JSON document, its arrays, and a
SHA-256 digest of every variable in the file. The root attribute ``jeffreys_format`` is the version.
"""

import io
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import lazy_loader
import numpy as np

from .. import __version__
from ..arrays import Array, checksum
from ..errors import JeffreysError, StorageError
from .atomic import FilePath, atomic_path
from .packing import Check, Packer, Place, Unpacker, function_names

h5netcdf = lazy_loader.load("h5netcdf")
h5py = lazy_loader.load("h5py")

FORMAT = 1
_DIGEST = "jeffreys/digest"
_FAULTS = (OSError, LookupError, ValueError, TypeError, RuntimeError)


class Variable(NamedTuple):
    """An array of numbers for other tools to read, with a name for each of its dimensions."""

    dims: tuple[str, ...]
    values: Array


type Groups = Mapping[str, Mapping[str, Variable]]


@dataclass(frozen=True)
class Saved:
    """The contents of a file that has passed its checks."""

    path: Path
    kind: str
    packages: list[str]
    _document: Any = field(repr=False)
    _arrays: bytes = field(repr=False)

    def functions(self) -> dict[Place, str]:
        """The names of the Python functions that were left out, by their places."""
        return function_names(self._document)

    def unpack(
        self,
        hint: Any = None,
        functions: Mapping[Place, Callable[..., Any]] | None = None,
        check: Check | None = None,
    ) -> Any:
        """What was saved. `hint` is its type; plain containers and arrays need none."""
        try:
            return Unpacker(io.BytesIO(self._arrays), functions or {}, check).unpack(
                self._document, hint
            )
        except StorageError:
            raise
        except (*_FAULTS, JeffreysError) as error:
            raise StorageError(
                f"{self.path} does not hold a {self.kind} that jeffreys {__version__} can use "
                f"({error}). Open it with the version that wrote it, or compute it again."
            ) from error


class Savable:
    """A result that `save` writes and `jf.load` opens. See `packing` for what it may hold."""

    def save(self, path: FilePath) -> None:
        """Write a netCDF file, which `jf.load` opens."""
        save(path, type(self).__name__.lower(), self, self.netcdf_groups())

    def netcdf_groups(self) -> Groups:
        """Arrays for other tools to find in the file."""
        return {}

    def check_functions(self) -> None:
        """Raise StorageError if the Python functions handed to `jf.load` are not those saved."""


def save(
    path: FilePath, kind: str, value: Any, groups: Groups | None = None, hint: Any = None
) -> None:
    """Write `value` atomically. `groups` are extra arrays for ArviZ and xarray to find.

    `hint` is the type to unpack it with, which a plain container of our objects must state.
    """
    packer = Packer()
    packed = packer.pack(value, hint or type(value))
    described = {"kind": kind, "packages": sorted(packer.packages), "value": packed}
    document = json.dumps(described).encode()
    own = {"document": _bytes("document", document), "arrays": _bytes("arrays", packer.arrays)}
    groups = {**(groups or {}), "jeffreys": own}
    with atomic_path(path) as scratch:
        with h5netcdf.File(scratch, "w") as file:
            file.attrs.update(
                jeffreys_format=FORMAT,
                jeffreys_kind=kind,
                inference_library="jeffreys",
                inference_library_version=__version__,
            )
            for group, variables in groups.items():
                for name, (dims, values) in variables.items():
                    file.create_variable(f"{group}/{name}", dims, data=values)
        # Taken from the file, since netCDF renames a variable that has a dimension's name.
        dims, digest = _bytes("digest", _digest(_contents(scratch)))
        with h5netcdf.File(scratch, "a") as file:
            file.create_variable(_DIGEST, dims, data=digest)


def read(path: FilePath, kind: str | None = None) -> Saved:
    """Open a saved file and check its version, its digest and, if given, its kind."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise StorageError(f"There is no file {path}. Check the name and the working folder.")
    try:
        contents = _contents(path)
        if contents.pop(_DIGEST).tobytes() != _digest(contents):
            raise ValueError("its contents do not match their checksum")
        document = json.loads(contents["jeffreys/document"].tobytes())
        arrays = contents["jeffreys/arrays"].tobytes()
        saved = Saved(path, document["kind"], document["packages"], document["value"], arrays)
    except _FAULTS as error:
        raise StorageError(
            f"{path} is damaged, unreadable or not a jeffreys file ({error}). "
            "Restore it from a copy, or compute the result again."
        ) from error
    if kind not in (None, saved.kind):
        raise StorageError(f"{path} holds a {saved.kind}, not a {kind}. Give another file.")
    return saved


def _contents(path: Path) -> dict[str, Array]:
    """Every variable of the file, by its path."""
    with h5py.File(path, "r", locking=False) as file:
        if "jeffreys_format" not in file.attrs:
            raise ValueError("it has no format version")
        if (version := int(np.squeeze(file.attrs["jeffreys_format"]))) > FORMAT:
            raise StorageError(
                f"{path} is in format {version}, which is newer than the format {FORMAT} that "
                f"jeffreys {__version__} reads. Upgrade jeffreys to open it."
            )
        names: list[str] = []
        file.visit(names.append)
        datasets = {name: file[name] for name in names if isinstance(file[name], h5py.Dataset)}
        # netCDF keeps each dimension as a dataset with nothing in it.
        return {name: data[...] for name, data in datasets.items() if data.id.get_storage_size()}


def _digest(contents: Mapping[str, Array]) -> bytes:
    names = sorted(name for name, values in contents.items() if values.size)
    return bytes.fromhex(checksum(*names, *(contents[name] for name in names)))


def _bytes(name: str, content: bytes | io.BytesIO) -> Variable:
    raw = content if isinstance(content, bytes) else content.getbuffer()
    return Variable((f"{name}_byte",), np.frombuffer(raw or b"\0", np.uint8))
