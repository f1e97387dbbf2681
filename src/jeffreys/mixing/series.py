"""An order-by-order expansion, y = reference × Σ cₙ Qⁿ, and what its coefficients say.

The cₙ are N(0, c̄²), independent between orders, and c̄² is scaled inverse-χ² (Melendez et al.,
arXiv:1904.10581). So c̄ integrates out, and the omitted terms have a Student's t distribution.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy import interpolate, special

from jeffreys.arrays import Array, Values, count_sets
from jeffreys.data import Inputs
from jeffreys.predictors import Caller, Curve, Prediction, Predictor
from jeffreys.priors import JointPrior


@dataclass(frozen=True, eq=False)
class Tabulated(Predictor):
    """Values at fixed points, (n, k). Along a single input, a spline joins them. Elsewhere NaN."""

    points: Array
    values: Array
    over: tuple[str, ...]

    def parameters(self, available: Collection[str]) -> tuple[str, ...]:
        return ()

    def at(self, inputs: Inputs, prior: JointPrior, caller: Caller) -> Curve:
        wanted = inputs.coordinates(self.over)
        known = {tuple(point): row for row, point in enumerate(self.points.tolist())}
        rows = np.array([known.get(tuple(point), -1) for point in wanted.tolist()])
        found = np.where(rows >= 0, self.values[rows], np.nan)
        usable = np.isfinite(self.values)
        if self.points.shape[1] == 1 and usable.sum() > 1 and (rows < 0).any():
            order = np.argsort(self.points[usable, 0])
            knots, heights = self.points[usable, 0][order], self.values[usable][order]
            spline = interpolate.CubicSpline(knots, heights, extrapolate=False)
            found[rows < 0] = spline(wanted[rows < 0, 0])
        return lambda values: Prediction(np.tile(found, (count_sets(values), 1)))


@dataclass(frozen=True)
class Terms:
    """A series at m points, for n sets of its parameters."""

    orders: Array  # (k,): the orders that inform c̄
    sums: dict[int, Array]  # each (m,): the prediction through that order
    ratio: Array  # (n, m)
    reference: Array  # (n, m)

    @property
    def coefficients(self) -> Array:
        """(k, n, m)."""
        steps = dict(
            zip(self.sums, np.diff(list(self.sums.values()), axis=0, prepend=0), strict=True)
        )
        with np.errstate(all="ignore"):
            return np.array([steps[n] / (self.reference * self.ratio**n) for n in self.orders])

    @property
    def converges(self) -> Array:
        """(n, m)."""
        return np.isfinite(self.coefficients).all(axis=0) & (np.abs(self.ratio) < 1)

    def log_jacobian(self) -> Array:
        """ln |∂c/∂y| over all the points, (n,)."""
        logs = len(self.orders) * np.log(np.abs(self.reference))
        return -(logs + self.orders.sum() * np.log(np.abs(self.ratio))).sum(axis=-1)


@dataclass(frozen=True, eq=False)
class Series:
    """`sums` holds the prediction through each order. Orders in `skip` do not inform c̄."""

    sums: dict[int, Predictor]
    ratio: Predictor
    reference: Predictor
    prior: JointPrior
    skip: tuple[int, ...]
    dof: float
    scale: float

    def informative(self, through: int) -> Array:
        return np.array([n for n in self.sums if n <= through and n not in self.skip], int)

    def at(self, inputs: Inputs, through: int) -> BoundSeries:
        return BoundSeries(self, inputs, through)

    def updated(self, squares: Array, count: int) -> tuple[float, Array]:
        """The degrees of freedom and the scale of c̄, after `count` coefficients."""
        dof = self.dof + count
        return dof, np.sqrt((self.dof * self.scale**2 + squares) / dof)

    def log_marginal(self, squares: Array, count: int) -> Array:
        """ln p(`count` whitened coefficients with these summed squares), less a constant."""
        dof, scale = self.updated(squares, count)
        return -dof * np.log(scale)


class BoundSeries:
    """A series at fixed points, through one order."""

    def __init__(self, series: Series, inputs: Inputs, through: int) -> None:
        caller, fixed, prior = Caller(), JointPrior({}), series.prior
        self._orders = series.informative(through)
        with np.errstate(all="ignore"):
            parts = ((n, part) for n, part in series.sums.items() if n <= through)
            self._sums = {n: part.at(inputs, fixed, caller)({}).mean[0] for n, part in parts}
            self._ratio = series.ratio.at(inputs, prior, caller)
            self._reference = series.reference.at(inputs, prior, caller)

    def __call__(self, values: Values) -> Terms:
        with np.errstate(all="ignore"):
            ratio, reference = self._ratio(values).mean, self._reference(values).mean
        return Terms(self._orders, self._sums, ratio, reference)


def student_half_width(scales: Array, dof: float, level: float) -> Array:
    """Half the central interval of an equal mixture of centred t distributions, (n, m) → (m,)."""
    unit = special.stdtrit(dof, (1 + level) / 2)
    low, high = unit * scales.min(axis=0), unit * scales.max(axis=0)
    for _ in range(40 * (len(scales) > 1)):
        middle = np.sqrt(low * high)
        ratios = np.divide(middle, scales, out=np.ones(scales.shape), where=scales > 0)
        short = special.stdtr(dof, ratios).mean(axis=0) < (1 + level) / 2
        low, high = np.where(short, middle, low), np.where(short, high, middle)
    return high
