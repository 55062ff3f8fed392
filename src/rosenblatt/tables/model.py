"""The model of a whole table: how to read its columns, and an estimator on the result."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import ClassifierTags, RegressorTags

from rosenblatt.estimators.saving import Saved
from rosenblatt.model.expression import Expression, Formula
from rosenblatt.model.expression.digits import FEWEST_DIGITS
from rosenblatt.model.expression.plain_data import to_data
from rosenblatt.reading import Kind, ReadOptions, Request
from rosenblatt.tables import joining
from rosenblatt.tables.curve_wishes import CurveWishes
from rosenblatt.tables.fitting import Job
from rosenblatt.tables.joining import as_list
from rosenblatt.tables.learners import ADDITIVE, AUTO, classifies, learners_named
from rosenblatt.tables.predicting.methods import SAMPLE_WEIGHT, PredictingMethods
from rosenblatt.tables.predicting.one_row import predict_one
from rosenblatt.tables.printing.whole import PrintedReport
from rosenblatt.tables.reporting.building import Outcome
from rosenblatt.tables.reporting.points import Points
from rosenblatt.tables.saving import outcome_from_saved, outcome_to_saved
from rosenblatt.tables.training.roles import Roles
from rosenblatt.tables.trees import as_formula, over_columns, over_features, terms_over_columns
from rosenblatt.tables.weights import LinearWeights, score_labels
from rosenblatt.tables.wishes import Wishes

if TYPE_CHECKING:
    from rosenblatt.additive.terms import Term
    from rosenblatt.model.uncertainty import Estimate


class TableModel(PredictingMethods):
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
        table, request, weight = self._as_one_table(table, y, sample_weight)
        formulas = () if self.formula is None else tuple(as_list(self.formula))
        functions = None if self.functions is None else tuple(as_list(self.functions))
        wishes = Wishes(
            formulas, self.by, tuple(as_list(self.share or ())), self.sigma, self.pick, self.loss,
            self.max_terms, self.snap, functions,
        )  # fmt: skip
        curves = CurveWishes(self.pairs, self.monotone)
        roles = Roles(self.group, self.time, weight, self.test)
        job = Job(
            as_list(self.model), self.passes, self.random_state, progress, wishes, curves, roles,
            self.balanced,
        )  # fmt: skip
        self._keep(job.run(table, options or ReadOptions(), request, client))
        return self

    def _as_one_table(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Any, Request, str | int | None]:
        """The table with `y` and `sample_weight` as columns, what to read, and what weighs it."""
        table, target, kinds, weight = joining.as_frame(X), self.target, self.kinds, self.weight
        if y is not None:
            names = joining.names_in(table)
            if target is None:
                target = joining.free_name([getattr(y, "name", None), "y"], names)
            elif not isinstance(target, str):
                raise ValueError("With y, target can only give it a name, and is no number.")
            table = joining.joined(table, {target: y})
            if joining.holds_labels(y):
                kinds = {target: Kind.CATEGORY, **(kinds or {})}
        if sample_weight is not None:
            if weight is not None:
                raise ValueError("Give either sample_weight or the column weight, and not both.")
            names = joining.names_in(table)
            weight = joining.free_name([SAMPLE_WEIGHT], names)
            table = joining.joined(table, {weight: sample_weight})
            target = names[-1] if target is None else target
        return table, Request(target, as_list(self.ignore), kinds), weight

    def __getstate__(self) -> dict[str, Any]:
        """Leave out a fitted model's rows, so that sharing it shares no data."""
        state = super().__getstate__()
        return state | {"points_": None, "test": None} if hasattr(self, "report_") else state

    def __sklearn_tags__(self) -> Any:
        """Before `fit`, only the name of the model can say whether it classifies."""
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        if hasattr(self, "encoder_"):
            for_classes: bool | None = bool(self.schema_.classes)
        else:
            for_classes = self.balanced or classifies(learners_named(as_list(self.model)))
        if for_classes:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        elif for_classes is not None:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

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

    def predict_one(self, row: Mapping[Any, Any]) -> Any:
        """`predict`'s answer for one dict from names to cells, in microseconds."""
        return predict_one(self, row)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """A notebook shows a fitted model as its report."""
        if not hasattr(self, "report_"):
            return super()._repr_mimebundle_(**options)
        return {"text/plain": str(self.report_), "text/html": self.report_._repr_html_()}

    def _score_names(self) -> list[str]:
        return [label or self.schema_.target.name for label in score_labels(self.schema_)]

    def _keep(self, outcome: Outcome) -> None:
        self.encoder_, self.estimator_ = outcome.encoder, outcome.estimator
        self.report_: PrintedReport = PrintedReport(**vars(outcome.report))
        self.points_ = outcome.points
        self.uncertainty_, self._sigma_column = outcome.uncertainty, outcome.sigma
        self._weight_column = outcome.weight

    def _to_saved(self) -> dict[str, Any]:
        fitted = self.encoder_, self.estimator_, self.report_
        columns = self._sigma_column, self._weight_column
        return outcome_to_saved(Outcome(*fitted, None, self.uncertainty_, *columns))

    def _from_saved(self, saved: Saved) -> None:
        self._keep(outcome_from_saved(saved))
