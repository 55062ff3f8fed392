"""The kernel perceptron with a margin. A row z has the scores s = Σⱼ A[:, j] k(Sⱼ, z) over the
support vectors S. With its own class y and its best rival r:

    if s[y] − s[r] < 1:    z joins S as Sⱼ,    A[y, j] ← A[y, j] + η,    A[r, j] ← A[r, j] − η

Training is cut into periods, and M[p] is the mean of A over period p. One period gives the averaged
perceptron, and many can vote (Freund and Schapire, 1999). Two classes keep one row, A[1] − A[0].
"""

from typing import NamedTuple

import numpy as np

from rosenblatt.rules.compiled import compiled_exactly, inlined
from rosenblatt.rules.kernel_blocks import LANES, Kernel, compare, room_for, score_block, to_lanes
from rosenblatt.rules.rows import Floats, Integers


class State(NamedTuple):
    """Room for the support vectors, and what is known of each training row."""

    S: Floats  # (room, columns)
    A: Floats  # (rules, room)
    M: Floats  # (periods, rules, room)
    support: Integers  # (room,): the row that each support vector is.
    slot: Integers  # (rows,): the support vector that each row is, or −1.
    lead: Floats  # (rows,): s[y] − s[r] at the row's latest visit.


@compiled_exactly
def learn(
    Z: Floats, rows: Integers, label: Integers, eta: Floats, clock: Floats, kernel: Kernel,
    state: State, count: int,
) -> tuple[int, int]:  # fmt: skip
    """Visit `rows`, whose values are Z, at the times in `clock`, which runs from 0 to 1 in a fit.

    It stops early when the room is full. Returns the number of visits and of support vectors.
    """
    S, A, M, support, slot, lead = state
    lanes, G, s = room_for(Z.shape[1]), room_for(LANES), room_for(len(A))
    for first in range(0, len(Z), LANES):
        if count + LANES > len(S):
            return first, count
        # A block is scored at once. G then carries each update to the scores of its later rows.
        block = Z[first : first + LANES]
        to_lanes(block, lanes)
        score_block(kernel, S, A, count, lanes, s)
        compare(kernel, block, lanes, G)
        for b in range(len(block)):
            i, t = rows[first + b], clock[first + b]
            own, rival, sign, lead[i] = _contest(s, b, label[i], len(A))
            if lead[i] < 1:
                if slot[i] < 0:
                    slot[i], support[count] = count, i
                    for j in range(S.shape[1]):
                        S[count, j] = block[b, j]
                    count += 1
                _update(A, M, s, G[b], own, slot[i], sign * eta[i], t)
                if len(A) > 1:
                    _update(A, M, s, G[b], rival, slot[i], -eta[i], t)
    return len(Z), count


@inlined
def _contest(s: Floats, b: int, y: int, rules: int) -> tuple[int, int, float, float]:
    """The rule of a row's own class, that of its best rival, the update's sign, and the lead."""
    if rules == 1:
        return 0, 0, 2.0 * y - 1, (2.0 * y - 1) * s[0, b]
    rival = 0 if y else 1
    for k in range(rules):
        if k != y and s[k, b] > s[rival, b]:
            rival = k
    return y, rival, 1.0, s[y, b] - s[rival, b]


@inlined
def _update(
    A: Floats, M: Floats, s: Floats, g: Floats, k: int, j: int, change: float, t: float
) -> None:
    A[k, j] += change
    for p in range(len(M)):  # A period's mean gets the share of it that is still to come.
        M[p, k, j] += change * min(max(p + 1 - t * len(M), 0.0), 1.0)
    for b in range(LANES):
        s[k, b] += np.float32(change) * g[b]
