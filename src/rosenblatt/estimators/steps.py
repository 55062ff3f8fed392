"""What the step-by-step records of the perceptron and the square network share."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from rosenblatt.compiled.random import bits, shuffle

Record = dict[str, Any]

MOST_RECORDS = 1_000_000  # At about 1 kB each.
NOT_RECORDED = (
    "The steps were not recorded. Fit the model with record_weights=True. "
    "A model file holds no training rows, so a loaded model must be fitted again."
)


def visiting_order(rows: int, shuffled: bool, key: int, number: int) -> list[int]:
    """The order in which the pass with this number took the rows."""
    order = np.arange(rows, dtype=np.uint32)
    if shuffled:
        shuffle(order, np.uint64(bits(np.uint64(key), number)))
    return list(order.tolist())


def listed(steps: Iterator[Record], count: int, first: int | None) -> list[Record]:
    """The `first` of `count` records, or all of them."""
    if first is not None and not (isinstance(first, int | np.integer) and first >= 0):
        raise ValueError(f"first must be a whole number from 0 up, not {first!r}.")
    if (count if first is None else min(first, count)) > MOST_RECORDS:
        raise ValueError(
            f"There are {count:,} records, and a list holds at most {MOST_RECORDS:,}. "
            "Ask for records(first=1000), or loop over steps()."
        )
    return list(islice(steps, first))
