"""How much a result narrows some of the quantities: H(φ) − H(φ | y), from draws.

An entropy is that of the Gaussian with the same covariance, less what near neighbours show the
shape to take off. Both sides go through the same estimator, so most of its bias cancels.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import special

from jeffreys.arrays import Array
from jeffreys.covariance import triangular_root
from jeffreys.planning.cells import atoms
from jeffreys.planning.linear import log_determinant
from jeffreys.planning.outcomes import Outlook
from jeffreys.planning.weighing import PARTICLES, Weighed

SHAPE_DRAWS = 32  # that judge how far a distribution is from a Gaussian
MOST_SHAPED = 8  # dimensions in which they can
PRESENT_SETS = 4096


def _closeness(sets: Array) -> Array:
    """The entropy of sets (B, n, r) at unit covariance, up to a constant."""
    white = np.linalg.qr(sets - sets.mean(axis=1, keepdims=True))[0]
    lengths = np.vecdot(white, white)
    squares = (
        lengths[:, None] + lengths[..., None] - 2 * white @ white.mT + np.eye(sets.shape[1]) * 9
    )
    return sets.shape[2] / 2 * np.log(np.maximum(squares.min(axis=2), 1e-15)).mean(axis=1)


@cache
def _gaussian_closeness(count: int, size: int) -> float:
    sets = np.random.default_rng(0).standard_normal((8192, count, size))
    return float(np.mean([_closeness(part) for part in np.split(sets, 16)]))


def _negentropy(particles: Array, labels: Array, count: int, rng: np.random.Generator) -> Array:
    """How much less entropy each set of particles has than the Gaussian of its covariance.

    It goes by the nearest neighbours among `count` distinct particles. Sets with fewer give NaN.
    """
    keys = rng.random(labels.shape)
    order = np.lexsort((keys, labels))
    labels, keys = (np.take_along_axis(part, order, 1) for part in (labels, keys))
    keys[:, 1:] += labels[:, 1:] == labels[:, :-1]  # further copies go last
    first = keys.argsort()[:, :count]
    sets = np.take_along_axis(particles, np.take_along_axis(order, first, 1)[..., None], 1)
    deficit = _gaussian_closeness(count, particles.shape[2]) - _closeness(sets)
    return np.where(np.take_along_axis(keys, first, 1)[:, -1] < 1, deficit, np.nan)


def _without_atoms(values: Array, draws: Array, rng: np.random.Generator) -> Array:
    """Give each value that many `draws` share an interval of its own. That changes no gain."""
    opened = values.copy()
    for column in np.flatnonzero((draws % 1).any(axis=0)):  # the normaliser spreads whole numbers
        own, scale = values[..., column], 3 * draws[:, column].std()
        for atom, share in zip(*atoms(draws[:, column]), strict=True):
            place = np.where(own == atom, rng.random(own.shape), own > atom)
            opened[..., column] += scale * share * place
    return opened


def _normaliser(draws: Array, rng: np.random.Generator) -> Callable[[Array], Array]:
    """A rising map of each column that makes it nearly normal, which leaves the gain unchanged."""
    whole = (draws % 1 == 0).all(axis=0)

    def spread(values: Array) -> Array:
        return values + whole * rng.random(values.shape) if whole.any() else values

    scores = np.linspace(-2.75, 2.75, 23)
    knots = np.quantile(spread(draws), special.ndtr(scores), axis=0)
    reach = 1e6 * np.array([knots[0] - knots[2], knots[-1] - knots[-3]])
    knots = np.vstack([knots[0] + reach[0], knots, knots[-1] + reach[1]])
    scores = np.array([scores[0] - 5e5, *scores, scores[-1] + 5e5])
    # Columns that are normal already are left alone, so as not to bend what is straight.
    shapes = (knots[1:-1] - draws.mean(axis=0)) / draws.std(axis=0) - scores[1:-1, None]
    bent = np.flatnonzero(np.abs(shapes).max(axis=0) > 0.25)

    def normalise(values: Array) -> Array:
        values = spread(values).copy()
        for column in bent:
            values[..., column] = np.interp(values[..., column], knots[:, column], scores)
        return values

    return normalise


def _log_volume(particles: Array) -> Array:
    centred = particles - particles.mean(axis=-2, keepdims=True)
    return log_determinant(triangular_root(centred / np.sqrt(particles.shape[-2])))


def entropy_drops(
    outlook: Outlook, weighed: Weighed, rng: np.random.Generator
) -> tuple[Array, float]:
    """The drop for each result, and the error of their mean that their spread does not show."""
    belief = outlook.belief
    picks = belief.pick(PRESENT_SETS * 48, rng, outlook.count)
    draws = belief.unwrapped(belief.quantities)[:, belief.target]
    now = _without_atoms(draws[picks], draws, rng)
    normalise, size = _normaliser(now, rng), now.shape[1]
    after = weighed.particles[..., belief.target]
    turning = np.isfinite(belief.periods[belief.target])
    if turning.any():
        # Unwrapped, each set has lost its place on the circle, so it cannot be normalised.
        after, normalise = belief.unwrapped(weighed.particles)[..., belief.target], np.asarray
    now, after = normalise(now), normalise(_without_atoms(after, draws, rng))
    small_sample = (
        size * (size + 3) / 4 * (1 / np.maximum(weighed.ess, 4 * size + 8) + 1 / PARTICLES)
    )
    drops = _log_volume(now) - _log_volume(after) - small_sample
    variance = float(np.mean(small_sample) / 2) ** 2
    variance += size * belief.inflation * (outlook.weights**2).sum() * np.clip(drops.mean(), 0, 1)
    if size <= MOST_SHAPED:
        before = now.reshape(PRESENT_SETS, -1, size), picks.reshape(PRESENT_SETS, -1)
        shapes, noise = [], []
        for count in (SHAPE_DRAWS, SHAPE_DRAWS // 2):
            start = _negentropy(*before, count, rng)
            change = _negentropy(after, weighed.labels, count, rng) - np.nanmean(start)
            known = np.isfinite(change)
            shapes.append(np.where(known, change, change[known].mean() if known.any() else 0))
            noise.append(np.nanvar(start) / PRESENT_SETS)
        drops += shapes[0]
        # With half the draws the bias is larger. What differs beyond chance stands for it.
        change = shapes[0] - shapes[1]
        variance += noise[0] + max(0, change.mean() ** 2 - change.var() / len(change) - noise[1])
    return drops, float(np.sqrt(variance))
