"""`Perceptron.fit` against scikit-learn's, at equal epochs and on one thread each."""

import argparse
from functools import partial
from statistics import geometric_mean

import numpy as np
from scipy import sparse
from sklearn import linear_model
from threadpoolctl import threadpool_limits
from timing import duration, race

from rosenblatt import Perceptron

# rows, columns, classes, type, entries in a sparse row
SHAPES = {
    "tiny": (150, 4, 3, np.float64, None),
    "tall and thin": (1_000_000, 5, 2, np.float64, None),
    "middling": (100_000, 50, 2, np.float64, None),
    "wide": (2_000, 10_000, 2, np.float64, None),
    "10 classes": (20_000, 784, 10, np.float64, None),
    "26 classes, narrow": (20_000, 16, 26, np.float64, None),
    "float32": (200_000, 100, 2, np.float32, None),
    "sparse": (100_000, 10**6, 2, np.float64, 50),
    "sparse, 10 classes": (50_000, 10**6, 10, np.float64, 50),
}


def problem(rows, columns, classes, dtype, entries, seed=0):
    """Classes from a linear teacher with noise, so that mistakes never stop."""
    random = np.random.default_rng(seed)
    if entries:
        places = np.sort(random.integers(0, columns, (rows, entries), np.int32)).ravel()
        starts = np.arange(0, len(places) + 1, entries, np.int32)
        X = sparse.csr_array((random.random(len(places), dtype), places, starts), (rows, columns))
        X.sum_duplicates()
    else:
        X = random.standard_normal((rows, columns), dtype)
    scores = X @ random.standard_normal((columns, classes), dtype)
    return X, (scores + 0.2 * scores.std() * random.standard_normal(scores.shape)).argmax(1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES))
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--in-order", action="store_true", help="do not shuffle")
    args = parser.parse_args()
    options = {"max_iter": args.epochs, "tol": None, "shuffle": not args.in_order}
    models = [
        linear_model.Perceptron(**options),
        Perceptron(**options, pocket=False),
        Perceptron(**options),
    ]
    print("| Data | Shape | scikit-learn | `pocket=False` | Ratio | With the pocket |")
    print("|---|---|--:|--:|--:|--:|")
    ratios = []
    for name in args.shapes:
        X, y = problem(*SHAPES[name])
        with threadpool_limits(1):
            theirs, ours, pocket = race(*(partial(model.fit, X, y) for model in models))
        assert len({model.n_iter_ for model in models}) == 1
        ratios.append((theirs / ours, theirs / pocket))
        print(
            f"| {name} | {X.shape[0]:,} × {X.shape[1]:,} | {duration(theirs)} | {duration(ours)} "
            f"| {theirs / ours:.1f} | {theirs / pocket:.1f} |",
            flush=True,
        )
    plain, pocket = map(geometric_mean, zip(*ratios, strict=True))
    print(f"| Geometric mean | | | | **{plain:.1f}** | {pocket:.1f} |")


if __name__ == "__main__":
    main()
