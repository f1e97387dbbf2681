"""The region that the runs cover: coordinates within it, and whether a point lies outside."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from jeffreys.arrays import Array, blocks, spans
from jeffreys.display import format_number
from jeffreys.emulation.families import Families
from jeffreys.emulation.levels import levels_of
from jeffreys.gp.kernels import distance_columns, distances_to
from jeffreys.gp.pivots import spread_rows

TOLERATED = 0.05  # the share of a posterior that may lie outside the runs


def margin_of(runs: int) -> float:
    """The share of a parameter's range by which a point may pass the runs, and not be outside."""
    return min(max(3 / runs, 0.02), 0.12)


def steepest_bend(runs: int) -> float:
    """That of a logarithm whose origin is two margins away, so that it holds within one."""
    return float(np.log1p(0.5 / margin_of(runs)))


def _unevenness(design: Array) -> Array:
    """How far each column is from being spread evenly over its range."""
    unit = (np.sort(design, axis=0) - design.min(axis=0)) / spans(design)
    return np.abs(unit - np.linspace(0, 1, len(design))[:, None]).mean(axis=0)


@dataclass(frozen=True, eq=False)
class Region:
    """The parameter sets of the runs that gave output."""

    design: Array
    names: Sequence[str]

    @cached_property
    def logarithmic(self) -> Array:
        """Which parameters span a decade or more, and are spread evenly only in the logarithm."""
        wide = (self.design.min(axis=0) > 0) & (self.design.max(axis=0) >= 10 * self.design.min(0))
        logs = np.log(np.where(wide, self.design, 1))
        return wide & (_unevenness(logs) < 0.7 * _unevenness(self.design))

    @cached_property
    def _box(self) -> tuple[Array, Array]:
        low, high = self._straightened(np.stack([self.design.min(0), self.design.max(0)]))
        return low, high - low

    @cached_property
    def families(self) -> Families:
        return Families.of(self.points)

    @property
    def independent(self) -> int:
        """How many runs there are, counting a family as one."""
        numbers = self.families.numbers
        return len(self.design) if numbers is None else int(numbers.max()) + 1

    @cached_property
    def levels(self) -> dict[int, Array]:
        """In the unit box, for each parameter that takes few values."""
        return levels_of(self.points, self.independent)

    @property
    def is_grid(self) -> bool:
        return sum(len(places) > 2 for places in self.levels.values()) > 1

    @property
    def is_even(self) -> bool:
        """Whether a run that is left out is like a new point."""
        return not self.is_grid and self.families.numbers is None

    @property
    def is_thin(self) -> bool:
        """Whether the runs lie along a few scans or in a few clumps, with nothing known between."""
        return self.independent < min(len(self.design), 2 * int((self._box[1] > 0).sum()) + 3)

    @property
    def log_bends(self) -> Array:
        """The bends that turn the unit box into logarithms, for parameters that keep clear of 0."""
        low, high = self.design.min(axis=0), self.design.max(axis=0)
        is_clear = (np.sign(low) * high > 0) & ~self.logarithmic
        bends = np.log(np.divide(low, high, out=np.ones(len(low)), where=is_clear))
        return bends

    @cached_property
    def points(self) -> Array:
        """The runs in the unit box."""
        return self.unit(self.design)

    def _straightened(self, theta: Array) -> Array:
        if not self.logarithmic.any():
            return theta
        return np.where(self.logarithmic, np.log(np.maximum(theta, 1e-300)), theta)

    def unit(self, theta: Array) -> Array:
        """Coordinates in which the runs span 0 to 1. A parameter that never varied is 0."""
        low, span = self._box
        return np.clip(
            (self._straightened(theta) - low) / np.where(span > 0, span, np.inf), -1e6, 1e6
        )

    def from_unit(self, unit: Array) -> Array:
        low, span = self._box
        theta = low + span * unit
        return np.where(self.logarithmic, np.exp(theta * self.logarithmic), theta)

    def beyond(self, theta: Array) -> Array:
        """Which elements of theta (k, p) are past the runs' range by more than a usual gap."""
        low, span = self._box
        margin = margin_of(len(self.design)) * span + 1e-9 * np.abs(low)
        return np.abs(self._straightened(theta) - low - span / 2) > span / 2 + margin

    def _nearest(self, unit: Array, skip: int = 0) -> Array:
        if unit.shape[1] <= 6:
            return scipy.spatial.KDTree(self.points).query(unit, [skip + 1])[0][:, 0]
        columns = distance_columns(self.points)
        squares = [
            np.partition(distances_to(unit[rows], columns), skip, axis=1)[:, skip]
            for rows in blocks(len(unit), len(self.points))
        ]
        return np.sqrt(np.concatenate(squares))

    @cached_property
    def _reach(self) -> float:
        """A distance from the nearest run that a space-filling design would never leave."""
        n, p = len(self.points), max(1, int(np.count_nonzero(self._box[1])))
        gaps = self._nearest(self.points[spread_rows(n, 500)], skip=1)
        even = 0 if self.is_thin else (4 * np.log(n) / n) ** (1 / p) * 0.6
        return max(2 * np.quantile(gaps, 0.75), even)

    @cached_property
    def _axes(self) -> Array:
        centred = self.points - self.points.mean(axis=0)
        return np.linalg.eigh(centred.T @ centred)[1]

    def in_gap(self, theta: Array) -> Array:
        """Which sets are far from every run, or off the slab that correlated parameters fill."""
        unit = self.unit(theta)
        runs, along = self.points @ self._axes, unit @ self._axes
        margin = (0.5 + 2 * runs.shape[1] / len(runs)) * np.ptp(runs, axis=0) + 0.02
        off = (along < runs.min(axis=0) - margin) | (along > runs.max(axis=0) + margin)
        return off.any(axis=1) | (self._nearest(unit) > self._reach)

    def nearness(self, theta: Array, runs: Array) -> Array:
        """How much each set belongs to each of some `runs` rather than to the others, (k, w).

        It is 1 at that run, 2/3 halfway to the next, and 0 outside a few runs' share of the volume.
        """
        if not len(runs):
            return np.zeros((len(theta), 0))
        unit, p = self.unit(theta), max(1, np.count_nonzero(self._box[1]))
        own = scipy.spatial.distance.cdist(unit, self.unit(runs))
        first, second = self._nearest(unit)[:, None], self._nearest(unit, skip=1)[:, None]
        others = np.where(own < (first + second) / 2, second, first)
        return np.maximum(1 - np.minimum(own / (others + 1e-100), 3) ** p / 3, 0)

    def outside(self, theta: Array) -> Array:
        """Which parameter sets lie where there are no runs."""
        return self.beyond(theta).any(axis=1) | self.in_gap(theta)

    def complaints(self, theta: Array, tolerated: float, what: str) -> list[str]:
        """What to say if more than the share `tolerated` of theta's rows lie outside."""
        beyond, said = self.beyond(theta), []
        for i in np.flatnonzero(beyond.mean(axis=0) > tolerated).tolist():
            low, high = map(format_number, (self.design[:, i].min(), self.design[:, i].max()))
            said.append(
                f"{self.names[i]} is outside the emulator's runs ({low} to {high}) for "
                f"{share_of(beyond[:, i])} of {what}, so it is extrapolating. Add runs there."
            )
        if not said and (gaps := self.in_gap(theta)).mean() > tolerated:
            said.append(
                f"The emulator has no runs near {share_of(gaps)} of {what}: they are outside the "
                "region that the design fills, though within each one's range. Add runs there."
            )
        return said


def share_of(chosen: Array) -> str:
    return f"{chosen.mean():.0%}" if chosen.mean() >= 0.01 else str(chosen.sum())


def listed(labels: Array) -> str:
    return ", ".join(labels[:3]) + (f" and {len(labels) - 3} more" if len(labels) > 3 else "")
