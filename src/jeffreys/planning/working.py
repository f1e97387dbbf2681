"""A normal distribution in place of any noise, where a direction or a first guess will do."""

import numpy as np
from scipy import special

from jeffreys.arrays import Array
from jeffreys.densities import log_phi
from jeffreys.noise import Clipped, Distribution, GaussianDistribution
from jeffreys.noise.continuous import TwoPiece
from jeffreys.noise.lognormal import Exponentiated
from jeffreys.noise.robust import OutlierMixture

FAR = 30.0  # errors, beyond which the tail of a normal falls off as a parabola does


def _core_variance(distribution: Distribution) -> Array:
    """That of the normal with the same density at its centre, which long tails do not swell."""
    return np.exp(np.minimum(-2 * distribution.pointwise(distribution.mean), 700)) / (2 * np.pi)


def working_variance(distribution: Distribution) -> Array:
    """A variance for each measurement, (n, m), that is finite and positive under any noise."""
    if isinstance(distribution, Clipped):
        return working_variance(distribution.whole)
    variance = np.broadcast_to(distribution.variance, distribution.mean.shape)
    if not np.isfinite(variance).all():
        variance = np.where(np.isfinite(variance), variance, _core_variance(distribution))
    return np.fmax(variance, 1e-9 if variance.min() <= 0 else 0)


def stand_in(distribution: Distribution) -> Array:
    """Means and variances, (2, n, m), of normals that are about as easily told apart."""
    whole = distribution.whole if isinstance(distribution, Clipped) else distribution
    normal = whole.logarithm if isinstance(whole, Exponentiated) else whole
    mean, variance = normal.mean, working_variance(normal)
    if isinstance(normal, TwoPiece | OutlierMixture):
        variance = np.minimum(variance, _core_variance(normal))
    if isinstance(distribution, Clipped):
        ends = np.array([distribution.low, distribution.high])
        ends = ends if normal is whole else np.log(np.maximum(ends, 1e-300))
        mean = np.clip(mean, ends[0] - np.sqrt(variance), ends[1] + np.sqrt(variance))
    return np.array([mean, variance])


def _limit(z: Array) -> tuple[Array, Array]:
    """The slope of ln Φ(z), and minus its curvature."""
    near = np.clip(z, -FAR, FAR)
    slope = np.exp(log_phi(near) - special.log_ndtr(near))
    return slope + np.maximum(near - z, 0), slope * (slope + near)


def retained(distribution: Distribution) -> Array:
    """The share of each measurement's Fisher information that its limits leave."""
    if not isinstance(distribution, Clipped):
        return np.ones((1, 1))
    sd, mean = np.sqrt(working_variance(distribution)), distribution.mean
    ends = np.clip([(distribution.low - mean) / sd, (mean - distribution.high) / sd], -FAR, FAR)
    return np.maximum(1 - (special.ndtr(ends) * (1 - _limit(ends)[1])).sum(axis=0), 1e-12)


def whitened(distribution: Distribution, slopes: Array, y: Array) -> Array:
    """The slopes of the mean, (k, n, m), and then the residuals of y, for a Gauss–Newton step."""
    both = np.concatenate([slopes, (y - distribution.mean)[None]])
    if isinstance(distribution, GaussianDistribution):
        return distribution.factor.whiten(both)
    both /= np.sqrt(working_variance(distribution))
    if isinstance(distribution, Clipped):
        side = 1.0 * (y <= distribution.low) - (y >= distribution.high)
        pull, bend = _limit(side * both[-1])
        both[:-1] *= np.where(side, np.sqrt(bend), 1)
        both[-1] = np.where(side, -side * pull / np.sqrt(bend), both[-1])
    return both
