"""The evidence and the parameters' intervals against the width of a prior."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from jeffreys import plots
from jeffreys.display import Block, Caution, Measured, Table, format_number
from jeffreys.errors import OptionError, did_you_mean
from jeffreys.fitting.checks.diagnostic import (
    Diagnostic,
    inherited_doubts,
    refit_options,
    terrain_of,
)
from jeffreys.fitting.checks.scanning import Scanner, Trial
from jeffreys.fitting.posterior import Posterior
from jeffreys.priors import JointPrior

type Parameters = str | Iterable[str | Sequence[str]] | None

FACTORS = (0.1, 0.3, 3.0, 10.0)
MOST_ALONE = 6  # priors that are alike are scanned one by one too, up to this many
MOVED = 1.0  # a shift of a median, in half-widths of its interval, that is worth a warning
SHOWN_PARAMETERS = 4


@dataclass(eq=False)
class PriorSensitivity(Diagnostic):
    """``scans["a"][10]`` is the `Trial` with the prior of a ten times as wide.

    Priors that were changed together are listed together, as ``"a, b"``.
    """

    scans: dict[str, dict[float, Trial]]
    warnings: list[str] = field(default_factory=list)

    def _followed(self, label: str) -> list[str]:
        """The parameters that a scan moves most."""
        scan = self.scans[label]
        moves = {name: max(_shift(scan, f, name) for f in scan) for name in scan[1].intervals}
        return sorted(moves, key=lambda name: (name != label, -moves[name]))[:SHOWN_PARAMETERS]

    def blocks(self) -> list[Block]:
        tables = []
        for label, scan in self.scans.items():
            names = self._followed(label)
            rows: list[list[Any]] = [
                [f"×{factor:g}", trial.priors, Measured(trial.log_z, trial.log_z_error)]
                + [_measured(*trial.intervals[name]) for name in names]
                + [trial.method]
                for factor, trial in scan.items()
            ]
            columns = ["width", "prior", "ln Z", *names, "found"]
            tables.append(Table(columns, rows, title=f"The prior of {label}"))
        return [*tables, *map(Caution, self.warnings)]

    def plot(self, *, ax: Any = None) -> plots.Figure:
        """ln Z against each width; and for each scan, the parameter's own 68% interval."""
        labels = list(self.scans)[:5]
        figure, axes = plots.grid(ax, 1 + len(labels), cell=(3.2, 2.6))
        for index, (label, panel) in enumerate(zip(labels, axes[1:], strict=True)):
            scan, name = self.scans[label], self._followed(label)[0]
            style: dict[str, Any] = plots.line_style(index) | {"marker": "o", "markersize": 3}
            log_z = [trial.log_z - scan[1].log_z for trial in scan.values()]
            axes[0].plot(list(scan), log_z, label=plots.literal(label), **style)
            low, median, high = np.transpose([trial.intervals[name] for trial in scan.values()])
            panel.plot(list(scan), median, **style)
            panel.fill_between(list(scan), low, high, color=style["color"], alpha=0.2, linewidth=0)
            plots.label(panel, f"width of {label} ×", name)
        for panel in axes:
            show_factors(panel, self.scans)
        show_changes(axes[0])
        plots.label(axes[0], "width ×", "change in ln Z")
        plots.legend(axes[0])
        return figure


def show_factors(ax: plots.Axes, scans: Mapping[str, Mapping[float, Any]]) -> None:
    """An x axis for the factors on a prior's width."""
    ax.set_xscale("log")
    if len(factors := sorted({factor for scan in scans.values() for factor in scan})) <= 7:
        ax.set_xticks(factors)
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter("")


def show_changes(ax: plots.Axes) -> None:
    """Keep a change of a few units legible beside one of hundreds."""
    if np.ptp(ax.get_ylim()) > 40:
        ax.set_yscale("symlog", linthresh=10, linscale=2)
        ax.yaxis.set_major_formatter("{x:g}")
        ax.autoscale(axis="y")


def _measured(low: float, median: float, high: float) -> Measured:
    return Measured(median, median - low, high - median)


def _shift(scan: Mapping[float, Trial], factor: float, name: str) -> float:
    low, median, high = scan[1].intervals[name]
    return abs(scan[factor].intervals[name][1] - median) / max((high - low) / 2, 1e-300)


def checked_factors(factors: Iterable[float] | float) -> list[float]:
    """A user's factors with one among them, the widest first."""
    listed = list(factors) if isinstance(factors, Iterable) else [factors]
    if not all(isinstance(f, Real) and 0 < float(f) < np.inf for f in listed):
        raise OptionError(f"factors is {factors!r}. Give positive numbers, such as [0.1, 10].")
    return sorted({1.0, *map(float, listed)}, reverse=True)


def scanned_groups(priors: Sequence[JointPrior], parameters: Parameters) -> dict[str, list[str]]:
    """The names whose priors change together in each scan, under a label."""
    if not all(prior.has_density for prior in priors):
        raise OptionError("A unit-cube transform has no width to change. Give priors by name.")
    free = {name: prior.priors[name] for prior in priors for name in prior.free}
    if parameters is None:
        alike: dict[Any, list[str]] = {}
        for name, own in free.items():
            alike.setdefault(own, []).append(name)
        groups = [[name] for names in alike.values() if len(names) <= MOST_ALONE for name in names]
        groups += [names for names in alike.values() if len(names) > 1]
    else:
        listed = [parameters] if isinstance(parameters, str) else parameters
        groups = [[entry] if isinstance(entry, str) else list(entry) for entry in listed]
    for name in {name for group in groups for name in group} - free.keys():
        raise OptionError(f"There is no free parameter {name!r}. {did_you_mean(str(name), free)}")
    if not groups or not all(groups):
        raise OptionError("There is no prior to change: name a free parameter.")
    return {", ".join(g if len(g) <= 4 else [g[0], "…", g[-1]]): g for g in groups}


def prior_sensitivity(
    fit: Posterior,
    parameters: Parameters,
    factors: Iterable[float],
    quick: bool,
    changes: Mapping[str, Any],
) -> PriorSensitivity:
    """See `Fit.prior_sensitivity`."""
    terrain_of(fit)
    options, widths = refit_options(fit, changes), checked_factors(factors)
    scans, warnings = {}, inherited_doubts(fit)
    groups = scanned_groups([fit.require_problem().prior], parameters)
    scanner = Scanner(fit, groups, widths, options, quick)
    for label in scanner.groups:
        scan, remarks = scanner.scan(label)
        scans[label] = scan
        warnings += remarks
        # That a narrower prior moves the answer is no surprise. A wider one should not.
        shifts = [(_shift(scan, f, n), f, n) for f in scan if f > 1 for n in scan[f].intervals]
        if shifts and max(shifts)[0] > MOVED:
            shift, factor, name = max(shifts)
            warnings.append(
                f"The prior of {label} shapes the result: at ×{factor:g}, {name} moves by "
                f"{format_number(shift, 2)} times its error."
            )
    return PriorSensitivity(scans, warnings)
