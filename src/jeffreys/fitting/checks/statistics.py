"""The statistics by which a predictive check sets data beside simulations."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np
from scipy import special

from jeffreys.arrays import Array
from jeffreys.errors import OptionError
from jeffreys.noise import Distribution, GaussianDistribution

type Statistics = Mapping[str, Callable[[Array], float]]
type Measures = Callable[[Distribution, Array], dict[str, Array]]

MOST_INPUTS = 4
FURTHEST = 1e3  # a pull that stands for any larger one, so that sums stay finite
STEPS = 400  # of the random walks that stand for longer ones


def _wander(series: Array) -> Array:
    """The range of the running sum about its mean, which a slow drift makes large."""
    sums = np.cumsum(series - series.mean(axis=-1, keepdims=True), axis=-1)
    return np.ptp(sums, axis=-1) / np.sqrt(series.shape[-1])


def of_pulls(orders: dict[str, Array], rng: np.random.Generator) -> Measures:
    """Statistics of the residuals as normal deviates. Each is large when the fit is bad."""

    def measures(distribution: Distribution, y: Array) -> dict[str, Array]:
        shape = np.broadcast_shapes(y.shape, distribution.mean.shape)
        share = 0.5 if isinstance(distribution, GaussianDistribution) else rng.random(shape)
        pulls = distribution.scores(y, share).clip(-FURTHEST, FURTHEST)
        squares, rows = pulls**2, shape[-1]
        found = {"χ²": squares.sum(axis=-1)}
        if not distribution.independent:
            found = {"−2 ln L": -2 * distribution.log_density(y)}
        if rows < 5:
            return found
        # Shapes are taken relative to the pulls' own size, so that each tells of one fault.
        unit = pulls / np.sqrt(squares.mean(axis=-1, keepdims=True) + 1e-300)
        found["largest pull"] = np.sqrt(squares.max(axis=-1))
        found["lopsided pulls"] = np.abs((unit * unit * unit).mean(axis=-1))
        for name, order in list(orders.items())[:MOST_INPUTS]:
            along = unit.take(order, axis=-1)
            found[f"likeness of neighbours in {name}"] = (
                np.vecdot(along[..., 1:], along[..., :-1]) / rows
            )
            found[f"drift along {name}"] = _wander(along)
            found[f"uneven spread along {name}"] = _wander(np.abs(along))
        return found

    return measures


def of_normal_pulls(
    rows: int, inputs: Iterable[str], count: int, rng: np.random.Generator
) -> dict[str, Array]:
    """`count` draws of each of those statistics, for many independent rows of the right model.

    Whatever the noise and the parameters, such pulls are independent N(0, 1), so no data need be
    simulated. The first two laws are exact, and the others are limits for many rows.
    """
    # A walk of few steps misses each extreme of a finer one by 0.5826 steps' deviation.
    ranges = _wander(rng.standard_normal((count, STEPS))) + 1.1652 * (STEPS**-0.5 - rows**-0.5)
    found = {
        "χ²": rng.chisquare(rows, count),
        "largest pull": -special.ndtri(-np.expm1(-rng.standard_exponential(count) / rows) / 2),
        "lopsided pulls": np.abs(rng.normal(0, np.sqrt(15 / rows), count)),
    }
    for name in list(inputs)[:MOST_INPUTS]:
        found[f"likeness of neighbours in {name}"] = rng.normal(0, rows**-0.5, count)
        found[f"drift along {name}"] = ranges
        found[f"uneven spread along {name}"] = ranges * np.sqrt(1 - 2 / np.pi)
    return found


def of_values(statistics: Statistics, standard: bool) -> Measures:
    """Statistics of y alone: the user's, and if `standard` its mean and spread."""

    def measures(_: Distribution, y: Array) -> dict[str, Array]:
        found = {}
        if standard:
            found["mean"] = y.mean(axis=-1)
        if standard and y.shape[-1] > 1:
            found["standard deviation"] = y.std(axis=-1)
        for name, function in statistics.items():
            values = np.array([function(row.copy()) for row in y.reshape(-1, y.shape[-1])], float)
            if values.ndim != 1 or np.isnan(values).any():
                raise OptionError(f"The statistic {name!r} must return one number for any y.")
            found[name] = values.reshape(y.shape[:-1])
        return found

    return measures
