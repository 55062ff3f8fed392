"""The averaged rule over many rows: in passes, in a stream, or summed for a cluster."""

from typing import TypeAlias

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import (
    compiled_briefly,
    compiled_exactly,
    compiled_in_place,
    inlined,
)
from rosenblatt.compiled.elementary import log
from rosenblatt.compiled.linear import add_outer, dots, fetch_weights, look_ahead
from rosenblatt.compiled.random import shuffle
from rosenblatt.compiled.rows import Row, Rows, entry, span, unpacked
from rosenblatt.compiled.scaling import COUNT, LARGEST, blank_row, standardise, tally
from rosenblatt.linear.averaged.rule import MEAN_SHARE, errors, step
from rosenblatt.linear.averaged.shrinkage import ERROR, tally_class

# V and U, (rules, columns + 1) with the intercept last; η, (columns + 1,); centre and gain,
# (columns,).
State: TypeAlias = tuple[Floats, Floats, Floats, Floats, Floats]
# What a stream has held so far: the columns' moments, and the sums and totals of `tally_class`.
Tallies: TypeAlias = tuple[Floats, Floats, Floats]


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
    room: Floats, row: Row, y: int, t: int,
) -> bool:  # fmt: skip
    """`stream` one row, count it and `read_out`. False, and no change, if it is not fit to learn.

    `room` holds a blank row, and then two sets of scores.
    """
    x = unpacked(row, W)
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
