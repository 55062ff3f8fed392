"""Count how the runs of a study ended, in arrays of a fixed size."""

from typing import NamedTuple

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import compiled_exactly, inlined
from rosenblatt.study.lanes import CHECK_EVERY
from rosenblatt.study.outcome import CONVERGED, has_both_signs, judge

BIN = 0.001  # The width of a bin of weights or of drift. The last bin takes all that is larger.


class Bins(NamedTuple):
    """All but the first count converged runs only."""

    outcomes: Integers  # (2, 4): whether v started with both signs, by outcome.
    steps: Integers
    hidden: Integers
    output: Integers
    drift: Integers


@compiled_exactly
def tally(
    runs: int, W0: Floats, v0: Floats, W: Floats, v: Floats, last_wrong: Integers, ratio: float,
    bins: Bins, examples: Integers,
) -> tuple[float, float, float, float, float]:  # fmt: skip
    """Count the first `runs` runs. `ratio` is η₀ / η₁, and `examples` gets each outcome's first.

    Returns the sums of p, q, p², q² and pq, for the conserved quantity at the start and the end.
    """
    units = len(v)
    sum_p = sum_q = sum_pp = sum_qq = sum_pq = 0.0
    for run in range(runs):
        outcome = judge(W[:, run], v[:, run])
        bins.outcomes[int(has_both_signs(v0[:, run])), outcome] += 1
        examples[outcome] = min(examples[outcome], run)
        if outcome == CONVERGED:
            bins.steps[last_wrong[run] // CHECK_EVERY + 1] += 1
            for k in range(units):
                p, q = conserved(W0, v0, k, run, ratio), conserved(W, v, k, run, ratio)
                sum_p, sum_q = sum_p + p, sum_q + q
                sum_pp, sum_qq, sum_pq = sum_pp + p * p, sum_qq + q * q, sum_pq + p * q
                bins.drift[_bin(q - p, len(bins.drift))] += 1
                bins.hidden[_bin(W[k, run], len(bins.hidden))] += 1
                bins.hidden[_bin(W[units + k, run], len(bins.hidden))] += 1
                bins.output[_bin(v[k, run], len(bins.output))] += 1
    return sum_p, sum_q, sum_pp, sum_qq, sum_pq


@inlined
def conserved(W: Floats, v: Floats, k: int, run: int, ratio: float) -> float:
    """‖wₖ‖² − 2 (η₀ / η₁) vₖ², which small steps leave as it is."""
    a, b = W[k, run], W[len(v) + k, run]
    return a * a + b * b - 2 * ratio * v[k, run] * v[k, run]


@inlined
def _bin(value: float, bins: int) -> int:
    return int(min(abs(value) * (1 / BIN), bins - 1.0))
