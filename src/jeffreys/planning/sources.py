"""From a fit, a model or a mixture to a `Belief`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from jeffreys.arrays import Array
from jeffreys.data import Inputs
from jeffreys.errors import OptionError, did_you_mean
from jeffreys.fitting import Fit
from jeffreys.fitting.evaluator import Evaluator
from jeffreys.models import Model
from jeffreys.planning.beliefs import Belief
from jeffreys.planning.candidates import Candidates
from jeffreys.planning.emulators import by_name
from jeffreys.planning.observing import Observer, TableObserver
from jeffreys.planning.quadrature import NODES
from jeffreys.planning.space import Space

MOST_WORK = 1.2e8  # cells. It limits the draws where errors are correlated or not Gaussian
LEAST_DRAWS = 4000
PREDICTION = "prediction"


@dataclass(frozen=True)
class Question:
    """What is asked of a source.

    `mentioned` are the quantities that the user has named. Unless it says to `insist`, fewer
    `draws` are taken where each costs much.
    """

    candidates: Candidates
    targets: Inputs | None
    mentioned: Sequence[str]
    dataset: str | None
    draws: int
    insist: bool

    @property
    def prediction_names(self) -> list[str]:
        size = self.targets.size if self.targets else 0
        return [PREDICTION + f"[{i}]" * (size > 1) for i in range(size)]


def columns_named(names: Sequence[str], wanted: Iterable[str]) -> Array:
    """Where the wanted quantities are. A vector's name stands for all its elements."""
    found: list[int] = []
    for name in wanted:
        own = [i for i, label in enumerate(names) if name in (label, label.partition("[")[0])]
        if not own:
            raise OptionError(f"There is no free parameter {name!r}. {did_you_mean(name, names)}")
        found += own
    return np.array(list(dict.fromkeys(found)), int)


def _distinct(rows: Array, most: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Up to `most` of the distinct rows, in random order, with the share of their copies."""
    _, first, copies = np.unique(
        rows @ rng.standard_normal(rows.shape[1:]), return_index=True, return_counts=True
    )
    kept = rng.permutation(len(first))[:most]
    return first[kept], copies[kept] / copies[kept].sum()


def from_model(source: Fit | Model, question: Question, rng: np.random.Generator) -> Belief:
    """The posterior of a fit, or the prior of a model."""
    fit = source if isinstance(source, Fit) else None
    if isinstance(source, Fit):
        problem = source.require_problem()
        part = problem.part(question.dataset)
        model, data, prior, derived = part.model, part.data, problem.prior, problem.derived
        example = {name: column[:1] for name, column in source.values.items()}
    else:
        model, data, prior, derived = source, None, source.prior, source.derived
        example = prior.sample(1, rng)
    observer = Observer(*by_name(model, data, question.candidates, question.targets), example)
    count = question.draws
    if not question.insist and (observer.dense or not observer.plain):
        size = len(question.candidates)
        work = NODES * size + (16 * observer.cells(size, apart=True) if observer.dense else size)
        count = min(count, max(LEAST_DRAWS, int(MOST_WORK / work)))

    if fit and fit.terrain and prior.dim:
        terrain = fit.terrain
        rows, weights = _distinct(terrain.latent, count, rng)
        latent, modes = terrain.latent[rows], terrain.mode_of_draw[rows]
        known: tuple[Any, ...] = (terrain.log_likelihood[rows], Evaluator(problem))
        known, ess = (*known, fit.log_z, fit.log_z_error), fit.ess
    else:
        latent = np.empty((0 if prior.dim else count, prior.dim))
        while len(latent) < count:
            fresh = rng.standard_normal((count, prior.dim))
            latent = np.concatenate([latent, fresh[prior.allowed(prior.from_latent(fresh))]])
        latent, weights, modes = latent[:count], np.full(count, 1 / count), np.zeros(count, int)
        known, ess = (np.zeros(count),), count
    points = np.hstack([latent, rng.standard_normal((len(latent), observer.hidden))])
    space = Space(prior, points, modes, *known)
    if count > 2 * len(space.points):
        before = weights @ weights
        space, weights = space.topped_up(weights, count - len(space.points), rng)
        ess *= before / (weights @ weights)
    derived = {name: how for name, how in derived.items() if name in question.mentioned}
    names = [*prior.labels, *derived, *question.prediction_names]
    return Belief(observer, space.draws(slice(None)), weights, ess, names, space, derived)


def from_predictions(source: Any, question: Question, rng: np.random.Generator) -> Belief:
    """Anything whose ``predict(x).samples`` are joint draws of the true values."""
    candidates, targets = question.candidates, question.targets
    if not candidates.adjustable and candidates.cov is None:
        raise OptionError("A new measurement's error is unknown. Give sigma=.")
    if candidates.sigma_x is not None:
        raise OptionError(
            "Errors in x need one model's curve. Design for one model's fit, or give sigma_x=0 and "
            "add their effect to sigma."
        )
    for name in candidates.settings:
        raise OptionError(f"There is no option {name!r} here: the noise is taken as Gaussian.")
    inputs = candidates.inputs if targets is None else candidates.inputs.joined(targets)
    options = {} if question.dataset is None else {"dataset": question.dataset}
    samples = source.predict(inputs, seed=rng, **options).samples
    if not np.isfinite(samples).all():
        point = np.isfinite(samples).all(axis=0).argmin()
        raise OptionError(f"There is no prediction for point {point} (from 0). Leave it out.")
    rows, weights = _distinct(samples, question.draws, rng)
    observer = TableObserver(samples[rows], candidates)
    values = {"row": np.arange(len(rows))}
    return Belief(observer, values, weights, len(samples), question.prediction_names)
