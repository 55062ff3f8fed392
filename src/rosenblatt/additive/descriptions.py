"""A term in a line, such as "rises from 220". It says what stands clear of the 95% bands.

A value is high or low if its band is clear of the average, which is 0. A curve rises or falls
between two places whose bands are clear of each other.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from rosenblatt.additive.axes import BAND, Side, by_class, most_moved, sides_of
from rosenblatt.additive.terms import Term
from rosenblatt.arrays import TINY, Floats, Integers
from rosenblatt.model.expression import Bins
from rosenblatt.wording import quoted

_LITTLE = 0.25  # The share that is too little to speak of: of rows, of a spread or of a slope.
_MOST_CUTS = 24  # Along one side of a pair. The work grows as the fourth power.
NO_SHAPE = "no clear pattern"


def describe_term(term: Term, dates: set[str], classes: Sequence[str] = ()) -> str:
    """Of three or more classes, it speaks of the one that the term moves most."""
    k, sides = most_moved(term), sides_of(term, dates)
    scores, errors = (one[k] / (np.abs(term.scores).max() or 1.0) for one in by_class(term))
    if len(sides) == 2:
        line = _of_pair(sides, scores, BAND * errors, term.shares)
    elif sides[0].has_names:
        line = _of_values(sides[0], scores, BAND * errors)
    else:
        line = _of_numbers(sides[0], scores, BAND * errors)
    if line and len(classes) > 2:
        return f"class {quoted(classes[k])}: {line}"
    return line or NO_SHAPE


def _value(side: Side, b: int) -> str:
    name = side.names[b]
    return name if isinstance(side.axis, Bins) or name == "missing" else quoted(name)


def _of_values(side: Side, scores: Floats, bands: Floats) -> str:
    """A category's other values are the average, so nothing is said of them."""
    present = np.flatnonzero(side.shares if isinstance(side.axis, Bins) else side.shares[:-1])
    clear = present[(np.abs(scores) > bands)[present]]
    if len(present) == 2 and len(clear):
        low, high = present[np.argsort(scores[present])]
        return f"higher for {_value(side, high)} than for {_value(side, low)}"
    phrases = []
    for sign, word, superlative in (1, "high", "highest"), (-1, "low", "lowest"):
        if len(own := clear[sign * scores[clear] > 0]):
            b = own[np.argmax(sign * scores[own])]
            is_most = sign * scores[b] >= (sign * scores[present]).max()
            phrases.append(f"{superlative if is_most else word} for {_value(side, b)}")
    return ", ".join(phrases)


def _of_numbers(side: Side, scores: Floats, bands: Floats) -> str:
    """The curve, and then the codes and the missing cells. Failing those, the clearest bin."""
    apart = {b: f"at {side.text(code)}" for b, code in side.codes.items()}
    apart[len(scores) - 1] = "when missing"
    bins = np.setdiff1d(np.flatnonzero(side.shares), list(apart))
    clearance = np.where(side.shares > 0, np.abs(scores) - bands, 0.0)
    curve = _Curve(side, bins, scores[bins], bands[bins]).words() if len(bins) else ""
    places = {b: place for b, place in apart.items() if clearance[b] > 0}
    if not curve and not places and clearance[b := int(clearance.argmax())] > 0:
        places[b] = f"near {side.near(b)}"
    phrases = [f"{'high' if scores[b] > 0 else 'low'} {place}" for b, place in places.items()]
    return "; ".join(filter(None, [curve, *phrases]))


@dataclass(frozen=True)
class _Curve:
    """Some `bins` of a column of numbers, with their scores and half the width of their bands."""

    side: Side
    bins: Integers
    scores: Floats
    bands: Floats

    @property
    def shares(self) -> Floats:
        return self.side.shares[self.bins] / self.side.shares[self.bins].sum()

    @cached_property
    def spread(self) -> float:
        """Its standard deviation over the rows."""
        return float(np.sqrt(self.shares @ (self.scores - self.shares @ self.scores) ** 2))

    def words(self) -> str:
        if not (turns := self._turns()):
            return ""
        starts_up = self.scores[turns[1]] > self.scores[turns[0]]
        if len(turns) == 2:
            return self._slope(1 if starts_up else -1)
        # A peak is the highest place between the turns on either side of it.
        peaks = [
            self._near(turns[i - 1] + int(self.scores[turns[i - 1] : turns[i + 1]].argmax()))
            for i in range(1 if starts_up else 2, len(turns) - 1, 2)
        ]
        if len(turns) == 3 and starts_up:
            return f"peaks near {peaks[0]}"
        if len(turns) == 3:
            dip = turns[0] + int(self.scores[turns[0] : turns[2]].argmin())
            return f"falls until {self._near(dip)}, then rises"
        for verb, sign in ("rises", 1), ("falls", -1):
            if self.shares @ (self.scores - self._one_way(sign)) ** 2 < _LITTLE * self.spread**2:
                return f"mostly {verb}"
        top, bottom = self._near(int(self.scores.argmax())), self._near(int(self.scores.argmin()))
        if len(peaks) <= 2 and top in peaks:
            return f"peaks near {' and '.join(peaks)}, lowest near {bottom}"
        return f"goes up and down: highest near {top}, lowest near {bottom}"

    def _turns(self) -> list[int]:
        """The ends of its rises and falls. Each is clear of the bands, and exceeds the `spread`."""
        reach = np.maximum(self.bands, self.spread / 2)
        lower, upper = self.scores - reach, self.scores + reach
        turns, direction = [], 0
        bottom = top = 0  # The places that are most surely low and high, since the last turn.
        for i in range(len(reach)):
            if direction <= 0 and lower[i] > upper[bottom]:
                turns.append(bottom)
                direction, top = 1, i
            elif direction >= 0 and upper[i] < lower[top]:
                turns.append(top)
                direction, bottom = -1, i
            bottom = i if upper[i] < upper[bottom] else bottom
            top = i if lower[i] > lower[top] else top
        return [*turns, top if direction > 0 else bottom] if turns else []

    def _one_way(self, sign: int) -> Floats:
        """The nearest curve that never falls or, for −1, never rises."""
        from scipy.optimize import isotonic_regression  # Slow to import.

        return isotonic_regression(self.scores, weights=self.shares, increasing=sign > 0).x

    def _slope(self, sign: int) -> str:
        """A curve with no clear turn, and where it leaves and reaches a level stretch."""
        verb, way = ("rises", "up") if sign > 0 else ("falls", "down")
        if len(self.bins) == 2:
            low, high = self.bins[np.argsort(self.scores)]
            return f"higher at {self.side.span(high, high)} than at {self.side.span(low, low)}"
        x, y = self.side.values[self.bins], sign * self._one_way(sign)
        first = int(np.flatnonzero(y - y[0] <= _LITTLE * self.spread)[-1])
        last = int(np.flatnonzero(y[-1] - y <= _LITTLE * self.spread)[0])
        if last == first + 1:
            return f"steps {way} at {self._near(last)}"
        if last <= first:  # So few rows show the move that the smoothing has removed it.
            return verb
        # Most rows of a skewed column lie close together, where even a straight line moves little.
        gentle = _LITTLE * (y[last] - y[first]) / (x[last] - x[first])
        before, after = self.shares[:first].sum(), self.shares[last + 1 :].sum()
        starts_late = before > _LITTLE and y[first] - y[0] < gentle * (x[first] - x[0])
        ends_early = after > _LITTLE and y[-1] - y[last] < gentle * (x[-1] - x[last])
        if starts_late and ends_early:
            return f"{verb} between {self._near(first)} and {self._near(last)}"
        if starts_late:
            return f"{verb} from {self._near(first)}"
        return f"{verb} until {self._near(last)}" if ends_early else verb

    def _near(self, i: int) -> str:
        return self.side.near(self.bins[i])


def _of_pair(sides: Sequence[Side], scores: Floats, bands: Floats, shares: Floats) -> str:
    """Of the blocks of cells that are clear on average, that with most of the grid's variance."""
    (down, down_words), (across, across_words) = map(_stretches, sides)
    rows, total, band = (down @ (shares * one) @ across.T for one in (1, scores, bands))
    gain = np.where(np.abs(total) > band, total**2 / (rows + TINY), 0.0)
    if not gain.any():
        return ""
    i, j = np.unravel_index(gain.argmax(), gain.shape)
    where = f"{sides[0].name} is {down_words[i]} and {sides[1].name} is {across_words[j]}"
    return f"{'higher' if total[i, j] > 0 else 'lower'} where {where}"


def _stretches(side: Side) -> tuple[Floats, list[str]]:
    """The sets of bins that have a short name, as rows of 0 and 1, and those names."""
    size = len(side.shares)
    if isinstance(side.axis, Bins):
        cuts = np.unique(np.linspace(0, size - 1, _MOST_CUTS).round()).astype(int).tolist()
        ends = (pair for pair in combinations(cuts, 2) if pair != (0, size - 1))
        found = [(start, stop, side.span(start, stop - 1)) for start, stop in ends]
        found.append((size - 1, size, "missing"))
    else:
        found = [(b, b + 1, _value(side, b)) for b in range(size - 1)]
    members = np.zeros((len(found), size))
    for row, (start, stop, _) in zip(members, found, strict=True):
        row[start:stop] = 1
    return members, [words for *_, words in found]
