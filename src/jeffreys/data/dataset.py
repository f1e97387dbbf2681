"""`Data`: measured values with their positions, errors and origin."""

import copy
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import scipy

from jeffreys.arrays import Array, checksum
from jeffreys.data.columns import as_column, require
from jeffreys.data.inputs import Inputs, with_gaps
from jeffreys.data.stated import StatedErrors
from jeffreys.data.units import conversion, errors_in_unit, in_unit, unit_of
from jeffreys.errors import DataError


def _flags(values: Any, name: str, size: int) -> Array:
    column = as_column(False if values is None else values, name, size)
    require(np.isin(column, (0, 1)), column, name, "Mark each row true or false.")
    return column.astype(bool)


def _require_one_x(inputs: Inputs) -> None:
    columns = list(inputs.x.values()) if isinstance(inputs.x, dict) else [inputs.x]
    x = np.asarray(columns[0])
    if len(columns) > 1 or x.dtype != float or x.size != inputs.size or not np.isfinite(x).all():
        raise DataError("sigma_x needs x to be one column of numbers. Give others as columns=.")


class Data:
    """Measurements, one a row.

    Args:
        x: Positions: (n,), (n, k), a dict of named columns, or None.
        y: The measured values, (n,). A dict of name to value gives x as well.
        sigma: Standard deviations. One number may stand for the column, here and below.
        cov: A covariance, (n, n). Given with `sigma`, the two are added.
        columns: Further columns that formulas and noise settings may name.
        sigma_low, sigma_high: Asymmetric errors, both positive: y +sigma_high −sigma_low.
        sigma_x: Errors in x, which must be one column of numbers.
        upper_limit, lower_limit: True for the rows whose y is a limit.
        confidence: The limits' confidence level. An upper limit that has one needs no error. A
            limit without one is a threshold: the result fell beyond it.
        x_name, y_name, x_unit, y_unit, source: Labels. Astropy quantities bring their own units.
        column_units: The units of named columns, by name.
        notes: Sentences to show with every result, such as which rows were left out.
    """

    def __init__(
        self,
        x: Any = None,
        y: Any = None,
        sigma: Any = None,
        cov: Any = None,
        *,
        columns: Mapping[str, Any] | None = None,
        sigma_low: Any = None,
        sigma_high: Any = None,
        sigma_x: Any = None,
        upper_limit: Any = None,
        lower_limit: Any = None,
        confidence: Any = None,
        x_name: str | None = None,
        y_name: str | None = None,
        x_unit: str | None = None,
        y_unit: str | None = None,
        column_units: Mapping[str, str] | None = None,
        source: str | None = None,
        notes: Sequence[str] = (),
    ) -> None:
        if y is None:
            raise DataError("Data needs measured values: give y, as in Data(x, y) or Data(y=y).")
        if isinstance(y, Mapping) and x is None:
            x, y = list(y), list(y.values())
        self.y_name, self.y_unit, self.source = y_name, y_unit or unit_of(y), source
        self.notes = tuple(notes)
        self.y = as_column(in_unit(y, y_unit, "y"), "y")
        size = len(self.y)
        if size == 0:
            raise DataError("y is empty. Give at least one measurement.")
        require(np.isfinite(self.y), self.y, "y", "Mend that row or leave it out.")
        self.inputs = Inputs.of(
            in_unit(x, x_unit, "x"), size, columns, x_name, x_unit or unit_of(x), column_units
        )
        self.upper_limit = _flags(upper_limit, "upper_limit", size)
        self.lower_limit = _flags(lower_limit, "lower_limit", size)
        both = self.upper_limit & self.lower_limit
        require(~both, self.y, "y", "It is marked as both an upper and a lower limit: choose one.")
        self.confidence = as_column(
            np.nan if confidence is None else confidence, "confidence", size
        )
        level = self.confidence
        valid = np.isnan(level) | ((level > 0.5) & (level < 1)) | ~self.is_limit
        require(valid, level, "confidence", "Give a level between 0.5 and 1, such as 0.95.")
        self.confidence = np.where(self.is_limit, level, np.nan)
        if sigma_x is not None:
            _require_one_x(self.inputs)
            places = self.inputs.column("x").ravel()
            sigma_x = errors_in_unit(sigma_x, self.inputs.unit("x"), "sigma_x", places)
        # Such a limit is as far above its threshold as the threshold is above zero.
        implied = np.where(self.upper_limit & (self.y > 0), self.y / (2 * self._sureness), np.nan)
        if sigma is None and cov is None and sigma_low is None and np.isfinite(implied).all():
            sigma = implied
        self.errors = StatedErrors.of(
            size,
            sigma=errors_in_unit(sigma, self.y_unit, "sigma", self.y),
            cov=errors_in_unit(cov, self.y_unit, "The covariance", self.y, power=2),
            sigma_low=errors_in_unit(sigma_low, self.y_unit, "sigma_low", self.y),
            sigma_high=errors_in_unit(sigma_high, self.y_unit, "sigma_high", self.y),
            sigma_x=sigma_x,
            optional=self.is_limit,
            missing=implied,
            about=self.y,
        )
        if self.is_limit.any():
            self.errors = replace(self.errors, about=self.thresholds)

    def saved_arguments(self) -> dict[str, Any]:
        """The arguments that build these data again."""
        columns = {}
        for name in self.inputs.extra:
            with suppress(DataError):  # a column with bad cells, which no model can have used
                columns[name] = self.inputs.extra[name]
        same = (*_ROW_ARRAYS, "x", "x_name", "y_name", "x_unit", "y_unit", "source", "notes")
        errors = self.errors
        return {name: getattr(self, name) for name in same} | {
            "columns": columns,
            "column_units": dict(self.inputs.units),
            "sigma": errors.sigma,
            "cov": errors.cov,
            "sigma_low": errors.low,
            "sigma_high": errors.high,
            "sigma_x": errors.x,
        }

    def __len__(self) -> int:
        return len(self.y)

    def __repr__(self) -> str:
        return f"Data({len(self)} rows" + (f" from {self.source!r})" if self.source else ")")

    @property
    def x(self) -> Any:
        return self.inputs.x

    @property
    def x_name(self) -> str | None:
        return self.inputs.x_name

    @property
    def x_unit(self) -> str | None:
        return self.inputs.x_unit

    @property
    def sigma(self) -> Array | None:
        """Each row's standard deviation, taken from the covariance if there is one."""
        return self.errors.sigma if self.cov is None else np.sqrt(self.cov.diagonal())

    @property
    def cov(self) -> Array | None:
        return self.errors.cov

    @property
    def is_limit(self) -> Array:
        return self.upper_limit | self.lower_limit

    @property
    def _sureness(self) -> Array:
        """Each limit's confidence in standard deviations, and NaN where there is none."""
        rated = np.flatnonzero(np.isfinite(self.confidence))
        sureness = np.full(len(self), np.nan)
        if len(rated):
            sureness[rated] = scipy.special.ndtri(self.confidence[rated])
        return sureness

    @property
    def thresholds(self) -> Array:
        """y; but for a limit, the value that the result fell beyond.

        A limit at confidence c lies where so extreme a result has the probability 1 − c.
        """
        errors, sigma = self.errors, self.sigma
        if not (errors.given and self.is_limit.any()):
            return self.y
        sides = np.array((errors.high, errors.low) if sigma is None else (sigma, sigma))
        margin = np.nan_to_num(self._sureness * np.where(self.upper_limit, sides[0], sides[1]))
        return self.y + np.where(self.upper_limit, -margin, margin)

    @property
    def checksum(self) -> str:
        """Identifies what an evidence is a density of: the values of y, and which are limits."""
        return checksum(self.y + 0.0, self.upper_limit, self.lower_limit)  # + 0.0 makes −0 into 0

    def with_gaps(self) -> Data:
        """The same data, whose further columns give NaN for an empty cell instead of refusing."""
        changed = copy.copy(self)
        changed.inputs = replace(self.inputs, extra=with_gaps(self.inputs.extra))
        return changed

    def take(self, rows: Any) -> Data:
        """Some of the rows, chosen by position, slice or mask."""
        rows = np.atleast_1d(np.arange(len(self))[rows])
        taken = copy.copy(self)
        taken.inputs, taken.errors = self.inputs.take(rows), self.errors.take(rows)
        for name in _ROW_ARRAYS:
            setattr(taken, name, getattr(self, name)[rows])
        return taken

    def joined(self, more: Data) -> Data:
        """These rows and then `more`, whose errors are independent of theirs."""
        units = [(self.inputs.unit(n), more.inputs.unit(n)) for n in ("x", *self.inputs.names)]
        for mine, theirs in (*units, (self.y_unit, more.y_unit)):
            if mine and theirs and conversion(theirs, mine, differences=False) != 1:
                raise DataError(f"The new data are in {theirs}, the first in {mine}. Convert them.")
        both = copy.copy(self)
        both.inputs = self.inputs.joined(more.inputs)
        both.errors = self.errors.joined(len(self), more.errors, len(more))
        both.notes = self.notes + more.notes
        both.source = " + ".join(dict.fromkeys(filter(None, (self.source, more.source)))) or None
        for name in _ROW_ARRAYS:
            setattr(both, name, np.concatenate([getattr(self, name), getattr(more, name)]))
        return both


_ROW_ARRAYS = ("y", "upper_limit", "lower_limit", "confidence")
