"""From rows to a formula: choose the columns, search, polish, and read out."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rosenblatt.arrays import Floats, Integers
from rosenblatt.compiled.threads import one_thread
from rosenblatt.expression import Constant, Formula
from rosenblatt.expression.arranging import arranged
from rosenblatt.repeats import distinct_columns, distinct_rows
from rosenblatt.search.fitting import Fit, Fitter
from rosenblatt.search.ranking import front, winner_first
from rosenblatt.search.readout import Exponent, read_out, written_out
from rosenblatt.search.sample import Sample, Scale
from rosenblatt.search.stages import search
from rosenblatt.search.verdicts.exactness import ARITHMETIC
from rosenblatt.search.verdicts.judging import judge_formula
from rosenblatt.search.verdicts.numbers import searched_numbers
from rosenblatt.search.verdicts.rounding import fine_rounding, last_place
from rosenblatt.search.verdicts.verdict import Rival, Verdict

_ENOUGH_ROWS = 2000  # For a check that need not see every row.
_MOST_LEVELS = 3
_MANY_DIGITS = 1e-4  # A last place, as a share of the column's range.
_AS_CLOSE = 1.5


@dataclass(frozen=True)
class Candidate:
    """`size` counts terms and factors. `error` is the root mean square on the training rows."""

    formula: Formula
    size: int
    error: float


@dataclass(frozen=True)
class Finding:
    """What `ProductRegressor` keeps of a search."""

    formula: Formula
    exponents: tuple[Exponent, ...]
    candidates: tuple[Candidate, ...]
    verdict: Verdict
    loss: str
    error: float
    timed_out: bool = False


def find_formula(
    X: Floats, y: Floats, weight: Floats, names: tuple[str, ...], *,
    losses: tuple[str, ...], max_terms: int | None, snap: bool, deadline: float, seed: int,
) -> Finding:  # fmt: skip
    """X and y are finite, and some weight is above zero."""
    rows, weight = distinct_rows(X, y, weight, least_share=1.0 if _has_few_levels(X) else 0.0)
    X, y = (X[rows], y[rows]) if len(rows) < len(X) else (X, y)
    X = np.asarray(X, np.float64)
    columns = _informative(X)
    if y.min() == y.max() or not len(columns):
        return _constant(X, y, weight, names, losses[0])

    if len(losses) > 1 and np.mean(y == 0) > 0.005:  # Beside zero, a relative error has no meaning.
        losses = ("squared",)
    known = X[:, columns] if len(columns) < X.shape[1] else X
    with np.errstate(all="ignore"), one_thread():
        sample = Sample(known, y, weight, Scale.of(known, y, _rounding(known, y, fine_rounding)))
        fits, timed_out = search(sample, losses, max_terms, deadline, seed)
        found = _finding(fits, X, columns, names, snap)
        others = tuple(loss for loss in losses if loss != found.loss)
        if found.verdict is not Verdict.EXACT and others and not timed_out:
            # The errors may be only rounding, though the formula is not the law. Under a squared
            # loss the small rows can be far off. Under a relative one, rows near zero magnify the
            # inputs' rounding, which earns stray terms. The other loss mends either.
            rounding = max(sample.scale.rounding, _rounding(known, y, _rounding_to_many_digits))
            if found.error <= rounding * np.abs(y).max():
                sample = replace(sample, scale=replace(sample.scale, rounding=rounding))
                fits, timed_out = search(sample, others, max_terms, deadline, seed)
                second = _finding(fits, X, columns, names, snap)
                found = second if _replaces(second, found) else found
    return replace(found, timed_out=timed_out)


def _constant(X: Floats, y: Floats, weight: Floats, names: tuple[str, ...], loss: str) -> Finding:
    level = float(y[0] + np.average(y - y[0], weights=weight))
    formula, fitted = Formula(names, Constant(level)), np.full(len(y), level)
    only = Candidate(formula, 1, _error(fitted, y, weight))
    verdict = judge_formula(formula, X, y, fitted, weight=weight).verdict
    return Finding(formula, (), (only,), verdict, loss, only.error)


def _finding(
    fits: list[Fit], X: Floats, columns: Integers, names: tuple[str, ...], snap: bool
) -> Finding:
    """Read out the best fits, and judge the winner against the others."""
    sample, some = fits[0].sample, slice(None, None, len(X) // _ENOUGH_ROWS + 1)
    y, weight = sample.y, sample.weight
    candidates: dict[int, Candidate] = {}
    winner, rivals = None, []
    for fit in _contenders(winner_first(fits)):
        fit = fit if winner else _polished(fit, snap)
        formula, exponents = read_out(fit, columns, names)
        if fit.exact:
            formula = _shortened(formula, X[some], y[some], sample.scale.rounding)
        if np.isfinite(formula.evaluate(X[some])).all():
            formula = replace(formula, expression=arranged(formula.expression, names))
        formula, fitted = formula.precise_on(X[some]), formula.evaluate(X)
        if np.isfinite(error := _error(fitted, y, weight)):
            if winner:
                rivals.append(Rival(fitted, searched_numbers(formula)))
            winner = winner or (formula, exponents, fitted, fit.sample.loss)
            candidates.setdefault(fit.network.size, Candidate(formula, fit.network.size, error))
    if winner is None:  # In the user's units, every formula's numbers overflow.
        if fits[0].exact:
            raise ValueError("Floating-point overflow: the values in X or y are too large.")
        return _constant(X, y, weight, names, "squared")
    formula, exponents, fitted, loss = winner
    reason = judge_formula(
        formula, X, y, fitted, weight=weight, relative=loss == "relative", rivals=rivals
    )
    ranked = tuple(candidate for _, candidate in sorted(candidates.items()))
    error = _error(fitted, y, weight)
    return Finding(formula, exponents, ranked, reason.verdict, loss, error)


def _replaces(second: Finding, first: Finding) -> bool:
    """Whether it is exact, or fits as closely with fewer numbers."""
    if second.verdict is not Verdict.FITS:
        return second.verdict is Verdict.EXACT
    shorter = searched_numbers(second.formula) < searched_numbers(first.formula)
    return shorter and second.error < _AS_CLOSE * first.error


def _has_few_levels(X: Floats) -> bool:
    """Whether this is a designed experiment, in which each column is set to two or three levels.

    There, rows that repeat are measurements that agree, and each of them counts.
    """
    some = X[:: len(X) // _ENOUGH_ROWS + 1]
    return all(len(np.unique(x)) <= _MOST_LEVELS for x in some.T)


def _rounding(X: Floats, y: Floats, steps: Callable[[Floats], Floats]) -> float:
    """The relative error that the rounding `steps` of the inputs and the target can explain."""
    some = slice(None, None, len(X) // _ENOUGH_ROWS + 1)
    columns = (x for x in (*X[some].T, y[some]) if x.any())
    shares = [steps(x).mean() / np.abs(x).mean() for x in columns]
    return max(ARITHMETIC, 2 * max(shares, default=0.0))


def _rounding_to_many_digits(values: Floats) -> Floats:
    """Also to the six digits of `%g`, which are too few to call a formula exact."""
    place = last_place(values)
    return place * (place.max() <= _MANY_DIGITS * np.ptp(values))


def _shortened(formula: Formula, X: Floats, y: Floats, rounding: float) -> Formula:
    """An exact law with 3 for 3.0000000000004, if that fits every row as well."""
    allowed = 2 * np.median(np.abs(formula.evaluate(X) - y)) + rounding * (
        np.abs(y) + np.median(np.abs(y))
    )
    shorter = (formula.rounded(digits) for digits in (4, 6, 9))
    return next((f for f in shorter if (np.abs(f.evaluate(X) - y) <= allowed).all()), formula)


def _contenders(fits: list[Fit]) -> list[Fit]:
    """The best, the best of each smaller size, and up to two larger ones with a lower error."""
    best = fits[0]
    larger = [f for f in fits if f.network.size > best.network.size and f.error < best.error]
    return front(fits) + ([] if best.exact else larger[:2])


def _polished(fit: Fit, snap: bool) -> Fit:
    """Fitted to the last digit. Without `snap`, all its numbers are set free first."""
    network = fit.network
    if not snap:
        network = written_out(network, fit.sample.scale)
        free = network.free.copy()
        free[:, 0], free[:, 1:] = True, (network.theta[:, 1:] != 0) & fit.sample.scale.two_sizes
        network = replace(network, free=free).tidied()
    polished = Fitter()(network, fit.sample, steps=200, within=1e-18)
    return polished if polished.score < np.inf else fit


def _informative(X: Floats) -> Integers:
    """The columns that vary, and are no multiple of an earlier one."""
    mixtures = (np.random.default_rng(0).random((3, len(X))) - 0.5) / len(X) @ X
    mixtures /= np.abs(mixtures).max(axis=0) + 1e-300
    varies = X.min(axis=0) < X.max(axis=0)
    return distinct_columns(X, mixtures.T @ mixtures, varies, np.zeros(X.shape[1]))


def _error(fitted: Floats, y: Floats, weight: Floats) -> float:
    unit = np.abs(y).max() or 1.0
    return float(unit * np.sqrt(np.mean(weight * ((fitted - y) / unit) ** 2)))
