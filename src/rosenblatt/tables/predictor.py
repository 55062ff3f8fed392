"""One pass of a model over a new table: its answers, and their score."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.arrays import Booleans, Floats
from rosenblatt.model.links import probabilities
from rosenblatt.model.model import Model
from rosenblatt.reading import NewRows, Rows
from rosenblatt.report.scores import ClassScore, NumberScore
from rosenblatt.tables.answers import Answers
from rosenblatt.tables.novelty import Novelty, UnknownValues
from rosenblatt.tables.reasons import TableExplainer
from rosenblatt.warning import warn
from rosenblatt.wording import counted, listed

_MOST_NEW_LABELS = 0.2  # With a larger share of the rows, the table's labels are another set.


class Score(tuple[float | None, int]):
    """The accuracy or R², and the rows that it covers. For numbers, also the RMS relative error."""

    relative_error: float | None = None
    auc: float | None = None
    """If the model has a rare class."""
    catch: tuple[str, int, int, int] | None = None
    """That class or the positive one: its label, the rows caught, its rows, and its answers."""
    weighted: bool = False


class Predictor:
    """With each answer it can give `probabilities`, an `interval` of (level, kind), or reasons."""

    def __init__(
        self,
        model: Model,
        rare_class: int | None,
        *,
        probabilities: bool = False,
        interval: tuple[float, str] | None = None,
        explainer: TableExplainer | None = None,
    ) -> None:
        self.model, self.rare_class = model, rare_class
        self.probabilities, self.interval, self.explainer = probabilities, interval, explainer
        self._classes = np.array(model.classes)
        self._novelty, self._new_labels = Novelty(model.encoder), UnknownValues()
        self._rows = self._undefined = self._first_undefined = self._raised = 0
        self._known_labels, self._weighted = 0, False
        self._class_score: ClassScore | None = None
        self._number_score = NumberScore()

    def answers(self, table: Iterable[NewRows]) -> Iterator[Answers]:
        """Yield the answers in order, some rows at a time, and then give any warnings."""
        for new in table:
            self._weighted = new.rows.weight is not None
            self._novelty.add(new)
            if self.model.classes:
                self._new_labels.add(new.unknown[self.model.schema.target.name])
            for block in self.model.encoder.blocks(len(new.rows)):
                kept = {name: cells[block] for name, cells in new.kept.items()}
                yield self._answers(new.rows.take(block), kept)
        self._novelty.warn(lambda: {column.name for column in self.model.inputs})
        if self._raised:
            warn(
                f"In {counted(self._raised, 'row')} the formula is negative, which the target "
                "never was in training, so the prediction is 0."
            )

    def _answers(self, rows: Rows, kept: dict[str, list[str | None]]) -> Answers:
        model, scores = self.model, self.model.scores(rows)
        values, places, chances = model.answers(scores), np.zeros(len(rows), int), None
        if model.classes:
            if np.isnan(scores).any():
                raise ValueError("A row's numbers are so large that its score overflows.")
            needs_auc = self.rare_class is not None and (rows.target >= 0).any()
            if model.has_probabilities and (self.probabilities or needs_auc):
                chances = probabilities(scores)
            self._count_classes(rows, values, chances if needs_auc else None)
            values, places = self._classes[values], values
        else:
            self._count_numbers(rows, values)
            self._raised += int(np.sum(values > scores[:, 0]))
        interval = model.interval(rows, *self.interval) if self.interval else None
        reasons = self.explainer.texts(rows, places) if self.explainer else None
        chances = chances if self.probabilities else None
        return Answers(values, self._classes, chances, kept, interval, reasons)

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
        chances = None if chances is None else chances[scored]
        classes = len(self._classes)
        score = ClassScore.of(rows.target[scored], answers[scored], classes, weight, chances)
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
        k = self.model.threshold.positive if self.model.threshold else self.rare_class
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


def _scored(rows: Rows, has_truth: Booleans) -> tuple[Booleans, Floats | None]:
    """The rows that count in a score, and their weights. One without a weight above 0 does not."""
    if rows.weight is None:
        return has_truth, None
    scored = has_truth & (rows.weight > 0)
    return scored, rows.weight[scored].astype(float)
