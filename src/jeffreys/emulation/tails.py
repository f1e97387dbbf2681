"""Keep a few wild values from spoiling the predictions, and the intervals, everywhere else."""

import numpy as np

from jeffreys.arrays import Array
from jeffreys.emulation.gaps import OtherRuns
from jeffreys.emulation.pilot import Training
from jeffreys.gp import Hyperparameters

RARE = 0.02  # the greatest share of an output's values that can be wild
FAR = 5.0  # standard deviations of the other values
TAME = 3.0  # standard deviations of all the values, within which none can be that far
UNFORESEEN = 0.75  # the share of a wild value's distance that the other runs fail to predict
LEAST_RUNS = 30
WIDEST = 1.1  # times the sd whose 95% interval holds just 95% of the errors


def wild_cells(data: Training, hyper: Hyperparameters) -> Array:
    """Which values lie far from all the rest of their output, with no hint of it in nearby runs."""
    wild, counts = np.zeros(data.z.shape, bool), (~np.isnan(data.z)).sum(axis=0)
    columns = np.flatnonzero((counts >= LEAST_RUNS) & (np.fmax.reduce(np.abs(data.z)) > TAME))
    if not len(columns):
        return wild
    z, counts = data.z[:, columns], counts[columns]
    offsets = z - np.take_along_axis(np.sort(z, axis=0), counts[None] // 2, axis=0)
    distances = np.nan_to_num(np.abs(offsets))
    kept = counts - np.maximum(1, RARE * counts).astype(int)
    squares = np.sort(offsets**2, axis=0).cumsum(axis=0)
    others = np.sqrt(np.take_along_axis(squares, kept[None] - 1, axis=0)[0] / kept)
    far = distances > FAR * others
    far &= distances**2 > FAR**2 * np.broadcast_to(data.noise, wild.shape)[:, columns]
    if (some := far.any(axis=0)).any():
        offsets = offsets[:, some]
        misses = offsets - OtherRuns(data.x, hyper, data.row_noise).moments(offsets)[0]
        wild[:, columns[some]] = far[:, some] & (misses * offsets > UNFORESEEN * offsets**2)
    return wild


def mean_square(errors: Array) -> Array:
    """Of each column's known values."""
    return np.fmax(errors**2, 0).sum(axis=0) / np.maximum((~np.isnan(errors)).sum(axis=0), 1)


def typical_square(errors: Array) -> Array:
    """The mean square, unless heavy tails put it far above what a 95% interval needs."""
    counts = (~np.isnan(errors)).sum(axis=0)
    places = np.maximum(np.ceil(0.95 * (counts + 1)).clip(max=counts).astype(int) - 1, 0)
    squares = np.sort(np.square(errors.T, order="C"))
    mean = np.fmax(squares, 0).sum(axis=1) / np.maximum(counts, 1)
    return np.fmin(mean, (WIDEST / 1.96) ** 2 * squares[np.arange(len(places)), places])
