"""What a perceptron's training did, and why it stopped."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated

from rosenblatt.arrays import Floats, Integers
from rosenblatt.estimators.records import NOT_RECORDED, Record, listed
from rosenblatt.linear.perceptron.replay import Replay
from rosenblatt.model.fields import UNSAVED, Saved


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
class History:
    """The course of the last `fit`, `partial_fit` or `learn_one`.

    Attributes
    ----------
    mistakes : (epochs,)
        Updates made in each epoch, summed over the rules when there are many classes.
    rows : (updates,) or None
        The row that caused each update. This and `weights` need `record_weights=True`.
    weights : (updates, rules, columns + 1) or None
        The weights after each update, with the intercept last.
    """

    mistakes: Annotated[Integers, Saved(dtypes=None)]
    rows: Annotated[Integers | None, Saved(dtypes=None)] = None
    weights: Floats | None = None
    replay: Annotated[Replay | None, UNSAVED] = field(default=None, repr=False)

    def records(self, first: int | None = None) -> list[Record]:
        """A dict for each step, or for the `first` few. It needs `record_weights=True`.

        `step` and `pass` count from 1, and `row` is the place in X. `inputs` and `label` are that
        row's, and `target` is its label as ±1. `score` is w·x + b with `weights_before` and
        `bias_before`; `updated` says whether it was a mistake; `weights_after` and `bias_after`
        are the result. With more than two classes a step has a dict for each class's `rule`.

        >>> from rosenblatt import Perceptron
        >>> model = Perceptron(shuffle=False, record_weights=True).fit([[2], [-1]], ["hot", "cold"])
        >>> step = model.history_.records()[0]
        >>> step["label"], step["score"], step["updated"], step["weights_after"]
        ('hot', 0.0, True, [2.0])
        """
        replay = self._recorded()
        count = len(self.mistakes) * len(replay.batch.label) * len(replay.rules)
        return listed(self.steps(), count, first)

    def steps(self) -> Iterator[Record]:
        """The same records, one at a time."""
        return self._recorded().steps(len(self.mistakes))

    def _recorded(self) -> Replay:
        if self.replay is None:
            raise ValueError(NOT_RECORDED)
        return self.replay


@dataclass(slots=True)
class Progress:
    """What every row changes, beside the weights."""

    rows_visited: int
    history: History
