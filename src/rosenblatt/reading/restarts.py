"""Restart a read when later rows show that the first ones were read in the wrong way."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from rosenblatt.model.schema import Column

T = TypeVar("T")


class Task(NamedTuple):
    """Whether the target is taken for classes, and why."""

    classifies: bool
    reason: str
    is_open: bool = False
    """Whether it looks like a count, which the inputs may yet show to be classes."""


@dataclass(frozen=True)
class Corrections:
    """What earlier attempts have learnt."""

    columns: Mapping[int, Column] = field(default_factory=dict)
    task: Task | None = None
    has_no_totals: bool = False
    """That the rows which are labelled as totals are ordinary."""
    ending_in_sums: frozenset[str] = frozenset()
    """The files whose last row is one of totals, with no such label."""
    notes: tuple[str, ...] = ()
    subjects: frozenset[str] = frozenset()
    """The columns of whole numbers that are laid out as subjects are."""

    def __or__(self, later: "Corrections") -> "Corrections":
        return Corrections(
            {**self.columns, **later.columns},
            later.task or self.task,
            self.has_no_totals or later.has_no_totals,
            self.ending_in_sums | later.ending_in_sums,
            self.notes + later.notes,
            self.subjects | later.subjects,
        )


class StartOver(Exception):
    """Asks for another attempt. Its argument holds new `Corrections`, so the attempts end."""


def with_restarts(attempt: Callable[[Corrections], T]) -> T:
    corrections = Corrections()
    while True:
        try:
            return attempt(corrections)
        except StartOver as found:
            corrections |= found.args[0]
