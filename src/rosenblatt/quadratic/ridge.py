"""Ridge regression on the columns and their products. The eigenvectors of A are the units.

    minimise  Σ weightᵢ (tᵢ − b − w·zᵢ − zᵢᵀAzᵢ)² + λ (‖w‖² / ρ + ‖A‖²)

λ is the one with the least leave-one-out error. For uncorrelated features Fₖ with the sums of
squares eₖ, the coefficients and the leverage of row i are

    cₖ(λ) = Fₖ·t / (eₖ + λ)        hᵢ(λ) = Σₖ Fᵢₖ² / (eₖ + λ)

Leaving row i out would make its residual rᵢ / (1 − hᵢ), so no fit need be repeated.
"""

from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import compiled_exactly
from rosenblatt.quadratic.polynomial import blocks
from rosenblatt.quadratic.sample import EPSILON, Estimate, Sample

# As shares of the largest eₖ: three to a decade where noise puts them, and then down to rounding.
_PENALTIES = 10 ** np.concatenate([np.arange(2, -5, -1 / 3), np.arange(-5, -15, -1)])
_ROUNDING = 1e-13  # A mean squared error that is no error.
_LINEAR_LEEWAY = 30.0  # ρ: slopes are held back far less than products.


class Features(NamedTuple):
    """Centred and uncorrelated, with the root of each row's weight multiplied into F and t."""

    rows: int
    squares: Floats  # eₖ, rising
    pull: Floats  # Fₖ·t
    # Of the rows that are left out one by one. The others are taken to have equal leverage.
    F: Floats
    t: Floats
    weight: Floats

    def least_error(self) -> float:
        """The mean squared error in training, with next to no penalty."""
        penalty = _PENALTIES[-1] * self.squares[-1]
        return max(1 - float(self.pull @ (self.pull / (self.squares + penalty))) / self.rows, 0)


class Penalty(NamedTuple):
    strength: float  # λ
    error: float  # The mean squared error on rows left out.
    losses: Floats  # The squared error of each row of `Features.F`, left out.
    freedom: float  # The number of features, each counted as far as λ leaves it free.


def best_penalty(features: Features) -> Penalty:
    """The best λ. Each array here has a column for each λ."""
    rows, e, pull, F, t, weight = features
    penalties = _PENALTIES * e[-1]
    gains = 1 / (e[:, None] + penalties)
    C, freedom = pull[:, None] * gains, e @ gains
    all_squares = rows - 2 * pull @ C + e @ C**2
    losses, errors = _leave_out(rows, t, weight, F @ C, np.square(F) @ gains, all_squares, freedom)
    best = int(errors.argmin())
    if errors[best] < _ROUNDING * rows:
        best = -1
    return Penalty(penalties[best], errors[best] / rows, losses[:, best], freedom[best])


@compiled_exactly
def _leave_out(
    rows: int, t: Floats, weight: Floats, fitted: Floats, leverages: Floats,
    all_squares: Floats, freedom: Floats,
) -> tuple[Floats, Floats]:  # fmt: skip
    """The loss of each row of t when it is left out, and the sum of the losses of all rows."""
    losses, count = np.empty(fitted.shape), len(freedom)
    errors, listed_squares, listed_leverage = np.zeros(count), np.zeros(count), np.zeros(count)
    for i in range(len(t)):
        intercepts = weight[i] / rows
        for k in range(count):
            residual, leverage = t[i] - fitted[i, k], leverages[i, k] + intercepts
            left_out = residual / max(1 - leverage, 1e-12)
            losses[i, k] = left_out * left_out
            errors[k] += losses[i, k]
            listed_squares[k] += residual * residual
            listed_leverage[k] += leverage
    others = rows - len(t)
    for k in range(count):
        if others:
            spare = max(1 - (1 + freedom[k] - listed_leverage[k]) / others, 1e-3)
            errors[k] += max(all_squares[k] - listed_squares[k], 0) / (spare * spare)
        # A fit that passes through every row has losses of rounding over rounding.
        if 1 + freedom[k] > 0.9999 * rows:
            errors[k] = np.inf
    return losses, errors


class Ridge(NamedTuple):
    estimate: Estimate
    losses: Floats
    """The squared error of each of the sample's `far` rows, when it is left out."""
    least_error: float
    """The mean squared error in training, with next to no penalty."""


def line(sample: Sample) -> Ridge:
    """The columns alone."""
    Z, t, weight = sample.Z[:, 1:], sample.t, sample.weight
    (rows, columns), far = Z.shape, sample.far
    e, E = _eigen(sample.gram[1:, 1:])
    root = np.sqrt(weight[far])
    pull, F = (weight * t) @ Z @ E, Z[far] @ E * root[:, None]
    features = Features(rows, e, pull, F, root * t[far], weight[far])

    penalty = best_penalty(features)
    slope = np.zeros(columns + 1)
    slope[1:] = E @ (pull / (e + penalty.strength))
    estimate = Estimate(slope, np.zeros((columns + 1, 0)), np.zeros(0), penalty.error)
    return Ridge(estimate, penalty.losses, features.least_error())


def on_terms(sample: Sample, terms: Integers) -> Ridge:
    """The terms are the sample's `linear_terms`, and then some products."""
    (rows, width), far, (i, j) = sample.Z.shape, sample.far, terms.T
    root = np.sqrt(sample.weight)
    t = root * sample.t

    def values(chosen: Integers | slice) -> Floats:
        """Shaped (terms, rows)."""
        columns = np.ascontiguousarray(sample.Z[chosen].T)
        products = (columns * root[chosen]).take(i, axis=0)
        products *= columns.take(j, axis=0)
        return products

    gram, pull = np.zeros((len(terms), len(terms))), np.zeros(len(terms))
    for block in blocks(rows, len(terms)):
        F = values(block)
        gram += F @ F.T
        pull += F @ t[block]
    F = F[:, far] if F.shape[1] == rows else values(far)
    means = gram[0] / rows
    gram -= gram[0] * means[:, None]

    # A term that is scaled up is penalised less. A product of two columns stands twice in A.
    scale = np.sqrt(np.where(i == 0, _LINEAR_LEEWAY, 1 + (i != j)))[1:, None]
    centred = F[1:] - means[1:, None] * root[far]
    if F.shape[1] == rows < len(terms) - 1:
        e, E = _eigen_by_rows(centred * scale)
    else:
        e, E = _eigen(gram[1:, 1:] * scale * scale.T)
    E *= scale
    features = Features(rows, e, pull[1:] @ E, centred.T @ E, t[far], sample.weight[far])
    penalty = best_penalty(features)
    c = np.zeros(len(terms))
    c[1:] = E @ (features.pull / (e + penalty.strength))

    form = np.zeros((width, width))
    form[i, j] = c / 2
    estimate = Estimate.of_form(form + form.T, penalty.error)
    units, products = len(estimate.v), slice(width, None)
    # Where products were left out, fewer units would bring them back.
    if units > 1 and len(terms) - width == units * (units + 1) // 2:
        estimate, c[products] = _fewest_units(
            estimate, terms[products], gram[products, products], penalty
        )
    estimate.slope[0] = -means @ c
    return Ridge(estimate, penalty.losses, features.least_error())


def _eigen(gram: Floats) -> tuple[Floats, Floats]:
    e, E = np.linalg.eigh(gram)
    return np.maximum(e, 0), E


def _eigen_by_rows(F: Floats) -> tuple[Floats, Floats]:
    """Those of F Fᵀ that are more than rounding, from the smaller Fᵀ F."""
    e, U = _eigen(F.T @ F)
    real = e > len(e) * EPSILON * e[-1]
    return e[real], F @ (U[:, real] / np.sqrt(e[real]))


def _fewest_units(
    estimate: Estimate, products: Integers, gram: Floats, penalty: Penalty
) -> tuple[Estimate, Floats]:
    """Drop the last units where together they explain no more than noise would (Mallows' Cp).

    Also returns the coefficients of the products that then remain.
    """
    (i, j), W, v = products.T, estimate.W, estimate.v
    # Row k is for the first k + 1 units.
    kept = ((W[i] * W[j] * v).T * (1 + (i != j))).cumsum(axis=0)
    lost = kept[-1] - kept
    added_error = np.einsum("ki,ki->k", lost @ gram, lost)
    share_free = penalty.freedom / (len(products) + len(W) - 1)
    saved_numbers = np.arange(len(v)).cumsum()[::-1] * share_free  # m units hold m (m + 1) / 2.
    units = int((added_error - 2 * max(penalty.error, 1e-20) * saved_numbers).argmin()) + 1
    return estimate._replace(W=W[:, :units], v=v[:units]), kept[units - 1]
