"""Columns that say whose a row is, such as a patient's number. They are labels, not quantities."""

import re

import numpy as np

from rosenblatt.arrays import Floats

_SUBJECT = (
    "subj|subject|patient|participant|person|individual|respondent|student|pupil|customer|client"
    "|user|employee|firm|animal|mouse|rat|dog|cow|pig|chick|bird|tree|plant"
)
_OTHER_OWNER = "case|school|class|household|hh|family|child|account|cust|emp|pat|pt|[cps]"
_NUMBERED = "id|no|nr|num|number|code"
_NAMES_A_SUBJECT = re.compile(rf"(?i)(?:{_SUBJECT}|id)(?:[ _.-]?(?:{_NUMBERED}))?")
_NAMES_A_KEY = re.compile(rf"(?i:.*[ _.-]id|id[ _.-].*|(?:{_OTHER_OWNER})id)|.*[a-z]I[dD]")
_NAMES_A_TIME = re.compile(
    r"(?i).*(?:year|month|week|day|hour|time|period|(?<![a-z])(?:yr|date|age)).*"
)

_FEWEST_RUNS = 10  # With fewer, chance could make a quantity look like a label.
_MOSTLY = 0.9
_CLEAR_DIFFERENCE = 3.0  # An F statistic.
# Von Neumann's ratio is about 2 for values in random order, and near 0 along a smooth curve.
_UNORDERED = 1.0


def names_a_subject(name: str) -> bool:
    """Such as `Subject`, `patient_no` or a bare `id`."""
    return bool(_NAMES_A_SUBJECT.fullmatch(name))


def names_a_label(name: str) -> bool:
    """Also such as `store_id` or `statusID`, which may stand for a subject or for a category."""
    return names_a_subject(name) or bool(_NAMES_A_KEY.fullmatch(name))


def is_laid_out_as_subjects(name: str, cells: Floats, numbers: Floats, target: Floats) -> bool:
    """Whether the rows are repeated measurements, in one run for each of these whole numbers.

    Another of the `numbers` then counts the visits. A dose or a year can be laid out like that
    too, but the target follows it from one value to the next, as it does not follow a label.
    """
    is_new_run = np.diff(cells) != 0
    runs = int(is_new_run.sum()) + 1
    if not _FEWEST_RUNS <= runs <= len(cells) / 2 or _NAMES_A_TIME.fullmatch(name):
        return False
    values, run_of_row = np.unique(cells, return_inverse=True)
    if len(values) != runs or (values % 1 != 0).any():
        return False
    steps = np.diff(numbers, axis=0)
    rises_within = np.mean(steps[~is_new_run] > 0, axis=0) > _MOSTLY
    starts_again = np.mean(steps[is_new_run] <= 0, axis=0) > _MOSTLY
    return bool((rises_within & starts_again).any()) and _differ_in_no_order(run_of_row, target)


def _differ_in_no_order(run_of_row: np.ndarray, target: Floats) -> bool:
    sizes = np.bincount(run_of_row)
    means = np.bincount(run_of_row, target) / sizes
    between = sizes @ (means - target.mean()) ** 2 / (len(sizes) - 1)
    within = np.sum((target - means[run_of_row]) ** 2) / (len(target) - len(sizes))
    ranks = means.argsort(kind="stable").argsort()
    von_neumann = np.mean(np.diff(ranks) ** 2) / ranks.var()
    return bool(between > _CLEAR_DIFFERENCE * within and von_neumann > _UNORDERED)
