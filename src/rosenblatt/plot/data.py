"""The rows that a picture is given: an array, or a pandas or Polars data frame."""

from collections import Counter
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rosenblatt.arrays import Floats
from rosenblatt.model.categories import is_blank
from rosenblatt.report.style import brief
from rosenblatt.wording import cell_text

MOST_POINTS = 5000
_MOST_NAMED = 4


class Data:
    """X and y, with the means to make up new rows in the form that the model was fitted on."""

    def __init__(self, X: Any, y: Any) -> None:
        if X is None or y is None:
            raise ValueError("This model holds no rows to draw. Give X and y as well.")
        if sparse.issparse(X):
            raise ValueError("This picture does not take sparse X. Convert it with X.toarray().")
        self._framed = hasattr(X, "columns")
        self.X: Any = X if self._framed else np.asarray(X)
        self.y, shape = np.asarray(y), self.X.shape
        if len(shape) != 2 or 0 in shape or self.y.shape != shape[:1]:
            raise ValueError(
                f"X must be (rows, columns) and y (rows,), not {shape} and {self.y.shape}."
            )
        self.names = list(X.columns) if self._framed else [f"x{j}" for j in range(shape[1])]

    def place(self, feature: str | int) -> int:
        """Find a column by its name, or by its number from 0."""
        if feature in self.names:
            return self.names.index(feature)
        if isinstance(feature, Integral) and 0 <= int(feature) < len(self.names):
            return int(feature)
        last = len(self.names) - 1
        raise ValueError(f"X has no column {feature!r}. Give a name, or a number from 0 to {last}.")

    def column(self, j: int) -> NDArray[Any]:
        """As floats if it holds numbers."""
        values = np.asarray(self.X[self.names[j]]) if self._framed else self.X[:, j]
        try:
            text = any(isinstance(value, str) for value in values[:100])
            return values if text or values.dtype.kind in "mM" else values.astype(float)
        except (TypeError, ValueError):
            return values

    def numbers(self, j: int) -> Floats:
        values = self.column(j)
        if values.dtype != float or not np.isfinite(values).any():
            raise ValueError(f"The column {self.names[j]!r} holds no numbers to draw along.")
        return values

    def numeric(self) -> list[int]:
        """The places of the columns of numbers."""
        if found := [j for j in range(len(self.names)) if self.column(j).dtype == float]:
            return found
        raise ValueError("X has no column of numbers to draw along.")

    def others(self, drawn: Sequence[int]) -> dict[int, Any]:
        """Where to hold each other column: at its median, or else at its commonest value."""
        return {j: _typical(self.column(j)) for j in range(len(self.names)) if j not in drawn}

    def rows(self, varied: Mapping[int, Floats], held: Mapping[int, Any]) -> Any:
        n = len(next(iter(varied.values())))
        columns = [
            varied[j] if j in varied else np.full(n, held[j]) for j in range(len(self.names))
        ]
        if self._framed:
            return type(self.X)(dict(zip(self.names, columns, strict=True)))
        mixed = any(column.dtype != float for column in columns)
        return np.stack(columns, axis=1, dtype=object if mixed else float)


def _typical(values: NDArray[Any]) -> Any:
    if values.dtype != float:
        return Counter(values).most_common(1)[0][0]
    known = values[np.isfinite(values)]
    if not len(known):
        return np.nan
    # Always a value that occurs, as an encoder of coded categories needs.
    return np.quantile(known, 0.5, method="lower")


def held_at(names: Sequence[Any], held: Mapping[int, Any]) -> str:
    """Say where the columns that are not drawn are held."""
    numbers = all(isinstance(value, float) for value in held.values())
    where = "medians" if numbers else "medians or commonest values"
    if len(held) > _MOST_NAMED:
        return f"The other {len(held):,} columns are held at their {where}."
    values = (
        cell_text(v, as_date=False) if isinstance(v, float) else brief(v) for v in held.values()
    )
    parts = [f"{brief(names[j])} = {value}" for j, value in zip(held, values, strict=True)]
    return f"Held at {where}: " + ",\n".join(parts) + "." if held else ""


def some(rows: NDArray[np.intp], most: int = MOST_POINTS) -> NDArray[np.intp]:
    """At most so many of the rows, and the same ones every time."""
    return np.random.default_rng(0).choice(rows, most, replace=False) if len(rows) > most else rows


def rows_drawn(rows: int, total: int) -> str:
    """A note for a picture that leaves some rows out."""
    return f"{rows:,} of the {total:,} rows are drawn." if rows < total else ""


def labels_of(model: Any, y: NDArray[Any]) -> list[Any]:
    """The model's classes, then any others in y."""
    if not hasattr(model, "classes_"):
        raise ValueError(f"This {type(model).__name__} is not a fitted classifier.")
    known, found = np.asarray(model.classes_).tolist(), set(y.tolist())
    if any(is_blank(label, marks=()) for label in found):
        raise ValueError("y has missing labels. Leave their rows out.")
    if found.isdisjoint(known):
        raise ValueError(f"y holds none of the model's classes, such as {known[0]!r}.")
    return known + sorted(found.difference(known), key=str)


def coded(values: Any, labels: list[Any]) -> NDArray[np.intp]:
    """Each value's place among the labels."""
    places = {label: i for i, label in enumerate(labels)}
    return np.fromiter(map(places.__getitem__, np.asarray(values).tolist()), np.intp)


def most_telling(columns: Mapping[int, Floats], fitted: Floats) -> int:
    """Pick the column that, cut into bands, explains most of the fitted values' ranks."""
    n, bands = len(fitted), min(max(len(fitted) // 4, 2), 10)
    ranks = _ranks(fitted) - _ranks(fitted).mean()

    def told(j: int) -> float:
        band = _ranks(columns[j]) * bands // n
        return float(np.sum(np.bincount(band, ranks) ** 2 / np.maximum(np.bincount(band), 1)))

    return max(columns, key=told)


def _ranks(values: Floats) -> NDArray[np.intp]:
    return np.sort(values).searchsorted(values)
