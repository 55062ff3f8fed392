"""A table read for training: its rows in batches, their targets, and an account of both."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.tables.columns import Column, Typed, Typist, given_kinds
from rosenblatt.tables.encoding import Batch, read_batches
from rosenblatt.tables.options import MISSING_NUMBER, Kind
from rosenblatt.tables.report import ColumnReport
from rosenblatt.tables.sql import is_missing
from rosenblatt.tables.table import Table
from rosenblatt.tables.target import Task, check_classes, decide_task, keep_rows_with_target
from rosenblatt.tables.terms import Terms, Vocabulary
from rosenblatt.tables.wording import listed, quoted

_FEWEST_FOR_A_FORMULA = 3


@dataclass(frozen=True)
class Examples:
    """`y` holds numbers or, if there are `classes`, each row's place among them."""

    batches: list[Batch]
    y: NDArray[Any]
    target: Column
    classes: NDArray[Any]
    numbers: list[Column]
    categories: list[tuple[Column, tuple[str, ...]]]
    left_out: list[ColumnReport]
    blank_rows: int
    notes: list[str]
    task: Task

    @cached_property
    def complete(self) -> NDArray[np.bool_]:
        """Which rows lack no number, other than in columns that are wholly empty."""
        gaps = np.concatenate([np.isnan(batch.numbers) for batch in self.batches])
        return np.count_nonzero(gaps[:, ~gaps.all(axis=0)], axis=1) == 0

    def take(self, chosen: NDArray[np.bool_]) -> list[Batch]:
        masks = np.split(chosen, np.cumsum([len(batch) for batch in self.batches])[:-1])
        return [b if m.all() else b.take(m) for b, m in zip(self.batches, masks, strict=True)]


def read_examples(
    table: Table,
    target: str | int | None,
    ignore: Iterable[str | int],
    kinds: Mapping[str, str] | None,
    *,
    classifies: bool | None,
) -> Examples:
    """Type every column and read the rows that have a target.

    Where `classifies` is None, the target decides.
    """
    goal = len(table.names) - 1 if target is None else table.find(target)
    ignored, given = {table.find(name) for name in ignore}, given_kinds(table, kinds)
    if goal in ignored:
        raise ValueError(f"{quoted(table.names[goal])} is the target, so it cannot be ignored.")
    if len(table.names) == 1:
        raise ValueError(
            "The table has only one column. If it has more, name what parts them with --separator."
        )
    blank_rows = keep_rows_with_target(table, goal, classifies=classifies is not False)
    typist = Typist(table, (j for j in range(len(table.names)) if j not in ignored))
    task = decide_task(typist, goal, given.get(goal), classifies)
    if classifies is None and not task.classifies and goal in typist.irregular:
        # Among numbers, more marks mean "missing".
        blank_rows = keep_rows_with_target(table, goal, classifies=False)
        typist = Typist(table, typist.indices)

    notes: list[str] = []
    y: NDArray[Any]
    if task.classifies:
        aim = Typed(Column(table.names[goal], Kind.CATEGORY), goal)
        column = Terms(table, aim)
        labels = column.vocabulary()
        check_classes(typist, goal, labels, given.get(goal))
        notes += _spelling_notes(aim.column.name, labels)
        y, classes = read_labels(column, labels.terms), _as_stored(table, goal, labels.terms)
    else:
        aim = typist.decide(goal, given.get(goal), may_identify=False)
        if aim.column.kind is not Kind.NUMBER:
            raise ValueError(f"This model predicts numbers, but {quoted(aim.column.name)} is text.")
        y, classes = read_numbers(typist, aim), np.array([], dtype=str)
        if len(y) < _FEWEST_FOR_A_FORMULA:
            raise ValueError(
                f"A formula needs at least {_FEWEST_FOR_A_FORMULA} rows with a target, and the "
                f"table has {len(y)}."
            )

    left_out = [ColumnReport(table.names[j], None, left_out="ignored") for j in ignored]
    numbers, terms, categories = [], [], []
    for typed in (typist.decide(j, given.get(j)) for j in typist.indices if j != goal):
        name, kind = typed.column.name, typed.column.kind
        if kind is Kind.IDENTIFIER:
            left_out.append(ColumnReport(name, kind, left_out="it only names the rows"))
        elif typed.value:
            numbers.append(typed)
        else:
            column = Terms(table, typed)
            vocabulary = column.vocabulary()
            notes += _spelling_notes(name, vocabulary)
            terms.append((column, vocabulary.terms))
            categories.append((typed.column, vocabulary.terms))
    _refuse_units_row(table, numbers)
    batches = list(read_batches(typist, numbers, terms))
    columns = [typed.column for typed in numbers]
    return Examples(
        batches, y, aim.column, classes, columns, categories, left_out, blank_rows, notes, task
    )


def read_labels(column: Terms, classes: Iterable[Any]) -> NDArray[np.int64]:
    """Give each row its place among `classes`, or -1."""
    return column.positions([str(label) for label in classes])[column.codes_in_order()]


def read_numbers(typist: Typist, typed: Typed) -> NDArray[np.float64]:
    return np.concatenate([batch.numbers[:, 0] for batch in read_batches(typist, [typed], [])])


def _refuse_units_row(table: Table, numbers: list[Typed]) -> None:
    """A row of units seldom has one for the target, and would pass as a row without a target."""
    if table.n_rows == table.n_read or table.one("SELECT min(row) FROM used")[0] == 0:
        return
    for typed in numbers:
        text = table.text(typed.index)
        cell, is_text = table.one(
            f"SELECT {text}, {typed.value} IS NULL AND NOT {is_missing(text, MISSING_NUMBER)} "
            "FROM cells WHERE rowid = 0"
        )
        if is_text:
            raise ValueError(
                f"{table.place(0, typed.index)}: {quoted(cell)} is not a {typed.column.kind}. "
                "If that row holds units, remove it."
            )


def _as_stored(table: Table, j: int, labels: tuple[str, ...]) -> NDArray[Any]:
    """Give labels the type that they have in a frame or a Parquet file."""
    if table.types[j] == "BOOLEAN":
        return np.array(labels) == "true"
    if not table.is_numeric(j):
        return np.array(labels)
    return np.array([int(label) if "INT" in table.types[j] else float(label) for label in labels])


def _spelling_notes(name: str, vocabulary: Vocabulary) -> list[str]:
    notes = []
    if vocabulary.merged:
        pairs = [f"{quoted(other)} as {quoted(usual)}" for other, usual in vocabulary.merged]
        more = f", and {len(pairs) - 5:,} more such" if len(pairs) > 5 else ""
        notes.append(f"In {quoted(name)}, spellings were merged: {', '.join(pairs[:5])}{more}.")
    if vocabulary.kept_apart:
        notes.append(
            f"In {quoted(name)}, codes that differ only in case were kept apart: "
            f"{listed(vocabulary.kept_apart)}."
        )
    return notes
