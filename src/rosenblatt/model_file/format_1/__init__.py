"""The record of a model in a file of format 1, as format 2 would hold it.

This package is all that knows format 1.
"""

from typing import Any

import numpy as np

from rosenblatt.model_file.format_1 import estimators
from rosenblatt.model_file.format_1.estimators import Fields, ObjectReader


def record_of(tree: Any, arrays: list[np.ndarray]) -> Fields:
    old = ObjectReader(arrays).read(tree)
    if old["class"] == "Formula":
        return {"name": "Formula", "formula": estimators.formula(old)}
    if old["class"] == "TableModel":
        from rosenblatt.model_file.format_1 import table  # It is slow to import.

        return table.record(old)
    return estimators.record(old)
