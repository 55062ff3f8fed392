"""A short table is one block of rows. Its kernel values are found once, for every pass and fold."""

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import compiled_exactly, inlined
from rosenblatt.compiled.random import bits, shuffle
from rosenblatt.compiled.vectors import aligned
from rosenblatt.kernel.rule import REST, correct

MOST_ROWS = 3000  # Their kernel values take 36 MB.


def learn_short(
    G: Floats, rows: Integers, label: Integers, eta: Floats,
    rules: int, periods: int, passes: int, key: int,
) -> tuple[Floats, int]:  # fmt: skip
    """Learn from some of the rows whose kernel values are G. A negative key means no shuffle.

    Returns the mean weights M (periods, rules, all rows), and the passes made.
    """
    M = np.zeros((periods, rules, len(G)), np.float32)
    s = aligned(rules * G.shape[1], np.float32, np.zeros).reshape(rules, -1)
    return M, _passes(G, rows, label, eta, passes, key, M, s)


@compiled_exactly
def _passes(
    G: Floats, rows: Integers, label: Integers, eta: Floats, passes: int, key: int,
    M: Floats, s: Floats,
) -> int:  # fmt: skip
    wake = np.zeros(len(G)) - 1  # A row is due in the passes after this one.
    due, order = np.zeros(len(rows), np.intp), np.zeros(len(rows), np.uint32)
    change = np.zeros((len(s), 1), np.float32)
    for done in range(passes):
        count = 0
        for i in rows:
            due[count] = i
            count += wake[i] < done
        shuffle(order[:count], bits(key, done))
        is_clean = True
        for visit in range(count):
            i = due[visit if key < 0 else np.intp(order[visit])]
            lead = correct(s, G, i, label[i], eta[i], change, 0)
            wake[i] = done + REST * (lead - 1)
            if lead < 1:
                is_clean = False
                _move_to_means(change, ((done + visit / count) / passes) ** 2, M, i)
        if is_clean:
            break
    return done + 1


@inlined
def _move_to_means(change: Floats, clock: float, M: Floats, i: int) -> None:
    """A period's mean gets the share of the period that is still to come."""
    for k in range(len(change)):
        for p in range(len(M)):
            M[p, k, i] += change[k, 0] * min(max(p + 1 - len(M) * clock, 0), 1)
        change[k, 0] = 0
