"""What ``v[i]`` means: from labels or 0-based positions to elements of a vector."""

from collections.abc import Mapping, Sequence

import numpy as np

from jeffreys.arrays import Array
from jeffreys.errors import FormulaError, did_you_mean

type Label = str | int | float
type Labels = Mapping[str, Sequence[Label]]
"""The labels of the elements of each vector that has them."""


def element_names(name: str, size: int, labels: Sequence[Label] | None = None) -> list[str]:
    """``theta[0]``, ``theta[1]``, …, or the same with labels in place of positions."""
    return [f"{name}[{label}]" for label in labels or range(size)]


def positions(name: str, index: Array, labels: Sequence[Label] | None) -> Array:
    """The 0-based positions that `index` picks. Labels win wherever both readings are possible."""
    if index.dtype.kind == "U":
        if labels is None:
            raise FormulaError(
                f"{name}[…] is indexed by text, but its elements have no labels. Give its prior "
                f"labels={np.unique(index)[:20].tolist()}."
            )
        return _look_up(name, index, [str(label) for label in labels], labels)
    if labels is not None and (numbers := _as_numbers(labels)) is not None:
        return _look_up(name, index, numbers, labels)
    whole = (index >= 0) & (index < 2**53) & (index == np.floor(index))
    if not whole.all():
        raise FormulaError(
            f"{name}[{index[~whole].flat[0]:g}] does not exist: positions are whole numbers from "
            "0. To index by other values, list them in its prior as labels=[…]."
        )
    return index.astype(np.intp)


def check_range(name: str, picked: Array, size: int) -> None:
    """Refuse positions past the end of a vector."""
    if picked.size and picked.max() >= size:
        raise FormulaError(
            f"{name}[{picked.max()}] does not exist: {name} has {size} element(s), numbered 0 to "
            f"{size - 1}. Give its prior a larger size=, or labels=[…] if groups count from 1."
        )


def take(name: str, vector: Array, picked: Array) -> Array:
    """Elements along the last axis, in a shape that still broadcasts against the data."""
    vector, picked = np.atleast_1d(vector, picked)
    check_range(name, picked, vector.shape[-1])
    if vector.ndim == 3:  # a table, (1, m, k), from which each row takes one of its own columns
        return vector[0, np.arange(vector.shape[1]), picked]
    if picked.ndim == 1 or vector.ndim == 1:
        return np.take(vector, picked, axis=-1)
    return np.take_along_axis(vector, picked, axis=-1)


def _as_numbers(labels: Sequence[Label]) -> list[float] | None:
    try:
        return [float(label) for label in labels]
    except ValueError:
        return None


def _look_up(name: str, index: Array, keys: Sequence[Label], labels: Sequence[Label]) -> Array:
    known = np.array(keys)
    order = np.argsort(known)
    found = order[np.searchsorted(known[order], index).clip(max=len(known) - 1)]
    missing = np.asarray(known[found] != index)
    if missing.any():
        label = index[missing].flat[0].item()
        raise FormulaError(
            f"{name} has no element labelled {label!r}. Add it to the labels of its prior. "
            + did_you_mean(str(label), map(str, labels))
        )
    return np.asarray(found)
