"""A network of product units, and the slope of its error. Unit k, on the logs L of |x|, is

    Tₖ = ± exp(eₖ · L) = ± Π |xⱼ|^eₖⱼ      N = Σ cₖ Tₖ      D = Σ cₖ Tₖ      f = c (N / D)^(1/p)

with the first units in N and the others in D. Row k of `theta` is (cₖ, eₖ). Row 0 holds the factor
c, and exponents that all of N shares. A unit takes the sign of each column that is `odd` in it.
"""

from typing import NamedTuple

import numpy as np

from rosenblatt.rules.compiled import compiled, inlined
from rosenblatt.rules.elementary import exp, log
from rosenblatt.rules.rows import Floats, Integers


class Measured(NamedTuple):
    """Rows to fit, column by column. The residual is `root_weight · (link(f) − target)`."""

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


# The rows of `sums`. The slopes are those of the residual by N, by D and by c.
# GROSS adds up the sizes of the terms under a root.
N, D, RESIDUAL, BY_N, BY_D, BY_FACTOR, GROSS = range(7)


@compiled
def linearise(
    data: Measured, first: int, rows: int, theta: Floats, wiring: Wiring,
    T: Floats, sums: Floats, J: Floats,
) -> None:  # fmt: skip
    """Fill the units T, the `sums`, and the slope J of the residual by each free parameter."""
    above, part = wiring.above, slice(first, first + rows)
    for i in range(rows):
        sums[GROSS, i], sums[N, i], sums[D, i] = 0.0, 0.0, 1.0 if above == len(theta) - 1 else 0.0
    for k in range(1, len(theta)):
        _unit(data, first, rows, theta, wiring, k, T[k])
        total, c = sums[N if k <= above else D], theta[k, 0]
        for i in range(rows):
            total[i] += c * T[k, i]
        if k <= above and wiring.power == 2:
            for i in range(rows):
                sums[GROSS, i] += abs(c * T[k, i])

    _respond(
        sums, rows, theta[0, 0], wiring.power, data.knee, data.target[part], data.root_weight[part]
    )
    for p in range(len(wiring.free)):
        k, j = wiring.free[p, 0], wiring.free[p, 1]
        unit, c = (T[k], theta[k, 0]) if k else (sums[N], 1.0)
        slope, out = sums[BY_N if k <= above else BY_D], J[p]
        if j:
            L = data.logs[j - 1, part]
            for i in range(rows):
                out[i] = slope[i] * c * unit[i] * L[i]
        else:
            for i in range(rows):
                out[i] = slope[i] * unit[i] if k else sums[BY_FACTOR, i]


@inlined
def _unit(
    data: Measured, first: int, rows: int, theta: Floats, wiring: Wiring, k: int, out: Floats
) -> None:
    shared, columns = 1.0 if k <= wiring.above else 0.0, len(data.logs)
    for i in range(rows):
        out[i] = 0.0
    for j in range(columns):
        e = theta[k, j + 1] + shared * theta[0, j + 1]
        if e:
            L = data.logs[j, first : first + rows]
            for i in range(rows):
                out[i] += e * L[i]
    for i in range(rows):
        out[i] = exp(out[i])
    for j in range(columns):
        sign = data.signs[j, first : first + rows]
        if wiring.odd[k, j]:
            for i in range(rows):
                out[i] *= -1.0 if sign[i] < 0 else 1.0
        # At x = 0, what counts is the exponent once D's lowest power of x has been cancelled.
        if data.has_zero[j]:
            lowest = 0.0 if wiring.above == len(theta) - 1 else np.inf
            for below in range(wiring.above + 1, len(theta)):
                lowest = min(lowest, theta[below, j + 1])
            e = theta[k, j + 1] + shared * theta[0, j + 1] - lowest
            if abs(e) > 1e-9:
                for i in range(rows):
                    out[i] = out[i] if sign[i] else 0.0 if e > 0 else np.nan


@inlined
def _respond(
    sums: Floats, rows: int, c: float, power: int, knee: float, target: Floats, weight: Floats
) -> None:
    """The residual and its slopes. A root keeps its argument's sign, for descent to cross 0."""
    above, below, residual = sums[N], sums[D], sums[RESIDUAL]
    by_N, by_D, by_factor = sums[BY_N], sums[BY_D], sums[BY_FACTOR]
    for i in range(rows):
        by_N[i] = 1 / below[i]
        by_factor[i] = by_D[i] = above[i] * by_N[i]
    if power == 2:
        for i in range(rows):
            # The root of a rounding error would be far larger than that error.
            root = 0.0 if abs(above[i]) < 1e-13 * sums[GROSS, i] else np.sqrt(abs(by_factor[i]))
            by_factor[i], by_N[i] = (
                np.copysign(root, by_factor[i]),
                by_N[i] / (2 * root) if root else 0.0,
            )
    if knee:
        for i in range(rows):
            u = c * by_factor[i] * (1 / knee)
            hypotenuse = np.sqrt(u * u + 1)
            residual[i] = np.copysign(log(abs(u) + hypotenuse), u) + 0 * hypotenuse  # Keeps NaN.
            slope = 1 / (knee * hypotenuse)
            by_N[i], by_factor[i] = by_N[i] * slope, by_factor[i] * slope
    else:
        for i in range(rows):
            residual[i] = c * by_factor[i]
    for i in range(rows):
        residual[i] = weight[i] * (residual[i] - target[i])
        by_factor[i] *= weight[i]
    for i in range(rows):
        by_N[i] *= weight[i] * c
        by_D[i] *= -by_N[i]
