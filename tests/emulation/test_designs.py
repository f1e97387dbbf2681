"""Designs in which a run left out is not like a new point: grids, scans and clumps."""

import itertools

import numpy as np
import pytest
from scipy.stats import qmc

import jeffreys as jf
from benchmarks.emulation.problems import SMOOTH
from jeffreys.emulation.families import Families
from jeffreys.emulation.levels import Levels, levels_of
from jeffreys.gp.large import InducedProcess

GRID = np.linspace(0.1, 1, 9)


def box(n, p, seed=0):
    return qmc.LatinHypercube(p, rng=seed).random(n)


def lattice(levels, p):
    return np.array(list(itertools.product(np.linspace(0, 1, levels), repeat=p)))


def scans(bases, p, seed=0):
    design = box(bases, p, seed).repeat(8, axis=0)
    design[:, 0] = np.random.default_rng(seed).random(len(design))
    return design


def runs_of(name, unit):
    """A smooth function of its first few arguments."""
    function, low, high = (np.array(v) if i else v for i, v in enumerate(SMOOTH[name]))
    unit = np.pad(unit, [(0, 0), (0, len(low) - 1 - unit.shape[1])], constant_values=0.5)
    design, x = qmc.scale(unit, low[:-1], high[:-1]), low[-1] + GRID * (high - low)[-1]
    return jf.Runs(design, function(*design.T[:, :, None], x), x=x)


def wave(u):
    return np.sin(3 * u[:, :1] + 2 * GRID) * np.exp(u[:, 1:2]) / (1 + 3 * u[:, 2:3] * u[:, -1:])


@pytest.mark.parametrize(("levels", "p"), [(3, 4), (4, 3), (6, 3)])
def test_intervals_hold_between_the_levels_of_a_grid(levels, p):
    for name in SMOOTH:
        emulator = jf.emulate(runs_of(name, lattice(levels, p)))
        found = emulator.validate(runs_of(name, box(300, p)))
        assert found.coverage > 0.9 and not found.stepped
        assert float(emulator.blocks()[1].rows[-1][1]) > found.nrmse / 3


def test_on_its_levels_a_grid_stays_sharp_and_validation_says_what_it_cannot_test(tmp_path):
    design = lattice(4, 3)
    emulator = jf.emulate(jf.Runs(design, wave(design), ["a", "b", "c"]))
    on, off = emulator.predict(design).sd, emulator.predict(box(100, 3)).sd
    assert on.mean() < 0.1 * off.mean() and "few values of a, b, c" in str(emulator)
    assert "a, b, c, so the error between" in " ".join(emulator.validate().warnings)
    emulator.save(tmp_path / "grid.nc")
    assert np.array_equal(jf.load(tmp_path / "grid.nc").predict(box(100, 3)).sd, off)


def test_the_error_between_levels_is_none_for_a_line_and_is_felt_for_a_wiggle():
    places, points = np.linspace(0, 1, 5), box(30, 2)

    def mean(u):
        return np.column_stack([u.sum(axis=1), np.sin(4 * np.pi * u[:, 0])])

    levels = Levels.of(0, places, points, mean)
    assert levels.variances[:, 0] == pytest.approx(0, abs=1e-20)
    assert (levels.variances[:, 1] > 0.5).all()
    assert not levels(np.column_stack([places, places])).any()


def test_levels_are_seen_through_rounding_and_not_in_an_even_design():
    design = box(200, 2)
    assert not levels_of(design, 200) and not levels_of(box(20_000, 2), 20_000)
    design[:, 1] = (3 * design[:, 1]).round() / 3 + 1e-5 * design[:, 0]
    assert levels_of(design, 200)[1] == pytest.approx(np.linspace(0, 1, 4), abs=1e-4)


def test_families_are_scans_and_clumps_but_not_grids_or_chance_neighbours():
    rng = np.random.default_rng(0)
    clumps = box(30, 5).repeat(5, axis=0) + 0.005 * rng.normal(size=(150, 5))
    for design, size in (scans(20, 4), 8), (clumps, 5):
        family = Families.of(design).numbers.reshape(-1, size)
        assert (family == family[:, :1]).all() and len(np.unique(family)) > 0.9 * len(family)
    assert Families.of(lattice(4, 3)) == Families.of(rng.random((300, 2))) == Families()


def test_scans_from_a_few_bases_do_not_flatter_the_stated_error():
    coverages, new = [], box(400, 4, seed=9)
    for seed in range(3):
        design = scans(30, 4, seed)
        emulator = jf.emulate(jf.Runs(design, wave(design)))
        found = emulator.validate(jf.Runs(new, wave(new)))
        assert np.sqrt(np.mean(emulator.response.errors**2)) > found.nrmse / 10
        coverages.append(found.coverage)
    assert emulator.validate().nrmse > found.nrmse / 3 and np.mean(coverages) > 0.9


def test_scans_are_left_out_whole_where_the_process_is_approximate():
    design = box(40, 4).repeat(20, axis=0)
    design[:, 0], new = np.tile(np.linspace(0, 1, 20), 40), box(400, 4, seed=9)
    emulator = jf.emulate(jf.Runs(design, wave(design)))
    assert any(
        isinstance(process, InducedProcess) for process in emulator.response.scores.processes
    )
    found = emulator.validate(jf.Runs(new, wave(new)))
    assert found.coverage > 0.85
    assert np.sqrt(np.mean(emulator.response.errors**2)) > found.nrmse / 10


@pytest.mark.parametrize("count", [10, 11])  # with the centre in each arm, and without
def test_varying_one_parameter_at_a_time_is_called_too_little(count):
    design = np.where(np.eye(3)[:, None], np.linspace(0, 1, count)[:, None], 0.5).reshape(-1, 3)
    emulator = jf.emulate(jf.Runs(design, wave(design)))
    assert "scans or clumps" in emulator.warnings[0]
    assert emulator.predict([[0.8, 0.2, 0.8], [0.33, 0.5, 0.5]]).outside.tolist() == [True, False]


def test_a_crowd_of_runs_does_not_narrow_the_intervals_of_the_rest():
    def function(u):
        return (1 + u[:, :1]) * np.sqrt((0.5 + u[:, 1:2]) ** 2 + u[:, 2:] + GRID)

    new, coverages = box(400, 3, seed=9), []
    for seed in range(4):
        design = np.vstack([box(40, 3, seed), 0.4 + 0.1 * box(150, 3, seed)])
        found = jf.emulate(jf.Runs(design, function(design))).validate(jf.Runs(new, function(new)))
        coverages.append(found.coverage)
    assert np.mean(coverages) > 0.87


def test_a_switch_is_predicted_sharply_at_its_two_values_and_not_between():
    design = box(80, 3)
    design[:, 2] = design[:, 2] > 0.5
    emulator = jf.emulate(jf.Runs(design, wave(design)))
    assert not emulator.warnings and emulator.response.errors.max() < 0.01
    on, off = emulator.predict([[0.4, 0.6, 1], [0.4, 0.6, 0.5]]).sd
    assert on.mean() < 0.01 * off.mean()
