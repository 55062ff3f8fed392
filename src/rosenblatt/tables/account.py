"""Draw up the report of a fit."""

from dataclasses import replace

import numpy as np

from rosenblatt.tables.examples import Examples
from rosenblatt.tables.report import ColumnReport, Report, Weight
from rosenblatt.tables.table import Table
from rosenblatt.tables.training import Fit, HeldOut, score
from rosenblatt.tables.wording import listed

_FEWEST_TO_SCORE = 5


def account(model: str, table: Table, examples: Examples, held: HeldOut, fit: Fit) -> Report:
    classes = tuple(str(label) for label in examples.classes)
    k, notes = len(classes), list(examples.notes)
    confusion, formula = np.zeros((k, k), int), None
    if classes:
        np.add.at(confusion, (held.truth, held.predicted), 1)
        if rare := [classes[i] for i in np.flatnonzero(np.bincount(examples.y) < _FEWEST_TO_SCORE)]:
            notes.append(
                f"Classes with under {_FEWEST_TO_SCORE} rows are too rare to score: {listed(rare)}."
            )
    else:
        names = [c.name if v is None else f"{c.name}={v}" for c, v in fit.encoder.features()]
        formula = str(replace(fit.estimator.formula_, names=tuple(names)))
    columns = {column.name: column for column in (*examples.left_out, *_columns(examples, fit))}
    return Report(
        model=model,
        target=examples.target.name,
        format=table.format(),
        rows=table.n_rows,
        rows_without_target=table.n_read - table.n_rows - examples.blank_rows,
        blank_rows=examples.blank_rows,
        lines_above=table.file.layout.notes if table.file else 0,
        columns=tuple(columns[name] for name in table.names if name in columns),
        metric="accuracy" if classes else "r2",
        score=score(held.truth, held.predicted, classifies=bool(classes)),
        baseline=score(held.truth, held.baseline, classifies=bool(classes)),
        folds=held.folds,
        held_out=len(held.truth),
        classes=classes,
        confusion=tuple(map(tuple, confusion.tolist())),
        weights=_weights(fit, classes) if classes else (),
        formula=formula,
        notes=tuple(notes),
    )


def _columns(examples: Examples, fit: Fit) -> list[ColumnReport]:
    totals, reports = fit.totals, []
    for i, column in enumerate(examples.numbers):
        used, filled = bool(fit.kept.numbers[i]), int(totals.filled[i])
        reason = None if used else "it never varies" if filled else "it is empty"
        fill = float(totals.mean[i]) if used else None
        missing = totals.rows - filled
        reports.append(
            ColumnReport(column.name, column.kind, int(used), None, missing, fill, reason)
        )
    start = 0
    for column, terms in examples.categories:
        features = int(fit.kept.terms[start : start + len(terms)].sum())
        missing = int(totals.terms[start + terms.index("")]) if "" in terms else 0
        values = len(terms) - ("" in terms)
        reason = "it is empty" if not values else "it never varies"
        reason = None if features else "no value repeats" if values > 50 else reason
        reports.append(
            ColumnReport(column.name, column.kind, features, values, missing, None, reason)
        )
        start += len(terms)
    return reports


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
