"""Labels of any kind as class numbers, the weight of each class, and accuracy."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import column_or_1d

from rosenblatt.arrays import Floats, Integers
from rosenblatt.estimators.inputs import read_weights
from rosenblatt.estimators.lazy import in_memory

Classes = NDArray[Any]


class Classifier(ClassifierMixin):
    """`score` for all the labels that `fit` takes. scikit-learn's refuses numbers as objects."""

    classes_: Classes

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of the rows that are classified right."""
        X, y, sample_weight = in_memory(X, y, sample_weight)
        predicted = self.predict(X)
        return share(*self._weigh_right(predicted, y, sample_weight))

    def _weigh_right(self, predicted: Classes, y: Any, sample_weight: Any) -> tuple[float, float]:
        """The weight of the rows that are right, and that of all."""
        seen, label = read_labels(y, len(predicted))
        merge_classes(self.classes_, seen, closed=False)  # Refuses labels of another kind.
        right, weight = predicted == seen.take(label), read_weights(sample_weight, len(label))
        return (right.sum(), len(right)) if weight is None else (weight[right].sum(), weight.sum())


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
