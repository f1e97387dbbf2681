"""A plan's plots. Each takes axes as `ax`, and returns the figure."""

from typing import Any

import numpy as np

from jeffreys import plots
from jeffreys.arrays import Array
from jeffreys.errors import OptionError, did_you_mean
from jeffreys.planning.record import Record
from jeffreys.planning.verdicts import STRONG
from jeffreys.plots.canvas import given_axes, new_figure, styled
from jeffreys.plots.curves import draw_curve, draw_points

MOST_NAMED, MOST_MARKED = 30, 12
NEAR = 0.04  # the share of the axis within which two labels would overlap


def _mark_repeats(
    ax: plots.Axes, places: Array, heights: Array, counts: Array, near: float
) -> None:
    """Points that are `near` each other get one label."""
    order = places.argsort()
    for rows in np.split(order, np.flatnonzero(np.diff(places[order]) >= near) + 1):
        if (count := counts[rows].sum()) > 1:
            place = places[rows].mean(), heights[rows].max()
            ax.annotate(f"×{count}", place, (0, 8), textcoords="offset points", size=8, ha="center")


class Figures(Record):
    """The plots of a `Plan`."""

    def _positions(self, x: str | None) -> tuple[Array, str, Array | None]:
        """Where each candidate is drawn, what that axis is called, and any names for its ticks."""
        columns, order = self.columns, np.arange(len(self.gain))
        if x is not None and x not in columns:
            raise OptionError(f"The candidates have no column {x!r}. {did_you_mean(x, columns)}")
        if x is None and len(columns) != 1:
            return order, "candidate", None
        name = x or next(iter(columns))
        if columns[name].dtype.kind == "U":
            return (
                (order, "", columns[name])
                if len(order) <= MOST_NAMED
                else (order, "candidate", None)
            )
        unit = self.candidates.inputs.x_unit
        return columns[name], f"{name} ({unit})" if unit else name, None

    def plot(self, *, x: str | None = None, ax: Any = None) -> plots.Figure:
        """The chosen points on the present prediction, and beneath it each candidate's gain.

        `x` names the column to plot against. `ax` holds two axes, or one for the gain alone.
        """
        if ax is None:
            figure = new_figure((5.5, 5.0))
            axes = [styled(one) for one in figure.subplots(2, sharex=True, height_ratios=(3, 2))]
        else:
            figure, axes = given_axes(ax, 1, 2)
        places, name, ticks = self._positions(x)
        joined = places.dtype.kind == "f" and len(np.unique(places)) == len(places) >= 10
        if len(axes) == 2:
            self._draw_prediction(axes[0], places, joined)
        below, rows = axes[-1], np.flatnonzero(self.counts)
        error = (self.gain - self.gain_error, self.gain + self.gain_error)
        draw_curve(below, plots.Curve(places, self.gain, [error], joined=joined), 0)
        below.plot(places[rows], self.gain[rows], "o", color=plots.INK, markersize=4, zorder=5)
        if len(self.flagged):
            marks = places[self.flagged], np.zeros(len(self.flagged))
            below.plot(*marks, "x", color="0.5", clip_on=False, label="out of range")
            plots.legend(below)
        below.set_ylim(0, 1.1 * np.nanmax(error[1]) or 1)
        if ticks is not None:
            below.set_xticks(places, list(map(plots.literal, ticks)), rotation=45, ha="right")
        plots.label(below, name, "gain alone (nats)")
        return figure

    def _draw_prediction(self, ax: plots.Axes, places: Array, joined: bool) -> None:
        rows, counts, heights = np.flatnonzero(self.counts), self.counts, 0.0
        for index, (name, outline) in enumerate(self.outlines.items()):
            lowest, low, median, high, highest = outline.quantiles
            bands = [(low, high)] + [(lowest, highest)] * (len(self.outlines) == 1)
            draw_curve(ax, plots.Curve(places[outline.rows], median, bands, name, joined), index)
            heights += self.probabilities.get(name, 1) * median[outline.rows.searchsorted(rows)]
        heights = np.asarray(heights) / (sum(self.probabilities.values()) or 1)
        errors = self.candidates.batch(counts, pooled=True).errors
        bars = np.sqrt(errors.covariance.variances()) if errors.covariance else None
        bars = bars if errors.low is None else np.array([errors.low, errors.high])
        draw_points(ax, plots.Points(places[rows], heights, bars, label="chosen"))
        if len(rows) <= MOST_MARKED:
            _mark_repeats(ax, places[rows], heights, counts[rows], NEAR * np.ptp(places) * joined)
        if not joined and 0 < 1000 * median.min() < median.max():  # observables of all sizes
            ax.set_yscale("log")
        ax.margins(y=0.1)
        plots.label(ax, y=self.y_label)
        plots.legend(ax)

    def plot_verdicts(self, *, ax: Any = None) -> plots.Figure:
        """The chance that the right model leads its closest rival by more than each ln B."""
        if not self.verdicts:
            raise OptionError("This plan is not about rival models. Give design a comparison.")
        figure, ax = plots.canvas(ax)
        ends = [-STRONG, STRONG]
        for index, (name, verdict) in enumerate(self.verdicts.items()):
            lead = np.sort(verdict.lead)
            style = plots.line_style(index) | {"label": plots.literal(f"if {name} is right")}
            ax.plot(lead, np.linspace(1, 0, len(lead)), **style)
            ends.append(np.median(lead[np.isfinite(lead)]) * 3 if np.isfinite(lead).any() else 0)
        for threshold in (-STRONG, STRONG):
            ax.axvline(threshold, color="0.6", linewidth=0.8, zorder=0)
        if max(ends) > 50:
            ax.set_xscale("symlog", linthresh=10)
            ticks = [-STRONG, 0, STRONG, *np.geomspace(10, max(ends), 4)]
            ticks = [float(f"{tick:.1g}") for tick in ticks]
            ax.set_xticks(ticks, [f"{tick:g}".replace("-", "−") for tick in ticks])
        ax.set(xlim=(1.4 * min(ends), 1.4 * max(ends)), ylim=(0, 1.02))
        plots.label(ax, "ln B afterwards, for the right model", "chance of more than this")
        plots.legend(ax)
        return figure
