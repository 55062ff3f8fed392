"""Add units one at a time. Many views get a quick look, and the best few a full search."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, combinations, count
from typing import NamedTuple

import numpy as np

from rosenblatt.formulas.search.fitting import FittedNetwork
from rosenblatt.formulas.search.functions import units
from rosenblatt.formulas.search.functions.arguments import Argument, LogTable, likely_arguments
from rosenblatt.formulas.search.functions.laws import Law
from rosenblatt.formulas.search.functions.units import LOG, SIN, Unit
from rosenblatt.formulas.search.functions.views import OUTERS, View
from rosenblatt.formulas.search.functions.whole import whole_units
from rosenblatt.formulas.search.growth import directions_of
from rosenblatt.formulas.search.rule import BY_D, BY_N, N
from rosenblatt.formulas.search.searching import Search
from rosenblatt.formulas.search.stages import Settings

_MOST_UNITS = 3
_MOST_COLUMNS = 10  # That an argument is made of.
_ARGUMENTS = 2  # From each test.
_FACTORS, _WHOLE, _TERMS, _FOR_ONE_ARGUMENT = 8, 3, 4, 5  # Units that are tried on a view.
_ANGLES = 2  # Arguments that are tried as angles. A narrow table gets one more.
_NARROW = 3  # Columns.
_CLEAR_OUTER = 0.1  # Nats a row that an outer function must gain, to be given units.
_LEAST_GAIN = 4.0  # Nats.
_FITTED_NUMBER = 3.0  # Nats that a fitted rate must gain over a simple one, to be tried first.
_SIMPLE_SHARE = 0.6  # A wave with a simple rate goes first if it has this share of the best's gain.
# In the seconds of `work`: a quick look, a closer one, and a full search.
_QUICK, _CLOSER, _FULL = 0.02, 0.15, 1.0
_LOOKED_AT, _LOOKED_CLOSER, _SEARCHED_FULLY = 10, 4, 2
FOR_EACH_NUMBER = 0.2  # More work, for a shorter formula, once one leaves only noise.
_WORK_FOR_A_CELL = 1e-7  # Of the tests for arguments, for each pair of columns.
_MOST_IN_A_LAW = 6  # Numbers. An exact fit with more may be an imitation.
_MOST_REFITS, _MOST_REFITS_IF_EXACT = 4, 6
_MOVED = 3.0  # Nats that refitting a unit must gain for the search to start again.
_NETWORKS_REFITTED = 3


class Budget(NamedTuple):
    """With no `work`, only single products are tried."""

    work: float
    may_grow: bool = False
    """Whether a formula that explains more earns more work."""


def budget_for(explained: float) -> Budget:
    """By the best formula's R². Only precise rows can show a long law."""
    if explained >= 0.99:
        return Budget(4.0)
    return Budget(1.2 if explained >= 0.8 else 0.3, may_grow=True)


@dataclass(eq=False)
class Trial:
    """A view, the search on it so far, and its best formula."""

    view: View
    search: Search
    law: Law
    spent: float = 0.0
    is_expanded: bool = False


class Explorer:
    """It gathers `laws` until one is exact, or its `work` passes the budget."""

    def __init__(self, root: View, settings: Settings, budget: Budget) -> None:
        self.root, self.settings = root, settings
        self.budget, self.may_work_longer = budget.work, budget.may_grow
        self.trials: list[Trial] = []
        self.laws: list[Law] = []
        self.favourites: list[View] = []  # Likely enough for a closer look, whatever a first shows.
        self.work = 0.0

    @property
    def is_solved(self) -> bool:
        return any(law.exact and len(law.values) <= _MOST_IN_A_LAW for law in self.laws)

    @property
    def is_done(self) -> bool:
        return self.is_solved or self.work > self.budget > 0

    def explore(self) -> None:
        y, outers = self.root.y, []
        for outer in OUTERS:
            if (
                outer.function in self.settings.functions
                and outer.reach[0] < y.min() <= y.max() < outer.reach[1]
            ):
                outers.append(replace(self.root, outer=outer))
        parents = self._look_at([self.root, *outers])
        if not parents:
            return
        plain, *others = parents
        parents = [plain, *_hopeful(others, plain)]
        for _ in range(_MOST_UNITS if self.budget else 1):
            before = min(law.score for law in self.laws)
            for parent in parents:
                parent.is_expanded = True
                if not self.is_done or (parent is plain and not self.is_solved):
                    self._look_at(list(self._children(parent)))
            self._search_best(_LOOKED_CLOSER, _CLOSER)
            self._search_best(_SEARCHED_FULLY, _FULL)
            if self.is_done or min(law.score for law in self.laws) > before - _LEAST_GAIN:
                return
            waiting = [one for one in self.trials if not one.is_expanded]
            parents = sorted(waiting, key=lambda one: one.law.score)[:2]

    def _look_at(self, views: list[View]) -> list[Trial]:
        found = []
        for view in views:
            if view.is_sound and not self.is_solved:
                search = self._started(view)
                found.append(self._advance(Trial(view, search, view.law_of(search.best)), 0.0))
        self.trials += found
        for budget in (_QUICK, _CLOSER):
            for trial in found:
                if trial.view in self.favourites and not self.is_done:
                    self._advance(trial, budget)
        for trial in sorted(found, key=lambda one: one.law.score)[:_LOOKED_AT]:
            if self.budget and not self.is_done and not trial.spent:
                self._advance(trial, _QUICK)
        return found

    def _search_best(self, most: int, budget: float) -> None:
        new = [one for one in self.trials if one.view is not self.root and not one.is_expanded]
        new += [
            one
            for one in self.trials
            if one.view.outer and one.is_expanded and not one.view.derived
        ]
        for trial in sorted(new, key=lambda one: one.law.score)[:most]:
            if self.budget and not self.is_done and trial.spent < budget:
                self._advance(trial, budget)

    def _started(self, view: View) -> Search:
        search = Search(view.sample, view.losses, self.settings.max_terms, self.settings.deadline)
        search.start()
        self.work += search.work
        return search

    def _advance(self, trial: Trial, budget: float) -> Trial:
        """Search further. If refitting then moves a unit, start again with it where it now is."""
        fixed: Mapping[str, float] = {}
        for refit in count(1):
            view, search, before = trial.view, trial.search, trial.search.work
            if budget:
                search.grow(budget, thorough=budget >= _CLOSER)
            self.work += search.work - before
            fits = _with_units(search.ranking.fits, view)[: _NETWORKS_REFITTED if budget else 1]
            law = min(map(view.law_of, fits or [search.best]), key=lambda one: one.score)
            simple = law.snapped() if self.settings.snap else law
            self._note(simple)
            if simple.score < trial.law.score:
                trial.law = simple
            has_moved = law.gained > _MOVED or simple.fixed != fixed
            if not (view.roles and has_moved and simple is trial.law):
                break
            fixed = simple.fixed
            moved = view.with_numbers({**law.values, **simple.fixed})
            most_refits = _MOST_REFITS_IF_EXACT if simple.exact else _MOST_REFITS
            if not moved.is_sound or refit >= most_refits:
                break
            trial.view, trial.search = moved, self._started(moved)
        trial.spent = budget
        return trial

    def _note(self, law: Law) -> None:
        is_best = all(law.score < other.score for other in self.laws)
        self.laws.append(law)
        if not (is_best and self.budget):
            return
        if law.leaves_only_noise:
            self.budget = min(self.budget, self.work + FOR_EACH_NUMBER * max(len(law.values), 1))
        elif self.may_work_longer:  # A fast wave looks like noise until it is found.
            self.budget = max(self.budget, budget_for(law.explained).work)

    def _children(self, parent: Trial) -> Iterator[View]:
        view, functions = parent.view, self.settings.functions
        table, columns = LogTable.of(view.X, view.y), _columns_for_arguments(parent)
        if not columns:
            return
        arguments = likely_arguments(table, columns, _ARGUMENTS)
        singles = [Argument(((j, 1),)) for j in columns]
        self.work += _WORK_FOR_A_CELL * view.X.size * len(columns) ** 2
        as_factors = [unit for one in arguments for unit in units.factors(table, one, functions)]
        by_parent: list[list[Unit]] = [[]]
        if self.budget:
            pairs = [Argument(pair=(i, j, -1)) for i, j in combinations(columns, 2)]
            tried = [*singles, *arguments[:3], *(pairs if len(columns) <= _NARROW else ())]
            by_parent = [
                units.terms(view.X, list(dict.fromkeys(tried)), *_slopes_of(fit), functions)
                for fit in _parents(parent.search)
            ]
        whole = [unit for one in arguments for unit in whole_units(table, one, functions)]
        chosen = _best(as_factors, _FACTORS, [])
        chosen += _best(whole, _WHOLE, [])
        chosen += _best(list(chain(*by_parent)), _TERMS, chosen)
        if view is self.root and (angles := list(_angles(by_parent[0], len(view.names)))):
            # A target that may be an angle itself is often a function of other angles.
            inverse = [one.view for one in self.trials if one.view.is_angle]
            likeliest = [view.with_angles(angles[0], waves) for waves in (["cos"], ["sin"])]
            self.favourites = likeliest + [one.with_angles(angles[0]) for one in (view, *inverse)]
            if 1 < len(view.names) <= _NARROW:  # Sums of angles multiply out into these.
                self.favourites.append(view.with_angles(singles))
            yield from self.favourites
            yield from map(view.with_angles, angles[1:])
            yield from (one.with_angles(angles[1]) for one in inverse if len(angles) > 1)
        for unit in chosen:
            is_angle = unit.kind is SIN and (
                not unit.argument.factors or len(unit.argument.columns) == 1
            )
            yield view.with_unit(unit, hiding=is_angle)
            if is_angle and len(view.names) <= _NARROW and unit is chosen[0]:
                yield view.with_unit(unit, hiding=False)


def _hopeful(outers: list[Trial], plain: Trial) -> list[Trial]:
    """The best view with an outer function, if it clearly beats the plain one."""
    bar = plain.law.score - _CLEAR_OUTER * len(plain.view.y)
    better = [one for one in outers if one.law.score < bar]
    return sorted(better, key=lambda one: one.law.score)[:1]


def _with_units(fits: list[FittedNetwork], view: View) -> list[FittedNetwork]:
    """Those that use a unit, since the others are found without this view."""
    new = np.array(view.shown) >= len(view.names)
    return [fit for fit in fits if fit.network.used[new].any() or not new.any()]


def _columns_for_arguments(trial: Trial) -> list[int]:
    """In a wide table, those that the best networks use come first.

    A 0/1 flag is no quantity. Its function would only be an obscure way to write two numbers.
    """
    view = trial.view
    is_flag = [np.isin(x, (0, 1)).all() for x in view.X]
    used = (
        view.shown[j] for fit in trial.search.ranking.fits for j in np.flatnonzero(fit.network.used)
    )
    in_order = dict.fromkeys([*used, *range(len(view.X))])
    return sorted([j for j in in_order if not is_flag[j]][:_MOST_COLUMNS])


def _parents(search: Search) -> list[FittedNetwork]:
    """The best network, and the best single product, which has not yet imitated the function."""
    fits = search.ranking.fits
    single = next((fit for fit in fits if fit.network.terms == 1), fits[0])
    return list(dict.fromkeys([single, fits[0]]))


def _slopes_of(fit: FittedNetwork) -> tuple[np.ndarray, np.ndarray]:
    """The fit's directions, and the residual's slope by the whole, a constant, and each term."""
    network, at_rows = fit.network, fit.network.linearised(fit.sample)
    by_N, by_D = at_rows.sums[BY_N], at_rows.sums[BY_D]
    slopes = [by_N * at_rows.sums[N], by_N]
    if network.terms > 1:
        slopes += [
            *(by_N * at_rows.products[network.above])[:4],
            *(by_D * at_rows.products[network.below])[:3],
        ]
    return directions_of(at_rows), np.array(slopes)


def _angles(found: list[Unit], width: int) -> Iterator[tuple[Argument, ...]]:
    """The arguments that are likeliest to be angles in radians, singly and in pairs.

    `found` are the units that would improve a single product.
    """
    waves = [unit for unit in found if unit.kind is SIN and unit.argument.is_plain]
    in_radians = {unit.argument for unit in waves if unit.rate == 1}
    waves = [unit for unit in waves if unit.argument in in_radians]
    waves.sort(key=lambda unit: -unit.gain)
    likely = list(dict.fromkeys(unit.argument for unit in waves if unit.gain > _LEAST_GAIN))
    likely = likely[: _ANGLES + (width <= _NARROW)]
    return chain(combinations(likely, 1), combinations(likely, 2))


def _best(found: list[Unit], most: int, taken: list[Unit]) -> list[Unit]:
    """The most promising units that differ, with a few for each argument."""

    def worth(unit: Unit) -> float:
        if unit.kind in (SIN, LOG) and unit.is_simple:
            return unit.gain / _SIMPLE_SHARE - unit.kind.cost
        return unit.gain - unit.kind.cost - _FITTED_NUMBER

    chosen: list[Unit] = []
    for unit in sorted(found, key=worth, reverse=True):
        is_crowded = sum(one.argument == unit.argument for one in chosen) >= _FOR_ONE_ARGUMENT
        is_new = not is_crowded and not any(map(unit.is_like, taken + chosen))
        if len(chosen) < most and unit.gain > _LEAST_GAIN and is_new:
            chosen.append(unit)
    return chosen
