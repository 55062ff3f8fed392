"""What a fitted `TableModel` does with new rows."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from rosenblatt.estimators.inputs import read_weights
from rosenblatt.estimators.regression import read_target
from rosenblatt.files import atomic_write
from rosenblatt.model.expression.reasons import Reason
from rosenblatt.model.links import Threshold
from rosenblatt.reading import Column, NewRows, ReadOptions, Schema, read_new_rows
from rosenblatt.tables import joining
from rosenblatt.tables.encoding import Encoder
from rosenblatt.tables.learners import CLASSIFIER
from rosenblatt.tables.predicting.answers import Answers, Predictions, writer_for
from rosenblatt.tables.predicting.predictor import Band, Predictor, Score
from rosenblatt.tables.predicting.reasons import TableExplainer
from rosenblatt.tables.report import Report
from rosenblatt.tables.scores import NumberScore
from rosenblatt.warning import warn
from rosenblatt.wording import listed

if TYPE_CHECKING:
    from rosenblatt.model.uncertainty import Uncertainty

T = TypeVar("T")

SAMPLE_WEIGHT = "sample_weight"  # The column that is made of that argument of `fit`.


class PredictingMethods(BaseEstimator):
    """A new table is given as for `fit`, or as an array with the columns in their first order."""

    encoder_: Encoder
    estimator_: Any
    report_: Report
    uncertainty_: "Uncertainty | None"
    """How sure a formula's numbers are, over the encoder's features."""
    _sigma_column: Column | None = None
    _weight_column: Column | None = None

    @property
    def schema_(self) -> Schema:
        return self.encoder_.schema

    @property
    def classes_(self) -> NDArray[Any]:
        return np.array(self.schema_.classes)

    def apply(
        self, table: Any, options: ReadOptions | None = None, *, probabilities: bool = False,
        threshold: float | None = None, positive: Any = None,
    ) -> Predictions:  # fmt: skip
        """Predict each row, and score the answers if the table has the target.

        With a `threshold`, the answer is the `positive` class, by default the rarest, wherever its
        probability is at least that. Elsewhere it is the likeliest of the others.
        """
        rule = self._threshold(threshold, positive)
        answers, (score, scored) = self._run(table, options, probabilities, list, threshold=rule)
        chances = [one.probabilities for one in answers if one.probabilities is not None]
        values = np.concatenate([one.values for one in answers])
        return Predictions(
            values, self.classes_, np.concatenate(chances) if chances else None, score, scored
        )

    def write_predictions(
        self,
        table: Any,
        path: str | os.PathLike[str],
        options: ReadOptions | None = None,
        *,
        probabilities: bool = False,
        keep: Sequence[str | int] = (),
        interval: float | None = None,
        reasons: int | None = None,
        threshold: float | None = None,
        positive: Any = None,
    ) -> Score:
        """Write `apply`'s answers, whole or not at all, without holding them in memory.

        The file is Parquet if its name ends in .parquet, and otherwise CSV. The columns in `keep`
        stand before the answers, and `low` and `high` after them if `interval` is a level such as
        0.95. Last come each row's largest `reasons`, as `explain` words them. Returns the score and
        the number of rows that it covers.
        """
        write, rule = writer_for(Path(path)), self._threshold(threshold, positive)
        band = None if interval is None else self._band(interval, "prediction")
        explainer = None if reasons is None else self._explainer(reasons)
        with atomic_write(path) as temporary:
            take = partial(write, temporary)
            return self._run(table, options, probabilities, take, keep, band, explainer, rule)[1]

    def predict(
        self, table: Any, options: ReadOptions | None = None, *,
        threshold: float | None = None, positive: Any = None,
    ) -> NDArray[Any]:  # fmt: skip
        """Return one label or number for each row, in order. `apply` explains the `threshold`."""
        return self.apply(table, options, threshold=threshold, positive=positive).values

    def score(self, table: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The accuracy or R² against `y`, or else against the table's own target."""
        if y is None:
            if sample_weight is not None:
                raise ValueError("sample_weight needs y. A table holds its own weights.")
            if (score := self.apply(table).score) is None:
                raise ValueError("There is no target to score against. Give y, or its column.")
            return score
        answers = self.predict(table)
        truth = joining.one_for_each_row(y, len(answers), "y")
        if sample_weight is None and (column := self._weight_column):
            frame = self._as_frame(table)
            sample_weight = frame[column.name] if column.name in joining.names_in(frame) else None
        weight = read_weights(sample_weight, len(answers))
        if not self.schema_.classes:
            return NumberScore.of(read_target(truth, len(answers)), answers, weight=weight).value
        if new := set(truth.tolist()) - set(self.schema_.classes):
            warn(
                f"New labels count as mistakes: {listed(sorted(map(str, new)))}. To cross-validate "
                "on rows that are sorted by class, give cv=StratifiedKFold()."
            )
        return float(np.average(truth.astype(object) == answers.astype(object), weights=weight))

    def predict_proba(self, table: Any, options: ReadOptions | None = None) -> NDArray[np.float64]:
        """Return probabilities of shape (rows, classes), in the order of `classes_`."""
        return np.asarray(self.apply(table, options, probabilities=True).probabilities)

    def predict_interval(
        self, table: Any, level: float = 0.95, kind: str = "prediction",
        options: ReadOptions | None = None,
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:  # fmt: skip
        """Return `(low, high)` for a new measurement or, with kind="confidence", for the curve.

        If the table has the column of error bars, a measurement's own bar sets its noise.
        """
        answers, _ = self._run(table, options, False, list, band=self._band(level, kind))
        low, high = np.hstack([one.interval for one in answers if one.interval is not None])
        return low, high

    def explain(
        self, row: Any, most: int | None = None, options: ReadOptions | None = None
    ) -> list[Reason]:
        """The `most` largest contributions, or all, for a dict, a series or a table of one row."""
        return self._explainer(most).of_row(row, options or ReadOptions())

    def _threshold(self, threshold: float | None, positive: Any) -> Threshold | None:
        if threshold is None:
            if positive is not None:
                raise ValueError("A positive class is for a threshold, and none was given.")
            return None
        self._check_probabilities()
        label = self.report_.rarest_class if positive is None else positive
        return Threshold.of(threshold, label, self.schema_.classes)

    def _check_probabilities(self) -> None:
        check_is_fitted(self)
        if not hasattr(self.estimator_, "predict_proba"):
            hint = f", but {CLASSIFIER!r} does" if len(self.classes_) else ": it predicts numbers"
            raise ValueError(f"The model {self.report_.model!r} gives no probabilities{hint}.")

    def _as_frame(self, table: Any) -> Any:
        lacks = self.schema_.target.name, SAMPLE_WEIGHT
        return joining.as_frame(table, [name for name in self.schema_.names if name not in lacks])

    def _explainer(self, most: int | None) -> TableExplainer:
        check_is_fitted(self)
        return TableExplainer(self.report_.model, self.estimator_, self.encoder_, most)

    def _band(self, level: float, kind: str) -> Band:
        check_is_fitted(self)
        return partial(self._uncertainty(ValueError).interval, level=level, kind=kind)

    def _uncertainty(self, error: type[Exception]) -> "Uncertainty":
        if self.uncertainty_ is not None:
            return self.uncertainty_
        if self.report_.law is None:
            raise error(f"The {self.report_.model} model has no formula, and so no intervals.")
        raise error(
            "This model has no standard errors or intervals. If an earlier release saved it, fit "
            "it again. A formula of over 200 numbers has none."
        )

    def _run(
        self,
        table: Any,
        options: ReadOptions | None,
        probabilities: bool,
        take: Callable[[Iterator[Answers]], T],
        keep: Sequence[str | int] = (),
        band: Band | None = None,
        explainer: TableExplainer | None = None,
        threshold: Threshold | None = None,
    ) -> tuple[T, Score]:
        """Give the answers to `take`, which is called again if the read has to start over."""
        check_is_fitted(self)
        if probabilities:
            self._check_probabilities()
        table, report = self._as_frame(table), self.report_
        rare = report.classes.index(report.rarest_class) if report.has_rare_class else None

        def answer(rows: Iterator[NewRows]) -> tuple[T, Score]:
            predictor = Predictor(
                self.encoder_, self.estimator_, probabilities=probabilities, band=band,
                explainer=explainer, threshold=threshold, rare_class=rare,
            )  # fmt: skip
            return take(predictor.answers(rows)), predictor.score()

        options, sigma = options or ReadOptions(), self._sigma_column if band else None
        return read_new_rows(
            table, options, self.schema_, answer, joining.as_list(keep), sigma, self._weight_column
        )
