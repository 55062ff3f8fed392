"""What the command prints: results on standard output, everything else on standard error."""

import logging
import re
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

# Control characters steer a terminal, and the direction marks reorder the text around them.
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out every control character but the line break."""
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1], text)


def styled(text: str, style: str = "") -> Text:
    """Give a style to text that may come from a user."""
    return Text(printable(text), style)


class _PlainConsole(Console):
    """A console on which a string, also in a table's cell, is only ever text."""

    def __init__(self, *, stderr: bool) -> None:
        super().__init__(stderr=stderr, markup=False, emoji=False, highlight=False)

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(printable(text), **options)


out = _PlainConsole(stderr=False)
err = _PlainConsole(stderr=True)


def say(what: RenderableType = "", style: str | None = None) -> None:
    """Print part of the result. A string is left for the terminal to wrap."""
    out.print(what, style=style, soft_wrap=isinstance(what, str))


def note(message: str, style: str | None = None) -> None:
    """Print a line beside the result."""
    err.print(message, style=style, soft_wrap=True)


def section(title: str, detail: str, *, first: bool = False) -> None:
    line = Text.assemble("" if first else "\n", styled(title, "bold"), "  ", styled(detail))
    out.print(line, soft_wrap=True)


def new_grid(*headings: str, right: range = range(0)) -> Table:
    grid = Table(box=None, pad_edge=False, header_style="dim", show_header=any(headings))
    for j, heading in enumerate(headings):
        grid.add_column(styled(heading), justify="right" if j in right else "left", overflow="fold")
    return grid


def indent(grid: Table) -> None:
    """Print without the spaces that pad each line. Only a terminal makes cells wrap."""
    width = out.width - 2 if out.is_terminal else 400
    for parts in out.render_lines(grid, out.options.update(width=width), pad=False):
        line = Text.assemble("  ", *((part.text, part.style or "") for part in parts))
        line.rstrip()
        out.print(line, soft_wrap=True)


def print_grid(rows: list[list[str]]) -> None:
    """Print headings and rows."""
    grid = new_grid(*rows[0])
    for row in rows[1:]:
        grid.add_row(*row)
    indent(grid)


@contextmanager
def progress(doing: str) -> Iterator[Callable[[str], None]]:
    """Show what is under way, on a terminal only. Yields a function that changes the words."""
    if not err.is_terminal:
        yield lambda doing: None
        return
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=err, transient=True, redirect_stdout=False) as display:
        task = display.add_task(printable(doing), total=None)
        yield lambda doing: display.update(task, description=printable(doing))


@contextmanager
def progress_bar(doing: str) -> Iterator[Callable[[float], None]]:
    """Show a bar, on a terminal only. Yields a function that takes the share that is done."""
    from rich.progress import Progress

    with Progress(console=err, transient=True, disable=not err.is_terminal) as display:
        task = display.add_task(doing, total=1)
        yield lambda share: display.update(task, completed=share)


class _CompileNotice(logging.Handler):
    said = False

    def emit(self, record: logging.LogRecord) -> None:
        if not self.said:
            self.said = True
            note("Compiling for this machine. Later runs reuse the result.", "dim")


@contextmanager
def plain_failures() -> Iterator[None]:
    """Turn warnings into plain lines, and bad input into one message and a status of 1."""
    compiling, notice = logging.getLogger("rosenblatt.compile"), _CompileNotice()
    compiling.setLevel(logging.INFO)
    compiling.addHandler(notice)
    # Leaving by an exception lets temporary files be removed.
    endings = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    handlers = {
        ending: signal.signal(ending, lambda number, _: sys.exit(128 + number))
        for ending in endings
        if signal.getsignal(ending) != signal.SIG_IGN  # As under nohup.
    }
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}", "yellow")
            yield
    except KeyboardInterrupt:
        sys.exit(130)
    except (ValueError, OSError, MemoryError) as error:
        note(f"Error: {_cause(error)}", "red")
        sys.exit(1)
    finally:
        for ending, handler in handlers.items():
            signal.signal(ending, handler)
        compiling.removeHandler(notice)


def _cause(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory for this."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)
