"""Random numbers as a function of (key, counter), so that no thread or machine holds a state.

The hash is the output step of SplitMix64 (Steele, Lea and Flood, 2014).
"""

import numpy as np
from numpy.typing import NDArray

from rosenblatt.compiled.decorators import inlined

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
ONE = np.uint64(1)


@inlined
def bits(key: int | np.uint64, counter: int) -> np.uint64:
    """64 random bits. They also serve as the key of a stream of their own."""
    z = np.uint64(key) + (np.uint64(counter) + ONE) * GOLDEN
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inlined
def odd(counter: int) -> np.uint64:
    """A random odd number that all keys share."""
    return bits(GOLDEN, counter) | ONE


@inlined
def scrambled(key: np.uint64, shared: np.uint64) -> float:
    """A number uniform in (−1, 1), for one multiplication.

    An odd factor maps the odd numbers one to one, so each key's stream is as random as `odd`'s.
    """
    return float(np.int64((key | ONE) * shared)) * 2.0**-63


@inlined
def shuffle(order: NDArray[np.uint32], key: int | np.uint64) -> None:
    """Fill `order` with the permutation of 0, 1, 2, … that belongs to `key` (Fisher–Yates)."""
    for i in range(len(order)):
        j = ((bits(key, i) >> np.uint64(32)) * np.uint64(i + 1)) >> np.uint64(32)
        order[i] = order[j]
        order[j] = i
