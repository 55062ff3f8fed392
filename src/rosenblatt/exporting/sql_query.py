"""What differs between the databases, and a query that reads cells and names values in steps."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import inf, isinf, isnan, nextafter
from typing import Any

from rosenblatt.exporting.forms import NUMBER, SPACES, Forms, as_bins
from rosenblatt.exporting.programs import Names, is_time
from rosenblatt.model.categories import ISO_DATE, MISSING, Span
from rosenblatt.model.schema import PACKED, SERIAL, SERIAL_OF_1970, Column, Kind

_NAME = re.compile(r'"\w+"')
_LONGEST_LINE = 100
BREAK = "\0"
"""Stands for a line break until the end, so that indenting leaves those in a name alone."""


@dataclass(frozen=True)
class Dialect:
    """In each template, {x} is the value that it works on."""

    title: str
    most_columns: int
    infinity: str
    read_number: str
    """A column as floats, so that no division is of integers. NaN is missing, and so NULL."""
    read_date: str
    """As the seconds since 1970, in UTC."""
    read_time: str | None
    """A time of day or a duration, as seconds."""
    single_spaced: str
    """Text without spaces at the ends, and with single ones inside."""
    lower: str
    number_in: str
    """The number that a text spells, or NULL."""
    seconds_in: str
    """Those since 1970 of the ISO date that a text spells, or NULL."""
    date_parts: dict[str, str]
    """From the days since 1970."""
    name_key: Callable[[bytes], bytes] = bytes.lower
    """Names with the same key are one column to it."""
    character: str = "chr"
    greatest: str = "GREATEST"
    step: str = "AS MATERIALIZED"
    """Or the planner would paste each score into every place that uses it."""
    needs_exponent: bool = False

    def literal(self, value: Any) -> str:
        match value:
            case None:
                return "NULL"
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
            case str() if not value.isprintable() and "\0" not in value:  # It may steer a terminal.
                runs = ("".join(run) for _, run in groupby(value, str.isprintable))
                return f"({' || '.join(map(self._run, runs))})"
            case str() if self is POSTGRES and "\\" in value:  # Whatever the server's settings.
                return "E" + _quoted(value.replace("\\", "\\\\"), "'")
            case str():
                return _quoted(value, "'")
        raise ValueError(f"The label {value!r} is neither text nor a number, and cannot be SQL.")

    def _run(self, text: str) -> str:
        codes = (f"{self.character}({ord(one)})" for one in text)
        return self.literal(text) if text.isprintable() else " || ".join(codes)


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
    for space in SPACES:
        text = f"replace({text}, char({ord(space)}), ' ')"
    marked = f"replace({text}, ' ', char(1, 2))"
    return f"trim(replace(replace({marked}, char(2, 1), ''), char(1, 2), ' '))"


def _matching(pattern: str) -> str:
    """For PostgreSQL, where a failed cast stops the query."""
    pattern = pattern.replace(r"\d", "[0-9]").replace("{", "{{").replace("}", "}}")
    return f"{{x}} ~ '^{pattern}$'"


# Only a cast to TIMESTAMPTZ heeds a zone, but it also adds the session's to a date that has none.
_DUCKDB_SECONDS = (
    "CASE WHEN regexp_matches(CAST({x} AS TEXT), ':.*[-+Z]') "
    "THEN epoch(CAST({x} AS TIMESTAMPTZ)) ELSE epoch(CAST({x} AS TIMESTAMP)) END"
)
_SQLITE_SECONDS = "strftime('%s', {x}) + (strftime('%f', {x}) - strftime('%S', {x}))"
_SQLITE_IS_DATE = "{x} GLOB '????-??-??*' AND date({x}) IS NOT NULL"

DUCKDB = Dialect(
    title="DuckDB",
    most_columns=100_000,
    infinity="'Infinity'::DOUBLE",
    read_number="NULLIF(CAST({x} AS DOUBLE), 'NaN')",
    read_date=(  # It would pass over the name of a zone, or take PST for summer time in summer.
        "CASE WHEN regexp_matches(CAST({x} AS TEXT), ':.* [A-Za-z]') "
        "AND NOT regexp_matches(CAST({x} AS TEXT), ' (UTC|GMT)$') "
        f"THEN error('Not an ISO date: ' || {{x}}) ELSE {_DUCKDB_SECONDS} END"
    ),
    read_time="epoch({x})",
    single_spaced=r"trim(regexp_replace(nfc_normalize({x}), '[\s\pZ]+', ' ', 'g'))",
    lower="lower(replace({x}, 'İ', 'i̇'))",  # As Python lowers a dotted I.
    number_in="TRY_CAST(replace({x}, '_', '?') AS DOUBLE)",  # It would take 1_0 for 10.
    seconds_in=_DUCKDB_SECONDS.replace("CAST({x} AS TIME", "TRY_CAST({x} AS TIME"),
    date_parts=_extracted("make_timestamp(CAST({x} * 86400 AS BIGINT) * 1000000)"),
    step="AS",
    needs_exponent=True,  # Or 0.1 would be a DECIMAL, which overflows and rounds in its own way.
)
SQLITE = Dialect(
    title="SQLite",
    most_columns=2_000,
    infinity="9e999",
    read_number=_checked("{x} = CAST({x} AS NUMERIC)", "CAST({x} AS REAL)", "a plain number"),
    read_date=_checked(_SQLITE_IS_DATE, _SQLITE_SECONDS, "an ISO date"),
    read_time=None,
    single_spaced=_single_spaced("{x}"),
    lower="lower({x})",
    number_in="CASE WHEN CAST({x} AS TEXT) = CAST({x} AS NUMERIC) THEN CAST({x} AS REAL) END",
    seconds_in=f"CASE WHEN {_SQLITE_IS_DATE} THEN {_SQLITE_SECONDS} END",
    date_parts={
        "weekday": f"({_formatted('%w')} + 6) % 7",
        "month": _formatted("%m"),
        "hour": _formatted("%H"),
    },
    character="char",
    greatest="max",
)
POSTGRES = Dialect(
    title="PostgreSQL",
    most_columns=1_600,
    infinity="'Infinity'::float8",
    read_number=(  # By way of text, since a boolean has no cast to float8.
        "NULLIF(CAST(replace(replace(CAST({x} AS TEXT), 'true', '1'), 'false', '0') AS float8), "
        "'NaN')"
    ),
    read_date="CAST(EXTRACT(EPOCH FROM {x}) AS float8)",
    read_time="CAST(EXTRACT(EPOCH FROM {x}) AS float8)",
    single_spaced="trim(regexp_replace({x}, E'[ "
    + "".join(rf"\\u{ord(space):04x}" for space in SPACES)
    + "]+', ' ', 'g'))",
    lower='lower({x} COLLATE "C")',  # Whatever the server's language.
    number_in=f"CASE WHEN {_matching(NUMBER)} THEN CAST({{x}} AS float8) END",
    seconds_in=(
        f"CASE WHEN {_matching(ISO_DATE.pattern)} THEN CAST(EXTRACT(EPOCH FROM CAST("
        "{x} || CASE WHEN {x} ~ ':.*[-+Z]' THEN '' ELSE ' UTC' END AS timestamptz)) AS float8) END"
    ),
    name_key=lambda name: name[:63],
    date_parts=_extracted("to_timestamp(round({x} * 86400)) AT TIME ZONE 'UTC'"),
)
DIALECTS = {"duckdb": DUCKDB, "sqlite": SQLITE, "postgres": POSTGRES}


class Query:
    def __init__(
        self, dialect: Dialect, table: str, marks: Iterable[str], names: Sequence[str]
    ) -> None:
        self.dialect, self.table, self.missing = dialect, table, sorted(MISSING.union(marks))
        # Of names that it cannot tell apart, a database finds the table's first.
        self._raw_names = {dialect.name_key(name.encode()): name for name in reversed(names)}
        self._names = Names()
        self._by_text: dict[str, str] = {}
        self._step_of: dict[str, int] = {}
        self._steps: list[list[str]] = [[]]

    def named(self, text: str, title: str, *, is_raw: bool = False) -> str:
        """Compute a value once, in the first step that has all that it needs."""
        if text in self._step_of:
            return text
        if text not in self._by_text:
            name = self._by_text[text] = identifier(self._names.new(title))
            needs = (self._step_of.get(other, 0) for other in _NAME.findall(text))
            step = 0 if is_raw else 1 + max(needs, default=0)
            self._step_of[name] = step
            if step == len(self._steps):
                self._steps.append([])
            self._steps[step].append(f"{text} AS {name}")
        return self._by_text[text]

    def text(self, answers: Sequence[str]) -> str:
        if (width := len(self._step_of)) > self.dialect.most_columns:
            raise ValueError(
                f"The query would need {width:,} columns, and {self.dialect.title} allows "
                f"{self.dialect.most_columns:,}. Fit on fewer columns, or export to python."
            )
        source = ".".join(map(identifier, self.table.split("."))) + " AS t"
        titles, steps = Names(self.table.split(".")), []
        for number, values in enumerate(self._steps):
            if number == 0:  # A constant model reads no cell, and must still select something.
                title, select = titles.new("cells"), _select(values or ["1 AS one"], source)
            else:
                title, select = titles.new(f"step {number}"), _select(["*", *values], source)
            steps.append(f"{title} {self.dialect.step} ({indented([select])}{BREAK})")
            source = title
        return f"WITH {', '.join(steps)}{BREAK}{_select(answers, source)}".replace(BREAK, "\n")

    def kept(self, name: str) -> str:
        return self.named(self._raw(name), name, is_raw=True)

    def read(self, column: Column, forms: Forms | None) -> str:
        """A number or the days of a date, with NULL if missing; a category's value; or words."""
        raw = self._raw(column.heading or column.name)
        if column.kind in (Kind.NUMBER, Kind.DATE):
            return self.named(self._number(column, raw), column.name, is_raw=True)
        text = self.dialect.single_spaced.format(x=f"CAST({raw} AS TEXT)")
        cell = self.named(f"COALESCE({text}, '')", f"{column.name} text", is_raw=True)
        value = self._category(column.name, forms, cell) if forms else self._words(cell)
        return self.named(value, column.name)

    def looked_up(self, text: str, results: Mapping[str, Any], default: Any = None) -> str:
        """The result that a text has: another text or, if there is a `default`, a number."""
        literal = self.dialect.literal
        results = {one: result for one, result in results.items() if result != default}
        if self.dialect is not POSTGRES or not results:
            return self.by_text(
                text, {one: literal(results[one]) for one in results}, literal(default)
            )
        table = literal(json.dumps(results, ensure_ascii=False))
        found = f"(CAST({table} AS jsonb) ->> {text})"
        if default is None:
            return found
        kind = "int" if isinstance(default, int) else "float8"
        return f"COALESCE(CAST({found} AS {kind}), {literal(default)})"

    def by_text(self, text: str, values: Mapping[str, str], otherwise: str) -> str:
        """A CASE with one branch for each of the distinct `values`."""
        groups = defaultdict(list)
        for option, value in values.items():
            if value != otherwise:
                groups[value].append(option)
        return case(((self._among(text, groups[value]), value) for value in groups), otherwise)

    def by_size(self, x: str, edges: Sequence[float], values: Sequence[str], kind: str) -> str:
        """The value for each bin, of which the last is for NULL. Equal neighbours are one step."""
        literal, (*binned, last, for_null) = self.dialect.literal, values
        steps = zip(edges, binned, values[1:], strict=False)
        kept = {edge: value for edge, value, following in steps if value != following}
        if self.dialect is not POSTGRES or not kept:
            branches = [(f"{x} <= {literal(edge)}", value) for edge, value in kept.items()]
            return case([(f"{x} IS NULL", for_null), *branches], last)
        # PostgreSQL would compile each WHEN, for minutes. Its buckets start where our bins do.
        starts = array(literal(nextafter(edge, inf)) for edge in kept)
        bucket = f"1 + width_bucket(CAST({x} AS float8), {starts})"
        return f"COALESCE(({array([*kept.values(), last], kind)})[{bucket}], {for_null})"

    def _among(self, value: str, options: Iterable[str]) -> str:
        literals = [self.dialect.literal(option) for option in options]
        if len(literals) == 1:
            return f"{value} = {literals[0]}"
        return f"{value} IN ({', '.join(literals)})"

    def _raw(self, name: str) -> str:
        """With its table, since SQLite would take a bare name that it lacks for a string."""
        twin = self._raw_names.setdefault(self.dialect.name_key(name.encode()), name)
        if twin != name:
            raise ValueError(
                f"{self.dialect.title} takes {twin!r} and {name!r} for the same column. Rename "
                "one of them and fit again, or export to another format."
            )
        return f"t.{identifier(name)}"

    def _number(self, column: Column, raw: str) -> str:
        dialect = self.dialect
        if column.unit == SERIAL:
            seconds = f"({dialect.read_number.format(x=raw)} - {SERIAL_OF_1970}) * 86400"
            text = f"round({seconds} * 1000) / 1000 / 86400"
        elif column.unit == PACKED:
            digits = f"CAST(CAST({raw} AS INTEGER) AS TEXT)"
            day = f"(substr({digits}, 1, 4) || '-' || substr({digits}, 5, 2) || '-' || "
            day += f"substr({digits}, 7))"
            typed = f"CAST({day} AS DATE)" if dialect.read_time else day
            text = f"{dialect.read_date.format(x=typed)} / 86400"
        elif column.kind is Kind.DATE:
            # Dates such as 01/02/24 must have a date's type, or DuckDB would put the year first.
            template = dialect.read_date
            if column.format and dialect.read_time:
                template = dialect.read_time
            text = f"{template.format(x=raw)} / 86400"
        elif not is_time(column):
            text = dialect.read_number.format(x=raw)
        elif dialect.read_time is None:
            raise ValueError(
                f"{dialect.title} has no type for the times in {column.name!r}. Fit on them as "
                "seconds, or export to another dialect."
            )
        else:
            text = dialect.read_time.format(x=raw)
        for code in column.codes:
            text = f"NULLIF({text}, {dialect.literal(code)})"
        return text

    def _category(self, name: str, forms: Forms, cell: str) -> str:
        """The value of the first of its forms that the cell has, or NULL."""
        dialect = self.dialect
        others = {text: value for text, value in forms.exact.items() if text != value}
        tries = [self.looked_up(cell, others)]
        if forms.any_case:
            lower = self.named(dialect.lower.format(x=cell), f"{name} lower")
            tries.append(self.looked_up(lower, forms.any_case))
        for spans, size in (forms.numbers, dialect.number_in), (forms.dates, dialect.seconds_in):
            if spans:
                tries.append(self._in_spans(self.named(size.format(x=cell), f"{name} size"), spans))
        tries = [one for one in tries if one != "NULL"] or ["NULL"]
        other = f"COALESCE({indented([f',{BREAK}'.join(tries)])}{BREAK})" if tries[1:] else tries[0]
        return case([(self._among(cell, forms.values), cell)], other) if forms.values else other

    def _in_spans(self, x: str, spans: Sequence[Span]) -> str:
        literal = self.dialect.literal
        if self.dialect is not POSTGRES:
            return case(
                (f"{x} BETWEEN {literal(low)} AND {literal(high)}", literal(value))
                for low, high, value in spans
            )
        edges, values = as_bins(spans)
        return self.by_size(x, edges, [*map(literal, values), "NULL"], "text")

    def _words(self, cell: str) -> str:
        """Only in DuckDB. Python lowers a sigma that ends a word by a rule of its own."""
        lower = DUCKDB.lower.format(x=rf"regexp_replace({cell}, '(\pL)Σ(\PL|$)', '\1ς\2', 'g')")
        found = rf"list_distinct(regexp_extract_all({lower}, '[\pL\pM\pN]+|\p{{Sc}}'))"
        return case([(self._among(f"lower({cell})", self.missing), "[]")], found)


def array(values: Iterable[str], kind: str = "float8") -> str:
    return f"CAST(ARRAY[{', '.join(values)}] AS {kind}[])"


def case(branches: Iterable[tuple[str, str]], otherwise: str | None = None) -> str:
    lines = [f"WHEN {condition} THEN {value}" for condition, value in branches]
    if not lines:
        return otherwise or "NULL"
    if otherwise not in (None, "NULL"):
        lines.append(f"ELSE {otherwise}")
    line = f"CASE {' '.join(lines)} END"
    return line if len(line) <= _LONGEST_LINE else f"CASE{indented(lines)}{BREAK}END"


def indented(lines: Iterable[str]) -> str:
    return "".join(BREAK + line for line in lines).replace(BREAK, BREAK + "  ")


def _select(values: Sequence[str], source: str) -> str:
    return f"SELECT{indented([f',{BREAK}'.join(values)])}{BREAK}FROM {source}"
