"""Try one kernel on all the outputs under one transform, and score it by leaving runs out."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jeffreys import gp
from jeffreys.arrays import Array
from jeffreys.emulation.pilot import (
    Pilot,
    Training,
    completed,
    first_runs,
    leading,
    standardised,
    with_short_lengths,
)
from jeffreys.emulation.region import margin_of, steepest_bend
from jeffreys.emulation.replicates import Sites
from jeffreys.emulation.sketch import Sketch
from jeffreys.emulation.transforms import Transform, spread_of
from jeffreys.gp.likelihood import Marginal

HEAD_START = 1.0  # in ln density a value
GLANCE = 4  # steps
HOPELESS = 0.1  # the mean square error after those, past which the outputs will not prove easy
DOUBTFUL = 2e-3  # the NRMSE past which a second start is worth trying
PLUNGE = 0.2  # the fall of ln y within the margin of the runs
FLATTERY = 2  # how much a trend and a shear understate the square error, beside a plain kernel


@dataclass(frozen=True)
class Scaled:
    """The outputs under one choice of powers."""

    outputs: Array
    transform: Transform
    data: Training  # with NaN in the gaps

    @classmethod
    def of(cls, x: Array, sites: Sites, powers: Array) -> Scaled:
        transform = Transform.fitted(sites.outputs, powers)
        return cls(sites.outputs, transform, standardised(x, sites, transform))

    @cached_property
    def stretch(self) -> Array:
        """dy/dz, over each output's standard deviation."""
        return self.transform.slope(self.outputs) / spread_of(self.outputs)

    def prepared(
        self, hyper: gp.Hyperparameters | None, is_easy: bool
    ) -> tuple[Training, Training]:
        """The outputs with their gaps filled, and their leading components."""
        data = completed(self.data, hyper, rough=True)
        first = leading(replace(data, is_easy=is_easy))
        return replace(data, noise=first.row_noise[:, None]), first

    def scores(self, residuals: Array, variances: Array) -> Array:
        """Each output's mean ln density of y, for residuals with variances in these proportions."""
        known, variances = ~np.isnan(self.outputs), variances[:, None]
        sizes = (residuals**2 / variances).mean(axis=0, where=known) + 1e-30
        widths = np.abs(self.transform.slope(self.outputs)) * np.sqrt(variances * sizes)
        return -np.log(widths).mean(axis=0, where=known)


@dataclass(frozen=True)
class Trial:
    scaled: Scaled
    data: Training  # with the gaps filled
    searched: Training  # what the kernel was fitted to
    pilot: Pilot

    @classmethod
    def of(cls, scaled: Scaled, start: gp.Hyperparameters | None, is_easy: bool) -> Trial:
        data, first = scaled.prepared(start, is_easy)
        searched = first.take(slice(first_runs(data.x))) if is_easy else first
        fit = searched.train(start)
        fit = fit if start else with_short_lengths(searched, fit)
        return cls(scaled, data, searched, Pilot.of(data, scaled.stretch, fit))

    @classmethod
    def at_a_glance(cls, scaled: Scaled, sketches: list[Sketch]) -> Trial:
        """A few steps on some of the runs, from the likeliest of the sketches."""
        data, first = scaled.prepared(None, is_easy=True)
        few = first.take(slice(first_runs(data.x)))
        starts = [sketch.start(first.z) for sketch in sketches if sketch.is_safe(data.z)]
        start = max(starts, key=lambda hyper: Marginal(few.x, few.z, hyper, 0.0, True).value)
        fit = few.train(start, steps=GLANCE)
        return cls(scaled, data, few, Pilot.of(data, scaled.stretch, fit))

    def pursued(self) -> Trial:
        fit = with_short_lengths(self.searched, self.searched.train(self.hyperparameters))
        return replace(self, pilot=Pilot.of(self.data, self.scaled.stretch, fit))

    @property
    def hyperparameters(self) -> gp.Hyperparameters:
        return self.pilot.fit.hyperparameters

    @property
    def error(self) -> float:
        """The mean square of the left-out errors in z."""
        return float(self.pilot.errors.mean())

    @cached_property
    def scores(self) -> Array:
        scores = self.scaled.scores(*self.pilot.process.leave_one_out())
        return np.where(self.vanishing, -np.inf, scores)

    @cached_property
    def vanishing(self) -> Array:
        """Which outputs head for zero just past the runs, where their logarithms cannot follow."""
        warp, transform, x = self.hyperparameters.warp, self.scaled.transform, self.data.x
        found, limit = np.zeros(len(transform.powers), bool), steepest_bend(len(self.searched.x))
        if not (warp and self.searched.is_easy):
            return found
        for i in np.flatnonzero(np.abs(np.abs(warp.bends) / limit - 0.95) < 0.051):  # held back
            ends, way = x[:8, None].repeat(2, axis=1), np.sign(warp.bends[i])
            ends[..., i] = 0.5 + way * np.array([0.5, 0.5 + margin_of(len(x))])
            z = self.pilot.process.mean(ends.reshape(-1, x.shape[1]))
            found |= transform.spread * (z[::2] - z[1::2]).max(axis=0) > PLUNGE
        return found & (transform.powers == 0)


def suits_logarithms(x: Array, sites: Sites, sketches: list[Sketch]) -> bool:
    """A polynomial undersells logarithms, which turn products into sums. They get a head start."""
    scores = []
    for power in 1.0, 0.0:
        scaled = Scaled.of(x, sites, np.full(sites.outputs.shape[1], power))
        z = completed(scaled.data, None, rough=True).z
        rivals = [sketch.left_out(z) for sketch in sketches if sketch.is_safe(z)]
        residuals = min(rivals, key=lambda misses: np.vdot(misses, misses))
        scores.append(scaled.scores(residuals, np.ones(len(z))).mean())
    return bool(scores[1] + HEAD_START > scores[0])


def easy_trial(scaled: Scaled, sketches: list[Sketch], tolerance: float) -> Trial | None:
    """None if the outputs are too noisy or too rough for a quick search."""
    trial = Trial.at_a_glance(scaled, sketches)
    if trial.pilot.nrmse >= tolerance and trial.error < HOPELESS:
        trial = trial.pursued()
    if trial.pilot.nrmse >= max(DOUBTFUL, tolerance) and trial.error < HOPELESS:
        plain = Trial.of(scaled, None, is_easy=True)  # a sketch can point the wrong way
        trial = plain if plain.error < FLATTERY * trial.error else trial
    return trial if trial.pilot.is_easy else None
