"""Reading a small table for predicting waits for no library that it does not use."""

import pickle
import subprocess
import sys

import pandas as pd
import pytest

PROGRAM = """
import pickle, sys
from rosenblatt.reading import ReadOptions, read_new_rows
[new] = read_new_rows(sys.argv[1], ReadOptions(), pickle.load(sys.stdin.buffer), list)
assert len(new.rows) == 4
print(*sys.modules)
"""
HEAVY = {"numba", "sklearn", "scipy", "joblib", "threadpoolctl"}


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
@pytest.mark.parametrize(("kind", "needed"), [("category", set()), ("text", {"scipy"})])
def test_new_rows_are_read_without_the_heavy_libraries(table_of, tmp_path, suffix, kind, needed):
    frame = pd.DataFrame(
        {"x": [1.5, 2, None, 4], "day": "2024-02-13", "word": list("uvvu"), "y": list("abab")}
    )
    path = tmp_path / f"table.{suffix}"
    write = {"csv": frame.to_csv, "parquet": frame.to_parquet, "xlsx": frame.to_excel}[suffix]
    write(path, index=False)
    schema = pickle.dumps(table_of(path, kinds={"word": kind}).schema)
    loaded = subprocess.check_output([sys.executable, "-c", PROGRAM, path], input=schema)
    assert HEAVY & set(loaded.decode().split()) == needed
