"""The evidence of a regression and the shape of a truncation error, against plain sums."""

import numpy as np
from numpy.testing import assert_allclose
from scipy import special

import jeffreys as jf
from jeffreys.covariance import Covariance
from jeffreys.mixing.field import Conditioned, Field, Sites
from jeffreys.mixing.tuning import Tuner

X = np.linspace(0, 1, 8)


def test_a_fields_evidence_is_its_likelihood_averaged_over_the_prior():
    rng = np.random.default_rng(0)
    field, sites = Field(0, ()), Sites(np.zeros((8, 0)), X[:, None], np.zeros(8))
    residuals, noise = 0.5 * X + 0.3 * np.cos(9 * X), Covariance.diagonal(np.full(8, 0.01))
    thetas = rng.normal(*field.prior, (1500, len(field.prior[0])))
    logs = np.array([Conditioned(field, t, sites, residuals, noise).log_likelihood for t in thetas])
    tuner = Tuner(field, sites, residuals, noise)
    drawn = tuner.draw(tuner.mode(), 512, rng)
    error = np.hypot(drawn.log_z_error, np.linalg.norm(special.softmax(logs)))
    assert abs(drawn.log_z - special.logsumexp(logs, b=1 / len(logs))) < 4.5 * error


def test_a_regressions_evidence_is_a_density_in_the_unit_of_y():
    def log_z(unit):
        models = {"a": jf.Model(f"{unit} * x"), "b": jf.Model(f"{unit} * x^2")}
        data = jf.Data(X, unit * (X + X**2 + 0.1 * np.cos(9 * X)) / 2, sigma=0.05 * unit)
        return jf.mix(models, data, method="components", seed=1).log_z

    assert_allclose(log_z(1) - log_z(1024), len(X) * np.log(1024), atol=1e-3)


def test_correlated_truncation_errors_sum_all_the_omitted_orders():
    ratio = np.array([0.3, 0.9])
    orders = {0: np.ones(2), 1: 1 + ratio, 2: 1 + ratio - ratio**2}
    series = jf.truncation(orders, [0, 1], ratio=ratio, length=1e3, dof=1e6, seed=1)
    draws = series.predict().samples
    powers = ratio ** np.arange(3, 400)[:, None]
    cov = powers.T @ powers
    expected = cov[0, 1] / np.sqrt(cov[0, 0] * cov[1, 1])
    assert abs(np.corrcoef(draws.T)[0, 1] - expected) < 5 * (1 - expected**2) / np.sqrt(len(draws))
