"""What a report says of an additive model as a whole."""

from dataclasses import replace

import numpy as np

from rosenblatt.model.links import probabilities
from rosenblatt.reading import Kind, Rows, Schema
from rosenblatt.tables.class_scores import ClassScore, ProbabilityScore
from rosenblatt.tables.report import FirstTerms
from rosenblatt.tables.scores import NumberScore
from rosenblatt.tables.training.fits import Trial
from rosenblatt.wording import counted, quoted

_FIRST_TERMS = 5
_MOST_ROWS = 5_000
_MOST_CELLS = 5_000_000  # Rows × terms × classes.
_GUESSING = 0.5  # The AUC where the rows hold only one class.


def dates_in(schema: Schema) -> set[str]:
    return {column.name for column in schema.numbers if column.kind is Kind.DATE}


def first_terms(trial: Trial, rows: Rows, *, by_auc: bool) -> FirstTerms | None:
    """Score the model with all but its first terms at their average, and whole, on some rows."""
    if len(trial.terms) <= _FIRST_TERMS:
        return None
    model = trial.final.estimator
    most = min(_MOST_ROWS, _MOST_CELLS // (len(trial.terms) * np.size(model.intercept_)) + 1)
    rows = rows.take(np.random.default_rng(0).permutation(len(rows))[:most])
    parts = model.contributions(trial.final.features(rows))

    def score(count: int) -> float:
        total = parts[:, :count].sum(axis=1) + model.intercept_
        if by_auc:
            chances = probabilities(total.reshape(len(rows), -1))
            ranked = ClassScore.of(rows.target, chances.argmax(axis=1), chances.shape[1])
            of_chances = ProbabilityScore.of(rows.target, chances, rows.weight)
            return replace(ranked, probabilities=of_chances).auc or _GUESSING
        if trial.final.encoder.schema.classes:
            answers = model.classes_.take(total.argmax(axis=1) if total.ndim > 1 else total > 0)
            return float(np.average(answers == rows.target, weights=rows.weight))
        answers = np.clip(np.exp(total) if model.link_ == "log" else total, *model.limits_)
        return float(NumberScore.of(rows.target, answers, weight=rows.weight).value)

    return FirstTerms(_FIRST_TERMS, len(rows), score(_FIRST_TERMS), score(len(trial.terms)))


def outlier_notes(trial: Trial) -> list[str]:
    if not (count := len(getattr(trial.final.estimator, "outliers_", ()))):
        return []
    target = quoted(trial.final.encoder.schema.target.name)
    return [
        f"The fit left out {counted(count, 'row')} whose {target} stands far apart from all "
        "others, where no column explains that. No score leaves out such rows."
    ]
