"""Elementary functions of doubles, single or in vectors. A call to libm would take only one."""

from collections.abc import Callable
from math import factorial
from typing import Any

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from rosenblatt.compiled.decorators import inlined
from rosenblatt.compiled.vectors import call, fused, widest

LN2, LN2_HIGH, LN2_LOW = np.log(2), 0.693147180369123816490, 1.90821492927058770002e-10
ROOT_TWO = np.sqrt(2)
EXP_SERIES = tuple(1 / factorial(n) for n in reversed(range(14)))
LOG_SERIES = tuple(2 / n for n in range(21, 0, -2))
# π in three parts, whose multiples are exact.
PI_HIGH, PI_MIDDLE, PI_LOW = 3.141592502593994, 1.5099578831723193e-07, 1.0780605716316238e-14
SINE_SERIES = tuple((-1) ** (n // 2) / factorial(n) for n in range(21, 0, -2))


@inlined
def exp(x: Any) -> Any:
    """2ᵏ eʳ with r small, right to rounding. It levels off beyond ±700."""
    within = if_below(x, -700.0, -700.0, if_below(700.0, x, 700.0, x))
    k = _floor(fused(within, 1 / LN2, 0.5))
    r = fused(k, -LN2_LOW, fused(k, -LN2_HIGH, within))
    series = fused(r, EXP_SERIES[0], EXP_SERIES[1])
    for n in range(2, len(EXP_SERIES)):
        series = fused(series, r, EXP_SERIES[n])
    return series * _two_to(k)


@inlined
def rough_exp(x: Any) -> Any:
    """`exp` to seven digits, in half the time from x to the answer. It levels off beyond ±200."""
    within = if_below(x, -200.0, -200.0, if_below(200.0, x, 200.0, x))
    k = _floor(fused(within, 1 / LN2, 0.5))
    r = fused(k, -LN2, within)
    square = r * r
    # Estrin's order: the terms go in pairs, which need not wait for each other.
    low = fused(square, fused(r, 1 / 6, 1 / 2), r + 1.0)
    high = fused(square, fused(r, 1 / 5040, 1 / 720), fused(r, 1 / 120, 1 / 24))
    return fused(square * square, high, low) * _two_to(k)


@inlined
def log(x: Any) -> Any:
    """k log 2 + 2 artanh((m − 1) / (m + 1)), for x = 2ᵏ m above zero and m near 1."""
    k = _exponent(x * ROOT_TWO)
    m = x * _two_to(k * -1.0)
    s = (m + -1.0) / (m + 1.0)
    series = fused(s * s, LOG_SERIES[0], LOG_SERIES[1])
    for n in range(2, len(LOG_SERIES)):
        series = fused(series, s * s, LOG_SERIES[n])
    return fused(series, s, k * LN2)


@inlined
def sine(x: Any, half_turns: float) -> Any:
    """sin(x + π · half_turns), so ½ gives the cosine. It is ± the series at x − kπ."""
    k = _floor(fused(x, 1 / np.pi, 0.5 + half_turns))
    turns = k + -half_turns
    r = fused(turns, -PI_LOW, fused(turns, -PI_MIDDLE, fused(turns, -PI_HIGH, x)))
    series = fused(r * r, SINE_SERIES[0], SINE_SERIES[1])
    for n in range(2, len(SINE_SERIES)):
        series = fused(series, r * r, SINE_SERIES[n])
    is_odd = fused(_floor(k * 0.5), -2.0, k)
    return series * r * fused(is_odd, -2.0, 1.0)


@intrinsic
def if_below(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then if a < b else otherwise`, place by place."""
    kind = widest(a, b, then, otherwise)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *args[:2]), *args[2:])

    return kind(kind, kind, kind, kind), emit


def _unary(emit: Callable[[Any, Any], Any]) -> Any:
    """Define a function of one argument by the instructions that `emit(builder, x)` writes."""

    @intrinsic
    def function(_: Any, x: Any) -> Any:
        return x(x), lambda _, builder, __, args: emit(builder, args[0])

    return function


def _from_llvm(name: str) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        suffix = f"v{x.type.count}f64" if isinstance(x.type, ir.VectorType) else "f64"
        return call(builder, f"llvm.{name}.{suffix}", x.type, x)

    return _unary(emit)


def _integers(x: Any, bits: int) -> Any:
    whole = ir.IntType(bits)
    return ir.VectorType(whole, x.type.count) if isinstance(x.type, ir.VectorType) else whole


@_unary
def _two_to(builder: Any, k: Any) -> Any:
    """2ᵏ. Adding 2⁵² leaves the whole number k + 1023 in the lowest bits."""
    whole = _integers(k, 64)
    pattern = builder.bitcast(builder.fadd(k, k.type(2.0**52 + 1023)), whole)
    return builder.bitcast(builder.shl(pattern, whole(52)), k.type)


@_unary
def _exponent(builder: Any, x: Any) -> Any:
    """⌊log₂ x⌋, read from the bits of x."""
    whole, short = _integers(x, 64), _integers(x, 32)
    biased = builder.trunc(builder.lshr(builder.bitcast(x, whole), whole(52)), short)
    return builder.sitofp(builder.sub(biased, short(1023)), x.type)


sqrt, absolute, _floor = map(_from_llvm, ("sqrt", "fabs", "floor"))
