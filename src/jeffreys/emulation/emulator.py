"""`emulate` and the `Emulator`, which predicts by itself and serves as a model's predictor."""

from collections.abc import Collection, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from jeffreys import plots, storage
from jeffreys.arguments import positive_number, whole_number
from jeffreys.arrays import Array, Seed, Values, blocks, checksum
from jeffreys.data import Data, Inputs
from jeffreys.data.units import unit_of
from jeffreys.display import Block, Caution, Printable, Table
from jeffreys.emulation import matching
from jeffreys.emulation.cliffs import Failures
from jeffreys.emulation.curves import likelihood_curve, truth_curve
from jeffreys.emulation.levels import Levels
from jeffreys.emulation.prediction import Emulated
from jeffreys.emulation.readout import Readout
from jeffreys.emulation.region import TOLERATED, Region, listed, share_of
from jeffreys.emulation.response import TOLERANCE, Response, Settings, learn
from jeffreys.emulation.runs import Runs, grid_labels
from jeffreys.emulation.sensitivity import Sensitivity, sobol_analysis
from jeffreys.emulation.transforms import POWERS
from jeffreys.emulation.validation import Validation, cross_validate, validate_on
from jeffreys.emulation.wild import WILD_REMEDY, wild_doubts, wild_rows
from jeffreys.errors import EmulatorError, OptionError, did_you_mean
from jeffreys.gp.large import NeighbourProcess
from jeffreys.gp.pivots import spread_rows
from jeffreys.parallel.threads import steady_blas
from jeffreys.predictors import Caller, Curve, ErrorField, Predictor
from jeffreys.priors import JointPrior

NOTHING = 0.9  # an NRMSE that chance alone may give
POOR = 0.7  # an NRMSE at which the emulator explains only half of the variance


def emulate(
    runs: Runs,
    *,
    transform: str | None = None,
    components: int | None = None,
    tolerance: float = TOLERANCE,
    seed: Seed = None,
) -> Emulator:
    """An emulator of the runs: Gaussian processes on principal components. It needs no settings.

    Args:
        transform: "none", "sqrt" or "log" for every output. By default, cross-validation chooses.
        components: The most components to predict. By default, all that can be predicted.
        tolerance: The NRMSE below which the search for a better emulator stops.
        seed: Picks the runs on which settings are searched for. Without one, the same each time.
    """
    if not isinstance(runs, Runs):
        raise EmulatorError("emulate needs runs: give it jf.Runs(design, outputs, names=[...]).")
    if transform is not None and transform not in POWERS:
        raise OptionError(f"transform is {transform!r}. {did_you_mean(str(transform), POWERS)}")
    if components is not None:
        components = whole_number(components, "components")
    if not (seed is None or isinstance(seed, np.random.Generator)):
        seed = whole_number(seed, "seed", least=0)
    number = 0 if seed is None else int(np.random.default_rng(seed).integers(2**31))
    settings = Settings(transform, components, number, positive_number(tolerance, "tolerance"))
    return Emulator(runs, learn(runs, settings), settings)


class Emulator(Printable, storage.Savable, Predictor):
    """A fast stand-in for a simulator that knows its own error. `emulate` makes one."""

    def __init__(self, runs: Runs, response: Response, settings: Settings) -> None:
        self.runs, self.response, self.settings = runs, response, settings

    @property
    def names(self) -> tuple[str, ...]:
        """The parameters, in the order of the design's columns."""
        return self.runs.names

    @property
    def region(self) -> Region:
        return self.response.region

    @steady_blas()
    def predict(self, theta: Any, x: Any = None) -> Emulated:
        """The outputs at parameter sets: (k, p), one set, or a dict or table of named columns.

        `x` asks for points on or between the outputs' grid, or for outputs by name.
        """
        design, readout, labels = matching.as_design(theta, self.names), self.response.readout, None
        if (inputs := None if x is None else Inputs.of(x, x_unit=unit_of(x))) is not None:
            if matching.goes_by_position(inputs, self.runs):
                raise EmulatorError("The runs have no grid to find x on. Give Runs its x=.")
            readout, labels = self.readout_at(inputs)
        unit = self.region.unit(design)
        pieces = [self.response.scores.predict(unit[rows]) for rows in blocks(len(unit), 16)]
        scores, variances = map(np.concatenate, zip(*pieces, strict=True))
        outside = self.region.outside(design) | self._unseen(design, inputs)[0].any(axis=1)
        warnings = self.complaints(design, 0, "these sets", inputs) if outside.any() else []
        nearness = self.response.nearness(design)
        if near := wild_rows(self.response, nearness.max(axis=0) > 0, readout):
            warnings.append(
                f"Some of these sets lie next to {near}, whose wild values were set aside. The "
                "errors there reach out to those values. If they are failures, mark them as NaN."
            )
        labels = labels or list(self.runs.labels)
        return Emulated(readout, scores, variances, nearness, labels, outside, warnings)

    @cached_property
    def _failures(self) -> Failures:
        return Failures(self.region.unit(self.runs.design), np.isnan(self.runs.outputs))

    def _unseen(self, design: Array, inputs: Inputs | None) -> tuple[Array, Array]:
        """Where some of the outputs behind `inputs` always failed, (k, j), and which those are."""
        columns = self._failures.columns
        if inputs is not None and len(columns):
            columns = np.intersect1d(columns, matching.nearest_outputs(inputs, self.runs))
        return self._failures.unseen(self.region.unit(design), columns), columns

    def complaints(
        self, design: Array, tolerated: float, what: str, inputs: Inputs | None = None
    ) -> list[str]:
        """What to say if over the share `tolerated` of these sets lie where no run gave output."""
        if said := self.region.complaints(design, tolerated, what):
            return said
        unseen, columns = self._unseen(design, inputs)
        if not (often := unseen.mean(axis=0) > tolerated).any():
            return []
        labels = np.array(self.runs.labels)[columns[often]]
        return [
            f"For {share_of(unseen.max(axis=1))} of {what}, the emulator is extrapolating "
            f"{listed(labels)}: every run there failed to give a value. Mend the simulator there, "
            "or leave those outputs out."
        ]

    def relabelled(self, runs: Runs) -> Emulator:
        """The same emulator, given its own runs under other output names."""
        return Emulator(runs, self.response, self.settings)

    def select(self, outputs: Any) -> Emulator:
        """An emulator of these outputs alone: names, positions, a slice or a mask."""
        if not len(columns := matching.output_columns(self.runs, outputs)):
            raise EmulatorError("No output would be left. Keep at least one.")
        return Emulator(self.runs.select(columns), self.response.select(columns), self.settings)

    def without(self, outputs: Any) -> Emulator:
        """An emulator of all outputs but these."""
        dropped = matching.output_columns(self.runs, outputs)
        return self.select(np.setdiff1d(np.arange(len(self.runs.labels)), dropped))

    def validate(self, runs: Runs | None = None, *, folds: int | None = None) -> Validation:
        """Error and coverage on runs that the fit has not seen.

        These are `runs`; or else its own, as the whole fit is repeated without each fold of them.
        """
        if runs is not None:
            return validate_on(runs, self.runs, self.response)
        return (
            self._validation if folds is None else cross_validate(self.runs, self.settings, folds)
        )

    @cached_property
    def _validation(self) -> Validation:
        return cross_validate(self.runs, self.settings, None)

    def sensitivity(
        self, priors: Mapping[str, Any] | JointPrior | None = None, *, seed: Seed = None
    ) -> Sensitivity:
        """Sobol indices and main effects, over independent priors or else the box of the runs."""
        return sobol_analysis(self.response, self.runs, priors, seed)

    def plot(self, *, ax: Any = None) -> plots.Figure:
        """The plots of `validate`."""
        return self.validate().plot(ax=ax)

    @property
    def warnings(self) -> list[str]:
        labels, said = np.array(self.runs.labels), []
        if (lost := np.isnan(self.response.readout.transform.centre)).any():
            said.append(f"Too few runs gave {listed(labels[lost])}: they are predicted as NaN.")
        if len(rows := np.sort(self.response.set_aside)):
            said.append(
                f"Some outputs in rows {listed(rows.astype(str))} (from 0) lie far from all the "
                "others, with no hint of it in nearby runs. They were set aside, and the errors "
                f"next to those runs reach out to them. {WILD_REMEDY}"
            )
        if self.region.is_thin:
            said.append(
                f"The runs lie in only {self.region.independent} scans or clumps, which cannot "
                "show how the parameters act together. Predictions away from them count as "
                "outside. Add runs that vary all the parameters at once, as a Latin hypercube does."
            )
        errors = self.response.errors
        if errors.any() and errors[errors > 0].min() > NOTHING:
            said.append(
                "No output could be predicted from the parameters. Check that runs are rows, in "
                "the same order in the design and the outputs. If they are, more runs are needed."
            )
        elif (poor := errors > POOR).any():
            said.append(
                f"The emulator explains under half of the variance of {listed(labels[poor])}. "
                "Its error bars allow for that. More runs, or less noisy ones, would help."
            )
        return said

    def _error_between(self, stepped: list[Levels]) -> float:
        """The rms error of z, over the range of these parameters."""
        variances = np.sum([levels.mean_variances for levels in stepped], axis=0)
        return float(np.mean(variances @ self.response.readout.basis[: len(variances)] ** 2) ** 0.5)

    def blocks(self) -> list[Block]:
        response, (n, m) = self.response, self.runs.outputs.shape
        powers = response.readout.transform.powers
        used = [(name, int((powers == power).sum())) for name, power in POWERS.items()]
        kernels = {process.hyperparameters.kernel.name for process in response.scores.processes}
        rows = [
            ["components", str(len(response.readout.basis))],
            ["transforms", ", ".join(f"{name} ({count})" for name, count in used if count)],
            ["kernel", ", ".join(sorted(kernels)).replace("_", " ")],
            ["leave-one-out NRMSE", f"{np.sqrt(np.mean(response.errors**2)):.3g}"],
        ]
        title = f"An emulator of {m} outputs, from {n} runs over {', '.join(self.names)}."
        note = "That error is a little optimistic: validate() measures it on unseen runs."
        if stepped := [levels for levels in response.scores.levels if len(levels.places) > 2]:
            rows.append(["NRMSE between levels", f"{self._error_between(stepped):.2g}"])
            names = np.array([self.names[levels.parameter] for levels in stepped])
            note = (
                f"The runs take few values of {listed(names)}. Leaving a run out does not test the "
                "error between those, which is an estimate, and usually a high one."
            )
        return [title, Table(["", "chosen"], rows, notes=[note]), *map(Caution, self.warnings)]

    # As a predictor.

    approximates = True

    @property
    def interpolates(self) -> bool:
        return matching.interpolates(self.runs)

    @property
    def inputs(self) -> Inputs:
        """Its outputs as points."""
        return matching.own_inputs(self.runs)

    def parameters(self, available: Collection[str]) -> tuple[str, ...]:
        owners = {matching.owner_of(name, available) for name in self.names}
        return tuple(name for name in available if name in owners)

    def readout_at(self, inputs: Inputs) -> tuple[Readout, list[str]]:
        """The readout at a data set's points, and what to call them."""
        readout, columns = matching.readout_at(inputs, self.runs, self.response.readout)
        if columns is None:
            return readout, list(grid_labels(matching.coordinates(inputs, self.runs)))
        labels = self.runs.labels
        return readout, [labels[i] for i in columns]

    def known_at(self, inputs: Inputs, prior: JointPrior) -> tuple[Readout, list[str]]:
        """As `readout_at`, refusing priors or points that it cannot serve."""
        matching.check_priors(self.names, prior)
        readout, labels = self.readout_at(inputs)
        if (lost := np.isnan(readout.transform.centre)).any():
            raise EmulatorError(
                f"Too few runs gave {labels[lost.argmax()]} to emulate it. Leave it out of the "
                "data, and if they are matched by position, of the emulator with emulator.without."
            )
        return readout, labels

    def scores_of(self, values: Values) -> tuple[Array, Array]:
        """The components' means and variances for parameter sets given by name."""
        design = matching.design_of(values, self.names)
        return self.response.scores.predict(self.region.unit(design))

    def at(self, inputs: Inputs, prior: JointPrior, caller: Caller) -> Curve:
        return truth_curve(self.known_at(inputs, prior)[0], self.scores_of)

    def against(self, data: Data, prior: JointPrior, caller: Caller) -> Curve:
        matching.check_units(data, self.runs)
        readout, points = self.known_at(data.inputs, prior)[0], self.region.points
        rows = spread_rows(len(points), 200)
        among = 0.8 * points[rows] + 0.2 * points[np.roll(rows, 1)]
        return likelihood_curve(readout, self.scores_of, data, self.response.scores.predict(among))

    def covers(self, inputs: Inputs) -> Array:
        return matching.covers(inputs, self.runs)

    def error_field(self, values: Values) -> ErrorField:
        scores, unit = (
            self.response.scores,
            self.region.unit(matching.design_of(values, self.names)),
        )
        sizes = (self.response.readout.basis**2).sum(axis=1)
        identity = checksum(self.region.design, scores.scales)
        return ErrorField(identity, unit, partial(scores.error_correlation, sizes=sizes))

    def check_new_points(self, inputs: Inputs, fitted: Inputs) -> None:
        matching.check_new_points(inputs, fitted, self.runs)

    def doubts(self, values: Values) -> list[str]:
        draws = self._some_draws(values)
        said = self.complaints(draws, TOLERATED, "the draws")
        return said + wild_doubts(self.response, draws, self.response.readout)

    def doubts_against(self, data: Data, values: Values) -> list[str]:
        draws = self._some_draws(values)
        said = self.complaints(draws, TOLERATED, "the draws", data.inputs)
        if self.response.readout.wild is None:
            return said
        return said + wild_doubts(self.response, draws, self.readout_at(data.inputs)[0], data)

    def _some_draws(self, values: Values) -> Array:
        design = matching.design_of(values, self.names)
        return design[spread_rows(len(design), 2000)]

    def methods(self) -> list[str]:
        """References for a report."""
        if any(isinstance(process, NeighbourProcess) for process in self.response.scores.processes):
            return ["Scaled Vecchia prediction: Katzfuss, Guinness & Lawrence, arXiv:2005.00386."]
        return []
