"""The terms' scores on new rows. Each column is cut once, at the edges of all its terms."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from rosenblatt.additive.frames import Frame
from rosenblatt.additive.rule.bins import Cells, bins_of
from rosenblatt.additive.terms import Term
from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.decorators import compiled
from rosenblatt.compiled.threads import in_threads
from rosenblatt.model.expression import Axis, Bins

_ROWS_AT_ONCE = 8192  # So that their bins and scores stay in the cache.
_MOST_BINS = 2**15


class Scorer:
    def __init__(self, terms: Sequence[Term], names: Sequence[str], outputs: int) -> None:
        self.outputs = outputs
        axes: dict[str, list[Axis]] = {}
        for axis in (axis for term in terms for axis in term.bins):
            axes.setdefault(axis.column, []).append(axis)
        place_of = {name: j for j, name in enumerate(names)}
        self.columns = {name: _Column(place_of[name], own) for name, own in axes.items()}
        self.tables = [self._table(term) for term in terms]

    def _table(self, term: Term) -> tuple[str, Integers, str, Integers, Floats]:
        """Two columns, each with what its bins add to a cell's number, and the cells' scores."""
        first, last = term.bins[0], term.bins[-1]
        row_length = len(last) if len(term.bins) == 2 else 0
        rows = self.columns[first.column].places_on(first) * np.uint32(row_length)
        across = self.columns[last.column].places_on(last)
        return first.column, rows, last.column, across, np.array(term.by_output(), order="C")

    def total(self, frame: Frame) -> Floats:
        """Shaped (outputs, rows)."""
        return self._scores(frame, apart=False)[0]

    def each(self, frame: Frame) -> Floats:
        """Shaped (terms, outputs, rows)."""
        return self._scores(frame, apart=True)

    def _scores(self, frame: Frame, *, apart: bool) -> Floats:
        cutters = {name: column.cutter(frame) for name, column in self.columns.items()}
        scores = np.zeros((len(self.tables) if apart else 1, self.outputs, frame.shape[0]))

        def score_block(start: int) -> None:
            block = slice(start, start + _ROWS_AT_ONCE)
            cells = {name: cutter(block) for name, cutter in cutters.items()}
            for t, (first, rows, last, across, table) in enumerate(self.tables):
                into = scores[t if apart else 0]
                _add_scores(cells[first], rows, cells[last], across, table, into, start)

        in_threads(score_block, range(0, frame.shape[0], _ROWS_AT_ONCE))
        return scores


class _Column:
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
        if len(edges) + len(values) >= _MOST_BINS:
            raise ValueError(f"{axes[0].column!r} has too many bins")
        self.edges = np.array(sorted(edges), float)
        self.bin_of = {value: b for b, value in enumerate(sorted(values))}

    def places_on(self, axis: Axis) -> Integers:
        """For each of the finest bins."""
        last = len(axis) - 1
        if isinstance(axis, Bins):
            places = np.searchsorted(axis.edges, np.append(self.edges, np.inf)).tolist()
        else:
            place_of = dict(zip(axis.values, axis.places, strict=True))
            places = [place_of.get(value, last) for value in self.bin_of]
        return np.array([*places, last], np.uint32)

    def cutter(self, frame: Frame) -> Callable[[slice], Cells]:
        """What gives the bins of some of the frame's rows."""
        if self.is_number:
            return partial(self._cut, frame.numbers(self.place))
        codes, labels = frame.category(self.place)
        bins = np.array([self.bin_of.get(label, len(self.bin_of)) for label in labels], np.uint16)
        return lambda block: bins.take(codes[block])

    def _cut(self, x: Floats, block: slice) -> Cells:
        return bins_of(np.array(x[block], np.float64), self.edges)


@compiled
def _add_scores(
    first: Cells, rows: Integers, last: Cells, across: Integers, table: Floats, scores: Floats,
    start: int,
) -> None:  # fmt: skip
    for k in range(len(table)):
        own, into = table[k], scores[k, start:]
        for i in range(len(first)):
            into[i] += own[rows[first[i]] + across[last[i]]]
