"""A finished figure shows what Matplotlib would have drawn."""

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from scipy import ndimage

from jeffreys import plots
from jeffreys.arrays import quantiles
from jeffreys.plots.finishing import finish

X = np.linspace(1, 900, 20)
DRAWS = dict(zip("ab", np.random.default_rng(0).standard_normal((2, 500)), strict=True))
FIGURES = {
    "an offset": lambda: plots.plot_curves([plots.Curve(X, 1e-9 * X)], x_label="x", y_label="y"),
    "logarithms": lambda: plots.plot_curves([plots.Curve(X, X)], log_x=True, x_label="x"),
    "slanted names": lambda: plots.plot_occam(
        ["one" * 9, "two"], [1, 2], [-300, 3], [0, 0], [-290, 7]
    ),
    "a corner": lambda: plots.plot_corner(DRAWS),
}


def ink(figure):
    figure.set_dpi(144)  # whole pixels for each size of text, which hinting would otherwise stretch
    (canvas := FigureCanvasAgg(figure)).draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].min(axis=-1) < 200


@pytest.mark.parametrize("name", FIGURES)
def test_no_mark_is_lost_added_or_moved_far(name):
    with plots.offscreen():
        plain, finished = FIGURES[name](), FIGURES[name]()
    finish(finished)
    pictures = ink(plain), ink(finished)
    for one, other in (pictures, pictures[::-1]):
        assert ndimage.distance_transform_edt(~other)[one].max() <= 6  # 3 points


def test_quantiles_are_numpys():
    draws = np.random.default_rng(0).standard_normal((101, 3))
    draws[4, 1], shares = np.nan, [0, 0.158, 0.5, 1]
    np.testing.assert_allclose(quantiles(draws, shares), np.quantile(draws, shares, axis=0))
    np.testing.assert_allclose(quantiles(draws[:, 0], shares), np.quantile(draws[:, 0], shares))
