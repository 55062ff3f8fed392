"""What makes a score too good: a column that tells the target, and rows that are copies."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from rosenblatt.tables.columns.batch import Batch
from rosenblatt.tables.options import Kind
from rosenblatt.tables.rows.encoding import by_column
from rosenblatt.tables.rows.outline import Outline
from rosenblatt.tables.wording import counted, listed

_MOST_ROWS = 2_000
_FEWEST_ROWS = 10  # Outside the commonest class.
_MISSES = 0.02  # As a share of the misses of always answering with the commonest class.
_CORRELATION = 0.9999
_NUMBERS_COMPARED = 8


def giveaway_notes(outline: Outline, batch: Batch, y: NDArray[Any]) -> list[str]:
    """Judge by a sample of the rows. A table's only column is expected to tell the target."""
    if len(outline.numbers) + len(outline.categories) < 2:
        return []
    # In random order, or rows that tie would keep the order of a file that is sorted by label.
    rows = np.random.default_rng(0).choice(len(y), min(len(y), _MOST_ROWS), replace=False)
    find = _telling_columns if outline.task.classifies else _target_in_other_units
    if not (names := find(outline, batch.take(rows), y[rows])):
        return []
    return [
        f"{'Each of ' * (len(names) > 1)}{listed(names)} gives the target away: on its own, it "
        "tells it in all or nearly all rows. If it is not known before the target is, leave it out "
        "with --ignore."
    ]


def copy_notes(batch: Batch, y: NDArray[Any]) -> list[str]:
    """Point out a table in which a tenth of the rows repeat others, and not by chance."""
    random, numbers = np.random.default_rng(0), np.nan_to_num(batch.numbers[:, :_NUMBERS_COMPARED])
    keys = np.einsum("ij,j->i", numbers, random.random(numbers.shape[1]))
    keys += batch.terms @ random.random(batch.terms.shape[1]) + y
    distinct = len(np.unique(keys))
    if distinct > 0.9 * len(y) or distinct < 3 * _FEWEST_ROWS or numbers.shape[1] < 2:
        return []
    # Rows of a few flags or grades repeat by chance. Those with a fine measurement do not.
    if max(len(np.unique(column)) for column in numbers.T) < distinct / 2:
        return []
    return [
        f"The table has {counted(len(y) - distinct, 'copy', 'copies')} of other rows. A held-out "
        "row whose copy was trained on flatters the score, so remove copies that are accidental."
    ]


def _telling_columns(outline: Outline, sample: Batch, y: NDArray[Any]) -> list[str]:
    sizes = np.bincount(y)
    if (others := len(y) - sizes.max()) < _FEWEST_ROWS:
        return []
    # In the order of a telling column, the class changes only once for each class.
    allowed, names = np.count_nonzero(sizes) - 1 + _MISSES * others, []
    for column, cells in zip(outline.numbers, sample.numbers.T, strict=True):
        if np.count_nonzero(np.diff(y[cells.argsort()])) <= allowed:
            names.append(column.name)
    counts = sample.terms.T @ sparse.csr_array((np.ones(len(y)), (np.arange(len(y)), y)))
    if counts.shape[0]:
        # The first row with each value is not counted: its class could be any.
        hits = np.maximum(counts.max(axis=1).toarray().ravel() - 1, 0)
        shares = by_column(hits, outline.categories)
        for (column, _), share in zip(outline.categories, shares, strict=True):
            misses = len(y) - share.sum() - min(np.count_nonzero(share), len(y) / 5)
            if column.kind is Kind.CATEGORY and misses <= _MISSES * others:
                names.append(column.name)
    return names


def _target_in_other_units(outline: Outline, sample: Batch, y: NDArray[Any]) -> list[str]:
    """Find the target in other units. Any other tie between numbers is a law to be found."""
    names = []
    for column, cells in zip(outline.numbers, sample.numbers.T, strict=True):
        if (filled := ~np.isnan(cells)).sum() >= max(_FEWEST_ROWS, len(y) / 2):
            with np.errstate(all="ignore"):
                pair = np.array([cells[filled], y[filled]])
                # Also without the largest rows, since one giant makes any two columns correlate.
                lower = np.abs(pair[1]).argsort()[: 4 * pair.shape[1] // 5]
                if _in_step(pair) and _in_step(pair[:, lower]):
                    names.append(column.name)
    return names


def _in_step(pair: NDArray[Any]) -> bool:
    return bool(abs(np.corrcoef(pair)[0, 1]) > _CORRELATION)
