"""Averages of the models' own predictive densities: by evidence, stacking or pseudo-BMA+.

At each x, the models that cover it are weighed on the rows of data that they all cover.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from jeffreys.arrays import Array, Values, blocks, count_sets, take_sets
from jeffreys.comparison.stacking import stacking_weights
from jeffreys.data import Data, Inputs
from jeffreys.densities import log_sum
from jeffreys.fitting import Band
from jeffreys.fitting.bands import planned_noise, predict_band
from jeffreys.mixing.members import OWN_ERROR, Member, some
from jeffreys.mixing.normal import count_draws
from jeffreys.mixing.rivals import Rival, on_rows
from jeffreys.mixing.task import Candidate, Forecast, Request, Task, coverage, patterns
from jeffreys.models import GaussianProcess, Model
from jeffreys.predictors import Caller

NEGLIGIBLE = 1e-9  # a weight that cannot show in a band
BOOTSTRAPS = 1000
FORECAST_DRAWS = 1000


def pseudo_bma_weights(log_densities: Array, rng: np.random.Generator) -> Array:
    """exp(elpd), normalised, and averaged over Bayesian bootstraps of the rows."""
    rows = len(log_densities)
    shares = (rng.dirichlet(np.ones(rows), b.stop - b.start) for b in blocks(BOOTSTRAPS, rows))
    scores = np.concatenate([rows * share @ log_densities for share in shares])
    return special.softmax(scores, axis=1).mean(axis=0)


def forecast_of(model: Model, values: Values, test: Data, given: Data | None = None) -> Forecast:
    """Each row's predictive distribution on its own, over draws of the parameters."""
    values, cells = take_sets(values, slice(FORECAST_DRAWS)), len(test)
    if isinstance(model.discrepancy, GaussianProcess):
        at = model.measurement_at(test.inputs, test.errors, Caller(), given)
        values, cells = take_sets(values, slice(200)), (len(test) + len(given or ())) ** 2
    else:
        at = model.measurement_of(test, Caller())
    pieces = []
    with np.errstate(all="ignore"):
        for rows in blocks(count_sets(values), cells):
            one = at(take_sets(values, rows))
            variance = np.broadcast_to(one.variance, one.mean.shape)
            normal = None if one.independent else Forecast.normal(test.y, one.mean, variance)
            density = one.pointwise(test.y) if normal is None else normal.log_density
            pieces.append((density, one.mean, variance))
        density, mean, variance = map(np.concatenate, zip(*pieces, strict=True))
        average = log_sum(density, axis=0) - np.log(len(density))
    return Forecast(average, mean.mean(axis=0), variance.mean(axis=0) + mean.var(axis=0))


@dataclass(frozen=True, eq=False)
class Averaging(Candidate):
    rivals: dict[str, Rival]
    rule: str  # "evidence", "stacking" or "pseudo_bma"
    odds: Array  # each model's prior odds
    seed: int

    @cached_property
    def members(self) -> dict[str, Member]:
        return {name: rival.member for name, rival in self.rivals.items()}

    def _weigh(self, chosen: Array) -> Array:
        """The weights of the `chosen` models among themselves."""
        rivals = [
            rival for rival, wanted in zip(self.rivals.values(), chosen, strict=True) if wanted
        ]
        rows = np.all([rival.rows for rival in rivals], axis=0)
        if len(rivals) == 1 or not rows.any():
            return self.odds[chosen] / self.odds[chosen].sum()
        if self.rule == "evidence":
            return special.softmax(np.log(self.odds[chosen]) + [r.log_z(rows) for r in rivals])
        terms = np.column_stack([rival.left_out[0][rows] for rival in rivals]).clip(min=-1e290)
        if self.rule == "stacking":
            return stacking_weights(terms)
        return pseudo_bma_weights(terms, np.random.default_rng(self.seed))

    def weights(self, inputs: Inputs) -> Array:
        weights = np.zeros((len(self.rivals), inputs.size))
        for models, points in patterns(coverage(self.members, inputs)):
            weights[np.ix_(models, points)] = self._weigh(models)[:, None]
        weights[weights < NEGLIGIBLE] = 0
        return weights / weights.sum(axis=0)

    def _own_band(self, rival: Rival, request: Request, used: Array) -> Band:
        model, errors, noise = rival.member.model, request.errors, None
        if errors is not None:
            noise = planned_noise(model.noise, request.settings, request.same_points)
            if not used.all():
                noise, errors = noise.take(np.flatnonzero(used)), errors.take(np.flatnonzero(used))
        inputs = some(request.inputs, used)
        return predict_band(
            model, rival.values, inputs, request.rng, rival.member.given, errors, noise
        )

    def band(self, request: Request) -> Band:
        weights, rng, size = self.weights(request.inputs), request.rng, request.inputs.size
        draws = count_draws(size)
        # One number picks a draw's model at every point, so that each draw is one model's curve.
        picks = rng.permutation(np.arange(draws) + 0.5)[:, None] / draws
        means, variances = np.zeros((2, *weights.shape))
        samples, discrete = np.zeros((draws, size)), True
        warnings: list[str] = []
        starts = weights.cumsum(axis=0) - weights
        for k, rival in enumerate(self.rivals.values()):
            if (used := weights[k] > 0).any():
                band = self._own_band(rival, request, used)
                means[k, used], variances[k, used] = band.mean, band.sd**2
                own = np.resize(band.samples, (draws, len(band.mean)))
                samples[:, used] = np.where(picks >= starts[k, used], own, samples[:, used])
                warnings, discrete = warnings + band.warnings, discrete and band.discrete
        mean = (weights * means).sum(axis=0)
        sd = np.sqrt((weights * (variances + (means - mean) ** 2)).sum(axis=0))
        return Band(request.inputs.x, mean, sd, samples, discrete, list(dict.fromkeys(warnings)))

    def forecast(self, test: Task) -> Forecast:
        weights, parts = self.weights(test.measured.inputs), []
        for (name, rival), weight in zip(self.rivals.items(), weights, strict=True):
            whole = np.zeros((3, len(weight)))
            if (used := weight > 0).any():
                model = rival.member.model.replaced(noise=test.members[name].model.noise)
                model, data = on_rows(model, test.measured, used)
                part = forecast_of(model, rival.values, data, rival.member.given)
                whole[:, used] = part.log_density, part.mean, part.variance
            parts.append(Forecast(*whole))
        return Forecast.average(parts, weights)

    @property
    def evidence(self) -> tuple[float, float] | None:
        rivals = self.rivals.values()
        if self.rule != "evidence" or not all(rival.rows.all() for rival in rivals):
            return None
        terms = np.log(self.odds / self.odds.sum()) + [rival.log_z(rival.rows) for rival in rivals]
        errors = [rival.member.fit.log_z_error if rival.member.fit else 0 for rival in rivals]
        return float(log_sum(terms)), float(special.softmax(terms) @ errors)

    @property
    def remarks(self) -> list[str]:
        remarks = []
        if widened := [n for n, m in self.members.items() if OWN_ERROR in m.model.prior.names]:
            remarks.append(
                f"A constant own error was fitted for {', '.join(widened)}, which state none. "
                "own_error=False takes the models as they are."
            )
        if self.rule != "evidence" and len(self.rivals) > 1:
            remarks += [f"{n}: {text}" for n, r in self.rivals.items() for text in r.left_out[1]]
        return remarks


def by_averaging(task: Task, rule: str) -> Averaging:
    odds = np.array([task.prior_odds.get(name, 1.0) for name in task.members])
    return Averaging(task.rivals, rule, odds, task.seed)
