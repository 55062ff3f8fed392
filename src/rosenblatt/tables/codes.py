"""Whole numbers that may only be codes, such as regions 1 to 8: fit both readings, and choose."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

import numpy as np

from rosenblatt.adapters.adapter import Fit
from rosenblatt.adapters.columns import noting
from rosenblatt.arrays import Floats
from rosenblatt.reading import Column, Dataset, Kind, Rows, Schema, possible_codes
from rosenblatt.report.facts import Standing
from rosenblatt.tables.comparison import Compare, Comparison
from rosenblatt.tables.held_out import Measure
from rosenblatt.tables.splits import Split
from rosenblatt.wording import listed, quoted


def in_the_better_reading(
    compare: Compare,
    compare_quickly: Compare,
    given: Collection[str],
    data: Dataset,
    split: Split,
    measure: Measure | None,
) -> Comparison:
    """Each reading has its winner. Categories take a tie, since a formula can imitate them."""
    usual = compare(data, split, measure)
    if not data.in_memory or not (codes := possible_codes(data.schema, data.sample(0), given)):
        return usual
    schema = replace(
        data.schema, inputs=tuple(_as_category(one, codes) for one in data.schema.inputs)
    )
    reread = partial(_reread, data.schema, schema, codes)
    note = (
        f"The whole numbers in {listed([*codes])} were read as categories, since their order does "
        f"not help. To keep them as numbers, give --kind {quoted(f'{next(iter(codes))}=number')}."
    )
    coded = noting(replace(data.holding(reread(data.sample(0))), schema=schema), note)
    other = compare_quickly(coded, split, usual.measure)

    def on_the_same_rows(fit: Fit) -> Fit:
        return replace(fit, recode=lambda rows: fit.recode(reread(rows)))

    rival = replace(other.winner, folds=tuple(map(on_the_same_rows, other.winner.folds)))
    standing = usual.between([usual.winner, rival], usual.split).standings[1]
    return other if standing in (Standing.CHOSEN, Standing.TIED) else usual


def _as_category(column: Column, codes: dict[str, Floats]) -> Column:
    if column.name not in codes:
        return column
    values = tuple(str(int(code)) for code in codes[column.name])
    return Column(column.name, Kind.CATEGORY, values=values, heading=column.heading)


def _reread(old: Schema, new: Schema, codes: dict[str, Floats], rows: Rows) -> Rows:
    names = [column.name for column in (*old.numbers, *old.categories)]
    cells = dict(zip(names, (*rows.numbers.T, *rows.codes.T), strict=True))
    cells |= {name: np.searchsorted(values, cells[name]) for name, values in codes.items()}
    kept = [j for j, column in enumerate(old.numbers) if column.name not in codes]
    places = np.column_stack([cells[column.name] for column in new.categories])
    return replace(rows, numbers=rows.numbers.take(kept, axis=1), codes=places.astype(np.int32))
