"""Many square networks learning a·b at once, one in each lane of the processor's vectors.

A run's start and inputs follow from its key alone, so it is the same in any lane, on any thread.
Weights for all the runs lie as `rules.square` lays out lanes: W (2·units, runs), v (units, runs).
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numba import carray
from numpy.typing import NDArray

from rosenblatt.rules.compiled import compiled_exactly, inlined
from rosenblatt.rules.random import bits, paired
from rosenblatt.rules.simd import on_stack
from rosenblatt.rules.square import Floats, step
from rosenblatt.rules.square_run import multiplies, start

Keys = NDArray[np.uint64]

CHECK_EVERY = 10  # Steps between two looks at whether a run has converged.


def lanes_for(units: int) -> int:
    """The compiler unrolls only so many units. A wider network vectorises across them instead."""
    return 64 if units <= 20 else 1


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
        X[t, 0], X[t, 1] = paired(key, t)


@cache
def trainer(units: int, normalised: bool) -> Callable[..., None]:
    """Compile for one shape: with every inner loop unrolled, the loop over lanes vectorises."""
    lanes = lanes_for(units)
    shape, in_x, in_v, in_W = (2, units, lanes), 2 * lanes, units * lanes, 2 * units * lanes

    @compiled_exactly
    def train_runs(
        keys: Keys, hidden: Floats, output: Floats, steps: int, rates: tuple[float, float],
        last_wrong: NDArray[np.int64],
    ) -> None:  # fmt: skip
        """Train whole blocks of runs in place, noting the last check that each one failed."""
        W, v = carray(on_stack(in_W), in_W), carray(on_stack(in_v), in_v)
        x, z = carray(on_stack(in_x), in_x), carray(on_stack(in_v), in_v)
        for first in range(0, len(keys), lanes):
            key, wrong = keys[first : first + lanes], last_wrong[first : first + lanes]
            _copy(hidden, first, lanes, W, True)
            _copy(output, first, lanes, v, True)
            for t in range(steps):
                if t % CHECK_EVERY == 0:
                    for lane in range(lanes):
                        wrong[lane] = wrong[lane] if multiplies(W, v, shape, lane) else t
                for lane in range(lanes):
                    x[lane], x[lanes + lane] = paired(key[lane], t)
                for lane in range(lanes):
                    step(W, v, z, x, x[lane] * x[lanes + lane], rates, normalised, shape, lane)
            _copy(hidden, first, lanes, W, False)
            _copy(output, first, lanes, v, False)

    return train_runs


@inlined
def _copy(runs: Floats, first: int, lanes: int, block: Floats, inward: bool) -> None:
    for i in range(len(runs)):
        part = runs[i, first : first + lanes]
        for lane in range(lanes):
            if inward:
                block[i * lanes + lane] = part[lane]
            else:
                part[lane] = block[i * lanes + lane]
