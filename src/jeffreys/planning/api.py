"""`design`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from numbers import Real
from typing import Any

import numpy as np

from jeffreys.arguments import fixed_seed, whole_number
from jeffreys.arrays import Array, Seed
from jeffreys.data.units import with_unit
from jeffreys.errors import OptionError
from jeffreys.models.positions import REACH, moved
from jeffreys.planning import needs, offers, sources
from jeffreys.planning.beliefs import Belief
from jeffreys.planning.candidates import Candidates
from jeffreys.planning.outline import outline_of
from jeffreys.planning.preparing import prepare
from jeffreys.planning.remarks import doubts_about, remarks_on
from jeffreys.planning.result import Plan
from jeffreys.planning.search import Limits
from jeffreys.planning.start import Start
from jeffreys.planning.verdicts import verdict_of

DRAWS, DRAWS_IF_EXPENSIVE, LEAST_DRAWS = 16384, 2048, 512


def design(
    source: Any,
    candidates: Any = None,
    sigma: Any = None,
    *,
    between: tuple[float, float] | None = None,
    cov: Any = None,
    sigma_low: Any = None,
    sigma_high: Any = None,
    sigma_x: Any = None,
    detection_limit: Any = None,
    saturation: Any = None,
    cost: Any = 1.0,
    n: int | None = None,
    budget: float | None = None,
    repeats: bool = True,
    parameters: str | Sequence[str] | None = None,
    prediction_at: Any = None,
    reach: Mapping[str, float] | float | None = None,
    dataset: str | None = None,
    draws: int | None = None,
    seed: Seed = None,
    **settings: Any,
) -> Plan:
    """Choose what to measure next, by expected information gain, and forecast what it will buy.

    Args:
        source: A fit, a mixture, or a model with only its prior. Or a comparison, or a dict of
            models, and then the goal is to learn which is right.
        candidates: The x that could be measured. By default, the data's own points or observables.
        sigma: The error of one measurement: a number, one for each candidate, or a column.
        between: In place of `candidates`, a range of x, which is divided into 200 steps.
        cov: The covariance of the systematic errors, which candidates and their repeats share.
        sigma_low, sigma_high: Asymmetric errors, in place of `sigma`.
        sigma_x: How far the true x scatters about the one that is chosen.
        detection_limit, saturation: A result below the first is reported only as an upper limit,
            and one above the second as a lower limit.
        cost: Of one measurement: a number, one for each candidate, or a column.
        n, budget: The most measurements, and the most that they may cost. By default n is 1.
        repeats: Whether a candidate may be measured more than once.
        parameters: Make these the goal, and the rest nuisance. Derived quantities may be named.
        prediction_at: Make the true value at these x the goal.
        reach: Error bars to reach, by name ("prediction" for that goal), or the chance of a strong
            verdict. With no `n` or `budget`, the plan is the smallest that reaches it.
        dataset: Which data set the new measurements join, in a joint fit.
        draws: How many parameter sets to use. By default, enough for errors of about 0.01 nats.
        settings: The new measurements' noise settings, such as `exposure` or `trials`.
    """
    seed = fixed_seed(seed)
    rng = np.random.default_rng(seed)
    start = Start.of(source, dataset, averaged=prediction_at is not None)
    if candidates is None and between is None and start.data is None:
        candidates = start.own_points
    said = {"sigma": sigma, "cov": cov, "sigma_low": sigma_low, "sigma_high": sigma_high}
    said |= {"sigma_x": sigma_x, "detection_limit": detection_limit, "saturation": saturation}
    offered = offers.offered(candidates, between, start.data, said | {"cost": cost}, settings)
    kept = _within_range(start, offered)
    usable = offered if len(kept) == len(offered) else offered.take(kept)
    limits = _limits(usable, n, budget, repeats)
    wanted = None if reach is None else needs.Reach.of(reach, start.rivals)
    named = [parameters] if isinstance(parameters, str) else parameters
    if named is not None and (not len(named) or start.rivals):
        raise OptionError(
            "parameters= names one or more parameters of one model. For rivals, pick one model's "
            "fit, as in design(ranking[name], ...)."
        )
    named = [*(named or []), *[sources.PREDICTION] * (prediction_at is not None)]
    mentioned = list(wanted.errors) if wanted else []
    targets = None if prediction_at is None else offers.as_inputs(prediction_at, start.data)
    question = sources.Question(
        usable, targets, [*named, *mentioned], dataset, *_draws(draws, start)
    )
    planner = prepare(start, question, named or mentioned, rng)
    beliefs = planner.beliefs

    fewest = needs.fewest(planner, wanted, start.log_z, limits) if wanted else None
    free = n is None and budget is None
    counts = fewest if free and fewest is not None and fewest.any() else planner.choose(limits)
    forecast, needed = planner.appraise(counts), None
    if wanted:
        points = None if fewest is None else int(fewest.sum())
        factor = needs.loosest(planner, wanted, start.log_z, counts)
        needed = needs.Needed(str(wanted), points, factor, needs.most_points(planner, limits))

    gains = np.full((2, len(offered)), np.nan)
    gains[:, kept] = _without_dust(planner.singles)
    names, flagged = list(start.members), np.setdiff1d(np.arange(len(offered)), kept)
    doubts = doubts_about(start, beliefs, forecast)
    outlines = [outline_of(belief, np.flatnonzero(counts), rng) for belief in beliefs]
    return Plan(
        goal=_in_words(start, named or mentioned),
        candidates=offered,
        gain=gains[0],
        gain_error=gains[1],
        chosen=kept.repeat(counts),
        total_gain=float(_without_dust(forecast.gain)),
        total_gain_error=float(_without_dust(forecast.gain_error)),
        errors_now=_by_name(names, beliefs, planner.errors),
        errors_after=_by_name(names, beliefs, forecast.errors),
        verdicts={
            names[true]: verdict_of(names, logs + start.log_z, true)
            for true, logs in enumerate(forecast.log_evidences)
        },
        probabilities=start.probabilities,
        needed=needed,
        flagged=flagged,
        exact=all(planner.exact),
        outlines={k: replace(o, rows=kept[o.rows]) for k, o in zip(names, outlines, strict=True)},
        y_label=_y_label(start),
        reliable=not doubts,
        warnings=[*doubts, *start.remarks, *remarks_on(start, offered, flagged, gains[0])],
        seed=seed,
    )


def _within_range(start: Start, offered: Candidates) -> Array:
    flagged = np.zeros(len(offered), bool)
    reached = [offered.inputs]
    if offered.sigma_x is not None:
        x, step = offered.inputs.column("x").ravel(), REACH * offered.sigma_x
        reached += [moved(offered.inputs, x - step), moved(offered.inputs, x + step)]
    for model, inputs in product(start.models, reached):
        flagged |= ~model.predictor.covers(inputs)
    for member in start.members.values():
        if hasattr(member, "covers"):
            flagged |= ~member.covers(offered.inputs)
    if flagged.all():
        raise OptionError(
            "Every candidate lies outside the range of the emulator or the mixture. Give some "
            "within it."
        )
    return np.flatnonzero(~flagged)


def _limits(candidates: Candidates, n: Any, budget: Any, repeats: bool) -> Limits:
    n = None if n is None else whole_number(n, "n")
    if budget is not None:
        if not isinstance(budget, Real) or not np.isfinite(float(budget)):
            raise OptionError(f"budget is {budget!r}. Give a number, in the units of cost.")
        if (cheapest := candidates.cost.min()) > float(budget) * (1 + 1e-12):
            raise OptionError(
                f"The budget, {budget:g}, is below the cheapest measurement, which costs "
                f"{cheapest:g}. Raise it."
            )
        if min(n or np.inf, float(budget) / cheapest) > 10 * needs.MOST_POOLED:
            raise OptionError("That is over a million measurements. Offer fewer, better ones.")
    # With only a covariance, a repeat would share the whole error and add nothing.
    repeats = repeats and (candidates.sigma is not None or candidates.cov is None)
    if not repeats and budget is None and (n or 1) > len(candidates):
        raise OptionError(
            f"n is {n}, but there are {len(candidates)} candidates and none can be repeated. "
            "Lower n, or allow repeats and give their own errors as sigma=."
        )
    points = float(n or (1 if budget is None else np.inf))
    return Limits(candidates.cost, points, np.inf if budget is None else float(budget), repeats)


def _by_name(models: list[str], beliefs: list[Belief], errors: list[Array]) -> dict[str, float]:
    return {
        f"{model}: {name}" if model else name: float(error)
        for model, belief, own in zip(models, beliefs, errors, strict=True)
        for name, error in zip(belief.names, own, strict=True)
    }


def _y_label(start: Start) -> str:
    name, unit = (start.data.y_name, start.data.y_unit) if start.data else (None, None)
    return with_unit(name or "y", unit)


def _draws(draws: Any, start: Start) -> tuple[int, bool]:
    """How many to take, and whether to insist on that."""
    if draws is None:
        return (DRAWS_IF_EXPENSIVE, True) if start.expensive else (DRAWS, False)
    return whole_number(draws, "draws", LEAST_DRAWS), True


def _without_dust(gains: Any) -> Array:
    """Gains that only rounding keeps from zero, made zero."""
    return np.where(np.abs(gains) < 1e-20, 0.0, gains)


def _in_words(start: Start, goal: list[str]) -> str:
    if start.rivals:
        return "which model is right"
    words = ("the prediction" if name == sources.PREDICTION else name for name in goal)
    return ", ".join(words) or ("all parameters" if start.models else "the true values")
