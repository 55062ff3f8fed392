"""One split, one way of scoring and one comparison serve classes and numbers, at any size."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss, r2_score

from rosenblatt import AveragedPerceptron, SquareNetwork, TableModel
from rosenblatt.adapters.statistics import Statistics, add_up
from rosenblatt.cli import main
from rosenblatt.reading import ReadOptions, Request, Rows, read_table
from rosenblatt.report.scores import NumberScore
from rosenblatt.tables.comparison import near_best
from rosenblatt.tables.held_out import Losses
from rosenblatt.tables.splits import Split, in_a_fixed_order


def points(rng, rows, shape):
    table = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    score = 2 * table.a - table.b if shape == "line" else 6 * table.a * table.b
    return table.assign(y=score + rng.logistic(size=rows) > 0)


def standings(model):
    return {entrant.model: entrant.standing for entrant in model.report_.comparison}


def opened(table):
    return read_table(table, ReadOptions(), Request(classifies=True))


def rows_of(data):
    return Rows.joined(list(data.map(lambda rows: rows)))


@pytest.mark.parametrize("on_disk", [False, True])
def test_each_row_is_held_out_once_and_each_class_in_its_share(chunks_of, on_disk):
    if on_disk:
        chunks_of(6000, on_disk=True)
    table = pd.DataFrame({"row": np.arange(1000.0), "y": np.repeat([0, 1, 2], [20, 280, 700])})
    split, held = Split(shares=5, folds=5, seed=3, by_class=True), []
    with opened(table) as data:
        assert data.in_memory is not on_disk
        for fold in range(5):
            out, rest = rows_of(split.held_out(data, fold)), rows_of(split.training(data, fold))
            assert sorted([*out.numbers[:, 0], *rest.numbers[:, 0]]) == table.row.tolist()
            assert np.abs(np.bincount(out.target) - [4, 56, 140]).max() <= (4 if on_disk else 0)
            held += out.numbers[:, 0].tolist()
    assert sorted(held) == table.row.tolist()


def test_a_weight_a_group_and_a_time_stay_with_their_rows():
    row = np.arange(10)
    rows = Rows(row[:, None], row[:, None], (), row, weight=row / 2, group=row, time=row * 2.0)
    mixed = Rows.joined([rows.where(row % 3 == 0), rows.take(slice(4, 6))])
    assert mixed.target.tolist() == [0, 3, 6, 9, 4, 5]
    np.testing.assert_equal([2 * mixed.weight, mixed.group, mixed.time / 2], [mixed.target] * 3)


def test_statistics_and_scores_add_up_over_parts_of_any_size(rng):
    table = points(rng, 300, "line").assign(kind=rng.choice(list("pqr"), 300))[[*"ab", "kind", "y"]]
    table.loc[:120, "a"] = np.nan
    cuts = [slice(0), slice(0, 1), slice(1, 100), slice(100, 300)]
    with opened(table) as data:
        found = add_up(Statistics.of(data.schema, rows_of(data).take(cut)) for cut in cuts)
    numbers = table[["a", "b"]]
    np.testing.assert_allclose(found.numbers.mean, numbers.mean())
    np.testing.assert_allclose(found.numbers.squares / found.numbers.filled, numbers.var(ddof=0))
    assert found.values["kind"].rows.tolist() == table.kind.value_counts().sort_index().tolist()

    truth = 1e6 + np.sort(rng.normal(size=300))
    answers = truth + rng.normal(size=300) / 2
    score = add_up(NumberScore.of(truth[cut], answers[cut]) for cut in cuts)
    assert score.value == pytest.approx(r2_score(truth, answers))


def tie(own, best):
    halves = [Losses.of([own[i::2], best[i::2]], np.ones(len(own[i::2]))) for i in range(2)]
    return 0 in near_best(add_up(halves), [0, 1])


def test_a_tie_is_within_a_standard_error_and_one_huge_miss_is_not(rng):
    noise = rng.normal(size=(200, 2, 100)) ** 2
    assert np.mean([tie(3 * a, b) for a, b in noise]) < 0.02
    best = noise[0, 0]
    assert not tie(np.append(best[:-1], 1e6), best)
    alike = [(b + (a - 0.9) / 2, b) for a, b in noise[:50]]
    expected = [stats.ttest_rel(a, b).statistic <= 1 for a, b in alike]
    assert [tie(a, b) for a, b in alike] == expected
    assert 0.2 < np.mean(expected) < 0.8


@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize(("shape", "winner"), [("line", "averaged"), ("cross", "kernel")])
def test_the_readable_classifier_wins_unless_it_is_worse(rng, chunks_of, shape, winner, on_disk):
    if on_disk:
        chunks_of(20_000, on_disk=True, sample=40_000)
    table = points(rng, 2000 if on_disk else 500, shape)
    model = TableModel(model=["kernel", "averaged"]).fit(table)
    assert (model.report_.model, standings(model)[winner]) == (winner, "chosen")
    assert [entrant.size for entrant in model.report_.comparison] == [None, 3]
    assert np.mean(model.predict(table) == table.y) > 0.75
    sampled = [note for note in model.report_.notes if "kernel model cannot stream" in note]
    assert len(sampled) == on_disk


def test_the_log_loss_is_that_of_the_held_out_rows(rng):
    table = points(rng, 200, "line")
    found = TableModel(model=["averaged", "kernel"]).fit(table).report_.comparison[0].log_loss
    losses = []
    with opened(table) as data:
        data = in_a_fixed_order(data)
        split = Split.of(data, 0)
        for fold in range(5):
            out, rest = rows_of(split.held_out(data, fold)), rows_of(split.training(data, fold))
            chances = AveragedPerceptron().fit(rest.numbers, rest.target).predict_proba(out.numbers)
            losses.append(log_loss(out.target, chances))
    assert found == pytest.approx(np.mean(losses))


def test_mistakes_decide_if_a_model_has_no_probabilities(rng, tmp_path, capsys):
    points(rng, 300, "cross").to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(SystemExit, match="0"):
        main(["fit", str(tmp_path / "t.csv"), "--model", "perceptron", "--model", "kernel"])
    printed = " ".join(capsys.readouterr().out.split())
    assert "model fitted numbers accuracy perceptron 3" in printed
    assert "The kernel model, scored on every row" in printed


def test_a_class_that_a_fold_never_saw_leaves_the_log_loss_finite(rng):
    table = points(rng, 100, "line").astype({"y": str})
    table.loc[0, "y"] = "Almost"
    report = TableModel(model=["averaged", "kernel"]).fit(table).report_
    assert all(0.2 < entrant.log_loss < 1 for entrant in report.comparison)


@pytest.mark.parametrize(
    ("models", "message"),
    [
        (["averaged", "linear"], "cannot be compared"),
        (["kernel", "x"], "no model 'x'"),
        ([], "one"),
    ],
)
def test_models_that_cannot_be_compared_are_refused(rng, models, message):
    with pytest.raises(ValueError, match=message):
        TableModel(model=models).fit(points(rng, 20, "line"))


def test_warnings_point_at_the_users_line(rng, tmp_path, monkeypatch):
    table = pd.DataFrame(rng.uniform(1, 2, (40, 2)), columns=["a", "b"])
    table["y"] = table.a / table.b
    new = table[:3].assign(a=[np.nan, 1, 1], b=[1, 0, 1])
    model = TableModel(model="product").fit(table)
    fit = SquareNetwork.fit
    monkeypatch.setattr(SquareNetwork, "fit", lambda net, *xy: fit(net.set_params(max_iter=1), *xy))
    with warnings.catch_warnings(record=True, action="always") as said:
        model.predict(new)
        model.write_predictions(new, tmp_path / "answers.csv")
        model.formula_(new)
        TableModel(model="square").fit(table)
    assert [warning.filename for warning in said] == [__file__] * 8
    assert said[-1].category is ConvergenceWarning
