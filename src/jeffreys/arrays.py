"""The array conventions that every layer shares. Draws, runs and observations are rows."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Seed = int | np.random.Generator | None
type Values = Mapping[str, Array]
"""A batch of n parameter sets: each name holds (n,), or (n, k) for a vector parameter."""

LOG_2PI = float(np.log(2 * np.pi))
BLOCK_CELLS = 2**17  # 1 MB of doubles, so that a block's temporaries stay in cache

# glibc hands freed memory back to the system until it has seen one large block freed, and faulting
# it in again for every temporary makes a likelihood 2.5 times slower. This block is never touched.
np.empty(31 * 2**20, np.uint8)


def count_sets(values: Values) -> int:
    """How many parameter sets a batch holds. A model without parameters has exactly one."""
    return next((len(column) for column in values.values()), 1)


def take_sets(values: Values, rows: slice | Array) -> dict[str, Array]:
    """Some of a batch's parameter sets."""
    return {name: column[rows] for name, column in values.items()}


def describe_set(values: Values, row: int) -> str:
    """One parameter set as ``a=1.5, b=2``, for an error message."""
    return ", ".join(f"{name}={column[row].tolist()!r}" for name, column in values.items())


def blocks(rows: int, cells_per_row: int) -> Iterator[slice]:
    """Slices that cover `rows` in pieces small enough to work on at once."""
    step = max(1, BLOCK_CELLS // max(1, cells_per_row))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def times(matrix: Array, vectors: Array) -> Array:
    """One matrix, or each set's own, times each set's vector."""
    return vectors @ matrix.T if matrix.ndim == 2 else (matrix @ vectors[..., None])[..., 0]


def spans(points: Array) -> Array:
    """Each column's range, as something to divide by: 1 where it does not vary."""
    span = np.ptp(points, axis=0)
    return np.where(span > 0, span, 1.0)


def resampled(weights: Array, count: int, offset: float = 0.5) -> Array:
    """Rows in proportion to their weights, at even steps that begin `offset` of a step in."""
    edges = np.cumsum(weights)
    return edges[:-1].searchsorted((np.arange(count) + offset) / count * edges[-1])


def quantiles(draws: Array, shares: Sequence[float]) -> Array:
    """`np.quantile` along the first axis, by a sort, which is several times as quick."""
    ordered = np.array(draws.T, float, order="C")
    ordered.sort()
    places = np.multiply(shares, len(draws) - 1)
    low, high = (
        ordered[..., np.floor(places).astype(int)],
        ordered[..., np.ceil(places).astype(int)],
    )
    with np.errstate(invalid="ignore"):
        found = np.where(low == high, low, low + (places % 1) * (high - low))
    return np.where(np.isnan(ordered[..., -1:]), np.nan, found).T


def checksum(*arrays: Array | str | None) -> str:
    """A digest of the contents and shapes of arrays."""
    digest = hashlib.sha256()
    for array in arrays:
        if array is not None:
            array = np.ascontiguousarray(array)
            digest.update(str(array.shape).encode())
            digest.update(array.tobytes())
        digest.update(b";")
    return digest.hexdigest()
