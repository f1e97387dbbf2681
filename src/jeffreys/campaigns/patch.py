"""One Gaussian process for all the outputs of some runs, whose errors are correlated as found."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from jeffreys import gp
from jeffreys.arrays import Array
from jeffreys.gp.hyperparameters import JITTER

KNEES = (0.0, 0.02, 3.0)
MOST_AXES = 10
MOST_SCORES = 6


@dataclass(frozen=True, eq=False)
class Recipe:
    """All that is fitted in a patch. `rows` are its runs, those nearest to the data first.

    Outputs are emulated as asinh(f/k), with k `knee` times their size near the data. That is a
    logarithm for a small knee, tames only far outliers for a large one, and is left out for 0.
    """

    rows: Array
    knee: float
    is_noisy: bool
    hyperparameters: gp.Hyperparameters


class Scale:
    """z = asinh(f/k), or f itself, for `outputs` whose first rows are nearest to the data."""

    def __init__(self, outputs: Array, knee: float) -> None:
        size = np.median(np.abs(outputs[: max(3, len(outputs) // 4)]), axis=0)
        size = np.where(size > 0, size, np.abs(outputs).max(axis=0) + 1e-150)
        changes_sign = (outputs.min(axis=0) < 0) & (outputs.max(axis=0) > 0)
        self._knees = size * np.where(changes_sign, max(KNEES), knee) if knee else None

    def forward(self, outputs: Array) -> Array:
        return outputs if self._knees is None else np.arcsinh(outputs / self._knees)

    def backward(self, z: Array) -> Array:
        return z if self._knees is None else self._knees * np.sinh(np.clip(z, -60, 60))

    def error(self, z: Array, sd: Array) -> Array:
        """The error of f for an error `sd` of z, on the side where it is larger."""
        if self._knees is None:
            return sd
        far = abs(z) + np.minimum(sd / 2, 2)
        return sd * self._knees * np.cosh(far.clip(max=60))


class Patch:
    """The errors of the outputs are sd · (axes u + rest ∘ v), for standard normal u and v."""

    def __init__(self, recipe: Recipe, points: Array, outputs: Array) -> None:
        self.recipe, outputs = recipe, outputs[recipe.rows]
        self._scale = Scale(outputs, recipe.knee)
        z = self._scale.forward(outputs)
        self.process = gp.Process(points[recipe.rows], z, recipe.hyperparameters, mean=z.mean(0))
        # A simulator's own noise averages out. Any other scatter is detail that is not resolved.
        hyper = recipe.hyperparameters
        self._floor = JITTER * hyper.variance if recipe.is_noisy else hyper.scatter(0.0)
        residuals, self.left_out_variances = self.process.leave_one_out()
        self.left_out_errors = outputs - self._scale.backward(z - residuals)
        residuals = residuals / np.sqrt(self.left_out_variances[:, None] * len(z))
        self._sizes = np.hypot.reduce(residuals, axis=0)
        unit = residuals / np.where(self._sizes > 0, self._sizes, 1)
        _, singular, axes = np.linalg.svd(unit, full_matrices=False)
        rank = min(MOST_AXES, len(z) // 2, len(singular))
        self.axes = axes[:rank].T * singular[:rank]
        # What the fitted axes leave of these runs understates what they leave of new ones.
        left = np.maximum(1 - np.vecdot(self.axes, self.axes), 0) / (1 - rank / len(z)) ** 2
        self.rest = np.sqrt(left + 1e-4)

    def predict(self, points: Array) -> tuple[Array, Array, Array]:
        """The outputs' means and sds, (k, m), and the process's variance, (k,)."""
        z, variance = self.process.predict(points)
        variance = variance + self._floor
        sd = self._scale.error(z, np.sqrt(variance)[:, None] * self._sizes)
        return self._scale.backward(z), sd, variance


@dataclass(frozen=True)
class Fitter:
    """Fits patches to `outputs` at `points`. `whiten` divides outputs by the data's errors."""

    points: Array
    outputs: Array
    whiten: Callable[[Array], Array]
    is_noisy: bool

    def loss(self, patch: Patch, count: int) -> float:
        """The mean ln χ² of the errors of its first `count` runs, each left out in turn."""
        white = self.whiten(patch.left_out_errors[:count])
        return float(np.mean(np.log(np.hypot.reduce(white, axis=1) + 1e-6)) * 2)

    def best(self, rows: Array, count: int) -> Patch:
        """The patch on these rows with the scale and the kernel that suit the first `count`."""
        patches = [self._fitted(rows, knee) for knee in KNEES]
        rough = min(patches, key=lambda patch: self.loss(patch, count))
        hyper = rough.recipe.hyperparameters
        start = replace(hyper, lengths=hyper.lengths / 2, kernel=gp.SQUARED_EXPONENTIAL)
        smooth = self._fitted(rows, rough.recipe.knee, start)
        return min(rough, smooth, key=lambda patch: self.loss(patch, count))

    def _fitted(self, rows: Array, knee: float, start: gp.Hyperparameters | None = None) -> Patch:
        """The kernel is fitted to the combinations of outputs that the data measure best."""
        scale = Scale(self.outputs[rows], knee)
        z = scale.forward(self.outputs[rows])
        slope = scale.error(z[0], np.full(z.shape[1], 1e-3))
        left, sizes, _ = np.linalg.svd(self.whiten(slope * (z - z.mean(axis=0))), False)
        count = np.count_nonzero(sizes[: min(MOST_SCORES, len(z) // 3)] > 1e-3 * sizes[0])
        trained = gp.fit_hyperparameters(
            self.points[rows],
            left[:, : max(1, count)],
            kernel=start.kernel if start else gp.MATERN52,
            start=start,
            warp=gp.Exponential,
            tolerance=0.1,
            max_steps=25,
        )
        recipe = Recipe(rows, knee, self.is_noisy, trained.hyperparameters)
        return Patch(recipe, self.points, self.outputs)
