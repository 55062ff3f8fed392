"""One row at a time: predict and then learn, beside river and scikit-learn."""

from functools import partial

from perceptron import problem
from river import linear_model as river_linear
from river import preprocessing
from sklearn import linear_model
from timing import duration, race

from rosenblatt import AveragedPerceptron, Perceptron

ROWS = 20_000


def one_by_one(create, rows, labels):
    model = create()
    for x, y in zip(rows, labels, strict=True):
        model.predict_one(x)
        model.learn_one(x, y)


def batches_of_one(create, X, y):
    model = create().partial_fit(X[:1], y[:1], classes=[0, 1])
    for i in range(1, len(y)):
        model.partial_fit(X[i : i + 1], y[i : i + 1])


def scaled_river():
    return preprocessing.StandardScaler() | river_linear.Perceptron()


def main():
    print("| Model | Columns | Rows as | Ours, a row | Peer | Ratio |\n|---|--:|---|--:|--:|--:|")
    for ours, theirs in (Perceptron, river_linear.Perceptron), (AveragedPerceptron, scaled_river):
        for columns in 5, 20, 100:
            X, y = problem(ROWS, columns, 2, float, None)
            dicts = [{f"x{j}": value for j, value in enumerate(row)} for row in X.tolist()]
            labels = (y > 0).tolist()
            jobs = [(theirs, dicts), (ours, list(X)), (ours, dicts)]
            peer, *times = race(*(partial(one_by_one, *job, labels) for job in jobs), seconds=0)
            for form, own in zip(("arrays", "dicts"), times, strict=True):
                cells = duration(own / ROWS), duration(peer / ROWS), f"{peer / own:.1f}"
                print(f"| `{ours.__name__}` | {columns} | {form} | {' | '.join(cells)} |")
    X, y = problem(2000, 20, 2, float, None)
    models = linear_model.Perceptron, Perceptron, AveragedPerceptron
    peer, *times = race(*(partial(batches_of_one, model, X, y) for model in models), seconds=0)
    for model, own in zip(models[1:], times, strict=True):
        cells = duration(own / len(y)), duration(peer / len(y)), f"{peer / own:.0f}"
        print(f"| `{model.__name__}` | 20 | `partial_fit` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
