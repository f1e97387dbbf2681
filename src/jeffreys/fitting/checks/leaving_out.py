"""Three ways to ln p(yᵢ | the other rows): reweight the draws, integrate exactly, or fit again."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jeffreys import engines
from jeffreys.arrays import BLOCK_CELLS, Array, Values, blocks, take_sets
from jeffreys.densities import log_normal, log_sum
from jeffreys.fitting.checks.pareto import DOUBTFUL, smooth
from jeffreys.fitting.collapse import Collapse
from jeffreys.fitting.evaluator import Evaluator
from jeffreys.fitting.options import Options

KEPT_ROWS = 2500  # the most rows whose terms are held for every draw
FEWEST_KEPT = 200
SLIGHT = 0.01  # a variance of a row's term, below which its mean and variance say all
LEAST_SHARE = 1e-9  # of a row's precision, that must survive subtracting its leverage


@dataclass(frozen=True)
class Reweighted:
    """For each row, over the draws: ln p(yᵢ | rest), ln of the mean term, and the terms' variance.

    `error` is the Monte Carlo error of the sum of `held_out`, times √(independent `draws`), and
    `sound_error` is the same without the rows whose k is doubtful.
    """

    held_out: Array
    fitted: Array
    variance: Array
    pareto_k: Array
    draws: int
    error: float
    sound_error: float


class _Pass(NamedTuple):
    """Some rows' terms, (kept, draws); every row's moments; and minus the other rows' sum."""

    kept: Array
    table: Array
    mean: Array
    variance: Array
    influence: Array


def _one_pass(terms: Callable[[slice], Array], draws: int, rows: int, kept: Array) -> _Pass:
    origin, (shift, square) = terms(slice(1))[0], np.zeros((2, rows))
    table, influence = np.empty((len(kept), draws)), np.zeros(draws)
    for piece in blocks(draws, min(rows // 4, BLOCK_CELLS // 2)):
        block = terms(piece)
        table[:, piece] = block[:, kept].T
        influence[piece] = table[:, piece].sum(axis=0) - block.sum(axis=1)
        block -= origin
        shift += block.sum(axis=0)
        square += np.einsum("ij,ij->j", block, block)
    variance = (square - shift**2 / draws) / (draws - 1)
    return _Pass(kept, table, origin + shift / draws, variance, influence)


def _strongest(variance: Array, slight: float, fewest: int) -> Array:
    count = np.clip(np.sum(~(variance <= slight)), fewest, KEPT_ROWS)
    return np.argsort(variance)[len(variance) - count :]


def _long_table(terms: Callable[[slice], Array], draws: int, rows: int) -> _Pass:
    """A few draws pick the rows to keep. If all the draws show others, there is a second pass."""
    pilot = _one_pass(terms, min(draws, max(draws // 20, 20)), rows, np.arange(0))
    found = _one_pass(terms, draws, rows, _strongest(pilot.variance, SLIGHT / 4, FEWEST_KEPT))
    if np.isin(_strongest(found.variance, SLIGHT, 0), found.kept).all():
        return found
    return _one_pass(terms, draws, rows, _strongest(found.variance, SLIGHT, FEWEST_KEPT))


def reweight(terms: Callable[[slice], Array], draws: int, rows: int) -> Reweighted:
    """From `terms`, which gives ln p(yᵢ | the other rows, θ) for a block of draws.

    In a long table most rows hardly move the fit, and two moments of their terms suffice.
    """
    if draws == 1:
        exact = terms(slice(1))[0]
        return Reweighted(exact, exact.copy(), np.zeros(rows), np.full(rows, np.nan), 1, 0, 0)
    if rows > KEPT_ROWS:
        kept, table, mean, variance, influence = _long_table(terms, draws, rows)
    else:
        kept, table = np.arange(rows), np.empty((rows, draws))
        mean, variance, influence = np.zeros(rows), np.zeros(rows), np.zeros(draws)
        for piece in blocks(draws, rows // 4):
            table[:, piece] = terms(piece).T
    held_out, fitted, k = mean - variance / 2, mean + variance / 2, np.full(rows, np.nan)
    doubtful = np.zeros(draws)
    for some in blocks(len(kept), draws):
        own, block = kept[some], table[some].T
        log_weights, shapes = smooth(-block)
        held_out[own] = log_sum(log_weights + block)
        fitted[own] = log_sum(block) - np.log(draws)
        variance[own] = block.var(axis=0, ddof=1)
        weights = draws * np.exp(log_weights)
        # A tail that never reaches twice the mean weight says nothing, whatever its shape.
        k[own] = np.where((weights.max(axis=0) < 2) & (shapes < np.inf), shapes.clip(max=0), shapes)
        influence += weights.sum(axis=1)
        doubtful += weights[:, k[own] > DOUBTFUL].sum(axis=1)
    errors = float(influence.std()), float((influence - doubtful).std())
    return Reweighted(held_out, fitted, variance, k, draws, *errors)


def integrated_terms(collapse: Collapse, rest: Array) -> Array:
    """The terms with the linear parameters integrated out; NaN where rounding swamps them.

    With β's posterior covariance V, y has the precision P = Σ⁻¹ − Σ⁻¹B V BᵀΣ⁻¹. A row, given the
    others, has the variance 1/Pᵢᵢ and the residual [Σ⁻¹(y − mean at β's mean)]ᵢ / Pᵢᵢ.
    """
    linear, found = collapse.linear, []
    likelihoods = linear.evaluator.likelihoods.values()
    cells = int(linear.mask.sum()) * sum(term.example.cells for term in likelihoods)
    for sets in blocks(len(rest), cells):
        values, axes = collapse.conditional(rest[sets])
        columns, parts = linear.columns(values), []
        for term in likelihoods:
            if term not in columns:
                parts.append(term.pointwise(values))
                continue
            gaussian = term.gaussian(values)
            curves = (axes.swapaxes(0, 1) @ columns[term].swapaxes(0, 1)).swapaxes(0, 1)
            whole = gaussian.factor.precisions()
            precision = whole - (gaussian.factor.solve(curves) ** 2).sum(axis=0)
            precision[~(precision > LEAST_SHARE * whole)] = np.nan
            pull = gaussian.factor.solve(term.data.y - gaussian.mean)
            parts.append(log_normal(pull / precision, 1 / precision))
        found.append(np.hstack(parts))
    return np.concatenate(found)


def evidence_without(
    evaluator: Evaluator, name: str, row: int, options: Options, rng: np.random.Generator
) -> engines.Integral:
    """The engine's answer with one row of one data set integrated out of the likelihood.

    The model still sees every x, so this serves correlated errors and any function of all of x.
    """
    prior, term = evaluator.prior, evaluator.likelihoods[name]
    others = [t for t in evaluator.likelihoods.values() if t is not term]

    def without_row(values: Values) -> Array:
        found = np.empty(len(values[prior.free[0]]))
        for sets in blocks(len(found), term.example.cells):
            distribution = term.distribution(take_sets(values, sets))
            terms = distribution.pointwise(term.data.y)
            if term.example.independent:
                found[sets] = np.delete(terms, row, axis=1).sum(axis=1)
            else:
                whole = distribution.log_density(term.data.y)
                found[sets] = whole - np.where(whole == -np.inf, 0, terms[:, row])
        return found + sum(other(values) for other in others)

    def log_likelihood(latent: Array) -> Array:
        values = prior.from_latent(latent)
        with np.errstate(all="ignore"):
            found = evaluator.where_allowed(without_row, values, -np.inf)
        return evaluator.screened(found, latent, values)

    target = engines.Target(prior.dim, log_likelihood, None, prior.periodic, prior.discrete)
    limits = engines.Limits(
        options.tolerance, options.expensive, options.max_calls, options.max_seconds, False
    )
    return engines.integrate(target, limits, rng)
