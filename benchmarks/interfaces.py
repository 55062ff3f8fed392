"""The linear classifiers with default settings, on the forms of data that users bring."""

import argparse
import warnings
from functools import partial

import numpy as np
import pandas as pd
from perceptron import problem
from sklearn import linear_model
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from timing import duration, race

from rosenblatt import AveragedPerceptron, Perceptron


def frame(rows, columns, classes):
    X, y = problem(rows, columns, classes, np.float64, None, seed=1)
    return pd.DataFrame(X).add_prefix("column "), pd.Series(y).map("class {}".format)


def converted(convert, *shape):
    X, y = problem(*shape, np.float64, None, seed=2)
    return convert(X), y


TABLES = {
    "Small frame, text labels": partial(frame, 600, 12, 3),
    "Frame, text labels": partial(frame, 120_000, 30, 2),
    "Frame, 7 classes": partial(frame, 40_000, 54, 7),
    "Fortran order": partial(converted, np.asfortranarray, 40_000, 300, 2),
    "Integers": partial(converted, lambda X: (20 * X).astype(np.int64), 150_000, 12, 3),
    "100 classes": partial(problem, 12_000, 64, 100, np.float64, None),
    "Sparse": partial(problem, 40_000, 30_000, 4, np.float64, 70),
}


def scaled_logistic(dense):
    return make_pipeline(StandardScaler(with_mean=dense), linear_model.LogisticRegression())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(TABLES))
    warnings.simplefilter("ignore")
    print(
        "| Data | `Perceptron` | Accuracy | `AveragedPerceptron` | Accuracy | `predict` | One row |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name in parser.parse_args().tables:
        X, y = TABLES[name]()
        cut = len(y) * 3 // 4
        known, test = X[:cut], (X[cut:], y[cut:])
        known = np.asfortranarray(known) if name == "Fortran order" else known
        pairs = [
            (Perceptron(), linear_model.Perceptron()),
            (AveragedPerceptron(), scaled_logistic(dense=name != "Sparse")),
        ]
        cells = []
        for pair in pairs:
            ours, theirs = race(
                *(partial(model.fit, known, y[:cut]) for model in pair), seconds=0.5
            )
            scores = " / ".join(f"{model.score(*test):.1%}" for model in pair)
            cells += [f"{duration(ours)} ({theirs / ours:.1f}×)", scores]
        for rows in X, X[:1]:
            ours, theirs = race(*(partial(model.predict, rows) for model in pairs[0]), seconds=0.3)
            cells.append(f"{duration(ours)} ({theirs / ours:.1f}×)")
        print(f"| {name}, {cut:,} × {X.shape[1]:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
