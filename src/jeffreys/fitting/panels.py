"""What a plot of data against models shows: the axis, each model's band, and the residuals."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from jeffreys.arguments import ONE_SIGMA
from jeffreys.arrays import Array, Values, blocks, count_sets, take_sets
from jeffreys.data import Data, Inputs, StatedErrors
from jeffreys.data.units import with_unit
from jeffreys.errors import JeffreysError
from jeffreys.fitting.bands import LEAST_DRAWS, Band, predict_band
from jeffreys.fitting.posterior import Posterior
from jeffreys.fitting.problem import Part
from jeffreys.models import GaussianProcess
from jeffreys.noise import Gaussian
from jeffreys.plots import Curve, Panel, Points
from jeffreys.predictors import Caller
from jeffreys.predictors.formula import FormulaPredictor
from jeffreys.predictors.function import FunctionPredictor

TWO_SIGMA = 0.9544997361036416
GRID = 300
MOST_BOXES = 3000  # beyond this, bands at single points would hide one another
MOST_TICKS = 40


def data_panels(
    fits: Mapping[str, Posterior],
    x: str | None,
    dataset: str | None,
    log_x: bool | None,
    log_y: bool | None,
) -> list[Panel]:
    """A panel for each data set of the first fit, with a band for each fit of those data."""
    problem = next(iter(fits.values())).require_problem()
    parts = problem.parts if dataset is None else {dataset: problem.part(dataset)}
    panels = []
    for title, part in parts.items():
        views = {}
        for name, fit in fits.items():
            own = fit.require_problem().parts
            for other in (own[title],) if title in own else own.values():
                if other.data.checksum == part.data.checksum:
                    views[name] = _View(other, fit.values, fit.options.expensive)
        panels.append(_panel(views, x, log_x, log_y, title if len(problem.parts) > 1 else ""))
    return panels


@dataclass
class _View:
    """One fitted model at its data. For counts, bands are those of a new count."""

    part: Part
    values: Values
    expensive: bool

    def _draws(self, most: int) -> Values:
        step = max(1, count_sets(self.values) // (min(most, 100) if self.expensive else most))
        return take_sets(self.values, slice(None, None, step))

    @cached_property
    def moments(self) -> tuple[Array, Array]:
        """What each measurement is expected to be, and its noise's standard deviation."""
        model, data = self.part.model, self.part.data
        at = model.measurement_at(data.inputs, data.errors, Caller(), data)
        draws = self._draws(int(np.clip(3e7 // len(data), 30, 500)))
        cells = len(data) ** (2 if isinstance(model.discrepancy, GaussianProcess) else 1)
        mean, variance = np.zeros((2, len(data)))
        with np.errstate(all="ignore"):
            for rows in blocks(count_sets(draws), cells):
                distribution = at(take_sets(draws, rows))
                mean += distribution.mean.sum(axis=0)
                variance += np.broadcast_to(distribution.variance, distribution.mean.shape).sum(0)
        return mean / count_sets(draws), np.sqrt(variance / count_sets(draws))

    def _band(self, inputs: Inputs) -> Band:
        model, data = self.part.model, self.part.data
        errors = StatedErrors() if model.noise.discrete else None
        rng = np.random.default_rng(0)
        # Where a draw fixes its curve, nothing is gained by using it twice.
        is_sharp = isinstance(model.predictor, FormulaPredictor | FunctionPredictor)
        least = 0 if is_sharp and errors is None and model.discrepancy is None else LEAST_DRAWS
        return predict_band(model, self._draws(1000), inputs, rng, data, errors, None, least)

    def smooth(self, places: Array, log_x: bool) -> tuple[Array, Band] | None:
        """The band on a fine grid of x, if the model has a meaning between the data's points."""
        inputs = self.part.data.inputs
        if not self.part.model.predictor.interpolates:
            return None
        if (own := _single_x(inputs)) is None or not np.array_equal(own, places) or not np.ptp(own):
            return None
        rows = np.argsort(own)[np.linspace(0, len(own) - 1, 12).astype(int)]
        # With a Gaussian process, each draw costs the cube of the number of points.
        count = GRID // 3 if isinstance(self.part.model.discrepancy, GaussianProcess) else GRID
        ends = own.min(), own.max(), count
        fine = np.geomspace(*ends) if log_x else np.linspace(*ends)
        grid = np.union1d(fine, own if len(own) <= GRID else own[rows])
        try:
            band = self._band(inputs.like(grid))
        except JeffreysError:  # it needs other columns, or has values only at the data's points
            return None
        # A function of the whole of x, such as a sum over bins, changes with the grid.
        mean, sd = self.moments
        at = np.searchsorted(grid, own[rows])
        gap = np.abs(band.mean[at] - mean[rows])
        return None if np.any(gap > band.sd[at] + sd[rows]) else (grid, band)

    def curve(self, places: Array, log_x: bool, levels: tuple[float, ...], label: str) -> Curve:
        if smooth := self.smooth(places, log_x):
            grid, band = smooth
            bands = [band.interval(level) for level in levels]
            if band.discrete:
                bands = [(_even(low, band.mean), _even(high, band.mean)) for low, high in bands]
            return Curve(grid, band.mean, bands, label)
        if len(places) > MOST_BOXES:
            return Curve(places, self.moments[0], label=label, joined=False)
        band = self._band(self.part.data.inputs)
        return Curve(places, band.mean, [band.interval(q) for q in levels], label, joined=False)

    def residuals(self, places: Array) -> tuple[Points, str]:
        """In standard deviations of the noise; of the stated errors if the noise has long tails."""
        data, noise = self.part.data, self.part.model.noise
        mean, sd = self.moments
        residual, rows = data.y - mean, ~data.is_limit
        low, high = data.errors.low, data.errors.high
        if low is not None and high is not None and not isinstance(noise, Gaussian):
            sd = np.where(residual > 0, low, high)
        elif data.sigma is not None and not isinstance(noise, Gaussian):
            sd = data.sigma
        if not np.isfinite(sd[rows]).all():
            return Points(places[rows], residual[rows]), "residual"
        pulls = np.divide(residual, sd, out=np.zeros(len(sd)), where=sd > 0)
        return Points(places[rows], pulls[rows]), "residual / σ"


def _panel(
    views: Mapping[str, _View], x: str | None, log_x: bool | None, log_y: bool | None, title: str
) -> Panel:
    name, first = next(iter(views.items()))
    data = first.part.data
    y_label = with_unit(data.y_name or "y", data.y_unit)
    log_y = _spans_decades(data.y) if log_y is None else log_y
    places, x_label, ticks = _axis(data, x)
    if places is None:
        places, x_label = first.moments[0], f"predicted {y_label}"
        log_x = log_y if log_x is None else log_x
        ends = np.array([places.min(), places.max()])
        curves = [Curve(ends, ends, label=name)]
    else:
        if log_x is None:
            log_x = places.dtype == float and _spans_decades(places)
        levels = (ONE_SIGMA, TWO_SIGMA) if len(views) == 1 else (ONE_SIGMA,)
        curves = [view.curve(places, log_x, levels, label) for label, view in views.items()]
    errors = data.errors
    points = Points(
        places,
        data.y,
        data.sigma if errors.low is None else np.array([errors.low, errors.high]),
        errors.x if x in (None, "x", data.x_name) and _single_x(data.inputs) is not None else None,
        data.lower_limit.astype(int) - data.upper_limit,
        "data",
    )
    residuals, residual_label = first.residuals(places)
    labels = x_label, y_label, residual_label, title
    bands = ("", "68% bands", "68% and 95% bands")[max(len(curve.bands) for curve in curves)]
    bands += " of a new count" * bool(bands and first.part.model.noise.discrete)
    return Panel(curves, [points], [residuals], *labels, log_x, log_y, ticks, bands)


def _even(edge: Array, mean: Array) -> Array:
    """A quantile of counts along a fine grid, without its flicker between whole numbers."""
    return np.maximum(mean + scipy.ndimage.gaussian_filter1d(edge - mean, 4), 0)


def _only_column(inputs: Inputs) -> Array | None:
    """x as one column of numbers or text, or None if it has none or several."""
    if inputs.x is None or (isinstance(inputs.x, dict) and len(inputs.x) != 1):
        return None
    column = inputs.column("x")
    return column.ravel() if column.size == inputs.size else None


def _single_x(inputs: Inputs) -> Array | None:
    column = _only_column(inputs)
    return column if column is not None and column.dtype == float else None


def _axis(data: Data, x: str | None) -> tuple[Array | None, str, list[str]]:
    """The rows' places, the axis label and any named ticks. Several inputs give no places."""
    if x is None and data.x is None:
        return np.arange(len(data)), "row", []
    column = _only_column(data.inputs) if x in (None, "x") else data.inputs.column(x or "x")
    if column is None or column.ndim > 1:
        return None, "", []
    name = x or data.x_name or (next(iter(data.x)) if isinstance(data.x, dict) else "x")
    if column.dtype.kind == "U":
        position = {text: k for k, text in enumerate(dict.fromkeys(column.tolist()))}
        ticks = list(position) if len(position) <= MOST_TICKS else []
        label = "" if ticks else f"{name}, numbered in order"
        return np.array([position[text] for text in column]), label, ticks
    return column, with_unit(name, data.x_unit if x in (None, "x", data.x_name) else None), []


def _spans_decades(values: Array) -> bool:
    """Whether they are positive, and would crowd at the bottom of a linear axis."""
    least, middle, most = np.nanquantile(values, [0, 0.5, 1])
    return bool(least > 0 and most > 100 * least and middle < 0.2 * most)
