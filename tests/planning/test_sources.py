"""Designs from emulators, mixtures, comparisons and joint fits."""

import numpy as np
import pytest

import jeffreys as jf

GRID = np.linspace(0, 1, 6)
PRIORS = {"a": jf.Uniform(-1, 1), "b": jf.Uniform(-1, 1)}


def simulator(x, a, b):
    return np.sin(a + x) + b * x**2


def emulated(**labels):
    design = np.random.default_rng(0).uniform(-1, 1, (60, 2))
    outputs = simulator(GRID, design[:, :1], design[:, 1:])
    return jf.Model(jf.emulate(jf.Runs(design, outputs, names=["a", "b"], **labels)), PRIORS)


def agree(one, other, rows=slice(None)):
    errors = np.hypot(one.gain_error[rows], other.gain_error)
    return (np.abs(one.gain[rows] - other.gain) < 4.5 * errors + 0.01).all()


def test_an_emulator_agrees_with_its_simulator_and_flags_what_is_beyond_it():
    x, options = [-0.5, 0.0, 0.5, 1.0, 2.0], {"sigma": 0.1, "draws": 4096, "seed": 1}
    plan = jf.design(emulated(x=GRID), x, n=2, **options)
    assert plan.flagged.tolist() == [0, 4] and np.isnan(plan.gain[[0, 4]]).all()
    assert "Outside the range" in plan.warnings[-1] and plan.chosen.tolist() == [1, 3]
    assert agree(plan, jf.design(jf.Model(simulator, PRIORS), x[1:4], **options), slice(1, 4))
    assert plan.plot().axes[1].get_legend()
    with pytest.raises(jf.OptionError, match="outside the range"):
        jf.design(emulated(x=GRID), [3.0], sigma=0.1)


@pytest.mark.parametrize("names", [None, list("uvwxyz")])
def test_a_calibration_offers_its_own_observables(names):
    y, options = simulator(GRID, 0.2, 0.3), {"parameters": "b", "draws": 4096, "seed": 1}
    fit = jf.fit(emulated(output_names=names), jf.Data(names, y, sigma=0.1), seed=1)
    direct = jf.fit(jf.Model(simulator, PRIORS), jf.Data(GRID, y, sigma=0.1), seed=1)
    plan = jf.design(fit, **options)
    assert plan.chosen.tolist() == [5] and agree(plan, jf.design(direct, **options))
    some = jf.design(fit, ["z", "u"] if names else [5, 0], **options)
    assert agree(plan, some, [5, 0])


def test_a_mixture_is_measured_where_its_theories_fail():
    theories = {
        "small": jf.Model("1 - x", discrepancy="0.01 + x^2"),
        "large": jf.Model("1 - x", discrepancy="0.01 + (1 - x)^2"),
    }
    mixed, x = jf.mix(theories, method="precision"), np.linspace(0, 1, 5)
    plan = jf.design(mixed, x, sigma=0.1, seed=1)
    variance = 1 / ((0.01 + x**2) ** -2 + (0.01 + (1 - x) ** 2) ** -2)
    assert (np.abs(plan.gain - 0.5 * np.log1p(variance / 0.01)) < 4.5 * plan.gain_error).all()
    assert plan.chosen.tolist() == [2]


@pytest.fixture(scope="module")
def ranking():
    models = {f"degree {k}": jf.polynomial(k, jf.Normal(0, 1)) for k in (1, 2)}
    return jf.compare(models, jf.Data([0, 0.2, 0.4], [0, 0.2, 0.4], sigma=0.1), seed=1)


def test_a_comparison_forecasts_the_evidence_that_updating_gives(ranking):
    plan = jf.design(ranking, between=(0, 2), n=4, seed=1)
    assert plan.x.max() == 2 and plan.probabilities == pytest.approx(ranking.probabilities)
    # With a line right, results on the present best line are about the most that it can hope for.
    updated = ranking.update(plan.data(ranking["degree 1"].predict(plan.x).mean))
    lead = plan.verdicts["degree 1"].lead
    assert updated.log_bayes_factor("degree 1", "degree 2") == pytest.approx(lead.max(), abs=0.15)


def test_a_comparison_that_is_decided_says_so_and_still_picks_a_test():
    rivals = {"flat": jf.polynomial(0, jf.Normal(0, 5)), "line": jf.polynomial(1, jf.Normal(0, 5))}
    decided = jf.compare(rivals, jf.Data([0, 1], [0, 5], sigma=0.01), seed=1)
    plan = jf.design(decided, [0.5, 1.0, 3.0], seed=1)
    assert plan.chosen.tolist() == [2] and plan.total_gain == 0 and "already" in plan.warnings[0]


def test_a_prediction_averaged_over_models(ranking):
    plan = jf.design(ranking, [0.2, 0.6, 1.0], prediction_at=1.5, seed=1)
    assert plan.chosen.tolist() == [2] and plan.gain[0] < 0.05
    assert plan.errors_now["prediction"] == pytest.approx(ranking.predict(1.5).sd[0], rel=0.08)


def test_a_joint_fit_knows_what_its_other_data_say():
    a, b = {"a": jf.Normal(0, 1)}, {"b": jf.Normal(0, 1)}
    models = {"one": jf.Model("a", a), "two": jf.Model("a + b*x", a | b)}
    data = {"one": jf.Data([0], [0.1], sigma=0.1), "two": jf.Data([0], [0.2], sigma=1)}
    plan = jf.design(jf.fit(models, data, seed=1), [0, 1], dataset="two")
    assert plan.gain == pytest.approx(0.5 * np.log1p(1 / 102 + np.array([0, 1])))


def test_a_derived_quantity_and_a_periodic_parameter():
    priors = {"A": jf.Uniform(0, 3), "p": jf.Uniform(0, 2 * np.pi, periodic=True)}
    model = jf.Model("A*cos(x + p)", priors, derived={"power": "A^2"})
    x = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    fit = jf.fit(model, jf.Data(x, np.cos(x), sigma=0.1), seed=1)
    power = jf.design(fit, x[:4], parameters="power", draws=4096, seed=1)
    phase = jf.design(fit, x[:4], parameters="p", n=4, draws=4096, seed=1)
    assert power.chosen.tolist() == [0] and phase.chosen.tolist() == [2] * 4
    assert phase.errors_now["p"] == pytest.approx(0.05, rel=0.06)
    assert phase.errors_after["p"] == pytest.approx(0.05 / np.sqrt(2), rel=0.06)
    assert abs(phase.total_gain - np.log(2) / 2) < 4.5 * phase.total_gain_error
