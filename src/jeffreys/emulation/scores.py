"""The components as functions of the parameters: their means, and their calibrated variances.

A process's variance costs n² a point and its mean only n. But the variances of different processes
rise and fall together, so a few are computed, and the others' logarithms follow by regression.
Where they vary slowly, a gauge will do: the variance of a process on a few of the runs.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from jeffreys import gp
from jeffreys.arrays import Array
from jeffreys.emulation.levels import Levels
from jeffreys.gp.large import nearby
from jeffreys.parallel import thread_map

AFFORDABLE = 3e5  # multiplications a point, up to which every variance is computed
CLOSE_ENOUGH = 0.35  # the rms error of a regressed ln variance
PROBES = 360
GAUGE_RUNS = 128
THREADED = 5e5  # kernel values, from which a second thread pays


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
    edge: float | None = None  # if the last process is a gauge, its most ln variance among the runs
    levels: Sequence[Levels] = ()  # of parameters that take few values, which add to the variances

    @classmethod
    def of_nothing(cls, parameters: int) -> Scores:
        return cls([], [], np.zeros((1 + 2 * parameters, 0)), np.zeros(0), 0.0, np.zeros(0))

    @cached_property
    def _ceilings(self) -> Array:
        """The ln variances where there are no runs at all."""
        hypers = [process.hyperparameters for process in self.processes]
        return np.log(np.array([hyper.variance + hyper.scatter(0.0) for hyper in hypers]))

    def _each[Result](self, work: Callable[[int], Result], points: int) -> list[Result]:
        """The `work` of each process."""
        is_much = points * sum(len(process.x) for process in self.processes) > THREADED
        return list((thread_map if is_much else map)(work, range(len(self.processes))))

    def mean(self, unit: Array) -> Array:
        """(k, r), from (k, p)."""
        means = self._each(lambda i: self.processes[i].mean(unit), len(unit))
        return np.hstack([np.empty((len(unit), 0)), *means])

    def predict(self, unit: Array) -> tuple[Array, Array]:
        """The means, and the variances of as many of the first components as have varying ones."""

        def moments(i: int) -> tuple[Array, ...]:
            if i in self.computed:
                return _with_nugget(cast(gp.Conditioned, self.processes[i]), unit)
            return (self.processes[i].mean(unit),)

        found = self._each(moments, len(unit))
        means = [own[0] for own in found]
        logs = _features(unit, [found[i][1] for i in self.computed]) @ self.regression
        # Far outside the runs a regression says nothing: each variance tends to the prior's.
        logs = np.minimum(logs, self._ceilings[: len(self.pivots)])
        if self.edge is not None:
            way = np.maximum(found[-1][1] - self.edge, 0) / max(self._ceilings[-1] - self.edge, 1)
            logs += way[:, None] * (self._ceilings[: len(self.pivots)] - logs)
        logs += self.growth * excess(logs - self.pivots)
        widths = [mean.shape[1] for mean in means[: len(self.pivots)]]
        variances = self.scales * np.exp(logs).repeat(np.array(widths, int), axis=1)
        variances = sum((levels(unit) for levels in self.levels), variances)
        return np.hstack([np.empty((len(unit), 0)), *means]), variances

    def with_levels(self, places: dict[int, Array], points: Array) -> Scores:
        """With the error between these levels of some parameters, along lines through `points`."""

        def varying(unit: Array) -> Array:
            return self.mean(unit)[:, : len(self.scales)]

        found = places.items() if len(self.scales) else ()
        return replace(self, levels=[Levels.of(*pair, points, varying) for pair in found])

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
    """Points all over the box, towards its edges, among the runs, and near them."""
    start, end = points[rng.integers(len(points), size=(2, PROBES // 2))]
    among = start + rng.random((len(start), 1)) ** 2 * (end - start)
    even, outer = rng.random((2, PROBES // 4, points.shape[1])) * (np.ptp(points, 0) > 0)
    return np.vstack([even, np.sin(np.pi / 2 * outer) ** 2, among])


def log_variances(processes: Sequence[gp.Conditioned], probes: Array) -> Array:
    """Each process's ln variance, one column each."""
    logs = thread_map(lambda process: _with_nugget(process, probes)[1], processes)
    return np.reshape(logs, (len(processes), len(probes))).T


def _regressed(probes: Array, known: Array, logs: Array) -> tuple[Array, Array]:
    """The regression of `logs` on the `known` ones, and its rms miss of each."""
    features = _features(probes, list(known.T))
    regression = np.linalg.lstsq(features, logs, rcond=1e-8)[0]
    misses = logs - features @ regression
    # New points lie all over the box, so there the variances must not be too small on average.
    regression[known.shape[1]] += np.maximum(misses[: PROBES // 2].mean(axis=0), 0)
    return regression, np.sqrt((misses**2).mean(axis=0))


def _gauge(process: gp.Conditioned) -> gp.Process:
    """With the same kernel on its first few runs, and no values."""
    x, noise = process.x[:GAUGE_RUNS], np.broadcast_to(process.noise, len(process.x))[:GAUGE_RUNS]
    return gp.Process(x, np.zeros((len(x), 0)), process.hyperparameters, noise)


def is_cheap(processes: int, runs: int) -> bool:
    """Whether the variances of them all can be computed at every point."""
    return processes * runs**2 <= AFFORDABLE


def regress_variances(
    processes: list[gp.Conditioned], probes: Array, logs: Array
) -> tuple[list[gp.Conditioned | gp.Mean], list[int], Array, float | None]:
    """The processes to keep, those whose variances to compute, the regression, and any `edge`.

    `logs` are those of the first processes, whose variances vary.
    """
    count, runs = logs.shape[1], len(processes[0].x) if processes else 0
    means = [process.mean_only for process in processes]
    if not is_cheap(count, runs) and runs > 2 * GAUGE_RUNS:
        gauge = _gauge(processes[logs.std(axis=0).argmax()])
        gauged = log_variances([gauge], probes)
        regression, misses = _regressed(probes, gauged, logs)
        if misses.max() < CLOSE_ENOUGH:
            return [*means, gauge], [len(means)], regression, float(np.quantile(gauged, 0.99))
    computed = list(range(count if is_cheap(count, runs) else 1))
    while True:
        regression, misses = _regressed(probes, logs[:, computed], logs)
        regression[:, computed] = np.eye(len(regression), len(computed))
        if misses.max(initial=0) < CLOSE_ENOUGH:
            kept = [p if i in computed else means[i] for i, p in enumerate(processes)]
            return kept, computed, regression, None
        computed.append(int(misses.argmax()))
