"""What a read found out about a table: its columns, classes and counts of rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.tables.columns.batch import Batch
from rosenblatt.tables.columns.kinds import Column
from rosenblatt.tables.columns.target import UNDECIDED, Task, check_classes, settle_task
from rosenblatt.tables.columns.terms import Glossary, Lookup, Vocabulary, vocabulary
from rosenblatt.tables.options import MAX_CLASSES, MAX_TERMS, SHEET_ERRORS, Kind
from rosenblatt.tables.report import ColumnReport
from rosenblatt.tables.rows.census import Census
from rosenblatt.tables.rows.encoding import encoded_bytes
from rosenblatt.tables.rows.reading import Reader
from rosenblatt.tables.sources.heading import Heading
from rosenblatt.tables.sources.restarts import TASK, StartOver
from rosenblatt.tables.sources.totals import some_places
from rosenblatt.tables.wording import counted, listed, quoted

_FEWEST_FOR_A_FORMULA = 3


@dataclass(frozen=True)
class Outline:
    """`rows` had a target, and `sizes` counts those of each class."""

    heading: Heading
    target: Column
    task: Task
    classes: NDArray[Any]
    sizes: NDArray[np.int64]
    numbers: list[Column]
    categories: list[tuple[Column, tuple[str, ...]]]
    left_out: list[ColumnReport]
    rows: int
    rows_without_target: int
    blank_rows: int
    notes: list[str]


@dataclass(frozen=True)
class Numbering:
    """Turns a census's numbers for terms and labels, in the order met, into the sorted ones."""

    terms: NDArray[np.int32]
    width: int
    labels: NDArray[np.int32]

    def of(self, batch: Batch, y: NDArray[Any]) -> tuple[Batch, NDArray[Any]]:
        return batch.renumbered(self.terms, self.width), self.labels[y] if len(self.labels) else y


def bytes_needed(reader: Reader, census: Census) -> int:
    """Estimate the memory that the rows counted so far would take as features."""
    entries = int(census.terms.counts.sum())
    return encoded_bytes(census.rows, len(reader.plan.numbers), len(census.terms), entries)


def check_growth(reader: Reader, census: Census) -> None:
    """Refuse too many values. Too many labels are refused too, or taken for numbers."""
    if len(census.terms) > MAX_TERMS:
        sizes = list(map(len, census.terms.ids))
        name = list(reader.plan.categories.values())[sizes.index(max(sizes))].name
        raise ValueError(
            f"The table has more than the limit of {MAX_TERMS:,} distinct values and words, most "
            f"of them in {quoted(name)}. Leave that column out with --ignore."
        )
    if len(census.labels) > MAX_CLASSES:
        _labels(reader, census)


def build_outline(reader: Reader, census: Census) -> tuple[Outline, Numbering]:
    plan, names, task = reader.plan, reader.heading.names, reader.task
    notes, classes, sizes = [], np.array([], dtype=str), np.zeros(0, np.int64)
    label_places = np.zeros(0, np.int32)
    if task.classifies:
        labels, task = _labels(reader, census)
        notes += _spelling_notes(names[reader.goal], labels)
        classes, sizes = _as_stored(census.stored, labels.terms), np.array(labels.counts)
        label_places = Lookup(Kind.CATEGORY, labels.terms).places(list(census.labels.ids[0]))
    elif census.rows < _FEWEST_FOR_A_FORMULA:
        raise ValueError(
            f"A formula needs at least {_FEWEST_FOR_A_FORMULA} rows with a target, and the "
            f"table has {census.rows}."
        )
    categories = []
    for i, column in enumerate(plan.categories.values()):
        found = vocabulary(column.kind, census.terms.tally(i))
        notes += _spelling_notes(column.name, found)
        categories.append((column, found.terms))
    glossary, places = Glossary(categories), np.empty(len(census.terms), np.int32)
    places[census.terms.order] = glossary.places([list(ids) for ids in census.terms.ids])
    notes += _reading_notes(census)
    named = [column.name in terms for column, terms in categories if column.kind is Kind.CATEGORY]
    if named and all(named) and names[reader.goal] in classes.tolist():
        notes.append(
            "Columns hold their own names as values. If the header is repeated inside the table, "
            "remove those rows, or give the parts as separate files."
        )
    left_out = [
        ColumnReport(name, None, left_out="ignored")
        for j, name in enumerate(names)
        if j not in plan.columns
    ] + [
        ColumnReport(column.name, column.kind, left_out="it only names the rows")
        for column in plan.features(Kind.IDENTIFIER).values()
    ]
    outline = Outline(
        heading=reader.heading,
        target=plan.columns[reader.goal],
        task=task,
        classes=classes,
        sizes=sizes,
        numbers=list(plan.numbers.values()),
        categories=categories,
        left_out=left_out,
        rows=census.rows,
        rows_without_target=census.read - census.rows - census.blank,
        blank_rows=census.blank,
        notes=notes,
    )
    return outline, Numbering(places, glossary.width, label_places)


def _labels(reader: Reader, census: Census) -> tuple[Vocabulary, Task]:
    """Check the labels as classes, or start over if they turn out to be measurements."""
    labels = vocabulary(Kind.CATEGORY, census.labels.tally(0))
    task = settle_task(labels) if reader.task == UNDECIDED else reader.task
    if not task.classifies:
        if len(labels.terms) > MAX_CLASSES:  # The count stopped there.
            task = Task(False, f"it has over {MAX_CLASSES:,} distinct values")
        raise StartOver({TASK: task})
    check_classes(reader.heading.names[reader.goal], reader.goal, labels, reader.given)
    return labels, task


def _as_stored(types: set[str], labels: tuple[str, ...]) -> NDArray[Any]:
    """Give labels the type that they have in a frame or a Parquet file."""
    if types == {"BOOLEAN"}:
        return np.array(labels) == "true"
    if types & {"VARCHAR", "BOOLEAN"}:
        return np.array(labels)
    whole = all("INT" in kind for kind in types)
    return np.array([int(label) if whole else float(label) for label in labels])


def _reading_notes(census: Census) -> list[str]:
    notes = []
    if rows := census.total_rows:
        notes.append(f"Left out {counted(len(rows), 'row')} of totals ({some_places(rows)}).")
    if rows := census.doubtful_rows:
        notes.append(
            f"Kept {counted(len(rows), 'row')} that may hold totals but did not match the rows "
            f"above ({some_places(rows)}). Totals distort a fit, so remove any real ones."
        )
    if census.extra:
        notes.append(f"Columns that the first file lacks were left out: {listed([*census.extra])}.")
    return notes


def _spelling_notes(name: str, vocabulary: Vocabulary) -> list[str]:
    notes = []
    if vocabulary.merged:
        pairs = [f"{quoted(other)} as {quoted(usual)}" for other, usual in vocabulary.merged]
        more = f", and {len(pairs) - 5:,} more such" if len(pairs) > 5 else ""
        notes.append(f"In {quoted(name)}, spellings were merged: {', '.join(pairs[:5])}{more}.")
    if failed := [error for error in SHEET_ERRORS.values() if error in vocabulary.terms]:
        notes.append(f"In {quoted(name)}, failed formulas were read as values: {listed(failed)}.")
    if vocabulary.kept_apart:
        notes.append(
            f"In {quoted(name)}, values that look alike were kept apart: "
            f"{listed(vocabulary.kept_apart)}."
        )
    return notes
