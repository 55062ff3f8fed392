"""The column to predict: classes or numbers."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rosenblatt.model.categories import MISSING_NUMBER
from rosenblatt.model.schema import Column, Kind
from rosenblatt.reading.columns.kinds import Survey
from rosenblatt.reading.columns.measures import read_measures
from rosenblatt.reading.columns.vocabulary import Vocabulary
from rosenblatt.reading.options import MAX_CLASSES, ReadOptions
from rosenblatt.reading.restarts import Task
from rosenblatt.wording import counted, quoted

_FEW_VALUES = 12
_WELL_FILLED = 5
_RARE = 0.3  # Of the rows that each value has on average.
NOT_NUMBERS = Task(True, "it is not a column of numbers")
UNDECIDED = Task(True, "")


@dataclass(frozen=True)
class _Tally:
    """A column of numbers: how many distinct ones it has, and the rows of the `rarest`.

    A few classes may differ in size, so among them only the highest counts as that.
    """

    values: int
    rows: int
    rarest: int
    low: float
    high: float
    whole: bool

    @classmethod
    def of(cls, values: NDArray[np.float64], counts: NDArray[Any]) -> Self:
        if not len(values):
            return cls(0, 0, 0, np.nan, np.nan, False)
        whole = bool((np.floor(values) == values).all())
        rarest = counts[values.argmax()] if len(values) <= _FEW_VALUES else counts.min()
        return cls(len(values), counts.sum(), rarest, values.min(), values.max(), whole)

    @classmethod
    def of_labels(cls, labels: Vocabulary) -> Self | None:
        """Return None unless the labels are numbers."""
        filled = [i for i, term in enumerate(labels.terms) if term.lower() not in MISSING_NUMBER]
        try:
            values = np.array([float(labels.terms[i].replace(",", ".")) for i in filled])
        except ValueError:
            return None
        return cls.of(values, np.take(labels.counts, filled))

    def task(self) -> Task:
        has = f"{counted(self.values, 'distinct value')} in {counted(self.rows, 'row')}"
        if not self.whole and self.values > 2:
            return Task(False, f"it has {has}, not all whole")
        if self.mostly_single or self.values > MAX_CLASSES:
            return Task(False, f"it has {has}")
        if self._look_like_labels():
            return Task(True, f"it has only {has} (--model compare takes it for numbers)")
        reason = f"it has {has} (--model averaged takes it for classes)"
        return Task(False, reason, is_open=self.is_numbered and self.values <= _FEW_VALUES)

    @property
    def mostly_single(self) -> bool:
        return self.values > max(self.rows / 2, 3) or self.values == self.rows > 2

    @property
    def is_dense(self) -> bool:
        return self.high - self.low < 2 * self.values

    @property
    def is_numbered(self) -> bool:
        return self.low in (0, 1) and self.is_dense and self.rows >= _WELL_FILLED * self.values

    def _look_like_labels(self) -> bool:
        """A count is numbered as classes are, but its highest values are rare."""
        if self.values <= 2:
            return self.values == 2 or self.low in (-1, 0, 1)
        usual = self.rows / self.values
        are_grades = 1 < self.low <= self.values  # Such as 3 to 8, of which the best is rare.
        if self.values > 3 and self.rarest < _RARE * usual and not are_grades:
            return False
        if self.values <= _FEW_VALUES:
            return self.is_dense or usual >= _WELL_FILLED
        return self.is_numbered


def decide_task(survey: Survey, column: Column, options: ReadOptions, is_whole: bool) -> Task:
    """By the target's first cells, which are all its cells if the table `is_whole`."""
    if column.kind is not Kind.NUMBER:
        return NOT_NUMBERS
    if is_whole and survey.distinct() == 2:  # One of them may be a word.
        return _Tally(2, survey.filled, 1, 0, 1, True).task()
    read = (
        read_measures((one,), column, options, np.ones(len(one), bool)) for one in survey.layers
    )
    numbers = np.concatenate([one.values for one in read])
    tally = _Tally.of(*np.unique(numbers[~np.isnan(numbers)], return_counts=True))
    if is_whole:
        return tally.task()
    # The top of a sorted file says little, so what could be classes is read as such for now.
    if tally.values <= 2 or (tally.whole and tally.values <= MAX_CLASSES):
        return UNDECIDED
    return Task(False, f"its first rows have {counted(tally.values, 'distinct value')}")


def settle_task(labels: Vocabulary) -> Task:
    """Decide what `decide_task` left open, from all the labels."""
    tally = _Tally.of_labels(labels)
    return tally.task() if tally else NOT_NUMBERS


def check_classes(name: str, j: int, labels: Vocabulary, given: Kind | None) -> None:
    """Refuse a target that is not a set of classes."""
    n, rows = len(labels.counts), sum(labels.counts)
    if n < 2:
        raise ValueError(
            f"The target {quoted(name)} has only one class, {quoted(labels.terms[0])}. "
            "Name another column with --target."
        )
    has = f"The target {quoted(name)} has {counted(n, 'value')} in {counted(rows, 'row')}"
    if given is not Kind.CATEGORY and n > 2:
        if tally := _Tally.of_labels(labels):
            if not tally.whole and (tally.mostly_single or n > _FEW_VALUES):
                raise ValueError(
                    f"{has}, so it looks like a measurement and not like classes. Leave out "
                    "--model to fit a formula or, if they are classes, give "
                    f"--kind {j + 1}=category."
                )
        elif n > max(rows / 2, 10):
            raise ValueError(f"{has}, too many to be classes. Name the target with --target.")
    if n > MAX_CLASSES:
        raise ValueError(f"{has}, above the limit of {MAX_CLASSES:,} classes.")
