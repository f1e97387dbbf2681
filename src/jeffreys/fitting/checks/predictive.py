"""Prior and posterior predictive checks: would the model have produced data like these?"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from jeffreys import plots
from jeffreys.arrays import Array, Seed, Values, blocks, count_sets, quantiles, take_sets
from jeffreys.data.units import with_unit
from jeffreys.display import Block, Caution, Table, format_number
from jeffreys.errors import OptionError
from jeffreys.fitting.checks.diagnostic import Diagnostic, generator, inherited_doubts
from jeffreys.fitting.checks.statistics import (
    Measures,
    Statistics,
    of_normal_pulls,
    of_pulls,
    of_values,
)
from jeffreys.fitting.goodness import Goodness
from jeffreys.fitting.posterior import Posterior
from jeffreys.fitting.problem import Part
from jeffreys.fitting.sign_runs import orderings
from jeffreys.models import Likelihood
from jeffreys.noise import Distribution
from jeffreys.predictors.formula import FormulaPredictor

RARE = 0.005  # a p-value below this fails
DRAWS = (500, 2000)  # the fewest and the most data sets that are simulated
WORK = 1e7  # draws × rows, between those limits
SHOWN_ROWS = 400
LONG = 2000  # rows, beyond which the pulls' statistics follow known laws
PULL_WORK = 2e6  # draws × rows behind the statistics of a long table's own pulls
FEWEST_PULL_DRAWS = 16


@dataclass(frozen=True)
class Comparand:
    """One statistic: its median for the data and for simulated data, and the share more extreme."""

    observed: float
    simulated: float
    p_value: float


@dataclass(frozen=True)
class Envelope:
    """Some rows of a data set, and the 2.5, 16, 50, 84 and 97.5% points of their simulations."""

    x: Array
    y: Array
    x_label: str
    y_label: str
    prior: Array
    posterior: Array


@dataclass(eq=False)
class PredictiveCheck(Diagnostic):
    """Statistics of the data beside those of data simulated from the posterior and from the prior.

    `passed` is about the posterior and `goodness`, the classical test of the best fit.
    """

    posterior: dict[str, Comparand]
    prior: dict[str, Comparand]
    envelopes: dict[str, Envelope]
    simulations: int
    goodness: Goodness | None
    passed: bool
    warnings: list[str] = field(default_factory=list)
    prior_notes: list[str] = field(default_factory=list)

    @property
    def p_values(self) -> dict[str, float]:
        return {name: found.p_value for name, found in self.posterior.items()}

    @property
    def prior_p_values(self) -> dict[str, float]:
        return {name: found.p_value for name, found in self.prior.items()}

    def blocks(self) -> list[Block]:
        verdict = "The model could have produced these data."
        if not self.passed:
            verdict = Caution("The model fails: it would seldom produce data like these.")
        tables = [
            Table(
                ["statistic", "data", "simulated", "p-value"],
                [
                    [name, one.observed, one.simulated, format_number(one.p_value, 2)]
                    for name, one in found.items()
                ],
                title=f"{kind} predictive check, {self.simulations:,} simulated data sets",
                notes=self.prior_notes if found is self.prior else [],
            )
            for kind, found in (("Posterior", self.posterior), ("Prior", self.prior))
        ]
        classical = [f"Best fit: {self.goodness}."] if self.goodness else []
        return [verdict, *classical, *tables, *map(Caution, self.warnings)]

    def plot(self, *, ax: Any = None) -> plots.Figure:
        """The data on the 68% and 95% ranges of simulations, from the prior and the posterior."""
        panels = [
            plots.Panel(
                [plots.Curve(one.x, q[2], [(q[0], q[4]), (q[1], q[3])], joined=False)],
                [plots.Points(one.x, one.y)],
                x_label=one.x_label,
                y_label=one.y_label,
                title=f"{name}: " * (len(self.envelopes) > 1) + f"simulated from the {kind}",
            )
            for name, one in self.envelopes.items()
            for kind, q in (("prior", one.prior), ("posterior", one.posterior))
        ]
        return plots.plot_panels(panels, ax=ax)


def _simulations(
    term: Likelihood, values: Values, count: int, rng: np.random.Generator
) -> Iterator[tuple[Distribution, Array]]:
    """Blocks of about `count` data sets in all, (repeats, sets, rows)."""
    for distribution in term.distributions(values):
        for repeats in blocks(max(1, count // count_sets(values)), distribution.mean.size):
            drawn = [distribution.sample(rng) for _ in range(repeats.start, repeats.stop)]
            yield distribution, np.array(drawn)


def _compare(
    simulations: Iterator[tuple[Distribution, Array]],
    y: Array,
    measures: list[tuple[Measures, bool]],
    shown: Array,
) -> tuple[dict[str, Comparand], Array]:
    """Each statistic, two-sided if so marked; and the quantiles of the shown rows."""
    pairs: dict[tuple[str, bool], list[Array]] = {}
    kept = []
    for distribution, simulated in simulations:
        kept.append(simulated[..., shown].reshape(-1, len(shown)))
        for measure, two_sided in measures:
            observed = measure(distribution, y)
            for name, values in measure(distribution, simulated).items():
                pair = np.reshape(np.broadcast_arrays(observed[name], values), (2, -1))
                pairs.setdefault((name, two_sided), []).append(pair)
    found = {}
    for (name, two_sided), parts in pairs.items():
        ours, theirs = np.hstack(parts)
        found[name] = _comparand(ours, theirs, two_sided)
    return found, quantiles(np.concatenate(kept), [0.025, 0.16, 0.5, 0.84, 0.975])


def _comparand(ours: Array, theirs: Array, two_sided: bool) -> Comparand:
    above, below = ((1 + side.sum()) / (1 + len(ours)) for side in (theirs >= ours, theirs <= ours))
    chance = min(1.0, 2 * min(above, below)) if two_sided else above
    return Comparand(float(np.median(ours)), float(np.median(theirs)), float(chance))


def _pulls_of_long_table(
    term: Likelihood, values: Values, count: int, rng: np.random.Generator
) -> dict[str, Comparand]:
    """Every row counts, but only the data's own statistics are computed, and at few draws."""
    rows, orders = len(term.data), orderings(term.data, rng)
    values = take_sets(values, slice(max(FEWEST_PULL_DRAWS, int(PULL_WORK / rows))))
    measure = of_pulls(orders, rng)
    ours = [measure(one, term.data.y) for one in term.distributions(values)]
    return {
        name: _comparand(np.resize(np.hstack([one[name] for one in ours]), count), theirs, False)
        for name, theirs in of_normal_pulls(rows, orders, count, rng).items()
    }


def _is_long(term: Likelihood) -> bool:
    return len(term.data) > LONG and term.example.independent


def _simulated_rows(term: Likelihood, statistics: Statistics, rng: np.random.Generator) -> Array:
    """Of a long table, some at random, if no row's value can depend on the others."""
    by_row = isinstance(term.model.predictor, FormulaPredictor) and term.model.thread_safe
    if statistics or not (by_row and _is_long(term)):
        return np.arange(len(term.data))
    return np.sort(rng.choice(len(term.data), LONG, replace=False))


def _on_rows(term: Likelihood, rows: Array) -> Likelihood:
    if len(rows) == len(term.data):
        return term
    part = Part(term.model, term.data).take(rows)
    return Likelihood(part.model, part.data)


def _simulable(term: Likelihood, values: Values) -> Values:
    """Without the sets at which the model is undefined, or gives more counts than can be drawn."""
    largest = 1e15 if term.model.noise.discrete else 1e150
    usable = [
        (np.abs(one.mean) < largest).all(axis=1) & ~np.isnan(one.log_density(term.data.y))
        for one in term.distributions(values)
    ]
    return take_sets(values, np.concatenate(usable))


def _positions(term: Likelihood) -> tuple[Array, str]:
    x = term.data.x
    if isinstance(x, np.ndarray) and x.ndim == 1 and x.dtype.kind in "fiu":
        return x, with_unit(term.data.x_name or "x", term.data.x_unit)
    return np.arange(len(term.data)), "row"


def _listed(found: dict[str, Comparand]) -> str:
    return "; ".join(
        f"{name}, p = {one.p_value:.2g}" for name, one in found.items() if one.p_value < RARE
    )


def predictive_check(fit: Posterior, statistics: Statistics | None, seed: Seed) -> PredictiveCheck:
    """See `Fit.check`."""
    problem, statistics = fit.require_problem(), statistics or {}
    if not problem.parts:
        raise OptionError("A predictive check simulates data, so it needs a result of jf.fit.")
    if not isinstance(statistics, Mapping) or not all(map(callable, statistics.values())):
        raise OptionError("Give statistics by name, as functions of y: {'largest': np.max}.")
    rng = generator(fit, seed)
    wholes = {name: Likelihood(part.model, part.data) for name, part in problem.parts.items()}
    chosen = {name: _simulated_rows(whole, statistics, rng) for name, whole in wholes.items()}
    terms = {name: _on_rows(whole, chosen[name]) for name, whole in wholes.items()}
    rows = sum(len(term.data) for term in terms.values())
    count = DRAWS[0] if fit.options.expensive else int(np.clip(WORK / rows, *DRAWS))
    after, before = take_sets(fit.values, slice(count)), problem.prior.sample(count, rng)
    posterior, prior, envelopes = dict[str, Comparand](), dict[str, Comparand](), {}
    for name, term in terms.items():
        whole, y = wholes[name], term.data.y
        shown = np.sort(rng.permutation(len(y))[:SHOWN_ROWS])
        own = [] if _is_long(whole) else [(of_pulls(orderings(term.data, rng), rng), False)]
        own.append((of_values(statistics, standard=False), True))
        with np.errstate(all="ignore"):
            fitted, narrow = _compare(_simulations(term, after, count, rng), y, own, shown)
            if _is_long(whole):
                fitted = _pulls_of_long_table(whole, after, count, rng) | fitted
            simulations = _simulations(term, _simulable(term, before), count, rng)
            expected, wide = _compare(simulations, y, [(of_values(statistics, True), True)], shown)
        prefix = f"{name}: " * (len(problem.parts) > 1)
        posterior |= {prefix + statistic: one for statistic, one in fitted.items()}
        prior |= {prefix + statistic: one for statistic, one in expected.items()}
        x, x_label = _positions(whole)
        labels = x_label, with_unit(term.data.y_name or "y", term.data.y_unit)
        envelopes[name] = Envelope(x[chosen[name][shown]], y[shown], *labels, wide, narrow)

    warnings, goodness = inherited_doubts(fit), fit.best.goodness if fit.best else None
    if fit.fits_poorly:
        warnings.append(f"Even the best fit is poor: {goodness}.")
    if failures := _listed(posterior):
        warnings.append(f"The fitted model does not reproduce the data ({failures}).")
    if goodness and goodness.dof and goodness.p_value > 1 - RARE:
        warnings.append("The fit is too good for the errors: they may be overstated or correlated.")
    if problem.prior.dim and (surprises := _listed(prior)):
        warnings.append(
            f"Data like these are rare under the prior ({surprises}). It either disagrees with "
            "them or is far wider than they need, and the evidence pays for that."
        )
    passed = not failures and not fit.fits_poorly
    notes = [f"This uses {LONG:,} rows of a longer table, taken at random."] * (terms != wholes)
    return PredictiveCheck(posterior, prior, envelopes, count, goodness, passed, warnings, notes)
