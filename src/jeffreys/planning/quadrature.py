"""Integrals over the outcome y of one measurement, for many draws and candidates at once.

A rule has G nodes for each of m candidates, and works with the probability of each node. It says
which candidates it has `resolved`: for the others its nodes are too far apart, and mean nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import fft

from jeffreys.arrays import Array
from jeffreys.noise import Clipped, Distribution, GaussianDistribution

TINY = 1e-13  # a probability that the rounding of a Fourier transform could give
MARGIN = 6.0  # errors, beyond the outermost draws
NODES = 72
LEAST_LOG = -36.0  # of a probability. Its square must not be subnormal, which is slow


@dataclass(frozen=True, eq=False)
class Cloud:
    """n weighted draws, and what each expects of m candidates, taken one at a time."""

    distribution: Distribution
    weights: Array

    @property
    def common_sd(self) -> Array | None:
        """Each candidate's error, (m,), if it is Gaussian and the same for every draw."""
        if not isinstance(self.distribution, GaussianDistribution):
            return None
        variance = np.atleast_2d(self.distribution.variance)
        if (np.ptp(variance, axis=0) > 1e-9 * variance[0]).any():
            return None
        return np.broadcast_to(np.sqrt(variance[0]), self.distribution.mean.shape[-1])


class Rule(Protocol):
    resolved: Array

    def masses(self, index: int) -> Array:
        """p(y) under one of the clouds, (m, G)."""

    def squares(self, index: int) -> Array:
        """Σⱼ wⱼ² p(y | θⱼ)², (m, G), which gives the sampling variance of `masses`."""

    def expect(self, index: int, function: Array) -> Array:
        """The mean of a function of y, (m, G), under each draw: (n, m)."""

    def entropy(self, index: int) -> Array:
        """Of y under each draw. It broadcasts to (n, m)."""


class EvenRule:
    """Gaussian errors common to all draws: bin the predictions and convolve, in O(n + G ln G)."""

    def __init__(self, clouds: Sequence[Cloud], sds: Sequence[Array]) -> None:
        self._weights = [cloud.weights for cloud in clouds]
        self._size = size = 1024 if len(self._weights[0]) > 2000 else 256
        means = [cloud.distribution.mean for cloud in clouds]
        margin = MARGIN * np.max(sds, axis=0)
        low = np.min([mean.min(axis=0) for mean in means], axis=0) - margin
        high = np.max([mean.max(axis=0) for mean in means], axis=0) + margin
        step = (high - low) / (size - 1)
        self.resolved = step < 0.5 * np.min(sds, axis=0)
        starts = size * np.arange(len(step))
        self._bins = [((mean - low) * (1 / step)).astype(np.intp) + starts for mean in means]
        lags = np.minimum(np.arange(size), size - np.arange(size))
        bells = [np.exp(-0.5 * np.minimum(np.outer(step / sd, lags), 30) ** 2) for sd in sds]
        self._kernels = [bell / bell.sum(axis=1, keepdims=True) for bell in bells]

    def _smoothed(self, function: Array, kernel: Array) -> Array:
        return fft.irfft(fft.rfft(function) * fft.rfft(kernel), self._size)

    def _binned(self, index: int, power: int) -> Array:
        bins, kernel, weights = self._bins[index], self._kernels[index], self._weights[index]
        if np.ptp(weights) == 0:
            totals = np.bincount(bins.ravel(), minlength=kernel.size) * weights[0] ** power
        else:
            totals = np.bincount(bins.ravel(), (weights**power).repeat(len(kernel)), kernel.size)
        return np.maximum(self._smoothed(totals.reshape(kernel.shape), kernel**power), 0)

    def masses(self, index: int) -> Array:
        return self._binned(index, 1)

    def squares(self, index: int) -> Array:
        return self._binned(index, 2)

    def expect(self, index: int, function: Array) -> Array:
        return self._smoothed(function, self._kernels[index]).take(self._bins[index])

    def entropy(self, index: int) -> Array:
        kernel = self._kernels[index]
        return -np.vecdot(kernel, np.log(kernel))


def _nodes(outcomes: Array, discrete: bool, low: Array, high: Array) -> tuple[Array, Array]:
    """Nodes between `low` and `high` that spread out into the tails, and their widths: (G, m)."""
    least, lower, centre, upper, most = np.quantile(outcomes, [0, 0.1, 0.5, 0.9, 1], axis=0)
    scale = np.maximum(upper - lower, 4.0 if discrete else np.finfo(float).tiny)
    edge = 1.0 * discrete
    with np.errstate(over="ignore"):
        ends = np.arcsinh((np.array([least, most, low + edge, high - edge]) - centre) / scale)
    ends = np.clip(ends[:2] + np.array([[-0.3], [0.3]]), ends[2], ends[3])
    nodes = centre + scale * np.sinh(np.linspace(ends[0], ends[1], NODES))
    nodes = np.maximum(np.round(nodes), 0) if discrete else nodes
    padded = np.concatenate([nodes[:1] - edge, nodes, nodes[-1:] + edge])
    return nodes, (padded[2:] - padded[:-2]) / 2 * (high - low > edge)


def _log_densities(distribution: Distribution, nodes: Array, logs: Array) -> None:
    """Fill `logs`, (m, G, n), which is in single precision."""
    if not isinstance(distribution, GaussianDistribution):
        for start in range(0, len(nodes), 8):  # so that what depends on θ alone is not redone
            some = slice(start, start + 8)
            logs[:, some] = distribution.pointwise(nodes[some, None]).transpose(2, 0, 1)
        return
    mean, centre = distribution.mean, nodes[len(nodes) // 2]
    variance = np.broadcast_to(distribution.variance, mean.shape)
    unit = np.sqrt(2 * variance.mean(axis=0))
    places, means = (((part - centre) / unit).T.astype(np.float32) for part in (nodes, mean))
    np.subtract(places[..., None], means[:, None], out=logs)
    logs *= logs
    logs *= (-(unit**2) / 2 / variance).T[:, None].astype(np.float32)
    logs -= (np.log(2 * np.pi * variance) / 2).T[:, None].astype(np.float32)


class StretchedRule:
    """Any noise: the trapezoid rule on nodes that spread out as sinh does, and one for each limit.

    Repeated nodes share one outcome's probability in the same way under every draw.
    """

    def __init__(self, clouds: Sequence[Cloud], discrete: bool, rng: np.random.Generator) -> None:
        self._weights = [cloud.weights.astype(np.float32) for cloud in clouds]
        first = clouds[0].distribution
        wholes = [getattr(cloud.distribution, "whole", cloud.distribution) for cloud in clouds]
        outcomes = np.concatenate([whole.sample(rng) for whole in wholes])
        open_end = np.full(outcomes.shape[1], np.inf)
        window = (first.low, first.high) if isinstance(first, Clipped) else (-open_end, open_end)
        nodes, widths = _nodes(outcomes, discrete, *window)
        self.resolved = np.ones(nodes.shape[1], bool)
        self._masses, self._entropies = [], []
        for cloud, whole in zip(clouds, wholes, strict=True):
            limits = getattr(cloud.distribution, "log_chances", [])
            logs = np.empty((nodes.shape[1], NODES + len(limits), len(cloud.weights)), np.float32)
            with np.errstate(all="ignore"):  # impossible counts, and nodes of no width
                _log_densities(whole, nodes, logs[:, :NODES])
                logs[:, :NODES] += np.log(widths).T[..., None].astype(np.float32)
                for g, chance in enumerate(limits, NODES):
                    logs[:, g] = chance.T
            masses = np.exp(np.fmax(logs, LEAST_LOG, out=logs))
            totals = masses.sum(axis=1)
            self.resolved &= np.abs(totals - 1) @ cloud.weights < 0.01
            entropies = np.log(totals) - np.einsum("mgn,mgn->mn", masses, logs) / totals
            masses /= totals[:, None]
            self._masses.append(masses)
            self._entropies.append(entropies.T.astype(float))

    def masses(self, index: int) -> Array:
        return (self._masses[index] @ self._weights[index]).astype(float)

    def squares(self, index: int) -> Array:
        weights = self._weights[index]
        return (self._masses[index] ** 2 @ (weights * len(weights)) ** 2) / len(weights) ** 2

    def expect(self, index: int, function: Array) -> Array:
        return (function[:, None].astype(np.float32) @ self._masses[index])[:, 0].T.astype(float)

    def entropy(self, index: int) -> Array:
        return self._entropies[index]


def rule_for(clouds: Sequence[Cloud], discrete: bool, rng: np.random.Generator) -> Rule:
    """The fastest rule that suits the noise."""
    sds = [sd for cloud in clouds if (sd := cloud.common_sd) is not None]
    if len(sds) == len(clouds):
        return EvenRule(clouds, sds)
    return StretchedRule(clouds, discrete, rng)
