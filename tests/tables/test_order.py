"""Inside `tables`, too, imports point one way."""

import re
from pathlib import Path

from rosenblatt import tables

SOURCE = Path(tables.__file__).parent
ORDER = ["model", "fitting", "formulas", "training", "predicting", "rows", "columns", "sources"]


def test_imports_point_down():
    def depth(name):
        return ORDER.index(name) if name in ORDER else len(ORDER)

    upward = []
    for path in set(SOURCE.rglob("*.py")) - {SOURCE / "__init__.py"}:
        own = path.relative_to(SOURCE).parts[0].removesuffix(".py")
        used = re.findall(r"from rosenblatt\.tables\.(\w+)", path.read_text(encoding="utf-8"))
        upward += [(path.name, other) for other in used if depth(other) < depth(own)]
    assert upward == []
