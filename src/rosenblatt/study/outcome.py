"""How an attempt to learn a·b ended."""

from enum import StrEnum

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.compiled.decorators import compiled_exactly, inlined
from rosenblatt.networks.square.passes import bounded

CONVERGED_WITHIN = 0.01


class Outcome(StrEnum):
    CONVERGED = "converged"
    """It has not diverged, and its coefficients of a², b² and ab are within 0.01 of 0, 0 and 1."""
    DIVERGED = "diverged"
    """A weight is not finite, or is 10⁶ or more in size."""
    TRAPPED = "trapped"
    """All output weights have one sign, so the network cannot take both signs as a·b does."""
    UNFINISHED = "unfinished"


CONVERGED, DIVERGED, TRAPPED, UNFINISHED = range(len(Outcome))  # For compiled code.


def outcome(hidden: Floats, output: Floats) -> Outcome:
    """Judge one network from its weights, of shapes (units, 2) and (units,)."""
    hidden, output = np.asarray(hidden, dtype=float), np.array(output, dtype=float)
    if output.ndim != 1 or hidden.shape != (len(output), 2):
        raise ValueError(f"Weights of shapes {hidden.shape} and {output.shape} cannot be a·b.")
    return list(Outcome)[_judge_one(hidden.T.flatten(), output)]


@compiled_exactly
def _judge_one(W: Floats, v: Floats) -> int:
    return judge(W, v)


@inlined
def judge(W: Floats, v: Floats) -> int:
    """The place in `Outcome` of a network of two inputs."""
    if not (bounded(W) and bounded(v)):
        return DIVERGED
    if multiplies(W, v, len(v), 1, 0):
        return CONVERGED
    return UNFINISHED if has_both_signs(v) else TRAPPED


@inlined
def has_both_signs(v: Floats) -> bool:
    positive = 0
    for k in range(len(v)):
        positive += v[k] > 0
    return 0 < positive < len(v)


@inlined
def multiplies(W: Floats, v: Floats, units: int, lanes: int, lane: int) -> bool:
    """Whether one of `lanes` networks that lie side by side is a·b when multiplied out."""
    aa = bb = ab = 0.0
    for k in range(units):
        vk, wa, wb = v[k * lanes + lane], W[k * lanes + lane], W[(units + k) * lanes + lane]
        aa += vk * wa * wa
        bb += vk * wb * wb
        ab += vk * wa * wb
    within = CONVERGED_WITHIN
    return (abs(aa) < within) & (abs(bb) < within) & (abs(2.0 * ab - 1.0) < within)
