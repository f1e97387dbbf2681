"""Predictive checks of all the rivals: the best of several bad models is still bad."""

from dataclasses import dataclass, field
from typing import Any

from jeffreys import plots
from jeffreys.arrays import Seed
from jeffreys.comparison.ranking import Ranking, named_warnings, of_model
from jeffreys.display import Block, Caution, Table, format_number
from jeffreys.errors import naming_model
from jeffreys.fitting.checks import Diagnostic, PredictiveCheck
from jeffreys.fitting.checks.statistics import Statistics


@dataclass(eq=False)
class PredictiveChecks(Diagnostic):
    """``result[name]`` is that model's check. The most probable model comes first."""

    results: dict[str, PredictiveCheck]
    warnings: list[str] = field(default_factory=list)

    def __getitem__(self, name: str) -> PredictiveCheck:
        return of_model(self.results, name)

    @property
    def passed(self) -> bool:
        """Whether the most probable model could have produced the data."""
        return next(iter(self.results.values())).passed

    def blocks(self) -> list[Block]:
        best = next(iter(self.results))
        verdict = f"{best}, the most probable model, could have produced these data."
        if not any(check.passed for check in self.results.values()):
            verdict = Caution(f"Every model fails the check, so {best} is only the least bad.")
        elif not self.passed:
            verdict = Caution(f"{best} is the most probable model, but it fails the check.")
        rows: list[list[Any]] = []
        for name, check in self.results.items():
            worst = min(check.p_values, key=check.p_values.__getitem__)
            classical = format_number(check.goodness.p_value, 2) if check.goodness else None
            rows.append(
                [name, check.passed, classical, worst, format_number(check.p_values[worst], 2)]
            )
        table = Table(["model", "passes", "best fit's p", "worst statistic", "its p"], rows)
        return [verdict, table, *map(Caution, self.warnings)]

    def plot(self, model: str | None = None, *, ax: Any = None) -> plots.Figure:
        """One model's check: by default, that of the most probable."""
        return self[model or next(iter(self.results))].plot(ax=ax)


def check_all(ranking: Ranking, statistics: Statistics | None, seed: Seed) -> PredictiveChecks:
    """See `Comparison.check`."""
    results = {}
    for name in ranking.order:
        with naming_model(name):
            results[name] = ranking[name].check(statistics, seed=seed)
    return PredictiveChecks(results, named_warnings({n: c.warnings for n, c in results.items()}))
