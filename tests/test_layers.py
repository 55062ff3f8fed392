"""Imports point one way, and the heavy libraries load only when they are used."""

import ast
import subprocess
import sys
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import rosenblatt
from rosenblatt.adapters import ADAPTERS

SOURCE = Path(rosenblatt.__file__).parent
KINDS = {home.split(".")[1] for home in ADAPTERS.values()}
LAYERS = [
    {"cli"},
    {"plot"},
    {"classics"},
    {"model_file"},
    {"tables", "study"},
    {"exporting"},
    KINDS,
    {"adapters"},
    {"estimators", "reading", "report"},
    {"inference"},
    {"model"},
    {"compiled"},
    {"datasets", "repeats", "files", "cluster", "layout", "screen"},
    {"arrays", "wording", "warning"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}


def name_of(path):
    return path.relative_to(SOURCE.parent).with_suffix("").parts


def imports_of(path):
    """The modules that a file imports, also within functions or only for their types."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import."
            yield from ((*node.module.split("."), alias.name) for alias in node.names)


def home_of(name):
    """The file that holds an imported name, as the parts of its path."""
    for candidate in name, (*name, "__init__"), name[:-1], (*name[:-1], "__init__"):
        if candidate in IMPORTS:
            return candidate
    return None


IMPORTS = {name_of(path): set(imports_of(path)) for path in SOURCE.rglob("*.py")}
# The package's own __init__ loads public names on first use, so it is above and below nothing.
LINKS = {
    (module, home)
    for module, names in IMPORTS.items()
    for home in map(home_of, names)
    if home and not module[1].startswith("__") and not home[1].startswith("__")
}


def circle_in(links):
    """Files or folders that lie side by side and import each other, or None."""
    graph = defaultdict(set)
    for module, other in links:
        for depth, (own, theirs) in enumerate(zip(module, other, strict=False), 1):
            if own != theirs:
                graph[module[:depth]].add(other[:depth])
                break
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return ["/".join(name) for name in error.args[1]]
    return None


def test_imports_point_down():
    across = [(module, other) for module, other in LINKS if module[1] != other[1]]
    assert [link for link in across if DEPTH[link[1][1]] <= DEPTH[link[0][1]]] == []


def test_no_package_holds_a_circle_of_imports():
    assert circle_in(LINKS) is None


def test_a_circle_through_a_folder_would_be_found():
    links = [(("p", "a"), ("p", "folder", "b")), (("p", "folder", "c"), ("p", "a"))]
    assert set(circle_in(links)) == {"p/a", "p/folder"}


def test_only_compiled_uses_numba():
    users = {
        module[1]
        for module, names in IMPORTS.items()
        if any(name[0] in ("numba", "llvmlite") for name in names)
    }
    assert users == {"compiled"}


def test_only_the_reader_knows_its_inside():
    inside = {module for module, home in LINKS if home[1] == "reading" and home[2] != "__init__"}
    assert {module[1] for module in inside} == {"reading"}


def test_the_command_starts_without_the_heavy_libraries():
    program = "import sys, rosenblatt.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numba", "sklearn", "matplotlib"} & set(loaded)
