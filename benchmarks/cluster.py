"""`AveragedPerceptron` on a local Dask cluster, beside dask-ml's `Incremental` and one machine."""

from functools import partial

import dask.array as da
import numpy as np
from dask_ml.wrappers import Incremental
from distributed import Client, wait
from perceptron import problem
from sklearn import linear_model
from timing import duration, race

from rosenblatt import AveragedPerceptron

ROWS, TEST, PARTS, CLASSES, PASSES = 2_000_000, 200_000, 16, 4, 3


def incremental(X, y):
    model = Incremental(linear_model.Perceptron(), random_state=0)
    for _ in range(PASSES):
        model.partial_fit(X, y, classes=np.arange(CLASSES))
    return model.estimator_


def main():
    X, y = problem(ROWS + TEST, 20, CLASSES, np.float64, None)
    test, X, y = (X[ROWS:], y[ROWS:]), X[:ROWS], y[:ROWS]
    ours = partial(AveragedPerceptron, max_iter=PASSES)
    print("| Rows | Trainer | Time | Accuracy |\n|---|---|--:|--:|")
    (seconds,) = race(partial((model := ours()).fit, X, y), seconds=0)
    print(f"| In memory | `AveragedPerceptron` | {duration(seconds)} | {model.score(*test):.2%} |")
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        for name, order in ("Mixed", slice(None)), ("Sorted by class", y.argsort()):
            lazy = [da.from_array(part[order], (ROWS // PARTS, *part.shape[1:])) for part in (X, y)]
            wait(lazy := client.persist(lazy))
            jobs = {"`AveragedPerceptron`": partial(ours().fit, *lazy)}
            jobs["`Incremental(Perceptron())`"] = partial(incremental, *lazy)
            for (trainer, job), seconds in zip(
                jobs.items(), race(*jobs.values(), seconds=0), strict=True
            ):
                print(f"| {name} | {trainer} | {duration(seconds)} | {job().score(*test):.2%} |")


if __name__ == "__main__":
    main()
