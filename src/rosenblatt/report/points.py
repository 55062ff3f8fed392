"""The few rows that a fitted model of numbers keeps for its pictures. They are never saved."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import compress
from typing import Self

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.model.encoder import Encoder
from rosenblatt.model.expression import Formula, columns_of
from rosenblatt.model.rows import Rows
from rosenblatt.model.schema import Kind

_MOST_KEPT = 500


@dataclass(frozen=True, eq=False)
class Curves:
    """Some rows `along` one `column`, and a `formula` with a curve for each of their groups."""

    formula: Formula
    column: str
    along: Floats
    measured: Floats
    sigma: Floats | None
    flags: Mapping[str, str]
    """For each group, the name of its 0/1 feature. Without groups it is empty."""
    groups: Integers
    """Each row's place among them."""
    by: str | None
    rivals: Mapping[str, Formula]
    """Other formulas in the same columns, by their models' names."""

    @classmethod
    def of(
        cls, formula: Formula, encoder: Encoder, rows: Rows, rivals: Mapping[str, Formula]
    ) -> Self | None:
        """None unless the formula has one column of numbers, and at most one category."""
        if encoder.is_sparse:
            return None
        features = dict(zip(encoder.names(), encoder.features(), strict=True))
        used = {features[name][0] for name in columns_of(formula.expression)}
        numbers = [column for column in used if column.kind is Kind.NUMBER]
        categories = [column for column in used if column.kind is Kind.CATEGORY]
        if len(numbers) != 1 or len(categories) > 1 or len(used) > 1 + len(categories):
            return None
        name = numbers[0].name
        along = rows.numbers[:, encoder.places[name].start]
        groups, by, flags = np.zeros(len(rows), np.int32), None, {}
        if categories:
            [category] = categories
            groups, by = rows.codes[:, encoder.schema.categories.index(category)], category.name
            flags = {str(value): flag for flag, (one, value) in features.items() if one == category}
        known = ~np.isnan(along) & (groups >= 0)
        rows, names = rows.where(known), {name, *flags.values()}
        rivals = {who: one for who, one in rivals.items() if names >= {*columns_of(one.expression)}}
        along, groups = along[known], groups[known]
        return cls(formula, name, along, rows.target, rows.sigma, flags, groups, by, rivals)

    def features(self, names: tuple[str, ...], along: Floats, group: int) -> Floats:
        """Rows of one group, for a formula with these names."""
        X = np.zeros((len(along), len(names)))
        if self.column in names:
            X[:, names.index(self.column)] = along
        if self.flags and (flag := list(self.flags.values())[group]) in names:
            X[:, names.index(flag)] = 1
        return X


@dataclass(frozen=True, eq=False)
class Points:
    """Of some rows: the target, the model's answer, and the value `along` one `column`."""

    measured: Floats
    fitted: Floats
    column: str | None = None
    """None if there is no curve to draw."""
    along: Floats = field(default_factory=lambda: np.empty(0))
    typical: Mapping[str, float | str] = field(default_factory=dict)
    """A cell for each column: a number's median, a category's commonest value, or usual words."""
    curves: Curves | None = None
    """For a formula in one column of numbers."""

    @staticmethod
    def some_of(rows: Rows) -> Rows:
        return rows.take(np.random.default_rng(0).permutation(len(rows))[:_MOST_KEPT])


def typical_cells(encoder: Encoder, numbers: Floats) -> dict[str, float | str]:
    medians = np.quantile(numbers, 0.5, axis=0, method="lower")
    cells: dict[str, float | str] = {}
    for column in encoder.columns:
        place = encoder.places[column.name]
        if column.kind is Kind.CATEGORY:
            cells[column.name] = column.values[encoder.shares[place].argmax()]
        elif column.kind is Kind.TEXT:
            cells[column.name] = " ".join(compress(column.values, encoder.shares[place] > 0.5))
        else:
            cells[column.name] = float(medians[place.start])
    return cells
