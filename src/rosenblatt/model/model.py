"""`Model`: the one value that predictions, reasons, reports, exports and the file all read."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, isnan
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rosenblatt.arrays import Floats
from rosenblatt.model.encoder import Encoder
from rosenblatt.model.expression import (
    Centred,
    Clipped,
    Constant,
    Expression,
    Formula,
    Parameter,
    WeightedSum,
    columns_of,
)
from rosenblatt.model.expression.centres import about_round_centres, far_from_zero, rows_within
from rosenblatt.model.expression.nodes import with_children
from rosenblatt.model.family import Family
from rosenblatt.model.functions import Function
from rosenblatt.model.links import Link, Threshold, probabilities
from rosenblatt.model.rows import Rows
from rosenblatt.model.schema import Column, Schema
from rosenblatt.model.uncertainty import Uncertainty


@dataclass(frozen=True)
class Groups:
    """One `shape`, fitted to each value of the column `by`."""

    by: str
    shape: Expression
    estimates: dict[tuple[str | None, str], tuple[float, float | None]]
    """The value and standard error, by group and parameter. A shared parameter has no group."""


@dataclass(frozen=True, eq=False)
class Model:
    """answer = link(function(encoder(row))). It predicts with NumPy alone."""

    encoder: Encoder
    function: Function
    link: Link = Link.IDENTITY
    family: Family | None = None
    """How a target of numbers scatters about the answer."""
    never_negative: bool = False
    """Whether an answer or an interval that would be below 0 is 0."""
    digits: int | None = None
    """Those that its `formula` prints with. None if it is no formula."""
    uncertainty: Uncertainty | None = None
    """How sure that formula's numbers are."""
    groups: Groups | None = None
    rarest_class: Any = None
    threshold: Threshold | None = None
    """If there is one, it chooses the class in place of the link."""

    @property
    def schema(self) -> Schema:
        return self.encoder.schema

    @property
    def classes(self) -> tuple[Any, ...]:
        """The labels as Python's own values. A target of numbers has none."""
        return self.schema.classes

    @property
    def score_names(self) -> list[str]:
        """The class of each score, or else the target."""
        return [label or self.schema.target.name for label in self.schema.score_labels]

    @property
    def has_probabilities(self) -> bool:
        return self.link in (Link.LOGISTIC, Link.SOFTMAX)

    def scores(self, rows: Rows) -> Floats:
        """Shaped (rows, scores), for rows under the `schema`."""
        with np.errstate(all="ignore"):
            return self.function(self.encoder.encode(rows))

    def answers(self, scores: Floats) -> NDArray[Any]:
        """Numbers, or places among the classes."""
        if self.link is Link.IDENTITY:
            return self._bounded(scores[:, 0])
        if self.threshold:
            return self.threshold.answers(probabilities(scores))
        return scores.argmax(axis=1) if scores.shape[1] > 1 else (scores[:, 0] > 0).astype(int)

    def interval(self, rows: Rows, level: float, kind: str) -> tuple[Floats, Floats]:
        """For new measurements, with any error bars or weights that they have, or for the curve."""
        assert self.uncertainty
        X = self.encoder.in_own_units().encode(rows)
        weight = rows.weight if self.uncertainty.noise_at_unit_weight else None
        low, high = self.uncertainty.interval(X, level, kind, sigma=rows.sigma, weight=weight)
        return self._bounded(low), self._bounded(high)

    @cached_property
    def over_features(self) -> tuple[Expression, ...]:
        """Its scores over the encoder's `names`, with each number in its column's own units."""
        trees = self.function.expressions(self.encoder.names())
        return tuple(map(self.encoder.unscaled, trees))

    @cached_property
    def trees(self) -> tuple[Expression, ...]:
        """Its scores over the table's raw cells. A model with no readable form has none."""
        return self.on_table(self.over_features)

    def on_table(self, trees: Iterable[Expression]) -> tuple[Expression, ...]:
        """Trees over its features, as the answers that they give to raw cells."""
        trees = self.encoder.over_columns(trees)
        return tuple(map(_never_negative, trees)) if self.never_negative else trees

    @cached_property
    def plain_trees(self) -> tuple[Expression, ...]:
        """The same with no `WeightedSum`, `Centred` or `Parameter`, so that printers are short."""
        return tuple(map(_spelt_out, self.trees))

    @cached_property
    def inputs(self) -> tuple[Column, ...]:
        """The columns that bear on its answers, in the order of the table."""
        if not self.trees:
            return self.schema.inputs
        return self.encoder.columns_named(columns_in(self.trees))

    @cached_property
    def formula(self) -> Formula | None:
        """As a person would write it. A line does not know its columns' ranges, so is centred."""
        if self.digits is None:
            return None
        encoder, [tree] = self.encoder, self.over_features
        formula = Formula(encoder.names(), tree, self.digits)
        if encoder.is_linear(tree) and far_from_zero(encoder.low, encoder.high).any():
            flags = np.ones(encoder.width - len(encoder.low))
            rows = rows_within(np.append(encoder.low, 0 * flags), np.append(encoder.high, flags))
            return about_round_centres(formula, rows)
        return formula

    def with_threshold(self, probability: float | None, positive: Any) -> Self:
        """Answer `positive`, by default the rarest class, wherever it is at least so probable."""
        if probability is None:
            if positive is not None:
                raise ValueError("A positive class is for a threshold, and none was given.")
            return self
        if not self.has_probabilities:
            raise ValueError("A threshold is for probabilities, and this model gives none.")
        label = self.rarest_class if positive is None else positive
        if label is None:
            raise ValueError("Name the class that the threshold is for, with positive=LABEL.")
        return replace(self, threshold=Threshold.of(probability, label, self.classes))

    def _bounded(self, values: Floats) -> Floats:
        return np.maximum(values, 0) if self.never_negative else values


def columns_in(trees: Iterable[Expression]) -> dict[str, None]:
    """The names that they depend on, in the order of reading."""
    return dict.fromkeys(name for tree in trees for name in columns_of(tree))


def _spelt_out(tree: Expression) -> Expression:
    match tree:
        case WeightedSum() | Centred():
            return tree.spelt_out()
        case Parameter(name, value):
            if isnan(value):
                raise ValueError(f"The parameter {name!r} has no value yet.")
            return Constant(value)
    return with_children(tree, _spelt_out)


def _never_negative(tree: Expression) -> Expression:
    return tree if isinstance(tree, Clipped) and tree.low >= 0 else Clipped(tree, 0.0, inf)
