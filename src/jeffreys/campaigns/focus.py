"""An emulator for runs that crowd around one data set: a fine patch there, a coarse one elsewhere.

One process for all the runs would take its length scales and its variance from the wildest corner
of the priors, and so could never become precise where the posterior is.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jeffreys import gp
from jeffreys.arrays import Array, Values
from jeffreys.campaigns.patch import Fitter, Patch, Recipe
from jeffreys.covariance import Covariance
from jeffreys.data import Inputs
from jeffreys.emulation import Runs, matching
from jeffreys.emulation.region import Region
from jeffreys.emulation.replicates import merge_replicates
from jeffreys.errors import EmulatorError
from jeffreys.gp.pivots import spread_rows
from jeffreys.predictors import Caller, Curve, Prediction, Predictor
from jeffreys.priors import JointPrior

MOST_RUNS = 600
SHARES = (0.7, 0.4)  # of the runs, that a fine patch is tried with


@dataclass(frozen=True, eq=False)
class FocusedEmulator(Predictor):
    """Of `runs` that all succeeded. `region` holds draws from the prior, and sets coordinates."""

    runs: Runs
    region: Region
    coarse: Recipe
    fine: Recipe

    @classmethod
    def fitted(
        cls, runs: Runs, region: Region, inputs: Inputs, y: Array, whiten: Callable[[Array], Array]
    ) -> FocusedEmulator:
        """For measurements `y`, where `whiten` divides by their errors."""
        outputs, dim = matching.outputs_at(inputs, runs), len(runs.names)
        noise = merge_replicates(runs.design, outputs, None).sd if runs.sd is None else runs.sd
        fitter = Fitter(region.unit(runs.design), outputs, whiten, bool(np.any(noise)))
        misfit = np.hypot.reduce(whiten(outputs - y), axis=1)
        rows = np.argsort(misfit, kind="stable")
        best, others = np.split(rows, [MOST_RUNS // 2])
        rows = np.r_[best, others[spread_rows(len(others), MOST_RUNS // 2)]]
        near = max(dim + 2, len(rows) // 4)
        sizes = [size for share in SHARES if (size := int(share * len(rows))) >= 4 * dim + 4]
        patches = [fitter.best(rows, len(rows))]
        patches += [fitter.best(rows[:size], near) for size in sizes]
        fine = min(patches, key=lambda patch: fitter.loss(patch, near))
        return cls(runs, region, patches[0].recipe, fine.recipe)

    @cached_property
    def process(self) -> gp.Process:
        """Says how the errors of the fine patch are correlated, in the `region`'s coordinates."""
        points = self.region.unit(self.runs.design[self.fine.rows])
        return gp.Process(points, np.zeros(len(points)), self.fine.hyperparameters)

    def vagueness(self, values: Values) -> Array:
        """That process's variance at parameter sets, which grows away from the runs."""
        unit = self.region.unit(matching.design_of(values, self.runs.names))
        return self.process.predict(unit)[1]

    @property
    def name(self) -> str:
        return "emulator"

    @property
    def interpolates(self) -> bool:
        return matching.interpolates(self.runs)

    def covers(self, inputs: Inputs) -> Array:
        return matching.covers(inputs, self.runs)

    def check_new_points(self, inputs: Inputs, fitted: Inputs) -> None:
        matching.check_new_points(inputs, fitted, self.runs)

    def parameters(self, available: Collection[str]) -> tuple[str, ...]:
        owners = {matching.owner_of(name, available) for name in self.runs.names}
        return tuple(name for name in available if name in owners)

    def at(self, inputs: Inputs, prior: JointPrior, caller: Caller) -> Curve:
        outputs, points = matching.outputs_at(inputs, self.runs), self.region.unit(self.runs.design)
        if np.isnan(outputs).any():
            raise EmulatorError(
                "Some runs lack the outputs at these points. Predict with jf.emulate(fit.runs)."
            )
        coarse, fine = (Patch(recipe, points, outputs) for recipe in (self.coarse, self.fine))
        correlations = fine.process.hyperparameters.against(points)
        is_member = np.isin(np.arange(len(points)), self.fine.rows)
        reach = np.quantile(fine.left_out_variances, 0.8)
        axes = np.zeros((2, *coarse.axes.shape))
        axes[0], axes[1, :, : fine.axes.shape[1]] = coarse.axes, fine.axes
        rest = np.stack([coarse.rest, fine.rest])
        between = matching.interpolation_variance(inputs, self.runs.take(self.fine.rows[:5]))

        def curve(values: Values) -> Prediction:
            unit = self.region.unit(matching.design_of(values, self.runs.names))
            mean, sd, variance = fine.predict(unit)
            # The fine patch serves only among its own runs: it knows nothing of the others.
            inside = np.ones(len(unit), bool)
            if len(self.fine.rows) < len(self.coarse.rows):
                inside = (variance < reach) & is_member[correlations(unit).argmax(axis=1)]
            if not inside.all():
                mean[~inside], sd[~inside], _ = coarse.predict(unit[~inside])
            which = inside.astype(int)
            shared = Covariance.low_rank(sd[:, :, None] * axes[which])
            return Prediction(mean, shared + Covariance.diagonal((sd * rest[which]) ** 2 + between))

        return curve
