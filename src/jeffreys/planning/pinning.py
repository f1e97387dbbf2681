"""Hold the goal exactly fixed, and let the nuisance vary as it does among neighbouring draws.

Predictions may swing with the goal faster than any draws can follow, as they do with a frequency.
The posterior itself is smoother, so the draws are moved there, and the model is asked again.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from jeffreys.arrays import Array, take_sets
from jeffreys.errors import ModelError
from jeffreys.planning.beliefs import Belief
from jeffreys.planning.candidates import Batch
from jeffreys.planning.cells import LEAST_TIES, Cell, split
from jeffreys.planning.conditioning import solid
from jeffreys.planning.space import Space
from jeffreys.planning.weighing import Weighed

CELL_DRAWS, MOST_CELLS = 200, 256
RESULTS = 4096  # that are simulated for a batch
MOST_DOUBT = 0.06  # nats


def _coordinates(belief: Belief, space: Space, target: Array) -> Array | None:
    """For each of the goal's quantities, the coordinate of which it is a monotonic function.

    Where a derived one is flat, as a > 0 is, holding the coordinate would hold more than the goal.
    """
    is_parameter, found = target < len(space.prior.labels), []
    for column in space.points.T:
        step = np.diff(
            belief.quantities[np.unique(column, return_index=True)[1]][:, target], axis=0
        )
        monotonic = (step >= 0).all(axis=0) | (step <= 0).all(axis=0)
        found.append(monotonic & (is_parameter | ((step == 0).mean(axis=0) < LEAST_TIES)))
    follows = np.array(found)
    return follows.argmax(axis=0) if follows.any(axis=0).all() else None


@dataclass(frozen=True, eq=False)
class Pinned:
    """The draws of `belief` have one value of the goal in each of the `cells`.

    `shares` are the cells' probabilities. Neighbouring cells follow each other.
    """

    belief: Belief
    cells: list[Array]
    shares: Array

    @classmethod
    def of(cls, belief: Belief, rng: np.random.Generator) -> Self | None:
        """None unless the goal is made of parameters, or of functions of one parameter each."""
        space = belief.space
        if belief.target is None or space is None:
            return None
        if (goal := _coordinates(belief, space, belief.target)) is None:
            return None
        points, weights, held = space.points.copy(), belief.weights, space.points[:, goal]
        cells = split(held, max(2, min(MOST_CELLS, len(belief) // CELL_DRAWS)))
        # Taken from each mode's own centre, or a chance trend between modes would smear them.
        offsets = space.points - space.centres
        for rows in cells:
            chosen = rng.choice(rows, p=weights[rows] / weights[rows].sum())
            trend = offsets[rows] - offsets[rows].mean(axis=0) - Cell(rows, held).residuals(offsets)
            points[rows] += trend[rows == chosen] - trend
            points[np.ix_(rows, goal)] = held[chosen]
        allowed = space.prior.allowed(space.prior.from_latent(points[:, : space.prior.dim]))
        moved = replace(belief, values=space.values(points), weights=weights * (allowed + 1e-12))
        try:
            for columns in moved.sections():
                moved.table(columns)
        except ModelError:  # a moved draw lies where the model is not defined
            return None
        return cls(moved, cells, np.array([weights[rows].sum() for rows in cells]))

    def wasted(self, batch: Batch, rng: np.random.Generator) -> tuple[Array, Array] | None:
        """I(θ; y | φ) of a batch, and its error. None if the cells' draws are too few for it."""
        view, found = self.belief.observer.at(batch), []
        count = max(16, RESULTS // len(self.cells))
        for rows in self.cells:
            distribution = solid(view(take_sets(self.belief.values, rows)).distribution)
            weights = self.belief.weights[rows] / self.belief.weights[rows].sum()
            own = np.arange(count), rng.choice(len(rows), count, p=weights)
            with np.errstate(all="ignore"):
                fits = distribution.log_density(distribution.sample(rng)[own[1], None])
            logs = fits + np.log(weights)
            own_logs, logs[own] = logs[own], -np.inf
            weighed = Weighed.of(logs, fits, np.empty((1, len(rows), 0)), rng)
            weighed.bracket(own_logs, weights[own[1]])
            found.append([(weighed.fit - weighed.log_evidence).mean(), weighed.doubt.mean()])
            if not sum(doubt for _, doubt in found) < MOST_DOUBT * max(len(found), 8):
                return None
        (wasted, doubt), (noise, _) = self.mean(np.array(found))
        return wasted, np.hypot(noise, doubt)

    def mean(self, values: Array) -> tuple[Array, Array]:
        """Of one row for each cell, and its error. Neighbours' differences show the noise."""
        variance = (np.diff(values, axis=0) ** 2).mean(axis=0) / 2
        return self.shares @ values, np.sqrt(variance * (self.shares @ self.shares))


def reconciled(first: tuple[Any, Any], held: tuple[Any, Any]) -> tuple[Array, Array]:
    """One gain and its error, from two estimates with theirs.

    What either fails to resolve makes it too small, so the larger stands if they clearly differ.
    Otherwise they are averaged. They share their draws, so that does not lessen the error.
    """
    gap, joint = held[0] - first[0], np.hypot(first[1], held[1]) + np.finfo(float).tiny
    share = (first[1] / joint) ** 2
    error = np.hypot(np.minimum(first[1], held[1]), np.sqrt(share * (1 - share)) * gap)
    between = np.array([first[0] + share * gap, error])
    gain, error = np.where(gap > 3 * joint, held, np.where(gap < -5 * joint, first, between))
    return np.maximum(gain, 0), error
