"""Why a model that is a sum gave a row its answer: each column's contribution, in words."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import isfinite
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.layout import Printed, printable, say
from rosenblatt.model.expression.cells import words_in
from rosenblatt.model.expression.evaluation import evaluate
from rosenblatt.model.expression.nodes import (
    Call,
    Clipped,
    Constant,
    Expression,
    Lookup,
    Product,
    Steps,
    Sum,
    WeightedSum,
    Words,
    add,
    columns_of,
    multiply,
    terms_of,
    with_children,
    without_parameters,
)
from rosenblatt.wording import figure, quoted

_MOST_WORDS = 3

Columns: TypeAlias = tuple[str, ...]
AverageRow: TypeAlias = Mapping[str, Any]
"""A number's mean or, for a category or a text, the share of the rows with each value or word."""


@dataclass(frozen=True)
class Reason:
    """How far a column, or some that act together, moved a row's score from the average row's.

    For classes, a positive `contribution` is toward the predicted class. Where effects multiply,
    it is the log of a factor.
    """

    columns: Columns
    contribution: float
    text: str

    def __str__(self) -> str:
        return self.text


class Reasons(Printed, list[Reason]):
    """One row's, the largest first. They show as one line each."""

    def _print(self) -> None:
        for reason in self:
            say(reason.text)


def check_count(most: int | None) -> None:
    if most is not None and not (isinstance(most, Integral) and most >= 1):
        raise ValueError(f"The number of reasons must be a whole number from 1, not {most!r}.")


class Explainer:
    """`trees` are a model's scores: one, or one for each of three or more `classes`.

    With no `average` row, each term counts as it stands.
    """

    def __init__(
        self, trees: Sequence[Expression], average: AverageRow | None, classes: Sequence[Any] = ()
    ) -> None:
        self.classes = [quoted(str(label)) for label in classes]
        trees = [tree.argument if isinstance(tree, Clipped) else tree for tree in trees]
        match trees:
            case [Call("exp", argument)]:
                self.multiplies, trees = True, [argument]
            case _:
                self.multiplies = False
        self.sums = [_Sum(tree, average) for tree in trees]
        self.groups = list(dict.fromkeys(group for one in self.sums for group in one.groups))
        if len(self.groups) == 1 and len(self.groups[0]) > 1 and not self.sums[0].has_steps:
            raise ValueError(
                "This formula is not a sum: its columns act together in one term, so none has a "
                "contribution of its own."
            )
        place = {group: g for g, group in enumerate(self.groups)}
        self._places = [np.array([place[group] for group in one.groups], int) for one in self.sums]
        self._word_scores = cache(self._scores_of_words)

    def contributions(self, table: Mapping[str, Any], predicted: Integers) -> Floats:
        """Shaped (groups, rows). `predicted` has each row's place among the classes, if any."""
        found = np.zeros((len(self.groups), len(predicted)))
        for k, (one, places) in enumerate(zip(self.sums, self._places, strict=True)):
            found[places] += one.values(table, len(predicted)) * self._toward(k, predicted)
        return found

    def reasons(
        self, table: Mapping[str, Any], predicted: Integers, most: int | None,
        shown: Callable[[str, Any], str],
    ) -> Iterator[list[Reason]]:  # fmt: skip
        """Each row's, the largest first. `shown` puts a cell of a named column into words."""
        found = self.contributions(table, predicted).T
        sizes = np.where(np.isnan(found), np.inf, np.abs(found))
        largest = np.argsort(-sizes, axis=1, kind="stable")[:, :most]
        groups, values = largest.tolist(), np.take_along_axis(found, largest, axis=1).tolist()

        # Cells and amounts repeat, and putting a number into words is most of the work.
        shown, amount, texts = cache(shown), cache(self._amount), self.sums[0].texts
        cells = cache(lambda name: np.asarray(table[name], object).tolist())

        def reason(row: int, label: int, columns: Columns, value: float) -> Reason:
            facts = [
                self._words(name, cells(name)[row], label, value)
                if name in texts
                else f"{name} is {shown(name, cells(name)[row])}"
                for name in columns
            ]
            return Reason(
                columns, value, printable(f"{' and '.join(facts)} ({amount(value, label)})")
            )

        for row, label in enumerate(predicted.tolist()):
            pairs = zip(groups[row], values[row], strict=True)
            yield [reason(row, label, self.groups[g], value) for g, value in pairs if value]

    def _toward(self, k: int, predicted: Any) -> Any:
        """How much score k counts for the predicted class. What all classes gain is no reason."""
        if len(self.sums) > 1:
            return (predicted == k) - 1 / len(self.sums)
        return 2 * predicted - 1 if self.classes else 1

    def _amount(self, value: float, label: int) -> str:
        if not isfinite(value):
            return "undefined"
        if self.classes:
            side = "toward" if value > 0 else "against"
            return f"{figure(abs(value), 3)} {side} {self.classes[label]}"
        if self.multiplies:
            return f"×{figure(np.exp(value), 3)}"
        return ("+" if value > 0 else "") + figure(value, 3)

    def _words(self, name: str, cell: Any, label: int, value: float) -> str:
        """For a column of text, the words that push furthest the way that the whole cell does."""
        node, scores = self.sums[0].texts[name], self._word_scores(name, label)
        pushes = [(scores.get(w, 0.0) * value, w) for w in words_in(cell, pairs=node.pairs)]
        words = [word for push, word in sorted(pushes, reverse=True)[:_MOST_WORDS] if push > 0]
        return f"{name} has {', '.join(map(quoted, words))}" if words else f"the words {name} lacks"

    def _scores_of_words(self, name: str, label: int) -> dict[str, float]:
        scores: dict[str, float] = {}
        for k, one in enumerate(self.sums):
            if node := one.texts.get(name):
                for word, score in zip(node.words, node.scores, strict=True):
                    scores[word] = scores.get(word, 0.0) + score * self._toward(k, label)
        return scores


class _Sum:
    """One score, with its terms gathered into `groups` by the columns that they read."""

    def __init__(self, tree: Expression, average: AverageRow | None) -> None:
        self.weights: Floats | None = None
        self.groups: list[Columns]
        gathered: dict[frozenset[str], list[Expression]] = {}
        if isinstance(tree, WeightedSum):  # It may have a million columns, so it stays whole.
            self.groups = [(name,) for name in columns_of(tree)]
            self.weights = np.array([weight for weight in tree.weights if weight])
            self.usual = self.weights * [average[name] if average else 0 for [name] in self.groups]
        else:
            for term in _spread_out(without_parameters(tree)):
                if columns := columns_of(term):
                    gathered.setdefault(frozenset(columns), []).append(term)
            self.parts = [add(*terms) for terms in gathered.values()]
            self.groups = [columns_of(part) for part in self.parts]
            self.usual = np.array(
                [_on_average(part, average) if average else 0 for part in self.parts]
            )
        terms = [term for some in gathered.values() for term in some]
        self.texts = {term.column: term for term in terms if isinstance(term, Words)}
        self.has_steps = any(isinstance(term, Steps) for term in terms)
        if not np.isfinite(self.usual).all():
            raise ValueError("This formula is undefined on the average row, where reasons start.")

    def values(self, table: Mapping[str, Any], rows: int) -> Floats:
        """Shaped (groups, rows)."""
        if self.weights is None:
            values = np.array([evaluate(part, table, rows) for part in self.parts])
        else:
            cells = np.array([table[name] for [name] in self.groups]).reshape(-1, rows)
            values = cells * self.weights[:, None]
        return values.reshape(-1, rows) - self.usual[:, None]


def _spread_out(tree: Expression) -> Iterator[Expression]:
    """Its terms, also those within brackets that only a number multiplies."""
    for term in terms_of(tree):
        match term:
            case Sum():
                yield from _spread_out(term)
            case Product((Constant() as number, Sum() | WeightedSum() as inner)):
                yield from (multiply(number, one) for one in _spread_out(inner))
            case _:
                yield term


def _on_average(part: Expression, average: AverageRow) -> float:
    def with_average_scores(node: Expression) -> Expression:
        match node:
            case Lookup(column, values, scores) | Words(column, values, scores):
                shares = [average[column].get(value, 0.0) for value in values]
                return Constant(float(np.dot(shares, scores)))
        return with_children(node, with_average_scores)

    tree = with_average_scores(part)
    return float(evaluate(tree, {name: [average[name]] for name in columns_of(tree)}, 1)[0])
