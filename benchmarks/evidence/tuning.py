"""More integrals with known answers. The engine was tuned on these and on `problems.SUITE`."""

import numpy as np
from scipy import integrate, special, stats

from benchmarks.evidence.problems import (
    LOG_2PI,
    Problem,
    funnel,
    gaussian,
    loggamma,
    shells,
    spike_and_slab,
    uneven_modes,
)


def log_normal(x, mean=0.0, sd=1.0):
    """Of independent coordinates, summed over the last axis."""
    return (-0.5 * ((x - mean) / sd) ** 2 - np.log(sd) - 0.5 * LOG_2PI).sum(axis=-1)


def boxed(log_density, dim, half, log_mass=0.0):
    """A function whose integral over the cube [−half, half]^dim is e^log_mass."""
    walls = np.full(dim, float(half))
    return Problem(-walls, walls, log_density, log_mass - dim * np.log(2 * half))


def turned(log_density, dim, half, seed=0):
    """A normalised density, rotated and put off centre in a cube that cuts nothing off."""
    rng = np.random.default_rng(seed)
    turn, centre = stats.ortho_group.rvs(dim, random_state=rng), rng.uniform(-0.2, 0.2, dim) * half
    return boxed(lambda x: log_density((x - centre) @ turn), dim, half)


def banana(dim):
    def log_density(x):
        return log_normal(x[:, ::2]) + log_normal(x[:, 1::2], x[:, ::2] ** 2 - 1, 0.3)

    return turned(log_density, dim, 40)


def student(dim, dof):
    shape = stats.multivariate_t(np.zeros(dim), np.diag(np.geomspace(0.01, 1, dim)), df=dof)
    return turned(lambda x: np.atleast_1d(shape.logpdf(x)), dim, 3000 if dof < 2 else 100)


def cauchy_product(dim):
    mass = dim * np.log(2 / np.pi * np.arctan(100))
    return boxed(lambda x: -np.log(np.pi * (1 + x**2)).sum(axis=1), dim, 100, mass)


def ball(dim, radius):
    volume = dim / 2 * np.log(np.pi * radius**2) - special.gammaln(dim / 2 + 1)
    return turned(lambda x: np.where((x**2).sum(axis=1) < radius**2, -volume, -np.inf), dim, 1)


def ordered(dim):
    def log_likelihood(x):
        return np.where((np.diff(x, axis=1) > 0).all(axis=1), log_normal(x), -np.inf)

    return boxed(log_likelihood, dim, 8, -special.gammaln(dim + 1))


def corner(dim):
    return boxed(lambda x: (np.log(50) - 50 * (x + 1)).sum(axis=1), dim, 1)


def orthant(dim):
    def log_density(x):
        return np.where((x > 0).all(axis=1), log_normal(x) + dim * np.log(2), -np.inf)

    return turned(log_density, dim, 10)


def terraces(dim):
    """A normal density with r²/2 rounded down to a whole number."""
    k = np.arange(200)
    volumes = np.diff((2 * np.pi * np.arange(201.0)) ** (dim / 2)) / special.gamma(dim / 2 + 1)
    mass = np.log(volumes @ np.exp(-k))
    return turned(lambda x: -np.floor((x**2).sum(axis=1) / 2) - mass, dim, 15)


def scattered(dim, count, narrowest, seed=0):
    """Normal peaks of uneven widths and masses, each with axes of its own."""
    rng = np.random.default_rng(seed)
    centres, widths = rng.uniform(-6, 6, (count, dim)), np.geomspace(narrowest, 0.5, count)
    widths = widths[:, None] * rng.uniform(0.6, 1.4, (count, dim))
    turns = [stats.ortho_group.rvs(dim, random_state=rng) for _ in range(count)]
    masses = np.log(rng.dirichlet(np.full(count, 3)))

    def log_density(x):
        peaks = zip(centres, turns, widths, masses, strict=True)
        return np.logaddexp.reduce([m + log_normal((x - c) @ t, 0, w) for c, t, w, m in peaks])

    return boxed(log_density, dim, 10)


def lattice(dim):
    """2^dim peaks."""

    def log_density(x):
        return (np.logaddexp(-0.5 * ((x - 2) / 0.2) ** 2, -0.5 * ((x + 2) / 0.2) ** 2)).sum(axis=1)

    return boxed(log_density, dim, 5, dim * np.log(0.4 * np.sqrt(2 * np.pi)))


def rastrigin(dim):
    def term(x):
        return 10 * np.cos(2 * np.pi * x) - x**2 - 10

    one = integrate.quad(lambda x: np.exp(term(x)), -5.12, 5.12, points=range(-5, 6))[0]
    return boxed(lambda x: term(x).sum(axis=1), dim, 5.12, dim * np.log(one))


def ring(width):
    def log_density(x):
        return log_normal(np.hypot(*x.T)[:, None], 3, width) - np.log(6 * np.pi)

    return turned(log_density, 2, 6)


def nested_peaks(dim):
    """Three peaks about one centre, of which the middle one holds most."""

    def log_density(x):
        parts = (0.15, 1.0), (0.7, 0.1), (0.15, 0.01)
        return np.logaddexp.reduce([np.log(m) + log_normal(x, 0, sd) for m, sd in parts])

    return turned(log_density, dim, 8)


def laplace(dim):
    return turned(lambda x: -np.abs(x).sum(axis=1) - dim * np.log(2), dim, 30)


def neal(dim):
    def log_density(x):
        return log_normal(x[:, :1], 0, 1.5) + log_normal(x[:, 1:], 0, np.exp(x[:, :1] / 2))

    return turned(log_density, dim, 60)


def turned_loggamma(dim):
    plain = loggamma(dim).log_likelihood
    return turned(lambda x: plain(x + 0.6), dim, 1.2)


def sloppy(free, fixed, width, seed=0):
    """As in a calibration: the data fix a few parameters, as smooth functions of all the others."""
    rng = np.random.default_rng(seed)
    waves, phases = rng.normal(0, 1.8 / free**0.5, (free, 8)), rng.uniform(0, 6, 8)
    blend, turn = rng.normal(0, 0.06, (8, fixed)), stats.ortho_group.rvs(fixed, random_state=rng)
    widths = width * np.geomspace(1, 3, fixed)

    def log_density(x):
        return log_normal(
            (x[:, free:] - np.sin(x[:, :free] @ waves + phases) @ blend) @ turn, 0, widths
        )

    return boxed(log_density, free + fixed, 1, free * np.log(2))


def sloppy_pair(free, fixed, width, share):
    """Two such sheets of different shapes, one for each sign of the last parameter."""
    upper, lower = sloppy(free, fixed, width), sloppy(free, fixed, 1.5 * width, seed=1)

    def log_density(x):
        folded = np.column_stack([x[:, :-1], 2 * np.abs(x[:, -1]) - 1])
        return np.where(
            x[:, -1] > 0,
            upper.log_likelihood(folded) + np.log(2 * share),
            lower.log_likelihood(folded) + np.log(2 - 2 * share),
        )

    return boxed(log_density, free + fixed, 1, free * np.log(2))


def thin_shell(dim, width):
    area = 2 * np.pi ** (dim / 2) / special.gamma(dim / 2) * stats.norm(3, width).moment(dim - 1)

    def log_density(x):
        return log_normal(np.linalg.norm(x, axis=1, keepdims=True), 3, width) - np.log(area)

    return turned(log_density, dim, 6)


TUNING = {
    "gaussian-60": lambda: gaussian(60),
    "banana-2": lambda: banana(2),
    "banana-8": lambda: banana(8),
    "student-10": lambda: student(10, 3),
    "cauchy-4": lambda: student(4, 1),
    "cauchy-product-8": lambda: cauchy_product(8),
    "ball-6": lambda: ball(6, 0.5),
    "ordered-7": lambda: ordered(7),
    "corner-12": lambda: corner(12),
    "orthant-8": lambda: orthant(8),
    "terraces-5": lambda: terraces(5),
    "scattered-3": lambda: scattered(3, 6, 0.03),
    "scattered-8": lambda: scattered(8, 4, 0.2),
    "scattered-6": lambda: scattered(6, 5, 0.12, seed=1),
    "uneven-modes-8": lambda: uneven_modes(8),
    "lattice-6": lambda: lattice(6),
    "rastrigin-3": lambda: rastrigin(3),
    "ring-2": lambda: ring(0.005),
    "shells-20": lambda: shells(20),
    "spike-20": lambda: spike_and_slab(20),
    "nested-peaks-10": lambda: nested_peaks(10),
    "laplace-15": lambda: laplace(15),
    "turned-funnel-8": lambda: neal(8),
    "funnel-20": lambda: funnel(20),
    "turned-loggamma-12": lambda: turned_loggamma(12),
    "sloppy-6": lambda: sloppy(4, 2, 0.005),
    "sloppy-12": lambda: sloppy(8, 4, 0.01),
    "sloppy-24": lambda: sloppy(16, 8, 0.02),
    "sloppy-pair-6": lambda: sloppy_pair(4, 2, 0.005, 0.7),
    "sloppy-pair-12": lambda: sloppy_pair(8, 4, 0.01, 0.98),
    "thin-shell-5": lambda: thin_shell(5, 0.02),
}
