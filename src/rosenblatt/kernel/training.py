"""The kernel perceptron's passes over the rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.rows import Rows
from rosenblatt.kernel import short
from rosenblatt.kernel.blocks import gram
from rosenblatt.kernel.budget import Support
from rosenblatt.kernel.rule import REST
from rosenblatt.kernel.space import Machine, Space

_FOLDS = 5
_RARE_ROWS = 10  # Of each class, to show how its scores stand against the others'.

# The support vectors S, their weights M, the rows that they are, and the passes made.
Learnt = tuple[Floats, Floats, Integers, int]


@dataclass(frozen=True)
class Training:
    """Labelled rows, each with its step η, and how to learn them. No `random` means no shuffle."""

    space: Space
    X: Rows
    label: Integers
    eta: Floats
    rules: int
    periods: int
    budget: int
    passes: int
    random: np.random.Generator | None

    def run(self, rows: Integers) -> tuple[Machine, Integers, int]:
        """Learn from some rows. Returns the model, the rows that support it, and the passes."""
        learn = self._learn_short if len(self.label) <= short.MOST_ROWS else self._learn_long
        S, M, support, passes = learn(rows)
        return Machine(self.space, S, M, offsets=np.zeros(self.rules)), support, passes

    def _learn_short(self, rows: Integers) -> Learnt:
        Z, G = self._short_table
        key = -1 if self.random is None else int(self.random.integers(2**62))
        M, passes = short.learn_short(
            G, rows, self.label, self.eta, self.rules, self.periods, self.passes, key
        )
        kept = np.flatnonzero(M.any(axis=(0, 1)))
        S, M = Z[kept], M.take(kept, axis=2)
        if len(kept) <= self.budget:
            return S, M, kept, passes
        support = self._support()
        support.take(kept, S, M)
        return *support.finish(), passes

    @cached_property
    def _short_table(self) -> tuple[Floats, Floats]:
        """All rows as z, and the kernel's values between them."""
        Z = np.concatenate([Z for _, Z in self.space.chunks(self.X, np.arange(len(self.label)))])
        return Z, gram(self.space.kernel, Z)

    def _support(self) -> Support:
        kernel, columns = self.space.kernel, self.X.shape[1]
        return Support(kernel, self.label, columns, self.rules, self.periods, self.budget)

    def _learn_long(self, rows: Integers) -> Learnt:
        space, support = self.space, self._support()
        wake = np.full(len(self.label), np.inf, np.float32)  # The pass for which a row is next due.
        few, due = np.bincount(self.label) // 200, rows
        for done in range(self.passes):
            order = self._shuffled(due, first=not done)
            # The clock starts slowly, so that the early, poor weights count for less in the mean.
            clock = ((done + np.arange(len(due)) / max(len(due), 1)) / self.passes) ** 2
            lead = np.empty(len(due), np.float32)
            for part, Z in space.chunks(self.X, order):
                lead[part] = support.learn(Z, order[part], self.eta[order[part]], clock[part])
            updates = np.bincount(self.label[order[lead < 1]], minlength=len(few))
            if (updates < few).all():  # Every class is as good as separated.
                break
            wake[order] = done + REST * (lead - 1)
            due = np.flatnonzero(wake < done + 1)
        return *support.finish(), done + 1

    def fresh_scores(
        self, machine: Machine, count: int, random: np.random.Generator
    ) -> tuple[Integers, Floats]:
        """Some `count` rows, and scores like those that `machine` would give to new rows.

        Where it has few support vectors for its rows, it cannot know them by heart and its own
        scores will do. Otherwise they come from models that were trained without those rows.
        """
        size = len(self.label)
        order = random.permutation(size)
        sample = order[_with_rare_classes(self.label[order], count)]
        if size >= _FOLDS * len(machine.S) or size < 2 * _FOLDS:
            return sample, machine.scores(self.X, sample)
        folds = np.array_split(sample, -(-_FOLDS * len(sample) // size))
        every = 2 if size > 3000 else 1  # Half of a large table will do, at a third of the cost.
        models = (self.run(np.delete(np.arange(size), fold)[::every])[0] for fold in folds)
        parts = [model.scores(self.X, fold) for model, fold in zip(models, folds, strict=True)]
        return sample, np.concatenate(parts)

    def _shuffled(self, rows: Integers, first: bool) -> Integers:
        """The first pass starts with some rows of each rare class, or the basis might lack it."""
        if self.random is None:
            return rows
        order = self.random.permutation(rows)
        if not first or len(rows) <= self.budget:
            return order
        label = self.label[order]
        sizes = np.bincount(label)
        few = min(4, self.budget // (2 * len(sizes)))
        rare = np.flatnonzero(sizes * self.budget < 2 * few * len(order))
        if not len(rare):
            return order
        places = np.concatenate([np.flatnonzero(label == k)[:few] for k in rare])
        return np.concatenate([order[np.sort(places)], np.delete(order, places)])


def _with_rare_classes(label: Integers, count: int) -> Integers:
    """The first `count` places, and the first few of each class."""
    sizes, by_class = np.bincount(label), np.argsort(label, kind="stable")
    rank_in_class = np.arange(len(label)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    few = min(_RARE_ROWS, count // len(sizes))
    return np.union1d(np.arange(min(count, len(label))), by_class[rank_in_class < few])
