"""A model's answers for a table: in memory, as CSV or as Parquet."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rosenblatt.wording import listed

_PLAIN_SIGNED = re.compile(r"[-+]+|[-+][$€£]?[\d.,]+([eE][-+]?\d+)?%?")


@dataclass(frozen=True)
class Predictions:
    """One answer for each row. `score` is over the `scored` rows whose target the table holds."""

    values: NDArray[Any]
    classes: NDArray[Any]
    probabilities: NDArray[np.float64] | None
    score: float | None
    scored: int


@dataclass(frozen=True)
class Answers:
    """The answers for some rows. `kept` has the input columns to write beside them, as text."""

    values: NDArray[Any]
    classes: NDArray[Any]
    probabilities: NDArray[np.float64] | None
    kept: dict[str, list[str | None]]
    interval: tuple[NDArray[np.float64], NDArray[np.float64]] | None = None
    reasons: NDArray[Any] | None = None
    """Text, shaped (rows, reasons)."""

    def columns(self) -> dict[str, NDArray[Any]]:
        """Name the column `prediction`, and any probabilities in a column for each class."""
        columns = {"prediction": self.values}
        if self.probabilities is not None:
            names = (f"probability_{label}" for label in self.classes)
            columns.update(zip(names, self.probabilities.T, strict=True))
        if self.interval is not None:
            columns["low"], columns["high"] = self.interval
        if self.reasons is not None:
            columns.update((f"reason_{i}", texts) for i, texts in enumerate(self.reasons.T, 1))
        if twice := [name for name in self.kept if name in columns]:
            raise ValueError(f"{listed(twice)} cannot be kept, since the answers have that name.")
        return columns


def writer_for(path: Path) -> Callable[[Path, Iterator[Answers]], None]:
    """Choose a format by a file's name. One that promises another format is refused."""
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods", ".json", ".gz", ".zip", ".tsv"):
        raise ValueError(f"Answers are written as .csv or .parquet, not as {suffix}.")
    return _write_parquet if suffix in (".parquet", ".pq") else _write_csv


def _write_csv(path: Path, answers: Iterator[Answers]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        for i, some in enumerate(answers):
            own = some.columns()
            if not i:
                writer.writerow(map(_as_text, [*some.kept, *own]))
            kept = (map(_as_text, cells) for cells in some.kept.values())
            cells = (
                map(_as_text, column.tolist()) if column.dtype.kind in "UO" else column.tolist()
                for column in own.values()
            )
            writer.writerows(zip(*kept, *cells, strict=True))


def _write_parquet(path: Path, answers: Iterator[Answers]) -> None:
    import pyarrow as pa  # Slow to import.
    from pyarrow.parquet import ParquetWriter

    def as_table(some: Answers) -> pa.Table:
        kept = {name: pa.array(cells, pa.string()) for name, cells in some.kept.items()}
        return pa.table(kept | some.columns())

    tables = map(as_table, answers)
    first = next(tables)
    with path.open("wb") as file, ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


@lru_cache(4096)
def _as_text(cell: str | None) -> str | None:
    """Keep a spreadsheet from running a cell as a formula."""
    bare = (cell or "").strip()
    runs = bare.startswith(("=", "+", "-", "@")) and not _PLAIN_SIGNED.fullmatch(bare)
    return f"'{cell}" if runs else cell
