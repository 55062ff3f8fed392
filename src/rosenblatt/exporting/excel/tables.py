"""The look-up tables of a workbook, one under another on a sheet of their own."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from xlsxwriter.utility import xl_range_abs

from rosenblatt.model.expression import Bins

_GAP = 3  # A table's title and headings, and an empty row after it.
_NAMES_OF_PARTS = {
    "weekday": dict(enumerate(["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"])),
    "month": dict(enumerate("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(), 1)),  # noqa: SIM905
    "hour": {hour: f"{hour} h" for hour in range(24)},
}


@dataclass(frozen=True)
class Table:
    sheet: str
    top: int
    """The row of its title, from 0. Then come the headings and the rows."""
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def cells(self, first: int, last: int | None = None, rows: int | None = None) -> str:
        """The address of one column or several, down to the last of the `rows`."""
        start = self.top + 2
        end = start + (rows or len(self.rows)) - 1
        return f"{self.sheet}!{xl_range_abs(start, first, end, last or first)}"


class TableSheet:
    def __init__(self, name: str) -> None:
        self.name, self.height = name, 0
        self.tables: list[Table] = []

    def add(self, title: str, headings: Sequence[str], rows: Sequence[Sequence[Any]]) -> Table:
        self.tables.append(Table(self.name, self.height, title, headings, rows))
        self.height += len(rows) + _GAP
        return self.tables[-1]


def bin_labels(bins: Bins, is_date: bool) -> list[str]:
    """What each place holds, for the reader. No formula depends on these."""
    if bins.part:
        names = _NAMES_OF_PARTS[bins.part]
        places = np.searchsorted(bins.edges, list(names))
        held = [np.array([*names.values()])[places == place] for place in range(len(bins) - 1)]
        return [*(", ".join(some) for some in held), "(missing)"]
    ends = [_date(edge) if is_date else f"{edge:.10g}" for edge in bins.edges]
    if not ends:
        return ["any number", "(missing)"]
    between = (f"over {low}, up to {high}" for low, high in pairwise(ends))
    return [f"up to {ends[0]}", *between, f"over {ends[-1]}", "(missing)"]


def _date(days: float) -> str:
    moment = np.datetime64(round(days * 86_400), "s")
    return str(moment).removesuffix("T00:00:00").replace("T", " ")
