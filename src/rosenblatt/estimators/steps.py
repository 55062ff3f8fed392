"""What the step-by-step records of the perceptron and the square network share."""

from collections.abc import Iterator
from itertools import count, islice
from typing import Any, Protocol

import numpy as np

from rosenblatt.compiled.random import bits, shuffle

Record = dict[str, Any]

MOST_RECORDS = 1_000_000  # At about 1 kB each.


class Replay(Protocol):
    """A copy of all that is needed to tell a training's steps again."""

    @property
    def record_count(self) -> int: ...

    def steps(self) -> Iterator[Record]: ...


class Steps:
    """For a history that has a `replay`, if its model has `record_weights=True`."""

    replay: Replay | None

    def records(self, first: int | None = None) -> list[Record]:
        """A dict for each step, or for the `first` few. It needs `record_weights=True`.

        `step` and `pass` count from 1, and `row` is the place in X. `inputs` and `label` are that
        row's. The history's own docstring has the other keys.
        """
        total = self._recorded().record_count
        if first is not None and not (isinstance(first, int | np.integer) and first >= 0):
            raise ValueError(f"first must be a whole number from 0 up, not {first!r}.")
        if (total if first is None else min(first, total)) > MOST_RECORDS:
            raise ValueError(
                f"There are {total:,} records, and a list holds at most {MOST_RECORDS:,}. "
                "Ask for records(first=1000), or loop over steps()."
            )
        return list(islice(self.steps(), first))

    def steps(self) -> Iterator[Record]:
        """The same records, one at a time."""
        return self._recorded().steps()

    def _recorded(self) -> Replay:
        if self.replay is None:
            raise ValueError(
                "The steps were not recorded. Fit the model with record_weights=True. "
                "A model file holds no training rows, so a loaded model must be fitted again."
            )
        return self.replay


def visits(rows: int, shuffled: bool, key: int, earlier: int = 0) -> Iterator[tuple[int, int]]:
    """Each step's pass, counted from 1, and its row, after some `earlier` passes. It never ends."""
    for number in count():
        order = np.arange(rows, dtype=np.uint32)
        if shuffled:
            shuffle(order, np.uint64(bits(np.uint64(key), earlier + number)))
        yield from ((number + 1, row) for row in order.tolist())
