"""Condition new measurements on what shares an error with them.

That is the old data, through the emulator's error, the discrepancy or a systematic: their residuals
say something about it. A prediction that is the goal shares those errors too. Its own error is
therefore made into further parameters, which are standard normal, and are conditioned on as well.
"""

from dataclasses import dataclass

import numpy as np

from jeffreys.arrays import Array, Values, count_sets, times
from jeffreys.covariance import Covariance, Given
from jeffreys.covariance.terms import LowRank
from jeffreys.noise import Distribution, GaussianDistribution
from jeffreys.predictors import Prediction

HIDDEN = " error"  # the key of those further parameters. No parameter can have this name.


@dataclass(frozen=True)
class Seen:
    """For n parameter sets: the new measurements, the theory there, and the goal's predictions."""

    distribution: Distribution
    theory: Prediction
    predictions: Array


def _less(cov: Covariance, gains: Array) -> Covariance:
    """Σ − G Gᵀ. It gives variances and matrices, but only `solid` can be factorised."""
    return cov + Covariance.low_rank(gains, -np.ones(gains.shape[-1]))


def solid(distribution: Distribution) -> Distribution:
    """The same distribution, in a form that has a density and can be sampled."""
    if not isinstance(distribution, GaussianDistribution) or not any(
        isinstance(term, LowRank) and (term.weights < 0).any() for term in distribution.cov.terms
    ):
        return distribution
    matrix = distribution.cov.matrix(distribution.mean.shape[1])
    return GaussianDistribution(distribution.mean, Covariance.dense(matrix))


def _gains(given: Given, cross: Array) -> Array:
    """For many new rows, one product is quicker than whitening each."""
    size = given.factor.size
    return cross @ given.gains(np.eye(size)) if cross.shape[-2] > 2 * size else given.gains(cross)


def conditioned(
    whole: Prediction, joint: Distribution, old_y: Array | None, values: Values
) -> Seen:
    """The rows of `whole` are the old, the new and then the goal. `joint` is that of the first two.

    The new are conditioned on `old_y`, and then on drawn values of the goal.
    """
    first, measured = 0 if old_y is None else len(old_y), joint.mean.shape[1]
    old, new, goal = slice(0, first), slice(first, measured), slice(measured, whole.mean.shape[1])
    theory = Prediction(whole.mean[:, new], whole.cov.take(new))
    predictions, link = whole.mean[:, goal], whole.cov.between(goal, new)
    size = predictions.shape[1]
    own = whole.cov.take(goal).matrix(size) if size else np.zeros((0, 0))
    nudge = (1e-10 * own + np.finfo(float).tiny) * np.eye(size)
    gaussian = isinstance(joint, GaussianDistribution)
    mean, cov = joint.mean[:, new], Covariance()
    if isinstance(joint, GaussianDistribution):
        cov = joint.cov.take(new)
        if old_y is not None:
            given = Given(joint.cov.take(old).factorise(first), old_y - joint.mean[:, old])
            gains = _gains(given, joint.cov.between(new, old))
            mean, cov = mean + given.shift(gains), _less(cov, gains)
            if size:
                reach = _gains(given, whole.cov.between(goal, old))
                predictions = predictions + given.shift(reach)
                own, link = own - reach @ reach.mT, link - reach @ gains.mT
    if values[HIDDEN].shape[1]:
        root = np.linalg.cholesky(own + nudge)
        predictions = predictions + times(root, values[HIDDEN])
        gains = np.linalg.solve(root, link).mT
        mean, cov = mean + times(gains, values[HIDDEN]), _less(cov, gains)
    predictions = np.broadcast_to(predictions, (count_sets(values), size))
    return Seen(GaussianDistribution(mean, cov) if gaussian else joint, theory, predictions)
