"""Astropy's quantities and masks, and NumPy's times, never turn into the wrong plain numbers."""

import numpy as np
import pandas as pd
import pytest
from astropy import units as u
from astropy.table import MaskedColumn, QTable
from astropy.utils.masked import Masked
from numpy.testing import assert_allclose

import jeffreys as jf

X, Y = np.array([1.0, 2, 3]), np.array([10.0, -20, 30])
SLOPE = {"a": jf.Normal(0, 1e5)}


@pytest.mark.parametrize(
    ("y_unit", "error", "expected"),
    [
        (u.m, 5 * u.cm, 0.05),
        (u.m, 5 * u.percent, [0.5, 1, 1.5]),
        (1, 5 * u.percent, [0.5, 1, 1.5]),
        (u.percent, 5 * u.percent, 5),
        (u.ABmag, 50 * u.mmag, 0.05),
        (u.dex(u.kg), 0.1 * u.dex(u.g), 0.1),
        (u.deg_C, 2 * u.K, 2),
        (u.K, 2 * u.deg_C, 2),
        (u.m, 1 * u.imperial.ft, 0.3048),
    ],
)
def test_errors_convert_as_steps(y_unit, error, expected):
    expected = np.broadcast_to(expected, 3)
    assert_allclose(jf.Data(X, Y * y_unit, sigma=error).sigma, expected)
    if isinstance(error.unit, u.UnitBase):
        assert_allclose(jf.Data(X, Y * y_unit, cov=np.eye(3) * error**2).sigma, expected)


@pytest.mark.parametrize(("y_unit", "error_unit"), [(u.ABmag, u.Jy), (u.Jy, u.ABmag)])
def test_errors_do_not_cross_a_logarithm(y_unit, error_unit):
    with pytest.raises(jf.DataError, match="does not convert"):
        jf.Data(X, Y * y_unit, sigma=0.1 * error_unit)


@pytest.mark.parametrize(
    "masked", [Masked(X * u.cm, mask=[0, 0, 1]), MaskedColumn(X, mask=[0, 0, 1], unit="cm")]
)
def test_the_number_under_a_mask_is_never_used(masked):
    for arguments in ({"y": masked}, {"y": Y * u.m, "sigma": masked}, {"x": masked, "y": Y}):
        with pytest.raises(jf.DataError, match="nan in row 2"):
            jf.Data(**arguments)
    model = jf.Model(lambda x, a: Masked(a * x, mask=[0, 0, 1]), SLOPE)
    with pytest.raises(jf.ModelError, match="NaN"):
        jf.fit(model, jf.Data(X, Y, sigma=1))


@pytest.mark.parametrize(
    "data",
    [
        jf.Data(X * u.MeV, X, sigma=1e-6, x_name="E"),
        jf.Data({"E": X * u.MeV}, X, sigma=1e-6),
        jf.Data(y=X, sigma=1e-6, columns={"E": X * u.MeV}),
        jf.read_data({"E [MeV]": X, "Z": X, "y": X}, x=["E", "Z"], y="y", sigma=1e-6),
    ],
)
def test_new_points_are_put_in_the_units_of_the_data(data, tmp_path):
    jf.fit(jf.Model("a*E", SLOPE), data, seed=1).save(tmp_path / "fit.nc")
    fit, energy = jf.load(tmp_path / "fit.nc"), [500.0] * u.keV
    for points in ({"E": energy}, QTable({"E": energy}), jf.read_table({"E [keV]": [500]})):
        assert_allclose(fit.predict(points).mean, 0.5, atol=1e-5)
    with pytest.raises(jf.DataError, match="does not convert"):
        fit.predict({"E": [1] * u.s})


def test_more_data_in_another_unit_are_refused():
    first, more = (jf.Data({"E": X * unit}, Y, sigma=1) for unit in (u.MeV, u.keV))
    with pytest.raises(jf.DataError, match="in keV, the first in MeV"):
        first.joined(more)


@pytest.mark.parametrize(("returned", "y_unit"), [(u.km, u.m), (u.km / u.m, 1)])
def test_a_model_in_another_unit_than_y_is_refused(returned, y_unit):
    data = jf.Data(X, X * y_unit, sigma=1e-3)
    with pytest.raises(jf.ModelError, match="The model returns km"):
        jf.fit(jf.Model(lambda x, a: a * x * returned, SLOPE), data)
    mended = jf.Model(lambda x, a: (a * x * returned).to(data.y_unit or ""), SLOPE, linear="a")
    assert jf.fit(mended, data, seed=1).best.parameters["a"] == pytest.approx(1e-3)


def test_a_model_in_another_unit_is_refused_with_errors_in_x():
    data = jf.Data(X, X * u.m, sigma=1e-3, sigma_x=0.01)
    with pytest.raises(jf.ModelError, match="The model returns km"):
        jf.fit(jf.Model(lambda x, a: a * x * u.km, SLOPE), data)


@pytest.mark.parametrize("times", [pd.date_range("2020", periods=3), X.astype("m8[D]")])
def test_times_have_no_number_of_their_own(times):
    with pytest.raises(jf.DataError, match="dates or durations"):
        jf.Data(times, Y)
    assert jf.Data({"night": times, "z": X}, Y).inputs.column("night").dtype.kind == "U"
