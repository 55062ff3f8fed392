"""What every estimator has: the check on rows to predict, `expressions` and `explain`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from rosenblatt.estimators import inputs
from rosenblatt.model.expression import Expression
from rosenblatt.model.expression.cells import as_labels
from rosenblatt.model.expression.reasons import Explainer, Reason, Reasons, check_count
from rosenblatt.model.functions import column_names
from rosenblatt.wording import cell_text, quoted


class Estimator(BaseEstimator):
    """It has a `function_`, or else gives its own `expressions`."""

    n_features_in_: int
    _takes_sparse = False

    def expressions(self, names: Sequence[str]) -> tuple[Expression, ...]:
        """The prediction, or each of a classifier's scores, as a tree over columns so named."""
        check_is_fitted(self)
        if len(names) != self.n_features_in_:
            raise ValueError(f"There are {len(names)} names for {self.n_features_in_} columns.")
        return tuple(self.function_.expressions(names))

    def explain(self, row: Any, most: int | None = None, *, average: Any = None) -> list[Reason]:
        """One row's `most` largest contributions, or all. Each is a `Reason`, with its words.

        `row` is a dict, a series, a sequence, or a frame or matrix of one row. Contributions are
        measured from `average`, a row such as `X.mean(axis=0)`, and without it from 0. An additive
        model's are always measured from each term's average in training.
        """
        names = self._column_names()
        check_count(most)
        is_named, is_centred = hasattr(self, "feature_names_in_"), hasattr(self, "terms_")
        if not (trees := self.expressions(names)):
            name = type(self).__name__
            raise ValueError(f"{name} is not a sum over the columns, so it gives no reasons.")
        start = None
        if average is not None and not is_centred:
            means = np.array(_cells(average, names, by_name=is_named), float)
            start = dict(zip(names, means, strict=True))
        classes = list(getattr(self, "classes_", ()))
        explainer = Explainer(trees, start, classes)

        cells = _cells(row, names, by_name=is_named)
        [answer] = self.predict(np.array([cells], object).view(inputs.Unnamed))
        table = {name: [cell] for name, cell in zip(names, cells, strict=True)}
        predicted = np.array([classes.index(answer) if classes else 0])
        [reasons] = explainer.reasons(table, predicted, most, _shown)
        if start is None and not is_centred:
            reasons = [replace(one, text=f"{one.text[:-1]}, measured from 0)") for one in reasons]
        return Reasons(reasons)

    def _column_names(self) -> tuple[str, ...]:
        check_is_fitted(self)
        return column_names(getattr(self, "feature_names_in_", None), self.n_features_in_)

    def _read_rows(self, X: Any) -> Any:
        """Check the rows to predict. The caller looks for NaN and infinity."""
        if not self.__sklearn_is_fitted__():  # scikit-learn's check takes longer than one row.
            check_is_fitted(self)
        matrix, names = self._read_matrix(X)
        inputs.check_columns(self, X, matrix, names)
        return matrix

    def _read_matrix(self, X: Any) -> tuple[Any, inputs.Names]:
        """X in the form that this estimator works on, and its columns' names."""
        return inputs.read_matrix(X)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_features_in_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._takes_sparse
        return tags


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
