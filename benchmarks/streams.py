"""One row at a time, from an unfitted model, beside river and scikit-learn."""

from functools import partial

import data
from race import Race
from river import linear_model as river_linear
from river import preprocessing
from sklearn import linear_model

from rosenblatt import AveragedPerceptron, Perceptron


def one_by_one(create, rows, labels):
    model, right = create(), 0
    for x, y in zip(rows, labels, strict=True):
        if model.predict_one(x) == y:
            right += 1
        model.learn_one(x, y)
    return right / len(labels)


def batches_of_one(create, X, y):
    model = create().partial_fit(X[:1], y[:1], classes=[0, 1])
    for i in range(1, len(y)):
        model.partial_fit(X[i : i + 1], y[i : i + 1])


def scaled_river():
    return preprocessing.StandardScaler() | river_linear.Perceptron()


def races():
    for ours, theirs in (Perceptron, river_linear.Perceptron), (AveragedPerceptron, scaled_river):
        job = f"`{ours.__name__}`"
        for columns in 5, 20, 100:
            _, X, y, _, _ = data.linear("", 20_000, columns)
            dicts = [{f"x{j}": value for j, value in enumerate(row)} for row in X.tolist()]
            labels = (y > 0).tolist()
            peers = {"river": partial(one_by_one, theirs, dicts, labels)}
            for form, rows, floor in ("Arrays", list(X), 4), ("Dicts", dicts, 3):
                own, name = partial(one_by_one, ours, rows, labels), f"{form} of {columns}"
                share = "{:.1%}".format
                yield Race(f"{job}, a row", name, own, peers, floor, share, len(y), seconds=0)
        _, X, y, _, _ = data.linear("", 2000, 20)
        own, peer = (partial(batches_of_one, m, X, y) for m in (ours, linear_model.Perceptron))
        yield Race(
            f"{job}, `partial_fit`", "One row of 20", own, {"sklearn": peer}, 20, calls=len(y)
        )
