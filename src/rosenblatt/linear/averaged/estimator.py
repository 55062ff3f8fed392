"""The perceptron for real tables: scaled, smooth and averaged."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial, reduce
from operator import add
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rosenblatt.arrays import Floats
from rosenblatt.cluster import connected
from rosenblatt.compiled.rows import Row
from rosenblatt.compiled.scaling import LARGEST
from rosenblatt.estimators import inputs
from rosenblatt.estimators.labels import (
    Batch,
    Classes,
    check_class_weight_names,
    check_learnable,
    check_size,
    class_weights,
    score_count,
    share,
)
from rosenblatt.estimators.lazy import (
    computed,
    current_client,
    is_lazy,
    per_partition,
    with_targets,
)
from rosenblatt.linear.averaged.averager import USUAL_MARGIN, Averager
from rosenblatt.linear.averaged.parts import Cluster, InTurn, Part, Plan, loaded, row_weights
from rosenblatt.linear.averaged.shrinkage import WEIGHT
from rosenblatt.linear.base import Step, StreamingClassifier
from rosenblatt.model.fields import Saved
from rosenblatt.model.links import probabilities


class AveragedPerceptron(StreamingClassifier):
    """A linear classifier that works on raw columns, with probabilities.

    Each row is standardised to z as it is visited. With its own class y, for each class k:

        p = softmax(A z),    V[k] ← V[k] + ([k = y] − p[k]) · η ⊙ z

    The model is the mean of V over all steps, and A is mostly that mean. It comes close to
    logistic regression with an L2 penalty, whose strength is read from the rows.

    Parameters
    ----------
    max_iter : int or "auto"
        Passes over the rows. "auto" is 15 on small tables, 6 at 20,000 rows and 2 on the largest.
    margin : float
        A larger margin gives smoother weights: the penalty is in proportion to it.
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

    _averager: Annotated[Averager, Saved("training")]

    def __init__(
        self,
        *,
        max_iter: int | Literal["auto"] = "auto",
        margin: float = USUAL_MARGIN,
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
        """Learn from X, shaped (rows, columns), and its labels y. They may be Dask collections."""
        self._check_params()
        if is_lazy(X):
            return self._fit(Cluster(with_targets(Part.read, X, y, sample_weight), None))
        part = Part(self._read_all(X, y, sample_weight))
        return self._fit(InTurn([lambda: part]))

    def fit_parts(self, parts: Sequence[Callable[[], tuple[Any, ...]]], client: Any = None) -> Self:
        """Learn from more rows than fit in memory.

        Each part is a function that returns (X, y) or (X, y, sample_weight) for some of the rows.
        Parts are loaded one at a time, again in each pass, and each should be a random share of
        the rows. With a Dask `client` or a scheduler's address, each is loaded once on a worker
        and stays there, and may hold any rows.
        """
        self._check_params()
        if client is None:
            return self._fit(InTurn([partial(loaded, part) for part in parts]))
        with connected(client) as cluster:
            from dask import delayed

            lazy = [delayed(loaded)(delayed(part, traverse=False)) for part in parts]
            return self._fit(Cluster(lazy, cluster))

    def _fit(self, parts: InTurn | Cluster) -> Self:
        surveys = iter(parts.survey())
        if (first := next(surveys, None)) is None:
            raise ValueError("There are no rows with weight to learn from.")
        whole = reduce(add, surveys, first)
        classes, columns = whole.classes, whole.moments.shape[1]
        check_learnable(classes, has_weight=True)
        check_size(len(classes), columns)
        check_class_weight_names(self.class_weight, classes)
        counts = whole.totals[WEIGHT]
        plan = Plan(classes, self._factors(classes, counts, whole.rows))
        averager = self._start(len(classes), columns, whole.sparse)
        averager.expect(*whole.weighted(plan.factor))

        epochs = passes(whole.rows, columns) if self.max_iter == "auto" else int(self.max_iter)
        random = np.random.default_rng(inputs.random_key(self.random_state))
        keys = random.integers(2**62, size=epochs).tolist() if self.shuffle else [-1] * epochs
        parts.train(plan, averager, keys, whole)

        self._columns = None
        self._keep(columns, whole.names, classes, False, *averager.weights())
        self._averager, self._class_counts, self.n_iter_ = averager, counts.copy(), epochs
        return self

    def _learn(self, batch: Batch) -> None:
        values = batch.X if isinstance(batch.X, np.ndarray) else batch.X.data
        if values.size and not -LARGEST < float(values.min()) <= float(values.max()) < LARGEST:
            inputs.refuse_values(batch.X)
        fitted, counts = self.__sklearn_is_fitted__(), self._counts_with(batch)
        part, columns = Part(batch), batch.X.shape[1]
        used, sparse = part.batch, not isinstance(batch.X, np.ndarray)
        averager = self._averager if fitted else self._start(len(batch.classes), columns, sparse)
        if not averager.is_writeable:
            averager = deepcopy(averager)
        factor = self._factors(batch.classes, counts, averager.rows + len(used.label))
        if fitted and len(batch.classes) > len(self.classes_):
            averager.add_classes(self._places_in(batch.classes), len(batch.classes))
        averager.check(score_count(len(batch.classes)), batch.X.shape[1])
        averager.learn(part.rows, used.label, row_weights(used.label, used.weight, factor))
        W, b = averager.weights()
        if len(batch.classes) == 1:  # There are no odds yet.
            W, b = np.zeros_like(W), np.zeros_like(b)
        self._keep(columns, batch.names, batch.classes, batch.closed, W, b)
        self._averager, self._class_counts, self.n_iter_ = averager, counts, 1

    def _stepper(self, like: Row) -> Step | None:
        W, b = self._weights()
        own = W is self.coef_ and b is self.intercept_ and self._averager.is_writeable
        if self.class_weight is not None or len(self.classes_) < 2 or not own or W.dtype != float:
            return None
        return self._averager.one_by_one(W, b, self._class_counts, like)

    def _widen(self, columns: int) -> None:
        self._averager = self._averager.widened(columns)
        self.coef_, self.intercept_ = self._averager.weights()

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probability of each class, shaped (rows, classes)."""
        if is_lazy(X):
            return per_partition(self.predict_proba, X, np.empty((0, len(self.classes_))))
        chances = self._scores(X, probabilities)
        return chances if len(self.classes_) > 1 else np.ones((len(chances), 1))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class of each row. A Dask collection gives a lazy Dask array."""
        return per_partition(self.predict, X, self.classes_) if is_lazy(X) else super().predict(X)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of the rows that are classified right."""
        if not is_lazy(X):
            return super().score(X, y, sample_weight)

        def weigh(rows: Any, labels: Any, weight: Any = None) -> tuple[float, float]:
            if not rows.shape[0]:
                return 0, 0
            return self._weigh_right(self.predict(rows), labels, weight)

        counts = computed(with_targets(weigh, X, y, sample_weight), current_client())
        return share(*np.sum(counts, 0))

    def _start(self, classes: int, columns: int, sparse: bool) -> Averager:
        margin, bias = float(self.margin), float(self.fit_intercept)
        return Averager.start(score_count(classes), columns, sparse, margin, bias)

    def _factors(self, classes: Classes, counts: Floats, rows: int) -> Floats:
        """Factors by class that make the rows' weights average 1, whatever their unit."""
        of_class = np.ones(len(counts))
        if self.class_weight is not None:
            of_class = class_weights(self.class_weight, classes, counts)
        return of_class * (rows / ((counts @ of_class) or 1))

    def _check_params(self) -> None:
        inputs.check_number("margin", self.margin, 0, open_ends=True)
        inputs.check_number("max_iter", self.max_iter, 1, whole=True, also=["auto"])
        inputs.check_flags(self, "fit_intercept", "shuffle")

    def _check_state(self) -> None:
        super()._check_state()
        self._averager.check(score_count(len(self.classes_)), self.n_features_in_)


def passes(rows: int, columns: int) -> int:
    """The default number of passes. Measured: small tables gain from more, large ones do not."""
    most = max(15, 400 // rows)  # A handful of rows still needs some hundreds of steps.
    fewest = 2 if rows > 100 * columns else 4  # Each of many columns is in few of the rows.
    return min(max(round(6 * (20_000 / rows) ** 0.45), fewest), most)
