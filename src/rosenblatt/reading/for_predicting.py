"""Read a new table under the schema of a model that was fitted before."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from rosenblatt.arrays import Integers
from rosenblatt.reading.columns.kinds import ColumnInspector
from rosenblatt.reading.columns.plan import ChunkRows, Plan, complete_plan
from rosenblatt.reading.columns.terms import Glossary, tidy
from rosenblatt.reading.options import ReadOptions
from rosenblatt.reading.rows import Rows
from rosenblatt.reading.schema import Schema
from rosenblatt.reading.sources.chunk import Chunk
from rosenblatt.reading.sources.heading import Heading
from rosenblatt.reading.sources.layout import numbered
from rosenblatt.reading.sources.libsvm import SparseFile
from rosenblatt.reading.sources.restarts import Corrections, with_restarts
from rosenblatt.reading.sources.scratch import open_scratch
from rosenblatt.reading.sources.table import Table
from rosenblatt.reading.sources.totals import some_places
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
    table: Any,
    options: ReadOptions,
    schema: Schema,
    use: Callable[[Iterator[NewRows]], T],
    keep: Sequence[str | int] = (),
) -> T:
    """Give the rows, in order, to `use`. It is called again if the read has to start over."""

    def attempt(corrections: Corrections) -> T:
        opened = Table(table, scratch, options, corrections, schema.names)
        return use(_new_rows(opened, schema, [opened.heading.find(name) for name in keep]))

    with open_scratch() as scratch:
        return with_restarts(attempt)


@dataclass(frozen=True)
class _Read:
    """A chunk's rows, of which `empty` are empty. So are all after the first `filled`."""

    chunk: ChunkRows
    empty: int
    filled: int
    kept: dict[str, list[str | None]]
    totals: list[str]

    def new_rows(self, schema: Schema, glossary: Glossary, places: Integers | slice) -> NewRows:
        chunk, rows = self.chunk, self.chunk.rows.take(places)
        recode = glossary.recoding(chunk.categories, chunk.texts, chunk.labels)
        unknown = {
            column.name: _unknown(
                chunk.categories[j], rows.codes[:, j], recode.categories[j].places
            )
            for j, column in enumerate(schema.categories)
        }
        if recode.classes:
            unknown[schema.target.name] = _unknown(chunk.labels, rows.target, recode.classes.places)
        elif schema.classes:
            unknown[schema.target.name] = Counter()
            rows = replace(rows, target=np.full(len(rows), -1))
        if isinstance(places, slice):
            empty = self.empty - (len(chunk.rows) - self.filled)
            kept = {name: cells[places] for name, cells in self.kept.items()}
        else:
            empty, kept = len(rows), {name: [None] * len(rows) for name in self.kept}
        return NewRows(recode(rows), empty, unknown, kept)


def _new_rows(table: Table, schema: Schema, kept: list[int]) -> Iterator[NewRows]:
    plan, glossary = _plan(table, schema, kept), Glossary(schema)
    totals: list[str] = []
    # Spreadsheets leave empty rows below a table. One inside it keeps its place in the answers.
    below: list[int] = []
    last_with_empty_end = None
    for read in filter(None, table.map(partial(_read, plan, kept))):
        totals += read.totals
        if read.filled:
            while below and last_with_empty_end:
                yield last_with_empty_end.new_rows(schema, glossary, np.full(below.pop(), -1))
            yield read.new_rows(schema, glossary, slice(read.filled))
        if at_the_end := len(read.chunk.rows) - read.filled:
            below.append(at_the_end)
            last_with_empty_end = read
    if totals:
        warn(f"Read {counted(len(totals), 'row')} of totals as empty ({some_places(totals)}).")


def _unknown(spellings: list[str], codes: Integers, places: Integers) -> Counter[str]:
    counts = np.bincount(codes, minlength=len(spellings)) * (places < 0)
    found: Counter[str] = Counter()
    for i in np.flatnonzero(counts).tolist():
        found[tidy(spellings[i])] += int(counts[i])
    return found


def _plan(table: Table, schema: Schema, kept: list[int]) -> Plan:
    is_libsvm = schema.is_libsvm
    if is_libsvm != (table.heading.format == SparseFile.format):
        raise ValueError(
            f"The model was {'' if is_libsvm else 'not '}fitted on a LIBSVM file, and this "
            f"table is {'not ' if is_libsvm else ''}one."
        )
    places = _locate(table.heading, schema.names, schema.target.name)
    if absent := [column.name for column in schema.inputs if column.name not in places]:
        raise ValueError(f"The table lacks columns that the model needs: {listed(absent, 10)}.")
    columns = {places[column.name]: column for column in schema.inputs}
    table.needed = {*columns, *kept}
    if (goal := places.get(schema.target.name)) is not None:
        columns[goal] = schema.target
    for chunk in table.heads():
        if len(chunk.blank_rows()) < chunk.n_read:
            inspector = ColumnInspector(chunk, Plan(columns, goal).measured)
            shown = {j: inspector.read_as(j, column).column for j, column in columns.items()}
            plan = complete_plan(Plan(columns, goal), inspector, shown, table.corrections)
            # The shortcut does not leave cells as they were typed.
            return replace(plan, shortcut=None) if kept else plan
    raise ValueError("The table has no rows.")


def _read(plan: Plan, kept: list[int], chunk: Chunk) -> _Read | None:
    if not chunk.load(plan.shortcut).n_read:
        return None
    blank = chunk.blank_rows()
    below = np.count_nonzero(blank == np.arange(chunk.n_read - len(blank), chunk.n_read))
    cells = {
        chunk.names[j]: chunk.db.sql(f"SELECT {chunk.text(j)} AS c FROM used")
        .fetchnumpy()["c"]
        .tolist()
        for j in kept
    }
    return _Read(plan.read(chunk), len(blank), chunk.n_read - int(below), cells, chunk.totals)


def _locate(heading: Heading, names: Sequence[str], target: str) -> dict[str, int]:
    """Find a model's columns in a table: by name or, where neither has names, by position."""
    if heading.has_header:
        return {name: j for name in names if (j := heading.matching(name)) is not None}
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
