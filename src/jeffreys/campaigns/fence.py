"""A calibration's emulator, kept to where its simulator runs and where it can be trusted."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from jeffreys.arrays import Array, Values
from jeffreys.campaigns.focus import FocusedEmulator
from jeffreys.campaigns.hazard import Hazard
from jeffreys.data import Data, Inputs
from jeffreys.emulation import Runs
from jeffreys.emulation.matching import design_of
from jeffreys.predictors import Caller, Curve, Prediction, Predictor
from jeffreys.priors import JointPrior


@dataclass(frozen=True, eq=False)
class FencedEmulator(Predictor):
    """An emulator that predicts NaN where its simulator fails, as the simulator would.

    With `exact`, a likelihood takes its mean for the truth. Later fits, to other data or with other
    priors, inherit the `caveats` of the calibration, and may not pass the `ceiling` of vagueness.
    """

    emulator: FocusedEmulator
    hazard: Hazard
    exact: bool = False
    caveats: tuple[str, ...] = ()
    ceiling: float | None = None

    @property
    def name(self) -> str:
        return self.emulator.name

    @property
    def interpolates(self) -> bool:
        return self.emulator.interpolates

    @property
    def runs(self) -> Runs:
        return self.emulator.runs

    def relabelled(self, runs: Runs) -> FencedEmulator:
        """The same emulator, given its own runs under other output names."""
        return replace(self, emulator=replace(self.emulator, runs=runs))

    def parameters(self, available: Collection[str]) -> tuple[str, ...]:
        return self.emulator.parameters(available)

    def at(self, inputs: Inputs, prior: JointPrior, caller: Caller) -> Curve:
        return self.emulator.at(inputs, prior, caller)

    def against(self, data: Data, prior: JointPrior, caller: Caller) -> Curve:
        curve = self.emulator.against(data, prior, caller)

        def fenced(values: Values) -> Prediction:
            prediction = curve(values)
            fails = self.hazard.fails(design_of(values, self.hazard.region.names))
            mean = np.where(fails[:, None], np.nan, prediction.mean)
            return Prediction(mean) if self.exact else Prediction(mean, prediction.cov)

        return fenced

    def covers(self, inputs: Inputs) -> Array:
        return self.emulator.covers(inputs)

    def check_new_points(self, inputs: Inputs, fitted: Inputs) -> None:
        self.emulator.check_new_points(inputs, fitted)

    def doubts(self, values: Values) -> list[str]:
        if self.ceiling is None or self.emulator.vagueness(values).mean() <= self.ceiling:
            return list(self.caveats)
        return [
            *self.caveats,
            "This posterior lies away from the one that the simulator's runs were chosen for, "
            "where the emulator is rough. Call calibrate with these priors and data.",
        ]
