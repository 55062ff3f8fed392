"""Linear models' scores, classes and errors on many rows, whatever their layout.

The rows go in shares that fit the cache. Their size depends on the work alone, so the number of
cores changes no result.
"""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.rows import Sparse, entries, part_of
from rosenblatt.compiled.scores import finish, multiply, winners
from rosenblatt.compiled.threads import in_threads, one_thread
from rosenblatt.estimators import inputs

_SHARE = 700_000  # Work for a thread to take at once: some 0.2 ms.
_MANY_CELLS = 20_000  # From here on, BLAS repays the cost of calling it.
_FEW_RULES, _SHORT_ROW, _LONG_ROW = 12, 16, 64  # Measured: where the loops change places.
_ROOM = 2**22  # Numbers in a share's converted rows, or in its scores.


class Scores:
    """The rows of X under some models, whose rules are stacked in W and b.

    X has at least one row, and may also be `Sparse`. A score that is not finite raises
    FloatingPointError.
    """

    def __init__(self, X: inputs.Matrix, W: Floats, b: Floats, models: int = 1) -> None:
        self.dense, self.models, rows = isinstance(X, np.ndarray), models, X.shape[0]
        dtype = inputs.float_type(X.values if isinstance(X, Sparse) else X, W)
        self.X: Any = X if self.dense or isinstance(X, Sparse) else inputs.as_rows(X, dtype)
        cells = entries(self.X)
        in_place = self.dense and _suits_own_loop(self.X, dtype, len(W))
        self.blas = self.dense and cells > _MANY_CELLS and not in_place
        order: Any = "K"
        if cells > max(_MANY_CELLS, 8 * W.size):  # Many rows repay the faster order.
            order = "C" if in_place and X.shape[1] >= _LONG_ROW else "F"
        self.W, self.b = W.astype(dtype, order, copy=False), b
        per_row = cells / rows * (1 + len(W) / 16) + 4 * (len(W) + 1)
        # BLAS repacks W for each share, so it needs many rows at a time.
        fewest = min(max(_ROOM // max(W.shape), 16), 256) if self.blas else 1
        step = max(int(_SHARE / per_row), fewest)
        self.shares = [slice(first, min(first + step, rows)) for first in range(0, rows, step)]

    def matrix(self, then: Callable[[Floats], Floats] = np.asarray) -> Floats:
        """Shape (rows, rules), or what `then` makes of each share of them."""
        return _joined(self._each(lambda share: then(self._scores(share).T)))

    def classes(self) -> Integers:
        """The place of each row's class."""
        return _joined(self._each(lambda share: self._classes(share)[0]))

    def errors(self, label: Integers, weight: Floats, limit: float, by_rule: bool) -> Floats:
        """The weight of the rows that each model gets wrong, or each of its rules on its own.

        The count stops once all are past the limit.
        """
        own = np.arange(len(self.W))[:, None] % (len(self.W) // self.models) if by_rule else None
        errors = np.zeros((len(self.shares), len(self.W) if by_rule else self.models))

        def count(share: slice) -> None:
            if limit < np.inf and errors.sum(0).min() > limit:
                return
            if by_rule:
                wrong = (self._scores(share) > 0) != (label[share] == own)
            else:
                wrong = self._classes(share) != label[share]
            found = (wrong * weight[share]).sum(1) if len(weight) else wrong.sum(1, np.uint32)
            errors[share.start // self.shares[0].stop] = found

        self._each(count)
        return errors.sum(0)

    def _each(self, work: Callable[[slice], Any]) -> list[Any]:
        with one_thread() if self.blas else nullcontext():
            return in_threads(work, self.shares)

    def _classes(self, share: slice) -> Integers:
        S = self._scores(share)
        if len(S) == self.models:  # One rule decides two classes.
            return (S > 0).view(np.uint8)
        classes = np.zeros((self.models, S.shape[1]), np.int32)
        winners(S.reshape(self.models, -1, S.shape[1]), classes)
        return classes

    def _scores(self, share: slice) -> Floats:
        X: Any = part_of(self.X, share)
        W = self.W
        if self.blas:
            X = np.asarray(X, W.dtype)
            with np.errstate(all="ignore"):
                S = W @ X.T
        else:
            X = np.ascontiguousarray(X, W.dtype) if self.dense else X
            S = np.empty((len(W), X.shape[0]), W.dtype)
            multiply(X, W, np.empty(len(W), W.dtype), S)
        if not finish(X, W, self.b, S, len(W) == self.models):
            raise FloatingPointError
        return S


def _suits_own_loop(X: Any, dtype: Any, rules: int) -> bool:
    """BLAS copies the rows into panels first, which a few rules do not repay."""
    is_ready = X.flags.c_contiguous and X.dtype == dtype
    return is_ready and 1 < rules <= _FEW_RULES and X.shape[1] >= _SHORT_ROW


def _joined(parts: list[Any]) -> Any:
    return np.concatenate(parts) if len(parts) > 1 else parts[0]
