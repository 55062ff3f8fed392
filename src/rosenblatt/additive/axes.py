"""What the bins of a term stand for, as sentences and pictures name them."""

from calendar import day_name, month_name
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from math import ceil, floor, log10

import numpy as np

from rosenblatt.additive.terms import Term
from rosenblatt.arrays import Floats
from rosenblatt.model.expression import Axis, Bins
from rosenblatt.model.schema import Kind, Schema
from rosenblatt.wording import cell_text

BAND = 1.96
"""Standard errors, for 95%: what the pictures draw, and what a sentence must be clear of."""

_FEWEST_BINS_FOR_A_CODE = 8
_CODE_SHARE = 0.01  # Of the rows. A bin that holds so many is a single value.
_CODE_GAP = 3.0  # Times the gap between the next values. It is also half the middle 80%, or more.
_SHORT_SPAN = 10  # Days. Within fewer, a date needs its time.


@dataclass(frozen=True, eq=False)
class Side:
    """One column of a term. `shares` ends with the bin for missing, rare and new values."""

    axis: Axis
    shares: Floats
    range: tuple[float, float] | None
    is_date: bool

    @property
    def part(self) -> str | None:
        """A date's weekday, month or hour."""
        return self.axis.part if isinstance(self.axis, Bins) else None

    @property
    def name(self) -> str:
        return self.axis.name

    @property
    def has_names(self) -> bool:
        """Whether its bins are read by name, and not along a scale."""
        return not isinstance(self.axis, Bins) or self.part in ("weekday", "month")

    @cached_property
    def names(self) -> list[str]:
        """For each bin of a side that `has_names`."""
        if isinstance(self.axis, Bins):
            spans = (self.span(b, b) for b in range(len(self.axis) - 1))
            return [*spans, "missing"]
        names = ["other values"] * len(self.axis)
        for value, place in reversed(list(zip(self.axis.values, self.axis.places, strict=True))):
            names[place] = value or "missing"  # The first of its spellings.
        return names

    @cached_property
    def bounds(self) -> Floats:
        """Bin b runs from `bounds[b]` to `bounds[b + 1]`."""
        assert isinstance(self.axis, Bins) and self.range
        return np.array([self.range[0], *self.axis.edges, self.range[1]])

    @cached_property
    def exact_values(self) -> Floats | None:
        """If each bin holds one number, those. An edge lies halfway between its neighbours."""
        values = [self.bounds[0]]
        for edge in self.bounds[1:-1]:
            values.append(2 * edge - values[-1])
        span = self.bounds[-1] - self.bounds[0]
        if abs(values[-1] - self.bounds[-1]) > 1e-9 * span or (np.diff(values) <= 0).any():
            return None
        return np.where(np.abs(values) < 1e-12 * span, 0.0, values)

    @cached_property
    def values(self) -> Floats:
        """A typical number in each bin."""
        if self.exact_values is not None:
            return self.exact_values
        return self.bounds[:-1] / 2 + self.bounds[1:] / 2

    @cached_property
    def codes(self) -> dict[int, float]:
        """The end bins that hold a common value far from all others, such as −9, with the value."""
        bounds, last = self.bounds, len(self.bounds) - 2
        if last + 1 < _FEWEST_BINS_FOR_A_CODE or self.is_date:
            return {}
        codes = {}
        for b, value, edge, inner in (0, *bounds[[0, 1, 2]]), (last, *bounds[[-1, -2, -3]]):
            gap, neighbour = 2 * abs(edge - value), 2 * edge - value
            next_gap = 2 * (inner - neighbour) * np.sign(edge - value)
            others = np.where(np.arange(last + 1) == b, 0.0, self.shares[:-1])
            low, high = self.quantiles([0.1, 0.9], others)
            is_far = gap > max(_CODE_GAP * next_gap, (high - low) / 2)
            if self.shares[b] >= _CODE_SHARE and next_gap > 0 and is_far:
                codes[b] = float(value)
        return codes

    def quantiles(self, levels: list[float], shares: Floats) -> Floats:
        below = np.cumsum(shares)
        return self.values[np.searchsorted(below, np.multiply(levels, below[-1]))]

    def text(self, number: float) -> str:
        if self.part == "weekday":
            return day_name[round(number) % 7]
        if self.part == "month":
            return month_name[(round(number) - 1) % 12 + 1]
        if self.part == "hour":
            return f"{round(number)}:00"
        if self.is_date and self.bounds[-1] - self.bounds[0] < _SHORT_SPAN:
            moment = datetime(1970, 1, 1) + timedelta(hours=round(24 * number))
            return f"{moment:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
        return cell_text(float(number), as_date=self.is_date)

    def span(self, first: int, last: int) -> str:
        """The numbers in these bins and those between them."""
        low, high = self.bounds[first], self.bounds[last + 1]
        if first == last and self.exact_values is not None:
            return self.text(self.exact_values[first])
        if self.part or self._is_whole:
            low, high = ceil(low) if not first else floor(low) + 1, floor(high)
            if low == high:
                return self.text(low)
            if not self.has_names and last == len(self.bounds) - 2:
                return f"{self.text(low)} or {'later' if self.is_date else 'more'}"
        elif last == len(self.bounds) - 2:
            return f"{'after' if self.is_date else 'over'} {self.text(self._rounded(first))}"
        else:
            low, high = self._rounded(first), self._rounded(last + 1)
        if not first and not self.has_names:
            return f"up to {self.text(high)}"
        return f"{self.text(low)} to {self.text(high)}"

    def near(self, b: int) -> str:
        """A round number in bin b."""
        if self.is_date or self.exact_values is not None:
            return self.text(self.values[b])
        return self.text(roundest(*self.bounds[b : b + 2]))

    def edge_text(self, b: int) -> str:
        """Where bin b starts."""
        return self.text(ceil(self.bounds[b]) if self.part else self._rounded(b))

    @property
    def _is_whole(self) -> bool:
        return not (self.bounds[[0, -1]] % 1).any() and not (self.bounds % 0.5).any()

    def _rounded(self, edge: int) -> float:
        """Moved by at most a tenth of either bin beside it."""
        room = np.diff(self.bounds[max(edge - 1, 0) : edge + 2]).min() / 10
        return roundest(self.bounds[edge] - room, self.bounds[edge] + room)


def dates_in(schema: Schema) -> set[str]:
    return {column.name for column in schema.numbers if column.kind is Kind.DATE}


def sides_of(term: Term, dates: set[str]) -> list[Side]:
    shares = [term.shares] if len(term.bins) == 1 else [term.shares.sum(1), term.shares.sum(0)]
    return [
        Side(axis, own, ends, axis.column in dates)
        for axis, own, ends in zip(term.bins, shares, term.ranges, strict=True)
    ]


def by_class(term: Term) -> tuple[Floats, Floats]:
    """Its scores and their errors, with a first axis for the model's scores."""
    shape = *term.shares.shape, -1
    scores, errors = term.scores.reshape(shape), term.standard_errors.reshape(shape)
    return np.moveaxis(scores, -1, 0), np.moveaxis(errors, -1, 0)


def most_moved(term: Term) -> int:
    """The score that it moves most."""
    scores = term.by_output() / (np.abs(term.scores).max() or 1.0)
    return int(np.argmax(scores**2 @ term.shares.ravel()))


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` to `high`.

    >>> roundest(213.4, 226.1), roundest(16.5, 17.5), roundest(-0.2, 3)
    (220.0, 17.0, 0.0)
    """
    if low >= high or low <= 0 <= high:
        return float(low) if low >= high else 0.0
    middle, places = float(low / 2 + high / 2), -ceil(log10(max(abs(low), abs(high))))
    while not low <= round(middle, places) <= high:
        places += 1
    return round(middle, places)
