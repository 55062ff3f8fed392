"""What differs between the databases. In each template, {x} is the value that it works on."""

from dataclasses import dataclass
from math import isinf, isnan
from typing import Any


@dataclass(frozen=True)
class Dialect:
    title: str
    most_columns: int
    infinity: str
    read_number: str
    """A column as floats, so that no division is of integers. NaN is missing, and so NULL."""
    read_date: str
    """As the seconds since 1970, in UTC."""
    read_time: str | None
    """A time of day or a duration, as seconds."""
    read_text: str
    """Without spaces at the ends, and with single ones inside."""
    date_parts: dict[str, str]
    """From the days since 1970."""
    greatest: str = "GREATEST"
    step: str = "AS MATERIALIZED"
    """Or the planner would paste each score into every place that uses it."""
    needs_exponent: bool = False

    def literal(self, value: Any) -> str:
        match value:
            case bool():
                return str(value).upper()
            case int():
                return str(value)
            case float() if isnan(value):
                return "NULL"
            case float() if isinf(value):
                return self.infinity if value > 0 else f"-{self.infinity}"
            case float():
                text = repr(float(value))
                is_bare = "e" not in text and self.needs_exponent
                return f"{text.removesuffix('.0')}e0" if is_bare else text
            case str() if self is POSTGRES and "\\" in value:  # Whatever the server's settings.
                return "E" + _quoted(value.replace("\\", "\\\\"), "'")
            case str():
                return _quoted(value, "'")
        raise ValueError(f"The label {value!r} is neither text nor a number, and cannot be SQL.")


def identifier(name: str) -> str:
    return _quoted(name, '"')


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the character NUL, which is in {text!r}.")
    return mark + text.replace(mark, 2 * mark) + mark


def _extracted(moment: str) -> dict[str, str]:
    return {
        "weekday": f"EXTRACT(ISODOW FROM {moment}) - 1",
        "month": f"EXTRACT(MONTH FROM {moment})",
        "hour": f"EXTRACT(HOUR FROM {moment})",
    }


def _formatted(code: str) -> str:
    return f"CAST(strftime('{code}', round({{x}} * 86400), 'unixepoch') AS INTEGER)"


def _checked(is_valid: str, value: str, what: str) -> str:
    """For SQLite, which would read the text 'NA' as 0 and '1,234' as 1.

    Text with no digit is missing. Other text must stop the query, which a bad JSON path does.
    """
    error = f"json_extract('[]', 'Not {what}: ' || {{x}})"
    return f"CASE WHEN {is_valid} THEN {value} WHEN {{x}} GLOB '*[0-9]*' THEN {error} END"


def _single_spaced(text: str) -> str:
    """For SQLite, which has no regular expressions. Characters 1 and 2 mark the runs of spaces."""
    for code in 9, 10, 13, 160:
        text = f"replace({text}, char({code}), ' ')"
    marked = f"replace({text}, ' ', char(1, 2))"
    return f"trim(replace(replace({marked}, char(2, 1), ''), char(1, 2), ' '))"


DUCKDB = Dialect(
    title="DuckDB",
    most_columns=100_000,
    infinity="'Infinity'::DOUBLE",
    read_number="NULLIF(CAST({x} AS DOUBLE), 'NaN')",
    read_date=(  # It may be text. Only a cast to TIMESTAMPTZ heeds a zone, but it also adds one.
        "CASE WHEN regexp_matches(CAST({x} AS TEXT), ':.*[-+Z]') "
        "THEN epoch(CAST({x} AS TIMESTAMPTZ)) ELSE epoch(CAST({x} AS TIMESTAMP)) END"
    ),
    read_time="epoch({x})",
    read_text=r"trim(regexp_replace(nfc_normalize(CAST({x} AS TEXT)), '[\s\pZ]+', ' ', 'g'))",
    date_parts=_extracted("make_timestamp(CAST({x} * 86400 AS BIGINT) * 1000000)"),
    step="AS",
    needs_exponent=True,  # Or 0.1 would be a DECIMAL, which overflows and rounds in its own way.
)
SQLITE = Dialect(
    title="SQLite",
    most_columns=2_000,
    infinity="9e999",
    read_number=_checked("{x} = CAST({x} AS NUMERIC)", "CAST({x} AS REAL)", "a plain number"),
    read_date=_checked(
        "{x} GLOB '????-??-??*' AND date({x}) IS NOT NULL",
        "strftime('%s', {x}) + (strftime('%f', {x}) - strftime('%S', {x}))",
        "an ISO date",
    ),
    read_time=None,
    read_text=_single_spaced("{x}"),
    date_parts={
        "weekday": f"({_formatted('%w')} + 6) % 7",
        "month": _formatted("%m"),
        "hour": _formatted("%H"),
    },
    greatest="max",
)
POSTGRES = Dialect(
    title="PostgreSQL",
    most_columns=1_600,
    infinity="'Infinity'::float8",
    read_number="NULLIF(CAST({x} AS float8), 'NaN')",
    read_date="CAST(EXTRACT(EPOCH FROM {x}) AS float8)",
    read_time="CAST(EXTRACT(EPOCH FROM {x}) AS float8)",
    read_text=r"trim(regexp_replace(CAST({x} AS TEXT), E'[\\s\\u00a0]+', ' ', 'g'))",
    date_parts=_extracted("to_timestamp(round({x} * 86400)) AT TIME ZONE 'UTC'"),
)
DIALECTS = {"duckdb": DUCKDB, "sqlite": SQLITE, "postgres": POSTGRES}
