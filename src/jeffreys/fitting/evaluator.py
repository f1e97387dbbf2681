"""Evaluate a problem's likelihood: count the calls, honour constraints, and deal with NaN."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from jeffreys.arrays import Array, Values, count_sets, describe_set, take_sets
from jeffreys.engines import Target
from jeffreys.errors import ModelError
from jeffreys.fitting.problem import Problem
from jeffreys.models import Likelihood
from jeffreys.predictors import BatchedFunction, Caller

FAR = 6.0  # latent standard deviations, beyond which the prior has a mass of 1e-9


class OutOfBudget(Exception):
    """The calls or the time that a user allowed are spent."""


def _as_batch_of_one(function: Callable[[Array], Any], row: Array) -> Any:
    return function(row[None])


def _as_column(function: Callable[[Array], Any], rows: Array) -> Array:
    return np.reshape(function(rows), (len(rows), 1))


def _describe_row(labels: list[str], row: Array) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in zip(labels, row.tolist(), strict=True))


def batched_over(
    function: Callable[..., Any], labels: list[str], vectorized: bool, caller: Caller
) -> BatchedFunction:
    """A user's log density of one array, as a function of rows that gives one column."""
    describe = partial(_describe_row, labels)
    if not vectorized:
        return BatchedFunction(function, None, describe, 1, caller)
    single, batch = partial(_as_batch_of_one, function), partial(_as_column, function)
    return BatchedFunction(single, batch, describe, 1, caller)


class Evaluator:
    """A problem made ready to evaluate."""

    def __init__(
        self, problem: Problem, caller: Caller | None = None, invalid: str = "reject"
    ) -> None:
        self.problem, self.prior, self.invalid = problem, problem.prior, invalid
        self.caller = caller or Caller()
        self.likelihoods = {
            name: Likelihood(part.model, part.data, self.caller)
            for name, part in problem.parts.items()
        }
        self._functions = [self._batched(function) for function in problem.functions]
        self.max_calls, self.deadline = np.inf, np.inf
        self.far_invalid: ModelError | None = None
        """NaN met only where the prior all but vanishes. It matters if the posterior goes there."""

    def _batched(self, function: Callable[..., Any]) -> BatchedFunction:
        example = self.prior.from_latent(np.zeros((1, self.prior.dim)))
        labels = [
            name if column.ndim == 1 else f"{name}[{i}]"
            for name, column in example.items()
            for i in range(column.size)
        ]
        return batched_over(function, labels, self.problem.vectorized, self.caller)

    def spend(self, calls: int) -> None:
        """Count calls that are about to be made."""
        if self.caller.calls + calls > self.max_calls or time.monotonic() > self.deadline:
            raise OutOfBudget
        self.caller.calls += calls

    def where_allowed(
        self, compute: Callable[[Values], Array], values: Values, forbidden: float
    ) -> Array:
        """`compute` on the sets that meet the constraints. The model never sees the others."""
        allowed = self.prior.allowed(values)
        if allowed.all():
            self.spend(count_sets(values))
            return compute(values)
        inside = take_sets(values, allowed) if allowed.any() else self._any_allowed_set()
        self.spend(count_sets(inside))
        found = compute(inside)
        results = np.full((len(allowed), *found.shape[1:]), forbidden)
        results[allowed] = found
        return results

    def _any_allowed_set(self) -> Values:
        return self.prior.sample(1, np.random.default_rng(0))

    def _total(self, values: Values) -> Array:
        terms = [likelihood(values) for likelihood in self.likelihoods.values()]
        if self._functions:
            rows = self.prior.flatten(values, include_fixed=True)
            terms += [function(rows)[:, 0] for function in self._functions]
        with np.errstate(invalid="ignore"):
            return sum(terms[1:], terms[0])

    def log_likelihood(self, values: Values) -> Array:
        """ln L of each set; −∞ outside the constraints, and NaN where the model is invalid."""
        return self.where_allowed(self._total, values, -np.inf)

    @property
    def is_gaussian(self) -> bool:
        return not self._functions and all(t.is_gaussian for t in self.likelihoods.values())

    @property
    def is_least_squares(self) -> bool:
        return not self._functions and all(t.is_least_squares for t in self.likelihoods.values())

    def residuals(self, values: Values) -> Array:
        """Every data set's whitened residuals, side by side."""

        def compute(inside: Values) -> Array:
            return np.hstack([term.residuals(inside) for term in self.likelihoods.values()])

        return self.where_allowed(compute, values, np.nan)

    def screened(self, log_likelihood: Array, latent: Array, values: Values) -> Array:
        """Invalid values made into an error, or into zero likelihood if the user chose that."""
        bad = ~(log_likelihood < np.inf)
        if not bad.any():
            return log_likelihood
        if self.invalid == "raise":
            distance = np.where(bad, np.abs(latent).max(axis=1, initial=0), np.inf)
            row = int(distance.argmin())
            error = self._invalid_error(values, row, log_likelihood[row])
            if distance[row] < FAR:
                raise error
            self.far_invalid = self.far_invalid or error
        return np.where(bad, -np.inf, log_likelihood)

    def _invalid_error(self, values: Values, row: int, log_likelihood: float) -> ModelError:
        what = f"The log-likelihood is {'NaN' if np.isnan(log_likelihood) else 'infinite'}"
        one = take_sets(values, slice(row, row + 1))
        for name, likelihood in self.likelihoods.items():
            if fault := likelihood.fault(one):
                what = fault + (f" of {name!r}" if len(self.likelihoods) > 1 else "")
        return ModelError(
            f"{what} at {describe_set(values, row) or 'its only setting'}. Mend the model or "
            "narrow the priors; or pass invalid='reject' to give such parameters zero likelihood."
        )

    def target(self) -> Target:
        """The problem as the engine sees it."""

        def log_likelihood(latent: Array) -> Array:
            values = self.prior.from_latent(latent)
            return self.screened(self.log_likelihood(values), latent, values)

        def residuals(latent: Array) -> Array:
            return self.residuals(self.prior.from_latent(latent))

        def misfit(latent: Array) -> Array:
            def compute(inside: Values) -> Array:
                return np.hstack([term.misfit(inside) for term in self.likelihoods.values()])

            return self.where_allowed(compute, self.prior.from_latent(latent), np.nan)

        # An emulator's covariance is nearly singular, so with precise data ln L has false tops.
        is_emulated = any(t.model.predictor.approximates for t in self.likelihoods.values())
        return Target(
            self.prior.dim,
            log_likelihood,
            residuals if self.is_least_squares else None,
            self.prior.periodic,
            self.prior.discrete,
            self.prior.exchanged,
            misfit if is_emulated and self.is_gaussian else None,
        )
