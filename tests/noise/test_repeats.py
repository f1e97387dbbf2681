"""Rows at one point share the theory's error."""

import numpy as np
import pytest
from scipy import integrate, stats

import jeffreys as jf
from jeffreys.models import Likelihood

X = np.array([1.0, 2, 1, 3, 2, 1])
Y = np.array([1.3, 1.6, 1.4, 3.1, 1.5, 1.2])
SLOPE = {"b": jf.Normal(0, 2)}


def evidence(slopes, shared):
    return stats.multivariate_normal(
        cov=4 * np.outer(slopes, slopes) + shared + 0.01 * np.eye(6)
    ).pdf(Y)


def test_repeats_share_it():
    fit = jf.fit(jf.Model("b*x", SLOPE, discrepancy="0.2*x"), jf.Data(X, Y, sigma=0.1), seed=1)
    assert fit.log_z == pytest.approx(np.log(evidence(X, 0.04 * X**2 * (X[:, None] == X))))


def test_its_size_can_be_fitted():
    model = jf.Model("b*x", SLOPE | {"s": jf.Uniform(0, 1)}, discrepancy="s")
    fit = jf.fit(model, jf.Data(X, Y, sigma=0.1), seed=1)
    truth = integrate.quad(lambda s: evidence(X, s**2 * (X[:, None] == X)), 0, 1)[0]
    assert abs(fit.log_z - np.log(truth)) < 4.5 * fit.log_z_error + 1e-6


def test_observables_that_differ_at_one_x_do_not():
    gains = np.array([1, 1, 1, 1, 0.9, 0.9])
    model = jf.Model(lambda x, b: b * x * gains, SLOPE, discrepancy=0.3)
    same = (X[:, None] == X) & (gains[:, None] == gains)
    fit = jf.fit(model, jf.Data(X, Y, sigma=0.1), seed=1)
    assert abs(fit.log_z - np.log(evidence(X * gains, 0.09 * same))) < 4.5 * fit.log_z_error + 1e-6


def test_with_no_other_error_it_is_each_rows_own():
    fit = jf.fit(jf.Model("b*x", SLOPE, discrepancy=0.1), jf.Data(X, Y), seed=1)
    assert fit.log_z == pytest.approx(np.log(evidence(X, 0)))


def test_observables_at_one_x_stay_apart_though_the_theory_fails_in_most_of_the_prior():
    data = jf.Data(np.ones(2), [0.1, 0.5], sigma=0.1, columns={"k": [1, 2]})
    model = jf.Model("k * sqrt(a)", {"a": jf.Uniform(-9, 1)}, discrepancy=0.3)
    found = Likelihood(model, data)({"a": np.array([0.04])})
    assert found == pytest.approx(stats.norm.logpdf(data.y, [0.2, 0.4], np.hypot(0.1, 0.3)).sum())
