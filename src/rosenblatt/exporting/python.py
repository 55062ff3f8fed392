"""A model as one Python file that needs only the standard library.

Its helpers are copied from our own source, so the same lines read a cell there as in `predict`.
"""

import ast
import builtins
import inspect
import keyword
import sys
from collections.abc import Iterable
from functools import cache
from math import isfinite
from textwrap import indent
from typing import Any, NamedTuple

import numpy as np

from rosenblatt.exporting import runtime
from rosenblatt.exporting.programs import (
    Names,
    entries,
    fraction,
    is_time,
    known_values,
    may_cancel,
    notes,
)
from rosenblatt.model import categories
from rosenblatt.model.categories import MISSING, MISSING_NUMBER
from rosenblatt.model.expression import (
    Axis,
    Bins,
    Call,
    Clipped,
    Constant,
    Expression,
    Filled,
    Lookup,
    Power,
    Product,
    Steps,
    Sum,
    Variable,
    Words,
    cells,
)
from rosenblatt.model.expression.evaluation import CANCELLED, gross
from rosenblatt.model.expression.text import is_reciprocal, joined_terms
from rosenblatt.model.links import Link
from rosenblatt.model.model import Model
from rosenblatt.model.schema import PACKED, SERIAL, Kind

_LINE = 92  # Characters, which leaves room for the indentation.
_OWN_NAMES = "row word scores predict predict_proba CLASSES POSITIVE THRESHOLD"

_PREDICT_NUMBER = '''def predict(row: dict) -> float:
    """The prediction for one row, which maps each column's name to its cell."""
    return scores(row)[0]'''
_PREDICT_CLASS = '''def predict(row: dict):
    """The class of one row, which maps each column's name to its cell."""
    return CLASSES[highest(scores(row))]'''
_PREDICT_BY_THRESHOLD = '''def predict(row: dict):
    """The POSITIVE class if it is likely enough, and otherwise the likeliest other class."""
    chances = predict_proba(row)
    if chances.pop(POSITIVE) >= THRESHOLD:
        return POSITIVE
    return max(chances, key=chances.get)'''
_PREDICT_PROBA = '''def predict_proba(row: dict) -> dict:
    """The probability of each class."""
    return dict(zip(CLASSES, softmax(scores(row))))'''


def to_text(model: Model) -> str:
    """The model comes first, then its tables, and last the helpers that read cells."""
    printer = _Printer(model)
    predict_class = _PREDICT_BY_THRESHOLD if model.threshold else _PREDICT_CLASS
    parts = [_PREDICT_NUMBER if model.link is Link.IDENTITY else predict_class]
    if model.has_probabilities:
        parts.append(_PREDICT_PROBA)
    parts.append(printer.scores())
    helpers = _needed_by("\n".join([*parts, *printer.readers]))

    tables = [f"CLASSES = {_literal(list(model.classes))}"] if model.classes else []
    if model.threshold:
        tables.append(f"POSITIVE = {_literal(model.classes[model.threshold.positive])}")
        tables.append(f"THRESHOLD = {model.threshold.probability!r}")
    for name, usual in ("MISSING", MISSING), ("MISSING_NUMBER", MISSING_NUMBER):
        if helpers.pop(name, None):  # They are written anew, with the marks given in training.
            tables.append(f"{name} = {_literal({*usual, *model.schema.missing})}")
    parts.append("\n".join([*tables, *printer.tables]))

    sources = [helper.source for helper in helpers.values()]
    imports = [source for source in sources if source.startswith(("import ", "from "))]
    parts += [*(source for source in sources if source not in imports), "\n".join(printer.readers)]
    imports.sort(key=lambda line: (line.startswith("from"), line))
    # The first line is our own, since Python would obey "coding: ..." in a name on lines 1 and 2.
    lines = ["Call predict(row). This file needs only Python 3.11 or later.", "", *notes(model)]
    comment = "\n".join(f"# {line}".rstrip() for line in lines)
    return "\n\n\n".join(filter(None, ["\n".join([comment, "", *imports]), *parts])) + "\n"


class _Printer:
    def __init__(self, model: Model) -> None:
        self.model, self.columns = model, {column.name: column for column in model.inputs}
        self.names = Names([*keyword.kwlist, *dir(builtins), *_definitions(), *_OWN_NAMES.split()])
        self.variables = {name: self.names.new(name) for name in self.columns}
        self.tables: list[str] = []
        self.readers: list[str] = []
        """The lines that need the helpers, and so stand below them."""
        self._table_names: dict[tuple[str, str], str] = {}

    def scores(self) -> str:
        lines = ["row = Row(row)"]
        lines += [f"{self.variables[name]} = {self._read(name)}" for name in self.columns]
        scores = [self.value(tree) for tree in self.model.plain_trees]
        if self.model.classes and len(scores) == 1:
            scores.insert(0, "0.0")
        lines.append(f"return {_listed(scores, '[]')}")
        what = "The score of each of the CLASSES." if self.model.classes else "The model itself."
        body = "\n".join([f'"""{what}"""', *lines])
        return "def scores(row: dict) -> list:\n" + indent(body, "    ")

    def _read(self, name: str) -> str:
        column, cell = self.columns[name], f"row[{name!r}]"
        if column.kind is Kind.TEXT:
            return cell
        if column.kind is Kind.CATEGORY:
            values = self._table(f"{name} values", list(known_values(column, self.model)))
            reader = self.names.new(f"{name} reader").upper()
            self.readers.append(f"{reader} = Values({values}, MISSING)")
            return f"{reader}.find({cell})"
        codes = f", codes={_literal(list(column.codes))}" if column.codes else ""
        if column.kind is Kind.DATE:
            unit = f", unit={column.unit!r}" if column.unit in (PACKED, SERIAL) else ""
            return f"days(row, {name!r}{codes}{unit})"
        # In such a column, the text "1.234" or "45" does not mean what Python takes it for.
        is_special = column.format == "," or column.unit == "%" or is_time(column)
        return f"number(row, {name!r}{codes}{', plain_text=False' if is_special else ''})"

    def value(self, tree: Expression) -> str:
        match tree:
            case Constant(value):
                return _literal(float(value))
            case Variable(name):
                return self.variables[name]
            case Filled(name, fill):
                return f"filled({self.variables[name]}, {_literal(fill)})"
            case Sum(terms):
                texts = [self._factor(term) for term in terms]
                line = joined_terms(texts)
                return line if len(line) <= _LINE else f"sum({_listed(texts, '[]')})"
            case Power(base, Constant(0.5)) if may_cancel(base):
                return f"root({self.value(base)}, size={self.value(gross(base))})"
            case _ if isinstance(tree, Product) or is_reciprocal(tree):
                return self._product(tree)
            case Power(base, exponent):
                return f"power({self.value(base)}, {self.value(exponent)})"
            case Call("abs" | "sign" as function, argument):
                return f"{function}({self.value(argument)})"
            case Call(function, argument):
                return f"call(math.{function.replace('arc', 'a')}, {self.value(argument)})"
            case Clipped(argument, low, high):
                return f"clip({self.value(argument)}, {_literal(low)}, {_literal(high)})"
            case Lookup(name, _, _, default):
                table = self._table(f"{name} scores", entries(tree, self.columns[name]))
                return f"{table}.get({self.variables[name]}, {_literal(default)})"
            case Words(name, words, scores, pairs):
                table = self._table(f"{name} scores", dict(zip(words, scores, strict=True)))
                found = f"words({self.variables[name]}, pairs={pairs})"
                return f"sum([{table}.get(word, 0.0) for word in {found}], 0.0)"
            case Steps(axes, scores):
                grid = np.reshape(scores, [len(axis) for axis in axes]).tolist()
                table = self._table(" by ".join(axis.name for axis in axes) + " scores", grid)
                return table + "".join(f"[{self._place(axis)}]" for axis in axes)
        raise TypeError(f"A plain tree holds no {type(tree).__name__}.")

    def _factor(self, tree: Expression) -> str:
        text = self.value(tree)
        return f"({text})" if isinstance(tree, Sum) and not text.endswith("\n])") else text

    def _product(self, tree: Expression) -> str:
        above, below = fraction(tree)
        text = " * ".join(map(self._factor, above))
        for factor in below:
            text = f"divide({text}, {self.value(factor)})"
        return text

    def _place(self, axis: Axis) -> str:
        cell = self.variables[axis.column]
        if isinstance(axis, Bins):
            cell = f"date_part({cell}, {axis.part!r})" if axis.part else cell
            return f"bin_of({cell}, {self._table(f'{axis.name} edges', list(axis.edges))})"
        places = self._table(f"{axis.name} places", entries(axis, self.columns[axis.column]))
        return f"{places}.get({cell}, -1)"

    def _table(self, title: str, content: Any) -> str:
        """The name of a constant that holds the content."""
        key = title, _literal(content)
        if key not in self._table_names:
            self._table_names[key] = self.names.new(title).upper()
            self.tables.append(f"{self._table_names[key]} = {key[1]}")
        return self._table_names[key]


def _literal(value: Any) -> str:
    match value:
        case dict():
            return _listed((f"{key!r}: {_literal(one)}" for key, one in value.items()), "{}")
        case set():
            return _listed(map(_literal, sorted(value)), "{}")
        case list():
            return _listed(map(_literal, value), "[]")
        case float():
            return repr(float(value)) if isfinite(value) else f"float('{value}')"
        case str() | int():
            return repr(value)
    raise ValueError(f"The label {value!r} is neither text nor a number, and cannot be exported.")


def _listed(items: Iterable[str], brackets: str) -> str:
    """On one line if they fit. Otherwise numbers fill each line, and a call has its own."""
    items = list(items)
    if len(line := ", ".join(items)) <= _LINE // 2 and "\n" not in line:
        return brackets[0] + line + brackets[1]
    per_line = max(_LINE // (max(map(len, items)) + 2), 1) if "(" not in line else 1
    lines = (", ".join(items[i : i + per_line]) + ",\n" for i in range(0, len(items), per_line))
    return f"{brackets[0]}\n{indent(''.join(lines), '    ')}{brackets[1]}"


class _Definition(NamedTuple):
    source: str
    needs: frozenset[str]


@cache
def _definitions() -> dict[str, _Definition]:
    """Each name at the top of the modules that hold helpers, in the order of the source."""
    found = {"CANCELLED": _Definition(f"CANCELLED = {CANCELLED}", frozenset())}
    for module in categories, cells, runtime:
        lines = inspect.getsource(module).split("\n")
        for node in ast.parse("\n".join(lines)).body:
            source = "\n".join(lines[node.lineno - 1 : node.end_lineno])
            match node:
                case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Assign([ast.Name(name)]):
                    found[name] = _Definition(source, _global_names(node))
                case ast.Import([ast.alias(name)]) if name in sys.stdlib_module_names:
                    found[name] = _Definition(source, frozenset())
                case ast.ImportFrom(str(home), names) if not home.startswith("rosenblatt"):
                    for one in names:
                        line = f"from {home} import {one.name}"
                        found[one.name] = _Definition(line, frozenset())
    return found


def _needed_by(program: str) -> dict[str, _Definition]:
    """The definitions that it uses, and those that they use."""
    known, needed = _definitions(), set[str]()
    waiting = set(_global_names(ast.parse(program)))
    while waiting := (waiting & known.keys()) - needed:
        needed |= waiting
        waiting = {other for name in waiting for other in known[name].needs}
    return {name: definition for name, definition in known.items() if name in needed}


def _global_names(tree: ast.AST) -> frozenset[str]:
    """The names that it reads and does not set."""
    nodes = list(ast.walk(tree))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    own = {node.id for node in names if isinstance(node.ctx, ast.Store)}
    own |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    return frozenset(node.id for node in names) - own
