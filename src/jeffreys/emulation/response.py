"""Learn a simulator's response from its runs: scales, components, processes, then errors."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from jeffreys import gp
from jeffreys.arrays import Array
from jeffreys.emulation.components import find_components
from jeffreys.emulation.judging import JUDGED, judge
from jeffreys.emulation.pilot import (
    Pilot,
    Training,
    completed,
    leading,
    standardised,
    telling_rows,
    with_best_kernel,
)
from jeffreys.emulation.prediction import Emulated
from jeffreys.emulation.readout import Readout
from jeffreys.emulation.region import Region
from jeffreys.emulation.replicates import Sites, merge_replicates
from jeffreys.emulation.runs import Runs
from jeffreys.emulation.scaling import SCALE_RUNS, Scale, choose_scale
from jeffreys.emulation.scores import Scores
from jeffreys.emulation.tails import mean_square, wild_cells
from jeffreys.emulation.transforms import spread_of
from jeffreys.errors import EmulatorError
from jeffreys.parallel.threads import steady_blas

SEARCH_RUNS = 500  # that components and their hyperparameters are searched for on
REFINING = 10  # steps
TOLERANCE = 3e-4
LEAST_VALUES = 3
HIDING = 30  # wild values that raise an output's sd this many times may hide others


@dataclass(frozen=True)
class Settings:
    """The arguments of `emulate`, kept so that validation can repeat the fit."""

    transform: str | None = None
    components: int | None = None
    seed: int = 0
    tolerance: float = TOLERANCE


@dataclass(frozen=True, eq=False)
class Response:
    """The outputs as functions of the parameters."""

    region: Region
    scores: Scores
    readout: Readout
    errors: Array  # each output's leave-one-out NRMSE
    set_aside: Array  # the rows of runs with wild values, which were taken as failures
    wild_design: Array  # their parameters

    def nearness(self, theta: Array) -> Array:
        """Of each set to each run that was set aside."""
        return self.region.nearness(theta, self.wild_design)

    def predict(self, theta: Array, readout: Readout | None = None) -> Emulated:
        scores, variances = self.scores.predict(self.region.unit(theta))
        return Emulated(readout or self.readout, scores, variances, self.nearness(theta))

    def mean(self, theta: Array) -> Array:
        """The median of each output, which needs no variances."""
        z = self.scores.mean(self.region.unit(theta)) @ self.readout.basis
        return self.readout.transform.backward(z)

    def select(self, columns: Array) -> Response:
        return replace(self, readout=self.readout.take(columns), errors=self.errors[columns])


def least_runs(design: Array) -> int:
    """One more than a plane through the runs has coefficients."""
    return max(LEAST_VALUES, int(np.count_nonzero(np.ptp(design, axis=0))) + 2)


def _usable_sites(runs: Runs, rng: np.random.Generator) -> Sites:
    """Distinct runs that gave output, shuffled, so that the first few stand for them all."""
    if runs.failed.all():
        raise EmulatorError(
            "Every output of every run is NaN. Mend the simulator and run it again."
        )
    good = runs.take(~runs.failed) if runs.failed.any() else runs
    sites = merge_replicates(good.design, good.outputs, good.sd)
    if (n := len(sites.design)) < (least := least_runs(good.design)):
        p = len(runs.names)
        hint = " If each run is a column, transpose both arrays." * (p > len(runs))
        raise EmulatorError(
            f"There are too few runs: {n} distinct ones gave output, and {p} parameters need "
            f"{least} at the very least. About {10 * p} is a usual number.{hint}"
        )
    sites = sites.take(rng.permutation(n))
    sites.outputs[:, (~np.isnan(sites.outputs)).sum(axis=0) < LEAST_VALUES] = np.nan
    if np.isnan(sites.outputs).all():
        raise EmulatorError(f"No output has {LEAST_VALUES} values that are not NaN. Add runs.")
    return sites


def _widened(values: Array, columns: Array) -> Array:
    """With zeros for the outputs that were left out of the fit."""
    wide = np.zeros((*values.shape[:-1], len(columns)))
    wide[..., columns] = values
    return wide


def _pilot(some: Training, stretch: Array, scale: Scale, tolerance: float) -> Pilot:
    """The first kernel on these runs: refined, if it has seen few of them and may gain."""
    pilot, hyper = Pilot.of(some, stretch, scale.fit, scale.pilot), scale.fit.hyperparameters
    has_more, is_short = len(some.x) > SCALE_RUNS, pilot.nrmse >= tolerance
    if not (has_more or (hyper.trend and is_short)):
        return pilot
    first = leading(replace(some, is_easy=pilot.is_easy))
    fit = first.train(hyper, steps=REFINING)
    if has_more and is_short and hyper.kernel == gp.RATIONAL_QUADRATIC:
        fit = with_best_kernel(first, fit)
    return Pilot.of(some, stretch, fit)


def _fitted(
    region: Region, sites: Sites, scale: Scale, settings: Settings
) -> tuple[Scores, Readout, Array]:
    """The components, their readout, and each output's leave-one-out NRMSE."""
    x, transform = region.points, scale.transform
    varies, m = transform.spread > 0, len(transform.spread)
    if not varies.any():
        readout = Readout(transform, np.zeros((0, m)), np.zeros((0, m)), np.zeros(m))
        return Scores.of_nothing(x.shape[1]), readout, np.zeros(m)

    sites, own_transform = sites.select(np.flatnonzero(varies)), transform.take(varies)
    stated = standardised(x, sites, own_transform)
    data, rows = completed(stated, scale.fit.hyperparameters), telling_rows(x, SEARCH_RUNS)
    some, spread = data.take(rows), spread_of(sites.outputs)
    stretch = own_transform.slope(sites.outputs[rows]) / spread
    pilot = _pilot(some, stretch, scale, settings.tolerance)
    parts, groups = find_components(data, some, pilot, settings.components, settings.tolerance)
    scores, (basis, factors, own), residuals = judge(
        data, stated, parts, groups, region, settings.seed
    )
    wide = partial(_widened, columns=varies)

    misses = own_transform.backward(stated.z[JUDGED] - residuals) - sites.outputs[JUDGED]
    readout = Readout(transform, wide(basis), wide(factors), wide(own))
    errors = wide(np.sqrt(mean_square(misses / spread)))
    return scores.with_levels(region.levels, x), readout, errors


def _wild(x: Array, sites: Sites, scale: Scale) -> Array:
    return wild_cells(standardised(x, sites, scale.transform), scale.fit.hyperparameters)


@steady_blas()
def learn(runs: Runs, settings: Settings) -> Response:
    """The response of these runs."""
    sites = _usable_sites(runs, np.random.default_rng(settings.seed))
    region = Region(sites.design, runs.names)
    if not region.is_even:  # the search's own errors then flatter it, and cannot tell it to stop
        settings = replace(settings, tolerance=0)
    chosen = partial(choose_scale, region, sites, runs, settings.transform, settings.tolerance)
    scale, given = chosen(), sites.outputs.copy()
    while (wild := _wild(region.points, sites, scale)).any():
        before = spread_of(sites.outputs)
        sites.outputs[wild] = np.nan
        scale = chosen()
        if not (before > HIDING * spread_of(sites.outputs)).any():
            break
    wild = np.isnan(sites.outputs) & ~np.isnan(given)
    tamed = np.flatnonzero(wild.any(axis=1))
    set_aside, design = np.flatnonzero(~runs.failed)[sites.rows[tamed]], sites.design[tamed]
    response = Response(region, *_fitted(region, sites, scale, settings), set_aside, design)
    if not len(tamed):
        return response
    offsets = np.where(wild[tamed], given[tamed] - response.mean(design), 0).clip(-1e100, 1e100)
    return replace(response, readout=replace(response.readout, wild=offsets))
