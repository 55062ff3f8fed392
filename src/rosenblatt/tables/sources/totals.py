"""Rows of totals, which a spreadsheet leaves below a table or below each group of its rows."""

import re
from collections.abc import Collection, Iterable

import duckdb

from rosenblatt.tables.options import MISSING_NUMBER
from rosenblatt.tables.sources.layout import is_value
from rosenblatt.tables.sources.sql import literal
from rosenblatt.tables.wording import counted

_LABEL = re.compile(
    r"((grand|sub|overall)[ -]?)?(total[es]?|totaal|sum|summe|gesamt"
    r"|average|avg|mean|median|合計|合计)\W*(\(.*\))?",
    re.IGNORECASE,
)
_LOOKED_AT = 6
_FEWEST_ABOVE = 3
_MOST_SUMS_CHECKED = 4
_MOST_LABEL_COLUMNS = 3
_SUBTOTAL = r"(?i)\b(sub)?(total|totaal|sum)\b|summe\b"
MOST_PLACES_SHOWN = 5


def foot_rows(
    db: duckdb.DuckDBPyConnection, start: int, stop: int, *, whole: bool, ordinary: Collection[str]
) -> list[int]:
    """Find the totals at the end of a file, which has these rows of the table `cells`.

    `whole` says that it has no earlier ones. A word that is known to be `ordinary` marks no total.
    """
    first = max(stop - _LOOKED_AT, start + _FEWEST_ABOVE * whole)
    query = f"SELECT rowid, * FROM cells WHERE rowid >= {first} AND rowid < {stop}"
    found = []
    for row, *cells in reversed(db.execute(query).fetchall()):
        texts = {j: str(cell).strip() for j, cell in enumerate(cells)}
        filled = {j: text for j, text in texts.items() if text.lower() not in MISSING_NUMBER}
        above = f"FROM cells WHERE rowid >= {start} AND rowid < {row}"
        marked = not any(text.lower() in ordinary for text in filled.values())
        if (marked and _is_labelled(db, filled, above)) or _adds_up(db, filled, above):
            found.append(row)
        elif any(map(is_value, filled.values())):  # A blank row or a remark may stand below.
            break
    return found


def subtotal_rows(
    db: duckdb.DuckDBPyConnection, texts: list[int], start: int, stop: int
) -> list[int]:
    """Find the subtotals of a file, which has these rows of `cells` and these columns of text.

    Each has a word such as "total" near its start, and two sums of the rows since the last one.
    If any row with such a word lacks those sums, the word is a value and none is a subtotal.
    """
    labels = "".join(f", c{j}" for j in texts if j < _MOST_LABEL_COLUMNS)
    marked = f"regexp_matches(concat_ws(' ', ''{labels}), {literal(_SUBTOTAL)})"
    span = f"rowid >= {start} AND rowid < {stop}"
    rows = f"SELECT rowid AS row, {marked} AS marked, * FROM cells WHERE {span}"
    if not (first := db.execute(f"{rows} AND marked LIMIT 1").fetchall()):
        return []
    numbers = [j for j, cell in enumerate(first[0][2:]) if is_value(str(cell))]
    if len(numbers) < 2:
        return []
    equal, larger = [], []
    for j in numbers[-_MOST_SUMS_CHECKED:]:
        cell = f"try_cast(replace(c{j}::VARCHAR, ',', '.') AS DOUBLE)"
        own = f"max({cell}) FILTER (marked)"
        equal.append(f"abs(sum({cell}) FILTER (NOT marked) / {own} - 1) < 1e-6")
        larger.append(f"{equal[-1]} AND abs({own}) > max(abs({cell})) FILTER (NOT marked)")
    # A grand total has no rows of its own. A group of one row shows nothing by itself.
    groups = db.execute(f"""
        SELECT max(row), {_two_of(equal)} OR count(c{numbers[-1]}) = 1, {_two_of(larger)}
        FROM (SELECT *, count_if(marked) OVER (ORDER BY row DESC) AS part FROM ({rows}))
        WHERE part > 0 GROUP BY part""").fetchall()
    found, adds_up, convincing = zip(*groups, strict=True)
    return list(found) if all(adds_up) and any(convincing) else []


def total_words(terms: Iterable[str]) -> set[str]:
    """Pick the terms that could be taken for the mark of a total."""
    return {term.lower() for term in filter(_LABEL.fullmatch, terms)}


def summary_note(places: list[str]) -> str:
    where = "; ".join(places[:MOST_PLACES_SHOWN]) + "; …" * (len(places) > MOST_PLACES_SHOWN)
    return f"Left out {counted(len(places), 'row')} of totals ({where})."


def _two_of(conditions: list[str]) -> str:
    return " + ".join(f"if({condition}, 1, 0)" for condition in conditions) + " >= 2"


def _is_labelled(db: duckdb.DuckDBPyConnection, filled: dict[int, str], above: str) -> bool:
    """Say whether a row starts with a word such as "Total", which no row above has there."""
    words = {j: text for j, text in filled.items() if not is_value(text)}
    if min(filled, default=None) not in words or not all(map(_LABEL.fullmatch, words.values())):
        return False
    same = (f"lower(trim(c{j}::VARCHAR)) = lower({literal(word)})" for j, word in words.items())
    return not db.execute(f"SELECT 1 {above} AND ({' OR '.join(same)}) LIMIT 1").fetchall()


def _adds_up(db: duckdb.DuckDBPyConnection, filled: dict[int, str], above: str) -> bool:
    """Say whether, whatever its label, a row has the sums of two of its last few columns."""
    numbers = [j for j, text in filled.items() if is_value(text)][-_MOST_SUMS_CHECKED:]
    if len(numbers) < 2 or len(filled) - sum(map(is_value, filled.values())) > 1:
        return False
    checks = []
    for j in numbers:
        cell, own = f"try_cast(c{j} AS DOUBLE)", f"try_cast({literal(filled[j])} AS DOUBLE)"
        # In a column of small counts, one may equal the sum of the rest by chance.
        checks.append(f"abs(sum({cell}) / {own} - 1) < 1e-6 AND abs({own}) > 2 * max(abs({cell}))")
    return db.execute(f"SELECT {_two_of(checks)} {above}").fetchall()[0][0]
