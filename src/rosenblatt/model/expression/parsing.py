"""Text as an expression. The text is only read, and never run.

    sum      = product {("+" | "-") product}
    product  = signed {("*" | "/") signed}
    signed   = ("+" | "-") signed | atom [("^" | "**") signed]
    atom     = number | name | `any name` | function "(" sum ")" | "(" sum ")"

Python's own parser would refuse a long sum, and would change or refuse names such as µ and lambda.
"""

import json
import re
from collections.abc import Collection
from math import inf, nan, pi
from typing import NamedTuple, NoReturn

from rosenblatt.model.expression.nodes import (
    FUNCTIONS,
    Call,
    Constant,
    Expression,
    Filled,
    Lookup,
    Parameter,
    Variable,
    Words,
    add,
    multiply,
    power,
    split_coefficient,
)
from rosenblatt.model.expression.text import visible

MAX_DEPTH = 25  # Levels of brackets, signs and powers. More could exhaust Python's stack.
_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    | (?P<word>[^\W\d]\w*)
    | (?P<quoted>`(?:[^`\\]|\\.)*`)
    | (?P<string>"(?:[^"\\]|\\.)*")
    | (?P<sign>\*\*|\S)""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U00[01][0-9a-f]{5}|[ntr]|(.))")
_CONSTANTS = {"pi": pi, "inf": inf, "nan": nan}
_OTHER_NAMES = {"ln": "log"} | {f"a{name[3:]}": name for name in FUNCTIONS if name[:3] == "arc"}
_SHOWN = 40  # Characters on each side of a fault.


def parse(text: str, columns: Collection[str] | None = None) -> Expression:
    """Names among `columns` are columns, and others parameters. By default all are columns."""
    parser = _Parser(text, columns)
    expression = parser.sum()
    if parser.next.kind != "end":
        parser.refuse("An operator such as * or + is expected")
    return expression


class _Token(NamedTuple):
    kind: str
    text: str
    place: int


class _Parser:
    """One method for each rule of the grammar."""

    def __init__(self, text: str, columns: Collection[str] | None) -> None:
        self.text, self.columns, self.depth = text, columns, 0
        self._tokens = (_Token(str(m.lastgroup), m[0], m.start()) for m in _TOKEN.finditer(text))
        self.next = _Token("start", "", 0)
        self._take()

    def sum(self) -> Expression:
        terms = [self._product()]
        while self.next.text in ("+", "-"):
            sign = -1 if self._take().text == "-" else 1
            terms.append(multiply(sign, self._product()))
        return add(*terms)

    def refuse(self, problem: str, token: _Token | None = None) -> NoReturn:
        place = (token or self.next).place
        before = visible(self.text[max(place - _SHOWN, 0) : place])
        line = before + visible(self.text[place : place + _SHOWN])
        raise ValueError(f"{problem}, at character {place + 1}:\n  {line}\n  {' ' * len(before)}^")

    def _product(self) -> Expression:
        coefficient, factors, divides = 1.0, [], False
        while True:
            number, others = split_coefficient(self._signed())
            if divides:
                # Dividing rounds once, where multiplying by the reciprocal would round twice.
                coefficient = coefficient / number if number else coefficient * inf
                factors += [power(factor, -1) for factor in others]
            else:
                coefficient *= number
                factors += others
            if self.next.text not in ("*", "/"):
                return multiply(coefficient, *factors)
            divides = self._take().text == "/"

    def _signed(self) -> Expression:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            self.refuse(f"The formula is nested deeper than the limit of {MAX_DEPTH}")
        if self.next.text in ("+", "-"):
            sign = -1 if self._take().text == "-" else 1
            value = multiply(sign, self._signed())
        else:
            value = self._atom()
            if self.next.text in ("^", "**"):
                self._take()
                value = power(value, self._signed())
        self.depth -= 1
        return value

    def _atom(self) -> Expression:
        token = self._take()
        if token.kind == "number":
            return Constant(float(token.text))
        if token.text == "(":
            return self._closed(self.sum())
        if token.kind == "word" and self.next.text == "(":
            self._take()
            return self._closed(self._call(token))
        if token.text in _CONSTANTS and token.text not in (self.columns or ()):
            return Constant(_CONSTANTS[token.text])
        name = self._name(token, "A number, a name or a bracket is expected")
        return Variable(name) if self.columns is None or name in self.columns else Parameter(name)

    def _call(self, token: _Token) -> Expression:
        function = _OTHER_NAMES.get(token.text, token.text)
        if function in FUNCTIONS:
            return Call(function, self.sum())
        if function == "sqrt":
            return power(self.sum(), 0.5)
        if function not in ("filled", "lookup", "words", "pairs"):
            self.refuse(f"There is no function {token.text!r}. To multiply, write *", token)
        column = self._name(self._take(), "A column's name is expected")
        if function in ("words", "pairs"):
            return Words(column, *self._entries(), function == "pairs")
        default = self._number_after(",")
        if function == "filled":
            codes = []
            while self.next.text == ",":
                codes.append(self._number_after(","))
            return Filled(column, default, tuple(codes))
        return Lookup(column, *self._entries(), default)

    def _entries(self) -> tuple[tuple[str, ...], tuple[float, ...]]:
        entries = {}
        while self.next.text == ",":
            self._take()
            if self.next.kind != "string":
                self.refuse("A value in double quotes is expected")
            key = json.loads(self._take().text)
            entries[key] = self._number_after(":")
        return tuple(entries), tuple(entries.values())

    def _number_after(self, sign: str) -> float:
        self._expect(sign)
        token, value = self.next, self._product()
        if not isinstance(value, Constant):
            self.refuse("A number is expected", token)
        return value.value

    def _name(self, token: _Token, problem: str) -> str:
        if token.kind == "quoted":
            return _ESCAPE.sub(_unescaped, token.text[1:-1])
        if token.kind != "word":
            self.refuse("This backtick is never closed" if token.text == "`" else problem, token)
        return token.text

    def _closed(self, inside: Expression) -> Expression:
        self._expect(")")
        return inside

    def _expect(self, sign: str) -> None:
        if self.next.text != sign:
            self.refuse(f"{sign!r} is expected")
        self._take()

    def _take(self) -> _Token:
        taken, self.next = self.next, next(self._tokens, _Token("end", "", len(self.text)))
        return taken


def _unescaped(escape: re.Match[str]) -> str:
    return escape[2] or escape[0].encode().decode("unicode_escape")
