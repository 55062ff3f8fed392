"""`AveragedPerceptron` on two local Dask workers, beside dask-ml's `Incremental`."""

import os
from functools import partial
from unittest.mock import patch

import dask.array as da
import data
import numpy as np
from dask_ml.wrappers import Incremental
from distributed import Client, wait
from race import Race
from sklearn import linear_model

from rosenblatt import AveragedPerceptron

ROWS, PARTS, CLASSES, PASSES = 2_000_000, 16, 4, 3


def incremental(X, y):
    model = Incremental(linear_model.Perceptron(), random_state=0)
    for _ in range(PASSES):
        model.partial_fit(X, y, classes=np.arange(CLASSES))
    return model.estimator_


def races():
    table = data.linear("", ROWS, 20, CLASSES)
    workers = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    # Dask sets OMP_NUM_THREADS=1, which would pass on to the processes of later races.
    with patch.dict(os.environ), Client(**workers) as client:
        for name, order in ("Mixed", slice(None)), ("Sorted by class", table.y.argsort()):
            lazy = [da.from_array(p[order], (ROWS // PARTS, *p.shape[1:])) for p in table[1:3]]
            wait(lazy := client.persist(lazy))
            ours = partial(AveragedPerceptron(max_iter=PASSES).fit, *lazy)
            peers, name = {"dask-ml": partial(incremental, *lazy)}, str(table._replace(name=name))
            yield Race("3 passes on a cluster", name, ours, peers, None, table.accuracy)
