"""Take out of a table what is no feature, such as error bars and what no formula uses."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from rosenblatt.reading import Column, Dataset, Heading, Recoding, Renumbering, Rows, Schema
from rosenblatt.tables.error_bars import error_bars_of, is_named_as_error
from rosenblatt.wording import counted, listed, quoted

UNUSED = "the formula does not use it"
_FEWEST_ROWS = 3


def name_in(schema: Schema, given: str | int) -> str:
    """The name of a column that a user gave in any case, or by its number."""
    return schema.names[Heading(schema.names, len(schema.names)).find(given)]


def input_for(option: str, schema: Schema, given: str | int) -> Column:
    name = name_in(schema, given)
    if found := [column for column in schema.inputs if column.name == name]:
        return found[0]
    what = "is the target" if name == schema.target.name else "has another use, or is ignored"
    raise ValueError(f"{option} cannot take {quoted(name)}, which {what}.")


def with_sigma(data: Dataset, rows: Rows, column: Column) -> Dataset:
    """Move a column to the rows' `sigma`."""
    sigma = rows.numbers[:, data.schema.numbers.index(column)]
    if bad := int(np.count_nonzero(sigma <= 0)):
        raise ValueError(
            f"An error bar must be above 0, but {quoted(column.name)} is 0 or less in "
            f"{counted(bad, 'row')}. Empty those cells to leave their rows out."
        )
    data = only_complete(data.holding(replace(rows, sigma=sigma.copy())), [column.name])
    return without_inputs(data, {column.name: "it gives the target's error bars"})


def without_error_bars(data: Dataset, rows: Rows, kept: Collection[str]) -> Dataset:
    """Such a column follows the target, and is not known before it."""
    names = [name for name in error_bars_of(data.schema, rows) if name not in kept]
    if not names:
        return data
    if rows.sigma is None:
        data = noting(
            data,
            f"What looks like the target's error is no feature: {listed(names)}. To weigh the "
            f"rows by it, give --sigma {quoted(names[0])}. If it is an input, give "
            f"--kind {quoted(names[0] + '=number')}.",
        )
    return without_inputs(data, dict.fromkeys(names, "it looks like the target's error"))


def doubting_target(data: Dataset) -> Dataset:
    """For a target that was taken only because it is the last column."""
    name, others = data.schema.target.name, [column.name for column in data.schema.numbers]
    if data.schema.classes or len(others) < 2 or not is_named_as_error(name, others):
        return data
    return noting(
        data,
        f"The target is the last column, {quoted(name)}, which is named like an error bar. If it "
        f"is one, give --sigma {quoted(name)}.",
    )


def without_inputs(data: Dataset, reasons: Mapping[str, str]) -> Dataset:
    """Leave out these columns, each for its reason."""
    if not reasons:
        return data
    schema, summary = data.schema, data.summary

    def kept(columns: Sequence[Column]) -> dict[int, Renumbering]:
        return {
            j: Renumbering.keeping(np.ones(len(column.values), bool))
            for j, column in enumerate(columns)
            if column.name not in reasons
        }

    recode = Recoding(list(kept(schema.numbers)), kept(schema.categories), kept(schema.texts))
    gone = [(one.name, one.kind, reasons[one.name]) for one in schema.inputs if one.name in reasons]
    inputs = tuple(column for column in schema.inputs if column.name not in reasons)
    return replace(
        changed(data, recode),
        schema=replace(schema, inputs=inputs),
        summary=replace(summary, left_out=(*summary.left_out, *gone)),
    )


def changed(data: Dataset, change: Callable[[Rows], Rows]) -> Dataset:
    """Rows in memory are changed once, and others whenever they are loaded."""
    if data.in_memory:
        return data.holding(change(data.sample(0)))
    return replace(data, parts=data.loaders(change))


def only_complete(data: Dataset, names: Collection[str]) -> Dataset:
    """Leave out the rows that have a gap in one of these columns of numbers."""
    rows, numbers = data.sample(0), data.schema.numbers
    gaps = np.isnan(rows.numbers) & np.array([one.name in names for one in numbers], bool)
    if not (lost := int(gaps.any(axis=1).sum())):
        return data
    where = listed([numbers[j].name for j in np.flatnonzero(gaps.any(axis=0))])
    if len(rows) - lost < _FEWEST_ROWS:
        raise ValueError(f"A formula needs {_FEWEST_ROWS} rows with no gap in {where}.")
    data = replace(data, summary=replace(data.summary, rows=data.summary.rows - lost))
    data = data.holding(rows.where(~gaps.any(axis=1)))
    return noting(data, f"Left out {counted(lost, 'more row')}, with a gap in {where}.")


def noting(data: Dataset, note: str) -> Dataset:
    return replace(data, summary=replace(data.summary, notes=(*data.summary.notes, note)))
