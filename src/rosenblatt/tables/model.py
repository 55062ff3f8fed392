"""`TableModel`: scikit-learn's face on the one path from a table to a `Model`."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from operator import is_
from pkgutil import resolve_name
from types import MethodType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import ClassifierTags, RegressorTags

from rosenblatt.adapters import AUTO, adapters_for, classifies
from rosenblatt.adapters.adapter import Adapter
from rosenblatt.adapters.options import Options
from rosenblatt.arrays import read_only
from rosenblatt.estimators.inputs import read_weights
from rosenblatt.estimators.regression import read_target
from rosenblatt.exporting import program_for
from rosenblatt.model.encoder import Encoder
from rosenblatt.model.expression import Expression, Formula
from rosenblatt.model.expression.reasons import Reason
from rosenblatt.model.model import Model
from rosenblatt.model.uncertainty import Estimate, Uncertainty
from rosenblatt.reading import Kind, ReadOptions, Request, Schema
from rosenblatt.report.facts import Report
from rosenblatt.report.points import Points
from rosenblatt.report.scores import NumberScore
from rosenblatt.tables import frames
from rosenblatt.tables.answers import Predictions
from rosenblatt.tables.fitted import SAMPLE_WEIGHT, Fitted
from rosenblatt.tables.fitting import Job
from rosenblatt.tables.frames import as_list
from rosenblatt.tables.predictor import Score
from rosenblatt.tables.reasons import as_table
from rosenblatt.tables.roles import Scoring
from rosenblatt.warning import warn
from rosenblatt.wording import listed


class _AbsentError(AttributeError, ValueError):
    """A method that this model lacks. scikit-learn asks with `hasattr`, and a user by calling."""


def _if_it_has_probabilities(method: Callable[..., Any]) -> Any:
    def bound(self: "TableModel") -> Any:
        if self.__sklearn_is_fitted__():
            if not self.model_.has_probabilities:
                raise _AbsentError(self._fitted.why_no_probabilities())
        else:
            homes = {one.classifier for one in adapters_for(as_list(self.model), self._options())}
            found = [hasattr(resolve_name(home), "predict_proba") for home in homes if home]
            if not (found and all(found)):
                raise _AbsentError(f"The model {self.model!r} gives no probabilities.")
        return MethodType(method, self)

    return property(bound, doc=method.__doc__)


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
    loss, max_terms, snap, functions, time_limit
        As for `ProductRegressor`. A given formula's loss is "squared" by default.
    pairs : int, optional
        The most pairs of columns in the additive model.
    monotone : mapping from a column to "up" or "down", which the additive model then obeys
    group, time : columns, optional
        Score on whole groups, or on the latest rows, and not on rows held out at random.
    test : table, optional
        Score on this other table.
    weight : column that says how much each row counts
    balanced : bool
        Let each class count alike in the fit. The probabilities then overstate a rare class.

    Attributes
    ----------
    report_ : Report of what was read, the held-out score and the weights or the formula
    formula_ : Formula for a target of numbers, which can be called on the table's own columns
    terms_ : list of the additive model's `Term`s, over the table's own columns
    parameters_, covariance_ : a formula's numbers, each with `value`, `error`, `low` and `high`
    expressions_ : dict from each class with a score, or the target's name, to its whole tree
    classes_ : array of shape (classes,), the labels as they were typed
    model_ : Model, the immutable value that predictions, reasons, exports and the file all read
    schema_ : Schema of the columns that it reads
    encoder_ : Encoder, whose `features()` names the estimator's inputs
    estimator_ : the estimator, fitted on all rows, with positions in `classes_` as its labels
        Its arrays are read-only. Assigning another, such as `coef_`, changes `model_`.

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
        balanced: bool = False,
        time_limit: float | None = None,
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
        self.time_limit = time_limit
        self.pairs = pairs
        self.monotone = monotone
        self.group = group
        self.time = time
        self.test = test
        self.weight = weight
        self.balanced = balanced

    def fit(
        self,
        table: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        options: ReadOptions | None = None,
        progress: Callable[[str], None] = lambda doing: None,
        client: Any = None,
    ) -> Self:
        """Score on held-out rows, then fit on all. `progress` is told of each step.

        The target is a column of the table, or else `y`. `options` may stand in the place of `y`.
        With a Dask `client`, or a scheduler's address, its workers read the files and train.
        """
        if isinstance(y, ReadOptions):
            y, options = None, y
        if isinstance(y, str | int):
            raise ValueError("The target is a column of the table: name it in TableModel(target).")
        table, request, weight, labels = self._as_one_table(table, y, sample_weight)
        scoring = Scoring(self.group, self.time, weight, self.test)
        reading, seed = options or ReadOptions(), self.random_state
        job = Job(as_list(self.model), self._options(), scoring, reading, seed, progress, labels)
        self._keep(job.run(table, request, client))
        return self

    def _options(self) -> Options:
        return Options(
            passes=self.passes,
            balanced=self.balanced,
            pairs=self.pairs,
            monotone=self.monotone,
            formula=() if self.formula is None else tuple(as_list(self.formula)),
            by=self.by,
            share=tuple(as_list(self.share or ())),
            sigma=self.sigma,
            pick=self.pick,
            loss=self.loss,
            max_terms=self.max_terms,
            snap=self.snap,
            functions=None if self.functions is None else tuple(as_list(self.functions)),
            time_limit=self.time_limit,
        )

    def _as_one_table(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Any, Request, str | int | None, list[Any] | None]:
        """The table with `y` and `sample_weight` as columns, what to read, and what weighs it.

        Last come y's labels. The table has their places, so that the reader tidies none of them.
        """
        labels = None
        table, target, kinds, weight = frames.as_frame(X), self.target, self.kinds, self.weight
        if y is not None:
            names = frames.names_in(table)
            if target is None:
                target = frames.free_name([getattr(y, "name", None), "y"], names)
            elif not isinstance(target, str):
                raise ValueError("With y, target can only give it a name, and is no number.")
            if frames.holds_labels(y):
                kinds = {target: Kind.CATEGORY, **(kinds or {})}
                if kinds[target] == Kind.CATEGORY:
                    labels, y = frames.as_places(frames.one_for_each_row(y, len(table), target))
            table = frames.joined(table, {target: y})
        if sample_weight is not None:
            if weight is not None:
                raise ValueError("Give either sample_weight or the column weight, and not both.")
            names = frames.names_in(table)
            weight = frames.free_name([SAMPLE_WEIGHT], names)
            table = frames.joined(table, {weight: sample_weight})
            target = names[-1] if target is None else target
        return table, Request(target, as_list(self.ignore), kinds), weight, labels

    def apply(
        self,
        table: Any,
        options: ReadOptions | None = None,
        *,
        probabilities: bool = False,
        threshold: float | None = None,
        positive: Any = None,
    ) -> Predictions:
        """Predict each row, and score the answers if the table has the target.

        The table is given as for `fit`, or as an array with the columns in their first order.
        With a `threshold`, the answer is the `positive` class, by default the rarest, wherever its
        probability is at least that. Elsewhere it is the likeliest of the others.
        """
        answers, (score, scored) = self._current().run(
            table,
            options,
            list,
            probabilities=probabilities,
            threshold=threshold,
            positive=positive,
        )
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
        return self._current().write_predictions(
            table,
            path,
            options,
            probabilities=probabilities,
            keep=keep,
            interval=interval,
            reasons=reasons,
            threshold=threshold,
            positive=positive,
        )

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
        truth = frames.one_for_each_row(y, len(answers), "y")
        if sample_weight is None and (column := self._fitted.weight):
            frame = frames.as_frame(table, self._fitted.input_names)
            sample_weight = frame[column.name] if column.name in frames.names_in(frame) else None
        weight = read_weights(sample_weight, len(answers))
        if not self.schema_.classes:
            return NumberScore.of(read_target(truth, len(answers)), answers, weight=weight).value
        if new := set(truth.tolist()) - set(self.schema_.classes):
            warn(
                f"New labels count as mistakes: {listed(sorted(map(str, new)))}. To cross-validate "
                "on rows that are sorted by class, give cv=StratifiedKFold()."
            )
        return float(np.average(truth.astype(object) == answers.astype(object), weights=weight))

    @_if_it_has_probabilities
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
        answers, _ = self._current().run(table, options, list, interval=level, kind=kind)
        low, high = np.hstack([one.interval for one in answers if one.interval is not None])
        return low, high

    def explain(
        self, row: Any, most: int | None = None, options: ReadOptions | None = None
    ) -> list[Reason]:
        """The `most` largest contributions, or all, for a dict, a series or a table of one row."""
        return self._current().explainer(most).of_row(row, options or ReadOptions())

    def predict_one(self, row: Mapping[Any, Any]) -> Any:
        """`predict`'s answer for one dict from names to cells, in microseconds."""
        if not hasattr(row, "keys") or hasattr(row, "columns"):
            raise ValueError(
                "predict_one takes a dict from names to cells. Give a table to predict."
            )
        if program := program_for(self._current().model):
            try:
                return program(row)
            except (ValueError, OverflowError):  # `predict` reads other cells, or names the fault.
                pass
        return self.predict(as_table(row)).tolist()[0]

    def to_dict(self) -> dict[str, Any]:
        """The report as plain values, ready for JSON, with the whole model as `expressions`.

        A linear model has all its `weights` too. A class's score is its `intercept`, plus
        weight × cell for each number, plus the weight of each value and word that the row holds.
        """
        return self._current().to_dict()

    @property
    def model_(self) -> Model:
        return self._current().model

    @property
    def adapter_(self) -> Adapter:
        return self._current().adapter

    @property
    def report_(self) -> Report:
        return self._current().report

    @property
    def points_(self) -> Points | None:
        """For numbers, some rows to draw. Only a model that was just fitted has them."""
        return self._fitted.points if self.__sklearn_is_fitted__() else None

    @property
    def estimator_(self) -> Any:
        return self._current().estimator

    @property
    def encoder_(self) -> Encoder:
        return self.model_.encoder

    @property
    def schema_(self) -> Schema:
        return self.model_.schema

    @property
    def classes_(self) -> NDArray[Any]:
        return np.array(self.model_.classes)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        return np.array(self._current().input_names, object)

    @property
    def n_features_in_(self) -> int:
        return len(self._current().input_names)

    @property
    def expressions_(self) -> dict[str, Expression]:
        """Two classes share the second one's score. A model with no readable form has none."""
        return dict(zip(self.model_.score_names, self.model_.trees, strict=False))

    @property
    def terms_(self) -> Sequence[Any]:
        if (terms := self.adapter_.terms(self.model_)) is None:
            raise AttributeError(f"The {self.report_.model} model has no terms_.")
        return terms

    @property
    def formula_(self) -> Formula:
        if (formula := self.model_.formula) is None:
            raise AttributeError(f"The {self.report_.model} model has no formula.")
        return replace(formula, on_table=self.model_.on_table([formula.expression])[0])

    @property
    def uncertainty_(self) -> Uncertainty | None:
        """How sure a formula's numbers are, over the encoder's features."""
        return self.model_.uncertainty

    @property
    def parameters_(self) -> Mapping[str, Estimate]:
        """With `by`, a group's parameter has a name such as `Km[treated]`."""
        return self._uncertainty().parameters

    @property
    def covariance_(self) -> NDArray[np.float64]:
        return self._uncertainty().covariance

    def _uncertainty(self) -> Uncertainty:
        if (uncertainty := self.model_.uncertainty) is None:
            raise AttributeError(self._fitted.why_no_uncertainty())
        return uncertainty

    def _keep(self, fitted: Fitted) -> None:
        self._fitted, attributes = fitted, vars(fitted.estimator)
        for name, value in attributes.items():
            if name.endswith("_") and isinstance(value, np.ndarray):
                read_only(value)
        self._attributes = list(attributes.values())

    def _current(self) -> Fitted:
        """The model follows its estimator, if one of that's attributes has been assigned to."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This TableModel is not fitted yet. Call fit first.")
        estimator = self._fitted.estimator
        if not all(map(is_, self._attributes, vars(estimator).values())):
            self._keep(self._fitted.with_estimator(estimator))
        return self._fitted

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def __sklearn_tags__(self) -> Any:
        """Before `fit`, only the name of the model can say whether it classifies."""
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        if self.__sklearn_is_fitted__():
            for_classes: bool | None = bool(self.model_.classes)
        else:
            for_classes = self.balanced or classifies(as_list(self.model), self._options())
        if for_classes:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        elif for_classes is not None:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """Leave out a fitted model's rows, so that sharing it shares no data."""
        state = dict(super().__getstate__())
        if self.__sklearn_is_fitted__():
            state |= {"_fitted": replace(self._current(), points=None), "test": None}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self.__sklearn_is_fitted__():
            self._keep(self._fitted)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """A notebook shows a fitted model as its report."""
        if not hasattr(self, "report_"):
            return super()._repr_mimebundle_(**options)
        return {"text/plain": str(self.report_), "text/html": self.report_._repr_html_()}

    def _to_saved(self) -> dict[str, Any]:
        return self._current().to_saved()

    def _from_saved(self, saved: Mapping[str, Any]) -> None:
        self._keep(Fitted.from_saved(saved, with_estimator=True))
