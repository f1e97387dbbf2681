import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import jeffreys as jf
from jeffreys.priors import JointPrior
from jeffreys.priors.stored import stored_prior

X = np.linspace(0, 4, 12)
Y = 3 * np.exp(-X / 2) + np.random.default_rng(0).normal(0, 0.2, 12)
DATA = jf.Data(X, Y, sigma=0.2, y_name=jf.Math(r"$\sigma$"), y_unit="mb")
PRIORS = {"a": jf.Uniform(0, 10), "tau": jf.LogUniform(0.1, 100)}
QUICK = {"seed": 1, "tolerance": 0.1}
LINE = jf.Model("a + b*x + c", {"a": jf.Normal(0, 5), "b": jf.Normal(0, 5), "c": 0.5})


def decay(x, a, tau):
    return a * np.exp(-x / tau)


@pytest.fixture(scope="module")
def ranking():
    models = {"../line": LINE, "decay": jf.Model(decay, PRIORS)}
    return jf.compare(models, DATA, prior_odds={"decay": 2}, **QUICK)


@pytest.fixture
def reloaded(tmp_path):
    def again(result, **options):
        result.save(tmp_path / "result.nc")
        return jf.load(tmp_path / "result.nc", **options)

    return again


def assert_same_band(one, other):
    np.testing.assert_allclose(one.predict([0.5, 7]).samples, other.predict([0.5, 7]).samples)


def test_a_formula_fit_prints_predicts_and_updates_as_before(ranking, reloaded):
    fit = ranking["../line"]
    again = reloaded(fit)
    assert str(again) == str(fit)
    assert isinstance(again.data.y_name, jf.Math)
    assert_same_band(again, fit)
    more = jf.Data([5.0], [0.1], sigma=0.2)
    assert again.update(more).log_z == fit.update(more).log_z


def test_a_function_is_needed_only_to_predict(ranking, reloaded, tmp_path):
    again = reloaded(ranking)
    assert str(again) == str(ranking)
    assert str(reloaded(again)) == str(ranking)
    assert [path.name for path in tmp_path.iterdir()] == ["result.nc"]
    with pytest.raises(jf.JeffreysError, match="function="):
        again["decay"].predict([1.0])


@pytest.mark.parametrize("given", [decay, [decay], {"decay": lambda x, a, tau: decay(x, a, tau)}])
def test_a_function_handed_back_predicts_again(ranking, reloaded, given):
    assert_same_band(reloaded(ranking, function=given), ranking)


@pytest.mark.parametrize(
    "wrong",
    [lambda x, a, tau: 1.0001 * decay(x, a, tau), lambda x, a: a * x, lambda x, a, tau: 1 / 0],
)
def test_another_function_is_refused(ranking, reloaded, wrong):
    with pytest.raises(jf.StorageError, match="not the one that was fitted"):
        reloaded(ranking["decay"], function=wrong)


def test_a_joint_fit_names_the_function_that_is_still_missing(reloaded):
    def flat(x, a):
        return a + 0 * x

    models = {"one": jf.Model(decay, PRIORS), "two": jf.Model(flat, {"a": PRIORS["a"]})}
    fit = jf.fit(models, {"one": DATA, "two": jf.Data([0.0], [3.0], sigma=1.0)}, **QUICK)
    with pytest.raises(jf.StorageError, match="needs the Python function 'flat'"):
        reloaded(fit, function=decay)
    again = reloaded(fit, function=[flat, decay])
    assert again.predict(dataset="two").mean == pytest.approx(fit.samples["a"].mean())


def test_a_transform_and_a_constraint_in_python_do_not_stop_loading(reloaded):
    def cube(u):
        return 10 * u - 5

    def ordered(p, q):
        return p < q

    def log_likelihood(theta):
        return -0.5 * (theta**2).sum(axis=-1)

    fit = jf.infer(
        log_likelihood, cube, names=["p", "q"], constraints=[ordered], vectorized=True, **QUICK
    )
    assert str(reloaded(fit)) == str(fit)
    assert reloaded(fit, function=[log_likelihood, cube, ordered]).log_z == fit.log_z
    with pytest.raises(jf.StorageError, match="not the one"):
        reloaded(
            fit, function={"cube": np.sin, "ordered": ordered, "log_likelihood": log_likelihood}
        )


def test_a_prior_that_is_a_python_object_survives(reloaded):
    priors = {"a": stats.exp(stats.Normal(mu=0, sigma=0.5)), "b": stats.rayleigh(scale=2)}
    fit = jf.fit(jf.Model("a - b*x", priors, constraints=["a > b"]), DATA, **QUICK)
    again = reloaded(fit)
    assert str(again) == str(fit)
    assert again.model.prior.describe() == fit.model.prior.describe()
    assert_same_band(again, fit)


@pytest.mark.parametrize(
    "distribution",
    [
        stats.exp(stats.Normal(mu=0, sigma=0.5)),
        stats.rv_discrete(values=([1, 2, 5], [0.2, 0.7, 0.1])),
    ],
)
def test_stored_quantiles_are_the_same_distribution(distribution):
    prior = JointPrior({"a": distribution})
    stored = JointPrior({"a": stored_prior(prior.priors["a"])})
    z = np.random.default_rng(0).normal(size=(1000, 1))
    values = prior.from_latent(z)
    np.testing.assert_allclose(stored.from_latent(z)["a"], values["a"], atol=1e-6)
    np.testing.assert_allclose(stored.log_density(values), prior.log_density(values), atol=1e-5)


def test_names_that_netcdf_has_a_use_for_are_kept(reloaded):
    priors = {"t": jf.Normal(0, 5, size=2), "draw": jf.Normal(0, 5), "a/b": jf.Normal(0, 5)}
    model = jf.Model("t[0] + t[1]*x + draw + `a/b`", priors, derived={"t_dim_0": "2*draw"})
    fit = jf.fit(model, DATA, **QUICK)
    assert reloaded(fit).to_pandas().equals(fit.to_pandas())


def test_a_fresh_process_loads_without_the_users_module(ranking, tmp_path):
    ranking.save(tmp_path / "ranking.nc")
    script = "import sys, jeffreys; print(repr(jeffreys.load(sys.argv[1])['decay'].log_z))"
    said = subprocess.check_output([sys.executable, "-c", script, tmp_path / "ranking.nc"])
    assert float(said) == ranking["decay"].log_z


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")
def test_arviz_opens_the_file_and_its_loo_matches_the_closed_form(ranking, tmp_path):
    arviz = pytest.importorskip("arviz")

    fit = ranking["../line"]
    fit.save(tmp_path / "line.nc")
    opened = arviz.from_netcdf(tmp_path / "line.nc")
    summary = arviz.summary(opened, kind="stats", round_to="none")
    assert summary.loc["b", "mean"] == pytest.approx(fit.samples["b"].mean())

    precision = np.linalg.inv(25 * (1 + np.outer(X, X)) + 0.04 * np.eye(12))
    variance = 1 / precision.diagonal()
    exact = stats.norm.logpdf(variance * (precision @ (Y - 0.5)), 0, np.sqrt(variance)).sum()
    # Log-normal weights have the relative variance exp(var ln w) − 1.
    terms = np.asarray(opened["log_likelihood"]["y"])[0]
    error = np.sqrt(np.expm1(terms.var(axis=0))).sum() / np.sqrt(len(terms))
    for source in (opened, fit.to_arviz()):
        assert arviz.loo(source).elpd == pytest.approx(exact, abs=4 * error)


def test_draws_go_to_getdist_and_pandas(ranking):
    pytest.importorskip("getdist")
    fit = ranking["decay"]
    frame, samples = fit.to_pandas(), fit.to_getdist()
    np.testing.assert_array_equal(frame["tau"], fit.samples["tau"])
    assert samples.mean("tau") == pytest.approx(fit.samples["tau"].mean())
    assert samples.ranges.getUpper("a") == 10
    limits = samples.getMargeStats().parWithName("a").limits[0]
    assert (limits.lower, limits.upper) == pytest.approx(
        fit.interval("a"), abs=0.2 * fit.samples["a"].std()
    )
