"""Goals that tell only part of a parameter must not be credited with the rest of it."""

import numpy as np
import pytest
from scipy import special, stats

import jeffreys as jf

NORMAL = jf.Normal(0, 1)
A = stats.norm.ppf((np.arange(500) + 0.5) / 500)
Y = np.linspace(-4.5, 4.5, 900)
QUICK = {"draws": 4096, "seed": 1}


def information(goal, sigma):
    """What a measurement of a says about a function of it, by quadrature."""
    chances = stats.norm.pdf(Y, A[:, None], sigma) * (Y[1] - Y[0]) + 1e-300
    groups = [goal == value for value in np.unique(goal)]
    pooled = chances.mean(axis=0)
    return sum(g.mean() * special.rel_entr(chances[g].mean(axis=0), pooled).sum() for g in groups)


def assert_right(plan, exact):
    assert plan.reliable and abs(plan.total_gain - exact) < 4 * plan.total_gain_error < 0.5


@pytest.mark.parametrize("n", [1, 3])
@pytest.mark.parametrize(
    ("formula", "goal"), [("a > 0", A > 0), ("(a > 0)/2", A > 0), ("maximum(a, 0)", A.clip(0))]
)
def test_a_goal_that_is_flat_in_places(formula, goal, n):
    model = jf.Model("a", {"a": NORMAL}, derived={"g": formula})
    plan = jf.design(model, [0], 0.1, n=n, parameters="g", **QUICK)
    assert_right(plan, information(goal, 0.1 / np.sqrt(n)))


def test_two_signs_both_count():
    model = jf.Model(
        "a*(1 - x) + b*x", {"a": NORMAL, "b": NORMAL}, derived={"f": "a > 0", "g": "b > 0"}
    )
    plan = jf.design(model, [0, 1], 0.1, n=2, parameters=["f", "g"], **QUICK)
    assert_right(plan, 2 * information(A > 0, 0.1))


def test_predictions_that_do_not_depend_on_a_sign_gain_nothing_from_it():
    model = jf.Model("a^2*x + (x == 0)*(a > 0)", {"a": NORMAL})
    plan = jf.design(model, [0], 0.1, prediction_at=[1, 2], **QUICK)
    assert_right(plan, 0)
