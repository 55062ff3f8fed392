"""What a perceptron did, checked against the rows that it is said to have learnt from."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.plot.data import Data, coded, labels_of
from rosenblatt.plot.style import brief

if TYPE_CHECKING:
    from rosenblatt.estimators.perceptron import Perceptron

FEW_ROWS = 12  # Of so few, the rows that need no update get a frame too.
ROUNDING = 1e-5  # Allows for weights that were kept as float32.


@dataclass(frozen=True)
class Lesson:
    model: "Perceptron"
    X: Floats
    signs: Integers
    """Each row's label as −1 or +1."""
    names: list[Any]
    title: str
    passes: Integers
    """The pass of each step, from 1."""
    rows: Integers
    updated: Any
    weights: Floats
    """(steps + 1, 3): w and b at the start, and after each step."""

    def label(self, sign: int) -> str:
        """The class, and the sign that the rule knows it by."""
        name, signed = self.model.classes_[int(sign > 0)], "+1" if sign > 0 else "−1"
        return f"y = {signed}" + ("" if str(name) == str(sign) else f" (label {brief(name, 14)})")

    def factor(self, step: int) -> float:
        """What the step's row was multiplied by: the label, the rate and the row's weight."""
        row = self.rows[step]
        before, after = self.weights[step : step + 2]
        x = np.append(self.X[row], float(self.model.fit_intercept))
        plain = self.model.eta0 * self.signs[row]
        if _close(before + plain * x, after, before):
            return float(plain)
        return float((after - before) @ x / (x @ x))


def two_columns(model: Any, X: Any, y: Any) -> tuple[Floats, Any, list[Any]]:
    """X as numbers, y, and the names of the columns."""
    if model.n_features_in_ != 2:
        raise ValueError(
            f"Only a model of two columns can be animated, and this has {model.n_features_in_}. "
            "Fit it on two columns."
        )
    data = Data(X, y)
    names = list(getattr(model, "feature_names_in_", data.names))
    if len(data.names) != 2 or (hasattr(X, "columns") and data.names != names):
        raise ValueError(f"X must have the model's two columns, {names[:2]}, not {data.names}.")
    points = np.column_stack([data.numbers(0), data.numbers(1)])
    if not np.isfinite(points).all():
        raise ValueError("X has missing or infinite values. Give the rows that were fitted.")
    return points, data.y, names


def lesson_of(model: "Perceptron", X: Any, y: Any, title: str) -> Lesson:
    _check_settings(model)
    X, y, names = two_columns(model, X, y)
    signs = 2 * coded(y, labels_of(model, y)) - 1
    history: Any = model.history_
    passes = np.repeat(np.arange(len(history.mistakes)) + 1, history.mistakes)
    weights = np.vstack([np.zeros(3), history.weights[:, 0]])
    updated = np.ones(len(passes), bool)
    lesson = Lesson(model, X, signs, names, title, passes, history.rows, updated, weights)
    if not _explains(lesson):
        raise ValueError(
            "These rows do not give the updates that the perceptron recorded. "
            "Give the X and y of its last fit, in the same order."
        )
    return lesson


def _check_settings(model: "Perceptron") -> None:
    if model.history_.weights is None:
        raise ValueError("This Perceptron recorded no weights. Fit it with record_weights=True.")
    if len(model.classes_) != 2:
        raise ValueError(
            f"One line divides two classes, and this Perceptron has {len(model.classes_)}. "
            f"Fit it on two of them, or on y == {model.classes_.tolist()[0]!r}."
        )
    if model.penalty:
        raise ValueError(
            "A penalty also moves the weights between mistakes, which is not recorded. "
            "Fit the Perceptron with penalty=None."
        )
    if model.early_stopping:
        raise ValueError(
            "With early_stopping, some rows were held out of training. "
            "Fit the Perceptron with early_stopping=False."
        )


def _explains(lesson: Lesson) -> bool:
    """Whether each update follows a mistake, and is a positive multiple of y times the row."""
    if lesson.signs.max() > 1 or lesson.rows.max(initial=0) >= len(lesson.X):
        return False
    made = np.flatnonzero(lesson.updated)
    before, after, rows = lesson.weights[made], lesson.weights[made + 1], lesson.rows[made]
    x = np.column_stack([lesson.X[rows], np.full(len(rows), float(lesson.model.fit_intercept))])
    pull = lesson.signs[rows, None] * x
    lengths = np.sum(x * x, axis=1)
    rates = np.sum((after - before) * pull, axis=1) / np.where(lengths, lengths, 1)
    mistaken = np.sum(before * pull, axis=1) <= ROUNDING * np.sum(abs(before * pull), axis=1)
    along = _close(before + rates[:, None] * pull, after, before)
    return along and bool(mistaken.all() and (rates >= 0).all())


def _close(expected: Floats, after: Floats, before: Floats) -> bool:
    size = (abs(before) + abs(after)).max(axis=-1, keepdims=True)
    return bool((abs(expected - after) <= ROUNDING * size).all())
