"""The search's schedule: breed on a few rows, test on more, and go on while something is left.

Effort is counted as `Room.work`, in about nanoseconds of one core. So the result does not depend on
the clock.
"""

import time
from dataclasses import replace
from math import inf, log2
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from rosenblatt.arrays import TINY, Booleans, Floats, Integers
from rosenblatt.formulas.search import seeds
from rosenblatt.formulas.search.archive import NEAR, Found, Stage, refit
from rosenblatt.formulas.search.breeding import LARGEST_SHELF
from rosenblatt.formulas.search.description import Prior
from rosenblatt.formulas.search.moves import MOST_NODES
from rosenblatt.formulas.search.pairs import best_pair
from rosenblatt.formulas.search.rule import KIND, POWER
from rosenblatt.formulas.search.sample import Sample

_STAGES = 48, 240, 1000, 10_000  # Rows.
_UNDER_NOISE = 0.1, 0.55, 0.35  # Their shares of the work, where the first has too few to go on.
# The first spell of breeding; and the whole search if the residuals look like noise, and at most.
_FIRST_SPELL, _LEAST_WORK, _MOST_WORK = 4e6, 3e8, 4.2e9
_POWERS_ALONE = 0.4  # The share of that work, if no function is allowed.
_USUAL_SECONDS = 4  # A longer time limit raises the work in proportion.
# After a gain of so many nats, on the few rows or on more, it may last so many times as long.
_LEAP, _GAIN, _PATIENCE = 20.0, 2.0, 3.5
_NEIGHBOURS, _FAINT = 8, 0.3  # A few rows do not show a pattern that is under this share.
_RATIOS_SNAPPED = 6
_ROWS_FOR_PAIRS = 15  # On fewer, the best of a million pairs fits by chance.
_OUTLYING, _MOST_OUTLIERS = 8, 30  # Standard deviations that no noise reaches; and rows.


class Settings(NamedTuple):
    losses: tuple[str, ...]
    max_terms: int | None
    snap: bool
    time_limit: float | None
    seed: int
    pick: int | None
    functions: frozenset[str]
    dates: Booleans
    """For each column, whether its zero is arbitrary."""


def search(
    sample: Sample, prior: Prior, settings: Settings, attempt: int
) -> tuple[list[Found], bool]:
    """The best fits, best first, and whether time ran out. Each attempt has other dice."""
    deadline = time.monotonic() + (settings.time_limit or inf)
    order = np.random.default_rng(settings.seed).permutation(len(sample))
    last = _Search(sample, order, prior, settings, deadline).run(attempt)
    if len(last.sample) < len(sample) and last.is_exact:
        # A term that shows on only a few rows may have been in no sample.
        best = last.best
        residuals = refit(best.fit.nodes, replace(sample, loss=best.sample.loss), prior).residuals
        sizes = np.nan_to_num(np.abs(residuals), nan=inf)
        usual = np.sqrt(max(best.fit.error, best.sample.table.floor) / len(best.sample))
        worst = np.argsort(-sizes)[:_MOST_OUTLIERS]
        if len(outliers := worst[sizes[worst] > _OUTLYING * usual]):
            order = np.concatenate([outliers, order[~np.isin(order, outliers)]])
            last = _Search(sample, order, prior, settings, deadline).run(attempt)
    return last.fits, time.monotonic() > deadline


class _Search:
    """`few`, `some` and `more` are the stages that breed. On a short table they are one."""

    def __init__(
        self, sample: Sample, order: Integers, prior: Prior, settings: Settings, deadline: float
    ) -> None:
        # Twice the rows would add little, so a stage takes all if there are no more than that.
        sizes = [size if 2 * size < len(sample) else len(sample) for size in _STAGES]
        stages = {}
        for size in set(sizes):
            rows = order[:size][sample.y[order[:size]].argsort()]  # So their order does not matter.
            stages[size] = Stage(sample.take(rows), prior, settings.losses, settings.functions)
        self.few, self.some, self.more, self.last = (stages[size] for size in sizes)
        self.prior, self.functions, self.deadline = prior, settings.functions, deadline
        self.effort = max((settings.time_limit or 0) / _USUAL_SECONDS, 1)
        self.effort *= 1 if self.functions else _POWERS_ALONE
        self.spent = 0.0
        self._neighbours: dict[tuple[int, ...], Integers] = {}

    def run(self, attempt: int) -> Stage:
        few, more, last = self.few, self.more, self.last
        few.rounds = attempt << 32
        products = seeds.simple_products(few.leader.stock(), few.sample)
        few.adopt([seeds.constant(few.sample), *seeds.products(more.sample), *products])
        self._pass_on(2)
        if not more.is_exact:
            self._try_ratios(None)
        if not more.is_exact:
            self._breed()
        if more.is_exact:
            self._shorten()
        if not more.is_exact:
            self._pass_on(40)
        more.adopt([*few.front(), *self.some.front(), *few.leaders(2)], NEAR)
        if last is not more:
            last.adopt([*more.leaders(4), *more.front()], NEAR)
            if not last.is_exact:
                last.breed(_LEAST_WORK, LARGEST_SHELF, _smoothest(more.sample), self.deadline)
        # What was snapped on fewer rows may not hold on these.
        last.leader.admit(refit(last.best.fit.nodes, last.best.sample, self.prior, inf, True).fit)
        return last

    def _breed(self) -> None:
        """In spells of growing length. The more precise the rows, the longer it may go on.

        It does so while the residuals have a pattern, or while better formulas keep coming.
        """
        few, more, curve = self.few, self.more, _smoothest(self.more.sample)
        least, most = _LEAST_WORK * self.effort, _MOST_WORK * self.effort
        allowed, is_noisy, has_seeds = least, False, False
        last_leap = last_gain = 0.0  # The work that was spent by then.
        while self.spent < allowed and time.monotonic() < self.deadline and not more.is_exact:
            on_few, on_more = few.best.description, more.best.description
            spell = max(min(self.spent / 2, allowed - self.spent, _LEAST_WORK), _FIRST_SPELL)
            self._spell(spell, is_noisy, curve)
            last_leap = self.spent if few.best.description < on_few - _LEAP else last_leap
            if few.is_exact or self.spent > _LEAST_WORK / 10:
                self._pass_on(8 if is_noisy else 1, has_front=is_noisy or few.is_exact)
            if more.is_exact or self.spent < _LEAST_WORK / 10:
                continue
            last_gain = self.spent if more.best.description < on_more - _GAIN else last_gain
            pattern, precision = self._what_is_left()
            hope = most if pattern else min(_PATIENCE * last_gain, most)
            allowed = max(least + precision * hope, min(_PATIENCE * last_leap, most))
            is_noisy = pattern < _FAINT and self.spent > 2 * last_leap
            if self.spent > min(least, _LEAST_WORK) / 3 and not has_seeds:
                self._try_waves()
                if precision > 0.1 and not more.is_exact:
                    self._try_pairs()
                if precision > 0.1 and not more.is_exact:
                    self._try_ratios(more.best.used)
                has_seeds = True

    def _shorten(self) -> None:
        """An exact law may have a shorter form."""
        best = self.more.best
        kinds = best.fit.nodes[:, KIND]
        if kinds.max() == POWER and np.sum(kinds == POWER) > 1:
            self._try_ratios(best.used)
        if len(kinds) > 2 and len(best.used) == 1:
            self._try_pairs()
        if len(kinds) > 2:
            self.few.adopt(self.more.leaders(2))
            work = self.spent / 8 + _FIRST_SPELL * (len(kinds) / 3 * len(best.fit.ranges)) ** 2
            self.few.breed(min(work, _LEAST_WORK), LARGEST_SHELF, 0, self.deadline)

    def _spell(self, work: float, is_noisy: bool, curve: int) -> None:
        """The parents grow with the work that has been spent."""
        largest = int(4 + log2(1 + self.spent / _FIRST_SPELL))
        shares = _UNDER_NOISE if is_noisy else (1, 0, 0)
        if self.few.is_exact:  # But not on more rows, so the few lack something.
            shares = (0, 0, 1) if self.some.is_exact else (0, 1, 0)
        for stage, share in zip((self.few, self.some, self.more), shares, strict=True):
            if share and not self.more.is_exact:
                stage.breed(share * work, largest, curve, self.deadline)
                self.spent += share * work + stage.adopt([*stage.leaders(4), *stage.front()])

    def _pass_on(self, count: int, has_front: bool = False) -> None:
        """The best go up from each stage to the next, and the best of all comes down."""
        for source, stage in (self.few, self.some), (self.some, self.more):
            networks = [*source.leaders(count), *(source.front() if has_front else ())]
            self.spent += stage.adopt(networks, NEAR)
        if has_front:
            self._pass_down()

    def _pass_down(self) -> None:
        self.spent += sum(one.adopt(self.more.leaders(2)) for one in (self.few, self.some))

    def _try_ratios(self, used: Integers | None) -> None:
        """Snap the few that fit best for their length. Only a straight line may be very long."""
        sample, fits = self.some.best.sample, []
        for nodes in seeds.polynomials(sample, used, self.prior, self.functions):
            is_short = used is None or len(nodes) <= MOST_NODES + 4
            if is_short or len(nodes) <= 2 * MOST_NODES:
                fit = refit(nodes, sample, self.prior, least_gain=1.0 if is_short else inf).fit
                fits += [fit] * (is_short or fit.is_exact)
                if fit.is_exact:
                    break
        fits.sort(key=lambda one: (not one.is_exact, one.misfit + len(one.ranges)))
        for fit in fits[: 1 if fits and fits[0].is_exact else _RATIOS_SNAPPED]:
            self.spent += self.some.adopt([fit.nodes], 0.0)
        self.spent += self.few.adopt(self.some.leaders(2))
        self.spent += self.more.adopt(self.some.leaders(2), NEAR)

    def _try_pairs(self) -> None:
        if self.functions & {"sin", "exp", "log"} and len(self.few.sample) > _ROWS_FOR_PAIRS:
            products = self.few.leader.stock().products[:, :-1]
            self.spent += self.few.adopt([best_pair(self.few.sample, products, self.functions)])
            self._pass_on(1)

    def _try_waves(self) -> None:
        """A quick wave looks like noise until its frequency is nearly right."""
        leader, stock = self.more.leader, self.few.leader.stock()
        for nodes in (
            (leader.front()[0], self.more.best.fit.nodes) if "sin" in self.functions else ()
        ):
            fit, residuals, _ = refit(nodes, leader.sample, self.prior, least_gain=inf)
            waves = seeds.waves(fit.nodes, residuals, stock.products[1:, :-1], leader.sample)
            self.spent += self.more.adopt(list(waves), NEAR)
        self._pass_down()

    def _what_is_left(self) -> tuple[float, float]:
        """The residuals' pattern, and the rows' precision, each from 0 to 1.

        The first is the share that neighbouring rows have in common, unless that may be chance. The
        second is the sixth power of the R² that a formula with that pattern would have.
        """
        best = self.more.best
        residuals = refit(best.fit.nodes, best.sample, self.prior, least_gain=inf).residuals
        ranks, rows = _ranks(residuals), len(residuals)
        pattern, everything = 0.0, range(len(best.sample.columns))
        for columns in everything, best.used.tolist() or everything:
            products = (ranks @ ranks[self._near(tuple(columns))]).cumsum() / (ranks @ ranks + TINY)
            counts = np.arange(1, len(products) + 1)
            is_real = products > 3 * np.sqrt(2 * counts / rows)
            pattern = max(pattern, (products / counts)[is_real].max(initial=0))
        noise = best.fit.error * max(1 - pattern, 0)
        return pattern, max(1 - noise / (best.sample.spread + TINY), 0) ** 6

    def _near(self, columns: tuple[int, ...]) -> Integers:
        """Each row's nearest others, by its ranks in some columns."""
        if columns not in self._neighbours:
            ranks = np.array([_ranks(x) for x in self.more.sample.values[list(columns)]]).T
            _, near = KDTree(ranks).query(ranks, range(1, min(_NEIGHBOURS + 2, len(ranks) + 1)))
            is_itself = near == np.arange(len(near))[:, None]
            self._neighbours[columns] = np.where(is_itself, near[:, :1], near)[:, 1:]
        return self._neighbours[columns]


def _ranks(values: Floats) -> Floats:
    """Centred on 0. Equal values have equal ranks."""
    ranks = np.searchsorted(np.sort(values), values)
    return np.asarray(ranks - ranks.mean())


def _smoothest(sample: Sample) -> int:
    """The column of which the target is most nearly a function."""
    ranks = _ranks(sample.y)
    roughness = [np.square(np.diff(ranks[x.argsort(kind="stable")])).sum() for x in sample.values]
    return len(roughness) - 1 - int(np.argmin(roughness[::-1]))  # A centred copy wins the tie.
