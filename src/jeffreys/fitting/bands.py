"""Predictions with their bands: for the true value, or for a new measurement."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy

from jeffreys import plots, storage
from jeffreys.arguments import ONE_SIGMA, check_level
from jeffreys.arrays import Array, Values, blocks, count_sets, describe_set, quantiles, take_sets
from jeffreys.data import Data, Inputs, StatedErrors, as_numbers
from jeffreys.data.units import errors_in_unit, with_unit
from jeffreys.display import Block, Caution, Measured, Printable, Table, rounded
from jeffreys.errors import ModelError, OptionError
from jeffreys.models import GaussianProcess, Model
from jeffreys.noise import Distribution, Noise
from jeffreys.predictors import Caller

LEAST_DRAWS = 4000
MOST_CELLS = 3e7  # of draws × points: 240 MB
FEWEST_DRAWS = 200  # that quantiles are taken from
SHOWN_ROWS = 20


def _is_too_wide(points: int) -> bool:
    """Whether too few whole curves fit in memory for their quantiles to mean much."""
    return points * FEWEST_DRAWS > MOST_CELLS


@dataclass(eq=False)
class Band(Printable, storage.Savable):
    """A prediction at m points. `samples` is (draws, m), and each row is one possible curve."""

    x: Any
    mean: Array
    sd: Array
    samples: Array
    discrete: bool = False
    warnings: list[str] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict, kw_only=True)
    """The data's `x_label` and `y_label`, where they have names."""
    columns: dict[str, Array] = field(default_factory=dict, kw_only=True)
    """The columns that came with the new points, besides x."""

    def interval(self, level: float = ONE_SIGMA) -> tuple[Array, Array]:
        """The central credible interval at each point."""
        check_level(level)
        if _is_too_wide(len(self.mean)):
            half = scipy.special.ndtri((1 + level) / 2) * self.sd
            return self.mean - half, self.mean + half
        tails = [(1 - level) / 2, (1 + level) / 2]
        if self.discrete:
            low, high = np.quantile(self.samples, tails, axis=0, method="inverted_cdf")
        else:
            low, high = quantiles(self.samples, tails)
        return low, high

    @property
    def median(self) -> Array:
        return np.median(self.samples, axis=0)

    def table(self, rows: slice = slice(None)) -> Table:
        """The mean, the standard deviation and the 68% and 95% intervals, one point a row."""
        x = self.x if isinstance(self.x, dict) else {} if self.x is None else {"x": self.x}
        columns: dict[str, Array] = {}
        for name, values in (x | self.columns).items():
            parts = values.reshape(len(values), -1).T
            columns |= {name + f"[{i}]" * (len(parts) > 1): part for i, part in enumerate(parts)}
        ends = (*self.interval(), *self.interval(0.95))
        with np.errstate(invalid="ignore"):  # an infinite prediction has no width
            widths = (ends[1] - ends[0]) / 2
        cells = [
            [*(column[i].item() for column in columns.values()), Measured(self.mean[i], self.sd[i])]
            + [rounded(end[i], widths[i]) for end in ends]
            for i in range(len(self.mean))[rows]
        ]
        return Table([*columns, "prediction", "68% from", "68% to", "95% from", "95% to"], cells)

    def plot(self, *, ax: Any = None) -> plots.Figure:
        """The mean with its 68% and 95% bands."""
        bands = [self.interval(), self.interval(0.95)]
        return plots.plot_band(self.x, self.mean, bands, ax=ax, **self.labels)

    def blocks(self) -> list[Block]:
        hidden = len(self.mean) - SHOWN_ROWS
        more = [f"… and {hidden} more points; table() has them all."] if hidden > 0 else []
        return [self.table(slice(SHOWN_ROWS)), *more, *map(Caution, self.warnings)]


def average_bands(bands: Sequence[Band], weights: Array, rng: np.random.Generator) -> Band:
    """The mixture of bands at the same points, with one weight for each band."""
    mean = weights @ np.array([band.mean for band in bands])
    with np.errstate(invalid="ignore"):  # an infinite mean has its own warning
        variance = weights @ np.array([band.sd**2 + (band.mean - mean) ** 2 for band in bands])
    total = max(len(band.samples) for band in bands)
    counts = np.diff(np.round(np.cumsum([0, *weights]) * total).astype(int))
    samples = [
        np.resize(band.samples, (n, len(mean))) for band, n in zip(bands, counts, strict=True)
    ]
    return Band(
        bands[0].x,
        mean,
        np.sqrt(variance),
        rng.permutation(np.concatenate(samples)),
        all(band.discrete for band in bands),
        list(dict.fromkeys(warning for band in bands for warning in band.warnings)),
        labels=bands[0].labels,
        columns=bands[0].columns,
    )


def planned_errors(
    data: Data | None, inputs: Inputs, sigma: Any = None, cov: Any = None
) -> StatedErrors:
    """The stated errors of new measurements: those given, or the data's if that is unambiguous."""
    if sigma is not None or cov is not None:
        unit = data.y_unit if data else None
        if sigma is not None and not as_numbers(sigma, "sigma").any():
            sigma = None
        sigma, cov = errors_in_unit(sigma, unit, "sigma"), errors_in_unit(cov, unit, "cov", power=2)
        return StatedErrors.of(inputs.size, sigma, cov)
    if data is None or not data.errors.given:
        return StatedErrors()
    if inputs is data.inputs:
        return data.errors
    if data.errors.sigma is not None and np.ptp(data.errors.sigma) == 0:
        return StatedErrors.of(inputs.size, data.errors.sigma[0])
    raise OptionError(
        "The data's errors differ from row to row, so a new measurement's is unknown. Give sigma=."
    )


def planned_noise(noise: Noise, settings: Mapping[str, Any], same_points: bool) -> Noise:
    """The noise with the settings of new measurements, such as trials or exposure."""
    if not same_points and (stale := noise.per_row.keys() - settings.keys()):
        name = min(stale)
        raise OptionError(f"The data have their own {name} for each row. Give {name}= for the new.")
    return noise.replaced(**settings)


def _distributions(
    at: Callable[[Values], Distribution], values: Values, cells: int
) -> Iterator[tuple[Values, Distribution]]:
    for rows in blocks(count_sets(values), cells):
        piece = take_sets(values, rows)
        with np.errstate(all="ignore"):
            distribution = at(piece)
        yield piece, distribution


def predict_band(
    model: Model,
    values: Values,
    inputs: Inputs,
    rng: np.random.Generator,
    data: Data | None = None,
    errors: StatedErrors | None = None,
    noise: Noise | None = None,
    least_draws: int = LEAST_DRAWS,
) -> Band:
    """The band of the true value over parameter draws; or, given `errors`, of new measurements.

    `data` are what the draws were fitted to. The mean and sd use each draw's own moments, which
    leaves them less noisy than those of the samples.
    """
    caller = Caller()
    at: Callable[[Values], Distribution]
    if errors is not None:
        at = model.measurement_at(inputs, errors, caller, data, noise)
    else:
        at = model.truth_distribution_at(inputs, caller, data)
    cells = inputs.size
    if isinstance(model.discrepancy, GaussianProcess):
        cells = (inputs.size + (len(data) if data else 0)) ** 2 // 4 + 1
    draws = int(np.clip(MOST_CELLS / cells, FEWEST_DRAWS, max(least_draws, count_sets(values))))
    values = take_sets(values, slice(draws))
    repeats = draws // count_sets(values)
    kept = min(repeats * count_sets(values), max(1, int(MOST_CELLS // inputs.size)))
    curves, filled = np.empty((kept, inputs.size)), 0
    # Sums are taken about the first curve, so that a large offset costs no digits.
    origin, shift, square = np.zeros((3, inputs.size))
    for piece, distribution in _distributions(at, values, cells):
        if np.isnan(distribution.mean).any():
            row, point = np.argwhere(np.isnan(distribution.mean))[0].tolist()
            raise ModelError(
                f"The model gives NaN, or a value that its noise does not allow, for new point "
                f"{point} (from 0) at {describe_set(piece, row)}. Predict where it is defined."
            )
        mean = distribution.mean
        if not filled:
            origin = np.nan_to_num(mean[0], posinf=0, neginf=0)
        with np.errstate(all="ignore"):
            shift += (mean - origin).sum(axis=0)
            square += ((mean - origin) ** 2 + distribution.variance).sum(axis=0)
        for _ in range(repeats if filled < kept else 0):
            drawn = distribution.sample(rng)[: kept - filled]
            curves[filled : filled + len(drawn)], filled = drawn, filled + len(drawn)
    with np.errstate(all="ignore"):
        shift /= count_sets(values)
        sd = np.sqrt(np.maximum(square / count_sets(values) - shift**2, 0))
    discrete = errors is not None and model.noise.discrete
    warnings = model.predictor.doubts(values)
    warnings += data.inputs.unfamiliar(inputs) if data else []
    if np.isinf(origin + shift).any():
        point = np.flatnonzero(np.isinf(origin + shift))[0].item()
        warnings.append(f"The model is infinite at new point {point} (from 0), which has no band.")
    if _is_too_wide(inputs.size):
        warnings.append(
            f"At {inputs.size:,} points only {kept} curves are kept, and intervals are those of a "
            "normal with this mean and sd. Predict at fewer points for exact ones."
        )
    labels = axis_labels(data) if data else {}
    band = Band(inputs.x, origin + shift, sd, curves, discrete, warnings, labels=labels)
    if data and inputs is not data.inputs:
        further = (n for n in inputs.extra if n in data.inputs.names and n != inputs.x_name)
        band.columns = {name: inputs.extra[name] for name in further}
    return band


def axis_labels(data: Data) -> dict[str, str]:
    """A band's `labels`."""
    axes = {"x_label": (data.x_name, data.x_unit), "y_label": (data.y_name, data.y_unit)}
    return {k: with_unit(name, unit) for k, (name, unit) in axes.items() if name}
