"""Read a new table as a fitted model expects it, and answer for each row."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.tables.columns.kinds import Column, ColumnInspector
from rosenblatt.tables.columns.plan import Plan, Rows, complete_plan
from rosenblatt.tables.columns.terms import Glossary
from rosenblatt.tables.measures import quiet_where_undefined
from rosenblatt.tables.options import Kind
from rosenblatt.tables.predicting.novelty import Novelty
from rosenblatt.tables.predicting.predictions import Answers
from rosenblatt.tables.predicting.scoring import ClassScorer, NumberScorer, warn
from rosenblatt.tables.rows.encoding import Encoder
from rosenblatt.tables.sources.chunk import Chunk
from rosenblatt.tables.sources.heading import Heading
from rosenblatt.tables.sources.layout import numbered
from rosenblatt.tables.sources.libsvm import SparseFile
from rosenblatt.tables.sources.table import Table
from rosenblatt.tables.sources.totals import some_places
from rosenblatt.tables.wording import counted, listed

_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class _ChunkRows:
    """A chunk's rows, of which `blank` are empty. All after the first `filled` are empty."""

    rows: Rows
    blank: int
    filled: int
    kept: dict[str, list[str | None]]
    totals: list[str]


class Predictor:
    """One pass of a model over a table.

    `names` are the columns that it was fitted on, and `used` those that bear on its answers.
    """

    def __init__(
        self,
        names: Sequence[str],
        target: Column,
        classes: NDArray[Any],
        encoder: Encoder,
        estimator: Any,
        used: Collection[str],
        probabilities: bool,
    ) -> None:
        self.names, self.target, self.classes = names, target, classes
        self.encoder, self.estimator, self.probabilities = encoder, estimator, probabilities
        self.scorer = ClassScorer(classes) if len(classes) else NumberScorer()
        self._glossary = Glossary(list(zip(encoder.categories, encoder.terms, strict=True)))
        self._novelty = Novelty(encoder, used)

    def answers(self, table: Table, keep: Sequence[str | int] = ()) -> Iterator[Answers]:
        """Yield the answers in order, some rows at a time, and then give any warnings."""
        kept = [table.heading.find(name) for name in keep]
        plan, blank, totals = self._plan(table, kept), 0, []
        below: list[Answers] = []
        # Spreadsheets leave empty rows below a table. One inside it keeps its place in the answers.
        for chunk in filter(None, table.map(partial(_read, plan, kept))):
            blank += chunk.blank
            totals += chunk.totals
            if chunk.filled:
                yield from below
                below = []
            yield from self._answer(chunk, 0, chunk.filled)
            if (end := len(chunk.rows.batch)) > chunk.filled:
                below += self._answer(chunk, chunk.filled, end, quietly=True)
        if totals:
            warn(f"Read {counted(len(totals), 'row')} of totals as empty ({some_places(totals)}).")
        if inside := blank - sum(len(one.values) for one in below):
            warn(
                f"The table has {counted(inside, 'row')} of empty cells, predicted as all missing."
            )
        self._novelty.warn(inside)

    def _answer(
        self, chunk: _ChunkRows, start: int, stop: int, *, quietly: bool = False
    ) -> Iterator[Answers]:
        rows = chunk.rows
        encoder, places = self.encoder, self._glossary.places(rows.spellings)
        if not quietly:
            self._novelty.add(rows, stop, places)
        dense = len(encoder.numbers if encoder.is_sparse else encoder.spread)
        step = _CELLS_AT_ONCE // (dense + len(self.classes) + 8) + 1
        for first in range(start, stop, step):
            span = slice(first, min(first + step, stop))
            X = encoder.encode(rows.batch.take(span).renumbered(places, self._glossary.width))
            with quiet_where_undefined():
                values = self.estimator.predict(X)
            if not quietly:
                self.scorer.add(values, rows.y[span], rows.labels)
            chances = self.estimator.predict_proba(X) if self.probabilities else None
            values = self.classes[values] if len(self.classes) else values
            kept = {name: cells[span] for name, cells in chunk.kept.items()}
            yield Answers(values, self.classes, chances, kept)

    def _plan(self, table: Table, kept: list[int]) -> Plan:
        needed = (*self.encoder.numbers, *self.encoder.categories)
        is_sparse = any(column.kind is Kind.SPARSE for column in needed)
        if is_sparse != (table.heading.format == SparseFile.format):
            raise ValueError(
                f"The model was {'' if is_sparse else 'not '}fitted on a LIBSVM file, and this "
                f"table is {'not ' if is_sparse else ''}one."
            )
        places = _locate(table.heading, self.names, self.target.name)
        if absent := [column.name for column in needed if column.name not in places]:
            raise ValueError(f"The table lacks columns that the model needs: {listed(absent, 10)}.")
        columns = {places[column.name]: column for column in needed}
        table.needed = {*columns, *kept}
        if (goal := places.get(self.target.name)) is not None:
            columns[goal] = self.target
        for chunk in table.heads():
            if len(chunk.blank_rows()) < chunk.n_read:
                inspector = ColumnInspector(chunk, Plan(columns, goal).measured)
                shown = {j: inspector.read_as(j, column).column for j, column in columns.items()}
                plan = complete_plan(Plan(columns, goal), inspector, shown, table.corrections)
                # The shortcut does not leave cells as they were typed.
                return replace(plan, shortcut=None) if kept else plan
        raise ValueError("The table has no rows.")


def _read(plan: Plan, kept: list[int], chunk: Chunk) -> _ChunkRows | None:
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
    return _ChunkRows(plan.read(chunk), len(blank), chunk.n_read - int(below), cells, chunk.totals)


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
