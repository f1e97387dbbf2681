"""Measurements of one point share the theory's error there: repeating them cannot lessen it."""

from collections.abc import Callable

import numpy as np

from jeffreys.arrays import Array, Values, count_sets
from jeffreys.covariance import Covariance
from jeffreys.data import Inputs
from jeffreys.predictors import Caller, Curve
from jeffreys.priors import JointPrior

PROBES = 3  # parameter sets
DIGITS = 36  # binary ones, to which two predictions must agree


def _labels(columns: list[Array], size: int) -> Array:
    """Numbers from 0 that are equal for equal rows."""
    labels = np.zeros(size, int)
    for column in columns:
        own = np.unique(column, return_inverse=True, equal_nan=False)[1]
        labels = np.unique(labels * size + own, return_inverse=True)[1]
    return labels


def same_points(curve: Curve, inputs: Inputs, prior: JointPrior, caller: Caller) -> Array | None:
    """A label for each row's point, or None if no point comes twice.

    Rows are one point if they have the same x and the theory predicts the same for them. x alone
    would not do, since a theory may tell observables apart by a column or by their order.
    """
    parts = inputs.x.values() if isinstance(inputs.x, dict) else [inputs.x]
    columns = [c for part in parts if part is not None for c in part.reshape(inputs.size, -1).T]
    if _labels(columns, inputs.size).max() + 1 == inputs.size:
        return None
    probes = prior.sample(PROBES if prior.dim else 1, np.random.default_rng(0))
    caller.calls += count_sets(probes)
    with np.errstate(all="ignore"):
        fractions, exponents = np.frexp(np.nan_to_num(curve(probes).mean))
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
