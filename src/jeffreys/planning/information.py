"""What one measurement says about which draw, or which model, is the true one.

Each estimate comes as one term for each draw. The terms' mean is the gain and their spread gives
its error, even for a difference of two gains.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special

from jeffreys.arrays import LOG_2PI, Array
from jeffreys.noise import Clipped, GaussianDistribution
from jeffreys.planning.quadrature import TINY, Cloud, Rule, rule_for
from jeffreys.planning.working import working_variance

MOST_BIAS = 0.005  # beyond this, the draws are too sparse for their noise to join them up
REACH = 2  # neighbours on each side of an outcome, whose spacing gives its density
VOID = 30  # times the spacing to one side, which chance all but never gives
ROUNDING = 2e-5  # of the quadrature, in nats


@dataclass(frozen=True)
class Terms:
    """Each draw's term, (n, m), and an error of their mean, (m,), that their spread misses."""

    values: Array
    doubt: Array


def mean_and_variance(values: Array, weights: Array, inflation: float) -> tuple[Array, Array]:
    """The weighted mean of independent terms, and its variance times `inflation`."""
    mean = weights @ values
    return mean, inflation * (weights**2 @ (values - mean) ** 2)


def _bias(rule: Rule, index: int, weights: Array, masses: Array) -> Array:
    """How much too small an entropy comes out when finitely many draws give the density."""
    return np.maximum((rule.squares(index) / masses).sum(axis=1) - weights @ weights, 0) / 2


def about_draws(cloud: Cloud, discrete: bool, rng: np.random.Generator) -> Terms:
    """I(θ; y) = H(y) − H(y | θ), for each candidate."""
    rule = rule_for([cloud], discrete, rng)
    masses = rule.masses(0) + TINY
    bias = _bias(rule, 0, cloud.weights, masses)
    values = rule.expect(0, -np.log(masses)) + (bias - rule.entropy(0))
    sparse = ~(rule.resolved & (bias < MOST_BIAS))
    if sparse.any():
        values[:, sparse] = _from_spacings(cloud, sparse, discrete, rng)
    return Terms(values, np.where(sparse, 8 / len(cloud.weights), bias + ROUNDING))


def _from_spacings(cloud: Cloud, columns: Array, discrete: bool, rng: np.random.Generator) -> Array:
    """Simulate one outcome a draw, and take p(y) from the gaps between them. It cannot saturate."""
    distribution, size = cloud.distribution, len(cloud.weights)
    if isinstance(distribution, GaussianDistribution):
        variance = np.broadcast_to(distribution.variance, distribution.mean.shape)[:, columns]
        y = distribution.mean[:, columns] + np.sqrt(variance) * rng.standard_normal((size, 1))
        own = -0.5 * (np.log(variance) + LOG_2PI + 1)
    else:
        y = distribution.sample(rng)
        own = distribution.pointwise(y)
        if isinstance(distribution, Clipped) and not discrete:
            # A limit says just as much if it is spread evenly over an interval beyond itself.
            side = 1.0 * (y >= distribution.high) - (y <= distribution.low)
            reach = np.ptp(y, axis=0) + np.sqrt(working_variance(distribution)[0])
            y, own = y + side * reach * rng.random((size, 1)), own - np.abs(side) * np.log(reach)
        own = own[:, columns]
        # A count spread evenly over a unit interval has the same entropy as the count.
        y = y[:, columns] + (rng.random((size, 1)) if discrete else 0)
    y = np.ascontiguousarray(y.T)
    order = y.argsort()
    y = np.take_along_axis(y, order, 1)
    above = np.minimum(np.arange(size) + REACH, size - 1)
    below = np.maximum(np.arange(size) - REACH, 0)
    gaps = y.take(above, 1) - y.take(below, 1)
    # At the edge of a mode the neighbours on one side lie across a void. Go by the other side.
    spans = np.pad(gaps[:, REACH:-REACH], ((0, 0), (2 * REACH,) * 2), constant_values=np.inf)
    sides = np.minimum(spans[:, : -2 * REACH], spans[:, 2 * REACH :])
    least = np.spacing(abs(y))
    gaps = np.where(gaps > VOID * sides, sides, gaps).clip(min=least)
    surprise = np.log(gaps) + (special.digamma(size + 1) - special.digamma(above - below))
    if np.ptp(cloud.weights):
        surprise -= np.log(size * ndimage.uniform_filter1d(cloud.weights[order], 129))
    np.put_along_axis(y, order, surprise, 1)
    return y.T + own


def about_models(
    clouds: Sequence[Cloud], shares: Array, discrete: bool, rng: np.random.Generator
) -> list[Terms]:
    """I(M; y) = Σ P(M) KL(p(y | M) ‖ p(y)), as the terms of each model's divergence."""
    rule = rule_for(clouds, discrete, rng)
    masses = [rule.masses(index) + TINY for index in range(len(clouds))]
    pooled = np.tensordot(shares, masses, 1)
    found, sparse = [], ~rule.resolved
    for index, (cloud, own) in enumerate(zip(clouds, masses, strict=True)):
        bias = _bias(rule, index, cloud.weights, own)
        sparse |= bias > MOST_BIAS
        bias -= shares[index] * _bias(rule, index, cloud.weights, pooled)
        values = rule.expect(index, np.log(own / pooled)) - bias
        found.append(Terms(values, np.abs(bias) / 2 + ROUNDING * (1 - shares[index])))
    if sparse.any():
        outcomes = [cloud.distribution.sample(rng) for cloud in clouds]
        for column in np.flatnonzero(sparse):
            binned = _from_bins([y[:, column] for y in outcomes], clouds, shares)
            for terms, (values, doubt) in zip(found, binned, strict=True):
                terms.values[:, column], terms.doubt[column] = values, doubt
    return found


def _from_bins(
    outcomes: Sequence[Array], clouds: Sequence[Cloud], shares: Array
) -> list[tuple[Array, float]]:
    """As `about_models`, from simulated outcomes in bins that follow every model's quantiles."""
    edges = np.concatenate([np.sort(y)[:: max(1, len(y) // 48)] for y in outcomes])
    # The extremes get bins of their own, since results gather there if they are limits.
    ends = np.array([(y.min(), y.max()) for y in outcomes]).ravel()
    edges = np.unique([*edges, *ends, *np.nextafter(ends, np.inf)])
    bins = [edges.searchsorted(y, "right") for y in outcomes]
    weights = [cloud.weights for cloud in clouds]
    masses = [np.bincount(b, w, len(edges) + 1) + TINY for b, w in zip(bins, weights, strict=True)]
    pooled = shares @ masses
    found = []
    for places, w, own, share in zip(bins, weights, masses, shares, strict=True):
        bias = np.bincount(places, w**2, len(own)) @ (1 / own - share / pooled) / 2
        found.append((np.log(own / pooled)[places] - bias, bias + 0.002 * (1 - share)))
    return found


def between_gaussians(means: Array, variances: Array, shares: Array) -> Array:
    """I(M; y) where each model predicts a Gaussian. `means` and `variances` are (models, m)."""
    steps = np.linspace(-8, 8, 401)
    sds = np.sqrt(variances)
    y = np.sort(np.concatenate(means[..., None] + sds[..., None] * steps, axis=1))
    logs = -0.5 * ((y - means[..., None]) / sds[..., None]) ** 2 - np.log(sds[..., None])
    pooled = special.logsumexp(logs + np.log(shares)[:, None, None], axis=0)
    density = np.exp(logs)
    return shares @ (np.trapezoid(density * (logs - pooled), y) / np.trapezoid(density, y))
