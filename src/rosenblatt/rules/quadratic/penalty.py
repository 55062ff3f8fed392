"""Ridge regression under every penalty at once. With FᵀF = E·diag(e)·Eᵀ,

    c(λ) = E (Eᵀ Fᵀ t) / (e + λ)        hᵢ(λ) = Σₖ (Fᵢ·Eₖ)² / (eₖ + λ)

and leaving row i out would make its residual rᵢ / (1 − hᵢ), so no fit need be repeated.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv

from rosenblatt.arrays import Floats

PENALTIES = 10 ** np.r_[np.inf, 1 : -5 : -1 / 3, -5:-14:-1]  # As shares of the largest eigenvalue.


class Problem(NamedTuple):
    """Least squares for features F, with the root of each weight multiplied into F and t.

    The targets have a mean square of 1.
    """

    gram: Floats
    """FᵀF"""
    pull: Floats
    """Fᵀt"""
    rows: int
    probes: Floats
    """The rows of F that lie farthest out. The others are taken to have equal leverage."""
    targets: Floats
    """Those of the probes."""
    extra: Floats
    """How many more times each probe counts in the choice of a penalty."""

    def least_error(self) -> float:
        """The mean squared error with next to no penalty."""
        nudged = self.gram.copy()
        nudged.flat[:: len(nudged) + 1] = (1 + 1e-14) * nudged.diagonal() + 1e-30
        _, c, failed = dposv(nudged.T, self.pull, overwrite_a=True)
        return 0.0 if failed else float(1 - c @ self.pull / self.rows)


class Path:
    """The best penalty for the later features, given the `fixed` penalties of the first."""

    def __init__(self, problem: Problem, fixed: Floats, most: float = np.inf) -> None:
        G, g, n, F, t, extra = problem
        # Solve for the first features, and keep of the later ones what those do not explain.
        m = len(fixed)
        inverse = np.linalg.inv(G[:m, :m] + np.diag(fixed))
        self._base, self._lean = inverse @ g[:m], inverse @ G[:m, m:]
        e, E = np.linalg.eigh(G[m:, m:] - G[m:, :m] @ self._lean)
        e, pull = np.maximum(e, 0), (g[m:] - g[:m] @ self._lean) @ E
        lean = self._lean @ E

        # From here on there is a column for each penalty.
        penalties = np.minimum(PENALTIES * max(e[-1], 1e-3 * n), most)
        gains = 1 / (e[:, None] + penalties)
        C, turned = pull[:, None] * gains, F[:, m:] @ E - F[:, :m] @ lean
        squares = np.square((t - F[:, :m] @ self._base)[:, None] - turned @ C)
        leverage = np.einsum("ij,ij->i", F[:, :m] @ inverse, F[:, :m])[:, None] + turned**2 @ gains
        losses, ones = squares / np.maximum(1 - leverage, 1e-12) ** 2, np.ones(len(t))
        training, probed = ones @ squares, ones @ leverage
        # So near to interpolation, the quotient above is rounding over rounding.
        losses[:, probed > (1 - 1e-4) * len(t)] = n
        errors, freedom = ones @ losses, e @ gains
        if others := n - len(t):
            total = n - g[:m] @ self._base - 2 * pull @ C + e @ C**2
            total -= fixed @ (self._base[:, None] - lean @ C) ** 2
            rest = np.maximum(total - training, 0)
            errors += rest / np.maximum(1 - (m + freedom - probed) / others, 1e-3) ** 2
            training += rest

        best = int((errors + extra @ losses).argmin()) if errors.min() > 1e-13 * n else -1
        self.penalty, self.freedom = float(penalties[best]), float(freedom[best])
        self.error, self.training_error = float(errors[best] / n), float(training[best] / n)
        self.losses: Floats = losses[:, best]
        self.later: Floats = E @ C[:, best]
        self._e, self._E = e, E

    def first(self, later: Floats) -> Floats:
        """The best coefficients of the first features, to go with these of the later ones."""
        return self._base - self._lean @ later

    def cost(self, later: Floats) -> Floats:
        """How much the objective rises with each row of coefficients in place of the best."""
        return np.square((later - self.later) @ self._E) @ (self._e + self.penalty)
