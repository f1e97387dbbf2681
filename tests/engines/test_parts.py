"""The engine's parts, each against a closed form."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from jeffreys.densities import log_phi_of_rows
from jeffreys.engines import Limits, Target, settling
from jeffreys.engines.bridge import bridge
from jeffreys.engines.chains import Chains, Pace
from jeffreys.engines.driver import integrate
from jeffreys.engines.flow import Flow, gradients, masks, stages
from jeffreys.engines.leads import along_axes
from jeffreys.engines.meter import Meter
from jeffreys.engines.mixture import Mixture
from jeffreys.engines.rounds import Picture, Round
from jeffreys.engines.scouts import scout
from jeffreys.engines.space import Space
from jeffreys.engines.straightening import straighten
from jeffreys.engines.weighted import Cloud

MIXTURE = Mixture(
    np.array([[0.0, 0.5], [1, -1]]),
    np.array([[[1, 0], [0.5, 0.7]], [[0.3, 0.2], [0, 1.5]]]),
    np.array([3.0, 12]),
    np.log([0.3, 0.7]),
)


def flat(points):
    return np.zeros(len(points))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_mixtures_density(rng):
    points = 5 * rng.standard_normal((50, 2))
    parts = zip(MIXTURE.centres, MIXTURE.roots, MIXTURE.dof, (0.3, 0.7), strict=True)
    wanted = sum(
        share * stats.multivariate_t(c, r @ r.T, df).pdf(points) for c, r, df, share in parts
    )
    np.testing.assert_allclose(MIXTURE.log_density(points), np.log(wanted), atol=1e-4)


@pytest.mark.parametrize(("roaming", "single"), [(True, False), (False, False), (False, True)])
def test_every_kind_of_step_keeps_the_target(rng, roaming, single):
    start = Cloud.even(rng.standard_normal((20_000, 2)), np.zeros(20_000))
    chains = Chains(
        flat, MIXTURE, start, MIXTURE.owners(start.points, rng), Pace.first(2), roaming=roaming
    )
    for _ in range(12):
        chains.step(rng, single)
    assert np.mean(chains.points != start.points) > 0.9
    assert all(stats.kstest(column, "norm").pvalue > 1e-4 for column in chains.points.T)


def test_the_bridge_and_its_variance_in_many_strata(rng):
    def log_ratio(x):
        return stats.norm.logpdf(x, 1, 2) + 3 - stats.norm.logpdf(x)

    draws, chains = rng.normal(size=200_000), rng.normal(1, 2, (1, 40_000))
    found = bridge(
        log_ratio(draws), np.arange(200_000) % 400, log_ratio(chains), np.arange(40_000) % 400
    )
    scores = (found.log_z - 3) / np.sqrt(found.variance)
    assert abs(scores.mean()) < 0.25 and scores.std() == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(("width", "found"), [(0.15, True), (1, False)])
def test_scouts_find_what_a_narrow_mixture_leaves_out(rng, width, found):
    mixture = Mixture(
        np.zeros((1, 4)), np.diag([width, 1, 1, 1])[None], np.array([17.0]), np.zeros(1)
    )
    cloud = Cloud.even(mixture.draw(np.zeros(500, int), rng), np.zeros(500))
    space = Space(Meter(Target(4, flat), Limits(progress=False)))
    last = Round(Picture(space, mixture, cloud), 300, 3, Pace.first(4), False, rng)
    last.draw(2000)
    assert (scout(last, 40, rng).suspected > 0.1) == found


def test_a_rotated_banana_is_straightened_with_the_right_jacobian(rng):
    normal = rng.standard_normal((3000, 4))
    points = normal.copy()
    points[:, 1] = 0.2 * normal[:, 1] + normal[:, 0] ** 2
    points = points @ stats.ortho_group.rvs(4, random_state=rng)
    cloud = Cloud.even(points, log_phi_of_rows(normal) - np.log(0.2) - log_phi_of_rows(points))
    space = Space(Meter(Target(4, flat), Limits()), straighten(points, cloud.weights))
    straight = space.from_latent(cloud)
    assert abs(straight.log_likelihood.mean()) < 0.05 and straight.log_likelihood.std() < 0.3
    np.testing.assert_allclose(
        space.to_latent(straight).log_likelihood, cloud.log_likelihood, atol=1e-8
    )


@pytest.fixture
def flow(rng):
    points = rng.standard_normal((200, 3)) @ rng.standard_normal((3, 3))
    flow = Flow.whitening(Cloud.even(points, np.zeros(200)), rng)
    return replace(flow, outer=0.05 * rng.standard_normal(flow.outer.shape) * masks(3)[1])


def test_a_flow_is_undone_with_the_right_jacobian(flow, rng):
    points = 0.3 * rng.standard_normal((1500, 3))
    mapped, log_slopes = flow.forward(points)
    back, same_slopes = flow.backward(mapped)
    np.testing.assert_allclose(back, points, atol=1e-8)
    np.testing.assert_allclose(same_slopes, log_slopes, atol=1e-8)
    ends = [[flow.forward(points + side * h)[0] for h in 1e-6 * np.eye(3)] for side in (1, -1)]
    jacobians = np.subtract(*ends).swapaxes(0, 1) / 2e-6
    np.testing.assert_allclose(np.linalg.slogdet(jacobians)[1], log_slopes, atol=1e-5)


def test_a_flows_gradients(flow, rng):
    columns, weights = rng.standard_normal((3, 40)), rng.standard_normal(40)

    def total(inner, outer):
        done = stages(inner, outer, columns)
        return weights @ (sum(s.log_scales for s in done) - done[-1].result ** 2 / 2).sum(axis=0)

    done = stages(flow.inner, flow.outer, columns)
    slopes = gradients(flow.inner, flow.outer, done, -done[-1].result[::-1], weights)
    inner, outer = (1e-7 * rng.standard_normal(part.shape) for part in slopes)
    change = total(flow.inner + inner, flow.outer + outer)
    change -= total(flow.inner - inner, flow.outer - outer)
    wanted = (slopes[0] * inner).sum() + (slopes[1] * outer).sum()
    assert change / 2 == pytest.approx(wanted, rel=1e-5)


def test_a_rugged_axis_is_combed_for_its_narrow_peak(rng):
    def log_likelihood(z):
        u = stats.norm.cdf(z[:, 0])
        return np.cos(900 * u) + 30 * np.exp(-0.5 * ((u - 0.8123) / 1e-4) ** 2) - z[:, 1] ** 2

    starts = along_axes(Meter(Target(2, log_likelihood), Limits()), np.zeros(2), 12, rng)
    assert np.abs(stats.norm.cdf(starts[:, 0]) - 0.8123).min() < 1e-4


def test_leaning_on_chains_gives_the_evidence_too(rng, monkeypatch):
    monkeypatch.setattr(settling.Settling, "scouted", lambda self, first, _: self._lean(first))
    cube = Target(5, lambda z: np.where((np.abs(z) < 1).all(axis=1), 0.0, -np.inf))
    result = integrate(cube, Limits(progress=False), rng)
    assert result.reliable and abs(result.log_z - 5 * np.log(0.682689)) < 4 * result.log_z_error
