"""The multiplication perceptron: gradient descent on a network whose units square their input.

    z = W x        out = Σ vₖ zₖ²        e = out − y

    W ← W − η₀ e ∇_W        ∇_W = (2 v ⊙ z) xᵀ
    v ← v − η₁ e ∇_v        ∇_v = z²

The normalised step divides e by 1 + η₀‖∇_W‖² + η₁‖∇_v‖², so that it does not overshoot.

W is flat, input by input: W[j*units + k]. Each number here may also be a vector, which holds one
number from each of many networks. No sum is reordered, so a network learns the same alone as in a
vector, to the last bit. `fused(a, b, c)` is a·b + c in one instruction.
"""

from rosenblatt.arrays import Floats
from rosenblatt.compiled.decorators import inlined
from rosenblatt.compiled.vectors import fused


@inlined
def step(
    W: Floats, v: Floats, z: Floats, x: Floats, y: float,
    rates: tuple[float, float], normalised: bool, inputs: int, units: int,
) -> float:  # fmt: skip
    """Learn from one row and return the error before the step. `z` is scratch space."""
    for k in range(units):
        z[k] = W[k] * x[0]
    xx = x[0] * x[0]
    for j in range(1, inputs):
        xj = x[j]
        xx = fused(xj, xj, xx)
        for k in range(units):
            z[k] = fused(W[j * units + k], xj, z[k])

    error, slope_W, slope_v = -1.0 * y, -0.0, -0.0  # Adding to minus zero costs nothing.
    for k in range(units):
        vz, zz = v[k] * z[k], z[k] * z[k]
        error = fused(vz, z[k], error)
        slope_W, slope_v = fused(vz, vz, slope_W), fused(zz, zz, slope_v)
    e = error
    if normalised:
        e = error / fused(4.0 * rates[0] * xx, slope_W, fused(rates[1], slope_v, 1.0))

    for k in range(units):
        vk, zk = v[k], z[k]
        v[k] = fused(-rates[1] * e, zk * zk, vk)
        z[k] = -2.0 * rates[0] * e * (vk * zk)
    for j in range(inputs):
        xj = x[j]
        for k in range(units):
            W[j * units + k] = fused(z[k], xj, W[j * units + k])
    return error
