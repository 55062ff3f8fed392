"""Whole numbers that are no quantity, and only name things: patients, regions or classes.

A name or a layout may suggest that, and the rows must confirm it. Along a quantity, the averages of
other columns change smoothly. From one label to the next, they zigzag.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.arrays import Floats, Integers
from rosenblatt.model.rows import Rows
from rosenblatt.model.schema import Column, Kind, Schema

_OWNER = (
    "subj|subject|patient|participant|person|individual|respondent|student|pupil|customer|client"
    "|user|employee|firm|animal|mouse|rat|dog|cow|pig|chick|bird|tree|plant|id"
)
_OTHER_OWNER = "case|school|class|household|hh|family|child|account|cust|emp|pat|pt|[cps]"
_NAMES_A_SUBJECT = re.compile(rf"(?i)(?:{_OWNER})(?:[ _.-]?(?:id|no|nr|num|number|code))?")
_NAMES_A_KEY = re.compile(rf"(?i:.*[ _.-]id|id[ _.-].*|(?:{_OTHER_OWNER})id)|.*[a-z]I[dD]")
_NAMES_A_TIME = re.compile(
    r"(?i).*(?:year|month|week|day|hour|time|period|(?<![a-z])(?:yr|date|age)).*"
)
_PLAIN_NUMBER = re.compile(r"|0|-?[1-9]\d*")
_PREFIXED_NUMBER = re.compile(r"([^\W\d]+[ _#-]?)\d+")

_MOST_ROWS, _MOST_SUBJECTS = 5_000, 500  # That are looked at.
_FEWEST_UNNAMED = 10  # Values. Fewer, under no telling name, are seldom subjects.
_LARGEST_CODE = 999
_LEVEL = 0.001
_ROUGH = 1 / 3  # The zigzag's least share in the differences between the values.
_OFF_THE_MEDIAN = 0.78  # The mean square of a normal number less its median with two more.


def names_a_label(name: str) -> bool:
    """Such as `Subject`, `patient_no`, `store_id` or a bare `id`."""
    return bool(_NAMES_A_SUBJECT.fullmatch(name) or _NAMES_A_KEY.fullmatch(name))


def misread_columns(schema: Schema, rows: Rows, settled: Collection[str]) -> dict[str, Kind]:
    """The true kinds of a quantity that is named like a label, and of a label that is not."""
    cells = _as_numbers(schema, rows)

    def others(column: Column) -> list[NDArray[Any]]:
        return [own for name, own in cells.items() if name != column.name]

    # A category's codes are in the order of its values, and so of their numbers.
    codes = dict(zip(schema.categories, rows.codes.T.astype(float), strict=True))
    named = [one for one in codes if names_a_label(one.name)]
    quantities = {
        one.name: Kind.NUMBER
        for one in named
        if one.name not in settled
        and all(map(_PLAIN_NUMBER.fullmatch, one.values))
        and 2 * len(np.unique(codes[one])) > len(one.values)  # Or these rows are too few to tell.
        and not zigzag(codes[one], others(one))
    }
    if quantities or any(len(one.values) >= _FEWEST_UNNAMED for one in named):
        return quantities
    numbered = {one: codes[one] for one in codes if one.name not in settled and _is_numbered(one)}
    numbered |= {one: cells[one.name] for one in _whole_columns(schema, cells, settled)}
    for one in _with_visits(numbered, rows.numbers):
        if zigzag(numbered[one], others(one)):
            return {one.name: Kind.CATEGORY}
    return {}


def possible_codes(schema: Schema, rows: Rows, settled: Collection[str]) -> dict[str, Floats]:
    """The columns of whole numbers along which the target zigzags, with their values.

    Their cells must read the same as a category's: with no mark for thousands, decimals or a gap.
    """
    cells = _as_numbers(schema, rows)
    return {
        one.name: np.unique(numbers)
        for one in _whole_columns(schema, cells, settled)
        if one.format != ","
        and np.all(np.abs(numbers := cells[one.name]) <= _LARGEST_CODE)
        and zigzag(numbers, [cells[schema.target.name]])
    }


def like_subjects(schema: Schema, rows: Rows) -> list[str]:
    """The categories that are laid out as subjects are, whatever they name."""
    codes = dict(zip(schema.categories, rows.codes.T.astype(float), strict=True))
    return [one.name for one in _with_visits(codes, rows.numbers)]


def is_target_a_label(schema: Schema, rows: Rows) -> bool:
    """Whether an input depends on a target of whole numbers mostly by a zigzag."""
    cells = _as_numbers(schema, rows)
    return zigzag(cells.pop(schema.target.name), cells.values()) > _ROUGH


def subjects_among(columns: Iterable[Column], rows: int, laid_out: Collection[str]) -> set[str]:
    """A key with a few values in very many rows, such as `status_id`, is only a category."""
    return {
        one.name
        for one in columns
        if one.name in laid_out
        or _NAMES_A_SUBJECT.fullmatch(one.name)
        or (len(one.values) ** 3 >= rows and names_a_label(one.name))
    }


def zigzag(numbers: Floats, columns: Collection[NDArray[Any]]) -> float:
    """The largest share of a column's variance that lies in a zigzag along the `numbers`.

    That is how far the mean rank at each number lies outside those at its two neighbours. It is 0
    where chance or a smooth curve explains it.
    """
    from scipy.special import fdtrc  # Slow to import, and `predict` needs none of it.

    some = _some_rows(numbers)
    _, label, sizes = np.unique(numbers[some], return_inverse=True, return_counts=True)
    if not 3 <= len(sizes) < len(label):
        return 0.0
    freedom, largest = len(label) - len(sizes), 0.0
    weight = 1.5 / np.convolve(1 / sizes, [0.25, 1, 0.25], "valid")  # Rows behind each zigzag.
    for cells in columns:
        _, places, ties = np.unique(cells[some], return_inverse=True, return_counts=True)
        ranks = (ties.cumsum() - ties / 2)[places]
        means = np.bincount(label, ranks) / sizes
        medians = np.median([means[:-2], means[1:-1], means[2:]], axis=0)
        rough = weight * (means[1:-1] - medians) ** 2 / _OFF_THE_MEDIAN
        # A few rows may agree by chance, so one more degree of freedom has the whole variance.
        within = (np.sum((ranks - means[label]) ** 2) + ranks.var()) / (freedom + 1)
        # The more numbers there are, the less of a smooth curve lies in its turns.
        if rough.sum() <= min(_ROUGH, 2 / len(sizes)) * weight.sum() * means[label].var():
            continue
        # Neighbouring zigzags share their means, which halves their degrees of freedom.
        chance = fdtrc(len(rough) / 2, freedom, rough.mean() / within)
        if chance * len(columns) < _LEVEL:
            largest = max(largest, (rough - within).sum() / weight.sum() / ranks.var())
    return float(largest)


def _some_rows(numbers: Floats) -> Integers:
    """Those of the lowest numbers, so that many subjects keep all their rows, and few keep some."""
    values = np.unique(numbers[~np.isnan(numbers)])[:_MOST_SUBJECTS]
    rows = np.flatnonzero(numbers <= values.max(initial=-np.inf))
    return np.random.default_rng(0).permutation(rows)[:_MOST_ROWS]


def _as_numbers(schema: Schema, rows: Rows) -> dict[str, NDArray[Any]]:
    """Each column by its name. Of values that have no order, only the commonest is marked."""
    cells = {one.name: own for one, own in zip(schema.numbers, rows.numbers.T, strict=True)}
    unordered = {one.name: own for one, own in zip(schema.categories, rows.codes.T, strict=True)}
    (unordered if schema.classes else cells)[schema.target.name] = rows.target
    return cells | {name: own == np.bincount(own).argmax() for name, own in unordered.items()}


def _whole_columns(
    schema: Schema, cells: dict[str, NDArray[Any]], settled: Collection[str]
) -> Iterator[Column]:
    for one in schema.numbers:
        is_open = one.kind is Kind.NUMBER and not one.unit and one.name not in settled
        if is_open and not np.any(np.floor(cells[one.name]) < cells[one.name]):
            yield one


def _with_visits(columns: dict[Column, Floats], inputs: Floats) -> list[Column]:
    """Those whose many values each meet most values of an input just once, the densest first."""
    gaps = {}
    for column, numbers in columns.items():
        values, visits = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
        has_many = len(values) >= visits.max(initial=_FEWEST_UNNAMED) and visits.mean() >= 2
        if not has_many or _NAMES_A_TIME.fullmatch(column.name):
            continue
        subjects = values[:_MOST_SUBJECTS]
        some = np.flatnonzero(numbers <= subjects[-1])
        for cells in inputs[some].T:
            is_a_grid = len(subjects) * len(np.unique(cells)) <= 2 * len(some)
            if is_a_grid and len(np.unique([numbers[some], cells], axis=1).T) == len(some):
                gaps[column] = np.diff(values).mean()
    return sorted(gaps, key=gaps.__getitem__)


def _is_numbered(column: Column) -> bool:
    """Whether a category's values are such as P01, P02 and so on."""
    prefixes = {(found := _PREFIXED_NUMBER.fullmatch(one)) and found[1] for one in column.values}
    return len(prefixes) == 1 and None not in prefixes
