"""One pass over a table for training.

`make_reader` chooses the target and the kinds from the first rows, `Reader.rows` reads and counts
them all, and `make_schema` draws the schema and the summary from the `Counts`.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from rosenblatt.arrays import Integers
from rosenblatt.model.rows import Recoding, Renumbering, Rows
from rosenblatt.model.schema import PACKED, SERIAL, Column, Kind, Label, Schema
from rosenblatt.reading.columns.kinds import Survey, given_kinds
from rosenblatt.reading.columns.labels import subjects_among
from rosenblatt.reading.columns.measures import formats_of, refuse_far
from rosenblatt.reading.columns.target import (
    NOT_NUMBERS,
    UNDECIDED,
    check_classes,
    decide_task,
    settle_task,
)
from rosenblatt.reading.columns.vocabulary import (
    Glossary,
    Lookup,
    Vocabulary,
    na_as_a_code,
    vocabulary,
)
from rosenblatt.reading.dataset import Summary
from rosenblatt.reading.formats.missing import codes_in
from rosenblatt.reading.options import MAX_CLASSES, MAX_TERMS, SHEET_ERRORS, Request
from rosenblatt.reading.plan import ChunkRows, Findings, Plan
from rosenblatt.reading.restarts import Corrections, StartOver, Task
from rosenblatt.reading.sources.chunk import Chunk
from rosenblatt.reading.sources.heading import Heading
from rosenblatt.reading.sources.libsvm import SparseFile
from rosenblatt.reading.sources.table import Table
from rosenblatt.wording import counted, listed, quoted

_MOST_DENSE_VALUES = 200  # With more, the features will be a sparse matrix.

_FEWEST_FOR_A_FORMULA = 3


class Spellings:
    """Numbers one column's spellings in the order that they are met, and counts their rows."""

    def __init__(self) -> None:
        self.places: dict[Any, int] = {}
        self.counts = np.zeros(0, np.int64)

    def __len__(self) -> int:
        return len(self.places)

    def enter(self, spellings: Iterable[Any], counts: Integers) -> Renumbering:
        known = self.places
        places = np.array([known.setdefault(one, len(known)) for one in spellings], np.int32)
        self.counts = np.append(self.counts, np.zeros(len(known) - len(self.counts), np.int64))
        np.add.at(self.counts, places, counts)
        return Renumbering(places, len(known))

    def tally(self) -> dict[Any, int]:
        """Without the spellings that only rows with no target have."""
        counts = zip(self.places, self.counts.tolist(), strict=True)
        return {spelling: count for spelling, count in counts if count}


class Counts:
    """`read` rows were seen, `blank` ones had nothing in them, and `rows` had a target."""

    def __init__(self, plan: Plan, target_at: int) -> None:
        self._target_at = target_at
        self.numbers = len(plan.numbers)
        self.categories = [Spellings() for _ in plan.categories]
        self.texts = [Spellings() for _ in plan.texts]
        self.labels = Spellings()
        self.read = self.blank = self.rows = 0
        self.findings = Findings(plan)
        self.target_types: set[pa.DataType] = set()
        self.passed: Counter[str] = Counter()
        """The lines that hold no rows, as in `Source.passed`."""
        self.notes: dict[str, None] = {}

    @property
    def columns(self) -> list[Spellings]:
        return self.categories + self.texts

    def enter(self, chunk: ChunkRows) -> Rows:
        """Count a chunk's rows, and return those with a target, with spellings numbered as here."""

        def counted(known: Spellings, spellings: list[Any], places: Integers) -> Renumbering:
            return known.enter(spellings, np.bincount(places, minlength=len(spellings)))

        self.findings.add(chunk)
        rows = chunk.rows.where(chunk.has_target & ~chunk.aside)
        self.read += int(np.count_nonzero(~chunk.aside))
        self.blank += len(chunk.chunk.blank_among(np.flatnonzero(~chunk.has_target)))
        self.rows += len(rows)
        layers = chunk.chunk.columns[self._target_at]
        self.target_types |= {layer.type for layer in layers if layer.null_count < len(layer)}
        categories = map(counted, self.categories, chunk.categories, rows.codes.T)
        texts = map(counted, self.texts, chunk.texts, (words.indices for words in rows.words))
        classes = counted(self.labels, chunk.labels, rows.target) if chunk.labels else None
        numbers = range(self.numbers)
        return Recoding(numbers, dict(enumerate(categories)), dict(enumerate(texts)), classes)(rows)

    def absorb(self, other: "Counts") -> None:
        """Add the counts of other files."""
        self.read += other.read
        self.blank += other.blank
        self.rows += other.rows
        self.findings.absorb(other.findings)
        self.target_types |= other.target_types
        self.passed += other.passed
        self.notes |= other.notes
        for own, theirs in zip(self.columns, other.columns, strict=True):
            own.enter(theirs.places, theirs.counts)
        self.labels.enter(other.labels.places, other.labels.counts)

    def feature_bytes(self) -> int:
        """Estimate the memory that the rows counted so far would take as features."""
        values = sum(map(len, self.columns))
        entries = sum(int(column.counts.sum()) for column in self.columns)
        if values > _MOST_DENSE_VALUES:
            return 16 * (self.rows * (self.numbers + 2) + entries)
        return 8 * (self.rows * (self.numbers + values + 4) + 2 * entries)


@dataclass(frozen=True)
class Reader:
    """A plan for training, and what is known of the table beside it."""

    heading: Heading
    plan: Plan
    target_at: int
    task: Task
    given: dict[int, Kind]
    """The kinds that the caller gave."""
    unknown: set[int]
    """The columns that were empty in the first rows. They are numbers until a cell shows more."""
    format: str
    separator: str
    has_types: bool
    single_precision: bool

    def rows(self, table: Table, counts: Counts) -> Iterator[Rows]:
        """Yield the rows that have a target, and count the others."""
        for read in table.map(self._read):
            rows = counts.enter(read)
            self._check_formats(counts)
            if len(rows):
                yield rows
        counts.passed += table.passed
        counts.notes |= table.notes

    def _read(self, chunk: Chunk) -> ChunkRows:
        surveys = {j: _survey(self.plan, chunk, j) for j in self.unknown}
        if found := {j: s.column(self.heading.names[j]) for j, s in surveys.items() if s.filled}:
            raise StartOver(Corrections(found))
        return self.plan.read(chunk)

    def _check_formats(self, counts: Counts) -> None:
        """Start over as soon as a cell shows that others were read in the wrong format."""
        wrong = {}
        for j, evidence in counts.findings.evidence.items():
            column, options = self.plan.columns[j], self.plan.options
            shown = evidence.shown_format(column, options)
            if shown and shown != formats_of(column, options)[0] and evidence.showing("doubt"):
                wrong[j] = replace(column, format=shown)
        if wrong:
            raise StartOver(Corrections(wrong))


def make_reader(table: Table, request: Request, corrections: Corrections) -> Reader:
    """Give each column its kind, from the first rows."""
    heading, names, options = table.heading, table.heading.names, table.options
    choose = request.choose_target if request.target is None else None
    target_at = len(names) - 1 if request.target is None else heading.find(request.target)
    ignored, given = set(map(heading.find, request.ignore)), given_kinds(heading, request.kinds)
    if target_at in ignored and not choose:
        raise ValueError(f"{quoted(names[target_at])} is the target, so it cannot be ignored.")
    if len(names) == 1:
        raise ValueError(
            "The table has only one column. If it has more, name their separator with --separator."
        )
    table.needed = [j for j in range(len(names)) if j not in ignored]
    head, plan = table.head(), Plan({}, target_at, options, corrections, needs_target=True)
    if table.is_whole and not any(chunk.rows for chunk in head):
        raise ValueError("The table has no rows.")
    head = [_without_totals(plan, chunk) for chunk in head]
    if choose:
        surveys = {j: Survey(head, j, options) for j in table.needed}
        found = {j: one.column(names[j], given.get(j), names[j]) for j, one in surveys.items()}
        numbers = [j for j in found if found[j].kind is Kind.NUMBER and surveys[j].filled]
        target_at = choose(heading, numbers)
        plan = replace(plan, target_at=target_at)

    kinds = dict.fromkeys(table.categorical - {target_at}, Kind.CATEGORY) | given
    if isinstance(table.source, SparseFile):
        kinds[0] = Kind.SPARSE
    columns, unknown = {}, set()
    for j in table.needed:
        if j != target_at:
            survey = Survey(head, j, options)
            header = heading.header[j] if heading.has_header and survey.filled else None
            columns[j] = corrections.columns.get(j) or survey.column(names[j], kinds.get(j), header)
            if not (survey.filled or j in kinds or j in corrections.columns or table.is_whole):
                unknown.add(j)
    task, columns[target_at] = _target(table, plan, head, target_at, request, given.get(target_at))
    headings = _respaced(table)
    for j, column in columns.items():
        codes = column.codes or codes_in(options.marks, column.kind)
        spaced, unit = headings.get(column.name, ""), heading.units.get(j, "")
        columns[j] = replace(column, codes=codes, heading=spaced, measured_in=unit)
    # In single precision a date is off by a minute or so, which can change its hour.
    has_dates = any(column.kind is Kind.DATE for column in columns.values())
    return Reader(
        heading=heading,
        plan=replace(plan, columns=columns),
        target_at=target_at,
        task=task,
        given=given,
        unknown=unknown,
        format=table.source.format,
        separator=table.source.separator,
        has_types=table.source.has_types,
        single_precision=request.single_precision and task.classifies and not has_dates,
    )


def _respaced(table: Table) -> dict[str, str]:
    """The headings whose spacing is not that of their names. In a text file, padding is no part."""
    source = table.source
    written = (one if source.has_types else one.strip() for one in source.header or ())
    return {name: one for one in written if (name := " ".join(one.split())) != one}


def _target(
    table: Table, plan: Plan, head: list[Chunk], j: int, request: Request, given: Kind | None
) -> tuple[Task, Column]:
    """Follow the model if one was named, then the kind that was given, then the cells."""
    name, corrections = table.heading.names[j], plan.corrections
    survey = Survey(head, j, plan.options)
    if not survey.filled:
        later = table.map(lambda chunk: _survey(plan, chunk, j))
        survey = next((one for one in later if one.filled), survey)
    column = corrections.columns.get(j) or survey.column(name, given)
    if column.unit in (PACKED, SERIAL) and given is None:  # No model predicts dates.
        column = Column(name, Kind.NUMBER)
    if corrections.task:
        task = corrections.task
    elif request.classifies is not None:
        task = Task(request.classifies, "that is what the chosen model predicts")
    elif given is not None:
        task = Task(given is not Kind.NUMBER, f"its kind was given as {given}")
    elif j in table.categorical or not survey.filled:  # Marks such as - and None may be labels.
        task = NOT_NUMBERS
    else:
        task = decide_task(survey, column, plan.options, table.is_whole)
    if task.classifies:
        return task, Column(name, Kind.CATEGORY, values=column.values)
    if column.kind is not Kind.NUMBER and not corrections.task:
        raise ValueError(
            f"This model predicts numbers, but {quoted(name)} holds none. "
            "Name another column with --target."
        )
    return task, replace(column, kind=Kind.NUMBER)


def _survey(plan: Plan, chunk: Chunk, j: int) -> Survey:
    return Survey([_without_totals(plan, chunk)], j, plan.options)


def _without_totals(plan: Plan, chunk: Chunk) -> Chunk:
    if not (aside := plan.aside(chunk)).any():
        return chunk
    columns = {j: tuple(one.filter(~aside) for one in cells) for j, cells in chunk.columns.items()}
    return replace(chunk, columns=columns)


def check_growth(reader: Reader, counts: Counts) -> None:
    """Refuse too many values. Too many labels are refused too, or taken for numbers."""
    sizes = list(map(len, counts.columns))
    if sum(sizes) > MAX_TERMS:
        columns = [*reader.plan.categories.values(), *reader.plan.texts.values()]
        name = columns[sizes.index(max(sizes))].name
        raise ValueError(
            f"The table has more than the limit of {MAX_TERMS:,} distinct values and words, most "
            f"of them in {quoted(name)}. Leave that column out with --ignore."
        )
    if len(counts.labels) > MAX_CLASSES and len(counts.labels.tally()) > MAX_CLASSES:
        _labels(reader, counts)


def make_schema(reader: Reader, counts: Counts) -> tuple[Schema, Summary]:
    """Once all the rows are counted."""
    plan, names, task = reader.plan, reader.heading.names, reader.task
    marks, totals = plan.options.marks, counts.findings.totals
    totals.judge(plan.options.totals, may_ask=True)
    columns = plan.columns | _measured_columns(reader, counts)
    target, notes = columns[reader.target_at], [*plan.corrections.notes, *counts.notes]
    for j, evidence in counts.findings.evidence.items():
        notes += evidence.notes(columns[j])
    if totals.rows:
        notes.append(f"Left out {counted(totals.rows, 'row')} of totals ({totals.where}).")
    if not counts.rows:
        raise ValueError(f"The target {quoted(target.name)} is empty. Name another with --target.")
    class_sizes: tuple[int, ...] = ()
    if task.classifies:
        labels, task = _labels(reader, counts)
        notes += _spelling_notes(target.name, labels)
        sized = list(zip(labels.terms, labels.counts, strict=True))
        if reader.has_types:  # Text is in the order of text, which scikit-learn counts on.
            stored = _as_stored(counts.target_types, labels.terms)
            sized = [pair for _, pair in sorted(zip(stored, sized, strict=True))]
        terms, class_sizes = zip(*sized, strict=True)
        target = replace(target, values=terms)
    elif counts.rows < _FEWEST_FOR_A_FORMULA:
        raise ValueError(
            f"A formula needs at least {_FEWEST_FOR_A_FORMULA} rows with a target, and the "
            f"table has {counts.rows}."
        )
    inputs = {j: columns[j] for j in plan.numbers}
    spellings = dict(zip([*plan.categories, *plan.texts], counts.columns, strict=True))
    for j in sorted(spellings):
        found = vocabulary(plan.columns[j].kind, spellings[j].tally(), marks)
        notes += _spelling_notes(names[j], found)
        inputs[j] = _with_values(plan.columns[j], found.terms, spellings[j], marks)
    classes = _as_stored(counts.target_types, target.values) if reader.has_types else target.values
    in_order = tuple(inputs[j] for j in sorted(inputs))
    schema = Schema(names, in_order, target, classes, tuple(sorted(marks)), reader.separator)

    named = [column.name in column.values for column in schema.categories]
    if named and all(named) and target.name in target.values:
        notes.append(
            "Columns hold their own names as values. If the header is repeated inside the table, "
            "remove those rows, or give the parts as separate files."
        )
    ignored = [(name, None, "ignored") for j, name in enumerate(names) if j not in plan.columns]
    identifiers = [
        (column.name, column.kind, "it only names the rows")
        for column in plan.inputs(Kind.IDENTIFIER).values()
    ]
    undeclared = [inputs[j] for j in plan.categories if j not in reader.given]
    return schema, Summary(
        format=reader.format,
        task_reason=task.reason,
        rows=counts.rows,
        class_sizes=class_sizes,
        rows_without_target=counts.read - counts.rows - counts.blank,
        blank_rows=counts.blank + counts.passed["blank"],
        lines_above=counts.passed["above"],
        lines_below=counts.passed["below"],
        remarks=counts.passed["remarks"],
        left_out=(*ignored, *identifiers),
        notes=tuple(notes),
        feature_bytes=counts.feature_bytes(),
        subjects=frozenset(subjects_among(undeclared, counts.rows, plan.corrections.subjects)),
    )


def recoding_to(schema: Schema, counts: Counts) -> Recoding:
    """From rows whose spellings are numbered in the order met."""
    categories = [list(column.places) for column in counts.categories]
    texts = [list(column.places) for column in counts.texts]
    glossary = Glossary(schema, frozenset(schema.missing))
    return glossary.recoding(categories, texts, list(counts.labels.places))


def _measured_columns(reader: Reader, counts: Counts) -> dict[int, Column]:
    """Settle the numbers' and dates' formats and codes, and start over if they change a value."""
    plan, hints = reader.plan, counts.findings.hints(reader.separator)
    settled, misread, in_doubt, notes = {}, {}, [], []
    for j, evidence in counts.findings.evidence.items():
        column = plan.columns[j]
        settled[j] = evidence.settled(column, plan.options, hints)
        if evidence.showing("doubt") and settled[j].format != formats_of(column, plan.options)[0]:
            misread[j] = settled[j]
        elif column.kind is Kind.NUMBER and j not in reader.given:
            if codes := evidence.ends.codes():
                misread[j] = replace(settled[j], codes=(*column.codes, *codes))
            elif far := evidence.ends.far_out():
                in_doubt.append((column, j, far))
            notes += [
                f"In {quoted(column.name)}, {code:.12g} lies far outside the other numbers, so it "
                f"counts as missing in {counted(evidence.ends.counts[code], 'cell')}. "
                f"--kind {j + 1}=number keeps it."
                for code in codes
            ]
    if misread:
        raise StartOver(Corrections(misread, notes=tuple(notes)))
    if in_doubt:
        refuse_far(*in_doubt[0])
    return settled


def _with_values(
    column: Column, values: tuple[str, ...], met: Spellings, marks: frozenset[str]
) -> Column:
    if column.kind is not Kind.CATEGORY:
        return replace(column, values=values)
    others = sorted({spelling.strip() for spelling in met.tally()}.difference(values))
    places = Lookup(column.kind, values, marks).renumbering(others).places if others else ()
    spellings = tuple((other, values[i]) for other, i in zip(others, places, strict=True) if i >= 0)
    return replace(column, values=values, spellings=spellings)


def _labels(reader: Reader, counts: Counts) -> tuple[Vocabulary, Task]:
    """Check the labels as classes, or start over if they turn out to be measurements."""
    target, marks = reader.plan.columns[reader.target_at], reader.plan.options.marks
    if not target.values and (code := na_as_a_code(counts.labels.places, marks)):
        note = f"In {quoted(target.name)}, {code} is a class. If it is a gap, give --missing NA."
        raise StartOver(
            Corrections({reader.target_at: replace(target, values=(code,))}, notes=(note,))
        )
    labels = vocabulary(Kind.CATEGORY, counts.labels.tally(), marks)
    task = settle_task(labels) if reader.task == UNDECIDED else reader.task
    if not task.classifies:
        if len(labels.terms) > MAX_CLASSES:  # The count stopped there.
            task = Task(False, f"it has over {MAX_CLASSES:,} distinct values")
        raise StartOver(Corrections(task=task))
    check_classes(target.name, reader.target_at, labels, reader.given.get(reader.target_at))
    return labels, task


def _as_stored(types: set[pa.DataType], labels: tuple[str, ...]) -> tuple[Label, ...]:
    """Give labels the type that they have in a frame or a Parquet file."""
    if types == {pa.bool_()}:
        return tuple(label == "true" for label in labels)
    if all(map(pa.types.is_integer, types)):
        return tuple(map(int, labels))
    if all(pa.types.is_integer(kind) or pa.types.is_floating(kind) for kind in types):
        return tuple(map(float, labels))
    return labels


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
