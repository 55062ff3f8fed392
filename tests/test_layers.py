"""Imports point one way, and the heavy libraries load only when they are used."""

import re
import subprocess
import sys
from pathlib import Path

import rosenblatt

SOURCE = Path(rosenblatt.__file__).parent
LAYERS = [
    {"cli"},
    {"plot"},
    {"classics"},
    {"tables", "study", "model_file"},
    {"estimators"},
    {"search"},
    {"expression"},
    {"rules"},
    {"compiled"},
    {"datasets", "repeats", "files", "cluster"},
    {"arrays"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}


def test_imports_point_down():
    upward = []
    for path in set(SOURCE.rglob("*.py")) - set(SOURCE.glob("__*__.py")):
        own = path.relative_to(SOURCE).parts[0].removesuffix(".py")
        source = path.read_text(encoding="utf-8")
        used = set(re.findall(r"^\s*(?:from|import) rosenblatt\.(\w+)", source, re.MULTILINE))
        upward += [(path.name, other) for other in used - {own} if DEPTH[other] <= DEPTH[own]]
    assert upward == []


def test_the_command_starts_without_the_heavy_libraries():
    program = "import sys, rosenblatt.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numba", "sklearn", "matplotlib"} & set(loaded)
