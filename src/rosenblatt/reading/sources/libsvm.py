"""LIBSVM files: on each line a label, then `index:value` for each feature that is not zero.

An index is a feature's name, as it is written. So nothing shifts between a file that starts at 0
and one that starts at 1, and files need not agree on their number of columns.
"""

import io
import re
from collections.abc import Iterator
from itertools import islice

import duckdb
import numpy as np
from scipy import sparse

from rosenblatt.reading.options import LARGEST
from rosenblatt.reading.sources.pieces import Piece, Shortcut, Source
from rosenblatt.reading.sources.text import TextFile, count_lines
from rosenblatt.wording import quoted

_START = re.compile(r"\s*[-+.\d][-+.,\deE]*(?:\s+qid:\d+)?(\s+\d+:[-+.\w]+)?(?:\s|$)")
_LABEL = re.compile(rb"^[^\S\n]*([^\s#]+)", re.MULTILINE)


def is_libsvm(text: TextFile) -> bool:
    """Judge by the first line that has more than a label."""
    for line in islice(text.lines(), 1000):
        if cells := line.partition("#")[0].split():
            if not (found := _START.match(line)):
                return False
            if len(cells) > 1 + cells[-1].startswith("qid:"):
                paired = sum(cell.count(":") == 1 for cell in cells)
                return bool(found[1]) and paired == len(cells) - 1
    return False


class SparseFile(Source):
    header, width, format = ("features", "label"), 2, "LIBSVM format"

    def __init__(self, text: TextFile) -> None:
        self.text = text

    def pieces(self, size: int) -> Iterator[Piece]:
        above = 0
        for block in self.text.blocks(size):
            yield _Lines(block, above)
            above += count_lines(block)


class _Lines(Piece):
    def __init__(self, block: bytes, above: int) -> None:
        self.block, self.above, self.size = block, above, len(block)

    def load(self, db: duckdb.DuckDBPyConnection, shortcut: Shortcut) -> None:
        self.matrix = _parse(self.block)
        if self.matrix is None:
            raise self._fault()
        # scikit-learn turns labels into floats, and they are wanted as they were typed.
        labels = b" ".join(_LABEL.findall(self.block)).decode()
        db.execute(
            "CREATE OR REPLACE TEMP TABLE piece AS SELECT NULL::VARCHAR AS c0, "
            "unnest(string_split(nullif(?, ''), ' ')) AS c1",
            [labels],
        )

    def where(self, row: int) -> str:
        start = next(islice(_LABEL.finditer(self.block), row, None)).start()
        return f"Line {self.above + count_lines(self.block[:start]) + 1}"

    def _fault(self) -> ValueError:
        """Find the first bad line by halving, since scikit-learn does not name it."""
        lines = self.block.split(b"\n")
        low, high = 0, len(lines)
        while high - low > 1:
            middle = (low + high) // 2
            sound = _parse(b"\n".join(lines[low:middle])) is not None
            low, high = (middle, high) if sound else (low, middle)
        return ValueError(
            f"Line {self.above + low + 1} is not in LIBSVM format: {quoted(lines[low].decode())}. "
            "It takes one number as the label, then index:value with rising indices and finite "
            "values."
        )


def _parse(block: bytes) -> sparse.csr_array | None:
    from sklearn.datasets import load_svmlight_file  # Slow to import.

    try:
        X = sparse.csr_array(load_svmlight_file(io.BytesIO(block), zero_based=True)[0])
    except (ValueError, OverflowError):
        return None
    X.eliminate_zeros()
    return X if (np.abs(X.data) <= LARGEST).all() else None
