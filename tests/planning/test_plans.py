"""A plan as a result, and the requests that are refused."""

import json

import numpy as np
import pytest
from matplotlib.figure import Figure

import jeffreys as jf

X = np.linspace(0, 1, 12)
LINE = jf.polynomial(1, jf.Normal(0, 1))
RIVALS = {"line": LINE, "$flat": jf.polynomial(0, jf.Normal(0, 1))}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"candidates": []}, "no candidates"),
        ({"candidates": None}, "no candidates"),
        ({"candidates": {"x": []}}, "no candidates"),
        ({"candidates": [0, np.nan]}, "row 1"),
        ({"between": (0, 1)}, "not both"),
        ({"candidates": None, "between": (1, 0)}, "low below high"),
        ({"sigma": 0}, "sigma is 0"),
        ({"sigma": -X}, "positive"),
        ({"sigma": [1, 2]}, "sigma"),
        ({"sigma": None}, "no errors"),
        ({"cov": -0.001 * np.ones((12, 12)), "sigma": 1}, "semi-definite"),
        ({"sigma_low": 0.1, "sigma": None}, "both"),
        ({"sigma_low": 0.1, "sigma_high": 0.2}, "one kind"),
        ({"sigma_low": 0, "sigma_high": 0.2, "sigma": None}, "sigma_low is 0"),
        ({"sigma_x": -1}, "sigma_x"),
        ({"detection_limit": np.nan}, "detection_limit"),
        ({"detection_limit": 2, "saturation": 1}, "below the saturation"),
        ({"detection_limit": 0, "cov": np.eye(12)}, "cannot be combined"),
        ({"saturation": 0, "source": LINE.replaced(noise="gaussian(normalisation=0.1)")}, "limits"),
        ({"cost": 0}, "cost is 0"),
        ({"cost": 2, "budget": 1.5}, "below the cheapest"),
        ({"budget": np.inf}, "budget"),
        ({"n": 0}, "whole number"),
        ({"n": 1.5}, "whole number"),
        ({"n": 13, "repeats": False}, "none can be repeated"),
        ({"parameters": "a2"}, "no free parameter 'a2'"),
        ({"parameters": []}, "one or more"),
        ({"reach": 0.9}, "error bars"),
        ({"reach": {"a0": -1}}, "error bars"),
        ({"sigam": 1}, "sigam"),
        ({"draws": 10}, "draws"),
        ({"source": RIVALS, "parameters": "a0"}, "one model"),
        ({"source": RIVALS, "reach": {"a0": 1}}, "chance"),
        ({"source": "a + b*x"}, "cannot start from a str"),
        ({"source": jf.Model("x")}, "no free parameter"),
        ({"source": jf.Model("sqrt(a - x)", {"a": jf.Uniform(0.5, 1)})}, "not defined"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(jf.JeffreysError, match=words):
        jf.design(**{"source": LINE, "candidates": X, "sigma": 0.1} | options)


def test_the_seed_fixes_the_plan():
    model = jf.Model("exp(-x/tau)", {"tau": jf.Uniform(0.1, 1)})
    first = jf.design(model, X, sigma=0.1, n=2, draws=1024)
    again = jf.design(model, X, sigma=0.1, n=2, draws=1024, seed=first.seed)
    assert first.to_dict() == again.to_dict()


@pytest.mark.parametrize(("source", "reach"), [(LINE, {"a1": 0.1}), (RIVALS, 0.3)])
def test_a_saved_plan_is_the_same(source, reach, tmp_path):
    plan = jf.design(source, X, sigma=0.1, cost=1 + X, budget=5, reach=reach, draws=1024, seed=1)
    plan.save(tmp_path / "plan.nc")
    loaded = jf.load(tmp_path / "plan.nc")
    assert str(loaded) == str(plan)
    assert json.dumps(loaded.to_dict(), allow_nan=False) == json.dumps(plan.to_dict())
    assert loaded.data(np.ones(len(plan.chosen))).x == pytest.approx(plan.x)


def test_plots():
    plan = jf.design(RIVALS, X, sigma=0.1, n=3, draws=1024, seed=1)
    above, below = plan.plot().axes
    assert below.lines[0].get_ydata() == pytest.approx(plan.gain)
    assert above.containers[0][0].get_xdata() == pytest.approx(np.unique(plan.x))
    figure = Figure()
    assert plan.plot(ax=figure.add_subplot()) is figure
    assert len(plan.plot_verdicts().axes[0].get_legend().texts) == 2


def test_candidates_with_named_columns():
    model = jf.Model("a*Z + b*N", {"a": jf.Normal(0, 1), "b": jf.Normal(0, 1)})
    plan = jf.design(model, {"Z": [1, 0, 1], "N": [0, 1, 0.1]}, sigma=0.1, n=2)
    assert plan.chosen[0] < 2 and 1 in plan.chosen and list(plan.x) == ["Z", "N"]
    assert plan.plot(x="N").axes[1].get_xlabel() == "N"


def test_further_columns_are_shown_and_kept():
    model = jf.Model("a*x*gain", {"a": jf.Normal(0, 1)})
    fit = jf.fit(model, jf.Data([1.0], [1.0], sigma=1, columns={"gain": [1]}), seed=1)
    table = {"x": [1, 1], "gain": [1, 3], "kind": ["low", "high"], "error": [0.1, 0.2]}
    plan = jf.design(fit, table, sigma="error")
    assert "high" in plan.to_csv() and plan.to_dict()["x"]["gain"] == [3]
    assert fit.update(plan.data([3.0])).laplace.errors == pytest.approx(plan.errors_after, 1e-3)


def test_counts_go_round_the_loop():
    model = jf.Model("r*exp(-x)", {"r": jf.Gamma(2, 1)}, jf.Poisson())
    fit = jf.fit(model, jf.Data([0.0], [3]), seed=1)
    plan = jf.design(fit, [0.0, 1.0], exposure=[2, 10], n=2, draws=2048, seed=1)
    assert plan.chosen.tolist() == [1, 1]
    updated = fit.update(plan.data([9, 11]), **plan.settings)
    assert updated.samples["r"].mean() == pytest.approx(25 / (2 + 20 / np.e), rel=0.02)
