"""The multiplication perceptron: gradient descent on a network whose units square their input.

    z = W x        out = Σ vₖ zₖ²        e = out − y

    W ← W − η₀ e ∇_W        ∇_W = (2 v ⊙ z) xᵀ
    v ← v − η₁ e ∇_v        ∇_v = z²

The normalised step divides e by 1 + η₀‖∇_W‖² + η₁‖∇_v‖², so that it does not overshoot.

Arrays are flat and hold `lanes` independent networks side by side:

    W[(j*units + k)*lanes + lane]     v, z[k*lanes + lane]     x[j*lanes + lane]

A loop over lanes then vectorises across networks, and a single network across its units.
Neither reorders a sum, so callers that are `compiled_exactly` agree to the last bit.
`fused(a, b, c)` is a·b + c in one instruction.
"""

import numpy as np
from numpy.typing import NDArray

from rosenblatt.rules.compiled import inlined
from rosenblatt.rules.simd import fused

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
        xx = fused(xj, xj, xx)
        for k in range(units):
            z[k * lanes + lane] = fused(W[(j * units + k) * lanes + lane], xj, z[k * lanes + lane])

    error, slope_W, slope_v = -y, -0.0, -0.0  # Adding to minus zero costs nothing.
    for k in range(units):
        zk = z[k * lanes + lane]
        vz, zz = v[k * lanes + lane] * zk, zk * zk
        error = fused(vz, zk, error)
        slope_W, slope_v = fused(vz, vz, slope_W), fused(zz, zz, slope_v)
    e = error
    if normalised:
        e /= fused(4.0 * rates[0] * xx, slope_W, fused(rates[1], slope_v, 1.0))

    for k in range(units):
        vk, zk = v[k * lanes + lane], z[k * lanes + lane]
        v[k * lanes + lane] = fused(-rates[1] * e, zk * zk, vk)
        z[k * lanes + lane] = -2.0 * rates[0] * e * (vk * zk)
    for j in range(inputs):
        for k in range(units):
            at = (j * units + k) * lanes + lane
            W[at] = fused(z[k * lanes + lane], x[j * lanes + lane], W[at])
    return error
