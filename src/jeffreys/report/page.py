"""Sections of text, tables and figures, set as one HTML page that needs no other file."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import resources
from typing import Any, NamedTuple

import jinja2
import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure

from ..arguments import signature_of
from ..display import Block, Caution, Table, blocks_as_html, plain_text
from ..errors import JeffreysError, OptionError
from ..plots.finishing import finished

_LARGEST_SVG = 250_000
_PIXELS_PER_INCH = 86
_FURTHER_PLOTS = ("plot_corner", "plot_weights", "plot_effects", "plot_verdicts")
# Text is left to the browser, which has fonts for every script. The salt makes pages repeatable.
_SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "jeffreys"}


class Section:
    """A part of a report. An item is text, a table, a Matplotlib figure or a result.

    A result shows what it prints, and those of its plots that need no arguments.
    """

    def __init__(self, title: str, *items: Any) -> None:
        if not isinstance(title, str):
            raise OptionError("A section starts with its title: Section('Notes', item, ...).")
        for item in items:
            require_showable(item)
        self.title, self.items = title, items


class Heading(str):
    """A title within a section."""


@dataclass(frozen=True)
class Drawing:
    """A figure that is drawn when the page is set, and its caption."""

    draw: Callable[[], Figure]
    caption: str = ""


class _Image(NamedTuple):
    source: str
    width: int
    caption: str


def require_showable(item: Any) -> None:
    """Refuse what a page cannot show, before any time is spent on the rest."""
    if not (hasattr(item, "blocks") or isinstance(item, str | Table | Figure | Drawing)):
        raise OptionError(
            f"A report cannot show a {type(item).__name__}. "
            "Give text, a Matplotlib figure, or a result of jeffreys."
        )


def render(title: str, verdict: Sequence[Block], sections: Sequence[Section]) -> str:
    """The whole page."""
    template = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return jinja2.Template(template, autoescape=True, trim_blocks=True).render(
        title=plain_text(title),
        verdict=Markup(blocks_as_html(verdict)),
        sections=[
            (plain_text(section.title), [part for item in section.items for part in _parts(item)])
            for section in sections
        ],
    )


def _parts(item: Any) -> Iterator[Markup | _Image]:
    if isinstance(item, Heading):
        yield Markup("<h3>{}</h3>").format(plain_text(item))
    elif isinstance(item, str | Table):
        yield Markup(blocks_as_html([item]))
    elif isinstance(item, Figure):
        yield _image(item)
    elif isinstance(item, Drawing):
        try:
            yield _drawn(item.draw, item.caption)
        except JeffreysError as error:
            yield from _parts(Caution(f"A figure could not be drawn. {error}"))
    else:
        yield Markup(blocks_as_html(item.blocks()))
        if hasattr(item, "plot") and _needs_no_arguments(item.plot):
            yield from _parts(Drawing(item.plot))
        for name in _FURTHER_PLOTS:
            if hasattr(item, name):
                with suppress(JeffreysError):  # such as verdicts, in a plan for one model
                    yield _drawn(getattr(item, name))


def _drawn(draw: Callable[[], Figure], caption: str = "") -> _Image:
    with _any_script():
        return _image(finished(draw), caption)


@contextmanager
def _any_script() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from", UserWarning)
        yield


def _needs_no_arguments(method: Callable[..., Any]) -> bool:
    try:
        signature_of(method).bind()
    except TypeError:
        return False
    return True


def _image(figure: Figure, caption: str = "") -> _Image:
    """The figure as a data address: lines and text if that is small, and otherwise pixels."""
    content, kind = io.BytesIO(), "svg+xml"
    with matplotlib.rc_context(_SVG), _any_script():
        figure.savefig(content, format="svg", dpi=150, metadata={"Date": None})
        if content.tell() > _LARGEST_SVG:
            content, kind = io.BytesIO(), "png"
            figure.savefig(content, format="png", dpi=min(130, 1300 / figure.get_figwidth()))
    source = f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"
    return _Image(source, round(_PIXELS_PER_INCH * figure.get_figwidth()), plain_text(caption))
