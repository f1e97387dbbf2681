"""`Fit`: the result of every route, and all that can be asked of it."""

import dataclasses
from typing import Any, Self

import numpy as np

from jeffreys.arguments import ONE_SIGMA
from jeffreys.arrays import Array, Seed
from jeffreys.data import Data
from jeffreys.display import Block, Printable
from jeffreys.errors import OptionError, did_you_mean
from jeffreys.fitting.bands import Band, planned_errors, planned_noise, predict_band
from jeffreys.fitting.checks import Checks
from jeffreys.fitting.figures import Figures
from jeffreys.fitting.options import OPTION_NAMES
from jeffreys.fitting.outliers import OutlierRows
from jeffreys.fitting.posterior import Posterior, Stage
from jeffreys.fitting.printing import describe_fit
from jeffreys.fitting.saving import Exports
from jeffreys.fitting.solve import solve
from jeffreys.fitting.summary import Summary, summarise, unwrapped
from jeffreys.fitting.updating import with_more_data
from jeffreys.models import Model


class Fit(Printable, Checks, Figures, Exports, OutlierRows, Posterior):
    """A posterior with its evidence. `Posterior` lists the numbers that it holds."""

    @classmethod
    def of(cls, posterior: Posterior) -> Self:
        return cls(**{f.name: getattr(posterior, f.name) for f in dataclasses.fields(posterior)})

    @property
    def model(self) -> Model:
        return self.require_problem().part().model

    @property
    def data(self) -> Data:
        return self.require_problem().part().data

    @property
    def seed(self) -> Seed:
        """The seed that repeats this result, even if none was given."""
        return self.options.seed

    def columns(self) -> dict[str, Array]:
        """One column of draws for each scalar, with periodic ones gathered around their peak."""
        prior = self.problem.prior if self.problem else None
        columns = {}
        if prior is not None and prior.dim:
            columns = dict(zip(prior.labels, prior.flatten(self.values).T, strict=True))
            columns |= {
                name: unwrapped(columns[name], ends) for name, ends in prior.periods.items()
            }
        for name, draws in self.samples.items():
            if prior is None or name not in prior.free:
                flat = draws.reshape(len(draws), -1).T
                columns |= {name + f"[{i}]" * (draws.ndim > 1): part for i, part in enumerate(flat)}
        return columns

    def summary(self, level: float = ONE_SIGMA) -> dict[str, Summary]:
        """Each parameter's mean, median, mode, and central and shortest credible intervals."""
        walls = {}
        if self.problem and self.problem.prior.has_density and self.problem.prior.dim:
            prior = self.problem.prior
            low, high = prior.bounds(self.values)
            ends = zip(prior.labels, low.min(axis=0), high.max(axis=0), strict=True)
            walls = {name: (a, b) for name, a, b in ends if name not in prior.periods}
        return {
            name: summarise(draws, level, walls.get(name, (-np.inf, np.inf)))
            for name, draws in self.columns().items()
        }

    def interval(
        self, name: str, level: float = ONE_SIGMA, shortest: bool = False
    ) -> tuple[float, float]:
        """One parameter's central credible interval, or its shortest."""
        columns = self.columns()
        if name not in columns:
            raise OptionError(f"There is no parameter {name!r}. {did_you_mean(name, columns)}")
        summary = summarise(columns[name], level)
        return summary.shortest if shortest else summary.central

    def blocks(self) -> list[Block]:
        return describe_fit(self, self.summary())

    def predict(
        self,
        x_new: Any = None,
        *,
        observed: bool = False,
        sigma: Any = None,
        cov: Any = None,
        discrepancy: bool = True,
        dataset: str | None = None,
        seed: Seed = None,
        **settings: Any,
    ) -> Band:
        """The band of the true value at `x_new`, or at the data's own points.

        Args:
            observed: Predict a new measurement instead, with its noise.
            sigma, cov: The new measurement's stated errors.
            discrepancy: False gives the theory's own curve, without what it leaves out.
            dataset: Which data set's model to use, in a joint fit.
            settings: The new measurement's noise settings, such as `trials` or `exposure`.
        """
        part = self.require_problem().part(dataset)
        model = part.model if discrepancy else part.model.replaced(discrepancy=None)
        inputs, errors, noise = part.data.inputs.like(x_new), None, None
        if observed:
            noise = planned_noise(model.noise, settings, same_points=x_new is None)
            errors = planned_errors(part.data, inputs, sigma, cov)
        elif given := [*settings, *(["sigma"] if sigma is not None or cov is not None else [])]:
            raise OptionError(f"{given[0]}= describes a new measurement: add observed=True.")
        rng = np.random.default_rng(self.seed if seed is None else seed).spawn(1)[0]
        band = predict_band(model, self.values, inputs, rng, part.data, errors, noise)
        if not self.reliable:
            band.warnings.insert(0, "The fit behind this prediction is not reliable.")
        return band

    def update(self, more_data: Any, **options: Any) -> Fit:
        """A new result that has taken in more data. Its `log_z` is the evidence of all the data.

        `options` are those of `fit`, and the new data's noise settings, such as `trials`.
        """
        settings = {name: options.pop(name) for name in list(options) if name not in OPTION_NAMES}
        problem = self.require_problem()
        updated = solve(
            with_more_data(problem, more_data, settings), self.options.replaced(options)
        )
        before = Stage(problem.n_observations, self.log_z, self.log_z_error, self.samples)
        updated.history = [*self.history, before]
        return Fit.of(updated)
