"""The sections that call the model again: prior sensitivity and the checks."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from jeffreys.comparison import Comparison
from jeffreys.comparison.loo import LooRanking
from jeffreys.comparison.predictive import PredictiveChecks
from jeffreys.comparison.sensitivity import VerdictSensitivity
from jeffreys.display import Caution
from jeffreys.emulation import Emulator
from jeffreys.errors import JeffreysError
from jeffreys.fitting import Fit
from jeffreys.fitting.checks import Loo, PredictiveCheck, PriorSensitivity
from jeffreys.report.page import Heading, Section

# What the default allows, so that a report costs a few fits and not dozens.
MOST_PRIORS = 4
MOST_REFITS = 2
MOST_CELLS = 5 * 10**8  # priors varied × calls × rows, summed over the fits
ROWS_A_RUN = 50  # what each of an emulator's runs adds to the cost of a refit's calls
NOT_RUN = "The checks and the prior sensitivity were not run."
QUICK = "This is the quick scan, which passes over walls that would cut off the posterior."

type Keeper = Callable[[str, Callable[[], Any]], Any]

_OF_ONE = PriorSensitivity, PredictiveCheck, Loo
_OF_RIVALS = VerdictSensitivity, PredictiveChecks, LooRanking


def run(
    result: Comparison | Fit,
    given: Sequence[Any],
    seed: int | None,
    checks: bool | None,
    keep: Keeper = lambda _, step: step(),
) -> list[Section]:
    """The sections. A check that is among those `given` to the report is not run again.

    `keep` runs each check, under a name, and may hand back an earlier result in its place.
    """
    fits = [result[name] for name in result.order] if isinstance(result, Comparison) else [result]
    subject = result if len(fits) > 1 else fits[0]
    kinds = _OF_RIVALS if len(fits) > 1 else _OF_ONE
    sensitivity, predictive, loo = (not any(isinstance(g, kind) for g in given) for kind in kinds)
    if checks is False or (checks is None and any(fit.options.expensive for fit in fits)):
        none = sensitivity and predictive and loo
        return [Section("Checks", NOT_RUN)] * none
    problems = [fit.problem for fit in fits if fit.problem]
    if len(problems) < len(fits):
        return []
    priors, sections, items = [problem.prior for problem in problems], [], list[Any]()
    if sensitivity and any(p.dim for p in priors) and all(p.has_density for p in priors):
        found = _sensitivity(subject, fits, seed, bool(checks), keep)
        sections.append(Section("Prior sensitivity", *found))
    has_data = all(problem.parts for problem in problems)
    if has_data and predictive:
        items.append(Heading("Could the model have made these data?"))
        items.append(_attempt(keep, "predictive checks", lambda: subject.check(seed=seed)))
    if has_data and loo:
        items.append(Heading("How well is each point predicted from the others?"))
        items.append(_attempt(keep, "leave-one-out", partial(_loo, subject, seed, bool(checks))))
    return sections + [Section("Checks", *items)] * bool(items)


def doubts(shown: Sequence[Any]) -> list[Caution]:
    """What the checks on a page find that belongs beside its verdict."""
    checks = (item for item in shown if isinstance(item, PredictiveCheck | PredictiveChecks))
    if all(check.passed for check in checks):
        return []
    return [Caution("A fitted model does not reproduce the data: see the checks below.")]


def _loo(subject: Any, seed: int | None, full: bool) -> Any:
    """By default, rows are refitted only if the answer would not be reliable otherwise."""
    if full:
        return subject.loo(seed=seed)
    found = subject.loo(seed=seed, max_refits=0)
    return found if found.reliable else subject.loo(seed=seed, max_refits=MOST_REFITS)


def _sensitivity(
    subject: Any, fits: Sequence[Fit], seed: int | None, full: bool, keep: Keeper
) -> list[Any]:
    options = {} if seed is None else {"seed": seed}
    if full:
        return [_attempt(keep, "prior sensitivity", lambda: subject.prior_sensitivity(**options))]
    rest = "prior_sensitivity(), or a report with checks=True, tries every prior and width."
    cells = sum(fit.calls * _rows(fit) for fit in fits)
    if not (count := min(MOST_PRIORS, MOST_CELLS // (cells + 1))):
        return [f"This was not run, since each refit would take long. {rest}"]
    names = _deciding(fits)
    # A prior that all the rivals share nearly cancels, and costs a refit of each of them.
    problems = [fit.require_problem() for fit in fits]
    own = [name for name in names if not all(name in p.prior.free for p in problems)]
    varied = (own if own and any(p.runs_user_code for p in problems) else names)[:count]
    scan = partial(subject.prior_sensitivity, varied, quick=True, **options)
    left = len(names) - len(varied)
    said = [QUICK, *[f"Priors not varied here: {left}."] * (left > 0), rest]
    return [_attempt(keep, "prior sensitivity", scan), " ".join(said)]


def _rows(fit: Fit) -> int:
    """A log-likelihood of the user's own is taken to cost as much as a thousand rows."""
    parts = fit.require_problem().parts.values()
    predictors = [part.model.predictor for part in parts]
    runs = sum(len(one.runs) for one in predictors if isinstance(one, Emulator))
    return sum(len(part.data) for part in parts) + ROWS_A_RUN * runs or 1000


def _deciding(fits: Sequence[Fit]) -> list[str]:
    """The free parameters: first those that only one of the two leading models has."""
    free = [fit.require_problem().prior.free for fit in fits]
    names = dict.fromkeys(name for own in free for name in own)
    leaders = {name: sum(name in own for own in free[:2]) for name in names}
    return sorted(names, key=lambda name: (leaders[name] == 0, leaders[name]))


def _attempt(keep: Keeper, name: str, step: Callable[[], Any]) -> Any:
    """The step's result, or why there is none. The rest of the report still stands."""
    try:
        return keep(name, step)
    except JeffreysError as error:
        return Caution(f"This could not be run. {error}")
