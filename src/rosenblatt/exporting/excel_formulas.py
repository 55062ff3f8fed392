"""The formulas of one case: from its input cells, through contributions, to the answer.

They use only functions that Excel 2007 had, so none needs a prefix in the file, and none is an
array formula. No name or label of the user's ever stands in a formula: they are read from cells.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import inf, isfinite
from typing import Any

import numpy as np
from xlsxwriter.utility import xl_range_abs, xl_rowcol_to_cell

from rosenblatt.exporting.forms import SPACES, forms_by_column
from rosenblatt.exporting.programs import is_time, may_cancel
from rosenblatt.model.categories import MISSING_NUMBER, Span
from rosenblatt.model.expression import (
    Axis,
    Bins,
    Call,
    Clipped,
    Constant,
    Expression,
    Filled,
    Levels,
    Lookup,
    Power,
    Product,
    Steps,
    Sum,
    Variable,
    columns_of,
)
from rosenblatt.model.expression.cells import THURSDAY
from rosenblatt.model.expression.evaluation import CANCELLED, gross
from rosenblatt.model.expression.nodes import split_fraction
from rosenblatt.model.model import Model
from rosenblatt.model.schema import PACKED, Kind

CASE = 1  # The row of the case, from 0. The headings are above it.
# Excel allows 8,192 characters and 64 nested calls. A formula is cut well before that.
_LONGEST, _MOST_BRACKETS = 2_000, 28
_FUNCTIONS = {"log": "LN"}  # Otherwise arcsin is ASIN, and exp is EXP.
_EPOCH = "DATE(1970,1,1)"
_FIRST_OF_MARCH_1900 = 61  # Excel's calendar has a 29 February 1900, and is a day out before this.
_GAP = 3  # A table's title and headings, and an empty row after it.
_MOST_LABELS = 5  # That are listed for a group of values.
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
    """Look-up tables, one under another."""

    def __init__(self, name: str) -> None:
        self.name, self.height = name, 0
        self.tables: list[Table] = []

    def add(self, title: str, headings: Sequence[str], rows: Sequence[Sequence[Any]]) -> Table:
        self.tables.append(Table(self.name, self.height, title, headings, rows))
        self.height += len(rows) + _GAP
        return self.tables[-1]


@dataclass(frozen=True)
class Step:
    """A working column: `formula` computes `tree`."""

    heading: str
    formula: str
    tree: Expression


class Formulas:
    """Prints trees. What they share becomes `working` columns, from the column `first` on."""

    def __init__(self, model: Model, first: int) -> None:
        self.model, self.first = model, first
        self.columns = {column.name: column for column in model.inputs}
        self.inputs = {name: xl_rowcol_to_cell(CASE, j) for j, name in enumerate(self.columns)}
        self.forms = forms_by_column(model)
        self.tables, self.spellings = TableSheet("Tables"), TableSheet("Spellings")
        marks = sorted(MISSING_NUMBER.union(model.schema.missing))
        marks_table = self.spellings.add("A missing number", ["text"], [[one] for one in marks])
        self.marks = marks_table.cells(0)
        self.working: list[Step] = []
        self.cells: dict[Expression, str] = {}
        """The address of each tree that has a column of its own."""
        self.edges: dict[Bins, str] = {}
        self.owner = ""
        """What the titles of new tables end with, such as a class."""

    def of(self, tree: Expression) -> str:
        """Its formula, without the `=`."""
        if tree in self.cells and not isinstance(tree, Variable):
            return self.cells[tree]
        match tree:
            case Constant(value):
                return _number(value)
            case Variable(name):
                return f'IF({self.number(name)}="",NA(),{self.number(name)})'
            case Filled(name, fill, codes):
                formula = f"IF({self.is_missing(name, codes)},{_number(fill)},{self.number(name)})"
                return self.step(f"{name}, filled in", formula, tree)
            case Sum(terms):
                formula = self.part(terms[0])
                for count, term in enumerate(terms[1:], 1):
                    formula = f"{self.cut(formula, Sum(terms[:count]))}+{self.part(term)}"
                return formula
            case Product(factors):
                above, below = split_fraction(factors)
                formula = "*".join(map(self.factor, above)) or "1"
                return "/".join([formula, *map(self.factor, below)])
            case Power(base, Constant(0.5)) if may_cancel(base):
                x, size = self.step("under a root", self.of(base), base), self.factor(gross(base))
                return f"SQRT(IF({x}>{-CANCELLED:.0E}*{size},MAX({x},0),{x}))"
            case Power(base, Constant(0.5)):
                return f"SQRT({self.part(base)})"
            case Power(base, exponent):  # Not `^`, with which Excel takes -x^2 for (-x)^2.
                return f"POWER({self.part(base)},{self.part(exponent)})"
            case Call(function, argument):
                name = _FUNCTIONS.get(function, function.replace("arc", "a").upper())
                return f"{name}({self.part(argument)})"
            case Clipped(argument, low, high):
                formula = self.part(argument)
                formula = f"MAX({formula},{_number(low)})" if low > -inf else formula
                return f"MIN({formula},{_number(high)})" if high < inf else formula
            case Lookup(name):
                return self.by_value(name, "score", self.forms[name].scores(tree))
            case Steps((Levels(name) as levels,), scores):
                places = self.forms[name].places(levels)
                return self.by_value(name, "score", [scores[place] for place in places])
            case Steps((Bins() as bins,), scores):
                return f"INDEX({self.bin_table(bins, scores)},{self.place(bins)})"
            case Steps((down, across), scores):
                return self.grid(down, across, scores)
        raise TypeError(f"A workbook has no form for a {type(tree).__name__}.")

    def part(self, tree: Expression) -> str:
        return self.cut(self.of(tree), tree)

    def factor(self, tree: Expression) -> str:
        return f"({self.part(tree)})" if isinstance(tree, Sum | Product) else self.part(tree)

    def cut(self, formula: str, tree: Expression) -> str:
        """A long formula moves to a working column."""
        if len(formula) > _LONGEST or formula.count("(") > _MOST_BRACKETS:
            return self.step("part of a long formula", formula, tree)
        return formula

    def step(self, heading: str, formula: str, tree: Expression) -> str:
        if tree not in self.cells:
            self.cells[tree] = xl_rowcol_to_cell(CASE, self.first + len(self.working))
            self.working.append(Step(heading, formula, tree))
        return self.cells[tree]

    def number(self, name: str) -> str:
        """The cell as a number, or "" if it is missing. Other text is an error, and never 0."""
        cell, column = self.inputs[name], self.columns[name]
        heading, value = f"{name} as a number", f"IF(ISTEXT({cell}),VALUE({cell}),1*{cell})"
        if column.unit == PACKED:
            day = f"DATE(INT({value}/10000),MOD(INT({value}/100),100),MOD({value},100))"
            value = f"IF({value}<10^7,{value},{day})"
        if column.kind is Kind.DATE:
            # To the millisecond, or a time on an edge could be a rounding error above it.
            days = f"ROUND(({value}-{_EPOCH})*86400,3)/86400"
            heading = f"{name} in days since 1970"
            value = f"IF({value}<{_FIRST_OF_MARCH_1900},NA(),{days})"
        elif is_time(column):
            heading, value = f"{name} in seconds", f"ROUND({value}*86400,6)"
        is_mark = f'SUMPRODUCT(1*EXACT({self.marks},LOWER(TRIM({cell}&""))))>0'
        return self.step(heading, f'IF(ISNA({cell}),"",IF({is_mark},"",{value}))', Variable(name))

    def is_missing(self, name: str, codes: tuple[float, ...]) -> str:
        tests = [f"{self.number(name)}={one}" for one in ('""', *map(_number, codes))]
        return f"OR({','.join(tests)})" if codes else tests[0]

    def row_of_value(self, name: str) -> str:
        """By EXACT, since MATCH ignores case, and takes * and ? for wildcards."""
        forms, cell = self.forms[name], self.inputs[name]
        tree = Lookup(name, forms.values, tuple(map(float, range(2, len(forms.values) + 2))), 1.0)
        if tree in self.cells:
            return self.cells[tree]
        text = f'{cell}&""'
        for space in SPACES:
            text = f'SUBSTITUTE({text},{_character(space)}," ")'
        # TRUE and the decimal mark would be spelt in the language of the spreadsheet.
        text = f'IF(ISNUMBER({cell}),SUBSTITUTE({cell}&"",",","."),TRIM({text}))'
        text = f'IF(ISNA({cell}),"",IF(ISLOGICAL({cell}),IF({cell},"true","false"),{text}))'
        text = self.step(f"{name} as text", text, Variable(name))

        def by_text(title: str, texts: dict[str, str], text: str) -> str:
            rows = [[one, forms.codes[value] + 1] for one, value in texts.items()]
            table = self.spellings.add(title, ["text", "row"], rows)
            return f"SUMPRODUCT(EXACT({table.cells(0)},{text})*{table.cells(1)})"

        def by_size(title: str, spans: list[Span], x: str) -> str:
            rows = [[low, high, forms.codes[value] + 1] for low, high, value in spans]
            table = self.spellings.add(title, ["from", "to", "row"], rows)
            low, high, row = map(table.cells, range(3))
            return f"IF(ISNUMBER({cell}),SUMPRODUCT(({low}<={x})*({high}>={x})*{row}),0)"

        others = ["1"]
        if forms.any_case:
            others.append(by_text(f"{name}, in any case", forms.any_case, f"LOWER({text})"))
        if forms.numbers:
            others.append(by_size(f"{name}, as a number", forms.numbers, cell))
        if forms.dates:
            seconds = f"ROUND(({cell}-{_EPOCH})*86400,3)"
            others.append(by_size(f"{name}, in seconds since 1970", forms.dates, seconds))
        exact = by_text(name, forms.exact | forms.written, text)
        return self.step(f"{name}: row", f"IF({exact}>0,{exact},MAX({','.join(others)}))", tree)

    def by_value(self, name: str, heading: str, numbers: list[Any]) -> str:
        rows = list(zip(self.value_labels(name), numbers, strict=True))
        table = self.tables.add(name + self.owner, ["value", heading], rows)
        return f"INDEX({table.cells(1)},{self.row_of_value(name)})"

    def value_labels(self, name: str) -> list[str]:
        return ["(any other)", *(value or "(missing)" for value in self.forms[name].values)]

    def bin_table(self, bins: Bins, scores: tuple[float, ...] = ()) -> str:
        """Add a table of the bins, with any scores, and give the address of those."""
        has_edges = bins not in self.edges  # They stand once, where formulas read them.
        edges = [*bins.edges, None, None] if has_edges else [None] * len(bins)
        numbers = scores or range(1, len(bins) + 1)
        rows = list(zip(self.labels(bins), numbers, edges, strict=True))
        headings = ["range", "score" if scores else "row", "upper edge" if has_edges else ""]
        table = self.tables.add(bins.name + (self.owner if scores else ""), headings, rows)
        self.edges.setdefault(bins, table.cells(2, rows=len(bins.edges)))
        return table.cells(1)

    def place(self, axis: Axis) -> str:
        """Its place, from 1."""
        tree = Steps((axis,), tuple(range(1, len(axis) + 1)))
        if tree in self.cells:
            return self.cells[tree]
        if isinstance(axis, Levels):
            places = [place + 1 for place in self.forms[axis.column].places(axis)]
            return self.step(f"{axis.name}: group", self.by_value(axis.name, "group", places), tree)
        if axis not in self.edges:
            self.bin_table(axis)
        x = _date_part(self.number(axis.column), axis.part)
        # An edge belongs to the lower bin, where MATCH would put it in the upper.
        place = f"1+SUMPRODUCT(1*({self.edges[axis]}<{x}))" if axis.edges else "1"
        formula = f"IF({self.is_missing(axis.column, axis.codes)},{len(axis)},{place})"
        return self.step(f"{axis.name}: row", formula, tree)

    def grid(self, down: Axis, across: Axis, scores: tuple[float, ...]) -> str:
        grid = np.reshape(scores, (len(down), len(across))).tolist()
        rows = [[label, *row] for label, row in zip(self.labels(down), grid, strict=True)]
        title = f"{down.name} (down) and {across.name} (across){self.owner}"
        table = self.tables.add(title, ["", *self.labels(across)], rows)
        return f"INDEX({table.cells(1, len(across))},{self.place(down)},{self.place(across)})"

    def labels(self, axis: Axis) -> list[str]:
        if isinstance(axis, Bins):
            return _bin_labels(axis, self.columns[axis.column].kind is Kind.DATE)
        groups = defaultdict(list)
        places = self.forms[axis.column].places(axis)
        for label, place in zip(self.value_labels(axis.column), places, strict=True):
            groups[place].append(label)
        return [_some_of(groups[place]) for place in range(len(axis))]


def _bin_labels(bins: Bins, is_date: bool) -> list[str]:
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


def _some_of(labels: list[str]) -> str:
    return ", ".join(labels[:_MOST_LABELS]) + (", …" if len(labels) > _MOST_LABELS else "")


def _character(one: str) -> str:
    return f"CHAR({ord(one)})" if one.isascii() else f'"{one}"'


def _number(value: float) -> str:
    if not isfinite(value):
        return "NA()"
    text = repr(float(value)).removesuffix(".0").upper()
    return f"({text})" if text.startswith("-") else text


def _date_part(days: str, part: str | None) -> str:
    seconds = f"ROUND({days}*86400,0)"
    match part:
        case "hour":
            return f"MOD(INT({seconds}/3600),24)"
        case "weekday":
            return f"MOD(INT({seconds}/86400)+{THURSDAY},7)"
        case "month":
            return f"MONTH({_EPOCH}+INT({seconds}/86400))"
    return days


def contributions(
    score: Expression, order: list[str]
) -> tuple[Expression, dict[tuple[str, ...], Expression]]:
    """The sum within a score's outer functions, and its terms by column, in this `order`."""
    while isinstance(score, Call | Clipped):
        score = score.argument
    if not isinstance(score, Sum | Steps | Lookup):
        return score, {}
    groups = defaultdict(list)
    for term in score.terms if isinstance(score, Sum) else (score,):
        groups[frozenset(columns_of(term))].append(term)
    parts = [Sum(tuple(terms)) if len(terms) > 1 else terms[0] for terms in groups.values()]
    parts.sort(key=lambda part: (len(columns_of(part)), [*map(order.index, columns_of(part))]))
    return score, {columns_of(part): part for part in parts}
