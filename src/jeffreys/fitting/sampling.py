"""Get ln Z and the draws: in closed form as far as that goes, and from the engine for the rest."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from jeffreys.arrays import Array, Values, take_sets
from jeffreys.engines import Integral, Mode, Target
from jeffreys.errors import ModelError
from jeffreys.fitting.collapse import Collapse
from jeffreys.fitting.evaluator import Evaluator

EXACT_DRAWS = 10_000
LEAST_INSIDE = 0.7  # the share of closed-form draws that must survive the walls

Integrate = Callable[[Target], Integral]


@dataclass(frozen=True)
class Sampled:
    """An integral over the whole latent space, and its draws in the user's parameters."""

    integral: Integral
    values: Values


def _integral_over_nothing(target: Target, draws: int) -> Integral:
    log_z = float(target.log_likelihood(np.empty((1, 0)))[0])
    if log_z == -np.inf:
        raise ModelError("The likelihood is zero: these data cannot arise under this model.")
    return Integral(
        latent=np.empty((draws, 0)),
        log_likelihood=np.full(draws, log_z),
        log_z=log_z,
        log_z_error=0.0,
        ess=float(draws),
        information=0.0,
        modes=[Mode(1.0, 0.0, np.empty(0))],
        mode_of_draw=np.zeros(draws, int),
        candidates=np.empty((0, 0)),
        calls=1,
        reliable=True,
        warnings=[],
    )


def sample_directly(evaluator: Evaluator, integrate: Integrate) -> Sampled:
    """Hand every parameter to the engine."""
    target = evaluator.target()
    if target.dim == 0:
        integral = dataclasses.replace(_integral_over_nothing(target, 1), ess=np.inf)
    else:
        integral = integrate(target)
    return Sampled(integral, evaluator.prior.from_latent(integral.latent))


def sample_collapsed(
    collapse: Collapse,
    integrate: Integrate,
    tolerance: float,
    rng: np.random.Generator,
    most_draws: int | None = None,
) -> Sampled | None:
    """None if the closed form turns out not to serve, as when walls cut the posterior deeply."""
    target, linear = collapse.target(), collapse.linear
    integral = collapse.by_quadrature(rng) or (
        integrate(target) if target.dim else _integral_over_nothing(target, EXACT_DRAWS)
    )
    if most_draws is not None and len(integral.latent) > most_draws:
        integral = dataclasses.replace(
            integral,
            latent=integral.latent[:most_draws],
            mode_of_draw=integral.mode_of_draw[:most_draws],
            ess=min(integral.ess, most_draws),
        )
    values, latent, log_weights = collapse.complete(integral.latent, rng)
    log_z, error, kept = integral.log_z, integral.log_z_error, np.ones(len(latent), bool)
    if collapse.has_walls:
        if np.isfinite(log_weights).mean() < LEAST_INSIDE:
            return None
        weights = np.exp(log_weights - log_weights.max())
        # One draw in n is added for a cut too small for any draw to have met.
        wall_error = np.hypot(
            weights.std() / weights.mean() / np.sqrt(len(weights)), 1 / len(weights)
        )
        if weights.mean() < LEAST_INSIDE or wall_error > tolerance / 2:
            return None
        log_z, error = (
            log_z + log_weights.max() + np.log(weights.mean()),
            np.hypot(error, wall_error),
        )
        kept = rng.random(len(weights)) < weights
    values = take_sets(values, kept)
    if not linear.holds_at(take_sets(values, slice(5))):
        return None
    whole = dataclasses.replace(
        integral,
        latent=latent[kept],
        log_likelihood=linear.log_likelihood(values),
        log_z=float(log_z),
        log_z_error=float(error),
        ess=integral.ess * kept.mean(),
        mode_of_draw=integral.mode_of_draw[kept],
        candidates=_completed(collapse, integral.candidates, rng),
    )
    return Sampled(whole, values)


def _completed(collapse: Collapse, candidates: Array, rng: np.random.Generator) -> Array:
    if not len(candidates):
        return np.empty((0, collapse.prior.dim))
    _, latent, log_weights = collapse.complete(candidates, rng)
    return latent[np.isfinite(log_weights) & np.isfinite(latent).all(axis=1)]
