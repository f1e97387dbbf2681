"""The user's Python files, and the other files on which their results depend."""

import inspect
import os
import sys
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import cloudpickle

from jeffreys.errors import StudyError, did_you_mean
from jeffreys.storage.fingerprint import file_digest
from jeffreys.storage.watching import files_read, is_users


def _file_of(module: ModuleType) -> str:
    """Read without `getattr`, which would wake a lazy module."""
    return getattr(module, "__dict__", {}).get("__file__") or ""


class UserCode:
    """Loads functions named as ``file.py:name``. Use it as a context, for the length of a study."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.modules: dict[str, ModuleType] = {}
        self.digests: dict[str, str] = {}
        self.opened: set[str] = set()
        self._set_aside: dict[str, ModuleType] = {}

    def __enter__(self) -> Self:
        self._watching = ExitStack()
        self._loaded, self._settings = set(sys.modules), (list(sys.path), sys.dont_write_bytecode)
        return self

    def __exit__(self, *_: object) -> None:
        """Forget the user's modules, so that the next study reads them as they are by then."""
        self._watching.close()
        for name in self._imported():
            del sys.modules[name]
        sys.modules.update(self._set_aside)
        sys.path[:], sys.dont_write_bytecode = self._settings

    def _is_running(self) -> bool:
        """Whether a function from one of the user's files has led to this call."""
        frames = traceback.walk_stack(inspect.currentframe())
        return any(frame.f_code.co_filename in self.modules for frame, _ in frames)

    def _imported(self) -> dict[str, ModuleType]:
        """The modules that the user's files have imported from folders put on the path since."""
        added = Counter(sys.path) - Counter(self._settings[0])
        folders = tuple(os.path.join(os.path.abspath(folder), "") for folder in added)
        return {
            name: module
            for name, module in list(sys.modules.items())
            if name not in self._loaded
            and (file := _file_of(module)).endswith(".py")
            and os.path.abspath(file).startswith(folders)
            and is_users(file)
        }

    def _set_aside_neighbours(self, folder: str) -> None:
        """A notebook may have imported the modules in `folder` before they were last edited."""
        for name in self._loaded & sys.modules.keys():
            file = _file_of(sys.modules[name])
            stem = os.path.join(folder, *name.split("."))
            if file in (f"{stem}.py", os.path.join(stem, "__init__.py")) and is_users(file):
                self._set_aside[name] = sys.modules.pop(name)
                self._loaded.remove(name)

    def _locate(self, reference: str) -> tuple[str, str]:
        file, _, name = reference.rpartition(":")
        if not file.endswith(".py") or not name.isidentifier():
            raise StudyError(f"{reference!r} does not name a function. Write file.py:function.")
        return str((self.folder / Path(file).expanduser()).resolve()), name

    def function(self, reference: str) -> Callable[..., Any]:
        """The function that ``file.py:name`` stands for. Each file is run once."""
        path, name = self._locate(reference)
        if path not in self.modules:
            self._run(path)
        found = {key: value for key, value in vars(self.modules[path]).items() if callable(value)}
        if name not in found:
            raise StudyError(f"{path} has no function {name!r}. {did_you_mean(name, found)}")
        return found[name]

    def digest(self, reference: str) -> str:
        """A digest of the file that holds a function, as it was when it was run."""
        self.function(reference)
        return self.digests[self._locate(reference)[0]]

    def _run(self, path: str) -> None:
        if not os.path.isfile(path):
            raise StudyError(f"There is no file {path}. Paths start from the study file's folder.")
        if not self.modules:  # watching slows all of Python a little, so it starts only now
            self.opened = self._watching.enter_context(files_read(self._is_running))
        source, self.digests[path] = Path(path).read_bytes(), file_digest(path)
        self._set_aside_neighbours(os.path.dirname(path))
        name = f"study_code_{Path(path).stem}"
        while name in sys.modules:
            name += "_"
        module = self.modules[path] = ModuleType(name)
        module.__file__ = path
        sys.modules[module.__name__] = module
        sys.path.insert(0, os.path.dirname(path))
        sys.dont_write_bytecode = True  # a cached module can miss an edit in the same second
        try:
            exec(compile(source, path, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            lines = [
                f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == path
            ]
            place = f"{path}, line {lines[-1]}" if lines else path
            raise StudyError(
                f"{place}: {type(error).__name__}: {error}. Mend the file, so that it imports."
            ) from error
        for imported in self._imported().values():  # a cluster's workers do not have these files
            cloudpickle.register_pickle_by_value(imported)

    def inputs(self) -> dict[str, str]:
        """A digest of each file that the user's code has read or imported so far."""
        imported = (m for m in self._imported().values() if m not in self.modules.values())
        paths = {*map(_source_of, self.opened), *(str(module.__file__) for module in imported)}
        return {path: file_digest(path) for path in sorted(paths) if os.path.isfile(path)}


def _source_of(path: str) -> str:
    """Importing a module that has been compiled opens only its bytecode."""
    folder, name = os.path.split(path)
    if os.path.basename(folder) != "__pycache__":
        return path
    return os.path.join(os.path.dirname(folder), name.partition(".")[0] + ".py")
