"""How far an emulator's own error may have moved ln Z, or a difference of two.

An error e(θ) in the mean moves ln Z by the posterior mean of g·e, where g = Σ⁻¹(y − mean). That is
linear in e, so its variance is a double sum over draws of gᵀ cov(e(θ), e(θ′)) g′. In a difference,
what two fits share of one emulator's error cancels.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jeffreys.arrays import Array, Values, checksum, count_sets, take_sets
from jeffreys.covariance import Covariance
from jeffreys.covariance.terms import Dense, Diagonal
from jeffreys.fitting.posterior import Posterior
from jeffreys.fitting.problem import Part
from jeffreys.models import Likelihood
from jeffreys.noise import GaussianDistribution
from jeffreys.predictors import ErrorField

SOME_DRAWS = 400
NEGLIGIBLE = 0.002  # a blur that is not worth the work of finding how much of it cancels


@dataclass(frozen=True)
class Exposure:
    """What independent errors of unit size add to ln Z: by their source, each draw's share."""

    field: ErrorField
    loads: dict[str, Array]


def _slopes(likelihood: Likelihood, values: Values) -> Array:
    """g at each draw. Under other noise it is that of a normal with the same variance."""
    data, slopes = likelihood.data, []
    for found in likelihood.distributions(values):
        misses = data.y - found.mean
        is_normal = isinstance(found, GaussianDistribution)
        slopes.append(found.factor.solve(misses) if is_normal else misses / found.variance)
    return np.nan_to_num(np.concatenate(slopes)) * ~data.is_limit


def _loads(slopes: Array, cov: Covariance) -> dict[str, Array]:
    """g times a square root of each term. Equal terms of one emulator are the same error."""
    loads = {}
    for term in cov.terms:
        if isinstance(term, Diagonal):
            loads[checksum(term.values)] = slopes * np.sqrt(term.values)
        elif isinstance(term, Dense):
            sd = np.sqrt(term.variances())
            unit = np.where(sd > 0, sd, 1)
            variances, axes = np.linalg.eigh(term.values / unit / unit[:, None])
            loads[checksum(term.values)] = slopes * sd @ axes * np.sqrt(np.abs(variances))
        else:
            source = checksum(term.basis) if term.fixed else "components"
            loads[source] = slopes @ term.basis * np.sqrt(term.weights)
    return loads


def _exposure(part: Part, values: Values, field: ErrorField) -> Exposure:
    likelihood, model = Likelihood(part.model, part.data), part.model
    cov = model.predictor.against(part.data, model.prior, likelihood.caller)(values).cov
    return Exposure(field, _loads(_slopes(likelihood, values) / count_sets(values), cov))


def exposures(posterior: Posterior) -> list[Exposure]:
    """One for each data set that an emulator predicts."""
    if not (posterior.problem and posterior.problem.parts and posterior.terrain):
        return []
    values = posterior.values
    some = take_sets(values, slice(None, None, 1 + count_sets(values) // SOME_DRAWS))
    fields = [(p, p.model.predictor.error_field(some)) for p in posterior.problem.parts.values()]
    return [_exposure(part, some, field) for part, field in fields if field]


def _variance(signed: list[tuple[int, Exposure]]) -> float:
    """Of a sum of exposures to one emulator."""

    def products(one: Exposure, other: Exposure) -> Array:
        nothing = np.zeros((len(one.field.points), len(other.field.points)))
        shared = [source for source in one.loads if source in other.loads]
        return sum((one.loads[source] @ other.loads[source].T for source in shared), nothing)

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
