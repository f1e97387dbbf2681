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
    EASY,
    Training,
    enough_runs,
    first_runs,
    principal_axes,
    with_short_lengths,
)
from jeffreys.parallel import thread_map

MOST_COMPONENTS = 200
MOST_ROTATED = 24
MOST_SINGLE = 20  # components with a kernel to themselves


@dataclass(frozen=True)
class Decomposition:
    """Scores are z @ weights, with unit variance, and z is nearly scores @ basis."""

    weights: Array  # (m, r)
    basis: Array  # (r, m)

    def mixed(self, columns: Array, mixing: Array, z: Array) -> "Decomposition":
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
    freedom: float  # how many numbers were fitted to them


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


def find_components(
    data: Training, pilot: Training, hyper: gp.Hyperparameters, rank: int | None
) -> tuple[Decomposition, list[Group]]:
    """The components of `data` and their kernels, searched for on the runs in `pilot`."""
    process = pilot.process(hyper)
    errors = ((pilot.trust * process.leave_one_out()[0]) ** 2).mean(axis=0)
    pilot = replace(pilot, is_easy=errors.mean() < EASY)
    parts = _principal(data, errors * (len(pilot.x) / len(data.x)) ** 2, rank)
    rotated = np.arange(np.clip(len(pilot.x) // 8, 1, min(MOST_ROTATED, len(parts.basis))))
    scores = pilot.project(parts.weights)
    residuals = pilot.trust * process.factor.leave_one_out(scores.z.T)[0].T
    # First part what the pilot can predict from what it cannot.
    head, scatter = pilot.trust * scores.z[:, rotated], residuals[:, rotated]
    floor = 1e-9 * np.eye(len(rotated))
    shares, mixing = linalg.eigh(scatter.T @ scatter, head.T @ head + floor)
    errors = (residuals**2).mean(axis=0)
    errors[rotated] = shares
    parts = parts.mixed(rotated, mixing, data.z)
    single, shared = _share_out(errors, parts.basis, len(rotated))
    free = single[single < len(rotated)]
    if len(free) > 1:
        parts = parts.mixed(free, _varimax(parts.basis[free].T), data.z)

    def column(i: int) -> Training:
        return stage.project(parts.weights[:, [i]])

    def refined(i: int, fit: gp.Trained) -> gp.Trained:
        return column(i).train(
            fit.hyperparameters, shear=pilot.is_easy and len(stage.x) >= enough_runs(stage.x)
        )

    early = stage = pilot.take(slice(first_runs(pilot.x))) if pilot.is_easy else pilot
    fits = thread_map(lambda i: with_short_lengths(column(i), column(i).train(hyper)), single)
    for stage in (early, pilot) if len(free) > 1 or pilot.is_easy else ():
        pairs = list(zip(single, fits, strict=True))
        if len(free) > 1:
            processes = thread_map(
                lambda pair: column(pair[0]).process(pair[1].hyperparameters), pairs[: len(free)]
            )
            mixing = _most_likely_mixing(stage.z @ parts.weights[:, free], processes)
            parts = parts.mixed(free, mixing, data.z)
        fits = thread_map(lambda pair: refined(*pair), pairs)
    groups = [
        Group(np.array([i]), fit, fit.freedom + len(free) / 2)
        for i, fit in zip(single, fits, strict=True)
    ]
    rest = thread_map(lambda columns: pilot.project(parts.weights[:, columns]).train(hyper), shared)
    return parts, groups + [Group(c, fit, fit.freedom) for c, fit in zip(shared, rest, strict=True)]
