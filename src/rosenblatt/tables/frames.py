"""scikit-learn's X and y as one table, and other forms in which arguments may come."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from rosenblatt.reading import Heading
from rosenblatt.wording import counted


def is_array(X: Any) -> bool:
    """Whether it is an array or a list of rows, and so neither a frame nor files."""
    if isinstance(X, list | tuple):
        return bool(X) and isinstance(X[0], list | tuple | np.ndarray)
    return isinstance(X, np.ndarray)


def as_frame(X: Any, names: Sequence[str] | None = None) -> Any:
    """An array's columns get these names, or else x0, x1 and so on."""
    if not is_array(X):
        return X
    cells = X if isinstance(X, np.ndarray) else np.array(X, dtype=object)
    if cells.ndim != 2:
        raise ValueError(f"X must have rows and columns, but its shape is {cells.shape}.")
    names = [f"x{j}" for j in range(cells.shape[1])] if names is None else names
    if len(names) != cells.shape[1]:
        raise ValueError(f"X has {counted(cells.shape[1], 'column')}, and the model {len(names)}.")
    return pa.table([_column(one) for one in np.asarray(cells).T], list(names))


def joined(X: Any, columns: Mapping[str, Any]) -> Any:
    """A copy of a frame with these columns, which are matched to its rows by position."""
    for name, given in columns.items():
        cells = _column(one_for_each_row(given, len(X), name))
        if isinstance(X, pa.Table | pa.RecordBatch):
            X = X.drop_columns([name] if name in X.column_names else []).append_column(name, cells)
        elif hasattr(X, "iloc"):
            X = X.copy(deep=False)
            X[name] = cells.to_pandas(integer_object_nulls=True).to_numpy()
        else:
            import polars as pl

            X = X.with_columns(pl.Series(name, cells))
    return X


def names_in(X: Any) -> list[str]:
    if isinstance(X, str | os.PathLike | list | tuple):
        raise ValueError("With y, X is a data frame or an array. A file holds its own target.")
    if not hasattr(X, "columns") or hasattr(X, "collect"):
        raise ValueError(f"X is a data frame or a dense array, not a {type(X).__name__}.")
    return [str(name) for name in getattr(X, "column_names", X.columns)]


def free_name(wanted: Sequence[Any], taken: Sequence[str]) -> str:
    """The first wanted name that no column has, or else the last with underscores."""
    heading = Heading(tuple(taken), len(taken))
    names = [name for name in wanted if isinstance(name, str) and name]
    while not (free := [name for name in names if heading.matching(name) is None]):
        names = [names[-1] + "_"]
    return free[0]


def holds_labels(y: Any) -> bool:
    """Whether its type says that it holds classes, even if they look like numbers."""
    if getattr(getattr(y, "dtype", None), "name", None) == "category":
        return True
    return any(isinstance(cell, str) for cell in np.asarray(y).ravel()[:1])


def as_places(y: np.ndarray) -> tuple[list[Any], np.ndarray]:
    """The distinct labels in order, and each row's place among them, or None if it has none."""
    cells = _column(y).to_pylist()
    labels = sorted(set(cells) - {None, ""})
    place_of = {label: place for place, label in enumerate(labels)}
    return labels, np.array([place_of.get(cell) for cell in cells], object)


def one_for_each_row(given: Any, rows: int, name: str) -> np.ndarray:
    cells = np.asarray(given)
    if cells.shape not in ((rows,), (rows, 1)):
        raise ValueError(f"X has {counted(rows, 'row')}, but {name} has shape {cells.shape}.")
    return cells.ravel()


def _column(cells: np.ndarray) -> pa.Array:
    """Cells of mixed types become text, which is then read like a file's."""
    try:
        return pa.array(cells, from_pandas=True)
    except pa.ArrowException:
        return pa.array([None if cell is None else str(cell) for cell in cells], pa.string())


def as_list(given: Any) -> list[Any]:
    """One name or number may stand for a list of them."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
