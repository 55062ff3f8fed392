"""From rows to a formula: choose the columns, search, polish, and read out."""

from dataclasses import dataclass, replace

import numpy as np

from rosenblatt.formula.formula import Formula
from rosenblatt.formula.search.fitting import Fit, Fitter
from rosenblatt.formula.search.ranking import front, winner_first
from rosenblatt.formula.search.readout import Exponent, read_out, written_out
from rosenblatt.formula.search.sample import Sample, Scale
from rosenblatt.formula.search.stages import search
from rosenblatt.formula.search.verdict import Verdict, judge
from rosenblatt.formula.terms import Term
from rosenblatt.rules.repeats import distinct_columns, distinct_rows
from rosenblatt.rules.rows import Floats, Integers
from rosenblatt.rules.threads import one_thread

_ENOUGH_ROWS = 2000  # For a check that need not see every row.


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
    timed_out: bool


def find_formula(
    X: Floats, y: Floats, weight: Floats, names: tuple[str, ...], *,
    losses: tuple[str, ...], max_terms: int | None, snap: bool, rounding: float, deadline: float,
    seed: int,
) -> Finding:  # fmt: skip
    """X and y are finite, and some weight is above zero."""
    rows, weight = distinct_rows(X, y, weight)
    X, y = (X[rows], y[rows]) if len(rows) < len(X) else (X, y)
    X = np.asarray(X, np.float64)
    columns = _informative(X)
    if y.min() == y.max() or not len(columns):
        level = float(y[0] + np.average(y - y[0], weights=weight))
        formula = Formula(names, (Term(level),) if level else ())
        verdict = Verdict.EXACT if y.min() == y.max() else Verdict.FITS
        only = Candidate(formula, 1, _error(formula, X, y, weight))
        return Finding(formula, (), (only,), verdict, losses[0], False)

    if len(losses) > 1 and np.mean(y == 0) > 0.005:  # Beside zero, a relative error has no meaning.
        losses = ("squared",)
    known = X[:, columns] if len(columns) < X.shape[1] else X
    with np.errstate(all="ignore"), one_thread():
        sample = Sample(known, y, weight, Scale.of(known, y, rounding))
        fits, timed_out = search(sample, losses, max_terms, deadline, seed)
        candidates: dict[int, Candidate] = {}
        winner, some = None, slice(None, None, len(X) // _ENOUGH_ROWS + 1)
        for fit in _contenders(winner_first(fits)):
            fit = fit if winner else _polished(fit, snap)
            formula, exponents = read_out(fit, columns, names)
            formula = _shortened(formula, X[some], y[some], rounding) if fit.exact else formula
            formula, error = formula.precise_on(X[some]), _error(formula, X, y, weight)
            if np.isfinite(error):
                winner = winner or (formula, exponents, _verdict(fit, error), fit.sample.loss)
                size = fit.network.size
                candidates.setdefault(size, Candidate(formula, size, error))
    if winner is None:
        raise ValueError("Floating-point overflow: the values in X or y are too large.")
    formula, exponents, verdict, loss = winner
    ranked = tuple(candidate for _, candidate in sorted(candidates.items()))
    return Finding(formula, exponents, ranked, verdict, loss, timed_out)


def _shortened(formula: Formula, X: Floats, y: Floats, rounding: float) -> Formula:
    """An exact law with 3 for 3.0000000000004, if that fits every row as well."""
    allowed = 2 * np.median(np.abs(formula.evaluate(X) - y)) + rounding * (
        np.abs(y) + np.median(np.abs(y))
    )
    shorter = (formula.rounded(digits) for digits in (4, 6, 9))
    return next((f for f in shorter if (np.abs(f.evaluate(X) - y) <= allowed).all()), formula)


def _verdict(fit: Fit, error: float) -> Verdict:
    """A target that was rounded to a few decimals leaves a pattern, even beside the true law."""
    y = fit.sample.y[:_ENOUGH_ROWS]
    levels = np.unique(y)
    rounded = 4 < len(levels) < 0.8 * len(y) and error < 0.33 * np.diff(levels).min()
    return Verdict.FITS if rounded and not fit.exact else judge(fit)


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


def _error(formula: Formula, X: Floats, y: Floats, weight: Floats) -> float:
    unit = np.abs(y).max() or 1.0
    return float(unit * np.sqrt(np.mean(weight * ((formula.evaluate(X) - y) / unit) ** 2)))
