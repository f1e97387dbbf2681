"""Climb from posterior draws to a peak, and carry widths from the latent space to the user's."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from jeffreys.arrays import Array
from jeffreys.covariance import triangular_root
from jeffreys.optimise import least_squares, maximise
from jeffreys.priors import JointPrior

STARTS = 3  # basins that are climbed to the top


@dataclass(frozen=True)
class Terrain:
    """What a run found, in the latent space. `candidates` are the engine's own best points."""

    latent: Array
    log_likelihood: Array
    mode_of_draw: Array
    candidates: Array

    def starts(self, height: Array) -> Array:
        """The candidates, and the highest draw of each mode."""
        order = np.argsort(-height, kind="stable")
        _, first = np.unique(self.mode_of_draw[order], return_index=True)
        return np.concatenate([self.candidates, self.latent[order[first]]])

    def spread(self, near: Array, moving: Array) -> Array:
        """A root of the covariance of the mode nearest to a point, in some coordinates."""
        mode = self.mode_of_draw[((self.latent - near) ** 2).sum(axis=1).argmin()]
        draws = self.latent[self.mode_of_draw == mode][: 500 + 4 * len(near), moving]
        root = triangular_root(draws - draws.mean(axis=0)).T / np.sqrt(len(draws))
        if len(draws) <= moving.sum() or not (np.abs(root.diagonal()) > 1e-15).all():
            return 0.1 * np.eye(int(moving.sum()))
        return root


def along(
    function: Callable[[Array], Array], point: Array, moving: Array
) -> Callable[[Array], Array]:
    """`function` of the `moving` coordinates alone, with the others as they are in `point`."""

    def restricted(points: Array) -> Array:
        whole = np.tile(point, (len(points), 1))
        whole[:, moving] = points
        return function(whole)

    return function if moving.all() else restricted


def climb(
    height: Callable[[Array], Array],
    starts: Array,
    moving: Array,
    terrain: Terrain,
    residuals: Callable[[Array], Array] | None = None,
) -> tuple[Array, Array]:
    """The highest point reached from the best starts, and a root of the covariance there.

    `residuals`, if given, must satisfy height = constant − ½|r|².
    """
    heights = np.nan_to_num(height(starts), nan=-np.inf, posinf=-np.inf, neginf=-np.inf)
    order = np.argsort(-heights, kind="stable")
    if not moving.any():
        return starts[order[0]], np.empty((0, 0))
    chosen: list[tuple[Array, Array]] = []
    for start in starts[order[heights[order] >= heights.max() - 10 - moving.sum()]][:20]:
        apart = (np.abs(np.linalg.solve(root, (start - s)[moving])).max() > 5 for s, root in chosen)
        if len(chosen) < STARTS and all(apart):
            chosen.append((start, terrain.spread(start, moving)))

    def ascend(group: list[tuple[Array, Array]]) -> tuple[float, Array, Array]:
        points, roots = (np.array(part) for part in zip(*group, strict=True))
        if residuals is not None:
            function = along(residuals, points[0], moving)
            ends = least_squares(function, points[:, moving], tolerance=1e-14)
        else:
            ends = maximise(along(height, points[0], moving), points[:, moving], scale=roots)
        points[:, moving] = ends.points
        return ends.values[ends.best], points[ends.best], ends.roots[ends.best]

    # Starts climb together unless they differ in coordinates that are held.
    groups = [chosen] if moving.all() else [[one] for one in chosen]
    return max(map(ascend, groups), key=lambda end: end[0])[1:]


def stretch(prior: JointPrior, latent: Array, step: float = 1e-5) -> Array:
    """∂θ/∂z at each of n points, of shape (n, parameters, latent coordinates)."""
    shifts = step * np.eye(prior.dim)
    points = latent[:, None, None, :] + np.stack([shifts, -shifts])
    moved = prior.flatten(prior.from_latent(points.reshape(-1, prior.dim)))
    moved = moved.reshape(len(latent), 2, prior.dim, -1)
    return (moved[:, 0] - moved[:, 1]).mT / (2 * step)


def label_mask(prior: JointPrior, names: tuple[str, ...]) -> Array:
    """Which of the prior's flat labels belong to `names`."""
    mask = np.zeros(len(prior.labels), bool)
    for name in names:
        mask[prior.flat_slices[name]] = True
    return mask


def by_label(prior: JointPrior, numbers: Array, mask: Array | None = None) -> dict[str, float]:
    """Flat numbers under their parameters' names."""
    pairs = zip(prior.labels, numbers.tolist(), strict=True)
    return {label: number for i, (label, number) in enumerate(pairs) if mask is None or mask[i]}
