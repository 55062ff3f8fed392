"""Levenberg and Marquardt's descent for a network of product units. With residuals r and slopes J:

    θ ← θ − (J Jᵀ + λ diag(J Jᵀ))⁻¹ J r

λ falls after a step that does as predicted, and rises after one that fails (Nielsen, 1999).
"""

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.compiled.decorators import compiled, compiled_in_place, inlined
from rosenblatt.compiled.vectors import broadcast, fused, total
from rosenblatt.rules.product import (
    LANES,
    RESIDUAL,
    SUMS,
    Measured,
    Wiring,
    get,
    linearise,
    put,
    room,
)

BLOCK = 256  # Rows at a time, so that their slopes stay in the cache.
LARGEST_EXPONENT = 16.0
LONGEST_STEP = 1.0  # In any exponent.


def descend(
    data: Measured, theta: Floats, wiring: Wiring, steps: int, tolerance: float, floor: float
) -> tuple[Floats, Floats, int]:
    """Improve `theta` until a step would gain under `tolerance` of the squared error.

    Returns the new `theta`; the products of (J, r) with itself, whose last cell is that error; and
    the number of passes over the rows. It also stops once the error is under `floor`.
    """
    P, units = len(wiring.free), len(theta)
    # Allocating in compiled code would add a tenth to the time that it takes to compile.
    block, square = room(units + SUMS + P + 1, BLOCK), np.empty((3, P + 1, P + 1))
    T, sums, J = block[:units], block[units : units + SUMS], block[units + SUMS :]
    best, gram = theta.copy(), square[0]
    passes = _descend(
        data, best, wiring, steps, tolerance, floor, gram,
        theta.copy(), square[1], square[2], np.empty(P), T, sums, J,
    )  # fmt: skip
    return best, gram, passes


@compiled_in_place
def _descend(
    data: Measured, theta: Floats, wiring: Wiring, steps: int, tolerance: float, floor: float,
    gram: Floats, trial: Floats, tried: Floats, root: Floats, move: Floats,
    T: Floats, sums: Floats, J: Floats,
) -> int:  # fmt: skip
    P, damping, growth, promised, passes = len(move), 1e-6, 4.0, 0.0, 0
    while True:
        for first in range(0, len(data.target), BLOCK):
            rows = min(BLOCK, len(data.target) - first)
            linearise(data, first, rows, trial, wiring, T, sums, J)
            _add_products(J, sums, rows, first > 0, tried)
        passes += 1
        if passes == 1 or tried[P, P] < gram[P, P]:
            if passes > 1:
                surprise = 2 * (gram[P, P] - tried[P, P]) / promised - 1
                damping, growth = damping * max(0.1, 1 - surprise * surprise * surprise), 4.0
            _copy(trial, theta)
            _copy(tried, gram)
        else:
            damping, growth = max(damping * growth, 1e-12), 2 * growth
        if passes > steps or not floor < gram[P, P] < np.inf or damping > 1e6:
            return passes
        # Damping hides slow directions, so only an undamped step can show that all is done.
        if _solve(gram, 1e-14, root, move) < tolerance * gram[P, P]:
            return passes
        for _ in range(20):
            promised, sound = _solve(gram, damping, root, move), True
            for p in range(P):
                k, j = wiring.free[p, 0], wiring.free[p, 1]
                trial[k, j] = theta[k, j] + move[p]
                if j and not (abs(move[p]) < LONGEST_STEP and abs(trial[k, j]) < LARGEST_EXPONENT):
                    sound = False
            if sound and promised < np.inf:
                break
            damping = max(4 * damping, 1e-10)


@inlined
def _add_products(J: Floats, sums: Floats, rows: int, add: bool, gram: Floats) -> None:
    """The products of (J, r) with itself, four at a time so that each load of a row serves four."""
    for i in range(0, rows, LANES):
        put(J, len(gram) - 1, i, get(sums, RESIDUAL, i))
    for p in range(len(gram)):
        for q in range(0, p + 1, 4):
            r, s, t = min(q + 1, p), min(q + 2, p), min(q + 3, p)
            a = b = c = d = broadcast(J, 0.0)
            for i in range(0, rows, LANES):
                x = get(J, p, i)
                a, b = fused(x, get(J, q, i), a), fused(x, get(J, r, i), b)
                c, d = fused(x, get(J, s, i), c), fused(x, get(J, t, i), d)
            products = total(a), total(b), total(c), total(d)
            for at in range(q, t + 1):
                gram[p, at] = gram[at, p] = products[at - q] + (gram[p, at] if add else 0.0)


@compiled  # Its sums may be reordered, which makes them quick.
def _solve(gram: Floats, damping: float, root: Floats, move: Floats) -> float:
    """The damped step, by Cholesky's method, and the fall in error that it promises."""
    P = len(move)
    for p in range(P):
        for q in range(p + 1):
            rest = gram[p, q] if q < p else gram[p, p] * (1 + damping) + 1e-300
            for i in range(q):
                rest -= root[p, i] * root[q, i]
            if q == p and not rest > 0:
                return np.inf
            root[p, q] = rest / root[q, q] if q < p else np.sqrt(rest)
    for p in range(P):
        rest = -gram[P, p]
        for i in range(p):
            rest -= root[p, i] * move[i]
        move[p] = rest / root[p, p]
    promised = 0.0
    for p in range(P - 1, -1, -1):
        move[p] /= root[p, p]
        for i in range(p):
            move[i] -= root[p, i] * move[p]
        promised += move[p] * (damping * gram[p, p] * move[p] - gram[P, p])
    return promised


@inlined
def _copy(source: Floats, to: Floats) -> None:
    for i in range(source.shape[0]):
        for j in range(source.shape[1]):
            to[i, j] = source[i, j]
