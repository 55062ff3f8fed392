"""A term in a line, such as "rises from 220". It says only what stands clear of the errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from rosenblatt.additive.axes import Side, by_class, most_moved, roundest, sides_of
from rosenblatt.additive.terms import Term
from rosenblatt.arrays import Floats, Integers
from rosenblatt.model.expression import Bins
from rosenblatt.wording import quoted

_CLEAR = 2.0  # Standard errors.
_THIN = 0.01  # The share of the rows in a tail, or with a value, that is too small to speak of.
_WIGGLE = 0.2  # A smaller share of a curve's height is no turn.
_BARELY = 0.1  # The share of a rise that may come before it is said to start, or after its end.
_STRETCH = 0.2  # The share of the rows that makes a level stretch worth a word.
_NEAR = 0.02  # A place may be rounded past this share of the rows.
_MOSTLY = 0.8  # The share of a curve's variance that makes a trend its story, whatever its turns.
_MOST_CUTS = 24  # Along one side of a pair.
NO_SHAPE = "no clear pattern"


def describe_term(term: Term, dates: set[str], classes: Sequence[str] = ()) -> str:
    """Of three or more classes, it speaks of the one that the term moves most."""
    k, sides = most_moved(term), sides_of(term, dates)
    scores, errors = (one[k] / (np.abs(term.scores).max() or 1.0) for one in by_class(term))
    if len(sides) == 2:
        line = _of_pair(sides, scores, errors, term.shares)
    elif sides[0].has_names:
        line = _of_values(sides[0], scores, errors)
    else:
        line = _of_numbers(sides[0], scores, errors)
    if line and len(classes) > 2:
        return f"class {quoted(classes[k])}: {line}"
    return line or NO_SHAPE


def _value(side: Side, b: int) -> str:
    name = side.names[b]
    is_own_word = isinstance(side.axis, Bins) or b == len(side.axis) - 1 or name == "missing"
    return name if is_own_word else quoted(name)


def _of_values(side: Side, scores: Floats, errors: Floats) -> str:
    present = np.flatnonzero(side.shares)
    is_common = side.shares >= min(_THIN, 0.5 / len(present))
    clear = np.flatnonzero(is_common & (np.abs(scores) > _CLEAR * errors))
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


def _of_numbers(side: Side, scores: Floats, errors: Floats) -> str:
    """The curve, and then how the missing cells and any codes differ from the average."""
    apart = {b: f"at {side.text(code)}" for b, code in side.codes.items()}
    apart[len(scores) - 1] = "when missing"
    bins = np.setdiff1d(np.flatnonzero(side.shares), list(apart))
    below = np.cumsum(side.shares[bins])
    if len(bins):
        tail = _THIN * below[-1]
        bins = bins[(below > tail) & (below - side.shares[bins] < below[-1] - tail)]
    common = [b for b in apart if side.shares[b] >= _THIN]
    wiggle = _WIGGLE * np.ptp(scores[[*bins, *common]])
    phrases = [_Curve(side, bins, scores[bins], errors[bins]).words()] if len(bins) > 1 else []
    for b in common:
        if abs(scores[b]) > max(_CLEAR * errors[b], wiggle):
            phrases.append(f"{'high' if scores[b] > 0 else 'low'} {apart[b]}")
    return "; ".join(filter(None, phrases))


@dataclass(frozen=True)
class _Curve:
    """Some `bins` of a column of numbers, with their scores."""

    side: Side
    bins: Integers
    scores: Floats
    errors: Floats

    def words(self) -> str:
        turns, scores = self._turns(), self.scores
        if len(turns) < 2:
            return ""
        starts_up = scores[turns[1]] > scores[turns[0]]
        if len(turns) == 2:
            return self._slope(*turns)
        if len(turns) == 3:
            middle = self._near(turns[1])
            return f"peaks near {middle}" if starts_up else f"falls until {middle}, then rises"
        for verb, sign in ("rises", 1), ("falls", -1):
            if self._share_of_trend(sign) >= _MOSTLY:
                return f"mostly {verb}"
        top, bottom = int(scores.argmax()), int(scores.argmin())
        peaks = turns[1 if starts_up else 2 : -1 : 2]
        if len(peaks) <= 2 and top in peaks:
            return f"peaks near {' and '.join(map(self._near, peaks))}, " + self._lowest(bottom)
        return f"goes up and down: highest near {self._near(top)}, {self._lowest(bottom)}"

    def _share_of_trend(self, sign: int) -> float:
        """Of its variance over the rows, what the nearest curve that goes only one way has."""
        from scipy.optimize import isotonic_regression  # Slow to import.

        shares = self.side.shares[self.bins]
        trend = isotonic_regression(sign * self.scores, weights=shares).x
        return float(np.cov(trend, aweights=shares) / np.cov(self.scores, aweights=shares))

    def _lowest(self, i: int) -> str:
        return f"lowest near {self._near(i)}"

    def _turns(self) -> list[int]:
        """The ends of its rises and falls. The smallest is smoothed away until all are clear."""
        scores, turns = self.scores, list(range(len(self.scores)))
        while len(turns) > 1:
            turns = [turns[i] for i in _extremes(scores[turns])]
            swings = np.abs(np.diff(scores[turns]))
            noise = _CLEAR * np.hypot(self.errors[turns][1:], self.errors[turns][:-1])
            weak = np.flatnonzero(swings <= np.maximum(noise, _WIGGLE * np.ptp(scores)))
            if not len(weak):
                break
            i = int(weak[swings[weak].argmin()])
            if i in (0, len(swings) - 1):
                del turns[-1 if i else 0]
            else:
                del turns[i : i + 2]
        return turns

    def _slope(self, start: int, end: int) -> str:
        verb, way = ("rises", "up") if self.scores[end] > self.scores[start] else ("falls", "down")
        shares = self.side.shares[self.bins]
        if len(shares) == 2:
            low, high = self.bins[np.argsort(self.scores)]
            return f"higher at {self.side.span(high, high)} than at {self.side.span(low, low)}"
        done = (self.scores - self.scores[start]) / (self.scores[end] - self.scores[start])
        last = start + int(np.argmax(done[start:] >= 1 - _BARELY))
        first = int(np.flatnonzero(done[:last] <= _BARELY)[-1])
        if last == first + 1:
            return f"steps {way} at {self._near(last)}"
        starts_late = shares[:first].sum() > _STRETCH * shares.sum()
        ends_early = shares[last + 1 :].sum() > _STRETCH * shares.sum()
        if starts_late and ends_early:
            return f"{verb} between {self._near(first)} and {self._near(last)}"
        if starts_late:
            return f"{verb} from {self._near(first)}"
        return f"{verb} until {self._near(last)}" if ends_early else verb

    def _near(self, i: int) -> str:
        shares, values = self.side.shares[self.bins], self.side.values[self.bins]
        middles = np.cumsum(shares) - shares / 2
        close = values[np.abs(middles - middles[i]) <= _NEAR]
        if self.side.is_date:
            return self.side.text(values[i])
        if len(close) == 1 and self.side.exact_values is None:
            close = self.side.bounds[self.bins[i] :][:2]
        room = min(values[i] - close[0], close[-1] - values[i]) or np.ptp(close) / 2
        low, high = max(values[i] - room, close[0]), min(values[i] + room, close[-1])
        return self.side.text(roundest(low, high))


def _extremes(scores: Floats) -> list[int]:
    """The two ends, and each place where the direction changes."""
    moves = np.flatnonzero(np.diff(scores))
    if not len(moves):
        return [0]
    directions = np.sign(np.diff(scores)[moves])
    return [0, *(moves[:-1][np.diff(directions) != 0] + 1).tolist(), len(scores) - 1]


def _of_pair(sides: Sequence[Side], scores: Floats, errors: Floats, shares: Floats) -> str:
    """The block of cells whose average score accounts for most of the grid's variance."""
    (down, down_words), (across, across_words) = map(_stretches, sides)
    if not down_words or not across_words:
        return ""
    rows, total = down @ shares @ across.T, down @ (shares * scores) @ across.T
    noise = np.sqrt(down @ (shares * errors) ** 2 @ across.T)
    is_clear = (rows >= _THIN) & (np.abs(total) > _CLEAR * noise)
    if not is_clear.any():
        return ""
    gain = np.where(is_clear, total**2 / np.maximum(rows, _THIN), 0.0)
    i, j = np.unravel_index(gain.argmax(), gain.shape)
    where = f"{sides[0].name} is {down_words[i]} and {sides[1].name} is {across_words[j]}"
    return f"{'higher' if total[i, j] > 0 else 'lower'} where {where}"


def _stretches(side: Side) -> tuple[Floats, list[str]]:
    """The sets of bins that have a short name, as rows of 0 and 1, and those names."""
    size = len(side.shares)
    found: list[tuple[int, int, str]] = []
    if isinstance(side.axis, Bins):
        cuts = np.unique(np.linspace(0, size - 1, _MOST_CUTS).round()).astype(int).tolist()
        ends = (pair for pair in combinations(cuts, 2) if pair != (0, size - 1))
        found = [(start, stop, side.span(start, stop - 1)) for start, stop in ends]
        found.append((size - 1, size, "missing"))
    else:
        found = [(b, b + 1, _value(side, b)) for b in range(size - 1) if side.shares[b] >= _THIN]
        found.append((size - 1, size, "any other value"))
    members = np.zeros((len(found), size))
    for row, (start, stop, _) in zip(members, found, strict=True):
        row[start:stop] = 1
    return members, [words for *_, words in found]
