"""Between rounds: refit the mixture to the last round's points, in new coordinates if better."""

from dataclasses import dataclass, replace

import numpy as np

from jeffreys.arrays import Array
from jeffreys.engines.learning import grown, reweighed
from jeffreys.engines.mixture import Mixture
from jeffreys.engines.modes import touching
from jeffreys.engines.rounds import Picture, Round, allot
from jeffreys.engines.scouts import Sighting
from jeffreys.engines.space import Space
from jeffreys.engines.straightening import straighten
from jeffreys.engines.weighted import Cloud, effective_size, thin

NEGLIGIBLE = np.log(3e-5)
MOST_COMPONENTS = 80
WORTH = 0.8
TILT = 0.3
LEAST_GAIN = 0.1  # from a split. Smaller ones would slice a ridge's end too thin to reach onwards
REDUNDANT = 0.01
HELD_OUT = 0.25
HEAVY = 0.05  # of the posterior. Lighter modes have no say in new coordinates
WORTH_CHANGING = 0.15  # in mean ln q


@dataclass(frozen=True)
class Lesson:
    """Some of a round's points. `emphasis` is their weight in a fit, and `kept` marks strata."""

    last: Round
    cloud: Cloud
    emphasis: Array
    strata: Array
    kept: Array

    @classmethod
    def of(cls, last: Round, size: int, rng: np.random.Generator) -> Lesson:
        masses, cloud = np.maximum(last.masses, 1e-200), last.estimate.cloud
        # A stratum that fits badly may be far heavier than it seems, so it is dropped later.
        kept = np.log(masses) + (3 * last.misfits).clip(0, 15) > NEGLIGIBLE
        # Light strata and large weights count for more, which stretches the mixture outwards.
        counts = allot(masses, size, 30 + 6 * last.mixture.dim) * kept
        boosts = (counts / masses)[last.strata] * np.exp(TILT * last.log_ratios.clip(-1, 3))
        rows, emphasis = thin(cloud.weights * boosts, counts.sum() + 40 * kept.sum(), rng)
        weights = emphasis / boosts[rows]
        cloud = Cloud(cloud.points[rows], cloud.log_likelihood[rows], weights / weights.sum())
        return cls(last, cloud, emphasis / emphasis.sum(), last.strata[rows], kept)

    def mended(self, sighting: Sighting | None, rng: np.random.Generator) -> Picture:
        """The same coordinates, a better mixture, and a component wherever scouts have gathered."""
        mixture, cloud = self.last.mixture, self.cloud
        counts = np.bincount(self.strata, self.emphasis, len(mixture))
        mixture = self._learn(reweighed(mixture, counts + 1e-9).take(self.kept), cloud, rng)
        if sighting and sighting.outposts and sighting.cloud and len(mixture) < _most(mixture.dim):
            mixture = mixture.joined(sighting.outposts)
            cloud = Cloud.join([cloud, sighting.cloud], np.ones(2))
        return Picture(self.last.space, reweighed(mixture, np.exp(mixture.log_shares)), cloud)

    def straightened(self, unfolding: bool, rng: np.random.Generator) -> Picture | None:
        """New coordinates with a component for each mode, if they do better on held-out points.

        If the posterior is still `unfolding`, a far simpler picture may do a little worse, since a
        bend goes on beyond the points and a string of components does not.
        """
        held = rng.random(len(self.strata)) < HELD_OUT
        lesson, test = self._part(~held), self._part(held).cloud
        if (straight := lesson.in_new_space(rng)) is None:
            return None
        old = test.height - lesson.mended(None, rng).mixture.log_density(test.points)
        with np.errstate(all="ignore"):
            moved = straight.space.from_latent(self.last.space.to_latent(test))
            gains = old - (moved.height - straight.mixture.log_density(moved.points))
            gain = test.weights @ gains
        # A first change of coordinates must earn its place; a refit of one need only keep up.
        needed = 0 if self.last.space.layers else WORTH_CHANGING
        if unfolding and 3 * len(straight.mixture) < len(self.last.mixture):
            needed = -3 * WORTH_CHANGING
        return straight if gain > needed else None

    def _part(self, rows: Array) -> Lesson:
        cloud, weights = self.cloud, self.cloud.weights[rows]
        cloud = Cloud(cloud.points[rows], cloud.log_likelihood[rows], weights / weights.sum())
        return Lesson(self.last, cloud, self.emphasis[rows], self.strata[rows], self.kept)

    def in_new_space(self, rng: np.random.Generator) -> Picture | None:
        last, dim, weights = self.last, self.last.mixture.dim, self.cloud.weights
        latent = last.space.to_latent(self.cloud)
        owners = touching(last.mixture, self.cloud.points, self.emphasis)
        groups = owners[self.strata]
        heavy = np.bincount(groups, weights)[groups] > HEAVY
        if weights @ heavy < 0.8 or effective_size(weights[heavy]) < 15 * (dim + 2):
            return None
        if not (
            layers := straighten(latent.points[heavy], np.sqrt(weights * self.emphasis)[heavy])
        ):
            return None
        space = Space(last.space.meter, layers)
        with np.errstate(all="ignore"):
            cloud = space.from_latent(latent)
            order = np.argsort(-last.masses)
            leaders = order[np.unique(owners[order], return_index=True)[1]]
            masses = np.bincount(groups, self.emphasis, len(owners))[owners[leaders]]
            mixture = _carried(reweighed(last.mixture.take(leaders), masses), last.space, space)
        if not (np.abs(cloud.points).max() < 1e6 and np.isfinite(mixture.log_tops).all()):
            return None
        return Picture(space, self._learn(mixture, cloud, rng), cloud)

    def _learn(self, mixture: Mixture, cloud: Cloud, rng: np.random.Generator) -> Mixture:
        most = min(2 * len(mixture) + 2, _most(mixture.dim))
        mixture = grown(mixture, cloud.points, self.emphasis, WORTH, most, rng, LEAST_GAIN)
        own = mixture.responsibilities(cloud.points).astype(float)
        mixture = reweighed(mixture, own @ cloud.weights).take(_needed(own, cloud.weights))
        return reweighed(mixture, np.exp(mixture.log_shares))


def _most(dim: int) -> int:
    """How many components there may be. A fit's memory grows as d times their number squared."""
    return min(MOST_COMPONENTS, max(16, 900 // dim))


def _carried(mixture: Mixture, old: Space, new: Space) -> Mixture:
    """The components in other coordinates, through the points half a width along their axes."""
    halves = mixture.roots.mT / 2
    ends = (mixture.centres[:, None] + np.stack([halves, -halves])).reshape(-1, mixture.dim)
    moved = new.from_latent(old.to_latent(Cloud.even(ends, np.zeros(len(ends)))))
    ahead, behind = moved.points.reshape(2, *halves.shape)
    return replace(mixture, centres=(ahead + behind).mean(axis=1) / 2, roots=(ahead - behind).mT)


def _needed(own: Array, weights: Array) -> Array:
    """Which components to keep: without any one, the weights' variance would grow noticeably."""
    needed = np.ones(len(own), bool)
    while True:
        others = np.maximum(own[needed].sum(axis=0) - own, 1e-12)
        costs = np.where(needed, (own / others) @ weights, np.inf)
        if costs.min() > REDUNDANT:
            return needed
        needed[costs.argmin()] = False
