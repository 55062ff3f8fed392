"""Does a report rank the columns as permutation importance on held-out rows does?

    python benchmarks/ranking.py FOLDER

The folder holds CSV files whose target is the last column, or is named in `TARGETS`. Each table
gets two useless columns: coin tosses, and throws of a die with 100 sides.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import spearmanr
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import train_test_split

from rosenblatt import TableModel

SHUFFLES = 3
TARGETS = {
    "diamonds": "price",
    "houses": "median_house_value",
    "protein": "y",
    "wine_quality": "quality",
}


def loss(model, table):
    truth = table[model.report_.target]
    if model.report_.classes:
        return log_loss(truth, model.predict_proba(table), labels=model.classes_)
    return mean_squared_error(truth, model.predict(table))


def permutation_importance(model, table, column, random):
    shuffled = (
        table.assign(**{column: random.permutation(table[column])}) for _ in range(SHUFFLES)
    )
    return np.mean([loss(model, one) for one in shuffled])


def compare(path):
    random, table = np.random.default_rng(0), pd.read_csv(path)
    table.insert(0, "coin", random.choice(["heads", "tails"], len(table)))
    table.insert(0, "die", [f"side {k}" for k in random.integers(100, size=len(table))])
    train, test = train_test_split(table, test_size=0.25, random_state=0)
    name = path.name.partition(".")[0]
    model = TableModel(TARGETS.get(name)).fit(train)
    ours = [entry.column for entry in model.report_.ranking]
    losses = {column: permutation_importance(model, test, column, random) for column in ours}
    theirs = sorted(ours, key=losses.get, reverse=True)
    agreement = spearmanr(range(len(ours)), [theirs.index(column) for column in ours]).statistic
    places = [ours.index(name) + 1 if name in ours else "unused" for name in ("coin", "die")]
    shared = len(set(ours[:5]) & set(theirs[:5]))
    return name, model.report_.model, f"{agreement:.2f}", shared, *places, len(table.columns) - 1


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Table | Model | Rank correlation | Top five shared | Coin | Die | Columns |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for path in sorted(Path(sys.argv[1]).glob("*.csv*")):
        print("|", " | ".join(map(str, compare(path))), "|", flush=True)
