"""ln Z, its error, the moments and the modes, on integrals with known answers."""

import numpy as np
import pytest
from scipy import special

from benchmarks.evidence.__main__ import SETS, measure, solve
from benchmarks.evidence.problems import SUITE, Problem
from benchmarks.evidence.tuning import log_normal

PROBLEMS = SUITE | SETS["tuning"] | SETS["unseen"]
QUICK = ["gaussian-10", "sinusoid-4", "shells-5", "spike-8", "funnel-10", "banana-8"]
QUICK += ["cauchy-product-8", "nested-peaks-10", "uneven-modes-8", "terraces-5", "orthant-8"]


def solved(name, **options):
    problem = PROBLEMS[name]()
    result = solve(problem, 1, **options)
    assert result.reliable and result.log_z_error <= 0.02 and result.ess >= 2000
    assert abs(result.log_z - problem.log_z) < 4 * result.log_z_error
    return result


@pytest.mark.parametrize(
    "name", [n if n in QUICK else pytest.param(n, marks=pytest.mark.slow) for n in PROBLEMS]
)
def test_the_evidence(name):
    solved(name)


@pytest.mark.parametrize("name", ["gaussian-3", "uneven-modes-4", "spike-8", "banana-2"])
def test_the_evidence_in_few_calls(name):
    assert solved(name, expensive=True).calls < 40_000


@pytest.mark.parametrize(
    ("name", "seeds"),
    [
        ("gaussian-3", 30),
        *(pytest.param(n, 20, marks=pytest.mark.slow) for n in SUITE if n[-2:] != "30"),
    ],
)
def test_the_stated_error_is_the_scatter(name, seeds):
    runs = measure(PROBLEMS[name](), range(seeds))
    assert 0.5 < np.sqrt(np.mean((runs["miss"] / runs["error"]) ** 2)) < 1.8


def test_skewed_moments_and_four_equal_modes():
    result = solved("loggamma-10")
    scaled, error = 30 * (result.samples["p2"] - 2 / 3), 4 / np.sqrt(min(result.ess, 4000))
    assert scaled.mean() == pytest.approx(-np.euler_gamma, abs=1.3 * error)
    assert scaled.std() == pytest.approx(np.pi / np.sqrt(6), abs=1.4 * error)
    assert len(result.modes) == 4
    assert all(abs(mode.mass - 0.25) < 4 * mode.mass_error for mode in result.modes)


def test_peaks_cut_by_walls_have_their_share():
    masses, errors = np.transpose([(m.mass, m.mass_error) for m in solved("eggbox-2").modes])
    # Eight whole peaks, eight halves and two quarters.
    wanted = np.repeat([1, 0.5, 0.25], [8, 8, 2]) / 12.5
    assert (np.abs(masses - wanted) < 4 * errors).all() and (errors < 0.1 * wanted).all()


def test_two_curved_sheets_have_their_shares():
    result = solved("sloppy-pair-6")
    heavier, upper = result.modes[0], result.samples["p5"] > 0
    assert len(result.modes) == 2 and abs(heavier.mass - 0.7) < 4 * heavier.mass_error
    assert heavier.parameters["p5"] > 0 > result.modes[1].parameters["p5"]
    assert upper.mean() == pytest.approx(heavier.mass, abs=4 * np.sqrt(0.21 / len(upper)))


def test_the_information_gained():
    result = solved("gaussian-3")
    entropy = np.log(np.geomspace(0.03, 0.9, 3) * np.sqrt(2 * np.pi * np.e)).sum()
    assert result.information == pytest.approx(3 * np.log(20) - entropy, abs=0.1)


def test_lines_swap_places_though_their_priors_differ():
    def log_likelihood(x):
        twins = [log_normal(x, centre, 1e-4) for centre in ([2, 7, 5, 3], [5, 3, 2, 7])]
        return np.logaddexp(*twins)

    walls = np.array([10.0, 8, 300, 1000])
    result = solve(Problem(np.zeros(4), walls, log_likelihood, 0), 1)
    assert len(result.modes) == 2
    assert abs(result.log_z - np.log(2 / walls.prod())) < 4 * result.log_z_error


def test_a_smaller_tolerance_finds_a_smaller_basin():
    def log_likelihood(x):  # the narrow peak outweighs the other in 1e-4 of the prior
        return np.logaddexp(log_normal(x, -3, 0.5), log_normal(x, 3, 0.0067))

    result = solve(Problem(np.full(2, -10), np.full(2, 10), log_likelihood, 0), 1, tolerance=0.001)
    assert abs(result.log_z - np.log(2 / 400)) < 4 * result.log_z_error


def test_every_way_that_three_lines_can_swap_places():
    truth = np.array([[2.0, 7], [5, 3], [8, 5]])
    orders = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]]

    def log_likelihood(x):
        return special.logsumexp([log_normal(x, truth[o].ravel(), 0.02) for o in orders], axis=0)

    result = solve(Problem(np.zeros(6), np.full(6, 10), log_likelihood, 0), 1)
    assert len(result.modes) == 6
    assert abs(result.log_z - np.log(6e-6)) < 4 * result.log_z_error
