import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from jeffreys.covariance import Covariance, jacobi_svd, triangular_root


@pytest.mark.parametrize("shape", [(9, 4), (2, 4), (3, 2, 4)])
def test_a_root_is_square_and_upper_triangular(shape):
    rows = np.random.default_rng(0).normal(size=shape)
    root = triangular_root(rows)
    assert root.shape[-2:] == (4, 4) and not np.tril(root, -1).any()
    assert_allclose(root.mT @ root, rows.mT @ rows, atol=1e-12)


def test_small_singular_values_keep_their_digits():
    matrix, scales = np.random.default_rng(0).normal(size=(5, 5)), np.logspace(-60, 60, 5)
    left, sizes, right = jacobi_svd(matrix * scales)
    assert np.prod(sizes) == pytest.approx(abs(np.linalg.det(matrix)), rel=1e-12)
    assert_allclose(left * sizes @ right.T / scales, matrix, atol=1e-12)


@pytest.mark.parametrize("decades", [2, 8, 16])
def test_a_scatter_on_a_steeply_falling_spectrum(decades):
    rng = np.random.default_rng(0)
    sd, scatters = rng.permutation(np.logspace(0, -decades, 40)), np.logspace(-decades, 0, 3)
    cov = (np.eye(40) + 1) / 2 * np.outer(sd, sd)
    residual = np.linalg.cholesky(cov) @ rng.normal(size=40)
    factor = (Covariance.dense(cov) + Covariance.diagonal(scatters[:, None] ** 2)).factorise(40)
    for found, scatter in zip(factor.log_density(residual), scatters, strict=True):
        unit = np.hypot(sd, scatter)
        correlation = (cov + scatter**2 * np.eye(40)) / np.outer(unit, unit)
        expected = stats.multivariate_normal(cov=correlation).logpdf(residual / unit)
        assert found == pytest.approx(expected - np.log(unit).sum(), abs=1e-8)
