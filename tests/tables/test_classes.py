"""AUC and the other figures for classes, thresholds and balance, against scikit-learn's."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn import metrics

import rosenblatt
from rosenblatt import TableModel, plot
from rosenblatt.adapters.statistics import add_up
from rosenblatt.report.scores import ClassScore, ProbabilityScore
from rosenblatt.tables.validation import is_clearly_worse


def scored(truth, chances, weight=None, parts=1):
    def one(rows):
        own = None if weight is None else weight[rows]
        score = ClassScore.of(truth[rows], chances[rows].argmax(axis=1), chances.shape[1], own)
        probabilities = ProbabilityScore.of(truth[rows], chances[rows], own)
        return replace(score, probabilities=probabilities, by_auc=True)

    return add_up(map(one, np.array_split(np.arange(len(truth)), parts)))


def loans(rows, seed):
    random = np.random.default_rng(seed)
    debt = random.normal(size=rows)
    is_bad = random.random(rows) < expit(1.2 * debt - 3.2)
    state = np.where(is_bad, "bad", "good")
    return pd.DataFrame({"debt": debt, "age": random.normal(size=rows), "state": state})


@pytest.fixture(scope="module")
def model():
    return TableModel(model="averaged", test=loans(3000, 1)).fit(loans(3000, 0))


@pytest.mark.parametrize(
    "squash",
    [expit, lambda z: expit(z - 80), lambda z: 0.05 + 1e-9 * z, lambda z: expit(z.round())],
)
def test_auc_adds_up_over_parts_whatever_the_size_of_the_probabilities(squash):
    random = np.random.default_rng(0)
    truth = (random.random(50_000) < 0.03).astype(int)
    p, weight = squash(random.normal(truth)), random.exponential(size=len(truth))
    score = scored(truth, np.column_stack([1 - p, p]), weight, parts=7)
    assert len(score.probabilities.histograms[1].keys) < 20_000
    assert score.auc == pytest.approx(
        metrics.roc_auc_score(truth, p, sample_weight=weight), abs=1e-5
    )


def test_figures_for_many_classes():
    random = np.random.default_rng(0)
    truth, weight = random.integers(4, size=900), random.exponential(size=900)
    chances = softmax(random.normal(np.eye(4)[truth]), axis=1)
    score, given = scored(truth, chances, weight, parts=3), {"sample_weight": weight}
    precision, recall, *_ = metrics.precision_recall_fscore_support(
        truth, chances.argmax(axis=1), **given
    )
    auc = metrics.roc_auc_score(truth, chances, multi_class="ovr", **given)
    assert score.auc == pytest.approx(auc)
    assert score.log_loss == pytest.approx(metrics.log_loss(truth, chances, **given))
    assert [score.precision(k) for k in range(4)] == pytest.approx(precision)
    assert [score.recall(k) for k in range(4)] == pytest.approx(recall)


def test_a_worse_ranking_of_a_rare_class_is_noticed_and_chance_is_not():
    random = np.random.default_rng(0)

    def draw(signal):
        truth = (np.arange(2000) < 100).astype(int)
        p = expit(random.normal(signal * truth) - 9)
        return scored(truth, np.column_stack([1 - p, p]))

    alike, worse = [draw(1.5) for _ in range(100)], draw(0.5)
    variance = np.var([np.log(one.shortfall) for one in alike])
    assert np.mean([one.shortfall_variance for one in alike]) == pytest.approx(variance, rel=0.35)
    assert worse.value == alike[0].value
    assert is_clearly_worse(worse, alike[0])
    assert sum(map(is_clearly_worse, alike[:50], alike[50:])) <= 6


def test_the_report_has_scikit_learns_figures_and_auc_leads(model, capsys, tmp_path):
    test = loans(3000, 1)
    rosenblatt.save(model, tmp_path / "model")
    saved = rosenblatt.load(tmp_path / "model")
    report, p, is_bad = saved.report_, saved.predict_proba(test)[:, 0], test.state == "bad"
    assert report == model.report_
    assert saved.to_dict()["auc"] == pytest.approx(metrics.roc_auc_score(is_bad, p), abs=1e-5)
    assert report.log_loss == pytest.approx(metrics.log_loss(is_bad, p), abs=1e-5)
    [curves] = report.class_curves
    assert np.mean(curves.observed) == pytest.approx(is_bad.mean())
    flagged = p >= curves.thresholds[20] * (1 - 1e-9)
    assert curves.precisions[20] == pytest.approx(is_bad[flagged].mean())
    assert curves.recalls[20] == pytest.approx(flagged[is_bad].mean())

    print(saved.report_)
    text = " ".join(capsys.readouterr().out.split())
    assert text.index(f"AUC {report.auc:.3f} against") < text.index("Accuracy")
    assert f"catches {np.sum(is_bad & (p > 0.5))} of the {is_bad.sum()} rows of 'bad'" in text
    assert f"at random: AUC {report.splits[1].auc:.3f}" in text
    sheet = plot.sheet(saved)
    assert sheet.get_suptitle().startswith(f"state: AUC {report.auc:.3f}")
    titles = {ax.get_title("left") for ax in sheet.axes}
    assert {"Calibration for bad", "Precision and recall for bad"} <= titles


def test_a_model_without_probabilities_has_no_auc_and_no_threshold():
    model = TableModel(model="perceptron").fit(loans(200, 0))
    assert (model.report_.auc, model.report_.log_loss) == (None, None)
    with pytest.raises(ValueError, match="gives no probabilities"):
        model.predict(loans(5, 1), threshold=0.2)


def test_a_threshold_is_for_the_rarer_class_unless_another_is_named(model, tmp_path):
    test = loans(500, 2)
    p = model.predict_proba(test)
    assert np.array_equal(model.predict(test, threshold=0.1) == "bad", p[:, 0] >= 0.1)
    answers = model.predict(test, threshold=0.97, positive="good")
    assert np.array_equal(answers == "good", p[:, 1] >= 0.97)
    score = model.write_predictions(test, tmp_path / "out.csv", threshold=0.1)
    assert score[0] == pytest.approx(np.mean((p[:, 0] >= 0.1) == (test.state == "bad")))
    assert score.auc == pytest.approx(metrics.roc_auc_score(test.state == "bad", p[:, 0]))
    for wrong, message in (
        ({"threshold": 20}, "from 0 to 1"),
        ({"threshold": 0.2, "positive": "late"}, "no class 'late'"),
        ({"positive": "bad"}, "none was given"),
    ):
        with pytest.raises(ValueError, match=message):
            model.predict(test, **wrong)


def test_balanced_models_are_fitted_and_compared_as_if_classes_were_equally_common():
    table = loans(1500, 0)
    model = TableModel(balanced=True).fit(table)
    p = model.predict_proba(table)[:, 0]
    assert pd.Series(p).groupby(table.state).mean().mean() == pytest.approx(0.5, abs=0.03)
    assert model.report_.by_class[0].recall > 0.55
    assert all(0.5 < one.log_loss < np.log(2) for one in model.report_.comparison)
    assert any("overstate the chance of 'bad'" in note for note in model.report_.notes)
    with pytest.raises(ValueError, match="--balanced is for classes"):
        TableModel("debt", balanced=True).fit(table)
