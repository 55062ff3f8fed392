"""A report as plain data: sections of lines and grids, and how they are printed as text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from rich.text import Text

from rosenblatt.layout import out, print_grid, say, section, styled

Style: TypeAlias = Literal["", "strong", "result", "warning", "aside"]

_STYLES = {"": "", "strong": "bold", "result": "bold cyan", "warning": "yellow", "aside": "dim"}
_LONGEST_BAR = 12


@dataclass(frozen=True)
class Line:
    """A sentence, or a cell that has a style. An empty one parts two paragraphs."""

    text: str
    style: Style = ""


@dataclass(frozen=True)
class Bar:
    share: float
    """Of the longest."""


Cell: TypeAlias = str | Line | Bar


@dataclass(frozen=True)
class Grid:
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    numeric: range = range(0)
    """The columns that stand to the right."""


@dataclass(frozen=True)
class Section:
    """With no `title`, its lines stand apart as notes."""

    title: str
    detail: str
    blocks: Sequence[str | Line | Grid] = ()


def in_style(style: Style, *cells: str) -> list[Cell]:
    """A row of a grid."""
    return [Line(cell, style) for cell in cells]


def print_sections(sections: Iterable[Section]) -> None:
    for i, one in enumerate(sections):
        if one.title:
            section(one.title, one.detail, first=not i)
        for block in one.blocks:
            if not isinstance(block, Grid):
                line = Line(block) if isinstance(block, str) else block
                margin = "  " if one.title else "\n"
                say(line.text and margin + line.text, _STYLES[line.style])
            elif block.rows:
                rows = (map(_as_text, row) for row in block.rows)
                print_grid(block.headings, *rows, right=block.numeric)


def _as_text(cell: Cell) -> Text:
    if isinstance(cell, Bar):
        block = "#" if out.options.ascii_only else "█"
        return styled(block * round(_LONGEST_BAR * cell.share), "cyan")
    return styled(cell) if isinstance(cell, str) else styled(cell.text, _STYLES[cell.style])
