"""LIBSVM files: on each line a label, then `index:value` for each feature that is not zero.

An index is a feature's name, as it is written. So nothing shifts between a file that starts at 0
and one that starts at 1, and files need not agree on their number of columns.
"""

import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from rosenblatt.reading.options import LARGEST
from rosenblatt.reading.sources.chunk import TEXT, Chunk, Piece, Source
from rosenblatt.reading.sources.text import TextFile
from rosenblatt.wording import quoted

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_LARGEST_INDEX = 2**31 - 1  # scikit-learn's.
_START = re.compile(r"\s*[-+.\d][-+.,\deE]*(?:\s+qid:\d+)?(\s+\d+:[-+.\w]+)?(?:\s|$)")
_LABEL = re.compile(r"^[^\S\n]*+([^\s#]+)", re.MULTILINE)


def is_libsvm(text: TextFile) -> bool:
    """Judge by the first line that has more than a label."""
    for line in text.top().split("\n"):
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
        self.text, self.passed = text, Counter()

    def pieces(self, size: int, wanted: Sequence[int]) -> Iterator[Piece]:
        above = 0
        for block in self.text.blocks(size):
            yield Piece(len(block), partial(_load, block, above, wanted))
            above += block.count("\n")


def _load(block: str, above: int, wanted: Sequence[int]) -> Chunk:
    if (matrix := _parse(block)) is None:
        raise _fault(block, above)

    def where(row: int) -> str:
        start = next(islice(_LABEL.finditer(block), row, None)).start()
        line = above + block.count("\n", 0, start) + 1
        return f"Line {line}"

    # scikit-learn turns labels into floats, and they are wanted as they were typed.
    labels = pa.array(_LABEL.findall(block), TEXT)
    columns = pa.nulls(len(labels), TEXT), labels
    return Chunk(len(labels), {j: (columns[j],) for j in wanted}, where, matrix=matrix)


def _fault(block: str, above: int) -> ValueError:
    """Find the first bad line by halving, since scikit-learn does not name it."""
    lines = block.split("\n")
    low, high = 0, len(lines)
    while high - low > 1:
        middle = (low + high) // 2
        sound = _parse("\n".join(lines[low:middle])) is not None
        low, high = (middle, high) if sound else (low, middle)
    for index in re.findall(r"\s(\d{10,40}):", lines[low]):
        if int(index) > _LARGEST_INDEX:
            return ValueError(
                f"Line {above + low + 1} has the index {index}, above the limit of "
                f"{_LARGEST_INDEX:,}."
            )
    return ValueError(
        f"Line {above + low + 1} is not in LIBSVM format: {quoted(lines[low])}. It takes one "
        "number as the label, then index:value with rising indices and finite values."
    )


def _parse(block: str) -> "csr_array | None":
    from scipy.sparse import csr_array  # Both are slow to import.
    from sklearn.datasets import load_svmlight_file

    try:
        X = csr_array(load_svmlight_file(io.BytesIO(block.encode()), zero_based=True)[0])
    except (ValueError, OverflowError):
        return None
    X.eliminate_zeros()
    return X if (np.abs(X.data) <= LARGEST).all() else None
