"""Whether a column is a number, a date, a category, text or an identifier."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

from rosenblatt.reading.columns import values
from rosenblatt.reading.columns.survey import Survey, survey_of
from rosenblatt.reading.options import KIND_CHOICES, MISSING_NUMBER, Kind
from rosenblatt.reading.schema import Column
from rosenblatt.reading.sources.chunk import Chunk
from rosenblatt.reading.sources.heading import Heading
from rosenblatt.reading.sources.pieces import Shortcut
from rosenblatt.reading.sources.sql import is_missing, trimmed
from rosenblatt.wording import quoted

_COLUMNS_A_QUERY = 64  # Planning a query takes more than linear time in its width.
_IDENTIFIER = re.compile(
    r"(?i:|id|.*[ _.-]id|id[ _.-].*|uuid|row[ _.]?(names?|number|id)|unnamed: \d+"
    r"|__index_level_\d+__)|.*[a-z]I[dD]"
)


@dataclass(frozen=True)
class Typed:
    """A column of a loaded chunk. A number or a date has `value`, the SQL that reads it."""

    column: Column
    index: int
    value: str = ""


class ColumnInspector:
    """Gives the chosen columns of a chunk their kinds, and refuses a cell that does not fit."""

    def __init__(self, chunk: Chunk, indices: Iterable[int]) -> None:
        self.chunk, self.indices = chunk, list(indices)
        self._surveys: dict[int, Survey] = chunk.facts.setdefault("surveys", {})
        texts = [j for j in self.indices if not chunk.is_numeric(j)]
        # One quick pass finds the columns of bare numbers, which need no closer look.
        odd = "contains({0}, '_') OR try_cast({0} AS DOUBLE) IS NULL"
        self.irregular = self._with_any(texts, odd)

    def guess(self, j: int) -> Kind:
        """Say what most of a column's cells are."""
        return self._survey(j).guess() if j in self.irregular else Kind.NUMBER

    def decide(self, j: int, kind: Kind | None = None, *, may_identify: bool = True) -> Typed:
        """Type a column from its cells, unless `kind` is given."""
        if self.chunk.is_sparse and j == 0:
            kind = Kind.SPARSE
        elif kind is None:
            kind = Kind.IDENTIFIER if may_identify and self._is_identifier(j) else self.guess(j)
        return self.read_as(j, Column(self.chunk.names[j], kind))

    def read_as(self, j: int, column: Column, settled: str = "") -> Typed:
        """Read a column as a known kind.

        `column.format` decides only where the cells could be read in two ways. A `settled` style
        is used whatever the cells show.
        """
        if column.kind is Kind.NUMBER:
            style, value = self._number(j, column.format, self.chunk.options.decimal or settled)
        elif column.kind is Kind.DATE:
            style, value = self._date(j, column.format, self.chunk.options.dates or settled)
        else:
            return Typed(column, j)
        return Typed(Column(column.name, column.kind, style), j, value)

    def empty(self, indices: Collection[int]) -> set[int]:
        """Find the columns whose every cell is missing."""
        if not indices:
            return set()
        # Most columns have a number in the first row, and need no search.
        tops = "".join(f", isfinite(try_cast(c{j} AS DOUBLE))" for j in indices)
        cleared = self.chunk.one(f"SELECT 0{tops} FROM used LIMIT 1")[1:]
        rest = [j for j, clear in zip(indices, cleared, strict=True) if not clear]
        return set(rest) - self._with_any(rest, "true")

    def shortcut(self, styles: Mapping[int, str]) -> Shortcut:
        """Pick, among columns of numbers with these decimal marks, those that need no tidying."""
        texts = [j for j in styles if not self.chunk.is_numeric(j)]
        if "," in styles.values():
            odd = (
                "regexp_matches({0}, '[._]') OR try_cast(replace({0}, ',', '.') AS DOUBLE) IS NULL"
            )
            return Shortcut(frozenset(texts) - self._with_any(texts, odd), ",")
        if self._commas_likely and "." not in styles.values():
            return Shortcut()
        return Shortcut(frozenset(texts) - self.irregular)

    def refuse(self, j: int, condition: str, problem: str) -> NoReturn:
        """Raise an error that names the first filled cell to meet a condition."""
        text = self.chunk.text(j)
        row, cell, n = self.chunk.one(
            f"SELECT min(row), arg_min({trimmed(text)}, row), count(*) FROM used "
            f"WHERE ({condition}) AND NOT {is_missing(text, MISSING_NUMBER)}"
        )
        others = f" (and {n - 1:,} more)" if n > 1 else ""
        raise ValueError(f"{self.chunk.place(row, j)}: {quoted(cell)}{others} {problem}")

    def _with_any(self, indices: list[int], condition: str) -> set[int]:
        """Find the columns with a filled cell that meets a condition, where {0} is its text."""
        chunk, found = self.chunk, self.chunk.facts.setdefault(condition, {})
        asked = [j for j in indices if j not in found]
        for start in range(0, len(asked), _COLUMNS_A_QUERY):
            some = asked[start : start + _COLUMNS_A_QUERY]
            texts = list(map(chunk.text, some))
            counts = (f"count(CASE WHEN {condition.format(t)} THEN {t} END)" for t in texts)
            suspects = chunk.one(f"SELECT {', '.join(counts)} FROM {chunk.only(*some)}")
            for j, text, n in zip(some, texts, suspects, strict=True):
                # The marks of a missing cell are slow to look for, so stop at the first other one.
                odd = f"({condition.format(text)}) AND NOT {is_missing(text, MISSING_NUMBER)}"
                first = f"SELECT count(*) FROM (FROM {chunk.only(j)} WHERE {odd} LIMIT 1)"
                found[j] = n and chunk.one(first)[0]
        return {j for j in indices if found[j]}

    def _is_identifier(self, j: int) -> bool:
        heading = self.chunk.heading
        if not heading.has_header or not _IDENTIFIER.fullmatch(heading.header[j]):
            return False
        return self.chunk.one(f"SELECT count(DISTINCT c{j}) = count(c{j}) FROM used")[0]

    def _survey(self, j: int) -> Survey:
        if j not in self._surveys:
            self._surveys[j] = survey_of(self.chunk, j)
        return self._surveys[j]

    def _marks(self, indices: Iterable[int]) -> set[str]:
        surveys = [self._survey(j) for j in indices if not self.chunk.is_numeric(j)]
        return {s.mark for s in surveys if s.mark and s.guess() is Kind.NUMBER}

    @cached_property
    def _commas_likely(self) -> bool:
        """Say whether 1.234 may mean more than a thousand in this table."""
        return self.chunk.members[0].separator == ";" or "," in self._marks(self.irregular)

    @cached_property
    def _table_mark(self) -> str:
        marks = self._marks(self.indices)
        return marks.pop() if len(marks) == 1 else ""

    def _number(self, j: int, known: str, given: str) -> tuple[str, str]:
        text = self.chunk.text(j)
        if self.chunk.is_numeric(j):
            return "", f"c{j}::DOUBLE"
        bare = f"try_cast({text} AS DOUBLE)"
        if j not in self.irregular and (
            given == "." or not (given or known == "," or self._commas_likely)
        ):
            return given, bare
        survey = self._survey(j)
        mark = given or survey.mark
        if survey.either and not mark:
            # A model's mark is no guide to a file in the other convention.
            foreign = (known, self.chunk.members[0].separator) in ((",", ","), (".", ";"))
            mark = self._table_mark or ("" if foreign else known)
            point, comma = values.number(text, "."), values.number(text, ",")
            commas = self.chunk.one(f"SELECT bool_or(contains({text}, ',')) FROM used")[0]
            if not mark and (commas or foreign or self._commas_likely):
                self.refuse(
                    j,
                    f"{point} <> {comma}",
                    "could have a decimal mark or a thousands mark. "
                    "Name the decimal mark with --decimal . or --decimal ,",
                )
        value = values.number(text, mark or ".")
        if mark != ",":
            value = f"coalesce(CASE WHEN NOT contains({text}, '_') THEN {bare} END, {value})"
        against = survey.only_point if mark == "," else survey.only_comma
        if survey.numbers < survey.filled or against:
            self.refuse(j, f"NOT coalesce(isfinite({value}), false)", self._misfit(j, "a number"))
        if survey.currencies > 1:
            sign = values.currency(text)
            usual = f"(SELECT mode({sign}) FROM used)"
            self.refuse(j, f"{sign} <> {usual}", "is in another currency than the rest.")
        if survey.percentages and survey.without_percent:
            self.refuse(
                j,
                f"NOT contains({text}, '%') AND {value} <> 0",
                "has no % sign, where other cells have one. Give all the cells one, or none.",
            )
        return mark, value

    def _date(self, j: int, known: str, given: str) -> tuple[str, str]:
        text = self.chunk.text(j)
        dmy, mdy = values.days("v", "dmy"), values.days("v", "mdy")
        filled, day_first, month_first, differ = self.chunk.one(
            f"SELECT count(*), count(d), count(m), bool_or(d <> m) FROM (SELECT {dmy} AS d, "
            f"{mdy} AS m FROM (SELECT DISTINCT {text} AS v FROM used) "
            f"WHERE NOT {is_missing('v', MISSING_NUMBER)})"
        )
        shown = "dmy" if day_first > month_first else "mdy" if month_first > day_first else ""
        order = given or shown or known
        if differ and not order:
            self.refuse(
                j,
                f"{values.days(text, 'dmy')} <> {values.days(text, 'mdy')}",
                "could have the day or the month first. Say which with --dates dmy or --dates mdy.",
            )
        value = values.days(text, order)
        if (day_first if order == "dmy" else month_first) < filled:
            self.refuse(j, f"{value} IS NULL", self._misfit(j, "a date"))
        return order, value

    def _misfit(self, j: int, what: str) -> str:
        name = self.chunk.names[j]
        option = f"{name}=category" if name.isidentifier() else f"{j + 1}=category"
        return (
            f"is not {what} like the rest. Mend or empty the cell or, if the column holds "
            f"categories, fit with --kind {option}."
        )


def given_kinds(heading: Heading, kinds: Mapping[str, str] | None) -> dict[int, Kind]:
    """Check a caller's choice of kinds, and key it by position."""
    for kind in (kinds or {}).values():
        if kind not in KIND_CHOICES:
            choices = ", ".join(KIND_CHOICES)
            raise ValueError(f"A column's kind is one of {choices}, not {quoted(kind)}.")
    return {heading.find(name): Kind(kind) for name, kind in (kinds or {}).items()}
