"""What the command prints beside its results, on standard error."""

import logging
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rosenblatt.layout import PlainConsole, printable

err = PlainConsole(stderr=True)


def note(message: str, style: str | None = None) -> None:
    """Print a line beside the result."""
    err.print(message, style=style, soft_wrap=True)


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
