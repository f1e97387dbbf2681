"""Make a `Linear` of a belief: exactly if it is one, else about its draws, or from its moments."""

import numpy as np

from jeffreys.arrays import Array, Values, count_sets, take_sets
from jeffreys.covariance import Covariance
from jeffreys.covariance.terms import Diagonal
from jeffreys.data import StatedErrors
from jeffreys.noise import GaussianDistribution
from jeffreys.planning.beliefs import Belief
from jeffreys.planning.candidates import Batch
from jeffreys.planning.conditioning import Seen
from jeffreys.planning.linear import Errors, Exact, Linear
from jeffreys.planning.observing import View
from jeffreys.planning.space import Space
from jeffreys.planning.working import retained, working_variance
from jeffreys.predictors import Prediction

STEP = 1e-5  # of the present errors, for finite differences
FAR_WALL = 5.0  # errors
MOST_EXACT = 200  # parameters


def _everywhere(belief: Belief) -> View:
    candidates = belief.candidates
    return belief.observer.at(candidates.apart(np.arange(len(candidates))))


def _diagonal(cov: Covariance) -> Covariance:
    return Covariance(tuple(term for term in cov.terms if isinstance(term, Diagonal)))


def _errors(belief: Belief, values: Values, seen: Seen, pooled: bool = False) -> Errors:
    """Split the noise at some draws into what repeats average down, and the rest.

    If `pooled`, one error stands for all the draws.
    """
    candidates, distribution = belief.candidates, seen.distribution
    size, sigma = len(candidates), candidates.sigma
    systematics = np.zeros(size) if candidates.cov is None else candidates.cov.diagonal()
    total = working_variance(distribution)
    if not isinstance(distribution, GaussianDistribution):
        own = np.maximum(total - systematics, 1e-6 * total)
    elif belief.observer.plain:
        own = np.zeros(total.shape) + (0 if sigma is None else sigma**2)
    else:
        tiny = 1e-6 * np.sqrt(total.min(axis=0))
        batch = Batch(np.arange(size), StatedErrors(tiny if sigma is None else sigma))
        fresh = _diagonal(seen.theory.cov) if belief.observer.fresh_theory else Covariance()
        alone = belief.observer.noise_at(batch)(Prediction(seen.theory.mean, fresh), values)
        own = np.zeros(total.shape) + _diagonal(getattr(alone, "cov", Covariance())).variances()
    rest = np.maximum(total - own, 0).mean(axis=0)
    rest = np.where(rest > 1e-12 * total.mean(axis=0), rest, 0)
    shared, kept = candidates.cov, retained(distribution)
    own = own.mean(axis=0, keepdims=True) / kept.mean(axis=0) if pooled else own / kept
    if isinstance(distribution, GaussianDistribution) and not distribution.independent:
        matrix = distribution.cov.matrix(size).reshape(-1, size, size).mean(axis=0)
        shared = matrix if shared is None else matrix + shared
    if shared is None:
        return Errors(own, rest)
    shared = shared.copy()
    np.fill_diagonal(shared, rest)
    return Errors(own, shared)


def _few(belief: Belief, most: int) -> int:
    """How many draws can be seen at all candidates at once."""
    size = len(belief.candidates)
    cells = belief.observer.cells(size)
    example = _everywhere(belief)(take_sets(belief.values, slice(1))).distribution
    return int(np.clip(4e6 / (cells if example.independent else max(cells, size**2)), 1, most))


def about_draws(belief: Belief, space: Space, rng: np.random.Generator) -> Linear:
    """Tangents at many draws, each with the covariance of the mode that it is in."""
    count = _few(belief, int(np.clip(5e5 / (len(belief.candidates) * space.dim), 16, 256)))
    draws, view = belief.pick(count, rng), _everywhere(belief)
    values = take_sets(belief.values, draws)
    seen = view(values)
    before = np.hstack([seen.distribution.mean, belief.quantities_of(values, seen)])
    nudged = space.nudged(space.points[draws], space.frames(draws)[1], STEP)
    changes = []
    for start in range(0, count_sets(nudged), count):
        moved = take_sets(nudged, slice(start, start + count))
        there = view(moved)
        after = np.hstack([there.distribution.mean, belief.quantities_of(moved, there)])
        changes.append(np.nan_to_num((after - before) / STEP, posinf=0, neginf=0))
    slopes, own = np.split(np.stack(changes, axis=-1), [len(belief.candidates)], axis=1)
    goal = None if belief.target is None else own[:, belief.target]
    return Linear(seen.distribution.mean.mean(axis=0), slopes, _errors(belief, values, seen), goal)


def from_moments(belief: Belief, rng: np.random.Generator) -> Linear:
    """The Gaussian that has the mean and the covariance of the predictions."""
    size, view = len(belief.candidates), _everywhere(belief)
    draws = belief.pick(min(len(belief), 4096, max(256, 2**21 // size)), rng)
    table = belief.table(np.arange(size))
    mean = belief.cloud(table, draws).distribution.mean
    goal = belief.quantities[draws][:, [] if belief.target is None else belief.target]
    columns = np.hstack([mean, goal])
    centred = (columns - columns.mean(axis=0)) / np.sqrt(len(draws))
    scale = np.linalg.norm(centred, axis=0) + np.finfo(float).tiny
    standard = centred / scale
    wide = standard.shape[1] > len(standard)
    strengths, axes = np.linalg.eigh(standard @ standard.T if wide else standard.T @ standard)
    kept = np.flatnonzero(strengths >= 1e-12 * strengths[-1])[-200:]
    root = standard.T @ axes[:, kept] if wide else axes[:, kept] * np.sqrt(strengths[kept])
    root = (scale[:, None] * root)[None]
    values = take_sets(belief.values, draws[: _few(belief, 64)])
    errors = _errors(belief, values, view(values), pooled=True)
    return Linear(mean.mean(axis=0), root[:, :size], errors, root[:, size:] if goal.size else None)


def _gaussian(space: Space, centre: Array, root: Array, white: Array) -> tuple[Array, Array] | None:
    """The posterior's mean and root in the coordinates `white`, if its logarithm is quadratic."""
    prior, dim = space.prior, len(centre)
    if not dim:
        return centre, root

    def height(points: Array) -> Array:
        theta = centre + points @ root.T
        values = prior.unflatten(theta[:, : prior.dim])
        hidden = theta[:, prior.dim :]
        density = prior.log_density(values) - 0.5 * np.vecdot(hidden, hidden)
        return density + space.fit_of(values) if np.isfinite(density).all() else density * np.nan

    unit, (i, j) = np.eye(dim), np.triu_indices(dim, 1)
    probes = np.concatenate([np.zeros((1, dim)), unit, -unit, white[:64], unit[i] + unit[j]])
    heights = height(probes)
    if not np.isfinite(heights).all():
        return None
    ends = np.cumsum([1, dim, dim, len(white[:64])])
    _, up, down, drawn, pairs = np.split(heights - heights[0], ends)
    slope, precision = (up - down) / 2, np.diag(-up - down)
    precision[i, j] = precision[j, i] = up[i] + up[j] - pairs
    expected = white[:64] @ slope - 0.5 * np.vecdot(white[:64] @ precision, white[:64])
    if np.abs(drawn - expected).max() > 1e-4 or (np.linalg.eigvalsh(precision) < 0.1).any():
        return None
    mean, spread = np.linalg.solve(precision, slope), np.linalg.cholesky(np.linalg.inv(precision))
    theta, sd = (centre + root @ mean)[: prior.dim], np.linalg.norm(root @ spread, axis=1)
    low, high = prior.bounds(prior.unflatten(theta[None]))
    if (np.minimum(theta - low, high - theta) < FAR_WALL * sd[: prior.dim]).any():
        return None
    normal = np.random.default_rng(0).standard_normal((20_000 if prior.constraints else 1, dim))
    trial = centre + (mean + normal @ spread.T) @ root.T
    return (mean, spread) if prior.allowed(prior.unflatten(trial[:, : prior.dim])).all() else None


def _affine(design: Array, values: Array, noise: Array | float) -> Array | None:
    """The coefficients of `values` on orthonormal columns, if they leave nothing over."""
    for columns in (slice(None, None, 50), slice(None)):
        part = values[:, columns]
        coefficients = design.T @ part / len(design)
        slack = 1e-6 * np.broadcast_to(noise, values.shape[1])[columns]
        slack = slack + 1e-11 * np.abs(coefficients).sum(axis=0)
        if (np.abs(part - design @ coefficients) > slack).any():
            return None
    return coefficients


def exactly(belief: Belief) -> Exact | None:
    """The closed form, if the posterior is Gaussian and all else is linear with Gaussian noise."""
    space = belief.space
    if space is None or space.dim > min(MOST_EXACT, len(belief) // 8):
        return None
    prior = space.prior
    if not prior.has_density or prior.discrete.any() or len(prior.labels) != prior.dim:
        return None
    values, view = take_sets(belief.values, slice(1)), _everywhere(belief)
    seen = view(values)
    if not (isinstance(seen.distribution, GaussianDistribution) and seen.distribution.cov.fixed):
        return None
    theta = np.hstack([prior.flatten(belief.values), space.points[:, prior.dim :]])
    centre = theta.mean(axis=0)
    white, upper = np.linalg.qr(theta - centre)
    white, root = white * np.sqrt(len(theta)), upper.T / np.sqrt(len(theta))
    design = np.column_stack([np.ones(len(theta)), white])
    noise, found = np.sqrt(working_variance(seen.distribution)[0]), []
    for columns in belief.sections():
        if (part := _affine(design, belief.table(columns).mean, noise[columns])) is None:
            return None
        found.append(part)
    own = _affine(design, belief.quantities, 1e-3 * belief.errors)
    if own is None or (gaussian := _gaussian(space, centre, root, white)) is None:
        return None
    coefficients, (mean, spread) = np.hstack(found), gaussian
    slopes, quantities = coefficients[1:].T @ spread, own[1:].T @ spread
    goal = None if belief.target is None else quantities[None, belief.target]
    errors = _errors(belief, values, seen)
    linear = Linear(coefficients[0] + mean @ coefficients[1:], slopes[None], errors, goal)
    return Exact(linear, quantities)
