"""Draws turned into smooth densities, on an axis that suits their size."""

from dataclasses import dataclass

import numpy as np
import scipy

from ..arrays import Array, quantiles
from ..display import format_number

_TAIL = 0.001


def extent(draws: Array) -> tuple[float, float]:
    """Where nearly all the draws lie. Long tails are cut, and a wall is reached."""
    least, low, high, most = quantiles(draws, [0, _TAIL, 1 - _TAIL, 1])
    if is_whole(draws):
        return low - 0.5, high + 0.5
    margin = 0.05 * (high - low)
    low, high = max(least, low - margin), min(most, high + margin)
    pad = 0.0 if high > low else (abs(low) or 1.0) / 100
    return low - pad, high + pad


def is_whole(draws: Array) -> bool:
    """Whether these are draws of a parameter that takes a few whole values."""
    whole = draws[0] % 1 == 0 and np.all(draws % 1 == 0)
    return bool(whole and np.ptp(draws) < 200 and np.abs(draws).max() < 1e9)


@dataclass(frozen=True)
class Scale:
    """Shows a quantity as (f(value) - shift) / unit, so that tick labels stay short."""

    logarithmic: bool = False
    shift: float = 0.0
    unit: float = 1.0

    @classmethod
    def suiting(cls, draws: Array) -> Scale:
        """A logarithm for draws that spread over decades, else a shift and a power of ten."""
        low, middle, high = quantiles(draws, [0.05, 0.5, 0.95])
        if draws.min() > 0 and middle > 5 * low and high > 10 * middle:
            return cls(logarithmic=True)
        if high == low or is_whole(draws):
            return cls()
        power = int(np.floor(np.log10(high - low)))
        shift = round(float(middle), -power - 1) if abs(middle) > 1e3 * (high - low) else 0.0
        return cls(shift=shift, unit=1.0 if -3 < power < 4 else float(f"1e{power}"))

    def __call__(self, values: Array) -> Array:
        if self.logarithmic:
            return np.log10(np.maximum(values, np.finfo(float).tiny))
        return (values - self.shift) / self.unit

    def describe(self, name: str) -> str:
        """The axis label for a quantity of this name, of the same class of text as the name."""
        text = f"log₁₀ {name}" if self.logarithmic else name
        if self.shift:
            forms = (format_number(abs(self.shift), digits) for digits in range(1, 18))
            shift = next(form for form in forms if float(form) == abs(self.shift))
            text += f" {'−' if self.shift > 0 else '+'} {shift}"
        if self.unit != 1:
            text = f"{f'({text})' if self.shift else text} / 1e{round(np.log10(self.unit))}"
        return type(name)(text)


def density(draws: Array, view: tuple[float, float]) -> tuple[Array, Array]:
    """The outline of the density within `view`, normalised over all the draws."""
    if is_whole(draws):
        edges = np.arange(np.floor(view[0]) - 0.5, np.ceil(view[1]) + 1)
        return np.repeat(edges, 2)[1:-1], np.repeat(np.histogram(draws, edges)[0], 2) / len(draws)
    low, high = max(view[0], draws.min()), min(view[1], draws.max())
    if not high - low > 400 * np.spacing(max(abs(low), abs(high))):
        return np.array(view), np.zeros(2)
    counts, edges = np.histogram(draws, 200, (low, high))
    step = edges[1] - edges[0]
    width = min(_peak_width(draws) * len(draws) ** -0.2 / step, 20)
    smooth = scipy.ndimage.gaussian_filter1d(counts / (len(draws) * step), max(width, 0.3))
    return np.r_[low, low, edges[1:] - step / 2, high, high], np.r_[0, np.pad(smooth, 1, "edge"), 0]


def contours(x: Array, y: Array, shares: tuple[float, ...]) -> tuple[Array, Array, Array, Array]:
    """A grid's x, y and density, and the rising levels above which these shares of draws lie."""
    # Whole values are spread over the unit cells that they stand for.
    spread = np.random.default_rng(0).uniform(-0.5, 0.5, (2, len(x)))
    x, y = x + spread[0] * is_whole(x), y + spread[1] * is_whole(y)
    # Smoothing along and across the trend keeps a thin ridge thin.
    centred = x - x.mean()
    slope = centred @ (y - y.mean()) / (centred @ centred) if centred.any() else 0.0
    across = y - slope * centred
    if np.ptp(extent(across)) < (hairline := np.ptp(extent(y)) * 1e-6):  # an exact relation
        across = across + hairline * spread[1]
    counts, *edges = np.histogram2d(x, across, 64, [extent(x), extent(across)])
    widths = [
        np.clip(1.4 * _peak_width(draws) * len(x) ** (-1 / 6) / (edge[1] - edge[0]), 1.1, 4)
        for draws, edge in zip((x, across), edges, strict=True)
    ]
    smooth = scipy.ndimage.gaussian_filter(counts, widths)
    order = np.argsort(smooth, axis=None)[::-1]
    held = np.cumsum(counts.flat[order]) / len(x)
    levels = smooth.flat[order][np.minimum(np.searchsorted(held, shares), len(order) - 1)]
    centres = [np.r_[edge[0], (edge[1:] + edge[:-1]) / 2, edge[-1]] for edge in edges]
    grid_x, grid_across = np.meshgrid(*centres, indexing="ij")
    grid_y = grid_across + slope * (grid_x - x.mean())
    return grid_x, grid_y, np.pad(smooth, 1, "edge"), np.unique(levels)


def _peak_width(draws: Array) -> float:
    """The sd of a normal as sharp as the tallest peak, however far away other peaks are."""
    ordered, quarter = np.sort(draws), max(1, len(draws) // 4)
    # The shortest interval with a quarter of a normal's mass is 0.637 sd long.
    return float(np.min(ordered[quarter:] - ordered[:-quarter], initial=np.ptp(draws))) / 0.637
