"""A frame or an array as it is: columns of numbers, columns of categories, and gaps in both."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rosenblatt.arrays import Floats, Integers
from rosenblatt.model.expression.cells import as_labels, as_numbers
from rosenblatt.model.functions import column_names

ROWS_AT_ONCE = 8192  # So that their bins and scores stay in the cache.
MOST_LEVELS = 30_000  # Of a category. A bin's number has 16 bits.


class Category(NamedTuple):
    """Row i has `labels[codes[i]]`. Two labels may be equal, and a missing value is ""."""

    codes: Integers
    labels: list[str]


@dataclass(frozen=True)
class Frame:
    """Each of the `columns` is a series or an array. `given_names` are None unless all are text."""

    columns: Any
    given_names: NDArray[Any] | None
    shape: tuple[int, int]

    @property
    def names(self) -> tuple[str, ...]:
        return column_names(self.given_names, self.shape[1])

    def place_of(self, column: Any, parameter: str) -> int:
        """A column's place, from its name or its place."""
        if isinstance(column, Integral) and 0 <= int(column) < self.shape[1]:
            return int(column)
        if column not in self.names:
            raise ValueError(f"{parameter} names {column!r}, which is no column of X.")
        return self.names.index(column)

    def holds_numbers(self, j: int) -> bool:
        """Dates count as numbers. Text, truth values and a frame's categorical type do not."""
        column = self.columns[j]
        if str(getattr(column, "dtype", "")).lower().startswith(("categor", "enum", "str", "bool")):
            return False
        cells = np.asarray(column)
        if cells.dtype.kind != "O":
            return cells.dtype.kind in "fiucmM"
        if any(isinstance(cell, str | bool) for cell in cells):
            return False
        try:
            as_numbers(cells)
        except (TypeError, ValueError):
            return False
        return True

    def numbers(self, j: int) -> Floats:
        cells = np.asarray(self.columns[j])
        try:
            if cells.dtype.kind in "fiub":
                return cells
            if cells.dtype.kind != "c":
                return as_numbers(cells)
        except (TypeError, ValueError):
            pass
        raise ValueError(f"The column {self.names[j]!r} must hold real numbers or dates.")

    def category(self, j: int) -> Category:
        column = self.columns[j]
        if hasattr(column, "factorize"):  # pandas gives a missing value the code −1.
            typed = column.array
            is_coded = hasattr(typed, "categories")
            codes, values = (typed.codes, typed.categories) if is_coded else column.factorize()
            return Category(codes, [*as_labels(values), ""])
        cells = np.asarray(column)
        if cells.dtype.kind == "O":
            place: dict[str, int] = {}
            codes = [place.setdefault(label, len(place)) for label in as_labels(cells)]
            return Category(np.array(codes), list(place))
        values, codes = np.unique(cells, return_inverse=True)
        return Category(codes, as_labels(values))
