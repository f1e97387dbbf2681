"""Repeats of a count are planned as their sum, which says all that they do."""

import numpy as np
import pytest
from scipy import special, stats

import jeffreys as jf

SHARES = (np.arange(400) + 0.5) / 400


def information(chances):
    return special.rel_entr(chances, chances.mean(axis=0)).sum(axis=1).mean()


@pytest.mark.parametrize("n", [3, 200])
def test_each_repeat_brings_its_own_exposure_and_background(n):
    model = jf.Model("r", {"r": jf.Uniform(0, 1)}, jf.Poisson(background=1))
    plan = jf.design(model, [0], n=n, exposure=2, draws=4096, seed=1)
    exact = information(stats.poisson.pmf(np.arange(4 * n + 30), n * (2 * SHARES[:, None] + 1)))
    assert abs(plan.total_gain - exact) < 4 * plan.total_gain_error < 0.1


def test_a_goal_that_takes_over_a_thousand_tosses():
    coin = jf.Model("p", {"p": jf.Uniform(0, 1)}, jf.Binomial())
    plan = jf.design(coin, [0], trials=2, reach={"p": 0.007}, draws=4096, seed=1)
    # √(p(1 − p)) averages π/8 and scatters by 28%, so 200 results fix the count to 4%.
    assert plan.needed.points == pytest.approx((np.pi / 8 / 0.007) ** 2 / 2, rel=4 * 0.04)


def test_counts_are_kept_apart_if_their_scatter_tells_the_rivals_apart():
    rivals = {"free": jf.Model("1", noise=jf.Poisson())}
    rivals["capped"] = jf.Model("0.5", noise=jf.Binomial(trials=2))
    plan = jf.design(rivals, [0], n=2, draws=8192, seed=1)
    each = stats.poisson.pmf(np.arange(20), 1), stats.binom.pmf(np.arange(20), 2, 0.5)
    exact = information(np.array([np.outer(one, one).ravel() for one in each]))
    summed = information(np.array([np.convolve(one, one) for one in each]))
    assert abs(plan.total_gain - exact) < 4 * plan.total_gain_error < exact - summed
