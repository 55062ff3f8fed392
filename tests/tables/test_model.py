import numpy as np
import pandas as pd
import pytest

import rosenblatt
from rosenblatt.adapters import adapter, statistics
from rosenblatt.tables import TableModel


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"tiny": rng.normal(0, 1e-3, 200), "noise": rng.normal(0, 1e3, 200)})
    table["colour"] = rng.choice(["red", "blue"], 200)
    return table.assign(label=(table.tiny > 0) * 7)


@pytest.mark.parametrize("name", ["averaged", "perceptron"])
def test_fit_save_and_predict(frame, tmp_path, name):
    model = TableModel(model=name).fit(frame)
    report = model.report_
    assert report.score > 0.9 > 0.6 > report.baseline
    assert np.trace(report.confusion) / 200 == report.score
    assert report.weights[0].column == "tiny"
    assert np.mean(model.predict(frame) == frame.label) > 0.95
    rosenblatt.save(model, tmp_path / "m")
    loaded = rosenblatt.load(tmp_path / "m")
    assert loaded.report_ == report
    assert (loaded.predict(frame.iloc[:, ::-1].assign(extra=1)) == model.predict(frame)).all()


def test_nothing_is_learnt_from_held_out_rows(frame, monkeypatch):
    seen = []

    def spy(*arguments, **options):
        seen.append(statistics.encoder_of(*arguments, **options))
        return seen[-1]

    monkeypatch.setattr(adapter, "encoder_of", spy)
    frame.loc[0, ["noise", "colour"]] = 1e9, "green"
    TableModel(model="averaged", kinds={"noise": "number"}).fit(frame)
    saw_the_row = [(one.fill[1] > 1e6, "colour=green" in one.names()) for one, _ in seen]
    assert sorted(saw_the_row) == [(False, False)] + [(True, True)] * 5


def test_batches_add_up(frame, chunks_of):
    large = pd.concat([frame] * 60, ignore_index=True)
    large.loc[:7000, "noise"] = np.nan
    chunks_of(100_000)
    model = TableModel().fit(large)
    numbers = large[["tiny", "noise"]]
    np.testing.assert_allclose(model.encoder_.fill, numbers.mean())
    np.testing.assert_allclose(
        model.encoder_.deviation[:2], numbers.fillna(numbers.mean()).std(ddof=0)
    )
    assert model.report_.held_out == 2400
    assert model.apply(large).score > 0.95


def test_new_tables_that_differ(frame):
    model = TableModel(model="averaged").fit(frame)
    with pytest.warns(UserWarning, match="In 200 rows, 'colour'"):
        model.predict(frame.assign(colour="green"))
    with pytest.warns(UserWarning, match="labels differ"):
        assert model.apply(frame.assign(label="x")).score is None
    with pytest.raises(ValueError, match="'noise'"):
        model.predict(frame.drop(columns="noise"))


def test_without_headers_columns_go_by_position(frame, tmp_path):
    frame.iloc[:, ::-1].to_csv(tmp_path / "a", header=False, index=False)
    frame.iloc[:1, 2::-1].to_csv(tmp_path / "b", header=False, index=False)
    model = TableModel(target=1).fit(tmp_path / "a")
    assert model.predict(tmp_path / "b").tolist() == model.predict(tmp_path / "a")[:1].tolist()


def test_a_square_network_gives_its_formula():
    table = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (100, 2)), columns=["a", "b"])
    table["c"] = table.a * table.b
    assert TableModel(model="square").fit(table).report_.formula == "a*b"


def test_parts_that_disagree_are_refused(frame, tmp_path):
    model = TableModel().fit(frame)
    vars(model.estimator_).update(vars(TableModel(ignore="noise").fit(frame).estimator_))
    with pytest.raises(ValueError, match="does not fit"):
        rosenblatt.save(model, tmp_path / "m")


def test_a_model_without_weights_says_so(frame, tmp_path):
    frame["label"] = (frame.tiny > 0) == (frame.noise > 0)
    rosenblatt.save(TableModel(model="kernel").fit(frame), tmp_path / "m")
    model = rosenblatt.load(tmp_path / "m")
    assert model.report_.score > 0.8
    assert not model.report_.weights
    assert "no weight" in model.report_.notes[0]
    assert model.predict_proba(frame).shape == (200, 2)


def test_words_that_weigh_most_are_reported():
    rng = np.random.default_rng(0)
    spam = rng.random(300) < 0.3
    words = [" ".join(f"w{i}" for i in rng.integers(400, size=8)) for _ in spam]
    texts = [f"{text} {'FREE!' * int(s)}" for text, s in zip(words, spam, strict=True)]
    model = TableModel().fit(pd.DataFrame({"message": texts, "spam": spam}))
    assert model.encoder_.is_sparse
    assert model.report_.score > 0.95
    assert model.report_.weights[0].value == "free"
