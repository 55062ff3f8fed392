"""The columns that play a part other than an input's, whether the user named them or not."""

import re
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from rosenblatt.adapters.columns import changed, input_for, noting, without_inputs
from rosenblatt.adapters.error_bars import is_named_as_error
from rosenblatt.adapters.options import Options
from rosenblatt.model.expression import columns_of, parse
from rosenblatt.reading import Column, Dataset, Heading, Kind, Request, Rows, Schema, like_subjects
from rosenblatt.report.scores import FEWEST_TO_SCORE
from rosenblatt.tables.copies import input_keys, is_truth_table, originals, repeated, row_keys
from rosenblatt.tables.splits import (
    CopySplit,
    GroupSplit,
    NoSplit,
    Split,
    TimeSplit,
    in_a_fixed_order,
)
from rosenblatt.wording import counted, listed, quoted

_FEWEST_SUBJECTS = 3
# A fit to the few rows that a larger fold leaves is worse for that reason alone.
_LARGEST_FOLD = 0.75
_MANY_COPIES = 0.05  # As a share of the rows. Fewer are not worth a note.
_WHOLE_CELLS = (
    "The table has a row for each cell and class, but its weights are no counts. So whole cells "
    "were held out, which are harder to predict than new cases in the same cells."
)
_NOT_WHEN_RECORDED = re.compile(r"(?i).*(?:birth|born|dob).*")
_NAME = re.compile(r"`[^`]*`|[^\W\d]\w*")
_MOST_CASES = 200_000  # With more, each row stands for several.


@dataclass(frozen=True)
class Scoring:
    """The parameters of `TableModel` that say how a model is scored, and how rows count."""

    group: str | int | None = None
    time: str | int | None = None
    weight: str | int | None = None
    test: Any = None


def with_roles(request: Request, options: Options, scoring: Scoring) -> Request:
    """Groups are a category even if they are numbered, and an equation names its target."""
    if request.target is not None and request.target in (options.by, options.sigma):
        raise ValueError(f"{request.target!r} is the target, so --by or --sigma cannot take it.")
    if len(targets := options.left_sides) > 1:
        raise ValueError(f"The formulas have different targets: {listed(sorted(targets))}.")
    kinds: dict[Any, str] = dict(request.kinds or {})
    kinds |= dict.fromkeys((options.by, scoring.group), Kind.CATEGORY)
    kinds |= dict.fromkeys((options.sigma, scoring.weight), Kind.NUMBER)
    kinds.pop(None, None)
    target = targets.pop() if targets and request.target is None else request.target
    is_open = options.fixes_shape or options.sigma is not None
    choose = partial(_target_among, options) if is_open else None
    return replace(request, target=target, kinds=kinds, choose_target=choose)


def _target_among(options: Options, heading: Heading, numbers: list[int]) -> int:
    """Of the columns of numbers that have no other part to play: the last, or the only one."""
    names = heading.names
    words = (word for text in options.right_sides for word in _NAME.findall(text))
    mentioned = {name for word in set(words) for name in columns_of(parse(word))}
    taken = {heading.find(one) for one in (options.by, options.sigma) if one is not None}
    free = [j for j in numbers if j not in taken and names[j] not in mentioned]
    free = [j for j in free if not is_named_as_error(names[j], [names[i] for i in free])]
    last = max(set(range(len(names))) - taken, default=None)
    if len(free) == 1 or last in free:
        return free[-1]
    choices = f", such as {listed([names[j] for j in free])}" if free else ""
    raise ValueError(f"Name the column to predict with --target{choices}.")


@dataclass(frozen=True)
class Roles:
    """The columns that split and weigh the rows of one table."""

    asked: Scoring
    group: Column | None
    time: Column | None
    weight: Column | None
    seed: int

    @classmethod
    def of(cls, data: Dataset, asked: Scoring, seed: int, *, guess: bool) -> tuple[Dataset, Self]:
        """Give the rows their `group`, `time` and `weight`. It may `guess` the first two."""
        schema = data.schema
        group, time = (_subject(data), _date(data)) if guess else (None, None)
        group = group if asked.group is None else _group(schema, asked.group)
        if guess and group is None:
            data = _with_hint_of_subjects(data)
        time = time if asked.time is None else _time(schema, asked.time)
        weight = None
        if asked.weight is not None:
            weight = input_for("--weight", schema, asked.weight)
            data = _with_weights(data, weight)
        if group or time:
            data = changed(data, partial(_with_group_and_time, schema, group, time))
        reasons = {weight.name: "it weighs the rows"} if weight else {}
        if group and asked.group is not None:
            reasons[group.name] = "it groups the rows"
        data = in_a_fixed_order(without_inputs(data, reasons))

        return _with_copies(data, asked), cls(asked, group, time, weight, seed)

    def splits(self, data: Dataset) -> list[Split]:
        """First the one that models are compared on, then those that check the winner."""
        asked: list[Split] = []
        checks: list[Split] = []
        if self.group:
            name, groups = self.group.name, len(self.group.values)
            by_group = GroupSplit.by(name, groups, data, self.seed)
            if self.asked.group is None:
                checks.append(by_group)
            elif data.in_memory and _leaves_no_rows(by_group, data.sample(0)):
                raise ValueError(f"--group needs rows of two different groups in {quoted(name)}.")
            else:
                asked.append(by_group)
        if self.time:
            by_time = TimeSplit.by(self.time.name, data, self.seed)
            if self.asked.time is None:
                checks += [by_time] if by_time else []
            elif by_time is None:
                raise ValueError(f"--time needs two different times in {quoted(self.time.name)}.")
            else:
                asked.append(by_time)
        if checks and (rows := data.first_part()) is not None:
            checks = [split for split in checks if _is_fair_check(split, rows)]
        return [*(asked or [self._usual_split(data)]), *checks]

    def _usual_split(self, data: Dataset) -> Split:
        rows = data.first_part()
        if rows is not None and data.in_memory and data.schema.classes and is_truth_table(rows):
            return NoSplit(shares=1, folds=1, seed=self.seed, by_class=True)
        has_copies = rows is not None and rows.copies is not None
        return (CopySplit if has_copies else Split).of(data, self.seed)


def _with_copies(data: Dataset, asked: Scoring) -> Dataset:
    """Mark the rows that stay together where rows are held out at random."""
    is_at_random = asked.group is None and asked.time is None
    if _is_contingency_table(data):
        if cases := _as_cases(data):
            return cases
        data = changed(data, lambda rows: replace(rows, copies=input_keys(rows)))
        return noting(data, _WHOLE_CELLS) if is_at_random else data
    if not is_at_random or (rows := data.first_part()) is None:
        return data
    first = originals(rows)
    if not (copies := int(np.sum(first != np.arange(len(rows))))):
        return data
    if not data.in_memory:  # Each part is dealt alone, which keeps only exact copies together.
        return changed(data, lambda rows: replace(rows, copies=row_keys(rows)))
    data = data.holding(replace(rows, copies=first))
    if copies < _MANY_COPIES * len(rows):
        return data
    return noting(
        data,
        f"In case they are copies, rows that agree in all or nearly all cells were held out "
        f"together. That joins {counted(copies, 'row')} to others.",
    )


def _leaves_no_rows(split: Split, rows: Rows) -> bool:
    return bool(split.held_out_sizes(rows).max() == len(rows))


def _is_fair_check(split: Split, rows: Rows) -> bool:
    """Not if nearly all rows have one date or one subject, such as a customer called "guest"."""
    sizes = split.held_out_sizes(rows)
    return bool(sizes.sum() >= FEWEST_TO_SCORE and sizes.max() <= _LARGEST_FOLD * len(rows))


def _with_group_and_time(
    schema: Schema, group: Column | None, time: Column | None, rows: Rows
) -> Rows:
    if group:
        codes = rows.codes[:, schema.categories.index(group)]
        blank = group.values.index("") if "" in group.values else -1
        rows = replace(rows, group=np.where(codes == blank, -1, codes))
    if time:
        rows = replace(rows, time=rows.numbers[:, schema.numbers.index(time)].astype(float))
    return rows


def _group(schema: Schema, given: str | int) -> Column:
    column = input_for("--group", schema, given)
    if sum(map(bool, column.values)) < 2:
        raise ValueError(f"--group needs two different values in {quoted(column.name)}.")
    return column


def _time(schema: Schema, given: str | int) -> Column:
    column = input_for("--time", schema, given)
    if column not in schema.numbers:
        raise ValueError(
            f"--time takes a date or a number, and {quoted(column.name)} is read as {column.kind}."
        )
    return column


def _subject(data: Dataset) -> Column | None:
    """Of the columns that may name subjects, the one with the most values."""
    sizes = {one: sum(map(bool, one.values)) for one in data.schema.categories}
    found = [one for one in sizes if one.name in data.summary.subjects]
    found = [one for one in found if _FEWEST_SUBJECTS <= sizes[one] < data.summary.rows]
    return max(found, key=sizes.__getitem__) if found and len(data.schema.inputs) > 1 else None


def _with_hint_of_subjects(data: Dataset) -> Dataset:
    """Only the user knows whether the next rows will be of other countries, or of other years."""
    if not data.in_memory or not (names := like_subjects(data.schema, data.sample(0))):
        return data
    name = quoted(names[0])
    return noting(
        data,
        f"Each {name} has a series of rows, and the score is for more rows of the same ones. For "
        f"new ones, give --group {name}.",
    )


def _date(data: Dataset) -> Column | None:
    """The first date that may say when a row was recorded."""
    dates = [one for one in data.schema.numbers if one.kind is Kind.DATE]
    return next((one for one in dates if not _NOT_WHEN_RECORDED.fullmatch(one.name)), None)


def _with_weights(data: Dataset, column: Column) -> Dataset:
    """Give the rows their `weight`, and leave out those where it is 0."""
    schema, name = data.schema, quoted(column.name)
    in_each_part = list(data.map(partial(_count_weighted, schema, column)))
    bad, *sizes = np.sum(in_each_part, axis=0).tolist()
    if bad:
        raise ValueError(
            f"A weight must be 0 or more, but {name} is negative or missing in "
            f"{counted(bad, 'row')}."
        )
    if sum(sizes) < 2:
        raise ValueError(f"--weight needs rows where {name} is above 0.")
    if lost := [str(label) for label, size in zip(schema.classes, sizes, strict=False) if not size]:
        raise ValueError(f"{name} is 0 in every row of the class {listed(lost)}. Drop those rows.")
    note = f"Each row counts by its {name}, in the fit and in the scores."
    if schema.classes:
        note += " The confusion table counts rows."
    if weightless := data.summary.rows - sum(sizes):
        note += f" Left out {counted(weightless, 'more row')}, where it is 0."
    data = changed(data, partial(weighted, schema, column))
    return noting(_with_sizes(data, sizes), note)


def weighted(schema: Schema, column: Column, rows: Rows) -> Rows:
    weights = rows.numbers[:, schema.numbers.index(column)].astype(float)
    return replace(rows, weight=weights).where(weights > 0)


def _is_contingency_table(data: Dataset) -> bool:
    """Whether it has one weighted row for each cell and class.

    To hold out a cell's survivors while training on its dead would teach the opposite of the truth.
    A table on disk has so many cells that no one of them shapes the model.
    """
    if not (data.schema.classes and data.in_memory):
        return False
    rows = data.sample(0)
    if rows.weight is None or repeated(row_keys(rows)).any():
        return False
    cells = input_keys(rows)
    return bool(np.ptp(cells) and repeated(cells).mean() >= 1 / 2)


def _as_cases(data: Dataset) -> Dataset | None:
    """A contingency table with a row for each case, or None if its weights are no counts."""
    rows = data.sample(0)
    if (counts := rows.weight) is None or (counts % 1).any():
        return None
    copies = np.ceil(counts * min(_MOST_CASES / counts.sum(), 1)).astype(int)
    cases = replace(rows, weight=counts / copies).take(np.repeat(np.arange(len(rows)), copies))
    data = _with_sizes(data.holding(cases), np.bincount(cases.target).tolist())
    return noting(
        data,
        f"The weights of the table's {counted(len(rows), 'row')} are taken for counts of cases. So "
        f"it was read as {counted(len(cases), 'row')} before any were held out.",
    )


def _with_sizes(data: Dataset, sizes: list[int]) -> Dataset:
    class_sizes = tuple(sizes) if data.schema.classes else ()
    return replace(data, summary=replace(data.summary, rows=sum(sizes), class_sizes=class_sizes))


def _count_weighted(schema: Schema, column: Column, rows: Rows) -> list[int]:
    """The rows with no valid weight, and then those with one above 0: in all, or in each class."""
    weights = rows.numbers[:, schema.numbers.index(column)]
    sizes = [int(np.sum(weights > 0))]
    if schema.classes:
        sizes = np.bincount(rows.target[weights > 0], minlength=len(schema.classes)).tolist()
    return [int(np.sum(~(weights >= 0))), *sizes]
