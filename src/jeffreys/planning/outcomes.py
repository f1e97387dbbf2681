"""Simulate results of the planned measurements, and work out what each would teach.

The present draws are reweighted where enough of them fit a result. Otherwise the posterior is
sampled afresh, and failing that, it is read off the most similar simulated results.
"""

from functools import cached_property

import numpy as np
from scipy import special

from jeffreys.arrays import Array, blocks, take_sets
from jeffreys.noise import GaussianDistribution
from jeffreys.noise.counts import PoissonDistribution
from jeffreys.planning.beliefs import Belief
from jeffreys.planning.candidates import Batch
from jeffreys.planning.conditioning import solid
from jeffreys.planning.neighbours import MOST_ROWS, Neighbours
from jeffreys.planning.refining import MOST_STARTS, Refiner
from jeffreys.planning.weighing import PARTICLES, WIDE, Weighed

FEWEST = 8  # effective draws, below which an estimate has failed
MOSTLY = 0.2  # a share of the results that decides how all are treated
MOST_DRAWS = 32768


class Outlook:
    """One belief, faced with one batch of measurements."""

    def __init__(self, belief: Belief, batch: Batch, rng: np.random.Generator) -> None:
        self.belief, self.rng, self.size = belief, rng, len(batch.rows)
        view = belief.observer.at(batch)
        example = solid(view(take_sets(belief.values, slice(1))).distribution)
        self._factor, self.cells = None, self.size * (1 + example.cells // self.size)
        if isinstance(example, GaussianDistribution) and example.cov.fixed:
            self._factor, self.cells = example.factor, 1 + self.size // 30
        self.count = min(len(belief), MOST_DRAWS, max(1024, 2**17 // self.cells))
        self.weights = belief.weights[: self.count] / belief.weights[: self.count].sum()
        pieces = blocks(self.count, max(belief.observer.cells(self.size), example.cells))
        self._parts = [solid(view(take_sets(belief.values, rows)).distribution) for rows in pieces]
        if self._factor:
            mean = np.concatenate([part.mean for part in self._parts])
            self._centre = np.median(mean, axis=0)
            self._white = self._factor.whiten(mean - self._centre)
        self.reading = False
        """Whether the neighbours have turned out to serve best."""
        space = belief.space
        self.refiner = Refiner(belief, space, view, self.size) if space and space.dim else None

    def simulate(self) -> tuple[Array, Array]:
        """A result for each draw, and its ln p(y | θ)."""
        results = [part.sample(self.rng) for part in self._parts]
        own = [part.log_density(y) for part, y in zip(self._parts, results, strict=True)]
        return np.concatenate(results), np.concatenate(own)

    @cached_property
    def _rates(self) -> tuple[Array, Array] | None:
        """For Poisson counts, whose likelihoods are one product: ln mean, and the means' sum."""
        if not isinstance(self._parts[0], PoissonDistribution):
            return None
        mean = np.concatenate([part.mean for part in self._parts])
        return np.log(np.maximum(mean, np.finfo(float).tiny)), mean.sum(axis=1)

    def _log_likelihoods(self, y: Array) -> Array:
        """ln p(y | θ) of each result under each draw."""
        if self._rates is not None:
            logs, totals = self._rates
            return y @ logs.T - totals - special.gammaln(y + 1).sum(axis=1, keepdims=True)
        if self._factor is None:
            with np.errstate(all="ignore"):
                return np.hstack([part.log_density(y[:, None]) for part in self._parts])
        white, means = self._factor.whiten(y - self._centre), self._white
        logs = white @ means.T
        logs -= np.vecdot(means, means) / 2
        logs += (self._factor.log_peak - np.vecdot(white, white) / 2)[:, None]
        return logs

    @cached_property
    def neighbours(self) -> Neighbours:
        quantities = self.belief.unwrapped(self.belief.quantities[: self.count])
        return Neighbours(self.simulate()[0], self.weights, quantities)

    def weigh(self, y: Array, own: Array | None, wanted: float) -> Weighed:
        """`own` are the draws that made the results, if this belief's. `wanted` is an ESS."""
        fits, each = self._log_likelihoods(y), np.arange(len(y))
        logs, gaps = fits + np.log(self.weights), np.zeros(len(y))
        if own is not None:
            own_logs = logs[each, own]
            logs[each, own] = -np.inf
        found = Weighed.of(logs, fits, self.belief.quantities[None, : self.count], self.rng)
        if own is not None:
            gaps = found.bracket(own_logs, self.weights[own])
        poor = (found.ess < wanted) | (gaps > WIDE)
        if self.refiner is None and own is not None and poor.mean() > MOSTLY:
            self.reading = self._readable
        if self.refiner and poor.any() and not (self.reading and own is not None):
            # Refining only those that came out poor would keep the lucky ones, which is a bias.
            rows = np.flatnonzero(poor | (poor.mean() > MOSTLY))
            mine = None if own is None else own[rows]
            if again := self._refine(self.refiner, y[rows], logs[rows], mine, wanted / 2):
                enough = again.ess >= np.minimum(found.ess[rows], wanted / 2)
                found.put(rows, again, enough | (gaps[rows] > WIDE))
        self._read_off(found, y, own, wanted)
        return found

    def _refine(
        self, refiner: Refiner, y: Array, logs: Array, own: Array | None, wanted: float
    ) -> Weighed | None:
        """None if the posteriors are curved ridges, and the neighbours will do better."""
        most = min(MOST_STARTS, self.count - 2)
        nearest = np.argpartition(-logs, most, axis=1)[:, :most]
        starts = np.take_along_axis(nearest, np.take_along_axis(-logs, nearest, 1).argsort(), 1)
        found, unsettled = refiner.at_peaks(y, starts, own, wanted, self.rng)
        if own is not None and unsettled.sum() > MOSTLY * max(len(y), 64) and self._readable:
            self.reading = True
            return None
        if len(hard := np.flatnonzero(unsettled)):
            mine = None if own is None else own[hard]
            again = refiner.along_ridges(y[hard], starts[hard], mine, self.rng)
            found.put(hard, again, np.ones(len(hard), bool))
        return found

    @property
    def _readable(self) -> bool:
        smooth = not self.belief.observer.discrete and self.belief.candidates.window is None
        return self.size <= MOST_ROWS and smooth and self.neighbours.resolved

    def _read_off(self, found: Weighed, y: Array, own: Array | None, wanted: float) -> None:
        """Turn to the neighbours: for all results if they serve best, and else for the failures."""
        reading = self.reading and own is not None
        failed = found.ess < (wanted / 2 if reading else FEWEST)
        if failed.any() and self.belief.names:
            found.particles[failed] = self.neighbours.particles(y[failed], PARTICLES)
            found.labels[failed], found.ess[failed] = np.arange(PARTICLES), PARTICLES
        if reading and own is not None:
            found.log_evidence, found.doubt = self.neighbours.log_density(y, own)
            found.fit[:] = np.nan
        elif failed.any():
            if self.refiner is None:
                found.log_evidence[failed] = self.neighbours.gaussian_log_density(y[failed])
            found.fit[failed], found.rough[failed] = np.nan, True
            found.doubt[failed] = np.maximum(found.doubt[failed], 1)
