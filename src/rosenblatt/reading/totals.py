"""Rows of totals, which a spreadsheet leaves below a table or below each group of its rows.

A label such as "Total" only raises the question, since it may be a product or a class. Such rows
are set aside, and left out if their numbers are the sums of the rows above them.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rosenblatt.arrays import Booleans, Floats
from rosenblatt.model.categories import Values
from rosenblatt.reading.formats.shapes import bytes_of, mask_of
from rosenblatt.reading.restarts import Corrections, StartOver
from rosenblatt.reading.sources.chunk import Chunk
from rosenblatt.reading.sources.layout import is_value
from rosenblatt.wording import counted

COLUMNS_ADDED = 8  # The last so many columns of numbers.
_WORD = r"(sub-?)?(total[es]?|totaal)|sum|\w*summe|gesamt\w*"
_LABEL = (
    rf"(?i)^\W*({_WORD})\b.{{0,40}}$|^.{{0,40}}\b({_WORD})\W*(\(.{{0,20}}\))?$|^.{{0,20}}[合小][計计]$"
    r"|^\W*(overall )?(average|avg|mean|median)\W*$"
)
_PART_OF_A_LABEL = (
    r"(?i)tota|sum|gesamt|average|avg|mean|median|\xe8\xa8\x88|\xe8\xae\xa1"  # As bytes.
)
_ROUNDING = 1e-3  # An export rounds the rows and their total separately.
_MOST_GROUPS = 200  # That a subtotal of subtotals may cover.
_MOST_MISSES = 100  # After so many labelled rows that hold no sums, the label is an ordinary one.
_FEWEST_FOR_NO_LABEL = 5  # Rows above. In 1, 1, 2, 4 the last is a sum by chance.
_PLACES_SHOWN = 5
_ASK = "Leave out all such rows with --totals drop, or use them with --totals keep."


def labelled_rows(chunk: Chunk, known: Sequence[Values]) -> Booleans:
    """A label that is among the `known` values is an ordinary one."""
    labelled = np.zeros(chunk.rows, bool)
    for text in chunk.labels:
        # Most tables have none, which one search through all the bytes shows much sooner.
        joined = pa.scalar(bytes(bytes_of(text)), pa.large_binary())
        if pc.match_substring_regex(joined, _PART_OF_A_LABEL).as_py():
            labels = text.filter(pc.match_substring_regex(text, _LABEL)).unique().to_pylist()
            new = [label for label in labels if not any(one.find(label) for one in known)]
            labelled |= mask_of(pc.is_in(text, pa.array(new, text.type)))
    return labelled


@dataclass
class Totals:
    """What is known of the rows that were set aside, in any number of files."""

    rows: int = 0
    misses: int = 0
    places: list[str] = field(default_factory=list)
    first_miss: str = ""
    last_rows: int = 0
    """How many are the last row of their file."""
    ending_in_sums: frozenset[str] = frozenset()
    unlabelled: str = ""
    """Where such a last row has no label at all, as in 1, 2, 3, 4, 5, 15."""
    ordinary: int = 0
    largest: Floats | float = 0.0
    """In each column, of the ordinary rows."""
    largest_aside: Floats | float = 0.0
    dips: Booleans | bool = False
    """In each column, whether one is less than the row above it, which a sum would not be."""

    def absorb(self, other: "Totals") -> None:
        self.rows += other.rows
        self.misses += other.misses
        self.places = [*self.places, *other.places][:_PLACES_SHOWN]
        self.first_miss = self.first_miss or other.first_miss
        self.last_rows += other.last_rows
        self.ending_in_sums |= other.ending_in_sums
        self.unlabelled = self.unlabelled or other.unlabelled
        self.ordinary += other.ordinary
        self.largest = np.maximum(self.largest, other.largest)
        self.largest_aside = np.maximum(self.largest_aside, other.largest_aside)
        self.dips = self.dips | other.dips

    def check_early(self) -> None:
        if self.misses > max(_MOST_MISSES, self.rows / 2):
            raise StartOver(Corrections(has_no_totals=True))

    def judge(self, choice: str | None, *, may_ask: bool) -> None:
        """Start over if the rows were ordinary after all, or if a last row is one more total."""
        if self.ending_in_sums and (choice or not self.unlabelled):
            raise StartOver(Corrections(ending_in_sums=self.ending_in_sums))
        if choice:
            return
        if self.unlabelled and may_ask:
            raise ValueError(f"{self.unlabelled} holds the sums of the rows above. {_ASK}")
        all_end_files = self.last_rows == self.rows
        stands_out = all_end_files or np.any(self.largest_aside > self.largest)
        if not self.rows or (not self.misses and stands_out and self.ordinary > 1):
            return
        towers = np.any((self.largest_aside > 2 * self.largest) & np.logical_not(self.dips))
        if may_ask and self.misses and (all_end_files or towers):
            raise ValueError(
                f"{self.first_miss} is labelled as a total, but does not hold the sums of the rows "
                f"above. {_ASK}"
            )
        rows = counted(self.rows, "row")
        note = f"Kept {rows} with a label such as Total, but with no sums ({self.where})."
        raise StartOver(Corrections(has_no_totals=True, notes=(note,)))

    @property
    def where(self) -> str:
        return "; ".join(self.places) + ("; …" if self.rows > _PLACES_SHOWN else "")


class RunningSums:
    """Adds up a file's rows as they come, and starts again with each file."""

    def __init__(self) -> None:
        self.totals = Totals()
        self._open_file()

    def _open_file(self) -> None:
        self._sums: Floats | float = 0.0
        self._counts: Floats | float = 0.0
        self._group_starts: deque[Floats] = deque(maxlen=_MOST_GROUPS)

    def add(self, chunk: Chunk, X: Floats, aside: Booleans) -> None:
        """X holds the numbers of all the chunk's rows."""
        if chunk.labels and chunk.rows:
            self._add(chunk, X, aside)
        if chunk.ends_file:
            self._open_file()

    def _add(self, chunk: Chunk, X: Floats, aside: Booleans) -> None:
        totals, start = self.totals, 0
        may_end_in_sums = chunk.ends_file and not aside[-1]
        for row in np.flatnonzero(aside).tolist():
            self._add_ordinary(X[start:row])
            start, is_last = row + 1, chunk.ends_file and row + 1 == chunk.rows
            totals.rows += 1
            totals.last_rows += is_last
            totals.largest_aside = np.fmax(totals.largest_aside, np.abs(X[row]))
            if row and not aside[row - 1]:
                totals.dips = totals.dips | (np.abs(X[row]) < np.abs(X[row - 1]))
            if len(totals.places) < _PLACES_SHOWN:
                totals.places.append(chunk.place(row))
            if not self._adds_up(X[row]):
                totals.misses += 1
                totals.first_miss = totals.first_miss or chunk.place(row)
            self._group_starts.append(self._sums + np.zeros(X.shape[1]))
        self._add_ordinary(X[start : chunk.rows - may_end_in_sums])
        if may_end_in_sums:
            sums = _equal(X[-1], self._sums) & (np.abs(X[-1]) > 2 * totals.largest)
            # A row that starts with a number is like any other, so all its numbers must be sums.
            first, numbers = (chunk.labels[0][-1].as_py() or "").strip(), np.sum(np.abs(X[-1]) > 0)
            needed = max(numbers, 2) if is_value(first) else 2
            if not first and numbers == 1:
                needed = 1
            if sums.sum() >= needed and np.max(self._counts) >= _FEWEST_FOR_NO_LABEL:
                totals.ending_in_sums |= {chunk.file}
                if is_value(first):
                    totals.unlabelled = chunk.place(chunk.rows - 1)
            self._add_ordinary(X[-1:])

    def _add_ordinary(self, X: Floats) -> None:
        filled = ~np.isnan(X)
        self._sums = self._sums + X.sum(axis=0, where=filled)
        self._counts = self._counts + filled.sum(axis=0)
        self.totals.ordinary += len(X)
        self.totals.largest = np.maximum(self.totals.largest, np.fmax.reduce(np.abs(X), initial=0))

    def _adds_up(self, own: Floats) -> bool:
        """Say whether it has a sum since the top or since an earlier such row, or the means."""
        filled = ~np.isnan(own)
        groups = self._sums - np.array([np.zeros(len(own)), *self._group_starts])
        means = self._sums / np.maximum(self._counts, 1)
        is_sum = _equal(own, groups)
        is_all = (is_sum | ~filled).all(axis=1).any() or (_equal(own, means) | ~filled).all()
        return bool(filled.any() and (is_all or (is_sum & (own != 0)).any()))


def _equal(own: Floats, others: Floats | float) -> Booleans:
    return np.asarray(np.abs(others - own) <= _ROUNDING * np.abs(own))
