"""The ridge penalty with the least leave-one-out error. For uncorrelated features Fₖ with the sums
of squares eₖ, the coefficients and the leverage of row i are

    cₖ(λ) = Fₖ·t / (eₖ + λ)        hᵢ(λ) = Σₖ Fᵢₖ² / (eₖ + λ)

Leaving row i out would make its residual rᵢ / (1 − hᵢ), so no fit need be repeated.
"""

from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.compiled.decorators import compiled_exactly

# As shares of the largest eₖ: three to a decade where noise puts them, and then down to rounding.
_PENALTIES = 10 ** np.concatenate([np.arange(2, -5, -1 / 3), np.arange(-5, -15, -1)])
_ROUNDING = 1e-13  # A mean squared error that is no error.


class Features(NamedTuple):
    """Centred and uncorrelated, with the root of each row's weight multiplied into F and t."""

    rows: int
    squares: Floats  # eₖ, rising
    pull: Floats  # Fₖ·t
    # Of the rows that are left out one by one. The others are taken to have equal leverage.
    F: Floats
    t: Floats
    weight: Floats

    def least_error(self) -> float:
        """The mean squared error in training, with next to no penalty."""
        penalty = _PENALTIES[-1] * self.squares[-1]
        return max(1 - float(self.pull @ (self.pull / (self.squares + penalty))) / self.rows, 0)


class Penalty(NamedTuple):
    strength: float  # λ
    error: float  # The mean squared error on rows left out.
    losses: Floats  # The squared error of each row of `Features.F`, left out.
    freedom: float  # The number of features, each counted as far as λ leaves it free.


def best_penalty(features: Features, most: float = np.inf) -> Penalty:
    """The best λ up to `most`. Each array here has a column for each λ."""
    rows, e, pull, F, t, weight = features
    penalties = np.minimum(_PENALTIES * e[-1], most)
    gains = 1 / (e[:, None] + penalties)
    C, freedom = pull[:, None] * gains, e @ gains
    all_squares = rows - 2 * pull @ C + e @ C**2
    losses, errors = _leave_out(rows, t, weight, F @ C, np.square(F) @ gains, all_squares, freedom)
    best = int(errors.argmin())
    if errors[best] < _ROUNDING * rows:
        best = -1
    return Penalty(penalties[best], errors[best] / rows, losses[:, best], freedom[best])


@compiled_exactly
def _leave_out(
    rows: int, t: Floats, weight: Floats, fitted: Floats, leverages: Floats,
    all_squares: Floats, freedom: Floats,
) -> tuple[Floats, Floats]:  # fmt: skip
    """The loss of each row of t when it is left out, and the sum of the losses of all rows."""
    losses, count = np.empty(fitted.shape), len(freedom)
    errors, listed_squares, listed_leverage = np.zeros(count), np.zeros(count), np.zeros(count)
    for i in range(len(t)):
        intercepts = weight[i] / rows
        for k in range(count):
            residual, leverage = t[i] - fitted[i, k], leverages[i, k] + intercepts
            left_out = residual / max(1 - leverage, 1e-12)
            losses[i, k] = left_out * left_out
            errors[k] += losses[i, k]
            listed_squares[k] += residual * residual
            listed_leverage[k] += leverage
    others = rows - len(t)
    for k in range(count):
        if others:
            spare = max(1 - (1 + freedom[k] - listed_leverage[k]) / others, 1e-3)
            errors[k] += max(all_squares[k] - listed_squares[k], 0) / (spare * spare)
        # A fit that passes through every row has losses of rounding over rounding.
        if 1 + freedom[k] > 0.9999 * rows:
            errors[k] = np.inf
    return losses, errors
