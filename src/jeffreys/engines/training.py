"""Fit a flow to points at which the posterior's density is known, by Adam.

A few thousand draws say little about a shape in many dimensions, but the density at each says much.
So the loss is mostly the scatter of ln (posterior/flow), with a little of its mean, which keeps the
flow's mass among the points.
"""

from dataclasses import replace

import numpy as np

from jeffreys.arrays import Array
from jeffreys.engines.flow import Flow, gradients, masks, stages
from jeffreys.engines.mixture import lightest_dof
from jeffreys.engines.weighted import Cloud, pick

BATCH = 256
WARMING, REFRAMING = 20, 75  # steps
SCATTER = 3.0  # its weight in the loss, beside the mean's
MISSES = -2.0, 5.0  # beyond which the loss is linear. To be too thin is the worse fault
MEMORIES = 0.9, 0.99  # of the gradient and of its square
RIDGE = 0.15


class Trainer:
    """Keeps the weights and the optimiser's state between lessons, in single precision."""

    def __init__(self, flow: Flow, rng: np.random.Generator) -> None:
        self._flow, self._rng, self._steps = flow, rng, 0
        self._weights = [flow.inner.astype(np.float32), flow.outer.astype(np.float32)]
        self._masks = masks(len(flow.centre))
        self._moments = [np.zeros((2, *part.shape), np.float32) for part in self._weights]

    @np.errstate(all="ignore")  # a batch that overflows is passed over
    def train(self, cloud: Cloud, steps: int, rate: float) -> Flow:
        """The flow after so many more steps, whose size falls from `rate` to nothing."""
        flow, (inner, outer), dim = self._flow, self._weights, len(self._flow.centre)
        points = ((cloud.points - flow.centre) @ flow.frame).astype(np.float32)
        heights, dof = cloud.height, lightest_dof(dim)
        heights = (heights - heights.max()).astype(np.float32)
        order = self._rng.permutation(pick(cloud.weights, steps * BATCH, self._rng))
        for step, rows in enumerate(order.reshape(steps, BATCH)):
            if step % REFRAMING == 0:
                frames = self._frames(points[order[: 4 * BATCH]].T)
            done = stages(inner, outer, points[rows].T)
            results = done[-1].result[::-1]
            spans = dof + (results * results).sum(axis=0)
            misses = heights[rows] + (dof + dim) / 2 * np.log(spans)
            misses -= np.sum([stage.log_scales for stage in done], axis=(0, 1))
            misses = (misses - np.partition(misses, BATCH // 2)[BATCH // 2]).clip(*MISSES)
            weights = (1 + SCATTER * (misses - misses.mean())) / BATCH
            slopes = gradients(inner, outer, done, results * (-(dof + dim) / spans), weights)
            if np.abs(slopes[0]).max() + np.abs(slopes[1]).max() < 1e10:
                self._step(slopes, frames, rate * min(1, (step + 1) / WARMING) * (1 - step / steps))
        return replace(flow, inner=inner.astype(float), outer=outer.astype(float))

    def _frames(self, columns: Array) -> list[Array]:
        """Maps that take the correlations out of each stage's features, which speeds Adam up.

        They are triangular in the order of the masks, so masked weights stay zero.
        """
        done = stages(self._weights[0], self._weights[1], columns)
        features = np.nan_to_num([stage.features for stage in done]).clip(-1e3, 1e3).astype(float)
        moments, frames = features @ features.mT / columns.shape[1], []
        for mask in self._masks:
            order = np.argsort(-mask.sum(axis=0), kind="stable")
            ordered = moments[:, order[:, None], order] + RIDGE * np.eye(len(order))
            frame = np.empty(ordered.shape, np.float32)
            frame[:, order[:, None], order] = np.tril(np.linalg.inv(np.linalg.cholesky(ordered)))
            frames.append(frame)
        return frames

    def _step(self, slopes: tuple[Array, Array], frames: list[Array], rate: float) -> None:
        self._steps += 1
        short, long = MEMORIES
        rate *= (1 - long**self._steps) ** 0.5 / (1 - short**self._steps)
        for k, (mean, square) in enumerate(self._moments):
            slope = slopes[k] @ frames[k].mT * self._masks[k]
            mean += (1 - short) * (slope - mean)
            square += (1 - long) * (slope * slope - square)
            self._weights[k] += (rate * mean / (np.sqrt(square) + 1e-8)) @ frames[k]
