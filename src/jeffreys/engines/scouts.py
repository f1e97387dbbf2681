"""The check that importance weights cannot make: is there mass where the mixture never draws?

Scouts are chains on the posterior times min(w, cap), where w = posterior/mixture. Any mass that the
mixture leaves out is `cap` times as attractive to them as the rest, so they gather there and walk
on along it: up the end of a ridge, or down the neck of a funnel. Where they gather, a new component
is put, and the next round measures what is there.
"""

from dataclasses import dataclass

import numpy as np

from jeffreys.arrays import Array
from jeffreys.covariance import triangular_root
from jeffreys.densities import log_phi_of_rows
from jeffreys.engines.chains import WANTED_RATE
from jeffreys.engines.mixture import Mixture
from jeffreys.engines.rounds import Round, allot
from jeffreys.engines.space import Space
from jeffreys.engines.weighted import Cloud, pick

CAP = 30.0  # times the reach
FIRST_LOOK = 7  # steps, after which a party that has found nothing goes home
MOST_OUTPOSTS = 5  # or a third of the components


@dataclass(frozen=True)
class Sighting:
    """What lies beyond the draws' reach.

    `hidden` is its share of the posterior by the scouts' own count, which is too low if they have
    only begun to gather. `suspected` is the share of the strata that it borders on.
    """

    hidden: float
    suspected: float = 0.0
    outposts: Mixture | None = None
    cloud: Cloud | None = None


class _Scouts:
    """Random walks in all directions, and slides along two that may lead out of the mixture.

    A party is the scouts that set out from one component, whose shape scales their steps. It slides
    away from the nearest other component, and along the line in which it has strayed most.
    """

    def __init__(
        self, space: Space, mixture: Mixture, start: Cloud, labels: Array, cap: float
    ) -> None:
        self._space, self._mixture, self._cap, self.labels = space, mixture, cap, labels
        self.points, self.values = start.points.copy(), start.log_likelihood.copy()
        self.log_ratios = start.height - mixture.log_density(self.points)
        self._heights, self._offsets = start.height, mixture.offsets(labels, self.points)
        self._parties = (labels == np.arange(len(mixture))[:, None]).astype(float)
        self._axes = np.stack([_unit(self._parties @ self._offsets), _outwards(mixture)])
        self._strides = np.repeat([[1.5], [1.5], [1.5 / mixture.dim**0.5]], len(mixture), axis=1)

    def step(self, kind: int, rows: Array, rng: np.random.Generator) -> None:
        labels, offsets, count = self.labels[rows], self._offsets[rows], len(rows)
        parties = self._parties[:, rows]
        for _ in range(2 if kind == 0 else 0):  # power iteration
            along = np.einsum("nd,nd->n", offsets, self._axes[0, labels])
            self._axes[0] = _unit((parties * along) @ offsets)
        if kind < 2:
            moves = self._axes[kind, labels] * rng.standard_normal((count, 1))
        else:
            moves = rng.standard_normal(offsets.shape)
        offsets += moves * (self._strides[kind, labels] * 5 ** (rng.random(count) - 0.5))[:, None]
        points = self._mixture.place(labels, offsets)
        values = self._space(points)
        heights = values + log_phi_of_rows(points)
        ratios = heights - self._mixture.log_density(points)
        gain = heights - self._heights[rows]
        gain += np.minimum(ratios, self._cap) - np.minimum(self.log_ratios[rows], self._cap)
        moved = gain > -rng.standard_exponential(count)
        rows = rows[moved]
        self.points[rows], self._offsets[rows] = points[moved], offsets[moved]
        self.values[rows], self._heights[rows] = values[moved], heights[moved]
        self.log_ratios[rows] = ratios[moved]
        excess = parties @ (moved - WANTED_RATE - 0.1 * (kind < 2))
        self._strides[kind] *= np.exp(3 * excess / (parties.sum(axis=1) + 4))


def _unit(vectors: Array) -> Array:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-300)


def _outwards(mixture: Mixture) -> Array:
    """In each component's frame, the way that leads farthest from its nearest heavy neighbour."""
    if len(mixture) == 1:
        return np.linalg.eigh(mixture.roots.mT @ mixture.roots)[1][:, :, -1]
    radii = mixture.squared_radii(mixture.centres)
    closeness = mixture.log_shares[:, None] - np.log(radii + 4) * 2
    np.fill_diagonal(closeness, -np.inf)
    away = mixture.centres - mixture.centres[closeness.argmax(axis=0)]
    return _unit((away[:, None] @ mixture.roots)[:, 0])


def scout(last: Round, reach: float, rng: np.random.Generator) -> Sighting:
    """Look for mass at which w exceeds `reach`, the largest that the round's draws can see."""
    meter = last.space.meter
    dim, cap, mixture = meter.dim, np.log(CAP * reach), last.mixture
    cloud, log_z = last.estimate.cloud, last.estimate.log_z
    count, steps = (40 + 3 * dim, 15 + dim) if meter.frugal else (80 + 6 * dim, 18 + dim)
    lured = cloud.weights * np.exp(np.minimum(last.log_ratios, cap))
    totals = np.bincount(last.strata, lured) + 1e-300
    counts = allot(totals, count, 6 if meter.frugal else 12)
    labels = np.arange(len(mixture)).repeat(counts)
    members = (np.flatnonzero(last.strata == k) for k in range(len(mixture)))
    rows = [own[pick(lured[own] + 1e-300, n, rng)] for own, n in zip(members, counts, strict=True)]
    scouts = _Scouts(last.space, mixture, cloud.take(np.concatenate(rows)), labels, log_z + cap)
    moving, states, beyond = np.flatnonzero(scouts.values > -np.inf), [], []
    for step in range(steps):
        if step >= FIRST_LOOK:
            warm = scouts.log_ratios > log_z + np.log(reach / 4)
            moving = moving[np.bincount(labels, warm)[labels[moving]] > 0]
        if not len(moving):
            return Sighting(0.0)
        scouts.step(step % 3, moving, rng)
        if steps - step - 1 in (0, steps // 6, steps // 3):
            states.append(Cloud.even(scouts.points.copy(), scouts.values.copy()))
            beyond.append(scouts.log_ratios - log_z)
    ratios, labels = np.concatenate(beyond), np.tile(labels, len(states))
    far, each = ratios > np.log(reach), 1 / (counts * len(states))[labels]
    hidden = (totals[labels] * each) @ (far * np.exp(-ratios.clip(0, cap)))
    suspected = last.masses * np.bincount(labels, each * far * (ratios / cap).clip(0, 1.5) ** 2)
    parents = np.argsort(-suspected, kind="stable")[: max(MOST_OUTPOSTS, len(mixture) // 3)]
    parents = parents[suspected[parents] > max(2e-4, suspected.max() / 300)]
    if not len(parents):
        return Sighting(float(hidden), float(suspected.sum()))
    whole = Cloud.join(states)
    camps = [
        _camp(mixture, k, whole.points, np.flatnonzero(far & (labels == k)), ratios)
        for k in parents
    ]
    centres, roots, campers = zip(*camps, strict=True)
    log_shares = np.log(np.clip(0.1 * suspected[parents], 1e-3, 0.05))
    outposts = Mixture(np.array(centres), np.array(roots), mixture.dof[parents], log_shares)
    camped = Cloud.join([whole.take(own) for own in campers], np.exp(log_shares))
    return Sighting(min(float(hidden), 1.0), float(suspected.sum()), outposts, camped)


def _camp(
    mixture: Mixture, parent: int, points: Array, rows: Array, ratios: Array
) -> tuple[Array, Array, Array]:
    """The centre and root of a component for those scouts who went the way of the farthest."""
    offsets = mixture.offsets(np.full(len(rows), parent), points[rows])
    ahead = offsets @ offsets[ratios[rows].argmax()]
    rows = rows[ahead >= 0.4 * ahead.max()] if ahead.max() > 0 else rows
    centre = points[rows].mean(axis=0)
    # Scouts have only begun to spread, so their own scatter would make each outpost thinner than
    # the last. It is given a part of its parent's width, and of the way that it has come.
    spans = [
        0.7 * (points[rows] - centre) / np.sqrt(len(rows)),
        0.75 * mixture.roots[parent].T,
        0.4 * (centre - mixture.centres[parent]),
    ]
    return centre, triangular_root(np.vstack(spans)).T, rows
