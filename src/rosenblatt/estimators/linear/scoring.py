"""Linear models' scores, classes and errors on many rows, whatever their layout.

The rows go in shares that fit the cache. Their size depends on the work alone, so the number of
cores changes no result.
"""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np

from rosenblatt.estimators import inputs
from rosenblatt.rules.rows import Floats, Integers, Sparse, entries, laid_out, part_of
from rosenblatt.rules.scores import decide, multiply
from rosenblatt.rules.threads import in_threads, one_thread

_SHARE = 1_000_000  # Work for a thread to take at once: some 0.2 ms.
_MANY_CELLS = 50_000
_MANY_RULES = 12
_NO_CLASSES = np.empty((1, 0), np.intp)


class Scorer:
    """The rows of X under the weights of one model, or of several stacked in W and b.

    X may also be `Sparse`. A score that is not finite raises FloatingPointError.
    """

    def __init__(self, X: inputs.Matrix, W: Floats, b: Floats) -> None:
        dense, (rows, columns) = isinstance(X, np.ndarray), X.shape
        self.dtype = inputs.float_type(X.values if isinstance(X, Sparse) else X, W)
        self.X: Any = X if dense or isinstance(X, Sparse) else inputs.as_rows(X, self.dtype)
        self.W, self.b = W.astype(self.dtype, copy=False), b
        cells = entries(self.X)
        # BLAS reads a data frame's columns as they lie, and wins where there are many rules.
        by_column = dense and X.strides[0] < X.strides[1]
        self.blas = dense and cells > _MANY_CELLS and (by_column or len(W) >= _MANY_RULES)
        if cells > max(_MANY_CELLS, 8 * W.size) and not self.blas:
            self.W = np.asarray(self.W, order=laid_out(not dense, len(W), columns))
        work = cells * (1 + len(W) / 16) + 8 * rows * (len(W) + 1)
        step = max(int(rows * _SHARE / work), 256 if self.blas else 1)
        self.shares = [slice(first, min(first + step, rows)) for first in range(0, rows, step)]

    def scores(self) -> Floats:
        """Shape (rows, rules)."""
        S = np.empty((self.X.shape[0], len(self.W)), self.dtype)
        self._each(lambda share: self._score(share, S[share], _NO_CLASSES))
        return S

    def classes(self) -> Integers:
        """The place of each row's class."""
        chosen = self._each(lambda share: self._choose(share, 1)[0])
        return np.concatenate(chosen) if len(chosen) > 1 else chosen[0]

    def errors(self, models: int, label: Integers, weight: Floats, limit: float) -> Floats:
        """Each model's weight of wrong rows. The count stops once all are past the limit."""
        errors, step = np.zeros((len(self.shares), models)), self.shares[0].stop

        def count(share: slice) -> None:
            if limit == np.inf or errors.sum(0).min() <= limit:
                wrong = self._choose(share, models) != label[share]
                errors[share.start // step] = (wrong * weight[share] if len(weight) else wrong).sum(
                    1
                )

        self._each(count)
        return errors.sum(0)

    def _each(self, work: Callable[[slice], Any]) -> list[Any]:
        with one_thread() if self.blas else nullcontext():
            return in_threads(work, self.shares, None if len(self.shares) > 2 else 1)

    def _choose(self, share: slice, models: int) -> Integers:
        rows = share.stop - share.start
        classes = np.empty((models, rows), np.intp)
        self._score(share, np.empty((rows, len(self.W)), self.dtype), classes)
        return classes

    def _score(self, share: slice, S: Floats, classes: Integers) -> None:
        X: Any = part_of(self.X, share)
        if isinstance(X, np.ndarray):
            X = np.asarray(X, self.dtype, "K" if self.blas else "C")
        if self.blas:
            with np.errstate(all="ignore"):
                np.matmul(X, self.W.T, out=S)
        else:
            multiply(X, self.W, S)
        if not decide(X, self.W, self.b, S, classes):
            raise FloatingPointError
