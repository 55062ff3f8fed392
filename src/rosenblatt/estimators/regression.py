"""The regressors' base classes, and the checks on their input."""

from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np
from scipy import sparse
from sklearn.base import RegressorMixin
from sklearn.utils import check_array
from sklearn.utils.validation import column_or_1d

from rosenblatt.arrays import Floats, or_ones
from rosenblatt.estimators import inputs
from rosenblatt.estimators.base import Estimator
from rosenblatt.estimators.lazy import in_memory
from rosenblatt.model.expression import Constant, Formula
from rosenblatt.model.fields import Saved
from rosenblatt.model.ranges import Ranges


class Regressor(RegressorMixin, Estimator):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R²: the share of the variance of y that the predictions explain."""
        return super().score(*in_memory(X, y, sample_weight))


class DenseRegressor(Regressor):
    """A regressor on dense columns of numbers."""

    def _read_all(
        self, X: Any, y: Any, sample_weight: Any, most_columns: int
    ) -> tuple[Floats, Floats, Floats, inputs.Names]:
        """Check the data for `fit`. Returns X, y, the rows' weights and the columns' names."""
        X, y, sample_weight = in_memory(X, y, sample_weight)
        X, names = self._read_matrix(X)
        if X.shape[1] > most_columns:
            raise ValueError(f"X has {X.shape[1]:,} columns; the limit is {most_columns:,}.")
        if names is not None and len(set(names)) < len(names):
            Formula(tuple(names), Constant(0))  # It names the column that is there twice.
        check_finite(X)
        y = read_target(y, len(X))
        weight = or_ones(inputs.read_weights(sample_weight, len(X)), len(X))
        if not weight.any():
            raise ValueError("sample_weight is zero for every row.")
        return X, y, weight, names

    def _read_matrix(self, X: Any) -> tuple[Floats, inputs.Names]:
        X, names = inputs.read_matrix(X)
        if sparse.issparse(X):
            name = type(self).__name__
            raise ValueError(f"{name} does not take sparse X. Convert it with X.toarray().")
        if X.dtype == np.longdouble:  # Compiled code cannot read it.
            X = X.astype(np.float64)
        return X, names


class TableRegressor(DenseRegressor):
    """One for real tables, which warns of rows that are far from those that it learnt from."""

    _ranges: Annotated[Ranges, Saved(flat=True)]

    def _read_rows(self, X: Any) -> Floats:
        matrix = super()._read_rows(X)
        if not inputs.within_limits(matrix, self._ranges):
            check_finite(matrix)
            self._ranges.warn(matrix, self._column_names(), self._used())
        return matrix

    def _used(self) -> Iterable[int]:
        """The places of the columns that bear on the answers."""
        raise NotImplementedError


def read_sigma(sigma: Any, rows: int) -> Floats | None:
    if sigma is None:
        return None
    bars = np.asarray(sigma, dtype=np.float64)
    if bars.shape not in ((), (rows,)):
        raise ValueError(f"sigma has shape {bars.shape}, but X has {rows} rows.")
    if not ((bars > 0) & (bars < np.inf)).all():
        raise ValueError("sigma must be finite and above zero on every row.")
    return np.full(rows, bars)


def check_finite(X: Floats) -> None:
    if not np.isfinite(X).all():
        raise ValueError(f"X contains {'NaN' if np.isnan(X).any() else 'infinity'}.")


def read_target(y: Any, rows: int) -> Floats:
    if y is None:
        raise ValueError("A regressor requires y to be passed, but the target y is None.")
    if np.ma.is_masked(y):
        raise ValueError("y has masked values. Leave their rows out.")
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "fiub"):
        y = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
        y = column_or_1d(y, warn=True)
    if len(y) != rows:
        raise ValueError(f"X has {rows} rows, but y has {len(y)}.")
    target = np.asarray(y, dtype=np.float64)
    if not np.isfinite(target).all():
        raise ValueError("y contains NaN or infinity.")
    return target
