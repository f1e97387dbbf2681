"""Whether a verdict survives other widths of the priors: at a glance, and in full."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from jeffreys import plots
from jeffreys.comparison.ranking import Blurs, Ranking, named_warnings
from jeffreys.comparison.scale import THRESHOLDS, WORDS, strength
from jeffreys.display import Block, Caution, Measured, Table
from jeffreys.errors import OptionError, naming_model
from jeffreys.fitting.checks import Diagnostic, PriorSensitivity
from jeffreys.fitting.checks.diagnostic import inherited_doubts, refit_options
from jeffreys.fitting.checks.scanning import Scanner
from jeffreys.fitting.checks.sensitivity import (
    Parameters,
    checked_factors,
    scanned_groups,
    show_changes,
    show_factors,
)
from jeffreys.fitting.checks.widths import glance

CUT = "none: the walls cut off the posterior"
MOST_RIVALS = 3  # that have a column in the table


def _grade(log_b: float) -> int:
    """The step on the Jeffreys scale, with the sign of ln B."""
    return int(np.sign(log_b) * np.searchsorted(THRESHOLDS, abs(log_b), "right"))


@dataclass(frozen=True)
class Standing:
    """Each model's ln Z, with its error, under some choice of priors.

    If their walls `cut` off most of a posterior, they are not a fair test of the verdict.
    """

    log_z: dict[str, tuple[float, float]]
    cut: bool = False
    blurs: Blurs = field(default_factory=dict)

    @property
    def order(self) -> list[str]:
        return sorted(self.log_z, key=lambda name: -self.log_z[name][0])

    @property
    def leaders(self) -> list[str]:
        return self.order[:2]

    def log_bayes_factor(self, first: str, second: str) -> tuple[float, float]:
        """ln B and its error."""
        (one, error), (other, other_error) = self.log_z[first], self.log_z[second]
        return one - other, float(np.hypot(error, other_error))

    @property
    def verdict(self) -> str:
        """Such as "moderate for line", or "inconclusive"."""
        (first, second), (log_b, error) = self.leaders, self.log_bayes_factor(*self.leaders)
        word = strength(log_b, float(np.hypot(error, self.blurs.get(first, {}).get(second, 0))))
        return word if word == WORDS[0] else f"{word} for {self.leaders[0]}"

    def _possible(self) -> set[tuple[str, int]]:
        """The verdicts within two errors."""
        (first, second), (log_b, error) = self.leaders, self.log_bayes_factor(*self.leaders)
        grades = range(_grade(log_b - 2 * error), _grade(log_b + 2 * error) + 1)
        return {(first if g > 0 else second if g else "", abs(g)) for g in grades}

    def differs_from(self, other: Standing) -> bool:
        """Whether the verdicts differ by more than their errors allow."""
        return not (
            self.cut or self.verdict == other.verdict or self._possible() & other._possible()
        )


def _as_fitted(ranking: Ranking) -> Standing:
    log_z = {name: (fit.log_z, fit.log_z_error) for name, fit in ranking.fits.items()}
    return Standing(log_z, blurs=ranking.blurs)


def _consequence(label: str, factor: float, before: Standing, after: Standing) -> str:
    return (
        f"with the prior of {label} {factor:g} times as wide, the evidence would be "
        f"{after.verdict} (|ln B| ≈ {after.log_bayes_factor(*after.leaders)[0]:.2f})"
    )


def _severity(before: Standing, after: Standing) -> tuple[int, float]:
    """A verdict that falls matters more than one that rises."""
    old, new = (one.log_bayes_factor(*before.leaders)[0] for one in (before, after))
    winner = after.leaders[0] != before.leaders[0] and after.verdict != WORDS[0]
    margin = after.log_bayes_factor(*after.leaders)[0]
    return 2 * winner + (_grade(margin) < _grade(old)), -abs(new - old)


def width_remarks(ranking: Ranking) -> list[str]:
    """A warning if a factor of ten in one prior's width would change the verdict.

    A prior that several models share is changed in all of them. No model is called.
    """
    if len(ranking) < 2 or not ranking.reliable:
        return []
    before, owners = _as_fitted(ranking), dict[tuple[str, Any], list[str]]()
    for model, fit in ranking.fits.items():
        if fit.problem and fit.problem.prior.has_density and fit.terrain:
            for entry in fit.problem.prior.priors.items():
                owners.setdefault(entry, []).append(model)
    changed = []
    for (name, _), models in owners.items():
        rivalled = sum(other == name for other, _ in owners) > 1
        label = name + f" in {', '.join(models)}" * rivalled
        for factor in (10.0, 0.1):
            shifts = {model: glance(ranking[model], name, factor) for model in models}
            if any(shifts.get(model, 0) is None for model in before.leaders):
                continue
            known = {m: shift for m, shift in shifts.items() if shift is not None}
            # A shared change says nothing of a model whose own part in it is unknown.
            log_z = {m: pair for m, pair in before.log_z.items() if m in known or m not in shifts}
            for model, (change, error) in known.items():
                log_z[model] = log_z[model][0] + change, float(np.hypot(log_z[model][1], error))
            after = Standing(log_z, blurs=ranking.blurs)
            if after.differs_from(before):
                changed.append((label, factor, after))
    if not changed:
        return []
    falling = [one for one in changed if _severity(before, one[2])[0]] or changed
    label, factor, after = max(falling, key=lambda one: (one[1] > 1, _severity(before, one[2])))
    consequence = _consequence(label, factor, before, after)
    return [f"The verdict is sensitive to a prior: {consequence}. See prior_sensitivity()."]


@dataclass(eq=False)
class VerdictSensitivity(Diagnostic):
    """``scans["c"][10]`` is the `Standing` with c's prior ten times as wide in every model.

    `models` holds each model's own scans, with its parameters' intervals.
    """

    scans: dict[str, dict[float, Standing]]
    models: dict[str, PriorSensitivity]
    warnings: list[str] = field(default_factory=list)

    @property
    def robust(self) -> bool:
        """Whether other widths could be tried, and all leave the verdict as it is."""
        return bool(self._changes) and not any(self._changes)

    @property
    def _changes(self) -> list[bool]:
        return [
            one.differs_from(scan[1])
            for scan in self.scans.values()
            for factor, one in scan.items()
            if factor != 1 and not one.cut
        ]

    def blocks(self) -> list[Block]:
        fitted = next(iter(self.scans.values()))[1]
        first, *rivals = fitted.order[: 1 + MOST_RIVALS]
        rows: list[list[Any]] = [
            [
                label,
                f"×{factor:g}",
                *(Measured(*one.log_bayes_factor(first, rival)) for rival in rivals),
                CUT if one.cut else one.verdict,
            ]
            for label, scan in self.scans.items()
            for factor, one in scan.items()
        ]
        verdict = f"The verdict, {fitted.verdict}, holds at every width that was tried."
        if not self._changes:
            verdict = Caution(f"The verdict, {fitted.verdict}, could not be tried at other widths.")
        elif not self.robust:
            verdict = Caution(f"The verdict, {fitted.verdict}, depends on the priors' widths.")
        over = rivals[0] if len(rivals) == 1 else "each rival"
        note = f"ln B is that of {first} over {over}. The verdict is between the best two models."
        factors = ["ln B"] if len(rivals) == 1 else [f"ln B over {rival}" for rival in rivals]
        table = Table(["prior of", "width", *factors, "verdict"], rows, notes=[note])
        return [verdict, table, *map(Caution, self.warnings)]

    def plot(self, *, ax: Any = None) -> plots.Figure:
        """ln B against each width, on the steps of the Jeffreys scale.

        It is that of the best model over the nearest rival whose evidence the prior bears on.
        """
        figure, ax = plots.canvas(ax)
        first, *rivals = next(iter(self.scans.values()))[1].order
        against = {}
        for label in self.scans:
            owners = [name for name, own in self.models.items() if label in own.scans]
            against[label] = next(r for r in rivals if r in owners or first in owners)
        several = set(against.values()) != {rivals[0]}
        for index, (label, scan) in enumerate(self.scans.items()):
            rival = against[label]
            fair = {f: one.log_bayes_factor(first, rival) for f, one in scan.items() if not one.cut}
            name = f"{label}, over {rival}" if several else label
            log_b, errors = np.transpose(list(fair.values()))
            style = plots.line_style(index) | {"marker": "o", "markersize": 3}
            ax.errorbar(list(fair), log_b, errors, label=plots.literal(name), **style)
        for threshold in THRESHOLDS:
            ax.axhspan(-threshold, threshold, color="0.5", alpha=0.1, linewidth=0, zorder=0)
        show_factors(ax, self.scans)
        show_changes(ax)
        plots.label(
            ax, "width of the prior ×", f"ln B, {first} over {'a rival' if several else rivals[0]}"
        )
        plots.legend(ax)
        return figure


def verdict_sensitivity(
    ranking: Ranking,
    parameters: Parameters,
    factors: Iterable[float],
    quick: bool,
    changes: Mapping[str, Any],
) -> VerdictSensitivity:
    """See `Comparison.prior_sensitivity`."""
    if len(ranking) < 2:
        raise OptionError("One model has no verdict. Use its fit's own prior_sensitivity().")
    before, widths = _as_fitted(ranking), checked_factors(factors)
    priors = {}
    for model, fit in ranking.fits.items():
        with naming_model(model):
            priors[model] = fit.require_problem().prior
    models = {
        name: PriorSensitivity({}, inherited_doubts(fit)) for name, fit in ranking.fits.items()
    }
    scans, warnings = {}, []
    groups = scanned_groups(list(priors.values()), parameters)
    scanners = {
        name: Scanner(fit, groups, widths, refit_options(fit, changes), quick)
        for name, fit in ranking.fits.items()
    }
    for label in groups:
        trials = {}
        for model, scanner in scanners.items():
            if label in scanner.groups:
                trials[model], remarks = scanner.scan(label)
                models[model].scans[label] = trials[model]
                models[model].warnings += remarks
        scans[label] = scan = {
            factor: Standing(
                before.log_z
                | {m: (t[factor].log_z, t[factor].log_z_error) for m, t in trials.items()},
                any(own[factor].cut for own in trials.values()),
                ranking.blurs,
            )
            for factor in sorted(widths)
            if all(factor in own for own in trials.values())
        }
        if moved := [factor for factor in scan if scan[factor].differs_from(before)]:
            factor = max(moved, key=lambda f: _severity(before, scan[f]))
            sentence = _consequence(label, factor, before, scan[factor])
            warnings.append(f"{sentence[0].upper()}{sentence[1:]}.")
    warnings += named_warnings({name: own.warnings for name, own in models.items()})
    return VerdictSensitivity(scans, {n: own for n, own in models.items() if own.scans}, warnings)
