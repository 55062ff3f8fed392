"""One pass of a fitted model over a new table: its answers, and their score."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rosenblatt.arrays import Floats
from rosenblatt.expression import columns_of
from rosenblatt.reading import NewRows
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


class Predictor:
    def __init__(
        self, encoder: Encoder, estimator: Any, *, probabilities: bool, band: Band | None = None,
        explainer: TableExplainer | None = None,
    ) -> None:  # fmt: skip
        self.band, self.explainer = band, explainer
        self.encoder, self.estimator, self.probabilities = encoder, estimator, probabilities
        self._classes = np.array(encoder.schema.classes)
        self._novelty, self._new_labels = Novelty(encoder), UnknownValues()
        self._rows = self._undefined = self._first_undefined = 0
        self._known_labels = self._right = 0
        self._number_score = NumberScore()

    def answers(self, table: Iterable[NewRows]) -> Iterator[Answers]:
        """Yield the answers in order, some rows at a time, and then give any warnings."""
        for new in table:
            self._novelty.add(new)
            if len(self._classes):
                self._new_labels.add(new.unknown[self.encoder.schema.target.name])
            for block in self.encoder.blocks(len(new.rows)):
                rows = new.rows.take(block)
                X = self.encoder.encode(rows)
                with held_warnings():  # They would be for this block, and name no column.
                    values = self.estimator.predict(X)
                reasons = None
                if self.explainer:
                    places = values if len(self._classes) else np.zeros(len(rows), int)
                    reasons = self.explainer.texts(rows, places)
                if len(self._classes):
                    self._count_classes(rows.target, values)
                    values = self._classes[values]
                else:
                    self._count_numbers(rows.target, values)
                chances = self.estimator.predict_proba(X) if self.probabilities else None
                kept = {name: cells[block] for name, cells in new.kept.items()}
                interval = None
                if self.band:
                    plain = self.encoder.in_own_units().encode(rows)
                    interval = self.band(plain, sigma=rows.sigma)
                yield Answers(values, self._classes, chances, kept, interval, reasons)
        self._novelty.warn(self._used_columns)

    def score(self) -> Score:
        """Of the answers so far, on the rows whose target the table holds."""
        return self._accuracy() if len(self._classes) else self._r_squared()

    def _count_classes(self, truth: NDArray[Any], answers: NDArray[Any]) -> None:
        self._known_labels += int(np.count_nonzero(truth >= 0))
        self._right += int(np.count_nonzero(truth == answers))

    def _count_numbers(self, truth: NDArray[Any], answers: NDArray[Any]) -> None:
        finite = np.isfinite(answers)
        if not self._undefined:
            self._first_undefined = self._rows + int(finite.argmin())
        self._rows += len(finite)
        self._undefined += int(np.count_nonzero(~finite))
        scored = finite & ~np.isnan(truth)
        self._number_score += NumberScore.of(truth[scored], answers[scored])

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
        return Score((self._right / labelled if labelled else None, labelled))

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
