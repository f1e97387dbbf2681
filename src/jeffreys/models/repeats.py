"""Measurements of one point share the theory's error there: repeating them cannot lessen it."""

from collections.abc import Callable

import numpy as np

from jeffreys.arrays import Array, Values, count_sets
from jeffreys.covariance import Covariance
from jeffreys.data import Inputs
from jeffreys.predictors import Caller, Curve
from jeffreys.priors import JointPrior

PROBES, MOST_ROUNDS = 3, 100  # parameter sets at a time, and how often
DIGITS = 36  # binary ones, to which two predictions must agree


def _labels(columns: list[Array], size: int) -> Array:
    """Numbers from 0 that are equal for equal rows."""
    labels = np.zeros(size, int)
    for column in columns:
        own = np.unique(column, return_inverse=True, equal_nan=False)[1]
        labels = np.unique(labels * size + own, return_inverse=True)[1]
    return labels


def _probed(curve: Curve, prior: JointPrior, caller: Caller) -> Array:
    """Predictions at draws from the prior, until each row has one: NaN tells no rows apart."""
    rng, means = np.random.default_rng(0), []
    for _ in range(MOST_ROUNDS):
        probes = prior.sample(PROBES if prior.dim else 1, rng)
        caller.calls += count_sets(probes)
        with np.errstate(all="ignore"):
            means += list(curve(probes).mean)
        if np.isfinite(means).any(axis=0).all():
            break
    return np.array(means)


def same_points(curve: Curve, inputs: Inputs, prior: JointPrior, caller: Caller) -> Array | None:
    """A label for each row's point, or None if no point comes twice.

    Rows are one point if they have the same x and the theory predicts the same for them. x alone
    would not do, since a theory may tell observables apart by a column or by their order.
    """
    parts = inputs.x.values() if isinstance(inputs.x, dict) else [inputs.x]
    columns = [c for part in parts if part is not None for c in part.reshape(inputs.size, -1).T]
    if _labels(columns, inputs.size).max() + 1 == inputs.size:
        return None
    fractions, exponents = np.frexp(np.nan_to_num(_probed(curve, prior, caller)))
    labels = _labels([*columns, *np.round(fractions * 2.0**DIGITS), *exponents], inputs.size)
    return labels if labels.max() + 1 < inputs.size else None


def shared_within(
    labels: Array, apart: Callable[[Values], Covariance], steady: bool
) -> Callable[[Values], Covariance]:
    """Errors of the same sizes as those `apart`, but common to the rows of each label."""

    def shared(values: Values) -> Covariance:
        return Covariance.grouped(np.sqrt(apart(values).variances()), labels)

    if not steady:
        return shared
    fixed = shared({})
    return lambda values: fixed
