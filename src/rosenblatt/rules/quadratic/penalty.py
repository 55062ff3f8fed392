"""The ridge penalty with the least leave-one-out error. For uncorrelated features Fₖ with the sums
of squares eₖ, the coefficients and the leverage of row i are

    cₖ(λ) = Fₖ·t / (eₖ + λ)        hᵢ(λ) = Σₖ Fᵢₖ² / (eₖ + λ)

Leaving row i out would make its residual rᵢ / (1 − hᵢ), so no fit need be repeated.
"""

from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import Floats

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
    squared_residuals = np.square(t[:, None] - F @ C)
    leverage = np.square(F) @ gains
    leverage += (weight / rows)[:, None]  # The intercept's.
    losses = squared_residuals / np.square(np.maximum(1 - leverage, 1e-12))
    errors = losses.sum(axis=0)
    if others := rows - len(t):
        all_squares = rows - 2 * pull @ C + e @ C**2
        their_squares = np.maximum(all_squares - squared_residuals.sum(axis=0), 0)
        their_leverage = (1 + freedom - leverage.sum(axis=0)) / others
        errors += their_squares / np.maximum(1 - their_leverage, 1e-3) ** 2
    # A fit that passes through every row has losses of rounding over rounding.
    errors[1 + freedom > 0.9999 * rows] = np.inf

    best = int(errors.argmin())
    if errors[best] < _ROUNDING * rows:
        best = -1
    return Penalty(penalties[best], errors[best] / rows, losses[:, best], freedom[best])
