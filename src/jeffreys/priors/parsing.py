"""Priors from text such as ``normal(0, 5)``, and from whatever else users give."""

import ast
import inspect
import math
import re
from typing import Any

import numpy as np
import scipy

from jeffreys.errors import PriorError, did_you_mean
from jeffreys.formulas import FUNCTIONS
from jeffreys.priors.arguments import Argument
from jeffreys.priors.base import Prior
from jeffreys.priors.boxes import IMPROPER, Integer, LogUniform, Uniform
from jeffreys.priors.families import Exponential, HalfCauchy, HalfNormal, LogNormal, Normal
from jeffreys.priors.foreign import from_family, from_scipy
from jeffreys.priors.shapes import Beta, Gamma
from jeffreys.priors.truncated import Truncated
from jeffreys.priors.vectors import Dirichlet, MultivariateNormal, Ordered

MAX_LENGTH = 10_000_000
MAX_NESTING = 10

_KINDS: dict[str, type[Prior]] = {
    kind.__name__.lower(): kind
    for kind in (
        *(Uniform, LogUniform, Integer, Normal, LogNormal, HalfNormal, HalfCauchy, Exponential),
        *(Gamma, Beta, Truncated, MultivariateNormal, Dirichlet, Ordered),
    )
} | {"gaussian": Normal}
_CALL = re.compile(r"(scipy\.(?:stats\.)?)?([A-Za-z][\w-]*)\s*\((.*)\)", re.DOTALL)
_KEYWORD = re.compile(r"(\w+)\s*=(?!=)(.*)", re.DOTALL)
_MARK = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*'|`[^`]*`|[()\[\],"'`]""")
_QUOTED = re.compile(r""""[^"]*"|'[^']*'""")
_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]{1,2})?")
_EXAMPLE = "Write a distribution, such as normal(0, 5) or uniform(0, 1), or a number to fix it."


def as_prior(given: Any) -> Prior | float:
    """A prior, or a fixed value, from a prior, a number, text or a SciPy distribution."""
    if isinstance(given, Prior):
        return given
    if isinstance(given, str):
        return parse_prior(given)
    if isinstance(given, int | float | np.number | np.ndarray) and np.ndim(given) == 0:
        return _fixed(given)
    # SciPy does not export the classes of its frozen distributions.
    if isinstance(given, type(scipy.stats.multivariate_normal())):
        return MultivariateNormal(given.mean, given.cov)
    if isinstance(given, type(scipy.stats.dirichlet([1, 1]))):
        return Dirichlet(given.alpha)
    if (prior := from_scipy(given)) is None:
        raise PriorError(
            f"{given!r} is not a prior. Give a distribution, such as Uniform(0, 1) for a range, "
            "or one number to fix the parameter."
        )
    return prior


def parse_prior(text: str) -> Prior | float:
    """The prior that `text` describes, or the number at which it fixes a parameter."""
    try:
        if len(text) > MAX_LENGTH:
            raise PriorError(f"It is longer than the limit of {MAX_LENGTH:,} characters.")
        return _read(text.strip(), 0)
    except PriorError as error:
        brief = text if len(text) <= 120 else text[:117] + "…"
        raise PriorError(f"Cannot use the prior {brief!r}. {error}") from None


def _fixed(given: Any) -> float:
    argument = Argument(given)
    if argument.names or not math.isfinite(argument.given):
        raise PriorError(f"It is neither a distribution nor a finite number. {_EXAMPLE}")
    return argument.given


def _read(text: str, depth: int) -> Prior | float:
    if depth > MAX_NESTING:
        raise PriorError(f"Priors may be nested {MAX_NESTING} deep at most.")
    if text.lower().removesuffix("()") in ("flat", "improper", "uniform"):
        raise PriorError(f"{IMPROPER}.")
    call = _CALL.fullmatch(text)
    if call is None or (call[2] in FUNCTIONS and call[2] not in _KINDS):
        return _fixed(text)
    prefix, name, inside = call.groups()
    kind = None if prefix else _KINDS.get(re.sub("[-_]", "", name.lower()))
    family = None if kind else _scipy_family(name)
    positional: list[Any] = []
    named: dict[str, Any] = {}
    for key, value in split_arguments(inside):
        role = key or _role(kind, len(positional))
        read = _read(value, depth + 1) if role == "prior" else _value(role, value)
        if key:
            named[key] = read
        else:
            positional.append(read)
    if kind is None:
        _refuse_lone_shift(family, positional, named)
        return from_family(family, positional, named)
    signature = inspect.signature(kind)
    try:
        signature.bind(*positional, **named)
    except TypeError as error:
        raise PriorError(f"{name} takes ({', '.join(signature.parameters)}): {error}.") from None
    return kind(*positional, **named)


def split_arguments(text: str) -> list[tuple[str | None, str]]:
    """The arguments between a call's brackets, each with its name if it has one."""
    arguments: list[tuple[str | None, str]] = []
    names: set[str] = set()
    for part in _split(text):
        keyword = _KEYWORD.fullmatch(part)
        key, value = (keyword[1], keyword[2].strip()) if keyword else (None, part)
        if key in names or (key is None and names):
            raise PriorError("Give each argument once, with the named ones last.")
        names.update([key] if key else [])
        arguments.append((key, value))
    return arguments


def _scipy_family(name: str) -> Any:
    families = {
        key: value
        for key, value in vars(scipy.stats).items()
        if isinstance(value, scipy.stats.rv_continuous | scipy.stats.rv_discrete)
    }
    if name.lower() not in families:
        hint = did_you_mean(name, [*_KINDS, *families])
        raise PriorError(f"No distribution is called {name!r}, here or in SciPy. {hint}")
    return families[name.lower()]


def _refuse_lone_shift(family: Any, positional: list[Any], named: dict[str, Any]) -> None:
    """Nearly everyone who writes ``rayleigh(0.2)`` means a scale, where SciPy sees a shift."""
    is_continuous = isinstance(family, scipy.stats.rv_continuous)
    if is_continuous and len(positional) == family.numargs + 1 and "scale" not in named:
        if family.name == "vonmises":  # its scale is its period, which nobody means to change
            return
        raise PriorError(
            f"SciPy's {family.name} would take {positional[-1]} for a shift, not for a width. "
            "Say which is meant, with loc= or scale=."
        )


def _role(kind: type[Prior] | None, position: int) -> str | None:
    names = list(inspect.signature(kind).parameters) if kind else []
    return names[position] if position < len(names) else None


def _value(role: str | None, text: str) -> Any:
    if role == "periodic":
        return {"true": True, "false": False}.get(text.lower(), text)
    if role == "size":
        return int(text) if re.fullmatch("[0-9]{1,15}", text) else text
    if role == "labels":
        return [_label(part) for part in _split(text[1:-1])] if _is_list(text) else text
    return read_cells(text)


def _is_list(text: str) -> bool:
    return text.startswith("[") and text.endswith("]")


def _label(text: str) -> Any:
    """A number, a quoted string, or a bare word."""
    if text.isidentifier():
        return text
    try:
        return ast.literal_eval(text)
    except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
        raise PriorError(f"The label {text} needs quotes around it.") from None


def read_cells(text: str, depth: int = 0) -> Any:
    """A number, a formula's text, or lists of them."""
    if _is_list(text) and depth < 2:
        return [read_cells(part, depth + 1) for part in _split(text[1:-1])]
    if _NUMBER.fullmatch(text):
        return float(text)
    return text[1:-1] if _QUOTED.fullmatch(text) else text


def _split(text: str) -> list[str]:
    """The parts between the commas that are outside every bracket and quotation."""
    parts, start, depth = [], 0, 0
    for match in _MARK.finditer(text):
        mark = match.group()
        depth += (mark in ("(", "[")) - (mark in (")", "]"))
        if depth < 0 or mark in ("'", '"', "`"):
            raise PriorError("Its brackets or quotes do not pair up.")
        if mark == "," and depth == 0:
            parts.append(text[start : match.start()].strip())
            start = match.end()
    if depth:
        raise PriorError("Its brackets do not pair up.")
    last = text[start:].strip()
    return [*parts, last] if last else parts
