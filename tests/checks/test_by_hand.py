"""Errors and significances of the checks, against closed forms."""

import numpy as np
import pytest
from scipy import stats

import jeffreys as jf


def test_the_error_of_the_elpd_is_that_of_a_sum_over_rows():
    loo = jf.fit(jf.Model("0"), jf.Data(y=[0, 2, 0, 2], sigma=1)).loo()
    assert loo.error == pytest.approx(np.sqrt(4 * 4 / 3))  # the terms lie 1 from their mean


def test_a_refit_keeps_the_constraints_normalisation():
    """With one row, leaving it out leaves the prior, so that its term is the evidence."""
    model = jf.Model("mu", {"mu": jf.Normal(0, 10)}, constraints=["mu > 0"])
    loo = jf.fit(model, jf.Data(y=[5], sigma=0.1), seed=1).loo()
    expected = np.log(2) + stats.norm.logpdf(5, 0, np.hypot(10, 0.1))
    assert loo.refitted == [0] and abs(loo.elpd - expected) < 5 * loo.monte_carlo_error


@pytest.mark.parametrize(("prior", "sides"), [(jf.Normal(0, 5), 2), (jf.HalfNormal(5), 1)])
def test_a_measurement_three_errors_from_zero_is_three_sigma(prior, sides):
    def log_likelihood(theta):
        return -0.5 * ((theta[:, 0] - 3) ** 2 + theta[:, 1] ** 2)

    fits = {
        name: jf.infer(log_likelihood, {"a": a, "b": jf.Normal(0, 1)}, vectorized=True, seed=1)
        for name, a in {"none": 0, "some": prior}.items()
    }
    test = jf.compare(fits).likelihood_ratio()
    assert test.p_value == pytest.approx(sides * stats.norm.sf(3), rel=1e-3)
    assert test.sigma == pytest.approx(3, rel=1e-3)
