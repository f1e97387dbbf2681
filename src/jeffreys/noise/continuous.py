"""What the noise models for continuous measurements share: each row's width, and its shape."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from scipy import special

from jeffreys.arrays import LOG_2PI, Array, Values
from jeffreys.data import Inputs, StatedErrors
from jeffreys.errors import ModelError
from jeffreys.noise.base import Noise
from jeffreys.noise.distribution import Distribution
from jeffreys.predictors import Prediction
from jeffreys.priors import JointPrior

type Widths = tuple[Array, Array]
"""The widths for results below the prediction and above it: one object twice, if symmetric."""

NO_ERRORS = (
    "The data have no errors. Give sigma or cov, or let the model fit them: give the noise a "
    "scatter, as in noise=Gaussian(scatter='s'), and a prior for s."
)
SHARED_REMEDY = (
    "Or make each shared error a parameter of the model, as in n*(a + b*x) with "
    "n ~ Normal(1, 0.05)."
)
THEORY_ERRORS = "the correlated error of an emulator or a Gaussian process"


class TwoPiece(Distribution):
    """A normal, or Student's t if `dof` is given, with its own width on each side of its peak."""

    def __init__(self, peak: Array, widths: Widths, dof: Array | None = None) -> None:
        self.peak, (self.below, self.above) = peak, widths
        self.dof = None if dof is None else np.where(dof > 0, dof, np.nan)

    @property
    def _symmetric(self) -> bool:
        return self.below is self.above

    @property
    def _log_height(self) -> Array | float:
        """Of the shape at unit width."""
        if self.dof is None:
            return -0.5 * LOG_2PI
        return -special.betaln(self.dof / 2, 0.5) - 0.5 * np.log(self.dof)

    @property
    def _lean(self) -> Array | float:
        """The mean less the peak. The peak stands in for a mean that does not exist."""
        if self._symmetric:
            return 0.0
        size = 2 * np.exp(self._log_height)  # E|z|
        if self.dof is not None:
            size = size * self.dof / np.where(self.dof > 1, self.dof - 1, np.inf)
        return size * (self.above - self.below)

    @property
    def mean(self) -> Array:
        return self.peak + self._lean

    @property
    def variance(self) -> Array:
        square = self.above**2 - self.above * self.below + self.below**2
        if self.dof is not None:
            with np.errstate(divide="ignore"):
                square = square * self.dof / np.maximum(self.dof - 2, 0)
        return square - self._lean**2

    def _standardised(self, y: Array) -> Array:
        residual = y - self.peak
        if self._symmetric:
            return residual / self.below
        return np.minimum(residual, 0) / self.below + np.maximum(residual, 0) / self.above

    def pointwise(self, y: Array) -> Array:
        width = self.below if self._symmetric else (self.below + self.above) / 2
        log_peak = self._log_height - np.log(width)
        square = self._standardised(y) ** 2
        if self.dof is None:
            return log_peak - 0.5 * square
        # log1p is several times slower than log, and is needed only at a huge dof.
        ratio = square / self.dof
        falloff = np.log1p(ratio) if (self.dof > 1e4).any() else np.log(1 + ratio)
        return log_peak - (self.dof + 1) / 2 * falloff

    def chi2(self, y: Array) -> Array:
        return (self._standardised(y) ** 2).sum(axis=-1) if self.dof is None else super().chi2(y)

    def tails(self, y: Array) -> tuple[Array, Array]:
        z = self._standardised(y)
        if self.dof is None:
            outer = special.log_ndtr(-np.abs(z))
        else:
            outer = np.log(special.stdtr(self.dof, -np.abs(z)))
        outer = outer + np.log(
            2 * np.where(z < 0, self.below, self.above) / (self.below + self.above)
        )
        inner = np.log1p(-np.exp(outer))
        return np.where(z < 0, outer, inner), np.where(z < 0, inner, outer)

    def sample(self, rng: np.random.Generator) -> Array:
        shape = self.peak.shape
        z = rng.standard_normal(shape) if self.dof is None else rng.standard_t(self.dof, shape)
        is_below = rng.random(shape) * (self.below + self.above) < self.below
        return self.peak + np.abs(z) * np.where(is_below, -self.below, self.above)


@dataclass(frozen=True, eq=False, repr=False)
class Continuous(Noise):
    """Noise that takes the data's stated errors, with a `scatter` added to them in quadrature.

    Attributes:
        controlled_x: True if x was set, as on a dial, and the true x scatters about it by
            `sigma_x`. By default x was measured, and scatters about the true x.
    """

    controlled_x: bool = field(default=False, kw_only=True)
    _PLAIN: ClassVar[tuple[str, ...]] = ("controlled_x",)

    def __post_init__(self) -> None:
        if not isinstance(self.controlled_x, bool):
            raise ModelError(f"controlled_x is {self.controlled_x!r}. Give true or false.")
        super().__post_init__()

    def widths_at(
        self, inputs: Inputs, errors: StatedErrors, prior: JointPrior
    ) -> Callable[[Prediction, Values], Widths]:
        """Each row's stated error, the scatter and the theory's own error, in quadrature."""
        scatters = self.resolve_each("scatter", inputs, prior)
        if errors.cov is not None:
            self.refuse_correlation(errors, "a covariance")
        # y +high −low: a true value above y, which is a result below it, goes with `high`.
        stated = (errors.high, errors.low) if errors.low is not None else (errors.sigma,)

        def widths(prediction: Prediction, values: Values) -> Widths:
            if inputs.size > 1 and not prediction.cov.is_diagonal:
                self.refuse_correlation(errors, THEORY_ERRORS, can_be_fitted=False)
            added = [scatter(values) ** 2 for scatter in scatters]
            added += [prediction.cov.variances()] if prediction.cov else []
            if not (added or errors.given):
                raise ModelError(NO_ERRORS)
            sides = [_in_quadrature(side, added) for side in stated]
            return sides[0], sides[-1]

        return widths

    def refuse_correlation(
        self, errors: StatedErrors, what: str, can_be_fitted: bool = True
    ) -> None:
        """Only symmetric normal errors have a joint density in closed form."""
        own = "Asymmetric errors" if errors.low is not None else self.title
        raise ModelError(
            f"{own} cannot be combined with {what}. Use Gaussian noise with symmetric errors."
            + f" {SHARED_REMEDY}" * can_be_fitted
        )


def _in_quadrature(stated: Array | None, variances: list[Array]) -> Array:
    if stated is not None and not variances:
        return stated
    # The floor makes a vanishing scatter a vanishing likelihood, not 0/0.
    return np.sqrt(sum(variances, np.array([1e-300]) if stated is None else stated**2))
