"""Find where the mass lies, by annealing and by climbing, and search again while they disagree."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from jeffreys.engines import leads
from jeffreys.engines.annealing import WORTH, Annealed, anneal
from jeffreys.engines.circles import Winding, across_seams
from jeffreys.engines.hunting import Outcome, hunt
from jeffreys.engines.learning import grown
from jeffreys.engines.meter import Meter
from jeffreys.engines.mixture import Mixture
from jeffreys.engines.peaks import Peaks
from jeffreys.engines.survey import Survey
from jeffreys.engines.weighted import Cloud, Estimate, pick, shares

MOST_EFFORT, POOR_FIT_EFFORT = 16, 4
BLENDS = 200
RUGGED = 8  # separate peaks
STANDING_OUT = 10.0  # in ln height, above the typical peak


class Search:
    """The annealing runs and the peaks so far. Each new run has twice the effort of the last."""

    def __init__(
        self, meter: Meter, rng: np.random.Generator, report: Callable[[Estimate], None]
    ) -> None:
        self._meter, self._rng, self._report = meter, rng, report
        self.survey, self.peaks, self.effort = Survey(meter), Peaks(meter), 1
        self.runs: list[Annealed] = []
        self.complete = True
        """False if the search ended while it was still finding peaks that matter."""

    @property
    def _surveyed(self) -> int:
        return self.effort * (400 if self._meter.frugal else 1500)

    def begin(self) -> None:
        self.survey.run(self._surveyed, self._rng)

    def explore(self) -> None:
        """Among many peaks a search may be unlucky, so go on until another finds none higher."""
        reached, outcome = self._climb(self._anneal())
        heights = np.sort(self.peaks.heights[self.peaks.regular])
        if outcome is not Outcome.EXHAUSTED and len(heights) >= RUGGED:
            standing_out = heights[-1] > np.median(heights) + STANDING_OUT
            settled = bool(standing_out and reached > heights[-1] - 1)
            while not settled and self.effort < MOST_EFFORT:
                settled = self.again()
            self.complete &= settled
        if self.effort == 1:
            self._mend_poor_fit()
        while self.effort < POOR_FIT_EFFORT and self._is_amiss():
            self.again()
        if self._meter.periodic.any():
            self._wind()

    def again(self) -> bool:
        """Search from new draws with more effort. True if no higher peak turned up."""
        highest, self.effort = self.peaks.heights.max(), min(2 * self.effort, MOST_EFFORT)
        survey = Survey(self._meter)
        survey.run(self._surveyed, self._rng)
        self.survey = survey if survey.cloud else self.survey
        self._climb(self._anneal())
        self._mend_poor_fit()
        return bool(self.peaks.heights.max() < highest + 1)

    def _is_amiss(self) -> bool:
        """Among several peaks, a χ² that is far too large suggests that the best is yet to find."""
        return len(self.peaks) > 2 and self.peaks.fit_poorly()

    def _mend_poor_fit(self) -> None:
        """Climb on without the prior, and then from blends of the best peaks."""
        peaks, highest = self.peaks, self.peaks.heights.max()
        peaks.climb_misfit(self._rng)
        if self._is_amiss():
            peaks.climb_likelihood()
        if self._is_amiss():
            best, trail = peaks.points[np.argsort(-peaks.heights)], self.runs[-1].trail.points
            count = BLENDS // (1 + 3 * self._meter.frugal)
            peaks.climb(leads.by_blending(best, trail, count, self._rng), np.eye(self._meter.dim))
        if peaks.heights.max() > highest + 1:  # a new top may have twins and aliases of its own
            self._climb(self.runs.pop())

    def _wind(self) -> None:
        """Change to periodic coordinates that suit the posterior, and look across their seams."""
        meter, old, rng = self._meter, self.peaks, self._rng
        best = max(self.runs, key=lambda run: run.estimate.log_z)
        cloud, masses = best.estimate.cloud, old.log_masses
        weighty = np.argsort(-masses)[: np.count_nonzero(masses > masses.max() - 12)]
        if masses.max() > best.estimate.log_z + 1:
            rows = pick(shares(masses), 1000, rng)
            noise = rng.standard_normal((len(rows), meter.dim, 1))
            draws = old.points[rows] + (old.roots[rows] @ noise)[..., 0]
        else:
            draws = cloud.points
        if winding := Winding.suiting(draws, meter.periodic):
            meter.winding, self.peaks = winding, Peaks(meter)
            cloud = replace(cloud, points=winding.wound(cloud.points))
            mixture = grown(
                Mixture.standard(meter.dim), cloud.points, cloud.weights, WORTH, 12, rng
            )
            self.runs = [
                replace(best, estimate=replace(best.estimate, cloud=cloud), mixture=mixture)
            ]
            self.peaks.climb(winding.wound(old.points[weighty]), np.eye(meter.dim))
        peaks = self.peaks
        rows = peaks.log_masses > peaks.log_masses.max() - 8
        if len(images := across_seams(peaks.points[rows], peaks.roots[rows], meter.periodic)):
            peaks.climb(images, np.eye(meter.dim))

    def _anneal(self) -> Annealed:
        dim, frugal = self._meter.dim, self._meter.frugal
        size = self.effort * (120 + 18 * dim if frugal else 250 + 25 * dim)
        steps = int((4 + dim / 5 if frugal else 7 + dim / 3) * self.effort**0.3)
        report = (lambda _: None) if self.runs else self._report
        return anneal(
            self._meter, self.survey.found, self.survey.log_volume, size, steps, self._rng, report
        )

    def _climb(self, annealed: Annealed) -> tuple[float, Outcome]:
        """The height reached from the run's best point, and how the hunt for other peaks ended."""
        self.runs.append(annealed)
        self._meter.bar.at("looking for other modes", 0.62)
        cloud = Cloud.join([annealed.summit, annealed.estimate.cloud])
        top = cloud.points[[cloud.height.argmax()]]
        reached = self.peaks.climb(
            top, annealed.mixture.roots[annealed.mixture.owners(top, self._rng)]
        )
        seen = Cloud.join([self.survey.found, annealed.trail, annealed.estimate.cloud])
        outcome = hunt(
            self._meter, self.peaks, seen, annealed.estimate.log_z, self.effort, self._rng
        )
        self.complete = outcome is not Outcome.OVERWHELMED
        return reached, outcome
