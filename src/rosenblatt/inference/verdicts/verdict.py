"""Whether a formula is exact, fits up to noise, only approximates, or cannot be judged yet.

`judge` takes plain arrays, so it serves any model. `judge_formula` makes them for a
`Formula`. `benchmarks/verdicts.py` counts how often the verdicts are wrong.
"""

from collections.abc import Iterator, Sequence
from enum import Enum, StrEnum
from functools import partial
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import chdtr, chdtrc

from rosenblatt.arrays import TINY, Floats, Integers
from rosenblatt.inference.verdicts import exactness, patterns
from rosenblatt.inference.verdicts.numbers import fitted_numbers, jacobian_of
from rosenblatt.inference.verdicts.residuals import Observations, Residuals, span
from rosenblatt.model.expression import Formula
from rosenblatt.model.expression.centres import about_zero, has_centres
from rosenblatt.model.family import SQUARED, Family
from rosenblatt.repeats import distinct_rows

_LARGE_MISS = 3  # Times the noise. To fit, a formula must be seen to miss by less.
_CLEAR_ODDS = 10.0  # The usual mark of strong evidence.
# Lesser odds for a miss are enough with this many rows to spare. Noise gives them 1 time in 60.
_PATTERN_ODDS, _ENOUGH_FREEDOM = 4.0, 6
# On a few dozen rows even the true law often lacks clear odds for noise. So the odds that are asked
# for start level at the first of these counts, and are clear at the second.
_SOME_ROWS, _MANY_ROWS = 15, 40
_LITTLE_EXPLAINED = 0.25  # R². Below it, a miss of three times the noise is hard to rule out.
_TEST_LEVEL = 0.003  # Of each further test. All seven together err at most 2% of the time.
_DOUBT_LEVEL = 0.05  # The level at which a rival keeps a formula from fitting.
# As shares of the squared error. On many rows a slight gain passes any test, and matters little.
_SMALLER, _FAR_SMALLER = 0.5, 0.25
_LEAST_FREEDOM_FOR_ROUNDED = 3  # Fewer rows could fall within the rounding by luck.
_WITHIN_ROUNDING = 0.4  # Of a step, as a root mean square. Rounding alone gives 0.29.
_FEWEST_STEPS = 5  # A target with fewer values is a switch or a grade, not a rounded measurement.

_ENOUGH_ROWS = 1000  # They show a miss far smaller than the noise.
# Beyond these, a formula is judged on a few columns, by the count of its numbers.
_MOST_NUMBERS, _MOST_COLUMNS = 250, 1000


class Verdict(StrEnum):
    EXACT = "exact"
    FITS = "fits"
    APPROXIMATE = "approximate"
    UNDECIDED = "undecided"


class Reason(Enum):
    """A verdict, and the sentence that explains it."""

    MATCHED = Verdict.EXACT, "The formula gives every row to within rounding."
    NOISE = Verdict.FITS, "The formula's errors look like noise."
    ROUNDED = Verdict.FITS, "The formula's errors are about as small as the target's rounding."
    WITHIN_BARS = Verdict.FITS, "The formula's errors are within the error bars."
    LEVEL = Verdict.FITS, "The target looks like noise about a constant."
    PATTERN = Verdict.APPROXIMATE, "The formula's errors follow a pattern, so it is not the law."
    OUTDONE = (
        Verdict.APPROXIMATE,
        "Another formula has much smaller errors, so this is not the law.",
    )
    CATEGORY = (
        Verdict.APPROXIMATE,
        "The formula's errors differ between a category's values, so it is not the law.",
    )
    BEYOND_BARS = (
        Verdict.APPROXIMATE,
        "The formula's errors are larger than the error bars allow.",
    )
    FEW_ROWS = (
        Verdict.UNDECIDED,
        "The rows are too few, or too noisy, to tell whether the formula is the law.",
    )
    FEW_VALUES = (
        Verdict.UNDECIDED,
        "The inputs take too few different values to test the formula's shape.",
    )
    LOOSE = (
        Verdict.UNDECIDED,
        "The formula gives every row to within rounding, but the rows do not settle its numbers.",
    )

    def __init__(self, verdict: Verdict, sentence: str) -> None:
        self.verdict, self.sentence = verdict, sentence


class Rival(NamedTuple):
    """Another model's values on the same rows, and how many numbers it fitted or searched for."""

    fitted: Floats
    numbers: int


def judge(
    X: Floats, y: Floats, fitted: Floats, jacobian: Floats | int, *, weight: Floats | None = None,
    family: Family = SQUARED, rounding: Floats | None = None, rivals: Sequence[Rival] = (),
    choices: Floats | None = None, categories: Sequence[Integers] = (),
) -> Reason:  # fmt: skip
    """Judge a model by its values on the rows that it was fitted to.

    Parameters
    ----------
    X, y, fitted : finite arrays of shape (rows, columns), (rows,) and (rows,)
        The columns that matter most come first. Time grows with the rows, and a thousand are
        enough.
    jacobian : array of shape (rows, fitted numbers), or int
        How `fitted` changes with a relative change in each fitted number. For a sum
        these are its terms. A mere count of the numbers makes the tests weaker.
    weight : array of shape (rows,), optional
    family : Family
        The one under which it was fitted.
    rounding : array of shape (rows,), optional
        How far the rounding of the inputs can move each fitted value.
    rivals : other models of the same rows
    choices : array of shape (rows, choices), optional
        Derivatives by numbers that were picked and not fitted, such as whole exponents. The rows
        must determine those too, if the formula is to be exact.
    categories : arrays of shape (rows,)
        For each category of the table, used or not, the row's value as a number from 0.

    Examples
    --------
    >>> x = np.arange(1.0, 21)
    >>> judge(x[:, None], 2 * x + np.sin(x / 2), 2 * x, jacobian=1).verdict
    <Verdict.APPROXIMATE: 'approximate'>
    """
    rows, weight = distinct_rows(X, y, np.ones(len(y)) if weight is None else weight)
    if isinstance(jacobian, np.ndarray):
        J, count = jacobian[rows], 0
    else:
        J, count = np.empty((len(rows), 0)), jacobian
    observed = Observations(X[rows], y[rows], fitted[rows], weight, family, J, count)
    with np.errstate(all="ignore"):
        if observed.inputs_left < 1:
            return Reason.FEW_ROWS if observed.inputs == len(y) else Reason.FEW_VALUES
        written = exactness.fine_rounding(observed.y) + (
            0.0 if rounding is None else rounding[rows]
        )
        allowed = exactness.allowance(observed, written)
        if exactness.is_matched(observed, allowed):
            choices = np.empty((len(rows), 0)) if choices is None else choices[rows]
            return _judge_match(observed, allowed, choices, was_rounded=bool(written.any()))
        rivals = [Rival(rival.fitted[rows], rival.numbers) for rival in rivals]
        return _judge_errors(observed, rivals, [values[rows] for values in categories])


def _with_error_bars(reason: Reason, chi_squared: float, freedom: int) -> Reason:
    """Error bars give the noise's size, so they show a miss, or its absence, on fewer rows."""
    if freedom < 1 or reason.verdict is Verdict.EXACT:
        return reason
    if chdtrc(freedom, chi_squared) < _TEST_LEVEL:
        return reason if reason.verdict is Verdict.APPROXIMATE else Reason.BEYOND_BARS
    # How likely so small a χ² would be, if the formula missed by several times the noise.
    despite_a_miss = chdtr(freedom, chi_squared / (1 + _LARGE_MISS**2))
    # On a few rows, a pattern that stays inside the bars is what shared errors would give.
    is_slight = reason is Reason.PATTERN and chi_squared < freedom < _SOME_ROWS
    if (reason is Reason.FEW_ROWS or is_slight) and freedom > 1 and despite_a_miss < _DOUBT_LEVEL:
        return Reason.WITHIN_BARS
    return reason


def _judge_match(
    observed: Observations, allowed: Floats, choices: Floats, *, was_rounded: bool
) -> Reason:
    """A formula that gives every row is exact, unless a wrong one could have done the same."""
    if exactness.could_be_chance(observed):
        return Reason.FEW_ROWS
    if exactness.has_untested_number(observed, allowed):
        return Reason.FEW_VALUES
    is_determined = exactness.are_numbers_determined(observed, allowed, choices)
    # A slight bend can hide within the allowance, but not within the last digit of the arithmetic.
    in_doubt = not is_determined or (not was_rounded and exactness.exceeds_last_digits(observed))
    if in_doubt and _weigh_noise_against_miss(observed, observed.residuals()) is Reason.PATTERN:
        return Reason.PATTERN
    return Reason.MATCHED if is_determined else Reason.LOOSE


def _judge_errors(
    observed: Observations, rivals: Sequence[Rival], categories: Sequence[Integers]
) -> Reason:
    residuals = observed.residuals()
    by_rival = min((_rival_p_value(one, observed, residuals) for one in rivals), default=1.0)
    if by_rival < _TEST_LEVEL:
        return Reason.OUTDONE
    if any(
        _rival_p_value(one, observed, residuals) < _TEST_LEVEL for one in _exponentials(observed)
    ):
        return Reason.PATTERN
    if _is_within_rounding(observed):
        return Reason.ROUNDED
    if _has_wrong_numbers(observed, residuals):
        return Reason.PATTERN
    if patterns.category_p_value(residuals, categories) < _TEST_LEVEL:
        return Reason.CATEGORY
    reason = _weigh_noise_against_miss(observed, residuals)
    if reason.verdict is Verdict.FITS and by_rival < _DOUBT_LEVEL:
        return Reason.FEW_ROWS
    return reason


def _weigh_noise_against_miss(observed: Observations, residuals: Residuals) -> Reason:
    """Approximate if the rows rule out noise; fits if they rule out a large miss."""
    if residuals.degrees_of_freedom < 2 or not residuals.values.any():
        return Reason.FEW_ROWS
    positions, along = observed.positions, observed.positions_by_value
    value = observed.fitted * observed.row_scale
    found = [patterns.smooth_evidence(residuals, positions, along, value)]
    if observed.inputs < len(observed.y):
        found.append(patterns.replicate_evidence(residuals, observed.groups))
    odds = np.exp(found).mean(axis=0)  # For a miss of each size, against noise alone.
    odds_for_pattern = (
        _PATTERN_ODDS if residuals.degrees_of_freedom >= _ENOUGH_FREEDOM else _CLEAR_ODDS
    )
    if (
        odds.mean() > odds_for_pattern
        or patterns.neighbour_p_value(residuals, positions, along) < _TEST_LEVEL
        or patterns.step_p_value(residuals, positions) < _TEST_LEVEL
        or patterns.wave_p_value(residuals, positions) < _TEST_LEVEL
    ):
        return Reason.PATTERN

    if odds[patterns.MISSES == _LARGE_MISS] * _odds_for_noise(observed) > 1:
        return Reason.FEW_ROWS
    return Reason.LEVEL if np.ptp(observed.fitted) == 0 else Reason.NOISE


def _odds_for_noise(observed: Observations) -> float:
    """How much likelier than a large miss noise must be.

    The odds must be clear on very few rows, for a formula with many numbers, and for one that
    explains so little that most of the target could be a miss.
    """
    rows = len(observed.y)
    if rows < max(_SOME_ROWS, 2 * observed.numbers) or observed.r_squared < _LITTLE_EXPLAINED:
        return _CLEAR_ODDS
    return float(_CLEAR_ODDS ** np.interp(rows, [_SOME_ROWS, _MANY_ROWS], [0, 1]))


def _exponentials(observed: Observations) -> Iterator[Rival]:
    """A line and a parabola through log |y|: a decay and a peak.

    Powers can follow these so closely that no row is left to show the difference.
    """
    if not observed.has_one_sign:
        return
    X, y = observed.X[:, : len(observed.positions)], observed.y
    X = (X - X[0]) / (np.ptp(X, axis=0) + TINY)
    for terms in [X], [X, X * X]:
        basis = span(np.column_stack([np.ones(len(y)), *terms]))
        yield Rival(np.sign(y) * np.exp(basis @ (np.log(np.abs(y)) @ basis)), basis.shape[1])


def _rival_p_value(rival: Rival, observed: Observations, residuals: Residuals) -> float:
    """The p-value of an F-test, if the rival's errors are smaller in all and on the typical row."""
    own, other = (
        (observed.errors(fitted) * residuals.weight) ** 2
        for fitted in (observed.fitted, rival.fitted)
    )
    freedom, extra = len(own) - rival.numbers, max(rival.numbers - observed.numbers, 1)
    left = other.sum() / own.sum()
    if freedom >= 2 and left < _SMALLER and np.median(other) < _SMALLER * np.median(own):
        return patterns.f_test(left, freedom, extra)
    return 1.0


def _has_wrong_numbers(observed: Observations, residuals: Residuals) -> bool:
    """Whether the same formula with other numbers has far smaller errors, as after a penalty."""
    errors = observed.errors(observed.fitted) * residuals.weight
    numbers = residuals.basis.shape[1]
    left = 1 - (np.linalg.norm(errors @ residuals.basis) / np.linalg.norm(errors)) ** 2
    if not (numbers and left < _FAR_SMALLER):
        return False
    return patterns.f_test(left, residuals.degrees_of_freedom, numbers) < _TEST_LEVEL


def _is_within_rounding(observed: Observations) -> bool:
    """Rounding the target leaves a sawtooth even beside the true law, and no room for a miss."""
    y, freedom = observed.y, observed.inputs_left
    if len(np.unique(y)) < _FEWEST_STEPS or freedom < max(
        observed.numbers, _LEAST_FREEDOM_FOR_ROUNDED
    ):
        return False
    steps = (y - observed.fitted) / exactness.coarse_rounding(y)
    return bool(steps @ steps < _WITHIN_ROUNDING**2 * (len(y) - observed.numbers))


def judge_formula(
    formula: Formula, X: Any, y: Floats, fitted: Floats, *, weight: Floats | None = None,
    family: Family = SQUARED, rivals: Sequence[Rival] = (), categories: Sequence[Integers] = (),
    sigma: Floats | None = None,
) -> Reason:  # fmt: skip
    """Judge a formula by its `fitted` values on the rows that it was fitted to, however many.

    X may be sparse. If the formula has parameters, they are its only fitted numbers.
    """
    if sigma is not None:
        weight = (sigma.min() / sigma) ** 2
        reason = judge_formula(
            formula,
            X,
            y,
            fitted,
            weight=weight / weight.mean(),
            rivals=rivals,
            categories=categories,
        )
        chi_squared = float(np.sum(((y - fitted) / sigma) ** 2))
        return _with_error_bars(reason, chi_squared, len(y) - fitted_numbers(formula))
    rows = _telling_rows(y, fitted)
    share = len(rows) / len(y)
    X, y, fitted = X[rows], y[rows], fitted[rows]
    judged = partial(
        judge, y=y, fitted=fitted, weight=None if weight is None else weight[rows],
        family=family, categories=[values[rows] for values in categories],
        rivals=[Rival(rival.fitted[rows], ceil(share * rival.numbers)) for rival in rivals],
    )  # fmt: skip
    used_first = formula.used + sorted(set(range(X.shape[1])) - set(formula.used))

    if (numbers := fitted_numbers(formula)) > _MOST_NUMBERS or X.shape[1] > _MOST_COLUMNS:
        # The fitted values tell apart the rows that differ only in the other columns.
        X = np.column_stack([fitted, _dense(X[:, used_first[:_MOST_NUMBERS]])])
        rounding = np.full(len(y), exactness.ARITHMETIC * np.median(np.abs(y)))
        return judged(X, jacobian=ceil(share * numbers), rounding=rounding)

    def by_jacobian(form: Formula) -> Reason:
        dense = _dense(X)
        with np.errstate(all="ignore"):
            jacobian, choices, rounding = jacobian_of(form, dense)
        return judged(dense[:, used_first], jacobian=jacobian, choices=choices, rounding=rounding)

    reason = by_jacobian(formula)
    if reason is Reason.MATCHED or not (
        exactness.is_close(y, fitted) and has_centres(formula.expression)
    ):
        return reason
    # The target may have been computed about zero, where terms cancel and rounding is larger.
    return Reason.MATCHED if by_jacobian(about_zero(formula)) is Reason.MATCHED else reason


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
