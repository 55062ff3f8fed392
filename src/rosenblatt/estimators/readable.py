"""`expressions` and `explain`, for the estimators that are sums."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from rosenblatt.estimators.inputs import Unnamed
from rosenblatt.estimators.regression import column_names
from rosenblatt.model.expression import Expression
from rosenblatt.model.expression.cells import as_labels
from rosenblatt.model.expression.reasons import Explainer, Reason, Reasons, check_count
from rosenblatt.wording import cell_text, quoted


class Explains:
    """For an estimator with a `function_`. One that is no sum refuses, and says why."""

    def expressions(self, names: Sequence[str]) -> tuple[Expression, ...]:
        """Each score as a tree, over columns with these names."""
        model: Any = self
        check_is_fitted(model)
        if len(names) != model.n_features_in_:
            raise ValueError(f"There are {len(names)} names for {model.n_features_in_} columns.")
        if not hasattr(type(model), "function_"):
            return (model.formula_.renamed(names).expression,)
        return tuple(model.function_.expressions(names))

    def explain(self, row: Any, most: int | None = None, *, average: Any = None) -> list[Reason]:
        """One row's `most` largest contributions, or all. Each is a `Reason`, with its words.

        `row` is a dict, a series, a sequence, or a frame or matrix of one row. Contributions are
        measured from `average`, a row such as `X.mean(axis=0)`, and without it from 0. An additive
        model's are always measured from each term's average in training.
        """
        model: Any = self
        names = self._column_names()
        check_count(most)
        is_named, is_centred = hasattr(model, "feature_names_in_"), hasattr(model, "terms_")
        if not (trees := model.expressions(names)):
            name = type(model).__name__
            raise ValueError(f"{name} is not a sum over the columns, so it gives no reasons.")
        start = None
        if average is not None and not is_centred:
            means = np.array(_cells(average, names, by_name=is_named), float)
            start = dict(zip(names, means, strict=True))
        classes = list(getattr(model, "classes_", ()))
        explainer = Explainer(trees, start, classes)

        cells = _cells(row, names, by_name=is_named)
        [answer] = model.predict(np.array([cells], object).view(Unnamed))
        table = {name: [cell] for name, cell in zip(names, cells, strict=True)}
        predicted = np.array([classes.index(answer) if classes else 0])
        [reasons] = explainer.reasons(table, predicted, most, _shown)
        if start is None and not is_centred:
            reasons = [replace(one, text=f"{one.text[:-1]}, measured from 0)") for one in reasons]
        return Reasons(reasons)

    def _column_names(self) -> tuple[str, ...]:
        model: Any = self
        check_is_fitted(model)
        return column_names(getattr(model, "feature_names_in_", None), model.n_features_in_)


def _cells(row: Any, names: tuple[str, ...], *, by_name: bool) -> list[Any]:
    """Of a dict, a series, a sequence, or a frame or matrix of one row."""
    shape: tuple[int, ...] = getattr(row, "shape", ())
    if len(shape) == 2 and shape[0] != 1:
        raise ValueError(f"explain takes one row, not {shape[0]:,}.")
    if hasattr(row, "columns"):
        row = {name: next(iter(row[name])) for name in row.columns}
    if hasattr(row, "items") and not sparse.issparse(row):
        if not (missing := [name for name in names if name not in row]):
            return [row[name] for name in names]
        if by_name:
            raise ValueError(f"The row lacks the column {missing[0]!r}.")
        row = [cell for _, cell in row.items()]
    cells = np.asarray(row.toarray() if sparse.issparse(row) else row, object).ravel().tolist()
    if len(cells) != len(names):
        raise ValueError(f"explain takes one row of {len(names):,} cells, not {len(cells):,}.")
    return cells


def _shown(column: str, cell: Any) -> str:
    [label] = as_labels([cell])
    if not label:
        return "missing"
    if isinstance(cell, float | np.floating):
        return cell_text(float(cell), as_date=False)
    return quoted(label) if isinstance(cell, str) else label.removesuffix(" 00:00:00")
