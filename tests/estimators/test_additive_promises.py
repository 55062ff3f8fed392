"""One answer through every door, unknown is average, and predictions add up."""

import copy
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rosenblatt
from rosenblatt import AdditiveClassifier, AdditiveRegressor
from rosenblatt.additive.terms import Terms
from rosenblatt.estimators.saving import from_record, to_record
from rosenblatt.model.expression import evaluate
from rosenblatt.model.fields import from_fields

KINDS = ["identity", "log", "two", "three"]


def fitted(kind, X, score, weight=None, **params):
    if kind in ("identity", "log"):
        y = np.exp(score / 2) if kind == "log" else score
        return AdditiveRegressor(link=kind, **params).fit(X, y, weight)
    cuts = np.quantile(score, [0.6] if kind == "two" else [0.3, 0.7])
    return AdditiveClassifier(**params).fit(X, np.digitize(score, cuts), weight)


def coded(kind, seed=0):
    """A model of a matrix whose last column is codes, and new rows with every awkward cell."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(900, 3))
    X[:, 2] = random.choice([0, 1, 2, 7, 10**12, np.nan], len(X))
    score = X[:, 0] * (1 + 2 * (X[:, 2] == 7)) + np.isnan(X[:, 2]) + X[:, 1] ** 2
    model = fitted(kind, X, score + random.normal(0, 0.3, len(X)), categories=[2])
    X[:200, 2] = random.choice([-1, -500, 3, 2.5, -0.0, 1e13, np.inf, -np.inf], 200)
    X[100:300, 0] = random.choice([np.nan, np.inf, -np.inf], 200)
    return model, X


def answers(model, X):
    return getattr(model, "decision_function", model.predict)(X).reshape(len(X), -1)


@pytest.mark.parametrize("kind", KINDS)
def test_the_function_its_record_and_its_trees_give_the_estimators_answers(kind):
    model, X = coded(kind)
    expected = answers(model, X.astype(object))  # These codes are read as labels, one by one.
    assert np.array_equal(answers(model, X), expected)
    for function in model.function_, from_fields(Terms, to_record(model)["fitted"]):
        assert np.array_equal(function(np.asfortranarray(X)), expected)
        table = dict(zip("abc", X.T, strict=True))
        by_trees = [evaluate(tree, table, len(X)) for tree in function.expressions("abc")]
        assert np.allclose(np.transpose(by_trees), expected)


def test_numpy_alone_gives_the_same_bits(tmp_path):
    cases = [(model.function_, X, answers(model, X)) for model, X in map(coded, KINDS)]
    (tmp_path / "cases").write_bytes(pickle.dumps(cases))
    program = """if True:
        import pickle, sys
        for function, X, expected in pickle.load(open(sys.argv[1], "rb")):
            assert (function(X) == expected).all()
        assert not {"numba", "sklearn", "scipy"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", program, tmp_path / "cases"], check=True)


@pytest.mark.parametrize("kind", ["log", "three"])
def test_an_edit_is_refused_also_in_a_copy(kind, tmp_path):
    first, _ = coded(kind)
    rosenblatt.save(first, tmp_path / "model")
    copies = copy.deepcopy(first), pickle.loads(pickle.dumps(first))
    for model in first, *copies, rosenblatt.load(tmp_path / "model"):
        term = model.terms_[0]
        for array in term.scores, term.shares, term.standard_errors, model.function_.intercept:
            with pytest.raises(ValueError, match="read-only"):
                array[:] = 0
        with pytest.raises(TypeError):
            del model.terms_[0]
        for name in ["terms_", "intercept_"] + ["link_", "limits_"] * (kind == "log"):
            with pytest.raises(AttributeError):
                setattr(model, name, getattr(model, name))


def test_a_new_function_reaches_every_door(tmp_path):
    model, X = coded("identity")
    first, expected = model.terms_[:1], model.contributions(X)[:, 0] + model.intercept_
    model.function_ = replace(model.function_, terms=first)
    rosenblatt.save(model, tmp_path / "model")
    for one in model, rosenblatt.load(tmp_path / "model"):
        assert np.allclose(one.predict(X), expected)
        assert len(one.terms_) == len(one.explain(X[-1])) == one.contributions(X).shape[1] == 1


def average_over(model, X, name, weight):
    """Each of a few rows' score, averaged over the training rows' values of one column."""
    shares = pd.Series(weight / weight.sum()).groupby(X[name].to_numpy()).sum()
    parts = (model.contributions(X[:30].assign(**{name: value})) for value in shares.index)
    return sum(share * part for share, part in zip(shares, parts, strict=True))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_a_value_that_training_never_saw_is_the_average_row(kind, seed):
    random = np.random.default_rng(seed)
    n, weight = 2500, random.uniform(1, 1 + 2 * seed, 2500)
    X = pd.DataFrame(
        {
            "skewed": random.exponential(size=n).round(1),
            "flag": random.choice(["no", "yes"], n, p=[0.9, 0.1]),
            "town": random.choice(list("abcde"), n, p=[0.6, 0.2, 0.1, 0.05, 0.05]),
        }
    )
    is_yes, is_a = X.flag == "yes", X.town == "a"
    score = X.skewed * (1 - 2 * is_a) + 2 * is_yes + 3 * is_yes * is_a + random.normal(0, 0.5, n)
    model = fitted(kind, X, score.to_numpy(), weight)
    assert any(len(term.columns) == 2 for term in model.terms_)
    for name, unknown in ("skewed", np.nan), ("flag", None), ("town", None), ("town", "new"):
        found = model.contributions(X[:30].assign(**{name: unknown}))
        assert np.allclose(found, average_over(model, X, name, weight))


@pytest.mark.parametrize("values", [2, 70])
def test_values_that_one_row_has_do_not_speak_for_new_ones(values):
    random = np.random.default_rng(values)
    X = pd.DataFrame({"x": random.integers(0, 9, 4000), "town": random.integers(0, values, 4000)})
    y = X.x * (X.town % 2) + random.normal(size=len(X))
    X.loc[:4, "town"], y[:5] = np.arange(100, 105), 30
    model = AdditiveRegressor(categories=["town"]).fit(X, y)
    assert any(len(term.columns) == 2 for term in model.terms_)
    found = model.contributions(X[:30].assign(town=999))
    assert np.allclose(found, average_over(model, X, "town", np.ones(len(X))))


def test_a_blank_flag_has_about_the_average_risk_unless_training_saw_blanks():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"flag": random.choice(["no", "yes"], 5000, p=[0.98, 0.02]), "x": 0.0})
    y = random.random(len(X)) < np.where(X.flag == "yes", 0.9, 0.085)
    blank = X[:1].assign(flag=None)
    assert abs(AdditiveClassifier().fit(X, y).predict_proba(blank)[0, 1] - y.mean()) < 0.015
    X.loc[:299, "flag"], X.loc[300:599, "x"], y[:600] = None, np.nan, np.arange(600) % 2
    chances = AdditiveClassifier().fit(X, y).predict_proba(X.loc[[0, 300]])
    assert np.allclose(chances, 0.5, atol=0.05)


def amounts(shape, rows, random):
    X = random.uniform(size=(rows, 4))
    mean = np.exp(3 * X[:, 0] - 2 * X[:, 1])
    targets = {
        "zeros": (random.random(rows) < 0.09 * mean / mean.mean()) * random.lognormal(0, 1, rows),
        "long tail": mean * random.lognormal(0, 1.8, rows),
        "huge claims": mean * random.gamma(2, size=rows) * np.where(np.arange(rows) < 4, 500, 1),
        "a code": np.where(np.arange(rows) % 100, np.log(mean), 9999),
        "hinge": np.maximum(np.log(mean) - 1, 0),
        "ceiling": np.minimum(mean, 4),
    }
    return X, targets[shape]


@pytest.mark.parametrize(
    "shape", ["zeros", "long tail", "huge claims", "a code", "hinge", "ceiling"]
)
@pytest.mark.parametrize("link", ["auto", "identity"])
@pytest.mark.parametrize("seed", range(4))
def test_predictions_add_up_to_the_total(shape, link, seed):
    random = np.random.default_rng(seed)
    X, y = amounts(shape, 3000 if seed < 2 else 300, random)
    weight = random.exponential(size=len(y)).round(1) if seed % 2 else np.ones(len(y))
    model = AdditiveRegressor(link=link).fit(X, y, weight)
    assert np.isclose(weight @ model.predict(X), weight @ y, rtol=1e-6)
    assert not len(model.outliers_)
    assert y.min() < 0 or model.predict(random.uniform(size=(2000, 4))).min() > 0


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
@pytest.mark.parametrize(
    ("multiplies", "counts", "link", "power"),
    [(0, 0, "identity", 0), (0, 1, "identity", 0), (1, 0, "log", 0), (1, 1, "log", 1)],
)
def test_the_link_follows_the_means_and_the_family_the_scatter(
    multiplies, counts, link, power, unit, tmp_path
):
    random = np.random.default_rng(0)
    X = random.uniform(size=(3000, 3))
    mean = 5 * np.exp(2 * X[:, 0] + X[:, 1]) if multiplies else 5 + 40 * X[:, 0] + 30 * X[:, 1]
    y = random.poisson(mean) if counts else mean + random.normal(size=len(X))
    rosenblatt.save(AdditiveRegressor().fit(X, unit * y), tmp_path / "model")
    model = rosenblatt.load(tmp_path / "model")
    assert (model.link_, model.family_.power) == (link, power)


@pytest.mark.parametrize("y", [[0.0], [7.0], [0.0, 1.7e308], [-1.7e308, 1.7e308, 1.7e308]])
def test_a_target_at_the_edge_has_its_mean(y):
    X = np.arange(60.0)[:, None] // len(y)
    for link in ["auto", "log"] if min(y) >= 0 < max(y) else ["auto"]:
        model = AdditiveRegressor(link=link).fit(X, np.resize(y, 60))
        assert np.allclose(model.predict(X), np.sum(np.divide(y, len(y))))


@pytest.mark.parametrize(("link", "power"), [("identity", 0), ("log", 1)])
def test_an_older_record_keeps_its_outliers_and_has_its_links_family(link, power):
    record = to_record(coded(link)[0])
    del record["fitted"]["family"]
    record["fitted"] |= {"outliers": np.array([3, 8]), "limits": np.array([0.0, 9.0])}
    model = from_record(record)
    assert (model.family_.power, model.outliers_.tolist(), model.limits_) == (power, [3, 8], (0, 9))
