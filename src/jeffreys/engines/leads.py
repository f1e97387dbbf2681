"""Places worth climbing from, each found for a call or two rather than the hundreds of a climb."""

from collections.abc import Callable
from functools import cache
from itertools import product

import numpy as np
from scipy import special

from jeffreys.arrays import Array, blocks
from jeffreys.engines.meter import Meter
from jeffreys.engines.mixture import Mixture
from jeffreys.engines.weighted import Cloud

SCANNED, COMBED = 40, 8000  # points on each axis, and on a rugged one
RUGGED, MOST_COMBED = 5, 4  # maxima; axes
LEAST_DEPTH = 1e-3
MOST_EXCHANGES, MOST_TWINS = 3000, 720
NEARLY_ALIKE = 10.0  # in ln L
GROUPS = 24
MODELLED, BLENDED = 40, 6  # peaks


def too_high(cloud: Cloud, peaks: Cloud, roots: Array, count: int) -> tuple[Array, int]:
    """The rows where ln L has fallen least for their distance from the peaks, and how many are odd.

    Distances are in the peaks' own widths: in the latent space, or in the unit cube if ln L follows
    those more closely, as it does under box priors.
    """
    rows = np.argsort(-peaks.log_likelihood)[:MODELLED]
    centres, tops = peaks.points[rows], peaks.log_likelihood[rows]
    # The widths of L alone, which are those of prior × L with the prior's part taken out.
    axes, widths, _ = np.linalg.svd(roots[rows])
    roots = axes * (widths / np.sqrt(np.maximum(1 - widths**2, 0.01)))[:, None]
    slopes = np.exp(-0.5 * np.minimum(centres**2, 100))[:, :, None] / np.sqrt(2 * np.pi)
    falls = np.log(np.maximum(tops.max() - cloud.log_likelihood, 0) + 3)
    depths, ones = (tops.max() - tops)[:, None], np.ones(len(rows))
    latent = Mixture(centres, roots, ones, ones)
    cube = Mixture(special.ndtr(centres), slopes * roots, ones, ones)

    def expected(model: Mixture, rows: slice) -> Array:
        points = special.ndtr(cloud.points[rows]) if model is cube else cloud.points[rows]
        return np.log((depths + model.squared_radii(points) / 2).min(axis=0) + 3)

    # Tails need not be normal, so the fall is compared with the usual one at that distance.
    sample, trials = slice(None, None, 1 + len(falls) // 800), []
    for model in (latent, cube):
        normal = expected(model, sample)
        usual = _trend(normal, falls[sample])
        low, high = np.quantile(falls[sample] - usual(normal), [0.03, 0.88])
        trials.append((high - low, low, model, usual))
    spread, low, model, usual = min(trials, key=lambda trial: trial[0])
    excess = falls - usual(
        np.concatenate([expected(model, b) for b in blocks(len(falls), len(rows))])
    )
    chosen = np.argpartition(excess, min(count, len(excess) - 1))[:count]
    odd = np.count_nonzero(excess[chosen] < low - 2 * spread - 0.02)
    return chosen[np.argsort(excess[chosen])], int(odd)


def _trend(x: Array, y: Array) -> Callable[[Array], Array]:
    """The broken line through the medians of groups of neighbours. It is zero before the first."""
    order = np.argsort(x)
    order = (
        order[: len(order) // GROUPS * GROUPS].reshape(GROUPS, -1)
        if len(x) > GROUPS
        else order[:, None]
    )
    xs, ys = np.median(x[order], axis=1), np.median(y[order], axis=1)
    slope = (ys[-1] - ys[len(ys) // 2]) / (xs[-1] - xs[len(xs) // 2] + 1e-3)
    xs, ys = np.append(xs, xs[-1] + 100), np.append(ys, ys[-1] + 100 * slope)
    return lambda new: np.interp(new, xs, ys, left=0)


def far_and_near(
    meter: Meter, peak: Array, root: Array, count: int, rng: np.random.Generator
) -> Cloud:
    """Draws from the prior, and half as many at every distance from a few widths off the peak."""
    points = rng.standard_normal((count + count // 2, meter.dim))
    axes, widths, _ = np.linalg.svd(root)
    scales = 3 * (1 / (3 * widths[-1])) ** rng.random((count // 2, 1))
    points[count:] = peak + (points[count:] * np.minimum(scales * widths, 0.7)) @ axes.T
    return evaluated(meter, points)


def along_axes(meter: Meter, peak: Array, most: int, rng: np.random.Generator) -> Array:
    """Other maxima along each coordinate through a peak, such as flipped signs and aliases.

    A coordinate with many, such as a period, has more still between the points, and is combed.
    """
    maxima, axes = _maxima(meter, peak, np.arange(meter.dim), SCANNED // (1 + meter.frugal), rng)
    counts = np.bincount(axes, minlength=meter.dim)
    found = [maxima.points[np.argsort(-maxima.log_likelihood)[:most]]]
    for axis in np.argsort(-counts)[:MOST_COMBED]:
        if counts[axis] >= RUGGED // (1 + meter.frugal):
            fine, _ = _maxima(meter, peak, axis[None], COMBED // (1 + 3 * meter.frugal), rng)
            found.append(fine.points[np.argsort(-fine.log_likelihood)[: most // 2]])
    return np.concatenate(found)


def _maxima(
    meter: Meter, peak: Array, axes: Array, count: int, rng: np.random.Generator
) -> tuple[Cloud, Array]:
    """Those among `count` points on each of these axes, less the peak's own; and their axes."""
    dim, starts = meter.dim, rng.uniform(0.1, 0.9, len(axes))
    places = special.ndtri((np.arange(count)[:, None] + starts) / count)
    places = np.sort(np.vstack([places, peak[axes]]), axis=0).T
    points = np.where(np.eye(dim, dtype=bool)[axes, None], places[..., None], peak)
    values = meter(points.reshape(-1, dim)).reshape(len(axes), -1)
    padded = np.pad(values, ((0, 0), (1, 1)), constant_values=-np.inf)
    falling, rising = (
        padded[:, 1:] < padded[:, :-1] - LEAST_DEPTH,
        padded[:, 1:] > padded[:, :-1] + LEAST_DEPTH,
    )
    tops = rising[:, :-1] & falling[:, 1:]
    # The likelihood's own top may lie a little way from that of prior × L, with no dip between.
    home = (places < peak[axes, None]).sum(axis=1, keepdims=True)
    for slope in (falling, rising):
        so_far = slope[:, :-1].cumsum(axis=1)
        tops &= so_far != np.take_along_axis(so_far, home, 1)
    return Cloud.even(points[tops], values[tops]), axes[tops.nonzero()[0]]


def by_analogy(meter: Meter, peaks: Array, count: int, rng: np.random.Generator) -> Cloud:
    """Points a + b − c for triples of peaks, since independent ambiguities make a lattice."""
    triples = np.unique(rng.integers(len(peaks), size=(count, 3)), axis=0)
    a, b, c = special.ndtr(peaks)[triples[(triples[:, :2] != triples[:, 2:]).all(axis=1)].T]
    cube = a + b - c
    cube[:, meter.periodic] %= 1
    points = special.ndtri(cube[((cube > 0) & (cube < 1)).all(axis=1)])
    return evaluated(meter, points)


def by_blending(peaks: Array, visited: Array, count: int, rng: np.random.Generator) -> Array:
    """Half of the coordinates from one of the first peaks, and the rest from another or elsewhere.

    Where a model is a sum of parts, a wrong peak often has some of the parts right.
    """
    own, other = peaks[rng.integers(min(len(peaks), BLENDED), size=(2, count))].clip(-3, 3)
    other[::2] = visited[rng.integers(len(visited), size=len(other[::2]))]
    return np.where(rng.random(own.shape) < 0.5, own, other)


def by_exchange(
    meter: Meter, peak: Array, root: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Orders of the parameters that leave ln L as it is, as when two lines can swap places.

    Those that work are combined in every way. Also returns the points of a few that nearly work.
    """
    dim, tried = meter.dim, _exchanges(meter.dim)
    tried = tried[rng.permutation(len(tried))[: MOST_EXCHANGES // (1 + 4 * meter.frugal)]]
    if not len(tried):
        return np.arange(dim)[None], np.empty((0, dim))
    points = meter.exchanged(peak, tried)
    rows = np.flatnonzero(np.isfinite(points).all(axis=1))
    rows = rows[(np.linalg.solve(root, (points[rows] - peak).T) ** 2).sum(axis=0) > 25]
    values = meter(np.vstack([peak, points[rows]]))
    falls = values[0] - values[1:]
    alike = np.abs(falls) < 1e-3 + 1e-9 * abs(values[0])
    found = fresh = {tuple(range(dim))}
    while fresh and len(found) < MOST_TWINS:
        made = (np.array(order)[tried[rows][alike]].tolist() for order in fresh)
        fresh = {tuple(row) for some in made for row in some} - found
        found = found | fresh
    near = np.flatnonzero(~alike & (falls < NEARLY_ALIKE))
    return np.array(sorted(found)[:MOST_TWINS]), points[rows][near[np.argsort(falls[near])[:6]]]


@cache
def _exchanges(dim: int) -> Array:
    """Orders in which two runs of neighbours are exchanged, or two evenly spaced sets."""
    orders = []
    for first, shift, step in product(range(dim * (dim <= 24)), range(1, dim), range(1, dim)):
        for size in range(1, dim if step == 1 or shift < step else 0):
            rows = first + step * np.arange(size)
            if rows[-1] + shift >= dim or (step == 1 and size > shift):
                break
            if size > 1 or step == 1:
                order = np.arange(dim)
                order[rows], order[rows + shift] = rows + shift, rows
                orders.append(order)
    return np.array(orders, int).reshape(-1, dim)


def evaluated(meter: Meter, points: Array) -> Cloud:
    """Those of the points at which the likelihood is not zero."""
    values = meter(points)
    return Cloud.even(points[values > -np.inf], values[values > -np.inf])
