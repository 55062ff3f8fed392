"""A trained square network, in the user's units."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from rosenblatt.arrays import Floats, ReadOnlyArrays
from rosenblatt.model.expression import Expression, Formula
from rosenblatt.model.fields import Saved

NEGLIGIBLE = 1e-11  # The size of a term, as a share of the target's root mean square.
_BLOCK = 32_768  # Units' outputs at a time: they stay in the cache.


@dataclass(frozen=True)
class Moments(ReadOnlyArrays):
    """The moments of all rows seen: `root.T @ root` is XᵀX, and `target_norm` is ‖y‖."""

    rows: int
    sums: Annotated[Floats, Saved("column_sums", shape=["columns"])]
    root: Annotated[Floats, Saved("gram_root", shape=["columns", "columns"])]
    target_norm: float

    @property
    def column_sizes(self) -> Floats:
        return np.hypot.reduce(self.root, initial=0.0) / np.sqrt(self.rows)

    @property
    def target_size(self) -> float:
        return self.target_norm / self.rows**0.5


@dataclass(frozen=True)
class RowsSeen:
    """The part of a network's training state that tells a term from rounding error."""

    moments: Annotated[Moments | None, Saved("safe_recipe")]


@dataclass(frozen=True, eq=False)
class Squares(ReadOnlyArrays):
    """y = Σ vₖ (wₖ·x)²"""

    hidden_weights: Annotated[Floats, Saved(shape=["units", "columns"])]
    output_weights: Annotated[Floats, Saved(shape=["units"])]
    seen: Annotated[RowsSeen, Saved("training")]

    def __call__(self, X: Floats) -> Floats:
        W, v, out = self.hidden_weights, self.output_weights, np.empty(len(X))
        step = max(_BLOCK // len(v), 64)
        with np.errstate(invalid="ignore"):
            for first in range(0, len(X), step):
                out[first : first + step] = v @ np.square(W @ X[first : first + step].T)
        return out[:, None]

    def expressions(self, names: Sequence[str]) -> tuple[Expression, ...]:
        return (self.formula(tuple(names)).expression,)

    def formula(self, names: tuple[str, ...]) -> Formula:
        with np.errstate(all="ignore"):  # The weights of a diverged run may overflow.
            form = self.hidden_weights.T * self.output_weights @ self.hidden_weights
            if (moments := self.seen.moments) is None:
                return Formula.quadratic(form, names)
            sizes = np.abs(form) * np.outer(moments.column_sizes, moments.column_sizes)
            form[sizes < NEGLIGIBLE * (moments.target_size or np.inf)] = 0.0
            steps = np.random.default_rng(0).normal(size=(16, len(names)))
            typical = steps @ moments.root / np.sqrt(moments.rows)  # With the moments of X.
            return Formula.quadratic(form, names).precise_on(typical)
