"""The checks on a verdict, as methods of a comparison."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from jeffreys.arrays import Seed
from jeffreys.comparison.likelihood_ratio import (
    LikelihoodRatio,
    frequentist_remarks,
    likelihood_ratio,
)
from jeffreys.comparison.loo import LooRanking, rank_by_loo
from jeffreys.comparison.nesting import find_nesting
from jeffreys.comparison.predictive import PredictiveChecks, check_all
from jeffreys.comparison.ranking import Ranking
from jeffreys.comparison.sensitivity import VerdictSensitivity, verdict_sensitivity, width_remarks
from jeffreys.errors import ComparisonError
from jeffreys.fitting.checks import SavageDickey
from jeffreys.fitting.checks.loo import MAX_REFITS
from jeffreys.fitting.checks.savage_dickey import checked_null
from jeffreys.fitting.checks.sensitivity import FACTORS, Parameters
from jeffreys.fitting.checks.statistics import Statistics


class Checks(Ranking):
    """Whether the verdict of a `Comparison` can be trusted."""

    @cached_property
    def doubts(self) -> list[str]:
        """Whether a prior's width or a frequentist test would change the verdict, at a glance."""
        return width_remarks(self) + frequentist_remarks(self)

    def loo(self, *, max_refits: int = MAX_REFITS, seed: Seed = None) -> LooRanking:
        """The models ranked by leave-one-out cross-validation. See `Fit.loo`."""
        return rank_by_loo(self, max_refits, seed)

    def check(self, statistics: Statistics | None = None, *, seed: Seed = None) -> PredictiveChecks:
        """Whether each model could have produced the data at all. See `Fit.check`."""
        return check_all(self, statistics, seed)

    def prior_sensitivity(
        self,
        parameters: Parameters = None,
        factors: Iterable[float] = FACTORS,
        *,
        quick: bool = False,
        **options: Any,
    ) -> VerdictSensitivity:
        """ln B and the verdict, with a prior changed in every model that has its parameter.

        The arguments are those of `Fit.prior_sensitivity`.
        """
        return verdict_sensitivity(self, parameters, factors, quick, options)

    def likelihood_ratio(
        self,
        simple: str | None = None,
        full: str | None = None,
        *,
        null: Mapping[str, float] | None = None,
        simulations: int | None = None,
        seed: Seed = None,
    ) -> LikelihoodRatio:
        """The frequentist test of one model against a larger one: by default, the best two.

        Args:
            null: The values that make `full` into `simple`, if they are not found by themselves.
            simulations: Calibrate by simulating so many data sets. That is done anyway, with 1,000,
                wherever χ² does not hold: on a wall, with a peak to search for, or with few data.
        """
        names = self._pair(simple, full)
        values = None if null is None else checked_null(self[names[1]].require_problem(), null)
        return likelihood_ratio(self, names, values, simulations, seed)

    def savage_dickey(
        self,
        simple: str | None = None,
        full: str | None = None,
        *,
        null: Mapping[str, float] | None = None,
        seed: Seed = None,
    ) -> SavageDickey:
        """ln B of `simple` over `full` from the latter's posterior, beside that from the evidences.

        The arguments are those of `likelihood_ratio`.
        """
        simple, full = self._pair(simple, full)
        if null is None and (nesting := find_nesting(self[simple], self[full])):
            null = nesting.null
        if null is None:
            raise ComparisonError(
                f"No values were found that make {full!r} into {simple!r}. If there are some, give "
                "them as null={name: value}."
            )
        found = self[full].savage_dickey(null, seed=seed)
        found.from_evidence = (
            self.log_bayes_factor(simple, full),
            self.sampling_error(simple, full),
        )
        if found.agrees is False:
            found.warnings.append(f"The two routes disagree: {self._likely_cause(simple, full)}.")
        return found

    def _likely_cause(self, simple: str, full: str) -> str:
        few, many = (self[name].require_problem().prior.priors for name in (simple, full))
        if differing := [name for name, prior in few.items() if many.get(name) != prior]:
            return f"the ratio supposes the same prior for {', '.join(differing)} in both models"
        if self[full].require_problem().prior.constraints:
            return "the constraints may leave the shared parameters another prior at these values"
        return "either these values do not give the smaller model, or a fit has missed a peak"

    def _pair(self, first: str | None, second: str | None) -> tuple[str, str]:
        """Two models, the one with fewer parameters first. The best fill in for any not named."""
        named = [name for name in (first, second) if name is not None]
        names = [*named, *(name for name in self.by_evidence if name not in named)][:2]
        if len(set(names)) < 2:
            raise ComparisonError("This check needs two different models.")
        one, other = sorted(names, key=lambda name: self[name].require_problem().n_parameters)
        return one, other
