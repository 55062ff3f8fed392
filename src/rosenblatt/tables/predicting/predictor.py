"""One pass of a fitted model over a new table: its answers, and their score."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rosenblatt.arrays import Booleans, Floats
from rosenblatt.model.expression import columns_of
from rosenblatt.model.links import Threshold
from rosenblatt.reading import NewRows, Rows
from rosenblatt.tables.class_scores import ClassScore, ProbabilityScore
from rosenblatt.tables.encoding import Encoder
from rosenblatt.tables.predicting.answers import Answers
from rosenblatt.tables.predicting.novelty import Novelty, UnknownValues
from rosenblatt.tables.predicting.reasons import TableExplainer
from rosenblatt.tables.scores import NumberScore
from rosenblatt.warning import held_warnings, warn
from rosenblatt.wording import counted, listed

_MOST_NEW_LABELS = 0.2  # With a larger share of the rows, the table's labels are another set.

Band: TypeAlias = Callable[..., tuple[Floats, Floats]]
"""From features and their `sigma` to the ends of an interval."""


class Score(tuple[float | None, int]):
    """The accuracy or R², and the rows that it covers. For numbers, also the RMS relative error."""

    relative_error: float | None = None
    auc: float | None = None
    """If the model has a rare class."""
    catch: tuple[str, int, int, int] | None = None
    """That class or the positive one: its label, the rows caught, its rows, and its answers."""
    weighted: bool = False


class Predictor:
    def __init__(
        self, encoder: Encoder, estimator: Any, *, probabilities: bool, band: Band | None = None,
        explainer: TableExplainer | None = None, threshold: Threshold | None = None,
        rare_class: int | None = None,
    ) -> None:  # fmt: skip
        self.threshold, self.rare_class = threshold, rare_class
        self.band, self.explainer = band, explainer
        self.encoder, self.estimator, self.probabilities = encoder, estimator, probabilities
        self._classes = np.array(encoder.schema.classes)
        self._novelty, self._new_labels = Novelty(encoder), UnknownValues()
        self._rows = self._undefined = self._first_undefined = 0
        self._known_labels, self._weighted = 0, False
        self._class_score: ClassScore | None = None
        self._number_score = NumberScore()

    def answers(self, table: Iterable[NewRows]) -> Iterator[Answers]:
        """Yield the answers in order, some rows at a time, and then give any warnings."""
        is_probable = hasattr(self.estimator, "predict_proba")
        for new in table:
            self._weighted = new.rows.weight is not None
            self._novelty.add(new)
            if len(self._classes):
                self._new_labels.add(new.unknown[self.encoder.schema.target.name])
            for block in self.encoder.blocks(len(new.rows)):
                rows = new.rows.take(block)
                X = self.encoder.encode(rows)
                with held_warnings():  # They would be for this block, and name no column.
                    values = self.estimator.predict(X)
                needs_auc = self.rare_class is not None and (rows.target >= 0).any()
                chances = None
                if self.probabilities or self.threshold or (needs_auc and is_probable):
                    chances = self.estimator.predict_proba(X)
                    values = self.threshold.answers(chances) if self.threshold else values
                reasons = None
                if self.explainer:
                    places = values if len(self._classes) else np.zeros(len(rows), int)
                    reasons = self.explainer.texts(rows, places)
                if len(self._classes):
                    self._count_classes(rows, values, chances if needs_auc else None)
                    values = self._classes[values]
                else:
                    self._count_numbers(rows, values)
                chances = chances if self.probabilities else None
                kept = {name: cells[block] for name, cells in new.kept.items()}
                interval = None
                if self.band:
                    plain = self.encoder.in_own_units().encode(rows)
                    interval = self.band(plain, sigma=rows.sigma)
                yield Answers(values, self._classes, chances, kept, interval, reasons)
        self._novelty.warn(self._used_columns)

    def score(self) -> Score:
        """Of the answers so far, on the rows whose target the table holds."""
        score = self._accuracy() if len(self._classes) else self._r_squared()
        score.weighted = self._weighted
        return score

    def _count_classes(self, rows: Rows, answers: NDArray[Any], chances: Floats | None) -> None:
        self._known_labels += int(np.count_nonzero(rows.target >= 0))
        scored, weight = _scored(rows, rows.target >= 0)
        if not scored.any():
            return
        truth = rows.target[scored]
        score = ClassScore.of(truth, answers[scored], len(self._classes), weight)
        if chances is not None:
            score = replace(
                score, probabilities=ProbabilityScore.of(truth, chances[scored], weight)
            )
        self._class_score = self._class_score + score if self._class_score else score

    def _count_numbers(self, rows: Rows, answers: NDArray[Any]) -> None:
        finite = np.isfinite(answers)
        if not self._undefined:
            self._first_undefined = self._rows + int(finite.argmin())
        self._rows += len(finite)
        self._undefined += int(np.count_nonzero(~finite))
        scored, weight = _scored(rows, finite & ~np.isnan(rows.target))
        self._number_score += NumberScore.of(rows.target[scored], answers[scored], weight=weight)

    def _accuracy(self) -> Score:
        new = self._new_labels
        labelled = self._known_labels + new.rows
        if new.rows > _MOST_NEW_LABELS * labelled:
            warn(
                f"The labels differ, so there is no score: the table has {new.listed()}, where "
                f"the model knows {listed(self._classes.tolist())}."
            )
            return Score((None, 0))
        if new.rows:
            warn(f"New labels count as mistakes, in {counted(new.rows, 'row')}: {new.listed()}.")
        if (known := self._class_score) is None:
            return Score((None, 0))
        # A row with a new label counts as one of average weight.
        rows = known.rows + new.rows
        right = np.trace(known.weights) * (known.rows / known.amount.weight)
        score = Score((float(right / rows), rows))
        score.auc = known.auc
        k = self.threshold.positive if self.threshold else self.rare_class
        if k is not None and (counts := known.confusion)[k].any():
            caught, own, answered = map(int, (counts[k, k], counts[k].sum(), counts[:, k].sum()))
            score.catch = str(self._classes[k]), caught, own, answered
        return score

    def _r_squared(self) -> Score:
        if self._undefined:
            warn(
                f"The formula is undefined on {self._undefined:,} of {counted(self._rows, 'row')}, "
                f"first on row {self._first_undefined + 1:,}. Their answers are inf or nan, and no "
                "score counts them.",
                RuntimeWarning,
            )
        if not self._number_score.rows:
            return Score((None, 0))
        score = Score((self._number_score.value, self._number_score.rows))
        score.relative_error = self._number_score.relative_error
        return score

    def _used_columns(self) -> set[str]:
        """A tree may have dropped columns that it was offered. Without one, all count."""
        names = self.encoder.names()
        trees = self.estimator.expressions(names)
        used = {name for tree in trees for name in columns_of(tree)} if trees else set(names)
        features = zip(names, self.encoder.features(), strict=True)
        return {column.name for name, (column, _) in features if name in used}


def _scored(rows: Rows, has_truth: Booleans) -> tuple[Booleans, Floats | None]:
    """The rows that count in a score, and their weights. One without a weight above 0 does not."""
    if rows.weight is None:
        return has_truth, None
    scored = has_truth & (rows.weight > 0)
    return scored, rows.weight[scored].astype(float)
