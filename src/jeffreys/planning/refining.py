"""The posterior after a simulated result that is too sharp for reweighting the draws.

From each of the draws that fit the result best, Gauss–Newton steps lead to a peak, or onto a ridge.
A Student-t about each end point makes a mixture that covers every mode found, and importance
sampling from it gives the evidence and fresh draws. All results of a batch are worked on at once.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from jeffreys.arrays import Array, Values, count_sets, take_sets
from jeffreys.covariance import triangular_root
from jeffreys.densities import draw_t, log_sum, log_t
from jeffreys.noise import Distribution
from jeffreys.planning.beliefs import Belief
from jeffreys.planning.conditioning import solid
from jeffreys.planning.linear import log_determinant, precision_root
from jeffreys.planning.linearising import STEP
from jeffreys.planning.observing import View
from jeffreys.planning.space import Space
from jeffreys.planning.weighing import WIDE, Weighed
from jeffreys.planning.working import whitened

ITERATIONS = 20
FIRST_STARTS, RIDGE_STARTS, MOST_STARTS = 10, 40, 160
PEAK_DRAWS, RIDGE_DRAWS = 256, 1024
LOST = 3.0  # a gap between the bounds on ln p(y) that only a missed mode can open
NEGLIGIBLE = 6.0  # in ln of a component's mass


@dataclass(frozen=True)
class Mixture:
    """For each of B results, K Student-t components. `whiteners` are (B, K, D, D)."""

    centres: Array
    whiteners: Array
    log_shares: Array

    @property
    def dof(self) -> int:
        return max(8, 2 * self.centres.shape[-1])

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        results, _, dim = self.centres.shape
        edges = np.exp(self.log_shares).cumsum(axis=1)[:, None, :-1]
        places = (np.arange(count) + rng.random((results, 1))) / count
        which = np.arange(results)[:, None], (places[..., None] > edges).sum(axis=-1)
        steps = draw_t(rng, self.dof, (results, count, dim))
        roots = np.linalg.inv(self.whiteners)
        return self.centres[which] + np.einsum("bmij,bmj->bmi", roots[which], steps)

    def log_terms(self, points: Array) -> Array:
        """ln (share × density) of each component at points (B, M, D), as (B, K, M)."""
        white = self.whiteners @ (points.mT[:, None] - self.centres[..., None])
        scales = self.log_shares + np.linalg.slogdet(self.whiteners)[1]
        radii = np.einsum("bkim,bkim->bkm", white, white)
        return scales[..., None] + log_t(radii, self.dof, points.shape[-1])


class Refiner:
    """A belief's model at the planned measurements, wherever its parameters go."""

    def __init__(self, belief: Belief, space: Space, view: View, rows: int) -> None:
        self.belief, self.space, self.view, self.rows = belief, space, view, rows
        self._starts, self._tried, self._lost = FIRST_STARTS, 0, 0
        self.spent = 0  # points at which the model has been evaluated

    def _pieces(self, values: Values) -> list[tuple[slice, Values]]:
        self.spent += count_sets(values)
        pieces = self.belief.pieces(self.rows, count_sets(values))
        return [(rows, take_sets(values, rows)) for rows in pieces]

    def evaluate(self, points: Array, y: Array) -> tuple[Array, Array]:
        """ln p(y | θ) and the quantities, with one y for each point."""
        fits, quantities = [], []
        for rows, values in self._pieces(self.space.values(points)):
            seen = self.view(values)
            with np.errstate(all="ignore"):
                fits.append(solid(seen.distribution).log_density(y[rows]))
                quantities.append(self.belief.quantities_of(values, seen))
        fit = np.concatenate(fits)
        return np.where(fit < np.inf, fit, -np.inf), np.concatenate(quantities)

    def tangents(self, points: Array, roots: Array, y: Array) -> tuple[Array, Array]:
        """The whitened slopes along the columns of `roots`, (n, k, D), and whitened residuals."""
        found = []
        for rows, values in self._pieces(self.space.values(points)):
            here: Distribution = solid(self.view(values).distribution)
            nudged = self._pieces(self.space.nudged(points[rows], roots[rows], STEP))
            there = np.concatenate([self.view(piece).distribution.mean for _, piece in nudged])
            with np.errstate(all="ignore"):
                slopes = (there.reshape(-1, *here.mean.shape) - here.mean) / STEP
                found.append(whitened(here, slopes, y[rows]))
        white = np.nan_to_num(np.concatenate(found, axis=1), posinf=0, neginf=0)
        return white[:-1].transpose(1, 2, 0), white[-1]

    def mixture(self, starts: Array, y: Array, spread: float) -> Mixture:
        """A proposal for each result, from the draws `starts`, (B, K).

        Each start has a Gaussian prior of its own: a share `spread` of the present variance lies
        between the starts and the rest within each, so that they stay apart along a ridge.
        """
        space, draws, y = self.space, starts.ravel(), y.repeat(starts.shape[1], axis=0)
        points = space.points[draws]
        centres, roots = space.frames(draws)
        anchors = centres + np.sqrt(spread) * (points - centres)
        roots = roots * np.sqrt(1 - spread)
        inverse = np.linalg.inv(roots)
        offsets = (inverse @ (points - anchors)[..., None])[..., 0]
        fits = self.evaluate(points, y)[0]
        uppers, lengths = np.empty(roots.shape), np.ones(len(draws))
        active = np.arange(len(draws))
        for _ in range(ITERATIONS):
            slopes, residuals = self.tangents(points[active], roots[active], y[active])
            uppers[active] = upper = precision_root(slopes)
            back = np.linalg.inv(upper)
            white = back.mT @ (slopes.mT @ residuals[..., None] - offsets[active, :, None])
            going = (white[..., 0] ** 2).sum(axis=1) * lengths[active] > 0.05
            steps, active = (back @ white)[going, :, 0], active[going]
            if not len(active):
                break
            trial = offsets[active] + lengths[active, None] * steps
            moved = anchors[active] + (roots[active] @ trial[..., None])[..., 0]
            fit = self.evaluate(moved, y[active])[0]
            toll = (np.vecdot(trial, trial) - np.vecdot(offsets[active], offsets[active])) / 2
            better = fit - toll > fits[active]
            kept = active[better]
            points[kept], offsets[kept], fits[kept] = moved[better], trial[better], fit[better]
            lengths[active] = np.minimum(1, lengths[active] * np.where(better, 2.5, 0.2))
        whiteners = uppers @ inverse
        masses = fits + space.log_density(points) - np.linalg.slogdet(whiteners)[1]
        masses = np.fmax(masses, -1e300).reshape(starts.shape)
        # The starts are nearly draws from the posterior already, so the masses only prune them.
        shares = np.minimum(masses - masses.max(axis=1, keepdims=True) + NEGLIGIBLE, 0)
        shares = special.log_softmax(np.maximum(shares, -50), axis=1)
        shape = (*starts.shape, space.dim)
        return Mixture(points.reshape(shape), whiteners.reshape(*shape, space.dim), shares)

    def local_gain(self, draws: Array, y: Array) -> Array:
        """The gain about the goal if the model were its tangent at each of these draws."""
        points, roots = self.space.points[draws], self.space.frames(draws)[1]
        upper, target = precision_root(self.tangents(points, roots, y)[0]), self.belief.target
        if target is None:
            return log_determinant(upper)
        nudged = self._pieces(self.space.nudged(points, roots, STEP))
        there = np.concatenate([self.belief.quantities_of(v, self.view(v)) for _, v in nudged])
        slopes = there.reshape(self.space.dim, len(draws), -1) - self.belief.quantities[draws]
        slopes = slopes[..., target].swapaxes(0, 1)
        with np.errstate(all="ignore"):
            after = log_determinant(triangular_root(np.linalg.solve(upper.mT, slopes)))
            return np.nan_to_num(
                log_determinant(triangular_root(slopes)) - after, posinf=0, neginf=0
            )

    def _sampled(
        self, y: Array, starts: Array, own: Array | None, spread: float, rng: np.random.Generator
    ) -> tuple[Weighed, Array]:
        """The posteriors, and the log weight that the true draws have if they were no start."""
        mixture, draws = self.mixture(starts, y, spread), RIDGE_DRAWS if spread else PEAK_DRAWS
        points = mixture.sample(draws, rng)
        last = points[:, :1] if own is None else self.space.points[own, None]
        points = np.concatenate([points, last], axis=1)
        flat = points.reshape(-1, points.shape[-1])
        fits, quantities = self.evaluate(flat, y.repeat(draws + 1, axis=0))
        joint = (fits + self.space.log_density(flat)).reshape(len(y), -1) - np.log(draws)
        terms, quantities = mixture.log_terms(points), quantities.reshape(*joint.shape, -1)
        logs = joint - log_sum(terms, axis=1)
        found = Weighed.of(logs[:, :-1], fits.reshape(joint.shape), quantities, rng)
        found.refined[:] = True
        others = terms[..., -1] if own is None else terms[..., -1] - 1e9 * (starts == own[:, None])
        return found, joint[:, -1] - log_sum(others, axis=1)

    def at_peaks(
        self, y: Array, starts: Array, own: Array | None, wanted: float, rng: np.random.Generator
    ) -> tuple[Weighed, Array]:
        """The posteriors, and which of them the peaks alone do not describe.

        `starts` are the draws that fit each result best, in order, and `own` are the true draws.
        A true draw in a mode that no start led to shows that there are too few starts.
        """
        while True:
            found, logs = self._sampled(y, starts[:, : self._starts], own, 0.0, rng)
            gaps = np.zeros(len(y)) if own is None else found.bracket(logs, 1 / PEAK_DRAWS)
            lost = (gaps > LOST) & (found.ess > PEAK_DRAWS / 2)
            self._tried, self._lost = self._tried + len(y), self._lost + int(lost.sum())
            if self._lost <= 1 + self._tried / 100 or self._starts >= starts.shape[1]:
                break
            self._starts, self._tried, self._lost = 2 * self._starts, 0, 0
        # The true draw is lost as often as mass is, so one nat each time makes up for the rest.
        found.log_evidence[lost] += 1 - WIDE / 2
        return found, ~lost & ((found.ess < wanted) | (gaps > WIDE))

    def along_ridges(
        self, y: Array, starts: Array, own: Array | None, rng: np.random.Generator
    ) -> Weighed:
        """As `at_peaks`, with more starts that are kept apart, and the true draw among them."""
        starts = starts[:, : max(RIDGE_STARTS, self._starts)]
        starts = starts if own is None else np.column_stack([starts, own])
        spread = min(0.9, 1 - 0.8 * starts.shape[1] ** (-2 / self.space.dim))
        found, logs = self._sampled(y, starts, own, spread, rng)
        found.doubt = 0.5 / np.maximum(found.ess, 1)
        found.log_evidence += found.doubt
        if own is not None:
            gaps = np.minimum(found.gap(logs), 2 * LOST)
            found.log_evidence += np.minimum(gaps, 1) / 2
            found.doubt += gaps / 2
        return found
