"""Whether a target is taken for classes or for numbers."""

import numpy as np
import pandas as pd
import pytest


@pytest.mark.parametrize(
    ("target", "classes"),
    [
        (["a", "b", "c"] * 2, True),
        ([0, 1, 1, 0], True),
        ([0.5, 1.5] * 4, True),
        ([0, 1, 2, 2, 1, 0], True),
        ([*range(10)] * 4, True),
        ([3, 8, *[4, 5, 5, 6, 6, 7] * 9], True),
        ([*range(26)] * 6, True),
        ([100, 200, 300] * 9, True),
        ([68, 79, *[71, 72, 73, 73, 74, 75] * 9], False),
        ([*range(1, 40), *[1, 2, 3, 39] * 60], False),
        ([1, 4, 9, 16], False),
        ([0.24, 0.62, 1, 1.88], False),
        ([120, 120, 340, 340, 95, 95, 800, 800], False),
        ([a * b for a in range(1, 10) for b in range(1, 10)], False),
        ([*range(18, 70)] * 6, False),
        ([0.25, 0.5, 1.5] * 9, False),
        ([9.81] * 5, False),
        (["1.5", "2.25", "-", "7", "8", "none"], False),
    ],
)
def test_classes_or_numbers(target, classes, table_of):
    found = table_of(pd.DataFrame({"x": range(len(target)), "y": target}), classifies=None)
    assert bool(found.schema.classes) is classes
    assert classes or np.isfinite(found.cells["y"]).all()
