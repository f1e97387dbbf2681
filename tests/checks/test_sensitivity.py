"""Evidences and intervals under other priors, against closed forms."""

import numpy as np
import pytest
from scipy import stats

import jeffreys as jf
from jeffreys.fitting.checks import scanning


def level(x, w):
    return w + 0 * x


def measured(y, sigma=1):
    return jf.Data([0.0], [y], sigma=sigma)


def against_null(prior, y, predictor="w"):
    return jf.compare(
        {"null": jf.Model("0"), "free": jf.Model(predictor, {"w": prior})}, measured(y), seed=1
    )


@pytest.mark.parametrize("predictor", ["w", level])
def test_a_normal_prior(predictor):
    fit = jf.fit(jf.Model(predictor, {"w": jf.Normal(0, 1)}), measured(2), seed=1)
    found = fit.prior_sensitivity()
    for factor, trial in found.scans["w"].items():
        exact = stats.norm(0, np.hypot(1, factor)).logpdf(2)
        assert trial.log_z == pytest.approx(exact, abs=4 * trial.log_z_error + 1e-9)
        share = factor**2 / (1 + factor**2)
        wanted = 2 * share + np.sqrt(share) * np.array([-1, 0, 1])
        assert trial.intervals["w"] == pytest.approx(wanted, abs=4 * 1.5 * np.sqrt(share / 500))
    methods = [trial.method for trial in found.scans["w"].values()]
    assert methods[-1] == "refitted"
    assert ("reweighted" in methods) == (predictor is level)
    assert "shapes the result" in found.warnings[0]


def test_a_wider_prior_finds_a_peak_that_no_draw_has_seen():
    def log_likelihood(points):
        return np.logaddexp(*(stats.norm(m, 0.1).logpdf(points[:, 0]) + m for m in (0, 5)))

    fit = jf.infer(log_likelihood, {"t": jf.Uniform(-1, 1)}, vectorized=True, seed=1)
    trial = fit.prior_sensitivity("t", [10]).scans["t"][10]
    assert trial.log_z == pytest.approx(np.log((1 + np.exp(5)) / 20), abs=4 * trial.log_z_error)


def test_a_constraint_is_renormalised_at_each_width():
    model = jf.Model(level, {"w": jf.Normal(0, 3)}, constraints=["w > 1"])
    scan = jf.fit(model, measured(2), seed=1).prior_sensitivity("w", [0.5, 3]).scans["w"]
    for factor, trial in scan.items():
        share = (3 * factor) ** 2 / (1 + (3 * factor) ** 2)
        kept = stats.norm(2 * share, share**0.5).sf(1) / stats.norm(0, 3 * factor).sf(1)
        exact = stats.norm(0, np.hypot(1, 3 * factor)).logpdf(2) + np.log(kept)
        assert trial.log_z == pytest.approx(exact, abs=4 * trial.log_z_error)


def test_lindleys_paradox():
    ranking = against_null(jf.Normal(0, 30), 3)
    found = ranking.prior_sensitivity()
    for factor, standing in found.scans["w"].items():
        exact = 0.5 * np.log1p((30 * factor) ** 2) - 4.5 / (1 + (30 * factor) ** -2)
        assert standing.log_bayes_factor("null", "free")[0] == pytest.approx(exact)
    assert not found.robust
    assert found.scans["w"][10].verdict == "weak for null"
    assert "w 10 times as wide, the evidence would be weak for null" in str(ranking)


@pytest.mark.parametrize("predictor", ["w", level])
@pytest.mark.parametrize(
    ("prior", "y", "sensitive"),
    [
        (jf.Normal(0, 50), 30, False),
        (jf.Normal(0, 5), 5, True),  # only when narrower
        (jf.Normal(0, 0.01), 1, False),  # the data cannot tell at any of these widths
        (jf.Normal(0, 1), 0, True),
        (jf.Uniform(-100, 100), 30, False),  # narrower walls would only cut off the answer
        (jf.Uniform(-100, 100), 4.5, True),
        (jf.HalfNormal(20), 4, True),
    ],
)
def test_a_comparison_says_so_by_itself(prior, y, sensitive, predictor):
    warnings = against_null(prior, y, predictor).warnings
    assert any("sensitive to a prior" in warning for warning in warnings) == sensitive


def test_the_glance_calls_no_model():
    calls = []

    def counted(x, w):
        calls.append(w)
        return w + 0 * x

    ranking = against_null(jf.Normal(0, 30), 2.5, counted)
    made = len(calls)
    assert len(ranking.warnings) == 2
    assert len(calls) == made


def test_a_prior_that_both_models_share_cancels():
    x = np.linspace(-1, 1, 20)
    priors = {"a": jf.Normal(0, 50)}
    models = {"flat": jf.Model("a", priors), "slope": jf.Model("a + 0.5*x", priors)}
    ranking = jf.compare(models, jf.Data(x, 1 + 0.75 * x, sigma=1), seed=1)
    assert "weak" in ranking.verdict
    assert not ranking.warnings
    assert ranking.prior_sensitivity().robust


def test_a_probability_is_never_widened_past_its_walls():
    noise = jf.Binomial(trials=200)
    models = {"A": jf.Model("0.5", noise=noise), "B": jf.Model("p", {"p": jf.Uniform(0, 1)}, noise)}
    found = jf.compare(models, jf.Data(y=[115]), seed=1).prior_sensitivity()
    trial = found.models["B"].scans["p"][0.3]
    exact = np.log(np.diff(stats.beta(116, 86).cdf([0.35, 0.65]))[0] / 201 / 0.3)
    assert trial.log_z == pytest.approx(exact, abs=4 * trial.log_z_error)
    assert max(found.scans["p"]) == 1
    assert "not tried at ×3, ×10" in str(found)


def test_a_prior_of_the_third_model_shows_in_that_models_column():
    x = np.linspace(-1, 1, 20)
    data = jf.Data(x, np.ones(20), sigma=0.1)
    models = {f"degree {k}": jf.polynomial(k, jf.Normal(0, 5)) for k in range(3)}
    scan = jf.compare(models, data, seed=1).prior_sensitivity("a2", factors=[10])
    assert "ln B over degree 2" in str(scan)
    fitted, wider = scan.plot().axes[0].lines[0].get_ydata()
    assert wider - fitted == pytest.approx(np.log(10), abs=0.01)


def count_refits(monkeypatch):
    refits, solve = [], scanning.solve
    monkeypatch.setattr(scanning, "solve", lambda *given: refits.append(0) or solve(*given))
    return refits


def test_a_quick_scan_shares_one_refit_and_passes_over_cuts(monkeypatch):
    model = jf.Model(lambda x, a, b: a + b * x, dict.fromkeys("ab", jf.Uniform(0, 4)))
    fit = jf.fit(model, jf.Data([-1.0, 1.0], [0.0, 4.0], sigma=0.1), seed=1)
    refits = count_refits(monkeypatch)
    found = fit.prior_sensitivity(["a", "b"], quick=True)
    assert len(refits) == 1
    for scan in found.scans.values():
        assert list(scan) == [1, 3, 10]
        for factor, trial in scan.items():
            assert trial.log_z == pytest.approx(-np.log(32 * factor), abs=4 * trial.log_z_error)


def test_a_quick_scan_does_not_lean_on_a_refit_that_went_elsewhere():
    """Only with both priors wider is there room for a and b to be large, as the data prefer."""

    def stepped(x, a, b):
        return np.where((a > 1) & (b > 1), 6.0, 0.0) + 0 * x

    fit = jf.fit(jf.Model(stepped, dict.fromkeys("ab", jf.Uniform(0, 1))), measured(6), seed=1)
    for scan in fit.prior_sensitivity(["a", "b"], [10], quick=True).scans.values():
        assert scan[10].method == "refitted"
        assert scan[10].log_z == pytest.approx(stats.norm.logpdf(6), abs=0.02)


def test_priors_beyond_an_emulators_runs_are_marked_and_not_searched(monkeypatch):
    design = np.linspace(0, 4, 15)[:, None]
    emulator = jf.emulate(jf.Runs(design, np.c_[design, design**2], ["w"]), seed=0)
    model = jf.Model(emulator, {"w": jf.Uniform(0, 4)})
    fit = jf.fit(model, jf.Data(y=[2.0, 4.0], sigma=0.2), seed=1)
    refits = count_refits(monkeypatch)
    found = fit.prior_sensitivity(factors=[10])
    trial = found.scans["w"][10]
    assert (trial.method, refits) == ("extrapolated", [])
    assert trial.log_z == pytest.approx(fit.log_z - np.log(10))
    assert "lacks runs" in found.warnings[0]
