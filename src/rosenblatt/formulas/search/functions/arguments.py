"""Find what stands inside a function, before the function itself.

If y = Π xⱼ^eⱼ · g(u), then log |y| is linear in the columns' logs but for a function of u alone.
Two tests look for such a u among small products, differences, and differences times a column:

- Sort the rows by u. Between neighbours g hardly changes, so the steps in log |y| follow from the
  steps in the logs. This sees a fast wave, but needs little noise.
- Add a few powers of log u to the regression on the logs. This sees a slight bend through noise.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, permutations, product
from math import comb, log
from typing import NamedTuple

import numpy as np

from rosenblatt.arrays import TINY, Floats
from rosenblatt.model.expression import Call, Expression, Parameter, add, multiply, power

_MOST_SORTED, _MOST_PRODUCTS = 900, 1600
_AT_ONCE = 64  # Arguments, so that their rows stay in the cache.
_RATIOS = 1, -1, 2, -2, 0.5, -0.5, 3, -3, 1 / 3, -1 / 3  # Of two columns in a sum.
_LARGE_QUANTILE = 0.75  # Rows with a larger target weigh no more.
_RIDGE = 1e-10
_FACTOR = 1.2  # Nats for each further column, beside the cost of saying which.
_LOGGED = 2.0  # Nats for a logarithm in an argument.
# On many precise rows any further column helps a little, so it pays again for each so many rows.
_ROWS_TO_PAY_AGAIN = 500
_MOST_FACTORS, _MOST_FACTORS_SORTED = 5, 3
_MOST_COLUMNS_FOR_RATIOS = 5  # With more, only plain sums and differences are tried.


class Argument(NamedTuple):
    """Π xⱼ^e over the `factors`, times x_first + ratio · x_second, or times log x_logged."""

    factors: tuple[tuple[int, float], ...] = ()
    pair: tuple[int, int, float] | None = None
    logged: int | None = None

    @property
    def columns(self) -> set[int]:
        columns = {j for j, _ in self.factors}
        if self.pair:
            columns.update(self.pair[:2])
        elif self.logged is not None:
            columns.add(self.logged)
        return columns

    @property
    def is_plain(self) -> bool:
        """Whether it is one column, or the sum or difference of two."""
        if self.pair:
            return abs(self.pair[2]) == 1 and not self.factors
        return len(self.columns) == 1 and self.logged is None

    def values(self, X: Floats) -> Floats:
        """X is shaped (columns, rows)."""
        u: Floats | float = 1.0
        if self.pair:
            u = X[self.pair[0]] + self.pair[2] * X[self.pair[1]]
        elif self.logged is not None:
            u = np.log(X[self.logged])
        for j, e in self.factors:
            u = u * X[j] if e == 1 else u / X[j] if e == -1 else u * X[j] ** e
        return np.asarray(u)

    def tree(self, columns: Sequence[Expression], ratio_name: str) -> Expression:
        factors = [power(columns[j], e) for j, e in self.factors]
        if self.pair:
            first, second, ratio = self.pair
            factor = ratio if abs(ratio) == 1 else Parameter(ratio_name, ratio)
            factors.append(add(columns[first], multiply(factor, columns[second])))
        elif self.logged is not None:
            factors.append(Call("log", columns[self.logged]))
        return multiply(*factors)

    def cost(self, width: int) -> float:
        """Beyond that of one column, in nats."""
        further = len(self.columns) - 1
        cost = further * _FACTOR + log(comb(width, further + 1) / width)
        return cost if self.logged is None else cost + _LOGGED


@dataclass(frozen=True, eq=False)
class LogTable:
    """The rows as the tests see them. Each line of `weights` is a guess at the logs' noise."""

    X: Floats  # (columns, rows)
    y: Floats
    weights: Floats

    @classmethod
    def of(cls, X: Floats, y: Floats) -> "LogTable":
        """Relative noise is even in the logs. Added noise is large there on the small rows."""
        sizes = np.abs(y)
        by_size = np.minimum(sizes / (np.quantile(sizes, _LARGE_QUANTILE) + TINY), 1)
        return cls(X, y, np.array([sizes > 0, by_size]))

    @cached_property
    def logs(self) -> Floats:
        """Of the columns and, last, of the target. Where a cell is 0 they have their mean."""
        logs = np.log(np.abs(np.vstack([self.X, self.y])))
        is_finite = np.isfinite(logs)
        logs = np.where(is_finite, logs, 0)
        counts = np.maximum(is_finite.sum(axis=1, keepdims=True), 1)
        means = logs.sum(axis=1, keepdims=True) / counts
        return np.where(is_finite, logs - means, 0)

    def basis(self, weight: Floats, *more: Floats) -> Floats:
        """Orthonormal lines that span a constant, the columns' logs and any more, all weighted."""
        design = np.vstack([np.ones(len(weight)), self.logs[:-1], *more]) * weight
        _, lengths, axes = np.linalg.svd(
            np.nan_to_num(design, posinf=0, neginf=0), full_matrices=False
        )
        return axes[lengths > 1e-9 * lengths[0]]

    def steps(self, U: Floats) -> tuple[Floats, Floats]:
        """The sorting test for each line of U. Returns the error left, and the columns' exponents.

        Both are shaped (weights, arguments, …).
        """
        order = np.argsort(U, axis=1)
        steps = np.diff(self.logs.T[order], axis=1)
        left, exponents = [], []
        for weight in self.weights:
            variance = 1 / (weight**2 + TINY)[order]
            weighted = steps / (variance[:, 1:] + variance[:, :-1])[..., None]
            gram = weighted.transpose(0, 2, 1) @ steps
            ridge = _RIDGE * np.trace(gram, axis1=1, axis2=2)[:, None, None] + TINY
            solved = np.linalg.solve(
                gram[:, :-1, :-1] + ridge * np.eye(len(self.X)), gram[:, :-1, -1:]
            )
            total = (1 / (variance[:, 1:] + variance[:, :-1])).sum(axis=1)
            left.append((gram[:, -1, -1] - (solved * gram[:, :-1, -1:]).sum(axis=(1, 2))) / total)
            exponents.append(solved[..., 0])
        return np.array(left), np.array(exponents)

    def bends(self, U: Floats, is_product: bool) -> Floats:
        """The share of the error that a curve in each line of U leaves: (weights, arguments)."""
        t = np.log(np.abs(U) + TINY) if is_product else U
        some = t[:, :: t.shape[1] // 100 + 1]  # A hundred rows are enough to scale it.
        low, middle, high = np.quantile(some, [0.1, 0.5, 0.9], axis=1, keepdims=True)
        t = np.clip((t - middle) / (high - low + TINY), -1.5, 1.5).astype(np.float32)
        square = t * t
        powers = np.stack([square, square * t, square * square, t], axis=1)
        left = []
        for weight, basis, residual in self._regressions:
            new = (powers * weight).reshape(-1, len(weight))
            new = (new - new @ basis.T @ basis).reshape(powers.shape)
            gram, pull = (new @ new.transpose(0, 2, 1)).astype(float), (new @ residual)[..., None]
            ridge = 1e-5 * np.trace(gram, axis1=1, axis2=2) + 1e-20  # For float32's rounding.
            gram += ridge[:, None, None] * np.eye(4)
            left.append(1 - (np.linalg.solve(gram, pull) * pull).sum(axis=(1, 2)))
        return np.array(left)

    @cached_property
    def _regressions(self) -> list[tuple[Floats, Floats, Floats]]:
        found = []
        for weight in self.weights:
            basis, target = self.basis(weight), self.logs[-1] * weight
            residual = target - target @ basis.T @ basis
            parts = weight, basis, residual / (np.linalg.norm(residual) + TINY)
            found.append(tuple(part.astype(np.float32) for part in parts))
        return found  # type: ignore[return-value]


def likely_arguments(table: LogTable, columns: Sequence[int], count: int) -> list[Argument]:
    """The best `count` by each test and each guess at the noise, the very best first."""
    is_positive = table.X.min(axis=1) > 0
    products, others = list(_products(columns)), list(_others(columns, is_positive))
    few = [one for one in products if len(one.factors) <= _MOST_FACTORS_SORTED][:_MOST_SORTED]
    arguments = few + others + products[len(few) :]
    by_steps, by_bends = np.full((2, len(table.weights), len(arguments)), np.inf)
    parts = (
        (0, len(few), True),
        (len(few), len(few) + len(others), False),
        (len(few) + len(others), len(arguments), True),
    )
    for start, stop, is_product in parts:
        for first in range(start, stop, _AT_ONCE):
            some = slice(first, min(first + _AT_ONCE, stop))
            U = np.array([one.values(table.X) for one in arguments[some]])
            is_finite = np.isfinite(U).all(axis=1)
            U[~is_finite] = 0
            by_bends[:, some] = np.where(is_finite, table.bends(U, is_product), np.inf)
            if start < len(few) + len(others):
                by_steps[:, some] = np.where(is_finite, table.steps(U)[0], np.inf)

    costs = np.array([one.cost(len(columns)) for one in arguments])
    costs *= 1 + len(table.y) / _ROWS_TO_PAY_AGAIN
    misfits = len(table.y) / 2 * np.log(np.maximum(np.vstack([by_steps, by_bends]), 1e-12))
    best = np.argsort(np.nan_to_num(misfits, nan=np.inf) + costs, axis=1, kind="stable")[:, :count]
    return [arguments[i] for i in dict.fromkeys(best.T.ravel().tolist()) if by_bends[0, i] < np.inf]


def _products(columns: Sequence[int]) -> Iterator[Argument]:
    """Each stands for its powers too, so its first exponent is above 0."""
    count = 0
    for size in range(1, _MOST_FACTORS + 1):
        patterns: list[tuple[float, ...]] = [
            (1, *signs) for signs in product((1, -1), repeat=size - 1)
        ]
        if size in (2, 3):  # One column may be squared.
            patterns += [
                (*one[:k], 2 * one[k], *one[k + 1 :]) for one in patterns for k in range(size)
            ]
        count += comb(len(columns), size) * len(patterns)
        if count > _MOST_PRODUCTS:
            return
        for chosen in combinations(columns, size):
            yield from (Argument(tuple(zip(chosen, one, strict=True))) for one in patterns)


def _others(columns: Sequence[int], is_positive: Floats) -> Iterator[Argument]:
    ratios = _RATIOS if len(columns) <= _MOST_COLUMNS_FOR_RATIOS else (1, -1)
    for first, second in combinations(columns, 2):
        yield from (Argument(pair=(first, second, ratio)) for ratio in ratios)
        for j, e in product(columns, (1, -1)):
            if j not in (first, second):
                yield Argument(((j, e),), (first, second, -1))
    for base, j in permutations(columns, 2):
        if is_positive[base]:
            yield from (Argument(((j, e),), logged=base) for e in (1, -1))
