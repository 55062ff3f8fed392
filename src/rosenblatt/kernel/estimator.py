"""The perceptron for curved boundaries: a kernel, and a budget of support vectors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from rosenblatt.arrays import Floats, Integers, or_ones, read_only
from rosenblatt.estimators import inputs
from rosenblatt.estimators.inputs import NamedColumns
from rosenblatt.estimators.labels import (
    Batch,
    Classifier,
    check_class_weight_names,
    check_learnable,
    class_weights,
    score_count,
)
from rosenblatt.kernel.calibration import calibrate
from rosenblatt.kernel.machine import Machine, Space
from rosenblatt.kernel.passes import Training
from rosenblatt.model.expression import Expression
from rosenblatt.model.fields import Saved
from rosenblatt.model.links import probabilities

MAX_BUDGET = 16_000
MAX_CELLS = 100_000_000  # In the support vectors and their weights.
VOTERS = 31
_CALIBRATION_ROWS = 1000
_SCORES_AT_ONCE = 500_000


class KernelPerceptron(Classifier):
    """A classifier with curved boundaries that works on raw columns, with probabilities.

    A standardised row z has the scores s = Σⱼ A[:, j] k(Sⱼ, z) over the support vectors S. With
    its own class y and best rival r:

        if s[y] − s[r] < margin:    z joins S as Sⱼ,    A[y, j] += 1,    A[r, j] −= 1

    Parameters
    ----------
    kernel : "rbf" or "poly"
        exp(−gamma ‖a − b‖²) or (gamma a·b + coef0) ^ degree, on the standardised rows.
    gamma : float, "scale", "auto" or None
        As in scikit-learn. None is "scale", made larger for RBF, most on few columns.
    degree, coef0
        Of the polynomial kernel.
    budget : int or "auto"
        The most support vectors to keep. "auto" is 80 a column and at least 500, or 16,000 for
        more than 50 columns.
    voted : bool
        Let the weights from 31 periods of training vote, instead of averaging them all.
    margin : float or "auto"
        How far ahead the right class must be, in updates. A larger margin is smoother.
    max_iter : int or "auto"
        The most passes over the rows. "auto" is from 3 on large tables to 40 on small ones.
    class_weight, shuffle, random_state
        As in scikit-learn. The default seed makes a fit repeatable.

    Attributes
    ----------
    support_ : (vectors,)
        The numbers of the training rows that were kept.
    support_vectors_ : (vectors, columns)
        Those rows, as they were given.
    classes_ : (classes,)
    gamma_ : float
    n_iter_ : int

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> KernelPerceptron().fit(X, y).predict(X).tolist()
    [0, 1, 1, 0]
    """

    _takes_sparse = True
    n_iter_: Annotated[int, Saved("passes")]
    _machine: Annotated[Machine, Saved(flat=True)]
    _factor: Annotated[float, Saved("log_odds_factor")]
    _support: Annotated[Integers, Saved(dtypes=None)]
    _support_vectors: Annotated[inputs.Matrix, Saved()]

    def __init__(
        self,
        *,
        kernel: Literal["rbf", "poly"] = "rbf",
        gamma: float | Literal["scale", "auto"] | None = None,
        degree: int = 3,
        coef0: float = 1.0,
        budget: int | Literal["auto"] = "auto",
        voted: bool = False,
        margin: float | Literal["auto"] = "auto",
        max_iter: int | Literal["auto"] = "auto",
        class_weight: dict[Any, float] | Literal["balanced"] | None = None,
        shuffle: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.budget = budget
        self.voted = voted
        self.margin = margin
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.shuffle = shuffle
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from X, shaped (rows, columns), and its labels y."""
        self._check_params()
        batch, kept = self._read(X, y, sample_weight)
        assert batch.weight is not None
        size, columns = batch.X.shape
        budget = _budget(columns) if self.budget == "auto" else int(self.budget)
        periods, rules = VOTERS if self.voted else 1, score_count(len(batch.classes))
        if min(budget, size) * (columns + periods * rules) > MAX_CELLS:
            raise ValueError(
                f"{min(budget, size):,} support vectors, with {columns:,} columns and "
                f"{len(batch.classes):,} classes, are past the limit of {MAX_CELLS:,} cells. "
                "Lower the budget, or use AveragedPerceptron."
            )
        usual = _passes(size, columns)
        passes = usual if self.max_iter == "auto" else int(self.max_iter)
        margin = max(usual / 3.5, 2.5) if self.margin == "auto" else float(self.margin)
        random = np.random.default_rng(inputs.random_key(self.random_state))
        rows = inputs.as_rows(batch.X)
        sampled_rows = min(_CALIBRATION_ROWS, max(_SCORES_AT_ONCE // rules, 100))
        try:
            space = Space.of(rows, self.kernel, self.gamma, self.coef0, self.degree)
            training = Training(
                space, rows, batch.label, batch.weight * space.steps(rows) / margin,
                rules, periods, budget, passes, random if self.shuffle else None,
            )  # fmt: skip
            machine, support, passes = training.run(np.arange(size))
            sample, scores = training.fresh_scores(machine, sampled_rows, random)
        except FloatingPointError:
            inputs.refuse_values(batch.X)
        sampled = batch.label[sample], batch.weight[sample]
        self._factor, offsets = calibrate(scores, *sampled, batch.counts())
        machine = replace(machine, offsets=offsets / self._factor)

        inputs.keep_columns(self, batch.X.shape[1], batch.names)
        self.classes_, self._machine = batch.classes, machine
        self._support, self._support_vectors = kept[support], batch.X[support]
        self.n_iter_ = passes
        return self

    @property
    def support_(self) -> Integers:
        return read_only(self._support)

    @property
    def support_vectors_(self) -> inputs.Matrix:
        if sparse.issparse(vectors := self._support_vectors):
            vectors = vectors.copy()  # It cannot refuse a new entry.
            read_only(vectors.data)
            return vectors
        return read_only(vectors)

    @property
    def gamma_(self) -> float:
        return self._machine.space.gamma

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probability of each class, shaped (rows, classes)."""
        return self._scores(X, probabilities)

    def predict_one(self, x: Any) -> Any:
        """The class of one row, or None before `fit`. A dict is read by the columns' names."""
        if not self.__sklearn_is_fitted__():
            return None
        if hasattr(x, "keys") and hasattr(self, "feature_names_in_"):
            x = NamedColumns(tuple(self.feature_names_in_), open=False).row(x)
        elif isinstance(x, Mapping):
            raise ValueError("x has names, but this model learnt from columns without names.")
        return self.predict(inputs.one_row(x))[0]

    def expressions(self, names: Sequence[str]) -> tuple[Expression, ...]:
        """None: a sum over hundreds of support vectors is no formula to read."""
        return ()

    def _scores(self, X: Any, then: Callable[[Floats], Any] = np.asarray) -> Any:
        X = self._read_rows(X)
        self._check_state()
        rows, size = inputs.as_rows(X), X.shape[0]
        step = max(_SCORES_AT_ONCE // len(self.classes_), 1)
        shares = (np.arange(first, min(first + step, size)) for first in range(0, size, step))
        try:
            found = [then(self._factor * self._machine.scores(rows, share)) for share in shares]
            return np.concatenate(found)
        except FloatingPointError:
            inputs.refuse_values(X)

    def _read(self, X: Any, y: Any, sample_weight: Any) -> tuple[Batch, NDArray[np.intp]]:
        """The rows that have any weight, with weights that average 1, and their numbers."""
        batch = Batch.read(X, y, sample_weight)
        weight = batch.weight = or_ones(batch.weight, len(batch.label))
        if self.class_weight is not None and weight.any():
            check_class_weight_names(self.class_weight, batch.classes)
            weight *= class_weights(self.class_weight, batch.classes, batch.counts())[batch.label]
        kept = np.flatnonzero(weight > 0)
        check_learnable(batch.classes, len(kept) > 0)
        weight *= len(kept) / weight.sum()
        return batch.without_weightless(), kept

    def _check_params(self) -> None:
        if self.kernel not in ("rbf", "poly"):
            raise ValueError(f"kernel must be 'rbf' or 'poly', not {self.kernel!r}.")
        gammas = None, "scale", "auto"
        inputs.check_number("gamma", self.gamma, 0, 1e30, open_ends=True, also=gammas)
        inputs.check_number("degree", self.degree, 1, 30, whole=True)
        inputs.check_number("coef0", self.coef0, 0)
        inputs.check_number("budget", self.budget, 1, MAX_BUDGET, whole=True, also=["auto"])
        inputs.check_number("margin", self.margin, 0, open_ends=True, also=["auto"])
        inputs.check_number("max_iter", self.max_iter, 1, whole=True, also=["auto"])
        inputs.check_flags(self, "voted", "shuffle")

    def _check_state(self) -> None:
        self._machine.check(score_count(len(self.classes_)), self.n_features_in_)

    _after_loading = _check_state


def _budget(columns: int) -> int:
    """Measured: in many columns, a few thousand vectors cannot stand in for the rest."""
    return max(80 * columns, 500) if columns <= 50 else MAX_BUDGET


def _passes(rows: int, columns: int) -> int:
    """Measured: few rows need more passes, and so do the fine boundaries of few columns."""
    return int(np.clip(round(np.clip(60 / columns, 4, 10) * (20_000 / rows) ** 0.5), 3, 40))
