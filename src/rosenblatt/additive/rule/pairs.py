"""Which pairs of columns hold something that the model still misses."""

from collections.abc import Collection, Sequence
from math import log
from typing import NamedTuple

import numpy as np

from rosenblatt.additive.rule.bins import Cells
from rosenblatt.additive.rule.grid import Side, along_axes, evidence_of
from rosenblatt.arrays import Floats
from rosenblatt.compiled.decorators import compiled
from rosenblatt.compiled.threads import in_threads

# The prior variances that are tried, in units of the variance of the mean of all rows.
_PRIORS = 8.0 * 4.0 ** np.arange(6)
# A first pair needs so many nats more than the log of the number tried. In a table that has some
# pairs, more are likely: the bar falls to a quarter after six of them, and then toward the least.
_SURPRISE, _PAIRS_TO_QUARTER, _LEAST_EVIDENCE = 2.0, 6, 0.3


class Pair(NamedTuple):
    first: Side
    second: Side
    evidence: float
    prior: float


def screened(
    sides: Sequence[Side], known: Collection[tuple[int, ...]], slopes: Floats, precision: Floats
) -> list[Pair]:
    """Every pair that is not `known`, the best first. The arrays are shaped (outputs, rows)."""
    priors = _PRIORS / precision.sum(axis=1).mean()

    def with_later_ones(place: int) -> list[Pair]:
        first, found = sides[place], []
        for second in sides[place + 1 :]:
            if (first.column, second.column) not in known:
                evidence = _evidence(
                    first.cells, second.cells, first.axes, second.axes, slopes, precision, priors
                )
                best = evidence.argmax()
                found.append(Pair(first, second, evidence[best], priors[best]))
        return found

    pairs = [pair for some in in_threads(with_later_ones, range(len(sides))) for pair in some]
    return sorted(pairs, key=lambda pair: -pair.evidence)


def convincing(pairs: list[Pair], useful: Collection[int], already: int) -> list[Pair]:
    """A column that is not `useful` by itself always has to pass the first pair's bar."""
    first_bar, chosen = _SURPRISE + log(len(pairs) + 1), list[Pair]()
    for pair in pairs:
        bar = first_bar
        if pair.first.column in useful and pair.second.column in useful:
            bar /= (1 + (already + len(chosen)) / _PAIRS_TO_QUARTER) ** 2
        if pair.evidence > bar + _LEAST_EVIDENCE:
            chosen.append(pair)
    return chosen


@compiled
def _evidence(
    first: Cells, second: Cells, U: Floats, V: Floats, slopes: Floats, precision: Floats,
    priors: Floats,
) -> Floats:  # fmt: skip
    evidence, width = np.zeros(len(priors)), np.uint32(len(V))
    for k in range(len(slopes)):
        sums = np.zeros((len(U) * len(V), 2))
        for i in range(len(first)):
            cell, slope, own = first[i] * width + second[i], slopes[k, i], precision[k, i]
            sums[cell, 0] += slope
            sums[cell, 1] += own
        by_weight, curvature, _ = along_axes(sums, U, V)
        for p in range(len(priors)):
            evidence[p] += evidence_of(by_weight, curvature, priors[p])
    return evidence
