"""Ask memory early for the rows and weights that a rule will need. No result depends on it."""

from typing import Any

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import (
    by_layout,
    is_dense,
)
from rosenblatt.compiled.rows import Sparse, span
from rosenblatt.compiled.vectors import (
    prefetch,
    width,
)


@by_layout
def look_ahead(X: Any, label: Any, order: Any, t: Any, W: Any) -> Any:
    """Start to fetch what the visits after `order[t]` need: no processor can guess a shuffle."""

    def dense(X: Floats, label: Integers, order: Integers, t: int, W: Floats) -> None:
        d, n = X.shape[1], width(X)
        ahead = 48 if d <= 4 * n else 32 if d <= 8 * n else 16 if d <= 16 * n else 4
        i = np.intp(order[min(t + ahead, len(order) - 1)])
        prefetch(label, i)
        # A masked load waits for its whole vector. The processor follows a long row by itself.
        reach, j = min(d, 32 * n) + n, 0
        while j < reach:
            prefetch(X, i * d + j)
            j += n

    def sparse(X: Sparse, label: Integers, order: Integers, t: int, W: Floats) -> None:
        # Each stage finds its addresses in what the stage before it has fetched.
        last = len(order) - 1
        i = order[min(t + 16, last)]
        prefetch(X.starts, i)
        prefetch(label, i)
        i = order[min(t + 8, last)]
        start, end = np.intp(X.starts[i]), np.intp(X.starts[i + 1])
        for at in range(start, min(end, start + 256) + 7, 8):
            prefetch(X.values, at)
            prefetch(X.columns, at)
        fetch_weights(X, np.intp(order[min(t + 2, last)]), W)

    return dense if is_dense(X) else sparse


@by_layout
def fetch_weights(X: Any, i: Any, W: Any) -> Any:
    """Start to fetch the weights that a sparse row will need, if they outgrow the cache."""

    def sparse(X: Sparse, i: int, W: Floats) -> None:
        if W.nbytes > 1_500_000 and i < X.shape[0]:
            stride, k = W.strides[1] // W.itemsize, 0
            reach = 1 if stride == 1 else min(stride, 64) + width(W)
            while k < reach:
                for at in span(X, i):
                    prefetch(W, np.intp(X.columns[at]) * stride + k)
                k += width(W)

    return (lambda X, i, W: None) if is_dense(X) else sparse
