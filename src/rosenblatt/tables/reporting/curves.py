"""What a figure needs to draw a formula in one column of numbers. It is never saved."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.model.expression import Formula, columns_of
from rosenblatt.reading import Kind, Rows
from rosenblatt.tables.training.fits import Trial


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
    def of(cls, trial: Trial, rows: Rows, rivals: Mapping[str, Formula]) -> Self | None:
        """None unless the formula has one column of numbers, and at most one category."""
        formula, encoder = trial.formula, trial.final.encoder
        if formula is None or encoder.is_sparse:
            return None
        features = dict(zip(encoder.names(), encoder.features(), strict=True))
        used = {features[name][0] for name in columns_of(formula.expression)}
        numbers = [column for column in used if column.kind is Kind.NUMBER]
        categories = [column for column in used if column.kind is Kind.CATEGORY]
        if len(numbers) != 1 or len(categories) > 1 or len(used) > 1 + len(categories):
            return None
        name, own = numbers[0].name, trial.final.recode(rows)
        along = own.numbers[:, encoder.places[name].start]
        groups, by, flags = np.zeros(len(rows), np.int32), None, {}
        if categories:
            [category] = categories
            groups, by = own.codes[:, encoder.schema.categories.index(category)], category.name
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
