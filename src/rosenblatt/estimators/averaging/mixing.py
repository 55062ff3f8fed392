"""Train the averaged rule on parts that stay where they are, on a Dask cluster.

Iterative parameter mixing (McDonald, Hall and Mann, 2010): from the same weights, every part makes
one pass, and the results are averaged. That suits parts that are alike. A part of one class instead
runs off to weights that call everything that class, and no average of such weights is any good. So
where parts differ, each only reports the mean update that it would make to weights held still.
Those do average exactly, and L-BFGS steps along them to where they balance.

Every task depends only on its part and on weights from the client, so Dask can repeat it.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from rosenblatt.estimators.averaging.averager import Averager
from rosenblatt.estimators.averaging.parts import Part, Plan, Sample, Survey
from rosenblatt.rules.averaged import pull
from rosenblatt.rules.rows import Floats
from rosenblatt.rules.scaling import means

MOST_ROUNDS = 150
_ALIKE = 0.1  # How far a part's shares of classes, or its standardised means, may be off.
_ROWS_TO_MIX = 5000  # Smaller parts go too short a way in a pass.
_FAN_IN = 8


def is_lazy(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


def partitions(*collections: Any) -> list[Any]:
    """A lazy `Part` for each partition of X, with the same rows of y and of the weights."""
    import dask
    import dask.array as da

    X, *others = (each for each in collections if each is not None and not np.isscalar(each))
    if not others:
        raise ValueError("A classifier requires y to be passed, but the target y is None.")
    if X.ndim != 2:
        raise ValueError(f"X must have two dimensions, not {X.ndim}.")
    blocks = [np.ravel((X.rechunk({1: -1}) if isinstance(X, da.Array) else X).to_delayed())]
    for other in others:
        blocks.append(np.ravel(_cut_like(X, blocks[0], other).to_delayed()))
        if len(blocks[-1]) != len(blocks[0]):
            raise ValueError(f"X has {len(blocks[0])} partitions, but y has {len(blocks[-1])}.")
    return [dask.delayed(Part.read)(*each) for each in zip(*blocks, strict=True)]


def _cut_like(X: Any, blocks: Any, other: Any) -> Any:
    """Labels or weights in X's partitions. A lazy series, or unknown sizes, stay as they are."""
    import dask
    import dask.array as da

    sizes = X.chunks[0] if isinstance(X, da.Array) else (np.nan,)
    if not is_lazy(other) and np.isnan(sizes).any():
        sizes = dask.compute(*map(dask.delayed(len), blocks))
    if hasattr(other, "to_dask_array") or np.isnan([*sizes, *np.shape(other)]).any():
        return other
    if len(other) != sum(sizes):
        raise ValueError(f"X has {sum(sizes)} rows, but y or its weights {len(other)}.")
    other = other if is_lazy(other) else da.from_array(np.asarray(other), -1)
    return other.rechunk({0: tuple(sizes)})


def per_partition(method: Callable[[Any], Any], X: Any, example: Any) -> Any:
    """A lazy array of the method's answers, which are like those in `example`."""

    def answer(rows: Any) -> Any:
        return method(rows) if rows.shape[0] else example[:0]

    if hasattr(X, "map_partitions"):
        return X.map_partitions(answer, meta=example[:0])
    X, wide = X.rechunk({1: -1}), example.ndim == 2
    shape = {"chunks": (X.chunks[0], example.shape[1:])} if wide else {"drop_axis": 1}
    return X.map_blocks(answer, meta=example[:0], dtype=example.dtype, **shape)


class Cluster:
    """Lazy parts, held in the workers' memory if there is a client."""

    def __init__(self, parts: Sequence[Any], client: Any) -> None:
        import dask
        from dask.base import get_scheduler

        self.client = client or getattr(get_scheduler(), "__self__", None)
        self.parts = list(self.client.persist(list(parts)) if self.client else parts)
        surveys = self._compute([dask.delayed(_survey)(part) for part in self.parts])
        self.parts = [part for part, found in zip(self.parts, surveys, strict=True) if found]
        self.surveys: list[Survey] = [found for found in surveys if found]

    def survey(self) -> list[Survey]:
        return self.surveys

    def train(self, plan: Plan, averager: Averager, keys: list[int], whole: Survey) -> list[Sample]:
        """Leave the averager as `InTurn.train` would, and return the same."""
        mean = np.zeros_like(averager.V)
        if alike := self._alike(whole, averager):
            for key in keys:
                last, average = self._sum(_pass, plan, averager, key) / whole.rows
                averager.V[:] = last
                mean += average / len(keys)
        averager.steps = len(keys) * whole.rows
        if not alike:
            mean = self._balance(plan, averager, whole.rows)
        averager.U[:] = (averager.V - mean) * averager.steps
        return self._compute(self._each(Part.scores, plan, averager, abs(keys[-1])))

    def _alike(self, whole: Survey, averager: Averager) -> bool:
        if whole.rows < _ROWS_TO_MIX * len(self.parts) and len(self.parts) > 1:
            return False
        centre = means(whole.moments, whole.rows)
        for part in self.surveys:
            shares = -whole.sizes / whole.rows
            shares[whole.classes.searchsorted(part.classes)] += part.sizes / part.rows
            shift = np.abs(means(part.moments, part.rows) - centre) * averager.gain
            if max(np.abs(shares).sum(), shift.max()) > _ALIKE + 5 / np.sqrt(part.rows):
                return False
        return True

    def _balance(self, plan: Plan, averager: Averager, rows: int) -> Floats:
        """Averaging T steps from zero holds the weights back as a penalty of ‖V‖² / T would."""
        from scipy.optimize import minimize

        shape, margin = averager.V.shape, averager.margin
        penalty = 2 * margin / averager.steps

        def objective(flat: Floats) -> tuple[float, Floats]:
            averager.V[:] = margin * flat.reshape(shape)
            total = self._sum(_pull, plan, averager, 0) / rows
            return total[0] / margin + penalty * (flat @ flat) / 2, penalty * flat - total[1:]

        options = {"maxfun": MOST_ROUNDS, "ftol": 1e-5, "gtol": 0}
        best = minimize(
            objective, np.zeros(np.prod(shape)), jac=True, method="L-BFGS-B", options=options
        )
        averager.V[:] = margin * best.x.reshape(shape)
        return averager.V.copy()

    def _each(
        self, work: Callable[..., Any], plan: Plan, averager: Averager, key: int
    ) -> list[Any]:
        import dask

        light = replace(averager, moments=averager.moments[:, :0].copy(), unseen=None)
        shared = [dask.delayed(each, traverse=False) for each in (plan, deepcopy(light))]
        keys = (key + place if key >= 0 else key for place in range(len(self.parts)))
        return [
            dask.delayed(work)(part, *shared, k) for part, k in zip(self.parts, keys, strict=True)
        ]

    def _sum(self, work: Callable[..., Floats], plan: Plan, averager: Averager, key: int) -> Floats:
        """Add on the workers, in an order that does not depend on who finishes first."""
        import dask

        sums = self._each(work, plan, averager, key)
        while len(sums) > _FAN_IN:
            groups = (sums[first : first + _FAN_IN] for first in range(0, len(sums), _FAN_IN))
            sums = [dask.delayed(reduce)(add, group) for group in groups]
        return reduce(add, self._compute(sums))

    def _compute(self, tasks: list[Any]) -> list[Any]:
        import dask

        return list(dask.compute(*tasks, scheduler=self.client))


def _survey(part: Part | None) -> Survey | None:
    return part.survey() if part else None


def _pass(part: Part, plan: Plan, shared: Averager, key: int) -> Floats:
    """The weights after a pass and their mean over it, both times the part's rows."""
    own = replace(shared, V=shared.V.copy("K"), U=np.zeros_like(shared.V), steps=0)
    own.pass_over(*part.lesson(plan, own), key)
    return np.array([own.steps * own.V, own.steps * own.V - own.U])


def _pull(part: Part, plan: Plan, shared: Averager, _: int) -> Floats:
    """The part's loss, and then the sum of its updates."""
    updates = np.zeros_like(shared.V)
    state = replace(shared, U=updates).state
    loss = pull(*part.lesson(plan, shared), state, shared.margin, shared.bias)
    return np.append(loss, updates)
