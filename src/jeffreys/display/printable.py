"""A result says what it has to show as paragraphs and tables; this shows them everywhere."""

from collections.abc import Iterable, Sequence

from ..errors import OptionError
from .escaping import plain_text
from .table import Table, Target, html_text, in_notebook

type Block = str | Table


class Caution(str):
    """A paragraph that the reader must not miss. Pages set it apart from the rest."""


def blocks_as_text(blocks: Iterable[Block]) -> str:
    """Paragraphs and tables for a terminal."""
    return "\n\n".join(
        str(block) if isinstance(block, Table) else "\n".join(map(plain_text, block.split("\n")))
        for block in blocks
    )


def blocks_as_html(blocks: Iterable[Block]) -> str:
    """Paragraphs and tables for a notebook or a report."""
    return "\n".join(map(_html, blocks))


def _html(block: Block) -> str:
    if isinstance(block, Table):
        return block.to_html()
    text = "<br>".join(map(html_text, block.split("\n")))
    if isinstance(block, Caution):
        return f'<p class="caution"><strong>{text}</strong></p>'
    return f"<p>{text}</p>"


class Printable:
    """Gives a result that has `blocks` its printed forms, and exports its first table."""

    def __init_subclass__(cls) -> None:
        # @dataclass writes a __repr__ of every array unless the class itself has one.
        if "__repr__" not in vars(cls):
            cls.__repr__ = cls.__repr__  # type: ignore[method-assign]

    def blocks(self) -> Sequence[Block]:
        """The paragraphs and tables that describe this result, in reading order."""
        raise NotImplementedError

    def __str__(self) -> str:
        return blocks_as_text(self.blocks())

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return in_notebook(blocks_as_html(self.blocks()))

    def to_latex(self, path: Target = None) -> str:
        """The main table as a LaTeX ``tabular``."""
        return self._main_table().to_latex(path)

    def to_markdown(self, path: Target = None) -> str:
        """The main table as Markdown."""
        return self._main_table().to_markdown(path)

    def to_csv(self, path: Target = None) -> str:
        """The main table as CSV."""
        return self._main_table().to_csv(path)

    def _main_table(self) -> Table:
        for block in self.blocks():
            if isinstance(block, Table):
                return block
        raise OptionError("This result has no table to export. Print it to see what it holds.")
