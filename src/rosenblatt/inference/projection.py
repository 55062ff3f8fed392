"""Fit a program from many starts, by descent with variable projection (Golub and Pereyra, 1973).

In a·exp(−k·t) + b, the best a and b for any k follow from linear least squares. So they are solved
for at each step, and the descent has only k to find.

`limits` has three lines: each parameter's lowest value, its highest, and 0 if it is solved for.
"""

from typing import Any

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import compiled_in_place, inlined
from rosenblatt.inference.backpropagation import linearise
from rosenblatt.inference.marquardt import BLOCK, add_products, descent, solve

LOW, HIGH, DAMPED = range(3)
_HELD = 1e200  # A damping under which a parameter does not move.
_SOLVED = 1e-9  # Of the squared error. A smaller gain is not worth another pass over the rows.


def fit_each(
    code: Integers, starts: Floats, limits: Floats, data: Floats, steps: int, tolerance: float
) -> Floats:
    """Improve each row of `starts` in place, and return its squared error.

    With no `steps`, only the linear parameters are solved for, and the error is a little rough.
    """
    P, nodes, width = limits.shape[1], len(code), min(BLOCK, data.shape[1])
    V, G, J = np.empty((nodes, width)), np.empty((nodes, width)), np.empty((P + 1, width))
    grams, moves = np.empty((4, P + 1, P + 1)), np.empty((2, P))
    trial, errors = np.empty((1, starts.shape[1])), np.empty(len(starts))
    model = code, limits, data, V, G, J, grams[3], moves[1], steps > 0
    _descend_from_each(model, starts, steps, tolerance, grams, trial, moves[0], errors)
    return errors


@compiled_in_place
def _descend_from_each(
    model: Any, starts: Floats, steps: int, tolerance: float, grams: Floats, trial: Floats,
    move: Floats, errors: Floats,
) -> None:  # fmt: skip
    limits, P = model[1], len(move)
    for s in range(len(starts)):
        _descend(
            model, starts[s : s + 1], limits[DAMPED], steps, tolerance, 0.0, grams[0],
            trial, grams[1], grams[2], move,
        )  # fmt: skip
        errors[s] = grams[0, P, P] if grams[0, P, P] < np.inf else np.inf


@inlined
def _measure(model: Any, theta: Floats, gram: Floats) -> None:
    code, limits, data, V, G, J, cholesky, move, needs_slopes = model
    P = len(move)
    for turn in range(2):
        for first in range(0, data.shape[1], BLOCK):
            rows = min(BLOCK, data.shape[1] - first)
            linearise(code, theta[0], data, first, rows, V, G, J)
            add_products(J, rows, first > 0, gram)
        _hold_at_limits(theta[0], limits, gram)
        if turn == 1:
            return
        gain = _solve_linear(gram, limits[DAMPED], cholesky, move)
        if not _SOLVED * gram[P, P] < gain < np.inf:
            return
        is_within = _clipped_step(theta, move, limits, theta)
        if is_within and not needs_slopes and gram[P, P] - gain > _SOLVED * gram[P, P]:
            gram[P, P] -= gain
            return


@inlined
def _solve_linear(gram: Floats, damped: Floats, cholesky: Floats, move: Floats) -> float:
    """The best move of the linear parameters alone, and its gain."""
    for p in range(len(move)):
        if damped[p] and not gram[p, p] < 1e100:  # Too steep to be held by damping.
            return 0.0
    gain = solve(gram, _HELD, damped, cholesky, move)
    for p in range(len(move)):
        move[p] = 0.0 if damped[p] else move[p]
    return gain


@inlined
def _hold_at_limits(theta: Floats, limits: Floats, gram: Floats) -> None:
    """A parameter that the error pushes against its limit has no slope."""
    P = len(gram) - 1
    for p in range(P):
        push = -gram[P, p]
        if (theta[p] <= limits[LOW, p] and push < 0) or (theta[p] >= limits[HIGH, p] and push > 0):
            for q in range(P + 1):
                gram[p, q] = gram[q, p] = 0.0


@inlined
def _clipped_step(theta: Floats, move: Floats, limits: Floats, trial: Floats) -> bool:
    is_within = True
    for p in range(len(move)):
        value = theta[0, p] + move[p]
        trial[0, p] = min(max(value, limits[LOW, p]), limits[HIGH, p])
        is_within &= trial[0, p] == value
    return is_within


@inlined
def _step(model: Any, theta: Floats, move: Floats, trial: Floats) -> bool:
    _clipped_step(theta, move, model[1], trial)
    return True


_descend = inlined(descent(_measure, _step))
