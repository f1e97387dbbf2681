"""Errors in x: where each true x may lie, and what that does to a prediction.

A measured x overstates the spread of the true ones, which flattens a fitted slope if it is taken at
face value. So the true values are given a normal population, learnt from the measured x alone, and
each is pulled towards its centre. The model is then averaged over what is left of each error.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from jeffreys.arrays import Array, Values
from jeffreys.covariance import Covariance
from jeffreys.data import Inputs
from jeffreys.optimise import maximise
from jeffreys.predictors import Curve, Prediction

LEAST_ROWS = 4  # fewer say nothing about the population's width
NEGLIGIBLE_PULL = 0.01  # below this, the population's own error changes no variance by 2%
LOG_WIDTHS = (-30, 5)
REACH = np.sqrt(3)  # of the outer nodes of three-point Gauss–Hermite quadrature


@dataclasses.dataclass(frozen=True)
class TrueX:
    """Each true x is normal, in x or in ln x.

    `own` is the variance that is a row's own, and `shared`, (m, 2), is what an error of 1σ in the
    population's centre and in its width adds to each row.
    """

    centre: Array
    own: Array
    shared: Array
    in_logs: Array

    @classmethod
    def of(cls, x: Array, sigma: Array, controlled: bool) -> TrueX:
        # Errors that are nearer a fixed fraction than a fixed size belong to ln x.
        in_logs = bool(
            (sigma > 0).all()
            and (x > 3 * sigma).all()
            and np.log(sigma / x).std() < np.log(sigma).std()
        )
        if in_logs:
            x, sigma = np.log(x), sigma / x
        if controlled or len(x) < LEAST_ROWS:
            return cls(x, sigma**2, np.zeros((len(x), 0)), np.full(len(x), in_logs))
        return cls(*_pulled_in(x, sigma**2), np.full(len(x), in_logs))

    @classmethod
    def set_at(cls, x: Array, sigma: Array) -> TrueX:
        """x that are set, and so belong to no population."""
        return cls(x, sigma**2, np.zeros((len(x), 0)), np.zeros(len(x), bool))

    def followed_by(self, x: Array, sigma: Array) -> TrueX:
        """These, and then x that are set."""
        return TrueX(
            np.append(self.centre, x),
            np.append(self.own, sigma**2),
            np.pad(self.shared, ((0, len(x)), (0, 0))),
            np.append(self.in_logs, np.zeros(len(x), bool)),
        )

    @property
    def sd(self) -> Array:
        return np.sqrt(self.own + (self.shared**2).sum(axis=1))

    def node(self, steps: float) -> Array:
        """x at that many standard deviations from each centre."""
        place = self.centre + steps * self.sd
        return np.exp(place, out=place, where=self.in_logs)


def _pulled_in(x: Array, variance: Array) -> tuple[Array, Array, Array]:
    """The posterior of the true x, under flat priors on the population's centre and variance."""
    unit = x.var() + variance.mean()

    def log_posterior(log_widths: Array) -> Array:
        """Of a column of ln (population variance / unit), with the centre integrated out."""
        weights = 1 / (np.exp(log_widths) + variance / unit)
        total = weights.sum(axis=1)
        chi2 = np.vecdot(weights, (x - (weights @ x / total)[:, None]) ** 2) / unit
        return log_widths[:, 0] - 0.5 * (chi2 - np.log(weights).sum(axis=1) + np.log(total))

    def within_reach(log_widths: Array) -> Array:
        allowed = log_widths.clip(*LOG_WIDTHS)
        return np.where((allowed == log_widths)[:, 0], log_posterior(allowed), -np.inf)

    best = maximise(within_reach, np.zeros((1, 1))).points
    bend = log_posterior(best + np.array([[-0.1], [0], [0.1]])) @ [-1, 2, -1] / 0.1**2
    weights = 1 / (unit * np.exp(best.item()) + variance)
    pull, offset = variance * weights, x - np.average(x, weights=weights)
    shared = np.column_stack(
        [pull / np.sqrt(weights.sum()), offset * pull * (1 - pull) / np.sqrt(bend)]
    )
    kept = slice(2 if pull.max() > NEGLIGIBLE_PULL else 0)
    return x - pull * offset, variance * (1 - pull), shared[:, kept]


def moved(inputs: Inputs, x: Array) -> Inputs:
    """The same points at other x, in the form that x had."""
    own = inputs.column("x")
    new: Any = x.reshape(own.shape)
    return dataclasses.replace(
        inputs, x=dict.fromkeys(inputs.x, new) if isinstance(inputs.x, dict) else new
    )


def averaged_over_x(
    curve_at: Callable[[Inputs], Curve], inputs: Inputs, true: TrueX, correlated: bool
) -> Curve:
    """The prediction's mean and variance over the true x, exact for a parabola.

    With `correlated` false, what the rows share is counted as each row's own.
    """
    middle, left, right = (curve_at(moved(inputs, true.node(s))) for s in (0, -REACH, REACH))
    sd = np.where(true.sd > 0, true.sd, 1)
    shared = true.shared / sd[:, None] if correlated else true.shared[:, :0]
    own = 1 - (shared**2).sum(axis=1)

    def curve(values: Values) -> Prediction:
        central = middle(values)
        down, up = central.mean - left(values).mean, right(values).mean - central.mean
        if not np.isfinite(down + up).all():
            # Where the model ends within reach, as √x does at zero, the other side gives the slope.
            down, up = np.where(np.isfinite(down), down, up), np.where(np.isfinite(up), up, down)
            down, up = (np.where(np.isinf(central.mean), 0, step) for step in (down, up))
        slope, bend = (up + down) / (2 * REACH), (up - down) / 6
        cov = central.cov + Covariance.diagonal(np.minimum(own * slope**2 + 2 * bend**2, 1e300))
        if shared.size:
            cov += Covariance.low_rank(slope[..., None] * shared)
        return Prediction(central.mean + bend, cov)

    return curve
