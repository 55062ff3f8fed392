"""The averaged rule's work on one part of the rows. A table in memory is a single part."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Any

import numpy as np

from rosenblatt.estimators import inputs
from rosenblatt.estimators.averaging.averager import Averager
from rosenblatt.estimators.batch import Batch
from rosenblatt.estimators.labels import Classes, merge_classes
from rosenblatt.estimators.linear.scoring import Scorer
from rosenblatt.rules.rows import ONES, Floats, Integers, Rows
from rosenblatt.rules.scaling import merged, tally_all

CALIBRATION_ROWS = 6000

Sample = tuple[Any, Integers, Floats]


@dataclass(frozen=True)
class Survey:
    """What some rows hold. `counts` are the classes' weights, and `sizes` their rows."""

    classes: Classes
    counts: Floats
    sizes: Floats
    moments: Floats
    names: inputs.Names
    sparse: bool

    @property
    def rows(self) -> int:
        return int(self.sizes.sum())

    def __add__(self, other: "Survey") -> "Survey":
        same_names = np.array_equal(self.names, other.names)  # type: ignore[arg-type]
        if self.moments.shape != other.moments.shape or not same_names:
            raise ValueError("The parts of X have different columns.")
        classes, theirs = merge_classes(self.classes, other.classes, closed=False)
        counts, sizes = np.zeros((2, len(classes)))
        for survey, places in (self, classes.searchsorted(self.classes)), (other, theirs):
            counts[places] += survey.counts
            sizes[places] += survey.sizes
        moments = merged(self.moments, other.moments)
        return Survey(classes, counts, sizes, moments, self.names, self.sparse)


@dataclass(frozen=True)
class Plan:
    """For each class of all the rows: a factor on its weights, and its share in calibration."""

    classes: Classes
    factor: Floats
    chance: Floats

    @classmethod
    def of(cls, survey: Survey, factor: Floats) -> "Plan":
        """A large table is calibrated on a sample, which keeps the rare classes whole."""
        sizes = np.maximum(survey.sizes, 1)
        each = max(CALIBRATION_ROWS / len(sizes), 20) if survey.rows > CALIBRATION_ROWS else np.inf
        return cls(survey.classes, factor, np.minimum(each / sizes, 1))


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
        batch, moments = self.batch, np.zeros((4, self.batch.X.shape[1]))
        tally_all(self.rows, moments)
        if not np.isfinite(moments).all():
            inputs.refuse_values(batch.X)
        sizes = np.bincount(batch.label, minlength=len(batch.classes)).astype(np.float64)
        counts = sizes if batch.weight is None else batch.counts()
        sparse = not isinstance(batch.X, np.ndarray)
        return Survey(batch.classes, counts, sizes, moments, batch.names, sparse)

    def lesson(self, plan: Plan, averager: Averager) -> tuple[Rows, Integers, Floats]:
        """The rows, their places among all the classes, and their weights."""
        batch, label = self.batch, self.batch.label
        if batch.X.shape[1] != len(averager.centre):
            raise ValueError("A part of X has other columns than it had before.")
        if batch.classes is not plan.classes:
            _, places = merge_classes(plan.classes, batch.classes, closed=True)
            label = label if len(places) == len(plan.classes) else places.take(label)
        return self.rows, label, row_weights(label, batch.weight, plan.factor)

    def sample(self, plan: Plan, averager: Averager, key: int) -> Sample:
        """The rows that calibration takes, with their labels and weights."""
        _, label, weight = self.lesson(plan, averager)
        X, weight = self.batch.X, weight if len(weight) else np.ones(len(label))
        if plan.chance.min() < 1:
            draws = np.random.default_rng(key).random(len(label), np.float32)
            chosen = np.flatnonzero(draws < plan.chance.astype(np.float32).take(label))
            X, label = X[chosen], label[chosen]
            weight = weight[chosen] / plan.chance.take(label)
        return X, label, weight

    def scores(self, plan: Plan, averager: Averager, key: int) -> Sample:
        return in_margins(self.sample(plan, averager, key), averager)


class InTurn:
    """Parts that are loaded one after another, as often as they are needed."""

    def __init__(self, loaders: Sequence[Callable[[], Part | None]]) -> None:
        self.loaders = loaders

    def survey(self) -> Iterator[Survey]:
        return map(Part.survey, self._parts(-1))

    def train(self, plan: Plan, averager: Averager, keys: list[int], whole: Survey) -> list[Sample]:
        """Make a pass for each key. Return the scores of the rows that calibration takes."""
        samples = []
        for done, key in enumerate(keys, 1):
            for place, part in enumerate(self._parts(key)):
                averager.pass_over(*part.lesson(plan, averager), key + place * (key >= 0))
                if done == len(keys):  # That spares calibration a pass of its own.
                    samples.append(part.sample(plan, averager, abs(key) + place))
        return [in_margins(sample, averager) for sample in samples]

    def _parts(self, key: int) -> Iterator[Part]:
        loaders = list(self.loaders)
        if key >= 0 and len(loaders) > 1:
            Random(key).shuffle(loaders)
        return filter(None, (load() for load in loaders))


def in_margins(sample: Sample, averager: Averager) -> Sample:
    """The sample with scores in place of its rows."""
    X, label, weight = sample
    if not len(label):  # A small part of a large table may have no row in the sample.
        return np.empty((0, len(averager.V))), label, weight
    return Scorer(X, *averager.weights(calibrated=False)).scores(), label, weight


def loaded(load: Callable[[], tuple[Any, ...]]) -> Part | None:
    return Part.read(*load())


def row_weights(label: Integers, weight: Floats | None, factor: Floats) -> Floats:
    if weight is None:
        return ONES if (factor == 1).all() else factor.take(label)
    return factor.take(label) * weight
