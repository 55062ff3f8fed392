"""The support vectors of a fit, kept within a budget.

There is room for three times the budget. When it first fills, or training ends, the heaviest
support vectors become a lasting basis B. Then, and each time it fills again, the others' part f of
each score is projected onto the basis, as in the Projectron (Orabona, Keshet and Caputo, 2008):

    A[:, B] ← A[:, B] + f(B) k(B, B)⁻¹

That keeps the scores at the basis, and changes them least elsewhere. So no update is forgotten.

Training is cut into periods, and M[p] is the mean of A over period p. One period gives the averaged
perceptron, and many can vote (Freund and Schapire, 1999).
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.threads import one_thread
from rosenblatt.kernel import short
from rosenblatt.kernel.blocks import Kernel, Scratch, block_scores, lower_gram, scores
from rosenblatt.kernel.rule import learn
from rosenblatt.kernel.space import CHUNK

_CHEAP_BASIS = 4000  # Factoring k(B, B) takes time that grows with the cube of B's size.


class Support:
    """The first `count` places of S (room, columns) and of `weights` (1 + periods, rules, room).

    `weights[0]` is A, and the rest is M.
    """

    def __init__(
        self, kernel: Kernel, label: Integers, columns: int, rules: int, periods: int, budget: int
    ) -> None:
        room = min(max(3 * budget + CHUNK, short.MOST_ROWS), len(label))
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
        learn(self.kernel, Z, self.label[rows], eta, s, S, A, lead, self._scratch)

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
