"""Finite differences whose steps follow the function's own scale, whatever the units."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from jeffreys.arrays import Array

type Batched = Callable[[Array], Array]
"""(n, d) points to (n,) values or (n, m) residuals. Anything not finite is forbidden."""

EPSILON = float(np.finfo(float).eps)
FORBIDDEN = -1e290


def values_at(function: Batched, points: Array) -> Array:
    """A scalar function on points of shape (..., d), with -inf wherever it is forbidden."""
    values = function(points.reshape(-1, points.shape[-1])).reshape(points.shape[:-1])
    return np.where(values > FORBIDDEN, values, -np.inf)


def safe_step(values: Array, step: float) -> Array:
    """`step` widths, or as many more as it takes for the fall to rise above rounding."""
    return np.maximum(step, np.sqrt(1e3 * EPSILON * np.abs(values)))


@dataclass(frozen=True)
class Curvature:
    """A log density near a point. Where it is a peak, −H⁻¹ = root @ root.T.

    `root` keeps its digits when the widths span more orders than the Hessian H can hold.
    """

    value: float
    root: Array
    is_peak: bool

    @property
    def covariance(self) -> Array:
        return self.root @ self.root.T


def curvature(
    function: Batched, point: Array, *, scale: Array | float = 1.0, step: float = 0.02
) -> Curvature:
    """The curvature of a log density, with steps of `step` widths on its own axes.

    `scale` is a first guess at the widths: a number, one for each coordinate, or a (d, d) root of
    the covariance. It may be wrong by many orders; each pass costs d(d + 1) calls and corrects it.
    """
    dim = len(point)
    root = np.array(scale, float) if np.ndim(scale) == 2 else np.eye(dim) * scale
    value = float(values_at(function, point[None])[0])
    unknown = Curvature(value, root, False)
    if not np.isfinite(value):
        return unknown
    step = float(safe_step(np.array(value), step))
    first, second = np.triu_indices(dim, 1)
    moves = np.concatenate([np.eye(dim), np.eye(dim)[first] + np.eye(dim)[second]])
    found, flat_passes = unknown, 0
    for _ in range(16):
        shifts = step * moves @ root.T
        ahead, behind = values_at(function, point + np.stack([shifts, -shifts]))
        blocked = ~(np.isfinite(ahead) & np.isfinite(behind))
        if blocked.any():
            if found is not unknown:
                break
            root = root * np.where(blocked[:dim] | ~blocked[:dim].any(), 0.05, 1)
            continue
        falls = ((value - ahead) + (value - behind)) / step**2
        precision = np.diag(falls[:dim])
        mixed = (falls[dim:] - falls[first] - falls[second]) / 2
        precision[first, second] = precision[second, first] = mixed
        # Each axis is scaled first, so that a steep one does not drown the others in rounding.
        units = np.maximum(np.abs(falls[:dim]), 1e-4) ** -0.5
        sizes, axes = np.linalg.eigh(precision * np.outer(units, units))
        better = (root * units) @ axes / np.sqrt(np.maximum(np.abs(sizes), 1e-4))
        settled = np.abs(np.linalg.eigvalsh(precision) - 1).max() < 0.75
        if not np.linalg.slogdet(root)[0]:
            break
        found = Curvature(value, better, bool(settled))
        flat_passes += sizes[0] < 1e-4
        if settled or flat_passes > 5:
            break
        root = better
    return found


def jacobian(residuals: Batched, point: Array, *, scale: Array | float = 1.0) -> Array:
    """∂r/∂x, of shape (m, d), by central differences. `scale` guesses each coordinate's range.

    Each step shrinks until the residuals are straight across it, or grows until they change by
    more than their rounding. Beside a forbidden region the difference is one-sided.
    """
    dim = len(point)
    centre = residuals(point[None])[0]
    steps = np.broadcast_to(1e-5 * np.asarray(scale, float), dim).copy()
    best, least = np.full((dim, len(centre)), np.nan), np.full(dim, np.inf)
    for attempt in range(8):
        steps = (point + np.maximum(steps, 16 * EPSILON * np.abs(point))) - point
        both = residuals(point + np.concatenate([np.diag(steps), -np.diag(steps)]))
        with np.errstate(all="ignore"):
            ahead, behind = both[:dim] - centre, centre - both[dim:]
            bend = np.linalg.norm(ahead - behind, axis=1) / np.linalg.norm(ahead + behind, axis=1)
            ahead = np.where(np.isfinite(ahead), ahead, behind)
            behind = np.where(np.isfinite(behind), behind, ahead)
            slopes = (ahead + behind) / (2 * steps[:, None])
        still = ~slopes.any(axis=1)
        bend = np.where(np.isfinite(bend), bend, 1 + still)
        better = (bend < least) & np.isfinite(slopes).all(axis=1)
        best[better], least[better] = slopes[better], bend[better]
        if (least < 1e-5).all():
            break
        # Bending that a shorter step made worse is rounding, which a longer one mends.
        longer = still | (~better & np.isfinite(least) & (attempt > 0))
        steps = np.where(least < 1e-5, steps, steps * np.where(longer, 300, 1 / 30))
    return best.T
