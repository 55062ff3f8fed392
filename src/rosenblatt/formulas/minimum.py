"""The least deviance of a formula, with no starting values.

Draw many starts, solve for their linear parameters, and descend from the best. Then keep most of
the winner and draw the rest again, so that a second peak or wave is looked for in what the first
has left. Stop when that no longer helps.

A start puts each part of the formula at the scale of the data.
In exp(−k·t), k·t should change by about 1 over the rows. In Km + conc, Km should be like conc. So
the tree is walked from the top, each node with a size to aim at, and a parameter takes the value
that meets the aim. Nothing depends on the units of the columns.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rosenblatt.arrays import Floats, Integers
from rosenblatt.inference.problem import DAMPED, HIGH, LOW, Problem
from rosenblatt.model.expression import (
    Call,
    Constant,
    Expression,
    Formula,
    Parameter,
    Power,
    Product,
    Sum,
    Variable,
    add,
    columns_of,
    evaluate,
    multiply,
    substitute,
)
from rosenblatt.model.expression.nodes import parameters_of, walk, with_values

_ROWS_SEARCHED = 400  # They show where the minimum is. All the rows then say exactly where.
_ROWS_FOR_APPROACH = 8_000
_DRAWS_FOR_EACH, _DRAWS_FOR_A_WAVE = 200, 1200  # Parameter that is not linear.
_BEST_TRIED, _OTHERS_TRIED, _FINISHED = 16, 5, 3  # In each round; the others for each such.
_FIRST_STEPS, _MORE_STEPS, LAST_STEPS = 20, 200, 3000
_ROUGHLY = 1e-5  # The share of the squared error that a step must gain.
FULLY = 1e-13  # Near the rounding of a long sum.
_PROGRESS = 1 - 1e-6
_MOST_ROUNDS, _PATIENCE = 40, 2  # Rounds in all, and without progress for each parameter to redraw.
_MOST_WORK = 3e9  # Rows times operations, over all passes: some two seconds.
_FROM_THE_WINNER = 0.6  # A share of the starts in a later round.
_SAME_CURVE = 1e-7  # Of the residuals' size.
_MOST_TURNED = 12  # Parameters among which equal curves are looked for.

_ROWS = 12  # They stand for all: enough for the range and the spacing of a column.
_MOSTLY_POSITIVE = 0.7  # People write a formula so that its parameters are positive.
_WAVES = "sin", "cos", "tan"
_MOST_CYCLES = 200
# Powers of ten: of an argument's change or a ratio of terms, and of an exponent or a factor.
_WIDELY, _NARROWLY = (-2.0, 2.0), (-1.0, 1.0)


class Minimum(NamedTuple):
    """A problem's parameters at a minimum of its deviance, which is infinite if there is none."""

    problem: Problem
    values: Floats
    deviance: float

    def formula(self, names: tuple[str, ...]) -> Formula:
        """With its parameters."""
        program = self.problem.program
        values = dict(zip(program.parameters, self.values.tolist(), strict=True))
        return Formula(names, with_values(program.expression, values))


def global_minimum(
    problem: Problem, given: Mapping[int, float] | None = None, effort: float = 1.0,
    guide: Problem | None = None,
) -> Minimum:  # fmt: skip
    """`given` has starts for some parameters, by their places.

    The minima are looked for by least squares, in a `guide` that has them in nearly the same place.
    """
    random = np.random.default_rng(0)
    if guide is None:
        guide = problem.weighted_at(problem.y)
    if len(guide) > _ROWS_SEARCHED:
        guide = guide.take(np.sort(random.choice(len(guide), _ROWS_SEARCHED, replace=False)))
    found = _search(guide, given or {}, effort, random)
    if guide is not problem:  # Other rows, or the true errors, may favour a runner-up.
        some = problem.take(slice(None, None, len(problem) // _ROWS_FOR_APPROACH + 1))
        found = _best(*some.fit(found, _MORE_STEPS, FULLY), 1)
    fit = nearest_minimum(problem, found[0])
    if fit.deviance < np.inf and len(fit.values) <= _MOST_TURNED:
        return fit._replace(values=_plainest(guide, fit.values))
    return fit


def nearest_minimum(problem: Problem, start: ArrayLike) -> Minimum:
    """Descend to the last digit. On a long table, most of the way is gone on some of its rows."""
    starts = np.clip(np.array(start, ndmin=2), problem.limits[LOW], problem.limits[HIGH])
    if len(problem) > 2 * _ROWS_FOR_APPROACH:
        stride = len(problem) // _ROWS_FOR_APPROACH | 1  # Odd, in case the rows alternate.
        some = problem.take(slice(None, None, stride))
        nearer, [error] = some.fit(starts, LAST_STEPS, _ROUGHLY)
        starts = nearer if error < np.inf else starts
    ends, errors = problem.fit(starts, LAST_STEPS, FULLY)
    return Minimum(problem, ends[0], float(errors[0]))


def with_fitted_floor(fit: Minimum) -> Minimum:
    """Fit the family's floor and the parameters by turns. Each turn raises their likelihood."""
    tried = {fit.problem.family}
    while fit.problem.family.power and fit.deviance < np.inf:
        family, _ = fit.problem.likeliest_family(fit.values)
        if family in tried:
            break
        tried.add(family)
        fit = nearest_minimum(replace(fit.problem, family=family), fit.values)
    return fit


def _search(
    problem: Problem, given: Mapping[int, float], effort: float, random: np.random.Generator
) -> Floats:
    """The best few minima."""
    program, curved = problem.program, np.flatnonzero(problem.limits[DAMPED])
    if not len(curved):
        return np.clip(np.zeros((1, len(program.parameters))), *problem.limits[[LOW, HIGH]])
    has_wave = any(
        isinstance(part, Call) and part.function in ("sin", "cos")
        for part in walk(program.expression)
    )
    draws = _DRAWS_FOR_EACH * len(curved) + _DRAWS_FOR_A_WAVE * has_wave
    cost = len(problem) * (len(program.code) + len(program.parameters) ** 2 / 4)
    count = int(max(min(draws, _MOST_WORK / cost / 10) * effort, 2 * _BEST_TRIED))
    groups = _groups(program.expression, program.parameters, curved)

    best, least = np.empty((0, len(program.parameters))), np.empty(0)
    idle, work = 0, 0.0
    for turn in range(_MOST_ROUNDS):
        starts = _draw_starts(problem, count, random)
        if turn == 0:
            starts[::2, list(given)] = list(given.values())
        elif len(curved) > 1 and least[0] < np.inf:
            starts = _mixed(starts, best, groups, random)
        ends, errors = _descended(problem, starts, len(curved), random)
        has_progress = turn == 0 or errors.min() < _PROGRESS * least[0]
        ends, errors = np.vstack([best, ends]), np.append(least, errors)
        kept = _distinct(ends, errors)[:_FINISHED]
        best, least = ends[kept], errors[kept]
        idle = 0 if has_progress else idle + 1
        work += cost * (count + 2 * _FIRST_STEPS * (_BEST_TRIED + _OTHERS_TRIED * len(curved)))
        if idle >= effort * _PATIENCE * (len(curved) - 1) or work > effort * _MOST_WORK:
            break
    return best


def _descended(
    problem: Problem, starts: Floats, curved: int, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """The best starts may all lie in one valley, so a few others of the better half go too."""
    starts, errors = problem.fit(starts, 0, 0.0)
    order = _distinct(starts, errors)
    others = order[_BEST_TRIED : len(order) // 2]
    tried = np.append(order[:_BEST_TRIED], random.permutation(others)[: _OTHERS_TRIED * curved])
    ends = _best(*problem.fit(starts[tried], _FIRST_STEPS, _ROUGHLY), _FINISHED)
    return problem.fit(ends, _MORE_STEPS, FULLY)


def _best(ends: Floats, errors: Floats, count: int) -> Floats:
    return ends[_distinct(ends, errors)[:count]]


def _distinct(values: Floats, errors: Floats) -> Integers:
    """From the least error up. Of equal fits, only the one with the smallest parameters.

    On evenly spaced rows, a wave fits exactly as well as its faster aliases.
    """
    order = np.argsort(errors, kind="stable")
    is_new = np.append(True, errors[order[:-1]] < _PROGRESS * errors[order[1:]])
    sizes = np.log(np.abs(values[order]) + np.finfo(float).tiny).sum(axis=1)  # In any units.
    return order[np.lexsort((sizes, is_new.cumsum()))][is_new]


def _groups(expression: Expression, names: tuple[str, ...], curved: Integers) -> Floats:
    """Masks of parameters to draw again together: each alone, and those of one function or sum."""
    parts = (part for part in walk(expression) if isinstance(part, Call | Power | Sum))
    sets = [parameters_of(part) for part in parts] + [{names[p]: 0.0} for p in curved]
    masks = np.array([[name in found for name in names] for found in sets])
    masks &= np.isin(np.arange(len(names)), curved)
    return np.unique(masks[masks.any(axis=1)], axis=0)


def _mixed(draws: Floats, best: Floats, groups: Floats, random: np.random.Generator) -> Floats:
    """Mostly the winner, or else a runner-up, with one group from a fresh draw."""
    count = len(draws)
    takes_winner = random.random(count) < _FROM_THE_WINNER
    parents = best[np.where(takes_winner, 0, random.integers(len(best), size=count))]
    return np.where(groups[random.integers(len(groups), size=count)], draws, parents)


def _plainest(problem: Problem, values: Floats) -> Floats:
    """Of parameters that give the same curve: positive widths and rates, and phases within ±π."""
    residuals, limits = problem.linearised(values)[-1], problem.limits
    allowed = _SAME_CURVE * np.abs(problem.y * problem.root_weight).max()

    def is_same(other: Floats) -> bool:
        is_within = (limits[LOW] <= other).all() and (other <= limits[HIGH]).all()
        return bool(
            is_within and np.abs(problem.linearised(other)[-1] - residuals).max() <= allowed
        )

    def changed(places: tuple[int, ...], by: float, shift: float = 0.0) -> Floats:
        other = values.copy()
        other[list(places)] = by * other[list(places)] + shift
        return other

    matters = [p for p in range(len(values)) if not is_same(changed((p,), 1.01, 1.0))]
    phases = [p for p in matters if is_same(changed((p,), 1, 2 * np.pi))]
    for p in matters:
        if values[p] < 0 and p not in phases:
            turned = _with_sign_turned(values, p, matters, phases, limits[DAMPED])
            values = next(filter(is_same, turned), values)
        if values[p] < 0 and p not in phases and limits[DAMPED, p]:
            mirrored = _with_linear_solved(problem, changed((p,), -1), residuals)
            values = mirrored if is_same(mirrored) else values
    wrapped = values.copy()
    wrapped[phases] = np.pi - (np.pi - values[phases]) % (2 * np.pi)
    return wrapped if is_same(wrapped) else values


def _with_linear_solved(problem: Problem, values: Floats, residuals: Floats) -> Floats:
    """The linear parameters that come nearest to the curve which left these residuals.

    So the two ends of an S-curve change places when its slope is turned.
    """
    curve = replace(problem, y=problem.y + residuals / problem.root_weight)
    [solved], _ = curve.fit(values[None], 0, 0.0)
    return np.asarray(solved)


def _with_sign_turned(
    values: Floats, p: int, matters: list[int], phases: list[int], damped: Floats
) -> Iterator[Floats]:
    """With p turned, and up to two others that are negative or linear, and perhaps a phase."""
    may_turn = [q for q in matters if q != p and (values[q] < 0 or (damped[p] and not damped[q]))]
    for count in range(3):
        for others in combinations([q for q in may_turn if q not in phases], count):
            turned = values.copy()
            turned[[p, *others]] *= -1
            yield turned
            for q in phases:
                for phase in -values[q], values[q] + np.pi, np.pi - values[q]:
                    yield np.where(np.arange(len(values)) == q, phase, turned)


class _Aim(NamedTuple):
    """A `size` for each draw. It is that of the node's `change` over the rows, or of its value."""

    size: Floats
    change: bool = False


def _draw_starts(problem: Problem, count: int, random: np.random.Generator) -> Floats:
    """Shaped (count, parameters), and within the bounds."""
    program = problem.program
    order = np.argsort(problem.X[:, 0] if program.columns else problem.y, kind="stable")
    rows = order[np.linspace(0, len(order) - 1, _ROWS).round().astype(int)]
    columns = dict(zip(program.columns, problem.X[rows].T, strict=True))
    inputs = len(np.unique(problem.X[:, :1])) if len(columns) == 1 else len(problem) / 2
    drawer = _Drawer(columns, count, min(inputs / 2, _MOST_CYCLES), random)
    with np.errstate(all="ignore"):
        drawer.assign(program.expression, _Aim(drawer.somewhere(np.abs(problem.y[rows]))))
    starts = np.column_stack([drawer.values[name] for name in program.parameters])
    starts = np.where(np.isfinite(starts), starts, 1.0)
    return _within(starts, problem.limits[LOW], problem.limits[HIGH], random)


def _within(starts: Floats, low: Floats, high: Floats, random: np.random.Generator) -> Floats:
    """A draw outside its bounds gives way to its mirror image, or to any value between them."""
    with np.errstate(invalid="ignore"):
        between = low + random.random(starts.shape) * (high - low)
    beyond = np.where(np.isfinite(low), low + np.abs(starts), high - np.abs(starts))
    for other in -starts, between, beyond:
        starts = np.where((low <= starts) & (starts <= high), starts, other)
    return starts


class _Drawer:
    def __init__(
        self, columns: dict[str, Floats], count: int, cycles: float, random: np.random.Generator
    ) -> None:
        self.columns, self.count, self.most_cycles, self.random = columns, count, cycles, random
        self.values: dict[str, Floats] = {}

    def assign(self, node: Expression, aim: _Aim) -> None:
        """Give values to the node's parameters that have none yet."""
        if self._is_known(node):
            return
        match node:
            case Parameter(name):
                self.values[name] = aim.size * self._signs()
            case Sum(terms):
                self._assign_sum(terms, aim)
            case Product(factors):
                self._assign_product(factors, aim)
            case Power(base, exponent) if columns_of(exponent) and not columns_of(base):
                self._assign_growth(base, exponent)
            case Power(base, exponent):
                self.assign(exponent, _Aim(self._between(_NARROWLY)))
                root = 1 / self._on_rows(exponent).mean(axis=1)
                self.assign(base, _Aim(aim.size**root, aim.change))
            case Call("abs", argument):
                self.assign(argument, aim)
            case Call(function, argument) if function in _WAVES:
                # Half of the draws favour slow waves, and half cover the fast ones evenly.
                slow = self._between((-1.5, np.log10(self.most_cycles + 1)))
                fast = self.most_cycles * self.random.random(self.count)
                self.assign(argument, _Aim(2 * np.pi * self._either(slow, fast), change=True))
            case Call(_, argument):
                self.assign(argument, _Aim(self._between(_WIDELY), change=True))

    def somewhere(self, values: Floats) -> Floats:
        """For each draw, a value between those of two neighbouring rows."""
        values = np.broadcast_to(values, (self.count, _ROWS))
        draws, place = np.arange(self.count), self.random.uniform(0, _ROWS - 1, self.count)
        left = place.astype(int)
        return values[draws, left] + (place - left) * (
            values[draws, left + 1] - values[draws, left]
        )

    def _assign_sum(self, terms: tuple[Expression, ...], aim: _Aim) -> None:
        """Each term is made to compete with the earlier ones. Those with no column come last."""
        done = [term for term in terms if self._is_known(term)]
        waiting = [term for term in terms if not self._is_known(term)]
        for term in sorted(waiting, key=lambda term: not columns_of(term)):
            if not done or (aim.change and columns_of(term)):
                self.assign(term, aim)
            elif columns_of(term):
                rival = np.abs(self.somewhere(self._on_rows(add(*done))))
                self.assign(term, _Aim(rival * self._between(_WIDELY)))
            else:
                self._assign_offset(term, add(*done))
            done.append(term)

    def _assign_offset(self, term: Expression, others: Expression) -> None:
        """It may cancel the others on some row, as a centre does, or be anything of their size."""
        rival = self.somewhere(self._on_rows(others))
        unknown = [name for name in parameters_of(term) if name not in self.values]
        size = np.abs(rival) * self._either(np.ones(self.count), self._between(_WIDELY))
        self.assign(term, _Aim(size))
        if unknown and columns_of(others):
            cancels = self._on_rows(term)[:, 0] * rival < 0
            is_centre = (size == np.abs(rival)) & (
                self.random.random(self.count) < _MOSTLY_POSITIVE
            )
            self.values[unknown[-1]] *= np.where(is_centre & ~cancels, -1, 1)

    def _assign_product(self, factors: tuple[Expression, ...], aim: _Aim) -> None:
        """Factors that have a scale of their own go first. The last one meets the aim."""
        *first, last = sorted((f for f in factors if not self._is_known(f)), key=_freedom)
        for factor in first:
            self.assign(factor, _Aim(self._between(_NARROWLY)))
        if self._is_known(last):
            return
        others = self._on_rows(multiply(*(factor for factor in factors if factor is not last)))
        others = np.where(np.isfinite(others), others, np.nan)
        size = np.abs(self.somewhere(others))
        if aim.change and not columns_of(last):
            change = np.fmax.reduce(others, axis=1) - np.fmin.reduce(others, axis=1)
            # A column over many powers of ten may matter on its small rows alone.
            by_change = self.random.random(self.count) < _MOSTLY_POSITIVE
            size = np.where((change > 0) & by_change, change, size)
        self.assign(last, _Aim(aim.size / size, aim.change))

    def _assign_growth(self, base: Expression, exponent: Expression) -> None:
        """bᵗ is exp(t · log b)."""
        self.assign(exponent, _Aim(self._between(_WIDELY), change=True))
        rate = self._between(_WIDELY) / np.ptp(self._on_rows(exponent), axis=1)
        self.assign(base, _Aim(np.exp(rate * self.random.choice([-1, 1], self.count))))

    def _is_known(self, node: Expression) -> bool:
        return parameters_of(node).keys() <= self.values.keys()

    def _on_rows(self, node: Expression) -> Floats:
        """Shaped (draws, rows)."""
        names = parameters_of(node)
        table = self.columns | {name: self.values[name][:, None] for name in names}
        tree = substitute(node, {name: Variable(name) for name in names})
        return evaluate(tree, table, (self.count, _ROWS))

    def _between(self, powers_of_ten: tuple[float, float]) -> Floats:
        return 10 ** self.random.uniform(*powers_of_ten, self.count)

    def _either(self, one: Floats, other: Floats) -> Floats:
        return np.where(self.random.random(self.count) < 0.5, one, other)

    def _signs(self) -> Floats:
        return np.where(self.random.random(self.count) < _MOSTLY_POSITIVE, 1.0, -1.0)


def _freedom(factor: Expression) -> int:
    """How freely a factor can take any size: a function or a sum with a known term cannot."""
    match factor:
        case Parameter():
            return 3
        case Power(base, Constant()):
            return _freedom(base)
        case Power(base, _):
            return min(_freedom(base), 2) if parameters_of(base) else 0
        case Sum(terms):
            return 2 if all(map(parameters_of, terms)) else 1
        case Product(factors):
            return max(map(_freedom, factors))
    return 0
