"""Matrices whose lines are taken a vector at a time."""

from typing import Any

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.compiled.decorators import inlined
from rosenblatt.compiled.vectors import BYTES, aligned, load, store

LANES = BYTES // 8


@inlined
def get(array: Floats, row: Any, i: int) -> Any:
    """array[row, i : i + LANES]"""
    return load(array, row * array.shape[1] + i, LANES)


@inlined
def put(array: Floats, row: Any, i: int, vector: Any) -> None:
    store(array, row * array.shape[1] + i, LANES, vector)


def padded(lines: int, rows: int) -> Floats:
    """An array with whole vectors for so many rows. No vector straddles two cache lines."""
    width = rows + -rows % LANES
    return aligned(lines * width, np.float64).reshape(lines, width)
