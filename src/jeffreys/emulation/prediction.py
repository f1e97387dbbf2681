"""What an emulator predicts at some parameter sets."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from jeffreys import plots, storage
from jeffreys.arguments import ONE_SIGMA, check_level
from jeffreys.arrays import Array, Seed
from jeffreys.covariance import Covariance
from jeffreys.display import Block, Caution, Measured, Printable, Table
from jeffreys.emulation.readout import Readout

SHOWN_ROWS = 20


class Emulated(Printable, storage.Savable):
    """The simulator's m outputs at k parameter sets: `mean` and `sd` are (k, m).

    `outside` marks the sets that lie where there are no runs. Near a run whose wild values were
    set aside, the errors reach out to those values, in proportion to the `nearness` (k, w).
    """

    def __init__(
        self,
        readout: Readout,
        scores: Array,
        variances: Array,
        nearness: Array | None = None,
        labels: Sequence[str] = (),
        outside: Array | None = None,
        warnings: Sequence[str] = (),
    ) -> None:
        self._readout, self._variances = readout, variances
        self._scores, self._nearness = scores, nearness
        self._z, self._z_sd = scores @ readout.basis, np.sqrt(readout.variances(variances))
        self.mean, self._signed_sd = readout.transform.moments(self._z, self._z_sd)
        self._wild, self._wild_sd = Covariance(), np.zeros(1)
        if readout.wild is not None and nearness is not None and nearness.any():
            self._wild = Covariance.low_rank(readout.wild.T, nearness**2)
            self._wild_sd = np.sqrt(self._wild.variances())
        self.sd = np.where(np.isnan(self.mean), np.nan, self._widened(self._signed_sd))
        self.labels, self.outside, self.warnings = labels, outside, list(warnings)

    def saved_arguments(self) -> dict[str, object]:
        hidden = ("readout", "scores", "variances", "nearness")
        shown = {"labels": self.labels, "outside": self.outside, "warnings": self.warnings}
        return {name: getattr(self, f"_{name}") for name in hidden} | shown

    def netcdf_groups(self) -> storage.Groups:
        arrays = {"mean": self.mean, "sd": self.sd}
        return {"emulated": {k: storage.Variable(("set", "output"), v) for k, v in arrays.items()}}

    def _widened(self, width: Array, reach: float = 1) -> Array:
        return np.hypot(width, reach * self._wild_sd) if self._wild.terms else np.abs(width)

    @property
    def slopes(self) -> Array:
        """dy/dz over the width of the prediction."""
        return self._signed_sd / np.where(self._z_sd > 0, self._z_sd, np.inf)

    @cached_property
    def cov(self) -> Array:
        """The covariance between the outputs of each set, (k, m, m)."""
        covariance = self._readout.covariance(self.slopes)(self._variances) + self._wild
        return covariance.matrix(self.mean.shape[1])

    def interval(self, level: float = ONE_SIGMA) -> tuple[Array, Array]:
        """The central interval of each output. It is skewed where the output was transformed."""
        check_level(level)
        reach, backward = special.ndtri((1 + level) / 2), self._readout.transform.backward
        one, middle, other = (backward(self._z + way * reach * self._z_sd) for way in (-1, 0, 1))
        low, high = np.minimum(one, other), np.maximum(one, other)
        below, above = (self._widened(side, reach) - side for side in (middle - low, high - middle))
        return low - below, high + above

    def sample(self, n: int, seed: Seed = None) -> Array:
        """Draws of all outputs together, (n, k, m). Different sets are drawn independently."""
        covariance = self._readout.covariance(np.ones((1, self.mean.shape[1])))(self._variances)
        rng, shape = np.random.default_rng(seed), (n, *self.mean.shape)
        tame = self._readout.transform.backward(self._z + covariance.sample(rng, shape))
        return tame + self._wild.sample(rng, shape)

    def pulls(self, y: Array, sd: Array | None = None) -> Array:
        """How many standard deviations y lies above the prediction, given its own error `sd`."""
        transform = self._readout.transform
        with np.errstate(all="ignore"):
            variance = self._z_sd**2 + (0 if sd is None else transform.noise(y, sd))
            pulls = (transform.forward(y) - self._z) / np.sqrt(variance)
            # A value of the wrong sign for its transform is judged on the plain scale.
            plain = (y - self.mean) / np.hypot(self.sd, 0 if sd is None else sd)
        pulls = np.where(np.isfinite(pulls) & (self._wild_sd == 0), pulls, plain)
        return np.where(y == self.mean, 0, pulls)

    def table(self, rows: int | None = None) -> Table:
        """One row for each output of each set."""
        cells = np.argwhere(np.ones(self.mean.shape, bool))[:rows].tolist()
        return Table(
            ["set", "output", "prediction"],
            [[i, self.labels[j], Measured(self.mean[i, j], self.sd[i, j])] for i, j in cells],
        )

    def plot(self, *, ax: Any = None) -> plots.Figure:
        """The outputs of the first few sets, in their order, with 68% and 95% intervals."""
        places, bands = np.arange(self.mean.shape[1]), (self.interval(), self.interval(0.95))
        curves = [
            plots.Curve(
                places, mean, [(a[i], b[i]) for a, b in bands], f"set {i}", len(places) > 12
            )
            for i, mean in enumerate(self.mean[:5])
        ]
        return plots.plot_curves(curves, x_label="output", ax=ax)

    def blocks(self) -> list[Block]:
        hidden = self.mean.size - SHOWN_ROWS
        more = [f"… and {hidden} more; table() has them all."] if hidden > 0 else []
        return [self.table(SHOWN_ROWS), *more, *map(Caution, self.warnings)]
