"""Columns that tell the target on their own, and so make a score too good."""

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.reading import Rows, Schema
from rosenblatt.wording import listed

_FEWEST_ROWS = 10  # Outside the commonest class.
_MISSES = 0.02  # As a share of the misses of always answering with the commonest class.
_MOST_EXCUSED = 0.2  # A column of names could otherwise have every row excused.
_CORRELATION = 0.9999


def giveaway_notes(schema: Schema, rows: Rows) -> list[str]:
    """Judge by a sample of the rows. A table's only column is expected to tell the target."""
    if len(schema.inputs) < 2:
        return []
    # In random order, or rows that tie would keep the order of a file that is sorted by label.
    some = rows.some()
    some = some.take(np.random.default_rng(0).permutation(len(some)))
    find = _telling_columns if schema.classes else _target_in_other_units
    if not (names := find(schema, some)):
        return []
    subject = f"Each of {listed(names)}" if len(names) > 1 else listed(names)
    return [
        f"{subject} gives the target away: on its own, it tells it in all or nearly all rows. "
        "If it is not known before the target is, leave it out with --ignore."
    ]


def _telling_columns(schema: Schema, sample: Rows) -> list[str]:
    y, names = sample.target, []
    sizes = np.bincount(y)
    if (usual_misses := len(y) - sizes.max()) < _FEWEST_ROWS:
        return []
    allowed = _MISSES * usual_misses
    for column, cells in zip(schema.numbers, sample.numbers.T, strict=True):
        # In the order of a telling column, the class changes only once for each class.
        changes = np.count_nonzero(np.diff(y[cells.argsort()]))
        if changes <= np.count_nonzero(sizes) - 1 + allowed:
            names.append(column.name)
    for column, codes in zip(schema.categories, sample.codes.T, strict=True):
        pairs, rows = np.unique(codes.astype(int) * len(sizes) + y, return_counts=True)
        commonest = np.zeros(len(column.values), int)  # The rows of each value's commonest class.
        np.maximum.at(commonest, pairs // len(sizes), rows)
        # The first row with each value is no hit, since its class could be any. It is excused.
        hits = np.maximum(commonest - 1, 0)
        excused = min(np.count_nonzero(hits), _MOST_EXCUSED * len(y))
        if len(y) - hits.sum() - excused <= allowed:
            names.append(column.name)
    return names


def _target_in_other_units(schema: Schema, sample: Rows) -> list[str]:
    """Any other tie between numbers is a law to be found."""
    names = []
    for column, cells in zip(schema.numbers, sample.numbers.T, strict=True):
        filled = ~np.isnan(cells)
        if filled.sum() < max(_FEWEST_ROWS, len(sample) / 2):
            continue
        x, y = cells[filled], sample.target[filled]
        # Also without the largest fifth, since one giant makes any two columns correlate.
        smaller = np.abs(y).argsort()[: 4 * len(y) // 5]
        if _in_step(x, y) and _in_step(x[smaller], y[smaller]):
            names.append(column.name)
    return names


def _in_step(x: Floats, y: Floats) -> bool:
    with np.errstate(all="ignore"):
        return bool(abs(np.corrcoef(x, y)[0, 1]) > _CORRELATION)
