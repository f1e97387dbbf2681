"""Check what the user says of the candidates. Errors left out are the data's, if that is clear."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jeffreys.arrays import Array
from jeffreys.data import Data, Inputs, StatedErrors, as_column, as_numbers
from jeffreys.data.columns import require
from jeffreys.data.units import errors_in_unit, in_unit, setting_in_unit
from jeffreys.errors import DataError, OptionError
from jeffreys.planning.candidates import Candidates

GRID = 201  # candidates in a range
ERRORS = ("sigma", "sigma_low", "sigma_high")


def as_inputs(points: Any, data: Data | None) -> Inputs:
    """Points in the form that the data's x had, if there are data."""
    return data.inputs.like(points) if data else Inputs.of(points)


def _places(points: Any, between: Any, data: Data | None) -> Inputs:
    if isinstance(points, Inputs):
        return points
    if between is not None:
        unit = data.inputs.unit("x") if data else None
        ends = as_numbers(in_unit(between, unit, "between"), "between")
        if points is not None:
            raise OptionError("Give either candidates or between=, not both.")
        if ends.shape != (2,) or not -np.inf < ends[0] < ends[1] < np.inf:
            raise OptionError(f"between is {between!r}. Give (low, high), with low below high.")
        points = np.linspace(ends[0], ends[1], GRID)
    if points is None and data is not None:
        return data.inputs
    columns = list(points.values()) if isinstance(points, Mapping) else [points]
    if points is None or not columns or any(getattr(c, "ndim", 1) and _empty(c) for c in columns):
        raise OptionError(
            "There are no candidates. Give the x that could be measured, or between=."
        )
    return as_inputs(points, data)


def _empty(column: Any) -> bool:
    return hasattr(column, "__len__") and len(column) == 0


def _column(inputs: Inputs, column: str, name: str, y_unit: str | None) -> Array:
    own = inputs.unit(column)
    return setting_in_unit(name, inputs.column(column), own, y_unit, inputs.unit("x"))


def _positive(values: Any, name: str, size: int) -> Array:
    column = as_column(values, name, size)
    require(np.isfinite(column) & (column > 0), column, name, "Give a positive number.")
    return column


def _systematics(cov: Any, sigma: Array | None, size: int) -> Array:
    """A checked covariance. It may be singular if `sigma` makes up for that."""
    total = StatedErrors.of(size, sigma, cov).covariance.matrix(size)
    if sigma is None:
        return total
    shared = np.atleast_2d(as_numbers(cov, "cov"))
    shared = (shared + shared.T) / 2
    if np.linalg.eigvalsh(shared / np.sqrt(np.outer(*[total.diagonal()] * 2)))[0] < -1e-6 * size:
        raise DataError("cov is not positive semi-definite, so it is no covariance. Check it.")
    return shared


def _like_the_data(data: Data, inputs: Inputs, given: Mapping[str, Any]) -> dict[str, Any]:
    """The data's errors: row by row at their own points, and elsewhere if all rows agree."""
    errors = data.errors
    if errors.cov is not None:
        raise OptionError(
            "The data's errors are correlated, so those of a new measurement are unknown. Give "
            "sigma=, and cov= for what new measurements share."
        )
    theirs = zip(
        (*ERRORS, "sigma_x"), (errors.sigma, errors.low, errors.high, errors.x), strict=True
    )
    found = {name: column for name, column in theirs if column is not None and name not in given}
    if inputs is data.inputs:
        return found
    if uneven := [name for name, column in found.items() if np.ptp(column) > 0]:
        raise OptionError(
            "The data's errors differ from row to row, so a new measurement's is unknown. "
            f"Give {'=, '.join(uneven)}=."
        )
    return {name: column[0] for name, column in found.items()}


def _window(given: Mapping[str, Any], unit: str | None, size: int) -> Array | None:
    ends = []
    for name, none in (("detection_limit", -np.inf), ("saturation", np.inf)):
        column = as_column(in_unit(given.get(name, none), unit, name), name, size)
        remedy = f"Give a number, or {none} for a candidate that has none."
        require(np.isfinite(column) | (column == none), column, name, remedy)
        ends.append(column)
    require(ends[0] < ends[1], ends[0], "detection_limit", "It must be below the saturation.")
    return np.column_stack(ends) if np.isfinite(np.array(ends)).any() else None


def _errors_in_x(sigma_x: Any, inputs: Inputs) -> Array | None:
    places = Data(inputs.x, np.zeros(inputs.size), sigma_x=sigma_x, x_unit=inputs.unit("x"))
    return places.errors.x if np.any(places.errors.x) else None


def offered(
    points: Any, between: Any, data: Data | None, said: Mapping[str, Any], settings: dict[str, Any]
) -> Candidates:
    """`said` holds the arguments of `design` that describe each candidate, by their names."""
    inputs = _places(points, between, data)
    size, unit = inputs.size, data.y_unit if data else None
    given = {
        name: _column(inputs, value, name, unit) if isinstance(value, str) else value
        for name, value in said.items()
        if value is not None
    }
    if data and not given.keys() & {*ERRORS, "cov"}:
        given |= _like_the_data(data, inputs, given)
    sigma, low, high = (
        _positive(errors_in_unit(given[name], unit, name), name, size) if name in given else None
        for name in ERRORS
    )
    cov, window = errors_in_unit(given.get("cov"), unit, "cov", power=2), _window(given, unit, size)
    if low is not None or high is not None:
        StatedErrors.of(size, sigma, cov, low, high)  # refuses one side alone, and other kinds
    if cov is not None and window is not None:
        raise OptionError(
            "Limits cannot be combined with cov. Make each shared error a parameter of the model."
        )
    for name, value in settings.items():
        if np.ndim(value) and not isinstance(value[0], str):
            settings[name] = as_column(value, name, size) if np.ndim(value) == 1 else value
    return Candidates(
        inputs,
        sigma,
        None if cov is None else _systematics(cov, sigma, size),
        _positive(given.get("cost", 1), "cost", size),
        settings,
        low,
        high,
        _errors_in_x(given["sigma_x"], inputs) if "sigma_x" in given else None,
        window,
        unit,
    )
