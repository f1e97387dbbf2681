"""What becomes of ln Z when priors are made wider or narrower, as far as the draws can tell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from jeffreys.arrays import Array, Values, count_sets, take_sets
from jeffreys.densities import log_sum
from jeffreys.errors import PriorError
from jeffreys.fitting.checks.diagnostic import effective_draws
from jeffreys.fitting.posterior import Posterior
from jeffreys.fitting.problem import Problem
from jeffreys.noise import Binomial
from jeffreys.priors import JointPrior, Normal, Prior, Uniform

UNSEEN = 0.02  # the share of the new evidence that one draw's worth of unseen posterior may hold
LEAST_EFFECTIVE = 500
GLANCED_DRAWS = 4000
BATCHES = 8


@dataclass(frozen=True)
class Reweighting:
    """The draws' weights under other priors, and the change in ln Z with its own error."""

    weights: Array
    log_change: float
    error: float
    effective: float


def _widened(problem: Problem, name: str, factor: float) -> Prior | None:
    own, models = problem.prior.priors[name], [part.model for part in problem.parts.values()]
    if isinstance(own, Uniform) and str(own) == "uniform(0, 1)":
        # The walls of a probability are no choice of the user's, and neither end is special.
        if any(isinstance(model.noise, Binomial) for model in models):
            return Uniform((1 - factor) / 2, (1 + factor) / 2) if factor < 1 else None
        fractions = [model.noise.settings.get("fraction") for model in models]
        if factor > 1 and name in map(str, fractions):
            return None
    return own.widened(factor)


def widened(problem: Problem, names: Sequence[str], factor: float) -> dict[str, Prior] | None:
    """The priors of `names`, `factor` times as wide; None if one of them has no such form."""
    try:
        found = {name: _widened(problem, name, factor) for name in names}
    except PriorError:
        return None
    labels = problem.prior.group_labels
    changes = {n: own.knowing(labels) for n, own in found.items() if own is not None}
    return changes if len(changes) == len(found) else None


def _log_density(prior: Prior, name: str, values: Values) -> Array:
    x, arguments = values[name].reshape(len(values[name]), -1), prior.evaluate(values)
    low, high = prior.support(*arguments)
    inside = ((x >= low) & (x <= high)).all(axis=1)
    return np.where(inside, prior.log_density(x, *arguments).sum(axis=1), -np.inf)


def log_prior_ratio(prior: JointPrior, changes: Mapping[str, Prior], values: Values) -> Array:
    """ln (the changed prior / `prior`) at each set."""
    total = np.zeros(count_sets(values))
    with np.errstate(all="ignore"):
        for name, new in changes.items():
            total += _log_density(new, name, values)
            total -= _log_density(prior.priors[name], name, values)
    if any(name in prior.constrained or prior.has_children(name) for name in changes):
        total += prior.log_mass - prior.replaced(changes).log_mass if prior.constraints else 0
    return np.nan_to_num(total, nan=-np.inf, posinf=np.inf, neginf=-np.inf)


def _reweighting(log_ratio: Array, draws: float) -> Reweighting | None:
    if not np.isfinite(log_ratio.max()):
        return None
    weights = special.softmax(log_ratio)
    squares = float(weights @ weights * len(weights))
    change = float(log_sum(log_ratio) - np.log(len(weights)))
    return Reweighting(weights, change, (max(squares - 1, 0) / draws) ** 0.5, draws / squares)


def sound_reweighting(
    fit: Posterior, changes: Mapping[str, Prior], rng: np.random.Generator
) -> Reweighting | None:
    """None unless the weights are bounded over all of the new prior, and not only at the draws.

    A prior that reaches where the old one did not may find a peak that no draw can tell of.
    """
    prior, draws = fit.require_problem().prior, effective_draws(fit)
    log_ratio = log_prior_ratio(prior, changes, fit.values)
    found = _reweighting(log_ratio, draws)
    if found is None or found.effective < LEAST_EFFECTIVE:
        return None
    anywhere = log_prior_ratio(prior, changes, prior.replaced(changes).sample(2000, rng))
    highest = max(anywhere.max(), log_ratio.max())
    return found if highest - found.log_change < np.log(UNSEEN * draws) else None


def _normal_change(x: Array, factor: float) -> float:
    """The change in ln Z if the likelihood is normal in x, whose prior is N(0, I) now."""
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(x.T)))
    variances = variances.clip(1e-12, 1)  # the data cannot make a normal prior wider
    mean, extra = x.mean(axis=0) @ axes, factor**-2 - 1
    shrink = 1 + extra * variances
    return float((-np.log(factor) - 0.5 * (np.log(shrink) + extra * mean**2 / shrink)).sum())


def glance(fit: Posterior, name: str, factor: float) -> tuple[float, float] | None:
    """The change in ln Z with one prior `factor` times as wide, and its error, at no call's cost.

    It takes the likelihood to have no peak that the draws have not seen. None where they cannot
    tell, as when a wall that holds the posterior back would move; or if a new wall cuts it off.
    """
    prior, draws = fit.require_problem().prior, min(effective_draws(fit), GLANCED_DRAWS)
    changes, old = widened(fit.require_problem(), [name], factor), prior.priors[name]
    if changes is None:
        return None
    needed = {name, *prior.parents(name)}
    values = {n: fit.samples[n] for n in needed - prior.fixed.keys()}
    values |= {n: np.full(count_sets(values), prior.fixed[n]) for n in needed & prior.fixed.keys()}
    values = take_sets(values, slice(GLANCED_DRAWS))
    x = values[name].reshape(count_sets(values), -1)
    try:
        found = _reweighting(log_prior_ratio(prior, changes, values), draws)
    except PriorError:  # the constraints keep nothing of the new prior
        return None
    if isinstance(old, Normal) and not (old.parents or prior.constraints) and x.shape[1] <= 20:
        unit = (x - old.mean) / old.sd
        # The weights are heavy-tailed, or all but zero, unless the data outweigh both priors.
        broad = unit.std(axis=0).max() > 0.5 if factor > 1 else not found or found.effective < 50
        if broad and len(x) >= 50 * BATCHES:
            batches = [_normal_change(part, factor) for part in np.array_split(unit, BATCHES)]
            error = np.std(batches, ddof=1) * np.sqrt(len(x) / draws / BATCHES)
            return _normal_change(unit, factor), float(error)
    if found is None or found.effective < 50 or cuts_off(changes, values):
        return None
    return None if _held_back(old, changes[name], name, values) else (found.log_change, found.error)


def _held_back(old: Prior, new: Prior, name: str, values: Values, share: float = 0.05) -> bool:
    """Whether more than a share of the draws press on a wall that the new prior moves outwards."""
    x = values[name].reshape(count_sets(values), -1)
    (low, high), (start, stop) = (p.support(*p.evaluate(values)) for p in (old, new))
    near = 0.5 * x.std(axis=0)
    pressing = ((start < low) & (x < low + near)) | ((stop > high) & (x > high - near))
    return bool(pressing.any(axis=1).mean() > share)


def extrapolation(fit: Posterior, changes: Mapping[str, Prior]) -> Reweighting | None:
    """Reweighting that takes the likelihood to vanish where the draws have not been.

    None unless the posterior has died away well before any wall that moves, and the weights are
    all but even.
    """
    prior, values = fit.require_problem().prior, fit.values
    if any(
        _held_back(prior.priors[name], new, name, values, 1e-3) for name, new in changes.items()
    ):
        return None
    draws = effective_draws(fit)
    found = _reweighting(log_prior_ratio(prior, changes, values), draws)
    return found if found and found.effective >= max(LEAST_EFFECTIVE, 0.9 * draws) else None


def cuts_off(changes: Mapping[str, Prior], values: Values) -> bool:
    """Whether the new priors' walls leave out most of these draws."""
    outside = np.zeros(count_sets(values), bool)
    for name, prior in changes.items():
        x, (low, high) = (
            values[name].reshape(len(outside), -1),
            prior.support(*prior.evaluate(values)),
        )
        outside |= ((x < low) | (x > high)).any(axis=1)
    return bool(outside.mean() > 0.5)
