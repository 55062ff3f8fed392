"""Where the table starts in a text file, and whether its first row holds names."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rosenblatt.reading.options import MISSING_NUMBER, ReadOptions
from rosenblatt.wording import counted

# Loose on purpose: a number or a date in any style, as against a name.
_VALUE = re.compile(r"[-+−($€£\s]*[.,]?\d[-+\d\s.,:/'’]*([eET][-+\d:.]+Z?)?[%)$€£\s]*")


@dataclass(frozen=True)
class Record:
    """A row at the top of a file, and the lines that it starts and ends on."""

    line: int
    last_line: int
    cells: tuple[str, ...]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def reach(self) -> int:
        """Its width without the empty cells at its end."""
        return next((n for n in range(len(self.cells), 0, -1) if self.cells[n - 1]), 0)


@dataclass(frozen=True)
class Layout:
    """`notes` lines stand above the table, and `skip` above its first row of data."""

    header: tuple[str, ...] | None
    width: int
    notes: int
    skip: int


def is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell))


def numbered(width: int) -> tuple[str, ...]:
    """Name the columns of a table that has no header."""
    return tuple(f"column {j + 1}" for j in range(width))


def find_layout(records: Sequence[Record], options: ReadOptions, known: Sequence[str]) -> Layout:
    """Lay out a file from its first records. `known` are the names that a model was fitted on."""
    records = [record for record in records if record.filled]
    if not records:
        raise ValueError("The table is empty.")
    usual = Counter(len(record.cells) for record in reversed(records)).most_common(1)[0][0]
    reach = max(record.reach for record in records if len(record.cells) == usual)
    names = {name.casefold() for name in known}
    named = [i for i, r in enumerate(records) if _holds_names(r, names)]
    if options.skip is not None:
        start = 0
    elif named and options.header is not False:
        start = named[0]
    else:
        start = _first_full(records, usual, reach)
    top, body = records[start], [r.cells for r in records[start + 1 :] if len(r.cells) >= reach]

    header = options.header
    if header is None:
        expected = tuple(known) != numbered(len(known)) or not known
        header = start in named or _is_header(top, body, expected)
    if start and not header and options.header is False and len(records[0].cells) >= reach:
        start, top = 0, records[0]
    for record in records[:start]:
        # Above a header anything is a note. Above data it could be a row, or a short header.
        if not header and (record.filled > 1 or is_value(max(record.cells))):
            if len(record.cells) >= reach:
                top = record
                break
            raise ValueError(
                f"Line {record.line} has {counted(len(record.cells), 'cell')} where the rows "
                f"below have {reach}. Mend it, or pass over it with --skip {record.last_line}."
            )
    if not header:
        width = max(reach, min(usual, len(known)))
        return Layout(None, width, top.line - 1, top.line - 1)
    width = max(top.reach, min(reach, len(top.cells)))
    return Layout(top.cells[:width], width, top.line - 1, top.last_line)


def _holds_names(record: Record, names: set[str]) -> bool:
    """Say whether a row has at least half of these names."""
    found = names.intersection(map(str.casefold, record.cells))
    return 2 * sum(not is_value(name) for name in found) >= len(names) > 0


def _first_full(records: Sequence[Record], usual: int, reach: int) -> int:
    """Find the table's first row, below titles and notes that may be padded to its width."""
    fitting = [i for i, r in enumerate(records) if len(r.cells) >= reach and r.reach <= usual]
    for i in fitting:
        if 2 * records[i].filled > reach:
            body = [records[k].cells for k in fitting if k > i]
            if _names_over_values(records[i].cells, body):
                return i
            break
    # With no clear header below them, thin rows may be data. Only a lone text is a title.
    titles = (i for i in fitting if records[i].reach == 1 < reach)
    skipped = {i for i in titles if not is_value(records[i].cells[0])}
    return next((i for i in fitting if i not in skipped), fitting[0])


def _columns(top: Sequence[str], body: Sequence[Sequence[str]]) -> list[tuple[str, list[str]]]:
    """Pair each filled cell of the top row with the filled cells below it."""
    rows = [row for row in body if row != top][: max(20, 20_000 // len(top))]
    return [
        (cell, [value for value in below if value.lower() not in MISSING_NUMBER])
        for cell, *below in zip(top, *rows, strict=False)
        if cell.lower() not in MISSING_NUMBER
    ]


def _names_over_values(top: Sequence[str], body: Sequence[Sequence[str]]) -> int:
    """Count the columns that have a name above cells that are mostly numbers or dates."""
    samples = ((cell, below[:: len(below) // 40 + 1]) for cell, below in _columns(top, body))
    return sum(
        not is_value(cell) and 2 * sum(map(is_value, some)) > len(some) for cell, some in samples
    )


def _is_header(top: Record, body: Sequence[Sequence[str]], expected: bool) -> bool:
    """Compare the top row with the rest. A header is `expected` unless the model had none."""
    columns = _columns(top.cells, body)
    names = _names_over_values(top.cells, body)
    values = [cell for cell, _ in columns if is_value(cell)]
    words = [(cell, below) for cell, below in columns if not is_value(cell)]
    repeated = sum(cell in below for cell, below in words)
    # Years, wavelengths or the positions that pandas writes can be names too.
    whole = [int(cell) for cell in values if cell.isdecimal() and len(cell) < 10]
    rising = len(whole) == len(values) > 1 and whole == sorted(set(whole))
    positions = rising and len(whole) > 2 and whole == list(range(len(whole)))
    unique = any(cell not in below and 4 * len(set(below)) < len(below) for cell, below in words)
    if names:
        if names >= len(values) + repeated or (rising and not repeated):
            return True
        if repeated:
            return False
    elif repeated:
        return False
    elif not values:
        return expected
    elif not expected or not (positions or (rising and unique)):
        return False
    elif positions and (unique or any("." in value for _, below in columns for value in below)):
        return True
    raise ValueError(
        f"Line {top.line} could be the columns' names or a row of data. "
        "Say which with --header or --no-header."
    )
