"""Read a new table as a fitted model expects it, and hold the answers."""

import csv
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.tables.columns import Column, Typed, Typist
from rosenblatt.tables.encoding import Batch, Encoder, read_batches
from rosenblatt.tables.examples import read_labels, read_numbers
from rosenblatt.tables.layout import numbered
from rosenblatt.tables.measures import score
from rosenblatt.tables.options import Kind
from rosenblatt.tables.table import Table
from rosenblatt.tables.terms import Terms
from rosenblatt.tables.wording import counted, listed, quoted

_PLAIN_SIGNED = re.compile(r"[-+]+|[-+][\d.,]+([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Predictions:
    """One answer for each row. `score` is over the `scored` rows whose target the table holds."""

    values: NDArray[Any]
    classes: NDArray[Any]
    probabilities: NDArray[np.float64] | None
    score: float | None
    scored: int

    def write_csv(self, file: IO[str]) -> None:
        """Write the column `prediction`, and any probabilities in a column for each class."""
        header, answers = ["prediction"], self.values.tolist()
        if self.values.dtype.kind == "U":
            safe = {label: _as_text(label) for label in self.classes.tolist()}
            answers = list(map(safe.__getitem__, answers))
        columns = [answers]
        if self.probabilities is not None:
            header += [f"probability_{label}" for label in self.classes]
            columns += self.probabilities.T.tolist()
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(zip(*columns, strict=True))


def _as_text(label: str) -> str:
    """Keep a spreadsheet from running a label as a formula."""
    runs = label.startswith(("=", "+", "-", "@")) and not _PLAIN_SIGNED.fullmatch(label)
    return "'" + label if runs else label


def locate(table: Table, names: Sequence[str], target: str) -> dict[str, int]:
    """Find a model's columns in a table: by name or, where neither has names, by position."""
    if table.has_header:
        return {name: j for name in names if (j := table.matching(name)) is not None}
    if tuple(names) != numbered(len(names)):
        raise ValueError(
            f"The table has no header with the model's columns, {listed(names)}. "
            "Add one or, if it has one, give --header."
        )
    if len(table.names) not in (len(names), len(names) - 1):
        raise ValueError(
            f"The table has {counted(len(table.names), 'column')} and no header. The model needs "
            f"{len(names) - 1}, or {len(names)} with the target."
        )
    present = [name for name in names if name != target or len(table.names) == len(names)]
    return {name: j for j, name in enumerate(present)}


def read_features(table: Table, encoder: Encoder, places: dict[str, int]) -> Iterator[Batch]:
    """Deliver every row, and warn of values that the model has no weight for."""
    needed = (*encoder.numbers, *encoder.categories)
    if absent := [column.name for column in needed if column.name not in places]:
        raise ValueError(f"The table lacks columns that the model needs: {listed(absent, 10)}.")
    # Spreadsheets leave empty rows below a table. One inside it keeps its place in the answers.
    last, blank = table.one(
        f"SELECT max(rowid) FILTER (NOT blank), count(*) FILTER (blank) "
        f"FROM (SELECT rowid, {table.blank} AS blank FROM cells)"
    )
    if last is None:
        raise ValueError("The table has no rows.")
    table.keep(f"rowid <= {last}")
    if inside := blank - (table.n_read - table.n_rows):
        _warn(f"The table has {counted(inside, 'row')} of empty cells, predicted as all missing.")
    typist = Typist(table, (places[column.name] for column in encoder.numbers))
    numbers = [typist.read_as(places[column.name], column) for column in encoder.numbers]
    terms = []
    for column, known in zip(encoder.categories, encoder.terms, strict=True):
        found = Terms(table, Typed(column, places[column.name]))
        terms.append((found, known))
        new = [i for i in np.flatnonzero(found.positions(known) < 0) if found.spellings[i]]
        if new and column.kind is Kind.CATEGORY:
            _warn(
                f"In {counted(found.counts[new].sum(), 'row')}, {quoted(column.name)} has a value "
                f"that was unseen or rare in training, so it counts for nothing: "
                f"{listed([found.spellings[i] for i in new], 3)}."
            )
    return read_batches(typist, numbers, terms)


def warn_where_undefined(predicted: NDArray[Any]) -> None:
    if len(rows := np.flatnonzero(~np.isfinite(predicted))):
        message = (
            f"The formula is undefined on {len(rows):,} of {counted(len(predicted), 'row')}, first "
            f"on row {rows[0] + 1:,}. Their answers are inf or nan, and no score counts them."
        )
        warnings.warn(message, RuntimeWarning, stacklevel=3)


def score_against(
    table: Table, j: int, target: Column, classes: NDArray[Any], predicted: NDArray[Any]
) -> tuple[float | None, int]:
    """Score the rows that have a target and an answer, unless its labels are not the model's."""
    if not len(classes):
        typist = Typist(table, [j])
        truth: NDArray[Any] = read_numbers(typist, typist.read_as(j, target))
        given = ~np.isnan(truth) & np.isfinite(predicted)
    else:
        column = Terms(table, Typed(target, j))
        truth = read_labels(column, classes)
        codes = column.codes_in_order()
        given = np.array([bool(spelling) for spelling in column.spellings])[codes]
        if (new := given & (truth < 0)).any():
            labels = listed([column.spellings[i] for i in np.unique(codes[new])])
            if 5 * new.sum() > given.sum():
                _warn(
                    f"The labels differ, so there is no score: the table has {labels}, where the "
                    f"model knows {listed(classes.tolist())}."
                )
                return None, 0
            _warn(f"New labels count as mistakes, in {counted(new.sum(), 'row')}: {labels}.")
    if not given.any():
        return None, 0
    return score(truth[given], predicted[given], classifies=bool(len(classes))), int(given.sum())


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=4)
