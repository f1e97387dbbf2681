"""Teach a flow the posterior by turns: draw from it, see where it is wrong, and train it on that.

Half the calls go to walkers, who set out from where the flow is thinnest and go on into what it
never draws. Nothing here enters the estimate: the flow only gives later rounds their coordinates.
"""

from collections import deque
from dataclasses import replace

import numpy as np

from jeffreys.arrays import Array
from jeffreys.densities import log_sum
from jeffreys.engines.flow import Flow
from jeffreys.engines.learning import grown
from jeffreys.engines.mending import LEAST_GAIN, WORTH
from jeffreys.engines.mixture import Mixture
from jeffreys.engines.rounds import Picture, Round
from jeffreys.engines.space import Space
from jeffreys.engines.training import Trainer
from jeffreys.engines.weighted import Cloud, pick, shares

MOST_TURNS, REMEMBERED = 24, 12
STEPS, RATE = 150, 0.012
TEMPER = 0.25  # the power of a point's weight, so that the flow also learns where not to go
WALKS = 4
LURE, LURED_TO = 0.5, 5.0  # walkers sample the posterior times min(w, e^LURED_TO)^LURE
GOOD_ENOUGH = 0.25  # the walkers' mean ln w


class Practice:
    """A flow on top of the coordinates `base`, in which `cloud` roughly describes the posterior."""

    def __init__(self, base: Space, cloud: Cloud, rng: np.random.Generator) -> None:
        self._base, self._rng, dim = base, rng, base.meter.dim
        self._trainer = Trainer(Flow.whitening(cloud, rng), rng)
        self._shape, self._stride = Mixture.standard(dim), 2 / dim**0.5
        self._count = (400 + 100 * dim) // (1 + base.meter.frugal)
        self._lessons: deque[Cloud] = deque(maxlen=REMEMBERED)
        self._turns = 0

    def session(self, last: Round) -> Picture:
        """Go on from a round's points until that stops paying. Returns the new coordinates."""
        base, space, cloud = self._base, last.space, last.alive
        misfits: list[float] = []
        draws = [base.from_latent(space.to_latent(cloud))]
        self._lessons.append(_weighted(draws[0], TEMPER * np.log(cloud.weights)))
        while len(misfits) < MOST_TURNS and not _is_over(misfits):
            rate = RATE / np.sqrt(1 + self._turns / 12)
            flow = self._trainer.train(Cloud.join([*self._lessons]), STEPS, rate)
            self._turns += 1
            places = self._shape.draw(np.zeros(self._count, int), self._rng)
            fresh, ratios = self._look(flow, places)
            if ratios.max() == -np.inf:
                break
            draws.append(_weighted(fresh, ratios))
            misfits.append(self._walk(flow, fresh, ratios))
        learnt = replace(base, layers=(*base.layers, flow))
        cloud = Cloud.join([draws[0], *draws[-3:]]).thinned(3 * self._count, self._rng)
        cloud = learnt.from_latent(base.to_latent(cloud))
        mixture = grown(self._shape, cloud.points, cloud.weights, WORTH, 12, self._rng, LEAST_GAIN)
        return Picture(learnt, mixture, cloud)

    def _look(self, flow: Flow, places: Array) -> tuple[Cloud, Array]:
        """The points that the flow maps to these places, and ln (prior × L / flow) at each."""
        with np.errstate(all="ignore"):
            points, log_slopes = flow.backward(places)
        cloud = Cloud.even(points, self._base(points))
        ratios = cloud.height - log_slopes - self._shape.log_density(places)
        return cloud, np.where(cloud.log_likelihood > -np.inf, ratios, -np.inf)

    def _walk(self, flow: Flow, fresh: Cloud, ratios: Array) -> float:
        """Make a lesson of the fresh draws and of walks. Returns the walkers' final mean ln w."""
        rng, shape = self._rng, self._shape
        log_z, lesson = log_sum(ratios) - np.log(len(ratios)), [_weighted(fresh, TEMPER * ratios)]
        starts = Cloud.join([*self._lessons][-2:] + lesson)
        places, log_slopes = flow.forward(starts.points)
        ratios = starts.height - log_slopes - shape.log_density(places) - log_z
        urges = starts.weights * shares(0.8 * ratios.clip(max=LURED_TO))
        rows = pick(urges, self._count // WALKS, rng)
        places, ratios = places[rows], ratios[rows]

        def appeal(places: Array, ratios: Array) -> Array:
            return shape.log_density(places) + ratios + LURE * ratios.clip(max=LURED_TO)

        for _ in range(WALKS):
            ahead = places + self._stride * rng.standard_normal(places.shape)
            tried, found = self._look(flow, ahead)
            gains = appeal(ahead, found - log_z) - appeal(places, ratios)
            moved = gains > -rng.standard_exponential(len(gains))
            places[moved], ratios[moved] = ahead[moved], found[moved] - log_z
            self._stride *= np.exp(moved.mean() - 0.25)
            if gains.max() > -np.inf:
                lesson.append(_weighted(tried, TEMPER * gains.clip(max=1)))
        parts = np.append(WALKS, np.ones(len(lesson) - 1))
        self._lessons.append(Cloud.join(lesson, parts / parts.sum()))
        return float(ratios.clip(max=2 * LURED_TO).mean())


def _is_over(misfits: list[float]) -> bool:
    if len(misfits) >= 8 and np.mean(misfits[-4:]) > 0.88 * np.mean(misfits[-8:-4]):
        return True
    return len(misfits) >= 3 and bool(np.mean(misfits[-2:]) < GOOD_ENOUGH)


def _weighted(cloud: Cloud, logs: Array) -> Cloud:
    """With these ln weights, and without the points that have next to none."""
    return cloud.only(shares(logs) * (logs > logs.max() - 15))
