"""A table gives the same rows and messages however it is cut into chunks and files."""

import csv
import gzip
import io
import tempfile

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import rosenblatt
from rosenblatt.tables import Kind, TableModel
from rosenblatt.tables.columns.batch import Batch
from rosenblatt.tables.rows import examples, spill
from rosenblatt.tables.sources.separators import whole_rows


@pytest.fixture(autouse=True)
def nothing_is_left_behind(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / ".scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield
    assert not list(folder.glob("rosenblatt-*"))


@pytest.fixture
def frame():
    rng, n = np.random.default_rng(0), 4000
    table = pd.DataFrame({"a": rng.normal(size=n).round(4), "b": rng.normal(50, 9, n).round(2)})
    table["colour"] = rng.choice(["red", "blue", 'deep\n"sea", green'], n)
    lead = table.a + (table.b - 50) / 9 + (table.colour == "red") + rng.normal(0, 0.3, n)
    table.loc[rng.random(n) < 0.02, "b"] = np.nan
    return table.assign(label=np.digitize(lead, [-0.5, 1]))


def contents(found):
    terms = found.batch.terms.toarray()
    return found.batch.numbers, terms, found.y, [terms for _, terms in found.categories]


def write(path, rows, header="x,y", separator=","):
    with open(path, "w") as file:  # noqa: PTH123
        file.write(
            header + "\n" + "".join(f"{r}{separator}{'ab'[i % 2]}\n" for i, r in enumerate(rows))
        )
    return path


def test_every_way_of_cutting_gives_the_same_rows(frame, examples_of, chunks_of, tmp_path):
    frame.to_csv("t.csv", index=False, na_rep="NA")
    whole = contents(examples_of("t.csv"))
    np.testing.assert_array_equal(whole[0], frame[["a", "b"]])
    frame.to_csv("t.csv.gz", index=False, lineterminator="\r\n")
    frame.to_csv("commas.csv", index=False, sep=";", decimal=",")
    frame.to_parquet("t.parquet", row_group_size=700)
    (tmp_path / "many").mkdir()
    (tmp_path / "many/_SUCCESS").touch()
    frame[:50].to_csv("many/a[1].csv", index=False)
    frame[:0].to_csv("many/b.csv", index=False)
    frame[50:90].iloc[:, ::-1].to_parquet("many/c.parquet")
    frame[90:].iloc[:, ::-1].to_csv("many/d.csv", index=False, sep="\t")
    chunks_of(15_000)
    for source in "t.csv", "t.csv.gz", "commas.csv", "t.parquet", "many", frame:
        steps = []
        found = examples_of(source, progress=steps.append)
        assert len(steps) > 3
        np.testing.assert_equal(contents(found), whole)


def test_blocks_end_where_rows_do():
    rng = np.random.default_rng(0)
    cells = ["x", '5"', '""', '"a,"', '"\n"', '"a\n""b"",\n"', '"""\n"', '",\n,"']
    for _ in range(200):
        text = "".join(",".join(row) + "\n" for row in rng.choice(cells, (6, 2)))
        blocks = whole_rows(io.BytesIO(text.encode()), ",")
        rows = [list(csv.reader(io.StringIO(block.decode()))) for block in blocks]
        assert rows == [[row] for row in csv.reader(io.StringIO(text))]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("12 kg", "Line 2502, column 'x': '12 kg'"),
        ("1_000", "Line 2502, column 'x': '1_000'"),
        ("inf", "Line 2502, column 'x'"),
        ("1,2", "Line 2502 has 3 cells"),
        ('"1', "Line 2502 has a quote"),
    ],
)
def test_a_late_fault_is_named(examples_of, chunks_of, cell, message):
    chunks_of(4000)
    write("good.csv", ["1.5"] * 10)
    write("bad.csv", [cell if i == 2500 else f"{i}.5" for i in range(3000)])
    with pytest.raises(ValueError, match=f"^bad.csv: {message}"):
        examples_of(["good.csv", "bad.csv"])


def test_late_rows_teach_the_reader(examples_of, chunks_of):
    chunks_of(5000)
    late = examples_of(write("t", [""] * 2000 + ["red", "blue"] * 50))
    assert late.categories[0][1] == ("", "blue", "red")
    late = examples_of(write("t", ["7"] * 2000 + ["2,5"], "x;y", ";"))
    assert late.batch.numbers[-1, 0] == 2.5
    late = examples_of(write("t", ["red"] * 2000 + ['"odd', "red"], "x\ty", "\t"))
    assert (len(late.y), late.categories[0][1]) == (2002, ('"odd', "red"))
    with pytest.raises(ValueError, match=r"'02/13/2024'.* is not a date"):
        examples_of(write("t", ["13/02/2024"] * 385 + ["02/13/2024"] * 400))


@pytest.mark.parametrize(("separator", "quote"), [(";", ""), (",", '"')])
def test_a_late_point_among_decimal_commas_marks_thousands(
    examples_of, chunks_of, separator, quote
):
    chunks_of(5000)
    cells = [f"{quote}{i},5{quote}" for i in range(1000)]
    found = examples_of(write("t", [*cells, "1.234"], f"x{separator}y", separator))
    assert contents(found)[0][-2:, 0].tolist() == [999.5, 1234]


def test_a_sorted_target_is_judged_on_all_its_rows(examples_of, chunks_of):
    chunks_of(8000)
    for y, classes in (np.arange(3000) // 1000 + 5, True), (np.arange(3000) ** 2 // 9000, False):
        found = examples_of(pd.DataFrame({"x": y + 0.5, "y": y}), classifies=None)
        assert found.task.classifies is classes


def test_files_must_share_their_columns(examples_of):
    write("a", ["1", "2"])
    with pytest.raises(ValueError, match="b: It lacks columns that the first file has: 'x'"):
        examples_of(["a", write("b", ["1", "2"], "z,y")])
    assert "'z'" in examples_of(["a", write("b", ["1,3", "2,4"], "z,x,y")]).notes[0]


def test_a_sorted_file_on_disk_trains_as_one_in_memory(frame, chunks_of):
    expected = TableModel().fit(frame)
    frame.sort_values("label").to_csv("sorted.csv", index=False)
    chunks_of(15_000, on_disk=True)
    model = TableModel(passes=10).fit("sorted.csv")
    report = model.report_
    assert model.estimator_.n_iter_ == 10
    assert report.rows == 4000
    assert 790 < report.held_out == np.sum(report.confusion) <= 800
    assert report.score == pytest.approx(expected.report_.score, abs=0.04)
    np.testing.assert_allclose(model.encoder_.fill, expected.encoder_.fill)
    np.testing.assert_allclose(model.encoder_.spread, expected.encoder_.spread)
    assert model.apply(frame).score > expected.apply(frame).score - 0.01
    assert TableModel(passes=10).fit("sorted.csv").report_ == report


def test_parts_hold_each_row_once_and_keep_its_digits(tmp_path):
    store, rows = spill.Spill(tmp_path / "s", rough=True), np.arange(103)
    numbers = np.column_stack([rows / 4, 1.7e9 + rows])
    for some in np.array_split(rows, 4):
        store.add(Batch(numbers[some], sparse.csr_array(np.diag(rows * 1.0)[some])), some)
    parts = [store.part(i, 5) for i in range(5)]
    assert sorted(np.concatenate([y for _, y in parts])) == rows.tolist()
    for batch, y in parts:
        assert np.ptp(y) > 70
        np.testing.assert_array_equal(batch.numbers, numbers[y])
        np.testing.assert_array_equal(batch.terms.toarray(), np.diag(rows)[y])


def test_other_models_say_that_they_sampled(frame, chunks_of, monkeypatch):
    chunks_of(30_000, on_disk=True)
    monkeypatch.setattr(examples, "_SAMPLE", 50_000)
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
    np.testing.assert_allclose(there.encoder_.spread, here.encoder_.spread)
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
