"""Which value a cell stands for, and which it must not."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from rosenblatt import TableModel
from rosenblatt.model.categories import Values


@pytest.mark.parametrize(
    ("values", "cells"),
    [
        (["Y", "N", ""], [True, np.True_, 1, 1.0, "TRUE", "y", "t"]),
        (["yes", "no", "unknown"], [True, "True"]),
        (["f", "m"], [False]),  # As DuckDB reads a file that has only women.
        (["1e21"], [1e21, np.float32(1e21), 10**21, Decimal("1E+21")]),
        (["0.33333334", "0.3"], [1 / 3, np.float32(1 / 3), "0.333333333333333"]),
        (["007", "8"], [7, 7.0, "7"]),
        (["2024-01-05"], [date(2024, 1, 5), datetime(2024, 1, 5), "2024-01-05T02:00+02:00"]),
        (["09:30"], [time(9, 30)]),
        (["90"], [timedelta(seconds=90)]),
        (["", "a"], [None, np.nan, pd.NA, pd.NaT, " N/A"]),
    ],
)
def test_a_value_is_found_however_it_is_typed(values, cells):
    assert {Values(values).find(cell) for cell in cells} == {values[0]}


@pytest.mark.parametrize(
    ("values", "cells"),
    [
        (["f", "m"], [0, "no", "F"]),
        (["1", "yes", "no"], [True, "t"]),
        (["07", "007"], [7]),
        (["16777217"], [16777216, np.float32(16777217)]),
        ([str(2**60)], [2**60 + 1]),
        (["0.1"], [0.100001]),
        (["Aa", "aa"], ["AA"]),
        (["2024-01-05"], ["2024-01-05 00:00:01", "2024-13-45"]),
        (["a"], [None, "1e999", "9" * 5_000]),
    ],
)
def test_another_value_is_new(values, cells):
    assert {Values(values).find(cell) for cell in cells} == {None}


def test_training_keeps_apart_what_only_a_change_of_type_would_join():
    values = ["1", "yes", "true", "007", "7", "1e2", "100", "2024-01-05", "2024-01-05T00:00Z"]
    table = pd.DataFrame({"k": values * 3, "y": np.tile(np.arange(9) / 2, 3)})
    model = TableModel(model="linear", kinds={"k": "category"}).fit(table)
    np.testing.assert_allclose(model.predict(table), table.y, atol=1e-6)
