"""The `Model` of anything that can be exported: a table's, a bare estimator's or a formula's."""

from collections.abc import Iterable
from typing import Any

from rosenblatt.model.encoder import NoEncoder
from rosenblatt.model.expression import (
    Bins,
    Expression,
    Filled,
    Formula,
    Lookup,
    Steps,
    Words,
    columns_of,
)
from rosenblatt.model.expression.nodes import walk
from rosenblatt.model.functions import OneFormula, function_of
from rosenblatt.model.links import link_of
from rosenblatt.model.model import Model
from rosenblatt.model.schema import Column, Kind, Schema


def model_for(fitted: Any) -> Model:
    if isinstance(model := getattr(fitted, "model", fitted), Model):
        return model
    if isinstance(fitted, Formula):
        tree = fitted.on_table or fitted.expression
        encoder = NoEncoder.of(_schema([tree], columns_of(tree)), fitted.names, fitted.on_table)
        return Model(encoder, OneFormula(fitted), digits=fitted.digits)
    if hasattr(type(fitted), "model_"):
        return fitted.model_
    if not hasattr(fitted, "expressions"):
        raise TypeError(f"Export takes a model or a formula, not a {type(fitted).__name__}.")
    from sklearn.utils.validation import check_is_fitted  # Slow to import.

    check_is_fitted(fitted)
    unnamed = (f"x{j}" for j in range(fitted.n_features_in_))
    names = tuple(map(str, getattr(fitted, "feature_names_in_", unnamed)))
    classes = tuple(fitted.classes_.tolist()) if hasattr(fitted, "classes_") else ()
    if len(classes) == 1:
        raise ValueError("The model has seen only one class, so it has nothing to decide.")
    function, formula = function_of(fitted, names), getattr(fitted, "formula_", None)
    return Model(
        NoEncoder.of(_schema(function.expressions(names), names, classes), names, None),
        function,
        link_of(fitted),
        digits=formula and formula.digits,
        uncertainty=getattr(fitted, "uncertainty_", None),
    )


def _schema(
    trees: Iterable[Expression], names: tuple[str, ...], classes: tuple[Any, ...] = ()
) -> Schema:
    """The way in which a column is used shows its kind."""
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
    inputs = tuple(
        Column(name, kinds[name], codes=codes.get(name, ())) for name in names if name in kinds
    )
    return Schema(names, inputs, Column("y", Kind.NUMBER), classes)
