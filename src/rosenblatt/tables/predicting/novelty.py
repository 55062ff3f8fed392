"""Count the cells of a new table that are unlike any in training, and warn of them."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from rosenblatt.estimators.ranges import Ranges, warn_far
from rosenblatt.tables.columns.kinds import Column
from rosenblatt.tables.columns.plan import Rows
from rosenblatt.tables.columns.terms import tidy
from rosenblatt.tables.options import Kind
from rosenblatt.tables.predicting.scoring import UnknownValues, warn
from rosenblatt.tables.rows.encoding import Encoder, by_column
from rosenblatt.tables.wording import cell_text, counted, quoted


class Novelty:
    """Only the columns in `used` can change an answer, so only they get warnings."""

    def __init__(self, encoder: Encoder, used: Collection[str]) -> None:
        self.encoder, self.used = encoder, used
        self._far = np.zeros(len(encoder.numbers), int)
        self._blank = dict.fromkeys((*encoder.numbers, *encoder.categories), 0)
        self._unknown = {column: UnknownValues() for column in encoder.categories}

    def add(self, rows: Rows, count: int, places: NDArray[np.int32]) -> None:
        """Count the first rows of a chunk. `places` is −1 for a spelling that has no feature."""
        batch, encoder = rows.batch.take(slice(count)), self.encoder
        self._far += Ranges(encoder.low, encoder.high).count_far(batch.numbers)
        if (gaps := np.isnan(batch.numbers)).any():
            for column, blank in zip(encoder.numbers, gaps.sum(axis=0).tolist(), strict=True):
                self._blank[column] += blank
        found = list(zip(encoder.categories, rows.spellings, strict=True))
        unknown = np.bincount(batch.terms.indices, minlength=len(places)) * (places < 0)
        for (column, spellings), counts in zip(found, by_column(unknown, found), strict=True):
            if column.kind is Kind.CATEGORY:
                self._unknown[column].add(spellings, counts)
                blanks = [i for i in np.flatnonzero(counts).tolist() if not tidy(spellings[i])]
                self._blank[column] += int(counts[blanks].sum())

    def warn(self, empty_rows: int) -> None:
        """Rows that are wholly empty have a warning of their own."""
        encoder = self.encoder
        for column, far, low, high in zip(
            encoder.numbers, self._far.tolist(), encoder.low, encoder.high, strict=True
        ):
            if far and column.name in self.used:
                warn_far(column.name, far, _shown(column, low), _shown(column, high))
        for column, blank in self._blank.items():
            if blank > empty_rows and column.name in self.used:
                self._warn_of_average(column, blank, "is missing")
        for column, new in self._unknown.items():
            if new.rows and column.name in self.used:
                what = f"has a value that was unseen or rare in training ({new.listed(3)})"
                self._warn_of_average(column, new.rows, what)

    def _warn_of_average(self, column: Column, rows: int, what: str) -> None:
        result = "so it counts as the column's average"
        if column.kind is Kind.CATEGORY and not self.encoder.shares.any():
            result = "and this model does not know the column's average. Fit it again"
        warn(f"In {counted(rows, 'row')}, {quoted(column.name)} {what}, {result}.")


def _shown(column: Column, number: float) -> str:
    return cell_text(number, as_date=column.kind is Kind.DATE)
