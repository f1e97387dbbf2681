"""Join what annealing found with what the climbs found, as the first picture of the posterior."""

import numpy as np

from jeffreys.densities import log_phi_of_rows, log_sum
from jeffreys.engines.annealing import Annealed
from jeffreys.engines.learning import reweighed
from jeffreys.engines.meter import Meter
from jeffreys.engines.mixture import Mixture, lightest_dof
from jeffreys.engines.peaks import Peaks
from jeffreys.engines.rounds import Picture
from jeffreys.engines.space import Space
from jeffreys.engines.weighted import Cloud, shares

LEFT_OUT = 1.5  # ln w at which a mixture does not cover a point
REGULAR_MARGIN, ROUGH_MARGIN = 10.5, 15.0  # how far below ln Z a peak's mass may seem and be kept
MOST_ROUGH = 8
LADDERS, RAYS = 3, 8


def first_picture(
    meter: Meter, runs: list[Annealed], peaks: Peaks, rng: np.random.Generator
) -> tuple[Picture, bool]:
    """The picture, and whether it is just what annealing fitted."""
    best = max(runs, key=lambda run: run.estimate.log_z)
    mixture, log_z = best.mixture, best.estimate.log_z
    regular, masses = peaks.regular, peaks.log_masses
    total = log_sum(np.append(masses[regular], log_z))
    centres, roots, starts, masses, regular = _with_halos(meter, peaks, rng)
    left_out = starts.height - log_z - mixture.log_density(starts.points) > LEFT_OUT
    # A component that straddles several peaks covers them all, but describes none.
    weighty = np.flatnonzero(regular & (masses > total - 5))
    owners = mixture.responsibilities(centres[weighty]).argmax(axis=0)
    left_out[weighty[np.bincount(owners)[owners] > 1]] = True
    rough = np.flatnonzero(left_out & ~regular & (masses > total - ROUGH_MARGIN))
    rows = np.append(
        np.flatnonzero(left_out & regular & (masses > total - REGULAR_MARGIN)),
        rough[np.argsort(-masses[rough])[:MOST_ROUGH]],
    )
    if not len(rows):
        return Picture(Space(meter), mixture, best.estimate.cloud), True
    parts = shares(np.append(masses[rows], log_z)).clip(1e-4)
    seeds = Mixture(
        centres[rows], roots[rows], np.full(len(rows), lightest_dof(meter.dim)), np.zeros(len(rows))
    )
    whole = np.append(np.exp(mixture.log_shares) * parts[-1], parts[:-1])
    planted = Cloud(starts.points[rows], starts.log_likelihood[rows], parts[:-1])
    cloud = Cloud.join([best.estimate.cloud, planted], np.array([parts[-1], 1]))
    return Picture(Space(meter), reweighed(mixture.joined(seeds), whole), cloud), False


def _with_halos(meter: Meter, peaks: Peaks, rng: np.random.Generator) -> tuple:
    """Each peak's centre, root, a point in it, ln mass and regularity; and the same of its halos.

    A halo is a broader peak about the same centre. Annealing stays on the broadest and a climb ends
    on the narrowest, so one in between shows only as a second maximum of mass against radius.
    """
    dim, masses, cloud = meter.dim, peaks.log_masses, peaks.cloud
    found = [(peaks.points, peaks.roots, cloud.points, cloud.log_likelihood, masses, peaks.regular)]
    for k in np.argsort(-peaks.heights)[:LADDERS]:
        widest = np.linalg.norm(peaks.roots[k], axis=0).max()
        scales = np.geomspace(1, 1 / widest, 2 + min(int(-1.5 * np.log2(min(widest, 1))), 30))
        rays = rng.standard_normal((RAYS, dim))
        rays *= np.sqrt(dim) / np.linalg.norm(rays, axis=1, keepdims=True)
        points = peaks.points[k] + scales[:, None, None] * (rays @ peaks.roots[k].T)
        values = meter(points.reshape(-1, dim)).reshape(len(scales), RAYS)
        heights = values + log_phi_of_rows(points)
        profile = np.sort(heights, axis=1)[:, -2] + dim * np.log(scales)
        dip = np.minimum.accumulate(profile)
        tops = (
            profile[1:-1] > np.maximum(profile[2:], np.maximum(profile[:-2], dip[:-2] + 1))
        ).nonzero()[0] + 1
        best = heights[tops].argmax(axis=1)
        found.append((
            np.tile(peaks.points[k], (len(tops), 1)),
            scales[tops, None, None] * peaks.roots[k],
            points[tops, best],
            values[tops, best],
            profile[tops] + dim / 2 + masses[k] - peaks.heights[k],
            np.zeros(len(tops), bool),
        ))  # fmt: skip
    centres, roots, points, values, masses, regular = map(np.concatenate, zip(*found, strict=True))
    return centres, roots, Cloud.even(points, values), masses, regular
