"""Read a new table under the schema of a model that was fitted before."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from rosenblatt.arrays import Integers
from rosenblatt.model.categories import MISSING, tidy
from rosenblatt.model.rows import Rows
from rosenblatt.model.schema import Column, Schema
from rosenblatt.reading.columns.measures import as_marks
from rosenblatt.reading.columns.vocabulary import Glossary
from rosenblatt.reading.formats.missing import codes_in
from rosenblatt.reading.options import ReadOptions
from rosenblatt.reading.plan import ChunkRows, Findings, Plan
from rosenblatt.reading.restarts import Corrections, with_restarts
from rosenblatt.reading.scratch import Scratch
from rosenblatt.reading.sources.chunk import as_text
from rosenblatt.reading.sources.heading import Heading, numbered
from rosenblatt.reading.sources.layout import is_unit
from rosenblatt.reading.sources.libsvm import SparseFile
from rosenblatt.reading.sources.table import Table
from rosenblatt.warning import warn
from rosenblatt.wording import counted, listed

T = TypeVar("T")


@dataclass(frozen=True)
class NewRows:
    """Some rows, of which `empty` have nothing in them."""

    rows: Rows
    empty: int
    unknown: dict[str, Counter[str]]
    """For each category and a target of classes, the rows with each value that the schema lacks.

    A missing cell is "".
    """
    kept: dict[str, list[str | None]]
    """The cells of the columns that were asked for, as they were typed."""


def read_new_rows(
    source: Any,
    options: ReadOptions,
    schema: Schema,
    use: Callable[[Iterator[NewRows]], T],
    keep: Sequence[str | int] = (),
    sigma: Column | None = None,
    weight: Column | None = None,
) -> T:
    """Give the rows, in order, to `use`. It is called again if the read has to start over.

    If the table has the column `sigma`, the rows carry it as their error bars. Likewise `weight`.
    """
    options = replace(options, missing=(*schema.missing, *options.missing))

    def attempt(corrections: Corrections) -> T:
        plan = Plan(columns, target_at, options, corrections, needs_target=False)
        rows = _new_rows(table, plan, schema, kept)
        return use(map(partial(_last_numbers_as, list(extras)), rows) if extras else rows)

    with Scratch() as scratch:
        table = Table(source, scratch, options, schema.names)
        found = _locate(table.heading, schema.names, schema.target.name) if sigma or weight else {}
        offered = {"sigma": sigma, "weight": weight}
        extras = {field: one for field, one in offered.items() if one and one.name in found}
        if extras:
            schema = replace(schema, inputs=(*schema.inputs, *extras.values()))
        columns, target_at = _columns(table, schema)
        kept = {table.heading.names[j]: j for j in map(table.heading.find, keep)}
        table.needed = sorted({*columns, *kept.values()})
        return with_restarts(attempt)


def _last_numbers_as(fields: list[str], new: NewRows) -> NewRows:
    numbers, last = np.hsplit(new.rows.numbers, [-len(fields)])
    moved: dict[str, Any] = dict(zip(fields, last.T, strict=True))
    return replace(new, rows=replace(new.rows, numbers=numbers, **moved))


def _new_rows(table: Table, plan: Plan, schema: Schema, kept: dict[str, int]) -> Iterator[NewRows]:
    findings, glossary, rows = Findings(plan), Glossary(schema, plan.options.marks), 0
    for read in table.map(plan.read):
        findings.add(read)
        rows += len(read.rows)
        if len(read.rows):
            yield _under(schema, glossary, read, plan.options, kept)
    if not rows:
        raise ValueError("The table has no rows.")
    findings.totals.judge(plan.options.totals, may_ask=False)
    separator = table.source.separator
    hints = findings.hints("" if separator == schema.separator else separator)
    for j, evidence in findings.evidence.items():
        evidence.check(plan.columns[j], plan.options, hints)
    if totals := findings.totals.rows:
        warn(f"Read {counted(totals, 'row')} of totals as empty ({findings.totals.where}).")
    if remarks := table.passed["remarks"]:
        warn(f"Passed over {counted(remarks, 'remark')} among the rows, with no answer.")
    if below := table.passed["below"]:
        warn(f"Passed over {counted(below, 'line')} below the table, with no answer.")


def _under(
    schema: Schema,
    glossary: Glossary,
    read: ChunkRows,
    options: ReadOptions,
    kept: dict[str, int],
) -> NewRows:
    """The chunk's rows, with the schema's own codes."""

    def lacking(spellings: list[str], codes: Integers, places: Integers) -> Counter[str]:
        counts = np.bincount(codes[~read.aside], minlength=len(spellings)) * (places < 0)
        found: Counter[str] = Counter()
        for i in np.flatnonzero(counts).tolist():
            found[tidy(spellings[i], MISSING | options.marks)] += int(counts[i])
        return found

    recode = glossary.recoding(read.categories, read.texts, read.labels)
    unknown = {
        column.name: lacking(read.categories[j], read.rows.codes[:, j], recode.categories[j].places)
        for j, column in enumerate(schema.categories)
    }
    rows = recode(read.rows)
    if recode.classes:
        unknown[schema.target.name] = lacking(read.labels, read.rows.target, recode.classes.places)
    elif schema.classes:
        unknown[schema.target.name] = Counter()
        rows = replace(rows, target=np.full(len(rows), -1))
    if read.aside.any():
        rows.numbers[read.aside], rows.codes[read.aside] = np.nan, -1
        no_target = -1 if schema.classes else np.nan
        rows = replace(rows, target=np.where(read.aside, no_target, rows.target))
    blank = read.chunk.blank_among(np.flatnonzero(~read.has_target))
    cells = {name: as_text(read.chunk.columns[j]).to_pylist() for name, j in kept.items()}
    return NewRows(rows, len(blank) + int(read.aside.sum()), unknown, cells)


def _columns(table: Table, schema: Schema) -> tuple[dict[int, Column], int | None]:
    """The schema's columns by their places in this table, and the target's place if it has one."""
    is_libsvm = schema.is_libsvm
    if is_libsvm != isinstance(table.source, SparseFile):
        raise ValueError(
            f"The model was {'' if is_libsvm else 'not '}fitted on a LIBSVM file, and this "
            f"table is {'not ' if is_libsvm else ''}one."
        )
    places = _locate(table.heading, schema.names, schema.target.name)
    if absent := [column.name for column in schema.inputs if column.name not in places]:
        raise ValueError(f"The table lacks columns that the model needs: {listed(absent, 10)}.")
    marks = table.options.marks
    columns = {
        places[one.name]: replace(one, codes=(*one.codes, *codes_in(marks, one.kind)))
        for one in (*schema.inputs, schema.target)
        if one.name in places
    }
    table.heading.check_units({j: one.measured_in for j, one in columns.items()}, "the model")
    words = [word for word in table.heading.units.values() if word]
    if words and not any(map(is_unit, words)) and not any(c.measured_in for c in columns.values()):
        raise ValueError(
            f"The line below the names could be units or a row. For units, remove it. For readings "
            f"that failed, give {as_marks(dict.fromkeys(words))}."
        )
    return columns, places.get(schema.target.name)


def _locate(heading: Heading, names: Sequence[str], target: str) -> dict[str, int]:
    """Find a model's columns in a table: by name or, where neither has names, by position."""
    if heading.has_header:
        return {names[j]: place for j, place in heading.places(names).items()}
    if tuple(names) != numbered(len(names)):
        raise ValueError(
            f"The table has no header with the model's columns, {listed(names)}. "
            "Add one or, if it has one, give --header."
        )
    if len(heading.names) not in (len(names), len(names) - 1):
        raise ValueError(
            f"The table has {counted(len(heading.names), 'column')} and no header. The model needs "
            f"{len(names) - 1}, or {len(names)} with the target."
        )
    present = [name for name in names if name != target or len(heading.names) == len(names)]
    return {name: j for j, name in enumerate(present)}
