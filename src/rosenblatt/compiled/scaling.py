"""Standardise each row as it is visited, z = (x − centre) · gain, so that X is never copied.

A column that is mostly zero is not centred, so sparse rows stay sparse. Nor is it stretched to unit
variance, which would make a rare word or category outweigh every other column: its non-zero values
get a size of about 1.4. Dense and sparse rows follow the same rule.
"""

from functools import partial
from typing import Any

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.compiled.decorators import by_layout, compiled_exactly, inlined, is_dense
from rosenblatt.compiled.rows import Rows, Sparse, entry, span

# In training z is capped, so that one outlier, or a stream's early guess at a scale, does no harm.
CAP = 10.0
LARGEST = 1e140  # Sums of squares of values below this stay finite.

# The rows of `moments`. Each is over a column's non-zero values, less the first of them: that
# keeps the variance exact for columns that are far from zero.
COUNT, FIRST, SUM, SQUARES = range(4)


@inlined
def tally(X: Rows, i: int, moments: Floats) -> None:
    """Add a row to the columns' moments."""
    for at in span(X, i):
        j, x = entry(X, i, at)
        first = moments[FIRST, j] if moments[COUNT, j] else x
        rest = x - first if x else 0.0
        moments[COUNT, j] += x != 0
        moments[FIRST, j] = first
        moments[SUM, j] += rest
        moments[SQUARES, j] += rest * rest


@compiled_exactly
def tally_all(X: Rows, moments: Floats) -> None:
    for i in range(X.shape[0]):
        tally(X, i, moments)


def merged(one: Floats, other: Floats) -> Floats:
    """The moments of two sets of rows together."""
    first = np.where(one[COUNT], one[FIRST], other[FIRST])
    count, shift = other[COUNT], other[FIRST] - first
    squares = other[SQUARES] + shift * (2 * other[SUM] + count * shift)
    sums = one[SUM] + other[SUM] + count * shift
    return np.array([one[COUNT] + count, first, sums, one[SQUARES] + squares])


def means(moments: Floats, rows: int) -> Floats:
    return (moments[COUNT] * moments[FIRST] + moments[SUM]) / rows


def scaling(moments: Floats, rows: int, centred: bool) -> tuple[Floats, Floats, Floats]:
    """Each column's centre and gain, and its mean z². A constant column gets no gain."""
    count = np.maximum(moments[COUNT], 1)
    share, rest = moments[COUNT] / rows, moments[SUM] / count
    typical = moments[FIRST] + rest
    mean = share * typical
    variance = share * (moments[SQUARES] / count - rest * rest + (1 - share) * typical * typical)
    centre = np.where(centred & (share > 0.5), mean, 0.0)
    square = variance + (mean - centre) ** 2
    spread = (variance if centred else square) / np.clip(2 * share, 1 / rows, 1)
    gain = np.where(spread > (1e-15 * mean) ** 2, spread, np.inf) ** -0.5
    return centre, gain, square * gain * gain


@partial(by_layout, allocates=True)
def blank_row(X: Any, centre: Any, bias: Any) -> Any:
    """Room for one standardised row, with the constant input `bias` as an extra last column."""

    def dense(X: Floats, centre: Floats, bias: float) -> Floats:
        return np.full((1, len(centre) + 1), bias)

    def sparse(X: Sparse, centre: Floats, bias: float) -> Sparse:
        # The bias and the centred columns are in every row, so they come first. `starts` has an
        # extra place to say where they end.
        d, fixed = len(centre), 1
        values, columns = np.empty(d + 1), np.empty(d + 1, np.uint32)
        values[0], columns[0] = bias, d
        for j in range(d):
            if centre[j]:
                columns[fixed] = j
                fixed += 1
        starts = np.zeros(3, np.uint64)
        starts[2] = fixed
        return Sparse(values, columns, starts, (1, d + 1))

    return dense if is_dense(X) else sparse


@by_layout
def standardise(X: Any, i: Any, centre: Any, gain: Any, Z: Any) -> Any:
    """Write row i, standardised, into the blank row Z."""

    def dense(X: Floats, i: int, centre: Floats, gain: Floats, Z: Floats) -> None:
        for j in range(X.shape[1]):
            Z[0, j] = standard(X[i, j], centre[j], gain[j])

    def sparse(X: Sparse, i: int, centre: Floats, gain: Floats, Z: Sparse) -> None:
        place, end = 1, np.intp(Z.starts[2])
        for at in range(1, end):
            Z.values[at] = standard(0.0, centre[Z.columns[at]], gain[Z.columns[at]])
        centred = end > 1
        for at in span(X, i):
            j, x = entry(X, i, at)
            if centred and centre[j]:
                while Z.columns[place] != j:
                    place += 1
                Z.values[place] = standard(x, centre[j], gain[j])
            else:
                Z.columns[end], Z.values[end] = j, standard(x, 0.0, gain[j])
                end += 1
        Z.starts[1] = end

    return dense if is_dense(X) else sparse


@inlined
def standard(x: float, centre: float, gain: float) -> float:
    return min(max((x - centre) * gain, -CAP), CAP)
