"""The perceptron's passes over the rows. Row k of W is the rule for class `first + k`."""

from typing import Any, NamedTuple

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import compiled_briefly, compiled_exactly, inlined
from rosenblatt.compiled.linear import dots, look_ahead
from rosenblatt.compiled.random import bits, shuffle
from rosenblatt.compiled.rows import Row, Rows, entry, span, unpacked
from rosenblatt.compiled.scores import add_intercept, suspects
from rosenblatt.compiled.vectors import assume
from rosenblatt.linear.perceptron.rule import correct


class Task(NamedTuple):
    """What to learn, and how."""

    label: Integers  # Each row's class.
    first: int  # The class of the first rule.
    own: Floats  # Each row's weight in its own class's rule, or empty for all ones.
    rest: Floats  # Its weight in the other rules.
    eta: float
    bias: float  # The constant input: 1, or 0 for no intercept.
    on_tie: bool
    shuffled: bool
    key: int  # Of the shuffles.
    until_clean: bool  # Whether to stop after an epoch without a mistake.


class Penalty(NamedTuple):
    """scikit-learn's penalties on the weights, at a cost that follows the row's entries.

    L2 multiplies every weight by `decay` at every row, so the weights are kept as `scale · W`. L1
    clips each weight towards zero by all the penalty that it still owes, when a row next touches it
    (Tsuruoka, Tsujii and Ananiadou, 2009).
    """

    decay: float
    pull: float  # The L1 penalty that each row adds.
    scale: Floats  # Shape (1,), like `owed`, so that both last from call to call.
    owed: Floats
    paid: Floats  # Shaped like W, and signed.

    @classmethod
    def start(cls, W: Floats, l1: float, l2: float) -> "Penalty":
        paid = np.zeros(W.shape if l1 else (0, 0), W.dtype)
        return cls(max(0.0, 1.0 - l2), l1, np.ones(1), np.zeros(1), paid)


class Log(NamedTuple):
    """What each epoch did, and the weights that it left, unless W and b are empty."""

    mistakes: Integers  # (epochs,)
    loss: Floats  # (epochs, rules)
    W: Floats  # (epochs, rules, columns)
    b: Floats  # (epochs, rules)


def empty_log(epochs: int, W: Floats, logged: bool) -> Log:
    """Room for what some epochs do and, if `logged`, for the weights after each."""
    kept = epochs if logged else 0
    weights = np.empty((kept, *W.shape), W.dtype), np.empty((kept, len(W)))
    return Log(np.zeros(epochs, np.int64), np.zeros((epochs, len(W))), *weights)


class Trail(NamedTuple):
    """Room for every update: its row and the weights after it."""

    rows: Integers
    W: Floats
    b: Floats


@compiled_exactly
def train(
    X: Rows, W: Floats, b: Floats, task: Task, start: int, log: Log,
    penalty: Penalty | None, trail: Trail | None, alone: bool | None,
) -> int:  # fmt: skip
    """Run the epochs that `log` has room for. Return how many, or −1 if a score is not finite.

    What is None is compiled away. `alone` is None unless there is just one rule.
    """
    if alone is not None:
        assume(len(W) == 1)
    order, s = np.empty(len(task.label), np.uint32), np.empty(len(W), W.dtype)
    for t in range(len(order)):
        order[t] = t
    found = np.empty(len(W), np.uint32)
    for k in range(len(W)):
        found[k] = k
    size, scale, updates = 0.0, 1.0, 0
    b_scaled = b if penalty is None else b.copy()

    for epoch in range(len(log.mistakes)):
        if task.shuffled:
            shuffle(order, bits(task.key, start + epoch))
        for t in range(len(order)):
            i: Any = np.intp(order[t])
            look_ahead(X, task.label, order, t, W)
            if penalty is not None:
                for k in range(len(W)):
                    b_scaled[k] = b[k] / penalty.scale[0]
            own = task.label[i] - task.first
            count, size = _screen(X, i, own, W, b_scaled, s, size, found)
            if count and size == np.inf:
                return -1
            if penalty is not None:
                scale = shrink(W, penalty)
            for n in range(count):
                k = found[n]
                y, eta = 2.0 * (k == own) - 1, task.eta
                if len(task.own):
                    eta *= task.own[i] if y > 0 else task.rest[i]
                if eta and correct(
                    X, i, y, s[k], W, b, k, eta / scale, task.bias * scale, task.on_tie
                ):
                    log.mistakes[epoch] += 1
                    log.loss[epoch, k] += abs(s[k]) * scale
                    if trail is not None:
                        trail.rows[updates] = i
                        _keep(W, b, scale, trail.W, trail.b, updates)
                        updates += 1
            if penalty is not None:
                clip(X, i, W, penalty)
        if len(log.W):
            _keep(W, b, scale, log.W, log.b, epoch)
        if task.until_clean and not log.mistakes[epoch]:
            return epoch + 1
    return len(log.mistakes)


@compiled_briefly
def train_one(
    W: Floats, b: Floats, s: Floats, found: Integers, counts: Floats,
    eta: float, bias: float, on_tie: bool, row: Row, label: int,
) -> int:  # fmt: skip
    """Learn and count one row, and return the number of mistakes.

    Return −1, and change nothing, if the row has the wrong length or a score is not finite.
    """
    x = unpacked(row, W)
    if len(x) != W.shape[1]:
        return -1
    X, own = x[None, :], label - (len(W) == 1)
    count, size = _screen(X, 0, own, W, b, s, 0.0, found)
    if size == np.inf:
        return -1
    mistakes = 0
    for k in found[:count]:
        mistakes += correct(X, 0, 2.0 * (k == own) - 1, s[k], W, b, k, eta, bias, on_tie)
    counts[label] += 1
    return mistakes


@inlined
def _screen(
    X: Rows, i: int, own: int, W: Floats, b: Floats, s: Floats, size: float, found: Integers
) -> tuple[int, float]:
    """Score the row, and list the rules that may be wrong. scores.py explains `size`."""
    dots(X, i, W, s)
    count = suspects(s, b, own, size, found)
    for n in range(count):
        size = add_intercept(X, i, W, b, s, found[n], size)
    return count, size


@inlined
def _keep(W: Floats, b: Floats, scale: float, Ws: Floats, bs: Floats, at: int) -> None:
    for k in range(W.shape[0]):
        bs[at, k] = b[k]
        for j in range(W.shape[1]):
            Ws[at, k, j] = scale * W[k, j]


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
