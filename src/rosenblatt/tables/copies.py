"""Rows that are copies of others. One whose copy was trained on is not really held out.

Copies have one target, agree in nearly all their inputs beyond chance, and are unlike any other
row. Rows of a few flags or grades repeat too, but they shade into the rows that differ a little.
"""

from dataclasses import replace
from math import comb
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from rosenblatt.arrays import Booleans, Floats, Integers
from rosenblatt.model.rows import SOME_ROWS, Rows

Hashes: TypeAlias = NDArray[np.uint64]

_MOST_DIFFERING = 3  # Cells, and no more than a third of the row.
_CHANCE = 0.05  # That a row has such a match, were the columns independent.


def originals(rows: Rows) -> Integers:
    """For each row, the place of the first of its copies, which may be its own."""
    cells, everyone = _hashed_columns(rows), np.arange(len(rows))
    inputs = cells[1:]
    allowed = min(_MOST_DIFFERING, (len(inputs) + 1) // 3)
    first = _first_of_those_alike(inputs, allowed)
    later = np.flatnonzero(first != everyone)
    agrees = cells[:, later] == cells[:, first[later]]

    differing = len(inputs) - agrees[1:].sum(axis=0)
    ways = np.array([comb(len(inputs), count) for count in range(allowed + 1)], float)
    matches = len(rows) * np.exp(np.log(_chances(cells[:, first == everyone])) @ agrees)
    matches *= ways[np.minimum(differing, allowed)]
    is_copy = agrees[0] & (differing <= allowed) & (matches < _CHANCE)
    return np.where(np.isin(first, first[later[~is_copy]]), everyone, first)


def _first_of_those_alike(inputs: Hashes, allowed: int) -> Integers:
    """Link the rows that are near each other, and give the first of each linked set.

    They differ in at most `allowed` cells, which tell less about a row than the others do. With the
    columns dealt into one block more than that, two such rows agree in a whole block. Sorting
    by the blocks, with each in turn first, puts them side by side.
    """
    rows, blocks, links = inputs.shape[1], allowed + 1, []
    telling = -np.log(_chances(inputs))
    keys, bits = [inputs[block::blocks].sum(axis=0) for block in range(blocks)], 64 // blocks
    for _ in range(blocks):
        order = np.argsort(sum((key >> (64 - bits)) << (bits * i) for i, key in enumerate(keys)))
        pairs = np.stack([order[:-1], order[1:]])
        pairs = pairs[:, keys[-1][pairs[0]] == keys[-1][pairs[1]]]
        keys = [*keys[1:], keys[0]]
        differs = inputs[:, pairs[0]] != inputs[:, pairs[1]]
        is_near = (differs.sum(axis=0) <= allowed) & (telling @ differs < telling.sum() / 2)
        links.append(pairs[:, is_near])
    ends = np.hstack(links)
    graph = coo_array((np.ones(ends.shape[1], bool), tuple(ends)), (rows, rows))
    sets = connected_components(graph, directed=False)[1]
    return np.unique(sets, return_index=True)[1][sets]


def _chances(cells: Hashes) -> Floats:
    """For each column, that two rows agree in it. It is never quite 0."""
    some = cells[:, :: cells.shape[1] // SOME_ROWS + 1]
    rows, counts = some.shape[1], [np.unique(one, return_counts=True)[1] for one in some]
    return np.array([(one @ (one - 1) + 1) / (rows * (rows - 1) + 1) for one in counts])


def row_keys(rows: Rows) -> Hashes:
    """A hash of each row, its target included."""
    return _hashed_columns(rows).sum(axis=0)


def input_keys(rows: Rows) -> Hashes:
    """A hash of each row without its target."""
    return row_keys(replace(rows, target=np.zeros(len(rows))))


def repeated(keys: Hashes) -> Booleans:
    _, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[places] > 1


def is_truth_table(rows: Rows) -> bool:
    """Whether each input has two values, and the rows hold every combination of them once."""
    columns = (*rows.numbers.T, *rows.codes.T)
    if rows.words or 2 ** len(columns) != len(rows) or repeated(input_keys(rows)).any():
        return False
    return all(len(np.unique(cells)) == 2 for cells in columns)


def _hashed_columns(rows: Rows) -> Hashes:
    """A row for each column, the target first."""
    random = np.random.default_rng(0)
    texts = [words @ random.random(words.shape[1]) for words in rows.words]
    columns = np.vstack([rows.target, *texts, rows.codes.T, rows.numbers.T], dtype=float)
    bits = np.add(columns, 0.0, order="C").view(np.uint64)  # −0 + 0 is 0.
    bits ^= bits >> 32  # A round number has only top bits, which a product would lose.
    bits *= random.integers(2**63, size=(len(bits), 1), dtype=np.uint64) | 1
    return bits ^ bits >> 32
