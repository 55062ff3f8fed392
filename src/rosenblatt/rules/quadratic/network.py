"""The square network, with its units grown a few at a time.

    minimise  Σ weightᵢ (tᵢ − w·zᵢ − Σ vₖ (wₖ·zᵢ)²)²,  vₖ = ±1

L-BFGS trains all the units. Along any direction the error is a quartic, so each step goes to its
exact minimum. New units start as the eigenvectors of Σ rᵢ·zᵢzᵢᵀ that stand out from the noise in
the residual r, and rows held out say when to stop. A step costs rows × inputs × units.
"""

from collections import deque

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.rules.quadratic.sample import EPSILON, Fit, Sample, blocks, moments

MAX_UNITS = 40
MAX_STEPS = 400
MEMORY = 12

History = deque[tuple[Floats, Floats, float]]  # Moves, changes of gradient, and their products.


def train(sample: Sample, white: Floats, P: Floats, v: Floats) -> tuple[Floats, Floats, int]:
    """Improve P, whose columns are w and then each wₖ. Also gives the residual and the steps."""
    Z, t, weight = sample
    weight = weight / weight.sum()
    # Noise alone is worth P.size / rows of the loss; a small share of that is not worth a step.
    tolerance = min(0.02 * P.size / len(t), 1e-3)
    U = _forward(Z, white @ P)
    r = t - U[0] - v @ U[1:] ** 2
    history: History = deque(maxlen=MEMORY)
    move, before, by_unit = np.zeros_like(P), np.zeros_like(P), np.append(1, 2 * v)
    for step in range(1, MAX_STEPS + 1):  # noqa: B007
        pull = weight * r
        loss, pulls = pull @ r, U * pull
        pulls[0] = pull
        downhill = white.T @ sum(Z[b].T @ pulls[:, b].T for b in blocks(*Z.shape)) * by_unit
        downhill[0, 1:] = 0
        if (bend := float(np.vdot(move, before - downhill))) > 0:
            history.append((move, before - downhill, bend))
        curvature = 4 * np.square(P).sum(axis=0) + (np.sqrt(loss) + 1e-30)
        curvature[0] = 1
        direction, before = _quasi_newton(downhill, history, curvature), downhill
        D = _forward(Z, white @ direction)
        length = _best_length(r, D[0] + 2 * v @ (U[1:] * D[1:]), v @ D[1:] ** 2, weight)
        move = length * direction
        P, U = P + move, U + length * D
        r = t - U[0] - v @ U[1:] ** 2
        if not EPSILON**2 < weight @ r**2 < (1 - tolerance) * loss:
            break
    return P, r, step


def grow(sample: Sample, held: Integers, white: Floats, linear: Fit) -> Fit:
    """The best network, or `linear`. Z·white has uncorrelated columns of size 1."""
    rows, width = sample.Z.shape
    taught, tested = sample.without(held), sample.rows(np.flatnonzero(held))
    most = min(MAX_UNITS, max(width // 3, 3), int(0.8 * rows / width) - 1)
    short = rows < 100 * width  # Then a real unit may hide in the noise, so one is always tried.
    P, v = np.linalg.solve(white, linear.slope[:, None]), np.zeros(0)
    best, error = (P, v), tested.error_of(linear)
    residual, steps, failures = sample.t - linear(sample.Z), 0, 0
    while len(v) < most and failures <= short and error > 1e-26:
        W, signs = _new_units(taught, white, residual, short, most - len(v))
        if not len(signs):
            break
        v = np.append(v, signs)
        P, residual, taken = train(taught, white, np.hstack([P, W]), v)
        P, v = _orthogonal(P, v)
        # The error on the rows held out, with the first unit, the first two, and so on.
        U = _forward(tested.Z, white @ P)
        misses = tested.t - U[0] - np.cumsum(v[:, None] * U[1:] ** 2, axis=0)
        errors = misses**2 @ tested.weight / tested.weight.sum()
        units = int(np.argmax(errors <= 1.001 * errors.min() + 1e-22)) + 1
        steps, failures = steps + taken, failures + 1
        if errors[units - 1] < 0.999 * error:
            best, error, failures = (P[:, : units + 1], v[:units]), errors[units - 1], 0
    P, v = best
    if not len(v):
        return linear._replace(error=error, steps=max(steps, 1))
    P, _, taken = train(sample, white, P, v)
    P, v = _orthogonal(P, v)
    W = white @ P[:, 1:]
    sizes = np.maximum(np.linalg.norm(W, axis=0), 1e-100)
    return Fit(white @ P[:, 0], W / sizes, v * sizes**2, error, steps + taken)


def _forward(Z: Floats, P: Floats) -> Floats:
    """(Z·P)ᵀ. BLAS is quicker on blocks of so thin a product."""
    U = np.empty((P.shape[1], len(Z)))
    for b in blocks(*Z.shape):
        np.matmul(P.T, Z[b].T, out=U[:, b])
    return U


def _quasi_newton(downhill: Floats, history: History, curvature: Floats) -> Floats:
    """The two loops of L-BFGS, around a guess at the curvature of each column."""
    shares = []
    for move, change, bend in reversed(history):
        shares.append(np.vdot(move, downhill) / bend)
        downhill = downhill - shares[-1] * change
    direction = downhill / curvature
    for (move, change, bend), share in zip(history, reversed(shares), strict=True):
        direction += (share - np.vdot(change, direction) / bend) * move
    return direction


def _best_length(r: Floats, a: Floats, b: Floats, weight: Floats) -> float:
    """The s that minimises Σ weight·(r − s·a − s²·b)², a quartic."""
    wa, wb = weight * a, weight * b
    c1, c2, c3, c4 = -2 * (wa @ r), wa @ a - 2 * (wb @ r), 2 * (wa @ b), wb @ b
    if not c1:
        return 0.0
    # The roots of its slope, as 1/s: an eigenvalue solver is exact only for the largest.
    inverses = np.linalg.eigvals([[-2 * c2 / c1, -3 * c3 / c1, -4 * c4 / c1], [1, 0, 0], [0, 1, 0]])
    lengths = [1 / inverse for inverse in inverses.real.tolist() if abs(inverse) > 1e-30]
    return min(lengths, key=lambda s: s * (c1 + s * (c2 + s * (c3 + s * c4))), default=0.0)


def _new_units(
    sample: Sample, white: Floats, residual: Floats, insist: bool, most: int
) -> tuple[Floats, Floats]:
    """Up to `most` units for the residual, with their signs; at least one if we `insist`."""
    Z, _, weight = sample
    sizes, W = np.linalg.eigh((white.T @ moments(Z, weight * residual) @ white)[1:, 1:])
    sizes = np.abs(sizes)
    # The eigenvalues of noise fill a semicircle, whose edge is 2.5 times their median size.
    edge = 2.5 * np.median(sizes)
    count = np.sum(sizes > max(1.15 * edge, 0.25 * sizes.max()))
    # A bulk far wider than noise can make is a form of high rank, which is not for this rule.
    if not insist and edge > 5 * np.sqrt(len(W)) * np.linalg.norm(weight * residual):
        count = 0
    W = np.vstack([np.zeros(len(W)), W])[:, np.argsort(-sizes)[: min(max(count, insist), most)]]
    squares = _forward(Z, white @ W) ** 2
    v = squares @ (weight * residual) / np.maximum(squares**2 @ weight, 1e-100)
    return W * np.sqrt(np.abs(v)), np.where(v < 0, -1.0, 1.0)


def _orthogonal(P: Floats, v: Floats) -> tuple[Floats, Floats]:
    """The same network with its units at right angles, the largest first."""
    Q, R = np.linalg.qr(P[1:, 1:])
    sizes, turn = np.linalg.eigh(R * v @ R.T)
    order, P = np.argsort(-np.abs(sizes)), P.copy()
    P[1:, 1:] = (Q @ turn * np.sqrt(np.abs(sizes)))[:, order]
    return P, np.where(sizes[order] < 0, -1.0, 1.0)
