"""The engine's one route: search for the mass, measure it, and work harder if the two disagree."""

from dataclasses import replace
from functools import partial

import numpy as np

from jeffreys.arrays import Array
from jeffreys.engines.contract import Integral, Limits, Mode, Target
from jeffreys.engines.measuring import Measured, measure
from jeffreys.engines.meter import Meter, Stopped
from jeffreys.engines.searching import Search
from jeffreys.engines.seeding import first_picture
from jeffreys.engines.settling import Higher, Settling
from jeffreys.engines.survey import randomness
from jeffreys.engines.weighted import Estimate, pick
from jeffreys.errors import OptionError

FEWEST_DRAWS, MOST_DRAWS = 4000, 40_000
CANDIDATES = 10
TOO_RANDOM = 0.1
RETRIES = 2
SURPRISINGLY_HIGH = 8.0  # in ln (prior × L), above the highest peak known


def integrate(target: Target, limits: Limits, rng: np.random.Generator) -> Integral:
    """The evidence and posterior of a target. The same generator state gives the same result."""
    run = _Run(Meter(target, limits), limits.tolerance, rng)
    try:
        with run.meter.steadied():
            return run.whole()
    except Stopped as limit:
        if run.search.survey.cloud is None:
            raise OptionError(
                f"The run reached {limit} before it found any point at which the likelihood is not "
                "zero. Raise that limit, or narrow the priors."
            ) from None
        return run.so_far(f"The run reached {limit} and stopped early. Raise that limit.")
    except KeyboardInterrupt:
        if run.search.survey.cloud is None:
            raise
        return run.so_far("The run was interrupted and stopped early.")
    finally:
        run.meter.bar.clear()


class _Run:
    def __init__(self, meter: Meter, tolerance: float, rng: np.random.Generator) -> None:
        self.meter, self._tolerance, self._rng = meter, tolerance, rng
        self.search = Search(meter, rng, self._report)
        self._latest: Estimate | None = None
        self._doubts: list[str] = []
        self._remarks: list[str] = []

    def whole(self) -> Integral:
        search = self.search
        search.begin()
        if search.survey.is_flat and search.survey.log_volume == 0:
            return self._as_one_mode(search.survey.estimate())
        self._report(search.survey.estimate())
        self._check_repeatable()
        search.explore()
        settled = self._settle()
        for _ in range(RETRIES):
            if self._lost(settled) <= 0:
                break
            search.runs.clear()
            search.again()
            settled = max(settled, self._settle(), key=lambda found: found.log_z)
        return self._finished(settled)

    def so_far(self, reason: str) -> Integral:
        self._doubts.insert(0, f"{reason} ln Z and the draws are rough, and may be far off.")
        estimate = self._latest or self.search.survey.estimate()
        return replace(self._as_one_mode(estimate), stopped=True)

    def _report(self, estimate: Estimate) -> None:
        """Keep an estimate to return if stopped, in the target's own coordinates."""
        cloud = replace(estimate.cloud, points=self.meter.unwound(estimate.cloud.points))
        self._latest = replace(estimate, cloud=cloud)

    def _check_repeatable(self) -> None:
        if noise := randomness(self.meter, self.search.survey.found):
            (self._doubts if noise > TOO_RANDOM else self._remarks).append(
                f"The likelihood is random: at the same parameters ln L varies by {noise:.2g}. "
                "ln Z is that of the mean of L. Fix the model's random seed, or emulate it."
            )

    def _settle(self) -> Measured:
        """Measure the mass. If that stumbles on higher ground, climb it and start again."""
        search, meter = self.search, self.meter
        for remaining in reversed(range(2 * RETRIES + 1)):
            picture, is_fitted = first_picture(meter, search.runs, search.peaks, self._rng)
            ceiling = search.peaks.heights.max() + SURPRISINGLY_HIGH if remaining else np.inf
            try:
                settling = partial(self._settling, ceiling)
                peaks = search.peaks.weighty(search.peaks.log_masses.max())
                return measure(settling, picture, is_fitted, peaks)
            except Higher as higher:
                search.peaks.climb(higher.point[None], np.eye(meter.dim))
                search.again()
        raise AssertionError("nothing is higher than infinity")

    def _settling(self, ceiling: float, whole: bool, rough: bool) -> Settling:
        tolerance = max(self._tolerance, min(4 * self._tolerance, 0.1) * rough)
        report = self._report if whole else lambda _: None
        return Settling(self.meter, tolerance, ceiling, self._rng, report)

    def _lost(self, settled: Measured) -> float:
        """By how much annealing's own rough ln Z is too high to be chance. It mostly errs low."""
        if not self.search.survey.is_fair:
            return 0.0
        rough = self.search.runs[-1].estimate
        return rough.log_z - 3 * rough.error - 0.3 - settled.log_z

    def _finished(self, settled: Measured) -> Integral:
        error, peaks = settled.error, self.search.peaks
        if not settled.converged:
            self._doubts.append(
                "ln Z had not settled when the engine gave up: the posterior is too curved for "
                "it. Try other parameters for the same model, or narrower priors."
            )
        if not self.search.complete:
            self._doubts.append(
                "New modes were still turning up when the search ended, so ln Z may be too low. "
                "Narrow the priors, or order parameters that can swap places."
            )
        if self._lost(settled) > 0:
            gap = self.search.runs[-1].estimate.log_z - settled.log_z
            error = float(np.hypot(error, gap))
            self._doubts.append(f"Annealing keeps finding a ln Z that is higher by {gap:.1f}.")
        if not self.search.survey.is_fair:
            self._remarks.append(
                "The likelihood is zero in nearly all of the prior. Other small regions where it "
                "is not may have been missed."
            )
        draws, modes, mode_of_draw = settled.draws(
            _count(settled.ess), peaks.weighty(settled.log_z), self._rng
        )
        draws = replace(draws, points=self.meter.unwound(draws.points))
        best = peaks.points[np.argsort(-peaks.cloud.log_likelihood)[:CANDIDATES]]
        estimate = Estimate(draws, settled.log_z, error, settled.ess)
        return self._integral(estimate, modes, mode_of_draw, self.meter.unwound(best))

    def _as_one_mode(self, estimate: Estimate) -> Integral:
        rows = pick(estimate.cloud.weights, _count(estimate.ess), self._rng)
        draws = estimate.cloud.take(self._rng.permutation(rows))
        peak = draws.points[[draws.height.argmax()]]
        labels = np.zeros(len(draws.points), int)
        modes = [Mode(1.0, 0.0, peak[0])]
        return self._integral(replace(estimate, cloud=draws), modes, labels, peak)

    def _integral(
        self, estimate: Estimate, modes: list[Mode], mode_of_draw: Array, peaks: Array
    ) -> Integral:
        """The estimate's cloud must be the draws."""
        draws = estimate.cloud
        return Integral(
            latent=draws.points,
            log_likelihood=draws.log_likelihood,
            log_z=estimate.log_z,
            log_z_error=estimate.error,
            ess=estimate.ess,
            information=max(0.0, float(np.mean(draws.log_likelihood - estimate.log_z))),
            modes=modes,
            mode_of_draw=mode_of_draw,
            candidates=np.concatenate(
                [self.meter.best.points, peaks] if self.meter.best else [peaks]
            ),
            calls=self.meter.calls,
            reliable=not self._doubts,
            warnings=self._doubts + self._remarks,
        )


def _count(ess: float) -> int:
    return int(np.clip(ess, FEWEST_DRAWS, MOST_DRAWS))
