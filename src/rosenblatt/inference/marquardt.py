"""Levenberg and Marquardt's descent. With residuals r and their Jacobian J:

    θ ← θ − (J Jᵀ + λ diag(J Jᵀ))⁻¹ J r

λ falls after a step that does as predicted, and rises after one that fails (Nielsen, 1999). The one
loop serves networks of product units and compiled formulas, which each give it J and r.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.compiled.decorators import inlined, subroutine
from rosenblatt.compiled.lines import LANES, get
from rosenblatt.compiled.vectors import broadcast, fused, total

BLOCK = 256  # Rows at a time, so that their derivatives stay in the cache.
# λ starts small, since most descents start near their end. Beyond the largest, a step is nothing.
FIRST_DAMPING, LARGEST_DAMPING = 1e-6, 1e6
NO_DAMPING = 1e-14  # Just enough to solve with derivatives that depend on each other.
# λ never stays below these after a step that failed, or after one that was too long to try.
DAMPING_AFTER_FAILURE, DAMPING_AFTER_LONG_STEP = 1e-12, 1e-10
RISE, FASTEST_FALL = 4.0, 0.1  # Factors on λ. The rise doubles with each failure in a row.
MOST_RISES = 20  # In search of one step. They take λ from its least to above 1.


def descent(measure: Callable[..., Any], take_step: Callable[..., Any]) -> Callable[..., Any]:
    """The descent for one kind of model, ready to be compiled.

    `measure(model, theta, gram)` fills the Gram matrix of (J, r), whose last cell is the squared
    error. `take_step(model, theta, move, trial)` puts θ + move in `trial`, and says whether that
    is worth trying.
    """

    def descend(
        model: Any, theta: Floats, damped: Floats, steps: int, tolerance: float, floor: float,
        gram: Floats, trial: Floats, trial_gram: Floats, cholesky: Floats, move: Floats,
    ) -> int:  # fmt: skip
        """Improve `theta` until a step would gain under `tolerance` of the squared error.

        It also stops once the error is under `floor`. `damped` is 1 for each parameter that λ holds
        back, and 0 for any other. Leaves θ's `gram`, and returns the passes over the rows.
        """
        P = len(move)
        damping, rise, promised, passes = FIRST_DAMPING, RISE, 0.0, 0
        copy(theta, trial)
        while True:
            measure(model, trial, trial_gram)
            passes += 1
            if passes == 1 or trial_gram[P, P] < gram[P, P]:
                if passes > 1:
                    success = 2 * (gram[P, P] - trial_gram[P, P]) / promised - 1  # 1 as promised.
                    damping *= max(FASTEST_FALL, 1 - success * success * success)
                rise = RISE
                copy(trial, theta)
                copy(trial_gram, gram)
            else:
                damping = max(damping * rise, DAMPING_AFTER_FAILURE)
                rise *= 2

            error = gram[P, P]
            if passes > steps or not floor < error < np.inf or damping > LARGEST_DAMPING:
                return passes
            # Damping hides slow directions, so only an undamped step can show that all is done.
            if solve(gram, 0.0, damped, cholesky, move) < tolerance * error:
                return passes
            for _ in range(MOST_RISES):
                promised = solve(gram, damping, damped, cholesky, move)
                if take_step(model, theta, move, trial) and promised < np.inf:
                    break
                damping = max(RISE * damping, DAMPING_AFTER_LONG_STEP)

    return descend


@inlined
def add_products(J: Floats, rows: int, add: bool, gram: Floats) -> None:
    """Those of J's lines, the last of which is r. Each load of a line serves four products."""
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


@subroutine  # Its sums may be reordered, which makes them quick.
def solve(gram: Floats, damping: float, damped: Floats, L: Floats, move: Floats) -> float:
    """The damped step, by Cholesky's method, and the fall in error that it promises."""
    P = len(move)
    for p in range(P):  # L Lᵀ = J Jᵀ + λ diag(J Jᵀ)
        for q in range(p + 1):
            rest = gram[p, q]
            if q == p:
                rest = rest * (1 + max(damping * damped[p], NO_DAMPING)) + 1e-300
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
        promised += move[p] * (damping * damped[p] * gram[p, p] * move[p] - gram[P, p])
    return promised


@inlined
def copy(source: Floats, to: Floats) -> None:
    for i in range(source.shape[0]):
        for j in range(source.shape[1]):
            to[i, j] = source[i, j]
