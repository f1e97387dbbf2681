"""Several parameters together: layout, hierarchies, constraints and unit-cube transforms."""

import math

import cloudpickle
import numpy as np
import pytest
from scipy import special, stats

import jeffreys as jf
from jeffreys import priors as p
from jeffreys.errors import PriorError
from jeffreys.priors import JointPrior, TransformPrior

MIXED = {
    "theta": p.Normal("mu", "tau*k", labels=["n", "s"]),
    "k": 2,
    "mu": p.Normal(1, 5),
    "tau": p.HalfNormal(1),
    "phase": p.Uniform(0, 6, periodic=True),
    "w": p.Dirichlet([1, 2]),
    "gap": p.Uniform("theta['s']", "theta['s'] + 1"),
}
PAIR = {"a": p.Normal(0, 1), "b": p.Normal(0, 1)}


def test_layout():
    joint = JointPrior(MIXED)
    assert joint.labels == ("theta[n]", "theta[s]", "mu", "tau", "phase", "w[0]", "w[1]", "gap")
    assert (joint.dim, joint.fixed, joint.periods) == (7, {"k": 2}, {"phase": (0, 6)})
    assert np.flatnonzero(joint.periodic).tolist() == [4]
    assert joint.parents("theta") == ("mu", "tau", "k")
    assert joint.has_children("theta") and not joint.has_children("gap")
    values = joint.sample(3, 0)
    assert list(values) == list(MIXED)
    np.testing.assert_equal(joint.unflatten(joint.flatten(values)), values)
    assert joint.flatten(values, include_fixed=True)[:, 2].tolist() == [2, 2, 2]
    np.testing.assert_array_equal(joint.bounds(values)[0][:, -1], values["theta"][:, 1])


def test_text_and_pickles_rebuild_the_same_prior():
    joint = JointPrior(MIXED | {"r": stats.rayleigh()}, ["mu > 0"])
    expected = joint.sample(4, 0)
    assert joint.has_text
    np.testing.assert_equal(JointPrior(joint.describe(), joint.constraints).sample(4, 0), expected)
    np.testing.assert_equal(cloudpickle.loads(cloudpickle.dumps(joint)).sample(4, 0), expected)


def test_no_free_parameters():
    joint = JointPrior({"p": 0.5})
    values = joint.from_latent(np.empty((1, 0)))
    assert values["p"].tolist() == [0.5] and joint.log_density(values).tolist() == [0]
    assert joint.flatten(values).shape == (1, 0)


def test_priors_mapped_together_are_as_if_alone():
    texts = "uniform(0,1) normal(0,1) uniform(-3,0) gamma(2,1) uniform(-1,1) normal(3,2) gamma(2,5)"
    texts += " gamma(3,1) t(3) t(4) t(3) truncated(normal(0,1),0) truncated(normal(0,1),1)"
    given = {f"a{i}": text for i, text in enumerate(texts.split())}
    z = np.random.default_rng(0).standard_normal((6, len(given)))
    together, density = JointPrior(given).from_latent(z), 0
    for i, (name, text) in enumerate(given.items()):
        alone = JointPrior({name: text})
        np.testing.assert_array_equal(together[name], alone.from_latent(z[:, [i]])[name])
        density += alone.log_density({name: together[name]})
    np.testing.assert_allclose(JointPrior(given).log_density(together), density)


def test_normal_under_a_gamma_precision_is_student_t():
    joint = JointPrior({"a": p.Normal(0, "1/sqrt(tau)"), "tau": p.Gamma(2, 2)})
    assert stats.kstest(joint.sample(20_000, 0)["a"], stats.t(4).cdf).pvalue > 1e-3


def test_arguments_invalid_only_in_a_far_tail_are_forbidden():
    joint = JointPrior({"s": p.Normal(6, 1), "a": p.Normal(0, "s")})
    assert joint.allowed(joint.from_latent([[-7, 1], [-5, 1]])).tolist() == [False, True]


@pytest.mark.parametrize(
    ("given", "constraints", "message"),
    [
        ({"a": "normal(b, 1)", "b": "normal(a, 1)"}, [], "circle: . → . → ."),
        ({"a": "normal(a, 1)"}, [], "circle"),
        ({"a": "normal(0, tua)", "tau": 1}, [], "Did you mean 'tau'"),
        ({"a": "normal(0, s)", "s": "normal(3, 1)"}, [], "fails at s=-"),
        ({"a": "normal(v, 1)", "v": "normal(0, 1, size=3)"}, [], "size=3"),
        ({"a": "normal(v[3], 1)", "v": "normal(0, 1, size=3)"}, [], "0 to 2"),
        ({f"v{i}": "normal(0, 1, size=6000)" for i in range(2)}, [], "10,000 parameters"),
        ({"a": np.nan}, [], "'a'"),
        (PAIR, ["a < c"], "'c', which has no prior"),
        (PAIR, ["a - b"], "not a condition"),
        (PAIR, [lambda a, b: a - b], "True or False"),
        (PAIR, [lambda a, c: a < c], "parameters' names"),
        (PAIR, ["a < b", "b < a"], "perhaps none"),
        (PAIR, ["a > 4.75"], "Truncated"),
        ({"a": 2, "b": 1}, ["a < b"], "perhaps none"),
    ],
)
def test_refusals(given, constraints, message):
    with pytest.raises(PriorError, match=message):
        JointPrior(given, constraints).sample(1, 0)


@pytest.mark.parametrize(
    "constraint",
    [
        "a < b",
        lambda a, b: a < b,
        lambda v: v["a"] < v["b"],
        lambda a, b: bool(math.fsum([a, -b]) < 0),
    ],
)
def test_constrained_evidence(constraint):
    joint = JointPrior(PAIR, [constraint])
    # Gauss–Legendre along and across the boundary a = b, for y = (−1, 1) ± 1.
    nodes, weights = special.roots_legendre(60)
    along, across = (grid.ravel() for grid in np.meshgrid(8 * nodes, 4 * (nodes + 1)))
    values = {"a": (along - across) / np.sqrt(2), "b": (along + across) / np.sqrt(2)}
    log_l = stats.norm.logpdf(values["a"], -1) + stats.norm.logpdf(values["b"], 1)
    area = 32 * np.outer(weights, weights).ravel()
    log_z = special.logsumexp(joint.log_density(values) + log_l, b=area)
    assert log_z == pytest.approx(-2.510631, abs=4 * joint.log_mass_error)
    drawn = joint.sample(100, 0)
    assert len(drawn["a"]) == 100 and np.all(drawn["a"] < drawn["b"])


@pytest.mark.parametrize(
    ("given", "constraint", "mass"),
    [
        (dict.fromkeys("abcdef", "uniform(0, 1)"), "a < b < c < d < e < f", 1 / 720),
        (PAIR, "abs(a - b) > 5", 2 * special.ndtr(-5 / np.sqrt(2))),
        (PAIR, "a > 3.3 or b < -3.6", 1 - special.ndtr(3.3) * special.ndtr(3.6)),
        ({"v": "normal(0, 1, size=5)"}, "v > 0", 1 / 32),
        ({"s": "uniform(0, 1)", "a": "uniform(0, s)"}, "a > 0.5", (1 - np.log(2)) / 2),
    ],
)
def test_mass_kept(given, constraint, mass):
    joint = JointPrior(given, [constraint])
    assert joint.log_mass == pytest.approx(np.log(mass), abs=4 * joint.log_mass_error)
    assert joint.log_mass_error < 2e-3


def test_without_replaced_and_merge():
    joint = JointPrior(PAIR | {"c": "normal(a, 1)"}, ["a < b"])
    assert joint.without(["c"]).log_mass == joint.log_mass
    with pytest.raises(PriorError, match="'a'"):
        joint.without(["a"])
    pinned = joint.replaced({"a": 1})
    assert pinned.log_mass == pytest.approx(special.log_ndtr(-1), abs=4 * pinned.log_mass_error)
    merged = JointPrior.merge([joint, JointPrior({"b": stats.norm(), "a": "normal(0,1)", "d": 1})])
    assert (merged.names, merged.constraints) == (tuple("abcd"), ("a < b",))
    with pytest.raises(PriorError, match=r"'a'.*normal\(0, 1\) and 1"):
        JointPrior.merge([joint, pinned])


def mutating(u):
    u[0] = 10 * u[0]
    u[1] = u[0] + u[1]
    return u


def in_place(u):
    mutating(u)


@pytest.mark.parametrize(
    "transform",
    [
        mutating,
        in_place,
        lambda u: (10 * float(u[0]), 10 * u[0] + u[1]),
        lambda u: (u * [10, 1]).cumsum(axis=-1),
        lambda u: np.array([10 * u[0], 9 * u[0] + u.sum()]),
    ],
)
@pytest.mark.parametrize("n", [1, 2, 50])
def test_transform_is_as_if_called_singly(transform, n):
    z = np.random.default_rng(1).standard_normal((n, 2))
    joint = TransformPrior(transform, ["a", "b"])
    expected = (special.ndtr(z) * [10, 1]).cumsum(axis=1)
    np.testing.assert_allclose(joint.flatten(joint.from_latent(z)), expected)


def test_transform_has_walls_and_constraints_but_no_density():
    joint = TransformPrior(
        lambda u: [100 * u[0], special.ndtri(u[1]), -np.log(u[2]), u[0] + u[3]],
        list("abcd"),
        ["b>0"],
    )
    values = joint.sample(1, 0)
    expected = [[[0, -np.inf, 0, -np.inf]], [[100, np.inf, np.inf, np.inf]]]
    np.testing.assert_allclose(joint.bounds(values), expected, atol=1e-12)
    assert joint.log_mass == pytest.approx(np.log(0.5), abs=4 * joint.log_mass_error)
    assert not joint.has_density and not joint.has_text
    with pytest.raises(PriorError, match="no density"):
        joint.log_density(values)
    with pytest.raises(PriorError, match="1 values for 2 names"):
        TransformPrior(lambda u: u[:1], ["a", "b"])


def test_a_model_keeps_its_constraints_whatever_form_its_priors_take():
    priors = {"a": jf.Normal(0, 1), "b": jf.Normal(0, 1)}
    model = jf.Model("a + b*x", jf.Model("a + b*x", priors).prior, constraints="a < b")
    assert model.prior.constraints == model.replaced(priors=priors).prior.constraints == ("a < b",)


def test_a_multivariate_normal_has_scipys_density_for_each_covariance():
    pair = p.MultivariateNormal([1, 2], [[1, "rho"], ["rho", 4]])
    prior = JointPrior({"rho": p.Uniform(-1, 1), "v": pair})
    values = prior.sample(5, 0)
    expected = [
        stats.multivariate_normal([1, 2], [[1, rho], [rho, 4]]).logpdf(v) - np.log(2)
        for rho, v in zip(values["rho"], values["v"], strict=True)
    ]
    np.testing.assert_allclose(prior.log_density(values), expected)
