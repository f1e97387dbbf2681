"""Designs whose gain is known from quadrature or a limit, worked out with no use of jeffreys."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from scipy import special, stats

import jeffreys as jf


@dataclass(frozen=True)
class Case:
    """All of `x` are measured once. `source` takes a seed."""

    source: Callable
    x: list
    truth: Callable[[], float]
    options: dict = field(default_factory=dict)

    def estimate(self, seed):
        source = self.source(seed)
        plan = jf.design(source, self.x, n=len(self.x), repeats=False, seed=seed, **self.options)
        return plan.total_gain, plan.total_gain_error


def middles(low, high, count):
    return low + (high - low) * (np.arange(count) + 0.5) / count


def gaussians(means, sd):
    """For each column of `means`, the probability of each cell of y under each grid point."""
    tables = []
    for column in means.reshape(len(means), -1).T:
        y = np.arange(
            column.min() - 6 * np.max(sd), column.max() + 6 * np.max(sd), np.min(sd) / 1.5
        )
        table = np.exp(-0.5 * ((y - column[:, None]) / np.reshape(sd, (-1, 1))) ** 2)
        tables.append(table / table.sum(axis=1, keepdims=True))
    return tables


def entropy(tables, weights):
    """Of one or two outcomes that are independent given the grid point."""
    weights = weights / weights.sum()
    joint = weights @ tables[0] if len(tables) == 1 else (tables[0].T * weights) @ tables[1]
    return special.entr(joint).sum()


def information(tables, weights=None, groups=None):
    """I(grid point; y), or I(its group; y) if the grid falls into so many equal blocks."""
    weights = np.ones(len(tables[0])) if weights is None else weights
    weights = weights / weights.sum()
    if groups is None:
        left = sum(weights @ special.entr(table).sum(axis=1) for table in tables)
    else:
        blocks = np.split(np.arange(len(weights)), groups)
        left = sum(weights[b].sum() * entropy([t[b] for t in tables], weights[b]) for b in blocks)
    return entropy(tables, weights) - left


def decays(x, count=(80, 120)):
    """τ ~ U(1, 4) along the grid's slow axis, and A ~ U(1, 5)."""
    tau, amplitude = np.meshgrid(middles(1, 4, count[0]), middles(1, 5, count[1]), indexing="ij")
    return amplitude.reshape(-1, 1) * np.exp(-np.array(x) / tau.reshape(-1, 1))


def decay(noise=None, **more):
    priors = {"tau": jf.Uniform(1, 4), "A": jf.Uniform(1, 5), **more}
    return lambda seed: jf.Model("A*exp(-x/tau)", priors, noise)


def wave(seed):
    return jf.Model("sin(w*x)", {"w": jf.Uniform(0, 2 * np.pi)})


def waves(x):
    return np.sin(middles(0, 2 * np.pi, 8000)[:, None] * np.array(x))


def two_modes(seed):
    """θ² is measured, so θ is near −1 or +1, with masses of about 1 to 2."""
    model = jf.Model("t^2 + x*t", {"t": jf.Normal(0.35, 1)})
    return jf.fit(model, jf.Data([0.0], [1.0], sigma=0.2), seed=seed, progress=False)


def two_modes_grid(x):
    t = middles(-1.6, 1.6, 6000)
    weights = stats.norm.pdf(t, 0.35) * stats.norm.pdf(1, t**2, 0.2)
    return t, t[:, None] ** 2 + np.array(x) * t[:, None], weights / weights.sum()


def two_modes_gain(x, sigma):
    _, means, weights = two_modes_grid(x)
    return information(gaussians(means, sigma), weights)


def two_modes_limit(x, sigma):
    """As σ → 0 with y one-to-one in θ: H(θ) + E ln |dy/dθ| − H(noise)."""
    t, _, weights = two_modes_grid(x)
    slope = np.linalg.norm(2 * t[:, None] + np.array(x), axis=1)
    return special.entr(weights).sum() + weights @ np.log(slope * (t[1] - t[0])) - noise(sigma)


def split_nuisance(seed):
    """t is near −1 or +1, to within 0.01. A result at x = 1 is t + ln c."""
    model = jf.Model(
        "(1 - x)*t^2 + x*(t + log(c))", {"t": jf.Normal(0, 1), "c": jf.LogNormal(0, 0.02)}
    )
    return jf.fit(model, jf.Data([0.0], [1.0], sigma=0.02), seed=seed, progress=False)


def noise(sigma):
    return 0.5 * np.log(2 * np.pi * np.e * sigma**2)


def wave_limit(x, sigma):
    """Each peak of the posterior is narrow, and there are two for every turn common to all x."""
    slope = np.array(x) * np.cos(middles(0, 2 * np.pi, 200_000)[:, None] * np.array(x))
    peaks = 2 * np.gcd.reduce(np.array(x, int))
    return np.log(2 * np.pi * np.linalg.norm(slope, axis=1) / peaks).mean() - noise(sigma)


def decay_limit(x, sigma):
    tau, amplitude = np.meshgrid(middles(1, 4, 300), middles(1, 5, 300))
    fall = np.exp(-np.array(x) / tau[..., None])
    slopes = np.stack([fall, fall * np.array(x) * (amplitude / tau**2)[..., None]], axis=-1)
    return np.log(12) + np.linalg.slogdet(slopes.mT @ slopes)[1].mean() / 2 - 2 * noise(sigma)


def lifetime_limit(x, sigma):
    """The gain about τ alone: H(τ) less the entropy of its narrow Gaussian posterior."""
    tau, amplitude = np.meshgrid(middles(1, 4, 300), middles(1, 5, 300))
    fall = np.exp(-np.array(x) / tau[..., None])
    slopes = np.stack([fall, fall * np.array(x) * (amplitude / tau**2)[..., None]], axis=-1)
    return (
        np.log(3) - np.log(np.linalg.inv(slopes.mT @ slopes)[..., 1, 1]).mean() / 2 - noise(sigma)
    )


def ridge(seed):
    return jf.Model("x*(a + b^2) + (1 - x)*(c + b)", dict.fromkeys("abc", jf.Normal(0, 1)))


def ridge_limit(x, sigma):
    """Two results leave a thin curved ridge in three parameters. Given b, y is standard normal."""
    b = middles(-5, 5, 2000)
    cells = entropy(gaussians(np.column_stack([b, b**2]), 1.0), stats.norm.pdf(b))
    return cells - 2 * np.log(1.5) - 2 * noise(sigma)


def counted(distribution, most):
    def truth(x):
        return information(
            [distribution(mean[:, None]).pmf(np.arange(most)) for mean in decays(x).T]
        )

    return truth


def student(x):
    y = 2 + 2 * np.sinh(np.linspace(-6, 6, 900))
    table = stats.t(3, decays(x, (40, 60)), 0.5).pdf(y) * np.gradient(y)
    return information([table / table.sum(axis=1, keepdims=True)])


def scattered(x):
    means = decays(x, (20, 30))
    sd = np.hypot(0.2, middles(0, 1, 12)).repeat(len(means))
    return information(gaussians(np.tile(means, (12, 1)), sd))


def swing(seed):
    return jf.Model("A*sin(w*x)", {"w": jf.Uniform(0, 2 * np.pi), "A": jf.Uniform(1, 2)})


def swings(x):
    """Over whole turns the gain depends only on the ratios of the x, however large they are."""
    return (waves(np.array(x) / x[0])[::16, None] * middles(1, 2, 30)[:, None]).reshape(-1, len(x))


def rivals(seed):
    return {"decay": decay()(seed), "line": jf.Model("c - 0.5*x", {"c": jf.Uniform(2, 4)})}


def rival_gain(x, sigma):
    means = decays(x, (60, 80))
    line = middles(2, 4, len(means))[:, None] - 0.5 * np.array(x)
    return information(gaussians(np.vstack([means, line]), sigma), groups=2)


def case(source, x, truth, **options):
    return Case(source, x, cache(lambda: float(truth(x))), options)


def _plain(source, x, means, sigma, groups=None, **options):
    def truth(x):
        return information(gaussians(means(x), sigma), groups=groups)

    return case(source, x, truth, sigma=sigma, **options)


def _with(source, x, truth, sigma, **options):
    return case(source, x, lambda x: truth(x, sigma), sigma=sigma, **options)


POISSON = counted(lambda mean: stats.poisson(3 * mean), 50)
CASES = {
    "decay, faint": _plain(decay(), [2.0], decays, 3.0),
    "decay": _plain(decay(), [2.0], decays, 0.1),
    "decay, 2 points": _plain(decay(), [0.5, 3.0], decays, 0.3),
    "decay, 2 sharp points": _plain(decay(), [0.5, 3.0], decays, 0.04),
    "decay, 3 points, 1e-5": _with(decay(), [0.0, 1.0, 3.0], decay_limit, 1e-5),
    "lifetime alone": _plain(decay(), [3.0], decays, 0.1, 80, parameters="tau"),
    "lifetime alone, 2 points": _plain(decay(), [0.0, 3.0], decays, 0.15, 80, parameters="tau"),
    "lifetime alone, 1e-5": _with(decay(), [0.0, 2.0], lifetime_limit, 1e-5, parameters="tau"),
    "aliases": _plain(wave, [5.0], waves, 0.02),
    "aliases, 2 points": _plain(wave, [3.0, 4.5], waves, 0.02),
    "aliases, 1e-7": _with(wave, [3.0], wave_limit, 1e-7),
    "aliases, 2 points, 1e-6": _with(wave, [2.0, 6.0], wave_limit, 1e-6),
    "frequency alone": _plain(swing, [200.0], swings, 0.2, 500, parameters="w"),
    "frequency alone, 2 points": _plain(swing, [50.0, 100.0], swings, 0.2, 500, parameters="w"),
    "two modes": _with(two_modes, [1.0], two_modes_gain, 0.1),
    "two modes, 2 points": _with(two_modes, [0.0, 0.3], two_modes_gain, 0.03),
    "two modes, 1e-6": _with(two_modes, [5.0], two_modes_limit, 1e-6),
    "two modes, 2 points, 1e-6": _with(two_modes, [0.0, 1.0], two_modes_limit, 1e-6),
    "two modes in a nuisance": case(
        split_nuisance, [1.0], lambda x: np.log(3) / 2, sigma=0.01, parameters="c"
    ),
    "curved ridge, 0.03": _with(ridge, [0.0, 1.0], ridge_limit, 0.03),
    "curved ridge, 1e-4": _with(ridge, [0.0, 1.0], ridge_limit, 1e-4),
    "Poisson": case(decay(jf.Poisson(3)), [1.0], POISSON),
    "Poisson, 2 points": case(decay(jf.Poisson(3)), [0.0, 3.0], POISSON),
    "Student-t": case(decay(jf.StudentT(3)), [1.0], student, sigma=0.5),
    "fitted scatter": case(
        decay(jf.Gaussian(scatter="s"), s=jf.Uniform(0, 1)), [1.0], scattered, sigma=0.2
    ),
    "rivals": _with(rivals, [5.0], rival_gain, 0.2),
    "rivals, sharp": _with(rivals, [2.0], rival_gain, 0.01),
    "rivals, 2 points": _with(rivals, [0.0, 2.0], rival_gain, 0.1),
}
