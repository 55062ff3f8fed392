"""How large a network a wide table gets. Rows that are held out say when to stop.

Units are added a few at a time. They start as the eigenvectors of Σ rᵢ·zᵢzᵢᵀ that stand out from
the noise in the residual r. What no few units explain is left to a form of any rank.
"""

from itertools import islice

import numpy as np

from rosenblatt.arrays import Booleans, Floats
from rosenblatt.quadratic.network import WhitenedRows, train, whole_forms
from rosenblatt.quadratic.sample import EPSILON, Estimate, Sample, moments, whitening

_MOST_UNITS = 40
_MOST_STEPS = 1000
_PROGRESS = 0.998  # The held-out error must fall to this share for more to be worth having.
_EXACT = 1e-24  # A mean squared error that is rounding.
_SHORT = 100  # Rows a column. With fewer, a real unit may hide in the noise.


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
    for _, left in islice(whole_forms(taught, residual), _MOST_STEPS):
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
    for A, left in islice(whole_forms(every_row, residual), _MOST_STEPS if is_noiseless else steps):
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
