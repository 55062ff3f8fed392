"""The forward pass of a linear model, s = W x + b, and what is read from it.

Vector code adds in another order than a textbook would. That matters only next to zero, but there
it decides an update, and data with few decimals has many ties. So a score that is small beside
`size`, the largest sum of terms met so far, is added up again term by term. A caller starts `size`
at zero and passes on what is returned. It turns infinite at the first score that is not finite.
"""

import numpy as np

from rosenblatt.rules.compiled import compiled_briefly, compiled_in_place, inlined
from rosenblatt.rules.rows import Floats, Integers, Rows, dots, entry, fetch_weights, span
from rosenblatt.rules.simd import (
    between,
    equal,
    larger,
    largest,
    load,
    load_over,
    lowest_bit,
    spread,
    width,
)


@inlined
def _doubt(s: Floats) -> float:
    """64 roundings of the scores' type."""
    return 2.0**-46 if width(s) == 8 else 2.0**-17


@inlined
def settle(X: Rows, i: int, W: Floats, b: Floats, s: Floats, k: int, size: float) -> float:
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
    if len(s) < 8:
        return len(s)
    for first in range(0, len(s), 64):
        clear, mine = 0, np.int64(own >> 6 == first >> 6) << (own & 63)
        for k in range(first, min(first + 64, len(s)), n):
            scores = load(s, k, len(s) - k) + load_over(b, k, len(s) - k, spread(s, 0))
            above = between(spread(s, small), scores, spread(s, size)) << (k - first)
            below = between(spread(s, -size), scores, spread(s, -small)) << (k - first)
            clear |= above & mine | below & ~mine
        unclear = ~clear if len(s) - first >= 64 else ~clear & ((1 << (len(s) - first)) - 1)
        while unclear:
            found[count] = first + lowest_bit(unclear)
            unclear &= unclear - 1
            count += 1
    return count


@inlined
def winner(s: Floats, first: int, rules: int) -> int:
    """The class that the scores s[first : first + rules] choose. One rule decides two classes."""
    if rules == 1:
        return np.intp(s[first] > 0)  # type: ignore[return-value]
    tops = nothing = spread(s, -np.inf)
    for k in range(0, rules, width(s)):
        tops = larger(load_over(s, first + k, rules - k, nothing), tops)
    best, top = rules - 1, spread(s, largest(tops))
    for k in range(0, rules, width(s)):
        at_top = equal(load_over(s, first + k, rules - k, nothing), top)
        best = min(best, k + lowest_bit(at_top) + rules * (at_top == 0))
    return best


@inlined
def _finish(X: Rows, i: int, W: Floats, b: Floats, s: Floats, size: float, many: bool) -> float:
    """s ← s + b, for a prediction. Among `many` classes a score's sign plays no part."""
    if not many:
        for k in range(len(s)):
            size = settle(X, i, W, b, s, k, size)
        return size
    finite = True
    for k in range(len(s)):
        s[k] += b[k]
        finite &= abs(s[k]) < np.inf
    return size if finite else np.inf


@compiled_in_place
def multiply(X: Rows, W: Floats, S: Floats) -> None:
    """S ← X Wᵀ."""
    for i in range(len(S)):
        fetch_weights(X, i + 2, W)
        dots(X, i, W, S[i])


@compiled_in_place
def decide(X: Rows, W: Floats, b: Floats, S: Floats, classes: Integers) -> bool:
    """S ← S + b, where S is X Wᵀ. False if a score is not finite.

    W stacks one model for each row of `classes`, which gets that model's choices if it has room.
    """
    size, rules = 0.0, len(W) // len(classes)
    for i in range(len(S)):
        size = _finish(X, i, W, b, S[i], size, rules > 1)
    for i in range(classes.shape[1]):
        for model in range(len(classes)):
            classes[model, i] = winner(S[i], model * rules, rules)
    return size < np.inf


@compiled_briefly
def forward_one(W: Floats, b: Floats, s: Floats, x: Floats) -> int:
    """The class of one row, or −1 if it does not fit the weights or its score is not finite."""
    if len(x) != W.shape[1]:
        return -1
    X = x[None, :]
    dots(X, 0, W, s)
    return winner(s, 0, len(W)) if _finish(X, 0, W, b, s, 0.0, len(W) > 1) < np.inf else -1
