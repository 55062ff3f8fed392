"""A query that is built in steps, each of which names some values, and the reading of its cells."""

import re
from collections.abc import Iterable, Sequence
from string import ascii_lowercase, ascii_uppercase

from rosenblatt.exporting.dialects import DUCKDB, SQLITE, Dialect, identifier
from rosenblatt.exporting.known_values import likely_spellings
from rosenblatt.exporting.programs import Names, is_time
from rosenblatt.reading import MISSING, Column, Kind, by_spelling_key, spelling_key

_NAME = re.compile(r'"\w+"')
_LONGEST_LINE = 100
_ASCII_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)
BREAK = "\0"
"""Stands for a line break until the end, so that indenting leaves those in a label alone."""


class Query:
    def __init__(self, dialect: Dialect, table: str, marks: frozenset[str]) -> None:
        self.dialect, self.table, self.missing = dialect, table, sorted(MISSING | marks)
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
        return self.named(_raw(name), name, is_raw=True)

    def read(self, column: Column) -> str:
        """A number or the days of a date, with NULL if missing; a category's value; or words."""
        if column.kind in (Kind.NUMBER, Kind.DATE):
            return self.named(self._number(column), column.name, is_raw=True)
        text = (
            f"COALESCE({self.dialect.read_text.format(x=_raw(column.heading or column.name))}, '')"
        )
        cell = self.named(text, f"{column.name} text", is_raw=True)
        read = self._words if column.kind is Kind.TEXT else self._category
        return self.named(read(column, cell), column.name)

    def among(self, value: str, options: Iterable[str]) -> str:
        literals = [self.dialect.literal(option) for option in options]
        if len(literals) == 1:
            return f"{value} = {literals[0]}"
        return f"{value} IN ({', '.join(literals)})"

    def _number(self, column: Column) -> str:
        dialect, raw = self.dialect, _raw(column.heading or column.name)
        if column.kind is Kind.DATE:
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

    def _category(self, column: Column, cell: str) -> str:
        """As in `predict`: the exact spelling, then a mark for missing, then another spelling."""
        literal, alike = self.dialect.literal, by_spelling_key(column.values)
        folded = f"lower({cell})"
        if not column.values:
            return case([(f"{cell} LIKE '%.0'", f"substr({cell}, 1, length({cell}) - 2)")], cell)
        if any(_is_number(key) for key in alike):  # 2.50 is 2.5, and 2.0 is 2.
            is_decimal = f"{cell} LIKE '%_._%' AND ltrim({cell}, '+-.0123456789') = ''"
            short = case([(is_decimal, f"rtrim(rtrim({cell}, '0'), '.')")], folded)
            folded = self.named(short, f"{column.name} folded")
        merged = {value for value in alike.values() if value.lower() not in self.missing}
        exact = [value for value in column.values if value and value not in merged]
        branches = [(self.among(cell, exact), cell)] if exact else []
        branches.append((self.among(f"lower({cell})", self.missing), "''"))
        is_truth = self.dialect is SQLITE and alike.keys() <= {"true", "false", ""}
        for key, value in alike.items():
            if value:
                spellings = _lower_spellings(value)
                if is_truth:  # SQLite stores them as 1 and 0.
                    spellings.append("1" if key == "true" else "0")
                branches.append((self.among(folded, spellings), literal(value)))
        return case(branches)

    def _words(self, column: Column, cell: str) -> str:
        if self.dialect is not DUCKDB:
            raise ValueError(
                f"{self.dialect.title} cannot cut the text in {column.name!r} into words as the "
                "model does. Export to DuckDB or to python, or fit without that column."
            )
        # Python lowers these two by rules of their own: a dotted I, and a sigma that ends a word.
        text = rf"regexp_replace(replace({cell}, 'İ', 'i̇'), '(\pL)Σ(\PL|$)', '\1ς\2', 'g')"
        found = rf"list_distinct(regexp_extract_all(lower({text}), '[\pL\pM\pN]+|\p{{Sc}}'))"
        return case([(self.among(f"lower({cell})", self.missing), "[]")], found)


def _raw(name: str) -> str:
    """With its table, since SQLite would take a bare name that it lacks for a string."""
    return f"t.{identifier(name)}"


def _is_number(key: str) -> bool:
    return key.removeprefix("-").replace(".", "", 1).isdecimal()


def _lower_spellings(value: str) -> list[str]:
    """What lower() makes of the likely spellings in any case. Some databases lower only A to Z."""
    lowered = []
    for spelling in likely_spellings(value):
        for form in spelling, spelling.upper(), spelling.title(), spelling.capitalize():
            lowered += [form.lower(), form.translate(_ASCII_LOWER)]
    return [form for form in dict.fromkeys(lowered) if spelling_key(form) == spelling_key(value)]


def case(branches: Iterable[tuple[str, str]], otherwise: str | None = None) -> str:
    lines = [f"WHEN {condition} THEN {value}" for condition, value in branches]
    if not lines:
        return otherwise or "NULL"
    if otherwise is not None:
        lines.append(f"ELSE {otherwise}")
    line = f"CASE {' '.join(lines)} END"
    return line if len(line) <= _LONGEST_LINE else f"CASE{indented(lines)}{BREAK}END"


def indented(lines: Iterable[str]) -> str:
    return "".join(BREAK + line for line in lines).replace(BREAK, BREAK + "  ")


def _select(values: Sequence[str], source: str) -> str:
    return f"SELECT{indented([f',{BREAK}'.join(values)])}{BREAK}FROM {source}"
