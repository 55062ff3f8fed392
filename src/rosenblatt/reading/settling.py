"""Once all the rows are counted: settle the schema, and sum up what was read."""

from dataclasses import replace

from rosenblatt.reading.columns.target import UNDECIDED, Task, check_classes, settle_task
from rosenblatt.reading.columns.terms import Glossary, Lookup, Vocabulary, vocabulary
from rosenblatt.reading.counts import Counts, Spellings
from rosenblatt.reading.dataset import Summary
from rosenblatt.reading.options import MAX_CLASSES, MAX_TERMS, SHEET_ERRORS, Kind
from rosenblatt.reading.planning import Reader
from rosenblatt.reading.rows import Recoding
from rosenblatt.reading.schema import Column, Label, Schema
from rosenblatt.reading.sources.restarts import TASK, StartOver
from rosenblatt.reading.sources.totals import some_places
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
    if len(counts.labels) > MAX_CLASSES:
        _labels(reader, counts)


def settle(reader: Reader, counts: Counts) -> tuple[Schema, Summary]:
    plan, names, task = reader.plan, reader.heading.names, reader.task
    target, notes = plan.columns[reader.goal], []
    class_sizes: tuple[int, ...] = ()
    if task.classifies:
        labels, task = _labels(reader, counts)
        notes += _spelling_notes(target.name, labels)
        target, class_sizes = replace(target, values=labels.terms), labels.counts
    elif counts.rows < _FEWEST_FOR_A_FORMULA:
        raise ValueError(
            f"A formula needs at least {_FEWEST_FOR_A_FORMULA} rows with a target, and the "
            f"table has {counts.rows}."
        )
    inputs = plan.numbers
    spellings = dict(zip([*plan.categories, *plan.texts], counts.columns, strict=True))
    for j in sorted(spellings):
        found = vocabulary(plan.columns[j].kind, spellings[j].tally())
        notes += _spelling_notes(names[j], found)
        inputs[j] = _with_values(plan.columns[j], found.terms, spellings[j])
    classes = _as_stored(counts.stored, target.values)
    schema = Schema(names, tuple(inputs[j] for j in sorted(inputs)), target, classes)

    notes += _reading_notes(counts)
    named = [column.name in column.values for column in schema.categories]
    if named and all(named) and target.name in target.values:
        notes.append(
            "Columns hold their own names as values. If the header is repeated inside the table, "
            "remove those rows, or give the parts as separate files."
        )
    ignored = [(name, None, "ignored") for j, name in enumerate(names) if j not in plan.columns]
    identifiers = [
        (column.name, column.kind, "it only names the rows")
        for column in plan.features(Kind.IDENTIFIER).values()
    ]
    return schema, Summary(
        format=reader.heading.format,
        task_reason=task.reason,
        rows=counts.rows,
        class_sizes=class_sizes,
        rows_without_target=counts.read - counts.rows - counts.blank,
        blank_rows=counts.blank,
        lines_above=reader.heading.lines_above,
        left_out=(*ignored, *identifiers),
        notes=tuple(notes),
        feature_bytes=counts.feature_bytes(),
    )


def recoding_to(schema: Schema, counts: Counts) -> Recoding:
    """From rows whose spellings are numbered in the order met."""
    categories = [list(column.places) for column in counts.categories]
    texts = [list(column.places) for column in counts.texts]
    return Glossary(schema).recoding(categories, texts, list(counts.labels.places))


def _with_values(column: Column, values: tuple[str, ...], met: Spellings) -> Column:
    if column.kind is not Kind.CATEGORY:
        return replace(column, values=values)
    others = sorted({spelling.strip() for spelling in met.places}.difference(values))
    places = Lookup(column.kind, values).renumbering(others).places if others else ()
    spellings = tuple((other, values[i]) for other, i in zip(others, places, strict=True) if i >= 0)
    return replace(column, values=values, spellings=spellings)


def _labels(reader: Reader, counts: Counts) -> tuple[Vocabulary, Task]:
    """Check the labels as classes, or start over if they turn out to be measurements."""
    labels = vocabulary(Kind.CATEGORY, counts.labels.tally())
    task = settle_task(labels) if reader.task == UNDECIDED else reader.task
    if not task.classifies:
        if len(labels.terms) > MAX_CLASSES:  # The count stopped there.
            task = Task(False, f"it has over {MAX_CLASSES:,} distinct values")
        raise StartOver({TASK: task})
    check_classes(reader.heading.names[reader.goal], reader.goal, labels, reader.given)
    return labels, task


def _as_stored(types: set[str], labels: tuple[str, ...]) -> tuple[Label, ...]:
    """Give labels the type that they have in a frame or a Parquet file."""
    if types == {"BOOLEAN"}:
        return tuple(label == "true" for label in labels)
    if types & {"VARCHAR", "BOOLEAN"}:
        return labels
    whole = all("INT" in kind for kind in types)
    return tuple(int(label) if whole else float(label) for label in labels)


def _reading_notes(counts: Counts) -> list[str]:
    notes = []
    if rows := counts.total_rows:
        notes.append(f"Left out {counted(len(rows), 'row')} of totals ({some_places(rows)}).")
    if rows := counts.doubtful_rows:
        notes.append(
            f"Kept {counted(len(rows), 'row')} that may hold totals but did not match the rows "
            f"above ({some_places(rows)}). Totals distort a fit, so remove any real ones."
        )
    if counts.extra:
        notes.append(f"Columns that the first file lacks were left out: {listed([*counts.extra])}.")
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
