"""Results as lines and grids. They go to standard output, or onto a `Page` that keeps them."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from html import escape
from itertools import groupby
from typing import Any, NamedTuple

from rich.console import Console
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

# Control characters steer a terminal, and the direction marks reorder the text around them.
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNWRAPPED = 400  # A width at which no cell of a grid wraps.
_COLOURS = {"cyan": "#0e8aa8", "yellow": "#b5730a"}  # Legible on a light page and on a dark one.


def printable(text: str) -> str:
    """Spell out every control character but the line break."""
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1], text)


def styled(text: str, style: str = "") -> Text:
    """Give a style to text that may come from a user."""
    return Text(printable(text), style)


class PlainConsole(Console):
    """A console on which a string, also in a table's cell, is only ever text."""

    def __init__(self, *, stderr: bool) -> None:
        super().__init__(
            stderr=stderr, markup=False, emoji=False, highlight=False, force_jupyter=False
        )

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(printable(text), **options)


out = PlainConsole(stderr=False)


class _Line(NamedTuple):
    text: Text
    in_grid: bool


class Page:
    """What a function prints through this module, kept as plain text and as HTML."""

    def __init__(self, printer: Callable[[], None]) -> None:
        self.lines: list[_Line] = []
        token = _page.set(self)
        try:
            printer()
        finally:
            _page.reset(token)

    def text(self) -> str:
        return "\n".join(line.text.plain for line in self.lines)

    def html(self) -> str:
        """Sentences wrap, and grids scroll. Within <pre>, a notebook takes no $ for mathematics."""
        blocks = []
        for in_grid, lines in groupby(self.lines, lambda line: line.in_grid):
            spans = "".join(
                _as_html(part) for line in lines for part in line.text.render(out, "\n")
            )
            flow = "pre;overflow-x:auto" if in_grid else "pre-wrap;word-break:normal"
            # A browser drops the first line break after <pre>, which must not be one of ours.
            blocks.append(f'<pre style="margin:0;white-space:{flow}">\n{spans}</pre>')
        return f"<div>{''.join(blocks)}</div>"


_page: ContextVar[Page | None] = ContextVar("page", default=None)


class Printed:
    """A result that `print` and a notebook show as the command does."""

    def _print(self) -> None:
        raise NotImplementedError

    def __str__(self) -> str:
        return Page(self._print).text()

    def _repr_html_(self) -> str:
        return Page(self._print).html()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(Page(self._print).text())


def _as_html(part: Segment) -> str:
    rules = []
    if style := part.style:
        if style.bold:
            rules.append("font-weight:bold")
        if style.dim:
            rules.append("opacity:0.65")
        if style.color:
            rules.append(f"color:{_COLOURS.get(style.color.name, style.color.name)}")
    text = escape(part.text)
    return f'<span style="{";".join(rules)}">{text}</span>' if rules else text


def _write(line: Text, *, in_grid: bool = False) -> None:
    if page := _page.get():
        page.lines.append(_Line(line, in_grid))
    else:
        out.print(line, soft_wrap=True)


def say(what: str = "", style: str | None = None) -> None:
    """Print part of the result, and leave it for the terminal to wrap."""
    _write(Text.assemble(styled(what, style or "")))


def section(title: str, detail: str, *, first: bool = False) -> None:
    _write(Text.assemble("" if first else "\n", styled(title, "bold"), "  ", styled(detail)))


def print_grid(
    headings: Sequence[str], *rows: Iterable[str | Text], right: range = range(0)
) -> None:
    """Indented, and without the spaces that pad each line. Only a terminal makes cells wrap."""
    grid = Table(box=None, pad_edge=False, header_style="dim", show_header=any(headings))
    for j, heading in enumerate(headings):
        grid.add_column(styled(heading), justify="right" if j in right else "left", overflow="fold")
    for row in rows:
        grid.add_row(*row)
    width = out.width - 2 if out.is_terminal and not _page.get() else _UNWRAPPED
    for parts in out.render_lines(grid, out.options.update(width=width), pad=False):
        line = Text.assemble("  ", *((part.text, part.style or "") for part in parts))
        line.rstrip()
        _write(line, in_grid=True)
