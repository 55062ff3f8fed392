"""What the linear classifiers share: `coef_` and `intercept_`, and learning as rows arrive."""

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from numpy import ascontiguousarray, ndarray
from numpy.ma import MaskedArray
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from rosenblatt.arrays import Floats, read_only
from rosenblatt.compiled.decorators import machine_code
from rosenblatt.compiled.rows import Row
from rosenblatt.compiled.scores import forward_one
from rosenblatt.estimators import inputs
from rosenblatt.estimators.inputs import CANNOT_PACK, NamedColumns
from rosenblatt.estimators.labels import (
    Batch,
    Classes,
    Classifier,
    check_learnable,
    check_size,
    merge_classes,
    read_labels,
    score_count,
)
from rosenblatt.estimators.lazy import in_memory
from rosenblatt.linear.scores import Scores
from rosenblatt.model.fields import Saved
from rosenblatt.model.functions import Weights

# Learns a row and its class's place. False, and no change, if they need the care that a batch gets.
Step = Callable[[Row, int], bool]
# A shortcut holds a compiled function of a row, the form that the row must be given in, and the
# classes. That form is a type of number for an array, and a `Packer` for a dict.
Chooser = tuple[Callable[[Row], int], Any, list[Any]]
Stepper = tuple[Step, Any, dict[Any, int]]
_NO_SHORTCUTS = dict.fromkeys(["_predicts", "_predicts_dict", "_learns", "_learns_dict"])
# Shortcuts hold these as lists, which would miss an edit in place. So they can only be replaced.
_LISTED = {"classes_", "feature_names_in_"}


class LinearClassifier(Classifier):
    """Scores s = coef_ · x + intercept_."""

    _takes_sparse = True
    # These two may be sparse, or of any type if set by hand. `_weights` checks them.
    coef_: Annotated[Any, Saved("weights")]
    intercept_: Annotated[Any, Saved()]
    n_iter_: Annotated[int, Saved("passes")]
    # The weight of the rows seen in each class.
    _class_counts: Annotated[Floats, Saved("class_totals", shape=["classes"])]
    # Whether a stream was told its classes, and so refuses other labels.
    _classes_closed: Annotated[bool, Saved()]

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class of each row."""
        chosen = self._forward(X, Scores.classes)
        return self.classes_.take(chosen, mode="clip")  # A stream may know only one class.

    @property
    def function_(self) -> Weights:
        """A copy of `coef_` and `intercept_` as they are now."""
        check_is_fitted(self)
        return Weights(*self._weights())

    def sparsify(self) -> Self:
        """Hold `coef_` as a sparse matrix, which is smaller after an L1 penalty."""
        check_is_fitted(self)
        self.coef_ = sparse.csr_matrix(self.coef_)
        return self

    def densify(self) -> Self:
        """Hold `coef_` as an array again."""
        check_is_fitted(self)
        self.coef_ = self._weights()[0]
        return self

    def _scores(self, X: Any, then: Callable[[Floats], Any] = np.asarray) -> Any:
        return self._forward(X, lambda scores: scores.matrix(then))

    def _forward(self, original: Any, read: Callable[[Scores], Any]) -> Any:
        X, (W, b) = self._read_rows(original), self._weights()
        try:
            return read(Scores(X, W, b))
        except FloatingPointError:
            if not (np.isfinite(W).all() and np.isfinite(b).all()):
                raise ValueError("coef_ or intercept_ contains NaN or infinity.") from None
            inputs.refuse_values(X)

    def _weights(self) -> tuple[Floats, Floats]:
        """`coef_` and `intercept_` as compiled code can take them, even if set by hand."""
        given: Any = self.coef_
        W = given.toarray() if sparse.issparse(given) else np.asarray(given)
        b = np.ascontiguousarray(self.intercept_, np.float64)
        if W.dtype.char not in "df" or not W.flags.forc or not W.dtype.isnative:
            W = np.ascontiguousarray(W, np.float64)
        shape = (score_count(len(self.classes_)), self.n_features_in_)
        if W.shape != shape or b.shape != shape[:1]:
            raise ValueError(
                f"coef_ and intercept_ have shapes {W.shape} and {b.shape}, but "
                f"the classes and columns need {shape} and {shape[:1]}."
            )
        return W, b

    def _after_loading(self) -> None:
        self._check_state()

    def _check_state(self) -> None:
        self._weights()
        if self._class_counts.shape != self.classes_.shape:
            raise ValueError("The counts of rows do not fit the classes.")

    def _read_all(self, X: Any, y: Any, sample_weight: Any) -> Batch:
        """Check the data for `fit`."""
        batch = Batch.read(X, y, sample_weight)
        check_learnable(batch.classes, batch.weight is None or bool(batch.weight.any()))
        return batch

    def _keep(
        self, columns: int, names: inputs.Names, classes: Classes, closed: bool,
        W: Floats, b: Floats,
    ) -> None:  # fmt: skip
        inputs.keep_columns(self, columns, names)
        self.classes_, self._classes_closed = classes, closed
        self.coef_, self.intercept_ = W, b

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")


class StreamingClassifier(LinearClassifier):
    """A single row takes a shortcut into compiled code.

    Anything unusual goes as a batch of one row, which converts it or names what is wrong with it.
    """

    _predicts: Chooser | None = None
    _predicts_dict: Chooser | None = None
    _learns: Stepper | None = None
    _learns_dict: Stepper | None = None
    _columns: NamedColumns | None = None

    def predict_one(self, x: Any) -> Any:
        """The class of one row, or None before anything has been learnt.

        The row is an array, a list, or a dict of named numbers.
        """
        if type(x) is dict and (
            shortcut := self._predicts_dict or self._predict_shortcut(dicts=True)
        ):
            choose, (count, values, pack), classes = shortcut
            try:
                if len(x) == count and (chosen := choose(pack(*values(x)))) >= 0:
                    return classes[chosen]
            except CANNOT_PACK:
                pass
        shortcut = self._predicts or self._predict_shortcut(dicts=False)
        if shortcut is None:
            return None
        if type(x) is not ndarray and hasattr(x, "keys"):
            x = self._by_name(x)
        elif type(x) is MaskedArray:
            inputs.refuse_masked(x)
        choose, dtype, classes = shortcut
        try:
            row = ascontiguousarray(x, dtype)
        except (TypeError, ValueError):
            pass
        else:
            if row.ndim == 1 and (chosen := choose(row)) >= 0:
                return classes[chosen]
        return classes[self._forward(self._as_batch(x), Scores.classes)[0]]

    def learn_one(self, x: Any, y: Any) -> Self:
        """Learn from one row and its label, as `partial_fit` would, in about a microsecond."""
        if type(x) is dict and (shortcut := self._learns_dict or self._learn_shortcut(dicts=True)):
            step, (count, values, pack), places = shortcut
            try:
                if len(x) == count and step(pack(*values(x)), places[y]):
                    return self
            except CANNOT_PACK:  # Or the label is new.
                pass
        if type(x) is not ndarray and hasattr(x, "keys"):
            return self._learn_named(x, y)
        if type(x) is MaskedArray:
            inputs.refuse_masked(x)
        if shortcut := self._learns or self._learn_shortcut(dicts=False):
            step, dtype, places = shortcut
            try:
                row, place = ascontiguousarray(x, dtype), places[y]
            except (KeyError, TypeError, ValueError):
                pass
            else:
                if row.ndim == 1 and step(row, place):
                    return self
        self._check_params()
        self._learn(self._read_more(self._as_batch(x), [y], None, None))
        return self

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Make one pass over more rows.

        A label not seen before becomes a new class, unless `classes` has been given.
        """
        if sample_weight is None and self._is_one_row(X, y, classes):
            return self.learn_one(np.asarray(X)[0], np.asarray(y).item())
        self._check_params()
        self._learn(self._read_more(X, y, classes, sample_weight))
        return self

    def _check_params(self) -> None:
        raise NotImplementedError

    def _learn(self, batch: Batch) -> None:
        raise NotImplementedError

    def _stepper(self, like: Row) -> Step | None:
        """A function that learns rows `like` this one in place, if the settings allow one."""
        raise NotImplementedError

    def _widen(self, columns: int) -> None:
        """Add columns that have been 0 so far. Earlier arrays stay as they are."""
        raise NotImplementedError

    def _row_form(self, dicts: bool) -> tuple[Row, Any] | None:
        """A row like those that a shortcut will get, and the form to give them in."""
        if dicts and self._columns:
            return b"", self._columns.packer(self._weights()[0].dtype)
        if not dicts and self.__sklearn_is_fitted__():
            dtype = self._weights()[0].dtype
            return np.empty(0, dtype), dtype
        return None

    def _predict_shortcut(self, dicts: bool) -> Chooser | None:
        if not (found := self._row_form(dicts)):
            return None
        (like, form), (W, b) = found, self._weights()
        held = W, b, np.empty(len(W), W.dtype)
        choose = partial(machine_code(forward_one, *held, like), *held)
        # Python's own values are quicker to use than NumPy's, but a date would become a number.
        labels = list(self.classes_) if self.classes_.dtype.kind in "mM" else self.classes_.tolist()
        if len(labels) == 1:  # A score of either sign gets the only class that is known.
            labels *= 2
        shortcut = choose, form, labels
        if W is self.coef_ and b is self.intercept_:  # A copy would miss an edit to its original.
            setattr(self, "_predicts_dict" if dicts else "_predicts", shortcut)
        return shortcut

    def _learn_shortcut(self, dicts: bool) -> Stepper | None:
        if not (found := self._row_form(dicts)):
            return None
        like, form = found
        self._check_params()
        self._check_state()
        in_place = all(array.flags.writeable for array in (*self._weights(), self._class_counts))
        if not in_place or (step := self._stepper(like)) is None:
            return None
        shortcut = step, form, {label: k for k, label in enumerate(self.classes_.tolist())}
        setattr(self, "_learns_dict" if dicts else "_learns", shortcut)
        return shortcut

    def __setattr__(self, name: str, value: Any) -> None:
        """The shortcuts for single rows hold weights and settings, so any change ends them."""
        if name in _LISTED and value is not vars(self).get(name):
            value = read_only(np.array(value))
            if name == "feature_names_in_" and self._columns:
                self._columns = NamedColumns(tuple(value), self._columns.open)
        object.__setattr__(self, name, value)
        has_shortcuts = self._predicts or self._predicts_dict or self._learns or self._learns_dict
        if has_shortcuts and name not in _NO_SHORTCUTS:
            self.__dict__.update(_NO_SHORTCUTS)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__().items()
        return {name: value for name, value in state if name not in _NO_SHORTCUTS}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for name in _LISTED & state.keys():
            read_only(state[name])

    @property
    def _dict_keys(self) -> Annotated[list[Any] | None, Saved()]:
        return list(self._columns.names) if self._columns and self._columns.open else None

    @_dict_keys.setter
    def _dict_keys(self, names: list[Any] | None) -> None:
        if names is not None:
            if len(names) != self.n_features_in_:
                raise ValueError("the columns and their names disagree")
            self._columns = NamedColumns(tuple(names), open=True)

    def _is_one_row(self, X: Any, y: Any, classes: Any) -> bool:
        """Whether a batch is one plain row of a known class, which `learn_one` takes faster."""
        single = (type(X) is list or (type(X) is ndarray and X.ndim == 2)) and len(X) == 1
        if not single or not (shortcut := self._learns or self._learn_shortcut(dicts=False)):
            return False
        rows, labels = np.asarray(X), np.asarray(y)
        plain = rows.ndim == 2 and rows.dtype.kind in "fiub" and labels.shape == (1,)
        same = classes is None or (self._classes_closed and np.array_equal(classes, self.classes_))
        unnamed = not hasattr(self, "feature_names_in_")
        _, _, class_places = shortcut
        known = plain and isinstance(labels.item(), Hashable) and labels.item() in class_places
        return known and same and unnamed

    def _by_name(self, x: Any) -> Any:
        """The row's values in the model's order. A pandas row may go by position."""
        columns = self._named_columns(x)
        return columns.row(x) if columns else x

    def _named_columns(self, x: Any) -> NamedColumns | None:
        if self._columns is None and hasattr(self, "feature_names_in_"):
            self._columns = NamedColumns(tuple(self.feature_names_in_), open=False)
        if self._columns is None and isinstance(x, Mapping):
            raise ValueError("x has names, but this model learnt from columns without names.")
        return self._columns

    def _learn_named(self, x: Any, y: Any) -> Self:
        before, fitted = dict(vars(self)), self.__sklearn_is_fitted__()
        known = self._named_columns(x) if fitted else NamedColumns((), open=True)
        if known is None:  # A pandas row, for a model without names.
            return self.learn_one(np.asarray(x), y)
        if not fitted and not isinstance(x, Mapping):  # A pandas row starts a table's columns.
            return self.partial_fit(x.to_frame().T, [y])
        columns = known.including(x)
        if not columns.names:
            raise ValueError("The first row must name at least one column.")
        try:
            if fitted and columns is not known:
                check_size(len(self.classes_), len(columns.names))
                self._widen(len(columns.names) - len(known.names))
                self.n_features_in_ = len(columns.names)
            self.learn_one(columns.row(x), y)
        except BaseException:
            self.__dict__.clear()
            self.__dict__.update(before)
            raise
        if columns is not known:
            texts = all(isinstance(name, str) for name in columns.names)
            names = np.array(columns.names, object) if texts else None
            self._columns = None  # These are no new names for the same columns.
            inputs.keep_columns(self, len(columns.names), names)
            self._columns = columns
        return self

    def _read_more(self, X: Any, y: Any, classes: Any, sample_weight: Any) -> Batch:
        """Check the data for `partial_fit`, and add its new labels to the known classes."""
        X, y, sample_weight = in_memory(X, y, sample_weight)
        matrix, names = inputs.read_matrix(X)
        seen, label = read_labels(y, matrix.shape[0])
        known, closed = seen[:0], False
        if self.__sklearn_is_fitted__():
            inputs.check_columns(self, X, matrix, names)
            known, closed = self.classes_, self._classes_closed
            names = getattr(self, "feature_names_in_", None)
        if classes is not None:
            given = known if np.array_equal(classes, known) else read_labels(classes)[0]
            if len(known) and given.tolist() != known.tolist():
                raise ValueError(
                    f"classes={given.tolist()} differ from the model's {known.tolist()}."
                )
            if len(given) < 2:
                raise ValueError(f"classes has only one class or none: {given.tolist()}.")
            known, closed = given, True
        known, place = merge_classes(known, seen, closed)
        weight = inputs.read_weights(sample_weight, len(label))
        return Batch(matrix, names, known, place.take(label), weight, closed)

    def _counts_with(self, batch: Batch) -> Floats:
        """The weight of each class in the stream, once the batch has joined it."""
        counts = batch.counts()
        if self.__sklearn_is_fitted__():
            counts[self._places_in(batch.classes)] += self._class_counts
        return counts

    def _places_in(self, classes: Classes) -> Any:
        """Where the known classes stand among `classes`."""
        return slice(None) if classes is self.classes_ else classes.searchsorted(self.classes_)

    def _as_batch(self, x: Any) -> Any:
        return inputs.one_row(x.toarray().squeeze() if sparse.issparse(x) else x)
