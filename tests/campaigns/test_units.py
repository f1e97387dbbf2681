"""A simulator's astropy quantities are never taken as bare numbers."""

import numpy as np
import pytest

import jeffreys as jf

u = pytest.importorskip("astropy.units")

PRIORS = {"a": jf.Uniform(1, 2)}


def test_runs_in_different_units_are_put_in_the_first(tmp_path):
    def either(a):
        if a < 1.5:
            return {"length": [a, 2 * a] * u.km, "time": a * u.min, "count": a}
        return {"count": a, "time": 60 * a * u.s, "length": [1000 * a, 2000 * a] * u.m}

    jf.simulate(either, PRIORS, 8, store=tmp_path, seed=1)
    runs = jf.read_runs(tmp_path)
    a = runs.design[:, 0]
    length, time = (1, 1) if a[0] < 1.5 else (1000, 60)
    columns = dict(zip(runs.output_names, runs.outputs.T, strict=True))
    np.testing.assert_allclose(columns["length[1]"], 2 * a * length)
    np.testing.assert_allclose(columns["time"], a * time)
    np.testing.assert_array_equal(columns["count"], a)


def test_a_run_whose_unit_does_not_convert_has_failed():
    runs = jf.simulate(lambda a: a * (u.km if a < 1.5 else u.s), PRIORS, 8, seed=1)
    low = runs.design[:, 0] < 1.5
    np.testing.assert_array_equal(runs.failed, low != low[0])
    assert "does not convert" in runs.failures[0].reason


def lengths(a):
    return [a, 2 * a] * u.km


def test_data_in_another_unit_than_the_runs_are_refused(tmp_path):
    jf.emulate(jf.simulate(lengths, PRIORS, 8, seed=1)).select([1]).save(tmp_path / "e.nc")
    emulator = jf.load(tmp_path / "e.nc")
    fit = jf.fit(jf.Model(emulator, PRIORS), jf.Data(y=[3] * u.km, sigma=100 * u.m), seed=1)
    assert fit.samples["a"].mean() == pytest.approx(1.5, abs=0.01)
    for ask in (
        lambda: jf.fit(jf.Model(emulator, PRIORS), jf.Data(y=[3000] * u.m, sigma=100)),
        lambda: jf.history_match(emulator, PRIORS, jf.Data(y=[3000] * u.m, sigma=100)),
        lambda: jf.calibrate(lengths, PRIORS, jf.Data(y=[1500, 3000] * u.m, sigma=100), 12),
        lambda: emulator.validate(jf.Runs({"a": [1.2, 1.4]}, [2400, 2800] * u.m)),
    ):
        with pytest.raises(jf.EmulatorError, match="km"):
            ask()


def test_the_errors_of_runs_are_put_in_their_unit():
    runs = jf.Runs([1, 2], {"r": [1, 2] * u.km, "n": [3, 4]}, sd={"n": [1, 1], "r": [5, 6] * u.m})
    np.testing.assert_allclose(runs.sd, [[0.005, 1], [0.006, 1]])


def test_tables_of_runs_bring_the_units_in_their_headers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    a = np.linspace(1, 2, 8)
    for name, header, column in (("a", "a", a), ("r", "r [km]", 2 * a), ("sd", "r [m]", a)):
        np.savetxt(f"{name}.csv", column, header=header, comments="")
    section = {"design": "a.csv", "outputs": "r.csv", "sd": "sd.csv", "validation": False}
    for runs in (
        jf.run_study({"emulators": {"e": section}}).emulators["e"].runs,
        jf.Runs(jf.read_table("a.csv"), jf.read_table("r.csv"), sd=jf.read_table("sd.csv")),
    ):
        assert runs.units == ("km",)
        np.testing.assert_allclose(runs.sd[:, 0], a / 1000)


def test_plain_data_serve_for_outputs_in_percent():
    emulator = jf.emulate(jf.simulate(lambda a: a * u.percent, PRIORS, 8, seed=1))
    assert jf.history_match(emulator, PRIORS, jf.Data(y=[1.5], sigma=0.1), seed=1).share > 0.5
