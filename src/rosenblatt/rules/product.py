"""A network of product units, and the slope of its error. Unit k, on the logs L of |x|, is

    Tₖ = ± exp(eₖ · L) = ± Π |xⱼ|^eₖⱼ      N = Σ cₖ Tₖ      D = Σ cₖ Tₖ      f = c (N / D)^(1/p)

with the first units in N and the others in D. Row k of `theta` is (cₖ, eₖ). Row 0 holds the factor
c, and exponents that all of N shares. A unit takes the sign of each column that is `odd` in it.

The loops take a vector of `LANES` rows at a time. Plain loops compile more slowly, and run more
slowly too.
"""

from typing import Any, NamedTuple

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import compiled_in_place, inlined
from rosenblatt.compiled.elementary import absolute, exp, if_below, log, sqrt
from rosenblatt.compiled.vectors import BYTES, aligned, broadcast, fused, load, store

LANES = BYTES // 8


class Measured(NamedTuple):
    """Rows to fit, column by column. The residual is `root_weight · (link(f) − target)`.

    The arrays are contiguous. Copies of the last row, with no weight, fill their last vector.
    """

    logs: Floats  # (columns, rows), and 0 where x is 0.
    signs: Floats  # (columns, rows): −1, 0 or 1.
    has_zero: Integers
    target: Floats
    root_weight: Floats
    knee: float  # link(f) is asinh(f / knee), which makes errors relative; or f, if this is 0.


class Wiring(NamedTuple):
    odd: Integers  # (1 + units, columns)
    above: int  # The units in N.
    power: int
    free: Integers  # (parameters, 2): the places in `theta` that are learnt.


# The rows of `sums`. The last three are the slopes of the residual by N, by D and by c.
# Numba would compile `get` and `put` again for each of Python's own integers.
N, D, RESIDUAL, BY_N, BY_D, BY_FACTOR = np.arange(SUMS := 6)


@compiled_in_place
def linearise(
    data: Measured, first: int, rows: int, theta: Floats, wiring: Wiring,
    T: Floats, sums: Floats, J: Floats,
) -> None:  # fmt: skip
    """Fill the units T, the `sums`, and the slope J of the residual by each free parameter."""
    for k in range(1, len(theta)):
        _unit(data, first, rows, theta, wiring, k, T)
    for i in range(0, rows, LANES):
        above = gross = broadcast(T, 0.0)
        below = broadcast(T, 1.0 if wiring.above == len(theta) - 1 else 0.0)
        for k in range(1, len(theta)):
            term = theta[k, 0] * get(T, k, i)
            if k <= wiring.above:
                above, gross = above + term, gross + absolute(term)
            else:
                below = below + term
        by_N = 1.0 / below
        ratio = shape = above * by_N
        if wiring.power == 2:
            # The root of a rounding error would be far larger than that error.
            root = if_below(absolute(above), 1e-13 * gross, 0.0, sqrt(absolute(ratio)))
            # It keeps its argument's sign, so that descent can cross 0.
            shape = root * if_below(ratio, 0.0, -1.0, 1.0)
            by_N = if_below(0.0, root, by_N / (2.0 * root), 0.0)
        f = theta[0, 0] * shape
        slope = weight = load(data.root_weight, first + i, LANES)
        if data.knee:
            u = f * (1 / data.knee)
            hypotenuse = sqrt(fused(u, u, 1.0))
            f = log(absolute(u) + hypotenuse) * if_below(u, 0.0, -1.0, 1.0)
            slope = weight / (data.knee * hypotenuse)
        by_N = by_N * slope * theta[0, 0]
        put(sums, N, i, above)
        put(sums, D, i, below)
        put(sums, RESIDUAL, i, weight * fused(load(data.target, first + i, LANES), -1.0, f))
        put(sums, BY_N, i, by_N)
        put(sums, BY_D, i, by_N * ratio * -1.0)
        put(sums, BY_FACTOR, i, slope * shape)
    for p in range(len(wiring.free)):
        k, j = wiring.free[p, 0], wiring.free[p, 1]
        by = BY_N if k <= wiring.above else BY_D
        c, units, unit = (theta[k, 0], T, k) if k else (1.0, sums, N)  # Row 0 acts on all of N.
        for i in range(0, rows, LANES):
            slope = get(sums, by, i) * get(units, unit, i) if k or j else get(sums, BY_FACTOR, i)
            put(J, p, i, slope * c * get(data.logs, j - 1, first + i) if j else slope)


@inlined
def _unit(
    data: Measured, first: int, rows: int, theta: Floats, wiring: Wiring, k: int, T: Floats
) -> None:
    """Fill T[k]."""
    shared, columns = 1.0 if k <= wiring.above else 0.0, len(data.logs)
    for i in range(0, rows, LANES):
        put(T, k, i, broadcast(T, 0.0))
    for j in range(columns):
        e = theta[k, j + 1] + shared * theta[0, j + 1]
        for i in range(0, rows if e else 0, LANES):
            put(T, k, i, fused(e, get(data.logs, j, first + i), get(T, k, i)))
    for i in range(0, rows, LANES):
        put(T, k, i, exp(get(T, k, i)))
    for j in range(columns):
        at_negative, at_zero = -1.0 if wiring.odd[k, j] else 1.0, 1.0
        if data.has_zero[j]:
            # At x = 0, what counts is the exponent once D's lowest power of x has been cancelled.
            lowest = 0.0 if wiring.above == len(theta) - 1 else np.inf
            for below in range(wiring.above + 1, len(theta)):
                lowest = min(lowest, theta[below, j + 1])
            e = theta[k, j + 1] + shared * theta[0, j + 1] - lowest
            at_zero = 0.0 if e > 1e-9 else np.nan if e < -1e-9 else 1.0
        for i in range(0, rows if at_negative != 1 or at_zero != 1 else 0, LANES):
            sign = get(data.signs, j, first + i)
            factor = if_below(sign, 0.0, at_negative, if_below(0.0, sign, 1.0, at_zero))
            put(T, k, i, factor * get(T, k, i))


@inlined
def get(array: Floats, row: Any, i: int) -> Any:
    """array[row, i : i + LANES]"""
    return load(array, row * array.shape[1] + i, LANES)


@inlined
def put(array: Floats, row: Any, i: int, vector: Any) -> None:
    store(array, row * array.shape[1] + i, LANES, vector)


def room(lines: int, rows: int) -> Floats:
    """An array with whole vectors for so many rows. No vector straddles two cache lines."""
    width = rows + -rows % LANES
    return aligned(lines * width, np.float64).reshape(lines, width)
