"""The loop of a calibration: emulate, appraise, run a batch.

Each round depends only on the seed and the runs before it, so a resumed search is the same search.
"""

import time
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from jeffreys.arrays import Array
from jeffreys.campaigns.acquisition import spread_out
from jeffreys.campaigns.appraisal import Appraisal
from jeffreys.campaigns.campaign import Campaign
from jeffreys.campaigns.hazard import Hazard
from jeffreys.campaigns.surrogate import Question, Surrogate
from jeffreys.campaigns.survey import Survey, survey
from jeffreys.errors import OptionError
from jeffreys.fitting import Fit, fit
from jeffreys.fitting.checks.diagnostic import terrain_of
from jeffreys.fitting.options import Options
from jeffreys.fitting.remarks import MATTERS

TOLERANCE = 0.05
SPREAD, CHOSEN, REPEATED = "spread", "chosen", "repeated"
STALLED = 0.9  # twice the runs bring the error down to 0.7 or less, unless something holds it up
TESTS = 2  # runs in the posterior that an emulator made without them must have predicted


@dataclass(frozen=True)
class Verdict:
    """An appraisal, and the `surprise` of the last runs in the posterior, if there are any.

    `has_stalled` says that the error is small, and that many more runs have not lessened it.
    """

    appraisal: Appraisal
    surprise: float | None
    has_stalled: bool

    @property
    def error(self) -> float:
        """The error of ln L, enlarged if the emulator has just proved too sure of itself."""
        return self.appraisal.error * max(1, self.surprise or 1)


class Search:
    def __init__(
        self,
        campaign: Campaign,
        question: Question,
        budget: int,
        batch: int | None,
        tolerance: float,
        max_seconds: float | None,
    ) -> None:
        self.campaign, self.store, self.question = campaign, campaign.store, question
        self.budget, self.batch, self.tolerance = budget, batch, tolerance
        self.deadline = time.monotonic() + (max_seconds or np.inf)
        self.dim = len(campaign.space.labels)
        self._surrogate = lru_cache(4)(self._new_surrogate)
        if budget < question.least_runs:
            raise OptionError(
                f"A budget of {budget} runs is too small to emulate {self.dim} parameters. Give "
                f"{question.least_runs} at the very least; {20 * self.dim + 20} often suffices."
            )

    def run(self) -> tuple[Fit, Verdict]:
        """Add runs until the answer is settled or the budget is spent."""
        self._begin()
        while True:
            made = len(self.store)
            surrogate = self._surrogate(made)
            rng = np.random.default_rng([self.campaign.seed, made])
            rough = survey(surrogate, rng)
            verdict = self._verdict(surrogate, rough, rng)
            if self._is_final(verdict):  # the full fit may find what the survey missed
                found = self._fit(verdict)
                draws = terrain_of(found).latent
                verdict = self._verdict(surrogate, replace(rough, draws=draws), rng)
                if self._is_final(verdict):
                    return found, verdict
            self._plan(verdict.appraisal)
            self.campaign.run(len(self.store))

    def _begin(self) -> None:
        """A small even design, with enough runs that succeeded."""
        least = self.question.least_runs
        wanted = max(3 * self.dim + 4, self.batch or 0)
        self.campaign.fill(max(least, min(wanted, self.budget // 2)))
        while True:
            self.campaign.run(made := len(self.store))
            if not self.store.has_success and made < self.budget:
                self.campaign.fill(min(self.budget, made + least))
                continue
            runs = self.store.runs()
            failed = self.question.failed(runs)
            count = min(least - int(np.sum(~failed)), self.budget - made)
            if count <= 0:
                return
            hazard = Hazard(self.question.region, runs.design, failed)
            self.campaign.plan(self._spread(hazard, min(count, self._batch_size)), SPREAD)

    def _spread(self, hazard: Hazard, count: int) -> Array:
        """Latent points far from the runs so far, where the simulator is likely to succeed."""
        space, unit = self.campaign.space, hazard.region.unit
        rng = np.random.default_rng([self.campaign.seed, len(self.store)])
        latent = space.prior.to_latent(space.prior.sample(500, rng))
        design = space.design(latent)
        return latent[spread_out(unit(design), unit(hazard.design), hazard.promise(design), count)]

    @property
    def _batch_size(self) -> int:
        return self.batch or max(3, self.dim, len(self.store) // 8)

    def _new_surrogate(self, count: int) -> Surrogate:
        return Surrogate(self.question, self.store.runs(count))

    def _verdict(self, surrogate: Surrogate, points: Survey, rng: np.random.Generator) -> Verdict:
        appraisal = Appraisal(surrogate, points, rng)
        fitting, has_stalled = len(appraisal.fitting_runs), False
        tested = self._before(appraisal, TESTS)
        surprise = appraisal.surprise(tested) if tested else None
        is_long = fitting >= 8 * self.dim + 16 and self.tolerance < appraisal.error < MATTERS
        if is_long and (earlier := self._before(appraisal, fitting // 2)):
            variances = earlier.log_likelihood_variance(appraisal.values, rng)
            has_stalled = appraisal.error > STALLED * np.sqrt(variances.mean())
        return Verdict(appraisal, surprise, has_stalled)

    def _before(self, appraisal: Appraisal, count: int) -> Surrogate | None:
        """A surrogate that had not seen the last `count` fitting runs, if there can be one."""
        if len(appraisal.fitting_runs) < count:
            return None
        last = int(appraisal.fitting_runs[-count])
        batch = max(start for start in self.store.batches if start <= last)
        for start in (batch, last):  # that of a whole batch has been built already
            if np.count_nonzero(~appraisal.surrogate.failed[:start]) >= self.question.least_runs:
                return self._surrogate(start)
        return None

    def _is_final(self, verdict: Verdict) -> bool:
        made, appraisal = len(self.store), verdict.appraisal
        if made >= self.budget or time.monotonic() > self.deadline:
            return True
        return (
            CHOSEN in self.store.origins
            and verdict.surprise is not None
            and (verdict.error <= self.tolerance or verdict.has_stalled)
            and not len(appraisal.leads)
            # In many dimensions no budget fills every blank, so only a fair effort is made.
            and (made >= 15 * self.dim + 30 or not len(appraisal.blanks))
        )

    def _fit(self, verdict: Verdict) -> Fit:
        """Once the emulator's error is small, its mean will do and least squares can serve."""
        surrogate = verdict.appraisal.surrogate
        exact = verdict.error < MATTERS and not len(verdict.appraisal.leads)
        model = surrogate.model.replaced(predictor=replace(surrogate.predictor, exact=exact))
        options = {"seed": self.campaign.seed, "progress": self.campaign.progress}
        tolerance = min(self.tolerance, Options().tolerance)
        return fit(model, surrogate.data, invalid="reject", tolerance=tolerance, **options)

    def _plan(self, appraisal: Appraisal) -> None:
        if REPEATED not in self.store.origins and self._may_be_noisy(appraisal):
            again = appraisal.fitting_runs[-1:]
            self.store.plan(self.store.latent[again], self.store.design[again], REPEATED)
        else:
            count = min(self._batch_size, self.budget - len(self.store))
            self.campaign.plan(appraisal.next_runs(count, self.tolerance), CHOSEN)

    def _may_be_noisy(self, appraisal: Appraisal) -> bool:
        """Whether scatter is what holds the emulator back. One repeated run then tells."""
        emulator = appraisal.surrogate.emulator
        return bool(
            appraisal.error > self.tolerance
            and len(appraisal.fitting_runs) >= 2 * self.dim + 4
            and emulator.fine.hyperparameters.nugget
            > 2 * np.median(emulator.vagueness(appraisal.values))
        )
