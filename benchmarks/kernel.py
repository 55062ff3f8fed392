"""`KernelPerceptron` beside scaled SVC, both with their defaults."""

import data
from linear import fits, predictions
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_blobs, make_classification, make_moons
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from rosenblatt import KernelPerceptron

ROWS, NEW = 20_000, 3_000


def tables():
    def made(name, make, rows=ROWS, **options):
        return data.split(name, *make(rows + NEW, random_state=data.SEED, **options), rows)

    yield made("Moons", make_moons, 500, noise=0.3)
    yield made("3 blobs that overlap", make_blobs, 500, cluster_std=2)
    yield made("4 classes", make_classification, 500, n_informative=8, n_classes=4)
    yield made("Noisy labels", make_classification, 500, n_features=60, flip_y=0.1)
    yield made("Moons", make_moons, 2000, noise=0.3)
    yield made("Moons", make_moons, noise=0.3)
    yield made("Clean blobs", make_blobs, n_features=10, centers=5)
    yield made("10 classes", make_classification, n_features=30, n_informative=15, n_classes=10)
    yield made("Noisy labels", make_classification, n_features=120, n_informative=25, flip_y=0.1)
    images = data.fashion(ROWS)
    yield images._replace(new=images.new[:NEW], truth=images.truth[:NEW])


def races():
    for table in tables():
        ours, peers = KernelPerceptron(), {"SVC": make_pipeline(StandardScaler(), SVC())}
        floor = 10 if len(table.y) >= ROWS else 1
        if floor == 1:  # Here most of our time goes to the probabilities, which SVC lacks.
            peers["calibrated SVC"] = CalibratedClassifierCV(clone(peers["SVC"]), ensemble=False)
        yield fits("`KernelPerceptron.fit`", table, ours, peers, floor)
        if hasattr(ours, "classes_") and len(table.y) >= ROWS:
            name = f"{table.name}, {NEW:,} rows"
            yield predictions("Its `predict`", name, table.new, "predict", ours, peers, floor)
            if table.name == "10 classes":
                one = table.new[:1]
                yield predictions("Its `predict`", "One row", one, "predict", ours, peers, 5)
