"""Designs under every kind of noise, with gains from quadrature that makes no use of jeffreys."""

import numpy as np
from scipy import stats

import jeffreys as jf
from benchmarks.planning.cases import case, decay, decays, gaussians, information, middles, rivals

GRID = (50, 60)


def tabulated(density, y, grid=GRID, groups=None):
    """The gain, from the density of a result at the nodes `y` given the true value."""

    def truth(x):
        tables = [density(y, mean[:, None]) * np.gradient(y) for mean in decays(x, grid).T]
        return information([t / t.sum(axis=1, keepdims=True) for t in tables], groups=groups)

    return truth


def limited(means, sd, low, high=np.inf):
    """Tables whose first and last cells are the limits."""
    tables = []
    for mean in means.T[..., None]:
        top = min(high, mean.max() + 6 * sd)
        y = middles(low, top, int(3 * (top - low) / sd))
        ends = stats.norm.cdf(low, mean, sd), stats.norm.sf(high, mean, sd)
        inside = np.exp(-0.5 * ((y - mean) / sd) ** 2) + 1e-300
        inside *= np.maximum(1 - sum(ends), 0) / inside.sum(axis=1, keepdims=True)
        tables.append(np.hstack([ends[0], inside, ends[1]]))
    return tables


def with_limits(x, sigma, low, high=np.inf, grid=GRID, **options):
    def truth(x):
        groups = grid[0] if options else None
        return information(limited(decays(x, grid), sigma, low, high), groups=groups)

    return case(decay(), x, truth, sigma=sigma, detection_limit=low, saturation=high, **options)


def rivals_with_limits(x):
    means = decays(x, GRID)
    line = middles(2, 4, len(means))[:, None] - 0.5 * np.array(x)
    return information(limited(np.vstack([means, line]), 0.15, 1.5), groups=2)


def limited_counts(x):
    tables = [stats.poisson.pmf(np.arange(50), 3 * mean[:, None]) for mean in decays(x, GRID).T]
    return information([np.add.reduceat(table, [0, 4, 5, 6, 7, 8], axis=1) for table in tables])


def outliers(sd):
    return lambda y, f: 0.9 * stats.norm.pdf(y, f, sd) + 0.1 * stats.norm.pdf(y, f, 10 * sd)


def lopsided(y, f):
    """y +0.5 −0.1: the true value may lie far above the result."""
    return np.exp(-0.5 * ((y - f) / np.where(y < f, 0.5, 0.1)) ** 2)


def log_normal(scatter, sigma=0.0):
    return lambda y, f: stats.lognorm.pdf(y, np.hypot(scatter, sigma / f), scale=f)


def normalised(x):
    """The shared factor is a further parameter, which is summed over."""
    factors, means = 1 + 0.1 * np.linspace(-4, 4, 25), decays(x, (24, 32))
    weights = np.tile(stats.norm.pdf(factors, 1, 0.1), len(means))
    scaled = (means[:, None] * factors[:, None]).reshape(-1, len(x))
    return information(gaussians(scaled, 0.2), weights, groups=len(means))


def errors_in_x(x):
    """The true x scatters by 0.15, and is summed over with no approximation of the curve."""
    y, (steps, weights) = np.arange(-0.6, 6.6, 0.04), np.polynomial.hermite_e.hermegauss(24)
    tables = [
        np.exp(-0.5 * ((y - decays(place + 0.15 * steps, GRID)[..., None]) / 0.1) ** 2).mT @ weights
        for place in x
    ]
    return information([table / table.sum(axis=1, keepdims=True) for table in tables])


def successes(x):
    chances = decays(x, GRID).T[..., None] / 5
    return information([stats.binom.pmf(np.arange(41), 40, chance) for chance in chances])


def binomial(seed):
    return decay(jf.Binomial(40))(seed).replaced(predictor="A*exp(-x/tau)/5")


WIDE, POSITIVE = 2.5 + 4 * np.sinh(np.linspace(-2, 2, 400)), np.geomspace(0.005, 30, 400)
FINE = np.arange(-3, 6, 0.025)
ONE, TWO = [1.0], [0.0, 2.0]
NOISES = {
    "outliers": (jf.Outliers(0.1), tabulated(outliers(0.2), WIDE), {"sigma": 0.2}),
    "Student-t, 1.5": (
        jf.StudentT(1.5),
        tabulated(lambda y, f: stats.t.pdf(y, 1.5, f, 0.2), 2 + 2 * np.sinh(middles(-7, 7, 500))),
        {"sigma": 0.2},
    ),
    "log-normal": (jf.LogNormalNoise(0.3), tabulated(log_normal(0.3), POSITIVE), {}),
    "log-normal, stated": (
        jf.LogNormalNoise(0.05),
        tabulated(log_normal(0.05, 0.1), POSITIVE),
        {"sigma": 0.1},
    ),
    "normalisation": (jf.Gaussian(normalisation=0.1), normalised, {"sigma": 0.2}),
    "asymmetric": (None, tabulated(lopsided, FINE), {"sigma_low": 0.1, "sigma_high": 0.5}),
    "errors in x": (None, errors_in_x, {"sigma": 0.1, "sigma_x": 0.15}),
    "counts with limits": (jf.Poisson(3), limited_counts, {"detection_limit": 3, "saturation": 8}),
}
CASES = {
    name + more: case(decay(noise), x, truth, **options)
    for name, (noise, truth, options) in NOISES.items()
    for more, x in (("", ONE), (", 2 points", TWO))
} | {
    "binomial": case(binomial, ONE, successes),
    "binomial, 2 points": case(binomial, TWO, successes),
    "limit": with_limits(ONE, 0.2, 2.0),
    "limits, sharp": with_limits(ONE, 0.01, 1.5, 3.0, (100, 150)),
    "limits, 2 points": with_limits(TWO, 0.2, 1.2, 4.0),
    "limit, 2 sharp points": with_limits(TWO, 0.03, 1.2, grid=(80, 130)),
    "limit, lifetime alone": with_limits([3.0], 0.1, 0.8, parameters="tau"),
    "limit, lifetime, 2 points": with_limits(TWO, 0.15, 1.2, parameters="tau"),
    "limit, rivals": case(rivals, [2.0], rivals_with_limits, sigma=0.15, detection_limit=1.5),
    "limit, rivals, 2 points": case(
        rivals, TWO, rivals_with_limits, sigma=0.15, detection_limit=1.5
    ),
    "outliers, lifetime alone": case(
        decay(jf.Outliers(0.1)),
        TWO,
        tabulated(outliers(0.2), WIDE, groups=GRID[0]),
        sigma=0.2,
        parameters="tau",
    ),
}
