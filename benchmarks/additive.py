"""The additive models beside default LightGBM and InterpretML's EBM: loss, fit and predict.

Each table is split once, with a quarter held out. All three run on the same number of threads.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from rosenblatt import AdditiveClassifier, AdditiveRegressor

CLASSES = {
    "bank": "deposit", "credit_default": "default.payment.next.month", "coupon": "Y",
    "churn": "churn", "magic": "Class", "satellite": "Class", "adult": "14",
}  # fmt: skip
NUMBERS = {
    "houses": "median_house_value", "diamonds": "price", "protein": "y", "wine_quality": "quality",
    "bike": "cnt",
}  # fmt: skip
SHAPES = {"tall": (1_000_000, 30), "wide": (10_000, 1000)}


def table(folder, name):
    if name in SHAPES:
        random = np.random.default_rng(0)
        X = random.normal(size=(SHAPES[name][0] * 4 // 3, SHAPES[name][1]))
        score = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + (X[:, 3] > 1) + X[:, 4:10].sum(axis=1) / 3
        return X, score + random.logistic(size=len(X)) > 0
    if name == "adult":
        X = pd.read_csv(folder / "classify" / "adult-train.csv", header=None).rename(columns=str)
    else:
        X = pd.read_csv(folder / "tables" / f"{name}.csv.gz")
    y = X.pop((CLASSES | NUMBERS)[name]).to_numpy()
    return X.astype({key: "category" for key in X if X[key].dtype.kind not in "fiub"}), y


def models(classifies, threads, ebm_bags):
    yield (AdditiveClassifier if classifies else AdditiveRegressor)()
    yield (LGBMClassifier if classifies else LGBMRegressor)(n_jobs=threads, verbose=-1)
    if ebm_bags:
        from interpret import glassbox

        kind = "Classifier" if classifies else "Regressor"
        yield getattr(glassbox, f"ExplainableBoosting{kind}")(n_jobs=threads, outer_bags=ebm_bags)


def quickest(job):
    """Of three runs, or of one that takes over two seconds."""
    times = []
    while len(times) < 3 and sum(times) < 2:
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return min(times), result


def measure(model, classifies, X, new, y, truth):
    fit, _ = quickest(lambda: model.fit(X, y))
    predict, answers = quickest(lambda: (model.predict_proba if classifies else model.predict)(new))
    return (log_loss if classifies else root_mean_squared_error)(truth, answers), fit, predict


def ratios(own, peer):
    return [own[0] / peer[0], peer[1] / own[1], peer[2] / own[2]]


def cells(ratios):
    return " | ".join(f"{loss:.3f} | {fit:.1f}× | {new:.0f}×" for loss, fit, new in ratios)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder with tables/ and classify/")
    parser.add_argument("--only", nargs="+", default=[*CLASSES, *NUMBERS], help="also tall, wide")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--ebm-bags", type=int, default=0, help="EBM's default, 14, takes an hour")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Table | Loss | Fit | Then for each peer: our loss ÷ its | Fit | Predict |")
    found = []
    for name in args.only:
        (X, y), classifies = table(args.folder, name), name not in NUMBERS
        parts = train_test_split(X, y, random_state=0, stratify=y if classifies else None)
        with threadpool_limits(args.threads):
            field = models(classifies, args.threads, args.ebm_bags)
            own, *peers = (measure(model, classifies, *parts) for model in field)
        found.append([ratios(own, peer) for peer in peers])
        print(f"| {name} | {own[0]:.4g} | {own[1]:.2f} s | {cells(found[-1])} |", flush=True)
    print(f"| Geometric mean | | | {cells(np.exp(np.log(found).mean(axis=0)))} |")


if __name__ == "__main__":
    main()
