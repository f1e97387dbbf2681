"""A small autoregressive flow: the layer for shapes that bends and warps cannot straighten.

In each stage, every coordinate is shifted and scaled by a one-layer network of those before it, and
their order is then reversed. The network sees each coordinate both as it is and squashed, since
what is smooth between a box's walls levels off in the latent space.
"""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from jeffreys.arrays import Array
from jeffreys.covariance import triangular_root
from jeffreys.engines.space import Layer
from jeffreys.engines.weighted import Cloud

STAGES = 4
SQUASHED = 1.5  # the bound on a squashed coordinate
STRETCH = 2.0  # the bound on ln of one stage's scale
LEVEL = 1.4  # a hidden unit's usual value, which is taken off it
BLOCK = 1024  # points, whose features then stay in the cache


class Stage(NamedTuple):
    """What a stage computed, with points as columns."""

    features: Array  # one, then each coordinate and its squashed copy, then the hidden units
    unit_slopes: Array
    log_scales: Array
    result: Array


@cache
def _degrees(dim: int) -> Array:
    """How many coordinates each hidden unit sees. Most see many."""
    count = max(min(56, 16 * dim), 5 * dim // 2)
    return 1 + ((np.arange(count) / count) ** 0.6 * (dim - 1)).astype(int)


@cache
def masks(dim: int) -> tuple[Array, Array]:
    """Which features each hidden unit may use; and which each shift and each scale may."""
    degrees = _degrees(dim)
    inputs = (np.arange(2 * dim + 1) + 1) // 2
    return inputs <= degrees[:, None], np.tile(
        np.append(inputs, degrees) <= np.arange(dim)[:, None], (2, 1)
    )


@dataclass(frozen=True)
class Flow(Layer):
    """`inner` and `outer` hold each stage's weights, in the shapes of `masks`."""

    inner: Array
    outer: Array

    @classmethod
    def whitening(cls, cloud: Cloud, rng: np.random.Generator) -> Self:
        """As yet a linear map. The best-fixed coordinates come last, to follow all the others."""
        centre, dim = cloud.weights @ cloud.points, cloud.points.shape[1]
        rows = (cloud.points - centre) * np.sqrt(cloud.weights)[:, None]
        order = np.argsort(np.linalg.norm(np.linalg.inv(triangular_root(rows)), axis=1))
        frame = np.empty((dim, dim))
        frame[order] = np.linalg.inv(triangular_root(rows[:, order]))
        seen, used = masks(dim)
        inner = rng.standard_normal((STAGES, *seen.shape)) * seen
        inner[..., 1:] *= np.tile([0.5, 1], dim) / np.sqrt(_degrees(dim))[:, None]
        inner[..., 0] *= 0.7
        return cls(centre, frame, inner, np.zeros((STAGES, *used.shape)))

    def _reshape(self, points: Array) -> tuple[Array, Array]:
        mapped, log_slopes = np.empty_like(points), np.empty(len(points))
        for start in range(0, len(points), BLOCK):
            rows = slice(start, start + BLOCK)
            done = stages(self.inner, self.outer, points[rows].T)
            mapped[rows] = done[-1].result[::-1].T
            log_slopes[rows] = sum(stage.log_scales.sum(axis=0) for stage in done)
        return mapped, log_slopes

    def _restore(self, points: Array) -> tuple[Array, Array]:
        mapped, log_slopes = np.empty_like(points), np.zeros(len(points))
        for start in range(0, len(points), BLOCK):
            columns = points[start : start + BLOCK].T
            for inner, outer in zip(self.inner[::-1], self.outer[::-1], strict=True):
                columns, log_scales = _undone(inner, outer, columns[::-1])
                log_slopes[start : start + BLOCK] += log_scales.sum(axis=0)
            mapped[start : start + BLOCK] = columns.T
        return mapped, log_slopes


def _bounded(values: Array, bound: float) -> Array:
    return bound * np.tanh(values / bound)


def stages(inners: Array, outers: Array, columns: Array) -> list[Stage]:
    """The flow's stages in turn, on whitened points."""
    (dim, count), done = columns.shape, []
    inputs = 2 * dim + 1
    for inner, outer in zip(inners, outers, strict=True):
        features = np.empty((outer.shape[1], count), columns.dtype)
        features[0], features[1:inputs:2] = 1, columns
        features[2:inputs:2] = _bounded(columns, SQUASHED)
        drives = inner @ features[:inputs]
        # A hyperbola bends like a parabola, but goes on straight beyond the fitted points.
        units = np.sqrt(1 + drives * drives)
        np.subtract(units, LEVEL, out=features[inputs:])
        outputs = outer @ features
        log_scales = _bounded(outputs[dim:] / 2, STRETCH)
        result = (columns - outputs[:dim]) * np.exp(log_scales)
        done.append(Stage(features, drives / units, log_scales, result))
        columns = result[::-1]
    return done


def _undone(inner: Array, outer: Array, results: Array) -> tuple[Array, Array]:
    """One stage's inverse, a coordinate at a time, and its ln scales."""
    dim, count = results.shape
    inputs, ends = 2 * dim + 1, np.searchsorted(_degrees(dim), np.arange(dim + 1), "right")
    known, units = np.ones((inputs, count)), np.empty((len(inner), count))
    log_scales = np.empty((dim, count))
    for j, (first, last) in enumerate(pairwise(ends)):
        weights, row = outer[j::dim], 2 * j + 1
        shift, scale = (
            weights[:, :row] @ known[:row] + weights[:, inputs : inputs + first] @ units[:first]
        )
        log_scales[j] = _bounded(scale / 2, STRETCH)
        known[row] = results[j] * np.exp(-log_scales[j]) + shift
        known[row + 1] = _bounded(known[row], SQUASHED)
        drives = inner[first:last, : row + 2] @ known[: row + 2]
        units[first:last] = np.sqrt(1 + drives * drives) - LEVEL
    return known[1::2], log_scales


def gradients(
    inners: Array, outers: Array, done: list[Stage], pulls: Array, weights: Array
) -> tuple[Array, Array]:
    """Of Σ weights × ln q, by `inners` and `outers`. `pulls` is ∂ ln q by the flow's results."""
    inputs, pulls = inners.shape[2], pulls * weights
    of_inner, of_outer = np.empty_like(inners), np.empty_like(outers)
    for k in reversed(range(len(done))):
        features, unit_slopes, log_scales, result = done[k]
        direct = pulls[::-1] * np.exp(log_scales)
        by_scale = (pulls[::-1] * result + weights) * (1 - (log_scales / STRETCH) ** 2) / 2
        by_output = np.vstack([-direct, by_scale])
        by_feature = outers[k].T @ by_output
        by_drive = by_feature[inputs:] * unit_slopes
        of_outer[k], of_inner[k] = by_output @ features.T, by_drive @ features[:inputs].T
        by_input = by_feature[:inputs] + inners[k].T @ by_drive
        squashing = 1 - (features[2:inputs:2] / SQUASHED) ** 2
        pulls = direct + by_input[1::2] + by_input[2::2] * squashing
    return of_inner, of_outer
