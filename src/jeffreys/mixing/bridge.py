"""A Gaussian process across the gap where no model holds.

Where models hold, the prediction is their precision-weighted one, and the process adds nothing to
it. In the gap it is the process alone, conditioned on a few anchor values of each model. So no
point counts a model twice.
"""

import itertools
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, special

from jeffreys import gp
from jeffreys.arrays import Array, resampled, spans
from jeffreys.covariance import Covariance, Given
from jeffreys.data import Inputs
from jeffreys.fitting import Band
from jeffreys.mixing.figures import NEEDS_COLUMNS, fine_grid
from jeffreys.mixing.members import Member, Opinion, some
from jeffreys.mixing.normal import count_draws, normal_band, require_gaussian, scatter_variance
from jeffreys.mixing.precision import Precision, by_precision
from jeffreys.mixing.switches import spread_out
from jeffreys.mixing.task import (
    Combination,
    Request,
    Task,
    Unsuitable,
    coordinates,
    coverage,
    opinions,
)

ANCHORS = 8  # for each model and input
SETS = 24  # of amplitude and length behind a prediction
LEVEL = 30.0  # the prior sd of the process's constant mean, in amplitudes
NUGGET = 1e-9


@dataclass(frozen=True, eq=False)
class Bridge(Combination):
    """`owners` holds the index of each anchor's model, and `errors` the anchors' covariance."""

    precision: Precision
    over: tuple[str, ...]
    span: Array
    anchors: Array  # (a, k)
    owners: Array
    heights: Array
    errors: Array

    @property
    def members(self) -> dict[str, Member]:
        return self.precision.members

    def covers(self, inputs: Inputs) -> Array:
        return np.ones(inputs.size, bool)

    def _process(self, amplitude: float, length: float) -> _Process:
        return _Process(self, amplitude, length * self.span)

    @cached_property
    def _processes(self) -> list[_Process]:
        """Equally likely amplitudes and lengths, from their posterior on a grid."""
        size = float(np.sqrt(self.heights.var() + np.median(self.errors.diagonal())))
        steps = np.linspace(-3.5, 3.5, 29)
        pairs = list(itertools.product(steps, steps))
        # ln amplitude is N(ln size, 1.5), and ln length is N(ln(range / 2), 0.8).
        grid = [self._process(size * np.exp(1.5 * a), np.exp(0.8 * b) / 2) for a, b in pairs]
        logs = [one.log_likelihood for one in grid] - 0.5 * (np.array(pairs) ** 2).sum(axis=1)
        return [grid[pick] for pick in resampled(special.softmax(logs), SETS)]

    def weights(self, inputs: Inputs) -> Array:
        """In the gap, a model's weight is the sum of its anchors'."""
        held, weights = self.precision.covers(inputs), np.zeros((len(self.members), inputs.size))
        if held.any():
            weights[:, held] = self.precision.weights(some(inputs, held))
        if not held.all():
            points = coordinates(some(inputs, ~held), self.over)
            gains = np.mean([one.gains(points) for one in self._processes], axis=0)
            shares = (self.owners == np.arange(len(self.members))[:, None]) @ gains.T
            weights[:, ~held] = shares / shares.sum(axis=0)
        return weights

    def band(self, request: Request) -> Band:
        inputs, rng = request.inputs, request.rng
        held, draws = self.precision.covers(inputs), count_draws(inputs.size)
        (mean, variance), samples = np.zeros((2, inputs.size)), np.zeros((draws, inputs.size))
        warnings, scatter = [], np.zeros(inputs.size)
        if held.any():
            own = self.precision.band(Request(some(inputs, held), rng))
            mean[held], variance[held], warnings = own.mean, own.sd**2, own.warnings
            samples[:, held] = own.samples[:draws]
        if not held.all():
            points = coordinates(some(inputs, ~held), self.over)
            means, variances = [], []
            shares = np.array_split(rng.permutation(draws), SETS)
            for one, rows in zip(self._processes, shares, strict=True):
                centre, cov = one.predict(points)
                samples[np.ix_(rows, ~held)] = centre + cov.sample(rng, (len(rows), len(points)))
                means.append(centre)
                variances.append(cov.variances())
            mean[~held] = np.mean(means, axis=0)
            variance[~held] = np.mean(variances, axis=0) + np.var(means, axis=0)
        if request.errors is not None:
            require_gaussian(self.members, None)
            scatter = scatter_variance(self.members, self.weights(inputs), inputs)
        band = normal_band(request, mean, variance, samples, scatter)
        band.warnings += warnings
        return band

    @property
    def remarks(self) -> list[str]:
        return self.precision.remarks


class _Process:
    """The bridge's process at one amplitude and length, conditioned on the anchors."""

    def __init__(self, bridge: Bridge, amplitude: float, lengths: Array) -> None:
        self.anchors, self.variance, self.lengths = bridge.anchors, amplitude**2, lengths
        self.level, size = bridge.heights.mean(), len(bridge.heights)
        matrix = self._prior(self.anchors, self.anchors) + bridge.errors
        matrix += NUGGET * np.diag(self.variance + bridge.errors.diagonal())
        factor, centred = Covariance.dense(matrix).factorise(size), bridge.heights - self.level
        self.given = Given(factor, centred)
        self.log_likelihood = float(factor.log_density(centred))

    def _prior(self, a: Array, b: Array) -> Array:
        return self.variance * (LEVEL**2 + gp.MATERN52(a, b, self.lengths))

    def gains(self, points: Array) -> Array:
        return self.given.factor.solve(self._prior(points, self.anchors))

    def predict(self, points: Array) -> tuple[Array, Covariance]:
        own = self._prior(points, points) + NUGGET * self.variance * np.eye(len(points))
        mean, cov = self.given.update(self._prior(points, self.anchors), own)
        return self.level + mean, Covariance.dense(cov)


def _anchor_errors(opinion: Opinion, points: Array) -> Array:
    """A theory's error is a smooth function, even if it is stated point by point.

    Taking it as independent would let eight anchors average it away.
    """
    smooth = gp.MATERN52(points, points, spans(points))
    matrix = np.zeros(smooth.shape)
    for term in opinion.cov.terms:
        own = Covariance((term,))
        sd = np.sqrt(np.broadcast_to(own.variances(), len(points)))
        matrix = matrix + (np.outer(sd, sd) * smooth if own.is_diagonal else own.matrix(len(sd)))
    return matrix


def _filled_in(task: Task, points: Inputs) -> Inputs:
    """Along one input, a fine grid too, so that the anchors reach the edges of the gap."""
    if (grid := fine_grid(points, task.over)) is not None:
        with suppress(*NEEDS_COLUMNS):
            coverage(task.members, grid)
            return points.joined(grid)
    return points


def by_bridge(task: Task) -> Bridge:
    if task.points is None:
        raise Unsuitable("A bridge needs points to anchor it: give x=, or ranges in holds=.")
    points = _filled_in(task, task.points)
    precision, everywhere = by_precision(task), coordinates(points, task.over)
    span = spans(everywhere)
    anchors, owners, heights, errors = [], [], [], []
    for index, (name, member) in enumerate(precision.members.items()):
        rows = np.flatnonzero(member.covers(points))
        if not len(rows):
            raise Unsuitable(f"{name!r} holds at none of the points. Give x= some where it does.")
        rows = rows[np.unique(spread_out(everywhere[rows] / span, ANCHORS * len(span)))]
        (opinion,) = opinions({name: member}, points.take(rows))
        anchors.append(everywhere[rows])
        owners += [index] * len(rows)
        heights.append(opinion.mean)
        errors.append(_anchor_errors(opinion, everywhere[rows]))
    cov, values = linalg.block_diag(*errors), np.concatenate(heights)
    return Bridge(precision, task.over, span, np.vstack(anchors), np.array(owners), values, cov)
