"""Every estimator among scikit-learn's tools."""

import pickle
import warnings

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

import rosenblatt


@pytest.mark.parametrize(
    "name",
    ["Perceptron", "AveragedPerceptron", "KernelPerceptron",
     "SquareNetwork", "QuadraticRegressor", "ProductRegressor"],
)  # fmt: skip
def test_a_pipeline_in_a_parallel_grid_search(name):
    X = np.random.default_rng(0).uniform(1, 2, (90, 2))
    model = getattr(rosenblatt, name)()
    y = np.where(X[:, 0] > X[:, 1], "above", "below") if is_classifier(model) else X.prod(1)
    grid = {f"{name.lower()}__random_state": [0, 1]}
    search = GridSearchCV(make_pipeline(MaxAbsScaler(), model), grid, cv=2, n_jobs=2).fit(X, y)
    assert search.best_score_ > 0.85
    for copy in pickle.loads(pickle.dumps(search)), clone(search.best_estimator_).fit(X, y):
        assert np.array_equal(copy.predict(X), search.predict(X))


@pytest.mark.parametrize("regressor", [rosenblatt.ProductRegressor, rosenblatt.QuadraticRegressor])
def test_a_regressor_warns_of_far_rows_in_the_columns_that_it_uses(regressor, rng):
    X = rng.uniform(1, 2, (40, 2))
    model = regressor().fit(X, X[:, 0] ** 2)
    with warnings.catch_warnings(action="error"):
        model.predict(X * [1.2, 100])
    X[:3, 0] = 20
    with pytest.warns(UserWarning, match="In 3 rows, 'x0' is far outside its range"):
        model.predict(X)
