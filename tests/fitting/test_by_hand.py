"""Small quantities of a fit, each against a sum that can be done by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import jeffreys as jf
from jeffreys.fitting import bands

MEAN = jf.Model("mu", {"mu": jf.Normal(0, 1)})


def test_chi2_loses_a_degree_of_freedom_to_each_parameter():
    goodness = jf.fit(MEAN, jf.Data(y=[-1, 0, 1], sigma=1), seed=1).best.goodness
    assert goodness.dof == 2 and goodness.p_value == pytest.approx(np.exp(-1))


def test_pearsons_chi2_takes_the_binomial_variance():
    coin = jf.Model("p", {"p": jf.Uniform(0, 1)}, jf.Binomial(100))
    goodness = jf.fit(coin, jf.Data(y=[40, 60]), seed=1).best.goodness
    assert (goodness.test, goodness.statistic) == ("Pearson χ²", pytest.approx(8, rel=1e-4))


def test_the_runs_test_allows_for_each_input_that_it_tries():
    x, y = np.arange(12.0), np.repeat([-1.0, 1.0], 6)
    model = jf.Model("0", {"s": jf.HalfNormal(2)}, jf.Gaussian(scatter="s"))
    one, two = (jf.fit(model, jf.Data(at, y), seed=1) for at in (x, {"a": x, "b": x % 2}))
    assert one.best.goodness.p_value == pytest.approx(2 / 924)  # of the 924 orders of the signs
    assert two.best.goodness.p_value == pytest.approx(4 / 924)


def test_the_information_is_the_divergence_of_two_normals():
    fit = jf.fit(MEAN, jf.Data(y=[1], sigma=0.5), seed=1)  # the posterior is N(0.8, √0.2)
    expected = (0.2 + 0.8**2 - 1 - np.log(0.2)) / 2
    assert abs(fit.information - expected) < 5 * fit.log_likelihood.std() / np.sqrt(fit.ess)


def test_the_last_step_is_the_predictive_density_of_the_new_data():
    fit = jf.fit(MEAN, jf.Data(y=[1], sigma=0.5), seed=1).update(jf.Data(y=[2], sigma=1))
    assert fit.last_step[0] == pytest.approx(stats.norm.logpdf(2, 0.8, np.sqrt(1.2)))


def test_the_error_of_the_constrained_mass_is_in_the_error_of_the_evidence():
    priors = {"mu": jf.Normal(0, 1), "a": jf.Normal(0, 1), "b": jf.Normal(0, 1)}
    model = jf.Model("mu", priors, constraints=["a^2 + b^2 < 1"])
    model.prior.__dict__["_mass"] = model.prior.log_mass, 0.5
    assert jf.fit(model, jf.Data(y=[0], sigma=1), seed=1).log_z_error == pytest.approx(0.5, 0.01)


def test_a_flat_prior_leaves_no_trace_of_the_normal_that_stood_in_for_it():
    model, data = jf.Model("mu", {"mu": jf.Uniform(-1, 1)}), jf.Data(y=[0.8], sigma=0.2)
    draws = np.concatenate([jf.fit(model, data, seed=seed).samples["mu"] for seed in range(8)])
    exact = stats.truncnorm(-9, 1, 0.8, 0.2)
    assert abs(draws.mean() - exact.mean()) < 4.5 * exact.std() / np.sqrt(len(draws))


def test_a_band_too_wide_for_its_draws_has_normal_intervals(monkeypatch):
    band = jf.fit(MEAN, jf.Data(y=[1], sigma=0.5), seed=1).predict()
    monkeypatch.setattr(bands, "MOST_CELLS", 1)
    assert_allclose(band.interval(0.95)[1], band.mean + 1.959964 * band.sd, rtol=1e-6)


def test_an_outliers_probability_is_bayes_rule():
    y = np.array([0.0, 2, 4])
    fit = jf.fit(jf.Model("0", noise=jf.Outliers(fraction=0.3)), jf.Data(y=y, sigma=1))
    bad, good = 0.3 * stats.norm.pdf(y, 0, 10), 0.7 * stats.norm.pdf(y)
    assert_allclose(fit.outlier_probabilities(), bad / (bad + good))
