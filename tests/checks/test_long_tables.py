"""The short cuts that long tables allow give what the long way gives."""

import _thread

import numpy as np
import pytest
import threadpoolctl
from scipy import stats

import jeffreys as jf
from jeffreys.covariance import Covariance
from jeffreys.fitting.checks import leaving_out, predictive
from jeffreys.fitting.checks.statistics import of_normal_pulls, of_pulls
from jeffreys.models import Likelihood
from jeffreys.noise import GaussianDistribution

X = np.linspace(0, 1, 20_000)
NOISE = np.random.default_rng(0).standard_normal(len(X))


def test_the_laws_of_the_pulls_are_those_of_simulated_pulls():
    rows, rng = predictive.LONG, np.random.default_rng(0)
    unit = GaussianDistribution(np.zeros((1, rows)), Covariance.diagonal(1.0))
    simulated = of_pulls({"x": np.arange(rows)}, rng)(unit, rng.standard_normal((2000, rows)))
    laws = of_normal_pulls(rows, ["x"], 8000, rng)
    assert list(laws) == list(simulated)
    for name in laws:
        assert stats.ks_2samp(laws[name], simulated[name]).pvalue > 1e-4, name


def test_every_row_counts_though_few_are_simulated():
    def check(y):
        line = jf.polynomial(1, jf.Normal(0, 5))
        return jf.fit(line, jf.Data(X, 1 + X + y, sigma=1), seed=0).check()

    right, wrong = check(NOISE), check(np.where(np.arange(len(X)) == 7, 6.5, NOISE))
    assert right.passed
    assert right.p_values["χ²"] == pytest.approx(stats.chi2.sf(NOISE @ NOISE, len(X)), abs=0.05)
    assert wrong.p_values["largest pull"] < predictive.RARE
    envelope = right.envelopes["data"]
    np.testing.assert_allclose(envelope.posterior[2], 1 + envelope.x, atol=0.2)
    assert "2,000 rows" in str(right)


def test_a_row_that_the_first_draws_overlook_is_still_kept():
    terms = -0.01 * np.random.default_rng(0).standard_normal((400, 3000))
    terms[:, 5], terms[300:, 5] = 0, -3
    found = leaving_out.reweight(lambda draws: terms[draws].copy(), *terms.shape)
    assert found.fitted[5] == pytest.approx(np.log(0.75 + 0.25 * np.exp(-3)))
    exact = -np.log(np.exp(-terms).mean(axis=0))
    np.testing.assert_allclose(np.delete(found.held_out - exact, 5), 0, atol=1e-4)


@pytest.mark.parametrize("own_code", [False, True])
def test_only_formulas_use_threads_and_the_values_are_the_same(monkeypatch, own_code):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    started, start = [], _thread.start_new_thread
    monkeypatch.setattr(_thread, "start_new_thread", lambda *given: started.append(start(*given)))
    predictor = (lambda x, a: np.exp(-a * x)) if own_code else "exp(-a*x)"
    model = jf.Model(predictor, {"a": jf.Uniform(0, 3)})
    term = Likelihood(model, jf.Data(X[:1000], NOISE[:1000], sigma=1))
    values, found = model.prior.sample(1000, 0), []
    for threads in (1, 2):
        with threadpoolctl.threadpool_limits(threads):
            found.append(term(values))
        assert bool(started) == (threads == 2 and not own_code)
    np.testing.assert_array_equal(*found)
