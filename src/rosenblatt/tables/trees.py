"""An estimator's expressions in the table's own words: over its features, or its raw columns."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard

import numpy as np

from rosenblatt import reading
from rosenblatt.estimators.regression import column_names
from rosenblatt.model.expression import (
    Centred,
    Column,
    Expression,
    Filled,
    Formula,
    Lookup,
    Steps,
    WeightedSum,
    Words,
    add,
    multiply,
    substitute,
    terms_of,
)
from rosenblatt.model.expression.centring import about_round_centres, far_from_zero, rows_within
from rosenblatt.model.expression.nodes import split_coefficient
from rosenblatt.model.expression.text import is_sum
from rosenblatt.model.expression.walking import with_children
from rosenblatt.tables.coding import CodedEncoder
from rosenblatt.tables.encoding import Encoder, with_spellings

if TYPE_CHECKING:
    from rosenblatt.additive.terms import Term

Factors: TypeAlias = tuple[Expression, ...]


def over_features(estimator: Any, encoder: Encoder) -> tuple[Expression, ...]:
    """Its scores over the encoder's `names`, with each number in its column's own units."""
    names = encoder.names()
    trees = estimator.expressions(names)
    return tuple(_unscaled(tree, names, encoder) for tree in trees) if encoder.rescales else trees


def as_formula(tree: Expression, encoder: Encoder) -> Formula:
    """A tree over the features. A linear fit does not know their ranges, and is centred here."""
    formula = Formula(encoder.names(), tree)
    if not (is_linear(tree, encoder) and far_from_zero(encoder.low, encoder.high).any()):
        return formula
    flags = np.ones(encoder.width - len(encoder.low))
    rows = rows_within(np.append(encoder.low, 0 * flags), np.append(encoder.high, flags))
    return about_round_centres(formula, rows)


def is_linear(tree: Expression, encoder: Encoder) -> TypeGuard[WeightedSum]:
    """Say whether it has a weight for each feature, and nothing else."""
    return isinstance(tree, WeightedSum) and len(tree.columns) == encoder.width


def _unscaled(tree: Expression, names: tuple[str, ...], encoder: Encoder) -> Expression:
    numbers = len(encoder.offset)
    if is_linear(tree, encoder):
        weights = np.divide(tree.weights[:numbers], encoder.scale)
        intercept = tree.intercept - float(weights @ encoder.offset)
        return WeightedSum(names, (*weights.tolist(), *tree.weights[numbers:]), intercept)
    scaled = {
        name: multiply(1 / scale, add(Column(name), -offset))
        for name, offset, scale in zip(names[:numbers], encoder.offset, encoder.scale, strict=True)
    }
    return substitute(tree, scaled)


def over_columns(trees: Iterable[Expression], encoder: Encoder) -> tuple[Expression, ...]:
    """Put the encoder into trees over its features, so that they take the table's raw cells.

    So `2*depth + 3*metal=tin - metal=lead` becomes twice a `Filled` plus one `Lookup`.
    """
    if encoder.schema.is_libsvm:  # Its features are its columns.
        return tuple(trees)
    if isinstance(encoder, CodedEncoder):
        features = {name: j for j, name in enumerate(encoder.names())}
        return tuple(_with_raw_axes(encoder, features, tree) for tree in trees)
    return tuple(map(_RawColumns(encoder).expression, trees))


def terms_over_columns(estimator: Any, encoder: Encoder) -> list["Term"]:
    """An additive model's `terms_`, in their order and in the table's words. Others have none."""
    if estimator is None or not isinstance(encoder, CodedEncoder):
        return []
    features = {name: j for j, name in enumerate(column_names(None, encoder.width))}
    return [
        replace(term, bins=tuple(encoder.over_column(a, features[a.column]) for a in term.bins))
        for term in estimator.terms_
    ]


def _with_raw_axes(
    encoder: CodedEncoder, features: Mapping[str, int], tree: Expression
) -> Expression:
    if not isinstance(tree, Steps):
        return with_children(tree, partial(_with_raw_axes, encoder, features))
    axes = tuple(encoder.over_column(axis, features[axis.column]) for axis in tree.axes)
    return Steps(axes, tree.scores)


class _RawColumns:
    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self.columns = {column.name: column for column in encoder.columns}
        self.fills: dict[str, float] = {}
        self.values: dict[str, tuple[str, str]] = {}
        """The column and the value that each 0/1 feature stands for."""
        for j, (name, feature) in enumerate(zip(encoder.names(), encoder.features(), strict=True)):
            column, value = feature
            if value is None:
                self.fills[name] = float(encoder.fill[j])
            else:
                self.values[name] = column.name, value

    def expression(self, tree: Expression) -> Expression:
        match tree:
            case Column(name) if name in self.fills:
                return Filled(name, self.fills[name], self.columns[name].codes)
            case Column():
                return self._sum([(1.0, (tree,))])
            case Centred(name, centre):
                return add(self.expression(Column(name)), -centre)
            case _ if is_sum(tree):
                return self._sum(map(split_coefficient, terms_of(tree)))
        return with_children(tree, self.expression)

    def _sum(self, terms: Iterable[tuple[float, Factors]]) -> Expression:
        """Terms that differ only in a value of one column share one table of scores."""
        plain: list[Expression] = []
        tables: dict[tuple[str, Factors], dict[str, float]] = defaultdict(dict)
        for coefficient, factors in terms:
            flags = [one for one in factors if isinstance(one, Column) and one.name in self.values]
            if not flags:
                plain.append(multiply(coefficient, *map(self.expression, factors)))
                continue
            column, value = self.values[flags[-1].name]
            others = list(factors)
            others.remove(flags[-1])
            scores = tables[column, tuple(others)]
            scores[value] = scores.get(value, 0.0) + coefficient
        looked_up = [
            multiply(*map(self.expression, others), self._table(self.columns[column], scores))
            for (column, others), scores in tables.items()
        ]
        return add(*looked_up, *plain)

    def _table(self, column: reading.Column, given: Mapping[str, float]) -> Expression:
        if column.kind is reading.Kind.TEXT:
            return Words(column.name, tuple(given), tuple(given.values()), bool(column.format))
        scores = {value: given.get(value, 0.0) for value in column.values}
        default = float(self.encoder.stand_in(column) @ list(scores.values()))
        scores = with_spellings(scores, column)
        return Lookup(column.name, tuple(scores), tuple(scores.values()), default)
