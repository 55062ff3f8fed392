"""Read a table for training: choose its target and columns, then go through its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from rosenblatt.model.rows import Rows
from rosenblatt.model.schema import Column, Kind
from rosenblatt.reading.columns.kinds import Survey, given_kinds
from rosenblatt.reading.columns.measures import formats_of
from rosenblatt.reading.columns.target import decide_task
from rosenblatt.reading.counts import Counts
from rosenblatt.reading.formats.missing import codes_in
from rosenblatt.reading.options import Request
from rosenblatt.reading.plan import ChunkRows, Plan
from rosenblatt.reading.restarts import Corrections, StartOver, Task
from rosenblatt.reading.sources.chunk import Chunk
from rosenblatt.reading.sources.heading import Heading
from rosenblatt.reading.sources.libsvm import SparseFile
from rosenblatt.reading.sources.table import Table
from rosenblatt.wording import quoted


@dataclass(frozen=True)
class Reader:
    """A plan for training, and what is known of the table beside it."""

    heading: Heading
    plan: Plan
    goal: int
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
        surveys = {j: _survey(self.plan, [chunk], j) for j in self.unknown}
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


def prepare(table: Table, request: Request, corrections: Corrections) -> Reader:
    """Give each column its kind, from the first rows."""
    heading, names, options = table.heading, table.heading.names, table.options
    choose = request.choose_target if request.target is None else None
    goal = len(names) - 1 if request.target is None else heading.find(request.target)
    ignored, given = set(map(heading.find, request.ignore)), given_kinds(heading, request.kinds)
    if goal in ignored and not choose:
        raise ValueError(f"{quoted(names[goal])} is the target, so it cannot be ignored.")
    if len(names) == 1:
        raise ValueError(
            "The table has only one column. If it has more, name their separator with --separator."
        )
    table.needed = [j for j in range(len(names)) if j not in ignored]
    head, plan = table.head(), Plan({}, goal, options, corrections, needs_target=True)
    if table.is_whole and not any(chunk.rows for chunk in head):
        raise ValueError("The table has no rows.")
    head = [_without_totals(plan, chunk) for chunk in head]
    if choose:
        surveys = {j: Survey(_layers(head, j), options) for j in table.needed}
        found = {j: one.column(names[j], given.get(j), names[j]) for j, one in surveys.items()}
        numbers = [j for j in found if found[j].kind is Kind.NUMBER and surveys[j].filled]
        goal = choose(heading, numbers)
        plan = replace(plan, goal=goal)

    kinds = dict.fromkeys(table.categorical - {goal}, Kind.CATEGORY) | given
    if isinstance(table.source, SparseFile):
        kinds[0] = Kind.SPARSE
    columns, unknown = {}, set()
    for j in table.needed:
        if j != goal:
            survey = Survey(_layers(head, j), options)
            header = heading.header[j] if heading.has_header and survey.filled else None
            columns[j] = corrections.columns.get(j) or survey.column(names[j], kinds.get(j), header)
            if not (survey.filled or j in kinds or j in corrections.columns or table.is_whole):
                unknown.add(j)
    task, columns[goal] = _target(table, plan, head, goal, request, given.get(goal))
    headings = _respaced(table)
    for j, column in columns.items():
        codes = column.codes or codes_in(options.marks, column.kind)
        columns[j] = replace(column, codes=codes, heading=headings.get(column.name, ""))
    # In single precision a date is off by a minute or so, which can change its hour.
    has_dates = any(column.kind is Kind.DATE for column in columns.values())
    return Reader(
        heading=heading,
        plan=replace(plan, columns=columns),
        goal=goal,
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
    survey = Survey(_layers(head, j), plan.options)
    if not survey.filled:
        later = table.map(lambda chunk: _survey(plan, [chunk], j))
        survey = next((one for one in later if one.filled), survey)
    column = corrections.columns.get(j) or survey.column(name, given)
    if corrections.task:
        task = corrections.task
    elif request.classifies is not None:
        task = Task(request.classifies, "that is what the chosen model predicts")
    elif given is not None:
        task = Task(given is not Kind.NUMBER, f"its kind was given as {given}")
    elif j in table.categorical or not survey.filled:  # Marks such as - and None may be labels.
        task = Task(True, "it is not a column of numbers")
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


def _survey(plan: Plan, chunks: Sequence[Chunk], j: int) -> Survey:
    return Survey(_layers([_without_totals(plan, chunk) for chunk in chunks], j), plan.options)


def _layers(chunks: Sequence[Chunk], j: int) -> Iterator[pa.Array]:
    return (layer for chunk in chunks for layer in chunk.columns[j])


def _without_totals(plan: Plan, chunk: Chunk) -> Chunk:
    if not (aside := plan.aside(chunk)).any():
        return chunk
    columns = {j: tuple(one.filter(~aside) for one in cells) for j, cells in chunk.columns.items()}
    return replace(chunk, columns=columns)
