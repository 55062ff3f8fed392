"""Drive the perceptron rule over many epochs, until there is a reason to stop.

Compiled code runs a batch of epochs and logs each. The decisions are made here from the log, so
they do not depend on the size of a batch or on the number of threads.
"""

from dataclasses import dataclass
from itertools import pairwise
from math import inf
from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.rows import Rows, entries
from rosenblatt.compiled.threads import in_threads
from rosenblatt.linear.perceptron.history import StopReason
from rosenblatt.linear.perceptron.passes import Log, Penalty, Task, Trail, empty_log, train
from rosenblatt.linear.perceptron.weights import Rules
from rosenblatt.linear.scores import Scores

# Visits to a row that are worth spending to remove a last mistake: some tens of milliseconds.
LAST_MISTAKE = 8_000_000
_LEAST_ROOM = 2**18  # So many weights fit the cache, and are judged in one visit to each row.
MAX_RECORDED = 100_000_000  # Numbers in `history_.weights`.
_LOGGED = 2**18  # Weights in one batch's log: they are scored together, so they must fit the cache.
_BATCH_WORK = 30_000_000  # Visits to a row between two chances to stop on Ctrl-C.


@dataclass
class Patience:
    """scikit-learn's test: `epochs` passes in a row that do not lower the loss by `tol`.

    That gives up on separable data whenever the last mistakes take long to go, as they do on
    x = 10, 11, 12, 13. Two theorems tell the cases apart: on separable data the weights keep
    growing until no mistake is left (Novikoff), and on other data they stay bounded (the cycling
    theorem). So a `hopeful` fit goes on while its weights still grow, within a budget that is
    large only when the data is small and the mistakes are few.
    """

    tol: float
    epochs: int
    hopeful: bool
    visits: float  # The cost of one epoch, in visits to a narrow row.

    done: int = 0
    best_loss: float = inf
    helped_at: int = 0
    fewest: float = inf
    fewest_at: int = 0
    largest: tuple[float, float] = (0.0, 0.0)
    grew_at: int = 0

    def runs_out(self, loss: float, mistakes: int, size: tuple[float, float]) -> bool:
        """Take note of an epoch, after which w and b have the squared lengths in `size`."""
        self.done += 1
        if loss <= self.best_loss - self.tol:
            self.helped_at = self.done
        self.best_loss = min(self.best_loss, loss)
        if mistakes < self.fewest:
            self.fewest, self.fewest_at = mistakes, self.done
        if size[0] > self.largest[0] or size[1] > self.largest[1]:
            self.largest = max(size[0], self.largest[0]), max(size[1], self.largest[1])
            self.grew_at = self.done
        if self.done - self.helped_at < self.epochs:
            return False
        growing = self.done < 2 * self.grew_at + 50 + 400 / self.visits
        affordable = (self.done - self.fewest_at) * self.visits * self.fewest**2 < LAST_MISTAKE
        return not (self.hopeful and growing and affordable)

    def epochs_ahead(self) -> int:
        """How many epochs to run before looking again: those that are certain, or a cheap lot."""
        certain = max(self.helped_at, 1) + self.epochs - self.done
        return max(certain, int(min(max(self.done, 16), 10_000 / self.visits)), 1)


class Examples(NamedTuple):
    """The rows that weights are judged on. An empty `weight` stands for all ones."""

    X: Rows
    label: Integers
    weight: Floats

    def errors(self, stack: Rules, limit: float = inf, by_rule: bool = False) -> Floats:
        """Of models shaped (models, rules, columns). Past the limit, a count may be short."""
        W, b = stack
        scores = Scores(self.X, W.reshape(-1, W.shape[2]), b.ravel(), len(W))
        return scores.errors(self.label, self.weight, limit, by_rule)

    def error_rates(self, stack: Rules) -> Floats:
        return self.errors(stack) / (self.weight.sum() if len(self.weight) else len(self.label))


class Pocket:
    """Gallant's pocket: the weights with the fewest errors after any epoch, the latest in a tie.

    Weights wait to be judged until they fill a `room` that is small beside the rows. Then the
    latest go first: they are often the best, so the count for the others can stop after a few rows.
    """

    def __init__(self, examples: Examples) -> None:
        self.examples, self.room = examples, max(_LEAST_ROOM, entries(examples.X) // 8)
        self.best: Rules | None = None
        self.errors = inf
        self.waiting: list[Rules] = []
        self.filled = 0

    def offer(self, stack: Rules, improving: bool = False) -> None:
        """Take the weights after some epochs, which the caller may then go on to change."""
        self.filled += stack.W.size
        if self.filled > self.room:
            self.waiting.append(stack)
            self.choose(improving)
        else:
            self.waiting.append(stack.copy())

    def offer_best_of_each_rule(self) -> None:
        """Among many classes, each rule has its own best epoch of those that wait."""
        W, b = stack = Rules.joined(self.waiting)
        epoch = self.examples.errors(stack, by_rule=True).reshape(b.shape).argmin(0)
        rule = np.arange(len(epoch))
        self.waiting.insert(0, Rules(W[epoch, rule], b[epoch, rule]).stacked())

    def choose(self, improving: bool) -> None:
        """Judge all that wait. If training is `improving`, the last epoch goes first, alone."""
        stacks, together = self.waiting, self.filled <= _LEAST_ROOM
        self.waiting, self.filled = [], 0
        if together and len(stacks) > 1:
            stacks = [Rules.joined(stacks)]
        if improving and stacks and len(stacks[-1].W) > 1:
            W, b = stacks.pop()
            stacks += [Rules(W[:-1], b[:-1]), Rules(W[-1:], b[-1:])]
        chosen = None
        for stack in reversed(stacks):
            if chosen and not self.errors:
                break
            errors = self.examples.errors(stack, self.errors)
            at = len(errors) - 1 - int(errors[::-1].argmin())
            if errors[at] < self.errors or (errors[at] == self.errors and not chosen):
                chosen, self.errors = Rules(stack.W[at], stack.b[at]), errors[at]
        if chosen and self.best:  # Fresh memory costs more than the copy.
            np.copyto(self.best.W, chosen.W)
            np.copyto(self.best.b, chosen.b)
        elif chosen:
            self.best = chosen.copy()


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
                (Rules(weights.W[a:z], weights.b[a:z]).copy(), task._replace(first=task.first + a))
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
            log = empty_log(epochs, W, logged)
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
    held_out: Examples | None,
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
