"""The column to predict: classes or numbers."""

import numpy as np

from rosenblatt.tables.columns import Typist
from rosenblatt.tables.options import MAX_CLASSES, MISSING, MISSING_NUMBER, Kind
from rosenblatt.tables.sql import is_missing
from rosenblatt.tables.table import Table
from rosenblatt.tables.terms import Vocabulary
from rosenblatt.tables.wording import counted, quoted


def keep_rows_with_target(table: Table, j: int, *, classifies: bool) -> int:
    """Leave out the rows with no target, and return how many of them are wholly blank."""
    missing = is_missing(table.text(j), MISSING if classifies else MISSING_NUMBER)
    table.keep(f"NOT {missing}")
    if not table.n_rows:
        raise ValueError(
            f"The target {quoted(table.names[j])} is empty. Name another with --target."
        )
    if table.n_rows == table.n_read:
        return 0
    return table.one(f"SELECT count(*) FROM cells WHERE {table.blank}")[0]


def check_classes(typist: Typist, j: int, labels: Vocabulary, given: Kind | None) -> None:
    """Refuse a target that is not a set of classes."""
    name, counts = typist.table.names[j], np.array(labels.counts)
    n, rows = len(counts), counts.sum()
    if n < 2:
        raise ValueError(
            f"The target {quoted(name)} has only one class, {quoted(labels.terms[0])}. "
            "Name another column with --target."
        )
    has = f"The target {quoted(name)} has {counted(n, 'value')} in {counted(rows, 'row')}"
    if given is not Kind.CATEGORY and n > 2:
        typed = typist.decide(j, given, may_identify=False)
        mostly_single = n > rows / 2 and n > 3
        if typed.value:
            query = f"SELECT bool_and({typed.value} % 1 = 0) FROM used"
            # Many numbered classes are each well filled. A measurement has thin tails.
            even = counts.min() >= max(5, counts.mean() / 5)
            if mostly_single or (n > 12 and not (even and typist.table.one(query)[0])):
                raise ValueError(
                    f"{has}, so it looks like a measurement and not like classes. Name another "
                    "column with --target, fit a quadratic form with --model square or, if they "
                    f"are classes, give --kind {j + 1}=category."
                )
        elif mostly_single and n > 10:
            raise ValueError(f"{has}, too many to be classes. Name the target with --target.")
    if n > MAX_CLASSES:
        raise ValueError(f"{has}, above the limit of {MAX_CLASSES:,} classes.")
