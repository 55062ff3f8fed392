"""The additive classifier and regressor."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Self

import numpy as np
from scipy import sparse
from scipy.optimize import brentq
from sklearn.utils import check_array

from rosenblatt.additive.bins import Binned, BinnedRows, effective_rows
from rosenblatt.additive.frames import Category, Frame
from rosenblatt.additive.losses import CANONICAL, NEGLIGIBLE, Deviance, Logistic, Loss, Softmax
from rosenblatt.additive.rule import Backfitter
from rosenblatt.additive.selection import add_pairs, fit_curves, fit_likeliest, limits_of
from rosenblatt.additive.terms import LINKS, Term, Terms, value_of
from rosenblatt.arrays import Floats, Integers, or_ones
from rosenblatt.compiled.threads import in_threads, one_thread
from rosenblatt.estimators import inputs, labels
from rosenblatt.estimators.base import Estimator
from rosenblatt.estimators.lazy import in_memory, is_lazy
from rosenblatt.estimators.regression import Regressor, read_target
from rosenblatt.model.family import Family
from rosenblatt.model.fields import Saved
from rosenblatt.model.links import probabilities

MOST_PAIRS = 60


class AdditiveModel(Estimator):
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
        rows, weight = effective_rows(cells, y, or_ones(weight, len(y)))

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

    def _read_matrix(self, X: Any) -> tuple[Frame, inputs.Names]:
        frame = _frame_of(X)
        return frame, frame.given_names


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

    def __init__(
        self,
        max_pairs: int = MOST_PAIRS,
        monotone: Mapping[Any, int] | None = None,
        categories: Sequence[Any] = (),
        class_weight: Any = None,
    ) -> None:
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
            label, weight = label[binned.places], binned.weight
            loss: Loss = Softmax(label, weight, len(classes))
            if len(classes) == 2:
                loss = Logistic(label.astype(float), weight)
            fit = fit_curves(binned, loss)
            add_pairs(fit, binned, self.max_pairs)
            self._keep(frame, *_terms_of(fit, binned))
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Shaped (rows, classes), in the order of `classes_`."""
        return self._scores(X, probabilities)

    def _scores(self, X: Any, then: Callable[[Floats], Any] = np.asarray) -> Any:
        frame = self._read_rows(X)
        return then(self.function_(frame))

    def _after_loading(self) -> None:
        if len(self.classes_) != max(np.size(self.intercept_), 2):
            raise ValueError("the scores do not fit the classes")


class AdditiveRegressor(Regressor, AdditiveModel):
    """A curve for each column, and a grid for some pairs: score = b + Σ fⱼ(xⱼ) + Σ fᵢⱼ(xᵢ, xⱼ).

    It takes numbers, categories and missing values as they are, and needs no tuning. The prediction
    is the score or, where effects multiply as in prices and counts, exp(score), within `limits_`.
    Predictions are means: over the training rows, they add up to the target's total.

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
    family_ : Family
        The variance that the fit assumed: constant at `power` 0, and growing as the mean at 1.
    limits_ : (low, high)
        A target that is never negative gets positive predictions. Under the log, factors that no
        row had together could give any size, so the largest target is the most.
    outliers_ : array
        Empty, since every row counts. A model from an older file has the rows that it left out.

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(-3, 3, (1000, 3))
    >>> model = AdditiveRegressor(max_pairs=0).fit(X, np.sin(X[:, 0]) + 3 * (X[:, 2] > 1))
    >>> [term.columns for term in model.terms_]
    [('x2',), ('x0',)]
    >>> model.predict([[1.57, 0, 2]]).round(1).tolist()
    [4.0]
    """

    _family: Annotated[Family | None, Saved()] = None
    outliers_: Annotated[Integers, Saved(dtypes=None)]

    def __init__(
        self,
        max_pairs: int = MOST_PAIRS,
        monotone: Mapping[Any, int] | None = None,
        categories: Sequence[Any] = (),
        link: str = "auto",
    ) -> None:
        self.max_pairs = max_pairs
        self.monotone = monotone
        self.categories = categories
        self.link = link

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a frame, or an array of shape (rows, inputs). Only weights' ratios count."""
        X, y, sample_weight = in_memory(X, y, sample_weight)
        frame = _frame_of(X)
        y = read_target(y, frame.shape[0])
        if self.link not in ("auto", *LINKS):
            raise ValueError(f'link must be "auto", "identity" or "log", not {self.link!r}.')
        with one_thread():
            binned = self._binned_rows(frame, y, inputs.read_weights(sample_weight, len(y)))
            y = y[binned.places]
            fit, loss = fit_likeliest(binned, y, self._links_for(y))
            add_pairs(fit, binned, self.max_pairs)
            terms, intercept = _terms_of(fit, binned, loss.unit)
            intercept += loss.origin + _shift_to_total(fit.scores[0], loss, y)
        self._keep(frame, terms, intercept, loss.link, limits_of(y, loss))
        self._family, self.outliers_ = loss.family, np.empty(0, np.intp)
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
        frame = self._read_rows(X)
        return self.function_(frame)[:, 0]

    @property
    def link_(self) -> str:
        return self.function_.link

    @property
    def family_(self) -> Family:
        return self._family or CANONICAL[self.link_]  # Older files have none.

    @property
    def limits_(self) -> tuple[float, float]:
        return self.function_.limits

    def _after_loading(self) -> None:
        if np.size(self.intercept_) != 1:
            raise ValueError("the scores do not fit a regressor")


def _terms_of(fit: Backfitter, rows: BinnedRows, unit: float = 1.0) -> tuple[list[Term], Floats]:
    """The terms, the most important first, and the intercept. Scores are multiplied by `unit`."""
    terms, intercept = [], fit.intercept.copy()
    for term in fit.terms:
        shares = fit.shares(term)
        average = term.scores @ shares
        intercept += average
        scores = term.scores - average[:, None]
        cells = shape = tuple(map(len, term.bins))
        if len(scores) > 1:  # What all classes gain changes nothing.
            scores, shape = scores - scores.mean(axis=0), (*cells, len(scores))
        scores, errors = (unit * one.T.reshape(shape) for one in (scores, term.variances**0.5))
        ranges = tuple(rows.columns[j].range for j in term.columns)
        terms.append(Term(term.bins, scores, errors, shares.reshape(cells), ranges))
    if len(intercept) > 1:
        intercept -= intercept.mean()
    return sorted(terms, key=lambda term: -term.importance), unit * intercept


def _shift_to_total(scores: Floats, loss: Deviance, y: Floats) -> float:
    """What the intercept must gain, for the predictions to add up to the target's total.

    The fit sees to that only under a link's canonical family, and where no limit is reached.
    """
    scores, limits = loss.origin + loss.unit * scores, limits_of(y, loss)
    shares = loss.weight / loss.weight.sum()

    def excess(shift: float) -> float:
        return float(shares @ value_of(scores + loss.unit * shift, loss.link, limits) - shares @ y)

    if abs(at_first := excess(0.0)) <= NEGLIGIBLE * (shares @ np.abs(y)):
        return 0.0
    far = -np.sign(at_first) * (np.abs(scores - loss.origin).max() / loss.unit + 1)
    return float(loss.unit * brentq(excess, 0.0, far))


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
