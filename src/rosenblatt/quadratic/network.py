"""Square units for a wide table, without ever listing the products.

    minimise  Σ shareᵢ (tᵢ − w·zᵢ − Σ vₖ (wₖ·zᵢ)²)²

A small change of the units adds Σ (wₖ·z)(bₖ·z), which is linear in the bₖ. So a Gauss–Newton step
solves for them by conjugate gradients, and keeps the largest units of the sum. With every axis in
place of the wₖ, the same solver fits a form of any rank in one step.

All this is in whitened coordinates, z = Z·white, where it converges in a few steps. Rows that lie
far out get a smaller share, or their squares would take over.

Units are added a few at a time, and rows that are held out say when to stop. They start as the
eigenvectors of Σ rᵢ·zᵢzᵢᵀ that stand out from the noise in the residual r. What no few units
explain is left to a form of any rank.
"""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import Booleans, Floats
from rosenblatt.quadratic.polynomial import blocks
from rosenblatt.quadratic.sample import EPSILON, Estimate, Sample, moments, whitening

_MOST_STEPS = 50  # Of Gauss–Newton, and of conjugate gradients in each of those.
_INNER_GAIN = 0.02  # An inner step must add this share to what the earlier ones gained.
_MOST_SETBACKS = 3  # Far from the answer a step may overshoot, and the next ones recover.
_MOST_FORM_STEPS = 1000
_PROGRESS = 0.998  # The held-out error must fall to this share for more to be worth having.
_EXACT = 1e-24  # A mean squared error that is rounding.
_SHORT = 100  # Rows a column. With fewer, a real unit may hide in the noise.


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
    for solution, left in islice(solutions, _MOST_STEPS):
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


class Split(NamedTuple):
    """The rows to learn from at last, and at first. The rest are `held` out, to be `tested`."""

    every: WhitenedRows
    taught: WhitenedRows
    held: Booleans
    tested: WhitenedRows

    @classmethod
    def of(cls, sample: Sample, key: int) -> "Split":
        """Hold out a fifth. They keep their own weights, so that their error is the user's."""
        Z, t, weight = sample.Z, sample.t, sample.weight
        held = np.random.default_rng(key).permutation(len(t)) < len(t) / 5
        distance = _squared_distances(sample)
        share = weight / (1 + distance / distance.mean()) ** 2
        white = whitening(moments(Z, share))
        return cls(
            WhitenedRows(Z, white, t, share / share.sum()),
            WhitenedRows(Z, white, t, ~held * share / share[~held].sum()),
            held,
            WhitenedRows(Z[held], white, t[held], weight[held] / weight[held].sum()),
        )

    def error(self, residual: Floats) -> float:
        """The mean square on the rows held out."""
        return float(self.tested.share @ residual[self.held] ** 2)


def _squared_distances(sample: Sample) -> Floats:
    """Mahalanobis's, plus 1. A column with two values has no tail, so it does not count."""
    Z, counts = sample.Z, ~sample.two_valued
    white = np.zeros((len(counts), counts.sum()))
    white[counts] = whitening(sample.gram[np.ix_(counts, counts)])
    return np.concatenate([np.square(Z[block] @ white).sum(axis=1) for block in blocks(*Z.shape)])


def fit_network(sample: Sample, line: Estimate, key: int, any_rank: bool) -> Estimate:
    """A few units, and perhaps a form of any rank for what they leave. Or else the line."""
    split = Split.of(sample, key)
    network = _grow(split, line)
    if any_rank and network.error > _EXACT:
        network = _complete(split, network)
    # The far rows had less say, so the residual does not yet average to 0.
    level = np.average(sample.t - network(sample.Z), weights=sample.weight)
    return network._replace(slope=np.append(network.slope[0] + level, network.slope[1:]))


def _grow(split: Split, line: Estimate) -> Estimate:
    """The network with the least error on the rows held out, or the line."""
    Z, white, t, _ = split.every
    width = Z.shape[1]
    # Beyond a third of the columns a whole form is quicker. And the rows must determine the units.
    most = min(width // 3, np.count_nonzero(~split.held) // width - 1)

    best = network = line._replace(slope=np.linalg.solve(white, line.slope))
    residual, steps = t - line(Z), 0
    least_error = split.error(residual)
    while len(network.v) < most and least_error > _EXACT:
        directions = _new_directions(split.taught, residual)[:, : most - len(network.v)]
        if not directions.size:
            break
        network, residual = train(split.taught, _with_units(network, directions))
        steps += network.steps
        shortest, error = _shortest(split.tested, network)
        if error >= _PROGRESS * least_error:
            break
        best, least_error = shortest, error
    if not len(best.v):
        return line._replace(steps=max(steps, 1))

    network, _ = train(split.every, best)
    W = white @ network.W
    lengths = np.linalg.norm(W, axis=0)
    v = network.v * lengths**2
    return Estimate(white @ network.slope, W / lengths, v, least_error, steps + network.steps)


def _complete(split: Split, network: Estimate) -> Estimate:
    """Add a form of any rank for what the network leaves, if that helps on the rows held out.

    Stopping early holds the form back, much as a ridge penalty would.
    """
    Z, white, t, share = split.every
    residual = t - network(Z)
    # The far rows are fitted last, so progress is judged with the same shares as in learning.
    held, is_noiseless = split.held, False
    losses, errors = [share[held] @ residual[held] ** 2], [split.error(residual)]
    for _, left in islice(whole_forms(split.taught, residual), _MOST_FORM_STEPS):
        losses.append(share[held] @ left[held] ** 2)
        errors.append(split.error(left))
        is_noiseless = losses[-1] < 1e-10 * losses[0]
        if is_noiseless or (len(losses) > 2 and min(losses[-2:]) > _PROGRESS * min(losses[:-2])):
            break
    trials = network.steps + len(errors) - 1
    if min(errors) >= _PROGRESS * errors[0]:
        return network._replace(steps=trials)

    steps, before = _MOST_FORM_STEPS if is_noiseless else int(np.argmin(errors)), np.inf
    for A, left in islice(whole_forms(split.every, residual), steps):
        form, loss, trials = A, share @ left**2, trials + 1
        if not EPSILON**2 < loss < 0.9999 * before:
            break
        before = loss
    error = network.error * min(errors) / errors[0]
    return Estimate.of_form(network.form + white @ form @ white.T, error)._replace(steps=trials)


def _new_directions(rows: WhitenedRows, residual: Floats) -> Floats:
    """Those in which the residual curves, the strongest first."""
    pull = rows.share * residual
    curvatures, directions = np.linalg.eigh(rows.moments(pull)[1:, 1:])
    sizes = np.abs(curvatures)
    # The eigenvalues of noise fill a semicircle, whose edge is under 3 times their median size.
    # Weak directions are seen better once the strong ones are out of the residual.
    count = int(np.sum(sizes > max(3 * np.median(sizes), sizes.max() / 4)))
    edge_of_noise = 2 * np.sqrt(len(sizes)) * np.linalg.norm(pull)
    if len(residual) < _SHORT * len(sizes):
        count = max(count, 1)
    elif np.median(sizes) > edge_of_noise:  # So wide a bulk is a form of high rank.
        count = 0
    return directions[:, np.argsort(-sizes)[:count]]


def _with_units(network: Estimate, directions: Floats) -> Estimate:
    """The same function, with more units that have no size yet."""
    axes, _ = np.linalg.qr(np.hstack([network.W[1:], directions]))
    W = np.vstack([np.zeros(axes.shape[1]), axes])
    return Estimate(network.slope, W, np.append(network.v, np.zeros(directions.shape[1])))


def _shortest(rows: WhitenedRows, network: Estimate) -> tuple[Estimate, float]:
    """The fewest of its first units that do as well as any number of them, and their error."""
    U, v = rows.along(np.column_stack([network.slope, network.W])), network.v
    # A unit that is dropped leaves its mean behind, which is vₖ.
    curves = v.sum() + np.cumsum(v[:, None] * (U[1:] ** 2 - 1), axis=0)
    errors = (rows.t - U[0] - curves) ** 2 @ rows.share
    units = int(np.argmax(errors <= errors.min() / _PROGRESS + 1e-22)) + 1
    return network._replace(W=network.W[:, :units], v=v[:units]), errors[units - 1]
