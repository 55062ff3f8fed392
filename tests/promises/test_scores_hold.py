"""Promise 6: a reported score holds on new rows, and an interval covers them."""

import numpy as np
import pandas as pd
import pytest

from rosenblatt import TableModel

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(
    ("sort", "kind"),
    [("numbers", "linear"), ("numbers", "quadratic"), ("numbers", "additive"), (2, "auto"),
     (3, "averaged"), (2, "perceptron"), (2, "kernel")],
)  # fmt: skip
def test_the_reported_score_is_that_of_new_rows(seed, draw, sort, kind):
    """Half of the columns are noise, so a score on the training rows would be far too good."""
    gaps = []
    for repeat in range(4):
        drawn = draw([seed, repeat], rows=2200, categories=6)
        noise = np.random.default_rng([seed, repeat]).normal(size=(2200, 12))
        table = drawn.text.drop(columns="when").join(pd.DataFrame(noise).add_prefix("noise"))
        table["y"] = drawn.target(sort)
        model = TableModel("y", kind, kinds=drawn.kinds).fit(table[:200])
        gaps.append(model.report_.score - model.apply(table[200:]).score)
    assert -0.12 < np.mean(gaps) < 0.05  # A fold has fewer rows than the model, and does worse.


@pytest.mark.parametrize("told", ["nothing", "relative", "weight", "sigma", "a third of sigma"])
def test_intervals_cover_new_rows_and_the_true_parameter(seed, told):
    rng, covered, held = np.random.default_rng(seed), [], []
    options = {"nothing": {}, "relative": {"loss": "relative"}, "weight": {"weight": "bar"}}
    for _ in range(40):
        x = rng.uniform(0, 4, 130)
        mean, sigma = 10 * np.exp(-0.5 * x), rng.uniform(0.05, 0.5, 130)
        sigma = {"nothing": np.full(130, 0.2), "relative": 0.1 * mean}.get(told, sigma)
        bar = {"weight": sigma**-2, "a third of sigma": sigma / 3}.get(told, sigma)
        table = pd.DataFrame({"x": x, "bar": bar, "y": rng.normal(mean, sigma)})
        model = TableModel("y", "linear", formula="a*exp(-k*x)")
        model.set_params(**options.get(told, {"sigma": "bar"})).fit(table[:30])
        low, high = model.predict_interval(table[30:])
        covered.append(np.mean((low <= table.y[30:]) & (table.y[30:] <= high)))
        held.append(model.parameters_["k"].low <= 0.5 <= model.parameters_["k"].high)
    assert 0.92 < np.mean(covered) < 0.98
    assert np.mean(held) > 0.8
