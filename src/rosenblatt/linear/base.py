"""What the linear classifiers share: `coef_` and `intercept_`, and all that is read from them."""

from collections.abc import Callable
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from rosenblatt.arrays import Floats
from rosenblatt.estimators import inputs
from rosenblatt.estimators.batch import Batch, check_learnable, score_count
from rosenblatt.estimators.explaining import Explains
from rosenblatt.estimators.labels import Classes, Classifier
from rosenblatt.linear.scoring import Scorer
from rosenblatt.model.fields import Saved
from rosenblatt.model.functions import Weights


class LinearClassifier(Explains, Classifier, BaseEstimator):
    """Scores s = coef_ · x + intercept_. Two classes share one score, positive for the second."""

    classes_: Annotated[Classes, Saved(shape=["classes"], dtypes=None)]
    # These two may be sparse, or of any type if set by hand. `_weights` checks them.
    coef_: Annotated[Any, Saved("weights")]
    intercept_: Annotated[Any, Saved()]
    n_features_in_: int
    n_iter_: Annotated[int, Saved("passes")]
    # The weight of the rows seen in each class.
    _class_counts: Annotated[Floats, Saved("class_totals", shape=["classes"])]
    # Whether a stream was told its classes, and so refuses other labels.
    _classes_closed: Annotated[bool, Saved()]

    def decision_function(self, X: ArrayLike) -> Floats:
        """The scores: shape (rows,) for two classes, otherwise (rows, classes)."""
        scores = self._forward(X, Scorer.scores)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class of each row."""
        chosen = self._forward(X, Scorer.classes)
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

    def _forward(self, original: Any, read: Callable[[Scorer], Any]) -> Any:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        W, b = self._weights()
        X, names = inputs.read_matrix(original)
        inputs.check_columns(self, original, X, names)
        try:
            return read(Scorer(X, W, b))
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
        if self.__sklearn_is_fitted__():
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
