"""The score by which sets are proposed for telling rivals apart."""

import numpy as np
import pytest
from scipy import stats

from jeffreys.planning.linear import Errors, Linear, Separation


def test_the_score_is_bhattacharyyas_bound():
    errors = Errors(np.array([[0.25]]), np.zeros(1))
    models = [Linear(np.array([m]), np.array([[[s]]]), errors) for m, s in ((0, 0.2), (1.5, 1))]
    separation = Separation(models, np.array([0.3, 0.7]))
    y = np.linspace(-12, 12, 2001)
    first, second = stats.norm(0, np.hypot(0.2, 0.5)), stats.norm(1.5, np.hypot(1, 0.5))
    bound = np.trapezoid(np.sqrt(0.3 * first.pdf(y) * 0.7 * second.pdf(y)), y)
    before, more = separation.step(np.array([0]))
    assert before + more[0] == pytest.approx(-np.log(bound))
    assert separation.step(np.array([1]))[0] == pytest.approx(-np.log(bound))
