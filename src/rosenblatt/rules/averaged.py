"""The averaged perceptron with a margin, on standardised rows z. At step t, with scores s = V z,
the row's own class y, and its best rival r:

    if s[y] − s[r] < margin:    V[y] ← V[y] + z,    V[r] ← V[r] − z

The model is the mean of V over all steps. That is V − U / t, where U gets each update times the
number of steps before it (Daumé, 2006). Two classes keep one row, V[1] − V[0].
"""

from typing import TypeAlias

import numpy as np

from rosenblatt.rules.compiled import compiled_briefly, compiled_exactly, compiled_in_place, inlined
from rosenblatt.rules.elementary import exp, log
from rosenblatt.rules.random import shuffle
from rosenblatt.rules.rows import Floats, Integers, Rows, add, dots, entry, look_ahead, span
from rosenblatt.rules.scaling import COUNT, LARGEST, blank_row, standardise, tally
from rosenblatt.rules.scores import winner

SOFTNESS = 0.2  # Of the margin.


@inlined
def step(
    Z: Rows, y: int, weight: float, V: Floats, U: Floats, t: int, margin: float, s: Floats
) -> None:
    """Learn from the row in Z, leaving its scores in s."""
    dots(Z, 0, V, s)
    if len(V) == 1:
        own, rival, sign = 0, 0, 2.0 * y - 1
        lead = sign * s[0]
    else:
        own, sign, score = y, 1.0, s[y]
        s[y] = -np.inf
        rival = winner(s)
        s[y], lead = score, score - s[rival]
    if lead < margin:
        for k, change in ((own, sign * weight), (rival, -weight)):
            add(Z, 0, V, k, change)
            add(Z, 0, U, k, change * t)
            if len(V) == 1:
                break


# V and U, (rules, columns + 1) with the intercept last; centre and gain, (columns,); the moments.
State: TypeAlias = tuple[Floats, Floats, Floats, Floats, Floats]


@compiled_exactly
def epoch(
    X: Rows, label: Integers, weight: Floats, state: State, t: int, margin: float, bias: float,
    key: int,
) -> None:  # fmt: skip
    """One pass in the order that belongs to `key`, or as the rows stand if it is negative."""
    V, U, centre, gain, _ = state
    Z, s, order = blank_row(X, centre, bias), np.empty(len(V)), np.empty(len(label), np.uint32)
    for place in range(len(order)):
        order[place] = place
    if key >= 0:
        shuffle(order, key)
    for place in range(len(order)):
        i = np.intp(order[place])
        look_ahead(X, label, order, place, V)
        standardise(X, i, centre, gain, Z)
        step(Z, label[i], weight[i] if len(weight) else 1.0, V, U, t + place, margin, s)


@compiled_exactly
def pull(
    X: Rows, label: Integers, weight: Floats, state: State, margin: float, bias: float
) -> float:
    """Add to U the updates that the rows would make to V, were it held still. Return their loss.

    The rule's sharp tests are softened: each rival pulls by its share of a softmax over how far
    it comes into the margin. The updates are then minus the slope of a smooth loss.
    """
    V, U, centre, gain, _ = state
    Z, s, loss = blank_row(X, centre, bias), np.empty(max(len(V), 2)), 0.0
    softness, hidden = SOFTNESS * margin, len(s) - len(V)
    for i in range(len(label)):
        y, w = label[i], weight[i] if len(weight) else 1.0
        standardise(X, i, centre, gain, Z)
        s[0] = 0.0
        dots(Z, 0, V, s[hidden:])
        s[y] -= margin
        own, top, total = s[y], s[y], 0.0
        for k in range(len(s)):
            top = max(top, s[k])
        for k in range(len(s)):
            s[k] = exp((s[k] - top) / softness)
            total += s[k]
        loss += w * (top - own + softness * log(total))
        for k in range(hidden, len(s)):
            change = (k == y) - s[k] / total
            if abs(change) > 1e-7:
                add(Z, 0, U, k - hidden, w * change)
    return loss


@compiled_exactly
def stream(
    X: Rows, label: Integers, weight: Floats, state: State, t: int, margin: float, bias: float,
    unseen: Floats,
) -> None:  # fmt: skip
    """Learn from new rows in their order, and add them to the moments.

    `unseen` gets each row's averaged scores from before it was learnt, unless it is empty.
    """
    Z, s, u = blank_row(X, state[2], bias), np.empty(len(state[0])), np.empty(len(state[0]))
    for i in range(len(label)):
        w = weight[i] if len(weight) else 1.0
        _meet(X, i, label[i], w, state, t + i, margin, Z, s, u, unseen, i if len(unseen) else -1)


@compiled_briefly
def stream_one(
    state: State, margin: float, factor: float, offsets: Floats, W: Floats, b: Floats,
    counts: Floats, unseen: Floats, room: Floats, x: Floats, y: int, t: int, place: int,
) -> bool:  # fmt: skip
    """`stream` one row, count it and `read_out`. False, and no change, if it is not fit to learn.

    `room` holds a blank row, and then two sets of scores.
    """
    (rules, d), fit = W.shape, len(x) == W.shape[1]
    for value in x:
        fit &= abs(value) < LARGEST
    if fit:
        Z, s, u = room[: d + 1][None, :], room[d + 1 : d + 1 + rules], room[d + 1 + rules :]
        _meet(x[None, :], 0, y, 1.0, state, t, margin, Z, s, u, unseen, place)
        read_out(state, t + 1, factor, offsets, W, b)
        counts[y] += 1
    return fit


@inlined
def _meet(
    X: Rows, i: int, y: int, weight: float, state: State, t: int, margin: float,
    Z: Rows, s: Floats, u: Floats, unseen: Floats, place: int,
) -> None:  # fmt: skip
    """Learn from a new row. Its earlier scores go to `unseen[place]`, unless that is below zero."""
    V, U, centre, gain, moments = state
    for at in span(X, i):
        j, x = entry(X, i, at)
        if x and not moments[COUNT, j]:  # A new column need not wait for the next scaling.
            gain[j] = 1 / abs(x)
    tally(X, i, moments)
    standardise(X, i, centre, gain, Z)
    if place >= 0:
        dots(Z, 0, U, u)
    step(Z, y, weight, V, U, t, margin, s)
    if place >= 0:
        for k in range(len(V)):
            unseen[place, k] = s[k] - u[k] / max(t, 1)


@compiled_in_place
def read_out(state: State, t: int, factor: float, offsets: Floats, W: Floats, b: Floats) -> None:
    """Write the mean of V, times `factor` and plus `offsets`, as weights on the raw columns."""
    V, U, centre, gain, _ = state
    d, per_step = len(centre), 1 / t
    for k in range(len(V)):
        intercept = factor * (V[k, d] - U[k, d] * per_step) + offsets[k]
        for j in range(d):
            W[k, j] = factor * (V[k, j] - U[k, j] * per_step) * gain[j]
        for j in range(d):
            intercept -= W[k, j] * centre[j]
        b[k] = intercept
