"""Files hold no code. Of a Python function they keep the name and the names of its arguments."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from inspect import Parameter
from typing import Any, NoReturn

from ..arguments import signature_of
from ..errors import StorageError


class AbsentFunction:
    """Stands for a Python function in a loaded result."""

    def __init__(self, name: str, arguments: Sequence[tuple[str, str, bool]]) -> None:
        self.__name__ = name
        self.__signature__ = inspect.Signature(
            [
                Parameter(
                    argument,
                    getattr(Parameter, kind),
                    default=None if optional else Parameter.empty,
                )
                for argument, kind, optional in arguments
            ]
        )

    def __repr__(self) -> str:
        return f"<function {self.__name__}, not loaded>"

    def __call__(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise StorageError(
            f"This needs the Python function {self.__name__!r}, and a saved file holds no code. "
            "Hand it back: jf.load(path, function=...)."
        )


def outline(function: Callable[..., Any]) -> dict[str, Any]:
    """The arguments of the `AbsentFunction` that would stand for this function."""
    arguments = []
    with suppress(ValueError, TypeError):  # some compiled functions have no signature
        arguments = [
            (argument.name, argument.kind.name, argument.default is not Parameter.empty)
            for argument in signature_of(function).parameters.values()
        ]
    return {"name": getattr(function, "__name__", type(function).__name__), "arguments": arguments}
