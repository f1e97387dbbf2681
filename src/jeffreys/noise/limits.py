"""Upper and lower limits: rows that say only on which side of a threshold the result fell."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from jeffreys.arrays import Array, Values
from jeffreys.data import Data
from jeffreys.data.columns import require
from jeffreys.errors import ModelError
from jeffreys.noise.base import Measure, Noise
from jeffreys.noise.continuous import SHARED_REMEDY
from jeffreys.noise.distribution import Distribution
from jeffreys.predictors import Prediction
from jeffreys.priors import JointPrior


class Limits:
    """The rows of a data set that are limits."""

    def __init__(self, data: Data) -> None:
        self.rows = np.flatnonzero(data.is_limit)
        self.values, self.thresholds = data.y[self.rows], data.thresholds[self.rows]
        self.is_upper = data.upper_limit[self.rows]


class _Limited(Distribution):
    """`mean` and `variance` are those of `whole`, the distribution before any limit is applied."""

    whole: Distribution

    @property
    def mean(self) -> Array:
        return self.whole.mean

    @property
    def variance(self) -> Array:
        return self.whole.variance


class Censored(_Limited):
    """Results beyond a row's threshold are reported as its limit.

    So a y that equals its row's limit stands for the limit, and any other y for a measurement.
    `part` gives the distribution of the limits' rows alone.
    """

    def __init__(
        self, whole: Distribution, part: Callable[[], Distribution], limits: Limits
    ) -> None:
        self.whole, self._part, self._limits = whole, part, limits

    @cached_property
    def _log_chance(self) -> Array:
        """That each limit's row falls beyond its threshold."""
        return np.where(self._limits.is_upper, *self._part().tails(self._limits.thresholds))

    def _at_limits(self, terms: Array, y: Array, replacement: Array) -> Array:
        rows = self._limits.rows
        is_limit = y[..., rows] == self._limits.values
        terms[..., rows] = np.where(is_limit, replacement, terms[..., rows])
        return terms

    def pointwise(self, y: Array) -> Array:
        return self._at_limits(self.whole.pointwise(y), y, self._log_chance)

    def tails(self, y: Array) -> tuple[Array, Array]:
        (below, above), is_upper = self.whole.tails(y), self._limits.is_upper
        return (
            self._at_limits(below, y, np.where(is_upper, self._log_chance, 0)),
            self._at_limits(above, y, np.where(is_upper, 0, self._log_chance)),
        )

    def sample(self, rng: np.random.Generator) -> Array:
        y, limits = self.whole.sample(rng), self._limits
        drawn = y[:, limits.rows]
        beyond = np.where(limits.is_upper, drawn <= limits.thresholds, drawn >= limits.thresholds)
        y[:, limits.rows] = np.where(beyond, limits.values, drawn)
        return y


class Clipped(_Limited):
    """Measurements yet to be made: a result beyond `low` or `high` is reported as that limit."""

    def __init__(self, whole: Distribution, low: Array, high: Array) -> None:
        self.whole, self.low, self.high = whole, low, high

    @cached_property
    def log_chances(self) -> list[Array]:
        """Of the lower end and of the upper."""
        found = []
        for side, end in enumerate((self.low, self.high)):
            exists, chance = np.isfinite(end), np.full(self.mean.shape, -np.inf)
            if exists.any():
                with np.errstate(all="ignore"):
                    tail = self.whole.tails(np.where(exists, end, 1))[side]
                chance[:, exists] = np.fmax(tail, -np.inf)[:, exists]
            found.append(chance)
        return found

    def pointwise(self, y: Array) -> Array:
        (below, above), inside = self.log_chances, self.whole.pointwise(y)
        return np.where(y <= self.low, below, np.where(y >= self.high, above, inside))

    def tails(self, y: Array) -> tuple[Array, Array]:
        below, above = self.whole.tails(y)
        return np.where(y >= self.high, 0, below), np.where(y <= self.low, 0, above)

    def sample(self, rng: np.random.Generator) -> Array:
        return np.clip(self.whole.sample(rng), self.low, self.high)


def _require_independent(whole: Distribution) -> Distribution:
    if whole.mean.shape[-1] > 1 and not whole.independent:
        raise ModelError(
            "Upper and lower limits cannot be combined with correlated errors: a covariance, "
            "systematics, an emulator or a Gaussian process. Give the measured values behind "
            f"the limits, with their errors. {SHARED_REMEDY}"
        )
    return whole


def clipped(measure: Measure, low: Array, high: Array) -> Measure:
    """The same noise, read by an instrument with a limited range. An end may be infinite."""
    return lambda theory, values: Clipped(_require_independent(measure(theory, values)), low, high)


def measure_data(noise: Noise, data: Data, prior: JointPrior) -> Measure:
    """The noise at the data's own points, with the data's limits."""
    measure = noise.at(data.inputs, data.errors, prior)
    if not data.is_limit.any():
        return measure
    _require_errors(data)
    limits = Limits(data)
    rows = limits.rows
    measure_part = noise.take(rows).at(data.inputs.take(rows), data.errors.take(rows), prior)

    def censored(prediction: Prediction, values: Values) -> Distribution:
        whole = _require_independent(measure(prediction, values))

        def part() -> Distribution:
            own = Prediction(prediction.mean[:, rows], prediction.cov.take(rows))
            return measure_part(own, values)

        return Censored(whole, part, limits)

    return censored


def _require_errors(data: Data) -> None:
    errors = data.errors
    if not errors.given:
        require(
            np.isnan(data.confidence) | ~data.is_limit,
            data.confidence,
            "A limit's confidence",
            "That needs data with stated errors. Give sigma, or leave the confidence out: the "
            "limit then says that the result fell beyond it.",
        )
    for stated in (errors.sigma, errors.low, errors.high):
        if stated is not None:
            require(
                np.isfinite(stated),
                data.y,
                "The limit",
                "It has no error, so nothing says how firm it is. Give its sigma; or, for an upper "
                "limit above zero, its confidence, such as confidence=0.95.",
            )
