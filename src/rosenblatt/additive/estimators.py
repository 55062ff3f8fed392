"""The additive classifier and regressor."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf, log
from typing import Annotated, Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from rosenblatt.additive.bins import Binned
from rosenblatt.additive.copies import evidence_in
from rosenblatt.additive.frames import Category, Frame
from rosenblatt.additive.grid import Grid
from rosenblatt.additive.losses import Logistic, Loss, Poisson, Softmax, Squared
from rosenblatt.additive.rule import Learnt, Training
from rosenblatt.additive.terms import Term, Terms
from rosenblatt.arrays import Booleans, Floats, Integers
from rosenblatt.compiled.threads import in_threads, one_thread
from rosenblatt.estimators import inputs, labels
from rosenblatt.estimators.lazy import in_memory, is_lazy
from rosenblatt.estimators.readable import Explains
from rosenblatt.estimators.regression import read_target
from rosenblatt.model.expression import Axis, Bins, Expression, Levels
from rosenblatt.model.fields import Saved
from rosenblatt.model.links import probabilities

MOST_PAIRS = 60
_LINKS = "auto", "identity", "log"
_FOR_THE_LOG = 1.03  # Terms that add are easier to read, and may err so much more.
_LEAST_SPARE = 0.01  # Of the rows, so that curves which fit them all still have a finite error.
_BULK = 0.9  # The share of the targets that lie nearest their median.
# An outlier is so many times further from the median than those, and lies beyond an empty stretch
# that is as long as the whole way to it. A long tail has no such gap.
_FAR_OUT, _GAP = 4.0, 2.0


@dataclass(frozen=True)
class BinnedRows:
    """The rows that count: their `places` in X, their weights, and their columns in bins."""

    places: Integers
    weight: Floats
    cuts: list[Binned]
    monotone: dict[int, int]

    def fit_curves(self, loss: Loss) -> Training:
        training = Training(self.cuts, loss, self.monotone)
        training.fit_curves()
        return training


class AdditiveModel(Explains, BaseEstimator):
    max_pairs: int
    monotone: Mapping[Any, int] | None
    categories: Sequence[Any]
    function_: Annotated[Terms, Saved(flat=True)]

    @property
    def terms_(self) -> tuple[Term, ...]:
        return self.function_.terms

    @property
    def intercept_(self) -> Any:
        intercept = self.function_.intercept
        return intercept if len(intercept) > 1 else float(intercept[0])

    def contributions(self, X: Any) -> Floats:
        """Each term's part in each row's score, shaped (rows, terms), in the order of `terms_`.

        With three or more classes, a last axis is for the class. Their sum over the terms, plus
        `intercept_`, is the score.
        """
        frame = self._read_rows(X)
        return self.function_.contributions(frame)

    def expressions(self, names: Sequence[str]) -> tuple[Expression, ...]:
        """The prediction, or each of a classifier's scores, as a tree over inputs so named."""
        check_is_fitted(self)
        return self.function_.expressions(names)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _binned_rows(self, frame: Frame, y: Floats, weight: Floats | None) -> BinnedRows:
        inputs.check_number("max_pairs", self.max_pairs, 0, whole=True)
        names = frame.names
        if len(set(names)) < len(names):
            raise ValueError(f"X has two columns named {Counter(names).most_common(1)[0][0]!r}.")
        if weight is not None and not weight.any():
            raise ValueError("sample_weight is zero for every row.")
        given = [self.categories] if isinstance(self.categories, str) else self.categories
        coded = {frame.place_of(column, "categories") for column in given}
        columns = [
            frame.numbers(j) if j not in coded and frame.holds_numbers(j) else frame.category(j)
            for j in range(len(names))
        ]
        monotone = self._directions(frame, columns)
        cells = [one.codes if isinstance(one, Category) else one for one in columns]
        rows, weight = evidence_in(cells, y, np.ones(len(y)) if weight is None else weight)

        def cut(j: int) -> Binned:
            column = columns[j]
            if isinstance(column, Category):
                counted = column._replace(codes=column.codes[rows])
                return Binned.of_category(names[j], counted, weight)
            return Binned.of_numbers(names[j], column.take(rows), weight)

        return BinnedRows(rows, weight, in_threads(cut, range(len(names))), monotone)

    def _directions(self, frame: Frame, columns: Sequence[Floats | Category]) -> dict[int, int]:
        if not isinstance(self.monotone, Mapping | None):
            raise ValueError(f'monotone must be a dict like {{"age": 1}}, not {self.monotone!r}.')
        directions = {}
        for column, direction in (self.monotone or {}).items():
            j = frame.place_of(column, "monotone")
            if direction not in (1, 0, -1):
                raise ValueError(f"monotone takes 1 or -1 for {column!r}, not {direction!r}.")
            if direction and isinstance(columns[j], Category):
                raise ValueError(f"{column!r} is a category with no order, so it is not monotone.")
            if direction:
                directions[j] = int(direction)
        return directions

    def _keep(self, frame: Frame, terms: Sequence[Term], intercept: Floats, *output: Any) -> None:
        names = None if frame.given_names is None else frame.names
        self.function_ = Terms(frame.shape[1], names, tuple(terms), intercept, *output)
        inputs.keep_columns(self, frame.shape[1], frame.given_names)

    def _read_rows(self, X: Any) -> Frame:
        if not hasattr(self, "function_"):  # scikit-learn's check takes longer than one row.
            check_is_fitted(self)
        frame = _frame_of(X)
        inputs.check_columns(self, X, frame, frame.given_names)
        return frame

    def _values(self, X: Any) -> Floats:
        """Shaped (rows, scores)."""
        frame = self._read_rows(X)
        return self.function_(frame)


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
    terms_ : tuple of Term, the most important first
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

    classes_: Annotated[labels.Classes, Saved(shape=["classes"], dtypes=None)]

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
        frame = _frame_of(X)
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
        scores = self._values(X)
        return scores if scores.shape[1] > 1 else scores[:, 0]

    def predict_proba(self, X: Any) -> Floats:
        """Shaped (rows, classes), in the order of `classes_`."""
        return probabilities(self._values(X))

    def predict(self, X: Any) -> labels.Classes:
        """The likeliest class of each row."""
        scores = self.decision_function(X)
        return self.classes_.take(scores.argmax(axis=1) if scores.ndim > 1 else scores > 0)

    def _after_loading(self) -> None:
        if len(self.classes_) != max(np.size(self.intercept_), 2):
            raise ValueError("the scores do not fit the classes")


class AdditiveRegressor(RegressorMixin, AdditiveModel):
    """A curve for each column, and a grid for some pairs: score = b + Σ fⱼ(xⱼ) + Σ fᵢⱼ(xᵢ, xⱼ).

    It takes numbers, categories and missing values as they are, and needs no tuning. The prediction
    is the score or, where effects multiply as in prices and counts, exp(score), within `limits_`.

    Parameters
    ----------
    max_pairs : int
        The most grids. It takes only those that the rows show.
    monotone : dict from a column's name or place to 1 or −1, optional
        The prediction never falls, or never rises, with the column.
    categories : sequence of the names or places of columns whose numbers are only labels
    link : "auto", "identity" or "log"
        Whether the score is the prediction or its log. "auto" tries both if y is never negative.

    Attributes
    ----------
    terms_ : tuple of Term, the most important first
    intercept_ : float
    link_ : "identity" or "log"
    limits_ : (low, high)
        A target that is never negative gets no negative prediction. Under the log, factors that no
        row had together could give any size, so the largest target is the most.
    outliers_ : array of the places of the rows that were left out
        Their targets stand far apart from all others, and no column explains that.

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(-3, 3, (1000, 3))
    >>> model = AdditiveRegressor(max_pairs=0).fit(X, np.sin(X[:, 0]) + 3 * (X[:, 2] > 1))
    >>> [term.columns for term in model.terms_]
    [('x2',), ('x0',)]
    >>> model.predict([[1.57, 0, 2]]).round(1).tolist()
    [4.0]
    """

    outliers_: Annotated[Integers, Saved(dtypes=None)]

    def __init__(
        self, max_pairs: int = MOST_PAIRS, monotone: Mapping[Any, int] | None = None,
        categories: Sequence[Any] = (), link: str = "auto",
    ) -> None:  # fmt: skip
        self.max_pairs = max_pairs
        self.monotone = monotone
        self.categories = categories
        self.link = link

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a frame, or an array of shape (rows, inputs). Only weights' ratios count."""
        X, y, sample_weight = in_memory(X, y, sample_weight)
        frame = _frame_of(X)
        y = read_target(y, frame.shape[0])
        if self.link not in _LINKS:
            raise ValueError(f'link must be "auto", "identity" or "log", not {self.link!r}.')
        with one_thread():
            binned = self._binned_rows(frame, y, inputs.read_weights(sample_weight, len(y)))
            y = y[binned.places]
            is_outlier = _outliers(binned, y)
            binned = replace(binned, weight=np.where(is_outlier, 0.0, binned.weight))
            y = np.where(is_outlier, np.median(y), y)
            fits = in_threads(lambda link: _Fit.of(binned, y, link), self._links_for(y))
            fit = min(fits, key=_Fit.error)
            fit.training.fit_pairs(self.max_pairs)
            terms, intercept = terms_of(fit.training, binned.cuts, fit.unit)
        low = 0.0 if y.min() >= 0 else -inf
        high = float(y.max()) if fit.link == "log" else inf
        self._keep(frame, terms, intercept + fit.origin, fit.link, (low, high))
        self.outliers_ = binned.places[is_outlier]
        return self

    def _links_for(self, y: Floats) -> list[str]:
        has_log = y.min() >= 0 and y.max() > 0
        if self.link == "log" and not has_log:
            raise ValueError('link="log" needs a target that is never negative, and not always 0.')
        if self.link != "auto":
            return [self.link]
        return ["identity", "log"] if has_log else ["identity"]

    def predict(self, X: Any) -> Floats:
        """One number for each row."""
        return self._values(X)[:, 0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R²: the share of the variance of y that the predictions explain."""
        return super().score(*in_memory(X, y, sample_weight))

    @property
    def link_(self) -> str:
        return self.function_.link

    @property
    def limits_(self) -> tuple[float, float]:
        return self.function_.limits

    def _after_loading(self) -> None:
        if np.size(self.intercept_) != 1:
            raise ValueError("the scores do not fit a regressor")


@dataclass(frozen=True)
class _Fit:
    """Curves for a target in standard units. The real score is origin + unit · theirs."""

    link: str
    loss: Squared | Poisson
    training: Training
    origin: float
    unit: float

    @classmethod
    def of(cls, binned: BinnedRows, y: Floats, link: str) -> Self:
        weight, size = binned.weight, np.abs(y).max() or 1.0
        y = y / size
        mean = float(np.average(y, weights=weight))
        if link == "log":
            amounts = Poisson(y / mean, weight)
            return cls(link, amounts, binned.fit_curves(amounts), log(mean * size), 1.0)
        spread = float(np.sqrt(np.average((y - mean) ** 2, weights=weight)))
        numbers = Squared((y - mean) / spread if np.ptp(y) else 0 * y, weight)
        return cls(link, numbers, binned.fit_curves(numbers), mean * size, spread * size)

    def misses(self) -> Floats:
        return self.loss.y - self.loss.means(self.training.scores[0])

    def error(self) -> float:
        """The share of the variance left on new rows, by generalised cross-validation."""
        y, weight = self.loss.y, self.loss.weight
        variance = weight @ (y - np.average(y, weights=weight)) ** 2
        spare = max(1 - self.training.freedom / weight.sum(), _LEAST_SPARE)
        error = weight @ self.misses() ** 2 / (variance or 1.0) / spare**2
        return float(error * _FOR_THE_LOG if self.link == "log" else error)


def _outliers(binned: BinnedRows, y: Floats) -> Booleans:
    """The rows whose target stands far apart, unless the columns explain half of that."""
    distances = np.abs(y / 2 - np.median(y / 2))  # Halved, so that nothing overflows.
    ordered = np.sort(distances[distances > 0])  # Most targets may be the same, such as 0.
    tail = ordered[int(_BULK * (len(ordered) - 1)) :]
    follows_a_gap, is_far_out = tail[1:] / _GAP > tail[:-1], tail[1:] / _FAR_OUT > tail[:1]
    beyond_gaps = tail[1:][follows_a_gap & is_far_out]
    if not len(beyond_gaps):
        return np.zeros(len(y), bool)
    fit = _Fit.of(binned, y, "identity")
    apart = np.abs(fit.loss.y - np.median(fit.loss.y))
    return (distances >= beyond_gaps[0]) & (np.abs(fit.misses()) > apart / 2)


def _frame_of(X: Any) -> Frame:
    if is_lazy(X):
        X = X.compute()
    if sparse.issparse(X):
        raise ValueError("Additive models do not take sparse X. Convert it with X.toarray().")
    if not hasattr(X, "columns") or 0 in X.shape:
        inputs.refuse_masked(X)
        if not (type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiub"):
            is_list = isinstance(X, list)  # NumPy would turn its numbers into text.
            X = check_array(X, dtype=object if is_list else None, ensure_all_finite=False)
        return Frame(X.T, None, X.shape)
    names = list(getattr(X, "column_names", X.columns))
    columns = [one for _, one in X.items()] if hasattr(X, "items") else [X[j] for j in names]
    is_named = all(isinstance(name, str) for name in names)
    return Frame(columns, np.array(names, dtype=object) if is_named else None, X.shape)


def terms_of(training: Training, cuts: Sequence[Binned], unit: float) -> tuple[list[Term], Floats]:
    """The terms, the most important first, and the intercept. Scores are multiplied by `unit`."""
    terms, intercept, weight = [], training.intercept.copy(), training.loss.weight
    for learnt in training.terms:
        shares = np.bincount(learnt.cells, weight, learnt.scores.shape[1]) / weight.sum()
        average = learnt.scores @ shares
        intercept += average
        scores, bins = learnt.scores - average[:, None], _bins_of(learnt, cuts)
        cells = shape = tuple(map(len, bins))
        if len(scores) > 1:  # What all classes gain changes nothing.
            scores, shape = scores - scores.mean(axis=0), (*cells, len(scores))
        scores, errors = (unit * one.T.reshape(shape) for one in (scores, learnt.variances**0.5))
        ranges = tuple(cuts[j].range for j in learnt.columns)
        terms.append(Term(bins, scores, errors, shares.reshape(cells), ranges))
    if len(intercept) > 1:
        intercept -= intercept.mean()
    return sorted(terms, key=lambda term: -term.importance), unit * intercept


def _bins_of(learnt: Learnt, cuts: Sequence[Binned]) -> tuple[Axis, ...]:
    if isinstance(learnt, Grid):
        return tuple(_joined(cuts[side.column].axis, side.groups) for side in learnt.sides)
    return (cuts[learnt.columns[0]].axis,)


def _joined(axis: Axis, groups: Integers) -> Axis:
    """With one place for each group of its own places."""
    if isinstance(axis, Bins):
        edges = np.array(axis.edges)[np.diff(groups[:-1]) > 0]
        return Bins(axis.column, tuple(edges.tolist()))
    own = np.flatnonzero(groups < groups[-1]).tolist()
    return Levels(axis.column, tuple(axis.values[i] for i in own), tuple(range(len(own))))
