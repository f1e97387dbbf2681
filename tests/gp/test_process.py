"""Kernels, conditioning and training, against direct formulas and finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

from jeffreys import gp
from jeffreys.gp.large import InducedProcess, NeighbourProcess
from jeffreys.gp.likelihood import Marginal

KERNELS = list(gp.KERNELS.values())


@pytest.fixture
def points():
    rng = np.random.default_rng(0)
    x = rng.random((30, 2))
    return x, np.sin(4 * x) + 0.1 * rng.normal(size=(30, 2)), rng.uniform(0.005, 0.02, 30)


@pytest.mark.parametrize(("kernel", "nu"), [(gp.MATERN32, 1.5), (gp.MATERN52, 2.5)])
def test_matern_kernels_match_the_bessel_form_for_a_batch_of_lengths(kernel, nu):
    r, lengths = np.linspace(0.1, 4, 9), np.array([[0.5], [2.0]])
    t = np.sqrt(2 * nu) * r / lengths
    expected = 2 ** (1 - nu) / special.gamma(nu) * t**nu * special.kv(nu, t)
    np.testing.assert_allclose(kernel(np.zeros((1, 1)), r[:, None], lengths)[:, 0], expected)


@pytest.mark.parametrize("kernel", KERNELS)
def test_conditioning_matches_the_textbook_formulas(kernel, points):
    x, y, noise = points
    x, y, lengths = x + 1e6, y[:, 0], np.array([0.4, 0.9])
    new = x[:5] + 0.05
    process = gp.Process(x, y, gp.Hyperparameters(lengths, 2.0, 0.01, kernel), noise, mean=0.3)
    matrix = 2 * kernel(x, x, lengths) + np.diag(noise + 0.01)
    cross = 2 * kernel(new, x, lengths)
    cov = 2 * kernel(new, new, lengths) - cross @ np.linalg.solve(matrix, cross.T)
    mean, variance = process.predict(new)
    np.testing.assert_allclose(mean, 0.3 + cross @ np.linalg.solve(matrix, y - 0.3))
    np.testing.assert_allclose(process.mean(new), mean)
    np.testing.assert_allclose(variance, np.diag(cov))
    np.testing.assert_allclose(process.covariance(new), cov, atol=1e-10)
    expected = stats.multivariate_normal(np.full(30, 0.3), matrix).logpdf(y)
    assert process.log_likelihood == pytest.approx(expected)


def test_a_trend_is_a_linear_kernel_of_great_variance(points):
    x, y, noise = points
    new, lengths, warp = x[:5] + 0.3, np.array([0.4, 0.9]), gp.Exponential(np.array([0.5, -1]))
    hyper = gp.Hyperparameters(lengths, 2.0, 0.01, centre=0.5, warp=warp, trend=True)

    def prior(a, b):
        a, b = warp(a - 0.5), warp(b - 0.5)
        return 2 * gp.MATERN52(a, b, lengths) + 1e6 * (1 + a @ b.T)

    gain = np.linalg.solve(prior(x, x) + np.diag(noise + 0.01), prior(x, new)).T
    process, cov = gp.Process(x, y, hyper, noise), prior(new, new) - gain @ prior(x, new)
    mean, variance = process.predict(new)
    np.testing.assert_allclose(mean, gain @ y, atol=1e-4)
    np.testing.assert_allclose(process.mean(new), mean)
    np.testing.assert_allclose(process.covariance(new), cov, atol=1e-5)
    np.testing.assert_allclose(variance, np.diag(cov), atol=1e-5)


@pytest.mark.parametrize("kind", [gp.Process, InducedProcess, NeighbourProcess])
def test_a_plane_passes_through_a_trend_even_of_collinear_inputs(kind, points):
    x, y, noise = points
    x = np.column_stack([x, 2 * x[:, 0], np.ones(30)])
    hyper, slopes = gp.Hyperparameters(np.ones(4), 2.0, 0.01, trend=True), np.full((4, 2), 100)
    plain, tilted = (kind(x, y + size * x @ slopes, hyper, noise) for size in (0, 1))
    new = 3 * x[:4] - 2 * x[4:8]
    np.testing.assert_allclose(tilted.mean(new), plain.predict(new)[0] + new @ slopes, atol=1e-4)
    np.testing.assert_allclose(tilted.leave_one_out()[0], plain.leave_one_out()[0], atol=1e-4)


@pytest.mark.parametrize("trend", [False, True])
def test_leave_one_out_equals_refitting(points, trend):
    x, y, noise = points
    hyper = gp.Hyperparameters(np.array([0.4, 0.9]), 2.0, 0.01, trend=trend)
    residuals, variances = gp.Process(x, y, hyper, noise).leave_one_out()
    mean, variance = gp.Process(x[1:], y[1:], hyper, noise[1:]).predict(x[:1])
    np.testing.assert_allclose(residuals[0], y[0] - mean[0])
    assert variances[0] == pytest.approx(variance[0] + noise[0] + 0.01)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("free_scales", [False, True])
@pytest.mark.parametrize("warp", [gp.Exponential, gp.Logarithmic])
@pytest.mark.parametrize("trend", [False, True])
def test_gradient_matches_finite_differences(kernel, free_scales, warp, trend):
    rng = np.random.default_rng(0)
    x = rng.random((70, 2)) * [1, 2]
    y, noise = np.sin(4 * x) + 0.1 * rng.normal(size=x.shape), rng.uniform(0.005, 0.02, len(x))

    def at(v):
        variance, nugget, factor = np.exp(v[:3])
        box = {"centre": np.array([0.5, 1]), "span": np.array([1.0, 2])}
        shape = {"warp": warp(v[5:7]), "shear": np.array([[0, v[7]], [0, 0]]), **box}
        hyper = gp.Hyperparameters(
            np.exp(v[3:5]), variance, nugget, kernel, noise_factor=factor, trend=trend, **shape
        )
        return Marginal(x, y, hyper, noise, free_scales)

    v = np.array([0.3, -4.0, 0.2, -0.7, 0.1, 1.8, 0.0, 0.4])
    numeric = [(at(v + h).value - at(v - h).value) / 2e-5 for h in 1e-5 * np.eye(len(v))]
    gradient = at(v).derivatives(np.array([[0], [1]]))[0]
    np.testing.assert_allclose(gradient, numeric, rtol=1e-5, atol=1e-5)


def test_the_logarithmic_warp_is_a_logarithm_and_goes_on_past_its_origin():
    warp, x = gp.Logarithmic(np.array([-np.log(5)])), np.linspace(1, 5, 9)[:, None]
    np.testing.assert_allclose(warp((x - 3) / 4), np.log(x / 3) / np.log(5), atol=1e-12)
    assert (np.diff(warp(np.linspace(-3, 3, 99)[:, None]), axis=0) > 0).all()


def test_training_recovers_the_hyperparameters_of_a_draw():
    rng = np.random.default_rng(1)
    x, lengths = rng.random((200, 2)) * [1, 1000], np.array([0.2, 600.0])
    matrix = 9 * gp.MATERN52(x, x, lengths) + 0.05 * np.eye(200)
    y = np.linalg.cholesky(matrix) @ rng.normal(size=(200, 20))
    process = gp.fit_process(x, y, noise=0.01, mean=0.0)
    found = process.hyperparameters
    np.testing.assert_allclose(found.lengths, lengths, rtol=0.12)
    assert found.nugget == pytest.approx(0.04, rel=0.12)
    truth = replace(found, lengths=lengths, variance=9.0, nugget=0.04)
    assert process.log_likelihood > gp.Process(x, y, truth, 0.01).log_likelihood - 1


def test_a_fast_oscillation_is_not_mistaken_for_noise():
    x = np.linspace(0, 1, 80)[:, None]
    process = gp.fit_process(x, np.sin(60 * x[:, 0]))
    np.testing.assert_allclose(
        process.mean(x[5:-5] + 0.005), np.sin(60 * x[5:-5, 0] + 0.3), atol=0.01
    )


@pytest.mark.parametrize("y", [np.zeros(6), np.array([1.0, 1, 2, 2, 3, 3])])
def test_repeated_points_and_constant_values_are_fitted(y):
    x = np.repeat([0.0, 1.0, 2.0], 2)[:, None]
    np.testing.assert_allclose(gp.fit_process(x, y, nugget=False).mean(x), y, atol=1e-4)


@pytest.mark.parametrize("trend", [False, True])
def test_leaving_a_group_out_equals_refitting(points, trend):
    (x, y, noise), groups = points, np.arange(30) % 7
    hyper, out = gp.Hyperparameters(np.array([0.4, 0.9]), 2.0, 0.01, trend=trend), groups == 3
    residuals, variances = gp.Process(x, y, hyper, noise).leave_groups_out(groups)
    mean, variance = gp.Process(x[~out], y[~out], hyper, noise[~out]).predict(x[out])
    np.testing.assert_allclose(residuals[out], y[out] - mean, atol=1e-7)
    np.testing.assert_allclose(variances[out], variance + noise[out] + 0.01, rtol=1e-6)


def test_a_factorisation_is_shared_only_between_processes_that_are_alike(points):
    x, y, noise = points
    warp = gp.Exponential(np.zeros(2))
    hyper = gp.Hyperparameters(np.array([0.4, 0.9]), 2.0, 0.01, centre=0.5, warp=warp)
    first, others = gp.Process(x, y, hyper, noise), replace(hyper, variance=3.0)
    assert gp.Process(x, -y, hyper, noise, like=first).factor is first.factor
    for given in (x[::-1], y, hyper, noise), (x, y, others, noise), (x, y, hyper, 2 * noise):
        assert gp.Process(*given, like=first).factor is not first.factor
