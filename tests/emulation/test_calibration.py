import numpy as np
import pytest
from scipy import special, stats
from scipy.stats import qmc

import jeffreys as jf
from benchmarks.emulation.closure import closure_ranks
from jeffreys.covariance import Covariance
from jeffreys.fitting.blur import blur, exposures
from jeffreys.models import Likelihood
from jeffreys.predictors import Prediction, Predictor

QUICK = {"seed": 1, "tolerance": 0.05, "progress": False}
UNIT = {"a": jf.Uniform(0, 1), "b": jf.Uniform(0, 1)}


def three(design):
    a, b = np.atleast_2d(design).T
    return np.exp(np.column_stack([np.sin(4 * a) + b, a * np.cos(5 * b), 2 * a - b**2]))


def rough_emulator(**options):
    design = qmc.LatinHypercube(2, rng=0).random(14)
    runs = jf.Runs(design, three(design), ["a", "b"], output_names=["u", "v", "w"])
    return jf.emulate(runs, **options)


def log_likelihood(emulator, data, theta):
    return Likelihood(jf.Model(emulator, UNIT), data)(dict(zip("ab", theta.T, strict=True)))


def test_a_predictors_own_variance_enters_the_likelihood():
    class Unsure(Predictor):
        def parameters(self, available):
            return ("t",)

        def at(self, inputs, prior, caller):
            return lambda values: Prediction(values["t"][:, None], Covariance.diagonal(0.25))

    fit = jf.fit(jf.Model(Unsure(), {"t": jf.Normal(0, 1)}), jf.Data(y=[1.0], sigma=0.1), **QUICK)
    assert abs(fit.log_z + 1.431320) < 4 * fit.log_z_error + 1e-6
    assert abs(fit.samples["t"].mean() - 0.793651) < 4 * 0.454257 / np.sqrt(fit.ess)
    assert fit.samples["t"].std() == pytest.approx(0.454257, rel=4 / np.sqrt(2 * fit.ess))


def test_a_good_emulator_gives_the_evidence_of_its_simulator(decay):
    x = np.array([0.13, 0.55, 0.55, 1.0, 1.87])
    cov = 0.02**2 * (np.eye(5) + 0.5)
    data = jf.Data(x, decay.outputs([1.1, 0.9], x)[0], cov=cov)
    grid = np.stack(np.meshgrid(*[0.5 + 1.5 * (np.arange(300) + 0.5) / 300] * 2), -1).reshape(-1, 2)
    logs = stats.multivariate_normal(data.y, cov).logpdf(decay.outputs(grid, x))
    models = {"right": jf.Model(decay.emulator, decay.priors), "flat": jf.Model("0.4")}
    ranking = jf.compare(models, data, **QUICK)
    fit = ranking["right"]
    assert fit.reliable and ranking.best == "right"
    assert abs(fit.log_z - special.logsumexp(logs, b=1 / len(grid))) < 4 * fit.log_z_error + 0.005
    band = fit.predict([0.3])
    assert abs(band.mean - decay.outputs([1.1, 0.9], 0.3)) < band.sd


def test_the_likelihood_holds_the_emulators_covariance_and_the_datas():
    emulator, theta = rough_emulator(transform="none"), np.array([[0.3, 0.6], [0.9, 0.1]])
    cov = 0.05**2 * (np.eye(3) + 1)
    data, found = jf.Data(y=three([0.35, 0.5])[0], cov=cov), emulator.predict(theta)
    assert found.sd.max() > 0.05
    expected = [
        stats.multivariate_normal(mean, own + cov).logpdf(data.y)
        for mean, own in zip(found.mean, found.cov, strict=True)
    ]
    assert log_likelihood(emulator, data, theta) == pytest.approx(expected)


@pytest.mark.parametrize("transform", ["log", "sqrt"])
@pytest.mark.parametrize("sigma", [0.002, 0.05, 3])
def test_with_a_transform_the_likelihood_is_still_a_density_in_y(transform, sigma):
    emulator, theta = rough_emulator(transform=transform).select("v"), np.array([[0.7, 0.3]])
    found = emulator.predict(theta)
    y = found.mean + 1.5 * np.hypot(found.sd, sigma)
    true = found.sample(400_000, seed=0).ravel()
    expected = np.log(stats.norm(true, sigma).pdf(y.item()).mean())
    data = jf.Data(y=y.ravel(), sigma=sigma)
    assert log_likelihood(emulator, data, theta) == pytest.approx(expected, abs=0.05)


def test_observables_are_matched_by_name_and_can_be_left_out():
    emulator, theta = rough_emulator(), np.array([[0.3, 0.6]])
    u, _, w = three(theta)[0]
    by_position = log_likelihood(emulator.without("v"), jf.Data(y=[u, w], sigma=[0.1, 0.2]), theta)
    by_name = jf.Data(y={"w": w, "u": u}, sigma=[0.2, 0.1])
    by_column = jf.Data([5, 6], [w, u], [0.2, 0.1], columns={"what": ["w", "u"]})
    assert log_likelihood(emulator, by_name, theta) == pytest.approx(by_position)
    assert log_likelihood(emulator, by_column, theta) == pytest.approx(by_position)
    with pytest.raises(jf.EmulatorError, match="no output 'W'"):
        log_likelihood(emulator, jf.Data(y={"W": w, "u": u}, sigma=1), theta)


def test_a_posterior_outside_the_runs_is_not_reliable(decay, tmp_path):
    data = jf.Data(decay.x, decay.outputs([2.6, 1])[0], sigma=0.05)
    fit = jf.fit(jf.Model(decay.emulator, {"size": jf.Uniform(0, 4), "time": 1}), data, **QUICK)
    assert not fit.reliable and any("size is outside" in warning for warning in fit.warnings)
    fit.save(tmp_path / "fit.nc")
    assert np.array_equal(jf.load(tmp_path / "fit.nc").predict([1]).mean, fit.predict([1]).mean)


def test_outputs_matched_by_position_cannot_be_moved():
    design = np.linspace(0, 1, 8)
    emulator = jf.emulate(jf.Runs(design, np.outer(design, [1, 2]), ["a"]))
    fit = jf.fit(jf.Model(emulator, {"a": UNIT["a"]}), jf.Data([1, 2], [0.5, 1], 0.1), **QUICK)
    assert fit.predict().mean == pytest.approx([0.5, 1], abs=0.01)
    with pytest.raises(jf.EmulatorError, match="only at the data's own points"):
        fit.predict([3, 4])


def test_an_emulator_with_a_discrepancy_is_its_simulator_with_one(decay):
    x = decay.x[::3]
    data = jf.Data(x, decay.outputs([1.2, 1], x)[0] + 0.2 * np.sin(3 * x), sigma=0.02)
    priors, process = {"size": jf.Uniform(0.5, 2), "time": 1}, jf.GaussianProcess(0.2, 0.5)
    ours, direct = (
        jf.fit(jf.Model(theory, priors, discrepancy=process), data, **QUICK)
        for theory in (decay.emulator, decay.function)
    )
    assert abs(ours.log_z - direct.log_z) < 4 * np.hypot(ours.log_z_error, direct.log_z_error)
    band, truth = ours.predict([0.45]), decay.outputs([1.2, 1], 0.45) + 0.2 * np.sin(1.35)
    assert abs(band.mean - truth) < 3 * band.sd < ours.predict([0.45], discrepancy=False).sd


def test_closure_credible_intervals_hold_the_truth_at_their_nominal_rate():
    """Over many poor emulators, whose errors outweigh the data's."""
    rng, ranks = np.random.default_rng(0), []
    for seed in range(16):
        design, new = qmc.LatinHypercube(2, rng=seed).random(12), rng.random((8, 2))
        emulator = jf.emulate(jf.Runs(design, three(design), ["a", "b"]))
        ranks.append(closure_ranks(emulator, UNIT, jf.Runs(new, three(new), ["a", "b"]), 0.03, rng))
    distance = np.abs(np.concatenate(ranks) - 0.5)
    # Sixteen emulators make the standard errors about 0.04 and 0.02.
    assert 0.58 < (distance < 0.34).mean() < 0.84
    assert (distance < 0.475).mean() > 0.89


def test_vector_fixed_and_logarithmic_parameters():
    unit = qmc.LatinHypercube(3, rng=0).random(40)
    design = np.column_stack([unit[:, :2], 10 ** (-6 * unit[:, 2]), np.full(40, 2.0)])
    runs = jf.Runs(design, unit, ["v[1]", "v[0]", "rate", "held"])
    priors = {"v": jf.Uniform(0, 1, size=2), "rate": jf.LogUniform(1e-6, 1), "held": 2}
    model, data = jf.Model(jf.emulate(runs), priors), jf.Data(y=[0.3, 0.6, 0.5], sigma=0.02)
    fit = jf.fit(model, data, **QUICK)
    assert fit.reliable and abs(fit.log_z) < 4 * fit.log_z_error + 0.01
    assert fit.samples["v"].mean(axis=0) == pytest.approx([0.6, 0.3], abs=0.005)
    assert not jf.fit(model.replaced(priors=priors | {"held": 2.5}), data, **QUICK).reliable


def test_a_fit_that_a_narrow_feature_may_explain_is_not_vouched_for(spike):
    def fit(theta, sigma):
        data = jf.Data(y=spike.outputs(theta)[0], sigma=sigma)
        return jf.fit(jf.Model(spike.emulator, spike.priors), data, seed=1, tolerance=0.3)

    beside, alike = fit(spike.centre + 0.03, 0.01), fit(spike.centre, [0.1, 5, 5])
    assert not beside.reliable and any("draws lie next to" in text for text in beside.warnings)
    assert not alike.reliable and any("data stray" in text for text in alike.warnings)
    assert fit([0.8, 0.2], 0.01).reliable


def test_history_matching_keeps_a_narrow_feature(spike):
    data = jf.Data(y=spike.outputs(spike.centre)[0], sigma=[0.1, 5, 5])
    match = jf.history_match(spike.emulator, spike.priors, data, seed=1)
    kept = np.column_stack([match.samples[name] for name in "ab"])
    assert match.share > 0 and np.abs(kept.mean(axis=0) - spike.centre).max() < 0.1


def test_the_blur_of_ln_z_by_emulation_is_told_and_has_its_closed_form(decay):
    def fitted(emulator):
        return jf.fit(jf.Model(emulator, {"size": 1.1, "time": 0.9}), data, seed=1)

    data = jf.Data(decay.x, decay.outputs([1.1, 0.9])[0] + 0.02 * np.cos(decay.x), sigma=0.01)
    rough = jf.emulate(decay.run(6, seed=0), transform="none")
    fit, found = fitted(rough), rough.predict([1.1, 0.9])
    slope = np.linalg.solve(found.cov[0] + 1e-4 * np.eye(len(data)), data.y - found.mean[0])
    expected = np.sqrt(slope @ found.cov[0] @ slope)
    assert blur(exposures(fit)) == pytest.approx(expected)
    assert any("ln Z uncertain" in text for text in fit.warnings)
    assert not any("ln Z uncertain" in text for text in fitted(decay.emulator).warnings)


X = np.linspace(0, 1.5, 7)
NOISES = {
    "student": (jf.StudentT(dof=2), lambda y: jf.Data(X, y + 2.0 * (X == 1), 0.05)),
    "poisson": (jf.Poisson(exposure=300), lambda y: jf.Data(X, np.round(300 * y))),
    "binomial": (jf.Binomial(trials=200), lambda y: jf.Data(X, np.round(200 * y))),
    "asymmetric": (jf.Gaussian(), lambda y: jf.Data(X, y, sigma_low=0.03, sigma_high=0.06)),
    "limit": (jf.Gaussian(), lambda y: jf.Data(X, y + 0.1 * (X == 1), 0.04, upper_limit=X == 1)),
}


@pytest.mark.parametrize("name", NOISES)
def test_other_noises_give_the_simulators_evidence_or_own_up(decay, name):
    (noise, measured), priors = NOISES[name], {"size": jf.Uniform(0.6, 0.95), "time": 0.9}
    data = measured(decay.outputs([0.8, 0.9], X)[0])
    ours, direct, rough = (
        jf.fit(jf.Model(theory, priors, noise), data, **QUICK)
        for theory in (decay.emulator, decay.function, jf.emulate(decay.run(5, seed=0)))
    )
    error = np.hypot(ours.log_z_error, direct.log_z_error)
    assert ours.reliable and abs(ours.log_z - direct.log_z) < 4 * error + 0.01
    assert not rough.reliable and any("moves ln L" in text for text in rough.warnings)
    assert np.isfinite(ours.predict(observed=True).mean).all()


def test_data_sets_that_share_a_rough_emulators_error_are_not_vouched_for(decay):
    y = decay.outputs([1.2, 0.9], X)[0]
    halves = {"early": jf.Data(X[:3], y[:3], 0.02), "late": jf.Data(X[3:], y[3:], 0.02)}
    good, rough = (
        jf.fit(jf.Model(emulator, decay.priors | {"time": 0.9}), halves, **QUICK)
        for emulator in (decay.emulator, jf.emulate(decay.run(5, seed=0)))
    )
    assert good.reliable
    assert not rough.reliable and any("share one emulator" in text for text in rough.warnings)


def test_data_far_more_precise_than_the_emulator_do_not_end_on_a_false_top():
    x, rng = np.linspace(0.5, 5, 12), np.random.default_rng(0)
    low, high = [1, 1, 0.5], [4, 5, 1.5]

    def profile(size, radius, slope):
        return size * x**-slope / np.hypot(1, x / radius) * (1 + 0.1 * np.log1p(radius * x))

    design = qmc.scale(qmc.LatinHypercube(3, rng=1).random(70), low, high)
    emulator = jf.emulate(jf.Runs(design, profile(*design.T[:, :, None]), list("abc"), x=x))
    model = jf.Model(
        emulator, dict(zip("abc", map(jf.Uniform, low, high, strict=True), strict=True))
    )
    for seed in range(3):
        y = profile(*(truth := rng.uniform(low, high)))
        fit = jf.fit(model, jf.Data(x, rng.normal(y, 1e-8 * y), sigma=1e-8 * y), seed=seed)
        draws = np.array([fit.samples[name] for name in "abc"])
        assert (np.abs(draws.mean(axis=1) - truth) < 5 * draws.std(axis=1)).all()
