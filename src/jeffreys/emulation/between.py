"""Outputs between the points of a grid in x, with the error of interpolating."""

import numpy as np
import scipy

from jeffreys import gp
from jeffreys.arrays import Array
from jeffreys.emulation.readout import Readout
from jeffreys.emulation.region import Region
from jeffreys.emulation.transforms import Transform
from jeffreys.errors import EmulatorError
from jeffreys.gp.pivots import spread_rows

SAME = 1e-9  # as a share of the grid's range
MOST_FITTED = 300


def _by_spline(grid: Array, values: Array, x: Array) -> tuple[Array, Array]:
    """A cubic spline. Its error is taken as twice its distance from a spline of another degree."""
    order = np.argsort(grid)
    grid, values = grid[order], values[order]
    degrees = min(3, len(grid) - 1), 5 if len(grid) > 5 else min(2, len(grid) - 2)
    found, rival = (scipy.interpolate.make_interp_spline(grid, values, k)(x) for k in degrees)
    return found, 4 * ((found - rival) ** 2).sum(axis=1)


def _by_process(grid: Array, values: Array, x: Array) -> tuple[Array, Array]:
    """A Gaussian process in x, for grids of several dimensions and scattered points."""
    order = np.random.default_rng(0).permutation(len(grid))
    grid, values, mean = grid[order], values[order], values.mean(axis=0)
    rows, centred = spread_rows(len(grid), MOST_FITTED), values - mean
    leading = centred[rows, :6]
    leading = leading / (np.abs(leading).max(axis=0) + 1e-300)
    hyper = gp.fit_process(grid[rows], leading, nugget=False).hyperparameters
    process = gp.condition(grid, centred, hyper)
    residuals, variances = process.leave_one_out(rows)
    scale = np.mean((residuals**2).sum(axis=1) / variances)
    found, variance = process.predict(x)
    return mean + found, scale * variance


def beyond(grid: Array, x: Array) -> Array:
    """Which points (k, d) lie past the ends of the grid (m, d), or in a gap of it."""
    low, high = grid.min(axis=0), grid.max(axis=0)
    margin = 1e-6 * (high - low) + SAME * np.abs(high)
    outside = ((x < low - margin) | (x > high + margin)).any(axis=1)
    return outside | Region(grid, []).in_gap(x) if x.shape[1] > 1 else outside


def interpolated(readout: Readout, grid: Array, x: Array) -> Readout:
    """The readout at points x (k, d), from that on the grid (m, d). Grid points stay exact."""
    region = Region(grid, [])
    unit, transform = region.unit(x), readout.transform
    distances, nearest = scipy.spatial.KDTree(region.points).query(unit)
    on_grid, known = distances <= SAME, ~np.isnan(transform.centre)
    if not on_grid.all() and (outside := beyond(grid, x)).any():
        low, high = grid.min(axis=0), grid.max(axis=0)
        raise EmulatorError(
            f"x = {x[outside.argmax()].squeeze()} is outside the grid of the runs' outputs "
            f"({low.squeeze()} to {high.squeeze()}). Leave that point out, or widen the grid."
        )
    if on_grid.all():
        return readout.take(nearest)
    if known.sum() < 2:
        raise EmulatorError("The runs have outputs at one x only. Predict at that x.")

    # All outputs on a grid share one power, so g(y) = centre + spread · z is one smooth function.
    spread, rank = transform.spread, len(readout.basis)
    rows = [transform.centre, *readout.basis * spread, *readout.factors * spread]
    values, points = np.column_stack(rows)[known], region.points[known]
    if x.shape[1] == 1:
        found, error = _by_spline(points[:, 0], values, unit[:, 0])
    else:
        found, error = _by_process(points, values, unit)
    left = (readout.left * spread**2)[nearest] + error * ~on_grid
    ones, first = np.ones(len(x)), transform.take(np.full(len(x), known.argmax()))
    between = Transform(first.powers, first.signs, first.origins, found[:, 0], ones)
    basis, factors = found.T[1 : 1 + rank], found.T[1 + rank :]
    return Readout(between, basis, factors, np.nan_to_num(left), readout.wild_at(nearest))
