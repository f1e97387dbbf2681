"""The runs test: whether residuals keep their sign along x for longer than chance allows.

It needs no error bars, so it still tells a wrong curve when a fitted scatter has absorbed χ².
"""

import numpy as np
from scipy import special

from jeffreys.arrays import Array, Values
from jeffreys.data import Data
from jeffreys.densities import log_sum
from jeffreys.models import Likelihood

LEAST_ROWS = 10


def orderings(data: Data, rng: np.random.Generator) -> dict[str, Array]:
    """The order of the rows along each numeric input that varies, with ties broken at random."""
    columns = data.x if isinstance(data.x, dict) else {data.x_name or "x": data.x}
    shuffled, found = rng.permutation(len(data)), {}
    for name, values in columns.items():
        if values is not None and values.dtype.kind in "fiu":
            for i, column in enumerate(values.reshape(len(data), -1).T):
                if np.ptp(column) > 0:
                    order = shuffled[np.argsort(column[shuffled], kind="stable")]
                    found[name + f"[{i}]" * (values.ndim > 1)] = order
    return found


def _log_cuts(items: int, pieces: Array) -> Array:
    """ln of the number of ways to cut a line of items into so many pieces."""
    ways = -np.log(items) - special.betaln(pieces, np.maximum(items - pieces + 1, 1))
    return np.where((pieces >= 1) & (pieces <= items), ways, -np.inf)


def chance_of_runs(signs: Array) -> tuple[int, float]:
    """The number of runs, and the exact chance of so few when these signs are shuffled."""
    runs, above = 1 + int((signs[1:] != signs[:-1]).sum()), int(signs.sum())
    if runs == 1:
        return 1, 1.0
    below, counts = len(signs) - above, np.arange(2, runs + 1)
    fewer, more = counts // 2, (counts + 1) // 2
    ways = np.logaddexp(
        _log_cuts(above, fewer) + _log_cuts(below, more),
        _log_cuts(above, more) + _log_cuts(below, fewer),
    )
    total = -np.log(len(signs) + 1) - special.betaln(above + 1, below + 1)
    return runs, min(1.0, float(np.exp(log_sum(ways) - total)))


def runs_test(terms: list[Likelihood], best: Values) -> tuple[int, float] | None:
    """The runs and p-value of the worst data set and input, allowing for the number tried.

    It costs one call of each model. None if no data set has independent rows along an input.
    """
    rng, found = np.random.default_rng(0), []
    for term in terms:
        orders = orderings(term.data, rng) if len(term.data) >= LEAST_ROWS else {}
        if orders and term.example.independent:
            with np.errstate(all="ignore"):
                pulls = term.distribution(best).scores(term.data.y, rng.random(len(term.data)))[0]
            if np.abs(pulls).max() > 1e-3:  # the residuals of a perfect fit are rounding
                found += [chance_of_runs(pulls[order] > 0) for order in orders.values()]
    if not found:
        return None
    runs, chance = min(found, key=lambda pair: pair[1])
    return runs, min(1.0, len(found) * chance)
