"""The gain of each candidate measured alone, from draws."""

from collections.abc import Iterator, Sequence
from math import comb

import numpy as np

from jeffreys.arrays import Array
from jeffreys.planning.beliefs import Belief, Table
from jeffreys.planning.cells import DRAWS_PER_COEFFICIENT, Cell, split
from jeffreys.planning.information import Terms, about_draws, about_models, mean_and_variance
from jeffreys.planning.pinning import Pinned, reconciled
from jeffreys.planning.quadrature import NODES

CELL_DRAWS = 250  # the fewest in a cell
BLOCK_CELLS = 2**19


def _tables(beliefs: Sequence[Belief]) -> Iterator[list[Table]]:
    """The candidates a few at a time, so that time is linear in their number."""
    largest = max(beliefs, key=len)
    for columns in largest.sections():
        tables = [belief.table(columns) for belief in beliefs]
        even = all(table.gaussian and len(table.variance) == 1 for table in tables)
        width = max(1, BLOCK_CELLS * (1 if even else 8) // (len(largest) * (1 if even else NODES)))
        for start in range(0, len(columns), width):
            yield [table.take(slice(start, start + width)) for table in tables]


def _within(belief: Belief, table: Table, cells: list[Cell], rng: np.random.Generator) -> Terms:
    """I(θ; y | φ): what the measurement says about the rest once the goal is known."""
    values, doubt = np.empty(table.mean.shape), np.zeros(len(table.columns))
    for cell in cells:
        cloud = belief.cloud(table, cell.rows, cell.levelled(table.mean, not table.gaussian))
        terms = about_draws(cloud, belief.observer.discrete, rng)
        values[cell.rows] = terms.values
        doubt += terms.doubt / len(cells) / 4  # the cells' biases are corrected, or partly cancel
    # By chance the fitted slopes take out a χ²-distributed share of the predictions' variance.
    slopes, effective = sum(cell.linear.sum() for cell in cells), 1 / (belief.weights**2).sum()
    chance = (
        -np.expm1(-2 * np.maximum(belief.weights @ values, 0)) * np.sqrt(slopes / 2) / effective
    )
    return Terms(values, np.hypot(doubt, chance))


def _held(pinned: Pinned, rng: np.random.Generator) -> tuple[Array, Array]:
    """I(θ; y | φ) and its error, from draws at which φ is held exactly."""
    belief, means, doubts = pinned.belief, [], []
    for (table,) in _tables([belief]):
        clouds = [belief.cloud(table, rows) for rows in pinned.cells]
        each = [about_draws(cloud, belief.observer.discrete, rng) for cloud in clouds]
        means.append([c.weights @ terms.values for c, terms in zip(clouds, each, strict=True)])
        doubts.append(np.mean([terms.doubt for terms in each], axis=0) / 2)
    wasted, noise = pinned.mean(np.hstack(means))
    return wasted, np.hypot(noise, np.hstack(doubts))


def about_parameters(
    belief: Belief, pinned: Pinned | None, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The gain about everything, or about the belief's target, and its error."""
    partitions = []
    if belief.target is not None:
        target = belief.unwrapped(belief.quantities)[:, belief.target]
        least = max(CELL_DRAWS, DRAWS_PER_COEFFICIENT * comb(target.shape[1] + 3, 3))
        finest = min(32, len(belief) // least)
        counts = (finest, finest // 2 if finest > 1 else 2)
        partitions = [[Cell(rows, target) for rows in split(target, count)] for count in counts]
    # Every block of candidates meets the same simulated noise, which keeps the curve smooth.
    seed, found, wholes = rng.integers(2**63), [], []
    for (table,) in _tables([belief]):
        rng = np.random.default_rng(seed)
        terms = about_draws(belief.cloud(table), belief.observer.discrete, rng)
        values, doubt = terms.values, terms.doubt
        whole = mean_and_variance(values, belief.weights, belief.inflation)
        wholes.append([whole[0], whole[1] + doubt**2])
        if partitions:
            fine, coarse = (_within(belief, table, cells, rng) for cells in partitions)
            change = belief.weights @ (fine.values - coarse.values)
            values, doubt = values - fine.values, np.sqrt(doubt**2 + fine.doubt**2 + change**2)
        gain, variance = mean_and_variance(values, belief.weights, belief.inflation)
        found.append([np.maximum(gain, 0), np.sqrt(variance + doubt**2)])
    gain, error = np.hstack(found)
    if pinned is None:
        return gain, error
    (whole, variance), (wasted, noise) = np.hstack(wholes), _held(pinned, rng)
    return reconciled((gain, error), (whole - wasted, np.sqrt(variance + noise**2)))


def about_rivals(
    beliefs: Sequence[Belief], shares: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The gain about which model is right, and its error."""
    discrete, seed, found = beliefs[0].observer.discrete, rng.integers(2**63), []
    for tables in _tables(beliefs):
        clouds = [belief.cloud(table) for belief, table in zip(beliefs, tables, strict=True)]
        each = about_models(clouds, shares, discrete, np.random.default_rng(seed))
        moments = [
            (*mean_and_variance(terms.values, belief.weights, belief.inflation), terms.doubt)
            for terms, belief in zip(each, beliefs, strict=True)
        ]
        gains, variances, doubts = np.swapaxes(moments, 0, 1)
        error = np.sqrt(shares**2 @ variances + (shares @ doubts) ** 2)
        found.append([np.maximum(shares @ gains, 0), error])
    gain, error = np.hstack(found)
    return gain, error
