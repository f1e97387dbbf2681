"""One set of priors, split among the models of a joint fit."""

import numpy as np
import pytest
from scipy import stats

import jeffreys as jf

LINES = {"near": "a + b*x", "far": "a + c*x"}
PRIORS = dict.fromkeys("abc", jf.Normal(0, 2))


def test_the_evidence_is_that_of_the_stacked_data():
    x, y = np.array([0.0, 1, 2]), np.array([[1.1, 1.9, 3.2], [0.8, 0.1, -1.2]])
    data = {name: jf.Data(x, row, sigma=0.3) for name, row in zip(LINES, y, strict=True)}
    models = jf.joint(LINES, PRIORS, {"far": jf.Gaussian(scatter=0.4)}, derived={"gap": "b - c"})
    fit = jf.fit(models, data, seed=0)
    basis = np.c_[np.ones(6), np.r_[x, 0 * x], np.r_[0 * x, x]]
    cov = 4 * basis @ basis.T + np.diag(np.repeat([0.09, 0.25], 3))
    assert fit.log_z == pytest.approx(stats.multivariate_normal.logpdf(y.ravel(), cov=cov))
    np.testing.assert_allclose(fit.samples["gap"], fit.samples["b"] - fit.samples["c"])


def test_each_model_gets_its_own_priors_and_their_parents():
    priors = PRIORS | {"c": jf.Normal(0, "width"), "width": jf.LogUniform(0.1, 10)}
    models = jf.joint(LINES, priors, constraints=["a < b"])
    assert models["near"].prior.names == ("a", "b")
    assert models["far"].prior.names == ("a", "c", "width")
    assert list(models["near"].prior.constraints) == ["a < b"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"priors": PRIORS | {"d": 1.0}}, "'d', which no model uses"),
        ({"noise": {"fra": "student_t(4)"}}, "no data set 'fra'"),
        ({"linear": ["e"]}, "linear names 'e'"),
        ({"predictors": "a + b*x"}, "for each data set"),
    ],
)
def test_mistakes(arguments, words):
    with pytest.raises(jf.JeffreysError, match=words):
        jf.joint(**{"predictors": LINES, "priors": PRIORS} | arguments)


def test_a_derived_name_in_two_models_must_mean_one_thing():
    def fitted(*definitions):
        models = [jf.Model("a", {"a": jf.Normal(0, 2)}, derived={"d": d}) for d in definitions]
        data = jf.Data(y=[1.0, 1.2], sigma=0.3)
        return jf.fit(dict(zip(LINES, models, strict=True)), dict.fromkeys(LINES, data), seed=0)

    samples = fitted("2*a", lambda a: a + a).samples
    np.testing.assert_allclose(samples["d"], 2 * samples["a"])
    with pytest.raises(jf.ModelError, match="derive 'd' in different ways"):
        fitted("2*a", "3*a")
