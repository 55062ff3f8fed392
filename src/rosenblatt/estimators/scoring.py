"""A linear model's scores or classes for many rows, whatever their layout."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from joblib import cpu_count

from rosenblatt.estimators import inputs
from rosenblatt.rules.rows import Floats, Integers
from rosenblatt.rules.scores import forward

_MANY_CELLS = 100_000
_MANY_RULES = 8
_SHARE = 3_000_000  # Cells for a thread to take at once: some half a millisecond.

_cores = cache(cpu_count)


def scored(X: inputs.Matrix, W: Floats, b: Floats, *, classes: bool) -> Floats | Integers:
    """The scores, shaped (rows, rules), or else the place of each row's class."""
    dtype, rows, dense = inputs.float_type(X, W), X.shape[0], isinstance(X, np.ndarray)
    large = dense and X.size > _MANY_CELLS
    W = W.astype(dtype, "F" if large and len(W) >= _MANY_RULES else "K", copy=False)
    chosen = np.empty(rows if classes else 0, np.intp)
    # A data frame lies column by column. BLAS reads that as it is, faster than it could be turned.
    if large and X.dtype == dtype and X.strides[0] == X.itemsize and len(W) < X.shape[1]:
        with np.errstate(all="ignore"):
            scores = np.ascontiguousarray((W @ X.T).T)
        finite = forward(X, W, b, scores, chosen, True)
    else:
        scores = np.empty((0 if classes else rows, len(W)), dtype)

        def score_share(share: slice) -> bool:
            own, spare = scores[share], np.empty((1, len(W)), dtype)
            return all(
                forward(part, W, b, spare if classes else own[at], chosen[share][at], False)
                for at, part in inputs.in_blocks(X, dtype, share)
            )

        # The shares depend on the work alone, so the number of cores changes no score.
        work = (X.size if dense else 8 * X.nnz) * (1 + len(W) / 8) + 8 * rows * len(W)
        step = -(-rows // min(2 * int(work / _SHARE / 2) or 1, 64))
        shares = [slice(first, min(first + step, rows)) for first in range(0, rows, step or 1)]
        if len(shares) > 1:
            with ThreadPoolExecutor(_cores()) as pool:
                finite = all(list(pool.map(score_share, shares)))
        else:
            finite = all(map(score_share, shares))
    if not finite:
        if not (np.isfinite(W).all() and np.isfinite(b).all()):
            raise ValueError("coef_ or intercept_ contains NaN or infinity.")
        inputs.refuse_values(X)
    return chosen if classes else scores
