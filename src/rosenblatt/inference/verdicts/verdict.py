"""Whether a formula is exact, fits up to noise, only approximates, or cannot be judged yet.

`judge` takes plain arrays, so it serves any model. `judge_formula` makes them for a
`Formula`. `benchmarks/verdicts.py` counts how often the verdicts are wrong.
"""

from collections.abc import Sequence
from enum import Enum, StrEnum
from functools import partial
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from rosenblatt.arrays import Floats, Integers
from rosenblatt.inference.program import MAX_PARAMETERS
from rosenblatt.inference.verdicts import exactness, misfit
from rosenblatt.inference.verdicts.misfit import Part
from rosenblatt.inference.verdicts.numbers import fitted_numbers, jacobian_of
from rosenblatt.inference.verdicts.residuals import Observations, Residuals
from rosenblatt.inference.verdicts.residuals import Rival as Rival
from rosenblatt.model.expression import Formula
from rosenblatt.model.expression.centres import about_zero, has_centres
from rosenblatt.model.family import SQUARED, Family
from rosenblatt.repeats import distinct_rows

_CLEAR_ODDS = 15.0  # For a misfit. Noise gives them about 1 time in 50.
_ENOUGH_ROWS = 1000  # They show a misfit far smaller than the noise.


class Verdict(StrEnum):
    EXACT = "exact"
    FITS = "fits"
    APPROXIMATE = "approximate"
    UNDECIDED = "undecided"


class Reason(Enum):
    """A verdict, and the sentence that explains it."""

    MATCHED = Verdict.EXACT, "The formula gives every row to within rounding."
    NOISE = Verdict.FITS, "The residuals look like noise."
    OUTLIERS = Verdict.FITS, "The residuals show no pattern."
    ROUNDED = Verdict.FITS, "The residuals are about as small as the target's rounding."
    PATTERN = Verdict.APPROXIMATE, "The residuals follow a pattern that the formula misses."
    CATEGORY = Verdict.APPROXIMATE, "The residuals differ between a category's values."
    SLIP = Verdict.APPROXIMATE, "One row is far from the formula."
    OUTDONE = Verdict.APPROXIMATE, "Another formula has clearly smaller residuals."
    BEYOND_BARS = Verdict.APPROXIMATE, "The residuals are larger than the error bars allow."
    FEW_ROWS = Verdict.UNDECIDED, "The rows are too few to tell a misfit from noise."
    FEW_VALUES = Verdict.UNDECIDED, "The inputs take too few values to test the formula's shape."
    LOOSE = Verdict.UNDECIDED, "The formula gives every row, but they do not settle its numbers."

    def __init__(self, verdict: Verdict, sentence: str) -> None:
        self.verdict, self.sentence = verdict, sentence


_REASONS = {
    Part.CATEGORY: Reason.CATEGORY,
    Part.SLIP: Reason.SLIP,
    Part.RIVAL: Reason.OUTDONE,
    Part.BARS: Reason.BEYOND_BARS,
}


class Slip(NamedTuple):
    """A row, and by how many of the others' standard deviations it is above the fit to them."""

    row: int
    deviations: float


class Judgement(NamedTuple):
    reason: Reason
    slip: Slip | None = None

    @property
    def verdict(self) -> Verdict:
        return self.reason.verdict


def judge(
    X: Floats, y: Floats, fitted: Floats, jacobian: Floats | int, *, weight: Floats | None = None,
    family: Family = SQUARED, sigma: Floats | None = None, rounding: Floats | None = None,
    exponents: Floats | None = None, rivals: Sequence[Rival] = (),
    categories: Sequence[Integers] = (),
) -> Judgement:  # fmt: skip
    """Judge a model by its values on the rows that it was fitted to.

    Parameters
    ----------
    X, y, fitted : finite arrays of shape (rows, columns), (rows,) and (rows,)
        The columns that matter most come first. A thousand rows are enough.
    jacobian : array of shape (rows, fitted numbers), or int
        How `fitted` changes with a relative change in each fitted number. For a sum
        these are its terms. A mere count of the numbers gives less evidence.
    weight, family, sigma : as it was fitted. Error bars take the place of the other two.
    rounding, exponents : as in `numbers.Jacobian`
    rivals : other models of the same rows
    categories : arrays of shape (rows,)
        For each category of the table, used or not, the row's value as a number from 0.

    Examples
    --------
    >>> x = np.arange(1.0, 21)
    >>> judge(x[:, None], 2 * x + np.sin(x / 2), 2 * x, jacobian=1).verdict
    <Verdict.APPROXIMATE: 'approximate'>
    """
    nothing = np.empty((len(y), 0))
    J, count = (jacobian, 0) if isinstance(jacobian, np.ndarray) else (nothing, jacobian)
    if sigma is not None:
        weight, family = (sigma.min() / sigma) ** 2, SQUARED
    weight = np.ones(len(y)) if weight is None else weight
    # A control at zero, which the formula meets whatever its numbers, shows nothing of the noise.
    is_given = (y == 0) & (fitted == 0) & ~J.any(axis=1)
    rows, weight = distinct_rows(X, y, weight if is_given.all() else weight * ~is_given)
    observed = Observations(
        X[rows], y[rows], fitted[rows], weight, family, J[rows], count,
        [Rival(one.fitted[rows], one.numbers) for one in rivals], [one[rows] for one in categories],
    )  # fmt: skip
    too_few = Reason.FEW_ROWS if len(np.unique(X, axis=0)) == len(y) else Reason.FEW_VALUES
    with np.errstate(all="ignore"):
        if observed.inputs_left < 1:
            return Judgement(too_few)
        allowed = exactness.allowance(observed, 0.0 if rounding is None else rounding[rows])
        if exactness.is_matched(observed, allowed):
            exponents = nothing if exponents is None else exponents
            return Judgement(_of_match(observed, allowed, exponents[rows]))
        if exactness.is_within_rounding(observed):
            return Judgement(Reason.ROUNDED)
        if len(rows) - observed.basis.shape[1] < 2:
            return Judgement(too_few)
        factors, residuals = misfit.log_factors(observed)
        bars = None
        if sigma is not None:
            chi_squared = float(np.sum(((y - fitted) / sigma)[rows] ** 2))
            bars = misfit.of_bars(chi_squared, len(rows) - observed.numbers)
        reason, slip = _of_odds(factors, bars), _slip(residuals, rows)
    return Judgement(Reason.OUTLIERS if slip and reason is Reason.NOISE else reason, slip)


def _of_match(observed: Observations, allowed: Floats, exponents: Floats) -> Reason:
    """A formula that gives every row is exact, unless a wrong one could have done the same."""
    if exactness.could_be_chance(observed):
        return Reason.FEW_ROWS
    if exactness.has_untested_number(observed, allowed):
        return Reason.FEW_VALUES
    is_settled = exactness.are_numbers_settled(observed, allowed, exponents)
    return Reason.MATCHED if is_settled else Reason.LOOSE


def _of_odds(factors: dict[Part, Floats], bars: Floats | None) -> Reason:
    """Approximate on clear odds for a misfit; fits if noise is likelier than a large one."""
    is_large = misfit.SIZES == misfit.LARGE
    large = np.logaddexp.reduce([logs[is_large] for logs in factors.values()])
    if bars is not None:  # The residuals' size is evidence apart from their shape.
        large = large + np.minimum(bars[is_large], 0)
        factors = factors | {Part.BARS: bars}
    odds = {part: misfit.mean(logs) for part, logs in factors.items()}
    if np.exp([*odds.values()]).sum() > _CLEAR_ODDS:
        return _REASONS.get(max(odds, key=lambda part: float(odds[part])), Reason.PATTERN)
    return Reason.NOISE if large < 0 else Reason.FEW_ROWS


def _slip(residuals: Residuals, rows: Integers) -> Slip | None:
    """The worst row, if the odds are clear that it is no Gaussian noise."""
    if not np.exp(misfit.of_slip(residuals)).mean() > _CLEAR_ODDS:
        return None
    worst, freedom = residuals.shares.argmax(), residuals.degrees_of_freedom
    size = np.sqrt((freedom - 1) * residuals.shares[worst] / (1 - residuals.shares[worst]))
    return Slip(int(rows[worst]), float(np.copysign(size, residuals.values[worst])))


def judge_formula(
    formula: Formula, X: Any, y: Floats, fitted: Floats, *, weight: Floats | None = None,
    family: Family = SQUARED, rivals: Sequence[Rival] = (), categories: Sequence[Integers] = (),
    sigma: Floats | None = None,
) -> Judgement:  # fmt: skip
    """Judge a formula by its `fitted` values on the rows that it was fitted to, however many.

    X may be sparse. If the formula has parameters, they are its only fitted numbers.
    """
    rows = _telling_rows(y, fitted)
    share = len(rows) / len(y)
    X, y, fitted = X[rows], y[rows], fitted[rows]
    judged = partial(
        judge, y=y, fitted=fitted, weight=None if weight is None else weight[rows], family=family,
        sigma=None if sigma is None else sigma[rows], categories=[one[rows] for one in categories],
        rivals=[Rival(rival.fitted[rows], ceil(share * rival.numbers)) for rival in rivals],
    )  # fmt: skip
    used_first = formula.used + sorted(set(range(X.shape[1])) - set(formula.used))

    def by_jacobian(form: Formula) -> Judgement:
        dense = _dense(X)
        with np.errstate(all="ignore"):
            J, exponents, rounding = jacobian_of(form, dense)
        return judged(dense[:, used_first], jacobian=J, exponents=exponents, rounding=rounding)

    if (numbers := fitted_numbers(formula)) > MAX_PARAMETERS or X.shape[1] > _ENOUGH_ROWS:
        # The fitted values tell apart the rows that differ only in the other columns.
        X = np.column_stack([fitted, _dense(X[:, used_first[:MAX_PARAMETERS]])])
        rounding = np.full(len(y), exactness.ARITHMETIC * np.median(np.abs(y)))
        found = judged(X, jacobian=ceil(share * numbers), rounding=rounding)
    else:
        found = by_jacobian(formula)
        # The target may have been computed about zero, where terms cancel and rounding is larger.
        may_match = exactness.is_close(y, fitted) and has_centres(formula.expression)
        if may_match and (other := by_jacobian(about_zero(formula))).reason is Reason.MATCHED:
            return other
    return found._replace(slip=found.slip and found.slip._replace(row=int(rows[found.slip.row])))


def _telling_rows(y: Floats, fitted: Floats) -> Integers:
    """A sample from all through a table, with the rows of the largest error and relative error."""
    if len(y) <= _ENOUGH_ROWS:
        return np.arange(len(y))
    errors = np.abs(y - fitted)
    with np.errstate(all="ignore"):
        worst = [errors.argmax(), np.where(y != 0, errors / np.abs(y), 0).argmax()]
    return np.union1d(np.random.default_rng(0).choice(len(y), _ENOUGH_ROWS, replace=False), worst)


def _dense(X: Any) -> Floats:
    return np.asarray(X.toarray() if sparse.issparse(X) else X, np.float64)
