import pickle

import numpy as np
import pytest
from scipy.stats import qmc

import jeffreys as jf
from benchmarks.emulation.problems import SMOOTH, Split, smooth_runs
from jeffreys.emulation import scores
from jeffreys.emulation.gaps import OtherRuns, fill_gaps
from jeffreys.gp import Hyperparameters, large

GRID = np.linspace(0, 1, 20)


def box(n, p, seed=0):
    return qmc.LatinHypercube(p, rng=seed).random(n)


def wave(u):
    return np.sin(3 * u[:, :1] + 2 * GRID) * u[:, 1:2] + u[:, 2:3] * GRID


def error(emulator, function, p):
    design = 0.02 + 0.96 * box(300, p, seed=9)
    true = function(design)
    return np.sqrt(np.mean(((emulator.predict(design).mean - true) / true.std(axis=0)) ** 2))


def test_a_constant_output_is_exact_and_leaves_the_other_alone():
    x, new = np.linspace(0, 6, 15), np.linspace(0.1, 5.9, 40)
    both = jf.emulate(jf.Runs(x, np.column_stack([np.sin(x), 7 + 0 * x]))).predict(new)
    alone = jf.emulate(jf.Runs(x, np.sin(x))).predict(new)
    assert (both.mean[:, 1] == 7).all() and (both.sd[:, 1] == 0).all()
    assert both.mean[:, 0] == pytest.approx(alone.mean[:, 0], abs=1e-9)
    assert both.sd[:, 0] == pytest.approx(alone.sd[:, 0], rel=1e-3)
    assert both.mean[:, 0] == pytest.approx(np.sin(new), abs=1e-3)
    assert (jf.emulate(jf.Runs(x, 7 + 0 * x)).predict(new).mean == 7).all()


@pytest.mark.parametrize("apart", [0, 1e-12])
@pytest.mark.parametrize("noise", [0, 0.1])
def test_repeated_runs_are_merged_and_their_scatter_is_noise(apart, noise):
    x = np.linspace(0, 6, 15).repeat(4) + apart * np.tile(np.arange(4), 15)
    y = np.sin(x) + noise * np.random.default_rng(0).standard_normal(60)
    found = jf.emulate(jf.Runs(x, y)).predict(x)
    assert (np.abs(found.mean[:, 0] - np.sin(x)) < 4 * found.sd[:, 0] + 1e-9).all()
    assert noise / 5 < found.sd.mean() < 0.8 * noise + 1e-4


@pytest.mark.parametrize("function", [np.sin, lambda t: np.exp(np.sin(t) + t)])
def test_outputs_in_other_units_follow_the_same_maps(function):
    x = np.linspace(0, 6, 9)
    y = function(x)
    outputs = np.column_stack([y, 1e9 * y + 1e12, 1e-20 * y, 3 - 2 * y])
    found = jf.emulate(jf.Runs(x, outputs)).predict(np.linspace(0.2, 5.8, 11))
    mean, sd = found.mean[:, :1], found.sd[:, :1]
    undone = (found.mean - [0, 1e12, 0, 3]) / [1, 1e9, 1e-20, -2]
    assert undone == pytest.approx(mean.repeat(4, axis=1), rel=1e-7, abs=1e-7)
    assert found.sd / [1, 1e9, 1e-20, 2] == pytest.approx(sd.repeat(4, axis=1), rel=1e-4)


@pytest.mark.parametrize("transform", ["none", "sqrt", "log"])
def test_a_point_is_the_same_alone_and_in_a_batch_and_its_moments_agree(transform):
    design, new = box(25, 3), box(1001, 3, seed=1)
    emulator = jf.emulate(jf.Runs(design, -np.exp(wave(design))), transform=transform)
    many, one = emulator.predict(new), emulator.predict(new[500])
    assert one.mean[0] == pytest.approx(many.mean[500], rel=1e-8)
    # A variance is a difference of terms of the size of the prior's, and is rounded as they are.
    assert one.sd[0] ** 2 == pytest.approx(many.sd[500] ** 2, rel=1e-4, abs=1e-11)
    assert many.sd**2 == pytest.approx(np.diagonal(many.cov, axis1=1, axis2=2), rel=1e-9)
    draws, (low, high) = one.sample(20_000, seed=1)[:, 0], one.interval(0.9)
    assert (np.abs(np.cov(draws.T) - one.cov[0]) < 0.05 * one.sd.T * one.sd).all()  # 5 errors
    assert ((low < draws) & (draws < high)).mean() == pytest.approx(0.9, abs=0.01)


def test_leaving_the_runs_is_said_and_widens_the_errors(decay):
    inside, outside = decay.emulator.predict([1, 1]), decay.emulator.predict([[1, 1], [1, 3]])
    assert not inside.warnings and list(outside.outside) == [False, True]
    assert "time is outside" in outside.warnings[0]
    assert outside.sd[1].mean() > 10 * inside.sd.mean()


def test_a_hole_in_the_design_is_outside_too():
    design = box(300, 2)
    design = design[design.min(axis=1) < 0.4]
    found = jf.emulate(jf.Runs(design, design.sum(axis=1))).predict([[0.9, 0.9], [0.2, 0.9]])
    assert list(found.outside) == [True, False] and "no runs near" in found.warnings[0]


def test_the_covariance_holds_what_discarded_components_leave_out():
    design, new = box(100, 3), box(400, 3, seed=1)
    found = jf.emulate(jf.Runs(design, wave(design)), components=1).predict(new)
    actual = np.cov((found.mean - wave(new)).T)
    assert actual.trace() > 0.1
    assert np.linalg.norm(found.cov.mean(axis=0) - actual) < 0.4 * np.linalg.norm(actual)


def test_failed_outputs_cost_little_and_a_lost_output_is_nan():
    design = box(80, 3)
    outputs = wave(design)
    outputs[np.random.default_rng(0).random(outputs.shape) < 0.15] = np.nan
    outputs[:3] = np.nan
    emulator = jf.emulate(jf.Runs(design, np.column_stack([outputs, np.full(80, np.nan)])))
    assert np.isnan(emulator.predict(design).sd[:, -1]).all()
    assert "Too few runs gave output 20" in emulator.warnings[0]
    assert error(emulator.without(20), wave, 3) < 1e-3


def test_an_extreme_run_does_not_fill_its_gaps_far_beyond_all_values():
    rng, x = np.random.default_rng(0), box(100, 2)
    z = rng.standard_normal((100, 1)) + 0.2 * rng.standard_normal((100, 12))
    z[0, 0], z[0, 1:] = np.nan, 30
    others = OtherRuns(x, Hyperparameters(np.ones(2), 0.01, 1), np.zeros(100))
    assert 0 < fill_gaps(z, others, 4)[0][0, 0] < 2 * np.nanmax(z[:, 0])


def test_garbage_is_set_aside_and_named():
    design = box(60, 3)
    outputs = wave(design)
    outputs[3, 5], outputs[7] = 1e30, -999
    emulator = jf.emulate(jf.Runs(design, outputs))
    assert error(emulator, wave, 3) < 1e-3 and "rows 3, 7 " in emulator.warnings[0]


def test_next_to_a_run_that_was_set_aside_the_errors_reach_its_values(spike):
    emulator, centre = spike.emulator, spike.centre
    assert "rows 0 " in emulator.warnings[0]
    near = centre + np.array([[0, 0], [0.004, 0], [0, -0.01]])
    found, true = emulator.predict(near), spike.outputs(near)
    low, high = found.interval(0.95)
    assert ((low < true) & (true < high))[:, 0].all() and "rows 0 " in found.warnings[0]
    assert found.sd**2 == pytest.approx(np.diagonal(found.cov, axis1=1, axis2=2))
    assert found.sample(4000, seed=1).std(axis=0)[:, 0] == pytest.approx(found.sd[:, 0], rel=0.06)
    assert found.sd[:, 1:].max() < 0.01 and not emulator.without(0).predict(near).warnings
    assert (emulator.predict(box(500, 2, seed=3)).sd[:, 0] < 0.01).mean() > 0.85


def test_a_prediction_is_saved_whole(spike, tmp_path):
    before = spike.emulator.predict([spike.centre + 0.004, [0.8, 0.2], [3, 3]])
    before.save(tmp_path / "prediction.nc")
    after = jf.load(tmp_path / "prediction.nc")
    for name in "mean", "sd", "cov", "outside":
        assert np.array_equal(getattr(before, name), getattr(after, name))
    assert np.array_equal(before.sample(3, seed=1), after.sample(3, seed=1))
    assert after.warnings and after.warnings == before.warnings and str(after) == str(before)


def test_a_power_law_along_a_slanting_direction_is_found():
    def function(u):
        return np.arctan(2 * np.log((0.2 + u[:, :1]) / (0.3 + u[:, 1:2]) * (0.5 + u[:, 2:3])))

    design = box(200, 4)
    assert error(jf.emulate(jf.Runs(design, function(design))), function, 4) < 1e-3


def test_stated_errors_weigh_the_runs():
    design, rng = box(120, 3), np.random.default_rng(0)
    sd = np.where(np.arange(120) % 2, 0.01, 0.5)[:, None].repeat(20, axis=1)
    outputs = wave(design) + sd * rng.standard_normal(sd.shape)
    stated, unstated = (jf.emulate(jf.Runs(design, outputs, sd=s)) for s in (sd, None))
    assert error(stated, wave, 3) < 0.25 * error(unstated, wave, 3)


def test_one_fast_input_among_many_is_found():
    def function(u):
        return np.sin(30 * u[:, :1]) + u[:, 1:2]

    design = box(150, 8)
    assert error(jf.emulate(jf.Runs(design, function(design))), function, 8) < 0.01


def test_noise_alone_is_called_that():
    outputs = np.random.default_rng(0).standard_normal((100, 3))
    emulator = jf.emulate(jf.Runs(box(100, 2), outputs))
    assert "No output could be predicted" in emulator.warnings[0]
    assert emulator.predict([0.5, 0.5]).sd == pytest.approx(1, abs=0.3)


def test_between_the_points_of_a_grid(decay):
    x, theta = np.array([0.03, 0.5, 1.234, 1.234]), [[1.1, 0.8]]
    found = decay.emulator.predict(theta, x=x)
    assert (np.abs(found.mean - decay.outputs(theta, x)) < 4 * found.sd).all()
    assert found.sd.max() < 1e-3
    assert found.mean[0, 1] == pytest.approx(decay.emulator.predict(theta).mean[0, 5])
    assert found.cov[0, 2, 3] == pytest.approx(found.cov[0, 2, 2], rel=1e-9, abs=0)


def test_a_grid_of_two_named_columns():
    a, b = (axis.ravel() for axis in np.meshgrid(np.linspace(0, 1, 8), np.linspace(1, 3, 7)))
    design = box(25, 2)
    outputs = np.exp(design[:, :1] * a + design[:, 1:] * np.sin(b))
    emulator = jf.emulate(jf.Runs(design, outputs, x={"a": a, "b": b}))
    found = emulator.predict([0.5, 0.4], x={"b": [1.9], "a": [0.33]})
    assert abs(found.mean.item() - np.exp(0.165 + 0.4 * np.sin(1.9))) < 4 * found.sd.item() < 0.02


def test_an_emulator_is_saved_whole(decay, tmp_path):
    decay.emulator.save(tmp_path / "emulator.nc")
    before = decay.emulator.predict({"time": [0.7, 1.5], "size": 1})
    for copy in jf.load(tmp_path / "emulator.nc"), pickle.loads(pickle.dumps(decay.emulator)):
        after = copy.predict([[1, 0.7], [1, 1.5]])
        assert np.array_equal(before.mean, after.mean) and np.array_equal(before.cov, after.cov)
        assert str(copy) == str(decay.emulator)


@pytest.mark.parametrize("rough", [False, True])
def test_quality_holds_at_the_switch_to_an_approximation(rough, monkeypatch, tmp_path):
    def function(u):
        return np.abs(np.sin(7 * u[:, :1] * u[:, 1:])) if rough else np.sin(5 * u[:, :1] * u[:, 1:])

    design = box(201, 2)
    runs = jf.Runs(design, function(design))
    exact = error(jf.emulate(runs), function, 2)
    monkeypatch.setattr(large, "MOST_EXACT", 200)
    approximate = jf.emulate(runs)
    assert not isinstance(approximate.response.scores.processes[0], large.Process)
    assert error(approximate, function, 2) < 1.3 * exact
    approximate.save(tmp_path / "large.nc")
    monkeypatch.delattr(large.InducedProcess, "_summarised")  # loading makes no pass over the runs
    assert error(jf.load(tmp_path / "large.nc"), function, 2) == error(approximate, function, 2)


def test_a_kernel_of_low_rank_keeps_its_inducing_points_past_the_switch():
    emulator = jf.emulate(smooth_runs("piston", 2001, 12, seed=6))
    assert all(
        isinstance(p, large.InducedProcess | large.Mean) for p in emulator.response.scores.processes
    )


def test_intervals_cover_new_runs_of_smooth_functions():
    found = [
        jf.emulate(smooth_runs(name, 100, 12, seed=1)).validate(smooth_runs(name, 400, 12, seed=2))
        for name in SMOOTH
    ]
    assert max(validation.nrmse for validation in found) < 0.02
    assert 0.92 < np.mean([validation.coverage for validation in found]) < 0.99
    assert 0.6 < np.mean([validation.coverage_at(0.68) for validation in found]) < 0.9


@pytest.mark.parametrize(
    ("name", "best_peer"),
    [("jetscape", 0.336), ("vah", 0.300), pytest.param("fayans", 0.257, marks=pytest.mark.slow)],
)
def test_real_runs_are_emulated_better_than_by_the_peers(outside, name, best_peer):
    split = Split.of(name, 0)
    found = jf.emulate(split.train, seed=1).validate(split.test)
    assert found.nrmse < 0.93 * best_peer and 0.91 < found.coverage < 0.98


def test_variances_that_follow_a_gauge_match_the_exact_ones_even_far_outside(monkeypatch):
    rng = np.random.default_rng(0)
    design, mixing = box(300, 12), rng.normal(size=(12, 5)) / 3
    runs = jf.Runs(design, np.sin(design @ mixing) + rng.normal(0, 0.05, (300, 5)))
    gauged = jf.emulate(runs)
    assert gauged.response.scores.edge is not None
    monkeypatch.setattr(scores, "AFFORDABLE", np.inf)
    exact, offsets = jf.emulate(runs), rng.random((200, 12)) - 0.5
    for reach, tolerance in (1, 0.1), (2, 0.7), (30, 0.3):
        found, expected = (e.predict(0.5 + reach * offsets).sd for e in (gauged, exact))
        assert abs(np.log(found / expected).mean()) < tolerance


def test_intervals_hold_with_half_of_the_outputs_failed_and_no_cliff_is_seen():
    found = []
    for seed in range(3):
        design, new = box(120, 3, seed), 0.02 + 0.96 * box(300, 3, seed=9)
        outputs = np.where(
            np.random.default_rng(seed).random((120, 20)) < 0.5, np.nan, wave(design)
        )
        emulator = jf.emulate(jf.Runs(design, outputs))
        found.append(emulator.validate(jf.Runs(new, wave(new))).coverage)
        assert emulator.predict(new).outside.mean() < 0.02
    assert np.mean(found) > 0.92


@pytest.mark.parametrize("slant", [0, 1])
def test_an_output_that_always_fails_in_a_region_is_flagged_there(slant):
    design = box(100, 3)
    outputs, height = wave(design), (design[:, 0] + slant * design[:, 1]) / (1 + slant)
    outputs[np.ix_(height > 0.6, GRID > 0.7)] = np.nan
    emulator = jf.emulate(jf.Runs(design, outputs, ["a", "b", "c"], x=GRID))
    found = emulator.predict([[0.3, 0.4, 0.5], [0.85, 0.85, 0.5]])
    assert found.outside.tolist() == [False, True] and "every run there failed" in found.warnings[0]
    assert not emulator.predict([0.85, 0.85, 0.5], x=[0.11, 0.5]).warnings

    model = jf.Model(emulator, {"a": 0.85, "b": 0.85, "c": jf.Uniform(0.1, 0.9)})
    y = wave(np.array([[0.85, 0.85, 0.5]]))[0]
    whole, early = (jf.fit(model, jf.Data(GRID[:k], y[:k], 0.1), seed=1) for k in (20, 10))
    assert early.reliable and not whole.reliable


def test_a_product_of_powers_with_a_slanting_remainder_needs_only_one_kernel():
    def function(theta):
        a, b, c, d = theta.T[:, :, None]
        return a**1.5 * b**-0.7 * d**0.3 / (1 + (0.5 + GRID) * b * c / a)

    design, new = 1 + 3 * box(160, 4), 1.05 + 2.9 * box(300, 4, seed=9)
    runs, unseen = jf.Runs(design, function(design), x=GRID), jf.Runs(new, function(new), x=GRID)
    quick, long = jf.emulate(runs), jf.emulate(runs, tolerance=1e-9)
    assert len(quick.response.scores.processes) == 1 < len(long.response.scores.processes)
    found = [emulator.validate(unseen) for emulator in (quick, long)]
    misses = [np.median(np.abs(one.predicted / one.true - 1)) for one in found]
    assert found[0].nrmse < 3e-4 and misses[1] < misses[0] / 3
    assert min(one.coverage for one in found) > 0.9  # even where the errors near rounding


def test_one_hard_output_among_many_easy_ones_is_searched_for_as_long_as_alone():
    def function(u):
        hard = np.sin(4 * u[:, :1]) * np.cos(3 * u[:, 1:2]) + np.exp(2 * u[:, 2:3] * u[:, 3:4])
        return np.hstack([hard - 3, (u - 0.5) @ np.cos(np.arange(1200.0) ** 2).reshape(4, 300)])

    design, new = box(200, 4), box(500, 4, seed=9)
    runs, unseen = jf.Runs(design, function(design)), jf.Runs(new, function(new))
    among, alone = jf.emulate(runs), jf.emulate(runs.select(np.arange(1)))
    found = among.validate(unseen).nrmse_by_output[0]
    assert found < 3 * alone.validate(unseen.select(np.arange(1))).nrmse


def test_a_steep_corner_is_found_though_a_polynomial_points_elsewhere():
    def function(u):
        return (u[:, :1] * u[:, 1:2]) ** 8 - 0.01 * u[:, 2:3]

    designs = [box(100, 4, seed) for seed in range(3)]
    errors = [error(jf.emulate(jf.Runs(u, function(u))), function, 4) for u in designs]
    assert np.median(errors) < 0.05


def test_an_island_of_failed_outputs_is_flagged_and_scattered_failures_are_not():
    design, new = box(150, 2), box(400, 2, seed=9)
    outputs = wave(np.column_stack([design, design[:, 0]]))
    outputs[np.hypot(*(design - 0.5).T) < 0.22, 3] = np.nan
    outputs[:, 10:][np.random.default_rng(0).random((150, 10)) < 0.15] = np.nan
    emulator = jf.emulate(jf.Runs(design, outputs, x=GRID))
    found = emulator.predict([[0.5, 0.5], [0.15, 0.8]])
    assert found.outside.tolist() == [True, False] and "every run there failed" in found.warnings[0]
    assert emulator.predict(new, x=GRID[5:]).outside.mean() < 0.02


def test_x_is_converted_to_the_unit_of_the_runs_grid(decay):
    units, runs = pytest.importorskip("astropy.units"), decay.runs
    emulator = jf.emulate(jf.Runs(runs.design, runs.outputs, runs.names, x=runs.x * units.ms))
    x, theta = np.array([0.3, 0.75, 2.0]), [1.2, 0.9]
    expected = emulator.predict(theta, x=x).mean
    assert emulator.predict(theta, x=x / 1000 * units.s).mean == pytest.approx(expected)
    data = jf.Data(x / 1000 * units.s, expected[0], sigma=0.01)
    fit = jf.fit(jf.Model(emulator.without(1), decay.priors), data, seed=1)
    assert np.mean(fit.samples["time"]) == pytest.approx(0.9, abs=0.03)
    with pytest.raises(jf.DataError, match="does not convert"):
        emulator.predict(theta, x=x * units.m)


@pytest.mark.parametrize("power", [1, 2])
def test_a_signal_whose_strength_starts_at_zero_is_emulated_down_to_zero(power):
    def function(theta):
        strength, time, size = theta.T[:, :, None]
        return strength**power * size * np.exp(-GRID / time)

    for seed in range(6):
        design = box(40, 3, seed) * [1, 1.5, 1.5] + [0, 0.5, 0.5]
        found = jf.emulate(jf.Runs(design, function(design), x=GRID)).predict([0, 1, 1])
        assert found.outside[0] or (np.abs(found.mean) < 6 * found.sd).all()


def test_huge_outputs_are_emulated_as_their_logarithms():
    def function(u):
        return np.exp(wave(u))

    design = box(80, 3)
    emulator = jf.emulate(jf.Runs(design, 1e200 * function(design)), transform="log")
    assert emulator.predict([0.5] * 3).mean / 1e200 == pytest.approx(
        function(np.full((1, 3), 0.5)), rel=1e-3
    )
