"""The formulas of one case: from its input cells, through contributions, to the answer.

They use only functions that Excel 2007 had, so none needs a prefix in the file, and none is an
array formula. No name or label of the user's ever stands in a formula: they are read from cells.
"""

from collections import defaultdict
from dataclasses import dataclass
from math import inf, isfinite
from typing import Any

import numpy as np
from xlsxwriter.utility import xl_rowcol_to_cell

from rosenblatt import reading
from rosenblatt.exporting.excel.tables import TableSheet, bin_labels
from rosenblatt.exporting.known_values import KnownValues
from rosenblatt.exporting.programs import is_time, may_cancel
from rosenblatt.exporting.scorer import Scorer
from rosenblatt.model.expression import (
    Axis,
    Bins,
    Call,
    Clipped,
    Column,
    Constant,
    Expression,
    Filled,
    Levels,
    Lookup,
    Power,
    Product,
    Steps,
    Sum,
    columns_of,
)
from rosenblatt.model.expression.evaluation import CANCELLED, gross
from rosenblatt.model.expression.nodes import split_fraction

CASE = 1  # The row of the case, from 0. The headings are above it.
# Excel allows 8,192 characters and 64 nested calls. A formula is cut well before that.
_LONGEST, _MOST_BRACKETS = 2_000, 28
_FUNCTIONS = {"log": "LN"}  # Otherwise arcsin is ASIN, and exp is EXP.
_EPOCH = "DATE(1970,1,1)"
_THURSDAY = 3  # Its weekday.
_FIRST_OF_MARCH_1900 = 61  # Excel's calendar has a 29 February 1900, and is a day out before this.


@dataclass(frozen=True)
class Step:
    """A working column: `formula` computes `tree`."""

    heading: str
    formula: str
    tree: Expression


class Formulas:
    """Prints trees. What they share becomes `working` columns, from the column `first` on."""

    def __init__(self, scorer: Scorer, first: int) -> None:
        self.scorer, self.first = scorer, first
        self.columns = {column.name: column for column in scorer.inputs}
        self.inputs = {name: xl_rowcol_to_cell(CASE, j) for j, name in enumerate(self.columns)}
        self.known = {
            name: KnownValues.of(column, scorer)
            for name, column in self.columns.items()
            if column.kind is reading.Kind.CATEGORY
        }
        self.tables, self.spellings = TableSheet("Tables"), TableSheet("Spellings")
        marks = sorted(reading.MISSING_NUMBER | reading.ReadOptions(missing=scorer.missing).marks)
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
        if tree in self.cells and not isinstance(tree, Column):
            return self.cells[tree]
        match tree:
            case Constant(value):
                return _number(value)
            case Column(name):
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
                return self.by_value(name, "score", self.known[name].scores(tree))
            case Steps((Levels(name) as levels,), scores):
                places = self.known[name].places(levels)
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
        if column.kind is reading.Kind.DATE:
            # To the millisecond, or a time on an edge could be a rounding error above it.
            days = f"ROUND(({value}-{_EPOCH})*86400,3)/86400"
            heading = f"{name} in days since 1970"
            value = f"IF({value}<{_FIRST_OF_MARCH_1900},NA(),{days})"
        elif is_time(column):
            heading, value = f"{name} in seconds", f"ROUND({value}*86400,6)"
        is_mark = f'SUMPRODUCT(1*EXACT({self.marks},LOWER(TRIM({cell}&""))))>0'
        return self.step(heading, f'IF(ISNA({cell}),"",IF({is_mark},"",{value}))', Column(name))

    def is_missing(self, name: str, codes: tuple[float, ...]) -> str:
        tests = [f"{self.number(name)}={one}" for one in ('""', *map(_number, codes))]
        return f"OR({','.join(tests)})" if codes else tests[0]

    def row_of_value(self, name: str) -> str:
        """By EXACT, since MATCH ignores case, and takes * and ? for wildcards."""
        known = self.known[name]
        rows = tuple(float(code + 2) for code in range(len(known.values)))
        tree = Lookup(name, known.values, rows, 1.0)
        if tree in self.cells:
            return self.cells[tree]
        # TRUE and the decimal mark would be spelt in the language of the spreadsheet.
        cell = self.inputs[name]
        text = f'TRIM(SUBSTITUTE({cell}&"","\u00a0"," "))'
        text = f'IF(ISNUMBER({cell}),SUBSTITUTE({cell}&"",",","."),{text})'
        text = f'IF(ISNA({cell}),"",IF(ISLOGICAL({cell}),IF({cell},"true","false"),{text}))'
        text = self.step(f"{name} as text", text, Column(name))

        def row(title: str, codes: dict[str, int], cell: str) -> str:
            entries = [[spelling, code + 1] for spelling, code in codes.items()]
            table = self.spellings.add(title, ["text", "row"], entries)
            return f"SUMPRODUCT(EXACT({table.cells(0)},{cell})*{table.cells(1)})"

        formula = row(name, known.exact, text)
        if known.any_case:
            other = row(f"{name}, in any case", known.any_case, f"LOWER({text})")
            formula = f"IF({formula}>0,{formula},{other})"
        return self.step(f"{name}: row", f"MAX(1,{formula})", tree)

    def by_value(self, name: str, heading: str, numbers: list[Any]) -> str:
        rows = list(zip(self.value_labels(name), numbers, strict=True))
        table = self.tables.add(name + self.owner, ["value", heading], rows)
        return f"INDEX({table.cells(1)},{self.row_of_value(name)})"

    def value_labels(self, name: str) -> list[str]:
        return ["(any other)", *(value or "(missing)" for value in self.known[name].values)]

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
            places = [place + 1 for place in self.known[axis.column].places(axis)]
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
            return bin_labels(axis, self.columns[axis.column].kind is reading.Kind.DATE)
        groups = defaultdict(list)
        places = self.known[axis.column].places(axis)
        for label, place in zip(self.value_labels(axis.column), places, strict=True):
            groups[place].append(label)
        return [_some_of(groups[place]) for place in range(len(axis))]


def _some_of(labels: list[str], most: int = 5) -> str:
    return ", ".join(labels[:most]) + (", …" if len(labels) > most else "")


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
            return f"MOD(INT({seconds}/86400)+{_THURSDAY},7)"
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
