"""Columns that say how to split or weigh the rows, whether the user named them or not."""

import re
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from rosenblatt.reading import Column, Dataset, Kind, ReadOptions, Request, Rows, Schema
from rosenblatt.tables import narrowing
from rosenblatt.tables.learners import Learner
from rosenblatt.tables.training.copies import is_truth_table, unexplained_copies
from rosenblatt.tables.training.measures import FEWEST_TO_SCORE
from rosenblatt.tables.training.row_weights import as_cases, is_contingency_table, with_weights
from rosenblatt.tables.training.split import (
    CellSplit,
    CopySplit,
    GroupSplit,
    NoSplit,
    Split,
    TimeSplit,
)
from rosenblatt.wording import counted, quoted

_FEWEST_SUBJECTS = 3
_FEWEST_ROWS_FOR_A_CHECK = 30  # On fewer, a second score could not be clearly worse.
# A fit to the few rows that a larger fold leaves is worse for that reason alone.
_LARGEST_FOLD = 0.75
_MOSTLY_SINGLE = 0.9  # With so many values for each row, whole subjects are just rows.
_MANY_COPIES = 0.01  # As a share of the rows. Fewer are not worth a note.
_WHOLE_CELLS = (
    "The table has a row for each cell and class, but its weights are no counts. So whole cells "
    "were held out, which are harder to predict than new cases in the same cells."
)
_NOT_WHEN_RECORDED = re.compile(r"(?i).*(?:birth|born|dob).*")


@dataclass(frozen=True)
class Roles:
    """The parameters of `TableModel` that say how a model is scored, and how rows count."""

    group: str | int | None = None
    time: str | int | None = None
    weight: str | int | None = None
    test: Any = None

    def reading(self, request: Request) -> Request:
        """Groups are a category even if they are numbered."""
        kinds: dict[Any, str] = {self.group: Kind.CATEGORY, self.weight: Kind.NUMBER}
        kinds.pop(None, None)
        return replace(request, kinds={**(request.kinds or {}), **kinds})

    def cast(self, data: Dataset, options: ReadOptions, seed: int) -> tuple[Dataset, "Cast"]:
        """Give the rows their `group`, `time` and `weight`."""
        schema = data.schema
        group = _subject(data) if self.group is None else _group(schema, self.group)
        time = _date(data) if self.time is None else _time(schema, self.time)
        weight = None
        if self.weight is not None:
            weight = narrowing.input_for("--weight", schema, self.weight)
            data = with_weights(data, weight)
        if group or time:
            data = narrowing.changed(data, partial(with_roles, schema, group, time))
        reasons = {weight.name: "it weighs the rows"} if weight else {}
        if group and self.group is not None:
            reasons[group.name] = "it groups the rows"
        data = narrowing.without_inputs(data, reasons)

        rows = data.first_part()
        copies = 0 if rows is None else unexplained_copies(rows)
        # Copies share their time and their subject, but may lie in different groups that are given.
        stay_together = data.in_memory and self.group is None
        if stay_together and copies >= _MANY_COPIES * data.summary.rows:
            data = narrowing.noting(
                data,
                f"The table has {counted(copies, 'copy', 'copies')} of other rows. A row and its "
                "copies were held out together.",
            )
        at_random = CopySplit if copies else Split
        if is_contingency_table(data):
            if cases := as_cases(data):
                data = cases
            elif self.group is None and self.time is None:
                data, at_random = narrowing.noting(data, _WHOLE_CELLS), CellSplit
        return data, Cast(self, group, time, weight, at_random, options, seed)


@dataclass(frozen=True)
class Cast:
    """The columns that play the `roles` in one table."""

    roles: Roles
    group: Column | None
    time: Column | None
    weight: Column | None
    at_random: type[Split]
    """How rows are held out where no column says how."""
    options: ReadOptions
    """For the test table."""
    seed: int

    def applied_to(self, learner: Learner, schema: Schema) -> Learner:
        """A subject may have an offset of its own, but has no place in a product of columns."""
        if self.group is None or learner.most_values is None:
            return learner
        others = frozenset(one.name for one in schema.inputs) - {self.group.name}
        return replace(learner, columns=others)

    def splits(self, data: Dataset, *, slow: bool) -> list[Split]:
        """First the one that models are compared on, then those that check the winner."""
        asked: list[Split] = []
        checks: list[Split] = []
        if self.group:
            name, groups = self.group.name, len(self.group.values)
            by_group = GroupSplit.by(name, groups, data, self.seed, slow=slow)
            if self.roles.group is None:
                checks.append(by_group)
            elif data.in_memory and _leaves_no_rows(by_group, data.sample(0)):
                raise ValueError(f"--group needs rows of two different groups in {quoted(name)}.")
            else:
                asked.append(by_group)
        if self.time:
            by_time = TimeSplit.by(self.time.name, data, self.seed)
            if self.roles.time is None:
                checks += [by_time] if by_time else []
            elif by_time is None:
                raise ValueError(f"--time needs two different times in {quoted(self.time.name)}.")
            else:
                asked.append(by_time)
        if checks and (rows := data.first_part()) is not None:
            checks = [split for split in checks if _is_fair_check(split, rows)]
        return [*(asked or [self._usual_split(data, slow=slow)]), *checks]

    def _usual_split(self, data: Dataset, *, slow: bool) -> Split:
        has_each_case_once = data.summary.rows == 2 ** len(data.schema.inputs)
        if data.schema.classes and has_each_case_once and is_truth_table(data.sample(self.seed)):
            return NoSplit(shares=1, folds=1, seed=self.seed, by_class=True)
        return self.at_random.of(data, self.seed, slow=slow)


def _leaves_no_rows(split: Split, rows: Rows) -> bool:
    return bool(split.held_out_sizes(rows).max() == len(rows))


def _is_fair_check(split: Split, rows: Rows) -> bool:
    """Not if nearly all rows have one date or one subject, such as a customer called "guest"."""
    sizes = split.held_out_sizes(rows)
    return bool(sizes.sum() >= FEWEST_TO_SCORE and sizes.max() <= _LARGEST_FOLD * len(rows))


def with_roles(schema: Schema, group: Column | None, time: Column | None, rows: Rows) -> Rows:
    if group:
        codes = rows.codes[:, schema.categories.index(group)]
        blank = group.values.index("") if "" in group.values else -1
        rows = replace(rows, group=np.where(codes == blank, -1, codes))
    if time:
        rows = replace(rows, time=rows.numbers[:, schema.numbers.index(time)].astype(float))
    return rows


def _group(schema: Schema, given: str | int) -> Column:
    column = narrowing.input_for("--group", schema, given)
    if sum(map(bool, column.values)) < 2:
        raise ValueError(f"--group needs two different values in {quoted(column.name)}.")
    return column


def _time(schema: Schema, given: str | int) -> Column:
    column = narrowing.input_for("--time", schema, given)
    if column not in schema.numbers:
        raise ValueError(
            f"--time takes a date or a number, and {quoted(column.name)} is read as {column.kind}."
        )
    return column


def _subject(data: Dataset) -> Column | None:
    """Of the columns that may name subjects, the one with the most values."""
    rows, subjects, keys = data.summary.rows, data.summary.subjects, data.summary.keys

    def has_subjects(column: Column) -> bool:
        # A key with a few values in very many rows, such as `status_id`, is only a category.
        fewest = _FEWEST_SUBJECTS if column.name in subjects else rows ** (1 / 3)
        return fewest <= sum(map(bool, column.values)) <= _MOSTLY_SINGLE * rows

    labels = [one for one in data.schema.categories if one.name in subjects | keys]
    if rows < _FEWEST_ROWS_FOR_A_CHECK or len(data.schema.inputs) < 2:
        return None
    return max(filter(has_subjects, labels), key=lambda column: len(column.values), default=None)


def _date(data: Dataset) -> Column | None:
    """The first date that may say when a row was recorded."""
    dates = [one for one in data.schema.numbers if one.kind is Kind.DATE]
    dates = [one for one in dates if not _NOT_WHEN_RECORDED.fullmatch(one.name)]
    return dates[0] if dates and data.summary.rows >= _FEWEST_ROWS_FOR_A_CHECK else None
