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
    read_seconds: str
    """A date as the seconds since 1970."""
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
    read_seconds="epoch({x})",
    read_text=r"trim(regexp_replace(nfc_normalize(CAST({x} AS TEXT)), '[\s\pZ]+', ' ', 'g'))",
    date_parts=_extracted("make_timestamp(CAST({x} * 86400 AS BIGINT) * 1000000)"),
    step="AS",
    needs_exponent=True,  # Or 0.1 would be a DECIMAL, which overflows and rounds in its own way.
)
SQLITE = Dialect(
    title="SQLite",
    most_columns=2_000,
    infinity="9e999",
    # A cast alone would read the text '' or 'NA' as 0.
    read_number="CASE WHEN {x} = CAST({x} AS NUMERIC) THEN CAST({x} AS REAL) END",
    read_seconds="(strftime('%s', {x}) + (strftime('%f', {x}) - strftime('%S', {x})))",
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
    read_seconds="CAST(EXTRACT(EPOCH FROM {x}) AS float8)",
    read_text=r"trim(regexp_replace(CAST({x} AS TEXT), E'[\\s\\u00a0]+', ' ', 'g'))",
    date_parts=_extracted("to_timestamp(round({x} * 86400)) AT TIME ZONE 'UTC'"),
)
DIALECTS = {"duckdb": DUCKDB, "sqlite": SQLITE, "postgres": POSTGRES}
