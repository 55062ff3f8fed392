"""`KernelPerceptron` against scaled SVC, both with defaults, on 20,000 rows and 5,000 new ones."""

import argparse
import time
from functools import partial
from pathlib import Path

import pandas as pd
from sklearn.datasets import make_blobs, make_classification, make_moons
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from timing import duration, race

from rosenblatt import KernelPerceptron
from rosenblatt.datasets import make_double_moon

TRAIN, ROWS = 20_000, 25_000
MADE = {
    "noisy labels": partial(make_classification, n_informative=10, flip_y=0.1),
    "10 classes": partial(make_classification, n_features=30, n_informative=15, n_classes=10),
    "noisy moons": partial(make_moons, noise=0.3),
    "clean moons": partial(make_double_moon, lower_centre=(5, 3), shuffle=True),
    "clean blobs": partial(make_blobs, n_features=10, centers=5),
}


def problems(folder):
    for name, make in MADE.items():
        yield name, *make(ROWS, random_state=0)
    if folder:
        frame = pd.read_csv(folder / "adult-train.csv", header=None, nrows=ROWS)
        yield "adult", pd.get_dummies(frame.iloc[:, :-1]).to_numpy(float), frame[14].factorize()[0]


def timed(job):
    """The time and result of a job. One that takes seconds runs only once."""
    start = time.perf_counter()
    result = job()
    seconds = time.perf_counter() - start
    return race(job, seconds=0.3)[0] if seconds < 1 else seconds, result


def measure(model, X, y):
    fit, _ = timed(lambda: model.fit(X[:TRAIN], y[:TRAIN]))
    predict, found = timed(lambda: model.predict(X[TRAIN:]))
    return fit, predict, (found == y[TRAIN:]).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="holds adult and mnist_5k")
    folder = parser.parse_args().folder
    KernelPerceptron(budget=10).fit(*make_moons(500))  # Compile before the clock starts.
    print("| Data | Fit | Times SVC's speed | Predict | Times SVC's speed | Accuracy | SVC's |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, X, y in problems(folder):
        fit, predict, accuracy = measure(KernelPerceptron(), X, y)
        theirs = measure(make_pipeline(StandardScaler(), SVC()), X, y)
        print(
            f"| {name} | {duration(fit)} | {theirs[0] / fit:.0f} | {duration(predict)} "
            f"| {theirs[1] / predict:.0f} | {accuracy:.1%} | {theirs[2]:.1%} |",
            flush=True,
        )
    if folder:
        digits = pd.read_csv(folder / "mnist_5k.csv.gz", header=None).to_numpy()
        folds = StratifiedKFold(5, shuffle=True, random_state=0)
        scores = cross_val_score(KernelPerceptron(), digits[:, :-1], digits[:, -1], cv=folds)
        print(f"\nmnist_5k, five folds: {scores.mean():.1%}, the worst {scores.min():.1%}")


if __name__ == "__main__":
    main()
