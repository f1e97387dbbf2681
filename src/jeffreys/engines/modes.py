"""Gather a mixture's strata into modes: parts of the posterior that a valley cuts off."""

import numpy as np

from jeffreys.arrays import Array, resampled
from jeffreys.engines import valleys
from jeffreys.engines.contract import Mode
from jeffreys.engines.meter import Meter
from jeffreys.engines.mixture import Mixture
from jeffreys.engines.rounds import Round
from jeffreys.engines.weighted import Cloud

TOUCHING = 0.03  # of the lighter stratum's mass, shared with the other
DEPTH = 2.0  # in ln L
LIGHTEST = 1e-3
NEIGHBOURS = 4
SOME = 4000  # draws
STOPS = np.array([0.02, 0.1, 0.25, 0.4, 0.5, 0.6, 0.75, 0.9, 0.98])


def find_modes(last: Round, chart: Round, rows: Array, peaks: Cloud) -> tuple[list[Mode], Array]:
    """The modes by mass, and the mode of each of these rows of the last round's cloud.

    They are told apart in the round `chart`: an earlier one, if a flow has closed their valleys.
    """
    tops, group = grouped(chart, peaks)
    if chart is last:
        masses: Array = np.bincount(group, last.masses)
        labels = group[last.strata[rows]]
        # A mass is a ratio, so errors inside and outside the mode pull opposite ways.
        pulls = (group == np.arange(len(masses))[:, None]) - masses[:, None]
        errors = np.sqrt((pulls * last.masses) ** 2 @ last.variances)
    else:
        with np.errstate(all="ignore"):
            drawn = chart.space.from_latent(last.space.to_latent(last.estimate.cloud.take(rows)))
        labels = group[chart.mixture.responsibilities(drawn.points).argmax(axis=0)]
        masses = np.bincount(labels) / len(rows)
        errors = np.sqrt(masses * (1 - masses) * (1 / last.estimate.ess + 1 / len(rows)))
    names = np.argsort(-masses, kind="stable")[: np.count_nonzero(masses)]
    summits = [np.where(group == name, tops.height, -np.inf).argmax() for name in names]
    places = last.space.meter.unwound(tops.points[summits])
    modes = [
        Mode(min(float(masses[name]), 1.0), float(errors[name]), place)
        for name, place in zip(names, places, strict=True)
    ]
    rank = np.zeros(len(masses), int)
    rank[names] = np.arange(len(names))
    return modes, rank[labels]


def grouped(last: Round, peaks: Cloud, lightest: float = LIGHTEST) -> tuple[Cloud, Array]:
    """Each stratum's highest latent point, and its group.

    Strata that hold different `peaks` are joined only if no valley lies between those.
    """
    meter, cloud, size = last.space.meter, last.estimate.cloud, len(last.mixture)
    # A component's far draws may land on another mode, so its top is sought among the near ones.
    radii = np.linalg.norm(last.mixture.offsets(last.strata, cloud.points), axis=1)
    near = (radii < np.sqrt(meter.dim) + 1) & (cloud.weights > 0)
    order = np.lexsort((cloud.height, near, last.strata))
    tops = cloud.take(order[np.bincount(last.strata, minlength=size).cumsum() - 1])
    if size > 1:  # in many dimensions, every draw lies far below its component's centre
        centres = Cloud.even(last.mixture.centres, last.space(last.mixture.centres))
        higher = centres.height > tops.height
        tops = Cloud.join([tops, centres]).take(np.arange(size) + size * higher)
    tops, group = last.space.to_latent(tops), np.zeros(1, int)
    anchored = np.zeros(size, bool)
    if len(peaks.points):
        peaks = peaks.take(np.argsort(peaks.height))
        with np.errstate(all="ignore"):
            owners = last.mixture.responsibilities(last.space.from_latent(peaks).points).argmax(
                axis=0
            )
        higher = peaks.height > tops.height[owners] - 1
        owners, peaks = owners[higher], peaks.take(higher)
        tops.points[owners], tops.log_likelihood[owners] = peaks.points, peaks.log_likelihood
        anchored[owners] = True
    if size > 1:
        rows = resampled(cloud.weights, SOME, 0.5)
        some = cloud.points[rows]
        group = touching(last.mixture, some, np.ones(len(some)), anchored)
        group = _without_valleys(meter, tops, group, anchored)
        drawn = last.space.to_latent(cloud.take(rows))
        group = _without_slopes(meter, tops, group, drawn, last.strata[rows])
        group = _without_overlaps(last, group, anchored)
        group = _without_specks(tops, group, last.masses, lightest)
    return tops, group


def touching(
    mixture: Mixture, points: Array, weights: Array, anchored: Array | None = None
) -> Array:
    """Join overlapping strata, densest first. A thin one may join a group but not link two."""
    own = mixture.responsibilities(points).astype(float)
    masses, density = own @ weights + 1e-12, mixture.log_tops
    shared = (own * weights) @ own.T / np.minimum.outer(masses, masses)
    group = np.full(len(own), -1)
    anchored = np.zeros(len(own), bool) if anchored is None else anchored
    for k in np.lexsort((-density, ~anchored)):
        near = np.flatnonzero((group >= 0) & (shared[k] > TOUCHING) & ~anchored[k])
        group[k] = group[near[shared[k, near].argmax()]] if len(near) else k
        for other in np.unique(group[near]):
            high, low = sorted(
                (other, group[k]), key=lambda name: (not anchored[name], -density[name])
            )
            if density[k] > density[low] - DEPTH and not (anchored[low] and anchored[high]):
                group[group == low] = high
    return group


def _without_valleys(meter: Meter, tops: Cloud, group: Array, anchored: Array) -> Array:
    """Join groups if the way between their nearest high points stays high."""
    distance = np.linalg.norm(tops.points[:, None] - tops.points, axis=2)
    height = tops.height
    high = height > np.array([height[group == name].max() for name in group]) - DEPTH
    # A peak speaks for its group, since a broad stratum's top may lie on the next mode.
    high &= anchored | ~np.isin(group, group[anchored])
    distance[(group[:, None] == group) | ~high | ~high[:, None]] = np.inf
    first = np.arange(len(group)).repeat(min(NEIGHBOURS, len(group)))
    second = np.argsort(distance, axis=1)[:, :NEIGHBOURS].ravel()
    first, second = (ends[distance[first, second] < np.inf] for ends in (first, second))
    if not len(first):
        return group
    joined = valleys.depths(meter, tops.take(first), tops.take(second), STOPS, DEPTH) == 0
    group, lower = group.copy(), np.minimum(height[first], height[second])
    for i in np.flatnonzero(joined)[np.argsort(-lower[joined])]:
        one, other = group[first[i]], group[second[i]]
        if lower[i] > min(height[group == one].max(), height[group == other].max()) - DEPTH:
            group[group == one] = other
    return group


def _without_slopes(meter: Meter, tops: Cloud, group: Array, drawn: Cloud, strata: Array) -> Array:
    """Join a group to another if its top leads on to a nearby draw of that one, about as high.

    On a curved ridge the way from top to top leaves the ridge, but these short ways do not.
    """
    names, heights = np.unique(group), tops.height
    summits = np.array([np.where(group == name, heights, -np.inf).argmax() for name in names])
    distance = (drawn.points**2).sum(axis=1) - 2 * tops.points[summits] @ drawn.points.T
    low = drawn.height < heights[summits, None] - DEPTH / 2
    distance[low | (group[strata] == names[:, None])] = np.inf
    first = np.arange(len(names)).repeat(NEIGHBOURS)
    second = np.argpartition(distance, NEIGHBOURS, axis=1)[:, :NEIGHBOURS].ravel()
    first, second = (ends[distance[first, second] < np.inf] for ends in (first, second))
    # A draw that has strayed from its own stratum to this top says nothing about that stratum.
    own = np.linalg.norm(drawn.points[second, None] - tops.points, axis=2).argmin(axis=1)
    first, second, own = (ends[group[own] != names[first]] for ends in (first, second, own))
    if not len(first):
        return group
    level = valleys.depths(meter, tops.take(summits[first]), drawn.take(second), STOPS, DEPTH / 2)
    group = group.copy()
    for one, other in zip(summits[first][level == 0], own[level == 0], strict=True):
        if heights[one] == heights[group == group[one]].max():
            group[group == group[one]] = group[other]
    return group


def _overlaps(last: Round, group: Array) -> Array:
    """For each pair of groups, the part of the lighter one's mass that the mixture shares out."""
    cloud, some = last.estimate.cloud, slice(None, None, 1 + len(last.strata) // (2 * SOME))
    points, weights = cloud.points[some], cloud.weights[some]
    own = (group == np.arange(len(group))[:, None]) @ last.mixture.responsibilities(points)
    masses = own @ weights + 1e-12
    return (own * weights) @ own.T / np.minimum.outer(masses, masses)


def _without_overlaps(last: Round, group: Array, anchored: Array) -> Array:
    """Join groups that share much mass in all, as the pieces of a thin shell do."""
    group = group.copy()
    while not np.isin(group, group[anchored]).all() and np.ptp(group):
        peaked = np.bincount(group, anchored, len(group)) > 0
        shared = np.triu(_overlaps(last, group), 1) * ~np.outer(peaked, peaked)
        one, other = np.unravel_index(shared.argmax(), shared.shape)
        if shared[one, other] < TOUCHING:
            break
        group[group == other] = one
    return group


def _without_specks(tops: Cloud, group: Array, masses: Array, lightest: float) -> Array:
    """A group too light to have draws of its own goes with its nearest neighbour."""
    totals = np.bincount(group, masses)[group]
    heavy = np.flatnonzero(totals >= min(lightest, totals.max()))
    distance = np.linalg.norm(tops.points[:, None] - tops.points[heavy], axis=2)
    return group[heavy[distance.argmin(axis=1)]]
