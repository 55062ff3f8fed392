"""The model of a whole table: how to read its columns, and an estimator on the result."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from rosenblatt.estimators.saving import Saved
from rosenblatt.expression import Expression, Formula
from rosenblatt.expression.digits import FEWEST_DIGITS
from rosenblatt.expression.plain_data import to_data
from rosenblatt.expression.reasons import Reason
from rosenblatt.files import atomic_write
from rosenblatt.reading import Column, NewRows, ReadOptions, Request, Schema, read_new_rows
from rosenblatt.tables.curve_wishes import CurveWishes
from rosenblatt.tables.fitting import Job
from rosenblatt.tables.learners import ADDITIVE, AUTO, CLASSIFIER
from rosenblatt.tables.predicting.answers import Answers, Predictions, writer_for
from rosenblatt.tables.predicting.one_row import predict_one
from rosenblatt.tables.predicting.predictor import Band, Predictor, Score
from rosenblatt.tables.predicting.reasons import TableExplainer
from rosenblatt.tables.reporting.building import Outcome
from rosenblatt.tables.reporting.points import Points
from rosenblatt.tables.saving import outcome_from_saved, outcome_to_saved
from rosenblatt.tables.training.roles import Roles
from rosenblatt.tables.trees import as_formula, over_columns, over_features, terms_over_columns
from rosenblatt.tables.weights import LinearWeights, score_labels
from rosenblatt.tables.wishes import Wishes

if TYPE_CHECKING:
    from rosenblatt.curves import Estimate, Uncertainty
    from rosenblatt.estimators.additive import Term

T = TypeVar("T")


class TableModel(BaseEstimator):
    """Predict one column of a table from the others: ŷ = estimator(encode(row)).

    A table is the path of delimited text, Parquet, xlsx or LIBSVM, a folder or a list of such
    files, "-" for standard input, or a data frame. Files may be larger than memory.

    Parameters
    ----------
    target : str or int, optional
        A column's name, or its number from 1. By default the last column.
    model : str or sequence of str
        For classes, "averaged", "perceptron" or "kernel". For numbers, "linear", "product",
        "quadratic", "square", or "compare" for the shortest of the first three that is as good as
        any on held-out rows. "additive" suits both. "auto" compares it with "averaged" or with the
        models of "compare". Several names are compared in the same way.
    ignore : sequence of columns to leave out
    kinds : mapping from a column to "number", "date", "category", "text" or "identifier"
    random_state : int
    passes : int, optional
        A classifier's passes over the rows. By default the estimator's own choice.
    formula : str or sequence of str, optional
        Such as "Vmax*conc/(Km + conc)". The best of them is the model.
    by : column whose groups each get their own parameters
    share : sequence of parameters that the groups have in common
    sigma : column that holds the target's error bars
    pick : int, optional
        The number of a runner-up, or of one of the formulas, to take as the model.
    loss, max_terms, snap, functions
        As for `ProductRegressor`. A given formula's loss is "squared" by default.
    pairs : int, optional
        The most pairs of columns in the additive model.
    monotone : mapping from a column to "up" or "down", which the additive model then obeys
    group, time : columns, optional
        Score on whole groups, or on the latest rows, and not on rows held out at random.
    test : table, optional
        Score on this other table.
    weight : column that says how much each row counts

    Attributes
    ----------
    report_ : Report of what was read, the held-out score and the weights or the formula
    formula_ : Formula for a target of numbers, which can be called on the table's own columns
    terms_ : list of the additive model's `Term`s, over the table's own columns
    parameters_, covariance_ : a formula's numbers, each with `value`, `error`, `low` and `high`
    expressions_ : dict from each class with a score, or the target's name, to its whole tree
    classes_ : array of shape (classes,), the labels as they were typed
    schema_ : Schema of the columns that it reads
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

    points_: Points | None = None
    """For numbers, some rows to draw. Only a model that was just fitted has them."""
    uncertainty_: "Uncertainty | None"
    """How sure a formula's numbers are, over the encoder's features."""
    _sigma_column: Column | None = None
    _UNSAVED_PARAMETERS = ("test",)

    def __init__(
        self,
        target: str | int | None = None,
        model: str | Sequence[str] = AUTO,
        ignore: Sequence[str | int] = (),
        kinds: Mapping[Any, str] | None = None,
        random_state: int = 0,
        passes: int | None = None,
        formula: str | Sequence[str] | None = None,
        by: str | int | None = None,
        share: str | Sequence[str] = (),
        sigma: str | int | None = None,
        pick: int | None = None,
        loss: str | None = None,
        max_terms: int | None = None,
        snap: bool = True,
        functions: str | Sequence[str] | None = None,
        pairs: int | None = None,
        monotone: Mapping[Any, str | int] | None = None,
        group: str | int | None = None,
        time: str | int | None = None,
        test: Any = None,
        weight: str | int | None = None,
    ) -> None:
        self.target = target
        self.model = model
        self.ignore = ignore
        self.kinds = kinds
        self.random_state = random_state
        self.passes = passes
        self.formula = formula
        self.by = by
        self.share = share
        self.sigma = sigma
        self.pick = pick
        self.loss = loss
        self.max_terms = max_terms
        self.snap = snap
        self.functions = functions
        self.pairs = pairs
        self.monotone = monotone
        self.group = group
        self.time = time
        self.test = test
        self.weight = weight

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
        formulas = () if self.formula is None else tuple(_as_list(self.formula))
        functions = None if self.functions is None else tuple(_as_list(self.functions))
        wishes = Wishes(
            formulas, self.by, tuple(_as_list(self.share or ())), self.sigma, self.pick, self.loss,
            self.max_terms, self.snap, functions,
        )  # fmt: skip
        curves = CurveWishes(self.pairs, self.monotone)
        roles = Roles(self.group, self.time, self.weight, self.test)
        job = Job(
            _as_list(self.model), self.passes, self.random_state, progress, wishes, curves, roles
        )
        request = Request(self.target, _as_list(self.ignore), self.kinds)
        self._keep(job.run(table, options or ReadOptions(), request, client))
        return self

    def __getstate__(self) -> dict[str, Any]:
        """Leave out a fitted model's rows, so that sharing it shares no data."""
        state = super().__getstate__()
        return state | {"points_": None, "test": None} if hasattr(self, "report_") else state

    @property
    def schema_(self) -> Schema:
        return self.encoder_.schema

    @property
    def classes_(self) -> NDArray[Any]:
        return np.array(self.schema_.classes)

    @property
    def expressions_(self) -> dict[str, Expression]:
        """Two classes share the second one's score. A model with no readable form has none."""
        trees = over_columns(over_features(self.estimator_, self.encoder_), self.encoder_)
        return dict(zip(self._score_names(), trees, strict=False))

    @property
    def terms_(self) -> list["Term"]:
        if self.report_.model != ADDITIVE:
            raise AttributeError(f"The {self.report_.model} model has no terms_.")
        return terms_over_columns(self.estimator_, self.encoder_)

    @property
    def formula_(self) -> Formula:
        trees = () if self.schema_.classes else over_features(self.estimator_, self.encoder_)
        if not trees or self.report_.model == ADDITIVE:
            raise AttributeError(f"The {self.report_.model} model has no formula.")
        digits = self.report_.law.digits if self.report_.law else FEWEST_DIGITS
        formula = as_formula(trees[0], self.encoder_)
        [on_table] = over_columns([formula.expression], self.encoder_)
        return Formula(formula.names, formula.expression, digits, on_table)

    @property
    def parameters_(self) -> "Mapping[str, Estimate]":
        """With `by`, a group's parameter has a name such as `Km[treated]`."""
        return self._uncertainty(AttributeError).parameters

    @property
    def covariance_(self) -> NDArray[np.float64]:
        return self._uncertainty(AttributeError).covariance

    def to_dict(self) -> dict[str, Any]:
        """The report as plain values, ready for JSON, with the whole model as `expressions`.

        A linear model has all its `weights` too. A class's score is its `intercept`, plus
        weight × cell for each number, plus the weight of each value and word that the row holds.
        """
        plain = self.report_.to_dict()
        plain["expressions"] = {name: to_data(tree) for name, tree in self.expressions_.items()}
        if linear := LinearWeights.of(over_features(self.estimator_, self.encoder_), self.encoder_):
            intercepts = linear.intercept.tolist()
            plain["weights"] = [vars(weight) for weight in linear.largest()]
            plain["intercept"] = dict(zip(self._score_names(), intercepts, strict=True))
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
        interval: float | None = None,
        reasons: int | None = None,
    ) -> Score:
        """Write `apply`'s answers, whole or not at all, without holding them in memory.

        The file is Parquet if its name ends in .parquet, and otherwise CSV. The columns in `keep`
        stand before the answers, and `low` and `high` after them if `interval` is a level such as
        0.95. Last come each row's largest `reasons`, as `explain` words them. Returns the score and
        the number of rows that it covers.
        """
        write = writer_for(Path(path))
        band = None if interval is None else self._band(interval, "prediction")
        explainer = None if reasons is None else self._explainer(reasons)
        with atomic_write(path) as temporary:
            take = partial(write, temporary)
            return self._run(table, options, probabilities, take, keep, band, explainer)[1]

    def predict(self, table: Any, options: ReadOptions | None = None) -> NDArray[Any]:
        """Return one label or number for each row, in order."""
        return self.apply(table, options).values

    def predict_one(self, row: Mapping[Any, Any]) -> Any:
        """`predict`'s answer for one dict from names to cells, in microseconds."""
        return predict_one(self, row)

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
    ) -> tuple[T, Score]:
        """Give the answers to `take`, which is called again if the read has to start over."""
        check_is_fitted(self)
        if probabilities and not hasattr(self.estimator_, "predict_proba"):
            hint = f", but {CLASSIFIER!r} does" if len(self.classes_) else ": it predicts numbers"
            raise ValueError(f"The model {self.report_.model!r} gives no probabilities{hint}.")

        def answer(rows: Iterator[NewRows]) -> tuple[T, Score]:
            predictor = Predictor(
                self.encoder_, self.estimator_, probabilities=probabilities, band=band,
                explainer=explainer,
            )  # fmt: skip
            return take(predictor.answers(rows)), predictor.score()

        options, sigma = options or ReadOptions(), self._sigma_column if band else None
        return read_new_rows(table, options, self.schema_, answer, _as_list(keep), sigma)

    def _score_names(self) -> list[str]:
        return [label or self.schema_.target.name for label in score_labels(self.schema_)]

    def _keep(self, outcome: Outcome) -> None:
        self.encoder_, self.estimator_ = outcome.encoder, outcome.estimator
        self.report_, self.points_ = outcome.report, outcome.points
        self.uncertainty_, self._sigma_column = outcome.uncertainty, outcome.sigma

    def _to_saved(self) -> dict[str, Any]:
        fitted = self.encoder_, self.estimator_, self.report_
        return outcome_to_saved(Outcome(*fitted, None, self.uncertainty_, self._sigma_column))

    def _from_saved(self, saved: Saved) -> None:
        self._keep(outcome_from_saved(saved))


def _as_list(given: Any) -> list[Any]:
    """One name or number may stand for a list of them."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
