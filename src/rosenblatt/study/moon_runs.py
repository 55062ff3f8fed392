"""Rosenblatt's rule on many double moons, each drawn from its run's key.

Points lie column by column, so that a block of them is scored in a few vector steps. Mistakes are
rare, and only a block that holds one goes through the rule.
"""

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import compiled_exactly, inlined
from rosenblatt.compiled.random import bits, odd, scrambled, shuffle
from rosenblatt.linear.perceptron.rule import correct

INNER, OUTER, LOWER_X = 4.0, 6.0, 7.0
BLOCK = 32


@compiled_exactly
def key_of(seed: int, run: int) -> int:
    """It has 63 bits, so that it can seed a `Perceptron` too."""
    return int(np.int64(bits(bits(seed, 0), run) >> np.uint64(1)))


@compiled_exactly
def shared_numbers(size: int) -> Integers:
    """Two random numbers for each point: shape (2, 2, size), for training and then for testing."""
    shared = np.empty(4 * size, np.uint64)
    for i in range(len(shared)):
        shared[i] = odd(i)
    return shared.reshape(2, 2, size)


@compiled_exactly
def draw(key: int, shared: Integers, gap: float, points: Floats) -> None:
    """Write the x, y and label of each point: the upper moon, then the lower."""
    x, y, label, own = points[0], points[1], points[2], np.uint64(key) << np.uint64(1)
    for t in range(len(x)):
        across, along = scrambled(own, shared[0, t]), scrambled(own, shared[1, t])
        r = (OUTER + INNER) / 2 + (OUTER - INNER) / 2 * across
        height, is_upper = r * np.sqrt(1 - along * along), 2 * t < len(x)
        x[t] = r * along + (0.0 if is_upper else LOWER_X)
        y[t] = height if is_upper else -gap - height
        label[t] = 1.0 if is_upper else -1.0


@inlined
def errors(points: Floats, start: int, stop: int, W: Floats, b: Floats) -> int:
    wrong = 0
    for t in range(np.uint64(start), np.uint64(stop)):
        wrong += (_score(points, t, W, b) > 0) != (points[2, t] > 0)
    return wrong


@compiled_exactly
def train_runs(
    seed: int, first: int, size: int, gap: float, eta: float, epochs: int, shuffled: bool,
    ends: Integers,
) -> None:  # fmt: skip
    """Fill a row of `ends` for each run: its updates, its errors, and its errors on new points."""
    shared, order = shared_numbers(size), np.empty(size, np.uint32)
    drawn, W, b = np.empty((3, size)), np.empty((1, 2)), np.empty(1)
    points = np.empty((3, size)) if shuffled else drawn
    X = points[:2].T
    for run in range(len(ends)):
        key, updates, wrong = key_of(seed, first + run), 0, 0
        W[0, 0] = W[0, 1] = b[0] = 0.0
        draw(key, shared[0], gap, drawn)
        for epoch in range(epochs):
            if shuffled:
                shuffle(order, bits(key, epoch))
                for t in range(size):
                    for part in range(3):
                        points[part, t] = drawn[part, order[t]]
            for start in range(0, size, BLOCK):
                stop = min(start + BLOCK, size)
                if errors(points, start, stop, W, b):
                    for t in range(start, stop):
                        s = _score(points, t, W, b)
                        updates += correct(X, t, points[2, t], s, W, b, 0, eta, 1.0, False)
            wrong = errors(points, 0, size, W, b)
            if not wrong:
                break
        draw(key, shared[1], gap, drawn)
        ends[run, 0], ends[run, 1], ends[run, 2] = updates, wrong, errors(drawn, 0, size, W, b)


@inlined
def _score(points: Floats, t: int, W: Floats, b: Floats) -> float:
    return W[0, 0] * points[0, t] + W[0, 1] * points[1, t] + b[0]
