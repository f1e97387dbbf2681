"""Bring beliefs, criteria and forecasts together: the gains, the best set, and what it buys."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import scipy
from scipy import linalg

from jeffreys.arrays import Array
from jeffreys.errors import OptionError
from jeffreys.planning import forecasts, linearising, singles
from jeffreys.planning.beliefs import Belief
from jeffreys.planning.cells import atoms
from jeffreys.planning.contrast import Contrast, short_list
from jeffreys.planning.forecasts import ExactOutlook, Forecast
from jeffreys.planning.information import between_gaussians
from jeffreys.planning.linear import Linear, Separation
from jeffreys.planning.pinning import Pinned
from jeffreys.planning.search import Criterion, Limits, best_set, fill

MISLEADING = 0.04  # nats by which a linearisation may miss a single candidate's gain
CLEARLY_BETTER = 0.05  # the share by which the score of pairs must prefer its own set


def _folded(goal: Array, points: Array) -> bool:
    """Whether draws that lie far apart often have the same goal, as ±a have for a²."""
    goal, points = (np.linalg.qr(part[:2048] - part[:2048].mean(0))[0] for part in (goal, points))
    twins = scipy.spatial.KDTree(goal).query(goal, [2])[1][:, 0]
    spacing = scipy.spatial.KDTree(points).query(points, [4])[0][:, 0]
    return bool((np.linalg.norm(points[twins] - points, axis=1) > 10 * spacing).mean() > 0.05)


def _trim_target(belief: Belief, rng: np.random.Generator) -> None:
    """Drop the goal's quantities that follow from the others: they would make it singular."""
    if belief.target is None:
        return
    draws = belief.quantities[:, belief.target]
    moving = np.ptp(draws, axis=0) > 0
    if not moving.any():
        raise OptionError("The goal is known exactly already. Choose another.")
    belief.target, draws = belief.target[moving], draws[:, moving]
    upper, order = linalg.qr((draws - draws.mean(0)) / draws.std(0), mode="r", pivoting=True)
    rank = int(np.sum(np.abs(upper.diagonal()) > 1e-6 * np.abs(upper[0, 0])))
    space, unrelated = belief.space, draws[:, order[:rank]]
    # Slopes say nothing of a derived quantity that is flat in places.
    derived = belief.target >= (len(space.prior.labels) if space else 0)
    smooth = not any(len(atoms(column)[0]) for column in draws.T[derived])
    if space and len(order) > 1 and smooth and not space.prior.discrete.any():
        slopes = np.asarray(linearising.about_draws(belief, space, rng).goal)
        slopes = slopes / draws.std(axis=0)[:, None]
        rank = max(1, min(rank, int(np.median(np.linalg.matrix_rank(slopes, rtol=1e-6)))))
    # More quantities than there are parameters pin them all down, unless they share a symmetry.
    pinned = space and rank == space.dim < len(order) and not _folded(unrelated, space.points)
    belief.target = None if pinned else belief.target[np.sort(order[:rank])]


class Planner:
    """With several beliefs, they are rivals with probabilities `shares`, and the goal is which."""

    def __init__(
        self, beliefs: list[Belief], shares: Array, effort: float, rng: np.random.Generator
    ) -> None:
        self.beliefs, self.shares, self.effort, self.rng = beliefs, shares, effort, rng
        self.rivals = len(beliefs) > 1
        self.candidates = beliefs[0].candidates
        # Repeats make one row if their mean or sum says all that they do, under every rival.
        kinds = {belief.observer.pooled_as for belief in beliefs}
        self.pooled = len(kinds) == 1 and None not in kinds
        _trim_target(beliefs[0], rng)
        self.exact = [linearising.exactly(belief) for belief in beliefs]
        self._seed = rng.integers(2**63)

    @property
    def errors(self) -> list[Array]:
        """The present standard deviations of each belief's quantities."""
        return [(exact or b).errors for b, exact in zip(self.beliefs, self.exact, strict=True)]

    @cached_property
    def _linear(self) -> list[Linear]:
        found = []
        for belief, exact in zip(self.beliefs, self.exact, strict=True):
            if exact:
                found.append(exact.linear)
            elif belief.space and belief.space.dim and not self.rivals:
                found.append(linearising.about_draws(belief, belief.space, self.rng))
            else:
                found.append(linearising.from_moments(belief, self.rng))
        return found

    @cached_property
    def _pinned(self) -> Pinned | None:
        return Pinned.of(self.beliefs[0], self.rng)

    @cached_property
    def _criterion(self) -> Criterion:
        return Separation(self._linear, self.shares) if self.rivals else self._linear[0]

    @cached_property
    def _linear_gain(self) -> Array:
        if not self.rivals:
            return np.maximum(self._linear[0].step(np.zeros(len(self.candidates), int))[1], 0)
        means = np.array([model.mean for model in self._linear])
        variances = np.array([m.errors.total[0] + (m.slopes[0] ** 2).sum(1) for m in self._linear])
        pieces = (slice(start, start + 64) for start in range(0, means.shape[1], 64))
        gains = [between_gaussians(means[:, p], variances[:, p], self.shares) for p in pieces]
        return np.maximum(np.concatenate(gains), 0)

    @cached_property
    def singles(self) -> tuple[Array, Array]:
        """The gain of each candidate measured alone, and its error."""
        if all(self.exact):
            return self._linear_gain, self._linear_gain * (1e-3 if self.rivals else 0)
        if self.rivals:
            return singles.about_rivals(self.beliefs, self.shares, self.rng)
        return singles.about_parameters(self.beliefs[0], self._pinned, self.rng)

    def choose(self, limits: Limits) -> Array:
        """The counts of the best set. Cheap criteria propose, and the full estimate decides."""
        (gain, error), size = self.singles, len(self.candidates)
        affordable = limits.room(np.zeros(size, int)) >= 1
        best = np.where(affordable, gain, -np.inf).argmax()
        alone = np.bincount([best], minlength=size)
        clear = gain[best] > 3 * error[best] + 1e-5
        if clear and limits.points == 1:
            return alone
        counts = best_set(self._criterion, limits, self.rng)
        if all(self.exact) or limits.points == 1:
            return alone if clear and counts.sum() == 1 else counts
        if clear and counts.sum() == 1:
            counts = alone
        proposals = self._with_others(counts, limits)
        # Neither score sees all of a correlated error of unknown size, which the single gains do.
        trusted = proposals if self._independent else [counts]
        if clear and self._misleading and not any(own[best] for own in trusted):
            proposals.append(fill(self._criterion, limits, alone)[1])
        if len(proposals := list({own.tobytes(): own for own in proposals}.values())) == 1:
            return proposals[0]
        # A favourite yields only to a set that is better by more than the forecasts' noise.
        favoured = self._independent or not self._misleading
        first, *others = (self.forecast(own, quick=True) for own in proposals)
        leads = [
            o.gain - first.gain - favoured * np.hypot(o.gain_error, first.gain_error)
            for o in others
        ]
        return proposals[np.argmax([0, *leads])]

    @property
    def _independent(self) -> bool:
        """Whether measurements share no error, as the score of pairs supposes."""
        return not any(linear.errors.shared.any() for linear in self._linear)

    @cached_property
    def _misleading(self) -> bool:
        """Whether the linear score misses some candidate's gain."""
        gain, error = self.singles
        allowed = 2 * error + MISLEADING * min(1, 4 * gain.max())
        return bool((np.abs(self._linear_gain - gain) > allowed).any())

    def _with_others(self, counts: Array, limits: Limits) -> list[Array]:
        """The linear score's set, and that of pairs if it may be better; the favourite first."""
        size = len(counts)
        if all(self.exact) or (not limits.repeats and counts.all()):
            return [counts]
        affordable = limits.room(np.zeros(size, int)) >= 1
        columns = short_list(self.singles[0] * affordable, limits.cost, counts)
        listed = replace(limits, allowed=np.isin(np.arange(size), columns))
        if counts[columns].sum() < counts.sum():  # too many different ones for a short list
            return [counts]
        rng = np.random.default_rng(self._seed)
        contrast = Contrast(self.beliefs, self.shares, columns, self._criterion, rng)
        other = best_set(contrast, listed, rng)
        before, after = (contrast.step(own)[0] for own in (counts, other))
        better = after - before > min(CLEARLY_BETTER * abs(after), MISLEADING)
        if np.array_equal(other, counts) or not (better or self._misleading):
            return [counts]
        return [other, counts] if better and self._independent else [counts, other]

    def forecast(
        self, counts: Array, factor: float = 1.0, quick: bool = False, gain: bool = True
    ) -> Forecast:
        """What a set buys, with its errors times `factor`. Quick ones share their random draws."""
        batch = self.candidates.batch(counts, self.pooled, factor)
        rng = np.random.default_rng(self._seed) if quick else self.rng
        effort, exact = self.effort / (3 if quick else 1), self.exact[0]
        if self.rivals:
            return forecasts.about_rivals(self.beliefs, self.exact, self.shares, batch, effort, rng)
        if exact:
            errors = ExactOutlook(self.beliefs[0], exact, batch).errors
            return Forecast(max(0.0, exact.linear.step(counts)[0]), 0.0, [errors])
        return forecasts.about_parameters(self.beliefs[0], self._pinned, batch, effort, rng, gain)

    def appraise(self, counts: Array) -> Forecast:
        """The full forecast of the chosen set."""
        best = np.where(counts, self.singles[0], -np.inf).argmax()
        gain, error = (float(column[best]) for column in self.singles)
        if counts.sum() == 1:
            found = self.forecast(counts, quick=not self.rivals, gain=False)
            return replace(found, gain=gain, gain_error=error)
        found = self.forecast(counts)
        # A set says at least as much as any of its members.
        if (short := gain - found.gain) > 4 * np.hypot(error, found.gain_error) + 1e-6:
            return replace(found, gain=gain, gain_error=short)
        return found

    def propose(self, limits: Limits) -> list[Array]:
        """Good sets, by the cheap criteria alone."""
        counts = best_set(self._criterion, limits, self.rng, work=5e6)
        return self._with_others(counts, limits) if self.rivals or self._misleading else [counts]
