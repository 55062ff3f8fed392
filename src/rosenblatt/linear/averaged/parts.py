"""The averaged rule's work on one part of the rows. A table in memory is a single part.

Parts are loaded in turn, or stay where they are on a Dask cluster.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add
from random import Random
from typing import Any

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.rows import UNWEIGHTED, Rows
from rosenblatt.compiled.scaling import means, merged, scaling
from rosenblatt.estimators import inputs
from rosenblatt.estimators.labels import Batch, Classes, merge_classes
from rosenblatt.estimators.lazy import computed, current_client
from rosenblatt.linear.averaged.averager import Averager
from rosenblatt.linear.averaged.passes import pull
from rosenblatt.linear.averaged.shrinkage import ROWS, SQUARED_WEIGHT, WEIGHT, tally_classes

_ROUNDS = 10, 40, 100  # The most in each search. The penalty is tuned between them.
_ALIKE = 0.1  # How far a part's shares of classes, or its standardised means, may be off.
_ROWS_TO_MIX = 5000  # Smaller parts go too short a way in a pass.
_ROWS_PER_COLUMN = 10  # With fewer, most parts lack a rare column, and dilute its weight.
_AS_PASSES = 20  # A search settles the weights as well as so many passes would.
_FAN_IN = 8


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
        return inputs.as_rows(self.batch.X)

    def survey(self) -> Survey:
        batch, classes, columns = self.batch, len(self.batch.classes), self.batch.X.shape[1]
        tallies = np.zeros((4, columns)), np.zeros((classes, columns)), np.zeros((4, classes))
        weight = UNWEIGHTED if batch.weight is None else batch.weight
        tally_classes(self.rows, batch.label, weight, *tallies)
        if not np.isfinite(tallies[0]).all():
            inputs.refuse_values(batch.X)
        return Survey(batch.classes, *tallies, batch.names, not isinstance(batch.X, np.ndarray))

    def examples(self, plan: Plan, averager: Averager) -> tuple[Rows, Integers, Floats]:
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
                averager.pass_over(*part.examples(plan, averager), _key_of_part(key, place))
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


def _key_of_part(key: int, place: int) -> int:
    """A negative key asks for the rows in their own order, in every part."""
    return key + place if key >= 0 else key


def loaded(load: Callable[[], tuple[Any, ...]]) -> Part | None:
    return Part.read(*load())


def row_weights(label: Integers, weight: Floats | None, factor: Floats) -> Floats:
    if weight is None:
        return UNWEIGHTED if (factor == 1).all() else factor.take(label)
    return factor.take(label) * weight


class Cluster:
    """Lazy parts, held in the workers' memory if there is a client.

    Iterative parameter mixing (McDonald, Hall and Mann, 2010): from the same weights, every part
    makes one pass, and the results are averaged. That suits parts that are alike. A part of one
    class instead runs off to weights that call everything that class, and no average of such
    weights is any good. So where parts differ, each only reports the updates that it would make to
    weights held still. Those add up to the slope of the log-loss, and L-BFGS steps to where the
    penalty balances it.

    Every task depends only on its part and on weights from the client, so Dask can repeat it.
    """

    def __init__(self, parts: Sequence[Any], client: Any) -> None:
        import dask

        self.client = client or current_client()
        self.parts = list(self.client.persist(list(parts)) if self.client else parts)
        surveys = computed([dask.delayed(_survey)(part) for part in self.parts], self.client)
        self.parts = [part for part, found in zip(self.parts, surveys, strict=True) if found]
        self.surveys: list[Survey] = [found for found in surveys if found]

    def survey(self) -> list[Survey]:
        return self.surveys

    def train(self, plan: Plan, averager: Averager, keys: list[int], whole: Survey) -> None:
        """Leave the averager as `InTurn.train` would."""

        def mix(key: int) -> float:
            total = self._sum(_pass, plan, averager, key)
            last, mean = total[1:].reshape(2, *averager.V.shape) / whole.rows
            averager.steps += whole.rows // len(self.parts)
            averager.V[:], averager.U[:] = last, (last - mean) * averager.steps
            return float(total[0])

        if self._alike(whole):
            make_passes(mix, averager, keys, ways=len(self.parts))
            return
        evidence = averager.evidence()
        averager.tune(evidence, _AS_PASSES)
        for search, rounds in enumerate(_ROUNDS):
            error = self._balance(plan, averager, rounds)
            averager.steps = len(keys) * whole.rows
            if not search:
                averager.note_first(error)
            if search + 1 < len(_ROUNDS):
                averager.tune(evidence, _AS_PASSES, error)

    def _alike(self, whole: Survey) -> bool:
        if len(self.parts) == 1:
            return True
        fewest = max(_ROWS_TO_MIX, _ROWS_PER_COLUMN * whole.moments.shape[1])
        if whole.rows < fewest * len(self.parts):
            return False
        centre = means(whole.moments, whole.rows)
        _, gain, _ = scaling(whole.moments, whole.rows, centred=True)
        for part in self.surveys:
            shares = -whole.totals[ROWS] / whole.rows
            shares[whole.classes.searchsorted(part.classes)] += part.totals[ROWS] / part.rows
            shift = np.abs(means(part.moments, part.rows) - centre) * gain
            if max(np.abs(shares).sum(), shift.max()) > _ALIKE + 5 / np.sqrt(part.rows):
                return False
        return True

    def _balance(self, plan: Plan, averager: Averager, rounds: int) -> float:
        """Move V to where the rows' updates and the penalty balance. Return the squared error."""
        from scipy.optimize import minimize

        V, errors = averager.V, []
        penalty = np.append(np.full(len(averager.centre), averager.penalty), 0)
        # The search goes in units of each column's step, so that rare columns keep up.
        unit = averager.eta / averager.eta.max()

        def objective(flat: Floats) -> tuple[float, Floats]:
            V[:] = flat.reshape(V.shape) * unit
            total = self._sum(_pull, plan, averager, 0)
            loss, error, updates = total[0], total[1], total[2:].reshape(V.shape)
            errors.append(error)
            return loss + np.sum(penalty * V * V) / 2, ((penalty * V - updates) * unit).ravel()

        options = {"maxfun": rounds, "ftol": 1e-5, "gtol": 0}
        best = minimize(objective, (V / unit).ravel(), jac=True, method="L-BFGS-B", options=options)
        V[:] = best.x.reshape(V.shape) * unit
        return errors[-1]

    def _sum(self, work: Callable[..., Floats], plan: Plan, averager: Averager, key: int) -> Floats:
        """Work on each part, and add in an order that does not depend on who finishes first."""
        import dask

        light = replace(averager, moments=np.empty(0), sums=np.empty(0))
        shared = [dask.delayed(each, traverse=False) for each in (plan, deepcopy(light))]
        sums = [
            dask.delayed(work)(part, *shared, _key_of_part(key, place))
            for place, part in enumerate(self.parts)
        ]
        while len(sums) > _FAN_IN:
            groups = (sums[first : first + _FAN_IN] for first in range(0, len(sums), _FAN_IN))
            sums = [dask.delayed(reduce)(add, group) for group in groups]
        return reduce(add, computed(sums, self.client))


def _survey(part: Part | None) -> Survey | None:
    return part.survey() if part else None


def _pass(part: Part, plan: Plan, shared: Averager, key: int) -> Floats:
    """The squared error of a pass, then V and its mean after it, both times the part's rows."""
    own = replace(shared, V=shared.V.copy("K"), U=shared.U.copy("K"))
    error = own.pass_over(*part.examples(plan, own), key)
    return np.append(error, len(part.batch.label) * np.array([own.V, own.mean()]))


def _pull(part: Part, plan: Plan, shared: Averager, _: int) -> Floats:
    """The part's log-loss and squared error, then the sum of its updates for steps of 1."""
    updates = np.zeros_like(shared.V)
    state = replace(shared, U=updates, eta=np.ones_like(shared.eta)).state
    return np.append(pull(*part.examples(plan, shared), state, shared.bias), updates)
