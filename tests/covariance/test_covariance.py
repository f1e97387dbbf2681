import numpy as np
import pytest
from scipy import stats

from jeffreys.covariance import Covariance, FactorCache

SETS, SIZE = 4, 7
rng = np.random.default_rng(0)


def _definite(*lead):
    root = rng.normal(size=(*lead, SIZE, SIZE))
    return root @ root.mT + np.eye(SIZE)


TERMS = {
    "diagonal": Covariance.diagonal(rng.uniform(1, 2, SIZE)),
    "scatter": Covariance.diagonal(rng.uniform(1, 2, (SETS, 1))),
    "diagonals": Covariance.diagonal(rng.uniform(1, 2, (SETS, SIZE))),
    "dense": Covariance.dense(_definite()),
    "denses": Covariance.dense(_definite(SETS)),
    "thin": Covariance.low_rank(rng.normal(size=(SIZE, 2))),
    "weighted": Covariance.low_rank(rng.normal(size=(SIZE, 2)), rng.uniform(1, 2, (SETS, 2))),
    "thins": Covariance.low_rank(rng.normal(size=(SETS, SIZE, 2))),
    "grouped": Covariance.grouped(rng.uniform(1, 2, SIZE), np.array([3, 0, 3, 1, 0, 3, 5])),
    "groupeds": Covariance.grouped(rng.uniform(1, 2, (SETS, 1)), np.array([3, 0, 3, 1, 0, 3, 5])),
}
BASES = ["diagonal", "scatter", "diagonals", "dense", "denses", "dense scatter", "dense diagonals"]
BASES += ["diagonal grouped", "scatter grouped", "diagonal groupeds", "dense groupeds"]
SUMS = [f"{b} {t}" for b in BASES for t in ["", "thin", "weighted", "thins", "thin weighted thins"]]


def _sum(names):
    cov = sum((TERMS[name] for name in names.split()), Covariance())
    return cov, np.broadcast_to(cov.matrix(SIZE), (SETS, SIZE, SIZE))


@pytest.mark.parametrize("names", SUMS)
def test_every_structure_matches_the_plain_matrix(names):
    cov, matrices = _sum(names)
    residuals = np.random.default_rng(1).normal(size=(3, SETS, SIZE))
    factor = cov.factorise(SIZE)
    densities = [
        stats.multivariate_normal(cov=m).logpdf(residuals[:, i]) for i, m in enumerate(matrices)
    ]
    np.testing.assert_allclose(factor.log_density(residuals), np.transpose(densities))
    inverses = np.linalg.inv(matrices)
    np.testing.assert_allclose(factor.solve(residuals), (inverses @ residuals[..., None])[..., 0])
    precisions = np.broadcast_to(factor.precisions(), (SETS, SIZE))
    np.testing.assert_allclose(precisions, np.diagonal(inverses, axis1=1, axis2=2))


@pytest.mark.parametrize(
    "names", ["diagonal thins", "denses scatter", "dense weighted", "groupeds"]
)
def test_samples_have_the_covariance(names):
    cov, matrices = _sum(names)
    draws = cov.sample(np.random.default_rng(2), (20_000, SETS, SIZE))
    sd = np.sqrt(matrices[1].diagonal())
    error = np.sqrt((np.outer(sd, sd) ** 2 + matrices[1] ** 2) / len(draws))
    assert (np.abs(np.cov(draws[:, 1].T) - matrices[1]) < 4.5 * error).all()
    np.testing.assert_allclose(np.broadcast_to(cov.variances(), (SETS, SIZE))[1], sd**2)


def test_taking_points_takes_rows_and_columns():
    cov, matrices = _sum("scatter diagonals dense thins")
    rows = np.array([5, 0, 2])
    np.testing.assert_allclose(cov.take(rows).matrix(3), matrices[:, rows][:, :, rows])


def test_fixed_terms_are_factorised_once():
    cache, (cov, _) = FactorCache(), _sum("dense diagonal")
    assert cov.factorise(SIZE, cache) is (cov + Covariance()).factorise(SIZE, cache)


def test_a_singular_matrix_costs_only_its_own_set():
    matrices = np.stack([np.eye(2), np.ones((2, 2))])
    found = Covariance.dense(matrices).factorise(2).log_density(np.zeros(2))
    np.testing.assert_allclose(found, [-np.log(2 * np.pi), -np.inf])
