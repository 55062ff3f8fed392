"""Square units for a wide table, without ever listing the products.

    minimise  Σ shareᵢ (tᵢ − w·zᵢ − Σ vₖ (wₖ·zᵢ)²)²

A small change of the units adds Σ (wₖ·z)(bₖ·z), which is linear in the bₖ. So a Gauss–Newton step
solves for them by conjugate gradients, and keeps the largest units of the sum. With every axis in
place of the wₖ, the same solver fits a form of any rank in one step.

All this is in whitened coordinates, z = Z·white, where it converges in a few steps.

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

_MOST_STEPS = 50  # Of Gauss–Newton.
_MOST_INNER_STEPS = 20  # Of conjugate gradients, in each of those.
_INNER_GAIN = 0.02  # An inner step must add this share to what the earlier ones gained.
_MOST_SETBACKS = 3  # Far from the answer a step may overshoot, and the next ones recover.
_MOST_UNITS = 40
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


def held_out(rows: int, key: int) -> Booleans:
    """A fifth of a short table, and a tenth of a long one."""
    count = max(min(rows // 5, 500), rows // 10)
    return np.random.default_rng(key).permutation(rows) < count


def grow_and_complete(
    sample: Sample, held: Booleans, white: Floats, line: Estimate
) -> tuple[Estimate, Estimate]:
    """A few units, and the same with a form of any rank for what they leave."""
    (rows, width), taught, gram = sample.Z.shape, sample, sample.gram
    if sample.has_heavy_tails:  # Rows that lie far out get less weight, or they would take over.
        distance = np.einsum("ij,ij->i", sample.Z[:, 1:], sample.Z[:, 1:])
        weight = sample.weight / (1 + distance / (2 * distance.mean())) ** 2
        taught = sample._replace(weight=weight / weight.mean())
        gram = moments(sample.Z, taught.weight)
        white = whitening(gram)
    whole = units = grow(taught, held, white, line)
    if units.error > _EXACT:
        # With few rows a term, and noise of over 3%, directions of little variance are learnt last.
        floor = min(width**2 / (2 * rows), 1) ** 2 * min(units.error / 0.03, 1)
        whole = _complete(taught, held, whitening(gram, floor), units)
    # With the far rows' weight restored, it must still beat the line.
    if taught is not sample and whole.error_on(sample) > line.error:
        return line, line
    return units, whole


def grow(sample: Sample, held: Booleans, white: Floats, line: Estimate) -> Estimate:
    """The network with the least error on the rows held out, or the line."""
    Z, t, weight = sample.Z, sample.t, sample.weight
    rows, width = Z.shape
    taught = _rows(Z, white, t, np.where(held, 0, weight))
    tested = _rows(Z[held], white, t[held], weight[held])
    # Beyond a third of the columns a whole form is quicker. And the rows must determine the units.
    most = min(_MOST_UNITS, max(width // 3, 3), np.count_nonzero(~held) // width - 1)
    is_short = rows < _SHORT * width
    tries = 2 if is_short else 1

    best = network = line._replace(slope=np.linalg.solve(white, line.slope))
    residual, steps, failures = t - line(Z), 0, 0
    least_error = tested.share @ residual[held] ** 2
    while len(network.v) < most and failures < tries and least_error > _EXACT:
        directions = _new_directions(taught, residual, insist=is_short)[:, : most - len(network.v)]
        if not directions.size:
            break
        network, residual = train(taught, _with_units(network, directions))
        steps += network.steps
        shortest, error = _shortest(tested, network)
        if error < _PROGRESS * least_error:
            best, least_error, failures = shortest, error, 0
        else:
            failures += 1
    if not len(best.v):
        return line._replace(error=least_error, steps=max(steps, 1))

    network, _ = train(_rows(Z, white, t, weight), best)
    W = white @ network.W
    lengths = np.linalg.norm(W, axis=0)
    v = network.v * lengths**2
    return Estimate(white @ network.slope, W / lengths, v, least_error, steps + network.steps)


def _complete(sample: Sample, held: Booleans, white: Floats, network: Estimate) -> Estimate:
    """Add a form of any rank for what the network leaves, if that helps on the rows held out.

    Stopping early holds the form back, much as a ridge penalty would.
    """
    Z, t, weight = sample.Z, sample.t, sample.weight
    residual, taught = t - network(Z), _rows(Z, white, t, np.where(held, 0, weight))
    errors = [weight[held] @ residual[held] ** 2]
    is_noiseless = False
    for _, left in islice(whole_forms(taught, residual), _MOST_FORM_STEPS):
        errors.append(weight[held] @ left[held] ** 2)
        is_noiseless = errors[-1] < 1e-10 * errors[0]
        if is_noiseless or (len(errors) > 2 and min(errors[-2:]) > _PROGRESS * min(errors[:-2])):
            break
    steps, share_left = int(np.argmin(errors)), min(errors) / errors[0]
    trials = network.steps + len(errors) - 1
    luck = 6 / np.count_nonzero(held)  # A useless form gains this much about one time in seventy.
    if share_left > min(_PROGRESS, 1 - luck):
        return network._replace(steps=trials)

    every_row, before = _rows(Z, white, t, weight), np.inf
    for A, left in islice(
        whole_forms(every_row, residual), _MOST_FORM_STEPS if is_noiseless else steps
    ):
        form, loss, trials = A, every_row.share @ left**2, trials + 1
        if not EPSILON**2 < loss < 0.9999 * before:
            break
        before = loss
    estimate = Estimate.of_form(network.form + white @ form @ white.T, share_left * network.error)
    estimate.slope[0] += every_row.share @ (t - estimate(Z))
    return estimate._replace(steps=trials)


def _rows(Z: Floats, white: Floats, t: Floats, weight: Floats) -> WhitenedRows:
    return WhitenedRows(Z, white, t, weight / weight.sum())


def _new_directions(rows: WhitenedRows, residual: Floats, insist: bool) -> Floats:
    """Those in which the residual curves, the strongest first. At least one if we `insist`."""
    pull = rows.share * residual
    curvatures, directions = np.linalg.eigh(rows.moments(pull)[1:, 1:])
    sizes = np.abs(curvatures)
    # The eigenvalues of noise fill a semicircle, whose edge is 2.5 times their median size.
    edge = 2.5 * np.median(sizes)
    # Weak directions are seen better once the strong ones are out of the residual.
    count = int(np.sum(sizes > max(1.15 * edge, sizes.max() / 4)))
    edge_of_noise = 2 * np.sqrt(len(sizes)) * np.linalg.norm(pull)
    if insist:
        count = max(count, 1)
    elif edge > 2.5 * edge_of_noise:  # So wide a bulk is a form of high rank.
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
