"""The frequentist view: the likelihood-ratio test, and whether it agrees with the evidence."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import special

from jeffreys import plots
from jeffreys.arguments import whole_number
from jeffreys.arrays import Array, Seed, blocks
from jeffreys.comparison.nesting import Nesting, extra_parameters, find_nesting
from jeffreys.comparison.ranking import Ranking
from jeffreys.comparison.replicas import Replicas
from jeffreys.comparison.scale import THRESHOLDS, strength
from jeffreys.display import Block, Caution, Fixed, Measured, Table, format_number
from jeffreys.errors import ComparisonError
from jeffreys.fitting import Fit
from jeffreys.fitting.checks import Diagnostic
from jeffreys.fitting.checks.diagnostic import generator
from jeffreys.fitting.checks.savage_dickey import describe_null
from jeffreys.fitting.evaluator import Evaluator

LEVEL = 0.05
SIMULATIONS = 1000
LARGE_SAMPLE = 200  # observations, from which χ² serves for noise that is not known and normal
POOL = (300, 2000)  # the fewest and the most starting points of a search
WORK = 3e8  # simulations × rows × starting points, between those limits


@dataclass(eq=False)
class LikelihoodRatio(Diagnostic):
    """The test of the `simple` model against the `full` one.

    Attributes:
        statistic: 2 (ln L of the full model's best fit − ln L of the simple one's).
        p_value: The chance of so large a statistic if the simple model is true.
        simulated: The statistic on data simulated from the simple model; empty if χ² was used.
        nesting: How the one lies within the other; None if it was not found to.
        log_bayes_factor: Of the full model over the simple one.
    """

    simple: str
    full: str
    statistic: float
    p_value: float
    simulated: Array
    nesting: Nesting | None
    log_bayes_factor: float
    log_bayes_factor_error: float
    warnings: list[str] = field(default_factory=list)

    @property
    def p_value_error(self) -> float:
        """The error from the number of simulations."""
        count = len(self.simulated)
        return float(np.sqrt(self.p_value * (1 - self.p_value) / count)) if count else 0.0

    @property
    def is_limit(self) -> bool:
        """Whether no simulation reached the statistic, so that `p_value` is only an upper limit."""
        return len(self.simulated) > 0 and self.p_value * (len(self.simulated) + 1) < 1.5

    @property
    def sigma(self) -> float:
        """The p-value as a normal deviate: two-sided inside the prior, else one-sided."""
        sides = 2 if self.nesting and self.nesting.is_regular else 1
        if self.p_value < 1e-300:
            return float(np.sqrt(self.statistic))
        return max(0.0, -float(special.ndtri(self.p_value / sides)))

    def _calibration(self) -> str:
        nesting = self.nesting
        if nesting is None:
            reason = f"{self.simple} was not found to be a special case of {self.full}"
        elif not len(self.simulated):
            half = "half of " * (not nesting.is_regular)
            return f"{describe_null(nesting.null)}: p is {half}χ²'s with {nesting.dof} d.o.f."
        elif nesting.idle:
            reason = f"{describe_null(nesting.null)} leaves {', '.join(nesting.idle)} undetermined"
        else:
            reason = describe_null(nesting.null)
            reason += " is on a wall of the prior" if nesting.walled else " is tested"
        return f"{reason}; p is from {len(self.simulated):,} simulations of {self.simple}."

    def blocks(self) -> list[Block]:
        outcome = "rejects" if self.p_value < LEVEL else "does not reject"
        p_value: Any = format_number(self.p_value, 3)
        if len(self.simulated):
            p_value = Measured(self.p_value, self.p_value_error)
        sigma: Any = Fixed(self.sigma, 1)
        if self.is_limit:
            p_value, sigma = f"< {format_number(self.p_value, 1)}", f"> {sigma}"
        log_b = Measured(self.log_bayes_factor, self.log_bayes_factor_error)
        table = Table(
            ["2Δln L", "p-value", "σ", f"ln B for {self.full}"],
            [[Fixed(self.statistic), p_value, sigma, log_b]],
            notes=[self._calibration()],
        )
        verdict = f"At the {LEVEL:.0%} level the test {outcome} {self.simple} for {self.full}."
        return [verdict, table, *map(Caution, self.warnings)]

    def plot(self, *, ax: Any = None) -> plots.Figure:
        """The chance of exceeding each value of the statistic, with the data's marked."""
        figure, ax = plots.canvas(ax)
        if len(self.simulated):
            shares = np.arange(len(self.simulated), 0, -1) / len(self.simulated)
            ax.step(np.sort(self.simulated), shares, label="simulated", **plots.line_style(0))
        if self.nesting:
            grid = np.linspace(0, max(1.1 * self.statistic, 10 + 2 * self.nesting.dof), 200)
            tail, name = special.chdtrc(self.nesting.dof, grid), f"χ², {self.nesting.dof} d.o.f."
            ax.plot(grid, tail, label=name, **plots.line_style(1))
        ax.axvline(self.statistic, color=plots.INK, linewidth=1, label="the data")
        ax.set_yscale("log")
        ax.set_ylim(min(1e-3, max(self.p_value, 1e-12) / 3), 1.3)
        plots.label(ax, "2Δln L", f"chance of more, if {self.simple} is true")
        plots.legend(ax)
        return figure


def _disagreement(ranking: Ranking, simple: str, full: str, p_value: float) -> str | None:
    """What a test at the usual level and the evidence each say, if that differs."""
    log_b = ranking.log_bayes_factor(full, simple)
    word, rejected = strength(log_b, ranking.emulation_error(simple, full)), p_value < LEVEL
    if rejected == (log_b >= THRESHOLDS[0]):
        return None
    evidence = word if abs(log_b) < THRESHOLDS[0] else f"{word} for {full if log_b > 0 else simple}"
    why = "The test takes no account of how much of the prior fits."
    if not rejected:
        why = "The evidence rewards a prior that foretold the result; the test ignores priors."
    return (
        f"a likelihood-ratio test {'rejects' if rejected else 'does not reject'} {simple} at "
        f"{LEVEL:.0%} (p = {format_number(p_value, 2)}), but the evidence is {evidence}. {why}"
    )


def _statistic(simple: Fit, full: Fit) -> float:
    if simple.best is None or full.best is None:
        raise ComparisonError("The test needs both best fits: use results of jf.fit or jf.infer.")
    return 2 * (full.best.log_likelihood - simple.best.log_likelihood)


def frequentist_remarks(ranking: Ranking) -> list[str]:
    """A warning if the best two models are nested and a test disagrees with the evidence.

    The user's own functions are not called, so their nesting is judged by the parameters' names.
    """
    if len(ranking) < 2 or not ranking.reliable:
        return []
    simple, full = ranking.by_evidence[:2]
    if not extra_parameters(ranking[simple], ranking[full]):
        simple, full = full, simple
    extra = extra_parameters(ranking[simple], ranking[full])
    if not extra or not (ranking[simple].best and ranking[full].best):
        return []
    statistic, problem = _statistic(ranking[simple], ranking[full]), ranking[full].require_problem()
    p_value: float | None
    if problem.runs_user_code:
        dof = int(problem.latent_mask(extra).sum())
        p_value = float(special.chdtrc(dof, statistic)) if statistic >= 0 else None
        opening = f"If {simple} is a special case of {full}, the two views disagree: "
    else:
        nesting = find_nesting(ranking[simple], ranking[full])
        p_value = nesting.p_value(max(statistic, 0)) if nesting else None
        opening = "The two views disagree: "
    text = None if p_value is None else _disagreement(ranking, simple, full, p_value)
    return [f"{opening}{text} See likelihood_ratio()."] if text else []


def _simulate(
    simple: Fit, full: Fit, nesting: Nesting | None, count: int, rng: np.random.Generator
) -> Array:
    """The statistic for the data and then for `count` simulations, all by the same search."""
    small, large = Replicas(simple), Replicas(full)
    searching = nesting is None or bool(nesting.idle)
    size = int(np.clip(WORK / (count * large.cells), *POOL)) if searching else 16
    if nesting is None:
        anywhere = large.prior.flatten(large.prior.sample(size, rng))
        pool = rng.permutation(np.concatenate([large.best[None], large.draws[:size], anywhere]))[
            :size
        ]
    else:
        shared = simple.best.parameters if simple.best else {}
        pool = large.pool_around(nesting, shared, small.simulate(24, rng), size, rng)

    # Whole-number parameters do not climb, so each of their values needs a start of its own.
    starts = 16 if large.prior.discrete.any() else 4 if searching else 1

    def statistics(ys: list[Array]) -> Array:
        highest = large.maxima(ys, pool, min(len(pool), starts))
        return 2 * (highest - small.maxima(ys, small.best[None]))

    found = [statistics([term.data.y[None] for term in small.terms])]
    for block in blocks(count, (small.cells + size) // 16):
        found.append(statistics(small.simulate(block.stop - block.start, rng)))
    values = np.concatenate(found)
    return values if nesting is None else np.where(values > 1e-3, values, 0)


def likelihood_ratio(
    ranking: Ranking,
    names: tuple[str, str],
    null: Mapping[str, float] | None,
    simulations: int | None,
    seed: Seed,
) -> LikelihoodRatio:
    """See `Comparison.likelihood_ratio`."""
    simple, full = (ranking[name] for name in names)
    statistic, problem = _statistic(simple, full), full.require_problem()
    nesting = find_nesting(simple, full, null)
    if nesting is None and null is not None:
        raise ComparisonError(
            f"{names[1]!r} with {describe_null(null)} is not {names[0]!r}. Check the values, that "
            "they lie within the priors, and that shared parameters have the same names."
        )
    statistic = max(statistic, 0.0) if nesting else statistic
    known = nesting.p_value(statistic) if nesting else None
    p_value, simulated = np.nan if known is None else known, np.empty(0)
    warnings = [f"The fit of {n} is not reliable." for n in names if not ranking[n].reliable]
    if not (problem.parts and simple.require_problem().parts):
        if known is None or simulations is not None:
            raise ComparisonError(
                "This test must be calibrated by simulating data, which needs results of jf.fit. "
                "If one model is the other with a parameter held, give null={name: value}."
            )
    elif simulations is not None or not (nesting and nesting.is_regular and _is_large(full)):
        count = whole_number(SIMULATIONS if simulations is None else simulations, "simulations", 20)
        found = _simulate(simple, full, nesting, count, generator(simple, seed))
        observed, simulated = found[0], found[1:]
        # Counts give ties, which must not be lost to rounding.
        p_value = (1 + int((simulated >= observed - 1e-3).sum())) / (1 + count)
        if statistic > observed + 0.5 and (simulated >= observed).any():
            warnings.append(
                f"The search made for each simulation reaches only 2Δln L = {observed:.1f} on the "
                "data themselves. The p-value is for that search, and may be too large."
            )
        statistic = max(statistic, float(observed))
    if not warnings and (text := _disagreement(ranking, *names, p_value)):
        warnings.append(f"The two views disagree: {text}")
    log_b = ranking.log_bayes_factor(*names[::-1]), ranking.log_bayes_factor_error(*names)
    return LikelihoodRatio(*names, statistic, p_value, simulated, nesting, *log_b, warnings)


def _is_large(fit: Fit) -> bool:
    problem = fit.require_problem()
    plenty = (problem.n_observations or 0) >= LARGE_SAMPLE * max(1, problem.n_parameters / 5)
    return plenty or Evaluator(problem).is_least_squares
