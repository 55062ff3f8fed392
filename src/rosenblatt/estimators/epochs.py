"""Drive the perceptron rule over many epochs: threads, the pocket, and when to stop.

Compiled code runs a batch of epochs and logs each. The decisions are made here from the log, so
they do not depend on the size of a batch or on the number of threads.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from math import inf
from typing import NamedTuple

import numpy as np

from rosenblatt.estimators.history import History, StopReason
from rosenblatt.estimators.patience import Patience
from rosenblatt.rules.penalty import Penalty
from rosenblatt.rules.perceptron import Log, Task, Trail, train
from rosenblatt.rules.rows import Floats, Integers, Rows, Sparse
from rosenblatt.rules.scores import count_errors

MAX_RECORDED = 100_000_000  # Numbers in `history_.weights`.
_LOGGED = 2**18  # Weights in one batch's log: they are scored together, so they must fit the cache.
_BATCH_WORK = 30_000_000  # Visits to a row between two chances to stop on Ctrl-C.


class Weights(NamedTuple):
    W: Floats
    b: Floats

    def copy(self) -> "Weights":
        return Weights(self.W.copy("K"), self.b.copy())


def cost(X: Rows, rules: int) -> float:
    """The work in one epoch, in visits to a narrow row."""
    entries = 8 * len(X.values) if isinstance(X, Sparse) else X.size
    return rules * (X.shape[0] + entries / 32)


class Learner:
    """Rules in training, which change `weights` in place. Each thread takes some of the rules."""

    def __init__(
        self, X: Rows, weights: Weights, task: Task, epoch: int, l1: float, l2: float, threads: int
    ) -> None:
        self.X, self.task, self.epoch, self.rules = X, task, epoch, len(weights.b)
        self.parts = [(weights, task)]
        if (threads := min(threads, self.rules)) > 1 and cost(X, self.rules) > 100_000:
            edges = [self.rules * thread // threads for thread in range(threads + 1)]
            self.parts = [
                (
                    Weights(weights.W[a:z], weights.b[a:z]).copy(),
                    task._replace(first=task.first + a),
                )
                for a, z in pairwise(edges)
            ]
        self.penalties = [
            Penalty.start(part.W, l1, l2) if l1 or l2 else None for part, _ in self.parts
        ]

    def run(self, epochs: int, logged: bool = False, trail: Trail | None = None) -> Log:
        def run_part(part: int) -> Log:
            (W, b), task = self.parts[part]
            kept = epochs if logged else 0
            log = Log(
                np.zeros(epochs, np.int64),
                np.zeros(epochs),
                np.empty((kept, *W.shape), W.dtype),
                np.empty((kept, len(b))),
            )
            done = train(self.X, W, b, task, self.epoch, log, self.penalties[part], trail)
            if done < 0:
                raise FloatingPointError
            if done < kept:  # After a pass without a mistake, nothing would change.
                log.W[done:], log.b[done:] = W, b
            return log

        if len(self.parts) == 1:
            log = run_part(0)
        else:
            with ThreadPoolExecutor(len(self.parts)) as pool:
                mistakes, loss, W, b = zip(*pool.map(run_part, range(len(self.parts))), strict=True)
            log = Log(np.sum(mistakes, 0), np.sum(loss, 0), np.hstack(W), np.hstack(b))
        self.epoch += epochs
        return log

    def weights(self) -> Weights:
        W, b = self.parts[0][0]
        if len(self.parts) > 1:
            W = np.concatenate([part.W for part, _ in self.parts])
            b = np.concatenate([part.b for part, _ in self.parts])
        penalty = self.penalties[0]
        return Weights(W if penalty is None else W * W.dtype.type(penalty.scale[0]), b)

    def retrace(self, mistakes: Integers) -> History:
        """Run epochs whose mistakes are known, so that there is room to record every update."""
        W, updates = self.parts[0][0].W, int(mistakes.sum())
        if updates * (W.size + len(W)) > MAX_RECORDED:
            raise ValueError(
                f"record_weights would keep {updates:,} updates of {W.size + len(W):,} weights; "
                f"the limit is {MAX_RECORDED:,} numbers. Use fewer rows or a lower max_iter."
            )
        rows, weights = np.empty(updates, np.int64), np.empty((updates, len(W), W.shape[1] + 1))
        self.run(len(mistakes), trail=Trail(rows, weights[..., :-1], weights[..., -1]))
        return History(mistakes, rows, weights)


class Judge(NamedTuple):
    """The rows that weights are judged on. An empty `weight` stands for all ones."""

    X: Rows
    label: Integers
    weight: Floats

    def error_rates(self, W: Floats, b: Floats) -> Floats:
        """Judge a stack of models, shaped (models, rules, columns) and (models, rules)."""
        errors, stack = np.zeros(len(W)), W.reshape(-1, W.shape[2])
        if len(W) > 1 and (isinstance(self.X, Sparse) or W.shape[2] < 4 * len(stack)):
            stack = np.asfortranarray(stack)
        count_errors(self.X, self.label, self.weight, stack, b.ravel(), errors)
        return errors / (self.weight.sum() if len(self.weight) else len(self.label))


@dataclass
class Pocket:
    """The weights with the fewest errors at the end of any epoch; of equals, the latest."""

    weights: Weights | None = None
    error_rate: float = inf

    def offer(self, W: Floats, b: Floats, error_rates: Floats) -> None:
        best = len(error_rates) - 1 - int(error_rates[::-1].argmin())
        if error_rates[best] > self.error_rate:
            return
        self.error_rate = error_rates[best]
        if self.weights is None:
            self.weights = Weights(W[best], b[best]).copy()
        else:  # Fresh memory costs more than the copy.
            self.weights.W[:], self.weights.b[:] = W[best], b[best]


def run_epochs(
    learner: Learner,
    max_iter: int,
    patience: Patience | None,
    judge: Judge,
    pocket: Pocket | None,
    held_out: bool,
    report: Callable[[int, int, float], None] | None,
) -> tuple[Weights, Integers, StopReason]:
    """Train until there is a reason to stop. Return the last weights and each epoch's mistakes.

    If the judge's rows are `held_out`, patience watches their error rate instead of the loss.
    """
    watched = patience is not None or pocket is not None
    columns, rows = learner.X.shape[1], learner.X.shape[0]
    longest = int(_BATCH_WORK / cost(learner.X, learner.rules))
    longest = min(longest, _LOGGED // (learner.rules * columns)) if watched else longest
    mistakes: list[int] = []
    reason = None
    while reason is None:
        wanted = patience.epochs_ahead() if patience else max_iter
        epochs = max(1, min(wanted, longest, max_iter - len(mistakes)))
        log = learner.run(epochs, logged=watched and epochs > 1)
        W, b = (log.W, log.b) if len(log.W) else (part[None] for part in learner.weights())

        rates = judge.error_rates(W, b) if held_out else None
        losses = (log.loss / rows if rates is None else rates).tolist()
        sizes = _sizes(W, b) if patience and patience.hopeful else [(0.0, 0.0)] * epochs
        used = 0
        for made, loss, size in zip(log.mistakes.tolist(), losses, sizes, strict=True):
            mistakes.append(made)
            used += 1
            if report:
                report(len(mistakes), made, loss)
            if not made and (patience or len(mistakes) == max_iter):
                reason = StopReason.SEPARATED
            elif patience and patience.runs_out(loss, made, size):
                reason = StopReason.STALLED
            elif len(mistakes) == max_iter:
                reason = StopReason.MAX_ITER
            if reason:
                break
        W, b = W[:used], b[:used]
        if pocket:
            pocket.offer(W, b, judge.error_rates(W, b) if rates is None else rates[:used])
    if pocket and pocket.error_rate == 0 and not held_out:
        reason = StopReason.SEPARATED
    last = Weights(W[-1], b[-1])
    return last.copy() if len(log.W) else last, np.array(mistakes), reason


def _sizes(W: Floats, b: Floats) -> list[tuple[float, float]]:
    squares = np.einsum("ekj,ekj->e", W, W), np.einsum("ek,ek->e", b, b)
    return list(zip(squares[0].tolist(), squares[1].tolist(), strict=True))
