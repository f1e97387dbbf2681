"""How well an emulator predicts runs that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from jeffreys import plots, storage
from jeffreys.arguments import whole_number
from jeffreys.arrays import Array
from jeffreys.data.units import is_rescaled
from jeffreys.display import Block, Caution, Printable, Table
from jeffreys.emulation.levels import THIN
from jeffreys.emulation.matching import output_columns
from jeffreys.emulation.region import Region
from jeffreys.emulation.replicates import replicate_scatter, site_of
from jeffreys.emulation.response import Response, Settings, learn, least_runs
from jeffreys.emulation.runs import Runs
from jeffreys.emulation.transforms import spread_of
from jeffreys.errors import EmulatorError
from jeffreys.gp.pivots import spread_rows
from jeffreys.parallel import thread_map

ENOUGH_RUNS = 1000  # to judge by: further folds are skipped
OUTLYING = 3.0  # the rms pull of a run's outputs, or
WILD = 7.0  # the pull of any one of them, past which the run is listed
SHOWN = 10


def _mean(values: Array, axis: int | None = None) -> Any:
    """Of what is not NaN; NaN if that is nothing."""
    counts = (~np.isnan(values)).sum(axis=axis)
    return np.nansum(values, axis=axis) / np.where(counts > 0, counts, np.nan)


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Printable, storage.Savable):
    """k unseen runs, which are `rows` of those given, beside their predictions. Arrays are (k, m).

    `pulls` are the errors in standard deviations, the runs' own noise included. Errors are
    normalised by `spread`, each output's standard deviation over the training runs.
    """

    method: str
    labels: Sequence[str]
    rows: Array
    true: Array
    predicted: Array
    pulls: Array
    spread: Array
    stepped: Sequence[str] = ()  # parameters that these runs and the training ones hold to a grid

    @property
    def _errors(self) -> Array:
        return (self.predicted - self.true) / np.where(self.spread > 0, self.spread, np.nan)

    @property
    def nrmse(self) -> float:
        """The rms error over all runs and outputs, in units of `spread`."""
        return float(np.nan_to_num(np.sqrt(_mean(self._errors**2))))

    @property
    def nrmse_by_output(self) -> Array:
        return np.sqrt(_mean(self._errors**2, axis=0))

    def _covered(self, level: float) -> Array:
        inside = np.abs(self.pulls) <= special.ndtri((1 + level) / 2)
        return np.where(np.isnan(self.pulls), np.nan, inside)

    @property
    def coverage(self) -> float:
        """The share of values inside their 95% intervals."""
        return self.coverage_at(0.95)

    def coverage_at(self, level: float) -> float:
        return float(_mean(self._covered(level)))

    @property
    def coverage_by_output(self) -> Array:
        return _mean(self._covered(0.95), axis=0)

    @property
    def _run_pulls(self) -> Array:
        return np.sqrt(_mean(self.pulls**2, axis=1))

    @property
    def outliers(self) -> Array:
        """The rows of runs that are far from their predictions, the worst first."""
        limit = max(OUTLYING, 1 + 3.5 / np.sqrt(len(self.labels)))
        far = (self._run_pulls > limit) | (np.fmax.reduce(np.abs(self.pulls), axis=1) > WILD)
        return self.rows[far][np.argsort(-self._run_pulls[far])]

    @property
    def warnings(self) -> list[str]:
        said = []
        if self.coverage < 0.92 - 2 * np.sqrt(0.05 / len(self.rows)):
            said.append(
                f"The 95% intervals hold only {self.coverage:.0%} of unseen values, so results "
                "that use this emulator will be too sure. Add runs; look for jumps in the outputs."
            )
        if self.stepped:
            said.append(
                f"All the runs take the same few values of {', '.join(self.stepped)}, so the error "
                "between those values is not tested, and may be far larger. "
                "Validate on some runs off the grid."
            )
        if len(rows := self.outliers):
            listed = ", ".join(map(str, rows[:SHOWN])) + (", …" if len(rows) > SHOWN else "")
            said.append(
                f"Runs far from their predictions (rows from 0): {listed}. "
                "If the simulator went wrong in any, mark its outputs as NaN."
            )
        return said

    def table(self, rows: int | None = None) -> Table:
        """Each output's error and coverage, the worst first."""
        errors, coverage = self.nrmse_by_output, self.coverage_by_output
        cells = [
            [self.labels[j], float(f"{errors[j]:.3g}"), round(float(coverage[j]), 3)]
            for j in np.argsort(-errors)[:rows]
            if not np.isnan(errors[j])
        ]
        return Table(["output", "NRMSE", "95% coverage"], cells)

    def blocks(self) -> list[Block]:
        summary = (
            f"Validated on {len(self.rows)} runs ({self.method}). NRMSE {self.nrmse:.3g}. The 68% "
            f"and 95% intervals hold {self.coverage_at(0.68):.1%} and {self.coverage:.1%}."
        )
        hidden = len(self.labels) - SHOWN
        more = [f"… and {hidden} better outputs; table() has them all."] if hidden > 0 else []
        return [summary, self.table(SHOWN), *more, *map(Caution, self.warnings)]

    def plot(self, *, ax: Any = None) -> plots.Figure:
        """Predicted against true, coverage, each output's error and each run's. `ax` holds four."""
        figure, (parity, cover, outputs, runs) = plots.grid(ax, 4, columns=2, cell=(3.8, 3.0))
        scale, centre = np.where(self.spread > 0, self.spread, 1), _mean(self.true, axis=0)
        true, predicted = (((v - centre) / scale).ravel() for v in (self.true, self.predicted))
        known = np.flatnonzero(~np.isnan(true + predicted))
        shown = known[spread_rows(len(known), 4000)]
        labels: Any = {"x_label": "simulated (standardised)", "y_label": "emulated"}
        plots.plot_parity(true[shown], predicted[shown], ax=parity, **labels)

        levels = np.linspace(0.01, 0.99, 50)
        cover.plot([0, 1], [0, 1], color=plots.INK, linewidth=0.8)
        cover.plot(levels, [self.coverage_at(level) for level in levels], **plots.line_style(0))
        plots.label(cover, "probability of the interval", "share of values inside")

        outputs.plot(self.nrmse_by_output, ".", color=plots.colour(0))
        outputs.set_ylim(bottom=0)
        outputs.locator_params(axis="x", integer=True)
        plots.label(outputs, "output", "NRMSE")

        far = np.isin(self.rows, self.outliers)
        runs.plot(self.rows[~far], self._run_pulls[~far], ".", color=plots.colour(0))
        if far.any():
            runs.plot(
                self.rows[far], self._run_pulls[far], "x", c=plots.colour(1), label="outlying"
            )
        runs.axhline(1, color=plots.INK, linewidth=0.8)
        plots.label(runs, "run", "rms error / stated sd")
        plots.legend(runs)
        return figure


def _compared(response: Response, runs: Runs, sd: Array | None) -> tuple[Array, Array]:
    emulated = response.predict(runs.design)
    return emulated.mean, emulated.pulls(runs.outputs, sd)


def _noise(runs: Runs, training: Runs) -> Array | None:
    """The runs' stated errors, or else the scatter of the training runs' replicates."""
    return runs.sd if runs.sd is not None else replicate_scatter(training.design, training.outputs)


def _in_order(runs: Runs, training: Runs) -> Runs:
    """With the training runs' order of parameters and, where both label them, of outputs."""
    labelled = (runs.output_names and training.output_names) or not (
        runs.output_names or training.output_names or runs.x is None or training.x is None
    )
    if (
        set(runs.names) != set(training.names)
        or len(runs.labels) != len(training.labels)
        or (labelled and set(runs.labels) != set(training.labels))
    ):
        raise EmulatorError(
            f"These runs have the parameters {runs.names} and {len(runs.labels)} outputs. Give the "
            f"emulator's {training.names} and its {len(training.labels)} outputs, with the same "
            "names or x."
        )
    if labelled and runs.labels != training.labels:
        runs = runs.select(output_columns(runs, training.labels))
    for own, unit in zip(runs.units, training.units, strict=True):
        if own and unit and is_rescaled(own, unit):
            raise EmulatorError(f"These runs are in {own}. Give them in the emulator's {unit}.")
    design = runs.design[:, [runs.names.index(name) for name in training.names]]
    return Runs(design, runs.outputs, training.names, runs.sd)


def _stepped(region: Region, unseen: Array) -> list[str]:
    """The parameters whose levels the `unseen` points keep to. One of two is taken for a switch."""
    return [
        region.names[i]
        for i, places in region.levels.items()
        if len(places) > 2 and np.abs(unseen[:, i, None] - places).min(axis=1).max() < THIN / 2
    ]


def validate_on(runs: Runs, training: Runs, response: Response) -> Validation:
    """On runs that were kept aside."""
    if not isinstance(runs, Runs):
        raise EmulatorError("validate takes held-out runs as jf.Runs(design, outputs, names=...).")
    runs = _in_order(runs, training)
    predicted, pulls = _compared(response, runs, _noise(runs, training))
    rows, spread = np.arange(len(runs)), spread_of(training.outputs)
    pulls[:, spread == 0] = np.nan
    stepped = _stepped(response.region, response.region.unit(runs.design))
    return Validation(
        "held out", training.labels, rows, runs.outputs, predicted, pulls, spread, stepped
    )


def cross_validate(runs: Runs, settings: Settings, folds: int | None) -> Validation:
    """Repeat the whole fit without each fold. Replicates and families stay together, so unseen."""
    good = np.flatnonzero(~runs.failed)
    site = site_of(runs.design[good])
    sites = int(site.max()) + 1
    spare = sites - least_runs(runs.design[good])
    if spare < 1:
        raise EmulatorError(f"All {sites} runs are needed for a fit: add runs to validate it.")
    fewest = max(2, -(-sites // spare))
    if folds is None:
        folds = min(sites, max(fewest, 10 if sites < 150 else 5))
    folds = whole_number(folds, "folds", fewest, sites)
    region = Region(runs.design[good][np.unique(site, return_index=True)[1]], runs.names)
    if 4 * spare > 3 * sites and region.families.numbers is not None:
        site, folds = region.families.numbers[site], min(folds, region.independent)
    fold_of = (np.random.default_rng(settings.seed).permutation(site.max() + 1) % folds)[site]

    def held_out(fold: int) -> tuple[Array, Array, Array]:
        rows = good[fold_of == fold]
        held, rest = runs.take(rows), runs.take(good[fold_of != fold])
        return rows, *_compared(learn(rest, settings), held, _noise(held, runs))

    made = min(folds, -(-ENOUGH_RUNS * folds // sites))
    rows, predicted, pulls = map(
        np.concatenate, zip(*thread_map(held_out, range(made)), strict=True)
    )
    order, spread = np.argsort(rows), spread_of(runs.outputs)
    pulls[:, spread == 0] = np.nan
    method = f"{folds}-fold cross-validation" + (f", {made} of the folds" if made < folds else "")
    rows, stepped = rows[order], _stepped(region, region.points)
    return Validation(
        method,
        runs.labels,
        rows,
        runs.outputs[rows],
        predicted[order],
        pulls[order],
        spread,
        stepped,
    )
