"""The fitted model: terms that a person can read, and their sum. It needs only NumPy."""

import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from math import inf
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from rosenblatt.additive.frames import MOST_LEVELS, ROWS_AT_ONCE, Frame
from rosenblatt.arrays import Floats, Integers, ReadOnlyArrays, read_only
from rosenblatt.model.categories import Values
from rosenblatt.model.expression import Axis, Bins, Call, Clipped, Expression, Steps, add
from rosenblatt.model.fields import Saved
from rosenblatt.model.functions import column_names

LINKS = "identity", "log"
_WHOLE_NUMBER = re.compile("0|-?[1-9][0-9]{0,14}")  # A float holds it exactly.
_WORTH_NUMBA = 20_000_000  # Rows times terms. NumPy takes as long over these as Numba does to load.


@dataclass(frozen=True, eq=False, repr=False)
class Term(ReadOnlyArrays):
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

    bins: Annotated[tuple[Axis, ...], Saved("axes")]
    scores: Floats
    standard_errors: Floats
    shares: Floats
    ranges: tuple[tuple[float, float] | None, ...]

    def __post_init__(self) -> None:
        for name in ("scores", "standard_errors", "shares"):
            object.__setattr__(self, name, read_only(np.array(getattr(self, name), float)))
        if not 1 <= len(self.bins) == len(self.ranges) <= 2:
            raise ValueError("a term has one column or two")
        cells, shape = tuple(map(len, self.bins)), self.scores.shape
        if not (cells == self.shares.shape == shape[: len(cells)]) or (
            self.standard_errors.shape != shape
        ):
            raise ValueError(f"the shape of the term {self.name!r} does not fit its bins")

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


@dataclass(frozen=True, eq=False)
class Terms(ReadOnlyArrays):
    """score = intercept + Σ terms. Its value is that or, under the log `link`, exp(score).

    The value is then kept within the `limits`. A classifier has neither a link nor limits.
    """

    columns: int
    column_names: tuple[str, ...] | None
    terms: tuple[Term, ...]
    intercept: Annotated[Floats, Saved(shape=["scores"])]
    link: str = "identity"
    limits: tuple[float, float] = (-inf, inf)

    def __post_init__(self) -> None:
        object.__setattr__(self, "terms", tuple(self.terms))
        object.__setattr__(self, "intercept", read_only(np.array(self.intercept, float, ndmin=1)))
        if self.link not in LINKS or not self.limits[0] <= self.limits[1]:
            raise ValueError("the link or the limits are not valid")
        by_class = self.intercept.shape if len(self.intercept) > 1 else ()
        if any(term.scores.shape != term.shares.shape + by_class for term in self.terms):
            raise ValueError("the shape of a term does not fit the intercept")
        if not {name for term in self.terms for name in term.columns} <= set(self.names):
            raise ValueError("a term is of a column that the model lacks")
        _ = self._plan  # Making it checks the bins.

    @cached_property
    def _plan(self) -> "_Plan":
        return _Plan(self.terms, self.names, len(self.intercept))

    @cached_property
    def names(self) -> tuple[str, ...]:
        return column_names(self.column_names, self.columns)

    def __call__(self, X: Frame | Floats) -> Floats:
        """Shaped (rows, scores). In a matrix, a category is a column of whole numbers."""
        [scores] = self._plan.scores(X, apart=False)
        scores += self.intercept[:, None]
        return value_of(scores, self.link, self.limits).T

    def contributions(self, X: Frame | Floats) -> Floats:
        """Shaped (rows, terms), with a last axis for the class if there are three or more."""
        parts = self._plan.scores(X, apart=True).transpose(2, 0, 1)
        return parts if parts.shape[2] > 1 else parts[..., 0]

    def expressions(self, names: Sequence[str]) -> tuple[Expression, ...]:
        new_names = dict(zip(self.names, names, strict=True))
        terms = [term.renamed(new_names) for term in self.terms]

        def tree(output: int) -> Expression:
            score = add(*(term.steps(output) for term in terms), float(self.intercept[output]))
            value = Call("exp", score) if self.link == "log" else score
            return value if self.limits == (-inf, inf) else Clipped(value, *self.limits)

        return tuple(map(tree, range(len(self.intercept))))


def value_of(scores: Floats, link: str, limits: tuple[float, float] = (-inf, inf)) -> Floats:
    if link == "log":
        with np.errstate(over="ignore"):
            scores = np.exp(scores)
    return scores if limits == (-inf, inf) else scores.clip(*limits)


class _Plan:
    """How the terms are summed: each column is cut once, and each term is a table over its bins."""

    def __init__(self, terms: Sequence[Term], names: Sequence[str], outputs: int) -> None:
        self.outputs = outputs
        axes: dict[str, list[Axis]] = {}
        for axis in (axis for term in terms for axis in term.bins):
            axes.setdefault(axis.column, []).append(axis)
        place_of = {name: j for j, name in enumerate(names)}
        self.columns = {name: _FinestBins(place_of[name], own) for name, own in axes.items()}
        self.tables = [self._table(term) for term in terms]

    def _table(self, term: Term) -> tuple[str, Integers, str, Integers, Floats]:
        """Two columns, each with what its bins add to a cell's number, and the cells' scores."""
        first, last = term.bins[0], term.bins[-1]
        row_length = len(last) if len(term.bins) == 2 else 0
        rows = self.columns[first.column].places_on(first) * np.uint32(row_length)
        across = self.columns[last.column].places_on(last)
        return first.column, rows, last.column, across, np.array(term.by_output(), order="C")

    def scores(self, X: Frame | Floats, *, apart: bool) -> Floats:
        """Shaped (terms, outputs, rows). Unless they are kept `apart`, the terms count as one."""
        frame = X if isinstance(X, Frame) else Frame(X.T, None, X.shape)
        loops = _loops_for(frame.shape[0] * len(self.tables) * self.outputs)
        cutters = {name: one.cutter(frame, loops) for name, one in self.columns.items()}
        scores = np.zeros((len(self.tables) if apart else 1, self.outputs, frame.shape[0]))

        def score_block(start: int) -> None:
            block = slice(start, start + ROWS_AT_ONCE)
            cells = {name: cutter(block) for name, cutter in cutters.items()}
            for t, (first, rows, last, across, table) in enumerate(self.tables):
                into = scores[t if apart else 0]
                loops.add_scores(cells[first], rows, cells[last], across, table, into, start)

        list(loops.map(score_block, range(0, frame.shape[0], ROWS_AT_ONCE)))
        return scores


class _FinestBins:
    """A column's finest bins: between all its terms' edges, or one for each value that any has."""

    def __init__(self, place: int, axes: Sequence[Axis]) -> None:
        self.place, self.is_number = place, isinstance(axes[0], Bins)
        edges, values = set[float](), set[str]()
        for axis in axes:
            if isinstance(axis, Bins) != self.is_number:
                raise ValueError(f"{axis.column!r} is both a number and a category")
            if isinstance(axis, Bins):
                edges.update(axis.edges)
            else:
                values.update(axis.values)
        if len(edges) + len(values) > MOST_LEVELS:
            raise ValueError(f"{axes[0].column!r} has too many bins")
        self.edges = np.array(sorted(edges), float)
        self.bin_of = {value: b for b, value in enumerate(sorted(values))}
        self._values = Values(self.bin_of)

    def places_on(self, axis: Axis) -> Integers:
        """For each of the finest bins."""
        last = len(axis) - 1
        if isinstance(axis, Bins):
            places = np.searchsorted(axis.edges, np.append(self.edges, np.inf)).tolist()
        else:
            place_of = dict(zip(axis.values, axis.places, strict=True))
            places = [place_of.get(value, last) for value in self.bin_of]
        return np.array([*places, last], np.uint32)

    def cutter(self, frame: Frame, loops: "_Loops") -> Callable[[slice], Integers]:
        """What gives the bins of some of the frame's rows."""
        if self.is_number:
            x = frame.numbers(self.place)
            return lambda block: loops.bins_of(np.array(x[block], float), self.edges)
        column = frame.columns[self.place]
        if isinstance(column, np.ndarray) and column.dtype.kind in "fiu" and self._codes:
            known, bins = self._codes

            def look_up(block: slice) -> Integers:
                codes = np.array(column[block], float)
                nearest = loops.bins_of(codes, known[:-2])
                return np.where(codes < known.take(nearest), bins[-2], bins.take(nearest))

            return look_up
        codes, labels = frame.category(self.place)
        bins = self._bins_of([*map(self._values.find, labels)])
        return lambda block: bins.take(codes[block])

    @cached_property
    def _codes(self) -> tuple[Floats, Integers] | None:
        """If all values are whole: those in order, then any other and NaN; and their bins."""
        labels = [label for label in self.bin_of if label]
        if not all(map(_WHOLE_NUMBER.fullmatch, labels)):
            return None
        labels.sort(key=int)
        return np.array([*labels, inf, np.nan], float), self._bins_of([*labels, None, ""])

    def _bins_of(self, labels: Sequence[Any]) -> Integers:
        return np.array([self.bin_of.get(label, len(self.bin_of)) for label in labels], np.uint16)


def _bins_of(x: Floats, edges: Floats) -> Integers:
    return np.where(np.isnan(x), len(edges) + 1, np.searchsorted(edges, x))


def _add_scores(
    first: Integers,
    rows: Integers,
    last: Integers,
    across: Integers,
    table: Floats,
    scores: Floats,
    start: int,
) -> None:
    scores[:, start : start + len(first)] += table.take(rows[first] + across[last], axis=1)


class _Loops(NamedTuple):
    """The loops over rows and over blocks. Those of `bins` give the same bits, and are quicker."""

    bins_of: Callable[[Floats, Floats], Integers]
    add_scores: Callable[..., None]
    map: Callable[..., Any]


def _loops_for(work: int) -> _Loops:
    return _compiled_loops() if "numba" in sys.modules or work > _WORTH_NUMBA else _NUMPY_LOOPS


@cache
def _compiled_loops() -> _Loops:
    from rosenblatt.additive.bins import add_scores, bins_of
    from rosenblatt.compiled.threads import in_threads

    return _Loops(bins_of, add_scores, in_threads)


_NUMPY_LOOPS = _Loops(_bins_of, _add_scores, map)
