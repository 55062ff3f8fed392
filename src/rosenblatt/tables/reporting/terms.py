"""What a report says of an additive model as a whole."""

import numpy as np

from rosenblatt.reading import Kind, Rows, Schema
from rosenblatt.tables.report import FirstTerms
from rosenblatt.tables.scores import NumberScore
from rosenblatt.tables.training.fits import Trial
from rosenblatt.wording import counted, quoted

_FIRST_TERMS = 5
_MOST_ROWS = 5_000
_MOST_CELLS = 5_000_000  # Rows × terms × classes.


def dates_in(schema: Schema) -> set[str]:
    return {column.name for column in schema.numbers if column.kind is Kind.DATE}


def first_terms(trial: Trial, rows: Rows) -> FirstTerms | None:
    """Score the model with all but its first terms at their average, and whole, on some rows."""
    if len(trial.terms) <= _FIRST_TERMS:
        return None
    model = trial.final.estimator
    most = min(_MOST_ROWS, _MOST_CELLS // (len(trial.terms) * np.size(model.intercept_)) + 1)
    rows = rows.take(np.random.default_rng(0).permutation(len(rows))[:most])
    parts = model.contributions(trial.final.features(rows))

    def score(count: int) -> float:
        total = parts[:, :count].sum(axis=1) + model.intercept_
        if trial.final.encoder.schema.classes:
            answers = model.classes_.take(total.argmax(axis=1) if total.ndim > 1 else total > 0)
            return float(np.mean(answers == rows.target))
        answers = np.clip(np.exp(total) if model.link_ == "log" else total, *model.limits_)
        return float(NumberScore.of(rows.target, answers).value)

    return FirstTerms(_FIRST_TERMS, len(rows), score(_FIRST_TERMS), score(len(trial.terms)))


def outlier_notes(trial: Trial) -> list[str]:
    if not (count := len(getattr(trial.final.estimator, "outliers_", ()))):
        return []
    target = quoted(trial.final.encoder.schema.target.name)
    return [
        f"The fit left out {counted(count, 'row')} whose {target} stands far apart from all "
        "others, where no column explains that. The scores count all rows."
    ]
