"""Checked rows with their labels, as the classifiers learn from them."""

from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite

from rosenblatt.arrays import Floats, Integers
from rosenblatt.estimators import inputs
from rosenblatt.estimators.labels import Classes, read_labels
from rosenblatt.estimators.lazy import in_memory

MAX_WEIGHTS = 500_000_000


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
