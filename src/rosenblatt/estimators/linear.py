"""What the linear classifiers share: `coef_` and `intercept_`, and all that is read from them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from rosenblatt.estimators import inputs
from rosenblatt.estimators.labels import Classes, merge_classes, read_labels
from rosenblatt.rules.rows import Floats, Integers
from rosenblatt.rules.scores import forward, forward_one

MAX_WEIGHTS = 500_000_000


class LinearClassifier(ClassifierMixin, BaseEstimator):
    """Scores s = coef_ · x + intercept_. Two classes share one score, positive for the second."""

    classes_: Classes
    coef_: Floats
    intercept_: Floats
    n_features_in_: int
    _counts: Floats  # The weight of the rows seen in each class.
    _closed: bool  # Whether a stream was told its classes, and so refuses other labels.

    def decision_function(self, X: ArrayLike) -> Floats:
        """The scores: shape (rows,) for two classes, otherwise (rows, classes)."""
        scores, _ = self._forward(X, want_scores=True)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class of each row."""
        _, chosen = self._forward(X, want_scores=False)
        return self.classes_.take(chosen)

    def predict_one(self, x: ArrayLike) -> Any:
        """The class of one row, or None before anything has been learnt."""
        if not self.__sklearn_is_fitted__():
            return None
        W, b = self._weights()
        row = np.ascontiguousarray(x, W.dtype)
        if row.ndim != 1 or (chosen := forward_one(row, W, b)) < 0:
            return self.predict(self._as_batch(x))[0]  # It names the cause.
        return self.classes_[chosen]

    def _forward(self, original: Any, want_scores: bool) -> tuple[Floats, Integers]:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        W, b = self._weights()
        X, names = inputs.read_matrix(original)
        inputs.check_columns(self, original, X, names)
        dtype = inputs.float_type(X, W)
        W = W.astype(dtype, copy=False)
        scores = np.empty((X.shape[0] if want_scores else 0, len(W)), dtype)
        chosen = np.empty(0 if want_scores else X.shape[0], np.intp)
        for block, rows in inputs.in_blocks(X, dtype):
            if not forward(rows, W, b, scores[block], chosen[block]):
                if not (np.isfinite(W).all() and np.isfinite(b).all()):
                    raise ValueError("coef_ or intercept_ contains NaN or infinity.")
                inputs.refuse_values(X)
        return scores, chosen

    def _weights(self) -> tuple[Floats, Floats]:
        """`coef_` and `intercept_` as compiled code can take them, even if set by hand."""
        W, b = np.asarray(self.coef_), np.ascontiguousarray(self.intercept_, np.float64)
        if W.dtype.char not in "df" or not W.flags.forc or not W.dtype.isnative:
            W = np.ascontiguousarray(W, np.float64)
        shape = (rules_for(len(self.classes_)), self.n_features_in_)
        if W.shape != shape or b.shape != shape[:1]:
            raise ValueError(
                f"coef_ and intercept_ have shapes {W.shape} and {b.shape}, but "
                f"the classes and columns need {shape} and {shape[:1]}."
            )
        return W, b

    def _check_state(self) -> None:
        if self.__sklearn_is_fitted__():
            self._weights()
            if self._counts.shape != self.classes_.shape:
                raise ValueError("The counts of rows do not fit the classes.")

    def _read_all(self, X: Any, y: Any, sample_weight: Any) -> "Batch":
        """Check the data for `fit`."""
        matrix, names = inputs.read_matrix(X)
        classes, label = read_labels(y, matrix.shape[0])
        if len(classes) < 2:
            raise ValueError(
                f"y has only one class, {classes.tolist()[0]!r}; at least 2 are needed."
            )
        weight = inputs.read_weights(sample_weight, len(label))
        if weight is not None and not weight.any():
            raise ValueError("Every sample weight is zero, so there is nothing to learn from.")
        return Batch(matrix, names, classes, label, weight, closed=False)

    def _read_more(self, X: Any, y: Any, classes: Any, sample_weight: Any) -> "Batch":
        """Check the data for `partial_fit`, and add its new labels to the known classes."""
        matrix, names = inputs.read_matrix(X)
        seen, label = read_labels(y, matrix.shape[0])
        known, closed = seen[:0], False
        if self.__sklearn_is_fitted__():
            inputs.check_columns(self, X, matrix, names)
            known, closed = self.classes_, self._closed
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

    def _keep(self, batch: "Batch", W: Floats, b: Floats) -> None:
        inputs.keep_columns(self, batch.X, batch.names)
        self.classes_, self._closed = batch.classes, batch.closed
        if len(batch.classes) == 1:  # Zero weights answer with the first class, the only one.
            W, b = np.zeros_like(W), np.zeros_like(b)
        self.coef_, self.intercept_ = W, b

    def _counts_with(self, batch: "Batch") -> Floats:
        """The weight of each class in the stream, once the batch has joined it."""
        counts = batch.counts()
        if self.__sklearn_is_fitted__():
            counts[self._places_in(batch.classes)] += self._counts
        return counts

    def _places_in(self, classes: Classes) -> Any:
        """Where the known classes stand among `classes`."""
        return slice(None) if classes is self.classes_ else classes.searchsorted(self.classes_)

    def _as_batch(self, x: Any) -> Any:
        """One row as a matrix. It has no column names, so none are asked of it."""
        row = np.asarray(x)
        if row.ndim != 1:
            raise ValueError(f"x must be one row of numbers, but it has shape {row.shape}.")
        return row[None].view(inputs.Unnamed)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class Batch:
    """Checked rows, their labels as places in `classes`, and their weights if any."""

    def __init__(
        self, X: inputs.Matrix, names: inputs.Names, classes: Classes, label: Integers,
        weight: Floats | None, closed: bool,
    ) -> None:  # fmt: skip
        if rules_for(len(classes)) * X.shape[1] > MAX_WEIGHTS:
            raise ValueError(
                f"{len(classes):,} classes of {X.shape[1]:,} columns are past the limit of "
                f"{MAX_WEIGHTS:,} weights."
            )
        self.X, self.names, self.classes = X, names, classes
        self.label, self.weight, self.closed = label, weight, closed

    def take(self, rows: Integers) -> "Batch":
        weight = None if self.weight is None else self.weight[rows]
        return Batch(self.X[rows], self.names, self.classes, self.label[rows], weight, self.closed)

    def counts(self) -> Floats:
        """The weight of the rows in each class."""
        return np.bincount(self.label, self.weight, len(self.classes)).astype(np.float64)


def rules_for(classes: int) -> int:
    return 1 if classes <= 2 else classes
