"""A fit in its two halves: reading, which needs neither scikit-learn nor Numba, and learning."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from importlib import import_module
from numbers import Integral
from typing import TYPE_CHECKING, Any

from rosenblatt.tables.learners import AUTO, CLASSIFIER, LEARNERS, Learner, classifies
from rosenblatt.tables.options import ReadOptions
from rosenblatt.tables.rows.examples import Examples, Spilled, read_examples
from rosenblatt.tables.rows.reading import Request
from rosenblatt.tables.sources.lessons import Lessons, with_lessons
from rosenblatt.tables.sources.scratch import Scratch, open_scratch
from rosenblatt.tables.sources.table import Table

if TYPE_CHECKING:
    from rosenblatt.tables.model import TableModel


@dataclass(frozen=True)
class Job:
    """The parameters of a `TableModel`."""

    target: str | int | None
    model: str
    ignore: Sequence[str | int]
    kinds: Mapping[str, str] | None
    random_state: int
    passes: int | None

    def __post_init__(self) -> None:
        if self.passes is not None and not (isinstance(self.passes, Integral) and self.passes > 0):
            raise ValueError(f"passes must be a whole number from 1, not {self.passes!r}.")

    @property
    def request(self) -> Request:
        ignore = [self.ignore] if isinstance(self.ignore, str) else self.ignore
        return Request(self.target, ignore, self.kinds, classifies(self.model))

    @property
    def streamer(self) -> Learner | None:
        """The learner for a target of classes, if it can stream."""
        learner = LEARNERS.get(CLASSIFIER if self.model == AUTO else self.model)
        return replace(learner, passes=self.passes) if learner and learner.streams else None

    def read(
        self, table: Any, scratch: Scratch, options: ReadOptions, progress: Callable[[str], None]
    ) -> Examples | Spilled:
        request, streams = self.request, self.streamer is not None

        def attempt(lessons: Lessons) -> Examples | Spilled:
            opened = Table(table, scratch, options, lessons)
            return read_examples(
                opened, request, self.random_state, streams=streams, progress=progress
            )

        return with_lessons(attempt)

    def fit_from_cold(
        self, table: Any, options: ReadOptions, progress: Callable[[str], None]
    ) -> "TableModel":
        """`TableModel(...).fit(...)` for a new process, whose imports take as long as its read."""
        with open_scratch() as scratch, ThreadPoolExecutor(1) as pool:
            module = pool.submit(import_module, "rosenblatt.tables.model")
            rows = self.read(table, scratch, options, progress)
            return module.result().TableModel(**vars(self))._learn(rows, progress)
