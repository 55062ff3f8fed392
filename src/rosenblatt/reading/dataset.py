"""A table's rows in parts: one part in memory, many on disk, or one for each file on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np

from rosenblatt.cluster import awaited
from rosenblatt.compiled.threads import cores, in_threads
from rosenblatt.model.rows import Rows
from rosenblatt.model.schema import Kind, Schema

T = TypeVar("T")
Part: TypeAlias = Callable[[], Rows]

_MOST_PARTS_AT_ONCE = 4
_SAMPLE_BYTES = 100_000_000
_SLACK = 1.25  # A sample that came out a little large is not sampled again.
_FEWEST_SAMPLED = 30  # Rows of each class, on average.


@dataclass(frozen=True)
class Summary:
    """What a read found, for the report."""

    format: str
    task_reason: str
    """Why the target was taken for classes, or for numbers."""
    rows: int
    """Those with a target. Only they are in the dataset."""
    class_sizes: tuple[int, ...]
    rows_without_target: int
    blank_rows: int
    lines_above: int
    lines_below: int
    remarks: int
    left_out: tuple[tuple[str, Kind | None, str], ...]
    """Each column that is no input: its name, its kind if it was read, and the reason."""
    notes: tuple[str, ...]
    feature_bytes: int
    """Roughly the memory that all the rows would take as an estimator's features."""
    subjects: frozenset[str] = frozenset()
    """The categories that may say whose a row is, unless their kind was given."""


@dataclass(frozen=True)
class Dataset:
    """Each part is a function that loads some `Rows`.

    On one machine, each is a random share of the table. With a Dask `client`, each is a lazy
    function on a worker, and holds one file's rows, which never leave the workers.
    """

    schema: Schema
    summary: Summary
    parts: Sequence[Part]
    client: Any = None

    @property
    def in_memory(self) -> bool:
        return self.client is None and len(self.parts) == 1

    def holding(self, rows: Rows) -> Self:
        """These rows, in memory, in place of its own."""
        return replace(self, parts=[lambda: rows], client=None)

    def map(self, function: Callable[[Rows], T]) -> Iterator[T]:
        """Run a function on each part, where that part is. The results come in order."""
        loaders = self.loaders(function)
        if self.client is not None:
            yield from awaited(self.client, self.client.compute([load() for load in loaders]))
            return
        at_once = min(cores(), _MOST_PARTS_AT_ONCE)
        for start in range(0, len(loaders), at_once):
            yield from in_threads(call, loaders[start : start + at_once])

    def loaders(self, function: Callable[[Rows], T]) -> list[Callable[[], T]]:
        """For each part, what loads it and runs the function on it. Nothing is run yet."""
        return [self._after(part, function) for part in self.parts]

    def changed(self, change: Callable[[int, Rows], Rows]) -> Self:
        """Pass each part, with its number, through a function whenever it is loaded."""
        parts = [self._after(part, partial(change, i)) for i, part in enumerate(self.parts)]
        return replace(self, parts=parts)

    def first_part(self) -> Rows | None:
        """All the rows in memory, or a random share of those on disk. A cluster gives none."""
        return self.parts[0]() if self.client is None else None

    def sample(self, seed: int, working_bytes: int = 0) -> Rows:
        """As many rows as memory allows, with some of each class.

        `working_bytes` are what a model needs for each row while it learns, beside the features.
        """
        if self.in_memory:
            needed = len(rows := self.parts[0]()) * working_bytes
            if needed <= _SLACK * _SAMPLE_BYTES:
                return rows
        else:
            needed = max(self.summary.feature_bytes, self.summary.rows * working_bytes)
        share = _SAMPLE_BYTES / needed
        by_class = np.maximum(share, _FEWEST_SAMPLED / np.array(self.summary.class_sizes))

        def draw(part: int, rows: Rows) -> Rows:
            chance = by_class[rows.target] if self.schema.classes else share
            # The 1 keeps these draws apart from a split's, which has the same seed.
            return rows.where(np.random.default_rng([seed, part, 1]).random(len(rows)) < chance)

        return Rows.joined([load() for load in self.changed(draw).parts])

    def _after(self, part: Part, function: Callable[[Rows], T]) -> Callable[[], T]:
        if self.client is None:
            return partial(_load_and_run, function, part)
        from dask import delayed

        return delayed(partial)(partial(_load_and_run, function), part)


def _load_and_run(function: Callable[[Rows], T], part: Part) -> T:
    return function(part())
