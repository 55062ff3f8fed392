"""scikit-learn's penalties on the weights, at a cost that follows the row's entries.

L2 multiplies every weight by `decay` at every row, so the weights are kept as `scale · W`. L1
clips each weight towards zero by all the penalty that it still owes, when a row next touches it
(Tsuruoka, Tsujii and Ananiadou, 2009).
"""

from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.compiled.decorators import inlined
from rosenblatt.compiled.rows import Rows, entry, span


class Penalty(NamedTuple):
    decay: float
    pull: float  # The L1 penalty that each row adds.
    scale: Floats  # Shape (1,), like `owed`, so that both last from call to call.
    owed: Floats
    paid: Floats  # Shaped like W, and signed.

    @classmethod
    def start(cls, W: Floats, l1: float, l2: float) -> "Penalty":
        paid = np.zeros(W.shape if l1 else (0, 0), W.dtype)
        return cls(max(0.0, 1.0 - l2), l1, np.ones(1), np.zeros(1), paid)


@inlined
def shrink(W: Floats, penalty: Penalty) -> float:
    """Apply one row's L2 penalty, and return the new scale."""
    penalty.scale[0] *= W.dtype.type(penalty.decay)
    if penalty.scale[0] < (1e-9 if W.itemsize == 8 else 1e-6):
        for k in range(W.shape[0]):
            for j in range(W.shape[1]):
                W[k, j] *= penalty.scale[0]
        penalty.scale[0] = 1.0
    return penalty.scale[0]


@inlined
def clip(X: Rows, i: int, W: Floats, penalty: Penalty) -> None:
    """Apply one row's L1 penalty."""
    penalty.owed[0] += penalty.pull
    scale, owed, paid = penalty.scale[0], penalty.owed[0], penalty.paid
    for k in range(len(paid)):
        for at in span(X, i):
            j, _ = entry(X, i, at)
            w = W[k, j]
            if w > 0:
                W[k, j] = max(0.0, w - (owed + paid[k, j]) / scale)
            elif w < 0:
                W[k, j] = min(0.0, w + (owed - paid[k, j]) / scale)
            paid[k, j] += scale * (W[k, j] - w)
