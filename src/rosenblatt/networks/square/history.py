"""A square network's training, step by step."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.estimators.records import NOT_RECORDED, Record, listed, visiting_order
from rosenblatt.networks.square.run import Trajectory
from rosenblatt.networks.square.training import TrainingState


@dataclass(frozen=True, eq=False)
class SquareReplay:
    """A copy of the rows, the start, and the weights after each step, in pieces."""

    X: Floats
    y: Floats
    shuffled: bool
    start: TrainingState
    pieces: list[Trajectory]

    def steps(self) -> Iterator[Record]:
        W, v = self.start.in_user_units(self.start.W), self.start.v
        weights = (pair for p in self.pieces for pair in zip(p.hidden, p.output, strict=True))
        steps = zip(weights, self._visits(), strict=False)
        for step, ((next_W, next_v), (number, row)) in enumerate(steps, start=1):
            with np.errstate(all="ignore"):  # A run that diverges may overflow.
                score = float(v @ (W @ self.X[row]) ** 2)
            yield {
                "step": step,
                "pass": number + 1,
                "row": row,
                "inputs": self.X[row].tolist(),
                "label": float(self.y[row]),
                "score": score,
                "updated": not (np.array_equal(W, next_W) and np.array_equal(v, next_v)),
                "hidden_before": W.tolist(),
                "output_before": v.tolist(),
                "hidden_after": next_W.tolist(),
                "output_after": next_v.tolist(),
            }
            W, v = next_W, next_v

    def _visits(self) -> Iterator[tuple[int, int]]:
        for number in count():
            for row in visiting_order(len(self.y), self.shuffled, self.start.key, number):
                yield number, row


@dataclass(frozen=True, eq=False)
class SquareHistory:
    """The course of the last `fit` or `partial_fit`."""

    replay: SquareReplay | None = field(default=None, repr=False)

    def records(self, first: int | None = None) -> list[Record]:
        """A dict for each step, or for the `first` few. It needs `record_weights=True`.

        `step` and `pass` count from 1, and `row` is the place in X. `inputs` and `label` are that
        row's. `score` is the network's output with `hidden_before` (W) and `output_before` (v);
        `hidden_after` and `output_after` are the result, and `updated` says whether they differ.
        """
        steps = sum(len(piece.output) for piece in self._recorded().pieces)
        return listed(self.steps(), steps, first)

    def steps(self) -> Iterator[Record]:
        """The same records, one at a time."""
        return self._recorded().steps()

    def _recorded(self) -> SquareReplay:
        if self.replay is None:
            raise ValueError(NOT_RECORDED)
        return self.replay
