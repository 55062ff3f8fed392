"""One Newton step for many curves at once, in the slope and the size of the bends of each.

Backfitting alone gives the first of two related columns the credit for both, and takes hundreds of
sweeps to hand it back.
"""

from collections.abc import Sequence

import numpy as np

from rosenblatt.additive.rule.curve import Curve
from rosenblatt.arrays import Floats

MOST_CURVES = 100  # The work grows with the square of their number.
_ROWS_AT_ONCE = 4096


def step_jointly(curves: Sequence[Curve], k: int, residual: Floats, precision: Floats) -> float:
    """Move score k of the curves, and take that off the residuals. Returns the intercept's step."""
    if not curves:
        shift = float(precision @ residual / precision.sum())
        residual -= shift
        return shift
    parts = [curve.parts[k] for curve in curves]
    size = 2 * len(curves) + 1  # The last weight is the intercept.
    gram = np.zeros((size + 1, size + 1))
    for start in range(0, len(residual), _ROWS_AT_ONCE):
        block = slice(start, start + _ROWS_AT_ONCE)
        lines = np.ones((size + 1, len(residual[block])))
        for t, (curve, part) in enumerate(zip(curves, parts, strict=True)):
            part.shapes.take(curve.cells[block], axis=1, out=lines[2 * t : 2 * t + 2], mode="clip")
        lines[-1] = residual[block]
        lines *= np.sqrt(precision[block])
        gram += lines @ lines.T

    penalties = np.concatenate([*(part.penalties for part in parts), [0.0]])
    weights = np.concatenate([*(part.weights for part in parts), [0.0]])
    hessian, downhill = gram[:-1, :-1] + np.diag(penalties), gram[-1, :-1] - penalties * weights
    steps = np.linalg.solve(hessian, downhill)
    for curve, part, step in zip(curves, parts, steps[:-1].reshape(-1, 2), strict=True):
        change = step @ part.shapes
        curve.scores[k] += change
        residual -= change.take(curve.cells)
    residual -= steps[-1]
    return float(steps[-1])
