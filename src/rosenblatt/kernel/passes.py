"""The kernel perceptron's passes over the rows, and a budget for its support vectors.

There is room for three times the budget. When it first fills, or training ends, the heaviest
support vectors become a lasting basis B. Then, and each time it fills again, the others' part f of
each score is projected onto the basis, as in the Projectron (Orabona, Keshet and Caputo, 2008):

    A[:, B] ← A[:, B] + f(B) k(B, B)⁻¹

That keeps the scores at the basis, and changes them least elsewhere. So no update is forgotten.

Training is cut into periods, and M[p] is the mean of A over period p. One period gives the averaged
perceptron, and many can vote (Freund and Schapire, 1999).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import compiled_exactly, inlined
from rosenblatt.compiled.random import bits, shuffle
from rosenblatt.compiled.rows import Rows
from rosenblatt.compiled.threads import one_thread
from rosenblatt.compiled.vectors import aligned
from rosenblatt.kernel.blocks import (
    LANES,
    Kernel,
    Scratch,
    add_scores,
    block_scores,
    compare,
    gram,
    lower_gram,
    scores,
)
from rosenblatt.kernel.machine import CHUNK, Machine, Space
from rosenblatt.kernel.rule import correct

REST = 5  # Passes that a row sits out, for each margin by which it cleared the margin.
_FOLDS = 5
_RARE_ROWS = 10  # Of each class, to show how its scores stand against the others'.

# The support vectors S, their weights M, the rows that they are, and the passes made.
Learnt = tuple[Floats, Floats, Integers, int]
SHORT_ROWS = 3000  # Their kernel values take 36 MB.
_CHEAP_BASIS = 4000  # Factoring k(B, B) takes time that grows with the cube of B's size.


class Support:
    """The first `count` places of S (room, columns) and of `weights` (1 + periods, rules, room).

    `weights[0]` is A, and the rest is M.
    """

    def __init__(
        self, kernel: Kernel, label: Integers, columns: int, rules: int, periods: int, budget: int
    ) -> None:
        room = min(max(3 * budget + CHUNK, SHORT_ROWS), len(label))
        self.kernel, self.label, self.budget, self.count = kernel, label, budget, 0
        self.S = np.empty((room, columns), np.float32)
        self.weights = np.zeros((1 + periods, rules, room), np.float32)
        self.rows = np.empty(room, np.intp)  # The row that each support vector is.
        self._place = np.full(len(label), -1, np.int32)  # The support vector that each row is.
        self._scratch = Scratch.new(columns, rules)

    def learn(self, Z: Floats, rows: Integers, eta: Floats, clock: Floats) -> Floats:
        """Visit distinct rows, whose values are Z, and return each one's lead over its rival.

        `clock` is the time of each visit, from 0 at the start of the fit to 1 at its end.
        """
        if self.count > 3 * self.budget:
            self.project()
        periods, rules = len(self.weights) - 1, self.weights.shape[1]
        s = block_scores(self.kernel, self.S[: self.count], self.weights[0], Z)
        S, A = np.empty_like(Z), np.zeros((rules, len(Z)), np.float32)
        lead = np.empty(len(Z), np.float32)
        _learn_blocks(self.kernel, Z, self.label[rows], eta, s, S, A, lead, self._scratch)

        if len(updated := np.flatnonzero(lead < 1)):
            # A period's mean gets the share of the period that is still to come.
            shares = np.arange(periods + 1)[:, None] - periods * clock[updated]
            shares[0] = 1
            changes = shares.clip(0, 1)[:, None] * A[:, : len(updated)]
            self.weights[:, :, self._places(rows[updated], S[: len(updated)])] += changes
        return lead

    def take(self, rows: Integers, S: Floats, M: Floats) -> None:
        """Add support vectors whose mean weights are known."""
        self.weights[1:, :, self._places(rows, S)] += M

    def finish(self) -> tuple[Floats, Floats, Integers]:
        """S, M and the rows of the support vectors that the budget allows."""
        self.project()
        kept = slice(self.count)
        return self.S[kept].copy(), self.weights[1:, :, kept].copy(), self.rows[kept]

    def _places(self, rows: Integers, S: Floats) -> Integers:
        """A row that is a support vector already keeps its place, and the others get new ones."""
        new = np.flatnonzero(self._place[rows] < 0)
        places = np.arange(self.count, self.count + len(new))
        self._place[rows[new]], self.rows[places], self.S[places] = places, rows[new], S[new]
        self.count += len(new)
        return self._place[rows]

    def project(self) -> None:
        """Come down to the budget."""
        if self.count <= self.budget:
            return
        with one_thread():
            basis, factor = self._basis
            spare, weights = slice(self.budget, self.count), self.weights.reshape(-1, len(self.S))
            f = scores(self.kernel, self.S[spare], weights[:, spare].copy(), basis)
            weights[:, : len(basis)] += cho_solve(factor, f, check_finite=False).T
        weights[:, spare] = 0
        self._place[self.rows[spare]] = -1
        self.count = self.budget

    @cached_property
    def _basis(self) -> tuple[Floats, Any]:
        """B and the Cholesky factor of k(B, B). Choosing it puts the support vectors in order."""
        self._bring_heaviest_forward()
        # If training ends just past a large budget, a part of it can stand in for the few others.
        enough = max(_CHEAP_BASIS, 2 * (self.count - self.budget))
        basis = self.S[: min(self.budget, enough)]
        K = lower_gram(self.kernel, basis)
        # Rows that are nearly alike make K singular. This ridge outweighs its rounding errors.
        np.fill_diagonal(K, K.diagonal() * (1 + 1e-6 * max(len(K), 100)) + 1e-30)
        return basis, cho_factor(K, lower=True, overwrite_a=True, check_finite=False)

    def _bring_heaviest_forward(self) -> None:
        """Any number of them from the front then holds the same share of each class."""
        used = np.arange(self.count)
        label = self.label[self.rows[used]]
        order = np.lexsort((-np.abs(self.weights[1:, :, used]).sum((0, 1)), label))
        sizes, label = np.bincount(label), label[order]
        rank = used - (sizes.cumsum() - sizes)[label]
        order = order[np.argsort(rank / sizes[label], kind="stable")]
        self.S[used], self.rows[used] = self.S[order], self.rows[order]
        self.weights[:, :, used] = self.weights[:, :, order]
        self._place[self.rows[used]] = used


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
        learn = self._learn_short if len(self.label) <= SHORT_ROWS else self._learn_long
        S, M, support, passes = learn(rows)
        return Machine(self.space, S, M, offsets=np.zeros(self.rules)), support, passes

    def _learn_short(self, rows: Integers) -> Learnt:
        """A short table is one block of rows, so its kernel values serve every pass and fold."""
        Z, G = self._short_table
        key = -1 if self.random is None else int(self.random.integers(2**62))
        M = np.zeros((self.periods, self.rules, len(G)), np.float32)
        s = aligned(self.rules * G.shape[1], np.float32, np.zeros).reshape(self.rules, -1)
        passes = _passes(G, rows, self.label, self.eta, self.passes, key, M, s)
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


@compiled_exactly
def _learn_blocks(
    kernel: Kernel, Z: Floats, label: Integers, eta: Floats, scores: Floats,
    S: Floats, A: Floats, lead: Floats, scratch: Scratch,
) -> None:  # fmt: skip
    """Visit the rows Z in turn. `scores` are what the earlier support vectors give them.

    The new support vectors go into S, and their weights into A, which starts as zeros. `lead`
    receives s[y] − s[r] for each row.
    """
    count = 0
    for first in range(0, len(Z), LANES):
        block, s = Z[first : first + LANES], scores[first // LANES]
        add_scores(kernel, S[:count], A, block, s, scratch)
        compare(kernel, block, scratch)
        for b in range(len(block)):
            i = first + b
            lead[i] = correct(s, scratch.values, b, label[i], eta[i], A, count)
            if lead[i] < 1:
                for j in range(S.shape[1]):
                    S[count, j] = block[b, j]
                count += 1


@compiled_exactly
def _passes(
    G: Floats, rows: Integers, label: Integers, eta: Floats, passes: int, key: int,
    M: Floats, s: Floats,
) -> int:  # fmt: skip
    """Learn from some of the rows whose kernel values are G. A negative key means no shuffle.

    M receives the mean weights, and s the scores. Both start as zeros. Returns the passes made.
    """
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
