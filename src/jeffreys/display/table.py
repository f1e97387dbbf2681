"""A table of results, and its forms: text, HTML, LaTeX, Markdown and CSV."""

import csv
import html
import io
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from os import PathLike
from pathlib import Path

from rich.cells import cell_len

from ..errors import StorageError
from .escaping import latex_text, markdown_text, plain_text, spreadsheet_text
from .rounding import Fixed, Interval, Measured, Numeral, format_number, latex_number

type Cell = str | float | bool | Measured | Fixed | Interval | None
type Target = str | PathLike[str] | None


@dataclass(frozen=True)
class Table:
    """Rows of cells under column headings. None is an empty cell, and a bool is yes or no.

    Each export returns its text, and also writes it to `path` if that is given.
    """

    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    _: KW_ONLY
    title: str = ""
    notes: Sequence[str] = ()

    def __post_init__(self) -> None:
        if any(len(row) != len(self.columns) for row in self.rows):
            raise ValueError(f"Each row needs one cell for each of the columns {self.columns}.")

    def __str__(self) -> str:
        header, *body = self._aligned([[plain_text(_text(c)) for c in r] for r in self._grid()])
        rule = ["-" * cell_len(heading) for heading in header]
        lines = ["  ".join(row).rstrip() for row in (header, rule, *body)]
        title = [plain_text(self.title)] if self.title else []
        return "\n".join([*title, *lines, *map(plain_text, self.notes)])

    __repr__ = __str__

    def to_html(self) -> str:
        """An HTML table, followed by its notes."""
        sides = ["right" if numeric else "left" for numeric in self._numeric()]

        def line(tag: str, row: Sequence[Cell]) -> str:
            cells = (
                f'<{tag} style="text-align:{side}">{html_text(_text(cell))}</{tag}>'
                for cell, side in zip(row, sides, strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>"

        caption = f"<caption>{html_text(self.title)}</caption>" if self.title else ""
        body = "\n".join(line("td", row) for row in self.rows)
        notes = "".join(f'\n<p class="note">{html_text(note)}</p>' for note in self.notes)
        head = line("th", self.columns)
        return f"<table>{caption}\n<thead>{head}</thead>\n<tbody>\n{body}\n</tbody></table>{notes}"

    def _repr_html_(self) -> str:
        return in_notebook(self.to_html())

    def to_latex(self, path: Target = None) -> str:
        """A ``tabular`` that needs no package. The title and notes are comments around it."""
        sides = "".join("r" if numeric else "l" for numeric in self._numeric())
        header, *body = [" & ".join(map(_latex, row)) + r" \\" for row in self._grid()]
        title = [f"% {plain_text(self.title)}"] if self.title else []
        tabular = [rf"\begin{{tabular}}{{{sides}}}", r"\hline", header, r"\hline", *body, r"\hline"]
        notes = [f"% {plain_text(note)}" for note in self.notes]
        return _written("\n".join([*title, *tabular, r"\end{tabular}", *notes]) + "\n", path)

    def to_markdown(self, path: Target = None) -> str:
        """A pipe table, with the title above it and the notes below."""
        header, *body = self._aligned([[markdown_text(_text(c)) for c in r] for r in self._grid()])
        rule = [
            "-" * max(2, cell_len(heading) - 1) + (":" if numeric else "-")
            for heading, numeric in zip(header, self._numeric(), strict=True)
        ]
        table = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body))
        title = [f"**{markdown_text(self.title)}**"] if self.title else []
        return _written("\n\n".join([*title, table, *map(markdown_text, self.notes)]) + "\n", path)

    def to_csv(self, path: Target = None) -> str:
        """A header and rows, nothing else. Errors have columns of their own, so all is numbers."""
        columns = [part for column in zip(*self._grid(), strict=True) for part in _split(*column)]
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(zip(*columns, strict=True))
        return _written(text.getvalue(), path)

    def _grid(self) -> list[Sequence[Cell]]:
        return [self.columns, *self.rows]

    def _numeric(self) -> list[bool]:
        return [any(map(_is_number, column)) for column in zip(*self._grid(), strict=True)]

    def _aligned(self, grid: list[list[str]]) -> list[tuple[str, ...]]:
        """Each text padded to its column's width on screen, with numbers to the right."""
        columns = []
        for texts, numeric in zip(zip(*grid, strict=True), self._numeric(), strict=True):
            width = max(map(cell_len, texts))
            padded = ((text, " " * (width - cell_len(text))) for text in texts)
            columns.append([pad + text if numeric else text + pad for text, pad in padded])
        return list(zip(*columns, strict=True))


def html_text(text: str) -> str:
    """HTML that prints the text."""
    return html.escape(plain_text(text))


def in_notebook(markup: str) -> str:
    """The HTML, marked so that a notebook does not take dollar signs for mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'


def _written(text: str, path: Target) -> str:
    if path is not None:
        try:
            Path(path).expanduser().write_text(text, encoding="utf-8")
        except OSError as error:
            raise StorageError(
                f"Cannot write {path}: {error.strerror}. Check its folder."
            ) from None
    return text


def _is_number(cell: Cell) -> bool:
    return isinstance(cell, Real | Numeral | Measured | Fixed | Interval) and type(cell) is not bool


def _text(cell: Cell) -> str:
    if cell is None or isinstance(cell, str):
        return cell or ""
    if isinstance(cell, Measured | Fixed | Interval):
        return str(cell)
    return format_number(cell) if _is_number(cell) else "yes" if cell else "no"


def _latex(cell: Cell) -> str:
    if isinstance(cell, Measured | Interval):
        return cell.to_latex()
    return f"${latex_number(_text(cell))}$" if _is_number(cell) else latex_text(_text(cell))


def _split(heading: Cell, *cells: Cell) -> list[tuple[str, ...]]:
    """One column as CSV columns: the values and their errors, or the two ends of intervals."""

    def fields(cell: Cell) -> tuple[str, ...]:
        if isinstance(cell, Measured | Interval):
            return cell.fields()
        return _text(cell) if _is_number(cell) else spreadsheet_text(_text(cell)), "", ""

    measured = [cell for cell in cells if isinstance(cell, Measured)]
    suffixes = ["", " error"] if measured else [""]
    if any(cell.upper is not None for cell in measured):
        suffixes = ["", " error down", " error up"]
    if any(isinstance(cell, Interval) for cell in cells):
        suffixes = [" from", " to"]
    headings = [_text(heading) + suffix for suffix in suffixes]
    if len(parts := _text(heading).split(" ± ")) == len(headings):
        headings = parts
    rows = [fields(cell) for cell in cells]
    return [
        (spreadsheet_text(text), *(row[position] for row in rows))
        for position, text in enumerate(headings)
    ]
