"""History matching: which parameters the data rule out, and which data no parameters can reach.

An output's implausibility is |y − emulated| over the sd of the data, the emulator and the theory
together. A parameter set is ruled out if its largest implausibility exceeds a cutoff.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from jeffreys import plots, storage
from jeffreys.arguments import positive_number
from jeffreys.arrays import Array, Seed, blocks
from jeffreys.data import Data
from jeffreys.data.columns import as_column
from jeffreys.data.units import errors_in_unit
from jeffreys.display import Block, Caution, Fixed, Measured, Printable, Table
from jeffreys.emulation.emulator import Emulator
from jeffreys.emulation.matching import check_units, design_of
from jeffreys.emulation.region import TOLERATED
from jeffreys.errors import DataError, EmulatorError, OptionError
from jeffreys.priors import JointPrior

DRAWS = 8000
KEPT = 0.1  # of the draws, from one level to the next
MOST_LEVELS = 20
MOVES = 8
FALSE_ALARMS = 0.01  # the chance that the default cutoff rules out the true parameters


@dataclass(frozen=True, eq=False, repr=False)
class HistoryMatch(Printable, storage.Savable):
    """What is left of the prior.

    Attributes:
        share, share_error: The part of the prior that is not ruled out.
        samples: Draws from that part; none if nothing is left.
        least: Each measurement's least implausibility anywhere in the prior.
        rules_out: The share of the prior that each measurement rules out by itself.
    """

    labels: Sequence[str]
    cutoff: float
    share: float
    share_error: float
    samples: dict[str, Array]
    prior_samples: dict[str, Array]
    least: Array
    rules_out: Array
    warnings: list[str]

    @property
    def unreachable(self) -> list[str]:
        """The measurements that no parameters in the prior come within the cutoff of."""
        return [self.labels[j] for j in np.flatnonzero(self.least > self.cutoff).tolist()]

    def table(self, rows: int | None = None) -> Table:
        """The measurements, those that rule out most first."""
        order = np.lexsort((-self.least, -self.rules_out))[:rows]
        cells: Any = [
            [self.labels[j], Fixed(self.rules_out[j], 3), Fixed(self.least[j], 1)] for j in order
        ]
        return Table(["measurement", "share ruled out", "least implausibility"], cells)

    def blocks(self) -> list[Block]:
        left = Measured(self.share, self.share_error) if self.share else "none that was found"
        shown: list[Block] = [
            f"The share of the prior with no implausibility above {self.cutoff:.3g}: {left}."
        ]
        if self.share:
            ranges: list[list[Any]] = [
                [name, *(float(f"{end:.3g}") for end in np.quantile(draws, [0.005, 0.995]))]
                for name, draws in self.samples.items()
            ]
            shown.append(Table(["parameter", "left from", "to"], ranges))
        return [*shown, self.table(10), *map(Caution, self.warnings)]

    def plot(self, *, ax: Any = None) -> plots.Figure:
        """Each parameter before and after; or, if nothing is left, the worst measurements."""
        if self.share:
            stages = {"prior": self.prior_samples, "not ruled out": self.samples}
            return plots.plot_densities(stages, ax=ax)
        worst = np.argsort(-self.least)[:15]
        names = [self.labels[j] for j in worst]
        return plots.plot_bars(names, self.least[worst], value_label="least implausibility", ax=ax)


def _descend(
    worst: Callable[[Array], Array], latent: Array, cutoff: float, rng: np.random.Generator
) -> tuple[float, float, Array]:
    """The prior's share below the cutoff, its error, and draws from it, by subset simulation.

    Each level keeps the best tenth of the draws, and spreads them again by Markov moves.
    """
    scores, share, variance, step = worst(latent), 1.0, 0.0, 2 / np.sqrt(latent.shape[1] * 2)
    before = np.inf
    for depth in range(MOST_LEVELS):
        level = max(cutoff, np.quantile(scores, KEPT, method="lower"))
        if level > max(cutoff, 0.995 * before):
            break
        kept = np.flatnonzero(scores <= level)
        part, before = len(kept) / len(scores), level
        share *= part
        # Copies of one draw stay partly alike, which about triples a later level's variance.
        variance += (1 - part) / len(kept) * (3 if depth else 1)
        if level == cutoff:
            return share, share * np.sqrt(variance), latent[kept]
        rows = np.resize(kept, DRAWS // 2)
        latent, scores = latent[rows], scores[rows]
        for _ in range(MOVES):
            one, other = latent[rng.integers(len(latent), size=(2, len(latent)))]
            tried = latent + step * rng.uniform(0, 1.5, (len(latent), 1)) * (one - other)
            gain = (np.vecdot(latent, latent) - np.vecdot(tried, tried)) / 2
            found = np.full(len(latent), np.inf)
            if (allowed := gain > -rng.exponential(size=len(gain))).any():
                found[allowed] = worst(tried[allowed])
            moved = found <= level
            latent[moved], scores[moved] = tried[moved], found[moved]
            step *= np.exp(moved.mean() - 0.3)
    return 0.0, 0.0, latent[:0]


def _least(
    pulls: Callable[[Array], Array], starts: Array, least: Array, rng: np.random.Generator
) -> Array:
    """Lower each measurement's signed pull from its own start, by a search of shrinking steps."""
    least, rows = least.copy(), np.arange(len(starts))
    for step in np.geomspace(1.5, 0.1, 25):
        tried = starts[:, None] + step * rng.standard_normal((len(starts), 12, starts.shape[1]))
        tried = np.clip(tried, -3.5, 3.5)
        found = pulls(tried.reshape(-1, starts.shape[1])).reshape(len(starts), 12, -1)[
            rows, :, rows
        ]
        better = found.min(axis=1) < least
        starts[better] = tried[rows, found.argmin(axis=1)][better]
        least[better] = found.min(axis=1)[better]
    return least


def history_match(
    emulator: Emulator,
    priors: Mapping[str, Any] | JointPrior,
    data: Data,
    *,
    discrepancy: Any = 0.0,
    cutoff: float | None = None,
    seed: Seed = None,
) -> HistoryMatch:
    """The part of the prior that the data do not rule out, and the data that nothing reaches.

    Args:
        discrepancy: The sd of the simulator's own error: a number, or one for each measurement.
        cutoff: By default 3; or, for many measurements, as much more as it takes for the true
            parameters to be ruled out only once in a hundred times.
    """
    if not isinstance(emulator, Emulator) or not isinstance(data, Data):
        raise EmulatorError("history_match takes an emulator, its priors, and a jf.Data.")
    if data.sigma is None or np.isnan(data.sigma).any():
        raise DataError("History matching needs each measurement's error. Give sigma or cov.")
    if cutoff is None:
        cutoff = max(3.0, float(-special.ndtri(FALSE_ALARMS / 2 / len(data))))
    cutoff = positive_number(cutoff, "cutoff")
    prior = priors if isinstance(priors, JointPrior) else JointPrior(priors)
    check_units(data, emulator.runs)
    readout, labels = emulator.known_at(data.inputs, prior)
    if not prior.dim:
        raise OptionError("Every parameter is fixed, so there is nothing to rule out. Free one.")
    discrepancy = errors_in_unit(discrepancy, data.y_unit, "discrepancy", data.y)
    sd = np.hypot(data.sigma, as_column(discrepancy, "discrepancy", len(data)))
    rng = np.random.default_rng(seed)
    if not np.isfinite(sd).all():
        raise OptionError("discrepancy holds NaN or infinity. Give standard deviations.")

    def pulls(latent: Array) -> Array:
        values = prior.from_latent(latent)
        emulated = emulator.response.predict(design_of(values, emulator.names), readout)
        found = (emulated.mean - data.y) / np.hypot(emulated.sd, sd)
        found = np.where(data.upper_limit, np.maximum(found, 0), found)
        found = np.where(data.lower_limit, np.minimum(found, 0), found)
        return np.where(prior.allowed(values)[:, None], found, np.nan)

    def reduced(latent: Array, reduce: Callable[[Array], Array]) -> Array:
        return np.concatenate(
            [reduce(pulls(latent[r])) for r in blocks(len(latent), len(data) // 4)]
        )

    def worst(latent: Array) -> Array:
        return np.nan_to_num(reduced(latent, lambda found: np.abs(found).max(axis=1)), nan=np.inf)

    latent = prior.to_latent(prior.sample(DRAWS, rng))
    some = reduced(latent[: max(500, 10**7 // len(data))], lambda found: found)
    # A pull that takes both signs passes through zero on the way.
    signs = np.where(some.min(axis=0) > 0, 1, np.where(some.max(axis=0) < 0, -1, 0))
    least, nearest = (signs * some).min(axis=0), (signs * some).argmin(axis=0)
    far = np.flatnonzero(least > cutoff)
    for part in np.array_split(far, -(-len(far) // 100)) if len(far) else ():

        def signed(found: Array, part: Array = part) -> Array:
            return np.nan_to_num((signs * found)[:, part], nan=np.inf)

        least[part] = _least(lambda z: reduced(z, signed), latent[nearest[part]], least[part], rng)
    least, warnings = np.maximum(least, 0), []

    share, error, left = 0.0, 0.0, latent[:0]
    if len(far := np.flatnonzero(least > cutoff)):
        warnings.append(
            f"No parameters in the prior reach {len(far)} of the measurements, of which "
            f"{labels[least.argmax()]} is the farthest. Check their units, widen the priors, allow "
            "a discrepancy, or leave them out."
        )
    else:
        share, error, left = _descend(worst, latent, cutoff, rng)
        if not share:
            warnings.append("Each measurement can be reached, but no parameters found reach all.")
    before, after = prior.from_latent(latent), prior.from_latent(left)
    warnings += emulator.complaints(
        design_of(before, emulator.names), TOLERATED, "the prior", data.inputs
    )
    kept, whole = (
        dict(zip(prior.labels, prior.flatten(v).T, strict=True)) for v in (after, before)
    )
    rules_out = (np.abs(some) > cutoff).mean(axis=0)
    return HistoryMatch(labels, cutoff, share, error, kept, whole, least, rules_out, warnings)
