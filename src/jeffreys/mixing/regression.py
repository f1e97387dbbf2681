"""Weights learnt by regression on the models' principal components: constant, or varying with x.

The weights always add up to one, and may be negative: near-collinear models are best combined
through their differences.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jeffreys.arguments import whole_number
from jeffreys.arrays import Array, spans
from jeffreys.covariance import Covariance
from jeffreys.data import Data, Inputs
from jeffreys.fitting import Band
from jeffreys.mixing.field import Conditioned, Field, Sites
from jeffreys.mixing.gaps import Gaps
from jeffreys.mixing.members import Member, Opinion
from jeffreys.mixing.normal import (
    count_draws,
    normal_band,
    require_gaussian,
    scatter_variance,
    weighted_errors,
)
from jeffreys.mixing.task import (
    Candidate,
    Forecast,
    Request,
    Task,
    Unsuitable,
    coordinates,
    opinions,
)
from jeffreys.mixing.tuning import BLOCK, Drawn, Tuner

MOST_ROWS = 5000  # for a Gaussian process
MOST_SAMPLED = 1000  # rows, beyond which even a named method keeps its lengths at their mode
VAGUE = 0.3  # an error in ln Z that rests on too few draws to be trusted
SETS = 16  # of sizes and lengths behind a prediction


@dataclass(frozen=True)
class _View:
    """The models at some points: their starting weights and average, and differences from it."""

    said: Sequence[Opinion]
    start: Array  # (models, m)
    centre: Array  # (m,)
    differences: Array  # (models, m)
    gap: Array  # (m,)

    @classmethod
    def of(cls, said: Sequence[Opinion], gaps: Gaps | None) -> _View:
        """Equal weights with stand-ins for the gaps; or, without `gaps`, precision weights."""
        means = np.array([opinion.mean for opinion in said])
        if gaps is None:
            variance = np.array([opinion.variance for opinion in said])
            start = np.isfinite(means) / (variance + 1e-30 * variance.max() + 1e-290)
            means, gap = np.nan_to_num(means), np.sqrt(_errors_of(said, start / start.sum(axis=0)))
        else:
            start, (means, gap) = np.ones(means.shape), gaps.fill(means)
        start /= start.sum(axis=0)
        centre = (start * means).sum(axis=0)
        return cls(said, start, centre, np.sqrt(len(said) * start) * (means - centre), gap)


@dataclass(frozen=True, eq=False)
class Frame:
    """The change to coordinates in which inputs and residuals are of order one."""

    over: tuple[str, ...]
    middle: Array
    span: Array
    unit: float
    axes: Array  # (models, r): the principal directions, divided by √models
    gaps: Gaps | None

    def sites(self, view: _View, inputs: Inputs) -> Sites:
        z = coordinates(inputs, self.over) if self.over else np.zeros((inputs.size, 0))
        scores = view.differences.T @ self.axes / self.unit
        return Sites((z - self.middle) / self.span, scores, view.gap / self.unit)

    def weights(self, view: _View, coefficients: Array) -> Array:
        moved = np.sqrt(len(view.said) * view.start) * (self.axes @ coefficients.T)
        weights = view.start * (1 - moved.sum(axis=0)) + moved
        covered = np.array([opinion.covered for opinion in view.said])
        return weights if self.gaps is None else self.gaps.pass_on(weights, covered)


def _errors_of(said: Sequence[Opinion], weights: Array) -> Array:
    """The variance that the models' own errors give their weighted sum.

    Those errors need not be independent, so it is never less than their average size squared.
    """
    variance, shares = np.array([o.variance for o in said]), weights**2
    average = (shares * np.sqrt(variance)).sum(axis=0) / shares.sum(axis=0)
    return np.maximum((shares * variance).sum(axis=0), average**2)


@dataclass(frozen=True, eq=False)
class Regression(Candidate):
    members: dict[str, Member]
    data: Data
    frame: Frame
    field: Field
    sites: Sites
    residuals: Array  # in the frame's unit
    carried: Array  # the variance at the data of the models' own errors and scatter
    mode: Array
    drawn: Drawn | None = None

    @property
    def noise(self) -> Covariance:
        unit, stated = self.frame.unit, self.data.errors.covariance
        if stated.is_diagonal:
            return Covariance.diagonal((stated.variances() + self.carried) / unit**2)
        return Covariance.dense((stated.matrix(len(self.data)) + np.diag(self.carried)) / unit**2)

    @cached_property
    def _conditioned(self) -> list[Conditioned]:
        thetas = self.mode[None]
        if self.drawn is not None:
            step = len(self.drawn.thetas) // SETS
            thetas = self.drawn.thetas[step // 2 :: step]
        noise = self.noise
        return [Conditioned(self.field, t, self.sites, self.residuals, noise) for t in thetas]

    def _look(self, inputs: Inputs) -> tuple[_View, Sites, Array]:
        view = _View.of(opinions(self.members, inputs), self.frame.gaps)
        sites = self.frame.sites(view, inputs)
        coefficients = np.mean([one.coefficients(sites) for one in self._conditioned], axis=0)
        return view, sites, self.frame.weights(view, coefficients)

    def _forecast(self, view: _View, sites: Sites, y: Array, further: Array) -> Forecast:
        unit = self.frame.unit
        parts = [
            Forecast.normal(y, view.centre + unit * mean, unit**2 * variance + further)
            for mean, variance in (one.moments(sites) for one in self._conditioned)
        ]
        return Forecast.average(parts, np.full((len(parts), 1), 1 / len(parts)))

    def weights(self, inputs: Inputs) -> Array:
        return self._look(inputs)[2]

    def band(self, request: Request) -> Band:
        (view, sites, weights), rng = self._look(request.inputs), request.rng
        carried = self._carried(view, weights)
        moments = self._forecast(view, sites, view.centre, carried)
        shares = np.array_split(np.arange(count_draws(len(sites))), len(self._conditioned))
        pairs = zip(self._conditioned, shares, strict=True)
        samples = np.concatenate([one.sample(sites, rng, len(share)) for one, share in pairs])
        samples = view.centre + self.frame.unit * rng.permutation(samples)
        samples += weighted_errors(view.said, weights, carried, rng)
        scatter = np.zeros(1)
        if request.errors is not None:
            scatter = scatter_variance(self.members, weights, request.inputs)
        return normal_band(request, moments.mean, moments.variance, samples, scatter)

    def _carried(self, view: _View, weights: Array) -> Array:
        """The variance of the models' own errors, unless those are a term of the field."""
        return _errors_of(view.said, weights) * (not self.field.stated)

    def beside_field(self, view: _View, weights: Array, inputs: Inputs) -> Array:
        """The variance of a measurement that is neither stated nor the field's."""
        return self._carried(view, weights) + scatter_variance(self.members, weights, inputs)

    def forecast(self, test: Task) -> Forecast:
        data = test.measured
        view, sites, weights = self._look(data.inputs)
        further = self.beside_field(view, weights, data.inputs) + data.errors.covariance.variances()
        return self._forecast(view, sites, data.y, further)

    @property
    def evidence(self) -> tuple[float, float] | None:
        if self.drawn is None or self.fits:  # models fitted first have used the data already
            return None
        if self.drawn.log_z_error > VAGUE:
            return None
        return self.drawn.log_z - len(self.data) * np.log(self.frame.unit), self.drawn.log_z_error


def _frame(task: Task, said: Sequence[Opinion], smooth: tuple[str, ...]) -> Frame:
    data, over = task.measured, task.over if smooth else ()
    stated = "varying" in smooth and all(
        m.states_error and not m.learns for m in task.members.values()
    )
    gaps = None if stated else Gaps.learn(np.array([o.mean for o in said]) - data.y)
    view = _View.of(said, gaps)
    spread = np.median((view.differences**2).mean(axis=0) + data.errors.covariance.variances())
    unit = float(np.sqrt(spread + 1e-4 * view.centre.var())) or float(np.abs(data.y).max()) or 1.0
    most = len(said) - (not stated)
    count = whole_number(
        most if task.components is None else task.components, "components", 0, most
    )
    axes = np.linalg.eigh(view.differences @ view.differences.T)[1][:, ::-1][:, :count]
    points = coordinates(data.inputs, over) if smooth else np.zeros((len(data), 0))
    middle = points.min(axis=0) + np.ptp(points, axis=0) / 2
    return Frame(over, middle, spans(points), unit, axes / np.sqrt(len(said)), gaps)


def by_regression(task: Task, smooth: tuple[str, ...]) -> Regression:
    """`smooth` names the Gaussian processes: "process" on what is left, "varying" weights."""
    data = task.measured
    require_gaussian(task.members, data)
    if smooth and (task.whole or len(data)) > MOST_ROWS:
        raise Unsuitable(f"Its Gaussian process takes {MOST_ROWS} rows at most.")
    said = opinions(task.fitted, data.inputs)
    frame = _frame(task, said, smooth)
    view = _View.of(said, frame.gaps)
    sites, field = (
        frame.sites(view, data.inputs),
        Field(len(frame.span), smooth, frame.gaps is None),
    )
    residuals = (data.y - view.centre) / frame.unit
    found = Regression(
        task.fitted, data, frame, field, sites, residuals, np.zeros(1), field.prior[0]
    )
    # The models' own errors count by their weights, so those are found twice if there are any.
    weights = frame.weights(view, np.zeros(sites.scores.shape))
    for _ in range(2):
        found = replace(found, carried=found.beside_field(view, weights, data.inputs))
        tuner = Tuner(field, sites, residuals, found.noise)
        found = replace(found, mode=tuner.mode())
        if not found.carried.any():
            break
        weights = found.weights(data.inputs)
    wanted = task.named and "varying" in smooth and len(data) <= MOST_SAMPLED
    if len(data) > BLOCK and not wanted:
        return found
    tries = 128 if task.trial else 1024
    if len(data) > BLOCK:
        tuner, tries = Tuner(field, sites, residuals, found.noise, block=len(data)), 256
        found = replace(found, mode=tuner.mode(found.mode))
    rng = np.random.default_rng(task.seed)
    return replace(found, drawn=tuner.draw(found.mode, tries, rng))
