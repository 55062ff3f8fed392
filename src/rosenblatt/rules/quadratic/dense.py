"""A form of any rank for a large table, without ever listing the products.

    minimise  Σ weightᵢ (tᵢ − zᵢᵀAzᵢ)² + λ‖A‖²

Conjugate gradients take two matrix products a step. Every λ shares one Krylov space, so a single
run without a penalty gives the error of them all on the rows held out.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh_tridiagonal

from rosenblatt.arrays import Floats, Integers
from rosenblatt.rules.quadratic.sample import EPSILON, Fit, Sample, blocks, moments

PENALTIES = np.append(np.logspace(4, -10, 57), 0)
MAX_TRIAL_STEPS = 60
MAX_STEPS = 1000


class Step(NamedTuple):
    """Where one step of conjugate gradients has led."""

    form: Floats
    objective: float
    values: Floats
    """The direction's value on each row."""
    steepness: float
    """The squared norm of the gradient from which the step set out."""
    length: float


def complete(sample: Sample, held: Integers, white: Floats, fit: Fit) -> Fit:
    """Add to `fit` a form for what it leaves, if that helps on the rows held out."""
    rest = sample._replace(t=sample.t - fit(sample.Z))
    penalty, share, trials = _best_penalty(rest, held, white)
    if 1 - share < max(0.002, 6 / np.count_nonzero(held)):  # Luck could gain as much.
        return fit._replace(steps=fit.steps + trials)
    tolerance, before = min(0.005 * white.size / len(held), 1e-4), np.inf
    for steps, step in enumerate(islice(descend(rest, white, penalty), MAX_STEPS), 1):  # noqa: B007
        if not EPSILON**2 < step.objective < (1 - tolerance) * before:
            break
        before = step.objective
    form = fit.form + white @ step.form @ white.T
    return Fit.of_form(form, share * fit.error, fit.steps + trials + steps)


def descend(sample: Sample, white: Floats, penalty: float) -> Iterator[Step]:
    """Conjugate gradients on the form of Z·white, from zero."""
    Z, r, weight = sample
    weight = weight / weight.sum()
    A, direction, before = np.zeros_like(white), np.zeros_like(white), np.inf
    while True:
        downhill = white.T @ moments(Z, weight * r) @ white - penalty * A
        downhill = (downhill + downhill.T) / 2
        if not (steepness := float(np.vdot(downhill, downhill))):
            return
        direction, before = downhill + steepness / before * direction, steepness
        form = white @ direction @ white.T
        q = np.concatenate([np.einsum("ji,ij->i", form @ Z[b].T, Z[b]) for b in blocks(*Z.shape)])
        length = steepness / (weight @ q**2 + penalty * np.vdot(direction, direction))
        A, r = A + length * direction, r - length * q
        yield Step(A, weight @ r**2 + penalty * np.vdot(A, A), q, steepness, length)


def _best_penalty(sample: Sample, held: Integers, white: Floats) -> tuple[float, float, int]:
    """The penalty, the share of the held rows' error that it leaves, and the steps taken."""
    t, weight = sample.t[held], sample.weight[held]
    penalty, shares = np.inf, [1.0]
    norms: list[float] = []
    lengths: list[float] = []
    gradients, last = [], np.zeros(len(t))
    for step in islice(descend(sample.without(held), white, 0), MAX_TRIAL_STEPS):
        norm, values = np.sqrt(step.steepness), step.values[held]
        gradients.append((values - (norm / norms[-1]) ** 2 * last if norms else values) / norm)
        norms, lengths, last = [*norms, norm], [*lengths, step.length], values
        # On the unit gradients, the Hessian is the tridiagonal matrix of Lanczos.
        inverse, ratio = 1 / np.array(lengths), np.divide(norms[1:], norms[:-1])
        diagonal = inverse + np.append(0, ratio**2 * inverse[:-1])
        e, E = eigh_tridiagonal(diagonal, -ratio * inverse[:-1])
        mixes = E @ (norms[0] * E[0, :, None] / (np.maximum(e, 1e-20)[:, None] + PENALTIES))
        errors = np.square(t - mixes.T @ np.array(gradients)) @ weight / (weight @ t**2 + 1e-100)
        if errors.min() < shares[-1]:
            penalty = float(PENALTIES[errors.argmin()])
        shares.append(min(errors.min(), shares[-1]))
        if shares[-1] < 1e-10:
            return 0.0, shares[-1], len(norms)
        if len(shares) > 2 and shares[-1] > 0.998 * shares[-3]:
            break
    return penalty, shares[-1], len(norms)
