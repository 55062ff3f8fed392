"""Partial loads and stores against slices. `make test-bounds` runs them as compiled for ARM."""

import numpy as np
import pytest

from rosenblatt.compiled.decorators import compiled_exactly
from rosenblatt.compiled.vectors import BYTES, broadcast, load_over, store, width


@compiled_exactly
def move(source, target, count, whole):
    vector = load_over(source, 1, count, broadcast(source, -1))
    store(whole, 0, width(whole), vector)
    store(target, 2, count, vector)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_only_the_first_places_are_moved(dtype):
    size = BYTES // np.dtype(dtype).itemsize
    for count in range(-2, size + 3):
        taken = min(max(count, 0), size)
        source = np.arange(taken + 1, dtype=dtype)
        target, whole = np.zeros(size + 4, dtype), np.zeros(size, dtype)
        move(source, target, count, whole)
        assert whole.tolist() == [*source[1:], *[-1] * (size - taken)]
        assert target.tolist() == [0, 0, *source[1:], *[0] * (size + 2 - taken)]
