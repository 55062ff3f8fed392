"""What a perceptron did, and on which rows."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import issparse

from rosenblatt.arrays import Floats, Integers
from rosenblatt.plot.data import Data
from rosenblatt.plot.style import brief

if TYPE_CHECKING:
    from rosenblatt.linear.perceptron.estimator import Perceptron

FEW_ROWS = 12  # Of so few, the rows that need no update get a frame too,
OPENING = 60  # among this many first steps.
ROUNDING = 1e-6  # Allows for weights that were kept as float32.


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
        if np.allclose(before + plain * x, after, rtol=ROUNDING, atol=ROUNDING * abs(plain * x)):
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
    """A perceptron that records keeps its rows, so X and y may be left out."""
    _check_settings(model)
    history: Any = model.history_
    history.records(first=0)  # It says why, if there are none.
    batch = history.replay.batch
    fitted, labels = batch.X.toarray() if issparse(batch.X) else batch.X, batch.classes[batch.label]
    X, y, names = two_columns(model, fitted if X is None else X, labels if y is None else y)
    if not (np.array_equal(X, fitted) and y.tolist() == labels.tolist()):
        raise ValueError(
            "These are not the rows that the Perceptron last learnt from. "
            "Give those, in the same order, or leave out X and y."
        )
    signs = np.where(batch.label == 1, 1, -1)
    return Lesson(model, X, signs, names, title, *_steps(history, len(X) <= FEW_ROWS))


def _steps(history: Any, few: bool) -> tuple[Integers, Integers, Any, Floats]:
    """The first steps one by one, and from then on those that made an update."""
    opening = history.records(first=OPENING if few else 1)
    later = slice(sum(step["updated"] for step in opening), None)
    passes = np.repeat(np.arange(len(history.mistakes)) + 1, history.mistakes)[later]
    start = [*opening[0]["weights_before"], opening[0]["bias_before"]]
    after = [[*step["weights_after"], step["bias_after"]] for step in opening]
    return (
        np.append([step["pass"] for step in opening], passes),
        np.append([step["row"] for step in opening], history.rows[later]),
        np.append([step["updated"] for step in opening], np.ones(len(passes), bool)),
        np.vstack([start, after, history.weights[later, 0]]),
    )


def _check_settings(model: "Perceptron") -> None:
    if len(model.classes_) != 2:
        raise ValueError(
            f"One line divides two classes, and this Perceptron has {len(model.classes_)}. "
            f"Fit it on two of them, or on y == {model.classes_.tolist()[0]!r}."
        )
    if model.penalty:
        raise ValueError(
            "A penalty moves the weights at every row, and the frames show only the plain rule. "
            "Fit the Perceptron with penalty=None."
        )
    if model.early_stopping:
        raise ValueError(
            "With early_stopping, some rows were held out of training. "
            "Fit the Perceptron with early_stopping=False."
        )
