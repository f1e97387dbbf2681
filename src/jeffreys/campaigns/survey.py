"""Find the peaks of a surrogate's likelihood, and draws from its posterior to choose runs by.

That likelihood is a needle where the runs crowd, on a plain where the emulator knows little. Least
squares on the emulator's mean finds such needles at once, where a sampler would have to hunt.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from jeffreys.arrays import Array, Values
from jeffreys.campaigns.surrogate import Surrogate
from jeffreys.densities import draw_t, log_sum, log_t
from jeffreys.errors import ModelError
from jeffreys.fitting.evaluator import Evaluator
from jeffreys.fitting.problem import Problem
from jeffreys.optimise import Optima, least_squares

DRAWS, SWEEPS = 400, 12
SCATTERED, STARTS, BEST_RUNS = 1000, 20, 6
WIDTHS = (1.0, 4.0)  # of the proposals at each peak, in units of its own
FREEDOM = 5


@dataclass(frozen=True)
class Survey:
    """Latent points: `scattered` over the prior, at the `peaks`, and `draws` from the posterior."""

    scattered: Array
    peaks: Array
    draws: Array


def survey(surrogate: Surrogate, rng: np.random.Generator) -> Survey:
    prior = surrogate.space.prior
    scattered = prior.to_latent(prior.sample(SCATTERED, rng))
    typical = surrogate.question.typical
    # The noise's own parameters set the peaks' widths, and are known only after a first look.
    for _ in range(2 if set(surrogate.model.spread_parameters) & set(prior.free) else 1):
        peaks = _climb(surrogate, typical, scattered)
        draws = _draw(surrogate, peaks, rng)
        typical = prior.from_latent(draws[:1])
    return Survey(scattered, peaks.points, draws)


def _climb(surrogate: Surrogate, typical: Values, scattered: Array) -> Optima:
    """From the best runs and from all over the prior, with the noise as it is at `typical`."""
    space, prior, ruler = surrogate.space, surrogate.space.prior, surrogate.question.noise(typical)

    def residuals(latent: Array) -> Array:
        values = prior.from_latent(latent)
        with np.errstate(all="ignore"):
            white = ruler.factor.whiten(surrogate.data.y - surrogate.curve(values).mean)
        return np.where(prior.allowed(values)[:, None], np.hstack([white, latent]), np.nan)

    ranked = np.argsort(np.hypot.reduce(residuals(scattered), axis=1))
    places = np.unique(np.geomspace(1, len(ranked) // 2, STARTS).astype(int)) - 1
    best = surrogate.emulator.runs.design[surrogate.emulator.coarse.rows[:BEST_RUNS]]
    with np.errstate(all="ignore"):  # a user's runs may lie outside the priors
        made = prior.to_latent(space.completed(best, typical))
    starts = np.vstack([made[np.isfinite(made).all(axis=1)], scattered[ranked[places]]])
    return least_squares(residuals, starts, tolerance=0.05, max_steps=20)


def _draw(surrogate: Surrogate, peaks: Optima, rng: np.random.Generator) -> Array:
    """Resample from Student-t laws at the peaks and from the prior, then take Metropolis steps."""
    target = Evaluator(Problem.of(surrogate.model, surrogate.data)).target()
    dim = target.dim

    def log_posterior(latent: Array) -> Array:
        return target.log_likelihood(latent) - 0.5 * np.vecdot(latent, latent)

    found = np.isfinite(peaks.values)
    centres = np.vstack([*(peaks.points[found] for _ in WIDTHS), np.zeros((8, dim))])
    roots = np.vstack([*(width * peaks.roots[found] for width in WIDTHS), [np.eye(dim)] * 8])
    law = np.arange(6 * DRAWS) % len(centres)
    steps = draw_t(rng, FREEDOM, (len(law), dim))[..., None]
    points = np.clip(centres[law] + (roots[law] @ steps)[..., 0], -30, 30)
    white = (points - centres[:, None]) @ np.linalg.inv(roots).mT
    log_laws = log_t(np.vecdot(white, white), FREEDOM, dim)
    log_proposal = log_sum(log_laws - np.linalg.slogdet(roots)[1][:, None], axis=0)
    heights = log_posterior(points)
    if not np.isfinite(heights).any():
        raise ModelError("The simulator seems to fail wherever the priors allow. Narrow them.")
    rows = rng.choice(len(law), DRAWS, p=special.softmax(heights - log_proposal))
    points, heights, roots = points[rows], heights[rows], roots[law[rows]]
    for sweep in range(SWEEPS):
        steps = points[rng.permutation(DRAWS)] - points[rng.permutation(DRAWS)]
        if sweep % 2 == 0:
            steps = (roots @ rng.standard_normal((DRAWS, dim, 1)))[..., 0]
        tried = points + steps * np.exp(rng.uniform(-2, 1, (DRAWS, 1))) / np.sqrt(dim)
        reached = log_posterior(tried)
        moved = reached > heights - rng.exponential(size=DRAWS)
        points[moved], heights[moved] = tried[moved], reached[moved]
    return points
