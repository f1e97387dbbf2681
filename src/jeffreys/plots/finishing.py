"""Make one of our own figures quick to write to a file, once nobody will change it again.

Matplotlib builds five artists for each tick, and works out every tick anew whenever it measures or
draws an axis: about fifteen times for one file. Here that is done once, the ticks become plain
markers and text, and the layout is then fixed.
"""

import io
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
from matplotlib.backends.backend_svg import FigureCanvasSVG, RendererSVG
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FixedFormatter, NullLocator

from .canvas import offscreen

_KEPT: ContextVar[dict[Callable[[], Figure], Figure | None]] = ContextVar("kept")


class _Ticks(NamedTuple):
    """An axis's major or minor ticks. All look like `model`."""

    model: Any
    places: list[float]
    labels: list[str]


class _Canvas(FigureCanvasSVG):
    """It measures text free of any pixel grid, and each text only once."""

    def __init__(self, figure: Figure) -> None:
        super().__init__(figure)
        self._ruler = RendererSVG(*figure.bbox.size, io.StringIO())

    def get_renderer(self) -> RendererSVG:
        return self._ruler


@contextmanager
def drawn_once(draws: Iterable[Callable[[], Figure]]) -> Iterator[None]:
    """Within this block, `finished` makes each of these figures one time only."""
    token = _KEPT.set(dict.fromkeys(draws))
    try:
        yield
    finally:
        _KEPT.reset(token)


def finished(draw: Callable[[], Figure]) -> Figure:
    """The figure that `draw` makes, off the screen and ready for `savefig`."""
    kept = _KEPT.get({})
    if (figure := kept.get(draw)) is None:
        with offscreen():
            finish(figure := draw())
    if draw in kept:
        kept[draw] = figure
    return figure


def finish(figure: Figure) -> None:
    """Fix the ticks and the layout. Afterwards the figure is good for `savefig` alone.

    The number of ticks suits a panel's size before the layout, which is seldom very different.
    """
    figure.set_dpi(72)  # so that every length is in points
    ruler = _Canvas(figure).get_renderer()
    panels = [ax for ax in figure.axes if ax.axison and ax.get_label() != "<colorbar>"]
    # Panels may share a locator, so all are read before any is changed.
    found = {axis: list(_read(axis)) for ax in panels for axis in (ax.xaxis, ax.yaxis)}
    offsets = {axis: axis.get_major_formatter().get_offset() for axis in found}
    in_line: dict[tuple[str, float], dict[Any, float]] = defaultdict(dict)
    for axis, kinds in found.items():
        texts = [text for ticks in kinds for text in _replace(axis, ticks)]
        _clear(axis, offsets[axis])
        if axis.get_label_text():
            across = int(axis.axis_name == "x")
            edge = axis.axes.bbox.min[across]
            reach = min((text.get_window_extent(ruler).min[across] for text in texts), default=edge)
            in_line[axis.axis_name, round(edge)][axis] = edge - reach
    for depths in in_line.values():
        for axis in depths:
            axis.labelpad += max(depths.values())
    for ax in panels:
        if legend := ax.get_legend():
            legend.set_in_layout(False)  # it lies inside, and finding its best place is slow
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)


def _read(axis: Any) -> Iterator[_Ticks]:
    """The ticks that are in view."""
    scale = axis.get_transform().transform
    low, high = sorted(scale(np.array(axis.get_view_interval())))
    slack = 1e-10 * (high - low)
    for places, formatter, models in (
        (axis.get_majorticklocs(), axis.get_major_formatter(), axis.get_major_ticks),
        (axis.get_minorticklocs(), axis.get_minor_formatter(), axis.get_minor_ticks),
    ):
        if len(places):
            labels, at = formatter.format_ticks(places), scale(np.array(places, float))
            seen = np.flatnonzero((at >= low - slack) & (at <= high + slack))
            yield _Ticks(models(1)[0], [places[k] for k in seen], [labels[k] for k in seen])


def _replace(axis: Any, ticks: _Ticks) -> Iterator[Text]:
    """Draw the ticks as a row of markers on each side, and give the labels that were added."""
    ax, model, order = axis.axes, ticks.model, 1 if axis.axis_name == "x" else -1
    for side, marks in enumerate((model.tick1line, model.tick2line)):
        if marks.get_visible():
            marks.set_data(*(ticks.places, [side] * len(ticks.places))[::order])
            _add(ax, marks, axis.get_zorder())
    for side, example in enumerate((model.label1, model.label2)):
        for place, label in zip(ticks.places, ticks.labels, strict=True):
            if label and example.get_visible():
                x, y = (place, side)[::order]
                text = Text(x, y, label)
                text.update_from(example)
                text.set_rotation_mode(example.get_rotation_mode())
                yield _add(ax, text, axis.get_zorder())


def _add(ax: Any, artist: Any, zorder: float) -> Any:
    ax.add_artist(artist)
    artist.set_clip_on(False)
    artist.set_zorder(zorder)
    artist.set_in_layout(isinstance(artist, Text))
    return artist


def _clear(axis: Any, offset: str) -> None:
    """Leave the axis its label and its common factor or offset."""
    formatter = FixedFormatter([])
    formatter.set_offset_string(offset)
    axis.set_major_locator(NullLocator())
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(formatter)
    axis.set_visible(bool(offset or axis.get_label_text()))
