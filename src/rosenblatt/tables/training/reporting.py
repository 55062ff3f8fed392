"""Build the report of a fit."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rosenblatt.tables.learners import CLASSIFIER, Learner
from rosenblatt.tables.measures import Scores
from rosenblatt.tables.options import Kind
from rosenblatt.tables.report import ColumnEffect, ColumnReport, Report, Weight
from rosenblatt.tables.rows.encoding import by_column
from rosenblatt.tables.rows.outline import Outline
from rosenblatt.tables.training.folds import Fit
from rosenblatt.tables.training.ranking import rank_linear
from rosenblatt.tables.training.weights import LinearWeights
from rosenblatt.tables.wording import listed

FEWEST_TO_SCORE = 5
_WEIGHTS_OF_ONE, _WEIGHTS_OF_EACH = 12, 3  # Kept in the report for one row of weights, or for many.


def build_report(
    outline: Outline, learner: Learner, fit: Fit, scores: Scores, folds: Sequence[Fit]
) -> Report:
    classes, notes = tuple(str(label) for label in outline.classes), list(outline.notes)
    if rare := [classes[i] for i in np.flatnonzero(outline.sizes < FEWEST_TO_SCORE)]:
        notes.append(
            f"Classes with under {FEWEST_TO_SCORE} rows are too rare to score: {listed(rare)}."
        )
    ranking, weights = _explain(fit, folds, classes) if learner.linear else ((), ())
    if classes and not learner.linear:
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
        ranking=ranking,
        weights=weights,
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


def _explain(
    fit: Fit, folds: Sequence[Fit], classes: tuple[str, ...]
) -> tuple[tuple[ColumnEffect, ...], tuple[Weight, ...]]:
    """Rank a linear model's columns, and its largest single weights."""
    whole = LinearWeights.of(fit.estimator, fit.encoder, classes)
    smaller = [
        LinearWeights.of(fold.estimator, fold.encoder, classes)
        for fold in folds
        if fold.estimator is not None
        and len(getattr(fold.estimator, "classes_", ())) == len(classes)
    ]
    share = np.mean([fold.statistics.rows for fold in folds] or 0) / fit.statistics.rows
    most = _WEIGHTS_OF_ONE if len(whole.coef) == 1 else _WEIGHTS_OF_EACH
    return rank_linear(whole, smaller, float(share)), tuple(whole.largest(most))
