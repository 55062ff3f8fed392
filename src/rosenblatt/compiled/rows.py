"""One way to read row i of X, so that each rule is written once for dense and sparse rows.

X is a C-ordered array or a `Sparse`:

    for at in span(X, i):
        j, x = entry(X, i, at)
"""

from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import by_layout, compiled_exactly, is_dense

UNWEIGHTED = np.empty(0)  # Stands for a weight of 1 on every row.


class Sparse(NamedTuple):
    """Compressed sparse rows. Unsigned positions spare Numba its test for a negative index."""

    values: Floats
    columns: NDArray[np.uint32]
    starts: NDArray[np.uint64]
    shape: tuple[int, int]


Rows: TypeAlias = Floats | Sparse
Row: TypeAlias = Floats | bytes


def part_of(X: Rows, rows: slice) -> Rows:
    """Some neighbouring rows, without a copy."""
    if isinstance(X, Sparse):
        starts = X.starts[rows.start : rows.stop + 1]
        return Sparse(X.values, X.columns, starts, (len(starts) - 1, X.shape[1]))
    return X[rows]


def entries(X: Rows) -> int:
    """The work of reading X, in dense cells. A sparse entry costs about eight."""
    return 8 * len(X.values) if isinstance(X, Sparse) else X.size


@by_layout
def span(X: Any, i: Any) -> Any:
    """The positions of the row's entries, for `entry`."""
    if is_dense(X):
        return lambda X, i: range(np.uint64(X.shape[1]))
    return lambda X, i: range(X.starts[i], X.starts[i + 1])


@by_layout
def entry(X: Any, i: Any, at: Any) -> Any:
    """The column and the value at a position."""
    if is_dense(X):
        return lambda X, i, at: (at, X[i, at])
    return lambda X, i, at: (X.columns[at], X.values[at])


@partial(by_layout, allocates=True)
def unpacked(x: Any, W: Any) -> Any:
    """A single row as an array, without a copy. It may come as the bytes of numbers like W's."""
    if is_dense(x):
        return lambda x, W: x
    return lambda x, W: np.frombuffer(x, W.dtype)


@compiled_exactly
def inspect(columns: Integers, starts: Integers) -> tuple[int, bool]:
    """The largest column in sparse rows, and whether every row's columns rise."""
    largest, falls = np.uint32(columns[0] if len(columns) else 0), 0
    for at in range(len(columns) - 1):
        largest = max(largest, columns[at + 1])
        falls += columns[at + 1] <= columns[at]
    for i in range(1, len(starts) - 1):
        first = np.intp(starts[i])
        if 0 < first < starts[i + 1]:
            falls -= columns[first] <= columns[first - 1]
    return int(largest), falls == 0
