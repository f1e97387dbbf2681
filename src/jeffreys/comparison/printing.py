"""A comparison in words and tables."""

import numpy as np
from scipy import special

from jeffreys.comparison.ranking import Ranking, named_warnings
from jeffreys.comparison.scale import THRESHOLDS
from jeffreys.display import Block, Caution, Fixed, Measured, Table, format_number

VISIBLE = 0.1  # a range of probability


def _factor(log_value: float) -> str:
    if abs(log_value) < 700:
        return format_number(float(np.exp(log_value)), 3)
    return f"1e{log_value / np.log(10):.0f}"


def _least_lead(ranking: Ranking, first: str, second: str) -> float:
    return ranking.log_bayes_factor(first, second) - 2 * ranking.emulation_error(first, second)


def nearest_rival(ranking: Ranking) -> str:
    """The model of second highest evidence, unless its emulator's error puts another closer."""
    first, *rivals = ranking.by_evidence
    return min(rivals, key=lambda rival: _least_lead(ranking, first, rival))


def _is_in_doubt(ranking: Ranking, first: str, second: str) -> bool:
    """Whether emulation is rough enough to have made a lead out of none, or to have hidden one."""
    is_rough = 2 * ranking.emulation_error(first, second) > THRESHOLDS[0]
    return is_rough and _least_lead(ranking, first, second) < THRESHOLDS[0]


def emulation_remarks(ranking: Ranking) -> list[str]:
    """The range of the probabilities, if emulation moves them visibly."""
    first, *rivals = ranking.order
    log_odds = np.array([ranking.odds(rival, first).log_posterior for rival in rivals])
    errors = np.array([ranking.emulation_error(rival, first) for rival in rivals])
    low, high = (special.softmax([0, *(log_odds + way * errors)])[0] for way in (2, -2))
    if high - low < VISIBLE:
        return []
    return [
        f"Within two errors of emulation, the probability of {first} lies anywhere from "
        f"{format_number(low, 2)} to {format_number(high, 2)}."
    ]


def verdict(ranking: Ranking) -> str:
    """What the evidence says, in a sentence or two."""
    if doubtful := [name for name, fit in ranking.fits.items() if not fit.reliable]:
        return f"No verdict: the evidence of {', '.join(doubtful)} is not reliable."
    first, *rivals = ranking.by_evidence
    if not rivals:
        return f"No verdict: {first} has no rival."
    second = nearest_rival(ranking)
    log_b, word = ranking.log_bayes_factor(first, second), ranking.strength(first, second)
    size = f"ln B = {Measured(log_b, ranking.log_bayes_factor_error(first, second))}"
    if _is_in_doubt(ranking, first, second):
        return (
            f"No verdict: the lead of {first} over {second} ({size}) may come from the error of "
            "emulation. More runs of the simulator, near the posteriors, would tell."
        )
    size += f", a Bayes factor of {_factor(log_b)}"
    if word == "inconclusive":
        text = f"The evidence between {first} and {second} is inconclusive ({size})."
    else:
        text = f"The evidence for {first} over {second} is {word} ({size})."
    if ranking.best != first:
        text += f" With the prior odds, {ranking.best} is the most probable."
    if ranking[ranking.best].fits_poorly:
        text += f" But {ranking.best} itself fits the data poorly, so it is only the least bad."
    return text


def _differences(values: list[float | None]) -> list[Fixed | None]:
    least = min((value for value in values if value is not None), default=0.0)
    return [None if value is None else Fixed(value - least) for value in values]


def ranking_table(ranking: Ranking) -> Table:
    """Every model, the most probable first."""
    names, top = ranking.order, ranking.by_evidence[0]
    fits = [ranking[name] for name in names]
    tests = [fit.best.goodness if fit.best else None for fit in fits]
    odds = [ranking.odds(name, top) for name in names]
    uneven = any(one.log_prior for one in odds)
    columns: dict[str, list] = {
        "model": names,
        "k": [fit.problem.n_parameters if fit.problem else None for fit in fits],
        "ln Z": [Measured(fit.log_z, fit.log_z_error) for fit in fits],
        "ln B": [
            Measured(ranking.log_bayes_factor(name, top), ranking.log_bayes_factor_error(name, top))
            for name in names
        ],
        "against": [
            ranking.strength(name, top) if name != top and ranking.reliable else None
            for name in names
        ],
        "prior odds": [_factor(one.log_prior) if uneven else None for one in odds],
        "odds": [_factor(one.log_posterior) for one in odds],
        "probability": [format_number(ranking.probabilities[name], 3) for name in names],
        "ΔAIC": _differences([fit.aic for fit in fits]),
        "ΔBIC": _differences([fit.bic for fit in fits]),
        "χ²/dof": [f"{Fixed(t.statistic or 0, 1)}/{t.dof}" if t and t.dof else None for t in tests],
        "p-value": [format_number(test.p_value, 3) if test else None for test in tests],
    }
    notes = [f"ln B and the posterior odds are relative to {top}."]
    notes[0] += "" if uneven else " The prior odds are even."
    if any(
        ranking.emulation_error(name, top) > ranking.sampling_error(name, top) for name in names
    ):
        notes.append("The error of ln B includes that of emulation. The error of ln Z does not.")
    notes += [f"{n}: {t}." for n, t in zip(names, tests, strict=True) if t and t.one_sided]
    if any(test and test.test == "runs" for test in tests):
        notes.append("With a fitted scatter, the p-value is that of runs in the residuals' signs.")
    return _table(columns, notes)


def _table(columns: dict[str, list], notes: list[str], title: str = "") -> Table:
    """Without the columns that are empty."""
    filled = {head: cells for head, cells in columns.items() if any(c is not None for c in cells)}
    rows = [list(row) for row in zip(*filled.values(), strict=True)]
    return Table(list(filled), rows, title=title, notes=notes)


def _fixed(value: float | None) -> Fixed | None:
    return None if value is None or np.isnan(value) else Fixed(value)


def approximations_table(ranking: Ranking) -> Table:
    """The best fit, Laplace's evidence and the information criteria, beside the true ln Z."""
    fits = {name: ranking[name] for name in ranking.order}
    bests, laplaces = [f.best for f in fits.values()], [f.laplace for f in fits.values()]
    columns: dict[str, list] = {
        "model": list(fits),
        "best ln L": [best and Fixed(best.log_likelihood) for best in bests],
        "+ ln Occam": [one and _fixed(one.log_occam_factor) for one in laplaces],
        "= Laplace ln Z": [one and _fixed(one.log_z) for one in laplaces],
        "true ln Z": [Fixed(fit.log_z) for fit in fits.values()],
        "AIC": [_fixed(fit.aic) for fit in fits.values()],
        "AICc": [_fixed(fit.aicc) for fit in fits.values()],
        "BIC": [_fixed(fit.bic) for fit in fits.values()],
    }
    doubts = {name: one.warnings if one else [] for name, one in zip(fits, laplaces, strict=True)}
    return _table(columns, named_warnings(doubts), "The usual approximations")


def _odds(ranking: Ranking) -> list[Block]:
    first, second = ranking.order[:2]
    odds = ranking.odds(first, second)
    if odds.log_fit_ratio is None or odds.log_occam_factor is None:
        return []
    return [
        f"Posterior odds of {first} over {second}: {_factor(odds.log_posterior)} = "
        f"prior odds {_factor(odds.log_prior)} × fit ratio {_factor(odds.log_fit_ratio)} × "
        f"Occam factor {_factor(odds.log_occam_factor)}"
    ]


def describe_ranking(ranking: Ranking, warnings: list[str]) -> list[Block]:
    """What `print` shows."""
    headline = verdict(ranking) if ranking.reliable else Caution(verdict(ranking))
    odds = _odds(ranking) if len(ranking) > 1 and ranking.reliable else []
    known = any(fit.best for fit in ranking.fits.values())
    approximations = [approximations_table(ranking)] if known else []
    return [headline, ranking_table(ranking), *odds, *approximations, *map(Caution, warnings)]
