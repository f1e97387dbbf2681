"""Verdicts allow for an emulator's own error, and for no other covariance."""

import numpy as np
import pytest
from scipy import special, stats
from scipy.stats import qmc

import jeffreys as jf
from jeffreys.fitting.blur import blur, exposures

X = np.linspace(0, 2, 8)
TRUTH = {"a": 0.45, "b": 0.5}


def simulator(design):
    a, b = np.atleast_2d(design).T[:, :, None]
    return np.sin(3 * a + 2 * X * b) * np.exp(-X * a) + 0.4 * np.cos(5 * b - X)


def emulator_of(runs, seed=0):
    design = qmc.LatinHypercube(2, rng=seed).random(runs)
    return jf.emulate(jf.Runs(design, simulator(design), ["a", "b"]), transform="none")


DATA = jf.Data(X, simulator([0.45, 0.5])[0] + 0.15 * np.cos(3 * X), sigma=0.05)


@pytest.fixture(scope="module")
def rough():
    return emulator_of(12)


def error_by_hand(emulator, theta):
    found = emulator.predict(theta)
    slope = np.linalg.solve(found.cov[0] + 0.05**2 * np.eye(len(X)), DATA.y - found.mean[0])
    return np.sqrt(slope @ found.cov[0] @ slope)


def rival_behind(model, lead):
    """A fixed curve whose ln Z is lower than the model's by `lead`."""
    peak = -len(X) * np.log(0.05 * np.sqrt(2 * np.pi))
    miss = 0.05 * np.sqrt(2 * (peak - jf.fit(model, DATA).log_z + lead) / len(X))
    return jf.Model(lambda x: DATA.y + miss)


def test_a_lead_that_emulation_could_make_gives_no_verdict(rough, tmp_path):
    model, expected = jf.Model(rough, TRUTH), error_by_hand(rough, TRUTH)
    assert expected > 1
    ranking = jf.compare({"emulated": model, "plain": rival_behind(model, 2 * expected)}, DATA)
    assert ranking.log_bayes_factor_error("plain", "emulated") == pytest.approx(expected)
    assert ranking.verdict.startswith("No verdict") and "More runs" in ranking.verdict
    assert ranking.strength("emulated", "plain").startswith("inconclusive")
    assert any("probability of emulated lies anywhere" in text for text in ranking.warnings)
    ranking.save(tmp_path / "ranking.nc")
    assert jf.load(tmp_path / "ranking.nc").verdict == ranking.verdict


def test_a_lead_far_beyond_the_error_stands(rough):
    model = jf.Model(rough, TRUTH)
    rival = rival_behind(model, 6 + 2 * error_by_hand(rough, TRUTH))
    assert "is strong" in jf.compare({"emulated": model, "plain": rival}, DATA).verdict


def test_a_rough_third_model_can_put_the_lead_in_doubt(rough):
    model = jf.Model(rough, {"a": 0.7, "b": 0.2})
    error = error_by_hand(rough, {"a": 0.7, "b": 0.2})
    leads = {"first": -1.5 - error, "second": -0.1}
    ranking = jf.compare({k: rival_behind(model, v) for k, v in leads.items()} | {"e": model}, DATA)
    assert error > 1 and ranking.by_evidence == ["first", "second", "e"]
    assert ranking.verdict.startswith("No verdict: the lead of first over e")


def test_one_emulators_error_cancels_between_near_fits_but_two_emulators_errors_add(
    rough, tmp_path
):
    rough.save(tmp_path / "emulator.nc")
    other, near = emulator_of(12, seed=1), {"a": 0.452, "b": 0.5}
    models = {
        "one": jf.Model(rough, TRUTH),
        "near": jf.Model(jf.load(tmp_path / "emulator.nc"), near),
        "other": jf.Model(other, TRUTH),
    }
    ranking, own = jf.compare(models, DATA), error_by_hand(rough, TRUTH)
    assert 0 < ranking.emulation_error("one", "near") < 0.1 * own
    apart = np.hypot(own, error_by_hand(other, TRUTH))
    assert ranking.emulation_error("one", "other") == pytest.approx(apart)
    assert ranking.emulation_error("one", "one") == 0


def test_a_stated_theory_error_is_part_of_the_model():
    unsure = jf.Model("0.5 - 0.3*x", discrepancy=lambda x: 0.5 + 0 * x)
    ranking = jf.compare({"unsure": unsure, "flat": jf.Model("0")}, DATA)
    assert ranking.log_bayes_factor_error("unsure", "flat") == 0
    assert "is strong" in ranking.verdict


@pytest.mark.slow
def test_the_blur_covers_the_simulators_own_ln_z_and_ln_b_where_sampling_errors_do_not():
    priors = {
        "free": dict.fromkeys("ab", jf.Uniform(0, 1)),
        "held": {"a": 0.55, "b": jf.Uniform(0, 1)},
    }
    axis = (np.arange(400) + 0.5) / 400

    def log_z(a):
        design = np.stack(np.meshgrid(a, axis), -1).reshape(-1, 2)
        logs = stats.norm(simulator(design), 0.05).logpdf(DATA.y).sum(axis=1)
        return special.logsumexp(logs, b=1 / len(design))

    true, pulls, bare = np.array([log_z(axis), log_z(axis) - log_z([0.55])]), [], []
    for seed in range(24):
        emulator = emulator_of(24, seed)
        models = {name: jf.Model(emulator, own) for name, own in priors.items()}
        ranking = jf.compare(models, DATA, seed=1, tolerance=0.05, progress=False)
        found = [ranking["free"].log_z, ranking.log_bayes_factor("free", "held")]
        stated = [blur(exposures(ranking["free"])), ranking.log_bayes_factor_error("free", "held")]
        pulls.append(np.abs(found - true) / stated)
        sampling = [ranking["free"].log_z_error, ranking.sampling_error("free", "held")]
        bare.append(np.abs(found - true) / sampling)
    assert (np.mean(np.less(pulls, 3), axis=0) > 0.9).all()
    assert (np.mean(np.less(bare, 3), axis=0) < 0.5).all()
