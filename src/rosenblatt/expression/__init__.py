"""What a readable model is: one immutable tree, and what can be done with it.

| Module | Job |
|---|---|
| `nodes` | The kinds of node, and how to build and walk a tree |
| `evaluation`, `cells` | Its value on each row of a table |
| `derivative` | Its slope, as another tree |
| `text`, `parsing` | As plain text, and back |
| `latex`, `symbolic`, `plain_data` | As LaTeX, for SymPy, and as JSON and back |
| `polynomials`, `arranging` | Multiplied out, and put as a person would write it |
| `formula` | `Formula`: a tree with the names of its columns, as users hold it |
"""

from rosenblatt.expression.derivative import derivative
from rosenblatt.expression.evaluation import evaluate
from rosenblatt.expression.formula import Formula
from rosenblatt.expression.nodes import (
    Call,
    Column,
    Constant,
    Expression,
    Filled,
    Lookup,
    Parameter,
    Power,
    Product,
    Sum,
    WeightedSum,
    Words,
    add,
    columns_of,
    multiply,
    power,
    substitute,
    terms_of,
)
from rosenblatt.expression.parsing import parse
from rosenblatt.expression.text import to_text

__all__ = [
    "Call",
    "Column",
    "Constant",
    "Expression",
    "Filled",
    "Formula",
    "Lookup",
    "Parameter",
    "Power",
    "Product",
    "Sum",
    "WeightedSum",
    "Words",
    "add",
    "columns_of",
    "derivative",
    "evaluate",
    "multiply",
    "parse",
    "power",
    "substitute",
    "terms_of",
    "to_text",
]
