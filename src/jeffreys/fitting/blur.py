"""How far an emulator's own error may have moved ln Z, or a difference of two.

An error e(θ) in the mean moves ln Z by the posterior mean of g·e, where g = Σ⁻¹(y − mean). That is
linear in e, so its variance is a double sum over draws of gᵀ cov(e(θ), e(θ′)) g′. In a difference,
what two fits share of one emulator's error cancels.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from jeffreys.arrays import Array, Values, checksum, count_sets, take_sets
from jeffreys.covariance import Covariance
from jeffreys.covariance.terms import Diagonal, LowRank
from jeffreys.fitting.posterior import Posterior
from jeffreys.fitting.problem import Part
from jeffreys.models import Likelihood
from jeffreys.noise import GaussianDistribution, measure_data
from jeffreys.predictors import Caller, ErrorField, Prediction

SOME_DRAWS = 400
NEGLIGIBLE = 0.002  # a blur that is not worth the work of finding how much of it cancels


@dataclass(frozen=True)
class Exposure:
    """What independent errors of unit size add to ln L: by their source, at each of some draws."""

    field: ErrorField
    loads: dict[str, Array]


def _slopes(part: Part, values: Values, sd: Array) -> Array:
    """g at each draw. Unless y is normal, it is found by steps within the emulator's `sd`."""
    model, data, likelihood = part.model, part.data, Likelihood(part.model, part.data)
    if likelihood.is_gaussian:
        normals = cast(Iterator[GaussianDistribution], likelihood.distributions(values))
        return np.concatenate([one.factor.solve(data.y - one.mean) for one in normals])
    measure = measure_data(model.noise, data, model.prior)
    found, step = model.curve_of(data, likelihood.caller)(values), sd / 10
    with np.errstate(all="ignore"):
        up, down = (
            measure(Prediction(found.mean + shift, found.cov), values).pointwise(data.y)
            for shift in (step, -step)
        )
        return np.nan_to_num((up - down) / (2 * step), posinf=0, neginf=0)


def _loads(slopes: Array, cov: Covariance) -> dict[str, Array]:
    """g times a square root of each term. Equal terms of one emulator are the same error."""
    loads = {}
    for term in cov.terms:
        if isinstance(term, Diagonal):
            loads[checksum(term.values)] = slopes * np.sqrt(term.values)
        elif isinstance(term, LowRank):
            source = checksum(term.basis) if term.fixed else "components"
            loads[source] = slopes @ term.basis * np.sqrt(term.weights)
        else:
            matrix, sd = term.matrix(), np.sqrt(term.variances())
            unit = np.where(sd > 0, sd, 1)
            variances, axes = np.linalg.eigh(matrix / unit / unit[:, None])
            loads[checksum(matrix)] = slopes * sd @ axes * np.sqrt(np.abs(variances))
    return loads


def _some(values: Values) -> Values:
    return take_sets(values, slice(None, None, 1 + count_sets(values) // SOME_DRAWS))


def _part_loads(part: Part, values: Values) -> dict[str, Array]:
    cov = part.model.predictor.against(part.data, part.model.prior, Caller())(values).cov
    return _loads(_slopes(part, values, np.sqrt(cov.variances())), cov)


def log_likelihood_error(part: Part, values: Values) -> float:
    """The rms error that an emulator gives ln L itself, over these draws."""
    loads = _part_loads(part, _some(values)).values()
    return float(np.sqrt(sum(np.vecdot(load, load).mean() for load in loads)))


def exposures(posterior: Posterior) -> list[Exposure]:
    """One for each data set that an emulator predicts."""
    parts = posterior.problem.parts.values() if posterior.problem else ()
    if not (emulated := [part for part in parts if part.model.predictor.approximates]):
        return []
    some = _some(posterior.values)
    return [Exposure(p.model.predictor.error_field(some), _part_loads(p, some)) for p in emulated]


def _variance(signed: list[tuple[int, Exposure]]) -> float:
    """Of a sum of exposures to one emulator."""

    def products(one: Exposure, other: Exposure) -> Array:
        nothing = np.zeros((len(one.field.points), len(other.field.points)))
        shared = [source for source in one.loads if source in other.loads]
        total = sum((one.loads[source] @ other.loads[source].T for source in shared), nothing)
        return total / total.size

    matrix = np.block([[s * t * products(a, b) for t, b in signed] for s, a in signed])
    if (most := np.sqrt(matrix.diagonal()).sum()) < NEGLIGIBLE:
        return float(most**2)
    points = np.concatenate([exposure.field.points for _, exposure in signed])
    return max(float(np.vdot(matrix, signed[0][1].field.correlation(points))), 0)


def blur(added: Sequence[Exposure], subtracted: Sequence[Exposure] = ()) -> float:
    """The standard deviation that emulation gives one fit's ln Z, less another's."""
    by_emulator: dict[str, list[tuple[int, Exposure]]] = {}
    for sign, side in (1, added), (-1, subtracted):
        for exposure in side:
            by_emulator.setdefault(exposure.field.identity, []).append((sign, exposure))
    return float(np.sqrt(sum(map(_variance, by_emulator.values()))))
