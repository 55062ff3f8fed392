"""How hard the averaged rule holds its weights back, and how long its steps are.

A penalty λ stands for weights that are expected to have a variance of 1 / λ. `misfit` is the
model's squared error, as a share of that of the base rates. The numbers were tuned against logistic
regression on some 180 public tables. Halving or doubling one of them changes little.

One look at the rows gives each column's scale and, if it is rare, its likely effect. A value seen
in three rows says little about its own effect. But a thousand such values show whether rows that
share a value also share their class more often than by chance.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import compiled_exactly, inlined
from rosenblatt.compiled.rows import Rows, entry, span
from rosenblatt.compiled.scaling import COUNT, scaling, tally

# The rows of `totals`, which has a column for each class. ERROR is the squared error that the
# rows had before they were learnt.
ROWS, WEIGHT, SQUARED_WEIGHT, ERROR = range(4)

RARE = 0.02  # A column is rare if a smaller share of the rows has a value in it.
TINY = 1e-9
_LEAST_PENALTY = 0.02  # Separable rows would otherwise ask for ever larger weights.
_PENALTY_PER_COLUMN = 0.03  # Keeps the expected spread of a row's log-odds under about 6.
_OVERLAP = 0.6  # Correlated columns settle fewer weights than they would one by one.

_TRAVEL = 15.0  # Longer steps settle slow weights sooner, but leave more noise in the mean.
_OWN_MOVE = 3.0  # How far a usual row's step may move its own log-odds.


@inlined
def tally_class(X: Rows, i: int, y: int, weight: float, sums: Floats, totals: Floats) -> None:
    """Add a row to its class's `sums`, shaped (classes, columns), and `totals`."""
    for at in span(X, i):
        j, x = entry(X, i, at)
        sums[y, j] += weight * x
    totals[ROWS, y] += 1
    totals[WEIGHT, y] += weight
    totals[SQUARED_WEIGHT, y] += weight * weight


@compiled_exactly
def tally_classes(
    X: Rows, label: Integers, weight: Floats, moments: Floats, sums: Floats, totals: Floats
) -> None:
    """Add rows to the columns' moments, and to their classes."""
    for i in range(len(label)):
        tally(X, i, moments)
        tally_class(X, i, label[i], weight[i] if len(weight) else 1.0, sums, totals)


def base_rates(totals: Floats) -> Floats:
    return totals[WEIGHT] / (totals[WEIGHT].sum() or 1)


def base_error(totals: Floats) -> float:
    """A row's mean squared error under the base rates."""
    rates = base_rates(totals)
    return max(1 - float(rates @ rates), TINY)


@dataclass(frozen=True)
class Evidence:
    """For each column, z = (x − centre) · gain and Σ z² over the rows.

    `variance` is the most that the effects of columns like it are likely to have, in log-odds for
    one unit of z. It is infinite for a common column. `new_variance` is for one not yet seen.
    """

    centre: Floats
    gain: Floats
    squares: Floats
    variance: Floats
    new_variance: float

    @classmethod
    def of(cls, rows: int, moments: Floats, sums: Floats, totals: Floats, centred: bool) -> Self:
        centre, gain, square = scaling(moments, rows, centred)
        squares, count = rows * square, moments[COUNT]
        rare = count < RARE * rows
        if not rare.any():
            return cls(centre, gain, squares, np.full(len(gain), np.inf), np.inf)
        # Columns in 1, 2 to 3, 4 to 7, … rows.
        octave = np.log2(np.maximum(count, 1)).astype(np.intp)
        shared = np.flatnonzero(rare & (count > 1))
        by_octave = _effect_variances(
            octave[shared], count[shared], squares[shared], sums[:, shared] * gain[shared], totals
        )
        variance = np.where(rare, by_octave[octave], np.inf)
        return cls(centre, gain, squares, variance, float(by_octave[0]))


def _effect_variances(
    octave: Integers, count: Floats, squares: Floats, sums: Floats, totals: Floats
) -> Floats:
    """A random effect's variance by the method of moments, plus one standard error.

    Each octave is judged with the next and with all before it. With r a row's errors under the base
    rates, H their covariance and effects of variance τ² for each class, a column has

        E ‖Σ r z‖² = Σ ‖r‖² z² + τ² ‖H‖² (Σ z²)² (1 − 1 / count)
    """
    rates = base_rates(totals)
    purity = float(rates @ rates)
    mean_r_squared = totals[SQUARED_WEIGHT] @ (1 - 2 * rates + purity) / totals[ROWS].sum()
    H_squared = max(purity - 2 * float(np.sum(rates**3)) + purity**2, TINY)
    # Uneven row weights make rows look more informative than they are.
    inflation = max(mean_r_squared / base_error(totals), TINY)

    def pooled(values: Floats) -> Floats:
        return np.cumsum(np.bincount(octave, values, minlength=64))[1:]

    whole = sums.sum(0)
    found = np.einsum("kj,kj->j", sums, sums) - whole * (2 * rates @ sums - purity * whole)
    pairs = 1 - 1 / count
    excess = pooled(found / np.maximum(squares, TINY) - mean_r_squared)
    standard_error = inflation * np.sqrt(2 * H_squared * pooled(pairs))
    per_variance = inflation * H_squared * pooled(pairs * squares)
    variance = np.full(len(excess), np.inf)
    np.divide(
        np.maximum(excess, 0) + standard_error, per_variance, variance, where=per_variance > 0
    )
    return variance * (2 if len(rates) == 2 else 1)  # Two classes keep the difference of theirs.


def first_penalty(square: float) -> float:
    """Before anything is known of the weights, for rows whose mean ‖z‖² is `square`."""
    return 1 + _PENALTY_PER_COLUMN * square


def likely_penalty(weights: Floats, squares: Floats, error: float, penalty: float) -> float:
    """MacKay's (1992) update: the number of weights that the rows settle, over their ‖w‖².

    `squares` is each column's Σ z², and `error` a row's mean squared error over all the classes.
    """
    size = float(np.einsum("kj,kj->", weights, weights))
    if not size:
        return np.inf
    # Adding a number to every class's weight changes nothing, so one of them is not free.
    free = max(len(weights) - 1, 1)
    curvature = squares * (error / max(free, 2))
    settled = free * float(np.sum(curvature / (curvature + penalty)))
    return max(_OVERLAP * settled / size, _LEAST_PENALTY)


def trust(variance: Floats | float, misfit: float, penalty: float, passes: int) -> Floats:
    """A factor on a column's gain, under which its weight suits effects of this variance.

    The variance was measured on the column alone. That makes an effect look smaller, in proportion
    to the misfit, when other columns explain much.
    """
    # A rare column that makes few steps is held back by that, more than by the penalty.
    held_back = max(penalty, 2 / (passes * longest_step(penalty)))
    return np.sqrt(np.minimum(variance * (held_back / misfit**2), 1))


def steps(squares: Floats, rows: float, passes: int, noise: float, longest: float) -> Floats:
    """η for each column, from its Σ z² over the rows. None is above `longest`.

    As in AdaGrad, a column that will get few or small updates takes longer steps. `noise` is the
    misfit times the mean square of the rows' weights.
    """
    eta = _TRAVEL / np.sqrt(np.maximum(squares * (passes * noise), (_TRAVEL / longest) ** 2))
    own_move = np.einsum("j,j->", eta, squares) / rows * np.sqrt(noise)
    return eta * (_OWN_MOVE / max(own_move, _OWN_MOVE))


def longest_step(penalty: float) -> float:
    """The penalty is paid once in a pass, and must then take at most half of a weight."""
    return 0.5 / penalty
