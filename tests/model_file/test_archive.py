import errno
import io
import json
import pickle
import resource
import zipfile

import numpy as np
import pytest

from rosenblatt import LeastSquares, load, save
from rosenblatt.model_file import archive


def line(weights):
    model = LeastSquares()
    model.coef_, model.intercept_, model.n_features_in_ = weights, 3.0, len(weights)
    return model


LINE = line(np.array([1.0, 2.0]))
UNFITTED = {"name": "Perceptron", "parameters": {}, "metadata_requests": None, "fitted": None}


def holds_the_line(path):
    model = load(path)
    return (model.coef_.tolist(), model.intercept_) == ([1, 2], 3)


@pytest.fixture
def path(tmp_path):
    save(LINE, tmp_path / "line.model")
    return tmp_path / "line.model"


def repack(path, changes, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()} | changes
    with zipfile.ZipFile(path, "w", method) as new:
        for name, data in members.items():
            new.writestr(name, data)


def edit_header(path, edit):
    with zipfile.ZipFile(path) as file:
        header = json.loads(file.read("header.json"))
    edit(header)
    repack(path, {"header.json": json.dumps(header, indent=2)})


def written(write, *arguments):
    buffer = io.BytesIO()
    write(buffer, *arguments)
    return buffer.getvalue()


def test_the_file_is_an_npz_at_exactly_the_path(path):
    assert list(path.parent.iterdir()) == [path]
    with np.load(path) as file:
        assert json.loads(file["header.json"])["version"] == archive.VERSION
        assert file["0"].tolist() == [1, 2]


def test_equal_models_give_equal_files(path):
    save(load(path), path.with_name("again"))
    assert path.with_name("again").read_bytes() == path.read_bytes()
    with zipfile.ZipFile(path) as file:
        assert {member.date_time[0] for member in file.infolist()} == {1980}


def test_every_truncation_is_refused(path):
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="cut short" if length > 40 else "not a rosenblatt"):
            load(path)


def test_every_flipped_bit_is_refused_or_harmless(path):
    whole = path.read_bytes()
    refused = 0
    with path.open("rb+", buffering=0) as file:
        for bit in range(8 * len(whole)):
            damaged = bytearray(whole)
            damaged[bit // 8] ^= 1 << bit % 8
            file.seek(0)
            file.write(damaged)
            try:
                assert holds_the_line(path)
            except ValueError as error:
                assert "is damaged" in str(error) or "is too large" in str(error)
                refused += 1
    assert refused > 4 * len(whole)


@pytest.mark.parametrize(
    "data", [b"a,b\n1,2\n", pickle.dumps([1]), written(np.save, [1]), written(np.savez, [1])]
)
def test_a_foreign_file_is_called_foreign(path, data):
    path.write_bytes(data)
    with pytest.raises(ValueError, match=r"line\.model is not a rosenblatt model file\.$"):
        load(path)


def test_a_missing_file_is_not_called_damaged(tmp_path):
    with pytest.raises(FileNotFoundError):
        load(tmp_path / "absent")


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda h: h.update(format="other"), "not a rosenblatt"),
        (lambda h: h.update(version=archive.VERSION + 1, model=None), "newer"),
        (lambda h: h.update(version="1"), "damaged"),
        (lambda h: h.update(version=0), "damaged"),
        (lambda h: h.update(arrays=10**12), "damaged"),
        (lambda h: h.update(arrays=0), "damaged"),
        (lambda h: h.pop("model"), "damaged"),
        (lambda h: h["model"]["fitted"].pop("intercept"), "header was changed"),
        (lambda h: h["model"]["fitted"].update(intercept="3"), "header was changed"),
    ],
)
def test_an_edited_header_is_refused(path, edit, cause):
    edit_header(path, edit)
    with pytest.raises(ValueError, match=cause):
        load(path)


@pytest.mark.parametrize(
    ("tree", "cause"),
    [
        ([1], "damaged"),
        ({"type": "code"}, "no known type"),
        ({"type": "object", "class": "Perceptron", "state": {}}, "no known type"),
        (UNFITTED | {"fitted": {}}, "damaged.*missing: columns"),
        (UNFITTED | {"fitted": 3}, "damaged"),
        (UNFITTED | {"name": "pathlib:Path"}, "newer.*has no 'pathlib:Path'"),
        (UNFITTED | {"name": "save"}, "has no 'save'"),
        (UNFITTED | {"parameters": {"depth": 3}}, "newer.*has no 'depth'"),
        ({"type": "scalar", "dtype": "O", "bytes": "00" * 8}, "damaged"),
    ],
)
def test_nonsense_with_a_right_checksum_is_refused(path, tree, cause):
    path.write_bytes(written(archive.write, tree, []))
    with pytest.raises(ValueError, match=cause):
        load(path)


def test_a_parameter_that_the_file_lacks_takes_its_default(path):
    path.write_bytes(written(archive.write, UNFITTED | {"parameters": {"eta0": 0.5}}, []))
    assert (load(path).eta0, load(path).max_iter) == (0.5, "auto")


def test_reformatting_and_compressing_are_harmless(path):
    edit_header(path, lambda header: None)
    repack(path, {}, zipfile.ZIP_DEFLATED)
    assert holds_the_line(path)


@pytest.mark.parametrize(("dtype", "length"), [("<f8", 10**15), ("<U0", 10**15), ("O", 0)])
def test_an_array_that_claims_too_much_is_refused_unread(path, dtype, length):
    header = {"descr": dtype, "fortran_order": False, "shape": (length,)}
    repack(path, {"0.npy": written(np.lib.format.write_array_header_1_0, header)})
    with pytest.raises(ValueError, match=r"damaged.*claims"):
        load(path)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_HEADER_BYTES"])
def test_limits_hold_for_loading_and_saving(path, monkeypatch, limit):
    monkeypatch.setattr(archive, limit, 100)
    for action in (lambda: load(path), lambda: save(LINE, path)):
        with pytest.raises(ValueError, match=r"too large.*the limit is 100"):
            action()


def test_a_huge_model_is_refused_before_it_is_written(path):
    with pytest.raises(ValueError, match="takes 8,000,000,000,000 bytes"):
        save(line(np.broadcast_to(0.0, 10**12)), path)


def test_running_out_of_room_leaves_the_earlier_file(path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        with pytest.raises(OSError) as caught:
            save(line(np.zeros(10_000)), path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (caught.value.errno, caught.value.filename) == (errno.EFBIG, str(path))
    assert holds_the_line(path)
    assert list(path.parent.iterdir()) == [path]
