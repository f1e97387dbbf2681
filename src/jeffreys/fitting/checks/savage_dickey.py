"""The Savage–Dickey ratio: a nested model's Bayes factor, from the larger model's posterior alone.

B = p(θ₀ | y) / p(θ₀), and no histogram is made. Let z be θ's latent coordinates and u the others.
Each draw slides along the posterior's ridge to θ₀, where u becomes u′. For any density q(z | u′),

    B = the posterior mean of  q(z | u′) L(θ₀, u′) φ(u′) / (L(θ, u) φ(z) φ(u)).

That holds on a wall of the prior and far in a tail. It is precise if q resembles the posterior.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from scipy import special

from jeffreys import plots
from jeffreys.arrays import Array, Seed, take_sets
from jeffreys.densities import log_sum
from jeffreys.display import Block, Caution, Measured, Table, format_number
from jeffreys.errors import OptionError, did_you_mean
from jeffreys.fitting.checks.diagnostic import (
    Diagnostic,
    effective_draws,
    generator,
    inherited_doubts,
    terrain_of,
)
from jeffreys.fitting.checks.pareto import DOUBTFUL, FAILED, smooth
from jeffreys.fitting.evaluator import Evaluator
from jeffreys.fitting.posterior import Posterior
from jeffreys.fitting.problem import Problem
from jeffreys.priors import Dirichlet

LEAST_EFFECTIVE = 100
GUIDE_MASS = 0.9
SHOWN_PARAMETERS = 6


def describe_null(null: Mapping[str, float]) -> str:
    """Such as ``c = 0, w = -1``."""
    return ", ".join(f"{name} = {format_number(value, 6)}" for name, value in null.items())


@dataclass(eq=False)
class SavageDickey(Diagnostic):
    """ln B of the model with the `null` values over the model in which they are free.

    `from_evidence` is the same from two evidences, with its error, if a comparison gave them.
    """

    null: dict[str, float]
    log_bayes_factor: float
    error: float
    draws: dict[str, dict[str, Array]]
    reliable: bool
    from_evidence: tuple[float, float] | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def agrees(self) -> bool | None:
        """Whether it confirms the evidences. None if there are none, or it is not reliable."""
        if self.from_evidence is None or not self.reliable:
            return None
        log_b, error = self.from_evidence
        return bool(abs(log_b - self.log_bayes_factor) < 0.02 + 4 * np.hypot(error, self.error))

    def methods(self) -> list[str]:
        return ["The generalised Savage–Dickey density ratio: after Verdinelli & Wasserman."]

    def blocks(self) -> list[Block]:
        rows: list[list[Any]] = [["Savage–Dickey", Measured(self.log_bayes_factor, self.error)]]
        if self.from_evidence:
            rows.append(["the two evidences", Measured(*self.from_evidence)])
        notes = [f"Positive values favour {describe_null(self.null)}."]
        notes += ["The two routes agree."] * bool(self.agrees)
        return [Table(["route", "ln B"], rows, notes=notes), *map(Caution, self.warnings)]

    def plot(self, *, ax: Any = None) -> plots.Figure:
        """The prior and the posterior of each parameter, with its null value marked."""
        names = list(self.draws["posterior"])
        figure, axes = plots.grid(ax, len(names), cell=(4.5, 3) if len(names) == 1 else (2.8, 2.3))
        plots.plot_densities(self.draws, ax=axes)
        for name, panel in zip(names, axes, strict=True):
            value = self.null[name if name in self.null else name.rpartition("[")[0]]
            low, high = panel.get_xlim()
            panel.axvline(value, color=plots.INK, linewidth=0.8)
            margin = 0.03 * (high - low)
            panel.set_xlim(min(low, value - margin), max(high, value + margin))
        return figure


def checked_null(problem: Problem, null: Mapping[str, Any]) -> dict[str, float]:
    """A user's null values as numbers, for parameters that are free."""
    if not null:
        raise OptionError("Say which values make the smaller model, such as {'c': 0}.")
    for name, value in null.items():
        if name not in problem.prior.free:
            hint = did_you_mean(str(name), problem.prior.free)
            raise OptionError(f"There is no free parameter {name!r}. {hint}")
        if isinstance(problem.prior.priors[name], Dirichlet):
            raise OptionError(f"The shares {name!r} cannot be held. Compare two models' evidences.")
        if not isinstance(value, Real) or not np.isfinite(float(value)):
            raise OptionError(f"The null value of {name!r} is {value!r}. Give one number.")
    return {name: float(value) for name, value in null.items()}


def _slides(latent: Array, distances: Array, wanted: Array) -> Array:
    """How far the posterior's ridge carries each coordinate over the `wanted` distances in θ."""
    centred, slides = distances - distances.mean(axis=0), np.empty(latent.shape)
    scales, offsets = np.abs(centred).max(axis=0) + 1e-300, latent - latent.mean(axis=0)
    for own, other in _halves(len(latent)):
        slopes = np.linalg.lstsq(centred[other] / scales, offsets[other])[0]
        slides[own] = wanted[own] / scales @ slopes
    return slides


def _halves(count: int) -> list[tuple[slice, slice]]:
    """Whatever is fitted to one half of the draws is used on the other, to leave no bias."""
    first, second = slice(count // 2), slice(count // 2, count)
    return [(first, second), (second, first)]


def _guide(latent: Array, guided: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """ln (q/φ) at each draw, and the draws with z taken from q, a regression on the others."""
    log_ratio, z, redrawn = np.empty(len(latent)), latent[:, guided], latent.copy()
    others = np.column_stack([np.ones(len(z)), (latent - latent.mean(axis=0))[:, ~guided]])
    others /= np.abs(others).max(axis=0) + 1e-300
    for own, other in _halves(len(latent)):
        steps = z - others @ np.linalg.lstsq(others[other], z[other])[0]
        root = np.linalg.qr(steps[other], mode="r") / np.sqrt(len(steps[other]))
        white = np.linalg.solve(root.T, steps[own].T).T
        # q is cut off where the posterior's own tails might be lighter.
        squares, reach = np.vecdot(white, white), special.chdtri(z.shape[1], 1 - GUIDE_MASS)
        log_q = -0.5 * squares - np.linalg.slogdet(root)[1] - np.log(GUIDE_MASS)
        log_ratio[own] = np.where(squares < reach, log_q + 0.5 * np.vecdot(z[own], z[own]), -np.inf)
        fresh = rng.standard_normal((len(white), z.shape[1]))
        radii = special.chdtri(z.shape[1], 1 - GUIDE_MASS * rng.random(len(white)))
        fresh *= np.sqrt(radii / np.vecdot(fresh, fresh))[:, None]
        redrawn[own, guided] += fresh @ root - steps[own]
    return log_ratio, redrawn


class _Null:
    """The likelihood with the null values put in, over the larger model's latent space."""

    def __init__(self, fit: Posterior, null: Mapping[str, float]) -> None:
        problem, self.null = fit.require_problem(), null
        prior = problem.prior
        self.vectors = [name for name in null if prior.priors[name].size]
        if any(prior.has_children(name) or name in prior.constrained for name in self.vectors):
            raise OptionError("A vector that other priors or constraints name cannot be tested.")
        scalars = {name: value for name, value in null.items() if name not in self.vectors}
        low, high = map(prior.unflatten, prior.bounds(take_sets(fit.values, slice(1))))
        # A hyperparameter on its wall, such as a width of zero, is approached from inside.
        for name in filter(prior.has_children, scalars):
            inward = int(null[name] == low[name][0]) - int(null[name] == high[name][0])
            scalars[name] += 1e-9 * inward * float(np.median(abs(fit.samples[name] - null[name])))
        self.evaluator = Evaluator(problem.with_priors(scalars))
        self.kept = ~problem.latent_mask(tuple(scalars))

    def __call__(self, latent: Array) -> Array:
        values = self.evaluator.prior.from_latent(latent[:, self.kept])
        values |= {name: np.full_like(values[name], self.null[name]) for name in self.vectors}
        found = self.evaluator.log_likelihood(values)
        return np.where(found < np.inf, found, -np.inf)

    def idle(self, problem: Problem, points: Array, rng: np.random.Generator) -> Array:
        """The coordinates that no longer matter, such as the position of a peak of no height."""
        prior, before, names = problem.prior, self(points), []
        for name in prior.free:
            moved = np.where(
                problem.latent_mask((name,)), rng.standard_normal(points.shape), points
            )
            if name in self.null or np.allclose(self(moved), before, rtol=0, atol=1e-6):
                names.append(name)
        return problem.latent_mask(tuple(names))


def savage_dickey(fit: Posterior, null: Mapping[str, Any], seed: Seed) -> SavageDickey:
    """See `Fit.savage_dickey`."""
    terrain, problem = terrain_of(fit), fit.require_problem()
    prior, null, rng = problem.prior, checked_null(problem, null), generator(fit, seed)
    used, at_null = slice(1000 if fit.options.expensive else None), _Null(fit, null)
    latent = terrain.latent[used]
    guided = problem.latent_mask(tuple(null))
    if not prior.constraints:
        guided = at_null.idle(problem, latent[:3], rng)

    def distances(points: Array) -> Array:
        values = prior.from_latent(points)
        return np.column_stack([values[name] - value for name, value in null.items()])

    # Sliding keeps volumes only if θ does not move with the coordinates that slide.
    own, sliding = distances(latent), ~guided & (not any(map(prior.parents, null)))
    slid = latent - _slides(latent, own, own) * sliding
    log_guide, redrawn = _guide(slid, guided, rng)
    log_terms = log_guide + (at_null(slid) - terrain.log_likelihood[used])
    log_terms += 0.5 * (latent**2 - slid**2).sum(axis=1)
    if not (log_terms > -np.inf).any():
        raise OptionError(f"The likelihood is zero or NaN at {describe_null(null)}.")
    weights, (k,) = special.softmax(log_terms), smooth(log_terms[:, None])[1]
    squares, draws = weights @ weights * len(weights), min(effective_draws(fit), len(weights))
    # The part of q that lies where the posterior is zero has no draws to stand for it.
    redrawn += _slides(latent, own, distances(redrawn)) * sliding
    possible = Evaluator(problem).log_likelihood(prior.from_latent(redrawn)) > -1e100
    covered = float(np.clip(weights @ possible, 1e-300, 1))
    log_b = log_sum(log_terms) - np.log(len(weights) * covered)
    log_b += prior.log_mass - at_null.evaluator.prior.log_mass
    warnings = inherited_doubts(fit)
    if draws / squares < LEAST_EFFECTIVE or (k > FAILED and squares > 2):
        warnings.append(
            "The ratio is not reliable: too few draws resemble the fit with the null values. "
            "Quote the Bayes factor from the two models' evidences instead."
        )
    places = [i for name in null for i in range(len(prior.labels))[prior.flat_slices[name]]]
    stages = {"prior": prior.sample(4000, rng), "posterior": fit.values}
    shown = {
        stage: {
            prior.labels[i]: prior.flatten(sets)[:, i].copy() for i in places[:SHOWN_PARAMETERS]
        }
        for stage, sets in stages.items()
    }
    # The scatter of heavy-tailed terms understates the error of their mean.
    error = float(np.sqrt(max(squares / covered - 1, 0) / draws) * (1 + (k > DOUBTFUL)))
    return SavageDickey(null, float(log_b), error, shown, not warnings, None, warnings)
