"""The averaged perceptron with a smooth update, on standardised rows z. At each step, with the
row's own class y:

    p = softmax(A z),    V[k] ← V[k] + ([k = y] − p[k]) · η ⊙ z

Rosenblatt's rule takes a whole step for a mistake and none otherwise. Here the step is the error in
the probability, which is minus the slope of the log-loss. So the scores are log-odds.

The model is the mean of V over all steps. That is V − U / t, where U gets each update times the
number of steps before it (Daumé, 2006). A is mostly that mean: V jumps about, and errors measured
on V would inflate the odds (Defazio and others, 2024). Two classes keep one row, V[1] − V[0].
"""

from typing import Any

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.compiled.decorators import inlined
from rosenblatt.compiled.elementary import absolute, if_below, rough_exp
from rosenblatt.compiled.linear import add_outer, dots
from rosenblatt.compiled.random import GOLDEN, bits, scrambled
from rosenblatt.compiled.rows import Rows
from rosenblatt.compiled.vectors import broadcast, fused, load, load_over, store, total, width

MEAN_SHARE = 0.9  # Of the mean in A. The rest is V, without which the mean would overshoot.
SMALL = 0.03  # Rounding an error this small adds little to the noise of the labels.


@inlined
def step(
    Z: Rows, y: int, weight: float, V: Floats, U: Floats, eta: Floats, t: int, s: Floats, u: Floats
) -> float:
    """Learn from the row in Z, and return its squared error. s and u are room for scores."""
    dots(Z, 0, V, s)
    dots(Z, 0, U, u)
    back = MEAN_SHARE / max(t, 1)
    if len(s) == 1:
        s[0] -= back * u[0]
    else:
        for k in range(0, len(s), width(s)):
            store(s, k, len(s) - k, fused(load(u, k, len(s) - k), -back, load(s, k, len(s) - k)))
    _, squared_error = errors(s, y, weight)
    _round_at_random(s, t)
    add_outer(Z, eta, s, V, U, t)
    return squared_error


@inlined
def errors(s: Floats, y: int, weight: float) -> tuple[float, float]:
    """Turn the scores into weight · ([k = y] − p[k]). Return p[y], and weight · Σ error²."""
    if len(s) == 1:
        sign = 2.0 * y - 1
        odds = rough_exp(sign * s[0])
        wrong = 1 / (1 + odds)
        s[0] = weight * sign * wrong
        return odds * wrong, 2 * weight * wrong * wrong
    n, own, nothing = width(s), s[y], broadcast(s, -np.inf)
    sums = squares = broadcast(s, 0)
    for k in range(0, len(s), n):
        odds = rough_exp(load_over(s, k, len(s) - k, nothing) + -own)  # Against the own class.
        sums, squares = sums + odds, fused(odds, odds, squares)
        store(s, k, len(s) - k, odds)
    right = 1 / total(sums)
    for k in range(0, len(s), n):
        store(s, k, len(s) - k, load(s, k, len(s) - k) * (-weight * right))
    s[y] += weight
    return right, weight * (1 - 2 * right + total(squares) * right * right)


@inlined
def _round_at_random(s: Floats, t: int) -> None:
    """Make each small error 0 or ±SMALL, and keep its mean. Most classes then need no update."""
    cut = SMALL * abs(scrambled(GOLDEN, bits(0, t)))
    if len(s) == 1:
        s[0] = _rounded(s[0], cut)
    else:
        for k in range(0, len(s), width(s)):
            store(s, k, len(s) - k, _rounded(load(s, k, len(s) - k), cut))


@inlined
def _rounded(error: Any, cut: float) -> Any:
    small = if_below(cut, absolute(error), if_below(error, 0.0, -SMALL, SMALL), 0.0)
    return if_below(absolute(error), SMALL, small, error)
