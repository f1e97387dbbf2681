"""Astropy quantities, and units written as text, put in the units of the data."""

import functools
import math
import re
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from jeffreys.arrays import Array
from jeffreys.data.columns import as_column, as_numbers
from jeffreys.errors import DataError

_CELSIUS = r"°C|deg_?C"


def is_percent(unit: str | None) -> bool:
    return unit in ("%", "percent", "pct")


def with_unit(name: str, unit: str | None) -> str:
    """A label such as ``E [MeV]``. A name that is mathematics stays so."""
    return type(name)(f"{name} [{unit}]") if unit else name


def unit_of(values: Any) -> str | None:
    """The unit of an astropy quantity or column. What pandas calls `unit` is something else."""
    unit = getattr(values, "unit", None)
    return (str(unit) or None) if hasattr(unit, "is_equivalent") else None


def column_units(table: Any, names: Iterable[str]) -> list[str | None]:
    """Those of astropy's columns, or those that `read_table` found."""
    stated = getattr(table, "units", None)
    return [stated.get(n) if isinstance(stated, Mapping) else unit_of(table[n]) for n in names]


def in_unit(values: Any, unit: str | None, name: str) -> Any:
    """An astropy quantity or column converted to `unit`. Plain numbers are taken to be in it."""
    if unit is None or unit_of(values) is None:
        return values
    return as_numbers(values, name) * required_factor(values.unit, unit, name)


def errors_in_unit(
    errors: Any, unit: str | None, name: str, about: Array | None = None, power: int = 1
) -> Any:
    """As `in_unit`, for errors; or with `power` 2, for a covariance.

    Errors in percent are shares of the values that they are `about`, unless those are in percent.
    """
    if unit_of(errors) is None:
        return errors
    own = errors.unit if power == 1 else errors.unit**0.5
    if not is_percent(str(own)) or is_percent(unit):
        factor = required_factor(own, unit, name, differences=True) if unit else 1
        return as_numbers(errors, name) * factor**power
    if about is None:
        raise DataError(f"{name} is in percent of values yet to be measured. Give it in y's unit.")
    steps = np.abs(about) / 100
    if power == 1:
        return as_column(errors, name, len(about)) * steps
    matrix = as_numbers(errors, name)
    return matrix * np.outer(steps, steps) if matrix.shape == (len(about),) * 2 else matrix


def setting_in_unit(
    name: str, values: Any, own: str | None, y_unit: str | None, x_unit: str | None
) -> Any:
    """A column in the unit `own`, as the option `name` of new measurements needs it."""
    is_error = name.startswith("sigma")
    if own is None or not (is_error or name in ("detection_limit", "saturation")):
        return values
    unit = x_unit if name == "sigma_x" else y_unit
    if is_error and is_percent(own) and not is_percent(unit):
        raise DataError(f"{name} is in percent. For new measurements, give the errors themselves.")
    return values * required_factor(own, unit, name, is_error) if unit else values


def is_rescaled(own: Any, unit: str) -> bool:
    """Whether the numbers would be others in `unit`, as with km for m, or km/m for 1."""
    return not math.isclose(conversion(own, unit, differences=False) or 1, 1)


def required_factor(unit: Any, target: str, name: str, differences: bool = False) -> float:
    """As `conversion`, but an error if there is no factor."""
    if (factor := conversion(unit, target, differences=differences)) is None:
        raise DataError(
            f"{name} is in {unit}, which does not convert to {target}. Check the units."
        )
    return factor


@functools.lru_cache(maxsize=256)
def conversion(unit: Any, target: str, *, differences: bool) -> float | None:
    """The factor that takes numbers in `unit` to `target`, or None if no factor does.

    `unit` is text, or astropy's. Between scales with different zeros, such as °C and K or dex(g)
    and dex(kg), only `differences` convert. Their factor is positive, since they stand for errors.
    """
    texts = str(unit), target
    if texts[0] == target or all(map(is_percent, texts)):
        return 1.0
    from astropy import units

    is_celsius = [bool(re.fullmatch(_CELSIUS, text)) for text in texts]
    try:
        with warnings.catch_warnings(action="ignore", category=units.UnitsWarning):
            as_text = isinstance(unit, str) or is_celsius[0]
            start = units.Unit(_astropy_spelling(texts[0])) if as_text else unit
            end = units.Unit(_astropy_spelling(target))
        # astropy's `to` on a logarithmic unit gives the image of 1, which is no factor.
        steps = [getattr(scale, "function_unit", scale) for scale in (start, end)]
        factor = float(steps[0].to(steps[1]))
    except ValueError, TypeError:
        return None
    if differences:
        return abs(factor)
    zeros = [getattr(scale, "physical_unit", None) for scale in (start, end)]
    return factor if zeros[0] == zeros[1] and is_celsius[0] == is_celsius[1] else None


def _astropy_spelling(unit: str) -> str:
    unit = re.sub(r"\b([KMGT]?)EV\b", lambda match: match[1].replace("K", "k") + "eV", unit)
    unit = re.sub(r"\b([NPF])B\b", lambda match: match[1].lower() + "b", unit)
    unit = re.sub(r"\b([muµμnpf]?)b\b", r"\1barn", unit)
    unit = re.sub(r"\b(mag|day|count|micron|degree|erg)s\b", r"\1", unit)
    # A step of one degree Celsius is one kelvin.
    return re.sub(_CELSIUS, "K", unit).replace("µ", "u").replace("μ", "u")
