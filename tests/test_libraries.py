"""What our numbers assume of other libraries, beyond what the tests of results would show."""

import sys
from concurrent.futures import BrokenExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, special, stats

import jeffreys as jf

MATRIX = np.array([[4.0, 2, 1], [2, 3, 1], [1, 1, 2]])


def test_sobol_points_lie_on_a_grid_of_thirty_bits_and_repeat_with_their_seed():
    points = stats.qmc.Sobol(3, rng=1).random(64)
    assert not (points * 2**30 % 1).any()
    assert (stats.qmc.Sobol(3, rng=1).random(128)[:64] == points).all()


def test_lapack_zeroes_the_other_triangle_and_counts_pivots_from_one():
    lower, failed = linalg.lapack.dpotrf(MATRIX, lower=True)
    assert not failed and not np.triu(lower, 1).any()
    assert_allclose(linalg.lapack.dtrtri(lower, lower=True)[0] @ lower, np.eye(3), atol=1e-15)
    assert linalg.lapack.dpotrf(-MATRIX, lower=True)[1] > 0
    _, order, rank, _ = linalg.lapack.dpstrf(MATRIX, lower=True)
    assert (order.tolist(), rank) == ([1, 2, 3], 3)


def test_the_tails_of_special_functions_face_the_way_that_we_take_them_to():
    assert special.pdtr(2, 1.5) == pytest.approx(np.exp(-1.5) * (1 + 1.5 + 1.5**2 / 2))
    assert special.pdtrc(0, 1.5) == pytest.approx(1 - np.exp(-1.5))
    assert special.chdtrc(2, 3.0) == pytest.approx(np.exp(-1.5))
    assert special.chdtri(2, np.exp(-1.5)) == pytest.approx(3)
    assert special.stdtr(1, -1e10) == pytest.approx(1e-10 / np.pi, rel=1e-6, abs=0)


def test_voigt_takes_a_standard_deviation_and_a_half_width():
    model = jf.Model("voigt(x, sigma, gamma)")
    for sigma, gamma, limit in ((2, 0, stats.norm(0, 2)), (0, 2, stats.cauchy(0, 2))):
        profile = model.predictor.formula({"x": 1.0, "sigma": sigma, "gamma": gamma})
        assert profile == pytest.approx(limit.pdf(1))


def test_a_dead_loky_worker_is_a_broken_executor():
    from loky.process_executor import TerminatedWorkerError

    assert issubclass(TerminatedWorkerError, BrokenExecutor)


def test_draws_in_xarray_are_read_by_the_names_of_their_dimensions():
    xarray = pytest.importorskip("xarray")
    draws = np.random.default_rng(0).normal(size=(3, 2, 600))
    dataset = xarray.Dataset({"theta": (("element", "chain", "draw"), draws)})
    for source in (dataset, xarray.DataTree.from_dict({"posterior": dataset})):
        found = jf.evidence(source, lambda t: -0.5 * (t**2).sum(axis=1), vectorized=True, seed=1)
        assert found.samples["theta"].shape == (1200, 3)
        assert abs(found.log_z - 1.5 * np.log(2 * np.pi)) < 5 * found.log_z_error


@pytest.mark.parametrize(("package", "method"), [("xarray", "to_arviz"), ("getdist", "to_getdist")])
def test_a_missing_package_names_its_install_command(monkeypatch, package, method):
    fit = jf.fit(jf.Model("a", {"a": jf.Normal(0, 1)}), jf.Data(y=[0], sigma=1), seed=1)
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(jf.OptionError, match=f"pip install {package}"):
        getattr(fit, method)()
