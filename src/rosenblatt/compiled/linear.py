"""The arithmetic of a linear rule on row i of X, in vectors, for each way that the arrays can lie.

The weights W have shape (rules, columns) and X's type. They lie rule by rule (C order) or column by
column (Fortran order): with sparse rows, the second puts all the weights that one entry needs in
one cache line.

`look_ahead` and `fetch_weights` ask memory early for what a rule will need. They change no result.
"""

from typing import Any

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import by_layout, inlined, is_dense
from rosenblatt.compiled.rows import Rows, Sparse, entry, span
from rosenblatt.compiled.vectors import (
    aligned,
    broadcast,
    fused,
    load,
    prefetch,
    store,
    total,
    width,
)


def zero_weights(sparse: bool, rules: int, columns: int, dtype: Any) -> Floats:
    """W in the faster order. With many rules and few columns, a vector across them is fuller."""
    order = "F" if sparse or rules >= max(8, columns / 4) else "C"
    return aligned(rules * columns, dtype, np.zeros).reshape((rules, columns), order=order)


@by_layout
def dots(X: Any, i: Any, W: Any, s: Any) -> Any:
    """s ← W x."""

    def along_the_row(X: Floats, i: int, W: Floats, s: Floats) -> None:
        d, n = X.shape[1], width(W)
        whole, blocked = d - d % (4 * n), len(W) - len(W) % 4
        for k in range(0, blocked, 4):  # Four rules share each load from the row.
            a = b = c = e = broadcast(W, 0)
            j, w = 0, k * d
            while j < d:
                xs = load(X, i * d + j, d - j)
                prefetch(X, i * d + j + 32 * n)
                a = fused(xs, load(W, w + j, d - j), a)
                b = fused(xs, load(W, w + j + d, d - j), b)
                c = fused(xs, load(W, w + j + 2 * d, d - j), c)
                e = fused(xs, load(W, w + j + 3 * d, d - j), e)
                j += n
            s[k], s[k + 1], s[k + 2], s[k + 3] = total(a), total(b), total(c), total(e)
        for k in range(blocked, len(W)):
            x, w, a = i * d, k * d, broadcast(W, 0)
            if whole:
                # Four quarters at once: no sum waits for another, and memory sends four streams.
                b, c, e, q = a, a, a, whole // 4
                for j in range(0, q, n):
                    a = fused(load(X, x + j, n), load(W, w + j, n), a)
                    b = fused(load(X, x + j + q, n), load(W, w + j + q, n), b)
                    c = fused(load(X, x + j + 2 * q, n), load(W, w + j + 2 * q, n), c)
                    e = fused(load(X, x + j + 3 * q, n), load(W, w + j + 3 * q, n), e)
                a = (a + b) + (c + e)
            j = whole
            while j < d:
                a = fused(load(X, x + j, d - j), load(W, w + j, d - j), a)
                j += n
            s[k] = total(a)

    def across_the_rules(X: Rows, i: int, W: Floats, s: Floats) -> None:
        rules, n, k = len(W), width(W), 0
        while rules - k > 2 * n:
            a = b = c = e = broadcast(W, 0)
            for at in span(X, i):
                j, x = entry(X, i, at)
                w, xs = np.intp(j) * rules + k, broadcast(W, x)
                a, b = fused(xs, load(W, w, n), a), fused(xs, load(W, w + n, n), b)
                c = fused(xs, load(W, w + 2 * n, rules - k - 2 * n), c)
                e = fused(xs, load(W, w + 3 * n, rules - k - 3 * n), e)
            for sums in (a, b, c, e):
                store(s, k, rules - k, sums)
                k += n
        while k < rules:
            a = b = c = broadcast(W, 0)
            for at in span(X, i):  # Three sums take turns, so that none waits for the last.
                j, x = entry(X, i, at)
                a, b, c = (
                    b,
                    c,
                    fused(broadcast(W, x), load(W, np.intp(j) * rules + k, rules - k), a),
                )
            store(s, k, rules - k, a + b + c)
            k += n

    def entry_by_entry(X: Rows, i: int, W: Floats, s: Floats) -> None:
        for k in range(len(W)):
            a = b = W.dtype.type(0)
            for at in span(X, i):
                j, x = entry(X, i, at)
                a, b = b, a + W[k, j] * x
            s[k] = a + b

    if W.layout == "F":
        return across_the_rules
    return along_the_row if _in_rows(X, W) else entry_by_entry


@by_layout
def add(X: Any, i: Any, W: Any, k: Any, step: Any) -> Any:
    """W[k] ← W[k] + step · x, rounding the product and then the sum in any layout."""

    def along_the_row(X: Floats, i: int, W: Floats, k: int, step: float) -> None:
        d, n = X.shape[1], width(W)
        x, w, steps, j = i * d, k * d, broadcast(W, step), 0
        while j + n <= d:
            store(W, w + j, n, load(W, w + j, n) + steps * load(X, x + j, n))
            j += n
        if j < d:
            store(W, w + j, d - j, load(W, w + j, d - j) + steps * load(X, x + j, d - j))

    def entry_by_entry(X: Rows, i: int, W: Floats, k: int, step: float) -> None:
        for at in span(X, i):
            j, x = entry(X, i, at)
            W[k, j] += W.dtype.type(step) * x

    return along_the_row if _in_rows(X, W) else entry_by_entry


@by_layout
def add_outer(Z: Any, eta: Any, c: Any, V: Any, U: Any, t: Any) -> Any:
    """V[k] ← V[k] + c[k] · eta ⊙ z, where z is the one row of Z. U gets t times as much."""

    def along_the_row(Z: Floats, eta: Floats, c: Floats, V: Floats, U: Floats, t: int) -> None:
        d, n, times = Z.shape[1], width(V), broadcast(V, t)
        for k in range(len(V)):
            if c[k]:
                each, w, j = broadcast(V, c[k]), k * d, 0
                while j + n <= d:
                    _add_both(V, U, w + j, n, load(Z, j, n) * load(eta, j, n) * each, times)
                    j += n
                left = d - j
                if left:
                    _add_both(
                        V, U, w + j, left, load(Z, j, left) * load(eta, j, left) * each, times
                    )

    def across_the_rules(Z: Rows, eta: Floats, c: Floats, V: Floats, U: Floats, t: int) -> None:
        rules, n, times = len(V), width(V), broadcast(V, t)
        for k in range(0, rules, n):
            each = load(c, k, rules - k)
            if total(each * each):
                for at in span(Z, 0):
                    j, z = entry(Z, 0, at)
                    change = broadcast(V, z * eta[j]) * each
                    _add_both(V, U, np.intp(j) * rules + k, rules - k, change, times)

    def entry_by_entry(Z: Rows, eta: Floats, c: Floats, V: Floats, U: Floats, t: int) -> None:
        for k in range(len(V)):
            if c[k]:
                for at in span(Z, 0):
                    j, z = entry(Z, 0, at)
                    change = z * eta[j] * c[k]
                    V[k, j] += change
                    U[k, j] = fused(change, float(t), U[k, j])

    if V.layout == U.layout == "F":
        return across_the_rules
    return along_the_row if _in_rows(Z, V) and U.layout == "C" else entry_by_entry


@inlined
def _add_both(V: Floats, U: Floats, at: Any, count: int, change: Any, times: Any) -> None:
    store(V, at, count, load(V, at, count) + change)
    store(U, at, count, fused(change, times, load(U, at, count)))


def _in_rows(X: Any, W: Any) -> bool:
    return is_dense(X) and X.layout == W.layout == "C"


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
