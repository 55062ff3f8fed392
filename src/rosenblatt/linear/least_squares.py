"""The linear fit that a curved formula has to beat."""

from typing import Annotated, Any, Self

import numpy as np
from scipy import linalg, sparse
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import check_is_fitted

from rosenblatt.arrays import Booleans, Floats
from rosenblatt.estimators import inputs
from rosenblatt.estimators.lazy import in_memory
from rosenblatt.estimators.regression import Regressor, read_sigma, read_target
from rosenblatt.model.expression import Formula
from rosenblatt.model.fields import Saved
from rosenblatt.model.functions import Weights

_MOST_FOR_GRAM = 1_000  # Columns. With more, iterating is quicker than the normal equations.
_DEPENDENT = 1e-11  # The share of a column's variance that the others may leave unexplained.
_ROUNDING = 1e-12
_PENALTIES = np.logspace(-6, 2, 33)  # For each row.
_WIDE_PENALTIES = 0.3, 3.0, 30.0, 1e3
# A penalty must cut the estimated error by this share to be worth its bias.
_WORTH_SHRINKING = 0.05
_STRAY = 0.5  # Rows' worth of evidence. A value that is in one row has about 1.
_DOUBT = (1 - _WORTH_SHRINKING) / (1 + _WORTH_SHRINKING)  # Turns that gain into an allowed loss.


class LeastSquares(Regressor):
    """y = w·x + b by least squares, with a ridge penalty only where the rows are too few for that.

    X may be sparse, and needs no scaling. Generalised cross-validation picks the penalty, which
    bears most on rare 0/1 columns.

    Attributes
    ----------
    coef_ : array of shape (inputs,), with 0 for a measurement that the others determine
    intercept_ : float
    formula_ : Formula

    Examples
    --------
    >>> X = [[1, 5, 0], [2, 3, 1], [3, 9, 0], [4, 1, 1], [7, 2, 1], [8, 8, 0]]
    >>> print(LeastSquares().fit(X, [2 * a - b + 1 for a, b, _ in X]).formula_)
    2*x0 - x1 + 1
    """

    _takes_sparse = True
    coef_: Annotated[Floats, Saved("weights", shape=["columns"])]
    intercept_: Annotated[float, Saved()]

    def fit(self, X: Any, y: Any, sigma: Any = None) -> Self:
        """Learn from X, of shape (rows, inputs), and y and its error bars, of shape (rows,)."""
        X, y, _ = in_memory(X, y, None)
        X, names = self._read_matrix(X)
        y = read_target(y, X.shape[0])
        is_flag, weight = _flags(X), None
        if (bars := read_sigma(sigma, len(y))) is not None:
            weight = (bars.min() / bars) ** 2
            weight /= weight.mean()
        Z, scale = _standardised(X, is_flag)
        size = np.abs(y).max() or 1.0
        level = np.average(y, weights=weight)
        target = (y - level) / size
        if X.shape[1] <= _MOST_FOR_GRAM:
            w = _solve(Z, target, is_flag, weight)
        else:
            w = _solve_wide(Z, target, weight)
        w[np.abs(w) < _ROUNDING * np.std(y / size) + np.finfo(float).eps] = 0.0
        inputs.keep_columns(self, X.shape[1], names)
        self.coef_ = np.array([_tidied(c, abs(c)) for c in w * size / scale])
        parts = _mean(_weighted(X, weight)) * self.coef_
        self.intercept_ = _tidied(level - parts.sum(), np.abs(parts).sum())
        return self

    def predict(self, X: Any) -> Floats:
        return self._read_rows(X) @ self._checked_coef() + float(self.intercept_)

    @property
    def formula_(self) -> Formula:
        names = self._column_names()
        return Formula(names, self.expressions(names)[0])

    @property
    def function_(self) -> Weights:
        check_is_fitted(self)
        return Weights(self._checked_coef(), float(self.intercept_))

    def _checked_coef(self) -> Floats:
        """It may have been set by hand."""
        coef = np.asarray(self.coef_, float)
        if coef.shape != (self.n_features_in_,):
            raise ValueError(f"coef_ has shape {coef.shape}, but needs ({self.n_features_in_},).")
        return coef

    def _read_matrix(self, X: Any) -> tuple[inputs.Matrix, inputs.Names]:
        X, names = inputs.read_matrix(X)
        X = (sparse.csr_array(X) if sparse.issparse(X) else X).astype(float, copy=False)
        assert_all_finite(X, input_name="X")
        return X, names


def _tidied(number: float, size: float) -> float:
    """Turn 2.0000000000000004 into 2, for a number that was computed from ones of this size."""
    plain = (0.0, float(f"{number:.6g}"))
    return next((x for x in plain if abs(x - number) <= _ROUNDING * size), float(number))


def _mean(X: Any) -> Floats:
    return np.asarray(X.mean(axis=0)).ravel()


def _weighted(rows: Any, weight: Floats | None) -> Any:
    """Each row times its weight. The weights have a mean of 1."""
    return rows if weight is None else sparse.diags_array(weight) @ rows


def _flags(X: Any) -> Booleans:
    """Find the 0/1 columns. Their gaps may have been filled with one share in between."""
    if sparse.issparse(X):
        return np.asarray((X != 0).sum(axis=0) == (X == 1).sum(axis=0)).ravel()
    between = np.where((X == 0) | (X == 1), np.nan, X)
    low, high = np.fmin.reduce(between), np.fmax.reduce(between)
    return np.isnan(low) | ((low == high) & (low > 0) & (high < 1))


def _standardised(X: Any, is_flag: Booleans) -> tuple[Any, Floats]:
    """Centre and scale the measurements. 0/1 columns stay, so a penalty bears most on rare ones."""
    n, p = X.shape
    numbers = X[:, ~is_flag].toarray() if sparse.issparse(X) else X[:, ~is_flag]
    varies = np.ptp(numbers, axis=0) > 0
    numbers -= numbers.mean(axis=0)
    deviation = np.sqrt(np.einsum("ij,ij->j", numbers, numbers) / n)
    if not (np.isfinite(deviation) & (deviation > 0))[varies].all():
        raise ValueError("The squares of a column of X would overflow or vanish. Rescale it.")
    scale = np.ones(p)
    scale[~is_flag] = np.where(varies, deviation, np.inf)
    numbers /= scale[~is_flag]
    if sparse.issparse(X):
        joined = sparse.hstack([sparse.csr_array(numbers), X[:, is_flag]], format="csr")
        return joined[:, np.argsort(np.argsort(is_flag, kind="stable"))], scale
    Z = X.copy()
    Z[:, ~is_flag] = numbers
    return Z, scale


def _solve(Z: Any, y: Floats, is_flag: Booleans, weight: Floats | None) -> Floats:
    """Solve the normal equations, with the penalty that generalised cross-validation picks."""
    weighted = _weighted(Z, weight)
    n, mean = len(y), _mean(weighted)
    gram = Z.T @ weighted
    gram = (gram.toarray() if sparse.issparse(gram) else gram) - n * np.outer(mean, mean)
    values, vectors = linalg.eigh(gram)
    real = values > _DEPENDENT * n
    values, vectors = values[real], vectors[:, real]
    along = vectors.T @ (weighted.T @ y)
    # For each penalty: the share of each direction that is fitted, the squared error that is
    # left, the degrees of freedom, and from those the error to expect on new rows.
    penalties = np.append(0.0, n * _PENALTIES)
    taken = values / (values + penalties[:, None])
    left = np.maximum(y @ _weighted(y, weight) - (taken * (2 - taken)) @ (along**2 / values), 0.0)
    freedom = n - 1 - taken.sum(axis=1)
    errors = np.where(freedom >= 1, left / np.maximum(freedom, 1) ** 2, np.inf)

    # Where one category lies within another, as postcodes do in towns, any amount can move from a
    # town to its postcodes. Then no row settles the weights, or only a stray one does.
    rows_behind, shifts = np.linalg.eigh(gram[np.ix_(is_flag, is_flag)])
    unsettled = rows_behind <= _DEPENDENT * n
    if (rows_behind[~unsettled] < _STRAY).any():
        # The estimated error misses that harm, so a penalty is taken unless it clearly costs.
        errors[1:] = np.where(penalties[1:] < _STRAY, np.inf, errors[1:] * _DOUBT)
    if errors.min() < (1 - _WORTH_SHRINKING) * errors[0] or not real.any():
        return vectors @ (along / (values + penalties[errors.argmin()]))

    # Pivoting leaves out the columns that the others determine.
    factor, order, rank, _ = linalg.lapack.dpstrf(gram, tol=_DEPENDENT * n)
    chosen, w = order[:rank] - 1, np.zeros(len(gram))
    for _ in range(3):  # Solving again for what is left wins back the digits that squaring lost.
        residual = y - Z @ w
        pull = weighted.T @ (residual - np.average(residual, weights=weight))
        w[chosen] += linalg.cho_solve((factor[:rank, :rank], False), pull[chosen])
    # Of the weights that give the same answers, the smallest still hold for a new postcode.
    w[is_flag] -= shifts[:, unsettled] @ (w[is_flag] @ shifts[:, unsettled])
    return w


def _solve_wide(Z: Any, y: Floats, weight: Floats | None) -> Floats:
    """Iterate, as for thousands of words, with the penalty that does best on every fifth row."""
    from sklearn.linear_model import Ridge  # Slow to import.

    def ridge(rows: Any, penalty: float) -> Any:
        own = None if weight is None else weight[rows]
        return Ridge(penalty, solver="lsqr").fit(Z[rows], y[rows], own)

    held = np.arange(len(y)) % 5 == 1

    def error(penalty: float) -> float:
        return float(np.sum((ridge(~held, penalty).predict(Z[held]) - y[held]) ** 2))

    penalty = min(_WIDE_PENALTIES, key=error) if held.any() else 1.0
    return ridge(slice(None), penalty).coef_
