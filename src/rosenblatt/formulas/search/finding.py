"""From rows to a formula: choose the columns, search, and search again where that may help."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rosenblatt.arrays import TINY, Booleans, Floats, Integers
from rosenblatt.compiled.threads import one_thread
from rosenblatt.formulas.search.fitting import FittedNetwork
from rosenblatt.formulas.search.functions.choosing import with_functions
from rosenblatt.formulas.search.readout import Inputs
from rosenblatt.formulas.search.results import (
    ENOUGH_ROWS,
    Finding,
    Rows,
    finding_of,
    finding_of_constant,
)
from rosenblatt.formulas.search.sample import Sample, Summary, evenly_spaced
from rosenblatt.formulas.search.stages import Settings, search
from rosenblatt.formulas.search.winner import Training, finished
from rosenblatt.inference.verdicts.exactness import ARITHMETIC, fine_rounding, last_place
from rosenblatt.inference.verdicts.numbers import searched_numbers
from rosenblatt.inference.verdicts.verdict import Verdict
from rosenblatt.model.expression.centres import far_from_zero, has_centres, round_number_near
from rosenblatt.repeats import distinct_columns, distinct_rows

_MOST_LEVELS = 3  # Of each column in a designed experiment.
_FEW_ZEROS = 0.005  # So many of the target's values may be zero by chance, or by rounding.
_MANY_DIGITS = 1e-4  # A last place, as a share of the column's range.
_AS_CLOSE = 1.5  # Times an error that is only rounding.
# In widths of a column's range. On one that is far from zero all powers are nearly in line, and on
# one that is very far their differences are too slight to show that the column matters.
_FAR, _VERY_FAR = 10, 1000


def find_formula(
    X: Floats, y: Floats, weight: Floats | None, names: tuple[str, ...], settings: Settings,
    sigma: Floats | None = None,
) -> Finding:  # fmt: skip
    """X and y are finite, and some weight is above zero. Error bars take the weights' place."""
    X = np.asarray(X, np.float64)
    if weight is not None and not (used := weight > 0).all():
        X, y, weight = X[used], y[used], weight[used]
    training = Training(X, y, weight, sigma)
    found = _find_formula(*training.rows, names, settings)
    with np.errstate(all="ignore"), one_thread():
        return finished(found, training, settings.pick)


def _find_formula(
    X: Floats, y: Floats, weight: Floats, names: tuple[str, ...], settings: Settings
) -> Finding:
    kept, weight = distinct_rows(X, y, weight, least_share=1.0 if _has_few_levels(X) else 0.0)
    if len(kept) < len(X):
        X, y = X[kept], y[kept]
    rows = Rows(X, y, weight)
    places = _informative_columns(rows.X)
    if y.min() == y.max() or not len(places):
        return finding_of_constant(rows, names, settings.losses[0])
    if len(settings.losses) > 1 and np.mean(y == 0) > _FEW_ZEROS:
        settings = settings._replace(losses=("squared",))  # At zero no error is relative.

    with np.errstate(all="ignore"), one_thread():
        inputs = Inputs(names, places, np.zeros(len(places)))
        found = _find(rows, inputs, settings)
        centres = _centres_to_try(rows.X, found, _are_dates(names, settings))[places]
        if centres.any() and not found.timed_out:
            second = _find(rows, inputs._replace(centres=centres), settings)
            is_better = _centres_helped(second, found)
            found = second if is_better else replace(found, timed_out=second.timed_out)
        if not settings.functions or found.verdict is Verdict.EXACT or found.timed_out:
            return found
        own_names = tuple(names[j] for j in places)
        return with_functions(found, rows, _sample_of(rows, inputs), own_names, names, settings)


def _find(rows: Rows, inputs: Inputs, settings: Settings) -> Finding:
    """Search these inputs, under the other loss too if the formula is nearly exact."""
    sample = _sample_of(rows, inputs)
    found = _search_once(sample, rows, inputs, settings)
    other_losses = tuple(loss for loss in settings.losses if loss != found.loss)
    if found.verdict is Verdict.EXACT or found.timed_out or not other_losses:
        return found

    # The errors may be only rounding, though the formula is not the law. Under a squared loss the
    # small rows can be far off. Under a relative one, rows near zero magnify the inputs' rounding,
    # which earns stray terms. The other loss mends either.
    coarse = _relative_rounding(rows.X[:, inputs.places], rows.y, _rounding_to_many_digits)
    rounding = max(sample.summary.rounding, coarse)
    if found.error > rounding * np.abs(rows.y).max():
        return found
    sample = replace(sample, summary=replace(sample.summary, rounding=rounding))
    second = _search_once(sample, rows, inputs, settings._replace(losses=other_losses))
    if _other_loss_helped(second, found):
        return second
    return replace(found, timed_out=second.timed_out)


def _sample_of(rows: Rows, inputs: Inputs) -> Sample:
    X = rows.X[:, inputs.places] if len(inputs.places) < len(inputs.names) else rows.X
    rounding = _relative_rounding(X, rows.y, fine_rounding)
    seen = X - inputs.centres if inputs.centres.any() else X
    return Sample(seen, rows.y, rows.weight, Summary.of(seen, rows.y, rounding))


def _search_once(sample: Sample, rows: Rows, inputs: Inputs, settings: Settings) -> Finding:
    fits, timed_out = search(sample, settings)
    has_no_true_zero = (inputs.centres != 0) | _are_dates(inputs.names, settings)[inputs.places]
    fits = [fit for fit in fits if _has_whole_powers(fit, has_no_true_zero)]
    return replace(finding_of(fits, rows, inputs, settings.snap), timed_out=timed_out)


def _other_loss_helped(second: Finding, first: Finding) -> bool:
    """Whether the second is exact, or fits as closely with fewer numbers."""
    if second.verdict is not Verdict.FITS:
        return second.verdict is Verdict.EXACT
    is_shorter = searched_numbers(second.formula) < searched_numbers(first.formula)
    return is_shorter and second.error < _AS_CLOSE * first.error


def _are_dates(names: tuple[str, ...], settings: Settings) -> Booleans:
    return np.array([name in settings.dates for name in names], bool)


def _centres_to_try(X: Floats, found: Finding, is_date: Booleans) -> Floats:
    """A round centre for each date, and each column that is far from zero as a year is; or 0."""
    low, high, centres = X.min(axis=0), X.max(axis=0), np.zeros(X.shape[1])
    is_far = far_from_zero(low, high, _FAR)
    if found.verdict is Verdict.EXACT:
        may_help = has_centres(found.formula.expression)  # Its numbers then gain digits.
    else:
        is_very_far = far_from_zero(low, high, _VERY_FAR)
        may_help = bool(is_far[found.formula.used].any() or is_very_far.any() or is_date.any())
    if may_help:
        for j in np.flatnonzero(is_far):
            centres[j] = round_number_near(float(low[j]), float(high[j]))
        is_beside_zero = (low < high) & ((low > 0) | (high < 0))
        for j in np.flatnonzero(is_date & is_beside_zero & ~is_far):
            third = (high[j] - low[j]) / 3  # Among the rows, where no power can imitate a curve.
            centres[j] = round_number_near(float(low[j] + third), float(high[j] - third))
    return centres


def _has_whole_powers(fit: FittedNetwork, columns: Booleans) -> bool:
    """A root of the distance from an arbitrary zero, or a pole at it, means nothing."""
    network = fit.network
    exponents, odd = network.exponents[:, columns], network.odd[:, columns]
    is_odd_power = (exponents % 2 == 1) & fit.sample.summary.has_both_signs[columns]
    has_natural_signs = odd == is_odd_power
    is_whole = (exponents >= 0) & (exponents % 1 == 0) & ~network.free[:, 1:][:, columns]
    return bool((is_whole & has_natural_signs).all())


def _centres_helped(second: Finding, first: Finding) -> bool:
    if Verdict.EXACT in (first.verdict, second.verdict):
        return second.verdict is Verdict.EXACT
    return bool(second.formula.used) and second.score < first.score


def _has_few_levels(X: Floats) -> bool:
    """Whether this is a designed experiment, in which each column is set to two or three levels.

    There, rows that repeat are measurements that agree, and each of them counts.
    """
    some = X[evenly_spaced(len(X), ENOUGH_ROWS)]
    return all(len(np.unique(x)) <= _MOST_LEVELS for x in some.T)


def _informative_columns(X: Floats) -> Integers:
    """Those that vary, and are no multiple of an earlier one."""
    # Three random mixtures of the rows show which columns may be multiples, in one pass.
    mixtures = (np.random.default_rng(0).random((3, len(X))) - 0.5) / len(X) @ X
    mixtures /= np.abs(mixtures).max(axis=0) + TINY
    varies = X.min(axis=0) < X.max(axis=0)
    return distinct_columns(X, mixtures.T @ mixtures, varies, np.zeros(X.shape[1]))


def _relative_rounding(X: Floats, y: Floats, steps: Callable[[Floats], Floats]) -> float:
    """The relative error that the rounding `steps` of the inputs and the target can explain."""
    some = evenly_spaced(len(X), ENOUGH_ROWS)
    columns = (x for x in (*X[some].T, y[some]) if x.any())
    shares = [steps(x).mean() / np.abs(x).mean() for x in columns]
    return max(ARITHMETIC, 2 * max(shares, default=0.0))


def _rounding_to_many_digits(values: Floats) -> Floats:
    """Also to the six digits of `%g`, which are too few to call a formula exact."""
    place = last_place(values)
    return place if place.max() <= _MANY_DIGITS * np.ptp(values) else np.zeros(len(values))
