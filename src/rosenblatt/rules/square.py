"""The multiplication perceptron: gradient descent on a network whose units square their input.

    z = W x        out = Σ vₖ zₖ²        e = out − y

    W ← W − η₀ e ∇_W        ∇_W = (2 v ⊙ z) xᵀ
    v ← v − η₁ e ∇_v        ∇_v = z²

The normalised step divides e by 1 + η₀‖∇_W‖² + η₁‖∇_v‖², so that it does not overshoot.

Arrays are flat and hold `lanes` independent networks side by side:

    W[(j*units + k)*lanes + lane]     v, z[k*lanes + lane]     x[j*lanes + lane]

A loop over lanes then vectorises across networks, and a single network across its units.
Neither reorders a sum, so callers that are `compiled_exactly` agree to the last bit.
"""

import numpy as np
from numpy.typing import NDArray

from rosenblatt.rules.compiled import inlined

Floats = NDArray[np.float64]
Shape = tuple[int, int, int]  # inputs, units, lanes


@inlined
def step(
    W: Floats,
    v: Floats,
    z: Floats,
    x: Floats,
    y: float,
    rates: tuple[float, float],
    normalised: bool,
    shape: Shape,
    lane: int,
) -> float:
    """Learn from one row and return the error before the step. `z` is scratch space."""
    inputs, units, lanes = shape
    for k in range(units):
        z[k * lanes + lane] = W[k * lanes + lane] * x[lane]
    xx = x[lane] * x[lane]
    for j in range(1, inputs):
        xj = x[j * lanes + lane]
        xx += xj * xj
        for k in range(units):
            z[k * lanes + lane] += W[(j * units + k) * lanes + lane] * xj

    out = slope_W = slope_v = 0.0
    for k in range(units):
        vk, zz = v[k * lanes + lane], z[k * lanes + lane] * z[k * lanes + lane]
        out += vk * zz
        slope_W += vk * zz * vk
        slope_v += zz * zz
    e = error = out - y
    if normalised:
        e /= 1.0 + rates[0] * 4.0 * slope_W * xx + rates[1] * slope_v

    for k in range(units):
        vk, zk = v[k * lanes + lane], z[k * lanes + lane]
        v[k * lanes + lane] = vk - rates[1] * e * (zk * zk)
        z[k * lanes + lane] = rates[0] * 2.0 * e * vk * zk
    for j in range(inputs):
        xj = x[j * lanes + lane]
        for k in range(units):
            W[(j * units + k) * lanes + lane] -= z[k * lanes + lane] * xj
    return error
