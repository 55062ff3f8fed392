"""The averaged rule in training: its weights, its scaling and its calibration."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from rosenblatt.estimators.calibration import calibrate
from rosenblatt.rules.averaged import State, epoch, read_out, stream, stream_one
from rosenblatt.rules.compiled import entry
from rosenblatt.rules.rows import Floats, Integers, Rows, part_of, zero_weights
from rosenblatt.rules.scaling import scaling

_UNSEEN = 2000  # A stream is calibrated on this many of its latest rows, at most.


@dataclass
class Averager:
    """Learns from passes over fixed rows, or from a stream.

    A stream takes stock whenever it has grown by a third: it renews the scaling from all its rows,
    and the calibration from the scores that the latest had before they were learnt. Those moments
    depend only on the count of rows, so the size of the batches makes no difference.
    """

    V: Floats
    U: Floats
    centre: Floats
    gain: Floats
    moments: Floats
    margin_ratio: float
    bias: float  # The constant input: 1, or 0 for no intercept.
    offsets: Floats
    factor: float = 2.0
    margin: float = 1.0
    steps: int = 0
    rows: int = 0
    stock_at: int = 1
    # Scores in margins, labels and weights of the rows that come just before `stock_at`.
    unseen: Any = None

    @classmethod
    def start(cls, rules: int, columns: int, sparse: bool, margin: float, bias: float) -> Self:
        V, U = (zero_weights(sparse, rules, columns + 1, np.float64) for _ in range(2))
        centre, gain, moments = np.zeros(columns), np.zeros(columns), np.zeros((4, columns))
        averager = cls(V, U, centre, gain, moments, margin, bias, np.zeros(rules))
        averager._plan()
        return averager

    @property
    def state(self) -> State:
        return self.V, self.U, self.centre, self.gain, self.moments

    def rescale(self, rows: int) -> None:
        """Take the scaling from the moments, which now cover this many rows."""
        self.centre, self.gain, square = scaling(self.moments, rows, centred=bool(self.bias))
        self.rows, self.margin = rows, self.margin_ratio * (square + 1)
        self._plan()

    def pass_over(self, X: Rows, label: Integers, weight: Floats, key: int) -> None:
        epoch(X, label, weight, self.state, self.steps, self.margin, self.bias, key)
        self.steps += len(label)

    def calibrate(self, scores: Floats, label: Integers, weight: Floats) -> None:
        """Fit the probabilities to scores in margins. Offsets would be an intercept."""
        self.factor, self.offsets = calibrate(scores, label, weight, bool(self.bias))

    def learn(self, X: Rows, label: Integers, weight: Floats) -> None:
        """Go on with the stream."""
        start = 0
        while start < len(label):
            scores, labels, weights = self.unseen
            place = len(labels) - (self.stock_at - self.rows)
            count = min(len(label) - start, -place if place < 0 else len(labels) - place)
            part, kept = slice(start, start + count), slice(max(place, 0), max(place + count, 0))
            stream(
                part_of(X, part), label[part], weight[part], self.state, self.steps,
                self.margin, self.bias, scores[kept],
            )  # fmt: skip
            if place >= 0:
                labels[kept], weights[kept] = label[part], weight[part] if len(weight) else 1
            self._advance(count)
            start += count

    def one_by_one(self, W: Floats, b: Floats, counts: Floats) -> Callable[[Floats, int], bool]:
        """`learn` for single rows, which also renews W, b and the counts. It never takes stock."""
        (scores, labels, _), stock_at = self.unseen, self.stock_at
        room = np.full(self.V.shape[1] + 2 * len(W), self.bias)
        factor = self.factor / self.margin
        held = self.state, self.margin, factor, self.offsets, W, b, counts, scores, room
        kernel = partial(entry(stream_one, *held, np.empty(0), 0, 0, 0), *held)
        first = stock_at - len(labels)

        def learn(x: Floats, label: int) -> bool:
            place = self.rows - first
            if self.rows + 1 >= stock_at or not kernel(x, label, self.steps, place):
                return False
            if place >= 0:
                labels[place] = label
            self.steps += 1
            self.rows += 1
            return True

        return learn

    def weights(self, calibrated: bool = True) -> tuple[Floats, Floats]:
        """Weights on the raw columns. Uncalibrated, their scores are in margins."""
        V = self.V
        W, b = np.empty_like(V, shape=(len(V), V.shape[1] - 1)), np.empty(len(V))
        factor, offsets = (self.factor, self.offsets) if calibrated else (1, np.zeros(len(V)))
        read_out(self.state, max(self.steps, 1), factor / self.margin, offsets, W, b)
        return W, b

    def add_classes(self, places: Integers, classes: int) -> None:
        """Make room for new classes. The known ones move to `places`."""

        def widen(old: Floats) -> Floats:
            if classes == 2:  # The one class known so far was learnt as the first.
                return -old if places[0] else old
            new = np.zeros_like(old, shape=(classes, *old.shape[1:]))
            new[places] = old if len(old) > 1 else np.concatenate([-old, old])[: len(places)] / 2
            return new

        self.V, self.U, self.offsets = widen(self.V), widen(self.U), widen(self.offsets)
        self._plan()

    def widened(self, columns: int) -> "Averager":
        """With more columns, before the intercept."""

        def padded(old: Floats, last: int = 0) -> Floats:
            new = np.zeros_like(old, shape=(*old.shape[:-1], old.shape[-1] + columns))
            kept = old.shape[-1] - last
            new[..., :kept], new[..., kept + columns :] = old[..., :kept], old[..., kept:]
            return new

        return replace(
            self, V=padded(self.V, 1), U=padded(self.U, 1), centre=padded(self.centre),
            gain=padded(self.gain), moments=padded(self.moments),
        )  # fmt: skip

    def check(self, rules: int, columns: int) -> None:
        """Raise ValueError unless compiled code can safely be given this state."""
        scores, labels, weights = self.unseen
        arrays = (*self.state, self.offsets, scores, weights)
        wide, flat, kept = (rules, columns + 1), (columns,), len(labels)
        shapes = [wide, wide, flat, flat, (4, columns), (rules,), (kept, rules), (kept,)]
        if (
            [array.shape for array in arrays] != shapes
            or any(array.dtype != np.float64 for array in arrays)
            or not 0 <= self.rows < self.stock_at
            or not (kept and labels.min() >= 0 and labels.max() < max(rules, 2))
        ):
            raise ValueError("The state of the averaged rule does not fit its classes and columns.")

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Learning writes in place, but joblib hands over large arrays as read-only maps."""
        vars(self).update(state)
        if not all(array.flags.writeable for array in (*self.state, *(self.unseen or ()))):
            vars(self).update(deepcopy(state))

    def _advance(self, count: int) -> None:
        self.steps += count
        self.rows += count
        if self.rows == self.stock_at:
            scores, labels, weights = self.unseen
            if len(labels) >= 30:
                # Offsets move the boundary, and few rows would move it at random.
                with_offsets = bool(self.bias) and len(labels) >= 300
                found = calibrate(scores / self.margin, labels, weights, with_offsets)
                self.factor, self.offsets = found
            self.rescale(self.rows)

    def _plan(self) -> None:
        ahead = self.rows // 3 + 1
        self.stock_at, kept = self.rows + ahead, min(ahead, _UNSEEN)
        self.unseen = np.zeros((kept, len(self.offsets))), np.zeros(kept, np.int32), np.ones(kept)
