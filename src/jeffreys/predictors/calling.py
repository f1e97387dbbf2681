"""Call users' functions: in batches where that is shown to be safe, and singly otherwise."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from jeffreys.arrays import Array
from jeffreys.data.columns import unmasked
from jeffreys.errors import ModelError, StorageError
from jeffreys.parallel import Pool

PROBES = 5  # single calls that a batch is checked against


class WrongUnit(ModelError):
    """A function returned a quantity whose numbers are not in the unit of y."""


@dataclass
class Caller:
    """Where users' code runs during one fit, and how many parameter sets it has been given."""

    pool: Pool = field(default_factory=Pool)
    chunk: int = 512
    """Sets in one batched call. It never depends on the workers, so neither does the rounding."""
    calls: int = 0
    trusting: bool = True
    """Whether batching may be tried at all."""
    batching: bool = False
    """Whether any function has passed its probe."""
    misled: bool = False
    """Whether a function that had passed its probe later failed one."""
    is_probing: bool = False

    @contextmanager
    def probing(self) -> Iterator[None]:
        """Check every batch against single calls again, such as at the posterior's draws."""
        self.is_probing = True
        try:
            yield
        finally:
            self.is_probing = False


def _doubles(returned: Any) -> Array:
    if returned is None or np.iscomplexobj(returned):
        raise TypeError(f"it returned {'None' if returned is None else 'complex numbers'}")
    return unmasked(returned)  # a copy, in case the function reuses a buffer


def _call_singly(
    single: Callable[[Array], Any], describe: Callable[[Array], str], size: int, rows: Array
) -> Array:
    results = np.empty((len(rows), size))
    with np.errstate(all="ignore"):
        for i, row in enumerate(rows):
            try:
                returned = single(row.copy())
                if not isinstance(returned, float):
                    returned = _doubles(returned)
            except StorageError, WrongUnit:  # such as a loaded result that lacks its function
                raise
            except Exception as error:
                raise ModelError(
                    f"The model raised {type(error).__name__} ({error}) at {describe(row)}. "
                    "Mend the function, or narrow the priors to where it works."
                ) from error
            if not isinstance(returned, float) and returned.shape != (size,):
                if returned.shape not in ((), (size, 1), (1, size)):
                    wanted = "one number" if size == 1 else f"one value for each of {size} points"
                    raise ModelError(
                        f"The model returned shape {returned.shape} at {describe(row)}. "
                        f"Return {wanted}."
                    )
                returned = returned.ravel()
            results[i] = returned
    return results


def _call_together(batch: Callable[[Array], Any], size: int, rows: Array) -> Array | None:
    """The batch's values, or None if the function cannot take this batch."""
    try:
        with np.errstate(all="ignore"):
            return np.broadcast_to(_doubles(batch(rows.copy())), (len(rows), size))
    except Exception:  # single calls will show whether it was the batch or the parameters
        return None


def _agree(together: Array, singly: Array) -> bool:
    scale = np.max(np.abs(singly), axis=1, keepdims=True, where=np.isfinite(singly), initial=0)
    with np.errstate(invalid="ignore"):
        close = np.abs(together - singly) <= 1e-11 * scale
    return bool((close | (together == singly) | (np.isnan(together) & np.isnan(singly))).all())


class BatchedFunction:
    """Maps rows of parameters, (n, p), to values, (n, size).

    `single` takes one row. `batch`, if there is one, takes many, and is used only for as long as
    it agrees with `single`. `describe` turns a row into text for an error message.
    """

    def __init__(
        self,
        single: Callable[[Array], Any],
        batch: Callable[[Array], Any] | None,
        describe: Callable[[Array], str],
        size: int,
        caller: Caller,
    ) -> None:
        self._caller, self._probed = caller, False
        self._singly = caller.pool.spread(partial(_call_singly, single, describe, size))
        self._together = None
        if batch is not None and caller.trusting:
            self._together = caller.pool.spread(partial(_call_together, batch, size))

    def __call__(self, rows: Array) -> Array:
        if self._together is None or (len(rows) < 3 and not self._probed):
            return self._one_by_one(rows)
        if self._probed and not self._caller.is_probing:
            return self._in_batches(rows)
        return self._probe(rows)

    def _one_by_one(self, rows: Array) -> Array:
        pieces = [rows] if self._caller.pool.is_serial else list(rows[:, None])
        return np.concatenate(self._singly(pieces))

    def _in_batches(self, rows: Array) -> Array:
        chunk = self._caller.chunk
        pieces = [rows[start : start + chunk] for start in range(0, len(rows), chunk)]
        batched = self._together(pieces) if self._together else []
        results = []
        for piece, result in zip(pieces, batched, strict=True):
            if result is None:
                self._caller.calls += len(piece)
                result = self._one_by_one(piece)
            results.append(result)
        return results[0] if len(results) == 1 else np.concatenate(results)

    def _probe(self, rows: Array) -> Array:
        first, rest = np.split(rows, [self._caller.chunk])
        checked = np.zeros(len(first), bool)
        checked[np.linspace(0, len(first) - 1, PROBES).astype(int)] = True
        with warnings.catch_warnings(action="ignore"):  # a batch is our idea, not the user's
            together = self._together([first])[0] if self._together else None
        singly = self._one_by_one(first[checked])
        if together is not None and _agree(together[checked], singly):
            self._caller.calls += len(singly)
            self._probed = self._caller.batching = True
            return np.concatenate([together, self._in_batches(rest)]) if len(rest) else together
        self._caller.calls += len(first) + len(singly)
        # A batch that raises does no harm, as it is redone singly. Wrong values may have been used.
        self._caller.misled |= self._probed and together is not None
        self._together = None
        return self._one_by_one(rows)
