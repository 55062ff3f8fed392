"""Matrices whose lines are taken a vector at a time."""

from typing import Any

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.compiled.decorators import inlined
from rosenblatt.compiled.vectors import BYTES, aligned, broadcast, fused, load, store, total

LANES = BYTES // 8


@inlined
def get(array: Floats, row: Any, i: int) -> Any:
    """array[row, i : i + LANES]"""
    return load(array, row * array.shape[1] + i, LANES)


@inlined
def put(array: Floats, row: Any, i: int, vector: Any) -> None:
    store(array, row * array.shape[1] + i, LANES, vector)


@inlined
def dot(array: Floats, row: int, other: int, length: int) -> float:
    sums = broadcast(array, 0.0)
    for i in range(0, length, LANES):
        sums = fused(get(array, row, i), get(array, other, i), sums)
    return float(total(sums))


def padded(lines: int, rows: int) -> Floats:
    """An array with whole vectors for so many rows. No vector straddles two cache lines."""
    width = rows + -rows % LANES
    return aligned(lines * width, np.float64).reshape(lines, width)
