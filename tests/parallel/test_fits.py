"""Fits on workers, of the problem θ ~ N(0, 1), y = 0 ~ N(θ, 1)."""

import time

import numpy as np
import pytest

import jeffreys as jf

PRIORS = {"theta": jf.Normal(0, 1)}
LOG_Z = -1.265512


def clean(theta):
    return -0.5 * theta[0] ** 2 - 0.5 * np.log(2 * np.pi)


def infer(function, **options):
    return jf.infer(function, PRIORS, seed=1, tolerance=0.05, expensive=True, **options)


@pytest.fixture(scope="module")
def alone():
    result = infer(clean)
    assert abs(result.log_z - LOG_Z) < 4 * result.log_z_error
    return result.samples["theta"]


@pytest.mark.parametrize("workers", [1, 2, 3])
def test_draws_do_not_depend_on_the_workers_or_their_pace(alone, workers):
    def uneven(theta):
        if theta[0] > 0:
            time.sleep(2e-4)
        return -0.5 * theta[0] ** 2 - 0.5 * np.log(2 * np.pi)

    np.testing.assert_array_equal(infer(uneven, workers=workers).samples["theta"], alone)


def test_a_lambda_over_100_megabytes(alone):
    large = np.full(12_500_000, 0.5)
    result = infer(lambda theta: -large[-1] * theta[0] ** 2 - 0.5 * np.log(2 * np.pi), workers=2)
    np.testing.assert_array_equal(result.samples["theta"], alone)


@pytest.mark.parametrize("workers", [None, 1])
def test_a_function_that_overwrites_its_argument_and_reuses_a_buffer(alone, workers):
    buffer = np.empty(1)

    def careless(theta):
        buffer[0] = -0.5 * theta[0] ** 2 - 0.5 * np.log(2 * np.pi)
        theta[:] = 99
        return buffer

    np.testing.assert_array_equal(infer(careless, workers=workers).samples["theta"], alone)


def test_a_model_that_sums_over_a_batch_is_as_if_called_singly():
    def summing(x, theta):
        return np.sum(theta) + 0 * x

    data = jf.Data([0], [0], sigma=1)
    result = jf.fit(jf.Model(summing, PRIORS), data, seed=1, tolerance=0.05, workers=1)
    assert abs(result.log_z - LOG_Z) < 4 * result.log_z_error


def test_annotations_may_name_what_only_a_type_checker_imports(tmp_path):
    def level(theta: Checked) -> Checked:  # noqa: F821
        return [theta]

    model, data = jf.Model(level, PRIORS), jf.Data(y=[0], sigma=1)
    fit = jf.fit(model, data, seed=1, workers=2)
    assert fit.log_z == pytest.approx(LOG_Z, abs=4 * fit.log_z_error + 1e-6)
    fit.save(tmp_path / "fit.nc")
    runs = jf.simulate(level, PRIORS, 4, seed=1, workers=2, store=tmp_path / "runs")
    assert np.array_equal(runs.outputs, runs.design)
