import os
import signal
from functools import partial

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_classification

from rosenblatt import AveragedPerceptron
from rosenblatt.linear.averaged import parts


def table(classes, rows=24_000):
    X, y = make_classification(
        rows + 20_000, 12, n_informative=7, n_classes=classes, n_clusters_per_class=1,
        random_state=classes,
    )  # fmt: skip
    X = X * np.logspace(-2, 3, 12) + 40
    return X[:rows], y[:rows], X[rows:], y[rows:]


def pair(X, y):
    return X, y


def in_parts(X, y, count):
    return [partial(pair, X[rows], y[rows]) for rows in np.array_split(np.arange(len(y)), count)]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_parts_in_their_order_are_the_whole_table(form):
    X, y, _, _ = table(3, 500)
    order = np.argsort(y == 0, kind="stable")  # The first parts lack a class.
    X, y, model = (
        form(X[order]),
        y[order],
        AveragedPerceptron(shuffle=False, class_weight="balanced"),
    )
    assert_allclose(model.fit_parts(in_parts(X, y, 7)).coef_.copy(), model.fit(X, y).coef_, 1e-6)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("order", ["as drawn", "by class", "by a column"])
def test_mixing_is_within_half_a_point_of_one_machine(classes, order):
    X, y, new_X, new_y = table(classes)
    alone = AveragedPerceptron().fit(X, y).score(new_X, new_y)
    rows = {
        "as drawn": np.arange(len(y)),
        "by class": y.argsort(),
        "by a column": X[:, 0].argsort(),
    }
    chunks = tuple(np.bincount(y).tolist()) if order == "by class" else 6000
    lazy = da.from_array(X[rows[order]], (chunks, 5))
    mixed = AveragedPerceptron().fit(lazy, y[rows[order]])
    assert mixed.score(new_X, new_y) > alone - 0.005


def test_a_frame_with_text_labels_and_an_empty_partition():
    X, y, _, _ = table(3, 900)
    frame = pd.DataFrame(X).add_prefix("c").assign(label=np.array(list("abc"))[y], row=range(900))
    lazy = dd.from_pandas(frame, 3).query("row >= 300")
    rows, known = lazy.drop(columns=["label", "row"]), frame.iloc[300:, :12]
    model = AveragedPerceptron().fit(rows, lazy["label"])
    assert model.feature_names_in_[0] == "c0"
    assert_array_equal(model.predict(rows).compute(), model.predict(known))
    assert_allclose(model.predict_proba(rows).compute(), model.predict_proba(known))
    assert model.score(rows, lazy["label"]) > 0.7
    in_memory = AveragedPerceptron().fit(rows, frame["label"][300:], sample_weight=2.0)
    assert_array_equal(in_memory.coef_, model.coef_)


def test_a_killed_worker_changes_nothing(cluster, monkeypatch):
    X, y, _, _ = table(2, 4000)
    X, y = da.from_array(X[y.argsort()], 1000), da.from_array(np.sort(y), 700)
    alone = AveragedPerceptron().fit(X, y)
    victims, add = list(cluster.run(os.getpid).values())[:1], parts.Cluster._sum

    def kill_then_add(*args):
        if victims:
            os.kill(victims.pop(), signal.SIGKILL)
        return add(*args)

    monkeypatch.setattr(parts.Cluster, "_sum", kill_then_add)
    with cluster.as_current():
        spread = AveragedPerceptron().fit(X, y)
    assert not victims
    assert_array_equal(spread.coef_, alone.coef_)
    assert any(cluster.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_bad_parts_are_named():
    X, y, _, _ = table(2, 100)
    with pytest.raises(ValueError, match="different columns"):
        AveragedPerceptron().fit_parts([partial(pair, X, y), partial(pair, X[:, 1:], y)])
    with pytest.raises(ValueError, match="one class"):
        AveragedPerceptron().fit(da.from_array(X, 50), 0 * y)
    with pytest.raises(ValueError, match="100 rows"):
        AveragedPerceptron().fit(da.from_array(X, 50), y[1:])
    with pytest.raises(ValueError, match="no rows"):
        AveragedPerceptron().fit_parts([])


@pytest.mark.parametrize("step", ["as read", "shuffled", "y in other partitions", "arrays"])
def test_labels_stay_with_their_rows_in_a_folder_of_parquet_files(step, tmp_path):
    X, y, _, _ = table(2, 1200)
    frame = pd.DataFrame(X).add_prefix("c").assign(y=y, key=np.arange(1200) % 50)
    dd.from_pandas(frame, 12).to_parquet(tmp_path)
    lazy, names = dd.read_parquet(tmp_path), list(frame.columns[:12])
    lazy = lazy.shuffle("key") if step == "shuffled" else lazy
    rows, labels = lazy[names], lazy["y"]
    if step == "y in other partitions":
        labels = labels.repartition(npartitions=5)
    if step == "arrays":
        rows, labels = rows.to_dask_array(), labels.to_dask_array()
    known = X if step == "arrays" else frame[names]
    model = AveragedPerceptron().fit(rows, labels)
    assert model.classes_.dtype == y.dtype
    assert model.score(known, y) > AveragedPerceptron().fit(X, y).score(X, y) - 0.01
    assert model.score(rows, labels) == model.score(known, y)
