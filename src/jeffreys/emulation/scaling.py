"""Choose each output's transform, and a kernel for them all, on a few hundred of the runs."""

from dataclasses import dataclass

import numpy as np

from jeffreys import gp
from jeffreys.arrays import Array
from jeffreys.emulation.pilot import Pilot, telling_rows, with_best_kernel
from jeffreys.emulation.region import Region
from jeffreys.emulation.replicates import Sites
from jeffreys.emulation.runs import Runs
from jeffreys.emulation.sketch import Sketch, sketches_of
from jeffreys.emulation.transforms import POWERS, Transform, one_signed, originals
from jeffreys.emulation.trials import Scaled, Trial, easy_trial, suits_logarithms
from jeffreys.errors import EmulatorError
from jeffreys.gp.pivots import spread_rows
from jeffreys.parallel import thread_map

SCALE_RUNS = 200
MOST_COLUMNS, SKETCHED = 400, 8  # outputs enough to judge a power by, and to guess one
WORTH_TRANSFORMING = 1.2  # the least ratio of an output's largest value to its smallest
DECISIVE = 0.3  # the gain in ln density a run for which one output departs from the others' power


@dataclass(frozen=True)
class Scale:
    transform: Transform
    fit: gp.Trained
    pilot: Pilot | None = None  # the best trial's, which may serve again


def _trials(
    x: Array, sites: Sites, eligible: Array, powers: Array, sketches: list[Sketch], tolerance: float
) -> dict[float, Trial]:
    """One for each of the powers, unless the likeliest is within the tolerance at once."""

    def scaled(power: float) -> Scaled:
        return Scaled.of(x, sites, np.where(eligible, power, 1.0))

    first, trial = powers[0], None
    if sketches and len(powers) > 1:
        few = sites.select(np.flatnonzero(eligible)[spread_rows(eligible.sum(), SKETCHED)])
        first = 0.0 if suits_logarithms(x, few, sketches) else first
    if sketches:
        trial = easy_trial(scaled(first), sketches, tolerance)
    if trial and trial.pilot.nrmse < tolerance and not trial.vanishing.any():
        return {first: trial}
    if not trial:
        first, trial = powers[0], Trial.of(scaled(powers[0]), None, is_easy=False)
    start, is_easy, others = trial.hyperparameters, trial.searched.is_easy, powers[powers != first]

    def rival(power: float) -> Trial:
        if power == 1 and is_easy:  # bends that suit a logarithm would be a poor start
            return Trial.at_a_glance(scaled(power), sketches).pursued()
        return Trial.of(scaled(power), start, is_easy)

    rivals = thread_map(rival, others)
    return dict(zip(others, rivals, strict=True)) | {first: trial}


def _best_powers(trials: dict[float, Trial], eligible: Array, runs: int) -> tuple[float, Array]:
    """The best for all the `eligible` outputs together; and each one's own, if far better."""
    powers = np.array(sorted(trials, reverse=True))
    if len(powers) == 1:
        return powers[0], powers.repeat(eligible.sum())
    scores = np.array([trials[power].scores for power in powers])[:, eligible]
    scores[1:] -= 2 / runs  # a transform must earn more than chance would give it
    common = scores.sum(axis=1).argmax()
    departs = scores.max(axis=0) > scores[common] + DECISIVE
    return powers[common], powers[np.where(departs, scores.argmax(axis=0), common)]


def _eligible(outputs: Array, runs: Runs, name: str | None) -> Array:
    """Which outputs may be transformed. On a grid, all or none are."""
    signs, known = one_signed(outputs), ~np.isnan(outputs).all(axis=0)
    if name not in (None, "none") and not signs[known].all():
        raise EmulatorError(
            f"{runs.labels[np.argmax(known & (signs == 0))]} is zero or changes sign, so it has no "
            f"{name}. Leave transform out, to have one chosen for each output."
        )
    sizes = np.abs(outputs)
    wide = np.fmax.reduce(sizes) > WORTH_TRANSFORMING * np.fmin.reduce(sizes)
    eligible = (signs != 0) & (wide | (name is not None))
    return eligible if runs.x is None else known & eligible.any() & (abs(signs[known].mean()) == 1)


def choose_scale(
    region: Region, sites: Sites, runs: Runs, name: str | None, tolerance: float
) -> Scale:
    """With the transform of that `name`, or else the best.

    Outputs share a power where they can, since different powers hide their linear relations.
    Copies of an output always do, and so do outputs on a grid.
    """
    outputs, m = sites.outputs, sites.outputs.shape[1]
    eligible, (original, origins) = _eligible(outputs, runs, name), (np.arange(m), np.zeros(m))
    if runs.x is None and name is None:
        original, origins = originals(outputs)
    rows = telling_rows(region.points, SCALE_RUNS)
    x, some = region.points[rows], sites.take(rows)
    varies = np.fmax.reduce(some.outputs) > np.fmin.reduce(some.outputs)
    distinct = original == np.arange(m)
    judged = np.flatnonzero(distinct & varies & ((~np.isnan(some.outputs)).sum(axis=0) > 2))
    judged = judged[spread_rows(len(judged), MOST_COLUMNS)]
    choices = np.array([POWERS[name]] if name else [*POWERS.values()])
    if not len(judged):
        transform = Transform.fitted(outputs, np.where(eligible, choices[0], 1)[original], origins)
        return Scale(transform, gp.Trained(gp.short_start(x, np.ones(1)), 0, 0, 0))

    open_, known = eligible[judged], (~np.isnan(outputs)).mean(axis=0)
    runs_known = known[known > 0].min() * min(len(x), region.independent)
    sketches = [] if region.is_grid else sketches_of(x, region.log_bends, runs_known)
    choices = choices if open_.any() else choices[:1]
    trials = _trials(x, some.select(judged), open_, choices, sketches, tolerance)
    common, own = _best_powers(trials, open_, len(x))
    powers, best = np.where(eligible, common, 1.0), trials[common]
    if runs.x is None and distinct.sum() <= MOST_COLUMNS:
        powers[judged[open_]] = own
    fit = best.pilot.fit
    fit = fit if best.pilot.nrmse < tolerance else with_best_kernel(best.searched, fit)
    return Scale(Transform.fitted(outputs, powers[original], origins), fit, best.pilot)
