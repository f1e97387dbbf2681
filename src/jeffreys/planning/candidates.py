"""The measurements that could be made: where, how well, and at what cost."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jeffreys.arrays import Array
from jeffreys.data import Data, Inputs, StatedErrors, as_column
from jeffreys.data.units import in_unit

_ROW_ARRAYS = ("sigma", "cost", "low", "high", "sigma_x", "window")


@dataclass(frozen=True, eq=False)
class Batch:
    """Measurements made together. `rows` are candidates; `errors` are those of the rows.

    With `repeats`, each row stands for so many measurements: their mean, or for counts their sum.
    """

    rows: Array
    errors: StatedErrors
    repeats: Array | None = None


@dataclass(frozen=True, eq=False)
class Candidates:
    """`cov` is shared, by repeats too. Every other error is drawn afresh for each measurement.

    `low` and `high` are asymmetric errors. `window`, (m, 2), holds each candidate's detection limit
    and saturation: a result beyond either is reported only as that limit.
    """

    inputs: Inputs
    sigma: Array | None
    cov: Array | None
    cost: Array
    settings: dict[str, Any]
    low: Array | None = None
    high: Array | None = None
    sigma_x: Array | None = None
    window: Array | None = None
    y_unit: str | None = None

    def __len__(self) -> int:
        return self.inputs.size

    @property
    def adjustable(self) -> bool:
        """Whether there are errors in y that a better measurement would lessen."""
        return self.sigma is not None or self.low is not None

    @property
    def plain(self) -> bool:
        """Whether the errors are symmetric and in y alone, with no limits."""
        return self.low is None and self.sigma_x is None and self.window is None

    def _own_errors(self, rows: Array, factor: Array | float = 1.0) -> StatedErrors:
        sigma, low, high = (
            None if error is None else factor * error[rows]
            for error in (self.sigma, self.low, self.high)
        )
        sigma_x = None if self.sigma_x is None else self.sigma_x[rows]
        return StatedErrors(sigma, None, low, high, sigma_x)

    def batch(self, counts: Array, pooled: bool = False, factor: float = 1.0) -> Batch:
        """So many measurements of each candidate, with their own errors in y times `factor`.

        If `pooled`, the repeats of a candidate become one row.
        """
        rows = np.flatnonzero(counts) if pooled else np.arange(len(self)).repeat(counts)
        errors = self._own_errors(rows, factor / (np.sqrt(counts[rows]) if pooled else 1))
        if self.cov is None:
            return Batch(rows, errors, counts[rows] if pooled else None)
        own = 0 if errors.sigma is None else np.diag(errors.sigma**2)
        return Batch(rows, replace(errors, sigma=None, cov=self.cov[np.ix_(rows, rows)] + own))

    def apart(self, rows: Array) -> Batch:
        """Some candidates, each with its whole error, as if it were the only one measured."""
        errors = self._own_errors(rows)
        if self.cov is None:
            return Batch(rows, errors)
        variance = self.cov.diagonal()[rows] + errors.covariance.variances()
        return Batch(rows, replace(errors, sigma=np.sqrt(variance)))

    def take(self, rows: Array) -> Candidates:
        """Some of them."""
        settings = {
            name: value[rows] if np.shape(value)[:1] == (len(self),) else value
            for name, value in self.settings.items()
        }
        cov = None if self.cov is None else self.cov[np.ix_(rows, rows)]
        arrays = {k: v[rows] for k in _ROW_ARRAYS if (v := getattr(self, k)) is not None}
        return replace(self, inputs=self.inputs.take(rows), cov=cov, settings=settings, **arrays)

    @property
    def columns(self) -> dict[str, Array]:
        """The further columns, without those that have bad cells, as `Data` saves them."""
        return self.data(self.apart(np.arange(len(self))), 0.0).saved_arguments()["columns"]

    def saved_arguments(self) -> dict[str, Any]:
        return vars(self) | {"inputs": replace(self.inputs, extra=self.columns)}

    def data(self, batch: Batch, y: Any) -> Data:
        """A batch with its results. Those at or beyond the `window` become limits."""
        y = as_column(in_unit(y, self.y_unit, "y"), "y", len(batch.rows))
        data = Data(y=y, y_unit=self.y_unit)
        if self.window is not None:
            low, high = self.window[batch.rows].T
            data.upper_limit, data.lower_limit = data.y <= low, data.y >= high
            data.y = np.clip(data.y, low, high)
        data.inputs, data.errors = self.inputs.take(batch.rows), replace(batch.errors, about=data.y)
        return data
