import numpy as np
import pytest
from scipy import special, stats

import jeffreys as jf
from benchmarks.mixing import problems
from jeffreys.fitting.options import Options
from jeffreys.mixing.members import Member
from jeffreys.mixing.switches import SWITCHES
from jeffreys.mixing.switching import LEAST_EFFECTIVE, by_switching
from jeffreys.mixing.task import Task

X = np.linspace(0, 1, 30)
WIGGLE = 0.05 * np.sqrt(2) * np.cos(50 * X)  # stands in for noise of 0.05


def test_two_series_with_a_probit_switch():
    data = problems.two_series_data()
    options = {"method": "probit", "priors": problems.SWITCH_PRIORS, "seed": 1}
    mixed = jf.mix(problems.two_series(), data, **options)
    assert mixed.log_z == pytest.approx(1.4365, abs=0.1)  # five times the default tolerance
    for name, (mean, sd) in {"b0": (4.87, 1.67), "b1": (-14.72, 3.90)}.items():
        assert mixed.samples[name].mean() == pytest.approx(mean, abs=5 * sd / np.sqrt(1000))
        assert mixed.samples[name].std() == pytest.approx(sd, rel=5 / np.sqrt(2000))
    ranking = jf.compare({"mixture": mixed.fit} | problems.two_series(), data)
    assert ranking.best == "mixture"


def test_constant_weights_on_the_means_carry_the_models_errors():
    models = {"a": jf.Model("x", discrepancy=0.1), "b": jf.Model("1 - x", discrepancy=0.3)}
    y = 0.7 * X + 0.3 * (1 - X) + WIGGLE
    mixed = jf.mix(models, jf.Data(X, y, sigma=0.05), method="constant", on="means", seed=1)
    w = (np.arange(2000)[:, None] + 0.5) / 2000
    own = (0.1 * w) ** 2 + (0.3 * (1 - w)) ** 2
    logs = stats.norm.logpdf(y, w * X + (1 - w) * (1 - X), np.sqrt(own + 0.05**2)).sum(axis=1)
    assert mixed.log_z == pytest.approx(special.logsumexp(logs) - np.log(2000), abs=0.1)
    assert mixed.weights([0.5])["a"] == pytest.approx(special.softmax(logs) @ w, abs=0.006)
    assert mixed.predict([0.5]).sd ** 2 == pytest.approx(special.softmax(logs) @ own, rel=0.03)


@pytest.mark.parametrize("family", ["logistic", "probit", "cosine"])
def test_three_models_each_get_their_region_far_from_the_origin(family):
    models = {str(level): jf.Model(str(level), discrepancy=0.02) for level in (0, 1, 2)}
    data = jf.Data(1000 + X, np.floor(2.99 * X) + WIGGLE, sigma=0.05)
    mixed = jf.mix(models, data, method=family, tolerance=0.1, seed=1)
    weights = np.array(list(mixed.weights([1000.05, 1000.5, 1000.95]).values()))
    np.testing.assert_allclose(weights.sum(axis=0), 1)
    assert (weights.diagonal() > 0.8).all()


def test_radial_weights_find_an_island_in_two_inputs():
    x = np.stack(np.meshgrid(*[np.linspace(-1, 1, 7)] * 2), axis=-1).reshape(-1, 2)
    models = {"in": jf.Model("1", discrepancy=0.1), "out": jf.Model("0", discrepancy=0.1)}
    data = jf.Data(x, np.hypot(*x.T) < 0.6, sigma=0.1)
    mixed = jf.mix(models, data, method="radial", tolerance=0.2, seed=1)
    inside = mixed.weights([[0, 0], [1, 1], [-1, 0.5]])["in"]
    assert inside[0] > 0.8 and inside[1:].max() < 0.2


def test_the_models_parameters_are_fitted_with_the_weights_under_names_of_their_own():
    level = jf.Model("a", {"a": jf.Normal("centre", 1), "centre": jf.Normal(0, 1)})
    models = {"left": level.replaced(priors={"a": jf.Uniform(-1, 0.5)}), "right": level}
    data = jf.Data(X, (X > 0.5) + WIGGLE, sigma=0.05)
    options = {"own_error": False, "tolerance": 0.1, "seed": 1}
    mixed = jf.mix(models, data, method="logistic", priors={"b1": -100, "b0": 50}, **options)
    assert mixed.samples.keys() == {"left_a", "right_a", "centre"}
    assert mixed.samples["right_a"].mean() == pytest.approx(data.y[15:].mean(), abs=0.003)
    assert mixed.predict([1.0]).sd == pytest.approx(0.05 / np.sqrt(15), rel=0.12)
    twins = {"one": level, "two": level}
    names = jf.mix(twins, data, method="constant", shared="centre", **options).samples.keys()
    assert names == {"weights", "one_a", "two_a", "centre"}


def test_counts_mix_on_their_own_densities():
    models = {rate: jf.Model(rate, noise=jf.Poisson()) for rate in ("2", "9")}
    y, w = np.array([1, 3, 10, 2, 8, 0]), (np.arange(1000)[:, None] + 0.5) / 1000
    mixed = jf.mix(models, jf.Data(np.arange(6), y), method="constant", seed=1)
    exact = (w * stats.poisson.pmf(y, 2) + (1 - w) * stats.poisson.pmf(y, 9)).prod(axis=1).mean()
    assert mixed.log_z == pytest.approx(np.log(exact), abs=0.1)
    assert not (mixed.predict([0], observed=True).samples % 1).any()


@pytest.mark.parametrize("family", SWITCHES)
def test_default_priors_favour_no_model_of_two(family):
    switch = SWITCHES[family](2, 50 + X[:, None])
    values = jf.Model("0", switch.priors()).prior.sample(4000, 0)
    first = special.softmax(switch.at(np.array([[50.0], [50.7]]))(values), axis=0)[0]
    np.testing.assert_allclose(first.mean(axis=0), 0.5, atol=5 * 0.5 / np.sqrt(4000))


@pytest.mark.parametrize("correlated", [False, True])
@pytest.mark.parametrize("outlier", [0, 1.5])
def test_a_fold_is_forecast_from_its_training_rows_alone(correlated, outlier):
    """The outlier is held out. It pulls the whole fit too far for reweighting to undo."""
    y, training = 0.7 * X + 0.3 * (1 - X) + WIGGLE + outlier * (X == 1), np.arange(30) % 5 < 4
    cov = 0.05**2 * (np.eye(30) + 0.3 * correlated * np.exp(-np.abs(X - X[:, None]) / 0.2))
    members = {"a": Member(jf.Model("x")), "b": Member(jf.Model("1 - x"))}
    data = jf.Data(X, y, cov=cov) if correlated else jf.Data(X, y, sigma=0.05)
    task = Task(members, data, data.inputs, ("x",), Options(seed=1), own_error=False)
    test = task.take(np.flatnonzero(~training))
    said = by_switching(task, "constant", "means").held_out(training, test)
    slope = 2 * X - 1
    pull = np.linalg.solve(cov[np.ix_(training, training)], slope[training])
    precision = pull @ slope[training]
    weight = pull @ (y - 1 + X)[training] / precision
    exact = (1 - X + weight * slope)[~training]
    np.testing.assert_allclose(said.mean, exact, atol=4 / np.sqrt(precision * LEAST_EFFECTIVE))
