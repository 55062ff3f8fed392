"""`Perceptron` and `AveragedPerceptron`, beside scikit-learn and mlpack."""

from functools import partial

import data
import mlpack
import numpy as np
from race import Race
from scipy import sparse
from sklearn import linear_model
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import LabelEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from rosenblatt import AveragedPerceptron, Perceptron

EPOCHS = 10
SHAPES = [
    ("Tiny", 150, 4, 3),
    ("Tall", 1_000_000, 5),
    ("Middling", 100_000, 50),
    ("Wide", 2_000, 10_000),
    ("10 classes", 20_000, 784, 10),
    ("26 classes", 20_000, 16, 26),
    ("float32", 200_000, 100, 2, np.float32),
    ("Sparse", 100_000, 10**6, 2, np.float64, 50),
    ("Sparse, 10 classes", 50_000, 10**6, 10, np.float64, 50),
]
EVERYDAY_SHAPES = [
    ("Small", 700, 9),
    ("4 classes", 3_000, 25, 4),
    ("Wide", 9_000, 2_300),
    ("Middling", 40_000, 130),
    ("Tall", 300_000, 7),
    ("12 classes", 5_000, 300, 12),
    ("Sparse", 20_000, 30_000, 2, np.float64, 25),
    ("Sparse, 3 classes", 20_000, 60_000, 3, np.float64, 40),
]


class Mlpack:
    """One of mlpack's programs as an estimator. It takes dense rows and numbered classes."""

    def __init__(self, program, **options):
        self.program, self.options = program, options

    def fit(self, X, y):
        self.labels = LabelEncoder()
        numbers = self.labels.fit_transform(y)
        self.model = self.program(training=X, labels=numbers, **self.options)["output_model"]
        return self

    def predict(self, X):
        return self.labels.classes_[self.program(input_model=self.model, test=X)["predictions"]]

    def __sklearn_tags__(self):
        return linear_model.Perceptron().__sklearn_tags__()

    def __sklearn_is_fitted__(self):
        return hasattr(self, "model")


class MlpackLogistic(Mlpack):
    """For two classes, where it is faster than mlpack's softmax."""

    def __init__(self):
        super().__init__(None)

    def fit(self, X, y):
        self.labels, self.model = LabelEncoder(), mlpack.LogisticRegression()
        self.model.fit(labels=self.labels.fit_transform(y), training=X)
        return self

    def predict(self, X):
        return self.labels.classes_[self.model.predict(X)]


def fits(job, table, ours, peers, floor, **more):
    ours, *theirs = (partial(model.fit, table.X, table.y) for model in (ours, *peers.values()))
    return Race(
        job, str(table), ours, dict(zip(peers, theirs, strict=True)), floor, table.accuracy, **more
    )


def read_in_training(X, epochs=EPOCHS):
    return epochs * (X.data.nbytes + X.indices.nbytes if sparse.issparse(X) else X.nbytes)


def equal_epochs(shapes=SHAPES, epochs=EPOCHS):
    """On one thread each."""
    options, job = {"max_iter": epochs, "tol": None}, f"{epochs} epochs"
    with threadpool_limits(1):
        for shape in shapes:
            table, peers = data.linear(*shape), {"sklearn": linear_model.Perceptron(**options)}
            ours, read = Perceptron(**options, pocket=False), read_in_training(table.X, epochs)
            yield fits(job, table, ours, peers, 3, read=read)
            yield fits(f"{job} and the pocket", table, Perceptron(**options), peers, 3)


def few_epochs():
    return equal_epochs(EVERYDAY_SHAPES, 5)


def in_order():
    """mlpack does not shuffle, so here nobody does. Then each class gets a core."""
    options = {"max_iter": EPOCHS, "tol": None, "shuffle": False}
    images = data.fashion().converted(lambda X: X / 255)
    with threadpool_limits(1):
        for table in (
            data.linear("Tall", 400_000, 11),
            data.linear("5 classes", 60_000, 90, 5),
            images,
        ):
            peers = {
                "sklearn": linear_model.Perceptron(**options),
                "mlpack": Mlpack(mlpack.perceptron, max_iterations=EPOCHS),
            }
            ours, read = Perceptron(**options, pocket=False), read_in_training(table.X)
            yield fits("10 epochs in order", table, ours, peers, 3, read=read)
    options["n_jobs"] = 2
    peers = {"sklearn": linear_model.Perceptron(**options)}
    yield fits("The same, `n_jobs=2`", images, Perceptron(**options, pocket=False), peers, 3)


def perceptron():
    for table in data.forms():
        peers = {"sklearn": linear_model.Perceptron()}
        yield fits("`Perceptron().fit`", table, Perceptron(), peers, 3)


def averaged():
    for table in data.forms():
        dense = not sparse.issparse(table.X)
        peers = {"sklearn": linear_model.LogisticRegression()}
        if dense and table.name != "Fashion-MNIST":  # There it takes minutes.
            two = len(np.unique(table.y)) == 2
            peers["mlpack"] = MlpackLogistic() if two else Mlpack(mlpack.softmax_regression)
        scaled = {n: make_pipeline(StandardScaler(with_mean=dense), p) for n, p in peers.items()}
        yield fits("`AveragedPerceptron().fit`", table, AveragedPerceptron(), scaled, 2)


def predictions(job, name, X, method, ours, peers, floor):
    ours, *theirs = (partial(getattr(model, method), X) for model in (ours, *peers.values()))
    return Race(job, name, ours, dict(zip(peers, theirs, strict=True)), floor, seconds=0.4)


def predict():
    """The two linear models share their code for `predict`."""
    for place, table in enumerate(data.forms()):
        X, few = table.X, (table.X[:2000], table.y[:2000])
        ours, peers = (
            Perceptron(max_iter=1).fit(*few),
            {"sklearn": linear_model.Perceptron(max_iter=1)},
        )
        if not sparse.issparse(X):
            peers["mlpack"] = Mlpack(mlpack.perceptron, max_iterations=1)
        peers = {name: peer.fit(*few) for name, peer in peers.items()}
        yield predictions("`predict`", str(table), X, "predict", ours, peers, 1.5)
        if place in (1, 6, 7):
            yield predictions("`predict`, one row", table.name, X[:1], "predict", ours, peers, 5)
        if place in (1, 2, 6):
            ours = AveragedPerceptron(max_iter=1).fit(*few)
            peers = {"sklearn": linear_model.LogisticRegression(max_iter=5).fit(*few)}
            yield predictions("`predict_proba`", str(table), X, "predict_proba", ours, peers, 1.5)
