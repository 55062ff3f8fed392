"""Warn at the user's own line, however deep in this package the cause lies."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TypeAlias

Held: TypeAlias = dict[str, type[Warning]]

_PACKAGE = Path(__file__).parent
_held: ContextVar[Held | None] = ContextVar("held warnings", default=None)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    if (held := _held.get()) is not None:
        held[message] = category
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and Path(frame.f_code.co_filename).is_relative_to(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def held_warnings() -> Iterator[Held]:
    """Collect what `warn` is given in this block, and in the threads of its `in_threads`.

    Unlike `warnings.catch_warnings`, it leaves the program's other threads alone.
    """
    held: Held = {}
    before = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(before)
