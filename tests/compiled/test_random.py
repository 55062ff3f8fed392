from collections import Counter

import numpy as np
from scipy.stats import chisquare

from rosenblatt.compiled.random import bits, shuffle


def test_bits_are_the_published_splitmix64_stream():
    assert [bits(1234567, i) for i in range(2)] == [6457827717110365317, 3203168211198807973]


def test_every_permutation_is_as_likely():
    order, seen = np.zeros(4, np.uint32), Counter()
    for key in range(12_000):
        shuffle(order, key)
        seen[tuple(order)] += 1
    assert len(seen) == 24
    assert chisquare(list(seen.values())).pvalue > 0.001
