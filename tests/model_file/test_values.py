"""Any documented kind of label or parameter comes back as it was."""

import datetime
import enum
import struct
from decimal import Decimal
from typing import Annotated

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.base import BaseEstimator

import rosenblatt
from rosenblatt import load, save
from rosenblatt.arrays import Floats
from rosenblatt.model.fields import Saved
from rosenblatt.tables import Kind


class Toy(BaseEstimator):
    """All that a new model needs in order to be saved."""

    means_: Annotated[Floats, Saved(shape=[3])]

    def __init__(self, option=None):
        self.option = option

    def fit(self, X, y, sample_weight=None):
        self.means_, self.n_features_in_ = np.mean(X, axis=0), X.shape[1]
        return self


@pytest.fixture(autouse=True)
def public(monkeypatch):
    monkeypatch.setattr(rosenblatt, "__all__", [*rosenblatt.__all__, "Toy"])
    monkeypatch.setitem(vars(rosenblatt), "Toy", Toy)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


def reloaded(model, path):
    save(model, path)
    return load(path)


def bits(value):
    """Describe a value so closely that only an exact copy has the same description."""
    if sparse.issparse(value):
        return type(value), bits(value.toarray())
    if isinstance(value, np.ndarray):
        items = bits(value.tolist()) if value.dtype.hasobject else value.tobytes()
        return value.dtype, value.shape, np.isfortran(value), items
    if isinstance(value, dict):
        return dict, bits(list(value.items()))
    if isinstance(value, list | tuple):
        return type(value), [bits(item) for item in value]
    if isinstance(value, float):
        return type(value), struct.pack("d", value)
    return type(value), repr(value)


GRID = np.arange(6.0).reshape(2, 3)
VALUES = [
    [None, True, 0, 2**80, "", "é\0\ud800", b"\0\xff\0"],
    [0.1, -0.0, 1.0, 5e-324, np.nan, -np.nan, np.inf, -np.inf],
    [(), (1, [2, (3,)]), {1}, frozenset("a")],
    {"type": "array", 1: 2.0, None: 1, (1, 2): 3, np.int8(4): 5, b"a": 6, 0.5: 7, False: 8},
    [{"type": "array", "index": 0}, {"a": {"type": None}}, {}, {np.str_("a"): 1}],
    [np.float32(0.1), np.float64(0.1), np.uint64(2**64 - 1), np.True_, np.str_(""), np.bytes_("a")],
    [np.datetime64("2020-02-29"), np.datetime64("NaT", "ns"), np.timedelta64(3, "h")],
    [datetime.date(2020, 2, 29), datetime.datetime(2020, 1, 2, 3, tzinfo=datetime.UTC)],
    [datetime.time(1, 2), Decimal("1.10"), pd.Timestamp("2020-01-01 00:00:00.000000001")],
    [GRID, np.asfortranarray(GRID), GRID[:, ::2], GRID.astype(">f4"), GRID[:0], np.array(np.nan)],
    [np.array(["a", "é "]), np.array([b"a", b""]), np.array([True]), np.array([0], "M8[ns]")],
    np.array(["a", "b\0"], np.dtypes.StringDType()),
    np.array(["a", 1, None, 2.5, np.str_("b"), (1, 2), [3]], object),
    np.fromiter([(1, 2), (3, 4)], object),
    [np.asfortranarray(GRID.astype(object)), np.empty((0, 2), object)],
    [cls(GRID) for cls in (sparse.csr_array, sparse.csc_matrix, sparse.coo_array)],
]


@pytest.mark.parametrize("value", VALUES)
def test_a_value_returns_bit_for_bit(value, path):
    assert bits(reloaded(Toy(value), path).option) == bits(value)


def test_a_generator_goes_on_where_it_was(path):
    generator = np.random.RandomState(3)
    generator.normal()  # Leaves the second of a pair waiting.
    again = reloaded(Toy(generator), path).option
    assert np.array_equal(again.normal(size=700), generator.normal(size=700))


def test_a_new_model_is_saved_by_its_two_methods(path):
    assert not hasattr(reloaded(Toy(), path), "means_")
    assert reloaded(Toy().fit(GRID, None), path).means_.tolist() == [1.5, 2.5, 3.5]


def test_a_kind_of_column_is_saved_as_its_text(path):
    assert reloaded(Toy({"a": Kind.DATE}), path).option == {"a": "date"}


def test_loaded_arrays_can_be_updated(path):
    assert reloaded(Toy(np.broadcast_to(1.0, 3)), path).option.flags.writeable


def test_metadata_requests_are_kept(path):
    with sklearn.config_context(enable_metadata_routing=True):
        again = reloaded(Toy().set_fit_request(sample_weight="w"), path)
        assert sklearn.clone(again).get_metadata_routing().fit.requests == {"sample_weight": "w"}


def test_sparse_indices_are_checked_on_loading(path):
    matrix = sparse.csr_array(GRID)
    matrix.indices[0] = 99
    with pytest.raises(ValueError, match=r"damaged.*ind(ex|ices)"):
        reloaded(Toy(matrix), path)


def circular():
    model = Toy([])
    model.option.append(model.option)
    return model


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (Toy({"a": [len]}), r"parameters\.option\.a\[0\] is a builtins\.builtin_function"),
        (Toy(np.array([object()])), r"option\[0\] is a builtins\.object"),
        (Toy(np.ma.array([1])), "MaskedArray"),
        (Toy(np.random.RandomState(np.random.PCG64(0))), "RandomState"),
        (Toy(type("date", (), {})()), r"\.date, which"),
        (Toy(enum.StrEnum("Colour", "red").red), "Colour"),
        (Toy().fit(GRID.T, None), r"'means' has shape \(2,\)"),
        (circular(), "holds itself"),
        (type("Toy", (Toy,), {})(), "no subclass"),
        ("model.npz", r"save\(model, path\)"),
    ],
)
def test_what_cannot_be_saved_is_refused_with_the_cause(model, cause, path):
    path.write_text("earlier")
    with pytest.raises(ValueError, match=cause):
        save(model, path)
    assert path.read_text() == "earlier"
