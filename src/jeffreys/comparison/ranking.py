"""The numbers that weigh finished fits of the same data against each other."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
from scipy import special

from jeffreys.comparison.scale import strength
from jeffreys.errors import ComparisonError, did_you_mean
from jeffreys.fitting import Fit
from jeffreys.fitting.blur import blur, exposures


@dataclass(frozen=True)
class Odds:
    """One model's odds over another's: posterior = prior × fit ratio × Occam factor, as logarithms.

    The fit ratio is that of the maximum likelihoods. It is None for results from outside draws.
    """

    log_prior: float
    log_fit_ratio: float | None
    log_occam_factor: float | None
    log_posterior: float
    error: float


def of_model[Result](results: Mapping[str, Result], name: str) -> Result:
    if name not in results:
        raise ComparisonError(f"There is no model {name!r}. {did_you_mean(str(name), results)}")
    return results[name]


def named_warnings(warnings: Mapping[str, list[str]]) -> list[str]:
    """Each model's warnings under its name. One that all of them have is given once."""
    said: dict[str, list[str]] = {}
    for name, own in warnings.items():
        for warning in own:
            said.setdefault(warning, []).append(name)
    return [
        warning if len(names) == len(warnings) > 1 else f"{', '.join(names)}: {warning}"
        for warning, names in said.items()
    ]


def require_same_data(fits: dict[str, Fit]) -> None:
    """Evidences can be compared only if they are densities of the same measured values."""
    problems = {
        name: fit.problem for name, fit in fits.items() if fit.problem and fit.problem.parts
    }
    for (first, one), (second, other) in combinations(problems.items(), 2):
        units = [sorted(part.data.y_unit or "" for part in p.parts.values()) for p in (one, other)]
        if one.checksum != other.checksum or (all(map(all, units)) and units[0] != units[1]):
            raise ComparisonError(
                f"{first!r} and {second!r} were fitted to different data (other values, rows or "
                "units of y), so their evidences cannot be compared. Fit both to the same data."
            )


type Blurs = dict[str, dict[str, float]]
"""The error that emulators give ln B, for each pair of models that has any, both ways round."""


def _blurs(fits: dict[str, Fit]) -> Blurs:
    blurs: Blurs = {name: {} for name in fits}
    exposed = {name: exposures(fit) for name, fit in fits.items()} if len(fits) > 1 else {}
    for first, second in combinations(exposed, 2):
        if error := blur(exposed[first], exposed[second]):
            blurs[first][second] = blurs[second][first] = error
    return blurs


@dataclass(eq=False, repr=False)
class Ranking:
    """Fits by name, with the prior odds of each. A model that is not listed has odds of one."""

    fits: dict[str, Fit]
    prior_odds: dict[str, float] = field(default_factory=dict)
    blurs: Blurs = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.blurs = self.blurs or _blurs(self.fits)

    def __getitem__(self, name: str) -> Fit:
        return of_model(self.fits, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.fits)

    def __len__(self) -> int:
        return len(self.fits)

    def _log_weight(self, name: str) -> float:
        return self[name].log_z + float(np.log(self.prior_odds.get(name, 1.0)))

    @property
    def order(self) -> list[str]:
        """The names, the most probable first."""
        return sorted(self.fits, key=self._log_weight, reverse=True)

    @property
    def by_evidence(self) -> list[str]:
        """The names, the highest evidence first, whatever the prior odds."""
        return sorted(self.fits, key=lambda name: self[name].log_z, reverse=True)

    @property
    def best(self) -> str:
        """The name of the most probable model."""
        return self.order[0]

    @property
    def probabilities(self) -> dict[str, float]:
        """Each model's posterior probability, supposing that one of them is right."""
        shares = special.softmax([self._log_weight(name) for name in self.fits])
        return dict(zip(self.fits, shares.tolist(), strict=True))

    @property
    def reliable(self) -> bool:
        return all(fit.reliable for fit in self.fits.values())

    def log_bayes_factor(self, first: str, second: str) -> float:
        """ln (Z of `first` / Z of `second`)."""
        return self[first].log_z - self[second].log_z

    def log_bayes_factor_error(self, first: str, second: str) -> float:
        """The standard error of `log_bayes_factor`: that of sampling, and that of any emulators."""
        errors = self.sampling_error(first, second), self.emulation_error(first, second)
        return float(np.hypot(*errors))

    def sampling_error(self, first: str, second: str) -> float:
        """The part of that error which a lower `tolerance` would shrink."""
        error = float(np.hypot(self[first].log_z_error, self[second].log_z_error))
        return error * (first != second)

    def emulation_error(self, first: str, second: str) -> float:
        """The part which only more runs of a simulator would shrink."""
        of_model(self.fits, second)
        return of_model(self.blurs, first).get(second, 0.0)

    def odds(self, first: str, second: str) -> Odds:
        """The posterior odds of `first` over `second`, and their three factors."""
        log_b = self.log_bayes_factor(first, second)
        log_prior = float(
            np.log(self.prior_odds.get(first, 1.0) / self.prior_odds.get(second, 1.0))
        )
        one, other = self[first].best, self[second].best
        ratio = one.log_likelihood - other.log_likelihood if one and other else None
        occam = None if ratio is None else log_b - ratio
        return Odds(
            log_prior, ratio, occam, log_prior + log_b, self.log_bayes_factor_error(first, second)
        )

    def strength(self, first: str, second: str) -> str | None:
        """The Jeffreys scale's word for a Bayes factor; None unless both fits are reliable."""
        if not (self[first].reliable and self[second].reliable):
            return None
        return strength(
            self.log_bayes_factor(first, second), self.log_bayes_factor_error(first, second)
        )
