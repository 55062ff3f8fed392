"""exp and log in plain arithmetic, right to rounding. A call to libm would not vectorise."""

from math import factorial

import numpy as np

from rosenblatt.rules.compiled import inlined
from rosenblatt.rules.simd import fused

LN2, LN2_HIGH, LN2_LOW = np.log(2), 0.693147180369123816490, 1.90821492927058770002e-10
EXP_SERIES = tuple(1 / factorial(n) for n in reversed(range(14)))
LOG_SERIES = tuple(2 / n for n in range(21, 0, -2))
ROOT_HALF = np.sqrt(0.5).view(np.int64)


@inlined
def exp(x: float) -> float:
    """2ᵏ eʳ with r small. It levels off beyond ±700."""
    x = min(max(x, -700.0), 700.0)
    k = np.floor(x * (1 / LN2) + 0.5)
    r, series = fused(k, -LN2_LOW, fused(k, -LN2_HIGH, x)), 0.0
    for n in range(len(EXP_SERIES)):
        series = fused(series, r, EXP_SERIES[n])
    return series * np.int64((np.int64(np.int32(k)) + 1023) << 52).view(np.float64)


@inlined
def log(x: float) -> float:
    """k log 2 + 2 artanh((m − 1) / (m + 1)), for x = 2ᵏ m above zero and m near 1."""
    pattern = np.float64(x).view(np.int64)
    k = (pattern - ROOT_HALF) >> 52
    m = np.int64(pattern - (k << 52)).view(np.float64)
    s, series = (m - 1) / (m + 1), 0.0
    for n in range(len(LOG_SERIES)):
        series = fused(series, s * s, LOG_SERIES[n])
    return fused(series, s, np.int32(k) * LN2)
