"""A network of product units, and the slope of its error. Each unit gives one term of a formula.

On the logs L of |x|, term k is cₖ Tₖ:

    Tₖ = ± exp(eₖ · L) = ± Π |xⱼ|^eₖⱼ      N = Σ cₖ Tₖ      D = Σ cₖ Tₖ      f = c (N / D)^(1/p)

The first terms are in N and the others in D. Row k of `theta` is (cₖ, eₖ). Row 0 holds the factor
c, and exponents that all of N shares. A term takes the sign of each column that is `odd` in it.

The loops take a vector of `LANES` rows at a time. Plain loops compile more slowly, and run more
slowly too.
"""

from typing import Any, NamedTuple

import numpy as np

from rosenblatt.arrays import Booleans, Floats, Integers
from rosenblatt.compiled.decorators import compiled_in_place, inlined
from rosenblatt.compiled.elementary import absolute, exp, if_below, log, sqrt
from rosenblatt.compiled.lines import LANES, get, padded, put
from rosenblatt.compiled.vectors import broadcast, fused, load
from rosenblatt.inference.marquardt import BLOCK, add_products, descent

LARGEST_EXPONENT = 16.0  # No law has a steeper power, and a much steeper one overflows.
LONGEST_STEP = 1.0  # In any exponent. The slopes say little about a power that is further away.
CANCELLED = 1e-13  # A sum that is so much smaller than its terms is zero, but for rounding.
ZERO_EXPONENT = 1e-9  # At x = 0, an exponent counts as zero if it is this close.


class PaddedRows(NamedTuple):
    """Rows to fit, column by column. The residual is `root_weight · (link(f) − target)`.

    The arrays are contiguous. Copies of the last row, with no weight, fill their last vector.
    """

    logs: Floats  # (columns, rows), and 0 where x is 0.
    signs: Floats  # (columns, rows): −1, 0 or 1.
    has_zero: Booleans
    target: Floats
    root_weight: Floats
    # link(f) is asinh(f / link_scale), which makes errors relative; or f, if the scale is 0.
    link_scale: float


class Wiring(NamedTuple):
    odd: Booleans  # (1 + terms, columns)
    terms_above: int  # Those in N.
    power: int  # p: 2 for a square root.
    free: Integers  # (parameters, 2): the places in `theta` that are learnt.


# The rows of `sums`. The last three are the slopes of the residual by N, by D and by c.
# Numba would compile `get` and `put` again for each of Python's own integers.
SUMS = 6
N, D, RESIDUAL, BY_N, BY_D, BY_FACTOR = np.arange(SUMS)


@compiled_in_place
def linearise(
    data: PaddedRows, first: int, rows: int, theta: Floats, wiring: Wiring,
    T: Floats, sums: Floats, J: Floats,
) -> None:  # fmt: skip
    """Fill T, the `sums`, and the slope J of the residual by each free parameter."""
    for k in range(1, len(theta)):
        _fill_product(data, first, rows, theta, wiring, k, T)
    _fill_sums(data, first, rows, theta, wiring, T, sums)
    for p in range(len(wiring.free)):
        k, j = wiring.free[p, 0], wiring.free[p, 1]
        by_sum = BY_N if k <= wiring.terms_above else BY_D
        for i in range(0, rows, LANES):
            if k == 0 and j == 0:  # The factor c.
                slope = get(sums, BY_FACTOR, i)
            elif k == 0:  # An exponent that all of N shares.
                slope = get(sums, BY_N, i) * get(sums, N, i) * get(data.logs, j - 1, first + i)
            else:  # A term's coefficient, or one of its exponents.
                slope = get(sums, by_sum, i) * get(T, k, i)
                if j > 0:
                    slope = slope * theta[k, 0] * get(data.logs, j - 1, first + i)
            put(J, p, i, slope)


@inlined
def _fill_product(
    data: PaddedRows, first: int, rows: int, theta: Floats, wiring: Wiring, k: int, T: Floats
) -> None:
    """Fill T[k]: its size from the logs, and then its sign."""
    columns = len(data.logs)
    for i in range(0, rows, LANES):
        put(T, k, i, broadcast(T, 0.0))
    for j in range(columns):
        e = _exponent(theta, wiring, k, j)
        if e != 0:
            for i in range(0, rows, LANES):
                put(T, k, i, fused(e, get(data.logs, j, first + i), get(T, k, i)))
    for i in range(0, rows, LANES):
        put(T, k, i, exp(get(T, k, i)))

    for j in range(columns):
        at_negative = -1.0 if wiring.odd[k, j] else 1.0
        at_zero = _power_of_zero(theta, wiring, k, j) if data.has_zero[j] else 1.0
        if at_negative != 1 or at_zero != 1:
            for i in range(0, rows, LANES):
                sign = get(data.signs, j, first + i)
                factor = if_below(sign, 0.0, at_negative, if_below(0.0, sign, 1.0, at_zero))
                put(T, k, i, factor * get(T, k, i))


@inlined
def _exponent(theta: Floats, wiring: Wiring, k: int, j: int) -> float:
    """Of column j in term k, with the part that all of N shares."""
    shared = theta[0, j + 1] if k <= wiring.terms_above else 0.0
    return theta[k, j + 1] + shared


@inlined
def _power_of_zero(theta: Floats, wiring: Wiring, k: int, j: int) -> float:
    """Term k's power of column j at 0, once D's lowest power of that column has been cancelled."""
    lowest = 0.0 if wiring.terms_above == len(theta) - 1 else np.inf
    for below in range(wiring.terms_above + 1, len(theta)):
        lowest = min(lowest, theta[below, j + 1])
    e = _exponent(theta, wiring, k, j) - lowest
    if e < -ZERO_EXPONENT:
        return np.nan
    return 0.0 if e > ZERO_EXPONENT else 1.0


@inlined
def _fill_sums(
    data: PaddedRows, first: int, rows: int, theta: Floats, wiring: Wiring, T: Floats, sums: Floats
) -> None:
    """Forward to the residual, and back by the chain rule."""
    has_denominator = wiring.terms_above < len(theta) - 1
    for i in range(0, rows, LANES):
        above = gross_above = broadcast(T, 0.0)
        below = broadcast(T, 0.0 if has_denominator else 1.0)
        for k in range(1, len(theta)):
            term = theta[k, 0] * get(T, k, i)
            if k <= wiring.terms_above:
                above, gross_above = above + term, gross_above + absolute(term)
            else:
                below = below + term
        by_N = 1.0 / below
        ratio = unscaled = above * by_N
        if wiring.power == 2:
            # The root of a rounding error would be far larger than that error.
            root = if_below(absolute(above), CANCELLED * gross_above, 0.0, sqrt(absolute(ratio)))
            # It keeps its argument's sign, so that descent can cross 0.
            unscaled = root * if_below(ratio, 0.0, -1.0, 1.0)
            by_N = if_below(0.0, root, by_N / (2.0 * root), 0.0)
        f = theta[0, 0] * unscaled
        by_f = weight = load(data.root_weight, first + i, LANES)
        if data.link_scale:
            u = f * (1 / data.link_scale)
            hypotenuse = sqrt(fused(u, u, 1.0))
            f = log(absolute(u) + hypotenuse) * if_below(u, 0.0, -1.0, 1.0)  # asinh(u)
            by_f = weight / (data.link_scale * hypotenuse)
        by_N = by_N * by_f * theta[0, 0]
        put(sums, N, i, above)
        put(sums, D, i, below)
        put(sums, RESIDUAL, i, weight * fused(load(data.target, first + i, LANES), -1.0, f))
        put(sums, BY_N, i, by_N)
        put(sums, BY_D, i, by_N * ratio * -1.0)
        put(sums, BY_FACTOR, i, by_f * unscaled)


def descend(
    data: PaddedRows, theta: Floats, wiring: Wiring, steps: int, tolerance: float, floor: float
) -> tuple[Floats, Floats, int]:
    """As in `marquardt`. Returns the new `theta`, its Gram matrix, and the passes over the rows."""
    P, lines = len(wiring.free), len(theta)
    # Allocating in compiled code would add a tenth to the time that it takes to compile.
    block = padded(lines + SUMS + P + 1, BLOCK)
    model = data, wiring, block[:lines], block[lines : lines + SUMS], block[lines + SUMS :]
    gram, trial_gram, cholesky = np.empty((3, P + 1, P + 1))
    best, trial = theta.copy(), theta.copy()
    passes = _descend(
        model, best, np.ones(P), steps, tolerance, floor, gram,
        trial, trial_gram, cholesky, np.empty(P),
    )  # fmt: skip
    return best, gram, passes


@inlined
def _measure(model: Any, theta: Floats, gram: Floats) -> None:
    data, wiring, T, sums, J = model
    for first in range(0, len(data.target), BLOCK):
        rows = min(BLOCK, len(data.target) - first)
        linearise(data, first, rows, theta, wiring, T, sums, J)
        for i in range(0, rows, LANES):
            put(J, len(gram) - 1, i, get(sums, RESIDUAL, i))
        add_products(J, rows, first > 0, gram)


@inlined
def _step(model: Any, theta: Floats, move: Floats, trial: Floats) -> bool:
    """True if the exponents stay within their limits."""
    wiring, is_within = model[1], True
    for p in range(len(move)):
        k, j = wiring.free[p, 0], wiring.free[p, 1]
        trial[k, j] = theta[k, j] + move[p]
        if j > 0 and not (abs(move[p]) < LONGEST_STEP and abs(trial[k, j]) < LARGEST_EXPONENT):
            is_within = False
    return is_within


_descend = compiled_in_place(descent(_measure, _step))
