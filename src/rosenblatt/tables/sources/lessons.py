"""Start a read again when a late row shows that the first rows misled."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")
Lessons: TypeAlias = dict[Any, Any]
"""What earlier attempts found out: a `Column` under its position, or one of the keys below."""

UNQUOTED, TASK = "unquoted", "task"


class StartOver(Exception):
    """Asks for another attempt. Its argument holds a new lesson, so no attempt is repeated."""


def with_lessons(attempt: Callable[[Lessons], T]) -> T:
    lessons: Lessons = {}
    while True:
        try:
            return attempt(lessons)
        except StartOver as found:
            lessons = lessons | found.args[0]
