"""A frame or an array as it is: columns of numbers, columns of categories, and gaps in both."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from rosenblatt.arrays import Floats, Integers
from rosenblatt.estimators import inputs
from rosenblatt.estimators.lazy import is_lazy
from rosenblatt.estimators.regression import column_names
from rosenblatt.model.expression.cells import as_labels, as_numbers


class Category(NamedTuple):
    """Row i has `labels[codes[i]]`. Two labels may be equal, and a missing value is ""."""

    codes: Integers
    labels: list[str]


@dataclass(frozen=True)
class Frame:
    """Each of the `columns` is a series or an array. `given_names` are None unless all are text."""

    columns: Sequence[Any]
    given_names: inputs.Names
    shape: tuple[int, int]

    @classmethod
    def of(cls, X: Any) -> Self:
        if is_lazy(X):
            X = X.compute()
        if sparse.issparse(X):
            raise ValueError("Additive models do not take sparse X. Convert it with X.toarray().")
        if not hasattr(X, "columns") or 0 in X.shape:
            inputs.refuse_masked(X)
            if not (type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiub"):
                is_list = isinstance(X, list)  # NumPy would turn its numbers into text.
                X = check_array(X, dtype=object if is_list else None, ensure_all_finite=False)
            return cls(X.T, None, X.shape)
        names = list(getattr(X, "column_names", X.columns))
        columns = [one for _, one in X.items()] if hasattr(X, "items") else [X[j] for j in names]
        is_named = all(isinstance(name, str) for name in names)
        return cls(columns, np.array(names, dtype=object) if is_named else None, X.shape)

    @property
    def names(self) -> tuple[str, ...]:
        return column_names(self.given_names, self.shape[1])

    def place_of(self, column: Any, parameter: str) -> int:
        """A column's place, from its name or its place."""
        if isinstance(column, Integral) and 0 <= int(column) < self.shape[1]:
            return int(column)
        if column not in self.names:
            raise ValueError(f"{parameter} names {column!r}, which is no column of X.")
        return self.names.index(column)

    def holds_numbers(self, j: int) -> bool:
        """Dates count as numbers. Text, truth values and a frame's categorical type do not."""
        column = self.columns[j]
        if str(getattr(column, "dtype", "")).lower().startswith(("categor", "enum", "str", "bool")):
            return False
        cells = np.asarray(column)
        if cells.dtype.kind != "O":
            return cells.dtype.kind in "fiucmM"
        if any(isinstance(cell, str | bool) for cell in cells):
            return False
        try:
            as_numbers(cells)
        except (TypeError, ValueError):
            return False
        return True

    def numbers(self, j: int) -> Floats:
        cells = np.asarray(self.columns[j])
        try:
            if cells.dtype.kind in "fiub":
                return cells
            if cells.dtype.kind != "c":
                return as_numbers(cells)
        except (TypeError, ValueError):
            pass
        raise ValueError(f"The column {self.names[j]!r} must hold real numbers or dates.")

    def category(self, j: int) -> Category:
        column = self.columns[j]
        if hasattr(column, "factorize"):  # pandas gives a missing value the code −1.
            typed = column.array
            is_coded = hasattr(typed, "categories")
            codes, values = (typed.codes, typed.categories) if is_coded else column.factorize()
            return Category(codes, [*as_labels(values), ""])
        cells = np.asarray(column)
        if cells.dtype.kind == "O":
            place: dict[str, int] = {}
            codes = [place.setdefault(label, len(place)) for label in as_labels(cells)]
            return Category(np.array(codes), list(place))
        values, codes = np.unique(cells, return_inverse=True)
        return Category(codes, as_labels(values))
