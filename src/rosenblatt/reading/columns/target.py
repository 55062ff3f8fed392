"""The column to predict: classes or numbers."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rosenblatt.reading.columns.kinds import ColumnInspector
from rosenblatt.reading.columns.terms import Vocabulary
from rosenblatt.reading.options import MAX_CLASSES, MISSING, MISSING_NUMBER, Kind
from rosenblatt.reading.sources.chunk import Chunk
from rosenblatt.reading.sources.sql import is_missing
from rosenblatt.wording import counted, quoted

_FEW_VALUES = 12
_WELL_FILLED = 5
_NOT_NUMBERS = "it is not a column of numbers"


@dataclass(frozen=True)
class Task:
    """Whether the target is taken for classes, and why."""

    classifies: bool
    reason: str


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


def keep_rows_with_target(chunk: Chunk, j: int, *, classifies: bool) -> None:
    missing = is_missing(chunk.text(j), MISSING if classifies else MISSING_NUMBER)
    [gaps] = chunk.one(f"SELECT bool_or({missing}) FROM (SELECT DISTINCT c{j} FROM cells)")
    if gaps:
        chunk.keep(f"NOT {missing}")


def decide_task(
    inspector: ColumnInspector, j: int, given: Kind | None, classifies: bool | None
) -> Task:
    """Follow the model if one was named, then the kind that was given, then the cells."""
    if classifies is not None:
        return Task(classifies, "the model was named")
    if given is not None:
        return Task(given is not Kind.NUMBER, f"its kind was given as {given}")
    if inspector.guess(j) is not Kind.NUMBER:
        return Task(True, _NOT_NUMBERS)
    if (
        j in inspector.irregular
        and inspector.chunk.one(f"SELECT count(DISTINCT c{j}) FROM used")[0] == 2
    ):
        return Task(True, "it has only 2 values")
    value = inspector.decide(j, Kind.NUMBER).value
    found = inspector.chunk.db.execute(
        f"SELECT {value} AS v, count(*) AS n FROM used WHERE v IS NOT NULL GROUP BY ALL"
    ).fetchnumpy()
    tally = _Tally.of(np.asarray(found["v"]), np.asarray(found["n"]))
    if inspector.chunk.is_whole:
        return tally.task()
    # The top of a sorted file says little, so what could be classes is read as such for now.
    if tally.values <= 2 or (tally.whole and tally.values <= MAX_CLASSES):
        return UNDECIDED
    return Task(False, f"its first rows have {counted(tally.values, 'distinct value')}")


def settle_task(labels: Vocabulary) -> Task:
    """Decide what `decide_task` left open, from all the labels."""
    tally = _Tally.of_labels(labels)
    return tally.task() if tally else Task(True, _NOT_NUMBERS)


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
