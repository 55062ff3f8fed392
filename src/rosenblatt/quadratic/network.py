"""Square units for a wide table, without ever listing the products.

    minimise  Σ shareᵢ (tᵢ − w·zᵢ − Σ vₖ (wₖ·zᵢ)²)²

A small change of the units adds Σ (wₖ·z)(bₖ·z), which is linear in the bₖ. So a Gauss–Newton step
solves for them by conjugate gradients, and keeps the largest units of the sum. With every axis in
place of the wₖ, the same solver fits a form of any rank in one step.

All this is in whitened coordinates, z = Z·white, where it converges in a few steps.
"""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.quadratic.polynomial import blocks
from rosenblatt.quadratic.sample import EPSILON, Estimate, moments

_MOST_STEPS = 50  # Of Gauss–Newton.
_MOST_INNER_STEPS = 20  # Of conjugate gradients, in each of those.
_INNER_GAIN = 0.02  # An inner step must add this share to what the earlier ones gained.
_MOST_SETBACKS = 3  # Far from the answer a step may overshoot, and the next ones recover.


class WhitenedRows(NamedTuple):
    Z: Floats
    white: Floats
    t: Floats
    share: Floats  # The rows' weights, which add up to 1. A row that is held out has none.

    def along(self, directions: Floats) -> Floats:
        """Each direction times each row, shaped (directions, rows)."""
        P, U = self.white @ directions, np.empty((directions.shape[1], len(self.Z)))
        for block in blocks(*self.Z.shape):  # BLAS is quicker on blocks of so thin a product.
            np.matmul(P.T, self.Z[block].T, out=U[:, block])
        return U

    def moments(self, weight: Floats) -> Floats:
        """Σ weightᵢ·zᵢzᵢᵀ"""
        found = self.white.T @ moments(self.Z, weight) @ self.white
        return (found + found.T) / 2


def conjugate_gradients(
    values: Callable[[Floats], Floats],
    downhill: Callable[[Floats], tuple[Floats, float]],
    residual: Floats,
    share: Floats,
) -> Iterator[tuple[Floats, Floats]]:
    """Fit `values(B)` and a constant to the residual. Yield B, and what is left, after each step.

    `downhill(share · residual)` is the way down for B, and its product with minus the gradient.
    """
    residual = residual - share @ residual
    descent, steepness = downhill(share * residual)
    B, direction = np.zeros_like(descent), descent
    while steepness > 0:
        change = values(direction)
        change -= share @ change
        length = steepness / (share @ change**2)
        B, residual = B + length * direction, residual - length * change
        yield B, residual
        before = steepness
        descent, steepness = downhill(share * residual)
        direction = descent + steepness / before * direction


def train(rows: WhitenedRows, network: Estimate) -> tuple[Estimate, Floats]:
    """Improve a network whose units are at right angles. Also returns its residual."""
    # Noise alone is worth so many numbers / rows of the loss. A fiftieth of that is worth no step.
    numbers = network.slope.size + network.W.size
    tolerance = min(0.02 * numbers / len(rows.t), 1e-3)
    least_loss, setbacks, steps = np.inf, 0, 0
    for _ in range(_MOST_STEPS):
        U = rows.along(np.column_stack([network.slope, network.W]))
        residual = rows.t - U[0] - network.v @ U[1:] ** 2
        level = rows.share @ residual
        residual -= level
        loss = rows.share @ residual**2
        has_settled = abs(1 - loss / least_loss) < tolerance or loss < EPSILON**2
        if loss < least_loss:
            slope = np.append(network.slope[0] + level, network.slope[1:])
            best, best_residual, least_loss = network._replace(slope=slope), residual, loss
        else:
            setbacks += 1
        if has_settled or setbacks == _MOST_SETBACKS:
            break
        U[0] = 1  # The slope changes by 1·(b₀·z), so it is one more unit to the solver.
        B, taken = _gauss_newton_step(rows, network.W, U, residual, tolerance)
        network, steps = _changed(network, B), steps + taken
    return best._replace(steps=steps), best_residual


def _gauss_newton_step(
    rows: WhitenedRows, W: Floats, U: Floats, residual: Floats, tolerance: float
) -> tuple[Floats, int]:
    """The B for which Σ Uₖ·(bₖ·z) fits the residual, and the steps that it took."""
    Z, axes = rows.Z, np.column_stack([np.eye(len(W), 1), W])

    def values(B: Floats) -> Floats:
        return np.einsum("ki,ki->i", U, rows.along(B))

    def downhill(pull: Floats) -> tuple[Floats, float]:
        G = rows.white.T @ sum(Z[b].T @ (U[:, b] * pull[b]).T for b in blocks(*Z.shape))
        descent = G - axes @ (axes.T @ G) / 2  # Two bₖ reach each product of two axes.
        return descent, float(np.vdot(G, descent))

    B, steps = np.zeros_like(axes), 0
    first = before = rows.share @ residual**2
    solutions = conjugate_gradients(values, downhill, residual, rows.share)
    for solution, left in islice(solutions, _MOST_INNER_STEPS):
        B, steps, after = solution, steps + 1, rows.share @ left**2
        if before - after < max(tolerance * before, _INNER_GAIN * (first - after)):
            break
        before = after
    return B, steps


def _changed(network: Estimate, B: Floats) -> Estimate:
    """Add b₀·z + Σ (wₖ·z)(bₖ·z), and keep as many units as before: the largest, at right angles."""
    slope = network.slope + B[:, 0] + network.W @ B[0, 1:]
    W = network.W[1:]
    partners = W * network.v + B[1:, 1:]  # The new form is W·partnersᵀ.
    span, _ = np.linalg.qr(np.hstack([W, partners]))
    form = (span.T @ W) @ (partners.T @ span)
    v, turn = np.linalg.eigh((form + form.T) / 2)
    largest = np.argsort(-np.abs(v))[: W.shape[1]]
    units = np.zeros_like(network.W)
    units[1:] = span @ turn[:, largest]
    return Estimate(slope, units, v[largest])


def whole_forms(rows: WhitenedRows, residual: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Fit a form of any rank, and a constant, to the residual. Yield it and what is left."""
    Z, white = rows.Z, rows.white

    def values(A: Floats) -> Floats:
        form = white @ A @ white.T
        parts = [np.einsum("ji,ij->i", form @ Z[b].T, Z[b]) for b in blocks(*Z.shape)]
        return np.concatenate(parts)

    def downhill(pull: Floats) -> tuple[Floats, float]:
        G = rows.moments(pull)
        return G, float(np.vdot(G, G))

    return conjugate_gradients(values, downhill, residual, rows.share)
