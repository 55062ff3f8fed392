"""Rows that are copies of others. One whose copy was trained on is not really held out."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from rosenblatt.reading import Rows

_MOST_COLUMNS_TRIED = 30
# Where chance makes copies, it makes more rows that differ in just one cell.
_NEAR_COPIES_BY_CHANCE = 1.5
# Rows that agree in all other columns agree in a related one a few times more often than any two.
_FAR_BEYOND_CHANCE = 10


def row_keys(rows: Rows) -> NDArray[np.uint64]:
    """A hash of each row, its target included."""
    keys = np.zeros(len(rows), np.uint64)
    for hashes in _hashed_columns(rows):
        keys += hashes
    return keys


def input_keys(rows: Rows) -> NDArray[np.uint64]:
    """A hash of each row without its target."""
    return row_keys(replace(rows, target=np.zeros(len(rows))))


def unexplained_copies(rows: Rows) -> int:
    """Count the rows that repeat an earlier one, or give 0 if chance explains them.

    Rows of a few flags or grades repeat by chance. Those of fine measurements do not.
    """
    keys = row_keys(rows)
    copies = len(keys) - len(np.unique(keys))
    if not copies or is_truth_table(rows):
        return 0
    pairs, all_pairs = _equal_pairs(keys), len(keys) * (len(keys) - 1) / 2
    has_near_copies = False
    for hashes in islice(_hashed_columns(rows), _MOST_COLUMNS_TRIED):
        equal_elsewhere = _equal_pairs(keys - hashes)
        by_chance = equal_elsewhere * _equal_pairs(hashes) / all_pairs
        if pairs > _FAR_BEYOND_CHANCE * by_chance:
            return copies
        has_near_copies |= equal_elsewhere >= _NEAR_COPIES_BY_CHANCE * pairs
    return 0 if has_near_copies else copies


def is_truth_table(rows: Rows) -> bool:
    """Whether each input has two values, and the rows hold every combination of them."""
    inputs = rows.numbers.shape[1] + rows.codes.shape[1]
    if rows.words or not inputs or 2**inputs > len(rows):
        return False
    if any(len(np.unique(cells)) != 2 for cells in (*rows.numbers.T, *rows.codes.T)):
        return False
    return len(np.unique(input_keys(rows))) == 2**inputs


def _equal_pairs(keys: NDArray[np.uint64]) -> int:
    _, counts = np.unique(keys, return_counts=True)
    return int(counts @ (counts - 1)) // 2


def _hashed_columns(rows: Rows) -> Iterator[NDArray[np.uint64]]:
    random = np.random.default_rng(0)
    texts = (words @ random.random(words.shape[1]) for words in rows.words)
    for cells in (rows.target, *texts, *rows.codes.T, *rows.numbers.T):
        bits = np.add(cells, 0.0, dtype=float).view(np.uint64)  # −0 + 0 is 0.
        bits ^= bits >> 32  # A round number has only top bits, which a product would lose.
        bits *= random.integers(2**63, dtype=np.uint64) | 1
        yield bits ^ bits >> 32
