"""A linear model's weights in the columns' own units, each category measured from its average."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rosenblatt.expression.cells import Floats
from rosenblatt.tables.report import Weight
from rosenblatt.tables.rows.encoding import Encoder


def centre_categories(estimator: Any, encoder: Encoder) -> None:
    """Move each category's average weight into the intercept.

    A row holds one value of each category, so its answer stays the same. A value that has no
    weight then counts as the average, and the others show how far they are from that.
    """
    coef, intercept = np.array(estimator.coef_, dtype=float), estimator.intercept_
    for place, shares in encoder.value_shares():
        average = coef[..., place] @ shares
        coef[..., place] -= average[..., None]
        intercept = intercept + average
    estimator.coef_, estimator.intercept_ = coef, intercept


@dataclass(frozen=True)
class LinearWeights:
    """`coef` has a row for each of the `labels`. Two classes share one row, toward the second."""

    encoder: Encoder
    labels: tuple[str | None, ...]
    coef: Floats
    intercept: Floats

    @classmethod
    def of(cls, estimator: Any, encoder: Encoder, classes: tuple[str, ...]) -> Self:
        coef = np.array(estimator.coef_, dtype=float, ndmin=2)
        numbers = coef[:, : len(encoder.numbers)]
        numbers /= encoder.scale
        intercept = estimator.intercept_ - numbers @ encoder.offset
        labels = classes[1:] if len(classes) == 2 else classes
        return cls(encoder, labels or (None,), coef, intercept)

    def largest(self, most: int | None = None) -> Iterator[Weight]:
        """Each class's weights, the largest effect first."""
        features = self.encoder.features()
        for label, weights in zip(self.labels, self.coef, strict=True):
            effects = weights * self.encoder.spread
            for i in np.argsort(-np.abs(effects), kind="stable")[:most].tolist():
                if weights[i]:
                    column, value = features[i]
                    yield Weight(label, column.name, value, float(weights[i]), float(effects[i]))

    def between_classes(self) -> Floats:
        """The weights less their mean over the classes, which changes no probability."""
        return self.coef - self.coef.mean(axis=0) if len(self.coef) > 1 else self.coef
