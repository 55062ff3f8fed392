"""The additive model for numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf, log
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from rosenblatt.additive.base import MOST_PAIRS, AdditiveModel, BinnedRows
from rosenblatt.additive.frames import Frame
from rosenblatt.additive.rule.losses import Poisson, Squared
from rosenblatt.additive.rule.training import Training
from rosenblatt.additive.terms import terms_of
from rosenblatt.arrays import Booleans, Floats
from rosenblatt.compiled.threads import in_threads, one_thread
from rosenblatt.estimators import inputs
from rosenblatt.estimators.lazy import in_memory
from rosenblatt.estimators.regression import read_target
from rosenblatt.estimators.saving import Saved
from rosenblatt.model.expression import Call, Clipped, Expression

_LINKS = "auto", "identity", "log"
_FOR_THE_LOG = 1.03  # Terms that add are easier to read, and may err so much more.
_LEAST_SPARE = 0.01  # Of the rows, so that curves which fit them all still have a finite error.
_BULK = 0.9  # The share of the targets that lie nearest their median.
# An outlier is so many times further from the median than those, and lies beyond an empty stretch
# that is as long as the whole way to it. A long tail has no such gap.
_FAR_OUT, _GAP = 4.0, 2.0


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
    terms_ : list of Term, the most important first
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
        frame = Frame.of(X)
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
        self._keep(frame, terms, intercept + fit.origin)
        self.link_, self.outliers_ = fit.link, binned.places[is_outlier]
        low = 0.0 if y.min() >= 0 else -inf
        high = float(y.max()) if fit.link == "log" else inf
        self.limits_ = low, high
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
        [score] = self._scores(X)
        with np.errstate(over="ignore"):
            return np.clip(np.exp(score) if self.link_ == "log" else score, *self.limits_)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R²: the share of the variance of y that the predictions explain."""
        return super().score(*in_memory(X, y, sample_weight))

    def expressions(self, names: Sequence[str]) -> tuple[Expression, ...]:
        """The prediction as one tree, over inputs with these names."""
        [tree] = self._sums(names)
        tree = Call("exp", tree) if self.link_ == "log" else tree
        return (tree if self.limits_ == (-inf, inf) else Clipped(tree, *self.limits_),)

    def _to_saved(self) -> dict[str, Any]:
        own = {"link": self.link_, "limits": np.array(self.limits_), "outliers": self.outliers_}
        return super()._to_saved() | own

    def _from_saved(self, saved: Saved) -> None:
        super()._from_saved(saved)
        low, high = saved.array("limits", 2).tolist()
        self.link_, self.limits_, self.outliers_ = saved["link"], (low, high), saved["outliers"]
        if self.link_ not in ("identity", "log") or np.size(self.intercept_) != 1:
            raise ValueError("the link or the scores do not fit a regressor")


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
