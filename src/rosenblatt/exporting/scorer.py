"""`Scorer`: all that a printer must know of a model."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum
from math import isnan
from typing import TYPE_CHECKING, Any, Self

from sklearn.utils.validation import check_is_fitted

from rosenblatt.estimators.regression import column_names
from rosenblatt.model.expression import (
    Bins,
    Centred,
    Constant,
    Expression,
    Filled,
    Formula,
    Lookup,
    Parameter,
    Steps,
    WeightedSum,
    Words,
    columns_of,
    parse,
)
from rosenblatt.model.expression.walking import walk, with_children
from rosenblatt.model.links import Threshold
from rosenblatt.reading import Column, Kind

if TYPE_CHECKING:
    from rosenblatt.model.uncertainty import Uncertainty


class Link(Enum):
    """How the scores become an answer."""

    IDENTITY = "identity"
    """The one score is the prediction."""
    LOGISTIC = "logistic"
    """The one score is the log-odds of the second class, which wins if the score is above 0."""
    SOFTMAX = "softmax"
    """Each class has a score. The highest wins, and the first of equals."""
    HIGHEST = "highest"
    """The class is chosen as by the two links above, but there are no probabilities."""


@dataclass(frozen=True)
class Groups:
    """One `shape`, fitted to each value of the column `by`."""

    by: str
    shape: Expression
    estimates: dict[tuple[str | None, str], tuple[float, float | None]]
    """The value and standard error, by group and parameter. A shared parameter has no group."""


@dataclass(frozen=True)
class Scorer:
    """prediction = link(scores(inputs))."""

    inputs: tuple[Column, ...]
    """The raw columns that the scores use, in the order of the table."""
    scores: tuple[Expression, ...]
    """Trees with no `WeightedSum`, `Centred` or `Parameter`. A date counts the days since 1970."""
    link: Link = Link.IDENTITY
    classes: tuple[Any, ...] = ()
    """The labels as Python's own values. A target of numbers has none."""
    target: str = "y"
    missing: tuple[str, ...] = ()
    """The marks for a missing cell that were given in training, beside the usual ones."""
    formula: Formula | None = None
    """For numbers, the same as a person would write it, if the model has a formula."""
    uncertainty: "Uncertainty | None" = None
    """The standard errors of that formula's numbers."""
    rarest_class: Any = None
    """Only a `TableModel` knows it."""
    threshold: Threshold | None = None
    """If there is one, it chooses the class in place of the link."""
    groups: Groups | None = None
    """The same again, if the formula is one shape with parameters for each group."""

    @classmethod
    def of(cls, model: Any) -> Self:
        """From a fitted `TableModel`, a fitted estimator with `expressions`, or a `Formula`."""
        if isinstance(model, Formula):
            tree = _spelt_out(model.on_table or model.expression)
            return cls(_inputs([tree], columns_of(tree)), (tree,), formula=model)
        if hasattr(type(model), "schema_"):
            return cls._of_table_model(model)
        if hasattr(model, "expressions"):
            return cls._of_estimator(model)
        raise TypeError(f"Export takes a model or a formula, not a {type(model).__name__}.")

    @classmethod
    def _of_table_model(cls, model: Any) -> Self:
        check_is_fitted(model)
        schema, trees = model.schema_, _readable(model.expressions_.values())
        used = dict.fromkeys(name for tree in trees for name in columns_of(tree))
        if schema.is_libsvm:  # Each index is a column of numbers, such as x7.
            inputs = _inputs(trees, used)
        else:
            inputs = tuple(column for column in schema.inputs if column.name in used)
        link = _link(model.estimator_, trees, schema.classes)
        target = schema.target.name
        scorer = cls(inputs, trees, link, schema.classes, target, schema.missing, *_law(model))
        return replace(
            scorer, rarest_class=model.report_.rarest_class, groups=_groups(model.report_)
        )

    @classmethod
    def _of_estimator(cls, model: Any) -> Self:
        check_is_fitted(model)
        names = column_names(getattr(model, "feature_names_in_", None), model.n_features_in_)
        trees = _readable(model.expressions(names))
        classes = tuple(model.classes_.tolist()) if hasattr(model, "classes_") else ()
        if len(classes) == 1:
            raise ValueError("The model has seen only one class, so it has nothing to decide.")
        link = _link(model, trees, classes)
        return cls(_inputs(trees, names), trees, link, classes, "y", (), *_law(model))

    def with_threshold(self, probability: float | None, positive: Any) -> Self:
        if probability is None:
            raise ValueError("A positive class is for a threshold, and none was given.")
        if not self.has_probabilities:
            raise ValueError("A threshold is for probabilities, and this model gives none.")
        label = self.rarest_class if positive is None else positive
        if label is None:
            raise ValueError("Name the class that the threshold is for, with positive=LABEL.")
        return replace(self, threshold=Threshold.of(probability, label, self.classes))

    @property
    def has_probabilities(self) -> bool:
        return self.link in (Link.LOGISTIC, Link.SOFTMAX)


def _readable(trees: Iterable[Expression]) -> tuple[Expression, ...]:
    if found := tuple(map(_spelt_out, trees)):
        return found
    raise ValueError(
        "The kernel model cannot be exported: it has no formula, and compares each row with "
        "training rows that it keeps. The additive model also draws curved boundaries, and can be."
    )


def _spelt_out(tree: Expression) -> Expression:
    """The same in fewer kinds of node, so that each printer is shorter."""
    match tree:
        case WeightedSum() | Centred():
            return tree.spelt_out()
        case Parameter(name, value):
            if isnan(value):
                raise ValueError(f"The parameter {name!r} has no value yet.")
            return Constant(value)
    return with_children(tree, _spelt_out)


def _law(model: Any) -> "tuple[Formula | None, Uncertainty | None]":
    return getattr(model, "formula_", None), getattr(model, "uncertainty_", None)


def _groups(report: Any) -> Groups | None:
    if report.by is None:
        return None
    estimates = {(one.group, one.name): (one.value, one.error) for one in report.law.parameters}
    return Groups(report.by, parse(report.law.shape), estimates)


def _link(estimator: Any, trees: tuple[Expression, ...], classes: tuple[Any, ...]) -> Link:
    if not classes:
        return Link.IDENTITY
    if not hasattr(estimator, "predict_proba"):
        return Link.HIGHEST
    return Link.LOGISTIC if len(trees) == 1 else Link.SOFTMAX


def _inputs(trees: Iterable[Expression], names: Iterable[str]) -> tuple[Column, ...]:
    """Without a schema, the way in which a column is used shows its kind."""
    kinds: dict[str, Kind] = {}
    codes: dict[str, tuple[float, ...]] = {}
    for tree in trees:
        kinds = dict.fromkeys(columns_of(tree), Kind.NUMBER) | kinds
        for node in walk(tree):
            match node:
                case Filled(name, _, its_codes):
                    codes[name] = its_codes
                case Lookup(name):
                    kinds[name] = Kind.CATEGORY
                case Words(name):
                    kinds[name] = Kind.TEXT
                case Steps(axes):
                    for axis in axes:
                        if not isinstance(axis, Bins):
                            kinds[axis.column] = Kind.CATEGORY
                        elif axis.part:
                            kinds[axis.column] = Kind.DATE
    return tuple(
        Column(name, kinds[name], codes=codes.get(name, ())) for name in names if name in kinds
    )
