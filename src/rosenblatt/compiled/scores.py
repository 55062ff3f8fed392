"""The forward pass of a linear model, s = W x + b, and what is read from it.

Vector code adds in another order than a textbook would. That matters only next to zero, but there
it decides an update, and data with few decimals has many ties. So a score that is small beside
`size`, the largest sum of terms met so far, is added up again term by term. A caller starts `size`
at zero and passes on what is returned. It turns infinite at the first score that is not finite.
"""

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import compiled_briefly, compiled_in_place, inlined
from rosenblatt.compiled.linear import dots, fetch_weights
from rosenblatt.compiled.rows import Row, Rows, entry, span, unpacked
from rosenblatt.compiled.vectors import between, broadcast, load, load_over, lowest_bit, width


@inlined
def _doubt(s: Floats) -> float:
    """64 roundings of the scores' type."""
    return 2.0**-46 if width(s) == 8 else 2.0**-17


@inlined
def add_intercept(X: Rows, i: int, W: Floats, b: Floats, s: Floats, k: int, size: float) -> float:
    """s[k] ← s[k] + b[k], with the sign that adding the terms one by one would give."""
    s[k] += b[k]
    if _doubt(s) * size < abs(s[k]) <= size:
        return size
    in_order, terms = 0.0, abs(b[k])
    for at in span(X, i):
        j, x = entry(X, i, at)
        in_order += W[k, j] * x
        terms += abs(W[k, j] * x)
    if not abs(s[k]) + terms < np.inf:
        return np.inf
    if abs(s[k]) <= _doubt(s) * terms:
        s[k] = W.dtype.type(in_order) + b[k]
    return max(size, 2 * terms)


@inlined
def suspects(s: Floats, b: Floats, own: int, size: float, found: Integers) -> int:
    """List in `found` the rules that may be wrong, where s is W x. Return how many.

    Rule `own` should score above zero, and the others below. `found` starts as 0, 1, 2, …, and
    stays so for a few rules, which are quicker to look at than to sort out.
    """
    small, count, n = _doubt(s) * size, 0, width(s)
    if len(s) == 1:
        return 0 if small < (2 * (own == 0) - 1) * (s[0] + b[0]) < size else 1
    if len(s) < 8:
        return len(s)
    for first in range(0, len(s), 64):
        clear, mine = 0, np.int64(own >> 6 == first >> 6) << (own & 63)
        for k in range(first, min(first + 64, len(s)), n):
            scores = load(s, k, len(s) - k) + load_over(b, k, len(s) - k, broadcast(s, 0))
            above = between(broadcast(s, small), scores, broadcast(s, size)) << (k - first)
            below = between(broadcast(s, -size), scores, broadcast(s, -small)) << (k - first)
            clear |= above & mine | below & ~mine
        unclear = ~clear if len(s) - first >= 64 else ~clear & ((1 << (len(s) - first)) - 1)
        while unclear:
            found[count] = first + lowest_bit(unclear)
            unclear &= unclear - 1
            count += 1
    return count


@inlined
def winner(s: Floats) -> int:
    """The place of the first largest score."""
    best, top = 0, s[0]
    for k in range(1, len(s)):
        best = k if s[k] > top else best
        top = max(top, s[k])
    return best


@compiled_briefly
def forward_one(W: Floats, b: Floats, s: Floats, row: Row) -> int:
    """The class of one row, or −1 if it does not fit the weights or a score is not finite."""
    x = unpacked(row, W)
    if len(x) != W.shape[1]:
        return -1
    X, finite = x[None, :], True
    dots(X, 0, W, s)
    if len(s) == 1:
        return -1 if add_intercept(X, 0, W, b, s, 0, 0.0) == np.inf else int(s[0] > 0)
    for k in range(len(s)):
        s[k] += b[k]
        finite &= abs(s[k]) < np.inf
    return winner(s) if finite else -1


@compiled_in_place
def multiply(X: Rows, W: Floats, s: Floats, S: Floats) -> None:
    """S ← W Xᵀ."""
    for i in range(X.shape[0]):
        fetch_weights(X, i + 2, W)
        dots(X, i, W, s)
        for k in range(len(s)):
            S[k, i] = s[k]


@compiled_in_place
def finish(X: Rows, W: Floats, b: Floats, S: Floats, signed: bool) -> bool:
    """S ← S + b, where S is W Xᵀ, settled if it is `signed`. False if a score is not finite."""
    size, finite = 0.0, True
    for k in range(len(S)):
        if signed:
            for i in range(S.shape[1]):
                size = add_intercept(X, i, W, b, S[:, i], k, size)
        else:
            scores, intercept = S[k], b[k]
            for i in range(len(scores)):
                scores[i] += intercept
                finite &= abs(scores[i]) < np.inf
    return finite and size < np.inf


@compiled_in_place
def winners(S: Floats, classes: Integers) -> None:
    """Each model's `winner` for each row. S is (models, rules, rows), and is spoilt.

    `classes` starts at zero.
    """
    for model in range(len(S)):
        top, best = S[model, 0], classes[model]
        for k in range(1, S.shape[1]):
            scores = S[model, k]
            for i in range(len(top)):
                best[i] = max(best[i], k * (scores[i] > top[i]))
                top[i] = max(top[i], scores[i])
