"""The classifiers' base class, labels as class numbers, rows with labels, and class weights."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import assert_all_finite, column_or_1d

from rosenblatt.arrays import Floats, Integers
from rosenblatt.estimators import inputs
from rosenblatt.estimators.base import Estimator
from rosenblatt.estimators.lazy import in_memory
from rosenblatt.model.fields import Saved

Classes = NDArray[Any]
MAX_WEIGHTS = 500_000_000


class Classifier(ClassifierMixin, Estimator):
    """Two classes share one score, which is positive for the second. More have one each."""

    classes_: Annotated[Classes, Saved(shape=["classes"], dtypes=None)]

    def decision_function(self, X: ArrayLike) -> Floats:
        """The scores: shape (rows,) for two classes, otherwise (rows, classes).

        They are log-odds, if the model has `predict_proba`.
        """
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class of each row."""
        chosen = self._scores(X, _winners)
        return self.classes_.take(chosen)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of the rows that are classified right, for any labels that `fit` takes."""
        X, y, sample_weight = in_memory(X, y, sample_weight)
        predicted = self.predict(X)
        return share(*self._weigh_right(predicted, y, sample_weight))

    def _scores(self, X: Any, then: Callable[[Floats], Any] = np.asarray) -> Any:
        """Shaped (rows, scores), or what `then` makes of them. It may get some rows at a time."""
        raise NotImplementedError

    def _weigh_right(self, predicted: Classes, y: Any, sample_weight: Any) -> tuple[float, float]:
        """The weight of the rows that are right, and that of all."""
        seen, label = read_labels(y, len(predicted))
        merge_classes(self.classes_, seen, closed=False)  # Refuses labels of another kind.
        right = predicted == seen.take(label)
        weight = inputs.read_weights(sample_weight, len(label))
        return (right.sum(), len(right)) if weight is None else (weight[right].sum(), weight.sum())


def _winners(scores: Floats) -> Integers:
    return scores[:, 0] > 0 if scores.shape[1] == 1 else scores.argmax(1)


def share(right: float, whole: float) -> float:
    if not whole:
        raise ValueError("There are no rows with weight to score.")
    return float(right / whole)


def read_labels(y: Any, rows: int | None = None) -> tuple[Classes, Integers]:
    """The sorted classes, and each row's place among them. Only the classes are ever sorted."""
    if y is None:
        raise ValueError("A classifier requires y to be passed, but the target y is None.")
    if hasattr(y, "factorize") and y.dtype.kind == "O":  # pandas text or categories
        label, seen = y.factorize(use_na_sentinel=False)
        classes, place = _encode(np.asarray(seen))
        label = place[label]
    else:
        y = np.asarray(y)
        classes, label = _encode(y if y.ndim == 1 else column_or_1d(y, warn=True))
    if rows is not None and len(label) != rows:
        raise ValueError(f"X has {rows} rows, but y has {len(label)} labels.")
    return classes, label


def _encode(y: NDArray[Any]) -> tuple[Classes, Integers]:
    if y.dtype.kind == "O":
        return _encode_objects(y)
    if y.dtype.kind in "fc":
        if not np.isfinite(y).all():
            raise ValueError("y contains NaN or infinity.")
        if y.dtype.kind == "c" or (y != np.rint(y)).any():
            raise ValueError("Unknown label type: y is continuous, and a classifier needs classes.")
    if len(y) <= 1:
        return y.copy(), np.zeros(len(y), np.int32)
    if y.dtype.kind in "fiub":
        low, high = int(y.min()), int(y.max())
        # Whole numbers in a short range are looked up in a table.
        if high - low < len(y) and max(-low, high) < 2**53:
            above: Integers = y.astype(np.intp, copy=False)
            above = above - low if low else above
            present = np.zeros(high - low + 1, np.bool_)
            present[above] = True
            classes = (np.flatnonzero(present) + low).astype(y.dtype)
            if len(classes) < len(present):
                above = (np.cumsum(present, dtype=np.int32) - 1).take(above)
            return classes, above.astype(np.int32)
    # A sample of the rows holds most classes, and is far quicker to sort.
    classes = np.unique(y[:: len(y) // 256 + 1])
    label = np.searchsorted(classes, y)
    if (missed := classes.take(label, mode="clip") != y).any():
        if y.dtype.kind in "mM" and np.isnat(y).any():
            raise ValueError("y has a missing label.")
        classes = np.union1d(classes, y[missed])
        label = np.searchsorted(classes, y)
    return classes, label.astype(np.int32)


def _encode_objects(y: NDArray[Any]) -> tuple[Classes, Integers]:
    labels = y.tolist()
    try:
        seen = set(labels)
        if any(label is None or label != label for label in seen):
            raise ValueError("y has a missing label (None or NaN).")
        place = {label: k for k, label in enumerate(sorted(seen))}
    except TypeError as error:
        raise ValueError(f"y has labels that are missing or of mixed kinds: {error}.") from None
    classes = np.fromiter(place, object, len(place))
    return classes, np.fromiter(map(place.__getitem__, labels), np.int32, len(labels))


def merge_classes(known: Classes, seen: Classes, closed: bool) -> tuple[Classes, Integers]:
    """The classes after a stream has brought `seen`, and the place of each of those among them."""
    places = {label: k for k, label in enumerate(known.tolist())}
    if new := [label for label in seen.tolist() if label not in places]:
        if closed:
            raise ValueError(f"The label {new[0]!r} is not among the classes {known.tolist()}.")
        try:
            sorted([*known[:1], *seen[:1]])  # NumPy would join numbers and text, as text.
        except TypeError:
            raise ValueError(
                f"The label {new[0]!r} is of another kind than {known.tolist()}."
            ) from None
        known, _ = _encode(np.concatenate([known, seen]) if len(known) else seen)
        places = {label: k for k, label in enumerate(known.tolist())}
    return known, np.array([places[label] for label in seen.tolist()], np.int32)


def class_weights(class_weight: Any, classes: Classes, counts: Floats) -> Floats:
    """The weight of each class, as scikit-learn reads `class_weight`."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        return counts.sum() / np.count_nonzero(counts) / np.where(counts, counts, np.inf)
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}.")
    weights = np.array([class_weight.get(label, 1.0) for label in classes.tolist()], np.float64)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("class_weight has a weight that is negative or not finite.")
    return weights


def check_class_weight_names(class_weight: Any, classes: Classes) -> None:
    """Refuse a dict that seems to spell a class in another way, once all classes are known."""
    if isinstance(class_weight, Mapping):
        known = set(classes.tolist())
        if (unknown := class_weight.keys() - known) and known - class_weight.keys():
            raise ValueError(
                f"class_weight names {list(unknown)}, but the classes are {classes.tolist()}."
            )


class Batch:
    """Checked rows, their labels as places in `classes`, and their weights if any.

    `closed` says that the user has listed the classes, so that no others may come. `places` says
    where the rows stood in the batch that they were taken from, if they were.
    """

    def __init__(
        self, X: inputs.Matrix, names: inputs.Names, classes: Classes, label: Integers,
        weight: Floats | None, closed: bool, places: Integers | None = None,
    ) -> None:  # fmt: skip
        check_size(len(classes), X.shape[1])
        self.X, self.names, self.classes = X, names, classes
        self.label, self.weight, self.closed = label, weight, closed
        self.places = places

    @classmethod
    def read(cls, X: Any, y: Any, sample_weight: Any) -> "Batch":
        X, y, sample_weight = in_memory(X, y, sample_weight)
        matrix, names = inputs.read_matrix(X)
        classes, label = read_labels(y, matrix.shape[0])
        weight = inputs.read_weights(sample_weight, len(label))
        return cls(matrix, names, classes, label, weight, closed=False)

    def without_weightless(self) -> "Batch":
        weightless = self.weight is not None and not self.weight.all()
        return self.take(np.flatnonzero(self.weight)) if weightless else self  # type: ignore[arg-type]

    def take(self, rows: Integers) -> "Batch":
        weight = None if self.weight is None else self.weight[rows]
        return Batch(
            self.X[rows], self.names, self.classes, self.label[rows], weight, self.closed, rows
        )

    def split(self, share: float, random_state: Any) -> tuple["Batch", "Batch"]:
        """The rows to train on, and a share of each class to hold out."""
        from sklearn.model_selection import train_test_split

        places = np.arange(len(self.label))
        parts = train_test_split(
            places, test_size=share, random_state=random_state, stratify=self.label
        )
        training, held_out = (self.take(np.sort(part)) for part in parts)
        assert_all_finite(held_out.X, input_name="X")  # Training never visits these rows.
        if held_out.weight is not None and not held_out.weight.any():
            raise ValueError("The rows held out for early_stopping all have zero weight.")
        return training, held_out

    def counts(self) -> Floats:
        """The weight of the rows in each class."""
        return np.bincount(self.label, self.weight, len(self.classes)).astype(np.float64)


def check_learnable(classes: Classes, has_weight: bool) -> None:
    if len(classes) == 1:
        raise ValueError(f"y has only one class, {classes.tolist()[0]!r}; at least 2 are needed.")
    if not has_weight:
        raise ValueError("Every sample weight is zero, so there is nothing to learn from.")


def check_size(classes: int, columns: int) -> None:
    if score_count(classes) * columns > MAX_WEIGHTS:
        raise ValueError(
            f"{classes:,} classes of {columns:,} columns are past the limit of "
            f"{MAX_WEIGHTS:,} weights."
        )


def score_count(classes: int) -> int:
    """Two classes share one score."""
    return 1 if classes <= 2 else classes
