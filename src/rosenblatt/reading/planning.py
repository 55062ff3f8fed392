"""Read a table for training: choose its target and columns, then go through its rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from rosenblatt.reading.columns.kinds import ColumnInspector, Typed, given_kinds
from rosenblatt.reading.columns.plan import ChunkRows, Plan, complete_plan
from rosenblatt.reading.columns.target import Task, decide_task, keep_rows_with_target
from rosenblatt.reading.counts import Counts
from rosenblatt.reading.options import MISSING_NUMBER, Kind, Request
from rosenblatt.reading.schema import Column
from rosenblatt.reading.sources.chunk import Chunk
from rosenblatt.reading.sources.heading import Heading
from rosenblatt.reading.sources.restarts import TASK
from rosenblatt.reading.sources.sql import is_missing
from rosenblatt.reading.sources.table import Table
from rosenblatt.wording import quoted


@dataclass(frozen=True)
class Reader:
    """A plan for training. `given` is the kind that the caller gave the target, if any."""

    heading: Heading
    plan: Plan
    goal: int
    task: Task
    given: Kind | None
    single_precision: bool

    def chunks(self, table: Table, counts: Counts) -> Iterator[ChunkRows]:
        """Yield the rows that have a target, and count the others."""
        table.needed = set(self.plan.columns)
        for chunk, rows, blank in table.map(self._read):
            counts.read += chunk.n_read - len(chunk.totals)
            counts.blank += blank - len(chunk.totals)
            counts.total_rows += chunk.totals
            counts.doubtful_rows += chunk.doubtful
            if rows:
                counts.stored.add(chunk.types[self.goal])
                yield rows
        counts.extra |= table.extra

    def _read(self, chunk: Chunk) -> tuple[Chunk, ChunkRows | None, int]:
        keep_rows_with_target(
            chunk.load(self.plan.shortcut), self.goal, classifies=self.task.classifies
        )
        blank = len(chunk.blank_rows()) if chunk.n_rows < chunk.n_read else 0
        return chunk, self.plan.read(chunk) if chunk.n_rows else None, blank


def prepare(table: Table, request: Request) -> Reader:
    """Type every column, from the first chunk that has a target."""
    heading, names, corrections = table.heading, table.heading.names, table.corrections
    goal = len(names) - 1 if request.target is None else heading.find(request.target)
    ignored, given = set(map(heading.find, request.ignore)), given_kinds(heading, request.kinds)
    if goal in ignored:
        raise ValueError(f"{quoted(names[goal])} is the target, so it cannot be ignored.")
    if len(names) == 1:
        raise ValueError(
            "The table has only one column. If it has more, name their separator with --separator."
        )
    table.needed = set(range(len(names))) - ignored
    inspector, task = _first_with_target(table, goal, given.get(goal), request.classifies)

    kinds = given | {j: corrections[j].kind for j in inspector.indices if j in corrections}
    typed = {j: inspector.decide(j, kinds.get(j)) for j in inspector.indices if j != goal}
    _refuse_units_row(inspector.chunk, [one for one in typed.values() if one.value])
    columns = {j: corrections.get(j, one.column) for j, one in typed.items()}
    if task.classifies:
        columns[goal] = Column(names[goal], Kind.CATEGORY)
    else:
        aim = inspector.decide(goal, kinds.get(goal), may_identify=False).column
        if aim.kind is not Kind.NUMBER:
            raise ValueError(
                f"This model predicts numbers, but {quoted(aim.name)} holds none. "
                "Name another column with --target."
            )
        columns[goal] = corrections.get(goal, aim)
    plan = complete_plan(Plan(columns, goal), inspector, columns, corrections)
    if not inspector.chunk.is_whole:
        empty = inspector.empty(
            [j for j in typed if j not in kinds and not inspector.chunk.is_sparse]
        )
        numbers = {j: Column(names[j], Kind.NUMBER) for j in empty}
        plan = replace(plan, columns=columns | numbers, unknown=empty)
    single_precision = request.single_precision and task.classifies
    return Reader(heading, plan, goal, task, given.get(goal), single_precision)


def _first_with_target(
    table: Table, goal: int, given: Kind | None, classifies: bool | None
) -> tuple[ColumnInspector, Task]:
    for chunk in table.heads():
        keep_rows_with_target(chunk, goal, classifies=classifies is not False)
        if not chunk.n_rows:
            continue
        inspector = ColumnInspector(chunk, sorted(table.needed))
        task = table.corrections.get(TASK) or decide_task(inspector, goal, given, classifies)
        if not task.classifies:  # Among numbers, more marks mean "missing".
            keep_rows_with_target(chunk, goal, classifies=False)
            if chunk.n_rows < chunk.n_read:
                inspector = ColumnInspector(chunk, inspector.indices)
        if chunk.n_rows:
            return inspector, task
    name = table.heading.names[goal]
    raise ValueError(f"The target {quoted(name)} is empty. Name another with --target.")


def _refuse_units_row(chunk: Chunk, numbers: list[Typed]) -> None:
    """A row of units seldom has one for the target, and would pass as a row without a target."""
    if chunk.n_rows == chunk.n_read or chunk.one("SELECT min(row) FROM used")[0] == 0:
        return
    for typed in numbers:
        text = chunk.text(typed.index)
        cell, is_text = chunk.one(
            f"SELECT {text}, {typed.value} IS NULL AND NOT {is_missing(text, MISSING_NUMBER)} "
            "FROM cells WHERE rowid = 0"
        )
        if is_text:
            raise ValueError(
                f"{chunk.place(0, typed.index)}: {quoted(cell)} is not a {typed.column.kind}. "
                "If that row holds units, remove it."
            )
