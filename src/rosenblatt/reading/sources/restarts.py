"""Restart a read when a later row shows that a guess from the first rows was wrong."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")
Corrections: TypeAlias = dict[Any, Any]
"""What earlier attempts got wrong: the right `Column` by position, or one of the keys below."""

UNQUOTED, TASK = "unquoted", "task"


class StartOver(Exception):
    """Asks for another attempt. Its argument adds a correction, so the attempts come to an end."""


def with_restarts(attempt: Callable[[Corrections], T]) -> T:
    corrections: Corrections = {}
    while True:
        try:
            return attempt(corrections)
        except StartOver as found:
            corrections = corrections | found.args[0]
