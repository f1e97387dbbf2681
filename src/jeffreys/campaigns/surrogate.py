"""What a calibration asks, and the model that stands in for the simulator given some runs."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from jeffreys.arrays import Array, Values, count_sets
from jeffreys.campaigns.fence import FencedEmulator
from jeffreys.campaigns.focus import FocusedEmulator
from jeffreys.campaigns.hazard import Hazard
from jeffreys.campaigns.space import Space
from jeffreys.covariance import Covariance
from jeffreys.covariance.terms import Diagonal, LowRank
from jeffreys.data import Data, Inputs
from jeffreys.emulation import Runs
from jeffreys.emulation.matching import check_units, outputs_at
from jeffreys.emulation.region import Region
from jeffreys.errors import DataError, EmulatorError, ModelError
from jeffreys.models import Likelihood, Model
from jeffreys.noise import GaussianDistribution
from jeffreys.predictors import Caller, Curve, Prediction, Predictor
from jeffreys.priors import JointPrior


@dataclass(frozen=True, eq=False)
class _Perfect(Predictor):
    """Predicts the measurements themselves, for a noise that scales with the prediction."""

    y: Array

    def parameters(self, available: Collection[str]) -> tuple[str, ...]:
        return ()

    def at(self, inputs: Inputs, prior: JointPrior, caller: Caller) -> Curve:
        return lambda values: Prediction(np.broadcast_to(self.y, (count_sets(values), len(self.y))))


@dataclass(frozen=True)
class Question:
    """A calibration apart from its runs. `options` are those of `Model`."""

    space: Space
    data: Data
    options: dict[str, Any]

    def __post_init__(self) -> None:
        """Meet whatever is wrong with the noise or the data before any run is spent."""
        if not isinstance(self.data, Data):
            raise DataError(
                "The data must be a jf.Data, such as jf.Data(y=measured, sigma=errors)."
            )
        if self.data.errors.x is not None or not self._bare.is_gaussian:
            raise ModelError(
                "Runs can be chosen only for Gaussian noise, with symmetric errors in y alone and "
                "no limits. Use jf.simulate, jf.emulate and jf.fit instead."
            )
        self.space.refuse_idle(self._bare.model.spread_parameters)

    @cached_property
    def _bare(self) -> Likelihood:
        return Likelihood(Model(_Perfect(self.data.y), self.space.prior, **self.options), self.data)

    def noise(self, values: Values) -> GaussianDistribution:
        """How the measurements would scatter about a perfect prediction."""
        return self._bare.gaussian(values)

    def whiten(self, residuals: Array) -> Array:
        """In units of the `typical` noise."""
        return self._typical_noise.factor.whiten(residuals[..., None, :])[..., 0, :]

    @property
    def typical(self) -> Values:
        """One parameter set, at the priors' medians."""
        return self.space.prior.from_latent(np.zeros((1, self.space.prior.dim)))

    @cached_property
    def _typical_noise(self) -> GaussianDistribution:
        return self.noise(self.typical)

    @cached_property
    def region(self) -> Region:
        """Coordinates that depend on the priors alone, and not on where the runs crowd."""
        return Region(self.space.columns(self.space.prior.sample(200, 0)), self.space.labels)

    @property
    def least_runs(self) -> int:
        return 2 * len(self.space.labels) + 4

    def failed(self, runs: Runs) -> Array:
        """Which runs lack an output that was measured."""
        check_units(self.data, runs)
        return np.isnan(outputs_at(self.data.inputs, runs)).sum(axis=1) > 0


class Surrogate:
    """The model whose predictor is an emulator of `runs`."""

    def __init__(self, question: Question, runs: Runs) -> None:
        self.question, self.runs, self.failed = question, runs, question.failed(runs)
        self.space, self.data, prior = question.space, question.data, question.space.prior
        self.hazard = Hazard(question.region, runs.design, self.failed)
        if (count := np.count_nonzero(~self.failed)) < question.least_runs:
            raise EmulatorError(
                f"Only {count} of {len(runs)} runs gave every measured output, and an emulator "
                f"needs {question.least_runs}. Make more runs, or mend the simulator."
            )
        good = runs.take(~self.failed)
        self.emulator = FocusedEmulator.fitted(
            good, question.region, self.data.inputs, self.data.y, question.whiten
        )
        self.predictor = FencedEmulator(self.emulator, self.hazard)
        self.model = Model(self.predictor, prior, **question.options)
        self.curve = self.emulator.at(self.data.inputs, prior, Caller())

    def distribution(self, values: Values, mistrust: float = 1.0) -> GaussianDistribution:
        """That of the measurements, with the emulator's sds multiplied by `mistrust`."""
        prediction = self.curve(values)
        cov = self.question.noise(values).cov + _scaled(prediction.cov, mistrust**2)
        return GaussianDistribution(prediction.mean, cov)

    def misfit(self, values: Values, mistrust: float = 1.0) -> Array:
        """χ², with the emulator's error allowed for."""
        distribution = self.distribution(values, mistrust)
        return distribution.factor.chi2(self.data.y - distribution.mean)

    def log_likelihood_variance(self, values: Values, rng: np.random.Generator) -> Array:
        """s², the squared error of ln L that the emulator's errors δ cause.

        With a = Σ⁻¹(y − mean), ln L changes by aᵀδ − ½ δᵀΣ⁻¹δ. The second term is as large as the
        fall in the likelihood's peak that the emulator's covariance brings, and is counted whole.
        """
        distribution = self.distribution(values)
        errors = self.curve(values).cov.sample(rng, (16, *distribution.mean.shape))
        slope = distribution.factor.solve(self.data.y - distribution.mean)
        fall = self.question.noise(values).factor.log_peak - distribution.factor.log_peak
        return np.mean(np.vecdot(errors, slope) ** 2, axis=0) + fall**2


def _scaled(cov: Covariance, factor: float) -> Covariance:
    terms = (
        replace(term, weights=factor * term.weights)
        if isinstance(term, LowRank)
        else replace(term, values=factor * term.values)
        for term in cast(tuple[Diagonal | LowRank, ...], cov.terms)  # as an emulator's are
    )
    return Covariance(tuple(terms))
