"""Read each chunk's cells as typed rows by one `Plan`, and gather what the chunks show."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.arrays import Booleans, Floats
from rosenblatt.model.categories import MISSING, Values, tidy
from rosenblatt.model.rows import Rows
from rosenblatt.model.schema import PAIRS, Column, Kind
from rosenblatt.reading.columns.measures import (
    Cell,
    Evidence,
    Measures,
    read_measures,
    refuse_large,
    refuse_unread,
)
from rosenblatt.reading.columns.vocabulary import read_category, read_indices, read_words
from rosenblatt.reading.formats.missing import Ends
from rosenblatt.reading.options import LARGEST, ReadOptions
from rosenblatt.reading.restarts import Corrections
from rosenblatt.reading.sources.chunk import Chunk
from rosenblatt.reading.totals import COLUMNS_ADDED, RunningSums, labelled_rows

_TILE = 8192  # Rows that stay in the cache while their columns are copied into one matrix.


@dataclass(frozen=True)
class ChunkRows:
    """All of a chunk's rows. Their codes, words and classes are places among its own spellings."""

    chunk: Chunk
    rows: Rows
    categories: list[list[str]]
    texts: list[list[Any]]
    labels: list[str]
    has_target: Booleans
    aside: Booleans
    """The rows that may be totals."""
    amounts: Floats
    """The numbers that such a row would add up."""
    measures: dict[int, Measures]
    ends: dict[int, Ends]


@dataclass(frozen=True)
class Plan:
    """How to read each column, by its position. The target is one of the `columns`.

    With `needs_target`, a row that has none will be left out, so it may hold anything.
    """

    columns: dict[int, Column]
    target_at: int | None
    options: ReadOptions
    corrections: Corrections
    needs_target: bool

    def inputs(self, *kinds: Kind) -> dict[int, Column]:
        return {j: c for j, c in self.columns.items() if c.kind in kinds and j != self.target_at}

    @cached_property
    def numbers(self) -> dict[int, Column]:
        return self.inputs(Kind.NUMBER, Kind.DATE)

    @cached_property
    def categories(self) -> dict[int, Column]:
        return self.inputs(Kind.CATEGORY)

    @cached_property
    def texts(self) -> dict[int, Column]:
        return self.inputs(Kind.TEXT, Kind.SPARSE)

    @cached_property
    def _known_values(self) -> list[Values]:
        """Those that a fitted model knows, which are no labels of totals."""
        known = (one for one in self.columns.values() if one.kind is Kind.CATEGORY and one.values)
        return [Values(column.values) for column in known]

    def aside(self, chunk: Chunk) -> Booleans:
        if self.options.totals == "keep" or self.corrections.has_no_totals:
            labelled = np.zeros(chunk.rows, bool)
        else:
            labelled = labelled_rows(chunk, self._known_values)
        if chunk.ends_file and chunk.file in self.corrections.ending_in_sums:
            labelled[-1:] = True
        return labelled

    def read(self, chunk: Chunk) -> ChunkRows:
        """A cell that does not fit its column is refused."""
        aside, measures, ends = self.aside(chunk), {}, {}

        def measured(j: int, used: Booleans) -> Floats:
            column = self.columns[j]
            found = measures[j] = read_measures(chunk.columns[j], column, self.options, used)
            if (unread := found.unread & used).any():
                refuse_unread(chunk, j, column, unread)
            values = found.values if used.all() else np.where(used, found.values, np.nan)
            ends[j] = Ends.of(values)
            if any(abs(end) > LARGEST for end in ends[j].counts):
                refuse_large(chunk, j, column, values)
            return found.values

        y, labels, has_target = self._target(chunk, lambda j: measured(j, ~aside))
        used = ~aside & has_target if self.needs_target else ~aside
        numbers = _side_by_side([measured(j, used) for j in self.numbers], chunk.rows)
        added = [j for j in measures if chunk.labels and self.columns[j].kind is Kind.NUMBER]
        amounts = [measures[j].values for j in added[-COLUMNS_ADDED:]]
        amounts_by_row = np.reshape(amounts, (len(amounts), chunk.rows)).T

        codes, categories = np.empty((chunk.rows, len(self.categories)), np.int32), []
        for place, j in enumerate(self.categories):
            spellings, codes[:, place] = read_category(chunk.columns[j])
            categories.append(spellings)
        texts = [
            read_indices(chunk.matrix)
            if chunk.matrix is not None
            else read_words(chunk.columns[j], MISSING | self.options.marks, column.format == PAIRS)
            for j, column in self.texts.items()
        ]
        rows = Rows(numbers, codes, tuple(words for _, words in texts), y)
        words = [spellings for spellings, _ in texts]
        return ChunkRows(
            chunk,
            rows,
            categories,
            words,
            labels,
            has_target,
            aside,
            amounts_by_row,
            measures,
            ends,
        )

    def _target(
        self, chunk: Chunk, measured: Callable[[int], Floats]
    ) -> tuple[NDArray[Any], list[str], Booleans]:
        """The numbers, or the places among the labels; the labels; and the rows that have one."""
        if self.target_at is None:
            return np.full(chunk.rows, np.nan), [], np.zeros(chunk.rows, bool)
        column = self.columns[self.target_at]
        if column.kind is Kind.NUMBER:
            y = measured(self.target_at)
            return y, [], ~np.isnan(y)
        labels, y = read_category(chunk.columns[self.target_at])
        marks = MISSING | self.options.marks
        is_label = [bool(tidy(one, marks)) or one.strip() in column.values for one in labels]
        return y, labels, np.array(is_label, bool)[y]


def _side_by_side(columns: list[Floats], rows: int) -> Floats:
    block = np.empty((rows, len(columns)))
    for start in range(0, rows if columns else 0, _TILE):
        tile = slice(start, start + _TILE)
        np.stack([cells[tile] for cells in columns], axis=1, out=block[tile])
    return block


class Findings:
    def __init__(self, plan: Plan) -> None:
        self.plan, self._sums = plan, RunningSums()
        self.totals = self._sums.totals
        self.evidence: defaultdict[int, Evidence] = defaultdict(Evidence)

    def add(self, read: ChunkRows) -> None:
        """Take the chunks in order."""
        for j, measures in read.measures.items():
            known, name = self.evidence[j], self.plan.columns[j].name
            signs = sorted(measures.signs.items(), key=lambda item: item[1])
            new = {
                sign: Cell.at(read.chunk, row, j, name)
                for sign, row in signs
                if sign not in known.first
            }
            known.absorb(Evidence(new, measures.short_dates, read.ends[j]))
        if self.plan.options.totals != "keep":
            self._sums.add(read.chunk, read.amounts, read.aside)
        if self.plan.options.totals is None:
            self.totals.check_early()

    def absorb(self, other: "Findings") -> None:
        """Add those of later files."""
        for j, evidence in other.evidence.items():
            self.evidence[j].absorb(evidence)
        self.totals.absorb(other.totals)

    def hints(self, separator: str) -> set[str]:
        """The formats that some column shows. If none shows a decimal mark, the separator hints."""
        plan = self.plan
        shown = (e.shown_format(plan.columns[j], plan.options) for j, e in self.evidence.items())
        hints = {one for one in shown if one}
        return hints if hints & {".", ","} else hints | {f"separator {separator}"}
