"""One fit under other widths of its priors, by as few refits as will do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jeffreys.arguments import ONE_SIGMA
from jeffreys.arrays import Array
from jeffreys.errors import ModelError, PriorError
from jeffreys.fitting.checks.widths import (
    Reweighting,
    cuts_off,
    extrapolation,
    sound_reweighting,
    widened,
)
from jeffreys.fitting.options import Options
from jeffreys.fitting.posterior import Posterior
from jeffreys.fitting.quadrature import ACCURACY
from jeffreys.fitting.solve import solve
from jeffreys.fitting.summary import unwrapped
from jeffreys.priors import Prior

AGREEMENT = 4  # standard errors, within which a shared refit must give back the fit's own ln Z
BEYOND_RUNS = (
    "The emulator lacks runs over the wider priors of {}, so their ln Z would miss any place "
    "out there at which the simulator fits the data."
)


@dataclass(frozen=True)
class Trial:
    """The fit under other priors. `intervals` holds each scalar's 16, 50 and 84% points.

    `method` is "as fitted", "reweighted", "refitted" or "extrapolated". `cut` says that the new
    walls leave out most of the posterior as it was fitted.
    """

    log_z: float
    log_z_error: float
    intervals: dict[str, tuple[float, float, float]]
    priors: str
    method: str
    cut: bool = False


def _intervals(fit: Posterior, weights: Array | None) -> dict[str, tuple[float, float, float]]:
    prior, tails = fit.require_problem().prior, [(1 - ONE_SIGMA) / 2, 0.5, (1 + ONE_SIGMA) / 2]
    found = {}
    for label, draws in zip(prior.labels, prior.flatten(fit.values).T, strict=True):
        draws = unwrapped(draws, prior.periods[label]) if label in prior.periods else draws
        low, median, high = np.quantile(draws, tails, weights=weights, method="inverted_cdf")
        found[label] = float(low), float(median), float(high)
    return found


class Scanner:
    """Scans the priors of each group of names, under its label, over `factors`, the widest first.

    A wider fit can often be reweighted to a narrower prior. If `quick`, all the groups share one
    such fit, and walls that would cut off the posterior are passed over.
    """

    def __init__(
        self,
        fit: Posterior,
        groups: Mapping[str, Sequence[str]],
        factors: Sequence[float],
        options: Options,
        quick: bool,
    ) -> None:
        self.fit, self.factors, self.options, self.quick = fit, factors, options, quick
        self.problem, self.rng = fit.require_problem(), np.random.default_rng(options.seed)
        free = self.problem.prior.free
        own = {label: [name for name in names if name in free] for label, names in groups.items()}
        self.groups = {label: names for label, names in own.items() if names}
        self._exact = fit.log_z_error <= ACCURACY  # then a refit is exact too, and quick

    def scan(self, label: str) -> tuple[dict[float, Trial], list[str]]:
        """The trials in increasing width, and remarks such as why a factor has none."""
        names, fit = self.groups[label], self.fit
        sources, trials, failures = [] if self._exact else [fit], {}, dict[str, list[float]]()
        for factor in self.factors:
            if factor == 1:
                text = _described({name: self.problem.prior.priors[name] for name in names})
                trials[factor] = _trial(fit, None, text, "as fitted")
                continue
            found: Trial | str | None = "this kind of prior has no such width"
            if changes := widened(self.problem, names, factor):
                try:
                    found = self._try(changes, factor > 1, sources)
                except ModelError, PriorError:
                    found = "the model is not defined over all of that prior"
            if isinstance(found, str):
                failures.setdefault(found, []).insert(0, factor)
            elif found:
                trials[factor] = found
        remarks = [
            f"The prior of {label} was not tried at {', '.join(f'×{f:g}' for f in at)}: {reason}."
            for reason, at in failures.items()
        ]
        widest = widened(self.problem, names, factor) if (factor := max(trials)) > 1 else None
        if widest and self._beyond_runs(widest):
            remarks.append(BEYOND_RUNS.format(label))
        return dict(sorted(trials.items())), remarks

    def _try(
        self, changes: dict[str, Prior], wider: bool, sources: list[Posterior]
    ) -> Trial | str | None:
        """The trial, or why it failed; None if it is passed over. A refit joins the `sources`."""
        text, cut = _described(changes), cuts_off(changes, self.fit.values)
        for source in sources:
            if found := sound_reweighting(source, changes, self.rng):
                return _trial(source, found, text, "reweighted", cut)
        if cut and self.quick:
            return None
        if wider and self._beyond_runs(changes):
            # A refit could only search what the emulator guesses there.
            if found := extrapolation(self.fit, changes):
                return _trial(self.fit, found, text, "extrapolated", cut)
        elif wider and self.quick and not self._exact and self._shared:
            shared, own = self._shared
            if found := sound_reweighting(shared, own | changes, self.rng):
                return _trial(shared, found, text, "reweighted", cut)
        refit = solve(self.problem.with_priors(changes), self.options)
        if not refit.reliable:
            return "the refit is not reliable"
        sources += [refit] if refit.log_z_error > ACCURACY else []
        return _trial(refit, None, text, "refitted", cut)

    def _beyond_runs(self, changes: Mapping[str, Prior]) -> bool:
        """Whether an emulator that uses these parameters is not to be trusted over their priors."""
        predictors = [part.model.predictor for part in self.problem.parts.values()]
        draws = self.problem.prior.replaced(changes).sample(500, self.rng)
        return any(one.doubts(draws) for one in predictors if one.parameters(changes))

    @cached_property
    def _shared(self) -> tuple[Posterior, dict[str, Prior]] | None:
        """A refit with every scanned prior at its widest, and those priors as they were.

        None unless it is of use to several scans, and has found the fit's own evidence again.
        """
        widest = [widened(self.problem, names, self.factors[0]) for names in self.groups.values()]
        try:
            usable = [changes for changes in widest if changes and not self._beyond_runs(changes)]
            if len(usable) < 2:
                return None
            together = {name: prior for changes in usable for name, prior in changes.items()}
            refit = solve(self.problem.with_priors(together), self.options)
        except ModelError, PriorError:
            return None
        own = {name: self.problem.prior.priors[name] for name in together}
        if not (refit.reliable and (back := sound_reweighting(refit, own, self.rng))):
            return None
        error = np.linalg.norm([refit.log_z_error, back.error, self.fit.log_z_error])
        agrees = abs(refit.log_z + back.log_change - self.fit.log_z) <= AGREEMENT * error
        return (refit, own) if agrees else None


def _described(priors: Mapping[str, Prior]) -> str:
    text = ", ".join(dict.fromkeys(map(str, priors.values())))
    return text if len(text) <= 60 else text[:59] + "…"


def _trial(
    fit: Posterior, found: Reweighting | None, text: str, method: str, cut: bool = False
) -> Trial:
    if found is None:
        return Trial(fit.log_z, fit.log_z_error, _intervals(fit, None), text, method, cut)
    log_z, error = fit.log_z + found.log_change, float(np.hypot(fit.log_z_error, found.error))
    return Trial(log_z, error, _intervals(fit, found.weights), text, method, cut)
