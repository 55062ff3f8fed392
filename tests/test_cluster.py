"""A cluster that loses its last worker gives an error, wherever the work came from."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from rosenblatt import AveragedPerceptron, TableModel, cluster, study

X = np.random.default_rng(0).normal(size=(200, 2))
y = X[:, 0] > 0


def estimator(client, folder):
    with client.as_current():
        AveragedPerceptron().fit(da.from_array(X, 100), y)


def table(client, folder):
    pd.DataFrame({"x": X[:, 0], "y": y}).to_csv(folder / "rows.csv", index=False)
    TableModel().fit(str(folder / "rows.csv"), client=client)


def runs(client, folder):
    study.moons(100, client=client)


@pytest.mark.parametrize("work", [estimator, table, runs])
def test_the_last_worker_leaves(work, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "REPLACEMENT_WAIT", 0.5)
    options = {"n_workers": 1, "processes": False, "dashboard_address": None}
    with LocalCluster(**options) as local, Client(local, set_as_default=False) as client:

        def after_leaving(send):
            def call(*args, **options):
                client.retire_workers(list(client.nthreads()), close_workers=True)
                return send(*args, **options)

            return call

        for name in "submit", "map", "compute":
            monkeypatch.setattr(client, name, after_leaving(getattr(client, name)))
        with pytest.raises(ValueError, match=r"no workers left, and none joined within 0\.5 s"):
            work(client, tmp_path)


def test_a_worker_leaves_with_a_result_that_was_not_yet_fetched(monkeypatch):
    monkeypatch.setattr(cluster, "REPLACEMENT_WAIT", 0.5)
    options = {"n_workers": 1, "processes": False, "dashboard_address": None}
    with LocalCluster(**options) as local, Client(local, set_as_default=False) as client:
        with pytest.raises(TimeoutError, match="its own"):
            next(cluster.awaited(client, [client.submit(time_out)]))
        results = cluster.awaited(client, client.map(abs, [-1, -2]))
        assert next(results) == 1
        local.scale(0)
        local.sync(local._correct_state)
        with pytest.raises(ValueError, match="no workers left"):
            next(results)


def time_out():
    raise TimeoutError("A task's error is its own.")
