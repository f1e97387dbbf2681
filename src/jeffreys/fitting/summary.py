"""One parameter's draws, summarised."""

from dataclasses import dataclass

import numpy as np

from jeffreys.arguments import ONE_SIGMA, check_level
from jeffreys.arrays import Array

LIMIT_LEVEL = 0.95


@dataclass(frozen=True)
class Summary:
    """Where one parameter lies. `mode` is that of its marginal density.

    `central` and `shortest` are credible intervals holding `level`. If the draws pile up against
    one wall of the prior, `upper_limit` or `lower_limit` gives the 95% limit to quote instead.
    """

    mean: float
    sd: float
    median: float
    mode: float
    level: float
    central: tuple[float, float]
    shortest: tuple[float, float]
    upper_limit: float | None = None
    lower_limit: float | None = None


def unwrapped(draws: Array, period: tuple[float, float]) -> Array:
    """A periodic parameter's draws, shifted by whole turns to surround their circular mean."""
    low, turn = period[0], period[1] - period[0]
    centre = np.angle(np.exp(2j * np.pi * (draws - low) / turn).mean()) * turn / (2 * np.pi) % turn
    # A peak that straddles the seam is centred on its lower side.
    offsets = (draws - low - centre + turn / 2) % turn - turn / 2
    return low + centre + offsets - turn * (centre + offsets.std() > turn)


def _shortest(ordered: Array, level: float) -> tuple[float, float]:
    inside = min(len(ordered), int(np.ceil(level * len(ordered))))
    widths = ordered[inside - 1 :] - ordered[: len(ordered) - inside + 1]
    start = int(widths.argmin())
    return float(ordered[start]), float(ordered[start + inside - 1])


def _peak_width(ordered: Array) -> float:
    """That of the narrowest quarter, 0.637 σ for a Gaussian. Tails and other peaks leave it be."""
    low, high = _shortest(ordered, 0.25)
    return high - low


def _density(ordered: Array, low: float, high: float) -> tuple[Array, Array]:
    """A smoothed histogram between `low` and `high`, reflected at both ends."""
    counts, edges = np.histogram((ordered - low) / (high - low), 512, (0, 1))
    width = _peak_width(ordered) / 0.637 * len(ordered) ** (-1 / 7)
    bins = float(np.clip(512 * width / (high - low), 0.5, 120))
    reach = np.arange(-int(4 * bins), int(4 * bins) + 1)
    padded = np.pad(counts, reach[-1], mode="symmetric")
    smooth = np.convolve(padded, np.exp(-0.5 * (reach / bins) ** 2), "valid")
    return low + (high - low) * (edges[1:] + edges[:-1]) / 2, smooth


def summarise(
    draws: Array, level: float = ONE_SIGMA, walls: tuple[float, float] = (-np.inf, np.inf)
) -> Summary:
    """The summary of equally weighted draws whose prior ends at `walls`."""
    check_level(level)
    ordered = np.sort(draws)
    whole = bool((ordered % 1 == 0).all()) if np.isfinite(ordered).all() else False
    probabilities = [0.5, (1 - level) / 2, (1 + level) / 2, 1 - LIMIT_LEVEL, LIMIT_LEVEL]
    quantiles = np.quantile(ordered, probabilities, method="inverted_cdf" if whole else "linear")
    median, lower, upper, least, most = quantiles.tolist()
    low, high = _shortest(ordered, 0.99)
    mode, piled = median, (False, False)
    if whole:
        distinct, counts = np.unique(ordered, return_counts=True)
        mode = float(distinct[counts.argmax()])
    elif 0 < high - low < np.inf:
        near = 0.02 * (high - low)
        touches = low - walls[0] < near, walls[1] - high < near
        grid, density = _density(
            ordered, walls[0] if touches[0] else low, walls[1] if touches[1] else high
        )
        mode = float(grid[density.argmax()])
        # Within two standard deviations of a wall, a Gaussian still has e⁻² of its height there.
        strip = _peak_width(ordered) / 4
        beside = np.mean(ordered < walls[0] + strip), np.mean(ordered > walls[1] - strip)
        piled = (bool(16 * beside[0] > np.exp(-2)), bool(16 * beside[1] > np.exp(-2)))
    with np.errstate(invalid="ignore"):
        mean, sd = float(ordered.mean()), float(ordered.std(ddof=len(ordered) > 1))
    return Summary(
        mean,
        sd,
        median,
        mode,
        level,
        (lower, upper),
        _shortest(ordered, level),
        most if piled == (True, False) else None,
        least if piled == (False, True) else None,
    )
