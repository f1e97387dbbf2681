"""Descent within walls, for a function that gives its own gradient."""

from collections.abc import Callable, Iterable

import scipy

from jeffreys.arrays import Array


def minimise_within(
    loss: Callable[[Array], tuple[float, Array]],
    starts: Iterable[Array],
    low: Array | float,
    high: Array | float,
    **limits: float,
) -> Array:
    """The lowest point that L-BFGS-B reaches from any start. `limits` are its options in SciPy."""
    walls = scipy.optimize.Bounds(low, high)
    descents = (
        scipy.optimize.minimize(loss, x, jac=True, method="L-BFGS-B", bounds=walls, options=limits)
        for x in starts
    )
    return min(descents, key=lambda descent: descent.fun).x
