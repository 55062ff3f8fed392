"""The model of a whole table: how to read its columns, and an estimator on the result."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from rosenblatt.formula import Formula
from rosenblatt.tables.account import account
from rosenblatt.tables.applying import (
    Predictions,
    locate,
    read_features,
    score_against,
    warn_where_undefined,
)
from rosenblatt.tables.choosing import compare
from rosenblatt.tables.columns import Column
from rosenblatt.tables.encoding import Encoder
from rosenblatt.tables.examples import read_examples
from rosenblatt.tables.learners import AUTO, CLASSIFIER, classifies, entrants
from rosenblatt.tables.options import ReadOptions
from rosenblatt.tables.report import Report, Standing
from rosenblatt.tables.table import open_table
from rosenblatt.tables.training import quiet_where_undefined, try_out


class TableModel(BaseEstimator):
    """Predict one column of a table from the others: ŷ = estimator(encode(row)).

    A table is the path of delimited text or Parquet, "-" for standard input, or a data frame.

    Parameters
    ----------
    target : str or int, optional
        A column's name, or its number from 1. By default the last column.
    model : str
        For classes, "averaged" or "perceptron". For numbers, "linear", "product", "quadratic",
        "square", or "compare" for the shortest of the first three that is as good as any on
        held-out rows. "auto" is "averaged" or "compare", whichever suits the target.
    ignore : sequence of columns to leave out
    kinds : mapping from a column to "number", "date", "category", "text" or "identifier"
    random_state : int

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
        kinds: Mapping[str, str] | None = None,
        random_state: int = 0,
    ) -> None:
        self.target = target
        self.model = model
        self.ignore = ignore
        self.kinds = kinds
        self.random_state = random_state

    def fit(
        self,
        table: Any,
        options: ReadOptions | None = None,
        progress: Callable[[str], None] = lambda doing: None,
    ) -> Self:
        """Score on held-out rows, then fit on all. `progress` is told of each step."""
        wants_classes = classifies(self.model)
        if not isinstance(options, ReadOptions | None):
            raise ValueError("The target is a column of the table: name it in TableModel(target).")
        ignore = [self.ignore] if isinstance(self.ignore, str) else self.ignore
        with open_table(table, options) as opened:
            examples = read_examples(
                opened, self.target, ignore, self.kinds, classifies=wants_classes
            )
        classes = examples.task.classifies
        learners, let_off = entrants(self.model, classes=classes, numbers=len(examples.numbers))
        examples.notes.extend(
            f"The {learner.name} model was not tried on over {learner.most_numbers} columns of "
            f"numbers. --model {learner.name} asks for it."
            for learner in let_off
        )
        trials = try_out(examples, learners, self.random_state, progress)
        if not trials:
            raise ValueError(
                "No column is left to learn from: each is ignored, constant, an identifier or "
                "of a kind that this model does not take."
            )
        comparison = () if classes else compare(examples, trials)
        chosen = trials[0 if classes else [e.standing for e in comparison].index(Standing.CHOSEN)]
        self.report_ = account(opened, examples, chosen, trials, comparison)
        self.columns_, self.target_, self.classes_ = opened.names, examples.target, examples.classes
        self.encoder_, self.estimator_ = chosen.fit.encoder, chosen.fit.estimator
        return self

    @property
    def formula_(self) -> Formula:
        return replace(self.estimator_.formula_, names=self.encoder_.names())

    def apply(
        self, table: Any, options: ReadOptions | None = None, *, probabilities: bool = False
    ) -> Predictions:
        """Predict each row, and score the answers if the table has the target."""
        check_is_fitted(self)
        if probabilities and not hasattr(self.estimator_, "predict_proba"):
            hint = f", but {CLASSIFIER!r} does" if len(self.classes_) else ": it predicts numbers"
            raise ValueError(f"The model {self.report_.model!r} gives no probabilities{hint}.")
        answers, chances = [], []
        with open_table(table, options, self.columns_) as opened:
            places = locate(opened, self.columns_, self.target_.name)
            for batch in read_features(opened, self.encoder_, places):
                X = self.encoder_.encode([batch])
                with quiet_where_undefined():
                    answers.append(self.estimator_.predict(X))
                if probabilities:
                    chances.append(self.estimator_.predict_proba(X))
            values, score, scored = np.concatenate(answers), None, 0
            warn_where_undefined(values)
            if (j := places.get(self.target_.name)) is not None:
                score, scored = score_against(opened, j, self.target_, self.classes_, values)
        if len(self.classes_):
            values = self.classes_[values]
        return Predictions(
            values, self.classes_, np.concatenate(chances) if chances else None, score, scored
        )

    def predict(self, table: Any, options: ReadOptions | None = None) -> NDArray[Any]:
        """Return one label or number for each row, in order."""
        return self.apply(table, options).values

    def predict_proba(self, table: Any, options: ReadOptions | None = None) -> NDArray[np.float64]:
        """Return probabilities of shape (rows, classes), in the order of `classes_`."""
        return np.asarray(self.apply(table, options, probabilities=True).probabilities)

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
