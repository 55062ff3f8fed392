"""A kernel with its scaling of the columns, and a trained model in that space.

Both raise FloatingPointError on meeting a number that is not finite.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import compiled_exactly
from rosenblatt.compiled.rows import Rows, entry, span
from rosenblatt.compiled.scaling import means, scaling, standard, tally_all
from rosenblatt.kernel.blocks import LANES, Kernel, scores
from rosenblatt.model.fields import Saved

KernelName = Literal["rbf", "poly"]

_INTERCEPT = 0.25  # Added to the RBF kernel. Without it, rows far from all others would score zero.
CHUNK = 1024  # The most rows that are made dense at a time.
_CHUNK_CELLS = 400_000


@dataclass(frozen=True)
class Space:
    """Rows become z = (x − centre) · gain, which the kernel then compares."""

    centre: Floats
    gain: Floats
    name: Annotated[KernelName, Saved("kernel")]
    gamma: float
    coef0: float
    degree: int

    @classmethod
    def of(
        cls, X: Rows, name: KernelName, gamma: float | str | None, coef0: float, degree: int
    ) -> Self:
        """Take the scaling from X, and gamma too unless it is a number."""
        (rows, columns), radial = X.shape, name == "rbf"
        moments = np.zeros((4, columns))
        tally_all(X, moments)
        centre, gain, square = scaling(_finite(moments), rows, centred=True)
        mean = means(moments, rows)
        variance = square.sum() - np.sum(((mean - centre) * gain) ** 2) or 1.0
        if gamma is None:
            # Few columns are covered densely by their rows, which can then carry more detail.
            gamma = (1.25 + 3 / max(variance, 1) if radial else 1) / variance
        elif isinstance(gamma, str):
            gamma = 1 / (variance if gamma == "scale" else columns)
        # Rows are made dense in any case, so even a column that is mostly zero can be centred.
        coef0 = _INTERCEPT if radial else float(coef0)
        return cls(mean, gain, name, float(gamma), coef0, int(degree))

    @property
    def kernel(self) -> Kernel:
        return Kernel(self.name == "rbf", self.gamma, self.coef0, self.degree)

    def chunks(self, X: Rows, rows: Integers) -> Iterator[tuple[slice, Floats]]:
        """The rows as dense z, a few at a time, so that X is never copied whole."""
        step = min(CHUNK, LANES * (1 + _CHUNK_CELLS // LANES // X.shape[1]))
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            Z = np.empty((len(rows[part]), X.shape[1]), np.float32)
            _standardise(X, rows[part], self.centre, self.gain, Z)
            yield part, _finite(Z)

    def steps(self, X: Rows) -> Floats | float:
        """Steps that move a usual row's own score by 1, and no row's by more."""
        if self.name == "rbf":
            return 1.0
        square = [
            np.square(Z, dtype=float).sum(1) for _, Z in self.chunks(X, np.arange(X.shape[0]))
        ]
        with np.errstate(over="raise"):
            own = (self.gamma * np.concatenate(square) + self.coef0) ** self.degree
        if own.max() > 1e30:
            raise ValueError("The kernel's values are too large. Lower gamma, coef0 or degree.")
        return 1 / np.maximum(own, max(np.median(own), 1e-6 * own.mean(), 1e-30))


@dataclass(frozen=True)
class Machine:
    """Support vectors S (vectors, columns), and their weights M (periods, rules, vectors)."""

    space: Annotated[Space, Saved(flat=True)]
    S: Annotated[Floats, Saved("scaled_vectors", dtypes=[np.float32])]
    M: Annotated[Floats, Saved("weights", dtypes=[np.float32])]
    offsets: Floats  # Added to each rule's score.

    def scores(self, X: Rows, rows: Integers) -> Floats:
        """Shape (rows, rules): one period's scores, or each class's share of the periods' votes."""
        periods, rules, vectors = self.M.shape
        out, A = np.empty((len(rows), rules)), self.M.reshape(periods * rules, vectors)
        for part, Z in self.space.chunks(X, rows):
            s = _finite(scores(self.space.kernel, self.S, A, Z)).reshape(len(Z), periods, rules)
            if periods == 1:
                out[part] = s[:, 0]
            else:
                out[part] = (np.sign(s) if rules == 1 else s == s.max(2, keepdims=True)).mean(1)
        return out + self.offsets

    def check(self, rules: int, columns: int) -> None:
        """Raise ValueError unless compiled code can safely be given this model."""
        shapes = (self.space.centre.shape, self.space.gain.shape, self.S.shape[1:])
        if (
            shapes != ((columns,),) * 3
            or self.M.shape[1:] != (rules, len(self.S))
            or self.offsets.shape != (rules,)
            or not len(self.M)
        ):
            raise ValueError("The support vectors do not fit the model's classes and columns.")


@compiled_exactly
def _standardise(X: Rows, rows: Integers, centre: Floats, gain: Floats, Z: Floats) -> None:
    """Write some rows into Z. They are centred first, so an offset costs float32 no digits."""
    for place in range(len(rows)):
        i = rows[place]
        if len(span(X, i)) < len(centre):
            for column in range(len(centre)):
                Z[place, column] = standard(0.0, centre[column], gain[column])
        for at in span(X, i):
            j, x = entry(X, i, at)
            # x − x lets an infinity through the cap, as NaN.
            Z[place, j] = standard(x, centre[j], gain[j]) + (x - x)


def _finite(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise FloatingPointError
    return values
