"""A polynomial through the runs: far cheaper than a process, and a guess at where to start one.

Its errors say which transform to try first. Its curvature says along which directions the outputs
depart from a plane, and so what the kernel's lengths and shear should be.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from jeffreys import gp
from jeffreys.arrays import Array
from jeffreys.emulation.region import steepest_bend
from jeffreys.gp.trend import plane

MOST_INPUTS = 24
SLIGHT = 0.02  # the change in z for a factor e in an input
RUNS_A_TERM = 8  # of the trend: with fewer, a trend and a shear fit too well to be judged
AXES = 3  # the inputs that take in others, by the shear
MOST_SHEARED = 12  # and those that they take in
IDLE = 30  # times the shortest length, past which an input is not worth shearing


class Sketch:
    """A quadratic and each input's cube, in coordinates with these `bends` over the unit box."""

    def __init__(self, x: Array, bends: Array) -> None:
        self.warp = gp.Logarithmic(bends)
        bent, self._pairs = self.warp(x - 0.5), np.nonzero(np.tri(x.shape[1]))
        squares = bent[:, self._pairs[0]] * bent[:, self._pairs[1]]
        self._terms = terms = np.concatenate([plane(bent), squares, bent * bent * bent], axis=1)
        gram = terms.T @ terms
        is_curved, crowding = np.arange(len(gram)) > x.shape[1], len(gram) / len(x)
        gram.flat[:: len(gram) + 1] += np.where(is_curved, 0.01 * crowding**2, 1e-9)
        self._gain = lapack.dposv(gram, terms.T)[1]
        self._kept = 1 - np.vecdot(terms, self._gain.T)

    def left_out(self, z: Array) -> Array:
        """Each run's residuals, had the fit been made without it."""
        return (z - self._terms @ (self._gain @ z)) / self._kept[:, None]

    def is_safe(self, z: Array) -> bool:
        """Whether z hardly depends on any input whose logarithm has its origin next to the runs."""
        bends = np.abs(self.warp.bends)
        steep = np.flatnonzero(bends > steepest_bend(len(z)))
        return bool((np.abs(self._gain[1 + steep] @ z) < SLIGHT * bends[steep, None]).all())

    def start(self, z: Array) -> gp.Hyperparameters:
        """A kernel with a trend, for columns of unit variance that count alike."""
        p, missed = len(self.warp.bends), np.mean(self.left_out(z) ** 2, axis=0) + 1e-20
        coefficients = (self._gain @ z).T
        hessians = np.zeros((len(coefficients), p, p))
        hessians[:, self._pairs[0], self._pairs[1]] = coefficients[:, 1 + p : -p]
        hessians += hessians.mT
        # What the polynomial misses may lie anywhere, but most likely along its slope.
        slopes = coefficients[:, 1 : 1 + p]
        slopes = slopes / np.sqrt(np.vecdot(slopes, slopes) + 1e-20)[:, None]
        unseen = 0.3 * np.eye(p) + 3 * slopes[:, None] * slopes[..., None]
        metrics = hessians @ hessians / 12 + missed[:, None, None] * unseen
        metric = np.tensordot(1 / np.einsum("kii->k", metrics), metrics, 1) / len(metrics)
        # The metric's Cholesky factor takes g to z, so it holds the lengths and the shear.
        lower, order = lapack.dpstrf(metric + 1e-6 * np.eye(p), lower=True)[:2]
        lengths, shear, order = np.empty(p), np.zeros((p, p)), order - 1
        lengths[order] = 1 / lower.diagonal()
        shear[order[:, None], order[:AXES]] = np.tril(lower / lower.diagonal(), -1)[:, :AXES]
        shear[np.argsort(-metric.diagonal(), kind="stable")[MOST_SHEARED:]] = 0
        return gp.Hyperparameters(
            lengths, 1.0, 1e-10, gp.RATIONAL_QUADRATIC, 0.5, shear=shear, warp=self.warp, trend=True
        )


def sketches_of(x: Array, log_bends: Array, known: float) -> list[Sketch]:
    """In the inputs and in their logarithms, if `known` values of each output can fix a trend."""
    if x.shape[1] > MOST_INPUTS or known < RUNS_A_TERM * (x.shape[1] + 1):
        return []
    steep = steepest_bend(len(x))
    choices = {tuple(np.where(np.abs(log_bends) < b, log_bends, 0)): None for b in (0, steep, 7)}
    return [Sketch(x, np.array(bends)) for bends in choices]


def sheared(hyper: gp.Hyperparameters) -> gp.Hyperparameters:
    """With room for each of the most active inputs to take in those that are less so."""
    lengths = hyper.lengths / hyper.span
    order = np.argsort(lengths, kind="stable")[: 2 * AXES]
    order = order[lengths[order] < IDLE * lengths.min()]
    shear = np.zeros((len(hyper.lengths),) * 2)
    shear[order[:, None], order[:AXES]] = 1e-9 * np.tri(len(order), k=-1)[:, :AXES]
    return replace(hyper, shear=shear)
