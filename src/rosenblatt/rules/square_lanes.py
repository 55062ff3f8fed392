"""Many square networks learning a·b at once, one in each lane of the processor's vectors.

A run's start and inputs follow from its key alone, so it is the same in any lane, on any thread.
Weights for all the runs have the shapes W (2·units, runs), v (units, runs).
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from rosenblatt.rules.compiled import compiled_exactly, inlined
from rosenblatt.rules.random import bits, odd, scrambled
from rosenblatt.rules.simd import on_stack
from rosenblatt.rules.square import Floats, step
from rosenblatt.rules.square_run import multiplies, start

Keys = NDArray[np.uint64]

LANES = 32
CHECK_EVERY = 10  # Steps between two looks at whether a run has converged.


@compiled_exactly
def begin(
    seed: int, first: int, opposite_signs: bool, small_start: bool, keys: Keys, W: Floats, v: Floats
) -> None:
    """Fill in the keys and first weights of the runs numbered from `first`."""
    flat_W, flat_v, study = W.ravel(), v.ravel(), bits(seed, 0)
    for run in range(len(keys)):
        keys[run] = bits(study, first + run)
        start(flat_W, flat_v, keys[run], opposite_signs, small_start, (2, len(v), len(keys)), run)


@compiled_exactly
def draw_inputs(key: np.uint64, X: Floats) -> None:
    """Fill X with the inputs that a run meets, one row a step."""
    for t in range(len(X)):
        X[t, 0], X[t, 1] = _inputs(key, t)


@cache
def trainer(units: int, normalised: bool) -> Callable[..., None]:
    """Compile for one number of units, so that the weights can stay in registers."""
    shape, weights = (2, units, LANES), 2 * units

    @compiled_exactly
    def train_runs(
        keys: Keys, hidden: Floats, output: Floats, steps: int, rates: tuple[float, float],
        last_wrong: NDArray[np.int64],
    ) -> None:  # fmt: skip
        """Train whole blocks of runs in place, noting the last check that each one failed."""
        (W, each_W), (v, each_v) = on_stack(weights, LANES), on_stack(units, LANES)
        (x, each_x), (z, _) = on_stack(2, LANES), on_stack(units, LANES)
        for first in range(0, len(keys), LANES):
            key, wrong = keys[first : first + LANES], last_wrong[first : first + LANES]
            _copy(hidden, first, each_W, True)
            _copy(output, first, each_v, True)
            for checked in range(0, steps, CHECK_EVERY):
                for lane in range(LANES):
                    wrong[lane] = (
                        wrong[lane] if multiplies(each_W, each_v, shape, lane) else checked
                    )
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
