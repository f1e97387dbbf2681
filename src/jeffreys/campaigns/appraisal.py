"""Given the runs so far: how much the emulator's error matters, and where to run next."""

from functools import cached_property

import numpy as np

from jeffreys.arrays import Array, Values, take_sets
from jeffreys.campaigns.acquisition import Batch
from jeffreys.campaigns.surrogate import Surrogate
from jeffreys.campaigns.survey import DRAWS, Survey
from jeffreys.fitting.remarks import MATTERS

MISTRUST = (
    3.0  # a place is ruled out only if it would be with the emulator's errors this much larger
)
RULED_OUT = 12.0  # in χ² above that of nearly all the posterior


class Appraisal:
    """A surrogate judged at the points of a `survey`.

    `error` is the root mean square error of ln L over the posterior. It bounds the error of ln Z.
    """

    def __init__(self, surrogate: Surrogate, survey: Survey, rng: np.random.Generator) -> None:
        self.surrogate, self.survey, self.rng = surrogate, survey, rng
        self.space, self.prior = surrogate.space, surrogate.space.prior
        self.latent = survey.draws[:DRAWS]
        self.values = self.prior.from_latent(self.latent)
        self.variances = surrogate.log_likelihood_variance(self.values, rng)
        self.error = float(np.sqrt(self.variances.mean()))
        misfit = surrogate.misfit(self.values)
        self._worst_fit = np.quantile(misfit, 0.99)
        self._worst = np.quantile(misfit + np.vecdot(self.latent, self.latent), 0.99)
        self._typical = take_sets(self.values, np.argsort(misfit)[[len(misfit) // 2]])

    def _completed(self, design: Array) -> Values:
        return self.space.completed(design, self._typical)

    @cached_property
    def fitting_runs(self) -> Array:
        """The numbers of the runs that lie in the posterior or close by."""
        rows = np.flatnonzero(~self.surrogate.failed)
        misfit = self.surrogate.misfit(self._completed(self.surrogate.runs.design[rows]))
        return rows[misfit < self._worst_fit + 2 * RULED_OUT]

    def surprise(self, earlier: Surrogate) -> float:
        """An earlier emulator's errors at the `fitting_runs` made since, over those it stated."""
        rows = self.fitting_runs[self.fitting_runs >= len(earlier.runs)]
        values = self._completed(self.surrogate.runs.design[rows])
        stated, factor = earlier.curve(values), earlier.distribution(values).factor
        found = factor.chi2(self.surrogate.curve(values).mean - stated.mean).sum()
        errors = stated.cov.sample(self.rng, (32, *stated.mean.shape))
        return float(np.sqrt(found / (factor.chi2(errors).sum(axis=1).mean() + 1e-12)))

    def _open(self, latent: Array, mistrust: float) -> Array:
        """Those points that may fit the data, but where the emulator cannot tell; best first."""
        values, surrogate = self._completed(self.space.design(latent)), self.surrogate
        remoteness = np.vecdot(latent, latent)
        is_open = surrogate.misfit(values, mistrust) + remoteness < self._worst + RULED_OUT
        is_open &= surrogate.log_likelihood_variance(values, self.rng) > (2 * MATTERS) ** 2
        order = np.argsort(surrogate.misfit(values) + remoteness)
        return latent[order[is_open[order]]]

    def _fails(self, latent: Array) -> Array:
        if not len(latent):
            return np.zeros(0, bool)
        return self.surrogate.hazard.fails(self.space.design(latent))

    @cached_property
    def _open_peaks(self) -> Array:
        return self._open(self.survey.peaks, MISTRUST)

    @property
    def leads(self) -> Array:
        """Latent points where another mode may be.

        The posterior gives such a place little mass, since the likelihood is spread thin there.
        So a second mode would be missed if runs followed the posterior alone.
        """
        return self._open_peaks[~self._fails(self._open_peaks)]

    @property
    def lost_leads(self) -> Array:
        """The same, where the simulator fails."""
        return self._open_peaks[self._fails(self._open_peaks)]

    @cached_property
    def blanks(self) -> Array:
        """Latent points with no sign of a mode, but too little known to rule one out."""
        points = self._open(self.survey.scattered, MISTRUST / 2)
        return points[~self._fails(points)]

    @cached_property
    def fenced_share(self) -> float:
        """The share of the posterior that a short step takes to where the simulator fails."""
        design = self.space.columns(self.values)
        stepped = design + 0.3 * (np.roll(design, 1, axis=0) - np.roll(design, 2, axis=0))
        return float(self.surrogate.hazard.fails(stepped).mean())

    def _candidates(self, count: int) -> Array:
        """The draws, and steps outwards from them."""
        start, one, other = self.latent[self.rng.integers(len(self.latent), size=(3, count))]
        points = start + self.rng.uniform(0, 0.8, (count, 1)) * (one - other)
        return np.where(self.space.allowed(points)[:, None], points, start)

    def next_runs(self, count: int, tolerance: float) -> Array:
        """The latent points of the best `count` runs, chosen together."""
        surrogate, unit = self.surrogate, self.surrogate.question.region.unit
        leads, blanks = self.leads, self.blanks[: 10 * count]
        latent = np.vstack([leads, blanks, self._candidates(400 + 2 * count)])
        design, draws = self.space.design(latent), unit(self.space.columns(self.values))
        batch = Batch(surrogate.emulator.process, draws, self.variances, unit(design))
        # Shares are rounded at random, so that batches of one or two take turns at each aim.
        shares = np.array([0.5, 0.7]) if self.error > tolerance else np.array([1.0, 1.0])
        for_leads, for_either = (shares * count + self.rng.random()).astype(int)
        for place in range(len(leads) + len(blanks)):
            room = for_leads if place < len(leads) else for_either
            if len(batch.chosen) < room and batch.novelty(place) > 0.5:
                batch.add(place)
        promise = surrogate.hazard.promise(design)
        while len(batch.chosen) < count:
            batch.add(batch.best(promise))
        return latent[batch.chosen]
