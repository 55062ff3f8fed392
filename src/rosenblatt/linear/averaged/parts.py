"""The averaged rule's work on one part of the rows. A table in memory is a single part."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Any

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.rows import UNWEIGHTED, Rows
from rosenblatt.compiled.scaling import merged
from rosenblatt.estimators import inputs
from rosenblatt.estimators.batch import Batch
from rosenblatt.estimators.labels import Classes, merge_classes
from rosenblatt.linear.averaged.averager import Averager
from rosenblatt.linear.averaged.evidence import ROWS, SQUARED_WEIGHT, WEIGHT, tally_classes


@dataclass(frozen=True)
class Survey:
    """What some rows hold: the columns' moments, and the sums and totals of `tally_class`."""

    classes: Classes
    moments: Floats
    sums: Floats
    totals: Floats
    names: inputs.Names
    sparse: bool

    @property
    def rows(self) -> int:
        return int(self.totals[ROWS].sum())

    def __add__(self, other: "Survey") -> "Survey":
        same_names = np.array_equal(self.names, other.names)  # type: ignore[arg-type]
        if self.moments.shape != other.moments.shape or not same_names:
            raise ValueError("The parts of X have different columns.")
        classes, theirs = merge_classes(self.classes, other.classes, closed=False)
        sums, totals = np.zeros((len(classes), self.sums.shape[1])), np.zeros((4, len(classes)))
        for survey, places in (self, classes.searchsorted(self.classes)), (other, theirs):
            sums[places] += survey.sums
            totals[:, places] += survey.totals
        moments = merged(self.moments, other.moments)
        return Survey(classes, moments, sums, totals, self.names, self.sparse)

    def weighted(self, factor: Floats) -> tuple[Floats, Floats, Floats]:
        """The tallies, had each class's weights been multiplied by its factor."""
        totals = self.totals.copy()
        totals[WEIGHT] *= factor
        totals[SQUARED_WEIGHT] *= factor**2
        return self.moments, self.sums * factor[:, None], totals


@dataclass(frozen=True)
class Plan:
    """The classes of all the rows, and a factor on the weights of each."""

    classes: Classes
    factor: Floats


class Part:
    """Checked rows that have weight."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch.without_weightless()

    @classmethod
    def read(cls, X: Any, y: Any, sample_weight: Any = None) -> "Part | None":
        if not np.shape(X)[0]:
            return None
        part = cls(Batch.read(X, y, sample_weight))
        return part if len(part.batch.label) else None

    @cached_property
    def rows(self) -> Rows:
        return inputs.as_rows(self.batch.X, inputs.float_type(self.batch.X))

    def survey(self) -> Survey:
        batch, classes, columns = self.batch, len(self.batch.classes), self.batch.X.shape[1]
        tallies = np.zeros((4, columns)), np.zeros((classes, columns)), np.zeros((4, classes))
        weight = UNWEIGHTED if batch.weight is None else batch.weight
        tally_classes(self.rows, batch.label, weight, *tallies)
        if not np.isfinite(tallies[0]).all():
            inputs.refuse_values(batch.X)
        return Survey(batch.classes, *tallies, batch.names, not isinstance(batch.X, np.ndarray))

    def lesson(self, plan: Plan, averager: Averager) -> tuple[Rows, Integers, Floats]:
        """The rows, their places among all the classes, and their weights."""
        batch, label = self.batch, self.batch.label
        if batch.X.shape[1] != len(averager.centre):
            raise ValueError("A part of X has other columns than it had before.")
        if batch.classes is not plan.classes:
            _, places = merge_classes(plan.classes, batch.classes, closed=True)
            label = label if len(places) == len(plan.classes) else places.take(label)
        return self.rows, label, row_weights(label, batch.weight, plan.factor)


class InTurn:
    """Parts that are loaded one after another, as often as they are needed."""

    def __init__(self, loaders: Sequence[Callable[[], Part | None]]) -> None:
        self.loaders = loaders

    def survey(self) -> Iterator[Survey]:
        return map(Part.survey, self._parts(-1))

    def train(self, plan: Plan, averager: Averager, keys: list[int], whole: Survey) -> None:
        def one_pass(key: int) -> float:
            return sum(
                averager.pass_over(*part.lesson(plan, averager), key + place * (key >= 0))
                for place, part in enumerate(self._parts(key))
            )

        make_passes(one_pass, averager, keys)

    def _parts(self, key: int) -> Iterator[Part]:
        loaders = list(self.loaders)
        if key >= 0 and len(loaders) > 1:
            Random(key).shuffle(loaders)
        return filter(None, (load() for load in loaders))


def make_passes(
    one_pass: Callable[[int], float], averager: Averager, keys: list[int], ways: int = 1
) -> None:
    """`one_pass` takes a key and returns its squared error. See `Averager.tune` for `ways`."""
    evidence = averager.evidence()
    averager.tune(evidence, len(keys), ways=ways)
    error = one_pass(keys[0])
    averager.note_first(error)
    for done, key in enumerate(keys[1:], 1):
        if done.bit_count() == 1:  # After 1, 2, 4, … passes, since the mean moves ever more slowly.
            averager.tune(evidence, len(keys), error, ways)
        averager.pay_penalty(ways)
        error = one_pass(key)


def loaded(load: Callable[[], tuple[Any, ...]]) -> Part | None:
    return Part.read(*load())


def row_weights(label: Integers, weight: Floats | None, factor: Floats) -> Floats:
    if weight is None:
        return UNWEIGHTED if (factor == 1).all() else factor.take(label)
    return factor.take(label) * weight
