"""Kernel values and scores in float32, for a block of rows at a time.

A block lies in *lanes*, shaped (columns, LANES), so one instruction serves many rows, and a row's
result does not depend on its neighbours. Distances are summed from differences: the usual
‖a‖² + ‖b‖² − 2 a·b would cancel most of the digits that float32 has.
"""

from math import factorial, log
from typing import Any, NamedTuple, Self

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.compiled.decorators import compiled, compiled_exactly, inlined
from rosenblatt.compiled.threads import in_threads
from rosenblatt.compiled.vectors import BYTES, aligned, broadcast, fused, load, store

WIDTH = BYTES // 4
LANES = 2 * WIDTH
_STRIP = 128  # Support vectors at a time: their kernel values stay in the nearest cache.
_SHARE = 40_000_000  # Multiplications for a thread to take at once: some half a millisecond.
_LOG2_E = 1 / log(2)
_SERIES = tuple(np.float32(log(2) ** n / factorial(n)) for n in reversed(range(7)))


class Kernel(NamedTuple):
    """exp(−gamma ‖a − b‖²) + coef0 if `radial`, otherwise (gamma a·b + coef0) ^ degree."""

    radial: bool
    gamma: float
    coef0: float
    degree: int


class Scratch(NamedTuple):
    """Lanes to work in. Each thread needs its own."""

    lanes: Floats  # The block, column by column.
    values: Floats  # The kernel's values for a strip of support vectors.
    sums: Floats  # The scores from that strip.

    @classmethod
    def new(cls, columns: int, rules: int, vectors: int = _STRIP) -> Self:
        # Each starts at a cache line. `_sums` writes four rows at a time, so it needs spare ones.
        end = columns + vectors + 3
        rows = aligned((end + rules + 3) * LANES, np.float32).reshape(-1, LANES)
        return cls(rows[:columns], rows[columns:end], rows[end:])


def scores(kernel: Kernel, S: Floats, A: Floats, Z: Floats) -> Floats:
    """Σⱼ A[:, j] k(Sⱼ, z) for each row of Z, shaped (rows, rules)."""
    return block_scores(kernel, S, A, Z).transpose(0, 2, 1).reshape(-1, len(A))[: len(Z)]


def block_scores(kernel: Kernel, S: Floats, A: Floats, Z: Floats) -> Floats:
    """The same, shaped (blocks, rules, LANES). The cores share the blocks."""
    out = np.zeros((-(-len(Z) // LANES), len(A), LANES), np.float32)
    step = 1 + _SHARE // (LANES * (len(S) + 1) * (Z.shape[1] + len(A) + 8))

    def score(first: int) -> None:
        rows, scratch = Z[first * LANES : (first + step) * LANES], Scratch.new(Z.shape[1], len(A))
        _score_blocks(kernel, S, A, rows, out[first:], scratch)

    in_threads(score, range(0, len(out), step))
    return out


def gram(kernel: Kernel, S: Floats) -> Floats:
    """k(Sᵢ, Sⱼ). Spare columns fill the last block, so that each row starts at a cache line."""
    width = -(-len(S) // LANES) * LANES
    out = aligned(len(S) * width, np.float32).reshape(len(S), width)
    _fill_gram(kernel, S, out, False, Scratch.new(S.shape[1], 0, len(S)))
    return out


def lower_gram(kernel: Kernel, S: Floats) -> Floats:
    """k(Sᵢ, Sⱼ), at least where i ≥ j, in Fortran order."""
    out = np.zeros((len(S), len(S)), np.float32)
    _fill_gram(kernel, S, out, True, Scratch.new(S.shape[1], 0, len(S)))
    return out.T


@compiled_exactly
def _fill_gram(kernel: Kernel, S: Floats, out: Floats, half: bool, scratch: Scratch) -> None:
    for first in range(0, len(S), LANES):
        others = S[: first + LANES] if half else S
        _lay(S[first : first + LANES], scratch.lanes)
        compare(kernel, others, scratch)
        for i in range(len(others)):
            part = out[i, first : first + LANES]
            for b in range(len(part)):
                part[b] = scratch.values[i, b]


@compiled_exactly
def _score_blocks(
    kernel: Kernel, S: Floats, A: Floats, Z: Floats, out: Floats, scratch: Scratch
) -> None:
    for first in range(0, len(Z), LANES):
        add_scores(kernel, S, A, Z[first : first + LANES], out[first // LANES], scratch)


@inlined
def add_scores(
    kernel: Kernel, S: Floats, A: Floats, block: Floats, s: Floats, scratch: Scratch
) -> None:
    """Lay a block in the lanes, and add Σⱼ A[k, j] k(Sⱼ, block[b]) to s[k, b]."""
    _lay(block, scratch.lanes)
    for first in range(0, len(S), _STRIP):
        strip = S[first : first + _STRIP]
        compare(kernel, strip, scratch)
        _sums(A, first, len(strip), scratch.values, scratch.sums, np.False_)
        for k in range(len(A)):
            for b in range(LANES):
                s[k, b] += scratch.sums[k, b]


@inlined
def _lay(block: Floats, lanes: Floats) -> None:
    for j in range(block.shape[1]):
        for b in range(LANES):  # A short block repeats its first row.
            lanes[j, b] = block[b if b < len(block) else 0, j]


@compiled
def compare(kernel: Kernel, S: Floats, scratch: Scratch) -> None:
    """scratch.values[j, b] ← k(Sⱼ, the row in lane b)."""
    K, gamma, coef0 = scratch.values, np.float32(kernel.gamma), np.float32(kernel.coef0)
    _sums(S, np.intp(0), S.shape[1], scratch.lanes, K, kernel.radial)
    if kernel.radial:
        rate = np.float32(-kernel.gamma * _LOG2_E)
        for j in range(len(S)):
            for b in range(LANES):
                K[j, b] = _power_of_two(rate * K[j, b]) + coef0
    else:
        for at in range(0, len(S) * LANES, WIDTH):
            value = base = fused(load(K, at, WIDTH), gamma, coef0)
            for _ in range(kernel.degree - 1):
                value = value * base
            store(K, at, WIDTH, value)


@inlined
def _sums(R: Floats, start: Any, size: int, lanes: Floats, out: Floats, apart: Any) -> None:
    """out[r, b] ← the squared distance or dot product of R[r, start : start + size] and lane b."""
    # Callers give NumPy's scalars, since Numba would compile this again for each literal.
    last = len(R) - 1
    for r in range(0, len(R), 4):  # Eight sums in registers share each load.
        R0, R1 = R[r, start:], R[min(r + 1, last), start:]
        R2, R3 = R[min(r + 2, last), start:], R[min(r + 3, last), start:]
        a = b = c = d = e = f = g = h = broadcast(lanes, 0)
        for j in range(size):
            u, v = load(lanes, j * LANES, WIDTH), load(lanes, j * LANES + WIDTH, WIDTH)
            a, b = _add(a, R0[j], u, apart), _add(b, R0[j], v, apart)
            c, d = _add(c, R1[j], u, apart), _add(d, R1[j], v, apart)
            e, f = _add(e, R2[j], u, apart), _add(f, R2[j], v, apart)
            g, h = _add(g, R3[j], u, apart), _add(h, R3[j], v, apart)
        for place, sums in enumerate((a, b, c, d, e, f, g, h)):
            store(out, r * LANES + place * WIDTH, WIDTH, sums)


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
