"""The square network for tables, y = b + w·x + Σ vₖ (wₖ·x)², by the rule that suits the table.

narrow or short            quadratic_ridge     every product, solved directly
few columns interact       quadratic_sparse    those products alone
wide, and of a low rank    quadratic_network   units grown by L-BFGS
wide, and of a high rank   quadratic_dense     conjugate gradients on the whole form
noiseless                  quadratic_law       the exact terms, refitted in the user's units
"""

import numpy as np

from rosenblatt.rules.quadratic_dense import complete
from rosenblatt.rules.quadratic_law import Laws
from rosenblatt.rules.quadratic_network import grow
from rosenblatt.rules.quadratic_polynomial import Polynomial
from rosenblatt.rules.quadratic_ridge import Ridge
from rosenblatt.rules.quadratic_sample import (
    Fit,
    Floats,
    Sample,
    distinct_rows,
    moments,
    standardise,
)
from rosenblatt.rules.quadratic_sparse import few_products, looks_sparse
from rosenblatt.rules.threads import one_thread

# The side of the direct rule's eigenproblem, which is the lesser of rows and products.
QUICK = 300
AFFORDABLE = 1300
# Errors from different rows are rough, so the network must beat the direct rule by this factor.
CLEARLY = 0.7


@one_thread()
def fit_quadratic(X: Floats, y: Floats, weight: Floats, key: int) -> tuple[Polynomial, Floats, int]:
    """The polynomial, each column's standard deviation, and the number of steps taken."""
    seen = int(np.count_nonzero(weight))
    rows, weight = distinct_rows(X, y, weight)
    sample, scale, gram = standardise(X, y, rows, weight)
    deviation = np.zeros(X.shape[1])
    deviation[scale.columns] = scale.spread * np.sqrt(gram.diagonal()[1:] / len(rows))
    fit, law = Fit.linear(np.zeros(len(gram)), 0.0), None
    if len(scale.columns) and sample.t.any():
        fit, law = _solve(sample, gram, Laws(X, y, rows, sample, scale, seen), key)
    return law or Polynomial.of_fit(fit, scale, X.shape[1]), deviation, fit.steps


def _solve(sample: Sample, gram: Floats, laws: Laws, key: int) -> tuple[Fit, Polynomial | None]:
    rows, width = sample.Z.shape
    terms = width * (width + 1) // 2
    ridge = Ridge(sample, gram)
    if ridge.least_error < laws.noiseless and (law := laws.linear()):
        return ridge.linear, law

    white, network = _whitening(gram, 0), None
    side, stretch = min(rows, terms), np.square(white[1:, 1:]).sum(axis=0)
    # Iterative rules are slow to learn from heavy tails, and learn noise from near-copies.
    awkward = ridge.heavy_tailed or stretch.max() > 3000 * stretch.min()
    long = terms > 120 and rows > 15 * terms
    wide = rows >= 2 * width and (side > AFFORDABLE if awkward else side > QUICK or long)
    if wide:
        network, fit = _iterate(sample, gram, white, ridge, _held(rows, key))
        low_rank = 0 < 4 * network.W.size < rows and fit.error > 0.97 * network.error
        affordable = side <= QUICK or (side <= AFFORDABLE and rows < 8 * terms)
        if low_rank and fit.error > laws.noiseless and looks_sparse(network):
            # To be compared with a leave-one-out error, an estimate must come from the same rows.
            error = sample.mean_square(sample.t - fit(sample.Z))
            error *= 1 + 2 * (network.W.size + width) / rows
            return few_products(sample, white, ridge, fit._replace(error=error)), None
        if low_rank or fit.error <= 1e-24 or not affordable:
            return _tidied(fit, sample, laws)

    direct = ridge.quadratic()
    if ridge.least_error < laws.noiseless and (law := laws.full()):
        return direct, law
    overfits = rows < terms or direct.error > 1.5 * ridge.training_error
    if rows >= 3 * width:
        direct = few_products(sample, white, ridge, direct)
        if not wide and overfits and width > 14 and rows >= 5 * width:
            fit = network = grow(sample, _held(rows, key), white, ridge.linear)
    better = network is not None and len(network.v) and fit.error < CLEARLY * direct.error
    return _tidied(fit if better else direct, sample, laws)


def _iterate(
    sample: Sample, gram: Floats, white: Floats, ridge: Ridge, held: np.ndarray
) -> tuple[Fit, Fit]:
    """The grown network, and the same with a form of any rank for what it leaves."""
    (rows, width), calm = sample.Z.shape, sample
    if ridge.heavy_tailed:
        reach = np.einsum("ij,ij->i", sample.Z[:, 1:], sample.Z[:, 1:])
        weight = sample.weight / (1 + reach / (2 * reach.mean())) ** 2
        calm = sample._replace(weight=weight / weight.mean())
        gram = moments(sample.Z, calm.weight)
        white = _whitening(gram, 0)
    fit = network = grow(calm, held, white, ridge.linear)
    if network.error > 1e-24:
        # With few noisy rows a term, the penalty should fall on directions of little variance.
        floor = min(width**2 / (2 * rows), 1) ** 2 * min(30 * network.error, 1)
        fit = complete(calm, held, _whitening(gram, floor), network)
    # The far rows had little say, so they must be no worse off for it.
    if calm is not sample and sample.mean_square(sample.t - fit(sample.Z)) > ridge.linear.error:
        return ridge.linear, ridge.linear
    return network, fit


def _held(rows: int, key: int) -> np.ndarray:
    """Which rows are held out: a fifth of a short table, a tenth of a long one."""
    count = max(min(rows // 5, 500), rows // 10)
    return np.random.default_rng(key).permutation(rows) < count


def _whitening(gram: Floats, floor: float) -> Floats:
    """The matrix that makes Z's columns uncorrelated, as if no variance were below `floor`."""
    variances, axes = np.linalg.eigh(gram[1:, 1:] / gram[0, 0])
    variances[variances < 1e-13 * variances[-1]] = variances[-1]  # Only rounding lies that way.
    white = np.eye(len(gram))
    white[1:, 1:] = axes / np.sqrt(variances + floor)
    return white


def _tidied(fit: Fit, sample: Sample, laws: Laws) -> tuple[Fit, Polynomial | None]:
    """If the fit is exact, its law; and in case that has too many terms, no unused columns."""
    if fit.error > laws.noiseless:
        return fit, None
    fit = fit._replace(error=sample.mean_square(sample.t - fit(sample.Z)))
    rounding = max(np.sqrt(fit.error), 1e-13)
    units = np.abs(fit.v) > rounding
    W, v = fit.W[:, units], fit.v[units]
    W = W * (np.abs(W * v).max(axis=1, keepdims=True, initial=0) > rounding)
    return fit._replace(slope=fit.slope * (np.abs(fit.slope) > rounding), W=W, v=v), laws.near(fit)
