"""Rows of totals, which a spreadsheet leaves below a table or below each group of its rows.

A label such as "Total" only raises the question, since it may be a product or a class. The row's
numbers settle it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import duckdb
import numpy as np
from numpy.typing import NDArray

from rosenblatt.arrays import Floats
from rosenblatt.reading.options import LARGEST
from rosenblatt.reading.sources.layout import is_value
from rosenblatt.reading.sources.sql import literal

LABEL_COLUMNS = 3
MOST_PLACES_SHOWN = 5
_WORD = r"(sub-?)?(total[es]?|totaal)|sum|\w*summe|gesamt\w*"
_TOTAL = rf"(?i)^\W*({_WORD})\b|\b({_WORD})\W*(\(.*\))?$|[合小][計计]"
_AVERAGE = r"(?i)^\W*(overall )?(average|avg|mean|median)\W*$"
_DECIMAL_COMMA = re.compile(r",(\d\d?|\d{4,})\D*$")
_LONGEST_LABEL = 60
_FOOT_ROWS = 6
_MOST_COLUMNS = 8
_MOST_GROUPS = 200  # That a subtotal of subtotals may cover.
_MOST_MISSES = 5
_ROUNDING = 1e-3  # An export rounds the rows and their total separately.


@dataclass(frozen=True)
class Span:
    """One file's `rows` in the table `cells`. `texts` are the columns that may hold a label."""

    db: duckdb.DuckDBPyConnection
    rows: range
    texts: Sequence[int]
    decimal: str | None
    starts_file: bool
    ends_file: bool

    def cells(self, rows: Sequence[int]) -> dict[int, list[str]]:
        """Fetch those of some rows that hold a number."""
        if not rows:
            return {}
        where = f"rowid >= {rows[0]} AND rowid IN ({', '.join(map(str, rows))})"
        found = self.db.execute(f"SELECT rowid, * FROM cells WHERE {where}").fetchall()
        texts = {row: [str(cell).strip() for cell in cells] for row, *cells in found}
        return {row: cells for row, cells in texts.items() if any(map(is_value, cells))}

    def numbers(self, sample: Sequence[list[str]], rows: range) -> Floats:
        """Read the last few columns in which the sample has numbers, with NaN for other cells."""
        shown = [(j, cell) for cells in sample for j, cell in enumerate(cells) if is_value(cell)]
        mark = self.decimal or ("," if any(_DECIMAL_COMMA.search(c) for _, c in shown) else ".")
        bare = f"replace(regexp_replace({{0}}::VARCHAR, '[^-0-9eE{mark}]', '', 'g'), ',', '.')"
        value = f"if(typeof({{0}}) = 'VARCHAR', try_cast({bare} AS DOUBLE), {{0}}::DOUBLE) AS {{0}}"
        values = (value.format(f"c{j}") for j in sorted(dict(shown))[-_MOST_COLUMNS:])
        where = f"rowid >= {rows.start} AND rowid < {rows.stop}"
        found = self.db.execute(f"SELECT {', '.join(values)} FROM cells WHERE {where}").fetchnumpy()
        X = np.column_stack([np.ma.filled(column, np.nan) for column in found.values()])
        return np.where(np.abs(X) <= LARGEST, X, np.nan)


def labelled_rows(
    db: duckdb.DuckDBPyConnection, texts: Sequence[int], label: str = _TOTAL
) -> list[int]:
    """Find the rows of `cells` with a label, such as "North total", in one of these columns."""
    if not texts:
        return []
    shorts = [f"if(strlen(c{j}) <= {_LONGEST_LABEL}, c{j}, NULL)" for j in texts]
    # Most tables have none, which one search through the joined cells shows much sooner.
    joined = ", ".join(f"string_agg({short}, chr(10))" for short in shorts)
    anywhere = f"regexp_matches(concat_ws(chr(10), '', {joined}), {literal('(?m)' + label)})"
    if not db.execute(f"SELECT {anywhere} FROM cells").fetchall()[0][0]:
        return []
    where = " OR ".join(f"regexp_matches({short}, {literal(label)})" for short in shorts)
    return [row for (row,) in db.execute(f"SELECT rowid FROM cells WHERE {where}").fetchall()]


def find_totals(span: Span, labelled: Sequence[int]) -> tuple[list[int], list[int]]:
    """Return the rows that are totals, and those that look like totals but do not add up."""
    foot = span.cells(span.rows[-_FOOT_ROWS:] if span.ends_file else ())
    averages = _averages(span, foot)
    unlabelled = _last_if_large(span, foot, {*labelled, *averages})
    sample = [*span.cells(labelled[:10]).values(), *foot.values()]
    if not (sample and (labelled or averages or unlabelled)):
        return [], []

    X, start = span.numbers(sample, span.rows), span.rows.start
    numeric = np.count_nonzero(~np.isnan(X), axis=1)
    sums, means, last = (
        [row - start for row in rows if numeric[row - start]]
        for rows in (labelled, averages, unlabelled)
    )
    largest = _largest(np.delete(X, sums + means + last, axis=0))
    data = X.copy()
    data[means + last] = np.nan
    found = _subtotals(data, sums, largest, starts_file=span.starts_file)
    doubtful = sorted({*sums} - {*found})
    if not (np.abs(X[doubtful]) >= largest).any():  # Some true sum would reach every other row.
        doubtful = []
    data[found] = np.nan

    for i in means:
        middles = (f(np.ma.masked_invalid(data), axis=0) for f in (np.ma.mean, np.ma.median))
        agrees = any(_enough(X[i], _equal(X[i], np.ma.filled(m, np.nan))) for m in middles)
        (found if agrees else doubtful).append(i)
    for i in last:
        large = np.abs(X[i]) > 2 * largest
        equal = large & _equal(X[i], np.nansum(data, axis=0))
        # A row that starts with a number is like any other, so all its numbers must be sums.
        needed = np.count_nonzero(np.abs(X[i]) > 0) if is_value(foot[start + i][0]) else 2
        if equal.sum() >= max(needed, 2):
            found.append(i)
        elif not span.starts_file and (np.abs(X[i]) > 10 * largest).sum() >= 2:
            doubtful.append(i)
    return sorted(start + i for i in found), sorted(start + i for i in doubtful)


def some_places(places: list[str]) -> str:
    """Say where rows stand, for a message."""
    return "; ".join(places[:MOST_PLACES_SHOWN]) + "; …" * (len(places) > MOST_PLACES_SHOWN)


def _subtotals(X: Floats, labelled: list[int], largest: Floats, *, starts_file: bool) -> list[int]:
    """Pick the labelled rows that hold the sums of the rows since an earlier one, or since the top.

    One may do so by chance, so none is picked unless most do, and one is above all other rows.
    """
    # Above labelled row k, the unlabelled rows add up to plain[k], and the rejected to `missed`.
    rows = np.nan_to_num(X)
    own_rows, rows[labelled] = rows[labelled], 0
    plain, missed = rows.cumsum(axis=0)[labelled], np.zeros(rows.shape[1])
    starts, found, convincing = [missed], list[int](), False
    for k, i in enumerate(labelled):
        if k > 2 * len(found) + _MOST_MISSES:
            return []
        own, large = X[i], np.abs(X[i]) > 2 * largest
        groups = np.vstack([plain[k], plain[k] + missed - [starts[0], *starts[-_MOST_GROUPS:]]])
        equal = _equal(own, groups)
        adds_up = equal[_enough(own, equal) | (equal & large).any(axis=1)]
        # Rows in an earlier chunk cannot be added up, so there the total's size has to show it.
        towers = not starts_file and _enough(own, large)
        cut_off = not (starts_file or k) and _enough(own, np.abs(own) >= np.abs(plain[k]))
        if len(adds_up) or towers or cut_off:
            found.append(i)
            convincing |= bool(towers or (adds_up & (np.abs(own) > largest)).any())
        else:
            missed = missed + own_rows[k]
        starts.append(plain[k] + missed)
    return found if convincing and 2 * len(found) > len(labelled) else []


def _averages(span: Span, foot: dict[int, list[str]]) -> list[int]:
    """Find the rows at the foot with a label such as "Average", unless rows above have one too."""
    if not any(re.match(_AVERAGE, cells[j]) for cells in foot.values() for j in span.texts):
        return []
    rows = [row for row in labelled_rows(span.db, span.texts, _AVERAGE) if row in span.rows]
    return rows if foot.keys() >= set(rows) else []


def _last_if_large(span: Span, foot: dict[int, list[str]], labelled: set[int]) -> list[int]:
    """Find the last row of numbers, if two of them are far above those of the rows just before."""
    rows = [row for row in foot if row not in labelled]
    if len(rows) < 4:
        return []
    X = span.numbers([*foot.values()], range(rows[0], rows[-1] + 1))[np.subtract(rows, rows[0])]
    return rows[-1:] if (np.abs(X[-1]) > 2 * _largest(X[:-1])).sum() >= 2 else []


def _largest(X: Floats) -> Floats:
    return np.fmax.reduce(np.abs(X), axis=0, initial=0)


def _equal(own: Floats, others: Floats) -> NDArray[np.bool_]:
    return np.abs(others - own) < _ROUNDING * np.abs(own)


def _enough(own: Floats, passed: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Say whether two of a row's numbers, or its only one, passed a test."""
    return passed.sum(axis=-1) >= np.clip(np.count_nonzero(~np.isnan(own)), 1, 2)
