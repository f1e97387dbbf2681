"""A model on its own as a density of the data: its evidence, and its leave-one-out terms."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import special

from jeffreys.arrays import Array, Values, resampled
from jeffreys.data import Data
from jeffreys.densities import log_sum
from jeffreys.fitting import Fit
from jeffreys.fitting.options import Options
from jeffreys.fitting.problem import Problem
from jeffreys.fitting.solve import solve
from jeffreys.mixing.members import Member
from jeffreys.models import Model
from jeffreys.predictors import Caller

GRID_DRAWS = 100


def on_rows(model: Model, data: Data, chosen: Array) -> tuple[Model, Data]:
    """The model and the data on the rows that a mask picks."""
    if chosen.all():
        return model, data
    rows = np.flatnonzero(chosen)
    return model.replaced(noise=model.noise.take(rows)), data.take(rows)


def fit_rows(model: Model, data: Data, chosen: Array, options: Options) -> Fit:
    return Fit.of(solve(Problem.of(*on_rows(model, data, chosen)), options))


@dataclass(frozen=True, eq=False)
class Rival:
    """A member fitted to the `rows` of the data that it covers. With no such rows, its prior."""

    member: Member
    data: Data
    rows: Array
    trial: bool = field(default=False, kw_only=True)  # in a fold, where rough weights will do

    @property
    def values(self) -> Values:
        return self.member.values

    @cached_property
    def _evidences(self) -> dict[bytes, float]:
        return {}

    def log_z(self, rows: Array) -> float:
        """The evidence of some of its rows, which takes a fit of its own unless they are all."""
        fit, key = self.member.fit, rows.tobytes()
        if fit is None:
            return 0.0
        if (rows == self.rows).all():
            return fit.log_z
        if key not in self._evidences:
            self._evidences[key] = fit_rows(self.member.model, self.data, rows, fit.options).log_z
        return self._evidences[key]

    @cached_property
    def left_out(self) -> tuple[Array, list[str]]:
        """ln p(yᵢ | its other rows), NaN for rows that are not its own; and doubts about that."""
        terms, fit = np.full(len(self.rows), np.nan), self.member.fit
        if fit is None:
            return terms, []
        loo = fit.loo(max_refits=0) if self.trial else fit.loo()
        terms[self.rows] = loo.pointwise
        return terms, [] if loo.reliable else list(loo.warnings)


@dataclass(frozen=True, eq=False)
class GriddedRival(Rival):
    """A rival whose only unknown is its own error, which a grid integrates faster than a fit."""

    ends: tuple[float, float]

    @cached_property
    def _grid(self) -> Array:
        """The midpoints of steps as fine as the posterior of ln(error), 1/√(2n)."""
        width = np.log(self.ends[1] / self.ends[0])
        steps = int(np.clip(width * np.sqrt(2 * self.rows.sum()), 100, 2000))
        return self.ends[0] * np.exp(width * (np.arange(steps) + 0.5) / steps)

    def _terms(self, rows: Array, errors: Array) -> Array:
        model, data = on_rows(self.member.model, self.data, rows)
        values = model.prior.unflatten(errors[:, None])
        return model.measurement_of(data, Caller())(values).pointwise(data.y)

    @cached_property
    def _log_likelihood(self) -> Array:
        return self._on_grid(self.rows)

    def _on_grid(self, rows: Array) -> Array:
        """ln L on the grid. A coarse pass finds where it is worth computing."""
        coarse = self._terms(rows, self._grid[::16]).sum(axis=1)
        high = np.flatnonzero(coarse > coarse.max() - 40)
        near = slice(max(0, 16 * (high[0] - 1)), 16 * (high[-1] + 1) + 1)
        total = np.full(len(self._grid), -np.inf)
        total[near] = self._terms(rows, self._grid[near]).sum(axis=1)
        return total

    @property
    def values(self) -> Values:
        errors = self._grid[resampled(special.softmax(self._log_likelihood), GRID_DRAWS)]
        return self.member.model.prior.unflatten(errors[:, None])

    def log_z(self, rows: Array) -> float:
        if (key := rows.tobytes()) not in self._evidences:
            total = log_sum(self._on_grid(rows)) - np.log(len(self._grid))
            self._evidences[key] = float(total)
        return self._evidences[key]

    @cached_property
    def left_out(self) -> tuple[Array, list[str]]:
        near, terms = np.isfinite(self._log_likelihood), np.full(len(self.rows), np.nan)
        whole = self._log_likelihood[near]
        without = whole[:, None] - self._terms(self.rows, self._grid[near])
        terms[self.rows] = log_sum(whole) - log_sum(without, axis=0)
        return terms, []
