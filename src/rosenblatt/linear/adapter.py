"""The linear models in a table, whose weights are reported in the columns' own units."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from rosenblatt.adapters.adapter import Adapter, Candidate, Fit, Outcome, Result
from rosenblatt.adapters.formula import FormulaAdapter
from rosenblatt.adapters.ranking import between_classes, largest_parts
from rosenblatt.arrays import Floats
from rosenblatt.model.encoder import Encoder
from rosenblatt.model.functions import Weights
from rosenblatt.model.model import Model
from rosenblatt.model.schema import Column, Kind
from rosenblatt.reading import Dataset
from rosenblatt.report.facts import ColumnEffect, Scheme, Weight

_WEIGHTS_OF_ONE, _WEIGHTS_OF_EACH = 12, 3  # Kept in the report for one score, or for many.


class _WeightedSum(Adapter):
    function = Weights

    def fit(self, data: Dataset, seed: int) -> Fit:
        fit = super().fit(data, seed)
        if estimator := fit.estimator:
            weights = centred(estimator.coef_, estimator.intercept_, fit.encoder)
            estimator.coef_, estimator.intercept_ = weights
        return replace(fit)  # Without the model of the weights as they were.

    def size(self, fit: Fit) -> int:
        linear = TableWeights.of(fit.model)
        numbers = np.count_nonzero(linear.coef) + np.count_nonzero(linear.intercept)
        for column in fit.encoder.schema.categories:  # Its last weight follows from the rest.
            numbers -= linear.coef[:, fit.encoder.places[column.name]].any(axis=1).sum()
        return int(numbers)

    def ranking(self, outcome: Outcome) -> Iterable[ColumnEffect]:
        linear = TableWeights.of(outcome.winner.final.model)
        encoder, coef = linear.encoder, between_classes(linear.coef)
        chance = _chance_variances(outcome.winner, linear)
        for column in encoder.columns:
            weights = coef[:, encoder.places[column.name]]
            variance = part_variance(weights, column, encoder) - chance.get(column.name, 0.0)
            parts = largest_parts(weights, column, encoder)
            yield ColumnEffect(column.name, max(variance, 0.0) ** 0.5, parts)

    def describe(self, result: Result, outcome: Outcome) -> Result:
        report = replace(result.report, weights=TableWeights.of(result.model).main())
        if report.deciding.scheme is Scheme.TRAINING and report.deciding.score < 1:
            report = report.noting(
                "A weighted sum draws one straight boundary, and some truth tables, such as XOR, "
                "need more. --model kernel can learn them."
            )
        return super().describe(result._replace(report=report), outcome)

    def to_json(self, model: Model) -> Mapping[str, Any]:
        linear = TableWeights.of(model)
        return {
            "weights": [vars(weight) for weight in linear.largest()],
            "intercept": dict(zip(model.score_names, linear.intercept.tolist(), strict=True)),
        }


class Averaged(_WeightedSum):
    classifier = "rosenblatt:AveragedPerceptron"
    takes_options = "passes", "balanced"
    streams = True


class Perceptron(_WeightedSum):
    classifier = "rosenblatt:Perceptron"
    takes_options = "passes", "balanced"
    standardises = True


class Linear(_WeightedSum, FormulaAdapter):
    regressor = "rosenblatt:LeastSquares"


def centred(coef: Floats, intercept: Any, encoder: Encoder) -> tuple[Floats, Any]:
    """Move each category's average weight into the intercept.

    A row holds one value of each category, so its answer stays the same. A value that has no
    weight then counts as the average, and the others show how far they are from that.
    """
    coef = np.array(coef, dtype=float)
    for column in encoder.schema.categories:
        place = encoder.places[column.name]
        average = coef[..., place] @ encoder.average(column)
        coef[..., place] -= average[..., None]
        intercept = intercept + average
    return coef, intercept


@dataclass(frozen=True)
class TableWeights:
    """In the columns' own units, with each category `centred`. `coef` has a row for each score."""

    encoder: Encoder
    coef: Floats
    intercept: Floats

    @classmethod
    def of(cls, model: Model) -> Self:
        function, encoder, numbers = model.function, model.encoder, len(model.encoder.scale)
        assert isinstance(function, Weights)
        coef = function.weights.astype(float)
        coef[:, :numbers] /= encoder.scale
        intercept = function.intercept - coef[:, :numbers] @ encoder.offset
        return cls(encoder, *centred(coef, intercept, encoder))

    def main(self) -> tuple[Weight, ...]:
        return tuple(self.largest(_WEIGHTS_OF_ONE if len(self.coef) == 1 else _WEIGHTS_OF_EACH))

    def largest(self, most: int | None = None) -> Iterator[Weight]:
        """Each class's weights, the largest effect first."""
        features = self.encoder.features()
        for label, weights in zip(self.encoder.schema.score_labels, self.coef, strict=True):
            effects = weights * self.encoder.deviation
            for i in np.argsort(-np.abs(effects), kind="stable")[:most].tolist():
                if weights[i]:
                    column, value = features[i]
                    yield Weight(label, column.name, value, float(weights[i]), float(effects[i]))


def _chance_variances(candidate: Candidate, whole: TableWeights) -> dict[str, float]:
    """How much of each category's or text's variance its weights have by chance alone.

    Hundreds of useless values would add up to a large effect. A fit to a share s of the rows
    differs from the whole by (1 − s) / s times that chance.
    """
    encoder, coef = whole.encoder, between_classes(whole.coef)
    columns = [column for column in encoder.columns if column.values]
    estimates: dict[str, list[float]] = {column.name: [] for column in columns}
    for fold in candidate.folds:
        if not columns or fold.estimator is None:
            continue
        own = TableWeights.of(fold.model)
        if len(own.coef) < len(coef):  # The fold lacked a class.
            continue
        share = fold.statistics.rows / candidate.final.statistics.rows
        if share >= 1:  # A truth table holds nothing out, and has no chance in it.
            continue
        values = {column.name: column.values for column in fold.encoder.columns}
        for column in columns:
            change = coef[:, encoder.places[column.name]].copy()
            if known := values.get(column.name):  # Either may lack values, but the order is one.
                weights = between_classes(own.coef[:, fold.encoder.places[column.name]])
                shared = set(known).intersection(column.values)
                in_whole = [value in shared for value in column.values]
                change[:, in_whole] -= weights[:, [value in shared for value in known]]
            estimates[column.name].append(
                part_variance(change, column, encoder) * share / (1 - share)
            )
    return {name: float(np.mean(found)) for name, found in estimates.items() if found}


def part_variance(weights: Floats, column: Column, encoder: Encoder) -> float:
    """The variance of a column's part in the scores, as a mean over the classes.

    A category's values exclude each other. Words are taken to occur independently.
    """
    place = encoder.places[column.name]
    if column.kind is not Kind.CATEGORY:
        return float(np.mean(weights**2 @ encoder.deviation[place] ** 2))
    shares = encoder.shares[place]
    return max(float(np.mean(weights**2 @ shares - (weights @ shares) ** 2)), 0.0)
