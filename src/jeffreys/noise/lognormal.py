"""Noise that multiplies: ln y is normal about the logarithm of the prediction."""

from dataclasses import dataclass

import numpy as np

from jeffreys.arrays import Array, Values
from jeffreys.covariance import Covariance
from jeffreys.data import Data, Inputs, StatedErrors
from jeffreys.data.columns import require
from jeffreys.noise.base import Measure, Setting
from jeffreys.noise.continuous import THEORY_ERRORS, Continuous
from jeffreys.noise.distribution import Distribution
from jeffreys.noise.gaussian import Gaussian
from jeffreys.predictors import Prediction
from jeffreys.priors import JointPrior


class Exponentiated(Distribution):
    """y, where ln y has the distribution `logarithm`. Its density is in y, with the Jacobian."""

    def __init__(self, logarithm: Distribution) -> None:
        self.logarithm = logarithm

    @property
    def mean(self) -> Array:
        return np.exp(self.logarithm.mean + self.logarithm.variance / 2)

    @property
    def variance(self) -> Array:
        return self.mean**2 * np.expm1(self.logarithm.variance)

    @property
    def independent(self) -> bool:
        return self.logarithm.independent

    @property
    def cells(self) -> int:
        return self.logarithm.cells

    def log_density(self, y: Array) -> Array:
        log_y = np.log(y)
        return self.logarithm.log_density(log_y) - log_y.sum(axis=-1)

    def pointwise(self, y: Array) -> Array:
        log_y = np.log(y)
        return self.logarithm.pointwise(log_y) - log_y

    def chi2(self, y: Array) -> Array:
        return self.logarithm.chi2(np.log(y))

    def tails(self, y: Array) -> tuple[Array, Array]:
        return self.logarithm.tails(np.log(y))

    def sample(self, rng: np.random.Generator) -> Array:
        return np.exp(self.logarithm.sample(rng))


@dataclass(frozen=True, eq=False, repr=False)
class LogNormalNoise(Continuous):
    """ln y is normal, and the model gives the median of y.

    `scatter` is a standard deviation of ln y. Stated errors stay in the units of y, and count as
    the fractions σ/y.
    """

    scatter: Setting | None = None

    def at(self, inputs: Inputs, errors: StatedErrors, prior: JointPrior) -> Measure:
        is_planned = errors.about is None and errors.given
        steady = StatedErrors() if errors.about is None else errors.relative()
        normal = Gaussian(self.scatter)
        in_logs = normal.at(inputs, steady, prior)

        def measure(prediction: Prediction, values: Values) -> Distribution:
            median, cov, noise = prediction.mean, prediction.cov, in_logs
            if inputs.size > 1 and not cov.is_diagonal:
                self.refuse_correlation(errors, THEORY_ERRORS, can_be_fitted=False)
            inverse = 1 / np.maximum(median, 1e-150)
            if cov:
                cov = Covariance.diagonal(cov.variances() * inverse**2)
            # The errors of a measurement that is yet to be made are fractions of the prediction.
            if is_planned and errors.sigma is not None:
                cov += Covariance.diagonal((errors.sigma * inverse) ** 2)
            elif is_planned and errors.cov is not None:
                cov += Covariance.dense(errors.cov * inverse[..., None] * inverse[:, None])
            elif is_planned and errors.low is not None and errors.high is not None:
                sides = StatedErrors(low=errors.low * inverse, high=errors.high * inverse)
                noise = normal.at(inputs, sides, prior)
            return Exponentiated(noise(Prediction(np.log(median), cov), values))

        return measure

    def check(self, data: Data, prior: JointPrior) -> None:
        remedy = "Log-normal noise needs values above zero. Use Gaussian noise, or give a limit."
        require(data.y > 0, data.y, "y", remedy)
        remedy = "Under log-normal noise, a limit's error must be well below the limit itself."
        require(data.thresholds > 0, data.y, "The limit", remedy)
