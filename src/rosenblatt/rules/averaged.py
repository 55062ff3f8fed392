"""The averaged perceptron with a smooth update, on standardised rows z. At each step, with the
row's own class y:

    p = softmax(A z),    V[k] ← V[k] + ([k = y] − p[k]) · η ⊙ z

Rosenblatt's rule takes a whole step for a mistake and none otherwise. Here the step is the error in
the probability, which is minus the slope of the log-loss. So the scores are log-odds.

The model is the mean of V over all steps. That is V − U / t, where U gets each update times the
number of steps before it (Daumé, 2006). A is mostly that mean: V jumps about, and errors measured
on V would inflate the odds (Defazio and others, 2024). Two classes keep one row, V[1] − V[0].
"""

from typing import Any, TypeAlias

import numpy as np

from rosenblatt.compiled.decorators import (
    compiled_briefly,
    compiled_exactly,
    compiled_in_place,
    inlined,
)
from rosenblatt.compiled.elementary import if_below, log, rough_exp, size
from rosenblatt.compiled.random import GOLDEN, bits, scrambled, shuffle
from rosenblatt.compiled.vectors import fused, load, load_over, spread, store, total, width
from rosenblatt.rules.evidence import ERROR, tally_class
from rosenblatt.rules.rows import (
    Floats,
    Integers,
    Rows,
    add_outer,
    dots,
    entry,
    fetch_weights,
    look_ahead,
    span,
)
from rosenblatt.rules.scaling import COUNT, LARGEST, blank_row, standardise, tally

MEAN_SHARE = 0.9  # Of the mean in A. The rest is V, without which the mean would overshoot.
SMALL = 0.03  # Rounding an error this small adds little to the noise of the labels.

# V and U, (rules, columns + 1) with the intercept last; η, (columns + 1,); centre and gain,
# (columns,).
State: TypeAlias = tuple[Floats, Floats, Floats, Floats, Floats]
# What a stream has held so far: the columns' moments, and the sums and totals of `tally_class`.
Tallies: TypeAlias = tuple[Floats, Floats, Floats]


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
    n, own, nothing = width(s), s[y], spread(s, -np.inf)
    sums = squares = spread(s, 0)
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
    small = if_below(cut, size(error), if_below(error, 0.0, -SMALL, SMALL), 0.0)
    return if_below(size(error), SMALL, small, error)


@compiled_exactly
def epoch(
    X: Rows, label: Integers, weight: Floats, state: State, t: int, bias: float, key: int
) -> float:
    """One pass in the order that belongs to `key`, or as the rows stand if it is negative.

    Returns the sum of the rows' squared errors.
    """
    V, U, eta, centre, gain = state
    Z, order = blank_row(X, centre, bias), np.empty(len(label), np.uint32)
    s, u, error = np.empty(len(V)), np.empty(len(V)), 0.0
    eta_row, gain_row = eta[None, :], gain[None, :]
    for place in range(len(order)):
        order[place] = place
    if key >= 0:
        shuffle(order, key)
    for place in range(len(order)):
        i = np.intp(order[place])
        look_ahead(X, label, order, place, V)
        soon = np.intp(order[min(place + 2, len(order) - 1)])
        fetch_weights(X, soon, U)
        fetch_weights(X, soon, eta_row)
        fetch_weights(X, soon, gain_row)
        standardise(X, i, centre, gain, Z)
        error += step(Z, label[i], weight[i] if len(weight) else 1.0, V, U, eta, t + place, s, u)
    return error


@compiled_in_place
def shrink(state: State, t: int, penalty: float) -> None:
    """The step for a penalty of `penalty` · ‖A‖² / 2, from which the intercept is free."""
    V, U, eta, centre, _ = state
    back = MEAN_SHARE / t
    for j in range(len(centre)):
        for k in range(len(V)):
            change = -eta[j] * penalty * (V[k, j] - back * U[k, j])
            V[k, j] += change
            U[k, j] += change * t


@compiled_exactly
def pull(
    X: Rows, label: Integers, weight: Floats, state: State, bias: float
) -> tuple[float, float]:
    """Add to U the updates that the rows would make to V, were it held still.

    Returns the sums of their log-losses and of their squared errors.
    """
    V, U, eta, centre, gain = state
    Z, s, loss, error = blank_row(X, centre, bias), np.empty(len(V)), 0.0, 0.0
    for i in range(len(label)):
        w = weight[i] if len(weight) else 1.0
        standardise(X, i, centre, gain, Z)
        dots(Z, 0, V, s)
        own, squared_error = errors(s, label[i], w)
        add_outer(Z, eta, s, U, U, 0)
        loss -= w * log(own)
        error += squared_error
    return loss, error


@compiled_exactly
def stream(
    X: Rows, label: Integers, weight: Floats, state: State, tallies: Tallies, t: int, bias: float,
    first_step: float,
) -> None:  # fmt: skip
    """Learn from new rows in their order, and add them to the tallies."""
    Z, s, u = blank_row(X, state[3], bias), np.empty(len(state[0])), np.empty(len(state[0]))
    for i in range(len(label)):
        w = weight[i] if len(weight) else 1.0
        _meet(X, i, label[i], w, state, tallies, t + i, first_step, Z, s, u)


@compiled_briefly
def stream_one(
    state: State, tallies: Tallies, first_step: float, W: Floats, b: Floats, counts: Floats,
    room: Floats, x: Floats, y: int, t: int,
) -> bool:  # fmt: skip
    """`stream` one row, count it and `read_out`. False, and no change, if it is not fit to learn.

    `room` holds a blank row, and then two sets of scores.
    """
    (rules, d), fit = W.shape, len(x) == W.shape[1]
    for value in x:
        fit &= abs(value) < LARGEST
    if fit:
        Z, s, u = room[: d + 1][None, :], room[d + 1 : d + 1 + rules], room[d + 1 + rules :]
        _meet(x[None, :], 0, y, 1.0, state, tallies, t, first_step, Z, s, u)
        read_out(state, t + 1, W, b)
        counts[y] += 1
    return fit


@inlined
def _meet(
    X: Rows, i: int, y: int, weight: float, state: State, tallies: Tallies, t: int,
    first_step: float, Z: Rows, s: Floats, u: Floats,
) -> None:  # fmt: skip
    """Learn from a new row. A new column gets the step `first_step` until the next scaling."""
    V, U, eta, centre, gain = state
    moments, sums, totals = tallies
    for at in span(X, i):
        j, x = entry(X, i, at)
        if x and not moments[COUNT, j]:
            gain[j], eta[j] = 1 / abs(x), first_step
    tally(X, i, moments)
    tally_class(X, i, y, weight, sums, totals)
    standardise(X, i, centre, gain, Z)
    totals[ERROR, y] += step(Z, y, weight, V, U, eta, t, s, u)


@compiled_in_place
def read_out(state: State, t: int, W: Floats, b: Floats) -> None:
    """Write the mean of V as weights on the raw columns."""
    V, U, _, centre, gain = state
    d, per_step = len(centre), 1 / t
    for k in range(len(V)):
        intercept = V[k, d] - U[k, d] * per_step
        for j in range(d):
            W[k, j] = (V[k, j] - U[k, j] * per_step) * gain[j]
        for j in range(d):
            intercept -= W[k, j] * centre[j]
        b[k] = intercept
