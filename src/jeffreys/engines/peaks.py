"""The peaks of prior × L: climbing to them, telling them apart, and their widths."""

import numpy as np

from jeffreys.arrays import LOG_2PI, Array
from jeffreys.densities import log_phi_of_rows
from jeffreys.engines import shapes
from jeffreys.engines.meter import Meter
from jeffreys.engines.weighted import Cloud
from jeffreys.optimise import least_squares, maximise

WORTH_MEASURING = -25.0  # below the best, in ln height or ln mass
MOST_RESIDUALS = 2000  # beyond this, their derivatives take too much memory
MISFIT_STARTS = 16


class Peaks:
    """The distinct maxima of prior × L found so far."""

    def __init__(self, meter: Meter) -> None:
        self._meter, dim = meter, meter.dim
        self.points, self.roots = np.empty((0, dim)), np.empty((0, dim, dim))
        self.heights, self.regular = np.empty(0), np.empty(0, bool)
        self.visits = np.empty(0)
        """How many climbs have ended on each peak."""
        self._by_residuals = (
            meter.target.residuals is not None
            and not meter.discrete.any()
            and meter.residuals(np.zeros((1, dim))).shape[1] <= MOST_RESIDUALS
        )

    def __len__(self) -> int:
        return len(self.points)

    @property
    def cloud(self) -> Cloud:
        return Cloud.even(self.points, self.heights - log_phi_of_rows(self.points))

    @property
    def log_masses(self) -> Array:
        """Laplace's estimate for each peak."""
        return self.heights + np.linalg.slogdet(self.roots)[1] + self._meter.dim / 2 * LOG_2PI

    def weighty(self, log_z: float) -> Cloud:
        """The nearly normal peaks that hold a noticeable part of this evidence."""
        return self.cloud.take(self.regular & (self.log_masses > log_z - 7))

    def fit_poorly(self) -> bool:
        """Whether χ² is known, and far too large even at the highest peak."""
        if not self._by_residuals:
            return False
        return _is_poor(self._meter.residuals(self.points[[self.heights.argmax()]]))

    def unknown(self, guesses: Cloud, lowest: float, most: int) -> Array:
        """The highest guesses above `lowest` that are not on a known peak, nor on one another."""
        from scipy.spatial import KDTree

        heights = guesses.height
        rows = np.argsort(-heights)[: np.count_nonzero(heights > lowest)]
        points, root = guesses.points[rows], self.roots[self.log_masses.argmax()]
        frame = np.linalg.inv(root).T
        reach = 3 + np.sqrt(self._meter.dim)
        points = points[KDTree(self.points @ frame).query(points @ frame)[0] > reach][: 5 * most]
        repeats = KDTree(points @ frame).query_pairs(reach, output_type="ndarray")
        return np.delete(points, repeats[:, 1], axis=0)[:most]

    def climb(self, starts: Array, roots: Array) -> float:
        """Keep the ends that are new, and return the greatest height. `roots` guess at widths."""
        meter, dim = self._meter, self._meter.dim
        if self._by_residuals:
            ends = least_squares(self._residuals, starts, tolerance=1e-3, max_steps=150)
            heights = self._height(ends.points)
        else:
            scale = roots * ~meter.discrete[:, None]
            ends = maximise(
                self._height, starts, scale=scale, tolerance=1e-2, max_steps=25 + 4 * dim
            )
            heights = ends.values
        self._add(ends.points, heights, self._usable(ends.roots), ends.converged)
        apart = (((ends.points - self.points[:, None]) @ np.linalg.inv(self.roots).mT) ** 2).sum(
            axis=2
        )
        self.visits += (apart < 4 + dim).sum(axis=1)
        return float(heights.max())

    def climb_likelihood(self) -> None:
        """Go on from the highest peaks without the prior, which may be all that holds them back."""
        starts = self.points[np.argsort(-self.heights)[:3]]
        ends = least_squares(self._meter.residuals, starts, tolerance=1e-3)
        self.climb(ends.points, np.eye(self._meter.dim))

    def climb_misfit(self, rng: np.random.Generator) -> None:
        """If the target's rough residuals are large at the top, go on from where they are least."""
        meter = self._meter
        if meter.target.misfit and _is_poor(meter.misfit(self.points[[self.heights.argmax()]])):
            starts = rng.standard_normal((MISFIT_STARTS, meter.dim))
            ends = least_squares(meter.misfit, starts, tolerance=1e-3, max_steps=150).points
            self.climb(ends[np.argsort(-self._height(ends))[:3]], np.eye(meter.dim))

    def add_twins(self, peak: int, orders: Array) -> None:
        """The peaks that these orders of the model's parameters make of a known one."""
        if len(orders) == 1:
            return
        near = self.points[peak] + np.vstack([np.zeros(self._meter.dim), self.roots[peak].T / 20])
        moved = np.stack([self._meter.exchanged(point, orders) for point in near], axis=2)
        moved = moved[np.isfinite(moved).all(axis=(1, 2))]
        if len(moved):
            points, roots = moved[..., 0], self._usable(20 * (moved[..., 1:] - moved[..., :1]))
            self._add(points, self._height(points), roots, self.regular[[peak]].repeat(len(moved)))

    def _add(self, points: Array, heights: Array, roots: Array, regular: Array) -> None:
        dim, fresh = self._meter.dim, self._distinct(points, heights, roots)
        if not len(fresh):
            return
        points, heights, roots, regular = (
            points[fresh],
            heights[fresh],
            roots[fresh],
            regular[fresh],
        )
        top = max(heights.max(), self.heights.max(initial=-np.inf))
        masses = heights + np.linalg.slogdet(roots)[1] + dim / 2 * LOG_2PI
        most = max(masses.max(), self.log_masses.max(initial=-np.inf))
        rows = (heights > top + WORTH_MEASURING) | (masses > most + WORTH_MEASURING)
        if rows.any():
            found, regular[rows] = shapes.measure(
                self._height, points[rows], heights[rows], roots[rows]
            )
            roots[rows] = _usable(found)
        fresh = self._distinct(points, heights, roots)
        self.points = np.concatenate([self.points, points[fresh]])
        self.roots = np.concatenate([self.roots, roots[fresh]])
        self.heights = np.concatenate([self.heights, heights[fresh]])
        self.regular = np.concatenate([self.regular, regular[fresh]])
        self.visits = np.append(self.visits, np.zeros(len(fresh)))

    def _distinct(self, points: Array, heights: Array, roots: Array) -> Array:
        """The rows that are not within a few widths of a peak as high."""
        order = np.argsort(-heights, kind="stable")
        order = order[heights[order] > -np.inf]
        known = len(self)
        centres = np.concatenate([self.points, points[order]])
        tops = np.concatenate([self.heights, heights[order]])
        frames = np.linalg.inv(np.concatenate([self.roots, roots[order]]))
        apart = (((points[order] - centres[:, None]) @ frames.mT) ** 2).sum(axis=2)
        same = (apart < 4 + points.shape[1] / 3) & (heights[order] < tops[:, None] + 0.5)
        kept = np.arange(len(centres)) < known
        for i in range(len(order)):
            kept[known + i] = not (same[:, i] & kept).any()
        return order[kept[known:]]

    def _usable(self, guesses: Array) -> Array:
        """Differences show no width in a step function, so discrete coordinates are given one."""
        return _usable(guesses + 0.1 * np.diag(self._meter.discrete))

    def _height(self, points: Array) -> Array:
        return self._meter(points) + log_phi_of_rows(points)

    def _residuals(self, points: Array) -> Array:
        return np.hstack([self._meter.residuals(points), points])


def _is_poor(residuals: Array) -> bool:
    return bool((residuals**2).sum() > 2 * residuals.size + 20)


def _usable(roots: Array) -> Array:
    """With no width that is zero, or much wider than the prior."""
    axes, widths, _ = np.linalg.svd(np.nan_to_num(roots, posinf=1, neginf=-1))
    return axes * widths.clip(1e-15 * widths[:, :1].clip(1e-3, 2), 2)[:, None, :]
