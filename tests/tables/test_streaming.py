"""A table on disk or on a cluster trains as one in memory does."""

import gzip

import numpy as np
import pandas as pd
import pytest

import rosenblatt
from rosenblatt.tables import Kind, TableModel

pytestmark = pytest.mark.usefixtures("nothing_is_left_behind")


def test_a_sorted_file_on_disk_trains_as_one_in_memory(frame, chunks_of):
    expected = TableModel().fit(frame)
    frame.sort_values("label").to_csv("sorted.csv", index=False)
    chunks_of(15_000, on_disk=True)
    model = TableModel(passes=10).fit("sorted.csv")
    report = model.report_
    assert model.estimator_.n_iter_ == 10
    assert report.rows == 4000
    assert 790 < report.held_out == np.sum(report.confusion) < 810
    assert report.score == pytest.approx(expected.report_.score, abs=0.04)
    np.testing.assert_allclose(model.encoder_.fill, expected.encoder_.fill, 1e-6)
    np.testing.assert_allclose(model.encoder_.deviation, expected.encoder_.deviation)
    assert model.apply(frame).score > expected.apply(frame).score - 0.01
    assert TableModel(passes=10).fit("sorted.csv").report_ == report


def test_other_models_say_that_they_sampled(frame, chunks_of):
    chunks_of(30_000, on_disk=True, sample=50_000)
    frame.loc[3999, "label"] = 9
    model = TableModel(model="perceptron").fit(frame)
    assert "random sample" in model.report_.notes[0]
    assert model.report_.held_out < 1000
    assert len(model.estimator_.classes_) == 4
    model = TableModel(model="linear").fit(frame[["a"]].assign(y=3 * frame.a))
    assert (model.report_.formula, model.report_.law.verdict) == ("3*a", "exact")


def test_answers_do_not_depend_on_the_chunks(frame, chunks_of, tmp_path):
    frame.to_csv("t.csv", index=False)
    with (tmp_path / "t.csv").open("a") as file:
        file.write(",,,\n" * 6000)
    models = TableModel().fit(frame), TableModel("a", "linear").fit(frame)
    wholes = [model.apply(frame) for model in models]
    chunks_of(15_000)
    for model, whole in zip(models, wholes, strict=True):
        assert model.write_predictions("t.csv", "p.csv") == (pytest.approx(whole.score), 4000)
        np.testing.assert_allclose(pd.read_csv("p.csv").prediction, whole.values)


def test_ctrl_c_leaves_no_files(frame, chunks_of):
    def interrupt(doing):
        if "Fitting" in doing:
            raise KeyboardInterrupt

    chunks_of(30_000, on_disk=True)
    with pytest.raises(KeyboardInterrupt):
        TableModel().fit(frame, progress=interrupt)


def test_a_cluster_learns_from_one_class_a_file(frame, cluster, tmp_path):
    for label, rows in frame.groupby("label"):
        rows.to_csv(tmp_path / f"{label}.csv", index=False)
    address = cluster.scheduler.address
    here, there = TableModel().fit(tmp_path), TableModel().fit(tmp_path, client=address)
    assert there.report_.rows == 4000
    assert there.report_.score == pytest.approx(here.report_.score, abs=0.04)
    np.testing.assert_allclose(there.encoder_.deviation, here.encoder_.deviation)
    assert there.apply(frame).score > here.apply(frame).score - 0.005
    with pytest.raises(ValueError, match="Only the averaged"):
        TableModel("a").fit(tmp_path, client=cluster)


def libsvm_lines(rng, n):
    for label in rng.choice(["+1", "-1"], n):
        telling = 1 if label == "+1" else 2
        yield f"{label} {telling}:{rng.uniform(1, 2):.2f} {rng.integers(1, 400) * 2500}:1 # note\n"


@pytest.mark.parametrize("size", [10**7, 8000])
def test_libsvm_files_stay_sparse_and_unshifted(tmp_path, chunks_of, size):
    chunks_of(size, on_disk=True)
    lines = "".join(libsvm_lines(np.random.default_rng(0), 2000))
    (tmp_path / "train").write_bytes(gzip.compress(lines.encode()))
    rosenblatt.save(TableModel().fit("train"), "m")
    model = rosenblatt.load("m")
    assert model.encoder_.is_sparse
    assert model.report_.columns[0].kind is Kind.SPARSE
    assert {weight.value for weight in model.report_.weights[:2]} == {"1", "2"}
    for test in "1 1:2\n-1 2:2\n", "1 0:1 1:2\n\n-1.0 2:2 7000000:1\n":
        (tmp_path / "test").write_text(test)
        answers = model.apply("test")
        assert (answers.values.tolist(), answers.score) == (["+1", "-1"], 1)
    (tmp_path / "test").write_text("1 1:2\n0 2:2\n")
    with pytest.warns(UserWarning, match="labels differ"):
        model.apply("test")
    (tmp_path / "test").write_text(lines + "1 4:1 3:1\n" + lines)
    with pytest.raises(ValueError, match="Line 2001 is not in LIBSVM format"):
        model.apply("test")
