"""One store serves a design and later calibrations, whatever else those fit."""

import numpy as np
import pytest

import jeffreys as jf
from jeffreys.campaigns import read_header
from jeffreys.priors import JointPrior

X = np.linspace(0, 1, 6)
PRIORS = {"a": jf.Uniform(0, 2), "b": jf.Normal(1, 0.5)}


def line(a, b):
    return a + b * X


@pytest.mark.parametrize("first", [True, False])
def test_a_calibration_with_a_noise_parameter_extends_a_design(tmp_path, first):
    made = jf.simulate(line, PRIORS, 8, store=tmp_path, design="lhs", seed=1)
    scatter = {"s": jf.LogUniform(0.01, 0.1)}
    priors = scatter | PRIORS if first else PRIORS | scatter
    data = jf.Data(X, line(1, 1) + 0.05 * np.cos(20 * X), sigma=0.05)
    fit = jf.calibrate(line, priors, data, 14, store=tmp_path, noise=jf.Gaussian(scatter="s"))
    np.testing.assert_array_equal(fit.runs.design[:8], made.design)
    assert len(fit.runs) > 8
    assert abs(fit.samples["b"].mean() - 1) < 3 * fit.samples["b"].std()
    assert len(jf.simulate(line, PRIORS, 20, store=tmp_path, design="lhs")) == 20


def test_a_store_keeps_its_priors_and_exports_every_digit(tmp_path):
    runs = jf.simulate(line, PRIORS, 4, store=tmp_path / "runs", x=X, seed=1)
    assert read_header(tmp_path / "runs")["written"] == {n: str(p) for n, p in PRIORS.items()}
    runs.to_csv(tmp_path / "runs.csv")
    table = np.loadtxt(tmp_path / "runs.csv", delimiter=",", skiprows=1)
    np.testing.assert_array_equal(table, np.hstack([runs.design, runs.outputs]))


def test_a_calibration_under_constraints_builds_on_a_design_and_leaves_it_usable(tmp_path):
    made = jf.simulate(line, PRIORS, 8, store=tmp_path, seed=1)
    data = jf.Data(X, line(1.5, 1), sigma=0.05)
    fit = jf.calibrate(line, JointPrior(PRIORS, "a > b"), data, 12, store=tmp_path)
    np.testing.assert_array_equal(fit.runs.design[:8], made.design)
    np.testing.assert_array_equal(jf.simulate(line, PRIORS, 8, store=tmp_path).design, made.design)
