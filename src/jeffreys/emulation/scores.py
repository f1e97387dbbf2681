"""The components as functions of the parameters: their means, and their calibrated variances.

A process's variance costs n² a point and its mean only n. But the variances of different processes
rise and fall together, so a few are computed, and the others' logarithms follow by regression.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from jeffreys import gp
from jeffreys.arrays import Array
from jeffreys.gp.large import nearby
from jeffreys.parallel import thread_map

AFFORDABLE = 3e5  # multiplications a point, up to which every variance is computed
CLOSE_ENOUGH = 0.35  # the rms error of a regressed ln variance
PROBES = 360


def _with_nugget(process: gp.Conditioned, unit: Array) -> tuple[Array, Array]:
    mean, variance = process.predict(unit)
    return mean, np.log(variance + process.hyperparameters.scatter(0.0))


def excess(value: Array) -> Array:
    """max(value, 0), rounded at the corner."""
    return (value + np.sqrt(value**2 + 0.1)) / 2


def _features(unit: Array, logs: Sequence[Array]) -> Array:
    inside = np.clip(unit - 0.5, -0.6, 0.6)
    return np.column_stack([*logs, np.ones(len(unit)), inside, inside**2])


@dataclass(frozen=True, eq=False)
class Scores:
    """r components, in the order of the processes' columns, over the unit box of the runs."""

    processes: Sequence[gp.Conditioned | gp.Mean]
    computed: Sequence[int]  # the processes whose variances are computed: the others may be means
    regression: Array  # from `_features` to the ln variance of each of the first processes
    pivots: Array  # their usual ln variances, above which
    growth: float  # they are made to grow faster by this much
    scales: Array  # multiply the variances of those processes' components

    @classmethod
    def of_nothing(cls, parameters: int) -> "Scores":
        return cls([], [], np.zeros((1 + 2 * parameters, 0)), np.zeros(0), 0.0, np.zeros(0))

    def mean(self, unit: Array) -> Array:
        """(k, r), from (k, p)."""
        return np.hstack([np.empty((len(unit), 0)), *(p.mean(unit) for p in self.processes)])

    def predict(self, unit: Array) -> tuple[Array, Array]:
        """The means, and the variances of as many of the first components as have varying ones."""
        found = {
            i: _with_nugget(cast(gp.Conditioned, self.processes[i]), unit) for i in self.computed
        }
        means = [found[i][0] if i in found else p.mean(unit) for i, p in enumerate(self.processes)]
        logs = _features(unit, [log for _, log in found.values()]) @ self.regression
        logs += self.growth * excess(logs - self.pivots)
        widths = [mean.shape[1] for mean in means[: len(self.pivots)]]
        variances = self.scales * np.exp(logs).repeat(np.array(widths, int), axis=1)
        return np.hstack([np.empty((len(unit), 0)), *means]), variances

    def error_correlation(self, unit: Array, sizes: Array) -> Array:
        """Between the errors at k points, (k, k): that of the process which errs the most.

        `sizes` are the squared lengths of the components in the outputs.
        """
        if not self.computed:
            return np.ones((len(unit), len(unit)))
        processes = cast(Sequence[gp.Conditioned], self.processes)
        starts = np.cumsum([0, *(p.mean(unit[:1]).shape[1] for p in processes)])
        errors = self.predict(unit)[1].mean(axis=0) * sizes[: len(self.scales)]
        worst = max(self.computed, key=lambda i: errors[starts[i] : starts[i + 1]].sum())
        covariance = nearby(processes[worst], unit).covariance(unit)
        # A floor just above rounding: an error too small to resolve is taken as all one.
        covariance += 1e-14 * processes[worst].hyperparameters.variance
        sd = np.sqrt(np.abs(covariance.diagonal()))
        return np.clip(covariance / sd / sd[:, None], -1, 1)


def probe_points(points: Array, rng: np.random.Generator) -> Array:
    """Points all over the box, among the runs, and near them."""
    start, end = points[rng.integers(len(points), size=(2, 2 * PROBES // 3))]
    among = start + rng.random((len(start), 1)) ** 2 * (end - start)
    return np.vstack([rng.random((PROBES // 3, points.shape[1])) * (np.ptp(points, 0) > 0), among])


def log_variances(processes: Sequence[gp.Conditioned], probes: Array) -> Array:
    """Each process's ln variance, one column each."""
    logs = thread_map(lambda process: _with_nugget(process, probes)[1], processes)
    return np.reshape(logs, (len(processes), len(probes))).T


def regress_variances(probes: Array, logs: Array, runs: int) -> tuple[list[int], Array]:
    """Which columns of `logs` to compute, and the regression that gives them all."""
    count = logs.shape[1]
    computed = list(range(count if count * runs**2 <= AFFORDABLE else 1))
    while True:
        features = _features(probes, list(logs.T[computed]))
        regression = np.linalg.lstsq(features, logs, rcond=1e-8)[0]
        regression[:, computed] = np.eye(features.shape[1], len(computed))
        misses = np.sqrt(((features @ regression - logs) ** 2).mean(axis=0))
        if misses.max(initial=0) < CLOSE_ENOUGH:
            return computed, regression
        computed.append(int(misses.argmax()))
