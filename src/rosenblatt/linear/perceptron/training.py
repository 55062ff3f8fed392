"""Drive the perceptron rule over many epochs, until there is a reason to stop.

Compiled code runs a batch of epochs and logs each. The decisions are made here from the log, so
they do not depend on the size of a batch or on the number of threads.
"""

from itertools import pairwise

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.rows import Rows, entries
from rosenblatt.compiled.threads import in_threads
from rosenblatt.linear.perceptron.epochs import Log, Task, Trail, train
from rosenblatt.linear.perceptron.history import StopReason
from rosenblatt.linear.perceptron.patience import Patience
from rosenblatt.linear.perceptron.penalty import Penalty
from rosenblatt.linear.perceptron.pocket import Judge, Pocket
from rosenblatt.linear.perceptron.weights import Rules, empty_log

MAX_RECORDED = 100_000_000  # Numbers in `history_.weights`.
_LOGGED = 2**18  # Weights in one batch's log: they are scored together, so they must fit the cache.
_BATCH_WORK = 30_000_000  # Visits to a row between two chances to stop on Ctrl-C.


class Trainer:
    """Rules in training, which change `weights` in place. Each thread takes some of the rules."""

    def __init__(
        self, X: Rows, weights: Rules, task: Task, epoch: int, l1: float, l2: float, threads: int
    ) -> None:
        self.X, self.epoch, self.rules = X, epoch, len(weights.b)
        self.cost = self.rules * (X.shape[0] + entries(X) / 32)  # In visits to a narrow row.
        self.parts, self.strengths = [(weights, task)], (l1, l2)
        if (threads := min(threads, self.rules)) > 1 and self.cost > 100_000:
            edges = [self.rules * thread // threads for thread in range(threads + 1)]
            self.parts = [
                (
                    Rules(weights.W[a:z], weights.b[a:z]).copy(),
                    task._replace(first=task.first + a),
                )
                for a, z in pairwise(edges)
            ]
        self.penalties = [
            Penalty.start(part.W, l1, l2) if l1 or l2 else None for part, _ in self.parts
        ]

    def run(self, epochs: int, logged: bool = False, trail: Trail | None = None) -> Log:
        """Run more epochs. If `logged`, the log also holds the weights after each.

        Raises FloatingPointError if a score is not finite.
        """

        def run_part(part: int) -> Log:
            (W, b), task = self.parts[part]
            log = empty_log(epochs, Rules(W, b), logged)
            penalty, alone = self.penalties[part], len(b) == 1 or None
            done = train(self.X, W, b, task, self.epoch, log, penalty, trail, alone)
            if done < 0:
                raise FloatingPointError
            if done < len(log.W):  # After a pass without a mistake, nothing would change.
                log.W[done:], log.b[done:] = W, b
            return log

        logs = in_threads(run_part, range(len(self.parts)), len(self.parts))
        self.epoch += epochs
        if len(logs) == 1:
            return logs[0]
        mistakes, *by_rule = zip(*logs, strict=True)
        return Log(np.sum(mistakes, 0), *map(np.hstack, by_rule))

    def weights(self) -> Rules:
        W, b = self.parts[0][0]
        if len(self.parts) > 1:
            W, b = Rules.joined(part for part, _ in self.parts)
        penalty = self.penalties[0]
        return Rules(W if penalty is None else W * W.dtype.type(penalty.scale[0]), b)

    def retrace(self, mistakes: Integers) -> tuple[Integers, Floats]:
        """Run epochs whose mistakes are known, so that there is room to record every update.

        Return the row that caused each update, and the weights after it.
        """
        W, updates = self.parts[0][0].W, int(mistakes.sum())
        if updates * (W.size + len(W)) > MAX_RECORDED:
            raise ValueError(
                f"record_weights would keep {updates:,} updates of {W.size + len(W):,} weights; "
                f"the limit is {MAX_RECORDED:,} numbers. Use fewer rows or a lower max_iter."
            )
        rows, weights = np.empty(updates, np.int64), np.empty((updates, len(W), W.shape[1] + 1))
        self.run(len(mistakes), trail=Trail(rows, weights[..., :-1], weights[..., -1]))
        return rows, weights


def run_epochs(
    trainer: Trainer,
    max_iter: int,
    patience: Patience | None,
    held_out: Judge | None,
    pocket: Pocket | None,
    verbose: bool,
) -> tuple[Rules, Integers, StopReason]:
    """Return the last weights, each epoch's mistakes, and why training stopped.

    Patience watches the loss, or else the error rate on rows `held_out`.
    """
    watched = patience is not None or pocket is not None
    rows, columns = trainer.X.shape
    longest = int(_BATCH_WORK / trainer.cost)
    longest = min(longest, _LOGGED // (trainer.rules * columns)) if watched else longest
    mistakes: list[int] = []
    reason = None
    while reason is None:
        wanted = patience.epochs_ahead() if patience else max_iter
        epochs = max(1, min(wanted, longest, max_iter - len(mistakes)))
        log = trainer.run(epochs, logged=watched and epochs > 1)
        W, b = (log.W, log.b) if len(log.W) else trainer.weights().stacked()

        if patience and held_out:
            losses = held_out.error_rates(Rules(W, b))
        else:
            losses = log.loss.sum(1) / rows
        sizes = _sizes(Rules(W, b)) if patience and patience.hopeful else [(0.0, 0.0)] * epochs
        before = len(mistakes)
        for made, loss, size in zip(log.mistakes.tolist(), losses.tolist(), sizes, strict=True):
            mistakes.append(made)
            if verbose:
                print(f"Epoch {len(mistakes)}: {made} mistakes, loss {loss:.6g}")
            if not made and (patience or len(mistakes) == max_iter):
                reason = StopReason.SEPARATED
            elif patience and patience.runs_out(loss, made, size):
                reason = StopReason.STALLED
            elif len(mistakes) == max_iter:
                reason = StopReason.MAX_ITER
            if reason:
                break
        W, b = W[: len(mistakes) - before], b[: len(mistakes) - before]
        improving = 4 * mistakes[-1] < mistakes[0]
        changed = not before or any(mistakes[before:]) or trainer.penalties[0] is not None
        if pocket and changed:
            pocket.offer(Rules(W, b), improving)
    if pocket:
        # Only here, so that a fit that goes on, with one more epoch or a warm start, loses nothing.
        if reason is StopReason.STALLED and trainer.rules > 1 and pocket.waiting:
            pocket.offer_best_of_each_rule()
        pocket.choose(improving)
        if not pocket.errors and not held_out:
            reason = StopReason.SEPARATED
    last = Rules(W[-1], b[-1])
    return last.copy() if len(log.W) else last, np.array(mistakes), reason


def _sizes(stack: Rules) -> list[tuple[float, float]]:
    """The squared lengths of each model's W and b."""
    W, b = stack
    squares = np.einsum("ekj,ekj->e", W, W), np.einsum("ek,ek->e", b, b)
    return list(zip(squares[0].tolist(), squares[1].tolist(), strict=True))
