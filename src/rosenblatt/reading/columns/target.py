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
NOT_NUMBERS = Task(True, "it is not a column of numbers")
UNDECIDED = Task(True, "")


@dataclass(frozen=True)
class _Tally:
    """A column of numbers: how many distinct ones it has, and the rows of the rarest."""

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
        return cls(len(values), counts.sum(), counts.min(), values.min(), values.max(), whole)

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
        if self.look_like_labels():
            return Task(True, f"it has only {has} (--model compare takes it for numbers)")
        if not self.whole:
            return Task(False, f"it has {has}, not all whole")
        if self.mostly_single or self.values > MAX_CLASSES:
            return Task(False, f"it has {has}")
        return Task(False, f"it has {has} (--model averaged takes it for classes)")

    @property
    def mostly_single(self) -> bool:
        return self.values > max(self.rows / 2, 3) or self.values == self.rows > 2

    def look_like_labels(self) -> bool:
        if self.values <= 2:
            return self.values == 2 or self.low in (-1, 0, 1)
        if self.mostly_single or not self.whole:
            return False
        span, usual = self.high - self.low + 1, self.rows / self.values
        if self.values <= _FEW_VALUES:
            return span <= 2 * self.values or usual >= _WELL_FILLED
        # Numbered classes start at 0 or 1 and all have many rows. A measurement has rare extremes.
        numbered = self.low in (0, 1) and span <= min(1.25 * self.values, MAX_CLASSES)
        return numbered and self.rarest >= max(_WELL_FILLED, usual / 5)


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
