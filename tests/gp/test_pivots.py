import numpy as np
import pytest
from scipy import linalg

from jeffreys import gp
from jeffreys.gp.large import InducedProcess
from jeffreys.gp.pivots import find_pivots


def points(n, p):
    return np.random.default_rng(0).random((n, p))


def test_pivots_explain_the_whole_covariance():
    x, hyper = (
        points(500, 2),
        gp.Hyperparameters(np.full(2, 0.4), 3.0, kernel=gp.SQUARED_EXPONENTIAL),
    )
    found, matrix = find_pivots(x, hyper, 1e-10, 250), hyper.covariance(x, x)
    assert len(found.rows) < 150
    features = linalg.solve_triangular(found.lower, matrix[found.rows], lower=True)
    np.testing.assert_allclose(features.T @ features, matrix, rtol=0, atol=1.1e-10)
    among = matrix[np.ix_(found.rows, found.rows)]
    np.testing.assert_allclose(found.lower @ found.lower.T, among, rtol=0, atol=1e-12)


def test_a_covariance_of_full_rank_is_given_up():
    x, hyper = points(700, 6), gp.Hyperparameters(np.full(6, 0.5), nugget=1e-6)
    assert find_pivots(x, hyper, 1e-8, 350) is None
    assert isinstance(gp.condition(x, x[:, 0], hyper), gp.Process)


@pytest.mark.parametrize("nugget", [1e-9, 1e-2])
def test_a_process_of_low_rank_predicts_as_the_exact_one(nugget):
    x, new = points(700, 2), 1.2 * points(60, 2)[::-1, ::-1] - 0.1
    y = np.sin(4 * x[:, 0]) * x[:, 1] + np.random.default_rng(1).normal(0, nugget**0.5, 700)
    hyper = gp.Hyperparameters(np.full(2, 0.5), 1.0, nugget, gp.SQUARED_EXPONENTIAL)
    quick, exact = gp.condition(x, y, hyper), gp.Process(x, y, hyper)
    assert isinstance(quick, InducedProcess)
    for method in (lambda p: p.predict(new), lambda p: p.leave_one_out()):
        (found, stated), (expected, variance) = method(quick), method(exact)
        assert (np.abs(found - expected) < 0.3 * np.sqrt(variance + nugget)).all()
        np.testing.assert_allclose(stated + nugget, variance + nugget, rtol=0.1)


def test_leaving_out_a_point_of_high_leverage_does_not_blow_up():
    x = points(900, 3) ** 2
    y = np.exp(x[:, 0] * x[:, 1] - x[:, 2])
    hyper = gp.Hyperparameters(np.full(3, 1.5), 7.0, 1e-11, gp.RATIONAL_QUADRATIC)
    quick, exact = gp.condition(x, y, hyper), gp.Process(x, y, hyper)
    assert isinstance(quick, InducedProcess)
    (found, stated), (expected, variance) = quick.leave_one_out(), exact.leave_one_out()
    assert (np.abs(found - expected) < np.sqrt(variance)).all()
    np.testing.assert_allclose(stated, variance, rtol=0.2)
