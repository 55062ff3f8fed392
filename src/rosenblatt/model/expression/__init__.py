"""What a readable model is: one immutable tree, and what can be done with it.

| Module | Job |
|---|---|
| `nodes` | The kinds of node, and how to build, search and change a tree |
| `evaluation`, `cells` | Its value on each row of a table, and its derivative |
| `text`, `parsing` | As plain text with its numbers rounded, and back |
| `latex`, `symbolic`, `plain_data` | As LaTeX, for SymPy, and as JSON and back |
| `polynomials`, `simplify`, `centres` | Multiplied out, and put as a person would write it |
| `reasons` | Each column's part in one row's answer |
| `formula` | `Formula`: a tree with the names of its columns, as users hold it |
"""

# ruff: noqa: F401

from rosenblatt.model.expression.evaluation import derivative, evaluate
from rosenblatt.model.expression.formula import Formula
from rosenblatt.model.expression.nodes import (
    Axis,
    Bins,
    Call,
    Centred,
    Clipped,
    Constant,
    Expression,
    Filled,
    Levels,
    Lookup,
    Parameter,
    Power,
    Product,
    Steps,
    Sum,
    Variable,
    WeightedSum,
    Words,
    add,
    columns_of,
    multiply,
    power,
    substitute,
    terms_of,
)
from rosenblatt.model.expression.parsing import parse
from rosenblatt.model.expression.text import to_text
