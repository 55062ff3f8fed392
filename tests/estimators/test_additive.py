import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

import rosenblatt
from rosenblatt import AdditiveClassifier, AdditiveRegressor
from rosenblatt.model.expression import evaluate
from rosenblatt.model.expression.plain_data import from_data, to_data


def table(rows=2000, seed=0):
    """A frame of every kind of column, and the truth that they give."""
    random = np.random.default_rng(seed)
    a, b, c, idle = random.uniform(-2, 2, (4, rows))
    metal = random.choice(["tin", "lead", "zinc", None], rows)
    gap = random.random(rows) < 0.1
    truth = np.where(gap, 2, np.sin(2 * a)) + (b > 0.5) + (metal == "tin") + b * c / 2
    X = pd.DataFrame({"a": np.where(gap, np.nan, a), "b": b, "c": c, "idle": idle, "metal": metal})
    return X, truth, random


def rms(errors):
    return np.sqrt(np.mean(errors**2))


def drawn_classes(truth, random):
    return random.random(len(truth)) < 1 / (1 + np.exp(-truth))


@parametrize_with_checks(
    [AdditiveClassifier(), AdditiveRegressor()],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_sparse_data": "Version 1.6 ignores our tags."
    },
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_the_terms_that_are_there(seed):
    (X, truth, random), (new, new_truth, _) = table(seed=seed), table(seed=99)
    model = AdditiveRegressor().fit(X, truth + random.normal(0, 0.3, len(X)))
    assert {term.name for term in model.terms_[:4]} == {"a", "b", "metal", "b × c"}
    assert not any("idle" in term.columns for term in model.terms_)
    assert rms(model.predict(new) - new_truth) < 0.13
    importances = [term.importance for term in model.terms_]
    assert importances == sorted(importances, reverse=True)
    assert np.allclose(importances, model.contributions(X).std(axis=0))
    assert all(len(one.columns) == 1 for one in model.set_params(max_pairs=0).fit(X, truth).terms_)


def test_a_pair_is_found_though_neither_column_says_anything_alone():
    X = np.random.default_rng(0).integers(0, 2, (400, 4))
    model = AdditiveClassifier().fit(X, X[:, 0] ^ X[:, 2])
    assert [term.columns for term in model.terms_] == [("x0", "x2")]
    assert model.score(X, X[:, 0] ^ X[:, 2]) == 1


@pytest.mark.parametrize("shape", [(500, 40), (500, 200), (30, 30), (60, 100)])
def test_noise_gives_hardly_any_term(shape):
    random = np.random.default_rng(0)
    X, y = random.normal(size=shape), random.normal(size=shape[0])
    assert len(AdditiveRegressor().fit(X, y).terms_) <= 2
    assert len(AdditiveClassifier().fit(X, y > 0).terms_) <= 2


@pytest.mark.parametrize("kind", ["identity", "log", "two", "three"])
def test_contributions_trees_and_saved_files_give_the_same_scores(kind, tmp_path):
    X, truth, random = table(600)
    targets = {"identity": truth, "log": np.exp(truth), "two": truth > 1, "three": truth // 2 % 3}
    is_number = kind in ("identity", "log")
    model = (AdditiveRegressor() if is_number else AdditiveClassifier()).fit(X, targets[kind])
    new = table(300, seed=1)[0]
    new.loc[:9, "metal"], new.loc[10:14, "b"], new.loc[15, "c"] = "gold", np.nan, np.inf
    edges = next(term for term in model.terms_ if term.name == "a").bins[0].edges
    new.loc[100:199, "a"] = random.choice(edges, 100)

    answers = model.predict(new) if is_number else model.decision_function(new)
    scores = model.contributions(new).sum(axis=1) + model.intercept_
    if is_number:
        assert model.link_ == kind
        scores = np.clip(np.exp(scores) if kind == "log" else scores, *model.limits_)
    assert np.allclose(scores, answers)
    trees = [from_data(to_data(tree)) for tree in model.expressions(X.columns)]
    assert np.allclose(np.squeeze([evaluate(tree, new, len(new)) for tree in trees]).T, answers)
    rosenblatt.save(model, tmp_path / "model")
    assert (rosenblatt.load(tmp_path / "model").predict(new) == model.predict(new)).all()


def test_every_form_of_a_table_gives_the_same_model():
    X, truth, _ = table(400)
    expected = AdditiveRegressor().fit(X, truth).predict(X)
    cells = X.astype(object).where(X.notna(), None)
    forms = [
        X.astype({"metal": "category", "a": "Float64"}),
        pl.DataFrame(cells.to_dict("list")),
        cells.to_numpy(),
        cells.to_numpy().tolist(),
    ]
    for form in forms:
        assert np.allclose(AdditiveRegressor().fit(form, truth).predict(form), expected)
    coded = X.assign(metal=pd.factorize(X.metal)[0])
    model = AdditiveRegressor(categories=["metal"]).fit(coded, truth)
    assert np.allclose(model.predict(coded), expected)


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("classes", [False, True])
def test_a_monotone_column_is_so_on_every_row(direction, classes):
    X, truth, random = table(800)
    model = (AdditiveClassifier if classes else AdditiveRegressor)(monotone={"b": direction})
    model.fit(X, drawn_classes(truth - 1, random) if classes else truth)
    answer = model.decision_function if classes else model.predict
    steps = np.diff([answer(X[:50].assign(b=b)) for b in np.linspace(-3, 3, 40)], axis=0)
    assert (direction * steps >= 0).all()
    assert steps.any() or direction == -1


def test_probabilities_are_calibrated_and_standard_errors_cover():
    (X, truth, random), (new, new_truth, _) = table(4000), table(20_000, seed=1)
    chances = AdditiveClassifier().fit(X, drawn_classes(truth - 1, random)).predict_proba(new)[:, 1]
    tenth = np.argsort(chances).reshape(10, -1)
    true_chances = 1 / (1 + np.exp(1 - new_truth))
    assert np.abs((chances - true_chances)[tenth].mean(axis=1)).max() < 0.04

    covered = []
    for _ in range(20):
        x = random.uniform(-2, 2, 500)
        [term] = AdditiveRegressor().fit(x[:, None], np.sin(x) + random.normal(0, 0.5, 500)).terms_
        place = np.searchsorted(term.bins[0].edges, x)
        misses = term.scores[place] - (np.sin(x) - np.sin(x).mean())
        covered.append(np.abs(misses) < 1.96 * term.standard_errors[place])
    assert 0.92 < np.mean(covered) < 0.999


def test_a_target_that_is_never_negative_gets_no_negative_prediction():
    X, truth, _ = table(500)
    for link in ("auto", "identity"):
        model = AdditiveRegressor(link=link).fit(X, np.maximum(truth - 1, 0))
        assert model.predict(table(3000, seed=1)[0]).min() >= 0


@pytest.mark.parametrize("spoil", ["code", "huge", "names", "copies", "weights"])
def test_what_real_tables_hold_does_no_harm(spoil):
    (X, truth, random), (new, new_truth, _) = table(), table(seed=1)
    y, weight = truth + random.normal(0, 0.5, len(X)), None
    clean = rms(AdditiveRegressor().fit(X, y).predict(new) - new_truth)
    if spoil == "code":
        X, new = X.fillna({"a": -999}), new.fillna({"a": -999})
    elif spoil == "huge":
        X.loc[X.b.argsort().iloc[[0, -3, -2, -1]], "b"] = [-1e300, 1e9, 1e300, np.inf]
    elif spoil == "names":
        X, new = (one.assign(who=random.integers(0, 1500, 2000).astype(str)) for one in (X, new))
    elif spoil == "copies":
        X, y = pd.concat([X] * 5), np.tile(y, 5)
    else:
        weight = random.uniform(1e5, 2e5, len(X))
    assert rms(AdditiveRegressor().fit(X, y, weight).predict(new) - new_truth) < 1.15 * clean


def test_a_common_row_of_zeros_is_no_copy():
    X = np.random.default_rng(0).normal(size=(3000, 4)) * (np.arange(3000) < 300)[:, None]
    assert AdditiveRegressor().fit(X, X[:, 0]).score(X, X[:, 0]) > 0.99


def test_a_rare_class_seldom_makes_false_pairs():
    random, pairs = np.random.default_rng(0), 0
    for _ in range(30):
        X = random.normal(size=(600, 6))
        y = X[:, :4].sum(axis=1) / 2 + random.logistic(size=len(X)) > 3.5
        pairs += sum(len(term.columns) == 2 for term in AdditiveClassifier().fit(X, y).terms_)
    assert pairs <= 3


def test_large_targets_that_a_column_explains_are_no_outliers():
    X, truth, _ = table()
    X["is_giant"] = np.arange(len(X)) % 100 == 0
    model = AdditiveRegressor().fit(X, truth + 1000 * X.is_giant)
    assert not len(model.outliers_)
    assert np.allclose(model.predict(X[X.is_giant]), 1000, rtol=0.01)


def test_class_weights_move_the_odds():
    X, truth, random = table()
    y = drawn_classes(truth - 4, random)
    plain, balanced = (AdditiveClassifier(class_weight=w).fit(X, y) for w in (None, "balanced"))
    assert abs(plain.predict_proba(X)[:, 1].mean() - y.mean()) < 0.005
    chances = balanced.predict_proba(X)[:, 1]
    assert abs(chances[y].mean() + chances[~y].mean() - 1) < 0.02


def test_threads_change_nothing():
    X, truth, _ = table(9000)
    with threadpool_limits(1):
        alone = AdditiveRegressor().fit(X, np.exp(truth)).predict(X)
    assert (AdditiveRegressor().fit(X, np.exp(truth)).predict(X) == alone).all()


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"monotone": {"metal": 1}}, "'metal' is a category"),
        ({"monotone": {"age": 1}}, "'age', which is no column"),
        ({"monotone": {"a": "up"}}, "takes 1 or -1"),
        ({"monotone": {"a": 1}}, "two classes, and y has 3"),
        ({"max_pairs": -1}, "max_pairs must be"),
    ],
)
def test_bad_parameters_are_named(params, cause):
    with pytest.raises(ValueError, match=cause):
        AdditiveClassifier(**params).fit(table(30)[0], np.arange(30) % 3)


def test_single_huge_bills_seldom_make_spikes():
    along, climbs = np.column_stack([np.linspace(0, 1, 500), np.full(500, 0.5)]), []
    for seed in range(8):
        random = np.random.default_rng(seed)
        X = random.uniform(size=(5000, 2))
        bills = np.exp(3 * X[:, 0] + random.normal(0, 1.8, len(X)))
        curve = AdditiveRegressor(link="identity").fit(X, bills).predict(along)
        climbs.append(np.abs(np.diff(curve)).sum() / bills.mean())
    assert np.sum(np.array(climbs) > 11) <= 1  # The true curve climbs 3 means in all.
