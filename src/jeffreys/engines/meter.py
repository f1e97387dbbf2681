"""The engine's only way to the likelihood: it counts the calls and enforces the limits.

A limit can end the sequence of calls but never alters it, so a checkpoint can replay it.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from jeffreys.arrays import Array
from jeffreys.display.progress import Bar
from jeffreys.engines.circles import Winding
from jeffreys.engines.contract import Limits, Target
from jeffreys.engines.weighted import Cloud
from jeffreys.optimise.differences import FORBIDDEN
from jeffreys.parallel import steady_blas

FIRST_PIECE = 32
LARGEST_PIECE = 8192
GENEROUS_CALLS = 50_000_000
REACH = 8.0  # latent sd. Models are not asked about points beyond, unless ln L leads there


class Stopped(Exception):
    """A limit was reached. The message names it."""


class Meter:
    """A target whose periodic coordinates may be given a `winding`."""

    def __init__(self, target: Target, limits: Limits) -> None:
        self.target, self.dim, self.calls = target, target.dim, 0
        self.frugal = limits.expensive
        self.thoroughness = float(np.clip(Limits.tolerance / limits.tolerance, 1, 100))
        """How many times as many prior draws as usual are scanned for peaks."""
        self.periodic, self.discrete = (
            np.zeros(self.dim, bool) if mask is None else np.asarray(mask, bool)
            for mask in (target.periodic, target.discrete)
        )
        self.winding: Winding | None = None
        self.region: Callable[[Array], Array] | None = None
        """If set, the likelihood is zero wherever this is false."""
        self.bar = Bar(limits.progress, "surveying", "calls")
        self.best: Cloud | None = None
        """The point of highest likelihood so far, in the target's own coordinates."""
        self._hold: ExitStack | None = None
        self._reach = REACH
        self._max_calls = limits.max_calls or GENEROUS_CALLS
        self._deadline = time.monotonic() + (limits.max_seconds or np.inf)

    @contextmanager
    def steadied(self) -> Iterator[None]:
        """Hold BLAS at one thread except while the likelihood runs.

        The engine's products are small. On a busy machine, threads make them ten times slower.
        """
        with ExitStack() as self._hold:
            self._hold.enter_context(steady_blas())
            yield
        self._hold = None

    @property
    def next_piece(self) -> int:
        """Pieces grow with the run, so that a limit is met closely at little cost."""
        return min(max(self.calls // 3, min(FIRST_PIECE, self._max_calls)), LARGEST_PIECE)

    def unwound(self, points: Array) -> Array:
        """The target's own coordinates."""
        return self.winding.unwound(points) if self.winding else points

    def exchanged(self, point: Array, orders: Array) -> Array:
        """The point with the model's parameters in each order. NaN if the prior forbids that."""
        points = self.unwound(np.tile(point, (len(orders), 1)))
        swap = self.target.exchanged
        with np.errstate(all="ignore"):
            points = swap(points, orders) if swap else np.take_along_axis(points, orders, 1)
            return self.winding.wound(points) if self.winding else points

    def __call__(self, points: Array) -> Array:
        """ln L of each row, finite or -inf."""
        near = np.abs(points).max(axis=1) < self._reach
        if self.region and near.any():
            near[near] = self.region(points[near])
        values = np.full(len(points), -np.inf)
        if near.any():
            values[near] = self._in_pieces(self._log_likelihood, points[near])
        return values

    def residuals(self, points: Array) -> Array:
        """The target's residuals, which are NaN where it is forbidden."""
        return self._rows_of(self.target.residuals, points)

    def misfit(self, points: Array) -> Array:
        """The same for its rough residuals."""
        return self._rows_of(self.target.misfit, points)

    def _rows_of(self, function: Callable[[Array], Array] | None, points: Array) -> Array:
        near = np.abs(points).max(axis=1) < self._reach
        assert function is not None
        found = self._in_pieces(function, np.where(near[:, None], points, 0.0))
        return np.where(near[:, None], found, np.nan)

    def _log_likelihood(self, points: Array) -> Array:
        values = self.target.log_likelihood(points)
        values = np.where(values > FORBIDDEN, values, -np.inf)
        top = int(values.argmax())
        if values[top] > (self.best.log_likelihood[0] if self.best else -np.inf):
            self.best = Cloud.even(points[[top]], values[[top]])
            self._reach = max(self._reach, 2 * float(np.abs(points[top]).max()))
        return values

    def _in_pieces(self, function: Callable[[Array], Array], points: Array) -> Array:
        points, pieces, start = self.unwound(points), [], 0
        while start < len(points):
            piece = points[start : start + self.next_piece]
            if self.calls + len(piece) > self._max_calls:
                raise Stopped("max_calls")
            if self.calls and time.monotonic() > self._deadline:
                raise Stopped("max_seconds")
            if self._hold:
                self._hold.close()
            pieces.append(function(piece))
            if self._hold:
                self._hold.enter_context(steady_blas())
            self.calls += len(piece)
            start += len(piece)
            self.bar.tick(self.calls)
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
