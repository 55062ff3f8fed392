"""Typed rows → the matrix that the additive model takes, and its terms → the table's words."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.estimators.saving import Saved
from rosenblatt.model.expression import Axis, Bins, Levels
from rosenblatt.model.expression.cells import date_part
from rosenblatt.reading import Column, Kind, Rows, Schema
from rosenblatt.tables.encoding import Encoder, with_spellings

# A part of a date tells more than the date itself only once it has come round again.
_DAYS_TO_REPEAT = {"weekday": 14, "month": 400, "hour": 2}


@dataclass(frozen=True, eq=False)
class CodedEncoder(Encoder):
    """One feature for each column: a number with its gaps, or the code of a category's value.

    After them come the `parts` of dates. `spread` and `shares` still have an entry for each value.
    """

    parts: tuple[tuple[str, str], ...] = ()
    """Each is a column's name, and "weekday", "month" or "hour"."""

    @classmethod
    def of(cls, encoder: Encoder, monotone: Collection[str]) -> Self:
        """A `monotone` date has no parts, since they would rise and fall with it."""
        parts = tuple(
            (column.name, part)
            for column, days in zip(encoder.schema.numbers, encoder.high - encoder.low, strict=True)
            if column.kind is Kind.DATE and column.name not in monotone
            for part, fewest_days in _DAYS_TO_REPEAT.items()
            if days >= fewest_days
        )
        return cls(**vars(encoder), parts=parts)

    def to_saved(self) -> dict[str, Any]:
        return super().to_saved() | {"parts": [list(pair) for pair in self.parts]}

    @classmethod
    def from_saved(cls, saved: Saved, schema: Schema) -> Self:
        parts = tuple((name, part) for name, part in saved["parts"])
        dates = {column.name for column in schema.numbers}
        if not all(name in dates and part in _DAYS_TO_REPEAT for name, part in parts):
            raise ValueError("the parts of dates do not fit the table's columns")
        return replace(super().from_saved(saved, schema), parts=parts)

    @cached_property
    def places(self) -> dict[str, slice]:
        return {column.name: slice(j, j + 1) for j, column in enumerate(self.columns)}

    @property
    def width(self) -> int:
        return len(self.columns) + len(self.parts)

    @property
    def is_sparse(self) -> bool:
        return False

    def features(self) -> list[tuple[Column, str | None]]:
        """Each feature's column and, for a part of a date, that part."""
        return self._features

    @cached_property
    def _features(self) -> list[tuple[Column, str | None]]:
        parts = [(self.columns[self.places[name].start], part) for name, part in self.parts]
        return [*((column, None) for column in self.columns), *parts]

    def encode(self, rows: Rows) -> Floats:
        X = np.empty((len(rows), self.width), rows.numbers.dtype, order="F")
        numbers, columns = len(self.schema.numbers), len(self.columns)
        X[:, :numbers] = rows.numbers
        # A value with no code gets one that no other row has, so the model takes it for rare.
        unique = -1 - np.arange(len(rows), dtype=np.int32)
        X[:, numbers:columns] = np.where(rows.codes < 0, unique[:, None], rows.codes)
        for j, (name, part) in enumerate(self.parts, columns):
            X[:, j] = date_part(rows.numbers[:, self.places[name].start], part)
        return X

    def over_column(self, axis: Axis, feature: int) -> Axis:
        """An axis over a feature, as the same axis over the raw cells of its column."""
        column, part = self._features[feature]
        if isinstance(axis, Bins):
            return Bins(column.name, axis.edges, column.codes, part)
        by_code = sorted(zip(map(int, axis.values), axis.places, strict=True))
        places = with_spellings({column.values[code]: place for code, place in by_code}, column)
        return Levels(column.name, tuple(places), tuple(places.values()))
