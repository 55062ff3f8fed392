"""Levenberg and Marquardt's descent for a network of product units. With residuals r and slopes J:

    θ ← θ − (J Jᵀ + λ diag(J Jᵀ))⁻¹ J r

λ falls after a step that does as predicted, and rises after one that fails (Nielsen, 1999).
"""

import numpy as np

from rosenblatt.rules.compiled import compiled, inlined
from rosenblatt.rules.product import GROSS, RESIDUAL, Measured, Wiring, linearise
from rosenblatt.rules.rows import Floats

BLOCK = 256
LARGEST_EXPONENT = 16.0
LONGEST_STEP = 1.0  # In any exponent.


@compiled
def descend(
    data: Measured, theta: Floats, wiring: Wiring, steps: int, tolerance: float, floor: float,
    gram: Floats,
) -> int:  # fmt: skip
    """Improve `theta` in place, until a step would gain under `tolerance` of the squared error.

    `gram` gets the products of (J, r) with itself, so its last cell is that error. Returns the
    number of passes over the rows.
    """
    free, P = wiring.free, len(wiring.free)
    T, sums, J = (
        np.empty((len(theta), BLOCK)),
        np.empty((GROSS + 1, BLOCK)),
        np.zeros((P + 4, BLOCK)),
    )
    trial, tried = theta.copy(), np.empty((P + 1, P + 1))
    root, move = np.empty((P, P)), np.empty(P)
    damping, growth, promised, passes = 1e-6, 4.0, 0.0, 0
    while True:
        _gram(data, trial, wiring, T, sums, J, tried)
        passes += 1
        if passes == 1 or tried[P, P] < gram[P, P]:
            gained = gram[P, P] - tried[P, P]
            if passes > 1:
                damping, growth = damping * max(0.1, 1 - (2 * gained / promised - 1) ** 3), 4.0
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
                k, j = free[p, 0], free[p, 1]
                trial[k, j] = theta[k, j] + move[p]
                sound &= j == 0 or (
                    abs(move[p]) < LONGEST_STEP and abs(trial[k, j]) < LARGEST_EXPONENT
                )
            if sound and promised < np.inf:
                break
            damping = max(4 * damping, 1e-10)


@compiled
def _gram(
    data: Measured, theta: Floats, wiring: Wiring, T: Floats, sums: Floats, J: Floats, gram: Floats
) -> None:
    size = len(gram)
    gram.fill(0.0)
    for first in range(0, len(data.target), BLOCK):
        rows = min(BLOCK, len(data.target) - first)
        linearise(data, first, rows, theta, wiring, T, sums, J)
        for i in range(rows):
            J[size - 1, i] = sums[RESIDUAL, i]
        for p in range(size):
            for q in range(0, p + 1, 4):  # J has spare rows for the last four.
                a = b = c = d = 0.0
                for i in range(rows):
                    x = J[p, i]
                    a, b = a + x * J[q, i], b + x * J[q + 1, i]
                    c, d = c + x * J[q + 2, i], d + x * J[q + 3, i]
                for place, product in enumerate((a, b, c, d)):
                    if q + place <= p:
                        gram[p, q + place] += product
                        gram[q + place, p] = gram[p, q + place]


@compiled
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
