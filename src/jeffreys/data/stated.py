"""The errors that come with measurements, apart from any noise that a model adds."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import linalg

from jeffreys.arrays import Array
from jeffreys.covariance import Covariance
from jeffreys.data.columns import as_column, as_numbers, require
from jeffreys.errors import DataError


def _positive(
    values: Any, name: str, size: int, optional: Array | bool, missing: Array | float
) -> Array | None:
    if values is None:
        return None
    column = as_column(values, name, size)
    valid = np.isfinite(column) & (column > 0)
    require(valid | optional, column, name, "An error must be positive: mend or leave out the row.")
    return np.where(valid, column, missing)


def _checked_covariance(cov: Any, sigma: Array | None, size: int) -> Array:
    matrix = np.atleast_2d(as_numbers(cov, "The covariance"))
    if matrix.shape != (size, size):
        raise DataError(
            f"The covariance has shape {matrix.shape}, but there are {size} rows. "
            f"Give a {size} × {size} matrix, or give standard deviations as sigma."
        )
    require(np.isfinite(matrix), matrix, "The covariance", "Every element must be finite.")
    if sigma is not None:
        matrix = matrix + np.diag(sigma**2)
    variances = matrix.diagonal()
    remedy = "A covariance must be positive definite: check that variance."
    require(variances > 0, variances, "The covariance's diagonal", remedy)
    correlation = matrix / np.sqrt(variances) / np.sqrt(variances)[:, None]
    lopsided = np.abs(correlation - correlation.T)
    if lopsided.max() > 1e-4:  # more than the rounding of a printed matrix
        i, j = np.unravel_index(lopsided.argmax(), lopsided.shape)
        raise DataError(
            f"The covariance is not symmetric: element ({i}, {j}) is {matrix[i, j]:g} and "
            f"({j}, {i}) is {matrix[j, i]:g}. Give the whole matrix."
        )
    return (matrix + matrix.T) / 2


def _require_positive_definite(covariance: Covariance, size: int) -> None:
    try:
        # The share of each row's variance that the other rows leave unexplained.
        unexplained = 1 / (covariance.factorise(size).precisions() * covariance.variances())
        fault = None if unexplained.min() > 1e-14 else f"row {unexplained.argmin()} repeats others"
    except linalg.LinAlgError as error:
        fault = str(error)
    if fault:
        raise DataError(
            f"The covariance is not positive definite ({fault}). Look for repeated rows or "
            "rounding; if it holds only the systematics, give sigma as well."
        )


@dataclass(frozen=True, eq=False)
class StatedErrors:
    """At most one of: `sigma`; `cov`; `low` with `high`. And `x`, the errors in x.

    `about` holds the values that they were stated for, unless the measurement is yet to be made.
    """

    sigma: Array | None = None
    cov: Array | None = None
    low: Array | None = None
    high: Array | None = None
    x: Array | None = None
    about: Array | None = None

    @classmethod
    def of(
        cls,
        size: int,
        sigma: Any = None,
        cov: Any = None,
        sigma_low: Any = None,
        sigma_high: Any = None,
        sigma_x: Any = None,
        optional: Array | bool = False,
        missing: Array | float = np.nan,
        about: Array | None = None,
    ) -> Self:
        """Check a user's errors. `sigma` given with `cov` is added to its diagonal.

        Rows marked `optional` (limits) may come without an error, and then get `missing`.
        """
        if (sigma_low is None) != (sigma_high is None):
            raise DataError("Asymmetric errors need both sigma_low and sigma_high.")
        if sigma_low is not None and (sigma is not None or cov is not None):
            raise DataError(
                "Asymmetric errors cannot be combined with sigma or cov. Give one kind."
            )
        sigma = _positive(sigma, "sigma", size, optional, missing)
        if cov is not None:
            sigma, cov = None, _checked_covariance(cov, sigma, size)
        if sigma_x is not None:
            sigma_x = as_column(sigma_x, "sigma_x", size)
            valid = np.isfinite(sigma_x) & (sigma_x >= 0)
            require(valid, sigma_x, "sigma_x", "An error in x must be zero or positive.")
        low = _positive(sigma_low, "sigma_low", size, optional, missing)
        high = _positive(sigma_high, "sigma_high", size, optional, missing)
        errors = cls(sigma, cov, low, high, sigma_x, about)
        if cov is not None:
            _require_positive_definite(errors.covariance, size)
        return errors

    @property
    def given(self) -> bool:
        """Whether any error in y is stated."""
        return not (self.sigma is None and self.cov is None and self.low is None)

    @cached_property
    def covariance(self) -> Covariance:
        """The symmetric errors in y; zero if there are none."""
        if self.cov is not None:
            return Covariance.dense(self.cov)
        return Covariance() if self.sigma is None else Covariance.diagonal(self.sigma**2)

    def relative(self) -> StatedErrors:
        """The errors in y as fractions of the values that they were stated for."""
        about = np.asarray(self.about)
        sigma, low, high = (
            e if e is None else e / about for e in (self.sigma, self.low, self.high)
        )
        cov = None if self.cov is None else self.cov / about / about[:, None]
        return StatedErrors(sigma, cov, low, high)

    def take(self, rows: slice | Array) -> StatedErrors:
        """The errors of some of the rows."""
        parts = {f.name: getattr(self, f.name) for f in fields(self)}
        taken = {name: part[rows] for name, part in parts.items() if part is not None}
        if "cov" in taken:
            taken["cov"] = taken["cov"][:, rows]
        return StatedErrors(**taken)

    def joined(self, size: int, other: StatedErrors, other_size: int) -> StatedErrors:
        """These errors and then those of further, independent, measurements."""
        about = np.concatenate([np.asarray(self.about), np.asarray(other.about)])
        return replace(self._joined(size, other, other_size), about=about)

    def _joined(self, size: int, other: StatedErrors, other_size: int) -> StatedErrors:
        both = ((self, size), (other, other_size))
        x = None
        if self.x is not None or other.x is not None:
            x = np.concatenate([np.zeros(n) if e.x is None else e.x for e, n in both])
        if not (self.given or other.given):
            return StatedErrors(x=x)
        if self.sigma is not None and other.sigma is not None:
            return StatedErrors(np.concatenate([self.sigma, other.sigma]), x=x)
        if self.covariance and other.covariance:
            blocks = [e.covariance.matrix(n) for e, n in both]
            return StatedErrors(cov=linalg.block_diag(*blocks), x=x)
        sides = [(e.sigma, e.sigma) if e.low is None else (e.low, e.high) for e, _ in both]
        if any(low is None for low, _ in sides):
            raise DataError("The two data sets state different kinds of error. Give the same kind.")
        low, high = (np.concatenate(side) for side in zip(*sides, strict=True))
        return StatedErrors(low=low, high=high, x=x)
