"""A perceptron's training again, one row at a time, to show every step.

Training is repeatable, so keeping its rows and its start costs far less than keeping its steps.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from rosenblatt.estimators import inputs
from rosenblatt.estimators.batch import Batch
from rosenblatt.estimators.records import Record, visiting_order
from rosenblatt.linear.perceptron.epochs import Task, train
from rosenblatt.linear.perceptron.penalty import Penalty
from rosenblatt.linear.perceptron.weights import Rules, empty_log


@dataclass(frozen=True, eq=False)
class Replay:
    """A copy of all that training depended on."""

    batch: Batch
    start: Rules
    task: Task
    first_pass: int
    penalties: tuple[float, float]
    """The strengths of L1 and L2."""
    rules: range
    """Those that `coef_` shows."""

    def steps(self, passes: int) -> Iterator[Record]:
        weights, classes = self.start.copy(), self.batch.classes.tolist()
        penalty = Penalty.start(weights.W, *self.penalties) if any(self.penalties) else None
        before = weights.copy()
        for step, (number, row) in enumerate(self._visits(passes), start=1):
            X = self.batch.X[row : row + 1].astype(weights.W.dtype)
            x = X[0] if isinstance(X, np.ndarray) else X.toarray()[0]
            label = self.batch.label[row]
            self._learn(X, row, weights, penalty)
            after = weights.copy()
            if penalty is not None:
                after.W[:] *= after.W.dtype.type(penalty.scale[0])
            for k in self.rules:
                rule = self.task.first + k
                target = 1 if label == rule else -1
                # Term by term, as the rule adds near a tie, so that the sign is the same.
                score = float(np.cumsum(before.W[k] * x)[-1] + before.b[k])
                yield {
                    "step": step,
                    "pass": number + 1,
                    "row": row if self.batch.places is None else int(self.batch.places[row]),
                    "inputs": x.tolist(),
                    "label": classes[label],
                    **({"rule": classes[rule]} if len(self.rules) > 1 else {}),
                    "target": target,
                    "score": score,
                    "updated": self._corrects(row, target, score),
                    "weights_before": before.W[k].tolist(),
                    "bias_before": float(before.b[k]),
                    "weights_after": after.W[k].tolist(),
                    "bias_after": float(after.b[k]),
                }
            before = after

    def _visits(self, passes: int) -> Iterator[tuple[int, int]]:
        rows, task = len(self.batch.label), self.task
        for number in range(passes):
            for row in visiting_order(rows, task.shuffled, task.key, self.first_pass + number):
                yield number, row

    def _learn(self, X: Any, row: int, weights: Rules, penalty: Penalty | None) -> None:
        """Show one row to the compiled rule, which changes `weights` in place."""
        (W, b), task, one = weights, self.task, slice(row, row + 1)
        task = task._replace(label=task.label[one], own=task.own[one], rest=task.rest[one])
        log, alone = empty_log(1, weights, logged=False), len(b) == 1 or None
        train(inputs.as_rows(X, W.dtype.type), W, b, task, 0, log, penalty, None, alone)

    def _corrects(self, row: int, target: int, score: float) -> bool:
        """Whether the rule acts. The weights do not tell: a penalty moves them at every row."""
        counts = not len(self.task.own) or (self.task.own if target > 0 else self.task.rest)[row]
        right = target * score > 0 or (score == 0 and target < 0 and not self.task.on_tie)
        return bool(counts) and not right
