"""From a column to its bins, and from what was learnt on bins to a term that a person can read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from rosenblatt.additive.frames import Category
from rosenblatt.additive.rule.bins import Binned, bins_of, thresholds
from rosenblatt.additive.rule.grid import Grid
from rosenblatt.additive.rule.training import Learnt, Training
from rosenblatt.arrays import Floats, Integers
from rosenblatt.estimators.saving import Saved
from rosenblatt.model.expression import Axis, Bins, Levels, Steps
from rosenblatt.model.expression.plain_data import axis_from_data, axis_to_data

_MOST_LEVELS = 30_000  # The commonest. A bin's number has 16 bits.


@dataclass(frozen=True, eq=False, repr=False)
class Term:
    """The part of the score that one column gives, or a pair beyond its two curves.

    Attributes
    ----------
    bins : for each column, `Bins` with `edges`, or `Levels` with `values` and their `places`
        The last bin is for a missing number, or for a category's rare and new values.
    scores, standard_errors : arrays with an axis for each column
        With three or more classes, a last axis is for the class. The scores average 0 over the
        training rows. The errors take the other terms as known.
    shares : array with an axis for each column, the share of the training rows in each bin
    ranges : for each column of numbers, its least and greatest value in training; or None
    """

    bins: tuple[Axis, ...]
    scores: Floats
    standard_errors: Floats
    shares: Floats
    ranges: tuple[tuple[float, float] | None, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(axis.name for axis in self.bins)

    @property
    def name(self) -> str:
        return " × ".join(self.columns)

    @property
    def importance(self) -> float:
        """The standard deviation of its part in the score, over the training rows and classes."""
        scores = self.by_output()
        largest = np.abs(scores).max() or 1.0
        return float(largest * np.sqrt(np.mean((scores / largest) ** 2 @ self.shares.ravel())))

    def by_output(self) -> Floats:
        """The scores, shaped (the model's scores, cells)."""
        return self.scores.reshape(self.shares.size, -1).T

    def renamed(self, names: dict[str, str]) -> Self:
        return replace(self, bins=tuple(replace(a, column=names[a.column]) for a in self.bins))

    def steps(self, output: int) -> Steps:
        return Steps(self.bins, tuple(self.by_output()[output].tolist()))

    def __repr__(self) -> str:
        return f"<Term {self.name}, importance {self.importance:.3g}>"

    def to_saved(self) -> dict[str, Any]:
        return {
            "axes": [axis_to_data(axis) for axis in self.bins],
            "scores": self.scores,
            "standard_errors": self.standard_errors,
            "shares": self.shares,
            "ranges": [one and list(one) for one in self.ranges],
        }

    @classmethod
    def from_saved(cls, saved: Saved, outputs: int) -> Self:
        bins = tuple(map(axis_from_data, saved["axes"]))
        ranges = tuple(one and (float(one[0]), float(one[1])) for one in saved["ranges"])
        if not 1 <= len(bins) == len(ranges) <= 2:
            raise ValueError("a term has one column or two")
        cells = tuple(map(len, bins))
        shape = (*cells, outputs) if outputs > 1 else cells
        scores, errors = saved.array("scores", *shape), saved.array("standard_errors", *shape)
        return cls(bins, scores, errors, saved.array("shares", *cells), ranges)


@dataclass(frozen=True, eq=False)
class Cut:
    """A column of the training rows, in bins."""

    axis: Axis
    binned: Binned
    range: tuple[float, float] | None = None


def cut_numbers(name: str, x: Floats, weight: Floats) -> Cut:
    x = x.astype(np.float64, copy=False)
    low, high = np.fmin.reduce(x), np.fmax.reduce(x)
    if np.isinf([low, high]).any():  # Infinity joins the last finite value.
        finite = x[np.isfinite(x)] if np.isfinite(x).any() else np.zeros(1)
        low, high = finite.min(), finite.max()
        x = np.clip(x, low, high)
    edges, centres = thresholds(x, weight)
    binned = Binned.of(bins_of(x, edges), len(edges) + 2, weight, centres)
    ends = (float(low), float(high)) if low <= high else (0.0, 0.0)
    return Cut(Bins(name, tuple(edges.tolist())), binned, ends)


def cut_category(name: str, column: Category, weight: Floats) -> Cut:
    """A value that only one row has joins the last bin, since a score would memorise that row."""
    labels, label_of = np.unique(np.array(column.labels, object), return_inverse=True)
    codes = label_of[column.codes]
    rows = np.bincount(codes, minlength=len(labels))
    commonest = np.argsort(-rows, kind="stable")[:_MOST_LEVELS]
    kept = np.sort(commonest[rows[commonest] > 1])
    places = np.full(len(labels), len(kept), np.uint16)
    places[kept] = np.arange(len(kept))
    axis = Levels(name, tuple(labels[kept].tolist()), tuple(range(len(kept))))
    return Cut(axis, Binned.of(places[codes], len(axis), weight))


def terms_of(training: Training, cuts: Sequence[Cut], unit: float) -> tuple[list[Term], Floats]:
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


def _bins_of(learnt: Learnt, cuts: Sequence[Cut]) -> tuple[Axis, ...]:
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
