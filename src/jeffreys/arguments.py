"""Checks of the arguments that many public functions share."""

import inspect
from annotationlib import Format
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np

from jeffreys.arrays import Seed
from jeffreys.errors import OptionError

ONE_SIGMA = 0.6826894921370859  # the default level of an interval


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """Its annotations may use names that only a type checker imports."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF)


def whole_number(value: Any, name: str, least: int = 1, most: int | None = None) -> int:
    """A count, with both ends allowed. True and False are not counts."""
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not is_whole or value < least or (most is not None and value > most):
        span = f"from {least}" if most is None else f"from {least} to {most}"
        raise OptionError(f"{name} is {value!r}. Give a whole number {span}.")
    return int(value)


def positive_number(value: Any, name: str) -> float:
    if not (isinstance(value, Real) and 0 < float(value) < np.inf):
        raise OptionError(f"{name} is {value!r}. Give a positive number.")
    return float(value)


def check_level(level: Any) -> None:
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise OptionError(f"level is {level!r}. Give a probability between 0 and 1, such as 0.95.")


def fixed_seed(seed: Seed) -> int:
    """A whole number to record, so that a run without a seed can be repeated too."""
    if seed is None or isinstance(seed, np.random.Generator):
        return int(np.random.default_rng(seed).integers(2**32))
    return whole_number(seed, "seed", least=0)
