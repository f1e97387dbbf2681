import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from jeffreys.densities import draw_t, log_normal, log_phi, log_phi_of_rows, log_sum, log_t

POINTS = np.random.default_rng(0).normal(0, 3, (5, 4))


def test_normal_densities_are_scipys():
    assert_allclose(log_phi(POINTS), stats.norm.logpdf(POINTS))
    assert_allclose(log_phi_of_rows(POINTS), stats.multivariate_normal(np.zeros(4)).logpdf(POINTS))
    assert_allclose(log_normal(POINTS, 9.0), stats.norm.logpdf(POINTS, scale=3))


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("scale", [1, 1e4])
def test_sums_of_logarithms_survive_zeros_and_huge_ranges(axis, scale):
    logs = scale * POINTS
    logs[0], logs[:, 1] = -np.inf, -np.inf
    assert_allclose(log_sum(logs, axis), special.logsumexp(logs, axis))


def test_the_t_density_is_scipys_and_its_draws_follow_it():
    expected = stats.multivariate_t(np.zeros(4), df=5).logpdf(POINTS)
    assert_allclose(log_t((POINTS**2).sum(axis=1), 5, 4), expected)
    squares = (draw_t(np.random.default_rng(0), 5, (4000, 4)) ** 2).mean(axis=1)
    assert stats.kstest(squares, stats.f(4, 5).cdf).pvalue > 1e-4
