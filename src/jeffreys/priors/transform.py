"""A prior given only as a map from the unit cube, as nested samplers take it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import special

from jeffreys.arrays import Array
from jeffreys.errors import PriorError
from jeffreys.priors import latent
from jeffreys.priors.base import Prior
from jeffreys.priors.constraints import Constraint
from jeffreys.priors.joint import JointPrior
from jeffreys.priors.probing import agrees
from jeffreys.storage import AbsentFunction

_NO_DENSITY = (
    "A unit-cube transform has no density or inverse, and cannot be taken apart. Give named priors "
    "instead, as in {'a': Uniform(0, 1)}."
)


class Opaque(Prior):
    """One output of a transform, of which only the walls are known."""

    kind = "transform"
    has_text = False

    def __init__(self, low: float, high: float) -> None:
        self._walls = low, high
        super().__init__({}, None, None)

    def valid(self, *arguments: Any) -> Array:
        return np.asarray(True)

    def support(self, *arguments: Any) -> tuple[float, float]:
        return self._walls

    def from_latent(self, z: Array, *arguments: Any) -> Array:
        raise PriorError(_NO_DENSITY)

    def to_latent(self, x: Array, *arguments: Any) -> Array:
        raise PriorError(_NO_DENSITY)

    log_density = to_latent

    def __repr__(self) -> str:
        return "<unit-cube transform>"


class TransformPrior(JointPrior):
    """`transform` takes one point of the unit cube, (d,), and returns the d parameters.

    It may change its argument. It is given whole batches only if that gives the same values.
    """

    has_density = False

    def __init__(
        self,
        transform: Callable[[Array], Any],
        names: Sequence[str],
        constraints: Sequence[Constraint] = (),
    ) -> None:
        names = [] if names is None or isinstance(names, str) else list(names)
        if not names or len(set(names)) < len(names):
            raise PriorError("A unit-cube transform needs names=[...], each parameter's once.")
        self._transform = transform
        if isinstance(transform, AbsentFunction):  # loaded from a file: only the names are known
            self._map = self._singly
            super().__init__({name: Opaque(-np.inf, np.inf) for name in names})
            self.constraints = tuple(constraints)
            return
        cube = np.random.default_rng(0).random((len(names) + 33, len(names)))
        singly = self._singly(cube)
        sizes = len(cube), len(names), 1
        # A function written for one point reads a batch as rows (u[..., 0]) or columns (u[0]).
        self._map = self._singly
        if agrees(lambda rows: self._by_rows(cube[rows]), singly, sizes):
            self._map = self._by_rows
        elif agrees(lambda rows: self._by_columns(cube[rows]), singly, sizes):
            self._map = self._by_columns
        outputs = map(Opaque, *self._walls(cube[:4]), strict=True)
        super().__init__(dict(zip(names, outputs, strict=True)), constraints)

    def saved_arguments(self) -> dict[str, Any]:
        return {"transform": self._transform, "names": self.names, "constraints": self.constraints}

    def from_latent(self, z: Array) -> dict[str, Array]:
        cube = special.ndtr(z).clip(latent.TINY, latent.BELOW_ONE)
        try:
            x = self._map(cube)
        except Exception:  # single calls will either succeed or name the point at fault
            x = self._singly(cube)
        if np.isnan(x).any():
            point = cube[np.isnan(x).any(axis=1)][0].tolist()
            raise PriorError(f"The transform gives NaN at {point}. It must map the whole cube.")
        return dict(zip(self.names, np.ascontiguousarray(x.T), strict=True))

    def _by_rows(self, cube: Array) -> Array:
        given = cube.copy()
        with np.errstate(all="ignore"):
            result = self._transform(given)
        return np.array(given if result is None else result, float)

    def _by_columns(self, cube: Array) -> Array:
        return self._by_rows(cube.T).T

    def _singly(self, cube: Array) -> Array:
        x = np.empty_like(cube)
        for row, point in enumerate(cube):
            try:
                result = self._by_rows(point)
            except Exception as error:
                raise PriorError(
                    f"The transform raised {error!r} at {point.tolist()}. It must take a point of "
                    f"the unit cube with one coordinate for each of the {len(point)} names."
                ) from error
            if result.size != len(point):
                raise PriorError(
                    f"The transform returns {result.size} values for {len(point)} names."
                )
            x[row] = result.ravel()
        return x

    def _walls(self, points: Array) -> tuple[Array, Array]:
        """Where an output stops, at the same value from all `points`, as its input nears a face."""
        dim = points.shape[1]
        own = np.eye(dim, dtype=bool)
        low, high = np.full(dim, -np.inf), np.full(dim, np.inf)
        for approach in ((0.1, 1e-12, latent.TINY), (0.9, 1 - 1e-12, latent.BELOW_ONE)):
            try:
                inner, near, last = (
                    np.array([self._map(np.where(own, u, point)).diagonal() for point in points])
                    for u in approach
                )
            except Exception:  # a transform need not work this close to a face
                continue
            with np.errstate(all="ignore"):
                stops = np.ptp([*near, *last], axis=0) < 1e-3 * abs(last - inner).min(axis=0)
            low = np.where(stops & (last < inner).all(axis=0), last.min(axis=0), low)
            high = np.where(stops & (last > inner).all(axis=0), last.max(axis=0), high)
        return low, high

    def _given(self) -> dict[str, Prior | float]:
        raise PriorError(_NO_DENSITY)

    def _constrained_part(self) -> JointPrior:
        return self
