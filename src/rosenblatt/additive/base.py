"""What the additive classifier and regressor share."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from rosenblatt.additive.copies import evidence_in
from rosenblatt.additive.frames import Category, Frame
from rosenblatt.additive.rule.losses import Loss
from rosenblatt.additive.rule.training import Training
from rosenblatt.additive.scoring import Scorer
from rosenblatt.additive.terms import Cut, Term, cut_category, cut_numbers
from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.threads import in_threads
from rosenblatt.estimators import inputs
from rosenblatt.estimators.explaining import Explains
from rosenblatt.estimators.regression import column_names
from rosenblatt.estimators.saving import ANY_LENGTH, Saved, columns_from_saved, columns_to_saved
from rosenblatt.model.expression import Expression, add

MOST_PAIRS = 60


@dataclass(frozen=True)
class BinnedRows:
    """The rows that count: their `places` in X, their weights, and their columns in bins."""

    places: Integers
    weight: Floats
    cuts: list[Cut]
    monotone: dict[int, int]

    def fit_curves(self, loss: Loss) -> Training:
        training = Training([cut.binned for cut in self.cuts], loss, self.monotone)
        training.fit_curves()
        return training


class AdditiveModel(Explains, BaseEstimator):
    max_pairs: int
    monotone: Mapping[Any, int] | None
    categories: Sequence[Any]
    terms_: list[Term]
    intercept_: Any

    def contributions(self, X: Any) -> Floats:
        """Each term's part in each row's score, shaped (rows, terms), in the order of `terms_`.

        With three or more classes, a last axis is for the class. Their sum over the terms, plus
        `intercept_`, is the score.
        """
        frame = self._read_rows(X)
        parts = self._scorer.each(frame).transpose(2, 0, 1)
        return parts if parts.shape[2] > 1 else parts[..., 0]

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

        def cut(j: int) -> Cut:
            column = columns[j]
            if isinstance(column, Category):
                return cut_category(names[j], column._replace(codes=column.codes[rows]), weight)
            return cut_numbers(names[j], column.take(rows), weight)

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

    def _keep(self, frame: Frame, terms: list[Term], intercept: Floats) -> None:
        inputs.keep_columns(self, frame.shape[1], frame.given_names)
        self._keep_terms(terms, intercept)

    def _keep_terms(self, terms: list[Term], intercept: Floats) -> None:
        self.terms_ = terms
        self.intercept_ = intercept if len(intercept) > 1 else float(intercept[0])
        self._scorer = Scorer(terms, self._names(), len(intercept))

    def _names(self) -> tuple[str, ...]:
        return column_names(getattr(self, "feature_names_in_", None), self.n_features_in_)

    def _read_rows(self, X: Any) -> Frame:
        if not hasattr(self, "terms_"):  # scikit-learn's check takes longer than one row.
            check_is_fitted(self)
        frame = Frame.of(X)
        inputs.check_columns(self, X, frame, frame.given_names)
        return frame

    def _scores(self, X: Any) -> Floats:
        """Shaped (outputs, rows)."""
        frame = self._read_rows(X)
        scores = self._scorer.total(frame)
        scores += np.reshape(self.intercept_, (-1, 1))
        return scores

    def _sums(self, names: Sequence[str]) -> tuple[Expression, ...]:
        check_is_fitted(self)
        new_names = dict(zip(self._names(), names, strict=True))
        terms = [term.renamed(new_names) for term in self.terms_]
        intercepts = np.atleast_1d(self.intercept_).tolist()
        return tuple(add(*(term.steps(k) for term in terms), b) for k, b in enumerate(intercepts))

    def _to_saved(self) -> dict[str, Any]:
        terms = [term.to_saved() for term in self.terms_]
        return columns_to_saved(self) | {
            "terms": terms,
            "intercept": np.atleast_1d(self.intercept_),
        }

    def _from_saved(self, saved: Saved) -> None:
        columns_from_saved(self, saved)
        intercept = saved.array("intercept", ANY_LENGTH)
        terms = [Term.from_saved(Saved(one), len(intercept)) for one in saved["terms"]]
        if not {name for term in terms for name in term.columns} <= set(self._names()):
            raise ValueError("a term is of a column that the model lacks")
        self._keep_terms(terms, intercept)
