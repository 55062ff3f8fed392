"""The column to predict: classes or numbers."""

from dataclasses import dataclass

import numpy as np

from rosenblatt.tables.columns import Typist
from rosenblatt.tables.learners import CLASSIFIER, COMPARE
from rosenblatt.tables.options import MAX_CLASSES, MISSING, MISSING_NUMBER, Kind
from rosenblatt.tables.sql import is_missing
from rosenblatt.tables.table import Table
from rosenblatt.tables.terms import Vocabulary
from rosenblatt.tables.wording import counted, quoted

_FEW_VALUES = 12
_WELL_FILLED = 5


@dataclass(frozen=True)
class Task:
    """Whether the target is taken for classes, and why."""

    classifies: bool
    reason: str


@dataclass(frozen=True)
class _Tally:
    """A column of numbers: how many distinct ones it has, and the rows of the rarest."""

    values: int
    rows: int
    rarest: int
    low: float
    high: float
    whole: bool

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
        # Many numbered classes count up from the start, each well filled. A measurement has tails.
        numbered = self.low in (0, 1) and span <= min(1.25 * self.values, MAX_CLASSES)
        return numbered and self.rarest >= max(_WELL_FILLED, usual / 5)


def keep_rows_with_target(table: Table, j: int, *, classifies: bool) -> int:
    """Leave out the rows with no target, and return how many of them are wholly blank."""
    missing = is_missing(table.text(j), MISSING if classifies else MISSING_NUMBER)
    table.keep(f"NOT {missing}")
    if not table.n_rows:
        raise ValueError(
            f"The target {quoted(table.names[j])} is empty. Name another with --target."
        )
    if table.n_rows == table.n_read:
        return 0
    return table.one(f"SELECT count(*) FROM cells WHERE {table.blank}")[0]


def decide_task(typist: Typist, j: int, given: Kind | None, classifies: bool | None) -> Task:
    """Follow the model if one was named, then the kind that was given, then the cells."""
    if classifies is not None:
        return Task(classifies, "the model was named")
    if given is not None:
        return Task(given is not Kind.NUMBER, f"its kind was given as {given}")
    if typist.guess(j) is not Kind.NUMBER:
        return Task(True, "it is not a column of numbers")
    if j in typist.irregular and typist.table.one(f"SELECT count(DISTINCT c{j}) FROM used")[0] == 2:
        return Task(True, "it has only 2 values")
    tally = _tally(typist, j)
    has = f"{counted(tally.values, 'distinct value')} in {counted(tally.rows, 'row')}"
    if tally.look_like_labels():
        return Task(True, f"it has only {has} (--model {COMPARE} takes it for numbers)")
    otherwise = f" (--model {CLASSIFIER} takes it for classes)"
    return Task(False, f"it has {has}{otherwise if tally.whole else ', not all whole'}")


def check_classes(typist: Typist, j: int, labels: Vocabulary, given: Kind | None) -> None:
    """Refuse a target that is not a set of classes."""
    name, n, rows = typist.table.names[j], len(labels.counts), np.sum(labels.counts)
    if n < 2:
        raise ValueError(
            f"The target {quoted(name)} has only one class, {quoted(labels.terms[0])}. "
            "Name another column with --target."
        )
    has = f"The target {quoted(name)} has {counted(n, 'value')} in {counted(rows, 'row')}"
    if given is not Kind.CATEGORY and n > 2:
        if (given or typist.guess(j)) is Kind.NUMBER:
            tally = _tally(typist, j)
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


def _tally(typist: Typist, j: int) -> _Tally:
    value = typist.decide(j, Kind.NUMBER).value
    return _Tally(
        *typist.table.one(
            "SELECT count(*), coalesce(sum(n), 0), min(n), min(v), max(v), bool_and(v % 1 = 0) "
            f"FROM (SELECT {value} AS v, count(*) AS n FROM used GROUP BY ALL) WHERE v IS NOT NULL"
        )
    )
