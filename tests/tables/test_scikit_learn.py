"""`TableModel` with X and y, in scikit-learn's tools."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_validate

from rosenblatt import TableModel

random = np.random.default_rng(0)
X = pd.DataFrame({"size": random.normal(size=90), "skin": random.choice(["red", "green"], 90)})
X.index = X.index[::-1]
value = (2 * X["size"] + (X.skin == "red") + random.normal(0, 0.5, 90)).to_numpy()
is_high = value > 0.5


@pytest.mark.parametrize(
    "y",
    [
        is_high,
        (is_high * 7 - 3).tolist(),
        is_high * 1.0,
        np.where(is_high, "9", "10"),
        pd.Series(np.where(is_high, "yes", "no"), name="size"),
        pd.Series(is_high * 5, dtype="category"),
        pd.Series(is_high, dtype="boolean"),
    ],
)
def test_labels_keep_their_type_and_scikit_learns_order(y):
    model, labels = TableModel(model="averaged").fit(X, y), np.array(np.asarray(y).tolist())
    assert model.classes_.tolist() == np.unique(labels).tolist()
    assert model.predict(X).dtype.kind == labels.dtype.kind
    assert model.score(X, y) == np.mean(model.predict(X) == labels) > 0.85
    assert list(X.columns) == ["size", "skin"]


def test_cross_validation_and_grid_search():
    y, model, folds = np.where(is_high, "9", "10"), TableModel(passes=5), KFold(3)
    scores = cross_validate(model, X, y, cv=folds, scoring=["roc_auc", "neg_log_loss"])
    p = cross_val_predict(model, X, y, cv=folds, method="predict_proba")
    assert scores["test_roc_auc"].min() > 0.9
    assert -scores["test_neg_log_loss"].mean() == pytest.approx(metrics.log_loss(y, p))
    grid = {"ignore": [["size"], []]}
    for scoring in "r2", None:
        search = GridSearchCV(TableModel(model="linear"), grid, scoring=scoring, cv=2).fit(X, value)
        assert search.best_params_ == {"ignore": []}
        assert search.score(X, value) == pytest.approx(metrics.r2_score(value, search.predict(X)))


@pytest.mark.parametrize("given", [X, X.to_numpy(), X.to_numpy().tolist(), pl.from_pandas(X)])
def test_any_form_of_x_with_sample_weight_gives_the_model_of_the_table(given):
    weight = np.arange(90) + 1.0
    whole = TableModel(model="linear", weight="w").fit(X.assign(w=weight, y=value))
    model = TableModel(model="linear").fit(given, value, sample_weight=weight)
    assert model.predict(given) == pytest.approx(whole.predict(X))
    assert model.score(given, value, weight) == pytest.approx(
        whole.score(X.assign(w=weight, y=value))
    )


def test_what_does_not_fit_is_refused():
    with pytest.raises(ValueError, match="X has 90 rows"):
        TableModel().fit(X, value[:5])
    with pytest.raises(ValueError, match="A file holds its own target"):
        TableModel().fit("rows.csv", value)
    with pytest.raises(ValueError, match="no target to score against"):
        TableModel(model="linear").fit(X, value).score(X)
