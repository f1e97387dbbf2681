"""Integrals written after the engine was last tuned. None has shaped it."""

from itertools import permutations

import numpy as np
from scipy import integrate, special, stats

from benchmarks.evidence.problems import Problem
from benchmarks.evidence.tuning import boxed, log_normal, turned


def arc(dim):
    """Two thirds of a thin circle."""

    def log_density(x):
        radius = np.hypot(x[:, 0], x[:, 1])
        around = 2 * x[:, 0] / radius - np.log(2 * np.pi * special.i0(2) * radius)
        return around + log_normal(radius[:, None], 4, 0.04) + log_normal(x[:, 2:], 0, 0.2)

    return turned(log_density, dim, 9, seed=31)


def chain(dim):
    """Each coordinate follows a saturating function of the one before."""

    def log_density(x):
        return log_normal(x[:, :1]) + log_normal(x[:, 1:], 1.2 * np.tanh(x[:, :-1]) - 0.3, 0.25)

    return turned(log_density, dim, 12, seed=32)


def ratios(free, fixed):
    """The last few parameters must match ratios of products of the others."""
    top, bottom = np.random.default_rng(33).normal(0, 0.5, (2, free, fixed))

    def log_density(x):
        loose = x[:, :free]
        wanted = 0.12 * (loose @ top) * loose[:, :fixed] / (1 + (loose @ bottom) ** 2)
        return log_normal(x[:, free:], wanted, 0.012)

    return boxed(log_density, free + fixed, 1, free * np.log(2))


def two_funnels(dim):
    def log_density(x):
        scales = np.exp(0.6 * np.tile(x[:, :2], dim // 2 - 1))
        return log_normal(x[:, :2]) + log_normal(x[:, 2:], 0, scales)

    return turned(log_density, dim, 70, seed=34)


def centred_groups(count):
    """Group means about a common one, with an unknown spread that the data allow to be zero."""
    errors = np.linspace(0.8, 1.6, count)
    means = np.random.default_rng(35).normal(0, np.hypot(1.5, errors))

    def log_likelihood(x):
        return log_normal(x[:, 2:], x[:, 1:2], x[:, :1]) + log_normal(means, x[:, 2:], errors)

    def at(spread):
        sd = np.hypot(spread, errors)
        precision = (sd**-2).sum()
        middle = means @ sd**-2 / precision
        return np.exp(log_normal(means, middle, sd)) * np.sqrt(2 * np.pi / precision)

    low, high = np.append(0, np.full(count + 1, -15.0)), np.append(6, np.full(count + 1, 15.0))
    log_z = np.log(integrate.quad(at, 0, 6, epsabs=0)[0]) - np.log(high - low).sum()
    return Problem(low, high, log_likelihood, log_z)


def mixed_tails(dim):
    def log_density(x):
        terms = stats.t.logpdf(x[:, ::3], 2.5, scale=0.1) - np.abs(x[:, 1::3]) - np.log(2)
        return (terms + stats.logistic.logpdf(x[:, 2::3], scale=0.02)).sum(axis=1)

    return turned(log_density, dim, 80, seed=36)


def lognormals(dim):
    return turned(lambda x: stats.lognorm.logpdf(x, 0.5).sum(axis=1), dim, 25, seed=37)


def chequers(dim):
    """A normal density, nine times as high in two opposite quadrants."""

    def log_density(x):
        return log_normal(x) + np.log(np.where(x[:, 0] * x[:, 1] > 0, 1.8, 0.2))

    return turned(log_density, dim, 9, seed=38)


def sorted_corner(dim):
    def log_likelihood(x):
        rising = (np.diff(x, axis=1) > 0).all(axis=1)
        return np.where(rising, (np.log(20) - 20 * x).sum(axis=1), -np.inf)

    return Problem(np.zeros(dim), np.ones(dim), log_likelihood, -special.gammaln(dim + 1))


def cone(dim):
    """A normal density, allowed only within 30° of one direction."""
    share = special.betainc((dim - 1) / 2, 0.5, 0.25) / 2

    def log_density(x):
        inside = x[:, 0] > np.sqrt(0.75) * np.linalg.norm(x, axis=1)
        return np.where(inside, log_normal(x) - np.log(share), -np.inf)

    return turned(log_density, dim, 8, seed=39)


def two_bananas(dim):
    """Far apart, bent in different planes, and of masses 0.85 and 0.15."""

    def one(x, width):
        bent = log_normal(x[:, :1], 0, 0.8) + log_normal(x[:, 1:2], 0.5 * x[:, :1] ** 2, width)
        return bent + log_normal(x[:, 2:], 0, 0.4)

    def log_density(x):
        return np.logaddexp(one(x + 3, 0.1) + np.log(0.85), one(x[:, ::-1] - 3, 0.2) + np.log(0.15))

    return turned(log_density, dim, 20, seed=40)


def students(dim, count):
    """Heavy-tailed peaks whose widths differ threefold, with masses in no order."""
    rng = np.random.default_rng(41)
    masses = np.log(rng.dirichlet(np.full(count, 2)))
    peaks = [
        stats.multivariate_t(rng.uniform(-4, 4, dim), width**2 * np.eye(dim), df=6)
        for width in np.geomspace(0.12, 0.36, count)
    ]

    def log_density(x):
        terms = [np.atleast_1d(peak.logpdf(x)) for peak in peaks]
        return special.logsumexp(terms + masses[:, None], axis=0)

    return boxed(log_density, dim, 10)


def torus(dim):
    """The surface of a doughnut."""

    def log_density(x):
        radius = np.hypot(x[:, 0], x[:, 1])
        tube = np.hypot(radius - 3, x[:, 2])
        surface = log_normal(tube[:, None], 1, 0.05) - np.log(4 * np.pi**2 * radius * tube)
        return surface + log_normal(x[:, 3:], 0, 0.3)

    return turned(log_density, dim, 7, seed=42)


def three_lines():
    """Each line's height, place and width can be any line's, though their priors differ."""
    lines = np.array([[3.0, 2, 0.4], [1.5, 5, 0.9], [4, 8, 0.6]])
    centres = [lines[list(order)].ravel() for order in permutations(range(3))]
    high, widths = np.array([5.0, 10, 1, 20, 10, 2, 50, 12, 5]), np.tile([0.05, 0.02, 0.015], 3)

    def log_likelihood(x):
        return special.logsumexp([log_normal(x, centre, widths) for centre in centres], axis=0)

    return Problem(np.zeros(9), high, log_likelihood, np.log(6 / high.prod()))


def pressed_pairs(dim):
    """Correlated pairs, each centred on a corner of its square."""
    links = np.linspace(-0.9, 0.95, dim // 2)

    def log_likelihood(x):
        first, second = x[:, ::2], x[:, 1::2]
        rest = log_normal(second, links * first, 0.1 * np.sqrt(1 - links**2))
        return log_normal(first, 0, 0.1) + rest

    log_z = np.log(0.25 + np.arcsin(links) / (2 * np.pi)).sum()
    return Problem(np.zeros(dim), np.ones(dim), log_likelihood, log_z)


UNSEEN = {
    "arc-5": lambda: arc(5),
    "chain-9": lambda: chain(9),
    "ratios-14": lambda: ratios(10, 4),
    "two-funnels-12": lambda: two_funnels(12),
    "centred-groups-10": lambda: centred_groups(8),
    "mixed-tails-9": lambda: mixed_tails(9),
    "lognormals-10": lambda: lognormals(10),
    "chequers-6": lambda: chequers(6),
    "sorted-corner-7": lambda: sorted_corner(7),
    "cone-7": lambda: cone(7),
    "two-bananas-6": lambda: two_bananas(6),
    "students-7": lambda: students(7, 5),
    "torus-5": lambda: torus(5),
    "three-lines-9": three_lines,
    "pressed-pairs-20": lambda: pressed_pairs(20),
}
