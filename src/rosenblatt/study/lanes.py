"""Many square networks learning a·b at once, one in each lane of the processor's vectors.

A run's start and inputs follow from its key alone, so it is the same in any lane, on any thread.
Weights for all the runs have the shapes W (2·units, runs), v (units, runs).
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import compiled_exactly, inlined
from rosenblatt.compiled.random import bits, odd, scrambled
from rosenblatt.compiled.vectors import on_stack
from rosenblatt.networks.square.rule import step
from rosenblatt.study.outcome import multiplies

LANES = 32
CHECK_EVERY = 10  # Steps between two looks at whether a run has converged.


@compiled_exactly
def keys_of(seed: int, first: int, runs: int) -> Integers:
    """The keys of the runs numbered from `first`."""
    keys, study = np.empty(runs, np.uint64), bits(seed, 0)
    for run in range(runs):
        keys[run] = bits(study, first + run)
    return keys


@compiled_exactly
def draw_inputs(key: np.uint64, X: Floats) -> None:
    """Fill X with the inputs that a run meets, one row a step."""
    for t in range(len(X)):
        X[t, 0], X[t, 1] = _inputs(key, t)


@cache
def trainer(units: int, normalised: bool) -> Callable[..., None]:
    """Compile for one number of units, so that the weights can stay in registers."""
    weights = 2 * units

    @compiled_exactly
    def train_runs(
        keys: Integers, hidden: Floats, output: Floats, steps: int, rates: tuple[float, float],
        last_wrong: Integers,
    ) -> None:  # fmt: skip
        """Train whole blocks of runs in place, noting the last check that each one failed."""
        # W holds a vector for each weight, and each_W is the same memory as single numbers.
        (W, each_W), (v, each_v) = on_stack(weights, LANES), on_stack(units, LANES)
        (x, each_x), (z, _) = on_stack(2, LANES), on_stack(units, LANES)
        for first in range(0, len(keys), LANES):
            key, wrong = keys[first : first + LANES], last_wrong[first : first + LANES]
            _copy(hidden, first, each_W, True)
            _copy(output, first, each_v, True)
            for checked in range(0, steps, CHECK_EVERY):
                for lane in range(LANES):
                    right = multiplies(each_W, each_v, units, LANES, lane)
                    wrong[lane] = wrong[lane] if right else checked
                for t in range(checked, min(checked + CHECK_EVERY, steps)):
                    for lane in range(LANES):
                        each_x[lane], each_x[LANES + lane] = _inputs(key[lane], t)
                    step(W, v, z, x, x[0] * x[1], rates, normalised, 2, units)
            _copy(hidden, first, each_W, False)
            _copy(output, first, each_v, False)

    return train_runs


@inlined
def _inputs(key: np.uint64, t: int) -> tuple[float, float]:
    return scrambled(key, odd(2 * t)), scrambled(key, odd(2 * t + 1))


@inlined
def _copy(runs: Floats, first: int, block: Floats, inward: bool) -> None:
    for i in range(len(runs)):
        part = runs[i, first : first + LANES]
        for lane in range(LANES):
            if inward:
                block[i * LANES + lane] = part[lane]
            else:
                part[lane] = block[i * LANES + lane]
