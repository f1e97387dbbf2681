"""What a plan supposes of the noise is what updating then does with the results."""

import numpy as np
import pytest
from scipy import stats

import jeffreys as jf
from benchmarks.planning import cases

LINE = jf.Model("a + b*x", {"a": jf.Normal(0, 2), "b": jf.Normal(0, 2)})
QUICK = {"draws": 2048, "seed": 1}


def test_a_theory_error_does_not_average_down():
    model = jf.Model("a", {"a": jf.Normal(0, 1)}, discrepancy=0.5)
    plan = jf.design(model, [0.0], sigma=0.01, n=100)
    assert plan.total_gain == pytest.approx(0.5 * np.log(1 + 1 / 0.25), abs=1e-4)
    fit = jf.fit(model, plan.data(np.zeros(100)), seed=1)
    assert fit.laplace.errors == pytest.approx(plan.errors_after)


@pytest.mark.parametrize("noise", [None, jf.Gaussian(scatter=0.05)])
def test_a_point_that_is_measured_again_keeps_its_theory_error(noise):
    model = LINE.replaced(discrepancy=0.3, noise=noise)
    fit = jf.fit(model, jf.Data([-1, 0, 1], [0.3, 0.1, 0.6], sigma=[0.1, 0.1, 0.5]), seed=1)
    plan = jf.design(fit, sigma=0.1, n=4, seed=1)
    updated = fit.update(plan.data(np.zeros(4)))
    assert plan.errors_after == pytest.approx(updated.laplace.errors, rel=1e-5)
    assert plan.gain[0] < 0.03 and plan.counts[2] >= 2


def test_results_beyond_the_range_become_limits(tmp_path):
    model = jf.Model("a", {"a": jf.Normal(0, 1)})
    plan = jf.design(model, [0.0], 0.5, n=3, detection_limit=-0.2, saturation=0.4, **QUICK)
    plan.save(tmp_path / "plan.nc")
    plan = jf.load(tmp_path / "plan.nc")
    assert "detection limit" in str(plan)
    fit, a = jf.fit(model, plan.data([-3, 0.1, 0.4]), seed=1), cases.middles(-6, 6, 1200)
    chance = stats.norm.cdf(-0.2, a, 0.5) * stats.norm.pdf(0.1, a, 0.5) * stats.norm.sf(0.4, a, 0.5)
    assert abs(fit.log_z - np.log(chance @ stats.norm.pdf(a) / 100)) < 4.5 * fit.log_z_error + 1e-4
    assert "detection_limit=" in jf.design(fit, **QUICK).warnings[-1]


def test_a_detection_limit_moves_the_best_point_to_where_there_is_a_signal():
    model = jf.Model("exp(-x/tau)", {"tau": jf.Uniform(0.98, 1.02)})
    plan = jf.design(model, between=(0, 2), sigma=0.01, detection_limit=0.6, n=3, **QUICK)
    assert (plan.x > 0.4).all() and (plan.x < np.log(1 / 0.6) + 0.02).all()


def test_errors_in_x_move_the_best_point_off_the_steep_part():
    model = jf.Model("a*x^2", {"a": jf.Normal(1, 0.01)}, jf.Gaussian(controlled_x=True))
    x, sigma_x = np.array([1.0, 2, 3]), np.array([0.01, 0.001, 0.05])
    plan = jf.design(model, x, 0.01, sigma_x=sigma_x, n=4, **QUICK)
    alone = 0.5 * np.log1p((0.01 * x**2) ** 2 / (0.01**2 + (2 * x * sigma_x) ** 2))
    assert (np.abs(plan.gain - alone) < 4.5 * plan.gain_error).all()
    assert plan.chosen.tolist() == [1] * 4 and not plan.warnings
    fit = jf.fit(model, plan.data([4.0] * 4), seed=1)
    assert plan.errors_after["a"] == pytest.approx(fit.laplace.errors["a"], rel=0.03)


def test_a_normalisation_is_shared_with_old_data_that_have_errors_in_x():
    noise = jf.Gaussian(normalisation=0.05, controlled_x=True)
    model = jf.Model("b*x", {"b": jf.Uniform(0, 5)}, noise)
    fit = jf.fit(model, jf.Data([1, 2, 3], [2, 4, 6], sigma=0.01, sigma_x=0.01), seed=1)
    plan = jf.design(fit, [3.0], **QUICK)
    assert plan.candidates.sigma_x.tolist() == [0.01] and plan.gain[0] < 0.005


def test_asymmetric_errors_are_the_datas_and_can_be_scaled():
    data = jf.Data([1.0, 2], [1, 2], sigma_low=0.1, sigma_high=0.3)
    fit = jf.fit(jf.Model("b*x", {"b": jf.Uniform(0, 5)}), data, seed=1)
    plan = jf.design(fit, [1.0, 3.0], n=1, reach={"b": 0.01}, **QUICK)
    assert plan.data([3]).errors.high.tolist() == [0.3]
    # So sharp a result is the whole posterior.
    sd = np.sqrt((1 - 2 / np.pi) * 0.2**2 + 0.03) / 3
    assert plan.needed.sigma_factor == pytest.approx(0.01 / sd, rel=0.08)


def test_log_normal_noise_finds_nothing_far_below_the_stated_error():
    model = jf.Model("A*exp(-x)", {"A": jf.Uniform(1, 5)}, jf.LogNormalNoise())
    plan = jf.design(model, [0.0, 8.0], sigma=0.1, **QUICK)
    assert plan.gain[1] < 0.01 and plan.gain[0] > 2


def test_log_normal_noise_takes_shared_and_asymmetric_errors():
    model = jf.Model("100 + a", {"a": jf.Normal(0, 0.3)}, jf.LogNormalNoise())
    plan = jf.design(model, [0.0], 0.1, cov=[[0.01]], n=4, **QUICK)
    assert abs(plan.total_gain - 0.5 * np.log1p(0.09 / 0.0125)) < 4.5 * plan.total_gain_error
    sides = {"sigma_low": 0.1, "sigma_high": 0.3, **QUICK}
    one, other = (jf.design(m, [0.0], **sides) for m in (model, model.replaced(noise=None)))
    assert abs(one.gain - other.gain) < 4.5 * one.gain_error
