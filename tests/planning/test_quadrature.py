"""Nonlinear designs against quadrature, and the optima that are known."""

import numpy as np
import pytest

import jeffreys as jf
from benchmarks.planning import cases
from benchmarks.planning.accuracy import CASES


@pytest.mark.parametrize(
    "name",
    [
        "decay, faint",
        "decay, 2 points",
        "decay, 3 points, 1e-5",
        "lifetime alone",
        "aliases, 1e-7",
        "aliases, 2 points, 1e-6",
        "frequency alone, 2 points",
        "two modes",
        "two modes in a nuisance",
        "two modes, 2 points, 1e-6",
        "curved ridge, 1e-4",
        "Poisson",
        "Student-t",
        "fitted scatter",
        "outliers",
        "log-normal, stated",
        "normalisation",
        "asymmetric",
        "errors in x",
        "counts with limits",
        "limit, lifetime alone",
        "limits, sharp",
        "rivals, 2 points",
    ],
)
def test_gain(name):
    gain, error = CASES[name].estimate(seed=1)
    assert abs(gain - CASES[name].truth()) < 4.5 * error < 0.11


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_the_stated_error_holds(name):
    gain, error = np.transpose([CASES[name].estimate(seed) for seed in range(6)])
    miss = gain - CASES[name].truth()
    assert np.sqrt(np.mean(miss**2)) < 0.03
    assert np.mean((miss / error) ** 2) < 4.7  # χ² with 6 degrees of freedom, at p = 1e-4


def test_a_lifetime_is_best_measured_at_one_lifetime():
    model = jf.Model("5*exp(-x/tau)", {"tau": jf.LogUniform(0.1, 100)})
    x = np.linspace(0, 16, 9)
    fit = jf.fit(model, jf.Data(x, 5 * np.exp(-x / 2), sigma=0.05), seed=1)
    for n in (1, 3):
        plan = jf.design(fit, between=(0, 16), n=n, draws=4096, seed=1)
        assert plan.x == pytest.approx([2] * n, abs=0.09)


def test_aliases_are_broken_where_tangents_would_repeat_the_steepest_point():
    x = np.array([0.25, 0.5, 1.0, 3.0, 6.0])
    plan = jf.design(cases.wave(0), x, sigma=0.1, n=2, seed=1)

    def gain(rows):
        return cases.information(cases.gaussians(cases.waves(x[rows]), 0.1))

    best = max(gain([i, j]) for i in range(5) for j in range(i + 1))
    assert gain(plan.chosen) > best - 0.1 > gain([4, 4]) + 1


def test_forecast_error_bars_against_a_grid():
    x, rng = [0.0, 3.0], np.random.default_rng(0)
    means = cases.decays(x, (40, 60))
    tau = cases.middles(1, 4, 40).repeat(60)
    y = means + 0.3 * rng.standard_normal(means.shape)
    weights = np.exp((y @ means.T - (means**2).sum(axis=1) / 2) / 0.09)
    weights /= weights.sum(axis=1, keepdims=True)
    expected = np.sqrt(weights @ tau**2 - (weights @ tau) ** 2).mean()
    plan = jf.design(cases.decay()(0), x, sigma=0.3, n=2, repeats=False, seed=1)
    assert plan.errors_after["tau"] == pytest.approx(expected, rel=0.025)


def test_a_coin_and_its_rival():
    fair = jf.Model("0.5", noise=jf.Binomial())
    free = jf.Model("p", {"p": jf.Uniform(0, 1)}, jf.Binomial())
    plan = jf.design({"fair": fair, "free": free}, [0, 1], trials=[1, 2], draws=8192, seed=1)
    tables = [np.array([[0.25, 0.5, 0.25], [1 / 3] * 3])]
    assert (np.abs(plan.gain - [0, cases.information(tables)]) < 4.5 * plan.gain_error).all()
    assert plan.settings["trials"].tolist() == [2]


def test_an_integer_parameter_holds_no_more_than_its_entropy():
    model = jf.Model("k*x + c", {"k": jf.Integer(1, 4), "c": jf.Normal(0, 0.01)})
    plan = jf.design(model, [1.0, 2.0], sigma=0.01, n=2, parameters="k", draws=8192, seed=1)
    assert (np.abs(plan.gain - np.log(4)) < 4.5 * plan.gain_error).all()
    assert abs(plan.total_gain - np.log(4)) < 4.5 * plan.total_gain_error < 0.2


def test_a_peak_that_could_be_anywhere_is_looked_for_in_many_places():
    peak = jf.Model("1/(1 + ((x - p)/0.025)^2)", {"p": jf.Uniform(0.1, 0.9)})
    rivals, x = {"peak": peak, "none": jf.Model("0*x")}, np.linspace(0, 1, 41)
    plan, heaped = (jf.design(rivals, at, 0.3, n=8, draws=4096, seed=1) for at in (x, [0.5]))
    assert len(np.unique(plan.x)) > 2 and plan.total_gain > heaped.total_gain


def test_a_gain_that_dozens_of_sharp_aliases_hide_is_flagged_and_its_error_covers_the_miss():
    x, sigma, rng = np.array([1, 1.618]), 0.003, np.random.default_rng(0)
    model = jf.Model("b + sin(w*x)", {"b": jf.Normal(0, 0.3), "w": jf.Uniform(1, 200)})
    plan = jf.design(model, x, sigma, n=2, repeats=False, parameters="w", seed=1)
    # The offset is integrated out by whitening, and the frequency on a grid.
    whiten = np.linalg.inv(np.linalg.cholesky(sigma**2 * np.eye(2) + 0.3**2))
    means = whiten @ np.sin(np.outer(x, cases.middles(1, 200, 100_000)))
    terms = []
    for true, noise in zip(rng.choice(means.T, 150), rng.standard_normal((150, 2)), strict=True):
        chi2 = (((true + noise)[:, None] - means) ** 2).sum(axis=0)
        terms.append(-np.log(np.exp((noise @ noise - chi2) / 2).mean()))
    error = np.hypot(plan.total_gain_error, np.std(terms) / np.sqrt(len(terms)))
    assert abs(plan.total_gain - np.mean(terms)) < 3 * error
    assert not plan.reliable and "gain is rough" in plan.warnings[0]
