"""Fit a quadratic by the methods that suit the table's shape, and keep the best."""

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.threads import one_thread
from rosenblatt.repeats import distinct_rows
from rosenblatt.rules.quadratic.dense import complete
from rosenblatt.rules.quadratic.law import Laws
from rosenblatt.rules.quadratic.network import grow
from rosenblatt.rules.quadratic.polynomial import Polynomial
from rosenblatt.rules.quadratic.ridge import Ridge
from rosenblatt.rules.quadratic.sample import Fit, Sample, moments, standardise, whitening
from rosenblatt.rules.quadratic.sparse import few_products, looks_sparse

# The ridge solves an eigenproblem whose side is the lesser of the rows and the products.
QUICK = 300
AFFORDABLE = 1300
# Errors measured on different rows compare only roughly, so to replace the ridge's fit a network
# must bring the error down to this share.
CLEARLY = 0.7


@one_thread()
def fit_quadratic(X: Floats, y: Floats, weight: Floats, key: int) -> tuple[Polynomial, Floats, int]:
    """The polynomial, each column's standard deviation, and the number of steps taken."""
    seen = int(np.count_nonzero(weight))
    # Where most rows are repeats, as with a few 0/1 columns, new rows will be repeats too.
    rows, weight = distinct_rows(X, y, weight, least_share=0.25)
    sample, scale, gram = standardise(X, y, rows, weight)
    deviation = np.zeros(X.shape[1])
    deviation[scale.columns] = scale.spread * np.sqrt(gram.diagonal()[1:] / len(rows))
    fit, law = Fit.linear(np.zeros(len(gram)), 0.0), None
    if len(scale.columns) and sample.t.any():
        fit, law = _best(sample, gram, Laws(X, y, rows, sample, scale, seen), key)
    return law or Polynomial.of_fit(fit, scale, X.shape[1]), deviation, fit.steps


def _best(sample: Sample, gram: Floats, laws: Laws, key: int) -> tuple[Fit, Polynomial | None]:
    """The best fit, and the exact law if there is one."""
    rows, width = sample.Z.shape
    terms = width * (width + 1) // 2
    ridge = Ridge(sample, gram)
    if ridge.least_error < laws.noiseless and (law := laws.linear()):
        return ridge.linear, law

    white, network = whitening(gram), None
    if _is_large(rows, terms, white, ridge):
        network, fit = _iterate(sample, gram, white, ridge, _held(rows, key))
        low_rank = 0 < 4 * network.W.size < rows and fit.error > 0.97 * network.error
        if low_rank and fit.error > laws.noiseless and looks_sparse(network):
            # To be compared with a leave-one-out error, an estimate must come from the same rows.
            error = sample.error_of(fit) * (1 + 2 * (network.W.size + width) / rows)
            return few_products(sample, white, ridge, fit._replace(error=error)), None
        side = min(rows, terms)
        worth_a_ridge = side <= QUICK or (side <= AFFORDABLE and rows < 8 * terms)
        if low_rank or fit.error <= 1e-24 or not worth_a_ridge:
            return _with_law(fit, sample, laws)

    direct = ridge.quadratic()
    if ridge.least_error < laws.noiseless and (law := laws.full()):
        return direct, law
    overfits = rows < terms or direct.error > 1.5 * ridge.training_error
    if rows >= 3 * width:
        direct = few_products(sample, white, ridge, direct, floor=ridge.least_error)
    # Rows that are too few for every product may be enough for a few units.
    if network is None and overfits and width > 14 and rows >= 5 * width:
        fit = network = grow(sample, _held(rows, key), white, ridge.linear)
    better = network is not None and len(network.v) and fit.error < CLEARLY * direct.error
    return _with_law(fit if better else direct, sample, laws)


def _is_large(rows: int, terms: int, white: Floats, ridge: Ridge) -> bool:
    """Whether to try the iterative methods before the ridge."""
    side, long = min(rows, terms), terms > 120 and rows > 15 * terms
    if rows < 2 * len(white) or not (side > QUICK or long):
        return False
    # They are slow to learn from heavy tails, and learn noise from nearly collinear columns.
    stretch = np.square(white[1:, 1:]).sum(axis=0)
    return side > AFFORDABLE or not (ridge.heavy_tailed or stretch.max() > 3000 * stretch.min())


def _iterate(
    sample: Sample, gram: Floats, white: Floats, ridge: Ridge, held: Integers
) -> tuple[Fit, Fit]:
    """The grown network, and the same with a form of any rank for what it leaves."""
    (rows, width), taught = sample.Z.shape, sample
    if ridge.heavy_tailed:  # Rows that lie far out get less weight.
        reach = np.einsum("ij,ij->i", sample.Z[:, 1:], sample.Z[:, 1:])
        weight = sample.weight / (1 + reach / (2 * reach.mean())) ** 2
        taught = sample._replace(weight=weight / weight.mean())
        gram = moments(sample.Z, taught.weight)
        white = whitening(gram)
    fit = network = grow(taught, held, white, ridge.linear)
    if network.error > 1e-24:
        # With few noisy rows a term, the penalty should fall on directions of little variance.
        floor = min(width**2 / (2 * rows), 1) ** 2 * min(30 * network.error, 1)
        fit = complete(taught, held, whitening(gram, floor), network)
    # With the far rows' weight restored, the fit must still beat a line.
    if ridge.heavy_tailed and sample.error_of(fit) > ridge.linear.error:
        return ridge.linear, ridge.linear
    return network, fit


def _held(rows: int, key: int) -> Integers:
    """Whether each row is held out: a fifth of a short table, a tenth of a long one."""
    count = max(min(rows // 5, 500), rows // 10)
    return np.random.default_rng(key).permutation(rows) < count


def _with_law(fit: Fit, sample: Sample, laws: Laws) -> tuple[Fit, Polynomial | None]:
    """The fit, and its law if it is exact.

    A law may have too many terms to refit, so an exact fit also loses what is only rounding.
    """
    if fit.error > laws.noiseless:
        return fit, None
    fit = fit._replace(error=sample.error_of(fit))
    rounding = max(np.sqrt(fit.error), 1e-13)
    units = np.abs(fit.v) > rounding
    W, v = fit.W[:, units], fit.v[units]
    W = W * (np.abs(W * v).max(axis=1, keepdims=True, initial=0) > rounding)
    return fit._replace(slope=fit.slope * (np.abs(fit.slope) > rounding), W=W, v=v), laws.near(fit)
