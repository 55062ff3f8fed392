"""How hard the averaged rule holds its weights back, and how long its steps are.

A penalty λ stands for weights that are expected to have a variance of 1 / λ. `misfit` is the
model's squared error, as a share of that of the base rates. The numbers were tuned against logistic
regression on some 180 public tables. Halving or doubling one of them changes little.
"""

import numpy as np

from rosenblatt.arrays import Floats

LEAST_MISFIT = 0.02  # Separable rows would otherwise ask for ever longer steps.
_LEAST_PENALTY = 0.02  # And for ever larger weights.
_PENALTY_PER_COLUMN = 0.03  # Keeps the expected spread of a row's log-odds under about 6.
_HANDFUL = 32  # The usual penalty would outweigh fewer rows, such as a truth table's.
_OVERLAP = 0.6  # Correlated columns settle fewer weights than they would one by one.

_TRAVEL = 15.0  # Longer steps settle slow weights sooner, but leave more noise in the mean.
_OWN_MOVE = 3.0  # How far a usual row's step may move its own log-odds.
_UNDOINGS = 8.0  # How many times over, in all the passes, the penalty may undo a weight.


def first_penalty(square: float, rows: float) -> float:
    """Before anything is known of the weights, for so many rows whose mean ‖z‖² is `square`."""
    penalty = (1 + _PENALTY_PER_COLUMN * square) * min(rows / _HANDFUL, 1) ** 2
    return max(penalty, _LEAST_PENALTY)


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
    held_back = max(penalty, 2 / (passes * longest_step(penalty, passes)))
    return np.sqrt(np.minimum(variance * (held_back / misfit**2), 1))


def steps(squares: Floats, rows: float, passes: int, noise: float, longest: float) -> Floats:
    """η for each column, from its Σ z² over the rows. None is above `longest`.

    As in AdaGrad, a column that will get few or small updates takes longer steps. `noise` is the
    misfit times the mean square of the rows' weights.
    """
    eta = _TRAVEL / np.sqrt(np.maximum(squares * (passes * noise), (_TRAVEL / longest) ** 2))
    own_move = np.einsum("j,j->", eta, squares) / rows * np.sqrt(noise)
    return eta * (_OWN_MOVE / max(own_move, _OWN_MOVE))


def longest_step(penalty: float, passes: float) -> float:
    """The penalty is paid once in a pass, and must then take at most half of a weight."""
    return min(_UNDOINGS / passes, 0.5) / penalty
