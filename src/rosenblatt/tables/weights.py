"""A linear model's weights in the columns' own units, each category measured from its average."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.model.expression import Expression
from rosenblatt.reading import Schema
from rosenblatt.tables.encoding import Encoder
from rosenblatt.tables.report import Weight
from rosenblatt.tables.trees import is_linear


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


def score_labels(schema: Schema) -> tuple[str | None, ...]:
    """The class that each score is for. Two classes share the second's, and numbers have None."""
    labels = tuple(map(str, schema.classes))
    return labels[1:] if len(labels) == 2 else labels or (None,)


@dataclass(frozen=True)
class LinearWeights:
    """`coef` has a row for each score."""

    encoder: Encoder
    coef: Floats
    intercept: Floats

    @classmethod
    def of(cls, trees: Sequence[Expression], encoder: Encoder) -> Self | None:
        """Return None unless there is a weighted sum for each score."""
        sums = [tree for tree in trees if is_linear(tree, encoder)]
        if len(sums) != len(score_labels(encoder.schema)):
            return None
        coef = np.array([tree.weights for tree in sums])
        return cls(encoder, *centred(coef, np.array([tree.intercept for tree in sums]), encoder))

    def largest(self, most: int | None = None) -> Iterator[Weight]:
        """Each class's weights, the largest effect first."""
        features = self.encoder.features()
        for label, weights in zip(score_labels(self.encoder.schema), self.coef, strict=True):
            effects = weights * self.encoder.spread
            for i in np.argsort(-np.abs(effects), kind="stable")[:most].tolist():
                if weights[i]:
                    column, value = features[i]
                    yield Weight(label, column.name, value, float(weights[i]), float(effects[i]))


def between_classes(scores: Floats) -> Floats:
    """Take off the mean over the classes, which run down the rows. No probability changes."""
    return scores - scores.mean(axis=0) if len(scores) > 1 else scores
