"""A run of the square network: how it starts, its passes over the rows, and how it ends."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from rosenblatt.rules.compiled import compiled_exactly, inlined
from rosenblatt.rules.random import bits, shuffle
from rosenblatt.rules.square import Floats, step

# Inputs, units, and how many networks lie side by side: W[(j*units + k)*lanes + lane].
Shape = tuple[int, int, int]

SMALL_START = 0.3
DIVERGED_AT = 1e6
CONVERGED_WITHIN = 0.01


@dataclass(frozen=True)
class Recipe:
    """The three ways in which the safe recipe differs from the classic one."""

    opposite_signs: bool = False
    """Start v at +1, −1, +1, …, not uniform in (−1, 1)."""
    small_start: bool = False
    """Start W uniform in (−0.3, 0.3), not in (−1, 1)."""
    normalised_step: bool = False
    """Divide each step by 1 + η‖∇out‖²."""


RECIPES = {"classic": Recipe(), "safe": Recipe(True, True, True)}


@dataclass(frozen=True)
class Trajectory:
    """The start, then the weights after each step: (steps + 1, units, inputs) and (…, units)."""

    hidden: Floats
    output: Floats


class Outcome(StrEnum):
    """How an attempt to learn a·b ended. The first that applies counts."""

    DIVERGED = "diverged"
    """A weight is not finite, or is 10⁶ or more in size."""
    CONVERGED = "converged"
    """The coefficients of a², b² and ab are within 0.01 of 0, 0 and 1."""
    TRAPPED = "trapped"
    """All output weights have one sign, so the network cannot take both signs as a·b does."""
    UNFINISHED = "unfinished"


@inlined
def uniform(key: int | np.uint64, counter: int) -> float:
    """A number in [−1, 1)."""
    return float(np.int64(bits(key, counter)) >> 11) * 2.0**-52


@inlined
def start(
    W: Floats,
    v: Floats,
    key: int | np.uint64,
    opposite_signs: bool,
    small_start: bool,
    shape: Shape,
    lane: int,
) -> None:
    """Draw the first weights. Every recipe makes its start from the same random numbers."""
    inputs, units, lanes = shape
    for k in range(units):
        v[k * lanes + lane] = 1.0 - 2.0 * (k % 2) if opposite_signs else uniform(key, k)
    for i in range(inputs * units):
        W[i * lanes + lane] = uniform(key, units + i) * (SMALL_START if small_start else 1.0)


@inlined
def has_diverged(W: Floats, v: Floats, shape: Shape, lane: int) -> bool:
    inputs, units, lanes = shape
    bounded = True
    for i in range(inputs * units):
        bounded &= abs(W[i * lanes + lane]) < DIVERGED_AT
    for k in range(units):
        bounded &= abs(v[k * lanes + lane]) < DIVERGED_AT
    return not bounded


@inlined
def multiplies(W: Floats, v: Floats, shape: Shape, lane: int) -> bool:
    """Whether a network of two inputs, multiplied out, is a·b."""
    _, units, lanes = shape
    aa = bb = ab = 0.0
    for k in range(units):
        vk, wa, wb = v[k * lanes + lane], W[k * lanes + lane], W[(units + k) * lanes + lane]
        aa += vk * wa * wa
        bb += vk * wb * wb
        ab += vk * wa * wb
    within = CONVERGED_WITHIN
    return (abs(aa) < within) & (abs(bb) < within) & (abs(2.0 * ab - 1.0) < within)


@inlined
def outcome_index(W: Floats, v: Floats, shape: Shape, lane: int) -> int:
    """The position in `Outcome` of a network of two inputs."""
    _, units, lanes = shape
    if has_diverged(W, v, shape, lane):
        return 0
    if multiplies(W, v, shape, lane):
        return 1
    positive = 0
    for k in range(units):
        positive += v[k * lanes + lane] > 0.0
    return 2 if positive == 0 or positive == units else 3


def outcome(hidden: Floats, output: Floats) -> Outcome:
    """Judge one network from its weights, of shapes (units, 2) and (units,)."""
    hidden, output = np.asarray(hidden, dtype=float), np.array(output, dtype=float)
    if output.ndim != 1 or hidden.shape != (len(output), 2):
        raise ValueError(f"Weights of shapes {hidden.shape} and {output.shape} cannot be a·b.")
    return list(Outcome)[_outcome_index(hidden.T.flatten(), output)]


@compiled_exactly
def _outcome_index(W: Floats, v: Floats) -> int:
    return outcome_index(W, v, (2, len(v), 1), 0)


@compiled_exactly
def start_one(W: Floats, v: Floats, key: int, opposite_signs: bool, small_start: bool) -> None:
    """Draw the first weights of a single network."""
    start(W, v, key, opposite_signs, small_start, (len(W) // len(v), len(v), 1), 0)


@compiled_exactly
def train(
    W: Floats,
    v: Floats,
    X: Floats,
    y: Floats,
    rates: tuple[float, float],
    normalised: bool,
    passes: tuple[int, int],
    shuffled: bool,
    key: int,
    trail: Floats,
) -> tuple[int, float, bool]:
    """Train a single network for the passes numbered `range(*passes)`, or until it diverges.

    If `trail` has rows, one for each step, they receive W and v. Returns the number of steps
    taken, the sum of their squared errors, and whether the network diverged.
    """
    shape = (X.shape[1], len(v), 1)
    z = np.empty(len(v))
    order = np.zeros(len(y) if shuffled else 0, np.uint32)
    steps, loss = 0, 0.0
    for number in range(passes[0], passes[1]):
        shuffle(order, bits(key, number))
        for place in range(len(y)):
            i = np.int64(order[place]) if shuffled else place
            error = step(W, v, z, X[i], y[i], rates, normalised, X.shape[1], len(v))
            loss += error * error
            if len(trail):
                for j in range(len(W)):
                    trail[steps, j] = W[j]
                for k in range(len(v)):
                    trail[steps, len(W) + k] = v[k]
            steps += 1
            if has_diverged(W, v, shape, 0):
                return steps, loss, True
    return steps, loss, False
