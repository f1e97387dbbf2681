import numpy as np
import pandas as pd
import pytest

import jeffreys as jf

DESIGN, OUTPUTS = np.split(np.random.default_rng(0).random((20, 8)), [3], axis=1)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"outputs": OUTPUTS.T}, "transpose the outputs"),
        ({"design": DESIGN.T}, "transpose the design"),
        ({"design": DESIGN.T, "outputs": OUTPUTS.T}, "transpose both"),
        ({"outputs": OUTPUTS[:19]}, "20 rows, but the outputs have 19"),
        ({"names": ["a", "b"]}, "there are 2 names"),
        ({"names": ["a", "b", "a"]}, "named 'a'"),
        ({"output_names": ["y"]}, "1 output names"),
        ({"x": [1, 2, 3]}, "3 points in x"),
        ({"sd": OUTPUTS.T}, "transpose it"),
        ({"sd": -1}, "zero or more"),
        ({"design": DESIGN * [1, np.nan, 1]}, "theta2 is nan in row 0"),
        ({"design": DESIGN[:4], "outputs": OUTPUTS[:4]}, "too few runs: 4 distinct"),
        ({"design": DESIGN[:2].repeat(10, axis=0)}, "too few runs: 2 distinct"),
        ({"outputs": OUTPUTS * np.nan}, "Every output"),
    ],
)
def test_bad_runs(arguments, said):
    with pytest.raises(jf.EmulatorError, match=said):
        jf.emulate(jf.Runs(**({"design": DESIGN, "outputs": OUTPUTS} | arguments)))


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"transform": "log"}, "output 0 is zero or changes sign"),
        ({"transform": "logs"}, "Did you mean 'log'"),
        ({"components": 0}, "whole number"),
        ({"tolerance": 0}, "tolerance"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_options(options, said):
    with pytest.raises(jf.JeffreysError, match=said):
        jf.emulate(jf.Runs(DESIGN, OUTPUTS - 0.5), **options)


@pytest.mark.parametrize(
    ("ask", "said"),
    [
        (lambda e: e.predict(np.ones((2, 5))), "transpose it"),
        (lambda e: e.predict({"size": 1, "tim": 1}), "no 'time'"),
        (lambda e: e.predict([1, np.nan]), "NaN"),
        (lambda e: e.predict([1, 1], x=[2.5]), "outside the grid"),
        (lambda e: e.predict([1, 1]).interval(95), "probability"),
        (lambda e: e.select([99]), "21 outputs"),
        (lambda e: e.without(slice(None)), "No output"),
        (lambda e: e.validate(folds=1), "from 2 to 50"),
        (lambda e: e.validate(jf.Runs(DESIGN, OUTPUTS)), "same names or x"),
    ],
)
def test_bad_questions(decay, ask, said):
    with pytest.raises(jf.JeffreysError, match=said):
        ask(decay.emulator)


def test_priors_and_data_that_do_not_match(decay):
    data = jf.Data(y=np.ones(21), sigma=1)
    misspelt = {"size": jf.Uniform(0, 1), "Time": jf.Uniform(0, 1)}
    with pytest.raises(jf.PriorError, match=r"'time' has no prior.*Did you mean 'Time'"):
        jf.fit(jf.Model(decay.emulator, misspelt), data)
    with pytest.raises(jf.EmulatorError, match="5 measurements for the emulator's 21 outputs"):
        jf.fit(jf.Model(decay.emulator, decay.priors), data.take(slice(5)))


def test_runs_in_different_orders_are_refused_or_else_suspected(decay):
    design, outputs = pd.DataFrame(decay.runs.design), pd.DataFrame(decay.runs.outputs)
    with pytest.raises(jf.EmulatorError, match="different orders"):
        jf.Runs(design, outputs[::-1])
    assert len(jf.Runs(design[::-1], outputs[::-1])) == len(design)
    mixed = jf.emulate(jf.Runs(decay.runs.design, decay.runs.outputs[::-1]))
    assert "same order" in mixed.warnings[0]


def test_held_out_runs_are_matched_by_name_and_x(decay):
    runs = decay.run(20, seed=5)
    turned = jf.Runs(runs.design[:, ::-1], runs.outputs[:, ::-1], runs.names[::-1], x=runs.x[::-1])
    assert decay.emulator.validate(turned).nrmse == pytest.approx(
        decay.emulator.validate(runs).nrmse
    )
    with pytest.raises(jf.EmulatorError, match="same names or x"):
        decay.emulator.validate(jf.Runs(runs.design, runs.outputs, runs.names, x=2 * runs.x))
