"""Build the report of a fit."""

import numpy as np
from numpy.typing import NDArray

from rosenblatt.tables.learners import CLASSIFIER, Learner
from rosenblatt.tables.measures import Scores
from rosenblatt.tables.options import Kind
from rosenblatt.tables.report import ColumnReport, Report, Weight
from rosenblatt.tables.rows.encoding import by_column
from rosenblatt.tables.rows.outline import Outline
from rosenblatt.tables.training.folds import Fit
from rosenblatt.tables.wording import listed

FEWEST_TO_SCORE = 5


def build_report(outline: Outline, learner: Learner, fit: Fit, scores: Scores) -> Report:
    classes, notes = tuple(str(label) for label in outline.classes), list(outline.notes)
    if rare := [classes[i] for i in np.flatnonzero(outline.sizes < FEWEST_TO_SCORE)]:
        notes.append(
            f"Classes with under {FEWEST_TO_SCORE} rows are too rare to score: {listed(rare)}."
        )
    weighs = hasattr(fit.estimator, "coef_")
    if classes and not weighs:
        notes.append(
            f"The {learner.name} model compares a row with training rows, so it has no weight for "
            f"each column. --model {CLASSIFIER} has."
        )
    columns = {column.name: column for column in (*outline.left_out, *_columns(outline, fit))}
    return Report(
        model=learner.name,
        target=outline.target.name,
        task="classes" if classes else "numbers",
        task_reason=outline.task.reason,
        format=outline.heading.format,
        rows=outline.rows,
        rows_without_target=outline.rows_without_target,
        blank_rows=outline.blank_rows,
        lines_above=outline.heading.lines_above,
        columns=tuple(columns[name] for name in outline.heading.names if name in columns),
        metric="accuracy" if classes else "r2",
        **vars(scores),
        classes=classes,
        weights=_weights(fit, classes) if classes and weighs else (),
        formula=None,
        law=None,
        comparison=(),
        notes=tuple(notes),
    )


def _columns(outline: Outline, fit: Fit) -> list[ColumnReport]:
    statistics, reports = fit.statistics, []
    for i, column in enumerate(outline.numbers):
        used, filled = bool(fit.kept.numbers[i]), int(statistics.filled[i])
        reason = None if used else "it never varies" if filled else "it is empty"
        fill = float(statistics.mean[i]) if used else None
        missing = statistics.rows - filled
        reports.append(
            ColumnReport(column.name, column.kind, int(used), None, missing, fill, reason)
        )
    taken = dict(zip(fit.encoder.categories, fit.encoder.terms, strict=True))
    tallies = by_column(statistics.terms, outline.categories)
    for (column, terms), counts in zip(outline.categories, tallies, strict=True):
        features = len(taken.get(column, ()))
        missing = int(counts[terms.index("")]) if "" in terms else 0
        values = len(terms) - ("" in terms)
        reason = None if features else _why_unused(column.kind, values, counts, statistics.rows)
        reports.append(
            ColumnReport(column.name, column.kind, features, values, missing, None, reason)
        )
    return reports


def _why_unused(kind: Kind, values: int, counts: NDArray[np.int64], rows: int) -> str:
    if not values:
        return "it is empty"
    if counts.min() == rows:
        return "it never varies"
    if not ((counts > 1) & (counts < rows)).any():
        return "no value repeats"
    return "this model takes no words" if kind is Kind.TEXT else "too many values for this model"


def _weights(fit: Fit, classes: tuple[str, ...]) -> tuple[Weight, ...]:
    """Rank each class's weights by effect. Two classes share one row, toward the second."""
    encoder, features = fit.encoder, fit.encoder.features()
    coef = np.array(fit.estimator.coef_, dtype=float)
    coef[:, : len(encoder.numbers)] /= encoder.scale
    labels, most = (classes[1:], 12) if len(classes) == 2 else (classes, 3)
    found = []
    for label, weights in zip(labels, coef, strict=True):
        effects = weights * encoder.spread
        for i in np.argsort(-np.abs(effects), kind="stable")[:most]:
            column, value = features[i]
            found.append(Weight(label, column.name, value, float(weights[i]), float(effects[i])))
    return tuple(weight for weight in found if weight.weight)
