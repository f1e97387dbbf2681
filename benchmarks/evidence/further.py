"""Further integrals that the engine was tuned on: ridges, steps, walls and uneven peaks."""

import numpy as np
from scipy import integrate, special, stats

from benchmarks.evidence.problems import LOG_2PI, Problem
from benchmarks.evidence.tuning import boxed, log_normal, turned


def wave(dim):
    """A ridge that follows a sine, which no polynomial straightens."""

    def log_density(x):
        ridge = log_normal(x[:, :1], 0, 2) + log_normal(x[:, 1:2], 2 * np.sin(1.5 * x[:, :1]), 0.1)
        return ridge + log_normal(x[:, 2:], 0, 0.5)

    return turned(log_density, dim, 16, seed=11)


def helix():
    def log_density(x):
        t = x[:, :1]
        return log_normal(t, 0, 1.5) + log_normal(
            x[:, 1:], np.hstack([np.cos(2 * t), np.sin(2 * t)]), 0.08
        )

    return turned(log_density, 3, 12, seed=12)


def parabolas(dim):
    """Each coordinate follows the square of the one before, in threes."""

    def log_density(x):
        a, b, c = x[:, ::3], x[:, 1::3], x[:, 2::3]
        return log_normal(a, 0.5, 0.5) + log_normal(b, a**2, 0.1) + log_normal(c, 0.3 * b**2, 0.1)

    return turned(log_density, dim, 25, seed=13)


def student_product(dim):
    scales = np.geomspace(0.05, 0.5, dim)
    return turned(lambda x: stats.t.logpdf(x, 4, scale=scales).sum(axis=1), dim, 60, seed=14)


def student_pair(dim):
    """Two heavy-tailed peaks, the narrower the heavier."""
    wide = stats.multivariate_t(np.full(dim, -1.5), 0.3 * np.eye(dim), df=5)
    narrow = stats.multivariate_t(np.full(dim, 2.0), 0.01 * np.eye(dim), df=5)

    def log_density(x):
        return np.atleast_1d(
            np.logaddexp(wide.logpdf(x) + np.log(0.3), narrow.logpdf(x) + np.log(0.7))
        )

    return turned(log_density, dim, 30, seed=15)


def brick(dim):
    """A rotated box that is 200 times as likely as its surroundings, which are normal."""
    sides = np.geomspace(0.4, 1.5, dim)
    mass = np.log1p(199 * special.erf(sides / np.sqrt(2)).prod())

    def log_density(x):
        return log_normal(x) + np.log(200) * (np.abs(x) < sides).all(axis=1) - mass

    return turned(log_density, dim, 9, seed=16)


def simplex(dim):
    alpha = np.linspace(1, 4, dim + 1)

    def log_likelihood(x):
        whole = np.column_stack([x, 1 - x.sum(axis=1)])
        return np.where(
            whole[:, -1] > 0, special.xlogy(alpha - 1, np.abs(whole)).sum(axis=1), -np.inf
        )

    log_z = special.gammaln(alpha).sum() - special.gammaln(alpha.sum())
    return Problem(np.zeros(dim), np.ones(dim), log_likelihood, log_z)


def correlated_corner(dim):
    """With every correlation ½, an orthant holds 1/(d + 1) of a normal density."""
    shape = stats.multivariate_normal(np.zeros(dim), 0.005 * (np.eye(dim) + 1))
    return Problem(
        np.zeros(dim), np.ones(dim), lambda x: np.atleast_1d(shape.logpdf(x)), -np.log(dim + 1)
    )


def cross(dim):
    """Two long ridges through one centre."""
    one, other = np.full(dim, 0.05), np.full(dim, 0.05)
    one[0] = other[1] = 2

    def log_density(x):
        return np.logaddexp(log_normal(x, 0, one), log_normal(x, 0, other)) - np.log(2)

    return turned(log_density, dim, 14, seed=17)


def flat_top(dim):
    constant = dim * np.log(2 * special.gamma(1 + 1 / 8))
    return turned(lambda x: -(x**8).sum(axis=1) - constant, dim, 8, seed=18)


def hollow(dim):
    """A normal density with its middle forbidden."""
    outside = stats.chi2.logsf(2 * dim, dim)

    def log_density(x):
        return np.where((x**2).sum(axis=1) > 2 * dim, log_normal(x) - outside, -np.inf)

    return turned(log_density, dim, 10, seed=19)


def product_of_two(dim):
    """The data fix only the product of the first two parameters: two hyperbolas."""

    def log_likelihood(x):
        return log_normal(x[:, :1] * x[:, 1:2], 1, 0.03) + log_normal(x[:, 2:], 0, 0.3)

    def strip(a):
        return special.ndtr((5 * a - 1) / 0.03) / a

    mass = 2 * integrate.quad(strip, 0.1, 5, points=[0.17, 0.2, 0.23])[0]
    return boxed(log_likelihood, dim, 5, np.log(mass))


def flock(dim, count):
    """Peaks with axes of their own, whose widths differ fivefold; the narrowest is the heaviest."""
    rng = np.random.default_rng(20)
    centres, widths = rng.uniform(-5, 5, (count, dim)), np.geomspace(0.15, 0.75, count)
    frames = [
        stats.ortho_group.rvs(dim, random_state=rng) / (w * np.geomspace(0.7, 1.4, dim))
        for w in widths
    ]
    masses = special.log_softmax(-0.5 * np.arange(count)) + np.linalg.slogdet(frames)[1]

    def log_density(x):
        peaks = zip(centres, frames, masses - dim / 2 * LOG_2PI, strict=True)
        return np.logaddexp.reduce(
            [m - 0.5 * (((x - c) @ f) ** 2).sum(axis=1) for c, f, m in peaks]
        )

    return boxed(log_density, dim, 10)


def skewed(dim):
    return turned(
        lambda x: log_normal(x) + special.log_ndtr(4 * x).sum(axis=1) + dim * np.log(2),
        dim,
        12,
        seed=21,
    )


FURTHER = {
    "wave-6": lambda: wave(6),
    "helix-3": helix,
    "parabolas-6": lambda: parabolas(6),
    "student-product-12": lambda: student_product(12),
    "student-pair-5": lambda: student_pair(5),
    "brick-7": lambda: brick(7),
    "simplex-6": lambda: simplex(6),
    "correlated-corner-10": lambda: correlated_corner(10),
    "cross-5": lambda: cross(5),
    "flat-top-14": lambda: flat_top(14),
    "hollow-4": lambda: hollow(4),
    "product-of-two-4": lambda: product_of_two(4),
    "flock-5": lambda: flock(5, 5),
    "skewed-24": lambda: skewed(24),
}
