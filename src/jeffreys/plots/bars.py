"""One number for each of several named things."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .canvas import INK, Figure, canvas, colour, label, legend, literal


def plot_bars(
    names: Sequence[str],
    values: ArrayLike,
    errors: ArrayLike | None = None,
    *,
    value_label: str = "",
    title: str = "",
    ax: Any = None,
) -> Figure:
    """Horizontal bars, the first at the top."""
    figure, ax = canvas(ax, (5.5, 1.0 + 0.3 * len(names)))
    rows = np.arange(len(names))
    ax.barh(rows, values, 0.65, xerr=errors, color=colour(0), error_kw={"elinewidth": 0.8})
    ax.set_yticks(rows, [literal(name) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    label(ax, x=value_label, title=title)
    return figure


def plot_occam(
    names: Sequence[str],
    complexity: ArrayLike,
    log_z: ArrayLike,
    log_z_error: ArrayLike,
    best_log_likelihood: ArrayLike,
    *,
    ax: Any = None,
) -> Figure:
    """Each model's best fit, and the drop from there to its evidence: the log Occam factor."""
    figure, ax = canvas(ax, (max(5.5, 0.55 * len(names)), 3.8))
    order = np.argsort(complexity, kind="stable")
    top = np.asarray(log_z).max()
    evidence, best = np.asarray(log_z)[order] - top, np.asarray(best_log_likelihood)[order] - top
    places, errors = np.arange(len(order)), np.asarray(log_z_error)[order]
    # Hopeless models would otherwise squeeze the contenders into one line.
    if np.min(evidence) < -100:
        ax.set_yscale("symlog", linthresh=10, linscale=2)
        ax.yaxis.set_major_formatter("{x:g}")
        decades = 10.0 ** np.arange(2, np.log10(-np.min(evidence)) + 1)
        ax.set_yticks([*-decades[:: len(decades) // 5 + 1], -10, -5, 0, 5, 10, 100])
    ax.axhline(0, color="0.7", linewidth=0.8, zorder=0)
    ax.plot(places, best, "s", color=INK, mfc="none", ms=9, label="best fit, ln L", zorder=3)
    ax.vlines(places, evidence, best, color=colour(4), linewidth=4, label="ln Occam factor")
    ax.errorbar(places, evidence, errors, fmt="o", color=colour(0), label="evidence, ln Z")
    ticks = [f"{literal(names[k])} ({np.asarray(complexity)[k]})" for k in order]
    slanted = max(map(len, ticks)) * len(ticks) > 60
    ax.set_xticks(places, ticks, rotation=30 * slanted, ha="right" if slanted else "center")
    ax.autoscale(axis="y")
    ax.set_xlim(-0.6, len(order) - 0.4)
    label(ax, "model (free parameters)", "relative to the largest ln Z")
    legend(ax)
    return figure
