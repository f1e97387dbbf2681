"""Plans from a calibrated linear simulator, whose gains have a closed form."""

import numpy as np
import pytest

import jeffreys as jf

T = np.linspace(0, 2, 6)
SLOPES = np.vander(T, 2)
PRIORS = {"a": jf.Normal(1, 1), "b": jf.Normal(2, 1)}


def assert_right(plan, measured):
    known = np.linalg.inv(np.eye(2) + SLOPES[:measured].T @ SLOPES[:measured] / 0.2**2)
    exact = 0.5 * np.log1p(np.vecdot(SLOPES @ known, SLOPES) / 0.1**2)
    assert plan.reliable and (np.abs(plan.gain - exact) < 4.5 * plan.gain_error).all()


def calibrate(data, **options):
    return jf.calibrate(lambda a, b: a + b * T, PRIORS, data, 40, progress=False, seed=1, **options)


def test_outputs_that_go_by_position():
    fit = calibrate(jf.Data(y=1 + 2 * T, sigma=0.2))
    assert_right(jf.design(fit, sigma=0.1, draws=2048, seed=1), 6)


def test_outputs_that_were_never_measured():
    fit = calibrate(jf.Data(T[:3], 1 + 2 * T[:3], sigma=0.2), x=T)
    plan = jf.design(fit, T, 0.1, draws=2048, seed=1)
    assert_right(plan, 3)
    assert list(plan.x) == [2]


def test_outputs_by_position_keep_the_columns_that_the_noise_needs():
    design = np.random.default_rng(0).uniform(-4, 7, (40, 2))
    emulator = jf.emulate(jf.Runs(design, design @ SLOPES.T, names=["b", "a"]), transform="none")
    data = jf.Data(y=1 + 2 * T, sigma=np.sqrt(0.2**2 - 0.0075), columns={"w": T * 0 + 0.0075**0.5})
    fit = jf.fit(jf.Model(emulator, PRIORS, jf.Gaussian(scatter="w")), data, seed=1)
    plan = jf.design(fit, sigma=0.05, draws=2048, seed=1)
    assert plan.gain[0] == pytest.approx(0.5548, abs=4 * plan.gain_error[0] + 1e-3)
