"""Each prior against SciPy's own distributions, closed forms or sorting."""

import numpy as np
import pytest
from scipy import special, stats

from jeffreys import priors as p
from jeffreys.errors import PriorError
from jeffreys.priors import JointPrior
from jeffreys.priors.tabulated import QuantileTable


def quantiles(prior, z):
    return JointPrior({"a": prior}).from_latent(np.reshape(z, (-1, 1)))["a"]


def draws(prior, n=40_000):
    return JointPrior({"a": prior}).sample(n, 1)["a"]


def assert_mean(sample, expected):
    error = sample.std(axis=0) / np.sqrt(len(sample))
    assert np.all(abs(sample.mean(axis=0) - expected) < 4.5 * error)


CONTINUOUS = [
    (p.Uniform(2, 5), stats.uniform(2, 3)),
    (p.Uniform(-4, 5), stats.uniform(-4, 9)),
    (p.Uniform(-5, -1), stats.uniform(-5, 4)),
    (p.Normal(1, 2), stats.norm(1, 2)),
    (p.LogUniform(0.1, 100), stats.loguniform(0.1, 100)),
    (p.LogNormal(1, 0.5), stats.lognorm(0.5, scale=np.e)),
    (p.HalfNormal(2), stats.halfnorm(scale=2)),
    (p.HalfCauchy(2), stats.halfcauchy(scale=2)),
    (p.Exponential(4), stats.expon(scale=0.25)),
    (p.Gamma(3, 2), stats.gamma(3, scale=0.5)),
    (p.Gamma(0.1, 2), stats.gamma(0.1, scale=0.5)),
    (p.Beta(0.5, 3), stats.beta(0.5, 3)),
    (p.Beta(116, 86), stats.beta(116, 86)),
    (p.Truncated(p.Normal(1, 0.5), low=0), stats.truncnorm(-2, np.inf, 1, 0.5)),
    (p.Truncated(p.Normal(0, 1), 9, 10), stats.truncnorm(9, 10)),
    (p.Truncated(p.Normal(0, 1), high=-50), stats.truncnorm(-np.inf, -50)),
    (p.Truncated(stats.Normal(), 9, 10), stats.truncnorm(9, 10)),
    (p.Truncated(stats.expon(), 50, 52), stats.truncexpon(2, loc=50)),
    (p.Truncated(p.Gamma(1, 1), -3, 2), stats.truncexpon(2)),
    (p.Truncated(p.Truncated(p.Normal(0, 1), -1), high=2), stats.truncnorm(-1, 2)),
    (stats.rayleigh(scale=0.2),) * 2,
    (stats.t(3, 1, 2),) * 2,
    (stats.triang(0.3),) * 2,
    (stats.uniform(1, 2),) * 2,
    (stats.norm(1, scale=2),) * 2,
    (stats.make_distribution(stats.weibull_min)(c=2.0), stats.weibull_min(2)),
    (stats.Uniform(a=1, b=3), stats.uniform(1, 2)),
]


@pytest.mark.parametrize(("prior", "reference"), CONTINUOUS, ids=lambda x: str(p.as_prior(x)))
def test_map_inverse_and_density(prior, reference):
    joint, z = JointPrior({"a": prior}), np.linspace(-4, 4, 37)
    values = joint.from_latent(z[:, None])
    np.testing.assert_allclose(special.ndtri(reference.cdf(values["a"])), z, atol=1e-8)
    np.testing.assert_allclose(joint.to_latent(values)[:, 0], z, atol=1e-8)
    np.testing.assert_allclose(joint.log_density(values), reference.logpdf(values["a"]), atol=1e-9)
    low, high = joint.bounds(values)
    np.testing.assert_allclose([low[0, 0], high[0, 0]], reference.support())
    outside = np.array([low[0, 0] - 1, high[0, 0] + 1, np.nan])
    assert np.all(joint.log_density({"a": outside}) == -np.inf)
    far = quantiles(prior, [-1e3, -40, -20, -9, -6, 0, 6, 9, 20, 40, 1e3])
    assert np.isfinite(far).all() and np.all(np.diff(far) >= 0)


@pytest.mark.parametrize(
    ("prior", "log_below", "log_above"),
    [
        (p.Normal(0, 1), special.log_ndtr, lambda x: special.log_ndtr(-x)),
        (p.Exponential(1), lambda x: np.log(x), lambda x: -x),
        (p.Gamma(2, 1), lambda x: np.log(x * x / 2), lambda x: np.log1p(x) - x),
        (p.HalfCauchy(1), lambda x: np.log(2 * x / np.pi), lambda x: np.log(2 / np.pi / x)),
        (p.HalfNormal(1), stats.halfnorm.logcdf, stats.halfnorm.logsf),
        (p.Truncated(p.Normal(0, 1), low=0), stats.halfnorm.logcdf, stats.halfnorm.logsf),
        (stats.rayleigh(), lambda x: np.log(x * x / 2), lambda x: -x * x / 2),
        (stats.moyal(), stats.moyal.logcdf, stats.moyal.logsf),
    ],
)
def test_twelve_sigma_into_each_tail(prior, log_below, log_above):
    low, high = quantiles(prior, [-12, 12])
    assert [log_below(low), log_above(high)] == pytest.approx([special.log_ndtr(-12)] * 2, 1e-9)


def test_uniform_is_resolved_wherever_zero_is():
    share = special.ndtr(-12)
    assert quantiles(p.Uniform(0, 100), -12) / share == pytest.approx(100)
    assert quantiles(p.Uniform(-100, 0), 12) / share == pytest.approx(-100)
    expected = 2e9 * 1e-18 / np.sqrt(2 * np.pi)
    assert quantiles(p.Uniform(-1e9, 1e9), 1e-18) / expected == pytest.approx(1, 1e-13)


def test_narrow_cut_of_a_wide_normal_is_flat():
    z = np.linspace(-5, 5, 11)
    cut = quantiles(p.Truncated(p.Normal(0, 1e12), 0, 1), z)
    np.testing.assert_allclose(cut, special.ndtr(z), rtol=1e-10)


def test_scipy_quantiles_that_fail_are_mended():
    z = np.linspace(-3, 3, 7)
    mended = quantiles(stats.truncate(stats.Normal(), 9, 10), z)
    np.testing.assert_allclose(mended, stats.truncnorm(9, 10).ppf(special.ndtr(z)), rtol=1e-9)


def test_vague_gamma_never_reaches_zero():
    assert draws(p.Gamma(0.001, 0.001), 1000).min() > 0


def test_table_defers_to_the_function_at_a_kink():
    def kinked(z):
        return np.where(z < 0.3, z, 5 * z - 1.2)

    z = np.linspace(-8, 8, 5001)
    np.testing.assert_allclose(QuantileTable(kinked)(z), kinked(z), atol=1e-12)


@pytest.mark.parametrize(
    ("prior", "points", "weights"),
    [
        (p.Integer(-1, 2), [-1, 0, 1, 2], [1, 1, 1, 1]),
        (stats.binom(3, 0.5), [0, 1, 2, 3], [1, 3, 3, 1]),
        (stats.rv_discrete(values=([0.5, 2.0], [0.25, 0.75])), [0.5, 2], [1, 3]),
        (p.Truncated(stats.poisson(2), 1, 3), [1, 2, 3], [3, 3, 2]),
        (p.Truncated(stats.poisson(2), 30, 31), [30, 31], [31, 2]),
        (p.Truncated(p.Integer(0, 9), 2.5, 4), [3, 4], [1, 1]),
    ],
)
def test_discrete(prior, points, weights):
    joint, values = JointPrior({"a": prior}), {"a": np.array(points, float)}
    expected = np.divide(weights, sum(weights))
    assert joint.discrete.all()
    np.testing.assert_allclose(np.exp(joint.log_density(values)), expected)
    assert joint.log_density({"a": values["a"][:1] + 0.25}) == -np.inf
    assert joint.from_latent(joint.to_latent(values))["a"].tolist() == points
    assert quantiles(prior, [-30, 30]).tolist() == [points[0], points[-1]]
    assert_mean(draws(prior, 4000)[:, None] == points, expected)


def test_von_mises_is_one_turn():
    joint = JointPrior({"a": stats.vonmises(2, loc=1)})
    assert joint.periods == {"a": (1 - np.pi, 1 + np.pi)}
    assert joint.log_density({"a": np.array([1 + 2 * np.pi])}) == -np.inf


COV = np.array([[2.0, -0.9], [-0.9, 1.0]])


@pytest.mark.parametrize(
    "prior",
    [
        p.MultivariateNormal([1, 2], COV),
        p.MultivariateNormal([0, "s"], [["s^2", "s/2"], ["s/2", 1]]),
        p.Dirichlet([0.5, 2, 3]),
        p.Dirichlet("s", size=4),
        p.Ordered(p.Normal(0, "s"), 4),
        p.Ordered(p.Uniform(0, 1), 3),
        p.Ordered(p.Truncated(stats.t(3), low="s"), 2),
        p.Gamma([1, 2], "s"),
        p.Beta("s", 2, size=2),
        p.Uniform("-s", [1, 20]),
        p.parse_prior("rayleigh(scale=s, size=2)"),
    ],
    ids=str,
)
def test_density_is_the_jacobian_of_the_map(prior):
    joint = JointPrior({"s": p.Uniform(1, 2), "a": prior})
    z, step = np.random.default_rng(0).standard_normal((5, joint.dim)), 1e-5 * np.eye(joint.dim)

    def flat(points):
        return joint.flatten(joint.from_latent(points))[:, joint.independent]

    volume = [np.linalg.slogdet((flat(at + step) - flat(at - step)) / 2e-5)[1] for at in z]
    expected = stats.norm.logpdf(z).sum(axis=1) - volume
    np.testing.assert_allclose(joint.log_density(joint.from_latent(z)), expected, atol=1e-6)
    np.testing.assert_allclose(joint.to_latent(joint.from_latent(z)), z, atol=1e-8)


def test_vector_priors_match_scipy():
    normal, shares = stats.multivariate_normal([1, 2], COV), stats.dirichlet([0.5, 2, 3])
    joint = JointPrior({"m": normal, "d": shares})
    values = joint.sample(20, 0)
    expected = normal.logpdf(values["m"]) + shares.logpdf(values["d"].T)
    np.testing.assert_allclose(joint.log_density(values), expected)


def test_sparse_dirichlet_keeps_its_small_shares():
    expected = special.digamma(0.05) - special.digamma(0.15)
    assert_mean(np.log(draws(p.Dirichlet(0.05, size=3), 10_000)), expected)


def test_ordered_gives_order_statistics():
    assert_mean(draws(p.Ordered(p.Uniform(0, 1), 4)), np.arange(1, 5) / 5)
    joint = JointPrior({"a": p.Ordered(p.Uniform(0, 1), 3)})
    density = joint.log_density({"a": np.array([[0.1, 0.2, 0.3], [0.2, 0.1, 0.3]])})
    assert density == pytest.approx([np.log(6), -np.inf])


@pytest.mark.parametrize(
    ("text", "wider"),
    [
        ("uniform(-1, 3)", "uniform(-19, 21)"),
        ("uniform(0, 3)", "uniform(0, 30)"),
        ("uniform(-3, 0)", "uniform(-30, 0)"),
        ("uniform(1, 2)", "uniform(0, 10)"),
        ("uniform(100, 102)", "uniform(91, 111)"),
        ("loguniform(0.1, 10)", "loguniform(1e-10, 10000000000)"),
        ("normal(1, tau, size=2)", "normal(1, 10*(tau), size=2)"),
        ("gamma(2, 10)", "gamma(2, 1)"),
        ("halfcauchy(2)", "halfcauchy(20)"),
        ("truncated(normal(1, 1), low=0)", "truncated(normal(1, 10), low=0)"),
        ("ordered(exponential(10), 2)", "ordered(exponential(1), size=2)"),
        ("multivariate_normal([1], [[2]])", "multivariate_normal([1], [[200]])"),
        ("rayleigh()", "scipy.rayleigh(scale=10)"),
        ("beta(1, 2)", "None"),
        ("uniform(0, 1, periodic=true)", "None"),
        ("beta(2, 5)", "None"),
        ("beta(100, 200)", "beta(1, 2)"),
    ],
)
def test_widening(text, wider):
    assert str(p.parse_prior(text).widened(10)) == wider


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: p.Uniform(-np.inf, np.inf), "improper.*evidence"),
        (lambda: p.Uniform("a", np.inf), "improper.*evidence"),
        (lambda: p.Uniform(2, 1), "below high"),
        (lambda: p.LogUniform(0, 1), "0 < low"),
        (lambda: p.Normal(0, 0), "sd positive"),
        (lambda: p.Normal(np.nan, 1), "not a number"),
        (lambda: p.Normal(None, 1), "not None"),
        (lambda: p.Normal(0, p.HalfNormal(1)), "name the parameter"),
        (lambda: p.Normal([0, 1], 1, size=3), "different lengths"),
        (lambda: p.Normal(0, 1, size=10**9), "10,000"),
        (lambda: p.Normal(0, 1, labels=["a", "a"]), "each group once"),
        (lambda: p.Integer(0.5, 2), "whole numbers"),
        (lambda: p.Truncated(p.Uniform(0, 1), 2, 3), "between them"),
        (lambda: p.MultivariateNormal([0, 0], [[1, 2], [2, 1]]), "positive definite"),
        (lambda: p.MultivariateNormal([0, 0], [[1, 0.5], [0, 1]]), "symmetric"),
        (lambda: p.Ordered(p.Integer(0, 5), 2), "continuous"),
        (lambda: p.as_prior(stats.gamma(-1)), "SciPy does not allow"),
        (lambda: p.as_prior(stats.gamma), r"\(a, loc, scale\)"),
        (lambda: p.as_prior((0, 1)), r"Uniform\(0, 1\)"),
    ],
)
def test_refusals(build, message):
    with pytest.raises(PriorError, match=message):
        JointPrior({"a": p.Normal(0, 1), "b": build()})


@pytest.mark.skipif(not hasattr(stats, "Binomial"), reason="SciPy has these from 1.16")
def test_scipys_newer_classes_are_told_apart_by_their_steps():
    coin = JointPrior({"a": stats.Binomial(n=10, p=0.3)})
    assert coin.discrete.all() and not JointPrior({"a": 1e30 * stats.Normal()}).discrete.any()
    counts = np.arange(11.0)
    np.testing.assert_allclose(coin.log_density({"a": counts}), stats.binom.logpmf(counts, 10, 0.3))
