"""The column of weights: its checks, and the tables in which it counts cases."""

from dataclasses import replace
from functools import partial

import numpy as np

from rosenblatt.reading import Column, Dataset, Rows, Schema
from rosenblatt.tables import narrowing
from rosenblatt.tables.training.copies import input_keys, row_keys
from rosenblatt.wording import counted, listed, quoted

_MOST_CASES = 200_000  # With more, each row stands for several.
_MOST_ALONE = 0.5  # The share of the rows that no row of another class has the same inputs as.


def with_weights(data: Dataset, column: Column) -> Dataset:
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
    data = narrowing.changed(data, partial(weighted, schema, column))
    return narrowing.noting(_with_sizes(data, sizes), note)


def weighted(schema: Schema, column: Column, rows: Rows) -> Rows:
    weights = rows.numbers[:, schema.numbers.index(column)].astype(float)
    return replace(rows, weight=weights).where(weights > 0)


def is_contingency_table(data: Dataset) -> bool:
    """Whether it has one weighted row for each cell and class.

    To hold out a cell's survivors while training on its dead would teach the opposite of the truth.
    A table on disk has so many cells that no one of them shapes the model.
    """
    if not (data.schema.classes and data.in_memory):
        return False
    rows = data.sample(0)
    if rows.weight is None or len(np.unique(row_keys(rows))) < len(rows):
        return False
    _, classes_in_cell = np.unique(input_keys(rows), return_counts=True)
    alone = int(np.sum(classes_in_cell == 1))
    return len(classes_in_cell) > 1 and alone <= _MOST_ALONE * len(rows)


def as_cases(data: Dataset) -> Dataset | None:
    """A contingency table with a row for each case, or None if its weights are no counts."""
    rows = data.sample(0)
    if (counts := rows.weight) is None or (counts % 1).any():
        return None
    copies = np.ceil(counts * min(_MOST_CASES / counts.sum(), 1)).astype(int)
    cases = replace(rows, weight=counts / copies).take(np.repeat(np.arange(len(rows)), copies))
    data = _with_sizes(data.holding(cases), np.bincount(cases.target).tolist())
    return narrowing.noting(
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
