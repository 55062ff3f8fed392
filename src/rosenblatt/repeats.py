"""Rows and columns that repeat others, and so tell a regressor nothing new."""

import numpy as np

from rosenblatt.arrays import Floats, Integers

SEARCHED_ROWS = 20_000


def distinct_rows(
    X: Floats, y: Floats, weight: Floats, least_share: float = 0.0
) -> tuple[Integers, Floats]:
    """The rows that have weight, without their copies, and their weights with a mean of 1.

    A copy is no further evidence, so it only adds its weight to the first such row. But none are
    merged if that would leave less than `least_share` of the rows.
    """
    weight = weight / weight.max()
    rows = np.flatnonzero(weight)
    weight = weight[rows]
    if _has_copies(X, y, rows[:: len(rows) // SEARCHED_ROWS + 1], least_share):
        _, first, group = np.unique(_as_bytes(X[rows], y[rows]), True, True)
        weight = np.bincount(first[group], weight, len(rows))
        rows, weight = rows[weight > 0], weight[weight > 0]
    return rows, weight * (len(rows) / weight.sum())


def row_groups(X: Floats) -> Integers:
    """A number from 0 for each row, which is the same for equal rows."""
    return np.unique(_as_bytes(X), return_inverse=True)[1]


def _has_copies(X: Floats, y: Floats, rows: Integers, least_share: float) -> bool:
    """Whether some rows are equal, among too few different ones for that to be harmless.

    Where the same inputs often have different targets, equal rows are measurements that happen to
    agree, and each of them counts.
    """
    targets = np.sort(y[rows])
    if (targets[1:] != targets[:-1]).all():
        return False
    different = len(np.unique(_as_bytes(X[rows], y[rows])))
    few = least_share * len(rows) <= different < min(len(rows), SEARCHED_ROWS // 2)
    return few and different <= 1.1 * len(np.unique(_as_bytes(X[rows])))


def _as_bytes(*columns: Floats) -> Floats:
    """Each row as one value, which sorts many times faster than `np.unique(axis=0)` does."""
    table = np.add(np.column_stack(columns), 0.0, order="C")  # −0 + 0 is 0.
    return table.view(f"V{table[0].nbytes}").ravel()


def distinct_columns(X: Floats, gram: Floats, varies: Integers, rounding: Floats) -> Integers:
    """The places of the columns that vary and are no multiple of an earlier one.

    `gram` is XᵀX, or that of a few mixtures of X's rows. It only says which pairs to compare.
    `rounding` is how far each column's values may be off, beyond their own last digits.
    """
    sizes, kept = np.sqrt(gram.diagonal()), varies.copy()
    alike = (np.abs(gram) >= (1 - 1e-10) * sizes * sizes[:, None]) & varies
    first = alike.argmax(axis=1)
    for j in np.flatnonzero(varies & (first < np.arange(len(first)))):
        earlier, later = X[:, first[j]], X[:, j]
        top = np.abs(earlier).argmax()
        ratio = later[top] / earlier[top]
        allowed = 1e-12 * np.abs(later) + rounding[j] + abs(ratio) * rounding[first[j]]
        kept[j] = not (np.abs(later - ratio * earlier) <= allowed).all()
    return np.flatnonzero(kept)
