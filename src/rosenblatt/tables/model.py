"""The model of a whole table: how to read its columns, and an estimator on the result."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from rosenblatt.expression import Formula
from rosenblatt.files import atomic_write
from rosenblatt.tables.columns.kinds import Column
from rosenblatt.tables.fitting import Job
from rosenblatt.tables.learners import AUTO, CLASSIFIER, LEARNERS, classifies
from rosenblatt.tables.options import ReadOptions
from rosenblatt.tables.predicting.applying import Predictor
from rosenblatt.tables.predicting.predictions import Answers, Predictions, writer_for
from rosenblatt.tables.predicting.scoring import Score
from rosenblatt.tables.report import Report
from rosenblatt.tables.rows.encoding import Encoder
from rosenblatt.tables.rows.reading import Request
from rosenblatt.tables.sources.restarts import Corrections, with_restarts
from rosenblatt.tables.sources.scratch import open_scratch
from rosenblatt.tables.sources.table import Table
from rosenblatt.tables.training.weights import LinearWeights

T = TypeVar("T")


class TableModel(BaseEstimator):
    """Predict one column of a table from the others: ŷ = estimator(encode(row)).

    A table is the path of delimited text, Parquet, xlsx or LIBSVM, a folder or a list of such
    files, "-" for standard input, or a data frame. Files may be larger than memory.

    Parameters
    ----------
    target : str or int, optional
        A column's name, or its number from 1. By default the last column.
    model : str
        For classes, "averaged", "perceptron" or "kernel". For numbers, "linear", "product",
        "quadratic", "square", or "compare" for the shortest of the first three that is as good as
        any on held-out rows. "auto" is "averaged" or "compare", whichever suits the target.
    ignore : sequence of columns to leave out
    kinds : mapping from a column to "number", "date", "category", "text" or "identifier"
    random_state : int
    passes : int, optional
        A classifier's passes over the rows. By default the estimator's own choice.

    Attributes
    ----------
    report_ : Report of what was read, the held-out score and the weights or the formula
    formula_ : Formula in the columns' names, for a target of numbers
    classes_ : array of shape (classes,), the labels as they were typed
    encoder_ : Encoder, whose `features()` names the estimator's inputs
    estimator_ : the estimator, fitted on all rows, with positions in `classes_` as its labels

    Examples
    --------
    >>> import pandas as pd
    >>> fruit = pd.DataFrame({
    ...     "grams": [150, 170, 160, 180, 155, 6, 8, 7, None, 9],
    ...     "skin": ["green"] * 5 + ["red"] * 5,
    ...     "fruit": ["apple"] * 5 + ["cherry"] * 5,
    ... })
    >>> model = TableModel(random_state=0).fit(fruit)
    >>> model.report_.score, model.report_.baseline
    (1.0, 0.5)
    >>> model.predict(pd.DataFrame({"skin": ["red"], "grams": [5]})).tolist()
    ['cherry']
    >>> trips = pd.DataFrame({"km": [12, 30, 7, 55, 21, 90], "hours": [0.4, 1.5, 2, 0.5, 3, 1.2]})
    >>> TableModel().fit(trips.assign(speed=trips.km / trips.hours)).formula_
    <Formula km/hours>
    """

    def __init__(
        self,
        target: str | int | None = None,
        model: str = AUTO,
        ignore: Sequence[str | int] = (),
        kinds: Mapping[Any, str] | None = None,
        random_state: int = 0,
        passes: int | None = None,
    ) -> None:
        self.target = target
        self.model = model
        self.ignore = ignore
        self.kinds = kinds
        self.random_state = random_state
        self.passes = passes

    def fit(
        self,
        table: Any,
        options: ReadOptions | None = None,
        *,
        progress: Callable[[str], None] = lambda doing: None,
        client: Any = None,
    ) -> Self:
        """Score on held-out rows, then fit on all. `progress` is told of each step.

        With a Dask `client`, or a scheduler's address, its workers read the files and train.
        """
        if not isinstance(options, ReadOptions | None):
            raise ValueError("The target is a column of the table: name it in TableModel(target).")
        ignore = [self.ignore] if isinstance(self.ignore, str | int) else self.ignore
        request = Request(self.target, ignore, self.kinds, classifies(self.model))
        options = options or ReadOptions()
        job = Job(table, options, request, self.model, self.passes, self.random_state, progress)
        read, fit, report = job.run() if client is None else job.run_on_cluster(client)
        self.columns_, self.target_, self.classes_ = read.heading.names, read.target, read.classes
        self.encoder_, self.estimator_, self.report_ = fit.encoder, fit.estimator, report
        return self

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the rows kept for a picture, so that sharing a model shares no data."""
        state = dict(super().__getstate__())
        if "report_" in state:
            state["report_"] = replace(self.report_, points=None)
        return state

    @property
    def formula_(self) -> Formula:
        formula = self.estimator_.formula_.renamed(self.encoder_.names())
        law = self.report_.law
        return replace(formula, digits=max(formula.digits, law.digits)) if law else formula

    def to_dict(self) -> dict[str, Any]:
        """The report as plain values, ready for JSON, with all of a linear model's weights.

        A class's score is its `intercept`, plus weight × cell for each number, plus the weight of
        each value and word that the row holds.
        """
        plain = self.report_.to_dict()
        if LEARNERS[self.report_.model].linear:
            linear = LinearWeights.of(self.estimator_, self.encoder_, self.report_.classes)
            plain["weights"] = [vars(weight) for weight in linear.largest()]
            names = [label or self.report_.target for label in linear.labels]
            plain["intercept"] = dict(zip(names, linear.intercept.tolist(), strict=True))
        return plain

    def apply(
        self, table: Any, options: ReadOptions | None = None, *, probabilities: bool = False
    ) -> Predictions:
        """Predict each row, and score the answers if the table has the target."""
        answers, (score, scored) = self._run(table, options, probabilities, list)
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
    ) -> Score:
        """Write `apply`'s answers, whole or not at all, without holding them in memory.

        The file is Parquet if its name ends in .parquet, and otherwise CSV. The columns in `keep`
        stand before the answers. Returns the score and the number of rows that it covers.
        """
        write = writer_for(Path(path))
        keep = [keep] if isinstance(keep, str | int) else keep
        with atomic_write(path) as temporary:
            return self._run(table, options, probabilities, partial(write, temporary), keep)[1]

    def predict(self, table: Any, options: ReadOptions | None = None) -> NDArray[Any]:
        """Return one label or number for each row, in order."""
        return self.apply(table, options).values

    def predict_proba(self, table: Any, options: ReadOptions | None = None) -> NDArray[np.float64]:
        """Return probabilities of shape (rows, classes), in the order of `classes_`."""
        return np.asarray(self.apply(table, options, probabilities=True).probabilities)

    def _run(
        self,
        table: Any,
        options: ReadOptions | None,
        probabilities: bool,
        take: Callable[[Iterator[Answers]], T],
        keep: Sequence[str | int] = (),
    ) -> tuple[T, Score]:
        """Give the answers to `take`, which is called again if the read has to start over."""
        check_is_fitted(self)
        if probabilities and not hasattr(self.estimator_, "predict_proba"):
            hint = f", but {CLASSIFIER!r} does" if len(self.classes_) else ": it predicts numbers"
            raise ValueError(f"The model {self.report_.model!r} gives no probabilities{hint}.")
        fitted = self.columns_, self.target_, self.classes_, self.encoder_, self.estimator_

        def attempt(corrections: Corrections) -> tuple[T, Score]:
            opened = Table(table, scratch, options or ReadOptions(), corrections, self.columns_)
            predictor = Predictor(*fitted, self._used_columns(), probabilities)
            return take(predictor.answers(opened, keep)), predictor.scorer.result()

        with open_scratch() as scratch:
            return with_restarts(attempt)

    def _used_columns(self) -> set[str]:
        """A formula may have dropped columns that it was offered."""
        if len(self.classes_):
            return {column.name for column in self.encoder_.places}
        features = self.encoder_.features()
        return {features[j][0].name for j in self.estimator_.formula_.used}

    def _check_state(self) -> None:
        parts = {"report_": Report, "columns_": tuple, "target_": Column, "encoder_": Encoder}
        parts |= {"classes_": np.ndarray, "estimator_": BaseEstimator}
        if not any(hasattr(self, name) for name in parts):
            return
        if not all(isinstance(getattr(self, name, None), kind) for name, kind in parts.items()):
            raise ValueError("The table model lacks one of its parts.")
        self.encoder_.check()
        if (
            getattr(self.estimator_, "n_features_in_", None) != len(self.encoder_.spread)
            or self.classes_.ndim != 1
            or list(getattr(self.estimator_, "classes_", ())) != list(range(len(self.classes_)))
        ):
            raise ValueError("The table model's estimator does not fit its columns or classes.")
