"""The benchmarks' tables, in the forms that users bring."""

import gzip
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

SEED = 0
FASHION = Path("/usr/share/datasets/fashion-mnist")  # By Xiao, Rasul and Vollgraf (2017).


class Table(NamedTuple):
    """Rows to learn from, and others to test on."""

    name: str
    X: Any
    y: Any
    new: Any
    truth: Any

    def __str__(self):
        return f"{self.name}, {self.X.shape[0]:,} × {self.X.shape[1]:,}"

    def accuracy(self, model):
        return f"{np.mean(model.predict(self.new) == np.asarray(self.truth)):.1%}"

    def error(self, model):
        """The root mean square, as a share of the target's spread."""
        return f"{np.sqrt(np.mean((model.predict(self.new) - self.truth) ** 2)) / self.y.std():.1e}"

    def converted(self, rows, labels=np.asarray):
        return Table(self.name, rows(self.X), labels(self.y), rows(self.new), labels(self.truth))


def random():
    return np.random.default_rng(SEED)


def split(name, X, y, rows):
    return Table(name, X[:rows], y[:rows], X[rows:], y[rows:])


def linear(name, rows, columns, classes=2, dtype=np.float64, entries=None):
    """Classes from a linear teacher with noise. Sparse rows have so many `entries` each."""
    draw, every = random(), rows + min(max(rows // 4, 2000), 20_000)
    if entries:
        places = np.sort(draw.integers(0, columns, (every, entries), np.int32)).ravel()
        starts = np.arange(0, len(places) + 1, entries, np.int32)
        X = sparse.csr_array((draw.random(len(places), dtype), places, starts), (every, columns))
        X.sum_duplicates()
    else:
        X = draw.standard_normal((every, columns), dtype)
    scores = X @ draw.standard_normal((columns, classes), dtype)
    y = (scores + 0.2 * scores.std() * draw.standard_normal(scores.shape)).argmax(1)
    return split(name, X, y, rows)


def frame(rows, columns, classes=2):
    table = linear(f"Frame, {classes} text labels", rows, columns, classes)
    return table.converted(
        lambda X: pd.DataFrame(X).add_prefix("column "),
        lambda y: pd.Series(y).map("class {}".format),
    )


def fashion(rows=60_000):
    """Pictures of clothes, as bytes."""

    def read(name, header):
        return np.frombuffer(gzip.decompress((FASHION / name).read_bytes())[header:], np.uint8)

    X, new = (read(f"{n}-images-idx3-ubyte.gz", 16).reshape(-1, 784) for n in ("train", "t10k"))
    y, truth = (read(f"{n}-labels-idx1-ubyte.gz", 8).astype(int) for n in ("train", "t10k"))
    return Table("Fashion-MNIST", X[:rows], y[:rows], new, truth)


def forms():
    yield frame(500, 9, 3)
    yield frame(80_000, 35)
    yield frame(25_000, 60, 6)
    yield frame(12_000, 400)
    yield linear("Fortran order", 40_000, 250).converted(np.asfortranarray)
    yield linear("Integers", 150_000, 14, 3).converted(lambda X: (20 * X).astype(np.int64))
    yield linear("100 classes", 10_000, 48, 100)
    yield linear("Sparse, 4 classes", 30_000, 40_000, 4, entries=60)
    yield fashion(20_000)
