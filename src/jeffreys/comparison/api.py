"""`compare`."""

import dataclasses
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from jeffreys.arguments import fixed_seed
from jeffreys.comparison.ranking import require_same_data
from jeffreys.comparison.result import Comparison
from jeffreys.data import Data
from jeffreys.errors import ComparisonError, did_you_mean, naming_model
from jeffreys.fitting import Fit
from jeffreys.fitting.checkpoint import file_for
from jeffreys.fitting.evaluator import Evaluator
from jeffreys.fitting.options import Options
from jeffreys.fitting.problem import Problem
from jeffreys.fitting.solve import solve
from jeffreys.models import Model


def checked_odds(prior_odds: Mapping[str, float], names: list[str]) -> dict[str, float]:
    """A user's prior odds, which must be positive and name the models."""
    for name, odds in prior_odds.items():
        if name not in names:
            hint = did_you_mean(str(name), names)
            raise ComparisonError(f"prior_odds names {name!r}, which is not a model. {hint}")
        if not isinstance(odds, Real) or not 0 < odds < np.inf:
            raise ComparisonError(
                f"The prior odds of {name!r} are {odds!r}. Give a positive number."
            )
    return {name: float(odds) for name, odds in prior_odds.items()}


def compare(
    models: Mapping[str, Model | Mapping[str, Model] | Fit],
    data: Data | Mapping[str, Data] | None = None,
    *,
    prior_odds: Mapping[str, float] | None = None,
    **options: Any,
) -> Comparison:
    """Fit rival models to the same data, and weigh them by their evidence.

    Args:
        models: By name: a model, a dict of models for a joint fit, or a finished result.
        data: The data, or a dict of data sets. Finished results need none.
        prior_odds: Relative odds by name. A model that is not listed has odds of one.
        options: As for `fit`. The limits apply to each model.
    """
    if not isinstance(models, Mapping) or not models or not all(isinstance(n, str) for n in models):
        raise ComparisonError("Give the models by name: compare({'line': line, ...}, data).")
    odds, settings = checked_odds(prior_odds or {}, list(models)), Options().replaced(options)
    if settings.seed is not None or settings.checkpoint is None:
        settings = dataclasses.replace(settings, seed=fixed_seed(settings.seed))
    fits = {name: fit for name, fit in models.items() if isinstance(fit, Fit)}
    problems = {}
    for name, model in models.items():
        if not isinstance(model, Fit):
            if data is None:
                raise ComparisonError(f"{name!r} is not a finished fit, so compare needs the data.")
            with naming_model(name):
                problems[name] = Problem.of(model, data)
                if not problems[name].runs_user_code:
                    Evaluator(problems[name])  # a misspelt name shows now, not after the other fits
    for name, problem in problems.items():
        with naming_model(name):
            own = dataclasses.replace(settings, checkpoint=file_for(name, settings.checkpoint))
            fits[name] = Fit.of(solve(problem, own))
    require_same_data(fits)
    return Comparison({name: fits[name] for name in models}, odds)
