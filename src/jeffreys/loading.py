"""`load`: any saved result, with the user's Python functions handed back and checked."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from jeffreys import storage
from jeffreys.errors import OptionError, StorageError, did_you_mean
from jeffreys.storage import Place, Savable

type Function = Callable[..., Any]

# Each is imported only when a file holds one of its classes.
_PACKAGES = ("fitting", "comparison", "emulation", "campaigns", "mixing", "planning")
_BESIDE_THE_THEORY = {"discrepancy", "derived", "constraints", "transform"}


def load(
    path: storage.FilePath,
    function: Function | Sequence[Function] | Mapping[str, Function] | None = None,
) -> Any:
    """A saved fit, comparison, emulator, mixture, plan or other result. No code in the file is run.

    Formulas and emulators predict at once. A result that used Python functions prints and gives
    its draws without them; to predict, hand them back. They must give the values that were saved.

    Args:
        function: The function; or several, in a list if their names are as they were, or in a dict
            under the name of the function, of its model or of its data set.
    """
    saved = storage.read(path)
    packages = [package for package in _PACKAGES if package in saved.packages]
    if not packages:
        raise StorageError(f"{path} holds a {saved.kind}, not a result. Give a file from save().")
    for package in packages:
        module = importlib.import_module(f"jeffreys.{package}")
        for name in module.__all__:  # a package may put off importing its classes
            getattr(module, name)
    if function is None:
        return saved.unpack(Savable)
    handed = _match(function, saved.functions())

    def check(built: Any, place: Place) -> None:
        if isinstance(built, Savable) and any(own[: len(place)] == place for own in handed):
            built.check_functions()

    return saved.unpack(Savable, handed, check)


def _match(
    given: Function | Sequence[Function] | Mapping[str, Function], stored: Mapping[Place, str]
) -> dict[Place, Function]:
    """Which function goes in which place."""
    # Under a model's name goes its theory, not its discrepancy or a derived quantity.
    theories = [place for place in stored if not _BESIDE_THE_THEORY & set(place)]
    if callable(given) and len({stored[place] for place in theories}) == 1:
        named = [place for place in stored if stored[place] == getattr(given, "__name__", None)]
        return dict.fromkeys(theories if not named or theories[0] in named else named, given)
    if not isinstance(given, Mapping):
        listed: Any = given if isinstance(given, list | tuple) else [given]
        given = {getattr(one, "__name__", type(one).__name__): one for one in listed}
    handed: dict[Place, Function] = {}
    for key, function in given.items():
        if not callable(function):
            raise OptionError(f"function= was given {function!r}. Give the function itself.")
        places = [place for place in theories if key in place]
        places = places or [place for place, name in stored.items() if key in (name, *place)]
        if not places:
            hint = did_you_mean(key, stored.values()) if stored else "It needs none."
            raise StorageError(f"The saved result has no Python function {key!r}. {hint}")
        handed |= dict.fromkeys(places, function)
    return handed
