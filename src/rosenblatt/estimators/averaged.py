"""The perceptron for real tables: scaled, averaged and calibrated."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from rosenblatt.estimators import inputs
from rosenblatt.estimators.averager import Averager
from rosenblatt.estimators.calibration import probabilities
from rosenblatt.estimators.labels import check_class_weight_names, class_weights
from rosenblatt.estimators.linear import Batch, LinearClassifier, rules_for
from rosenblatt.rules.rows import ONES, Floats, Rows
from rosenblatt.rules.scaling import LARGEST, tally_all
from rosenblatt.rules.scores import forward

_CALIBRATION_ROWS = 6000


class AveragedPerceptron(LinearClassifier):
    """A linear classifier that works on raw columns, with probabilities.

    Each row is standardised to z as it is visited. With its own class y and best rival r:

        if (V[y] − V[r]) · z < margin · mean ‖z‖²:    V[y] ← V[y] + z,    V[r] ← V[r] − z

    The model is the mean of V over all steps, rescaled so that its scores are log-odds.

    Parameters
    ----------
    max_iter : int or "auto"
        Passes over the rows. "auto" is 20 on small tables, 10 at 20,000 rows and 3 on the largest.
        Fewer passes give smoother weights, as a penalty would.
    margin : float
        How far ahead the right class must be. A larger margin also gives smoother weights.
    fit_intercept, class_weight, shuffle, random_state
        As in scikit-learn. The default seed makes a fit repeatable.

    Attributes
    ----------
    coef_ : (1, columns) for two classes, otherwise (classes, columns)
        Log-odds for one unit of each raw column.
    intercept_ : (1,) or (classes,)
    classes_ : (classes,)
    n_iter_ : int

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> model = AveragedPerceptron().fit(X[::2], y[::2])
    >>> round(model.score(X[1::2], y[1::2]), 2)
    0.98
    """

    def __init__(
        self,
        *,
        max_iter: int | Literal["auto"] = "auto",
        margin: float = 3.0,
        fit_intercept: bool = True,
        class_weight: dict[Any, float] | Literal["balanced"] | None = None,
        shuffle: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.max_iter = max_iter
        self.margin = margin
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.shuffle = shuffle
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from X, shaped (rows, columns), and its labels y."""
        self._check_params()
        batch = self._read_all(X, y, sample_weight)
        check_class_weight_names(self.class_weight, batch.classes)
        counts = batch.counts()
        used = _without_weightless(batch)
        rows, weight = _rows(used), self._row_weights(used, counts, len(used.label))
        averager = self._start(batch)
        tally_all(rows, averager.moments)
        if not np.isfinite(averager.moments).all():
            inputs.refuse_values(batch.X)
        averager.rescale(len(used.label))

        epochs = passes(len(used.label)) if self.max_iter == "auto" else int(self.max_iter)
        random = np.random.default_rng(inputs.random_key(self.random_state))
        for key in random.integers(2**62, size=epochs).tolist():
            averager.pass_over(rows, used.label, weight, key if self.shuffle else -1)
        _calibrate(averager, used, weight, random)

        self._keep(batch, *averager.weights())
        self._averager, self._counts, self.n_iter_ = averager, counts, epochs
        return self

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from more rows, once each and in their order.

        A label not seen before becomes a new class, unless `classes` has been given.
        """
        self._check_params()
        batch = self._read_more(X, y, classes, sample_weight)
        values = batch.X if isinstance(batch.X, np.ndarray) else batch.X.data
        if values.size and not -LARGEST < float(values.min()) <= float(values.max()) < LARGEST:
            inputs.refuse_values(batch.X)
        fitted, counts, used = (
            self.__sklearn_is_fitted__(),
            self._counts_with(batch),
            _without_weightless(batch),
        )
        averager = self._averager if fitted else self._start(batch)
        weight = self._row_weights(used, counts, averager.rows + len(used.label))
        if fitted and len(batch.classes) > len(self.classes_):
            averager.add_classes(self._places_in(batch.classes), len(batch.classes))
        averager.check(rules_for(len(batch.classes)), batch.X.shape[1])
        averager.learn(_rows(used), used.label, weight)
        self._keep(batch, *averager.weights())
        self._averager, self._counts, self.n_iter_ = averager, counts, 1
        return self

    def learn_one(self, x: ArrayLike, y: Any) -> Self:
        """Learn from one row and its label, as `partial_fit` would, in a few microseconds."""
        known = self.classes_.tolist() if self.__sklearn_is_fitted__() else []
        if len(known) > 1 and y in known and self.class_weight is None:
            row, label = np.ascontiguousarray(x, np.float64), known.index(y)
            if row.ndim == 1 and self._averager.learn_one(row, label, self.coef_, self.intercept_):
                self._counts[label] += 1
                return self
        return self.partial_fit(self._as_batch(x), [y])

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probability of each class, shaped (rows, classes)."""
        scores, _ = self._forward(X, want_scores=True)
        return probabilities(scores) if len(self.classes_) > 1 else np.ones_like(scores)

    def _start(self, batch: Batch) -> Averager:
        rules, sparse = rules_for(len(batch.classes)), not isinstance(batch.X, np.ndarray)
        margin, bias = float(self.margin), float(self.fit_intercept)
        return Averager.start(rules, batch.X.shape[1], sparse, margin, bias)

    def _row_weights(self, batch: Batch, counts: Floats, rows: int) -> Floats:
        """Weights that average 1 over all the rows so far, so that their unit does not matter."""
        if batch.weight is None and self.class_weight is None:
            return ONES
        of_class = np.ones(len(counts))
        if self.class_weight is not None:
            of_class = class_weights(self.class_weight, batch.classes, counts)
        weight = of_class.take(batch.label) * (1 if batch.weight is None else batch.weight)
        return weight * (rows / ((counts @ of_class) or 1))

    def _check_params(self) -> None:
        inputs.check_number("margin", self.margin, 0, open_ends=True)
        if self.max_iter != "auto":
            inputs.check_number("max_iter", self.max_iter, 1, whole=True)
        inputs.check_flags(self, "fit_intercept", "shuffle")

    def _check_state(self) -> None:
        super()._check_state()
        if self.__sklearn_is_fitted__():
            self._averager.check(*self.coef_.shape)


def passes(rows: int) -> int:
    """The default number of passes. Measured: small tables gain from more, large ones do not."""
    return int(np.clip(round(10 * (20_000 / rows) ** 0.35), 3, 20))


def _without_weightless(batch: Batch) -> Batch:
    if batch.weight is None or batch.weight.all():
        return batch
    return batch.take(np.flatnonzero(batch.weight))


def _rows(batch: Batch) -> Rows:
    return inputs.as_rows(batch.X, inputs.float_type(batch.X))


def _calibrate(averager: Averager, batch: Batch, weight: Floats, random: Any) -> None:
    """Calibrate on the training rows, or on a sample that keeps the rare classes whole."""
    weight = weight if len(weight) else np.ones(len(batch.label))
    if len(batch.label) > _CALIBRATION_ROWS:
        sizes = np.bincount(batch.label)
        chance = np.minimum(max(_CALIBRATION_ROWS / len(sizes), 20) / np.maximum(sizes, 1), 1)
        chosen = np.flatnonzero(random.random(len(weight)) < chance.take(batch.label))
        batch = batch.take(chosen)
        weight = weight[chosen] / chance.take(batch.label)
    W, b = averager.weights(calibrated=False)
    scores = np.empty((len(weight), len(W)))
    for block, rows in inputs.in_blocks(batch.X, np.float64):
        if not forward(rows, W, b, scores[block], np.empty(0, np.intp)):
            inputs.refuse_values(batch.X)
    averager.calibrate(scores, batch.label, weight)
