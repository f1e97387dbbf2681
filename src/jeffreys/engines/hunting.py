"""Find the peaks that annealing passes by: narrow ones, and those whose surroundings are poor.

A peak's basin is far larger than the peak, but climbing from thousands of points would cost too
much. So they are sifted: first for a likelihood that the known peaks do not explain, and then for
a valley on the way to the nearest of those. Only the points that remain are climbed from.
"""

from enum import Enum, auto

import numpy as np

from jeffreys.arrays import Array
from jeffreys.densities import log_sum
from jeffreys.engines import leads, valleys
from jeffreys.engines.meter import Meter
from jeffreys.engines.peaks import Peaks
from jeffreys.engines.weighted import Cloud, pick, shares

STOPS = np.array([0.03, 0.25, 0.6])
MATTERS = np.log(1e-3)  # of the mass found so far
MOST_PEAKS = 600
MOST_BATCHES = 20
FEW = 8  # peaks. More are taken for a pattern, which analogy extends
UNLIKE = 0.2  # in ln L. Peaks closer than this are taken for copies of one another
BUMPS = 2.0  # in ln Z
UNEVEN_SCAN = 120_000  # points. Where there are unlike peaks, a narrower one may well be hiding


class Outcome(Enum):
    """Why a hunt ended."""

    EXHAUSTED = auto()  # every lead was followed
    UNREWARDING = auto()  # leads remain, but the last of them gave nothing that matters
    OVERWHELMED = auto()  # peaks that matter were still turning up


def hunt(
    meter: Meter, peaks: Peaks, seen: Cloud, log_z: float, effort: int, rng: np.random.Generator
) -> Outcome:
    """Add to `peaks` while that pays.

    `seen` are points whose likelihood is already known, and `log_z` a rough total.
    """
    dim, batch = meter.dim, effort * (8 if meter.frugal else 24)
    # Basins are smaller in more dimensions.
    scanned = 700 * 2 ** (min(dim, 7) / 2.2) if meter.frugal else 1000 * 2 ** (min(dim, 10) / 2.2)
    scanned = effort * int(scanned + 3000 * (not meter.frugal))
    top = peaks.heights.argmax()
    seen = Cloud.join(
        [seen, leads.far_and_near(meter, peaks.points[top], peaks.roots[top], scanned, rng)]
    )
    starts = leads.along_axes(meter, peaks.points[peaks.heights.argmax()], batch // 2, rng)
    spent, sifted, idle = 0, 8 * batch + 100, 0
    widened = 0  # further points scanned
    for _ in range(MOST_BATCHES):
        masses = peaks.log_masses
        total = max(log_z, float(log_sum(masses)))
        weighty = np.flatnonzero((masses > total + MATTERS - 2) & peaks.regular)
        if len(weighty) > MOST_PEAKS:
            return Outcome.OVERWHELMED
        uneven = 1 < len(weighty) < FEW and np.ptp(peaks.cloud.log_likelihood[weighty]) > UNLIKE
        # Peaks that hold little of the mass are only bumps on it.
        if uneven and log_sum(masses) > log_z - BUMPS:
            wanted = UNEVEN_SCAN * min(len(weighty) - 1, 3) // (12 if meter.frugal else 1)
        else:
            wanted = 3 * min(scanned, 6000 // (1 + meter.frugal)) * (len(weighty) > 1)
        wanted += int(scanned * (meter.thoroughness - 1))
        if wanted > widened:
            wider = _around(
                meter, peaks, np.union1d(weighty, masses.argmax()), wanted - widened, rng
            )
            seen, widened = Cloud.join([seen, wider]), wanted
        size = min(max(batch, 2 * len(weighty)), 300)
        rows = _behind_valleys(meter, peaks, seen, max(sifted, 3 * size), size * 2 // 3, rng)
        starts = np.concatenate([starts, seen.points[rows]])
        seen = seen.take(np.setdiff1d(np.arange(len(seen.points)), rows))
        if len(weighty) > 2:
            likely = weighty[pick(shares(masses[weighty] / 2), 4 * len(weighty), rng)]
            guesses = leads.by_analogy(meter, peaks.points[likely], 30 * size, rng)
            fresh = peaks.unknown(guesses, peaks.heights[weighty].min() - 2, size)
            starts = np.concatenate([starts, fresh])
        if not len(starts) and (spent or len(peaks) == 1):
            return Outcome.EXHAUSTED
        # Where there is one valley there may be others, which the other coordinates hide.
        blind = seen.points[rng.integers(len(seen.points), size=batch // 3)]
        known, highest = len(peaks), peaks.heights.max()
        peaks.climb(starts := np.concatenate([starts, blind]), np.eye(dim))
        spent += len(starts)
        new = peaks.log_masses[known:][peaks.regular[known:]]
        varied = len(new) > len(starts) / 4 and spent < 4 * batch
        higher = peaks.heights.max() > highest + 1
        top = peaks.heights.argmax()
        if higher or spent == len(starts):
            twins, nearly = leads.by_exchange(meter, peaks.points[top], peaks.roots[top], rng)
            peaks.add_twins(int(top), twins)
            if len(nearly):
                peaks.climb(nearly, np.eye(dim))
        rewarded = varied or higher or (len(new) and log_sum(new) > total + MATTERS)
        idle = 0 if rewarded else idle + 1
        # Leads that end on several different tops call for more patience, above all if none fits.
        rough = len(rows) == size * 2 // 3 and len(np.unique(peaks.heights // 10)) > 2
        # A top that was reached only once or twice may well have rivals that were not.
        scarce = peaks.visits[peaks.heights.argmax()] < 3
        if idle > rough * (5 if scarce or peaks.fit_poorly() else 1):
            return (
                Outcome.UNREWARDING
                if len(rows) == size * 2 // 3 and (rough or len(new))
                else Outcome.EXHAUSTED
            )
        starts = starts[:0]
        if higher:
            starts = leads.along_axes(meter, peaks.points[peaks.heights.argmax()], batch // 2, rng)
    return Outcome.OVERWHELMED


def _around(
    meter: Meter, peaks: Peaks, weighty: Array, count: int, rng: np.random.Generator
) -> Cloud:
    """The least explained of many points, from the prior and from where the peaks are spread."""
    centres, kept = peaks.points[weighty], []
    spread = min(1.0, 1.3 * float(np.sqrt(centres.var(axis=0).mean())) or 1.0)
    for size in np.diff([*range(0, count, 30_000), count]):
        points = rng.standard_normal((size, meter.dim))
        points[::3] = centres.mean(axis=0) + spread * points[::3]
        if len((cloud := leads.evaluated(meter, points)).points):
            kept.append(cloud.take(leads.too_high(cloud, peaks.cloud, peaks.roots, 100)[0]))
            kept.append(cloud.take(np.arange(min(len(cloud.points), 3000))))
    return Cloud.join(kept or [peaks.cloud])


def _behind_valleys(
    meter: Meter, peaks: Peaks, seen: Cloud, tested: int, most: int, rng: np.random.Generator
) -> Array:
    """Rows of `seen`, in turn the least explained, the highest, and those past the deepest dips."""
    known, count = peaks.cloud, len(seen.points)
    odd, sure = leads.too_high(seen, known, peaks.roots, tested)
    rows = np.concatenate([odd, np.setdiff1d(rng.integers(count, size=tested), odd)])
    tried = seen.take(rows)
    nearest = ((known.points**2).sum(axis=1) - 2 * tried.points @ known.points.T).argmin(axis=1)
    depth = valleys.depths(meter, tried, known.take(nearest), STOPS, leads.LEAST_DEPTH)
    depth[: min(sure, most // 2)] += 1  # these need no valley to be of interest
    rows, values, depth = rows[depth > 0], tried.log_likelihood[depth > 0], depth[depth > 0]
    keys = np.arange(len(rows)), -values, -depth / (1 + (values.max(initial=-np.inf) - values))
    ranked = np.concatenate([odd[:0], np.argsort(keys, axis=1).T.ravel()])
    return rows[ranked[np.sort(np.unique(ranked, return_index=True)[1])[:most]]]
