"""Curves with bands, measurements with error bars, and residuals beneath them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array
from .canvas import (
    INK,
    Axes,
    Figure,
    canvas,
    colour,
    given_axes,
    label,
    legend,
    line_style,
    literal,
    new_figure,
    styled,
)

_MOST_ERROR_BARS = 2000
_CROWDED = 150


@dataclass(frozen=True)
class Points:
    """Measurements. An error is (n,), or (2, n) for the distances down and up.

    `limit` is -1 for an upper limit, +1 for a lower one and 0 for a measurement.
    """

    x: Array
    y: Array
    error: Array | None = None
    x_error: Array | None = None
    limit: Array | None = None
    label: str = ""


@dataclass(frozen=True)
class Curve:
    """A line with nested (low, high) bands. If not `joined`, a box for each x in its place."""

    x: Array
    y: Array
    bands: Sequence[tuple[Array, Array]] = ()
    label: str = ""
    joined: bool = True


@dataclass(frozen=True)
class Panel:
    """Curves and points on common axes, and perhaps residuals to go beneath them."""

    curves: Sequence[Curve] = ()
    points: Sequence[Points] = ()
    residuals: Sequence[Points] = ()
    x_label: str = ""
    y_label: str = ""
    residual_label: str = "residual"
    title: str = ""
    log_x: bool = False
    log_y: bool = False
    x_ticks: Sequence[str] = ()
    """Names for the positions 0, 1, 2, …"""
    legend_title: str = ""


def plot_curves(
    curves: Sequence[Curve], points: Sequence[Points] = (), *, ax: Any = None, **options: Any
) -> Figure:
    """Curves against x, and points. The options are those of `Panel`."""
    return plot_panels([Panel(curves, points, **options)], ax=ax)


def plot_panels(panels: Sequence[Panel], *, ax: Any = None) -> Figure:
    """Panels side by side. `ax` holds one axes a panel, and may hold a second row for residuals."""
    count = len(panels)
    figure, axes = _layout(panels) if ax is None else given_axes(ax, count, 2 * count)
    for index, panel in enumerate(panels):
        beneath = axes[count + index] if panel.residuals and len(axes) > count else None
        _draw_panel(axes[index], panel)
        if beneath is not None:
            if not beneath.get_shared_x_axes().joined(beneath, axes[index]):
                beneath.sharex(axes[index])
            _draw_residuals(beneath, panel)
            axes[index].tick_params(which="both", labelbottom=False)
        lowest = beneath or axes[index]
        if panel.x_ticks:
            ticks = list(map(literal, panel.x_ticks))
            lowest.set_xticks(range(len(ticks)), ticks, rotation=45, ha="right")
            lowest.set_xlim(-0.6, len(ticks) - 0.4)
        label(lowest, x=panel.x_label)
    return figure


def plot_band(
    x: Any, mean: Array, bands: Sequence[tuple[Array, Array]], *, ax: Any = None, **options: Any
) -> Figure:
    """A prediction with its 68% and 95% bands, against x if that is one column of numbers."""
    name = "x"
    if isinstance(x, dict) and len(x) == 1:
        ((name, x),) = x.items()
    if isinstance(x, np.ndarray) and x.dtype.kind == "f" and x.size == len(mean):
        curve = Curve(x.ravel(), mean, bands, "prediction", joined=len(mean) > 5)
    else:
        name, curve = "point", Curve(np.arange(len(mean)), mean, bands, "prediction", joined=False)
    defaults = {"x_label": name, "y_label": "y", "legend_title": "68% and 95% bands"}
    return plot_curves([curve], (), ax=ax, **(defaults | options))


def plot_parity(
    true: Array,
    predicted: Array,
    error: Array | None = None,
    *,
    x_label: str = "true",
    y_label: str = "predicted",
    title: str = "",
    ax: Any = None,
) -> Figure:
    """Predicted against true values, with the line on which they would agree."""
    figure, ax = canvas(ax, (4.2, 4.0))
    bars = None if error is None else np.ravel(error)
    draw_points(ax, Points(np.ravel(true), np.ravel(predicted), bars), colour(0))
    ends = np.nanmin(true), np.nanmax(true)
    ax.plot(ends, ends, color=INK, linewidth=0.8, zorder=4)
    label(ax, x_label, y_label, title)
    return figure


def draw_curve(ax: Axes, curve: Curve, index: int, count: int = 1) -> None:
    """One curve of `count`, with its bands, in the style of the series with this index."""
    order = np.argsort(curve.x, kind="stable")
    x, y = np.asarray(curve.x)[order], np.asarray(curve.y)[order]
    style: dict[str, Any] = line_style(index) | {"label": literal(curve.label), "zorder": 3.5}
    shade: dict[str, Any] = {"color": colour(index), "alpha": 0.2, "rasterized": len(x) > 1000}
    width = float(np.clip(150 / len(x) / count, 1, 10))
    if not curve.joined and x.dtype.kind == "i":  # side by side, so that no box hides another
        x = x + (index - (count - 1) / 2) * width / 320 * (np.ptp(x) + 1.2)
    for low, high in curve.bands:
        low, high = np.asarray(low)[order], np.asarray(high)[order]
        if curve.joined:
            ax.fill_between(x, low, high, linewidth=0, **shade)
        else:
            ax.vlines(x, low, high, linewidth=width, **shade)
    if not curve.joined:
        style |= {"linestyle": "none", "marker": "_", "markersize": max(width, 2), "mew": 1.5}
    ax.plot(x, y, rasterized=len(x) > 1000, **style)


def draw_points(ax: Axes, points: Points, ink: str = INK, marker: str = "o") -> None:
    """Points with their error bars, and limits as triangles that point the allowed way."""
    x, y = np.asarray(points.x), np.asarray(points.y)
    limit = np.zeros(len(x)) if points.limit is None else np.asarray(points.limit)
    crowded, measured = len(x) > _CROWDED, limit == 0
    down, across = (
        None if error is None or len(x) > _MOST_ERROR_BARS else np.asarray(error)[..., measured]
        for error in (points.error, points.x_error)
    )
    ax.errorbar(
        x[measured],
        y[measured],
        down,
        across,
        fmt=marker,
        color=ink,
        markersize=float(np.clip(45 / np.sqrt(len(x) + 1), 1.2, 3.8)),
        markeredgewidth=0,
        elinewidth=0.4 if crowded else 0.8,
        alpha=0.6 if crowded else 1,
        rasterized=crowded,
        zorder=0.5 if crowded else 3,
        label=literal(points.label),
    )
    for side, triangle, name in ((-1, "v", "upper limit"), (1, "^", "lower limit")):
        if (rows := limit == side).any():
            shown = name if points.label else ""
            ax.plot(x[rows], y[rows], triangle, color=ink, mfc="none", markersize=5, label=shown)


def _layout(panels: Sequence[Panel]) -> tuple[Figure, list[Any]]:
    """New axes: those for the panels, then those for their residuals."""
    columns = min(len(panels), 2)
    rows = math.ceil(len(panels) / columns)
    height = 4.4 if any(panel.residuals for panel in panels) else 3.8
    figure = new_figure((5.5, height) if columns == 1 else (9.0, 0.9 * height * rows))
    above, beneath = [], []
    cells = figure.add_gridspec(rows, columns)
    for index, panel in enumerate(panels):
        cell = cells[index]
        parts = cell.subgridspec(2, 1, height_ratios=(3, 1), hspace=0)
        main = styled(figure.add_subplot(parts[0] if panel.residuals else cell))
        above.append(main)
        beneath.append(
            styled(figure.add_subplot(parts[1], sharex=main)) if panel.residuals else None
        )
    return figure, above + beneath


def _draw_panel(ax: Axes, panel: Panel) -> None:
    if panel.log_x:
        ax.set_xscale("log")
    if panel.log_y:
        ax.set_yscale("log")
    for index, curve in enumerate(panel.curves):
        draw_curve(ax, curve, index, len(panel.curves))
    for index, points in enumerate(panel.points):
        draw_points(ax, points, marker="osD^v"[index % 5])
    drawn: list[Curve | Points] = [*panel.curves, *panel.points]
    places = [np.asarray(one.x) for one in drawn]
    if not panel.log_x and all(place.dtype.kind in "iu" for place in places):
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
        if places:
            ax.update_datalim([(min(map(min, places)) - 0.5, 0)], updatey=False)
            ax.update_datalim([(max(map(max, places)) + 0.5, 0)], updatey=False)
    label(ax, y=panel.y_label, title=panel.title)
    legend(ax, panel.legend_title)


def _draw_residuals(ax: Axes, panel: Panel) -> None:
    if panel.log_x:
        ax.set_xscale("log")
    ax.axhline(0, color="0.5", linewidth=0.8, zorder=0)
    for index, points in enumerate(panel.residuals):
        ink = colour(index) if len(panel.residuals) > 1 else INK
        draw_points(ax, points, ink, "osD^v"[index % 5])
    reach = 1.1 * max(np.abs(ax.get_ylim()))
    ax.set_ylim(-reach, reach)
    label(ax, y=panel.residual_label)
