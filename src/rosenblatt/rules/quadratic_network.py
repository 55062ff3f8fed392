"""Hidden units grown a few at a time, for wide tables whose form has a low rank.

    minimise  Σ weightᵢ (tᵢ − w·zᵢ − Σ vₖ (wₖ·zᵢ)²)²,  vₖ = ±1

New units start as the eigenvectors of Σ rᵢ·zᵢzᵢᵀ that stand out from the noise in the residual r.
L-BFGS trains them all, and rows held out say when to stop. A step costs rows × inputs × units.
"""

from collections import deque

import numpy as np

from rosenblatt.rules.quadratic_sample import EPSILON, Fit, Floats, Sample, blocks, moments

MAX_UNITS = 40
MAX_STEPS = 400
MEMORY = 12


def grow(sample: Sample, held: np.ndarray, white: Floats, linear: Fit) -> Fit:
    """The best network, or `linear`. Z·white has uncorrelated columns of size 1."""
    rows, width = sample.Z.shape
    taught, tested = sample.without(held), sample.rows(np.flatnonzero(held))
    most = min(MAX_UNITS, max(width // 3, 3), int(0.8 * rows / width) - 1)
    short = rows < 100 * width  # Then a real unit may hide in the noise, so one is always tried.
    unwhite = np.linalg.inv(white)
    P, v = unwhite @ linear.slope[:, None], np.zeros(0)
    best, error = (P, v), tested.mean_square(tested.t - linear(tested.Z))
    residual, steps, failures = sample.t - linear(sample.Z), 0, 0
    while len(v) < most and failures <= short and error > 1e-26:
        W, signs = _new_units(taught, white, residual, short, most - len(v))
        if not len(signs):
            break
        v = np.append(v, signs)
        P, residual, taken = train(taught, white, np.hstack([P, W]), v)
        P, v = _orthogonal(P, v)
        U = tested.Z @ (white @ P)
        sums = np.cumsum(np.column_stack([U[:, 0], U[:, 1:] ** 2 * v]), axis=1)
        errors = np.array([tested.mean_square(tested.t - guess) for guess in sums.T[1:]])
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


def train(sample: Sample, white: Floats, P: Floats, v: Floats) -> tuple[Floats, Floats, int]:
    """Improve P, whose columns are w and then each wₖ. Also gives the residual and the steps."""
    Z, t, weight = sample
    weight = weight / weight.sum()
    # Noise alone is worth P.size / rows of the loss; a small share of that is not worth a step.
    tolerance = min(0.02 * P.size / len(t), 1e-3)
    U = _forward(Z, white @ P)
    r = t - U[0] - v @ U[1:] ** 2
    history: deque[tuple[Floats, Floats]] = deque(maxlen=MEMORY)
    move = before = None
    for step in range(1, MAX_STEPS + 1):  # noqa: B007
        pull = weight * r
        loss, pulls = pull @ r, np.vstack([pull, 2 * v[:, None] * U[1:] * pull])
        downhill = white.T @ sum(pulls[:, b] @ Z[b] for b in blocks(*Z.shape)).T  # type: ignore[union-attr]
        downhill[0, 1:] = 0
        if move is not None and np.vdot(move, before - downhill) > 0:
            history.append((move, before - downhill))
        curvature = np.append(1, 4 * np.square(P[:, 1:]).sum(axis=0) + np.sqrt(loss) + 1e-30)
        direction, before = _quasi_newton(downhill, history, curvature), downhill
        D = _forward(Z, white @ direction)
        length = _best_length(r, D[0] + 2 * v @ (U[1:] * D[1:]), v @ D[1:] ** 2, weight)
        move = length * direction
        P, U = P + move, U + length * D
        r = t - U[0] - v @ U[1:] ** 2
        if not EPSILON**2 < weight @ r**2 < (1 - tolerance) * loss:
            break
    return P, r, step


def _forward(Z: Floats, P: Floats) -> Floats:
    """(Z·P)ᵀ. BLAS is quicker on blocks of so thin a product."""
    U = np.empty((P.shape[1], len(Z)))
    for b in blocks(*Z.shape):
        U[:, b] = (Z[b] @ P).T
    return U


def _quasi_newton(
    downhill: Floats, history: deque[tuple[Floats, Floats]], curvature: Floats
) -> Floats:
    """The two loops of L-BFGS, around a guess at the curvature of each column."""
    shares = []
    for move, change in reversed(history):
        shares.append(np.vdot(move, downhill) / np.vdot(move, change))
        downhill = downhill - shares[-1] * change
    direction = downhill / curvature
    for (move, change), share in zip(history, reversed(shares), strict=True):
        direction += (share - np.vdot(change, direction) / np.vdot(move, change)) * move
    return direction


def _best_length(r: Floats, a: Floats, b: Floats, weight: Floats) -> float:
    """The s that minimises Σ weight·(r − s·a − s²·b)², a quartic."""
    wa, wb = weight * a, weight * b
    quartic = np.array([wb @ b, 2 * wa @ b, wa @ a - 2 * wb @ r, -2 * wa @ r, 0])
    # With a root near infinity, the eigenvalue method loses the small one: offer Newton's too.
    newton = -quartic[3] / (2 * quartic[2]) if quartic[2] > 0 else 0
    lengths = np.append(np.roots(np.polyder(quartic)).real, newton)
    return float(lengths[np.polyval(quartic, lengths).argmin()])


def _new_units(
    sample: Sample, white: Floats, residual: Floats, insist: bool, most: int
) -> tuple[Floats, Floats]:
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
