"""Rows keep their targets when X and y are Dask collections, in every estimator."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier

from rosenblatt import (
    AveragedPerceptron,
    KernelPerceptron,
    Perceptron,
    ProductRegressor,
    QuadraticRegressor,
    SquareNetwork,
)

ROWS, COLUMNS = 300, ["a", "b"]


@pytest.fixture(scope="module")
def table():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(ROWS, 2)), columns=COLUMNS)
    return frame.assign(key=range(ROWS), label=1 * (frame.a > 0), value=frame.a * frame.b)


def merged(table, **options):
    targets = dd.from_pandas(table.drop(columns=COLUMNS)[::-1], 2, sort=False)
    return dd.from_pandas(table[[*COLUMNS, "key"]], 4).merge(targets, on="key", **options)


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (Perceptron(), "fit"),
        (Perceptron(), "partial_fit"),
        (AveragedPerceptron(), "partial_fit"),
        (KernelPerceptron(), "fit"),
        (QuadraticRegressor(), "fit"),
        (ProductRegressor(), "fit"),
        (SquareNetwork(random_state=0), "fit"),
    ],
    ids=str,
)
def test_columns_of_a_merged_frame_stay_in_step(model, method, table):
    target, frame = "label" if is_classifier(model) else "value", merged(table)
    model = getattr(clone(model), method)(frame[COLUMNS], frame[target])
    expected = model.score(table[COLUMNS], table[target], table.key)
    assert expected > 0.85
    assert model.score(frame[COLUMNS], frame[target], frame.key) == pytest.approx(expected)


@pytest.mark.parametrize("model", [Perceptron(), AveragedPerceptron(), SquareNetwork()], ids=str)
@pytest.mark.parametrize("way", ["disk", "tasks", "broadcast"])
def test_arrays_that_left_a_merge_separately_are_refused(model, way, table):
    with dask.config.set({"dataframe.shuffle.method": "tasks" if way == "tasks" else "disk"}):
        frame = merged(table, broadcast=way == "broadcast")
        X, y = frame[COLUMNS].values, frame.label.values
        for pair in (X, y), (frame[COLUMNS], y), (X, y.compute()), (X.compute(), y):
            with pytest.raises(ValueError, match="different orders"):
                model.fit(*pair)


def test_the_advice_to_persist_works_on_a_cluster(table, cluster):
    with cluster.as_current(), dask.config.set({"dataframe.shuffle.method": "p2p"}):
        for frame in merged(table, broadcast=False), dd.from_pandas(table, 4).shuffle("key"):
            with pytest.raises(ValueError, match="different orders"):
                Perceptron().fit(frame[COLUMNS].values, frame.label.values)
            frame = frame.persist()
            for y in frame.label.values, frame.label.compute():
                assert (
                    Perceptron().fit(frame[COLUMNS].values, y).score(frame[COLUMNS].values, y) == 1
                )


def test_the_advice_to_persist_works_on_threads(table):
    frame = merged(table, broadcast=False).persist()
    assert (
        Perceptron().fit(frame[COLUMNS].values, frame.label.compute()).stop_reason_ == "separated"
    )


def test_plain_arrays_give_the_model_that_they_give_in_memory(table):
    X, y = table[COLUMNS].to_numpy(), table.label.to_numpy()
    expected, lazy = Perceptron().fit(X, y).coef_, da.from_array(X, (70, 1))
    for rows in lazy, da.from_array(X, (70, 2)).map_blocks(sparse.csr_matrix):
        np.testing.assert_allclose(Perceptron().fit(rows, da.from_array(y, 50)).coef_, expected)
    assert Perceptron().fit(lazy, y, sample_weight=2.0).score(lazy, y) == 1
