"""The additive model for classes."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from rosenblatt.additive.base import MOST_PAIRS, AdditiveModel
from rosenblatt.additive.frames import Frame
from rosenblatt.additive.rule.losses import Logistic, Loss, Softmax
from rosenblatt.additive.terms import terms_of
from rosenblatt.arrays import Floats
from rosenblatt.compiled.threads import one_thread
from rosenblatt.estimators import inputs, labels
from rosenblatt.estimators.lazy import in_memory
from rosenblatt.estimators.saving import ANY_LENGTH, Saved
from rosenblatt.model.expression import Expression
from rosenblatt.model.links import probabilities


class AdditiveClassifier(labels.Classifier, AdditiveModel):
    """A curve for each column, and a grid for some pairs: log-odds = b + Σ fⱼ(xⱼ) + Σ fᵢⱼ(xᵢ, xⱼ).

    It takes numbers, categories and missing values as they are, and needs no tuning.

    Parameters
    ----------
    max_pairs : int
        The most grids. It takes only those that the rows show.
    monotone : dict from a column's name or place to 1 or −1, optional
        The probability of the second of two classes never falls, or never rises, with the column.
    categories : sequence of the names or places of columns whose numbers are only labels
    class_weight : dict or "balanced", optional

    Attributes
    ----------
    terms_ : list of Term, the most important first
    intercept_ : float, or array of shape (classes,) for three or more
    classes_ : array of shape (classes,)

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(-1, 1, (500, 3))
    >>> model = AdditiveClassifier().fit(X, np.abs(X[:, 1]) > 0.5)
    >>> [term.columns for term in model.terms_]
    [('x1',)]
    >>> model.predict([[0, 0.1, 0], [0, -0.9, 0]]).tolist()
    [False, True]
    """

    def __init__(
        self, max_pairs: int = MOST_PAIRS, monotone: Mapping[Any, int] | None = None,
        categories: Sequence[Any] = (), class_weight: Any = None,
    ) -> None:  # fmt: skip
        self.max_pairs = max_pairs
        self.monotone = monotone
        self.categories = categories
        self.class_weight = class_weight

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a frame, or an array of shape (rows, inputs). Only weights' ratios count."""
        X, y, sample_weight = in_memory(X, y, sample_weight)
        frame = Frame.of(X)
        classes, label = labels.read_labels(y, frame.shape[0])
        if len(classes) < 2:
            raise ValueError("y has only one class, and a classifier needs two or more.")
        weight = inputs.read_weights(sample_weight, len(label))
        if self.class_weight is not None:
            labels.check_class_weight_names(self.class_weight, classes)
            counts = np.bincount(label, weight, len(classes)).astype(float)
            by_class = labels.class_weights(self.class_weight, classes, counts)[label]
            weight = by_class if weight is None else by_class * weight

        with one_thread():
            binned = self._binned_rows(frame, label, weight)
            if binned.monotone and len(classes) > 2:
                raise ValueError(f"monotone is for two classes, and y has {len(classes)}.")
            loss: Loss
            if len(classes) == 2:
                loss = Logistic(label[binned.places].astype(float), binned.weight)
            else:
                loss = Softmax(label[binned.places], binned.weight, len(classes))
            training = binned.fit_curves(loss)
            training.fit_pairs(self.max_pairs)
            self._keep(frame, *terms_of(training, binned.cuts, unit=1.0))
        self.classes_ = classes
        return self

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of the second of two classes, or a score for each of three or more."""
        scores = self._scores(X)
        return scores.T if len(scores) > 1 else scores[0]

    def predict_proba(self, X: Any) -> Floats:
        """Shaped (rows, classes), in the order of `classes_`."""
        return probabilities(self._scores(X).T)

    def predict(self, X: Any) -> labels.Classes:
        """The likeliest class of each row."""
        scores = self._scores(X)
        return self.classes_.take(scores.argmax(axis=0) if len(scores) > 1 else scores[0] > 0)

    def expressions(self, names: Sequence[str]) -> tuple[Expression, ...]:
        """`decision_function` as a tree for each score, over inputs with these names."""
        return self._sums(names)

    def _to_saved(self) -> dict[str, Any]:
        return super()._to_saved() | {"classes": self.classes_}

    def _from_saved(self, saved: Saved) -> None:
        super()._from_saved(saved)
        self.classes_ = saved.array("classes", ANY_LENGTH, dtypes=None)
        if len(self.classes_) != max(np.size(self.intercept_), 2):
            raise ValueError("the scores do not fit the classes")
