"""A square network's start, and its passes over the rows."""

from dataclasses import asdict, dataclass
from typing import Annotated

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import compiled_exactly, inlined
from rosenblatt.compiled.random import bits, shuffle
from rosenblatt.model.fields import Saved
from rosenblatt.networks.square.rule import step

SMALL_START = 0.3
DIVERGED_AT = 1e6  # The size of a weight from which no run comes back.


@dataclass(frozen=True)
class Recipe:
    """The three ways in which the safe recipe differs from the classic one."""

    opposite_signs: bool = False
    """Start v at +1, −1, +1, …, not uniform in (−1, 1)."""
    small_start: bool = False
    """Start W uniform in (−0.3, 0.3), not in (−1, 1)."""
    normalised_step: bool = False
    """Divide each step by 1 + η‖∇out‖²."""

    @classmethod
    def named(cls, name: str) -> "Recipe":
        """Read "classic", "safe", or parts of the safe recipe joined by +."""
        if name in RECIPES:
            return RECIPES[name]
        words, parts = name.replace("_", "-").split("+"), RECIPES["safe"]._parts()
        if not set(words) <= set(parts):
            raise ValueError(
                f"There is no recipe {name!r}. Choose classic, safe, or parts of the safe one "
                f"joined by +: {', '.join(parts)}."
            )
        return cls(*(part in words for part in parts))

    def __str__(self) -> str:
        return "safe" if self == RECIPES["safe"] else "+".join(self._parts()) or "classic"

    def _parts(self) -> list[str]:
        return [name.replace("_", "-") for name, on in asdict(self).items() if on]

    def start(self, keys: Integers, inputs: int, units: int) -> tuple[Floats, Floats]:
        """The first weights for each key: W (inputs · units, keys), v (units, keys)."""
        W, v = np.empty((inputs * units, len(keys))), np.empty((units, len(keys)))
        _start(keys, bool(self.opposite_signs), SMALL_START if self.small_start else 1.0, W, v)
        return W, v


RECIPES = {"classic": Recipe(), "safe": Recipe(True, True, True)}


@dataclass(frozen=True)
class Trajectory:
    """The start, then the weights after each step: (steps + 1, units, inputs) and (…, units)."""

    hidden: Annotated[Floats, Saved("hidden_weights", shape=["steps", "units", "columns"])]
    output: Annotated[Floats, Saved("output_weights", shape=["steps", "units"])]


@compiled_exactly
def _start(keys: Integers, opposite_signs: bool, size: float, W: Floats, v: Floats) -> None:
    """Every recipe makes its start from the same random numbers."""
    for k in range(len(v)):
        for run in range(len(keys)):
            v[k, run] = 1.0 - 2.0 * (k % 2) if opposite_signs else _uniform(keys[run], k)
    for i in range(len(W)):
        for run in range(len(keys)):
            W[i, run] = _uniform(keys[run], len(v) + i) * size


@inlined
def _uniform(key: np.uint64, counter: int) -> float:
    """A number in [−1, 1)."""
    return float(np.int64(bits(key, counter)) >> 11) * 2.0**-52


@compiled_exactly
def train(
    W: Floats, v: Floats, X: Floats, y: Floats, rates: tuple[float, float], normalised: bool,
    passes: tuple[int, int], shuffled: bool, key: int, trail: Floats,
) -> tuple[int, float, bool]:  # fmt: skip
    """Train a single network for the passes numbered `range(*passes)`, or until it diverges.

    If `trail` has rows, one for each step, they receive W and v. Returns the number of steps
    taken, the sum of their squared errors, and whether the network diverged.
    """
    z, order = np.empty(len(v)), np.empty(len(y) if shuffled else 0, np.uint32)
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
            if not (bounded(W) and bounded(v)):
                return steps, loss, True
    return steps, loss, False


@inlined
def bounded(weights: Floats) -> bool:
    within = True
    for i in range(len(weights)):
        within &= abs(weights[i]) < DIVERGED_AT
    return within
