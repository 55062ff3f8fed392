"""A close look at a column that holds more than bare numbers."""

from dataclasses import dataclass

from rosenblatt.reading.columns import values
from rosenblatt.reading.options import MISSING_NUMBER, Kind
from rosenblatt.reading.sources.chunk import Chunk
from rosenblatt.reading.sources.sql import is_missing, trimmed


@dataclass(frozen=True)
class Survey:
    """Counts over a column's filled cells."""

    filled: int
    distinct: int
    numbers: int
    distinct_numbers: int
    only_point: int
    only_comma: int
    either: int
    with_units: int
    currencies: int
    percentages: int
    without_percent: int  # Zeros do not count, since they read the same either way.
    dates: int
    words: float

    @property
    def mark(self) -> str:
        """The decimal mark that the column itself shows."""
        if self.only_point or self.only_comma:
            return "." if self.only_point >= self.only_comma else ","
        return ""

    def guess(self) -> Kind:
        # A few cells that do not fit are faults to point out. Many make it a column of codes.
        def mostly(n: int) -> bool:
            return n >= 0.9 * self.filled or (n > self.filled / 2 and self.filled - n <= 2)

        odd_values = self.distinct - self.distinct_numbers
        if (
            mostly(self.numbers)
            or (self.distinct_numbers > 10 and odd_values <= 3)
            or (self.distinct > 20 and mostly(self.numbers + self.with_units))
        ):
            return Kind.NUMBER
        if mostly(self.dates):
            return Kind.DATE
        varied = self.distinct > self.filled / 2
        if (self.words >= 4 and (varied or self.distinct > 100)) or (
            self.words >= 2 and varied and self.distinct > 20
        ):
            return Kind.TEXT
        return Kind.IDENTIFIER if self.distinct == self.filled > 20 else Kind.CATEGORY


def survey_of(chunk: Chunk, j: int) -> Survey:
    digits = "regexp_matches(v, '[0-9]')"
    counts = chunk.one(f"""
        WITH cell AS (SELECT {trimmed("raw")} AS v, sum(n) AS n
            FROM (SELECT {chunk.text(j)} AS raw, count(*) AS n FROM {chunk.only(j)} GROUP BY ALL)
            WHERE NOT {is_missing("raw", MISSING_NUMBER)} GROUP BY ALL),
        read AS (SELECT v, n, CASE WHEN {digits} THEN {values.number("v", ".")} END AS p,
            CASE WHEN {digits} THEN {values.number("v", ",")} END AS c FROM cell)
        SELECT sum(n), count(*), sum(n) FILTER (coalesce(p, c) IS NOT NULL),
            count(coalesce(p, c)), sum(n) FILTER (p IS NOT NULL AND c IS NULL),
            sum(n) FILTER (p IS NULL AND c IS NOT NULL), sum(n) FILTER (p <> c),
            sum(n) FILTER (coalesce(p, c) IS NULL AND {values.has_unit("v")}),
            count(DISTINCT {values.currency("v")}), sum(n) FILTER (contains(v, '%')),
            sum(n) FILTER (NOT contains(v, '%') AND coalesce(p, c) <> 0),
            sum(n) FILTER ({values.looks_like_date("v")}),
            avg(len(string_split_regex(v, '\\s+')))
        FROM read""")
    return Survey(*(count or 0 for count in counts))
