"""Each class's figures on the held-out rows, and the curves to draw of them."""

from collections.abc import Sequence

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.tables.class_scores import ClassScore
from rosenblatt.tables.report import ClassCurves, ClassFigures

_MOST_DRAWN = 6
_RECALL_STEPS = 50
_MOST_GROUPS, _FEWEST_GROUPS, _ROWS_IN_A_GROUP = 10, 3, 30  # For a calibration curve.


def class_figures(labels: Sequence[str], score: ClassScore) -> tuple[ClassFigures, ...]:
    sizes = score.confusion.sum(axis=1).tolist()
    return tuple(
        ClassFigures(label, sizes[k], score.precision(k), score.recall(k))
        for k, label in enumerate(labels)
    )


def class_curves(labels: Sequence[str], score: ClassScore, rarest: int) -> tuple[ClassCurves, ...]:
    """For the rarer of two classes. Of more, for the rarest and then the commonest."""
    if score.probabilities is None:
        return ()
    shares = score.weights.sum(axis=1) / score.weights.sum()
    others = [k for k in np.argsort(-shares, kind="stable").tolist() if k != rarest]
    drawn = [rarest] if len(labels) == 2 else sorted([rarest, *others][:_MOST_DRAWN])
    groups = min(max(score.rows // _ROWS_IN_A_GROUP, _FEWEST_GROUPS), _MOST_GROUPS)
    return tuple(
        ClassCurves(
            labels[k],
            float(shares[k]),
            *_columns(histogram.calibration(groups)),
            *_columns(histogram.trade_off(_RECALL_STEPS)),
        )
        for k in drawn
        if (histogram := score.probabilities.histograms[k]).has_both_sides
    )


def _columns(points: Floats) -> list[tuple[float, ...]]:
    return [tuple(column) for column in points.T.tolist()]
