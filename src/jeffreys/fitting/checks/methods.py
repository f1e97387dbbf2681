"""The checks, as methods of a fit."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from jeffreys.arrays import Seed
from jeffreys.fitting.checks.loo import MAX_REFITS, Loo, cross_validate
from jeffreys.fitting.checks.predictive import PredictiveCheck, predictive_check
from jeffreys.fitting.checks.savage_dickey import SavageDickey, savage_dickey
from jeffreys.fitting.checks.sensitivity import (
    FACTORS,
    Parameters,
    PriorSensitivity,
    prior_sensitivity,
)
from jeffreys.fitting.checks.statistics import Statistics
from jeffreys.fitting.checks.tension import Tension, find_tension
from jeffreys.fitting.posterior import Posterior


class Checks(Posterior):
    """Whether a `Fit` can be trusted. Without a `seed`, a check uses the fit's own."""

    def loo(self, *, max_refits: int = MAX_REFITS, seed: Seed = None) -> Loo:
        """Leave-one-out cross-validation, and WAIC. Errors may be correlated.

        The draws are reweighted to leave out each row. Where that is in doubt the model is fitted
        again without the row, for `max_refits` rows at most, the worst first.
        """
        return cross_validate(self, max_refits, seed)

    def check(self, statistics: Statistics | None = None, *, seed: Seed = None) -> PredictiveCheck:
        """Set the data beside data simulated from the posterior and from the prior.

        `statistics` are further functions of y to compare, by name: ``{"largest": np.max}``.
        """
        return predictive_check(self, statistics, seed)

    def prior_sensitivity(
        self,
        parameters: Parameters = None,
        factors: Iterable[float] = FACTORS,
        *,
        quick: bool = False,
        **options: Any,
    ) -> PriorSensitivity:
        """ln Z and the parameters' intervals, with priors made narrower and wider.

        Args:
            parameters: A name or a list. A tuple in the list changes those priors together. By
                default each prior is changed alone, and priors that are alike together too.
            factors: By how much.
            quick: Let the wider priors share one refit, and pass over walls that would cut off
                the posterior.
            options: Those of `fit`, for the refits that are made where reweighting is not sound.
        """
        return prior_sensitivity(self, parameters, factors, quick, options)

    def savage_dickey(
        self, null: Mapping[str, float] | None = None, /, *, seed: Seed = None, **values: float
    ) -> SavageDickey:
        """ln B of the nested model that has these values over this one: ``savage_dickey(c=0)``."""
        return savage_dickey(self, {**(null or {}), **values}, seed)

    def tension(
        self,
        first: str | Sequence[str] | None = None,
        second: str | Sequence[str] | None = None,
        **options: Any,
    ) -> Tension:
        """Whether the data sets of a joint fit agree: each against the rest, or the two given.

        Each side is fitted alone, with the `options` of `fit`.
        """
        return find_tension(self, first, second, options)
