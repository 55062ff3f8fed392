"""Train the averaged rule on parts that stay where they are, on a Dask cluster.

Iterative parameter mixing (McDonald, Hall and Mann, 2010): from the same weights, every part makes
one pass, and the results are averaged. That suits parts that are alike. A part of one class instead
runs off to weights that call everything that class, and no average of such weights is any good. So
where parts differ, each only reports the updates that it would make to weights held still.
Those add up to the slope of the log-loss, and L-BFGS steps to where the penalty balances it.

Every task depends only on its part and on weights from the client, so Dask can repeat it.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.compiled.scaling import means, scaling
from rosenblatt.estimators.lazy import computed, current_client
from rosenblatt.linear.averaged.averager import Averager
from rosenblatt.linear.averaged.evidence import ROWS
from rosenblatt.linear.averaged.parts import Part, Plan, Survey, make_passes
from rosenblatt.linear.averaged.passes import pull

_ROUNDS = 10, 40, 100  # The most in each search. The penalty is tuned between them.
_ALIKE = 0.1  # How far a part's shares of classes, or its standardised means, may be off.
_ROWS_TO_MIX = 5000  # Smaller parts go too short a way in a pass.
_ROWS_PER_COLUMN = 10  # With fewer, most parts lack a rare column, and dilute its weight.
_AS_PASSES = 20  # A search settles the weights as well as so many passes would.
_FAN_IN = 8


class Cluster:
    """Lazy parts, held in the workers' memory if there is a client."""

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

    def _each(
        self, work: Callable[..., Any], plan: Plan, averager: Averager, key: int
    ) -> list[Any]:
        import dask

        light = replace(averager, moments=np.empty(0), sums=np.empty(0))
        shared = [dask.delayed(each, traverse=False) for each in (plan, deepcopy(light))]
        # A negative key asks for the rows in their own order, in every part.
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
        return reduce(add, computed(sums, self.client))


def _survey(part: Part | None) -> Survey | None:
    return part.survey() if part else None


def _pass(part: Part, plan: Plan, shared: Averager, key: int) -> Floats:
    """The squared error of a pass, then V and its mean after it, both times the part's rows."""
    own = replace(shared, V=shared.V.copy("K"), U=shared.U.copy("K"))
    error = own.pass_over(*part.lesson(plan, own), key)
    return np.append(error, len(part.batch.label) * np.array([own.V, own.mean()]))


def _pull(part: Part, plan: Plan, shared: Averager, _: int) -> Floats:
    """The part's log-loss and squared error, then the sum of its updates for steps of 1."""
    updates = np.zeros_like(shared.V)
    state = replace(shared, U=updates, eta=np.ones_like(shared.eta)).state
    return np.append(pull(*part.lesson(plan, shared), state, shared.bias), updates)
