"""The kernel perceptron with a margin. A row z has the scores s = Σⱼ A[:, j] k(Sⱼ, z) over the
support vectors S. With its own class y and its best rival r:

    if s[y] − s[r] < 1:    z joins S as Sⱼ,    A[y, j] ← η,    A[r, j] ← −η

Two classes keep one row of A, which stands for A[1] − A[0].
"""

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.compiled.decorators import inlined
from rosenblatt.compiled.vectors import fused, load, store
from rosenblatt.kernel.blocks import WIDTH


@inlined
def correct(s: Floats, G: Floats, i: int, y: int, eta: float, A: Floats, j: int) -> float:
    """Apply the rule to row i of a block of rows, and return its lead s[y] − s[r].

    s is shaped (rules, block). G holds the kernel's values within the block, and so carries an
    update to the scores of all its rows.
    """
    if len(A) == 1:
        sign = 2 * y - 1
        lead = sign * s[0, i]
        if lead < 1:
            _add(s, G, i, 0, sign * eta, A, j)
    else:
        r = _rival(s, i, y)
        lead = s[y, i] - s[r, i]
        if lead < 1:
            _add(s, G, i, y, eta, A, j)
            _add(s, G, i, r, -eta, A, j)
    return lead


@inlined
def _add(s: Floats, G: Floats, i: int, k: int, step: float, A: Floats, j: int) -> None:
    A[k, j] = step
    scores, values, single = s[k], G[i], np.float32(step)
    for at in range(0, len(scores), WIDTH):
        store(scores, at, WIDTH, fused(load(values, at, WIDTH), single, load(scores, at, WIDTH)))


@inlined
def _rival(s: Floats, i: int, y: int) -> int:
    rival = 0 if y else 1
    for k in range(len(s)):
        if k != y and s[k, i] > s[rival, i]:
            rival = k
    return rival
