"""The one integral that is left when a linear model has a single scale to learn."""

from collections.abc import Callable

import numpy as np

from jeffreys.arrays import Array
from jeffreys.densities import log_phi
from jeffreys.engines import Integral, Mode

ACCURACY = 1e-5  # in ln Z, which is the error that is stated
REACH = 9.0  # of the grid, in the latent space
DEPTH = 25.0  # a fall in ln posterior beyond which nothing counts
DRAWS = 4000
MOST_GRIDS = 6


def _has_one_peak(heights: Array) -> bool:
    top = int(heights.argmax())
    with np.errstate(invalid="ignore"):
        falls = np.concatenate([np.diff(heights[: top + 1]), -np.diff(heights[top:])])
    return not (falls < -1e-6).any()


def by_quadrature(
    log_likelihood: Callable[[Array], Array], points: int, distinct: int, rng: np.random.Generator
) -> Integral | None:
    """The trapezoid rule on a grid of `points`, which closes in on the peak and grows finer.

    The draws take `distinct` values, one from each of so many equal shares of the posterior.
    None unless the posterior has one smooth peak within reach, which leaves it to the engine.
    """
    low, high, calls = -REACH, REACH, 0
    for _ in range(MOST_GRIDS):
        if calls + points > DRAWS:
            return None
        z = np.linspace(low, high, points)
        log_l, calls = log_likelihood(z[:, None]), calls + points
        heights = log_l + log_phi(z)
        inside = np.flatnonzero(heights > heights.max() - DEPTH)
        if not len(inside) or inside[0] == 0 or inside[-1] == points - 1:
            return None
        if not _has_one_peak(heights):
            return None
        density = np.exp(heights - heights.max())
        coarser = np.array([n * density[::n].sum() for n in (2, 3)]) / density.sum()
        if np.abs(coarser - 1).max() < ACCURACY:
            break
        low, high = z[inside[0] - 1], z[inside[-1] + 1]
        points *= 1 + (len(inside) > points / 2)
    else:
        return None
    log_z = float(heights.max() + np.log(density.sum() * (z[1] - z[0])))
    shares = (np.arange(distinct) + rng.random(distinct)) / distinct
    shares = rng.permutation(shares.repeat(DRAWS // distinct))
    fine = np.linspace(low, high, 16 * points)
    cumulative = np.exp(
        np.interp(fine, z, heights.clip(heights.max() - 1e3)) - heights.max()
    ).cumsum()
    draws = np.interp(shares * cumulative[-1], cumulative, fine) + (fine[1] - fine[0]) / 2
    draws_log_l = np.interp(draws, z[inside], log_l[inside])
    best = z[[log_l.argmax(), heights.argmax()], None]
    return Integral(
        latent=draws[:, None],
        log_likelihood=draws_log_l,
        log_z=log_z,
        log_z_error=ACCURACY,
        ess=float(DRAWS),
        information=float(draws_log_l.mean() - log_z),
        modes=[Mode(1.0, 0.0, best[1])],
        mode_of_draw=np.zeros(DRAWS, int),
        candidates=best,
        calls=calls,
        reliable=True,
        warnings=[],
    )
