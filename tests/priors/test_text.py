"""Reading priors from text, and writing them back."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import jeffreys as jf
from jeffreys import priors as p
from jeffreys.errors import PriorError
from jeffreys.priors import parse_prior

quick = settings(max_examples=200, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" Normal( sd = 5, mean=−1e-3 ) ", p.Normal(-0.001, 5)),
        ("uniform(0, 2*pi, periodic=True)", p.Uniform(0, 2 * np.pi, periodic=True)),
        ("log_uniform(1, 10^3)", p.LogUniform(1, 1000)),
        ("half-cauchy(5)", p.HalfCauchy(5)),
        ("normal(max(mu, 0), 'tau', size=8)", p.Normal("max(mu, 0)", "tau", size=8)),
        (
            "normal(0, lambda, labels=[n, 'a, b', 3])",
            p.Normal(0, "lambda", labels=["n", "a, b", 3]),
        ),
        ("truncated(normal(1, 0.5), 0, inf)", p.Truncated(p.Normal(1, 0.5), low=0)),
        ("gamma(2, 3)", p.Gamma(shape=2, rate=3)),
        ("scipy.stats.gamma(2, scale=3)", p.as_prior(stats.gamma(a=2, scale=3))),
        ("rayleigh(scale=0.2)", p.as_prior(stats.rayleigh(scale=0.2))),
        ("3.5", 3.5),
        ("sqrt(4) * (1 + 1)", 4.0),
    ],
)
def test_reading(text, expected):
    assert parse_prior(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("nromal(0, 1)", "Did you mean 'normal'"),
        ("normal(0)", r"takes \(mean, sd"),
        ("normal(0, 1, sd=2)", r"takes \(mean, sd"),
        ("gamma(2, scale=3)", r"takes \(shape, rate"),
        ("rayleigh(size=2, sd=1)", r"\(loc, scale\)"),
        ("normal(0, 2x)", r"2\*x"),
        ("normal(0, 1) + normal(0, 1)", "brackets"),
        ("normal(0, 1, size=2.5)", "whole number"),
        ("uniform(0, 1, periodic=maybe)", "true or false"),
        ("flat", "improper"),
        ("uniform(0, inf)", "improper"),
        ("2*a", "neither a distribution"),
        ("1/0", "finite number"),
        ("truncated(" * 500 + "normal(0, 1)" + ")" * 500, "nested 10 deep"),
    ],
    ids=lambda value: value[:24],
)
def test_refusals(text, message):
    with pytest.raises(PriorError, match=message):
        parse_prior(text)


def test_scipy_objects_with_no_text_say_so():
    histogram = stats.rv_histogram(([1, 2], [0, 1, 2]), density=True)
    other = stats.rv_histogram(([2, 1], [0, 1, 2]), density=True)
    for source in (histogram, histogram(), stats.Normal() ** 2):
        prior = p.Truncated(source, low=0.5)
        assert not prior.has_text and prior == p.Truncated(source, low=0.5)
        with pytest.raises(PriorError):
            parse_prior(str(prior))
    assert p.as_prior(histogram) != p.as_prior(other)


def test_own_priors_do_not_load_scipy_stats():
    script = (
        "import sys; from jeffreys.priors import JointPrior;"
        "JointPrior({'a': 'gamma(2, 1)', 'b': 'truncated(normal(0, a), 0)', 'c': 1}).sample(2, 0);"
        "sys.exit('scipy.stats' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


formulas = st.sampled_from(["tau", "2*max(a, b)", "`a, (b`", "mu['x y']", "1 + (a == 1)"])
real = st.floats(-1e300, 1e300) | formulas
positive = st.floats(1e-300, 1e300) | formulas
labels = st.lists(st.text(max_size=5) | st.integers(), min_size=1, max_size=3, unique_by=str)
shapes = st.one_of(
    st.just({}), st.builds(dict, size=st.integers(1, 5)), st.builds(dict, labels=labels)
)
scalars = st.one_of(
    st.builds(p.Normal, real, positive),
    st.builds(p.Gamma, positive, positive),
    st.builds(p.HalfCauchy, positive),
    st.builds(p.Uniform, st.just(0), st.floats(1e-9, 1e9), st.booleans()),
    st.builds(lambda df: p.as_prior(stats.t(df)), st.floats(1, 50)),
)
any_prior = st.one_of(
    scalars,
    st.builds(lambda mu, sigma, shape: p.LogNormal(mu, sigma, **shape), real, positive, shapes),
    st.builds(lambda prior, shape: p.Truncated(prior, "a", **shape), scalars, shapes),
    st.builds(p.Ordered, scalars, st.integers(1, 4)),
    st.builds(p.Dirichlet, st.lists(positive, min_size=2, max_size=4)),
)


@quick
@given(any_prior)
def test_text_round_trips_exactly(prior):
    again = parse_prior(str(prior))
    assert (type(again), again.size, again.labels) == (type(prior), prior.size, prior.labels)
    assert (again.parents, again.periodic, again) == (prior.parents, prior.periodic, prior)
    for name, argument in prior.arguments.items():
        np.testing.assert_array_equal(again.arguments[name].numbers, argument.numbers)


KINDS = [
    "normal",
    "uniform",
    "truncated",
    "ordered",
    "dirichlet",
    "multivariate_normal",
    "t",
    "exp",
]
PARTS = ["0", "1", "-2", "inf", "a", "[1, 2]", "[]", "[[1], 2]", "[[1]]", "normal(0, 1)", "'", ""]
KEYS = ["", "", "", "", "size=", "labels=", "low=", "periodic=", "prior="]
arguments = st.lists(
    st.tuples(st.sampled_from(KEYS), st.sampled_from(PARTS)).map("".join), max_size=3
)
calls = st.builds(
    lambda kind, parts: f"{kind}({', '.join(parts)})", st.sampled_from(KINDS), arguments
)


@settings(quick, max_examples=600)
@given(calls | st.text(max_size=20))
def test_any_text_gives_a_prior_or_a_prior_error(text):
    try:
        prior = parse_prior(text)
    except PriorError as error:
        assert "Cannot use the prior" in str(error)
    else:
        assert parse_prior(str(prior)) == prior


@pytest.mark.parametrize("text", ["rayleigh(0.2)", "scipy.halfnorm(2)", "invgamma(2, 3)"])
def test_a_width_is_not_taken_for_a_shift(text):
    with pytest.raises(jf.PriorError, match="loc= or scale="):
        jf.Model("a", {"a": text})
