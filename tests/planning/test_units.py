"""A column of errors among the candidates counts in the unit of y, however it is handed over."""

import numpy as np
import pytest

import jeffreys as jf

u = pytest.importorskip("astropy.units")

GAINS = 0.5 * np.log1p(0.5 * np.array([1, 2]) ** 2 / np.array([0.5, 0.25]) ** 2)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "data.csv").write_text("x,y [km],dy [km]\n1,1,1\n0,0,1\n")
    (tmp_path / "new.csv").write_text("x,error [m],share [%]\n1,500,5\n2,250,5\n")
    monkeypatch.chdir(tmp_path)


def from_python(candidates, sigma):
    data = jf.read_data("data.csv", x="x", y="y", sigma="dy")
    return jf.design(jf.fit(jf.Model("a*x", {"a": jf.Normal(0, 1)}), data), candidates, sigma)


def from_quantities(sigma):
    return from_python({"x": [1, 2], "error": [500, 250] * u.m, "share": 5 * u.percent}, sigma)


def from_a_table(sigma):
    return from_python(jf.read_table("new.csv"), sigma)


def from_a_study(sigma):
    study = {
        "data": {"file": "data.csv", "x": "x", "y": "y", "sigma": "dy"},
        "models": {"line": {"formula": "a*x", "priors": {"a": "normal(0, 1)"}}},
        "design": {"candidates": "new.csv", "sigma": sigma},
    }
    return jf.run_study(study).plan


@pytest.mark.parametrize("plan", [from_quantities, from_a_table, from_a_study])
def test_a_column_of_errors_is_converted_and_one_in_percent_refused(folder, plan):
    np.testing.assert_allclose(plan("error").gain, GAINS, rtol=1e-6)
    with pytest.raises(jf.JeffreysError, match="percent"):
        plan("share")
