"""The gate in front of compiled code, which checks nothing itself.

scikit-learn's checks cost more than a small fit, so input that is plainly a matrix of numbers
passes at once. Anything else goes to them, for their conversions and their messages.
"""

from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass
from math import inf
from numbers import Integral, Real
from operator import itemgetter
from struct import Struct
from struct import error as StructError
from sys import float_info
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import assert_all_finite, check_array, check_random_state
from sklearn.utils.validation import validate_data

from rosenblatt.arrays import Floats
from rosenblatt.compiled.decorators import compiled_in_place
from rosenblatt.compiled.rows import Rows, Sparse, inspect
from rosenblatt.compiled.threads import in_threads
from rosenblatt.estimators.lazy import is_lazy
from rosenblatt.model.ranges import Ranges

Matrix: TypeAlias = Any  # A two-dimensional array of numbers, or canonical CSR.
Names: TypeAlias = NDArray[np.object_] | None

MAX_SIDE = 2**31 - 1
_BLOCK = 2**16  # Cells converted at a time, so that turning columns into rows stays in the cache.
Packer = tuple[int, Callable[[Any], tuple[Any, ...]], Callable[..., bytes]]  # count, values, pack
CANNOT_PACK = (KeyError, TypeError, OverflowError, StructError)


class Unnamed(np.ndarray):
    """Marks rows whose columns go by position, even for a model that knows column names."""


def read_matrix(X: Any) -> tuple[Matrix, Names]:
    """X as numbers, without a copy where possible, and its column names. NaN is not looked for."""
    if is_lazy(X):
        X = X.compute()
    given, names = X, None
    if hasattr(X, "columns"):
        columns = getattr(X.columns, "tolist", lambda: X.columns)()  # Quicker than iterating.
        if all(isinstance(name, str) for name in columns):
            names = np.array(columns, dtype=object)
        kinds = set(getattr(X, "dtypes", ()))
        if kinds and all(isinstance(kind, np.dtype) and kind.kind in "fiub" for kind in kinds):
            X = X.to_numpy(np.result_type(*kinds))
    plain = type(X) is np.ndarray or sparse.issparse(X)
    if not (plain and X.ndim == 2 and X.dtype.kind in "fiub" and 0 not in X.shape):
        refuse_masked(X)
        try:
            X = check_array(X, accept_sparse=True, ensure_all_finite=False, input_name="X")
            if X.dtype.kind not in "fiub":
                X = X.astype(np.float64)
        except ValueError:
            _refuse_words(given, names)
            raise
    if max(X.shape) > MAX_SIDE:
        raise ValueError(f"X has shape {X.shape}; the limit is {MAX_SIDE:,} rows or columns.")
    return (_canonical(X) if sparse.issparse(X) else X), names


def _refuse_words(table: Any, names: Names) -> None:
    """Name the column that holds words. scikit-learn names only the word."""
    if names is None:
        return
    for name in names:
        try:
            np.asarray(table[name]).astype(np.float64)
        except TypeError:  # A missing value, which is no word.
            continue
        except ValueError as error:
            raise ValueError(
                f"The column {name!r} must hold numbers: {error}. Code its values as numbers, "
                "or use TableModel, which takes categories."
            ) from None


def one_row(x: Any) -> Unnamed:
    """One row as a matrix. It has no column names, so none are asked of it."""
    refuse_masked(x)
    row = np.asarray(x)
    if row.ndim != 1:
        raise ValueError(f"x must be one row of numbers, but it has shape {row.shape}.")
    return row[None].view(Unnamed)


def refuse_masked(X: Any) -> None:
    if np.ma.is_masked(X):
        raise ValueError("X has masked values. Fill them or leave their rows out.")


def _canonical(X: Any) -> Any:
    """Sound CSR with sorted columns and no repeats. The caller's matrix is left as it is."""
    if X.format == "csc":
        _check_compressed(X, *X.shape[::-1])
    elif X.format != "csr":
        X = X.tocoo(copy=True)  # A new one has its indices checked.
    X = X.tocsr()
    rising, starts = _check_compressed(X, *X.shape), X.indptr
    if not rising:
        X = sparse.csr_array((X.data, X.indices, starts), X.shape, dtype=float_type(X), copy=True)
        X.sum_duplicates()
    return X


def _check_compressed(X: Any, lines: int, width: int) -> bool:
    """Refuse what SciPy's own loops would crash on. Say whether each line's indices rise."""
    starts, stored = X.indptr, min(len(X.indices), len(X.data))
    sound = len(starts) == lines + 1 and starts[0] == 0 and starts[-1] <= stored
    if not sound or (starts[1:] < starts[:-1]).any():
        raise ValueError("X is a malformed sparse matrix: its indptr does not fit its entries.")
    places = np.ascontiguousarray(X.indices[: starts[-1]])
    largest, rising = inspect(places.view(f"u{places.itemsize}"), starts.astype(np.uint64))
    if not 0 <= largest < width:
        raise ValueError(f"X is a malformed sparse matrix: an index is not in [0, {width}).")
    return rising


def float_type(*arrays: Any) -> type[np.floating[Any]]:
    """float32 if every array is, otherwise float64."""
    return np.float32 if all(array.dtype == np.float32 for array in arrays) else np.float64


def as_rows(X: Matrix, dtype: type[np.floating[Any]] | None = None) -> Rows:
    """A checked matrix as the rules take it. Nothing large is copied if it has that form."""
    dtype = dtype or float_type(X)
    if not isinstance(X, np.ndarray):
        stored = slice(X.indptr[-1])
        columns = np.ascontiguousarray(X.indices[stored], np.int32).view(np.uint32)
        values, shape = np.ascontiguousarray(X.data[stored], dtype), tuple(map(int, X.shape))
        return Sparse(values, columns, X.indptr.astype(np.uint64), shape)  # type: ignore[arg-type]
    if X.size < 8 * _BLOCK or (X.dtype == dtype and X.flags.c_contiguous):
        return np.ascontiguousarray(X, dtype)
    rows = np.empty(X.shape, dtype)
    # Each block has this many rows and columns.
    down = max(_BLOCK // X.shape[1], 256)
    across = _BLOCK // down + 1

    def convert(i: int) -> None:
        for j in range(0, X.shape[1], across):
            rows[i : i + down, j : j + across] = X[i : i + down, j : j + across]

    in_threads(convert, range(0, len(X), down))
    return rows


def check_columns(model: Any, original: Any, X: Matrix, names: Names) -> None:
    """Refuse columns other than those that the model learnt from."""
    known = getattr(model, "feature_names_in_", None)
    same = names is known or np.array_equal(names, known)  # type: ignore[arg-type]
    if not same and not isinstance(original, Unnamed):
        validate_data(model, original, reset=False, skip_check_array=True)
    if X.shape[1] != model.n_features_in_:
        raise ValueError(
            f"X has {X.shape[1]} features, but {type(model).__name__} is expecting "
            f"{model.n_features_in_} features as input."
        )


def keep_columns(model: Any, columns: int, names: Names) -> None:
    model.n_features_in_ = int(columns)
    if names is None:
        vars(model).pop("feature_names_in_", None)
    else:
        model.feature_names_in_ = names


def refuse_values(X: Matrix) -> NoReturn:
    """Name the cause, once a rule has met a number that is not finite."""
    assert_all_finite(X, input_name="X")
    raise ValueError("Floating-point overflow: the values in X or the weights are too large.")


def read_weights(sample_weight: Any, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weight = np.array(sample_weight, dtype=np.float64)
    if weight.ndim == 0:
        weight = np.full(rows, weight)
    if weight.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weight.shape}, but X has {rows} rows.")
    if not np.isfinite(weight).all():
        raise ValueError("sample_weight contains NaN or infinity.")
    if weight.min() < 0:
        raise ValueError("sample_weight contains negative values.")
    return weight


def random_key(random_state: Any) -> int:
    """The key of the counter-based generator, from any of scikit-learn's kinds of seed."""
    if isinstance(random_state, int | np.integer) and 0 <= random_state < 2**63:
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


def check_number(
    name: str, value: Any, low: float, high: float = np.inf, *, whole: bool = False,
    open_ends: bool = False, also: Collection[str | None] = (),
) -> None:  # fmt: skip
    """Refuse a parameter that is no finite number from `low` to `high`, and is not in `also`."""
    if isinstance(value, str | None) and value in also:
        return
    if isinstance(value, (int, Integral) if whole else (float, int, Real)):
        inside = low < value < high if open_ends else low <= value <= high  # type: ignore[operator]
        if inside and value != np.inf:
            return
    kind, (left, right) = "a whole number" if whole else "a number", "()" if open_ends else "[]"
    ends = f"{left}{low}, {high}{')' if high == np.inf else right}"
    raise ValueError(f"{name} must be {kind} in {ends}, not {value!r}.")


def check_flags(model: Any, *names: str) -> None:
    for name in names:
        if getattr(model, name) not in (True, False):
            raise ValueError(f"{name} must be True or False, not {getattr(model, name)!r}.")


def within_limits(X: Floats, ranges: Ranges) -> bool:
    """Whether every cell is a number within the limits. One quick pass shows the usual case."""
    if not X.shape[1:] == ranges.low.shape == ranges.high.shape:
        raise ValueError("The ranges do not fit the model's columns.")
    return X.dtype in (np.float64, np.float32) and _all_within(X, *ranges.limits)


@compiled_in_place
def _all_within(X: Floats, lower: Floats, upper: Floats) -> bool:
    within = True
    for i in range(X.shape[0]):
        for j in range(X.shape[1]):
            within &= (lower[j] < X[i, j]) & (X[i, j] < upper[j])
    return within


@dataclass
class NamedColumns:
    """The place of each name.

    A stream that began with dicts is `open`: a name that a row lacks is 0, and a new name is a new
    column. Columns that came from a table are all needed, since there 0 would be a wrong value.
    """

    names: tuple[Hashable, ...]
    open: bool

    def __post_init__(self) -> None:
        self.places = {name: j for j, name in enumerate(self.names)}

    def __reduce__(self) -> tuple[Any, ...]:
        return NamedColumns, (self.names, self.open)

    def packer(self, dtype: np.dtype[Any]) -> Packer:
        """For the usual dict x, which has just these names: `pack(*values(x))` is its row as bytes.

        Compiled code reads them as an array, which would take longer to make in Python.
        """
        count, first = len(self.names), self.names[0]
        # With a single name, itemgetter would not give a tuple.
        values = itemgetter(*self.names) if count > 1 else lambda x: (x[first],)
        return count, values, Struct(f"{count}{dtype.char}").pack

    def row(self, x: Mapping[Any, Any]) -> Floats:
        """The values of the known names. Others are passed over."""
        if not self.open and (missing := [name for name in self.names if name not in x]):
            raise ValueError(f"x lacks the column {missing[0]!r}.")
        row, places = np.zeros(len(self.names)), self.places
        for name, value in x.items():
            if name in places:
                if not hasattr(value, "__float__") or float_info.max < abs(value) < inf:
                    raise ValueError(
                        f"x[{name!r}] is {value!r:.40}, not a number that a float holds."
                    )
                row[places[name]] = value
        return row

    def including(self, x: Mapping[Any, Any]) -> "NamedColumns":
        """With the new names in x, sorted, so that the order within x makes no difference."""
        new = sorted((name for name, _ in x.items() if name not in self.places), key=str)
        if new and not self.open:
            raise ValueError(f"The model has no column {new[0]!r}.")
        return NamedColumns((*self.names, *new), self.open) if new else self
