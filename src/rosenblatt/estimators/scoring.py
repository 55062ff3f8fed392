"""A linear model's scores or classes for many rows, whatever their layout."""

import numpy as np

from rosenblatt.estimators import inputs
from rosenblatt.rules.rows import Floats, Integers
from rosenblatt.rules.scores import forward

_MANY_CELLS = 100_000
_MANY_RULES = 8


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
        scores = np.empty((1 if classes else rows, len(W)), dtype)
        finite = all(
            forward(part, W, b, scores if classes else scores[block], chosen[block], False)
            for block, part in inputs.in_blocks(X, dtype)
        )
    if not finite:
        if not (np.isfinite(W).all() and np.isfinite(b).all()):
            raise ValueError("coef_ or intercept_ contains NaN or infinity.")
        inputs.refuse_values(X)
    return chosen if classes else scores
