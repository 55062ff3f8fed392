"""A chunk's column as its distinct spellings, and which of them each row holds."""

from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import pyarrow.compute as pc

from rosenblatt.arrays import Integers
from rosenblatt.model.expression.cells import words_in
from rosenblatt.reading.formats.missing import without_marks
from rosenblatt.reading.sources.chunk import TEXT, Cells, as_text

if TYPE_CHECKING:  # A table with no text needs no SciPy, which is slow to import.
    from scipy.sparse import csr_array


def read_category(cells: Cells) -> tuple[list[str], Integers]:
    """A missing cell is spelt ""."""
    coded = (cells[0] if len(cells) == 1 else as_text(cells)).dictionary_encode("encode")
    spellings = coded.dictionary if coded.dictionary.type == TEXT else as_text([coded.dictionary])
    return [one or "" for one in spellings.to_pylist()], coded.indices.to_numpy()


def read_words(cells: Cells, missing: frozenset[str], pairs: bool) -> tuple[list[str], "csr_array"]:
    """Arrow cuts at the spaces, and only each distinct piece is then searched for words."""
    split = pc.utf8_split_whitespace(without_marks(as_text(cells), missing))
    pieces = split.flatten().dictionary_encode()
    found = [words_in(piece, pairs=pairs) for piece in pieces.dictionary.to_pylist()]
    places: dict[str, int] = {}
    codes = [places.setdefault(word, len(places)) for word in chain.from_iterable(found)]
    lengths = pc.list_value_length(split).fill_null(0).to_numpy()
    in_rows = _marking(pieces.indices.to_numpy(), lengths, len(found))
    in_pieces = _marking(np.array(codes, np.int32), np.array([*map(len, found)]), len(places))
    return list(places), (in_rows @ in_pieces).astype(float)


def read_indices(matrix: "csr_array") -> tuple[list[int], "csr_array"]:
    """LIBSVM's indices are treated as words are."""
    from scipy.sparse import csr_array

    indices, codes = np.unique(matrix.indices, return_inverse=True)
    shape = matrix.shape[0], len(indices)
    return indices.tolist(), csr_array((matrix.data, codes, matrix.indptr), shape=shape)


def _marking(codes: Integers, lengths: Integers, width: int) -> "csr_array":
    from scipy.sparse import csr_array

    starts = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    return csr_array((np.ones(len(codes), bool), codes, starts), (len(lengths), width))
