"""Once all the rows are counted: settle the schema, and sum up what was read."""

from dataclasses import replace

import pyarrow as pa

from rosenblatt.model.rows import Recoding
from rosenblatt.model.schema import Column, Kind, Label, Schema
from rosenblatt.reading.columns.measures import formats_of
from rosenblatt.reading.columns.subjects import names_a_label, names_a_subject
from rosenblatt.reading.columns.target import UNDECIDED, check_classes, settle_task
from rosenblatt.reading.columns.vocabulary import (
    Glossary,
    Lookup,
    Vocabulary,
    na_as_a_code,
    vocabulary,
)
from rosenblatt.reading.counts import Counts, Spellings
from rosenblatt.reading.dataset import Summary
from rosenblatt.reading.options import MAX_CLASSES, MAX_TERMS, SHEET_ERRORS
from rosenblatt.reading.planning import Reader
from rosenblatt.reading.restarts import Corrections, StartOver, Task
from rosenblatt.wording import counted, listed, quoted

_FEWEST_FOR_A_FORMULA = 3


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


def settle(reader: Reader, counts: Counts) -> tuple[Schema, Summary]:
    plan, names, task = reader.plan, reader.heading.names, reader.task
    marks, totals = plan.options.marks, counts.findings.totals
    if plan.options.totals is None:
        totals.judge(may_ask=True)
    columns = plan.columns | _measured_columns(reader, counts)
    target, notes = columns[reader.goal], [*plan.corrections.notes, *counts.notes]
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
    undeclared = [column.name for j, column in plan.categories.items() if j not in reader.given]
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
        subjects=plan.corrections.subjects.union(filter(names_a_subject, undeclared)),
        keys=frozenset(filter(names_a_label, undeclared)),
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
    settled, misread, notes = {}, {}, []
    for j, evidence in counts.findings.evidence.items():
        column = plan.columns[j]
        settled[j] = evidence.settled(column, plan.options, hints)
        if evidence.showing("doubt") and settled[j].format != formats_of(column, plan.options)[0]:
            misread[j] = settled[j]
        elif column.kind is Kind.NUMBER and j not in reader.given and (codes := evidence.codes()):
            misread[j] = replace(settled[j], codes=(*column.codes, *codes))
            notes += [
                f"In {quoted(column.name)}, {code:.12g} lies far outside the other numbers, so its "
                f"{counted(count, 'cell')} count as missing. --kind {j + 1}=number keeps them."
                for code, count in codes.items()
            ]
    if misread:
        raise StartOver(Corrections(misread, notes=tuple(notes)))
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
    target, marks = reader.plan.columns[reader.goal], reader.plan.options.marks
    if not target.values and (code := na_as_a_code(counts.labels.places, marks)):
        note = f"In {quoted(target.name)}, {code} is a class. If it is a gap, give --missing NA."
        raise StartOver(Corrections({reader.goal: replace(target, values=(code,))}, notes=(note,)))
    labels = vocabulary(Kind.CATEGORY, counts.labels.tally(), marks)
    task = settle_task(labels) if reader.task == UNDECIDED else reader.task
    if not task.classifies:
        if len(labels.terms) > MAX_CLASSES:  # The count stopped there.
            task = Task(False, f"it has over {MAX_CLASSES:,} distinct values")
        raise StartOver(Corrections(task=task))
    check_classes(target.name, reader.goal, labels, reader.given.get(reader.goal))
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
