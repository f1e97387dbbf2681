"""Noise for counts."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from jeffreys.arrays import Array, Values
from jeffreys.data import Data, Inputs, StatedErrors
from jeffreys.data.columns import require
from jeffreys.errors import ModelError
from jeffreys.noise.base import Measure, Noise, Setting
from jeffreys.noise.distribution import Distribution
from jeffreys.predictors import Prediction
from jeffreys.priors import JointPrior


class _OfCounts:
    """A function of y alone, kept for as long as the same y comes back: ln Γ is slow."""

    def __init__(self, function: Callable[[Array], Array]) -> None:
        self._function, self._last = function, (np.empty(0), np.empty(0))

    def __call__(self, y: Array) -> Array:
        last = self._last
        if not np.array_equal(last[0], y):
            last = self._last = (np.array(y), self._function(y))
        return last[1]


class _Counts(Distribution):
    @abstractmethod
    def _chances(self, y: Array) -> tuple[Array, Array]:
        """P(Y ≤ y), and P(Y ≥ y) where y is above zero."""

    def tails(self, y: Array) -> tuple[Array, Array]:
        # Where a tail underflows, its first term is nearly all of it.
        first, (below, above) = self.pointwise(y), self._chances(y)
        above = np.where(y > 0, above, 1)
        return np.maximum(np.log(below), first), np.maximum(np.log(above), first)


def _times_log(y: Array, value: Array) -> Array:
    """y ln value, as `xlogy` gives it but several times faster."""
    return y * np.log(value) if value.all() else special.xlogy(y, value)


class PoissonDistribution(_Counts):
    mean: Array

    def __init__(self, mean: Array, log_factorial: _OfCounts) -> None:
        self.mean, self._log_factorial = mean, log_factorial
        if not (mean.min() >= 0 and mean.max() < np.inf):
            self.mean = np.where(mean >= 0, np.minimum(mean, 1e300), np.nan)

    @property
    def variance(self) -> Array:
        return self.mean

    def pointwise(self, y: Array) -> Array:
        return _times_log(y, self.mean) - self.mean - self._log_factorial(y)

    def _chances(self, y: Array) -> tuple[Array, Array]:
        return special.pdtr(y, self.mean), special.pdtrc(y - 1, self.mean)

    def sample(self, rng: np.random.Generator) -> Array:
        # NumPy stops near 1e19, long after the distribution has become normal.
        is_usual = self.mean < 1e15
        counts = rng.poisson(np.where(is_usual, self.mean, 0)).astype(float)
        if is_usual.all():
            return counts
        return np.where(is_usual, counts, np.round(rng.normal(self.mean, np.sqrt(self.mean))))


class BinomialDistribution(_Counts):
    mean: Array

    def __init__(self, trials: Array, probability: Array, log_ways: _OfCounts) -> None:
        self.trials, self._log_ways = trials, log_ways
        self.probability = np.where((probability >= 0) & (probability <= 1), probability, np.nan)
        self.mean = trials * self.probability

    @property
    def variance(self) -> Array:
        return self.mean * (1 - self.probability)

    def pointwise(self, y: Array) -> Array:
        chance, failures = self.probability, self.trials - y
        if (chance < 1).all():
            return self._log_ways(y) + _times_log(y, chance) + failures * np.log1p(-chance)
        return self._log_ways(y) + _times_log(y, chance) + special.xlog1py(failures, -chance)

    def _chances(self, y: Array) -> tuple[Array, Array]:
        below = special.betaincc(y + 1, self.trials - y, self.probability)
        above = special.betainc(y, self.trials - y + 1, self.probability)
        return np.where(y < self.trials, below, 1), above

    def sample(self, rng: np.random.Generator) -> Array:
        counts = rng.binomial(self.trials.astype(int), np.nan_to_num(self.probability))
        return np.where(np.isnan(self.probability), np.nan, counts)


@dataclass(frozen=True, eq=False, repr=False)
class Counting(Noise):
    """Noise whose spread follows from its mean, and so has no room for any other error."""

    discrete: ClassVar[bool] = True

    @abstractmethod
    def at(
        self, inputs: Inputs, errors: StatedErrors, prior: JointPrior, repeats: Array | None = None
    ) -> Measure:
        """With `repeats`, each row is the sum of so many counts."""

    def _refuse_stated(self, errors: StatedErrors) -> None:
        stated = {
            "a covariance": errors.cov,
            "sigma": errors.sigma,
            "asymmetric errors": errors.low,
            "errors in x (sigma_x)": errors.x,
        }
        for what, given in stated.items():
            if given is not None:
                self._refuse(what)

    def _mean_of(self, prediction: Prediction) -> Array:
        if prediction.cov:
            self._refuse("an emulator's error or a discrepancy")
        return prediction.mean

    def _refuse(self, what: str) -> None:
        raise ModelError(
            f"{self.title} sets its own spread, and cannot be combined with {what}. "
            "Leave that out, or use Gaussian noise."
        )


@dataclass(frozen=True, eq=False, repr=False)
class Poisson(Counting):
    """Counts with mean exposure × (rate + background_rate) + background. The model gives the rate.

    Attributes:
        exposure: The time, area or luminosity of each row.
        background: The expected background counts of each row.
        background_rate: A background that grows with the exposure.
    """

    exposure: Setting | None = None
    background: Setting | None = None
    background_rate: Setting | None = None

    def at(
        self, inputs: Inputs, errors: StatedErrors, prior: JointPrior, repeats: Array | None = None
    ) -> Measure:
        self._refuse_stated(errors)
        steps = [
            (operation, setting)
            for operation, name in (
                (np.add, "background_rate"),
                (np.multiply, "exposure"),
                (np.add, "background"),
            )
            for setting in self.resolve_each(name, inputs, prior)
        ]
        log_factorial = _OfCounts(lambda y: special.gammaln(y + 1))

        def measure(prediction: Prediction, values: Values) -> Distribution:
            mean = self._mean_of(prediction)
            for operation, setting in steps:
                mean = operation(mean, setting(values))
            return PoissonDistribution(mean if repeats is None else mean * repeats, log_factorial)

        return measure

    def check(self, data: Data, prior: JointPrior) -> None:
        self._refuse_stated(data.errors)
        remedy = "Poisson noise cannot give negative counts. Give raw counts, with background=."
        require(data.y >= 0, data.y, "y", remedy)
        remedy = "Poisson noise needs whole numbers. Give raw counts, with exposure= for a rate."
        require(data.y % 1 == 0, data.y, "y", remedy)


@dataclass(frozen=True, eq=False, repr=False)
class Binomial(Counting):
    """y successes in `trials` tries. The model gives the probability of a success."""

    trials: Setting = 1

    def trials_at(self, inputs: Inputs, prior: JointPrior) -> Array:
        """The number of trials of each row."""
        if self.parameters(prior.free):
            raise ModelError("Binomial trials cannot be fitted. Give a number or a column.")
        return np.broadcast_to(self.resolve("trials", inputs, prior)({}), inputs.size)

    def at(
        self, inputs: Inputs, errors: StatedErrors, prior: JointPrior, repeats: Array | None = None
    ) -> Measure:
        self._refuse_stated(errors)
        trials = self.trials_at(inputs, prior) * (1 if repeats is None else repeats)
        log_ways = _OfCounts(lambda y: -np.log1p(trials) - special.betaln(y + 1, trials - y + 1))
        return lambda prediction, values: BinomialDistribution(
            trials, self._mean_of(prediction), log_ways
        )

    def check(self, data: Data, prior: JointPrior) -> None:
        self._refuse_stated(data.errors)
        valid = (data.y >= 0) & (data.y <= self.trials_at(data.inputs, prior)) & (data.y % 1 == 0)
        require(valid, data.y, "y", "Binomial noise needs whole numbers from 0 to the trials.")

    def observations(self, data: Data, prior: JointPrior) -> int:
        return int(self.trials_at(data.inputs, prior).sum())
