"""Build the report of a fit. The winner's adapter adds what only its kind can say."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rosenblatt.adapters.adapter import Candidate, Outcome, Result
from rosenblatt.adapters.columns import complete_rows
from rosenblatt.adapters.statistics import ValueStatistics
from rosenblatt.arrays import Floats
from rosenblatt.reading import Column, Dataset, Kind
from rosenblatt.report.facts import (
    ClassCurves,
    ClassFigures,
    ColumnReport,
    ComparedModel,
    Report,
    Scheme,
    SplitScore,
)
from rosenblatt.report.scores import FEWEST_TO_SCORE, ClassScore
from rosenblatt.report.summary import figure_of, rows_of
from rosenblatt.tables.comparison import Comparison
from rosenblatt.tables.held_out import ClassMeasure, Measure, NumberMeasure
from rosenblatt.tables.leaks import giveaway_notes
from rosenblatt.tables.validation import Scored, Validation
from rosenblatt.wording import counted, listed, quoted

_MOST_DRAWN = 6
_RECALL_STEPS = 50
_MOST_GROUPS, _FEWEST_GROUPS, _ROWS_IN_A_GROUP = 10, 3, 30  # For a calibration curve.


def describe(
    found: Validation, not_tried: Sequence[str], sigma: Column | None, weight: Column | None
) -> Result:
    """`not_tried` are notes on models that were left out."""
    data, comparison = found.comparison.data, found.comparison
    schema, summary, winner, measure = (
        data.schema,
        data.summary,
        comparison.winner,
        comparison.measure,
    )
    model, splits = winner.final.model, tuple(_split_score(one, measure) for one in found.scores)
    notes = [*summary.notes, *_size_notes(comparison.candidates, data), *not_tried]
    notes += comparison.notes
    sample = None
    if (rows := data.first_part()) is not None:
        notes += [] if winner.adapter.options.fixes_shape else giveaway_notes(schema, rows)
        sample = complete_rows(rows).some()
    report = Report(
        model=winner.name,
        target=schema.target.name,
        task="classes" if schema.classes else "numbers",
        task_reason=summary.task_reason,
        format=summary.format,
        rows=summary.rows,
        rows_without_target=summary.rows_without_target,
        blank_rows=summary.blank_rows,
        lines_above=summary.lines_above,
        lines_below=summary.lines_below,
        remarks=summary.remarks,
        columns=_columns(data, winner),
        metric="accuracy" if schema.classes else "r2",
        score=splits[0].score,
        baseline=splits[0].baseline,
        error=splits[0].error,
        folds=splits[0].folds,
        held_out=splits[0].held_out,
        splits=splits,
        why_it_leads=_why_it_leads(found),
        classes=tuple(map(str, schema.classes)),
        effect_on=effect_on(model.schema.classes, schema.target.name, model.has_probabilities),
        comparison=tuple(_compared(comparison)),
        notes=tuple(notes),
        sigma=sigma.name if sigma else None,
        weight=weight.name if weight else None,
    )
    report = report.noting(*_score_notes(report, data))
    if isinstance(measure, ClassMeasure):
        report = _with_classes(report, found.scores[0].score, measure)
        model = replace(model, rarest_class=report.rarest_class)
    elif model.family:
        floor = model.family.floor if model.family.floor >= measure.smallest / 2 else None
        report = replace(
            report, loss=model.family.loss, floor=floor, compared_by=measure.family.loss
        )
    outcome = Outcome(winner, comparison.candidates, rows, sample)
    return winner.adapter.describe(Result(model, report), outcome)


def _compared(comparison: Comparison) -> Iterator[ComparedModel]:
    held, measure = comparison.held, comparison.measure
    for i, candidate in enumerate(comparison.candidates):
        figures, loss = _figures(held.scores[i], measure), float(held.losses.means[i])
        if isinstance(measure, ClassMeasure):
            figures["log_loss"] = loss if measure.by_log_loss else None
        elif measure.family.power:
            figures["deviance"] = loss * measure.rounding**2
        yield ComparedModel(
            model=candidate.name,
            size=comparison.sizes[i],
            score=held.scores[i].value,
            undefined=int(held.undefined[i]),
            standing=comparison.standings[i],
            **figures,
        )


def _figures(score: Any, measure: Measure) -> dict[str, Any]:
    if isinstance(measure, NumberMeasure):
        is_relative = measure.family.loss == "relative"
        return {
            "error": score.error,
            "relative_error": score.relative_error if is_relative else None,
        }
    return {"error": None, "relative_error": None, "auc": score.auc, "log_loss": score.log_loss}


def _split_score(scored: Scored, measure: Measure) -> SplitScore:
    return SplitScore(
        scheme=scored.scheme,
        column=scored.column,
        folds=scored.folds,
        held_out=scored.score.rows,
        score=scored.score.value,
        baseline=scored.baseline.value,
        decided=scored.decided,
        **_figures(scored.score, measure),
    )


def _why_it_leads(found: Validation) -> str | None:
    """For a score that leads because it is clearly worse."""
    if found.flattering is None:
        return None
    lead, column = found.scores[0], quoted(str(found.scores[0].column))
    reason = "the future is harder to predict than rows from among those in training"
    if lead.scheme is Scheme.GROUPS:
        reason = f"rows with the same {column} are alike, which flatters any other"
    why = f"The first score leads, since {reason}."
    if any(one is found.flattering for one in found.scores):
        is_an_input = lead.column in found.comparison.winner.final.encoder.places
        if lead.scheme is Scheme.GROUPS and is_an_input:
            why += (
                f" {column} stays among the inputs, though it can help only for those in this "
                f"table. To leave it out, give --group {column}."
            )
        return why
    usual = _split_score(found.flattering, found.comparison.measure)
    by_auc = getattr(found.flattering.score, "by_auc", False)
    figure = f"{figure_of(usual, by_auc=by_auc)} on {rows_of(usual, among_others=True)}"
    if lead.scheme is Scheme.LATEST:
        return f"{why} The {found.flattering.model} model gets {figure}, but is worse later."
    return (
        f"{why} A model that recognises each {column} gets {figure}, but is worse on new ones. For "
        f"more rows of the same ones, give --kind {quoted(f'{lead.column}=category')}."
    )


def _with_classes(report: Report, score: ClassScore, measure: ClassMeasure) -> Report:
    rarest, notes = report.classes[measure.rarest], report.notes
    if measure.balanced:
        note = "With --balanced, each class counted as much as any other in the fit."
        if score.probabilities:
            note += (
                " So the probabilities are those of a table in which all classes are equally "
                f"common: in this one they overstate the chance of {quoted(rarest)}. For true "
                "ones, fit without it, and give predict a --threshold."
            )
        notes = (*notes, note)
    return replace(
        report,
        confusion=tuple(map(tuple, score.confusion.tolist())),
        auc=score.auc,
        log_loss=score.log_loss,
        by_class=class_figures(report.classes, score),
        class_curves=_class_curves(report.classes, score, measure.rarest),
        rarest_class=rarest,
        has_rare_class=measure.has_rare_class,
        balanced=measure.balanced,
        notes=notes,
    )


def class_figures(labels: Sequence[str], score: ClassScore) -> tuple[ClassFigures, ...]:
    sizes = score.confusion.sum(axis=1).tolist()
    return tuple(
        ClassFigures(label, sizes[k], score.precision(k), score.recall(k))
        for k, label in enumerate(labels)
    )


def _class_curves(labels: Sequence[str], score: ClassScore, rarest: int) -> tuple[ClassCurves, ...]:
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
            *_lines(histogram.calibration(groups)),
            *_lines(histogram.trade_off(_RECALL_STEPS)),
        )
        for k in drawn
        if (histogram := score.probabilities.histograms[k]).has_both_sides
    )


def _lines(points: Floats) -> list[tuple[float, ...]]:
    return [tuple(column) for column in points.T.tolist()]


def _size_notes(candidates: Sequence[Candidate], data: Dataset) -> list[str]:
    """Say which rows were passed over because of the table's size."""
    at_hand = len(data.sample(0)) if data.in_memory else data.summary.rows

    def sample_of(rows: int) -> str:
        return f"a random sample of {counted(rows, 'row')} out of {data.summary.rows:,}"

    if at_hand < data.summary.rows:
        hint = " --model averaged uses all rows." if data.schema.classes else ""
        return [
            f"This model cannot stream, so it used {sample_of(at_hand)}. The scores and the counts "
            f"of missing cells are the sample's.{hint}"
        ]
    return [
        f"The {one.name} model cannot stream, so it used {sample_of(rows)}."
        for one in candidates
        if (rows := one.final.statistics.rows) < at_hand
    ]


def _score_notes(report: Report, data: Dataset) -> Iterator[str]:
    if report.deciding.scheme is Scheme.TRAINING:
        yield (
            "This is a truth table: it has every case once, so holding one out would tell nothing."
        )
        return
    sizes = zip(report.classes, data.summary.class_sizes, strict=True)
    if rare := [label for label, rows in sizes if rows < FEWEST_TO_SCORE]:
        yield f"Classes with under {FEWEST_TO_SCORE} rows are too rare to score: {listed(rare)}."
    if not report.classes and report.rows <= FEWEST_TO_SCORE:
        yield f"The table has only {report.rows} rows, so scores on them say little."
    if undefined := report.chosen.undefined:
        yield (
            f"In the folds, a formula was undefined on {counted(undefined, 'held-out row')}, where "
            "the held-out scores take the mean for its answer."
        )
    if report.chosen.size is None:
        yield (
            f"The {report.model} model has no formula, and no weight for each column. "
            f"--model {'averaged' if report.classes else 'linear'} has."
        )


def effect_on(classes: Sequence[Any], target: str, has_probabilities: bool) -> str:
    if not classes:
        return quoted(target)
    label = quoted(str(classes[1])) if len(classes) == 2 else "a class"
    return f"the {'log-odds' if has_probabilities else 'score'} of {label}"


def _columns(data: Dataset, winner: Candidate) -> tuple[ColumnReport, ...]:
    """Every column but the target, in the order of the table."""
    schema, statistics, encoder = data.schema, winner.final.statistics, winner.final.encoder
    reports = [ColumnReport(name, kind, left_out=why) for name, kind, why in data.summary.left_out]
    fills = {column.name: encoder.fill_of(j) for j, column in enumerate(encoder.schema.numbers)}
    for column, filled in zip(schema.numbers, statistics.numbers.filled.tolist(), strict=True):
        report = ColumnReport(column.name, column.kind, missing=statistics.rows - filled)
        if column.name in fills:
            reports.append(replace(report, features=1, fill=fills[column.name]))
        else:
            reports.append(replace(report, left_out="it never varies" if filled else "it is empty"))
    features = {column.name: len(column.values) for column in encoder.columns}
    for column in (*schema.categories, *schema.texts):
        values = statistics.values[column.name]
        reports.append(
            _values_report(column, values, features.get(column.name, 0), statistics.rows)
        )
    by_name, allowed = {report.name: report for report in reports}, winner.adapter.columns
    for column in schema.inputs:
        if allowed is not None and column.name not in allowed:
            by_name[column.name] = replace(
                by_name[column.name], left_out=winner.adapter.why_unused()
            )
    return tuple(by_name[name] for name in schema.names if name in by_name)


def _values_report(
    column: Column, found: ValueStatistics, features: int, rows: int
) -> ColumnReport:
    values, missing = len(column.values), 0
    if "" in column.values:
        values, missing = values - 1, int(found.rows[column.values.index("")])
    if features:
        why = None
    elif not values:
        why = "it is empty"
    elif found.rows.min() == rows:
        why = "it never varies"
    elif not ((found.rows > 1) & (found.rows < rows)).any():
        why = "no value repeats"
    elif column.kind is Kind.CATEGORY:
        why = "too many values for this model"
    else:
        why = "this model takes no words"
    return ColumnReport(column.name, column.kind, features, values, missing, left_out=why)
