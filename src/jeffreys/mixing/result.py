"""`Mixture`: several models combined, and all that can be asked of them."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from jeffreys import plots, storage
from jeffreys.arrays import Array, Seed
from jeffreys.data import Data, Inputs
from jeffreys.display import Block, Caution, Printable
from jeffreys.errors import ModelError, OptionError, StorageError
from jeffreys.fitting import Band, Fit
from jeffreys.fitting.bands import axis_labels, planned_errors
from jeffreys.mixing import figures
from jeffreys.mixing.members import Member, some
from jeffreys.mixing.methods import METHODS, SOURCES
from jeffreys.mixing.printing import describe_point, parameter_table, weights_table
from jeffreys.mixing.switching import Switching
from jeffreys.mixing.task import Combination, Request, coverage, opinions
from jeffreys.mixing.validation import CrossValidation
from jeffreys.models import GaussianProcess

CHECKED_POINTS = 8


@dataclass(eq=False)
class Mixture(Printable, storage.Savable):
    """Models combined into one prediction.

    Attributes:
        names: The models.
        method, on: How they are combined; `on` is "densities" or "means" for a switch.
        data: The rows that some model covers.
        points, over: Where it is predicted by default, and the columns that its weights vary with.
        validation: The table that chose the method, if none was named.
        copies: Each model that repeats another at the data: that one's name, and itself.
        witness: What was computed for a saved file: the weights and the models' values at points.
    """

    names: list[str]
    method: str
    on: str | None
    combination: Combination
    data: Data | None
    points: Inputs | None
    over: tuple[str, ...]
    seed: int
    validation: CrossValidation | None = None
    copies: dict[str, tuple[str, Member]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    witness: dict[str, Any] | None = None

    def _inputs(self, x_new: Any) -> Inputs:
        if x_new is None and self.data is not None:
            return self.data.inputs
        if self.points is not None:
            return self.points.like(x_new)
        if x_new is None:
            raise OptionError("This mixture has no points of its own. Give x_new, or x= to jf.mix.")
        return x_new if isinstance(x_new, Inputs) else Inputs.of(x_new)

    def _covered(self, x_new: Any) -> Inputs:
        inputs = self._inputs(x_new)
        if len(bare := np.flatnonzero(~self.combination.covers(inputs))):
            more = f", nor {len(bare) - 1} more like it" if len(bare) > 1 else ""
            where = describe_point(inputs, self.over, int(bare[0]))
            raise ModelError(
                f"No model covers point {bare[0]} (from 0){where}"
                f"{more}: none of {', '.join(self.names)} holds there with a finite value. Leave "
                "it out (covers() tells which), or span the gap with method='bridge'."
            )
        return inputs

    def covers(self, x_new: Any = None) -> Array:
        """Which of the points it can predict."""
        return self.combination.covers(self._inputs(x_new))

    def weights(self, x_new: Any = None) -> dict[str, Array]:
        """Each model's mean weight at each point. They add up to one; copies share theirs."""
        found = self.combination.weights(self._covered(x_new))
        weights = dict(zip(self.combination.members, found, strict=True))
        firsts = [self.copies[name][0] if name in self.copies else name for name in self.names]
        pairs = zip(self.names, firsts, strict=True)
        return {name: weights[first] / firsts.count(first) for name, first in pairs}

    def predict(
        self,
        x_new: Any = None,
        *,
        observed: bool = False,
        sigma: Any = None,
        cov: Any = None,
        seed: Seed = None,
        **settings: Any,
    ) -> Band:
        """The band of the true value, or if `observed` of a new measurement. See `Fit.predict`."""
        inputs, errors = self._covered(x_new), None
        if observed:
            errors = planned_errors(self.data, inputs, sigma, cov)
        elif given := [*settings, *(["sigma"] if sigma is not None or cov is not None else [])]:
            raise OptionError(f"{given[0]}= describes a new measurement: add observed=True.")
        rng = np.random.default_rng(self.seed if seed is None else seed).spawn(1)[0]
        band = self.combination.band(Request(inputs, rng, errors, settings, x_new is None))
        band.labels = axis_labels(self.data) if self.data else {}
        if self.copies:
            self._widen_for_copies(band, inputs, rng)
        if not self.reliable:
            band.warnings.insert(0, "A fit behind this prediction is not reliable.")
        return band

    def _widen_for_copies(self, band: Band, inputs: Inputs, rng: np.random.Generator) -> None:
        """Models that agree at the data may part elsewhere, and either may be right."""
        weights = self.weights(inputs)
        for name, (first, copy) in self.copies.items():
            original = self.combination.members[first]
            if not copy.learns:
                one, other = opinions({first: original, name: copy}, inputs)
                apart = np.nan_to_num(other.mean - one.mean) * weights[name] * np.sqrt(2)
                if (np.abs(apart) > 1e-3 * band.sd).any():
                    band.sd = np.hypot(band.sd, apart)
                    band.samples = band.samples + apart * rng.normal(size=(len(band.samples), 1))
                    band.warnings.append(f"{first!r} and {name!r} agree at the data, but not here.")

    @property
    def fit(self) -> Fit | None:
        """A switch's own fit, which `jf.compare` can rank beside other models."""
        return self.combination.fit if isinstance(self.combination, Switching) else None

    @property
    def samples(self) -> dict[str, Array]:
        """Draws of a switch's parameters, and of the models' that were fitted with them."""
        return self.combination.samples

    @property
    def log_z(self) -> float | None:
        """The evidence, if the mixture is itself a model of the data."""
        return (self.combination.evidence or (None, None))[0]

    @property
    def log_z_error(self) -> float | None:
        return (self.combination.evidence or (None, None))[1]

    @property
    def reliable(self) -> bool:
        return all(fit.reliable for fit in self.combination.fits.values())

    @property
    def warnings(self) -> list[str]:
        if self.witness:
            return self.witness["warnings"]
        doubts = [
            f"{name}: {text}"
            for name, fit in self.combination.fits.items()
            if not fit.reliable or fit is self.fit
            for text in fit.remarks
        ]
        copies = [f"{n!r} repeats {c[0]!r}, so they count once." for n, c in self.copies.items()]
        checked = self.validation.warnings if self.validation else []
        return [*doubts, *checked, *self.notes, *copies, *self.combination.remarks]

    def _own_points(self) -> Inputs | None:
        """Those of its own points that it covers."""
        if self.points is None:
            return None
        inputs = self._inputs(None)
        covered = self.combination.covers(inputs)
        return some(inputs, covered) if covered.any() else None

    def _own_weights(self) -> dict[str, Array] | None:
        if self.witness:
            return self.witness["weights"]
        inputs = self._own_points()
        return None if inputs is None else self.weights(inputs)

    def blocks(self) -> list[Block]:
        how = METHODS[self.method].description + (f" on the {self.on}" if self.on else "")
        said = f"{', '.join(self.names)}, mixed by {how} (method={self.method!r})."
        if self.validation:
            said += " Of the methods tried, it predicted held-out rows best."
        blocks: list[Block] = [said]
        blocks += [self.validation.table()] if self.validation else []
        blocks += [weights_table(weights)] if (weights := self._own_weights()) else []
        blocks += parameter_table(self.fit, self.log_z, self.log_z_error)
        return [*blocks, *map(Caution, self.warnings)]

    def methods(self) -> list[str]:
        """What to cite."""
        source = f": {SOURCES[self.method]}" if self.method in SOURCES else ""
        lines = [f"Mixing by {METHODS[self.method].description}{source}."]
        if self.validation:
            lines.append(f"Method chosen by {self.validation.folds}-fold cross-validation.")
        return lines

    def _drawn_points(self, x_new: Any) -> Inputs:
        """For plots: those given; else a fine grid if the models allow it; else its own."""
        inputs, count = self._inputs(x_new), figures.GRID
        members = self.combination.members.values()
        if any(isinstance(one.model.discrepancy, GaussianProcess) for one in members):
            count = count // 2 + 1  # each draw costs the cube of the number of points
        if x_new is None and (grid := figures.fine_grid(inputs, self.over, count)) is not None:
            with suppress(*figures.NEEDS_COLUMNS):
                coverage(self.combination.members, grid)
                return some(grid, self.combination.covers(grid))
        return some(inputs, self.combination.covers(inputs)) if x_new is None else inputs

    def plot(self, x_new: Any = None, *, x: str | None = None, ax: Any = None) -> plots.Figure:
        """The band with the models and the data, against the column `x`.

        With several inputs and no `x`, the residuals from the mixture against the first.
        """
        inputs, members = self._drawn_points(x_new), self.combination.members
        if x is None and self.data is not None and not figures.is_line(inputs, self.over):
            return figures.plot_residuals(self.predict(), self.data, self.over, ax)
        said = dict(zip(members, opinions(members, inputs), strict=True))
        said = {
            name: one for name, one in said.items() if members[name].fit or not members[name].learns
        }
        return figures.plot_band(self.predict(inputs), said, inputs, self.data, self.over, x, ax)

    def plot_weights(
        self, x_new: Any = None, *, x: str | None = None, ax: Any = None
    ) -> plots.Figure:
        """Each model's weight against the column `x`. With two inputs and no `x`, as maps."""
        inputs = self._drawn_points(x_new)
        return figures.plot_weights(self.weights(inputs), inputs, self.over, x, ax)

    def _values(self) -> Array | None:
        """The models' values at a few points, which tell whether their functions are the same."""
        inputs = self._own_points() or self._guessed_points()
        if inputs is None:
            return None
        few = inputs.take(np.unique(np.linspace(0, inputs.size - 1, CHECKED_POINTS).astype(int)))
        members = {n: m for n, m in self.combination.members.items() if m.fit or not m.learns}
        return np.array([[o.mean, o.variance] for o in opinions(members, few)])

    def _guessed_points(self) -> Inputs | None:
        inputs = Inputs.of(np.geomspace(0.01, 100, CHECKED_POINTS))
        with suppress(*figures.NEEDS_COLUMNS, ModelError):
            opinions(self.combination.members, inputs)
            return inputs
        return None

    def saved_form(self) -> Mixture:
        """With what it prints computed now, since a loaded one may lack the functions for it."""
        self.witness = self.witness or {
            "weights": self._own_weights(),
            "warnings": self.warnings,
            "values": self._values(),
        }
        return self

    def check_functions(self) -> None:
        saved: Any = self.witness and self.witness["values"]
        now: Any = self._values()
        if saved is not None and not np.allclose(now, saved, 1e-9, 0, equal_nan=True):
            raise StorageError(
                "The functions handed back do not give the values that were saved. Hand back "
                "those that the mixture was made with, or mix again."
            )
