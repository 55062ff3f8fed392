"""What a perceptron's training did, and why it stopped."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import islice
from typing import Annotated, Any

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.estimators import inputs
from rosenblatt.estimators.labels import Batch
from rosenblatt.estimators.steps import Record, Steps, visits
from rosenblatt.linear.perceptron.passes import Penalty, Task, empty_log, train
from rosenblatt.linear.perceptron.weights import Rules
from rosenblatt.model.fields import UNSAVED, Saved


@dataclass(frozen=True, eq=False)
class PerceptronReplay:
    """A copy of all that training depended on, to run it again one row at a time.

    Training is repeatable, so keeping its rows and its start costs far less than keeping its steps.
    """

    batch: Batch
    start: Rules
    task: Task
    passes: range
    penalties: tuple[float, float]
    """The strengths of L1 and L2."""
    rules: range
    """Those that `coef_` shows."""

    @property
    def record_count(self) -> int:
        return len(self.passes) * len(self.batch.label) * len(self.rules)

    def steps(self) -> Iterator[Record]:
        weights, classes = self.start.copy(), self.batch.classes.tolist()
        penalty = Penalty.start(weights.W, *self.penalties) if any(self.penalties) else None
        before = weights.copy()
        rows = len(self.batch.label)
        order = visits(rows, self.task.shuffled, self.task.key, self.passes.start)
        for step, (number, row) in enumerate(islice(order, len(self.passes) * rows), start=1):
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
                    "pass": number,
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

    def _learn(self, X: Any, row: int, weights: Rules, penalty: Penalty | None) -> None:
        """Show one row to the compiled rule, which changes `weights` in place."""
        (W, b), task, one = weights, self.task, slice(row, row + 1)
        task = task._replace(label=task.label[one], own=task.own[one], rest=task.rest[one])
        log, alone = empty_log(1, W, logged=False), len(b) == 1 or None
        train(inputs.as_rows(X, W.dtype.type), W, b, task, 0, log, penalty, None, alone)

    def _corrects(self, row: int, target: int, score: float) -> bool:
        """Whether the rule acts. The weights do not tell: a penalty moves them at every row."""
        counts = not len(self.task.own) or (self.task.own if target > 0 else self.task.rest)[row]
        right = target * score > 0 or (score == 0 and target < 0 and not self.task.on_tie)
        return bool(counts) and not right


class StopReason(StrEnum):
    """Why `Perceptron.fit` stopped. Only the first means that every row is classified right."""

    SEPARATED = "separated"
    STALLED = "stalled"
    MAX_ITER = "max_iter"

    @property
    def sentence(self) -> str:
        return {
            "separated": "It separated the classes.",
            "stalled": "It did not separate the classes: more passes had stopped helping.",
            "max_iter": "It did not separate the classes in the passes allowed.",
        }[self]


@dataclass(frozen=True, eq=False)
class History(Steps):
    """The course of the last `fit`, `partial_fit` or `learn_one`.

    In `records()`, `target` is the row's label as ±1. `score` is w·x + b with `weights_before` and
    `bias_before`; `updated` says whether it was a mistake; `weights_after` and `bias_after` are the
    result. With more than two classes a step has a dict for each class's `rule`.

    Attributes
    ----------
    mistakes : (epochs,)
        Updates made in each epoch, summed over the rules when there are many classes.
    rows : (updates,) or None
        The row that caused each update. This and `weights` need `record_weights=True`.
    weights : (updates, rules, columns + 1) or None
        The weights after each update, with the intercept last.

    Examples
    --------
    >>> from rosenblatt import Perceptron
    >>> model = Perceptron(shuffle=False, record_weights=True).fit([[2], [-1]], ["hot", "cold"])
    >>> step = model.history_.records()[0]
    >>> step["label"], step["score"], step["updated"], step["weights_after"]
    ('hot', 0.0, True, [2.0])
    """

    mistakes: Annotated[Integers, Saved(dtypes=None)]
    rows: Annotated[Integers | None, Saved(dtypes=None)] = None
    weights: Floats | None = None
    replay: Annotated[PerceptronReplay | None, UNSAVED] = field(default=None, repr=False)


@dataclass(slots=True)
class Progress:
    """What every row changes, beside the weights."""

    rows_visited: int
    history: History
