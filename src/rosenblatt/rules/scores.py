"""The forward pass of a linear model, s = W x + b, and what is read from it."""

from typing import Any

import numpy as np

from rosenblatt.rules.compiled import compiled_briefly, compiled_exactly, inlined
from rosenblatt.rules.rows import (
    Floats,
    Integers,
    Rows,
    by_layout,
    dots,
    entry,
    fetch_weights,
    span,
)


@inlined
def score(X: Rows, i: int, W: Floats, b: Floats, s: Floats, size: float) -> float:
    """s ← W x + b. `settle` explains `size`."""
    dots(X, i, W, s)
    return settle(X, i, W, b, s, size)


@by_layout
def settle(X: Any, i: Any, W: Any, b: Any, s: Any, size: Any) -> Any:
    """s ← s + b, where s is W x, with the sign that adding the terms one by one would give.

    Vector code adds in another order. That matters only next to zero, but there it decides an
    update, and data with few decimals has many ties. So a score that is small beside `size`, the
    largest sum of terms met so far, is added up again. Start `size` at zero and pass on what is
    returned. It turns infinite at the first score that is not finite.
    """
    doubt = 64 * float(np.finfo(str(W.dtype)).eps)

    def body(X: Rows, i: int, W: Floats, b: Floats, s: Floats, size: float) -> float:
        for k in range(len(W)):
            s[k] += b[k]
            if not doubt * size < abs(s[k]) <= size:
                in_order, terms = 0.0, abs(b[k])
                for at in span(X, i):
                    j, x = entry(X, i, at)
                    in_order += W[k, j] * x
                    terms += abs(W[k, j] * x)
                if not np.isfinite(s[k] + terms):
                    return np.inf
                if abs(s[k]) <= doubt * terms:
                    s[k] = W.dtype.type(in_order) + b[k]
                size = max(size, 2 * terms)
        return size

    return body


@inlined
def winner(s: Floats, first: int, rules: int) -> int:
    """The class that the scores s[first : first + rules] choose. One rule decides two classes."""
    if rules == 1:
        return np.intp(s[first] > 0)  # type: ignore[return-value]
    best, top = 0, s[first]
    for k in range(1, rules):
        best = k if s[first + k] > top else best
        top = max(top, s[first + k])
    return best


@inlined
def decide(X: Rows, i: int, W: Floats, b: Floats, s: Floats, size: float, many: bool) -> float:
    """`settle`, for a prediction. Among `many` classes a score's sign plays no part."""
    if not many:
        return settle(X, i, W, b, s, size)
    finite = True
    for k in range(len(W)):
        s[k] += b[k]
        finite &= abs(s[k]) < np.inf
    return size if finite else np.inf


@compiled_exactly
def forward(X: Rows, W: Floats, b: Floats, scores: Floats, classes: Integers, given: bool) -> bool:
    """Fill `scores`, and `classes` unless that is empty. False if a score is not finite.

    If W x is `given`, `scores` holds it already. Otherwise one row of `scores` can serve for all.
    """
    return _forward(X, W, b, scores, classes, given)


@inlined
def _forward(X: Rows, W: Floats, b: Floats, scores: Floats, classes: Integers, given: bool) -> bool:
    """Inlined code counts no references, which taking a row of `scores` would."""
    size = 0.0
    for i in range(X.shape[0]):
        s = scores[min(i, len(scores) - 1)]
        if not given:
            fetch_weights(X, i + 2, W)
            dots(X, i, W, s)
        size = decide(X, i, W, b, s, size, len(W) > 1)
        if size == np.inf:
            return False
        if len(classes):
            classes[i] = winner(s, 0, len(W))
    return True


@compiled_briefly
def forward_one(W: Floats, b: Floats, s: Floats, x: Floats) -> int:
    """The class of one row, or −1 if it does not fit the weights or its score is not finite."""
    if len(x) != W.shape[1]:
        return -1
    X = x[None, :]
    dots(X, 0, W, s)
    return winner(s, 0, len(W)) if decide(X, 0, W, b, s, 0.0, len(W) > 1) < np.inf else -1


@compiled_exactly
def count_errors(
    X: Rows, label: Integers, weight: Floats, W: Floats, b: Floats, errors: Floats
) -> None:
    """Count the errors of several models, stacked in W and b, in one visit to each row."""
    s, size, rules = np.empty(len(W), W.dtype), 0.0, len(W) // len(errors)
    for i in range(X.shape[0]):
        fetch_weights(X, i + 2, W)
        dots(X, i, W, s)
        size = decide(X, i, W, b, s, size, rules > 1)
        cost = weight[i] if len(weight) else 1.0
        for model in range(len(errors)):
            errors[model] += cost * (winner(s, model * rules, rules) != label[i])
