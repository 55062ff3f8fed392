"""Look for formulas with functions, with as much work as the rows deserve."""

import time
from dataclasses import replace
from math import inf

import numpy as np

from rosenblatt.formulas.search.functions.deciding import best_finding
from rosenblatt.formulas.search.functions.exploring import (
    FOR_EACH_NUMBER,
    Budget,
    Explorer,
    budget_for,
)
from rosenblatt.formulas.search.functions.laws import Law
from rosenblatt.formulas.search.functions.plausible import misuses_a_date
from rosenblatt.formulas.search.functions.shapes import fit_shapes
from rosenblatt.formulas.search.functions.views import View
from rosenblatt.formulas.search.results import Finding, Rows
from rosenblatt.formulas.search.sample import Sample
from rosenblatt.formulas.search.searching import OutOfTime
from rosenblatt.formulas.search.stages import Settings
from rosenblatt.inference.naming import with_parameters
from rosenblatt.inference.verdicts.verdict import Verdict
from rosenblatt.model.expression import Call, Expression, Power
from rosenblatt.model.expression.nodes import children, parameters_of, walk
from rosenblatt.model.expression.text import is_sum

_ROWS_SEARCHED = 1000
_FINALISTS = 8
_MOST_NUMBERS = 8  # A formula that fits with more earns no further work.
_BUDGET_FOR_A_CURVE = 0.6  # In one column the usual shapes leave little to find.
_FEWEST_FOR_UNITS = 20  # Rows. On fewer, any of a thousand units fits by luck.
_ROWS_TO_TRUST_THE_COLUMNS = 200  # On so many, a formula that fits takes no column by luck.
_LAW_LIKE = 0.8  # R². Below it the noise, or what the table lacks, hides the shape.
# There a function must pay for each row too. On many rows, any wiggle would otherwise be worth it.
_WAVE_PER_ROW, _OTHER_PER_ROW = 0.08, 0.02
# The mean squared step in the target's rank between neighbouring rows, as a share of noise's. A
# column counts as a curve below the first, or below the second if no formula has used any column.
_SMOOTH, _FAINTLY_SMOOTH = 0.3, 0.8
_FEWEST_VALUES = 4  # Of a column. Almost any shape passes through three points.
_SAME_MISFIT = 0.05  # Nats.


def with_functions(
    plain: Finding, rows: Rows, sample: Sample, names: tuple[str, ...], all_names: tuple[str, ...],
    settings: Settings,
) -> Finding:  # fmt: skip
    """`sample` has the rows' informative columns, which have these `names`."""
    samples = [sample.under(loss) for loss in settings.losses]
    order = np.random.default_rng(settings.seed).permutation(len(sample))[:_ROWS_SEARCHED]
    some = [one.take(order) for one in samples] if len(sample) > _ROWS_SEARCHED else samples
    laws: list[Law] = []
    try:
        _search(laws, plain, rows, some, names, settings)
    except OutOfTime:
        plain = replace(plain, timed_out=True)

    laws = [
        law
        for law in laws
        if law.score < inf and _terms_in(law.tree) <= (settings.max_terms or inf)
    ]
    laws = _distinct(sorted((_priced(law, rows) for law in laws), key=_rank))
    if some is not samples:
        laws = [
            law.on(samples[settings.losses.index(law.sample.loss)]) for law in laws[:_FINALISTS]
        ]
    laws = sorted((law for law in laws[:_FINALISTS] if law.score < inf), key=_rank)
    return best_finding(plain, laws, rows, all_names) if laws else plain


def _rank(law: Law) -> tuple[bool, float]:
    """The misfit of an exact law is only rounding, so among such laws simplicity alone decides."""
    return not law.exact, law.score - law.misfit if law.exact else law.score


def _search(
    laws: list[Law], plain: Finding, rows: Rows, samples: list[Sample], names: tuple[str, ...],
    settings: Settings,
) -> None:  # fmt: skip
    """Fill `laws`, so that they outlast an `OutOfTime`."""

    def check_time() -> None:
        if time.monotonic() > settings.deadline:
            raise OutOfTime

    used = [names.index(plain.formula.names[j]) for j in plain.formula.used]
    has_plenty = len(rows.y) >= _ROWS_TO_TRUST_THE_COLUMNS
    needs_several = has_plenty and len(used) > 1 and plain.verdict is Verdict.FITS
    for j in [] if needs_several else _curve_columns(samples[0], used):
        error_of_others = plain.error if set(used) - {j} else inf
        found = fit_shapes(samples, names, j, settings, check_time, error_of_others)
        laws += [law.snapped() if settings.snap else law for law in found[:_FINALISTS]]
    if any(law.exact for law in laws) or len(samples[0]) < _FEWEST_FOR_UNITS:
        return
    budget = _budget(plain, laws, rows)
    if len(names) == 1:
        budget = Budget(min(budget.work, _BUDGET_FOR_A_CURVE))
    constant = frozenset(np.flatnonzero(np.ptp(samples[0].X, axis=0) == 0).tolist())
    explorer = Explorer(View(tuple(samples), names, hidden=constant), settings, budget)
    try:
        explorer.explore()
    finally:
        laws += [law for law in explorer.laws if _is_worth_keeping(law, settings)]


def _is_worth_keeping(law: Law, settings: Settings) -> bool:
    """A mere network is left to the plain search."""
    if not law.score < inf or law.is_network:
        return False
    return not (_has_kink(law) or misuses_a_date(law.tree, settings.dates) or law.memorises_a_row)


def _budget(plain: Finding, shapes: list[Law], rows: Rows) -> Budget:
    """Much work is of use only where the rows hold a pattern that no formula has yet caught."""
    if shapes and min(shapes, key=lambda law: law.score).leaves_only_noise:
        return Budget(0.0)
    if plain.verdict is Verdict.FITS:
        tree = with_parameters(plain.formula.expression, plain.formula.names, tied=True)
        spare_numbers = int(np.clip(len(parameters_of(tree)) - 1, 0, _MOST_NUMBERS))
        return Budget(FOR_EACH_NUMBER * spare_numbers)
    spread = rows.rms_error(np.full(len(rows.y), np.average(rows.y, weights=rows.weight)))
    return budget_for(1 - (plain.error / spread) ** 2)


def _has_kink(law: Law) -> bool:
    """Whether it takes a unit's size or sign alone, as a network does on the way to a law."""
    return not law.exact and any(
        isinstance(part, Call)
        and part.function in ("abs", "sign")
        and isinstance(part.argument, Call)
        for part in walk(law.tree)
    )


def _curve_columns(sample: Sample, used: list[int]) -> list[int]:
    """The one column that seems to matter, if there is one. A switch has no curve."""
    order = np.argsort(sample.X, axis=0, kind="stable")
    ranks = np.argsort(np.argsort(sample.y))
    steps = np.diff(ranks[order], axis=0)
    roughness = np.mean(steps**2.0, axis=0) / (2 * ranks.var())  # Von Neumann's ratio, halved.
    smoothest = int(roughness.argmin())
    most_roughness = _SMOOTH if used else _FAINTLY_SMOOTH
    columns = set(used) if len(used) == 1 else set()
    if sample.width == 1 or roughness[smoothest] < most_roughness:
        columns.add(smoothest)
    return [j for j in sorted(columns) if len(np.unique(sample.X[:, j])) >= _FEWEST_VALUES]


def _terms_in(node: Expression) -> int:
    """Above and below the line together, as `max_terms` counts them."""
    if isinstance(node, Call):
        return 1
    counts = [_terms_in(child) for child in children(node)]
    if is_sum(node) and counts:
        return sum(counts)
    terms = 1 + sum(count - 1 for count in counts)  # The factors' first terms make one together.
    is_below = isinstance(node, Power) and is_sum(node.base)
    return terms + 1 if is_below else terms


def _priced(law: Law, rows: Rows) -> Law:
    calls = [part.function for part in walk(law.tree) if isinstance(part, Call)]
    if law.explained > _LAW_LIKE or not calls:
        return law
    per_row = _WAVE_PER_ROW if "sin" in calls else _OTHER_PER_ROW
    return replace(law, cost=law.cost + per_row * len(rows.y))


def _distinct(laws: list[Law]) -> list[Law]:
    """Without those that are an earlier one again."""
    kept: list[Law] = []
    for law in laws:
        if not any(abs(law.misfit - one.misfit) < _SAME_MISFIT for one in kept):
            kept.append(law)
    return kept
