"""Build the report of a fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from rosenblatt.model.expression import Formula
from rosenblatt.reading import Column, Dataset, Kind, Rows, Schema
from rosenblatt.tables.class_scores import ClassScore
from rosenblatt.tables.encoding import Encoder
from rosenblatt.tables.formula_report import Law
from rosenblatt.tables.learners import CLASSIFIER, Learner
from rosenblatt.tables.narrowing import UNUSED
from rosenblatt.tables.report import ColumnReport, Report, Scheme, Standing, Weight
from rosenblatt.tables.reporting.classes import class_curves, class_figures
from rosenblatt.tables.reporting.leaks import giveaway_notes
from rosenblatt.tables.reporting.points import Points
from rosenblatt.tables.reporting.ranking import overlap_notes, rank
from rosenblatt.tables.reporting.splits import split_scores, why_it_leads
from rosenblatt.tables.reporting.terms import first_terms, outlier_notes
from rosenblatt.tables.statistics import ValueStatistics
from rosenblatt.tables.training.fits import Fit, Trial, complete_in, keeps_shape, required_columns
from rosenblatt.tables.training.measures import FEWEST_TO_SCORE, ClassMeasure
from rosenblatt.tables.training.validation import Validation
from rosenblatt.tables.weights import LinearWeights
from rosenblatt.wording import counted, listed, quoted

if TYPE_CHECKING:
    from rosenblatt.model.uncertainty import Uncertainty

_SAMPLE_ROWS = 2_000
_WEIGHTS_OF_ONE, _WEIGHTS_OF_EACH = 12, 3  # Kept in the report for one score, or for many.


@dataclass(frozen=True)
class Outcome:
    """All that a `TableModel` keeps of a fit."""

    encoder: Encoder
    estimator: Any
    report: Report
    points: Points | None
    uncertainty: "Uncertainty | None"
    sigma: Column | None = None
    """The column of error bars."""
    weight: Column | None = None


def describe(found: Validation, not_tried: Sequence[str]) -> Outcome:
    """Report on the winner. `not_tried` are notes on models that were left out."""
    data, contest = found.data, found.contest
    schema, summary, comparison = data.schema, data.summary, contest.entrants()
    trial, splits = contest.winner, split_scores(found)
    [entrant] = [one for one in comparison if one.standing is Standing.CHOSEN]
    notes = [*summary.notes, *_size_notes(contest.trials, data), *not_tried]

    sample = None
    if (rows := data.first_part()) is not None:
        notes += [] if trial.learner.is_given else giveaway_notes(schema, rows)
        sample = _some_complete_rows(rows)
    [deciding] = [one for one in splits if one.decided]
    if deciding.scheme is Scheme.TRAINING:
        notes += _truth_table_notes(trial, deciding.score)
    else:
        notes += _score_notes(data, trial, entrant.undefined) + outlier_notes(trial)
    ranking = rank(trial, sample)

    formula: str | None = None
    law: Law | None = None
    uncertainty, rivals = None, dict[str, Formula]()
    if sample is not None and trial.formula is not None:
        # The parts of SciPy that judge a formula are slow to import.
        from rosenblatt.tables.reporting.law import describe_formula, formula_notes, rivals_to_draw
        from rosenblatt.tables.reporting.parameters import (
            allowing_for_groups,
            uncertainty_of,
            with_uncertainty,
        )

        formula, law = describe_formula(contest, trial, sample)
        notes += formula_notes(contest, trial)
        rivals = rivals_to_draw(contest, trial, law)
        judged = contest.judged[entrant.model]
        if uncertainty := uncertainty_of(trial, judged.rows):
            if splits[0].scheme is Scheme.GROUPS and not judged.is_exact:
                column = str(splits[0].column)
                uncertainty, note = allowing_for_groups(uncertainty, trial, judged.rows, column)
                notes.append(note)
            law = with_uncertainty(law, uncertainty, has_sigma=sample.sigma is not None)
    if (
        sample is not None
        and not trial.learner.is_given
        and (law is None or law.verdict != "exact")
    ):
        notes += overlap_notes(ranking, trial, sample)

    score, lead = found.scores[0].score, splits[0]
    by_auc = isinstance(contest.measure, ClassMeasure) and contest.measure.has_rare_class
    report = Report(
        model=entrant.model,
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
        columns=_columns(data, trial.final, trial.learner),
        metric="accuracy" if schema.classes else "r2",
        score=lead.score,
        baseline=lead.baseline,
        error=lead.error,
        folds=lead.folds,
        held_out=lead.held_out,
        splits=splits,
        why_it_leads=why_it_leads(found),
        classes=tuple(map(str, schema.classes)),
        confusion=tuple(map(tuple, score.confusion.tolist())) if schema.classes else (),
        ranking=ranking,
        effect_on=effect_on(schema, trial.final.estimator),
        weights=largest_weights(trial.weights) if trial.weights else (),
        formula=formula,
        law=law,
        comparison=comparison,
        notes=tuple(notes),
        multiplies=getattr(trial.final.estimator, "link_", None) == "log",
        first_terms=None if rows is None else first_terms(trial, rows, by_auc=by_auc),
    )
    if isinstance(contest.measure, ClassMeasure):
        report = _with_classes(report, score, contest.measure)
    points = None if schema.classes or sample is None else Points.of(trial, ranking, sample, rivals)
    return Outcome(trial.final.encoder, trial.final.estimator, report, points, uncertainty)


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
        auc=score.auc,
        log_loss=score.log_loss,
        by_class=class_figures(report.classes, score),
        class_curves=class_curves(report.classes, score, measure.rarest),
        rarest_class=rarest,
        has_rare_class=measure.has_rare_class,
        balanced=measure.balanced,
        notes=notes,
    )


def _some_complete_rows(rows: Rows) -> Rows:
    """From all through the table."""
    places = np.flatnonzero(complete_in(rows, required_columns(rows)))
    some = np.random.default_rng(0).choice(places, min(len(places), _SAMPLE_ROWS), replace=False)
    return rows.take(np.sort(some))


def _size_notes(trials: Sequence[Trial], data: Dataset) -> list[str]:
    """Say which rows were passed over because of the table's size."""
    at_hand = len(data.sample(0)) if data.in_memory else data.summary.rows

    def sample_of(rows: int) -> str:
        return f"a random sample of {counted(rows, 'row')} out of {data.summary.rows:,}"

    if at_hand < data.summary.rows:
        hint = f" --model {CLASSIFIER} uses all rows." if data.schema.classes else ""
        return [
            f"This model cannot stream, so it used {sample_of(at_hand)}. The scores and the counts "
            f"of missing cells are the sample's.{hint}"
        ]
    return [
        f"The {trial.learner.name} model cannot stream, so it used {sample_of(rows)}."
        for trial in trials
        if (rows := trial.final.statistics.rows) < at_hand
    ]


def _truth_table_notes(trial: Trial, accuracy: float) -> list[str]:
    notes = [
        "This is a truth table: it has every case once, so holding one out would tell nothing."
    ]
    if accuracy < 1 and trial.weights:
        notes.append(
            "A weighted sum draws one straight boundary, and some truth tables, such as XOR, need "
            "more. --model kernel can learn them."
        )
    return notes


def _score_notes(data: Dataset, trial: Trial, undefined: int) -> list[str]:
    notes, classes = [], data.schema.classes
    sizes = zip(classes, data.summary.class_sizes, strict=True)
    if rare := [str(label) for label, rows in sizes if rows < FEWEST_TO_SCORE]:
        notes.append(
            f"Classes with under {FEWEST_TO_SCORE} rows are too rare to score: {listed(rare)}."
        )
    if not classes and data.summary.rows <= FEWEST_TO_SCORE:
        notes.append(f"The table has only {data.summary.rows} rows, so scores on them say little.")
    if undefined:
        notes.append(
            f"In the folds, a formula was undefined on {counted(undefined, 'held-out row')}, where "
            "the held-out scores take the mean for its answer."
        )
    if trial.learner.searches and keeps_shape(trial.learner, trial.final):
        notes.append(
            "The formula's shape was picked on all rows, and the folds refit only its numbers, "
            "which flatters their scores."
        )
    if not trial.trees:
        notes.append(
            f"The {trial.learner.name} model has no formula, and no weight for each column. "
            f"--model {CLASSIFIER if classes else 'linear'} has."
        )
    return notes


def largest_weights(linear: LinearWeights) -> tuple[Weight, ...]:
    return tuple(linear.largest(_WEIGHTS_OF_ONE if len(linear.coef) == 1 else _WEIGHTS_OF_EACH))


def effect_on(schema: Schema, estimator: Any) -> str:
    if not schema.classes:
        is_log = getattr(estimator, "link_", None) == "log"
        return ("the log of " if is_log else "") + quoted(schema.target.name)
    score = "log-odds" if hasattr(estimator, "predict_proba") else "score"
    label = quoted(str(schema.classes[1])) if len(schema.classes) == 2 else "a class"
    return f"the {score} of {label}"


def _columns(data: Dataset, fit: Fit, learner: Learner) -> tuple[ColumnReport, ...]:
    """Every column but the target, in the order of the table."""
    schema, statistics = data.schema, fit.statistics
    reports = [ColumnReport(name, kind, left_out=why) for name, kind, why in data.summary.left_out]
    features = {column.name: len(column.values) or 1 for column in fit.encoder.columns}
    for j, column in enumerate(schema.numbers):
        filled = int(statistics.numbers.filled[j])
        missing, mean = statistics.rows - filled, float(statistics.numbers.mean[j])
        if column.name in features:
            fill = None if learner.has_terms else mean
            reports.append(ColumnReport(column.name, column.kind, 1, missing=missing, fill=fill))
        else:
            why = "it never varies" if filled else "it is empty"
            reports.append(ColumnReport(column.name, column.kind, missing=missing, left_out=why))
    for column in (*schema.categories, *schema.texts):
        values = statistics.values[column.name]
        reports.append(
            _values_report(column, values, features.get(column.name, 0), statistics.rows)
        )
    by_name = {report.name: report for report in reports}
    for column in schema.inputs:
        if learner.is_given and column.name not in features:
            by_name[column.name] = ColumnReport(column.name, column.kind, left_out=UNUSED)
        elif learner.columns is not None and column.name not in learner.columns:
            why = "this model takes no column of subjects"
            by_name[column.name] = replace(by_name[column.name], left_out=why)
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
