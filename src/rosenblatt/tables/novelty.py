"""Count the cells of a new table that are unlike any in training, and warn of them."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from itertools import islice

import numpy as np

from rosenblatt.model.encoder import Encoder
from rosenblatt.model.ranges import Ranges, RangeWarning, far_message
from rosenblatt.reading import Column, Kind, NewRows
from rosenblatt.warning import warn
from rosenblatt.wording import cell_text, counted, listed, quoted

_MOST_KEPT = 10_000
# A column of numbers that is empty in every new row is refused, if chance does that less often.
# Any cell is taken to go missing in one row of ten, so one or two rows are always answered.
_TOO_RARE, _USUALLY_MISSING = 0.002, 0.1


class UnknownValues:
    """The `rows` of one column whose value a model does not know, and those that are `blank`."""

    def __init__(self) -> None:
        self.rows = self.blank = 0
        self._values: dict[str, None] = {}

    def add(self, found: Counter[str]) -> None:
        self.blank += found[""]
        self.rows += found.total() - found[""]
        new = (value for value in found if value and value not in self._values)
        self._values |= dict.fromkeys(islice(new, _MOST_KEPT - len(self._values)))

    def listed(self, most: int = 5) -> str:
        text = listed([*self._values], most)
        return f"{text} at least" if len(self._values) == _MOST_KEPT else text


class Novelty:
    def __init__(self, encoder: Encoder) -> None:
        self.encoder, self._ranges = encoder, Ranges(encoder.low, encoder.high)
        self._rows = self._empty_rows = 0
        self._far = np.zeros(len(encoder.fill), int)
        self._missing = np.zeros(len(encoder.fill), int)
        self._unknown = {column.name: UnknownValues() for column in encoder.schema.categories}

    def add(self, new: NewRows) -> None:
        self._rows += len(new.rows)
        self._empty_rows += new.empty
        self._far += self._ranges.count_far(new.rows.numbers)
        if (gaps := np.isnan(new.rows.numbers)).any():
            self._missing += gaps.sum(axis=0)
        for name, unknown in self._unknown.items():
            unknown.add(new.unknown[name])

    def warn(self, used_columns: Callable[[], Collection[str]]) -> None:
        """Only a column that the model uses can change an answer, so only it gets a warning."""
        if lost := [name for name in self._lost_columns() if name in used_columns()]:
            raise ValueError(
                f"The table has no value in a column that the model needs: {listed(lost)}. If it "
                "holds formulas, open the workbook in a spreadsheet and save it again."
            )
        if self._empty_rows:
            rows = counted(self._empty_rows, "row")
            warn(f"The table has {rows} of empty cells, predicted as all missing.")
        if found := list(self._findings()):
            used = used_columns()
            for column, message, category in found:
                if column.name in used:
                    warn(message, category)

    def _lost_columns(self) -> Iterator[str]:
        schema, shares = self.encoder.schema, self.encoder.shares
        for column, missing, filled in zip(schema.numbers, self._missing, shares, strict=False):
            chance = max(1 - filled, _USUALLY_MISSING) ** self._rows
            if missing == self._rows and chance < _TOO_RARE:
                yield column.name

    def _findings(self) -> Iterator[tuple[Column, str, type[Warning]]]:
        encoder = self.encoder
        for j, column in enumerate(encoder.schema.numbers):
            if self._far[j]:
                is_date = column.kind is Kind.DATE
                ends = (cell_text(end[j], as_date=is_date) for end in (encoder.low, encoder.high))
                yield column, far_message(column.name, int(self._far[j]), *ends), RangeWarning
            has_own_score = encoder.fill_of(j) is None and encoder.shares[j] < 1
            if self._missing[j] > self._empty_rows and not has_own_score:
                yield column, self._averaged(column, self._missing[j], "is missing"), UserWarning
        for column in encoder.schema.categories:
            unknown = self._unknown[column.name]
            if unknown.blank > self._empty_rows:
                yield column, self._averaged(column, unknown.blank, "is missing"), UserWarning
            if unknown.rows:
                what = f"has a value that was unseen or rare in training ({unknown.listed(3)})"
                yield column, self._averaged(column, unknown.rows, what), UserWarning

    def _averaged(self, column: Column, rows: int, what: str) -> str:
        result = "so it counts as the column's average"
        if column.kind is Kind.CATEGORY and not self.encoder.unknown_is_average:
            result = "and this model gives it an arbitrary weight. Fit it again to use the average"
        return f"In {counted(rows, 'row')}, {quoted(column.name)} {what}, {result}."
