"""Gallant's pocket: keep the weights that made the fewest errors at the end of any epoch."""

from math import inf
from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.rows import Rows, entries
from rosenblatt.linear.perceptron.weights import Rules
from rosenblatt.linear.scoring import Scorer

_LEAST_ROOM = 2**18  # So many weights fit the cache, and are judged in one visit to each row.


class Judge(NamedTuple):
    """The rows that weights are judged on. An empty `weight` stands for all ones."""

    X: Rows
    label: Integers
    weight: Floats

    def errors(self, stack: Rules, limit: float = inf, by_rule: bool = False) -> Floats:
        """Of models shaped (models, rules, columns). Past the limit, a count may be short."""
        W, b = stack
        scorer = Scorer(self.X, W.reshape(-1, W.shape[2]), b.ravel(), len(W))
        return scorer.errors(self.label, self.weight, limit, by_rule)

    def error_rates(self, stack: Rules) -> Floats:
        return self.errors(stack) / (self.weight.sum() if len(self.weight) else len(self.label))


class Pocket:
    """The best weights so far and their errors. Of weights with equal errors, it keeps the latest.

    Weights wait to be judged until they fill a `room` that is small beside the rows. Then the
    latest go first: they are often the best, so the count for the others can stop after a few rows.
    """

    def __init__(self, judge: Judge) -> None:
        self.judge, self.room = judge, max(_LEAST_ROOM, entries(judge.X) // 8)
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
        epoch = self.judge.errors(stack, by_rule=True).reshape(b.shape).argmin(0)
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
            errors = self.judge.errors(stack, self.errors)
            at = len(errors) - 1 - int(errors[::-1].argmin())
            if errors[at] < self.errors or (errors[at] == self.errors and not chosen):
                chosen, self.errors = Rules(stack.W[at], stack.b[at]), errors[at]
        if chosen and self.best:  # Fresh memory costs more than the copy.
            np.copyto(self.best.W, chosen.W)
            np.copyto(self.best.b, chosen.b)
        elif chosen:
            self.best = chosen.copy()
