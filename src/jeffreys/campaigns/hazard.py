"""Where a simulator fails, learnt from the runs that did."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jeffreys import gp
from jeffreys.arrays import Array
from jeffreys.emulation.region import Region
from jeffreys.gp.pivots import spread_rows

MOST_RUNS = 600
LEAST_FAILURES = 3
PREDICTABLE = 0.7  # leave-one-out error, as a share of that of guessing the overall rate


@dataclass(frozen=True, eq=False)
class Hazard:
    """The chance that a run fails, by regression of a Gaussian process on 0 and 1."""

    region: Region
    design: Array
    failed: Array

    @cached_property
    def _process(self) -> gp.Process:
        rows = spread_rows(len(self.design), MOST_RUNS)
        points = self.region.unit(self.design[rows])
        return gp.fit_process(points, 1.0 * self.failed[rows], kernel=gp.MATERN32)

    @cached_property
    def has_region(self) -> bool:
        """Whether failures depend on the parameters, rather than strike at random."""
        if self.failed.sum() < LEAST_FAILURES:
            return False
        residuals = self._process.leave_one_out()[0]
        return bool(np.mean(residuals**2) < PREDICTABLE * self._process.y.var())

    def chance(self, design: Array) -> Array:
        if not self.failed.any():
            return np.zeros(len(design))
        return np.clip(self._process.mean(self.region.unit(design)), 0, 1)

    def promise(self, design: Array) -> Array:
        """What multiplies a run's worth. A failure teaches little, so even odds are shunned."""
        return (1 - self.chance(design)) ** 4

    def fails(self, design: Array) -> Array:
        """Which parameter sets lie in the region where the simulator fails."""
        return self.chance(design) > 0.5 if self.has_region else np.zeros(len(design), bool)
