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
    PaddedRows,
    Wiring,
    get,
    linearise,
    padded,
    put,
)

BLOCK = 256  # Rows at a time, so that their slopes stay in the cache.
LARGEST_EXPONENT = 16.0  # No law has a steeper power, and a much steeper one overflows.
LONGEST_STEP = 1.0  # In any exponent. The slopes say little about a power that is further away.
# λ starts small, since most descents start near their end. Beyond the largest, a step is nothing.
FIRST_DAMPING, LARGEST_DAMPING = 1e-6, 1e6
NO_DAMPING = 1e-14  # Just enough to solve with slopes that depend on each other.
# λ never stays below these after a step that failed, or after one that was too long to try.
DAMPING_AFTER_FAILURE, DAMPING_AFTER_LONG_STEP = 1e-12, 1e-10
RISE, FASTEST_FALL = 4.0, 0.1  # Factors on λ. The rise doubles with each failure in a row.
MOST_RISES = 20  # In search of one step. They take λ from its least to above 1.


def descend(
    data: PaddedRows, theta: Floats, wiring: Wiring, steps: int, tolerance: float, floor: float
) -> tuple[Floats, Floats, int]:
    """Improve `theta` until a step would gain under `tolerance` of the squared error.

    Returns the new `theta`; the Gram matrix of (J, r), whose last cell is that error; and the
    number of passes over the rows. It also stops once the error is under `floor`.
    """
    P, lines = len(wiring.free), len(theta)
    # Allocating in compiled code would add a tenth to the time that it takes to compile.
    block = padded(lines + SUMS + P + 1, BLOCK)
    T, sums, J = block[:lines], block[lines : lines + SUMS], block[lines + SUMS :]
    gram, trial_gram, cholesky = np.empty((3, P + 1, P + 1))
    best, trial, move = theta.copy(), theta.copy(), np.empty(P)
    passes = _descend(
        data, best, wiring, steps, tolerance, floor, gram,
        trial, trial_gram, cholesky, move, T, sums, J,
    )  # fmt: skip
    return best, gram, passes


@compiled_in_place
def _descend(
    data: PaddedRows, theta: Floats, wiring: Wiring, steps: int, tolerance: float, floor: float,
    gram: Floats, trial: Floats, trial_gram: Floats, cholesky: Floats, move: Floats,
    T: Floats, sums: Floats, J: Floats,
) -> int:  # fmt: skip
    P = len(move)
    damping, rise, promised, passes = FIRST_DAMPING, RISE, 0.0, 0
    while True:
        for first in range(0, len(data.target), BLOCK):
            rows = min(BLOCK, len(data.target) - first)
            linearise(data, first, rows, trial, wiring, T, sums, J)
            _add_products(J, sums, rows, first > 0, trial_gram)
        passes += 1

        if passes == 1:
            _copy(trial_gram, gram)
        elif trial_gram[P, P] < gram[P, P]:
            success = 2 * (gram[P, P] - trial_gram[P, P]) / promised - 1  # 1 if as promised.
            damping *= max(FASTEST_FALL, 1 - success * success * success)
            rise = RISE
            _copy(trial, theta)
            _copy(trial_gram, gram)
        else:
            damping = max(damping * rise, DAMPING_AFTER_FAILURE)
            rise *= 2

        error = gram[P, P]
        if passes > steps or not floor < error < np.inf or damping > LARGEST_DAMPING:
            return passes
        # Damping hides slow directions, so only an undamped step can show that all is done.
        if _solve(gram, NO_DAMPING, cholesky, move) < tolerance * error:
            return passes
        for _ in range(MOST_RISES):
            promised = _solve(gram, damping, cholesky, move)
            if _step(theta, wiring, move, trial) and promised < np.inf:
                break
            damping = max(RISE * damping, DAMPING_AFTER_LONG_STEP)


@inlined
def _step(theta: Floats, wiring: Wiring, move: Floats, trial: Floats) -> bool:
    """Put θ + move in `trial`. True if the exponents stay within their limits."""
    is_within = True
    for p in range(len(move)):
        k, j = wiring.free[p, 0], wiring.free[p, 1]
        trial[k, j] = theta[k, j] + move[p]
        if j > 0 and not (abs(move[p]) < LONGEST_STEP and abs(trial[k, j]) < LARGEST_EXPONENT):
            is_within = False
    return is_within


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
def _solve(gram: Floats, damping: float, L: Floats, move: Floats) -> float:
    """The damped step, by Cholesky's method, and the fall in error that it promises."""
    P = len(move)
    for p in range(P):  # L Lᵀ = J Jᵀ + λ diag(J Jᵀ)
        for q in range(p + 1):
            rest = gram[p, q] if q < p else gram[p, p] * (1 + damping) + 1e-300
            for i in range(q):
                rest -= L[p, i] * L[q, i]
            if q == p and not rest > 0:
                return np.inf
            L[p, q] = rest / L[q, q] if q < p else np.sqrt(rest)
    for p in range(P):  # L z = −J r
        rest = -gram[P, p]
        for i in range(p):
            rest -= L[p, i] * move[i]
        move[p] = rest / L[p, p]
    promised = 0.0
    for p in range(P - 1, -1, -1):  # Lᵀ move = z
        move[p] /= L[p, p]
        for i in range(p):
            move[i] -= L[p, i] * move[p]
        promised += move[p] * (damping * gram[p, p] * move[p] - gram[P, p])
    return promised


@inlined
def _copy(source: Floats, to: Floats) -> None:
    for i in range(source.shape[0]):
        for j in range(source.shape[1]):
            to[i, j] = source[i, j]
