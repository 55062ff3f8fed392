"""Copy from our own source the helpers that an exported program calls.

So a cell is read by the same lines in the export as in `predict`.
"""

import ast
import inspect
import sys
from functools import cache
from typing import NamedTuple

from rosenblatt.exporting import runtime
from rosenblatt.model.expression.cells import words_in
from rosenblatt.reading import tidy


class Definition(NamedTuple):
    source: str
    needs: frozenset[str]


@cache
def definitions() -> dict[str, Definition]:
    """Each name at the top of the modules that hold helpers, in the order of the source."""
    found: dict[str, Definition] = {}
    for module in sys.modules[tidy.__module__], sys.modules[words_in.__module__], runtime:
        lines = inspect.getsource(module).split("\n")
        for node in ast.parse("\n".join(lines)).body:
            source = "\n".join(lines[node.lineno - 1 : node.end_lineno])
            match node:
                case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Assign([ast.Name(name)]):
                    found[name] = Definition(source, _global_names(node))
                case ast.Import([ast.alias(name)]) if name in sys.stdlib_module_names:
                    found[name] = Definition(source, frozenset())
                case ast.ImportFrom(str(home), names) if not home.startswith("rosenblatt"):
                    for one in names:
                        line = f"from {home} import {one.name}"
                        found[one.name] = Definition(line, frozenset())
    return found


def needed_by(program: str) -> dict[str, Definition]:
    """The definitions that it uses, and those that they use."""
    known, needed = definitions(), set[str]()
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
