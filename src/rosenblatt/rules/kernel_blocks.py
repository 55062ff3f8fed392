"""Kernel values and scores in float32, for a block of rows at a time.

A block lies in *lanes*, shaped (columns, LANES), so one instruction serves many rows, and a row's
result does not depend on its neighbours. Distances are summed from differences: the usual
‖a‖² + ‖b‖² − 2 a·b would cancel most of the digits that float32 has.
"""

from math import factorial, log
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.rules.compiled import compiled, compiled_exactly, inlined
from rosenblatt.rules.rows import Floats, Integers, Rows, entry, span
from rosenblatt.rules.scaling import CAP
from rosenblatt.rules.simd import BYTES, fused, load, spread, store

_WIDTH = BYTES // 4
LANES = 2 * _WIDTH
_STRIP = 128  # Support vectors at a time: their kernel values stay in the nearest cache.
_LOG2_E = 1 / log(2)
_SERIES = tuple(np.float32(log(2) ** n / factorial(n)) for n in reversed(range(7)))


class Kernel(NamedTuple):
    """exp(−gamma ‖a − b‖²) + coef0 if `radial`, otherwise (gamma a·b + coef0) ^ degree."""

    radial: bool
    gamma: float
    coef0: float
    degree: int


@compiled_exactly
def standardised(X: Rows, rows: Integers, centre: Floats, gain: Floats) -> Floats:
    """Some rows as dense float32. They are centred first, so no offset costs them any digits."""
    Z = np.empty((len(rows), len(centre)), np.float32)
    for place in range(len(rows)):
        i = rows[place]
        if len(span(X, i)) < len(centre):
            for column in range(len(centre)):
                Z[place, column] = min(max(-centre[column] * gain[column], -CAP), CAP)
        for at in span(X, i):
            j, x = entry(X, i, at)
            # x − x lets an infinity through the cap, as NaN.
            Z[place, j] = min(max((x - centre[j]) * gain[j], -CAP), CAP) + (x - x)
    return Z


@compiled_exactly
def scores(kernel: Kernel, S: Floats, A: Floats, Z: Floats) -> Floats:
    """Σⱼ A[:, j] k(Sⱼ, z) for each row of Z, shaped (rows, rules)."""
    out = np.empty((len(Z), len(A)), np.float32)
    lanes, s = room_for(Z.shape[1]), room_for(len(A))
    for first in range(0, len(Z), LANES):
        to_lanes(Z[first : first + LANES], lanes)
        score_block(kernel, S, A, len(S), lanes, s)
        for b in range(min(LANES, len(Z) - first)):
            for k in range(len(A)):
                out[first + b, k] = s[k, b]
    return out


@compiled_exactly
def lower_gram(kernel: Kernel, S: Floats) -> Floats:
    """k(Sᵢ, Sⱼ), at least where i ≥ j, in Fortran order."""
    out = np.zeros((len(S), len(S)), np.float32)
    lanes, K = room_for(S.shape[1]), room_for(len(S))
    for first in range(0, len(S), LANES):
        to_lanes(S[first : first + LANES], lanes)
        compare(kernel, S[first:], lanes, K)
        for b in range(min(LANES, len(S) - first)):
            for i in range(len(S) - first):
                out[first + b, first + i] = K[i, b]
    return out.T


@compiled_exactly
def room_for(rows: int) -> Floats:
    """Lanes that start at a cache line, with spare rows since `_sums` writes four at a time."""
    size = (rows + 3) * LANES
    memory = np.empty(size + _WIDTH, np.float32)
    start = -np.intp(memory.ctypes.data) % BYTES // 4
    return memory[start : start + size].reshape(rows + 3, LANES)


@inlined
def to_lanes(block: Floats, lanes: Floats) -> None:
    """Lay a block in lanes. A short one repeats its last row."""
    for j in range(block.shape[1]):
        for b in range(LANES):
            lanes[j, b] = block[min(b, len(block) - 1), j]


@compiled
def score_block(kernel: Kernel, S: Floats, A: Floats, count: int, lanes: Floats, s: Floats) -> None:
    """s[k, b] ← Σⱼ A[k, j] k(Sⱼ, row b), over the first `count` support vectors."""
    K, part = room_for(_STRIP), room_for(len(A))
    s[:] = 0
    for first in range(0, count, _STRIP):
        end = min(first + _STRIP, count)
        compare(kernel, S[first:end], lanes, K)
        _sums(A[:, first:end], K, part, False)
        for k in range(len(A)):
            for b in range(LANES):
                s[k, b] += part[k, b]


@compiled
def compare(kernel: Kernel, S: Floats, lanes: Floats, K: Floats) -> None:
    """K[j, b] ← k(Sⱼ, row b)."""
    values = K.reshape(K.size)[: len(S) * LANES]
    gamma, coef0 = np.float32(kernel.gamma), np.float32(kernel.coef0)
    if kernel.radial:
        _sums(S, lanes, K, True)
        rate = np.float32(-kernel.gamma * _LOG2_E)
        for at in range(len(values)):
            values[at] = _power_of_two(rate * values[at]) + coef0
    else:
        _sums(S, lanes, K, False)
        base = np.empty_like(values)
        for at in range(len(values)):
            values[at] = base[at] = gamma * values[at] + coef0
        for _ in range(kernel.degree - 1):
            for at in range(len(values)):
                values[at] *= base[at]


@inlined
def _sums(R: Floats, lanes: Floats, out: Floats, apart: bool) -> None:
    """out[r, b] ← the squared distance, or else the dot product, of R[r] and lane b."""
    last = len(R) - 1
    for r in range(0, len(R), 4):  # Eight sums in registers share each load.
        R0, R1, R2, R3 = R[r], R[min(r + 1, last)], R[min(r + 2, last)], R[min(r + 3, last)]
        a = b = c = d = e = f = g = h = spread(lanes, 0)
        for j in range(R.shape[1]):
            u, v = load(lanes, j * LANES, _WIDTH), load(lanes, j * LANES + _WIDTH, _WIDTH)
            a, b = _add(a, R0[j], u, apart), _add(b, R0[j], v, apart)
            c, d = _add(c, R1[j], u, apart), _add(d, R1[j], v, apart)
            e, f = _add(e, R2[j], u, apart), _add(f, R2[j], v, apart)
            g, h = _add(g, R3[j], u, apart), _add(h, R3[j], v, apart)
        for place, sums in enumerate((a, b, c, d, e, f, g, h)):
            store(out, r * LANES + place * _WIDTH, _WIDTH, sums)


@inlined
def _add(sums: Any, x: float, u: Any, apart: bool) -> Any:
    if apart:
        gap = fused(u, np.float32(-1), x)
        return fused(gap, gap, sums)
    return fused(u, x, sums)


@inlined
def _power_of_two(x: Any) -> Any:
    """2ˣ for x ≤ 0, right to float32. It levels off above the numbers that slow a processor."""
    x = max(x, np.float32(-60))
    k = np.rint(x)
    series = _SERIES[0]
    for n in range(1, len(_SERIES)):
        series = fused(series, x - k, _SERIES[n])
    return series * np.int32((np.int32(k) + 127) << 23).view(np.float32)
