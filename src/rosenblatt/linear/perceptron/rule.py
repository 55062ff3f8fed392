"""Rosenblatt's rule. With y = +1 for the rule's own class and −1 for the rest:

    if y (w·x + b) ≤ 0:    w ← w + η y x,    b ← b + η y

Each class has a rule of its own, which is a row of W. Two classes need only the second's.
"""

from rosenblatt.arrays import Floats
from rosenblatt.compiled.decorators import inlined
from rosenblatt.compiled.linear import add
from rosenblatt.compiled.rows import Rows


@inlined
def correct(
    X: Rows, i: int, y: float, s: float, W: Floats, b: Floats, k: int,
    eta: float, bias: float, on_tie: bool,
) -> bool:  # fmt: skip
    """Correct rule k if its score s for row i is a mistake, and say whether it was.

    A score of zero answers −1. The classic program lets that pass when y is −1; `on_tie` does not.
    """
    if y * s > 0 or (s == 0 and y < 0 and not on_tie):
        return False
    add(X, i, W, k, eta * y)
    b[k] += W.dtype.type(eta * y * bias)
    return True
