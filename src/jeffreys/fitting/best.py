"""The maximum of the likelihood within the priors' limits, with its usual errors."""

from dataclasses import dataclass

import numpy as np

from jeffreys.arrays import Array, Values
from jeffreys.covariance import triangular_root
from jeffreys.fitting.climbing import Terrain, along, by_label, climb, label_mask, stretch
from jeffreys.fitting.evaluator import Evaluator
from jeffreys.fitting.goodness import Goodness, goodness_of_fit
from jeffreys.fitting.linear import Linear
from jeffreys.optimise import curvature, jacobian
from jeffreys.priors import JointPrior


@dataclass(frozen=True)
class Best:
    """Maximum likelihood. Hyperparameters have no part in it.

    `errors` come from JᵀJ for the parameters of a Gaussian mean, and from the curvature of ln L for
    the others. They are infinite for a parameter that the data cannot pin down, and NaN where they
    could not be found. `chi2` is None unless the noise is Gaussian.
    """

    parameters: dict[str, float]
    errors: dict[str, float]
    log_likelihood: float
    chi2: float | None = None
    goodness: Goodness | None = None


def best_draw(evaluator: Evaluator, terrain: Terrain) -> Best:
    """The best of the draws, for a run that has no calls left."""
    prior, row = evaluator.prior, int(terrain.log_likelihood.argmax())
    point = prior.flatten(prior.from_latent(terrain.latent[[row]]))[0]
    used = label_mask(prior, evaluator.problem.parameters)
    unknown = by_label(prior, np.full(len(point), np.nan), used)
    return Best(by_label(prior, point, used), unknown, float(terrain.log_likelihood[row]))


def find_best(evaluator: Evaluator, terrain: Terrain, linear: Linear | None) -> Best:
    """Polish the best points that a run found."""
    prior, problem = evaluator.prior, evaluator.problem
    if linear is not None:
        latent, values = _climb(evaluator, terrain, linear)
        if not linear.inside(values)[0]:
            linear = None
    if linear is None:
        latent, values = _climb(evaluator, terrain, None)
    used = label_mask(prior, problem.parameters)
    chi2 = float((evaluator.residuals(values) ** 2).sum()) if evaluator.is_gaussian else None
    return Best(
        by_label(prior, prior.flatten(values)[0], used),
        by_label(prior, _errors(evaluator, terrain, latent, values, linear), used),
        float(evaluator.log_likelihood(values)[0]),
        chi2,
        goodness_of_fit(evaluator, values, chi2),
    )


def _climb(evaluator: Evaluator, terrain: Terrain, linear: Linear | None) -> tuple[Array, Values]:
    """Linear parameters, if there are any, are solved for at each step."""
    prior, problem = evaluator.prior, evaluator.problem
    moving = problem.latent_mask(problem.parameters) & ~prior.discrete

    def values_at(latent: Array) -> Values:
        values = prior.from_latent(latent)
        return linear.solved(values) if linear else values

    def residuals(latent: Array) -> Array:
        return evaluator.residuals(values_at(latent))

    peak, _ = climb(
        lambda latent: (linear or evaluator).log_likelihood(values_at(latent)),
        terrain.starts(terrain.log_likelihood),
        moving & ~linear.mask if linear else moving,
        terrain,
        residuals if evaluator.is_least_squares else None,
    )
    values = prior.from_latent(peak[None])
    return peak, linear.refined(values) if linear else values


def _errors(
    evaluator: Evaluator, terrain: Terrain, latent: Array, values: Values, linear: Linear | None
) -> Array:
    prior, problem = evaluator.prior, evaluator.problem
    errors = np.full(len(prior.labels), np.nan)
    smooth = [n for n in problem.parameters if not prior.priors[n].discrete]
    of_mean: tuple[str, ...] = ()
    if evaluator.is_gaussian:
        spread = {n for part in problem.parts.values() for n in part.model.spread_parameters}
        # The elements of a simplex cannot be varied one at a time.
        of_mean = tuple(
            n
            for n in smooth
            if n not in spread and values[n].size == problem.latent_mask((n,)).sum()
        )
        if any(n not in spread and n not in of_mean for n in smooth):
            of_mean = ()
    if of_mean:
        columns = label_mask(prior, of_mean)
        errors[columns] = _least_squares_errors(
            _slopes(evaluator, terrain, values, columns, linear)
        )
    if others := tuple(name for name in smooth if name not in of_mean):
        moving, held = problem.latent_mask(others), {name: values[name] for name in of_mean}

        def log_likelihood(points: Array) -> Array:
            repeated = {name: value.repeat(len(points), axis=0) for name, value in held.items()}
            return (linear or evaluator).log_likelihood({**prior.from_latent(points), **repeated})

        root = terrain.spread(latent, moving)
        found = curvature(along(log_likelihood, latent, moving), latent[moving], scale=root)
        if found.is_peak and not at_edge(prior, values, terrain)[label_mask(prior, others)].any():
            widths = np.linalg.norm(stretch(prior, latent[None])[0][:, moving] @ found.root, axis=1)
            errors = np.where(label_mask(prior, others), widths, errors)
    return errors


def _slopes(
    evaluator: Evaluator, terrain: Terrain, values: Values, columns: Array, linear: Linear | None
) -> Array:
    """J, the whitened residuals' derivatives with respect to the user's own parameters."""
    prior = evaluator.prior
    if linear is not None and (columns == label_mask(prior, linear.names)).all():
        return linear.design(values)
    point = prior.flatten(values)[0]
    low, high = (limit[0] for limit in prior.bounds(values))

    def residuals(points: Array) -> Array:
        inside = ((points >= low) & (points <= high))[:, columns].all(axis=1)
        found = evaluator.residuals(prior.unflatten(np.where(inside[:, None], points, point)))
        return np.where(inside[:, None], found, np.nan)

    scale = np.abs(point) + prior.flatten(prior.from_latent(terrain.latent[:200])).std(axis=0)
    return jacobian(along(residuals, point, columns), point[columns], scale=scale[columns])


def _least_squares_errors(slopes: Array) -> Array:
    """√diag (JᵀJ)⁻¹, by the singular values of J with its columns scaled."""
    if not np.isfinite(slopes).all():
        return np.full(slopes.shape[1], np.nan)
    norms = np.linalg.norm(slopes, axis=0)
    norms[norms == 0] = 1
    _, sizes, axes = np.linalg.svd(triangular_root(slopes / norms))
    known = sizes > 1e-13
    scaled = axes[known] / sizes[known, None]
    errors = np.linalg.norm(scaled, axis=0) / norms
    return np.where((np.abs(axes[~known]) > 1e-6).any(axis=0), np.inf, errors)


def at_edge(prior: JointPrior, values: Values, terrain: Terrain) -> Array:
    """Which parameters of one set lie on a wall of the prior, on the posterior's scale."""
    if not prior.has_density:
        return np.zeros(len(prior.labels), bool)
    point = prior.flatten(values)[0]
    low, high = (limit[0] for limit in prior.bounds(values))
    draws = prior.flatten(prior.from_latent(terrain.latent[:200]))
    width = np.subtract(*np.quantile(draws, [0.75, 0.25], axis=0))
    wraps = np.array([label in prior.periods for label in prior.labels], bool)
    return (np.minimum(point - low, high - point) <= 1e-3 * width) & ~wraps
