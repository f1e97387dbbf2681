import numpy as np
import pytest

import jeffreys as jf

X, Y = [0.0, 1, 2], [1.0, 3, 5]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"x": X, "y": Y[:2]}, "length 2"),
        ({"x": X, "y": Y, "sigma": [1, 1]}, "sigma has length 2"),
        ({"x": X, "y": Y, "sigma": [1]}, "sigma has length 1"),
        ({"x": X, "y": Y, "sigma": [1, 0, 1]}, "sigma is 0 in row 1"),
        ({"x": X, "y": Y, "sigma": np.eye(3)}, r"shape \(3, 3\)"),
        ({"x": X, "y": [1, np.nan, 2]}, "y is nan in row 1"),
        ({"x": X, "y": np.ma.array(Y, mask=[0, 0, 1])}, "row 2"),
        ({"x": [0, np.inf, 1], "y": Y}, "x is inf in row 1"),
        ({"x": {"a": [1, 2]}, "y": Y}, "'a' has length 2"),
        ({"x": X, "y": ["a", "b", "c"]}, "real numbers"),
        ({"x": X, "y": np.array(Y) * 1j}, "complex"),
        ({"y": []}, "empty"),
        ({"y": Y, "cov": np.ones((3, 3))}, "not positive definite"),
        ({"y": Y, "cov": np.triu(np.ones((3, 3)))}, "not symmetric"),
        ({"y": Y, "cov": np.eye(2)}, "3 × 3"),
        ({"y": Y, "sigma_low": 1}, "both"),
    ],
)
def test_bad_data_are_refused_with_the_cause(arguments, cause):
    with pytest.raises(jf.DataError, match=cause):
        jf.Data(**arguments)


def test_a_column_shaped_y_is_a_column():
    data = jf.Data(X, np.array(Y)[:, None], sigma=np.ones((3, 1)))
    assert data.y.shape == data.sigma.shape == (3,)


def test_later_changes_to_the_users_arrays_do_not_reach_the_data():
    x, y = np.array(X), np.array(Y)
    data = jf.Data(x, y, sigma=1)
    x[:] = y[:] = 0
    assert (data.x.tolist(), data.y.tolist()) == (X, Y)


def test_sigma_adds_to_a_covariance():
    data = jf.Data(y=Y, sigma=2, cov=np.ones((3, 3)))
    np.testing.assert_allclose(data.cov, 4 * np.eye(3) + 1)


def test_errors_are_converted_to_the_unit_of_y():
    from astropy import units

    data = jf.Data(X, Y * units.m, sigma=[10, 20, 30] * units.cm)
    np.testing.assert_allclose(data.sigma, [0.1, 0.2, 0.3])
    with pytest.raises(jf.DataError, match="does not convert"):
        jf.Data(X, Y * units.m, sigma=1 * units.s)


def test_joining_keeps_each_sets_covariance_and_columns():
    first = jf.Data(X, Y, cov=np.eye(3) + 1, columns={"g": [1, 2, 3]})
    both = first.joined(jf.Data([9], [9], sigma=3, columns={"g": [4]})).take([0, 1, 3])
    np.testing.assert_allclose(both.cov, [[2, 1, 0], [1, 2, 0], [0, 0, 9]])
    assert both.inputs.column("g").tolist() == [1, 2, 4]


def test_a_limit_lies_where_its_confidence_says():
    z = 1.6448536  # 95% of a normal lies below this
    limits = {"upper_limit": [1, 0], "lower_limit": [0, 1], "confidence": 0.95}
    data = jf.Data(y=[10, 10], sigma_low=1, sigma_high=2, **limits)
    np.testing.assert_allclose(data.thresholds, [10 - 2 * z, 10 + z])
    bare = jf.Data(y=[10], upper_limit=True, confidence=0.95)
    np.testing.assert_allclose([bare.thresholds, bare.sigma], [[5], [5 / z]])


def test_joining_keeps_the_sides_of_asymmetric_errors():
    both = jf.Data(y=[0], sigma_low=1, sigma_high=2).joined(jf.Data(y=[0], sigma=3))
    assert (both.errors.low.tolist(), both.errors.high.tolist()) == ([1, 3], [2, 3])
