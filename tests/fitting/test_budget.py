"""`max_calls` holds on the routes that solve for linear parameters."""

import numpy as np
import pytest

import jeffreys as jf

X = np.linspace(0, 1, 20)
DATA = jf.Data(X, 1 + 2 * np.exp(-3 * X) + 0.1 * np.sin(40 * X), sigma=0.05 + 0.1 * X)
WIDE = jf.Normal(0, 5)
CASES = {
    "a fitted scatter": {"a": WIDE, "t": 0.3, "s": jf.HalfCauchy(1)},
    "a wall in the way": {"a": jf.Uniform(0, 1), "t": 0.3, "s": jf.HalfCauchy(1)},
    "a moving basis": {"a": WIDE, "t": jf.LogUniform(0.1, 10), "s": 0},
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("most", [300, 3000, 16_000, 45_000])
def test_the_function_is_called_no_more_than_allowed(case, most):
    calls = []

    def decay(x, a, b, t):
        calls.append(np.size(a))
        return a + b * np.exp(-x / t)

    model = jf.Model(decay, CASES[case] | {"b": WIDE}, jf.Gaussian("s"), linear=["a", "b"])
    fit = jf.fit(model, DATA, seed=1, max_calls=most, progress=False)
    assert fit.calls == sum(calls) <= most
    if fit.reliable:
        free = jf.fit(model, DATA, seed=2, progress=False)
        assert abs(fit.log_z - free.log_z) < 5 * np.hypot(fit.log_z_error, free.log_z_error)
