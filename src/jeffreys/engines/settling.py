"""Measure, check and mend, until the answer has stopped moving and is precise enough.

Fresh draws give the answer whenever the mixture can be made to reach all the mass. If it cannot, a
flow learns coordinates in which it can. If that fails too, the engine leans on long Markov chains,
and lengthens them until they stop drifting.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from jeffreys.arrays import Array
from jeffreys.engines.chains import Pace
from jeffreys.engines.mending import Lesson
from jeffreys.engines.meter import Meter
from jeffreys.engines.practice import Practice
from jeffreys.engines.rounds import TRUST, Picture, Round
from jeffreys.engines.scouts import Sighting, scout
from jeffreys.engines.space import Space
from jeffreys.engines.weighted import Estimate, thin

MOST_SCOUTED, MOST_LEANING = 12, 12  # rounds
STRAIGHTENINGS = (0, 1, 3, 5, 8)  # the rounds after which bends and warps may be tried
MOST_STALLS = 5  # rounds that gain nothing. Each makes the next one larger, and less demanding
MOST_SESSIONS = 4  # of a flow's practice
STALLS_IN_A_FLOW = 3  # counted from the start, since a flow costs more than many draws
FRINGE = 0.3  # the mass beyond the largest weights seen, as a part of the mass that has them
PATIENCE = 8_000_000  # calls, after which no further round leans on chains
MANY = 12  # components
LEAST_REACH = 40.0
GOOD_FIT, HOPELESS_FIT = 0.25, 1.4  # Kullback–Leibler divergences


@dataclass(frozen=True)
class Settled:
    """The last round, and its estimate with an error that allows for what the checks found."""

    last: Round
    estimate: Estimate
    converged: bool


@dataclass(frozen=True)
class Unsettled:
    """The last round, and the share of the posterior that it may have missed."""

    last: Round
    doubt: float


class Higher(Exception):
    """The posterior goes on to a peak that the search missed. `point` is on its slope."""

    def __init__(self, point: Array) -> None:
        self.point = point


class Settling:
    """Starts from a rough picture, which must have a component wherever there is much mass.

    Raises `Higher` on meeting a point whose ln (prior × L) is above `ceiling`.
    """

    def __init__(
        self,
        meter: Meter,
        tolerance: float,
        ceiling: float,
        rng: np.random.Generator,
        report: Callable[[Estimate], None],
    ) -> None:
        self._meter, self._tolerance, self._rng, self._report = meter, tolerance, rng, report
        self._wanted_ess = np.clip(1 / tolerance**2, 500, 2500) * (0.85 if meter.frugal else 1.4)
        self._n_chains = 130 + 12 * meter.dim if meter.frugal else 250 + 20 * meter.dim
        self._pace = Pace.first(meter.dim)
        self._history: list[Estimate] = []
        self._stalls, self._refusals, self._ceiling = 0, 0, ceiling
        self._before_flow: Estimate | None = None

    def finished(self, ended: Settled | Unsettled, with_flow: bool) -> Settled:
        """Go on from where `scouted` ended, by a flow and then by chains."""
        if isinstance(ended, Unsettled) and with_flow and self._meter.dim > 1:
            ended = self._with_a_flow(ended)
        if isinstance(ended, Settled):
            return ended
        return self._lean(self._lesson(ended.last).mended(None, self._rng))

    def scouted(
        self, picture: Picture, is_fitted: bool, was_hard: bool = False
    ) -> Settled | Unsettled:
        """Rounds of fresh draws, for as long as mending the mixture seems to pay.

        If the picture was not wholly fitted to points, it is mended at least once. `was_hard`
        marks a part of a posterior that did not settle as a whole.
        """
        before: Round | None = None
        least_doubt = least_misfit = np.inf
        flowing, doubt, fresh = self._before_flow is not None, 0.0, 0.0
        for number in range(MOST_SCOUTED):
            n_chains = int(self._n_chains * 1.1**number)
            n_draws = 8 * n_chains * 1.5**self._stalls
            last = self._measure(picture, n_chains, 4 + self._meter.dim // 3, n_draws, False)
            sighting = scout(last, self._reach(last), self._rng)
            # A posterior that has kept unfolding is likelier than most to hold more.
            growth = last.estimate.log_z - self._history[-1 - number].log_z
            unfolded = np.clip(growth / 0.3 + was_hard, 0, 1)
            # Scouts are few. In a flow, or if the fit is poor, one quiet round is not enough.
            lingering = doubt / 4 if flowing else fresh / 2 * (last.misfit > 2 * GOOD_FIT)
            fresh = self._doubt(before, last, sighting, unfolded)
            doubt = max(fresh, lingering)
            steady = not last.growing and (
                before is None or self._agree(before.estimate, last.estimate)
            )
            improving = doubt < 0.6 * least_doubt or last.misfit < 0.8 * least_misfit - 0.05
            self._stalls += steady and not improving
            least_doubt = min(least_doubt, doubt)
            least_misfit = min(least_misfit, last.misfit) if steady else np.inf
            allowed = min(self._tolerance, 0.1) * min(0.25 + 0.12 * self._stalls, 0.65)
            ready = steady and doubt < allowed
            ready &= before is not None or flowing or (is_fitted and last.misfit < GOOD_FIT)
            # While the mixture is still improving, another round costs less than many more draws.
            ready &= not improving or last.misfit < GOOD_FIT or self._shortfall(last.estimate) < 8
            unseen = max(0.4 * unfolded, flowing * np.clip(0.4 + 0.7 * last.misfit, 0.6, 0.8))
            unseen = max(doubt, unseen * min(self._tolerance, 0.02))
            if ready and (final := self._topped_up(last, unseen)):
                return Settled(last, final, True)
            # The worse the fit and the greater the doubt, the sooner mending is given up.
            hopeless = (number > 0 or flowing) and (last.misfit + number / 8 > HOPELESS_FIT)
            hopeless &= last.misfit > 2 * GOOD_FIT and doubt > 0.15
            if hopeless or number + 1 == MOST_SCOUTED or self._stalls + flowing >= MOST_STALLS:
                break
            before, picture = last, self._next(last, sighting, number, doubt)
        return Unsettled(last, doubt)

    def _doubt(
        self, before: Round | None, last: Round, sighting: Sighting, unfolded: float
    ) -> float:
        """The share of the posterior that the round may have missed."""
        reached = self._newly_reached(before, last) * (1 + unfolded) / 2
        suspicion = 1 + 2 * unfolded
        if self._before_flow:
            # Where chains move freely, the flow's walkers have seen most of what scouts find.
            sluggish = np.clip((last.chains.memory - 0.2) / 0.3, 0, 1)
            suspicion = max(suspicion - 0.6, 3 * sluggish)
        doubt = max(sighting.hidden, suspicion * sighting.suspected, reached)
        if self._before_flow and not self._agree(self._before_flow, last.estimate):
            return max(doubt, self._before_flow.log_z - last.estimate.log_z)
        return doubt

    def _with_a_flow(self, best: Unsettled) -> Settled | Unsettled:
        """Practise and measure by turns. Failing that, the round that left the least doubt."""
        last, self._before_flow = best.last, best.last.estimate
        # Bends that have left a poor fit would only hide the parameters' own axes from the flow.
        base = last.space if last.misfit < 2 * GOOD_FIT else Space(self._meter)
        practice = Practice(base, base.from_latent(last.space.to_latent(last.alive)), self._rng)
        for _ in range(MOST_SESSIONS):
            self._meter.bar.at("learning the shape", 1 - 0.3 * 0.85 ** len(self._history))
            self._stalls = STALLS_IN_A_FLOW
            ended = self.scouted(practice.session(last), True)
            if isinstance(ended, Settled):
                return ended
            if ended.doubt > 2 * best.doubt + 0.05:
                break
            best, last = min(best, ended, key=lambda end: end.doubt), ended.last
        return best

    def _lesson(self, last: Round) -> Lesson:
        return Lesson.of(last, min(7 * len(last.chains.labels), 14 * self._n_chains), self._rng)

    def _measure(
        self, picture: Picture, n_chains: int, steps: int, n_draws: float, leaning: bool
    ) -> Round:
        self._meter.bar.at("refining", 1 - 0.3 * 0.85 ** len(self._history))
        last = Round(picture, n_chains, steps, self._pace, leaning, self._rng)
        last.draw(n_draws)
        self._pace = last.chains.pace
        change = last.estimate.log_z - self._history[-1].log_z if self._history else 0
        rough = _widened(last.estimate, 3 * abs(change) + 2 * last.estimate.error)
        cloud = last.space.to_latent(last.alive)
        self._report(replace(rough, cloud=cloud))
        if (heights := cloud.height).max() > self._ceiling:
            raise Higher(cloud.points[heights.argmax()])
        self._history.append(replace(last.estimate, cloud=cloud.take(np.arange(1))))
        return last

    def _next(self, last: Round, sighting: Sighting, number: int, doubt: float) -> Picture:
        lesson = self._lesson(last)
        # New coordinates can gain no more than the mixture now loses.
        loss = last.alive.weights @ last.log_ratios[last.estimate.cloud.weights > 0]
        poor = loss > 2 * GOOD_FIT or (
            doubt > 0.02 and (loss > 1.4 * GOOD_FIT or last.space.layers)
        )
        unfolding = doubt > 0.1 and len(last.mixture) > MANY
        wanted = unfolding or (poor and self._refusals < 2 + number // 5)
        if wanted and number in STRAIGHTENINGS and not self._before_flow:
            if straight := lesson.straightened(unfolding, self._rng):
                self._stalls = 0
                return straight
            self._refusals += 1
        return lesson.mended(sighting, self._rng)

    def _agree(self, one: Estimate, other: Estimate) -> bool:
        return bool(
            abs(one.log_z - other.log_z)
            < 2.5 * np.hypot(one.error, other.error) + self._tolerance / 4
        )

    def _shortfall(self, estimate: Estimate) -> float:
        """How many times as many points are needed."""
        return max((estimate.error / self._tolerance) ** 2, self._wanted_ess / estimate.ess)

    def _reach(self, last: Round) -> float:
        """The largest w that the round's draws will see, once there are enough of them."""
        planned = last.n_draws * np.clip(1.1 * self._shortfall(last.estimate), 1, 8)
        return max(LEAST_REACH, planned / TRUST)

    def _newly_reached(self, before: Round | None, last: Round) -> float:
        """The share of the posterior that lay beyond the reach of the round before."""
        if before is None:
            return 0.0
        rows, weights = thin(last.estimate.cloud.weights, 4000, self._rng)
        cloud = last.estimate.cloud.take(rows)
        with np.errstate(all="ignore"):
            if before.space is not last.space:
                cloud = before.space.from_latent(last.space.to_latent(cloud))
            ratios = cloud.height - last.estimate.log_z - before.mixture.log_density(cloud.points)
        return float(weights @ ~(ratios < np.log(self._reach(before))))

    def _topped_up(self, last: Round, doubt: float) -> Estimate | None:
        """Draw until the estimate is precise enough, unless that would take too many draws."""
        affordable = 30 * last.n_draws * max(1, (0.02 / self._tolerance) ** 2)
        while True:
            final = _widened(last.estimate, np.hypot(doubt, FRINGE * last.fringe))
            if (short := self._shortfall(final)) <= 1:
                return final
            if last.n_draws * short > affordable:
                return None
            last.draw(last.n_draws * (1.1 * min(short, 8) - 1))

    def _lean(self, picture: Picture) -> Settled:
        """Each round's chains go on from the last's, for longer, until two rounds add nothing."""
        n_chains, steps = (
            int(max(self._n_chains, 0.6 * self._wanted_ess)),
            30.0 + 3 * self._meter.dim,
        )
        doubt, suspicion = 0.0, 3 if self._before_flow else 1  # what defeats a flow hides much
        for number in range(MOST_LEANING):
            last = self._measure(picture, n_chains, int(steps), n_chains * steps / 3, True)
            recent = self._history[-3:]
            drift = last.estimate.log_z - recent[0].log_z
            # Chains that cannot follow a thin ridge stop drifting too, so scouts still have a say.
            sighting = scout(last, self._reach(last), self._rng)
            doubt = max(sighting.hidden, suspicion * sighting.suspected, doubt / 2)
            unseen = max(doubt, 0.3 * min(self._tolerance, 0.02))
            final = _widened(last.estimate, np.hypot(drift * 0.7, unseen))
            steady = (
                all(self._agree(earlier, last.estimate) for earlier in recent) and not last.growing
            )
            if number >= 2 and steady and last.chains.memory < 0.3 and self._shortfall(final) <= 1:
                return Settled(last, final, True)
            # Longer chains that keep finding as much again will not come to the end of it.
            rises = np.diff([estimate.log_z for estimate in self._history[-5:]])
            endless = number >= 4 and rises.min() > max(self._tolerance, rises[0] / 2)
            if endless or self._meter.calls > PATIENCE / (4 if self._meter.frugal else 1):
                break
            short = self._shortfall(last.estimate) * 1.5
            n_chains, steps = (
                int(n_chains * np.clip(short, 1, 1.7)),
                steps * (1.2 if short > 1 else 1.5),
            )
            picture = self._next(last, sighting, 3 * number, 1.0)
        return Settled(last, _widened(final, np.ptp([e.log_z for e in self._history[-5:]])), False)


def _widened(estimate: Estimate, doubt: float) -> Estimate:
    return replace(estimate, error=float(np.hypot(estimate.error, doubt)))
