"""Find combinations of the outputs that are each a simple function of the parameters.

Principal components mix functions that depend on different parameters. So they are rotated to
maximise the likelihood, ln |A| − ½ Σ aᵢᵀ Zᵀ Kᵢ⁻¹ Z aᵢ / n, in turn with fitting their kernels Kᵢ.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from jeffreys import gp
from jeffreys.arrays import Array
from jeffreys.emulation.pilot import (
    EASY_COMPONENTS,
    STEPS,
    Pilot,
    Training,
    enough_runs,
    first_runs,
    principal_axes,
    with_short_lengths,
)
from jeffreys.emulation.sketch import sheared
from jeffreys.parallel import thread_map

MOST_COMPONENTS = 200
MOST_ROTATED = 24
MOST_SINGLE = 20  # components with a kernel to themselves
LAST_STEPS = 5  # on all the runs, from a kernel with a trend, which is close already


@dataclass(frozen=True)
class Decomposition:
    """Scores are z @ weights, with unit variance, and z is nearly scores @ basis."""

    weights: Array  # (m, r)
    basis: Array  # (r, m)

    def mixed(self, columns: Array, mixing: Array, z: Array) -> Decomposition:
        """With some of the components replaced by combinations of themselves."""
        mixing = mixing / np.sqrt(np.mean((z @ self.weights[:, columns] @ mixing) ** 2, axis=0))
        weights, basis = self.weights.copy(), self.basis.copy()
        weights[:, columns] = weights[:, columns] @ mixing
        basis[columns] = np.linalg.solve(mixing, basis[columns])
        return Decomposition(weights, basis)


@dataclass(frozen=True)
class Group:
    """Components that share a kernel."""

    columns: Array
    fit: gp.Trained
    freedom: float  # how many numbers were fitted to each
    like: gp.Process | None = None  # one with that kernel, whose factorisation may serve again


def _principal(data: Training, errors: Array, rank: int | None) -> Decomposition:
    """Enough principal components to leave of each output far less than the pilot's error."""
    sd, axes = principal_axes(data.trust * data.z)
    basis = sd[:, None] * axes
    left = np.cumsum(basis[::-1] ** 2, axis=0)[::-1]
    needed = (left > 1e-3 * np.minimum(errors, 1) + 1e-14).any(axis=1)
    rank = rank or int(np.clip(needed.sum(), 1, min(MOST_COMPONENTS, len(data.x) // 2)))
    return Decomposition(axes[:rank].T / sd[:rank], basis[:rank])


def _varimax(loadings: Array) -> Array:
    """The rotation that gives each column of (m, r) a few large loadings."""
    rotation = np.eye(loadings.shape[1])
    for _ in range(30):
        turned = loadings @ rotation
        left, _, right = np.linalg.svd(
            loadings.T @ (turned * (turned**2 - (turned**2).mean(axis=0)))
        )
        before, rotation = rotation, left @ right
        if np.abs(rotation - before).max() < 1e-3:
            break
    return rotation


def _most_likely_mixing(scores: Array, processes: list[gp.Process]) -> Array:
    """A, by maximising over one column at a time, which has a closed form."""
    count = scores.shape[1]
    whitened = [process.factor.whiten(scores.T) for process in processes]
    inverses = np.linalg.pinv([white @ white.T for white in whitened], 1e-15, hermitian=True)
    mixing = np.eye(count)
    for _ in range(10):
        for i, inverse in enumerate(inverses):
            column = inverse @ np.linalg.inv(mixing)[i]
            mixing[:, i] = column / np.linalg.norm(column)
    return mixing


def _share_out(errors: Array, basis: Array, rotated: int) -> tuple[Array, list[Array]]:
    """Which components get a kernel each, and the rest in groups of like predictability."""
    sizes = (basis**2).sum(axis=1)
    worthy = ((errors < 0.4) & (np.arange(len(sizes)) < rotated)) | (sizes > 0.02 * sizes.sum())
    order = np.argsort(-sizes, kind="stable")
    single = np.sort(order[worthy[order]][:MOST_SINGLE])
    rest = np.setdiff1d(np.arange(len(sizes)), single)
    rest = rest[np.argsort(np.minimum(errors[rest], 0.9), kind="stable")]
    return single, [part for part in np.split(rest, [3, 9, 27]) if len(part)]


def _own_kernels(
    z: Array,
    some: Training,
    parts: Decomposition,
    single: Array,
    free: Array,
    start: gp.Hyperparameters,
) -> tuple[Decomposition, list[Group]]:
    """A kernel for each `single` component, of which the first, the `free` ones, are rotated."""

    def column(i: int) -> Training:
        return stage.project(parts.weights[:, [i]])

    def refined(i: int, fit: gp.Trained) -> gp.Trained:
        hyper = fit.hyperparameters
        if hyper.shear is None and some.is_easy and len(stage.x) >= enough_runs(stage.x):
            hyper = sheared(hyper)
        return column(i).train(hyper, steps=LAST_STEPS if stage is some and start.trend else STEPS)

    if len(free) > 1:
        parts = parts.mixed(free, _varimax(parts.basis[free].T), z)
    early = stage = some.take(slice(first_runs(some.x))) if some.is_easy else some
    fits = thread_map(lambda i: with_short_lengths(column(i), column(i).train(start)), single)
    for stage in (early, some) if len(free) > 1 or some.is_easy else ():
        pairs = list(zip(single, fits, strict=True))
        if len(free) > 1:
            processes = thread_map(
                lambda pair: column(pair[0]).process(pair[1].hyperparameters), pairs[: len(free)]
            )
            mixing = _most_likely_mixing(stage.z @ parts.weights[:, free], processes)
            parts = parts.mixed(free, mixing, z)
        fits = thread_map(lambda pair: refined(*pair), pairs)
    return parts, [
        Group(np.array([i]), fit, fit.freedom + len(free) / 2)
        for i, fit in zip(single, fits, strict=True)
    ]


def _parted(
    data: Training, some: Training, parts: Decomposition, columns: Array, residuals: Array
) -> tuple[Decomposition, Array]:
    """With these components mixed so that their errors are uncorrelated; and those errors."""
    scores, scatter = some.trust * some.z @ parts.weights[:, columns], residuals[:, columns]
    floor = 1e-9 * np.eye(len(columns))
    shares, mixing = linalg.eigh(scatter.T @ scatter, scores.T @ scores + floor)
    return parts.mixed(columns, mixing, data.z), shares


def _one_kernel(
    data: Training, some: Training, parts: Decomposition, pilot: Pilot
) -> tuple[Decomposition, list[Group]]:
    """The pilot's kernel for all the components that it predicts."""
    residuals, weights = pilot.residuals @ parts.weights, pilot.process.factor.precisions()[:, None]
    useful = np.flatnonzero(np.mean(residuals**2, axis=0) < 1)
    halves = np.split(useful, [np.clip(len(some.x) // 8, 1, MOST_ROTATED)])
    # One variance scales all their errors, which are to be uncorrelated given that.
    parts = _parted(data, some, parts, halves[0], residuals * np.sqrt(weights / weights.mean()))[0]
    # A kernel that saw only some of the runs flatters the errors of a process on them all less.
    fit, freedom = pilot.fit, pilot.fit.freedom * pilot.fit.points / len(some.x)
    return parts, [Group(half, fit, freedom, pilot.process) for half in halves if len(half)]


def find_components(
    data: Training, some: Training, pilot: Pilot, rank: int | None, tolerance: float
) -> tuple[Decomposition, list[Group]]:
    """The components of `data` and their kernels, searched for on `some` of the runs.

    If the pilot is within the `tolerance`, and no noise sets them apart, they all keep its kernel.
    """
    hyper, some = pilot.fit.hyperparameters, replace(some, is_easy=pilot.is_easy)
    is_enough = some.is_easy and pilot.nrmse < tolerance and not data.noise.any()
    # More runs will do better than the pilot, and so will the own kernels of an easy function.
    hope = (len(some.x) / len(data.x)) ** 2 * (0.01 if some.is_easy and not is_enough else 1)
    parts = _principal(data, hope * pilot.errors, rank)
    if is_enough:
        return _one_kernel(data, some, parts, pilot)
    most, sizes = MOST_ROTATED, (parts.basis**2).sum(axis=1)
    if hyper.trend:  # small components then gain more by sharing a shear than by a kernel each
        most = int(np.clip((sizes > 1e-3 * sizes.sum()).sum(), EASY_COMPONENTS, most))
    rotated = np.arange(np.clip(len(some.x) // 8, 1, min(most, len(parts.basis))))
    residuals = pilot.residuals @ parts.weights
    errors = (residuals**2).mean(axis=0)
    # First part what the pilot can predict from what it cannot.
    parts, errors[rotated] = _parted(data, some, parts, rotated, residuals)
    single, shared = _share_out(errors, parts.basis, len(rotated))
    parts, groups = _own_kernels(data.z, some, parts, single, single[single < len(rotated)], hyper)
    steps = LAST_STEPS if hyper.trend else STEPS
    rest = thread_map(lambda c: some.project(parts.weights[:, c]).train(hyper, steps=steps), shared)
    return parts, groups + [Group(c, fit, fit.freedom) for c, fit in zip(shared, rest, strict=True)]
