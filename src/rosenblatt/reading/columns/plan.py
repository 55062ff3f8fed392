"""How to read a table's columns: decided on its first chunk, and checked on every chunk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.reading.columns.kinds import ColumnInspector, Typed
from rosenblatt.reading.columns.terms import read_terms
from rosenblatt.reading.options import LARGEST, Kind
from rosenblatt.reading.rows import Rows
from rosenblatt.reading.schema import Column
from rosenblatt.reading.sources.chunk import Chunk
from rosenblatt.reading.sources.pieces import Shortcut
from rosenblatt.reading.sources.restarts import Corrections, StartOver

_TILE = 8192  # Rows that stay in the cache while their columns are copied into one matrix.


@dataclass(frozen=True)
class ChunkRows:
    """A chunk's rows, whose codes, words and classes are places among its own spellings."""

    rows: Rows
    categories: list[list[str]]
    texts: list[list[Any]]
    labels: list[str]


@dataclass(frozen=True)
class Plan:
    """How to read each column, by its position. The target, at `goal`, is one of the `columns`.

    `styles` are the decimal marks and orders of dates that this table has shown. `unknown` columns
    were empty in the first chunk, so they are numbers only until a cell says otherwise.
    """

    columns: dict[int, Column]
    goal: int | None
    styles: dict[int, str] = field(default_factory=dict)
    unknown: set[int] = field(default_factory=set)
    shortcut: Shortcut | None = None

    def features(self, *kinds: Kind) -> dict[int, Column]:
        return {j: c for j, c in self.columns.items() if c.kind in kinds and j != self.goal}

    @property
    def measured(self) -> list[int]:
        """Where the numbers and dates are, the target among them."""
        return [j for j, c in self.columns.items() if c.kind in (Kind.NUMBER, Kind.DATE)]

    @property
    def numbers(self) -> dict[int, Column]:
        return self.features(Kind.NUMBER, Kind.DATE)

    @property
    def categories(self) -> dict[int, Column]:
        return self.features(Kind.CATEGORY)

    @property
    def texts(self) -> dict[int, Column]:
        return self.features(Kind.TEXT, Kind.SPARSE)

    def read(self, chunk: Chunk) -> ChunkRows:
        """Read the used rows of a loaded chunk. A cell that does not fit is refused."""
        inspector = ColumnInspector(chunk, self.measured)
        typed = self._verified(inspector)
        rows, numbers = _read_numbers(inspector, [typed[j] for j in self.numbers])
        codes, categories = np.empty((len(rows), len(self.categories)), np.int32), []
        for place, j in enumerate(self.categories):
            spellings, matrix = read_terms(chunk, j, Kind.CATEGORY, rows)
            codes[:, place] = matrix.indices
            categories.append(spellings)
        texts = [read_terms(chunk, j, column.kind, rows) for j, column in self.texts.items()]
        y: NDArray[Any] = np.full(len(rows), np.nan)
        labels: list[str] = []
        if self.goal in typed:
            y = _read_numbers(inspector, [typed[self.goal]])[1][:, 0]
        elif self.goal is not None:
            labels, matrix = read_terms(chunk, self.goal, Kind.CATEGORY, rows)
            y = matrix.indices
        found = Rows(numbers, codes, tuple(words for _, words in texts), y)
        return ChunkRows(found, categories, [spellings for spellings, _ in texts], labels)

    def _verified(self, inspector: ColumnInspector) -> dict[int, Typed]:
        """Type the numbers and dates, or start over if earlier rows may have been misread."""
        corrections = {
            j: inspector.decide(j).column for j in self.unknown - inspector.empty(self.unknown)
        }
        typed = {}
        for j in inspector.indices:
            if j not in corrections:
                typed[j] = inspector.read_as(j, self.columns[j], self.styles[j])
                if typed[j].column.format not in (self.styles[j], "", "."):
                    corrections[j] = typed[j].column
        if corrections:
            raise StartOver(corrections)
        return typed


def complete_plan(
    plan: Plan, inspector: ColumnInspector, shown: Mapping[int, Column], corrections: Corrections
) -> Plan:
    """Add the styles `shown` by the first chunk or an earlier attempt, and the shortcut."""
    styles = {j: corrections.get(j, column).format for j, column in shown.items()}
    if inspector.chunk.is_whole:
        return replace(plan, styles=styles)
    marks = {j: styles[j] or c.format for j, c in plan.columns.items() if c.kind is Kind.NUMBER}
    return replace(plan, styles=styles, shortcut=inspector.shortcut(marks))


def _read_numbers(
    inspector: ColumnInspector, numbers: Sequence[Typed]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Return the places of the used rows, and their numbers with NaN where one is missing."""
    selected = "".join(f", {typed.value} AS n{i}" for i, typed in enumerate(numbers))
    found = inspector.chunk.db.sql(f"SELECT row{selected} FROM used").fetchnumpy()
    rows = np.asarray(found.pop("row"))
    columns = [np.ma.filled(cells, np.nan) for cells in found.values()]
    for cells, typed in zip(columns, numbers, strict=True):
        if not max(cells.max(), -cells.min()) <= LARGEST and (np.abs(cells) > LARGEST).any():
            beyond = f"abs({typed.value}) > {LARGEST} AND NOT isnan({typed.value})"
            inspector.refuse(typed.index, beyond, "is too large to learn from.")
    block = np.empty((len(rows), len(columns)))
    for start in range(0, len(rows) if columns else 0, _TILE):
        tile = slice(start, start + _TILE)
        np.stack([cells[tile] for cells in columns], axis=1, out=block[tile])
    return rows, block
