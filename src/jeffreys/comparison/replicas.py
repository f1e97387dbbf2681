"""Maximise one model's likelihood on many simulated data sets at once.

Each data set picks its starts from one pool of points, and all climb together by Newton's method,
in the user's own parameters so that they can rest on a wall.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from jeffreys.arrays import Array, blocks, take_sets
from jeffreys.comparison.nesting import Nesting
from jeffreys.errors import OptionError
from jeffreys.fitting import Fit
from jeffreys.fitting.climbing import label_mask
from jeffreys.fitting.evaluator import Evaluator
from jeffreys.optimise import WalledNewton

ROUNDS = (3, 40)  # steps from every start, and then from the best


class Replicas:
    """`ys` is always one (replicas, rows) array for each data set, in the order of `terms`."""

    def __init__(self, fit: Fit) -> None:
        problem = fit.require_problem()
        self.fit, self.prior = fit, problem.prior
        prior, names = self.prior, problem.parameters
        if any(prior.priors[name].dim < (prior.priors[name].size or 1) for name in names):
            raise OptionError("The test cannot be simulated for shares with a Dirichlet prior.")
        terms = Evaluator(problem).likelihoods.values()
        self.terms = sorted(terms, key=lambda term: term.data.checksum)
        self.cells = sum(term.example.cells for term in self.terms)
        self.draws = prior.flatten(fit.values)
        best = fit.best.parameters if fit.best else {}
        pairs = zip(prior.labels, self.draws[0], strict=True)
        self.best = np.array([best.get(label, value) for label, value in pairs])
        self.low, self.high = (wall[0] for wall in prior.bounds(prior.unflatten(self.best[None])))
        smooth = tuple(name for name in names if not prior.priors[name].discrete)
        self.moving = np.flatnonzero(label_mask(prior, smooth))
        self.widths = np.subtract(*np.quantile(self.draws[:, self.moving], [0.75, 0.25], axis=0))

    def simulate(self, count: int, rng: np.random.Generator) -> list[Array]:
        """Data sets drawn at the best fit."""
        values = self.prior.unflatten(self.best[None])
        distributions = [term.distribution(values) for term in self.terms]
        return [np.concatenate([one.sample(rng) for _ in range(count)]) for one in distributions]

    def _heights(self, points: Array, ys: Sequence[Array], own: Array | None = None) -> Array:
        """ln L of each point for its `own` replica; or else for all of them, (replicas, points)."""
        heights = np.full((len(ys[0]), len(points)) if own is None else len(points), -np.inf)
        values = self.prior.unflatten(points)
        allowed = np.flatnonzero(self.prior.allowed(values))
        for block in blocks(len(allowed), self.cells * (len(ys[0]) // 8 + 1 if own is None else 1)):
            rows = allowed[block]
            with np.errstate(all="ignore"):
                heights[..., rows] = sum(
                    term.distribution(take_sets(values, rows)).log_density(
                        y[:, None] if own is None else y[own[rows]]
                    )
                    for term, y in zip(self.terms, ys, strict=True)
                )
        return np.where(heights < np.inf, heights, -np.inf)

    def maxima(self, ys: Sequence[Array], pool: Array, starts: int = 1) -> Array:
        """Each replica's highest ln L, from the best point in each of `starts` parts of a pool."""
        count, table = len(ys[0]), self._heights(pool, ys)
        parts = np.array_split(np.arange(len(pool)), starts)
        chosen = np.column_stack([part[table[:, part].argmax(axis=1)] for part in parts]).ravel()
        own = np.arange(count).repeat(starts)
        points, heights = pool[chosen], table[own, chosen]
        newton = WalledNewton(
            lambda at, which: self._heights(at, ys, which),
            self.moving,
            self.widths,
            self.low,
            self.high,
        )
        newton.climb(points, heights, own, ROUNDS[0] * (starts > 1))
        kept = starts * np.arange(count) + heights.reshape(count, starts).argmax(axis=1)
        points, heights = points[kept], heights[kept]
        newton.climb(points, heights, own[kept], ROUNDS[1])
        return heights

    def pool_around(
        self,
        nesting: Nesting,
        shared: Mapping[str, float],
        ys: Sequence[Array],
        size: int,
        rng: np.random.Generator,
    ) -> Array:
        """Points about 2σ from the null, where noise has its peaks, in the prior's directions."""
        prior = self.prior
        drawn = prior.flatten(prior.sample(size, rng))
        extra = label_mask(prior, (*nesting.null, *nesting.idle))
        kept = [
            shared.get(label, value) for label, value in zip(prior.labels, self.best, strict=True)
        ]
        origin = np.where(extra, drawn, kept)
        for name, value in nesting.null.items():
            origin[:, prior.flat_slices[name]] = value
        steps = np.where(extra, drawn - origin, 0)
        if prior.discrete.any():
            return origin + steps
        base = self._heights(origin[:1], ys)
        for _ in range(4):
            with np.errstate(all="ignore"):
                sigmas = (self._heights(origin + steps, ys) - base).std(axis=0)
                steps *= np.nan_to_num(2 / sigmas, nan=0).clip(1e-3, 1e3)[:, None]
            steps = (origin + steps).clip(self.low, self.high) - origin
        return origin + steps
