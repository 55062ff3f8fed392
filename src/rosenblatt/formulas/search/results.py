"""What a search hands back: its best fits as formulas, and the verdict on the winner."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from math import inf
from typing import Annotated, NamedTuple

import numpy as np

from rosenblatt.arrays import Floats
from rosenblatt.formulas.search.archive import Found
from rosenblatt.formulas.search.curves import with_usual_names
from rosenblatt.formulas.search.readout import Reader, shortened
from rosenblatt.formulas.search.rule import EXPONENTS
from rosenblatt.inference.verdicts.numbers import searched_numbers
from rosenblatt.inference.verdicts.verdict import Rival, Verdict, judge_formula
from rosenblatt.model.expression import Constant, Formula
from rosenblatt.model.expression.nodes import without_parameters
from rosenblatt.model.family import SQUARED, Family
from rosenblatt.model.fields import UNSAVED
from rosenblatt.model.uncertainty import Uncertainty

_LARGER_RUNNERS_UP = 2
_MOST_DECADES = 19  # From 1. Within them, no power that the search takes can overflow.
_MOST_RIVALS, _NEAR = 6, 20.0  # Formulas, and nats, that the intervals allow for.
_ROUNDING, _NEGLIGIBLE, _SHARE = 2e-5, 0.005, 0.0003
_SAME_MISFIT = 0.05  # Nats, within which two fits are taken for forms of one function.


class Rows(NamedTuple):
    """The user's columns and target, and `weight` with a mean of 1."""

    X: Floats
    y: Floats
    weight: Floats

    def rms_error(self, fitted: Floats | float) -> float:
        size = np.abs(self.y).max() or 1.0  # Squares in the user's units could overflow.
        return float(size * np.sqrt(np.mean(self.weight * ((fitted - self.y) / size) ** 2)))


@dataclass(frozen=True)
class Candidate:
    """`size` counts terms and factors. `error` is the root mean square on the training rows."""

    formula: Formula
    size: int
    error: float
    _loss: Annotated[str, UNSAVED] = field(default="squared", repr=False, compare=False)
    """Under which the search fitted it."""


@dataclass(frozen=True)
class Exponent:
    """A free exponent. `term` counts through the numerator and then the denominator."""

    term: int
    column: int
    value: float
    error: float


@dataclass(frozen=True)
class Finding:
    """The winner of a search, and its runners-up."""

    formula: Formula
    candidates: tuple[Candidate, ...]
    verdict: Verdict
    loss: str
    exponents: tuple[Exponent, ...] = ()
    timed_out: bool = False
    rivals: tuple[tuple[Formula, float], ...] = ()
    """The next best formulas, each with how many nats its description is above the winner's."""
    named: Formula | None = None
    """The formula with its fitted numbers as parameters, where they have usual names."""
    family: Family = SQUARED
    uncertainty: Uncertainty | None = None
    chi_squared: float | None = None


class _Written(NamedTuple):
    found: Found
    candidate: Candidate
    fitted: Floats


def likeliest(fits: list[Found]) -> Found:
    """The first; but where the errors may be rounding, each part must cut them by a tenth."""
    if not is_very_close(fits[0]):
        return fits[0]
    return min(fits, key=lambda one: one.description + len(one.sample) * _length(one) / 10)


def is_very_close(found: Found) -> bool:
    return not found.fit.is_exact and found.fit.error < _ROUNDING**2 * found.sample.spread


def as_an_approximation(found: Found) -> float:
    """Its description if there is no law to find: then no formula is worth much length.

    A misfit that is no noise is not lessened by more rows. So each part must cut the error by a
    growing share, and an error that is tiny beside the target's spread counts as none.
    """
    error = max(found.fit.error, found.sample.table.floor)
    negligible = np.log1p(_NEGLIGIBLE**2 * found.sample.spread / error) / 2
    return found.description + len(found.sample) * float(negligible + _SHARE * _length(found) ** 2)


def finding_of(fits: list[Found], rows: Rows, names: tuple[str, ...]) -> Finding:
    """Write out the best of some fits in order, and judge the winner against the others."""

    def written(fits: Iterator[Found]) -> Iterator[_Written]:
        for found in fits:
            formula = Reader(found.fit.nodes, found.sample, names, rows.X).formula(
                found.fit.is_exact
            )
            fitted = formula.evaluate(rows.X)
            if np.isfinite(error := rows.rms_error(fitted)):  # In the user's units it may overflow.
                yield _Written(
                    found, Candidate(formula, _size(found), error, found.sample.loss), fitted
                )

    winner = next(written(iter(fits)), None)
    if fits[0].fit.is_exact and not (winner and winner.found.fit.is_exact) and _may_overflow(rows):
        raise ValueError("Floating-point overflow: the values in X or y are too large.")
    if winner is None:
        return finding_of_constant(rows, names, "squared")
    best, formula = winner.found, winner.candidate.formula
    if named := with_usual_names(best, names):
        formula = Formula(names, without_parameters(named.expression)).precise_on(best.sample.X)
        if best.fit.is_exact:
            formula = shortened(formula, best.sample)

    others = list(written(_runners_up(fits, best)))
    candidates = [replace(winner.candidate, formula=formula), *(one.candidate for one in others)]
    reason = judge_formula(
        named or formula, rows.X, rows.y, winner.fitted, weight=rows.weight,
        family=best.sample.family,
        rivals=[Rival(one.fitted, searched_numbers(one.candidate.formula)) for one in others],
    )  # fmt: skip
    rivals = [
        (one.candidate.formula, one.found.description - best.description)
        for one in written(_rivals(fits, best))
    ]
    return Finding(
        formula, tuple(sorted(candidates, key=lambda one: one.size)), reason.verdict,
        best.sample.loss, rivals=tuple(rivals), named=named,
    )  # fmt: skip


def finding_of_constant(rows: Rows, names: tuple[str, ...], loss: str) -> Finding:
    X, y, weight = rows
    mean = float(y[0] + np.average(y - y[0], weights=weight))  # Exact, if all are the same.
    formula, fitted = Formula(names, Constant(mean)), np.full(len(y), mean)
    verdict = judge_formula(formula, X, y, fitted, weight=weight).verdict
    return Finding(formula, (Candidate(formula, 1, rows.rms_error(fitted)),), verdict, loss)


def _may_overflow(rows: Rows) -> bool:
    sizes = np.abs(np.append(rows.X, rows.y))
    return bool(np.abs(np.log10(sizes[sizes > 0])).max() > _MOST_DECADES)


def _size(found: Found) -> int:
    nodes = found.fit.nodes
    return len(nodes) - 1 + int(np.count_nonzero(nodes[:, EXPONENTS::2]))


def _length(found: Found) -> int:
    return _size(found) + len(found.fit.ranges)


def _runners_up(fits: list[Found], winner: Found) -> Iterator[Found]:
    """Each smaller one that beats all below its size, and a few larger ones with a lower error."""
    below, larger = inf, []
    for found in sorted(fits, key=_size):
        if _size(found) < _size(winner) and found.description < below:
            below = found.description
            yield found
    sizes = {_size(winner)}
    for found in fits if not winner.fit.is_exact else ():
        is_closer = found.fit.misfit < winner.fit.misfit - _SAME_MISFIT
        if _size(found) > _size(winner) and _size(found) not in sizes and is_closer:
            sizes.add(_size(found))
            larger.append(found)
    yield from larger[:_LARGER_RUNNERS_UP]


def _rivals(fits: list[Found], winner: Found) -> Iterator[Found]:
    misfits = [winner.fit.misfit]
    for found in fits if not winner.fit.is_exact else ():
        if found.description > winner.description + _NEAR or len(misfits) > _MOST_RIVALS:
            return
        if all(abs(found.fit.misfit - misfit) > _SAME_MISFIT for misfit in misfits):
            misfits.append(found.fit.misfit)
            yield found
