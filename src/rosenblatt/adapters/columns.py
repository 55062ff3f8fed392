"""A column by the name that a user gave, and a table without some of its columns or rows."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from rosenblatt.arrays import Floats, or_ones
from rosenblatt.reading import Column, Dataset, Heading, Recoding, Renumbering, Rows, Schema
from rosenblatt.wording import counted, listed, quoted

_FEWEST_ROWS = 3
_COMPLETE_ROWS_FOR_EACH_COLUMN = 20


def name_in(schema: Schema, given: str | int) -> str:
    """The name of a column that a user gave in any case, or by its number."""
    return schema.names[Heading(schema.names, len(schema.names)).find(given)]


def input_for(option: str, schema: Schema, given: str | int) -> Column:
    name = name_in(schema, given)
    if found := [column for column in schema.inputs if column.name == name]:
        return found[0]
    what = "is the target" if name == schema.target.name else "has another use, or is ignored"
    raise ValueError(f"{option} cannot take {quoted(name)}, which {what}.")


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


def complete_rows(rows: Rows) -> Rows:
    """Those that a formula is fitted to, since a filled-in number would break a law.

    They have every number of each column that is not empty, unless that leaves too few.
    """
    gaps = np.isnan(rows.numbers)
    is_complete = np.asarray(~(gaps & ~gaps.all(axis=0)).any(axis=1))
    plenty = _COMPLETE_ROWS_FOR_EACH_COLUMN * gaps.shape[1]
    enough = max(len(rows) / 2, min(0.75 * len(rows), plenty), 2)
    return rows.where(is_complete) if is_complete.sum() >= enough else rows


def bars_or_weights(rows: Rows) -> tuple[Floats | None, Floats | None]:
    """For a fit, which takes at most one of them.

    Where rows have both, a row of four times the average weight has a bar that is half as long.
    """
    if rows.weight is None or rows.sigma is None:
        return rows.sigma, rows.weight
    return rows.sigma / np.sqrt(rows.weight / rows.weight.mean()), None


def precisions(rows: Rows) -> Floats:
    """How much each row counts, by its weight and its error bar."""
    weight = or_ones(rows.weight, len(rows))
    return weight if rows.sigma is None else weight * (rows.sigma.min() / rows.sigma) ** 2
