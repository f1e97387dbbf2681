"""`StudyResults`: all that a study found, in words and as JSON."""

import dataclasses
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import jeffreys as jf
from jeffreys.comparison.likelihood_ratio import LikelihoodRatio
from jeffreys.comparison.loo import LooRanking
from jeffreys.display import Block, Printable
from jeffreys.fitting.checks import Loo, SavageDickey

JSON_FORMAT = 1
CROSS_CHECKS = (SavageDickey, LikelihoodRatio, Loo, LooRanking)  # other routes to a verdict
CHECK_FIELDS = (
    *("reliable", "passed", "robust", "agrees", "order", "elpd", "share"),
    *("log_bayes_factor", "log_ratio", "log_suspiciousness", "statistic", "p_value", "sigma"),
)


@dataclass(eq=False, repr=False)
class StudyResults(Printable):
    """Each step's result, under the name that it has in the study.

    Attributes:
        weights: Each model's weight at the points that the mixture has predicted.
        matched: The parameters that the ``*`` prior served, by model.
        reused: The steps that were taken from an earlier run.
        checksums: The SHA-256 digest of each file that was read.
        files: The files that were written.
    """

    title: str | None
    seed: int
    runs: dict[str, jf.Runs] = field(default_factory=dict)
    emulators: dict[str, jf.Emulator] = field(default_factory=dict)
    validations: dict[str, Any] = field(default_factory=dict)
    fits: dict[str, jf.Fit] = field(default_factory=dict)
    comparison: jf.Comparison | None = None
    checks: dict[str, Any] = field(default_factory=dict)
    suggestions: dict[str, Any] = field(default_factory=dict)
    series: dict[str, Any] = field(default_factory=dict)
    mixture: Any = None
    prediction: jf.Band | None = None
    weights: dict[str, Any] = field(default_factory=dict)
    plan: Any = None
    notes: list[str] = field(default_factory=list)
    matched: dict[str, list[str]] = field(default_factory=dict)
    reused: list[str] = field(default_factory=list)
    checksums: dict[str, str] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)

    @property
    def inference(self) -> Any:
        """The comparison, or the fit if there is only one model."""
        return next(iter(self.fits.values())) if len(self.fits) == 1 else self.comparison

    def parts(self) -> dict[str, Any]:
        """The results under headings, the one that carries the verdict first."""
        found = {
            "Comparison" if len(self.fits) > 1 else "Fit": self.inference,
            "Mixture": self.mixture,
            **{f"Runs of {name}": runs for name, runs in self.runs.items()},
            **{f"Emulator {name}": emulator for name, emulator in self.emulators.items()},
            **{f"Validation of {name}": one for name, one in self.validations.items()},
            **self.checks,
            **{f"Next runs for {name}": one for name, one in self.suggestions.items()},
            **{f"Series {name}": series for name, series in self.series.items()},
            "Prediction": self.prediction,
            "Next measurements": self.plan,
        }
        return {heading: result for heading, result in found.items() if result is not None}

    @property
    def reliable(self) -> bool:
        """Whether every answer can be vouched for. A cross-check answers only for itself."""
        answers = (one for one in self.parts().values() if not isinstance(one, CROSS_CHECKS))
        return all(getattr(one, "reliable", True) for one in answers)

    def blocks(self) -> list[Block]:
        parts = self.parts()
        if len(self.fits) > 1 and self.comparison:
            best = self.comparison.best
            parts = {"Comparison": self.comparison, f"Fit of {best}": self.fits[best]} | parts
        blocks: list[Block] = [self.title] if self.title else []
        blocks += ["\n".join(self.notes)] if self.notes else []
        for heading, result in parts.items():
            own = [b for b in result.blocks() if not (isinstance(b, str) and b in self.notes)]
            blocks += [f"== {heading} =="] * (len(parts) > 1) + own
        blocks += [f"Reused from the last run: {'; '.join(self.reused)}."] * bool(self.reused)
        return blocks + ["\n".join(["Written:", *map(str, self.files)])] * bool(self.files)

    def to_dict(self) -> dict[str, Any]:
        """The numbers, ready for JSON. One that is not finite is None."""
        ranking = self.comparison
        shares = ranking.probabilities if ranking else {}
        found = {
            "format": JSON_FORMAT,
            "version": jf.__version__,
            "seed": self.seed,
            "reliable": self.reliable,
            "models": {name: _fit(fit, shares.get(name)) for name, fit in self.fits.items()},
            **(_ranking(ranking) if ranking else {}),
            "checks": {
                title: _fields(check, *(name for name in CHECK_FIELDS if hasattr(check, name)))
                for title, check in self.checks.items()
            },
            "matched": self.matched,
            "runs": {n: {"runs": len(r), "failed": r.failed.sum()} for n, r in self.runs.items()},
            "emulators": {name: self._emulator(name) for name in self.emulators},
            "mixture": self.mixture and self._mixture(),
            "prediction": self.prediction and _band(self.prediction),
            "plan": self.plan and self.plan.to_dict(),
            "warnings": {
                heading: result.warnings
                for heading, result in self.parts().items()
                if getattr(result, "warnings", None)
            },
            "notes": self.notes,
            "reused": self.reused,
            "checksums": self.checksums,
            "files": [str(path) for path in self.files],
        }
        return _plain(found)

    def _emulator(self, name: str) -> dict[str, Any]:
        runs, validation = self.emulators[name].runs, self.validations.get(name)
        sizes = {"runs": len(runs), "parameters": runs.names, "outputs": runs.outputs.shape[1]}
        return sizes | (_fields(validation, "nrmse", "coverage") if validation else {})

    def _mixture(self) -> dict[str, Any]:
        found = _fields(self.mixture, "method", "names", "log_z", "log_z_error", "reliable")
        return found | {"weights": self.weights} if self.weights else found


def _fields(result: Any, *names: str) -> dict[str, Any]:
    return {name: getattr(result, name) for name in names}


def _fit(fit: jf.Fit, probability: float | None) -> dict[str, Any]:
    names = ("log_z", "log_z_error", "aic", "aicc", "bic", "reliable", "calls", "ess", "warnings")
    return {
        **_fields(fit, *names, "log_occam_factor"),
        "probability": probability,
        "parameters": {name: dataclasses.asdict(s) for name, s in fit.summary().items()},
        "priors": fit.require_problem().prior.describe(),
        "best": fit.best and _fields(fit.best, "parameters", "errors", "log_likelihood", "chi2"),
        "p_value": fit.best and fit.best.goodness and fit.best.goodness.p_value,
        "laplace": fit.laplace
        and _fields(fit.laplace, "mode", "errors", "log_z", "log_occam_factor", "reliable"),
    }


def _ranking(ranking: jf.Comparison) -> dict[str, Any]:
    best = ranking.best
    against = {
        name: {
            "log_bayes_factor": ranking.log_bayes_factor(best, name),
            "error": ranking.log_bayes_factor_error(best, name),
            "strength": ranking.strength(best, name),
        }
        for name in ranking.order[1:]
    }
    return {"best": best, "verdict": ranking.verdict, "best_against": against}


def _band(band: jf.Band) -> dict[str, Any]:
    intervals = {"interval_68": band.interval(), "interval_95": band.interval(0.95)}
    places = ("x", "columns") if isinstance(band, jf.Band) else ("labels", "outside")
    return _fields(band, *places, "mean", "sd") | intervals


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
