"""Noise with long tails, which a few wild rows cannot pull far."""

from dataclasses import dataclass

import numpy as np

from jeffreys.arrays import Array, Values
from jeffreys.data import Inputs, StatedErrors
from jeffreys.noise.base import Measure, Setting
from jeffreys.noise.continuous import Continuous, TwoPiece
from jeffreys.noise.distribution import Distribution
from jeffreys.predictors import Prediction, resolve_setting
from jeffreys.priors import JointPrior

WIDER = 10.0  # how much wider outliers are, unless they are described


@dataclass(frozen=True, eq=False, repr=False)
class StudentT(Continuous):
    """Student's t for each row. Its scale is the row's error, with `scatter` in quadrature."""

    dof: Setting = 4
    scatter: Setting | None = None

    def at(self, inputs: Inputs, errors: StatedErrors, prior: JointPrior) -> Measure:
        widths, dof = self.widths_at(inputs, errors, prior), self.resolve("dof", inputs, prior)
        return lambda prediction, values: TwoPiece(
            prediction.mean, widths(prediction, values), dof(values)
        )


class OutlierMixture(Distribution):
    """Each row is `bad` with probability `fraction`, and otherwise `good`."""

    def __init__(self, good: TwoPiece, bad: TwoPiece, fraction: Array) -> None:
        self.good, self.bad = good, bad
        self.fraction = np.where((fraction >= 0) & (fraction <= 1), fraction, np.nan)

    @property
    def mean(self) -> Array:
        return (1 - self.fraction) * self.good.mean + self.fraction * self.bad.mean

    @property
    def variance(self) -> Array:
        apart = self.fraction * (self.good.mean - self.bad.mean) ** 2
        return (1 - self.fraction) * (
            self.good.variance + apart
        ) + self.fraction * self.bad.variance

    def _mixed(self, good: Array, bad: Array) -> Array:
        """ln ((1 − f) e^good + f e^bad), faster than by `logaddexp`."""
        with np.errstate(all="ignore"):
            good, bad = good + np.log1p(-self.fraction), bad + np.log(self.fraction)
            # −∞ in both gives NaN, hence fmax. Beyond −40 the lesser part is lost to rounding.
            gap = np.fmax(-np.abs(good - bad), -40)
            return np.maximum(good, bad) + np.log(1 + np.exp(gap))

    def pointwise(self, y: Array) -> Array:
        return self._mixed(self.good.pointwise(y), self.bad.pointwise(y))

    def tails(self, y: Array) -> tuple[Array, Array]:
        below, above = map(self._mixed, self.good.tails(y), self.bad.tails(y), strict=True)
        return below, above

    def sample(self, rng: np.random.Generator) -> Array:
        is_bad = rng.random(self.good.peak.shape) < self.fraction
        return np.where(is_bad, self.bad.sample(rng), self.good.sample(rng))


@dataclass(frozen=True, eq=False, repr=False)
class Outliers(Continuous):
    """Normal errors, except for a `fraction` of the rows, which come from a broader normal.

    Attributes:
        fraction: The probability that a row is an outlier.
        scale: How many times its own error an outlier's is: 10, or 1 if `sd` is given.
        sd: A standard deviation that outliers have besides, in the units of y.
        mean: Where outliers gather, if they have nothing to do with the prediction.
        scatter: Added to every row's error in quadrature.
    """

    fraction: Setting = 0.05
    scale: Setting | None = None
    sd: Setting | None = None
    mean: Setting | None = None
    scatter: Setting | None = None

    def at(self, inputs: Inputs, errors: StatedErrors, prior: JointPrior) -> Measure:
        widths = self.widths_at(inputs, errors, prior)
        fraction = self.resolve("fraction", inputs, prior)
        sds, means = (self.resolve_each(name, inputs, prior) for name in ("sd", "mean"))
        usual = resolve_setting(1.0 if sds else WIDER, "scale", inputs, prior)
        scale = usual if self.scale is None else self.resolve("scale", inputs, prior)

        def widened(width: Array, values: Values) -> Array:
            scaled = np.abs(scale(values)) * width
            return np.sqrt(scaled**2 + sds[0](values) ** 2) if sds else scaled

        def measure(prediction: Prediction, values: Values) -> Distribution:
            below, above = widths(prediction, values)
            wide = widened(below, values)
            peak = prediction.mean
            bad = TwoPiece(
                np.broadcast_to(means[0](values), peak.shape) if means else peak,
                (wide, wide if below is above else widened(above, values)),
            )
            return OutlierMixture(TwoPiece(peak, (below, above)), bad, fraction(values))

        return measure
