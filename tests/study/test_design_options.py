"""What a study says of new measurements reaches the plan, in each form that it may take."""

from pathlib import Path

import numpy as np
import pytest

import jeffreys as jf

STUDY = """
[models.line]
formula = "a + b*x"
priors = { a = "normal(0, 5)", b = "normal(0, 5)" }
[design]
candidates = "new.csv"
draws = 1024
"""
CASES = {
    'sigma_low = "down"\nsigma_high = "0.2 + x/10"': {
        "sigma_low": [0.1, 0.05, 0.3],
        "sigma_high": [0.2, 0.3, 0.5],
    },
    'sigma = 0.1\nsigma_x = "down"': {"sigma": 0.1, "sigma_x": [0.1, 0.05, 0.3]},
    "sigma = 0.1\ndetection_limit = [-inf, 3, 9]": {
        "sigma": 0.1,
        "detection_limit": [-np.inf, 3, 9],
    },
    "sigma = 0.1\nsaturation = 3": {"sigma": 0.1, "saturation": 3},
}


@pytest.mark.parametrize("written", CASES)
def test_the_plan_is_that_of_the_same_call_in_python(run, written):
    Path("new.csv").write_text("time,down\n0,0.1\n1,0.05\n3,0.3\n")
    results = run(STUDY + written, "out")
    same = jf.design(results.fits["line"], [0, 1, 3], draws=1024, seed=0, **CASES[written])
    plain = jf.design(results.fits["line"], [0, 1, 3], 0.1)
    assert jf.load("out/plan.nc").gain == pytest.approx(same.gain)
    assert plain.gain[2] > same.gain[2] + 0.3
