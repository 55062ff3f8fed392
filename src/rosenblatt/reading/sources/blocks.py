"""The block of rows that agree in shape. That is the table, whatever stands above or below it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby, pairwise
from math import inf
from typing import Self

from rosenblatt.reading.formats.dates import match_date
from rosenblatt.reading.formats.missing import MISSING_NUMBER
from rosenblatt.reading.formats.numbers import is_number
from rosenblatt.reading.formats.shapes import LONGEST_VALUE, NINES

# Notes can outnumber a table's rows, but are mostly words. So a number counts as ten lines of them,
# and rows with a header count four times.
_WEIGHT_OF_A_VALUE, _WEIGHT_OF_A_HEADER = 10, 4
_MOST_SUMMARIES = 8
_SUMMARY = re.compile(r"(?i)(?:source|notes?|legend):|(?:min|max)(?:imum)?$|(?:sd|std|count)$")
_RULE = re.compile(r"[-=+| ]{4,}")
_CAPTION = re.compile(r"\w+(?: \w+)?:|\*")


def is_value(cell: str) -> bool:
    """Tell a number, a time or a date from a name."""
    return len(cell) <= LONGEST_VALUE and _is_value(cell.encode().translate(NINES))


@lru_cache(4096)
def _is_value(shape: bytes) -> bool:
    return b"9" in shape and bool(is_number(shape.decode()) or match_date(shape.decode()))


@dataclass(frozen=True)
class Record:
    """A row at the top or the foot of a file, and the lines that it starts and ends on."""

    line: int
    last_line: int
    cells: tuple[str, ...]
    starts_with_quote: bool = False
    missing: frozenset[str] = MISSING_NUMBER

    @cached_property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @cached_property
    def reach(self) -> int:
        """Its width without the empty cells at its end."""
        return next((n for n in range(len(self.cells), 0, -1) if self.cells[n - 1]), 0)

    @cached_property
    def values(self) -> frozenset[int]:
        return frozenset(j for j, cell in enumerate(self.cells) if is_value(cell))

    @cached_property
    def words(self) -> frozenset[int]:
        others = ((j, cell) for j, cell in enumerate(self.cells) if j not in self.values)
        return frozenset(j for j, cell in others if cell.lower() not in self.missing)

    @property
    def weight(self) -> float:
        return 1 + _WEIGHT_OF_A_VALUE * len(self.values) ** 2 / self.filled

    @property
    def is_rule(self) -> bool:
        """A line of dashes, as a database prints below the names."""
        return all(map(_RULE.fullmatch, self.cells))

    def follows(self, above: "Record") -> bool:
        return self.line == above.last_line + 1


@dataclass(frozen=True)
class Block:
    """Records in a row with the same number of cells. Its `usual` ones have the same `values`."""

    records: Sequence[Record]
    usual: Sequence[Record]

    @classmethod
    def heaviest(cls, records: Sequence[Record], narrowest: int = 1) -> Self | None:
        runs = (list(run) for _, run in groupby(records, lambda record: len(record.cells)))
        blocks = [cls._of(run) for run in runs if len(run[0].cells) >= narrowest]
        return max(reversed(blocks), key=lambda block: block.weight, default=None)

    @classmethod
    def _of(cls, run: Sequence[Record]) -> Self:
        weights: Counter[frozenset[int]] = Counter()
        for record in reversed(run):
            weights[record.values] += record.weight * record.filled  # type: ignore[assignment]
        [(values, _)] = weights.most_common(1)
        return cls(run, [record for record in run if record.values == values])

    @property
    def width(self) -> int:
        return len(self.records[0].cells)

    @property
    def values(self) -> frozenset[int]:
        """The columns of numbers or dates."""
        return self.usual[0].values

    @cached_property
    def reach(self) -> int:
        return max(record.reach for record in self.records if self.could_hold(record))

    @cached_property
    def rows(self) -> Sequence[Record]:
        """Its records without any notes at its top that happen to have its width."""
        if not self.values:
            return self.records
        fits = (self.could_hold(record) and bool(record.values) for record in self.records)
        first = next(i for i, is_row in enumerate(fits) if is_row)
        return self.records[max(first - 1, 0) :]

    @property
    def has_header(self) -> bool:
        return bool(self.values) and self.rows[0].words >= self.values

    @cached_property
    def weight(self) -> float:
        weight = sum(row.weight for row in self.rows)
        return _WEIGHT_OF_A_HEADER * weight if self.has_header else weight

    def outdoes(self, other: "Block") -> bool:
        """Compare two ways to split a file. Of two that find the same rows, one may find more."""
        lines = {record.line for record in self.rows}
        if any(record.line in lines for record in other.usual):
            if len(self.rows) == len(other.rows):  # 1,5 2,5 is two numbers, not three cells.
                return len(self.values) == self.width and len(other.values) < other.width
            loses_values = other.values and not self.values
            return len(self.rows) > len(other.rows) and not loses_values
        return self.weight > other.weight

    def could_hold(self, record: Record) -> bool:
        """Say whether it has no word where the rows have values."""
        return not record.words & self.values

    def has_width(self, record: Record) -> bool:
        return len(record.cells) >= self.reach and record.reach <= self.width

    def is_full(self, record: Record) -> bool:
        """Unlike a note that a spreadsheet has padded to the table's width."""
        return self.has_width(record) and 2 * record.filled > self.reach

    def is_usual(self, record: Record) -> bool:
        has_values = record.values >= self.values if self.values else not record.values
        return has_values and self.is_full(record)

    def is_note(self, record: Record) -> bool:
        """Tell a line of prose from a row with a fault in it."""
        first = next(j for j, cell in enumerate(record.cells) if cell)
        if first not in record.words or (self.has_width(record) and record.filled > 1):
            return False
        if first in self.values:
            return self.width > 1 or " " in record.cells[first]
        if self.has_width(record):
            return self.width > 1 and bool(_CAPTION.match(record.cells[first]))
        return not record.cells[first].isalnum()  # One word may be a row that was cut short.

    def foot(self, records: Sequence[Record]) -> int | None:
        """The first line of what stands below the table, among the last records of a file."""

        # A caption or a summary that stands apart may have the shape of a row.
        last = pairwise(records[-_MOST_SUMMARIES - 1 :])
        apart = (below for above, below in last if not below.follows(above))
        heading = next((record.line for record in apart if _SUMMARY.match(record.cells[0])), inf)

        def is_row(record: Record) -> bool:
            fits = self.has_width(record) and self.could_hold(record)
            return fits and record.line < heading and not self.is_note(record)

        sure = [i for i, r in enumerate(records) if is_row(r) and r.filled >= min(2, self.reach)]
        rest = records[sure[-1] :] if sure else []
        last_odd = max((record.line for record in rest if not is_row(record)), default=0)
        for above, record in pairwise(rest):
            if record.line <= last_odd and (self.is_note(record) or not record.follows(above)):
                return record.line
        return None
