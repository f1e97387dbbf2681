"""Settle the whole posterior at once if that goes well, and else mode by mode; then add up."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from jeffreys.arrays import Array
from jeffreys.densities import log_sum
from jeffreys.engines.contract import Mode
from jeffreys.engines.dividing import Part, Region, divided
from jeffreys.engines.modes import find_modes
from jeffreys.engines.rounds import Picture, Round
from jeffreys.engines.settling import Settled, Settling
from jeffreys.engines.weighted import Cloud, pick, shares

MOST_REGIONS = 12
LIGHT = 0.02  # of the posterior. Lighter regions are measured more roughly


@dataclass(frozen=True)
class Measured:
    """The parts of the posterior, which do not overlap.

    If there are several, each has a region. `chart` is the last round before any flow.
    """

    parts: list[Settled]
    chart: Round
    regions: list[Region]

    @property
    def log_z(self) -> float:
        return float(log_sum(np.array([part.estimate.log_z for part in self.parts])))

    @property
    def _masses(self) -> Array:
        return shares(np.array([part.estimate.log_z for part in self.parts]))

    @property
    def _errors(self) -> Array:
        return self._masses * [part.estimate.error for part in self.parts]

    @property
    def error(self) -> float:
        """Chance adds in quadrature, but mass that is missed adds outright."""
        return float(np.linalg.norm(self._errors) + self._errors.sum()) / 2

    @property
    def ess(self) -> float:
        return float(1 / (self._masses**2 @ [1 / part.estimate.ess for part in self.parts]))

    @property
    def converged(self) -> bool:
        """A part that did not settle is forgiven if it is far too light to matter."""
        unsettled = [not part.converged for part in self.parts]
        return bool(self._masses @ unsettled < 1e-3)

    def draws(
        self, count: int, peaks: Cloud, rng: np.random.Generator
    ) -> tuple[Cloud, list[Mode], Array]:
        """Equally weighted latent points in random order, the modes by mass, and their labels."""
        clouds, labels, masses, errors = [], [], self._masses, self._errors
        modes: list[Mode] = []
        counts = np.bincount(pick(masses, count, rng), minlength=len(masses))
        for k in np.flatnonzero(counts):
            part = self.parts[k]
            rows = pick(part.estimate.cloud.weights, int(counts[k]), rng)
            held = peaks.take(self.regions[k].holds(peaks.points)) if self.regions else peaks
            # A rough chart would split a curved ridge, so it serves only where peaks are known.
            charted = not self.regions and len(peaks.points) > 1
            found, own = find_modes(part.last, self.chart if charted else part.last, rows, held)
            clouds.append(part.last.space.to_latent(part.estimate.cloud.take(rows)))
            labels.append(own + len(modes))
            # The error of a part's share, from its own error and from the others'.
            shared = np.linalg.norm(errors * ((np.arange(len(masses)) == k) - masses[k]))
            for mode in found:
                error = float(np.hypot(masses[k] * mode.mass_error, mode.mass * shared))
                modes.append(Mode(float(masses[k] * mode.mass), error, mode.peak))
        order, ranks = rng.permutation(count), np.argsort([-m.mass for m in modes], kind="stable")
        mode_of_draw = np.argsort(ranks)[np.concatenate(labels)[order]]
        return Cloud.join(clouds).take(order), [modes[k] for k in ranks], mode_of_draw


def measure(
    settling: Callable[[bool, bool], Settling], picture: Picture, is_fitted: bool, peaks: Cloud
) -> Measured:
    """`settling(whole, rough)` starts on the whole posterior or on a part, which may be light."""
    whole = settling(True, False)
    ended = whole.scouted(picture, is_fitted)
    apart = [] if isinstance(ended, Settled) else divided(ended.last, peaks)
    if len(apart) <= MOST_REGIONS and (parts := _one_by_one(settling, apart)):
        return Measured(parts, ended.last, [part.region for part in apart])
    # One flow over many modes could lose some of them.
    return Measured([whole.finished(ended, with_flow=len(apart) <= MOST_REGIONS)], ended.last, [])


def _one_by_one(settling: Callable[[bool, bool], Settling], apart: list[Part]) -> list[Settled]:
    """Each part's measure; or none, if a wall turns out to cut through the posterior."""
    settled = []
    for part in apart:
        meter, own = part.picture.space.meter, settling(False, part.mass < LIGHT)
        try:
            meter.region = part.region.holds
            settled.append(
                own.finished(own.scouted(part.picture, False, was_hard=True), with_flow=True)
            )
        finally:
            meter.region = None
        if part.mass > LIGHT and part.region.cuts(settled[-1].last):
            return []
    return settled
