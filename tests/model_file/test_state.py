import dataclasses
import datetime
import enum
import struct
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.base import BaseEstimator

from rosenblatt import load, save
from rosenblatt.model_file.classes import HOMES


class Colour(enum.StrEnum):
    RED = "red"


@dataclasses.dataclass(frozen=True)
class Box:
    value: object


@dataclasses.dataclass(frozen=True)
class LaterBox:
    value: object
    notes: list = dataclasses.field(default_factory=list)


@dataclasses.dataclass(frozen=True)
class RenamedBox:
    content: object


class LaterColour(enum.StrEnum):
    CRIMSON = "crimson"


class Toy(BaseEstimator):
    def __init__(self, option=None):
        self.option = option

    def fit(self, X, y, sample_weight=None):
        return self

    def _check_state(self):
        if isinstance(self.option, str) and self.option == "broken":
            raise ValueError("the weights disagree")


class LaterToy(BaseEstimator):
    def __init__(self, option=None, penalty=0.5):
        self.option = option
        self.penalty = penalty


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    for cls in (Colour, Box, Toy):
        monkeypatch.setitem(HOMES, cls.__name__, f"{__name__}:{cls.__name__}")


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
    [None, True, 0, 2**80, "", "é\0\ud800", b"\0\xff\0", Colour.RED, Box(Box(1))],
    [0.1, -0.0, 1.0, 5e-324, np.nan, -np.nan, np.inf, -np.inf],
    [(), (1, [2, (3,)]), {1}, frozenset("a")],
    {"type": "array", 1: 2.0, None: 1, (1, 2): 3, np.int8(4): 5, b"a": 6, 0.5: 7, False: 8},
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


@pytest.mark.parametrize("shared", [GRID, np.random.RandomState(0), Toy()])
def test_what_was_shared_stays_shared(shared, path):
    first, second = reloaded(Toy([shared, shared]), path).option
    assert first is second


def test_loaded_arrays_can_be_updated(path):
    assert reloaded(Toy(np.broadcast_to(1.0, 3)), path).option.flags.writeable


def test_metadata_requests_are_kept(path):
    with sklearn.config_context(enable_metadata_routing=True):
        again = reloaded(Toy().set_fit_request(sample_weight="w"), path)
        assert sklearn.clone(again).get_metadata_routing().fit.requests == {"sample_weight": "w"}


def test_a_moved_class_with_a_new_parameter_opens_an_old_file(path, monkeypatch):
    save(Toy(Box(1)), path)
    monkeypatch.setitem(HOMES, "Toy", f"{__name__}:LaterToy")
    monkeypatch.setitem(HOMES, "Box", f"{__name__}:LaterBox")
    assert load(path).get_params() == {"option": LaterBox(1, []), "penalty": 0.5}


def test_a_file_goes_through_the_upgrades_since_its_version(path, monkeypatch):
    def to_version_2(name, state):
        if name == "Box":
            state["content"] = state.pop("value")
        if name == "Colour":
            state["member"] = "CRIMSON"

    def to_version_3(name, state):
        if name == "Toy":
            state.update(option=state["option"].content, penalty=0.0)

    monkeypatch.setattr("rosenblatt.model_file.archive.VERSION", 1)
    save(Toy(Box(Colour.RED)), path)
    for name, cls in ("Toy", "LaterToy"), ("Box", "RenamedBox"), ("Colour", "LaterColour"):
        monkeypatch.setitem(HOMES, name, f"{__name__}:{cls}")
    monkeypatch.setattr("rosenblatt.model_file.state.UPGRADES", [to_version_2, to_version_3])
    monkeypatch.setattr("rosenblatt.model_file.archive.VERSION", 3)
    assert load(path).get_params() == {"option": LaterColour.CRIMSON, "penalty": 0.0}
    assert reloaded(LaterToy(1), path).get_params() == {"option": 1, "penalty": 0.5}


def test_an_unknown_class_means_a_newer_file(path, monkeypatch):
    save(Toy(Box(1)), path)
    monkeypatch.delitem(HOMES, "Box")
    with pytest.raises(ValueError, match=r"newer rosenblatt.*'Box'"):
        load(path)


def test_every_nested_state_is_checked_on_loading(path, monkeypatch):
    with monkeypatch.context() as unchecked:
        unchecked.delattr(Toy, "_check_state")
        save(Box([Toy("broken")]), path)
    with pytest.raises(ValueError, match=r"damaged.*the weights disagree"):
        load(path)


def test_sparse_indices_are_checked_on_loading(path):
    matrix = sparse.csr_array(GRID)
    matrix.indices[0] = 99
    with pytest.raises(ValueError, match=r"damaged.*ind(ex|ices)"):
        reloaded(Toy(matrix), path)


def circular():
    model = Toy()
    model.option = [model]
    return model


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (Toy({"a": [len]}), r"Toy\.option\['a'\]\[0\] is a builtins\.builtin_function"),
        (Toy(np.array([object()])), r"Toy\.option\[0\] is a builtins\.object"),
        (Toy(np.ma.array([1])), "MaskedArray"),
        (Toy(np.random.RandomState(np.random.PCG64(0))), "RandomState"),
        (Toy(type("date", (), {})()), r"\.date, which"),
        (Toy("broken"), "the weights disagree"),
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
