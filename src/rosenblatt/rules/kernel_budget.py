"""Train the kernel rule within a budget of support vectors.

There is room for three times the budget. When it first fills, or training ends, the heaviest
support vectors become a lasting basis B. Then, and each time it fills again, the others' part f of
each score is projected onto the basis, as in the Projectron (Orabona, Keshet and Caputo, 2008):

    A[:, B] ← A[:, B] + f(B) k(B, B)⁻¹

That keeps the scores at the basis, and changes them least elsewhere. So no update is forgotten.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from rosenblatt.rules.kernel import State, learn
from rosenblatt.rules.kernel_blocks import LANES, Kernel, lower_gram, scores
from rosenblatt.rules.kernel_space import Machine, Space
from rosenblatt.rules.rows import Floats, Integers, Rows
from rosenblatt.rules.threads import one_thread

_REST = 5  # Passes that a row sits out, for each margin by which it cleared the margin.
_FOLDS = 5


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
        store, due, done = _Store(self), rows, 0
        lead, wake = store.state.lead, np.full(len(self.label), np.inf, np.float32)
        few = np.bincount(self.label) // 200
        while done < self.passes:
            order = self._shuffled(due, first=not done)
            # The clock starts slowly, so that the early, poor weights count for less in the mean.
            clock = ((done + np.arange(len(due)) / max(len(due), 1)) / self.passes) ** 2
            for part, Z in self.space.chunks(self.X, order):
                store.learn(Z, order[part], clock[part])
            done, leads = done + 1, lead[due]
            updates = np.bincount(self.label[due[leads < 1]], minlength=len(few))
            if (updates < few).all():  # Every class is as good as separated.
                break
            wake[due] = done + _REST * (leads - 1)
            due = np.flatnonzero(wake < done + 1)
        store.project()
        state, kept = store.state, slice(store.count)
        machine = Machine(self.space, state.S[kept].copy(), state.M[:, :, kept].copy())
        return machine, state.support[kept], done

    def fresh_scores(
        self, machine: Machine, count: int, random: np.random.Generator
    ) -> tuple[Integers, Floats]:
        """Up to `count` rows, and scores like those that `machine` would give to new rows.

        Where it has few support vectors for its rows, it cannot know them by heart and its own
        scores will do. Otherwise they come from models that were trained without those rows.
        """
        size = len(self.label)
        sample = random.choice(size, min(count, size), replace=False)
        if size >= _FOLDS * len(machine.S) or size < 2 * _FOLDS:
            return sample, machine.scores(self.X, sample)
        folds = np.array_split(sample, -(-_FOLDS * len(sample) // size))
        every = 2 if size > 10_000 else 1  # Half of a large table will do, at a quarter the cost.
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


class _Store:
    """The support vectors of a run."""

    def __init__(self, training: Training) -> None:
        (rows, columns), budget = training.X.shape, training.budget
        room = min(budget + max(2 * budget, 4 * LANES), rows) + LANES
        self.kernel, self.budget, self.count = training.space.kernel, budget, 0
        self.label, self.eta = training.label, training.eta
        self.factor: Any = None
        self.weights = np.zeros((1 + training.periods, training.rules, room), np.float32)
        self.state = State(
            S=np.empty((room, columns), np.float32),
            A=self.weights[0],
            M=self.weights[1:],
            support=np.empty(room, np.intp),
            slot=np.full(rows, -1, np.int32),
            lead=np.zeros(rows, np.float32),
        )

    def learn(self, Z: Floats, rows: Integers, clock: Floats) -> None:
        while True:
            done, self.count = learn(
                Z, rows, self.label, self.eta, clock, self.kernel, self.state, self.count
            )
            if done == len(Z):
                return
            self.project()
            Z, rows, clock = Z[done:], rows[done:], clock[done:]

    def project(self) -> None:
        """Empty the spare room."""
        if self.count <= self.budget:
            return
        if self.factor is None:
            self._choose_basis()
        basis, spare = self.state.S[: self.budget], slice(self.budget, self.count)
        weights = self.weights.reshape(-1, self.weights.shape[2])
        f = scores(self.kernel, self.state.S[spare], weights[:, spare].copy(), basis)
        with one_thread():
            self.factor = self.factor or _factorise(self.kernel, basis)
            weights[:, : self.budget] += cho_solve(self.factor, f, check_finite=False).T
        weights[:, spare] = 0
        self.state.slot[self.state.support[spare]] = -1
        self.count = self.budget

    def _choose_basis(self) -> None:
        """Bring the heaviest support vectors to the front, in the same share of each class."""
        S, _, M, support, slot, _ = self.state
        used = np.arange(self.count)
        label = self.label[support[used]]
        order = np.lexsort((-np.abs(M[:, :, : self.count]).sum((0, 1)), label))
        sizes, label = np.bincount(label), label[order]
        rank = used - (sizes.cumsum() - sizes)[label]
        order = order[np.argsort(rank / sizes[label], kind="stable")]
        S[used], support[used] = S[order], support[order]
        self.weights[:, :, used] = self.weights[:, :, order]
        slot[support[used]] = used


def _factorise(kernel: Kernel, basis: Floats) -> Any:
    K = lower_gram(kernel, basis)
    # Rows that are nearly alike make K singular. This ridge outweighs its rounding errors.
    np.fill_diagonal(K, K.diagonal() * (1 + 1e-6 * max(len(K), 100)) + 1e-30)
    return cho_factor(K, lower=True, overwrite_a=True, check_finite=False)
