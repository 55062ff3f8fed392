"""Whether new pictures are meant to be seen, or only to be written to files."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import current_thread, main_thread

_is_off = ContextVar("off_screen", default=False)


@contextmanager
def off_screen() -> Iterator[None]:
    """Keep the pictures that are made within from pyplot, and so from windows and notebooks."""
    token = _is_off.set(True)
    try:
        yield
    finally:
        _is_off.reset(token)


def is_on_screen() -> bool:
    """Other threads, such as a web server's, can neither open windows nor share pyplot safely."""
    return not _is_off.get() and current_thread() is main_thread()
