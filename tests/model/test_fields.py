"""Declared fields go to plain values and back, and what does not fit them is refused."""

import subprocess
import sys
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import pytest

import rosenblatt
from rosenblatt.arrays import Floats
from rosenblatt.model.expression import Expression, Formula, parse
from rosenblatt.model.fields import UNSAVED, Saved, attributes_of, from_fields, to_fields
from rosenblatt.model_file.values import Reader, Writer


class Colour(StrEnum):
    RED = "red"


class Pair(NamedTuple):
    name: str
    value: float


@dataclass
class Piece:
    scores: Annotated[Floats, Saved(shape=["bins"])]
    table: Annotated[Floats | None, Saved("grid", shape=["bins", "columns"])] = None


@dataclass
class Whole:
    count: int
    colour: Colour
    side: Literal["left", "right"]
    formula: Formula
    tree: Expression | None
    pairs: list[Pair]
    words: tuple[str, ...]
    mixed: tuple[str, float]
    shares: dict[str, float | None]
    anything: Any
    later: list[int] = field(default_factory=list)
    cache: Annotated[Any, UNSAVED] = None


class Estimator:
    first: Annotated[Piece, Saved(flat=True)]
    coef_: Annotated[Floats, Saved("weights", shape=["bins"])]
    _pieces: Annotated[tuple[Piece, ...], Saved()]
    newer_: Annotated[float, Saved()] = 1.0
    other: int

    @property
    def total_(self) -> Annotated[float, Saved()]:
        return self.coef_.sum()


def through_a_file(fields):
    writer = Writer()
    return Reader(writer.arrays).read(writer.write(fields, "model"))


def whole():
    tree = parse("2*x + 1", ["x"])
    return Whole(
        count=np.int64(3),
        colour=Colour.RED,
        side="left",
        formula=Formula(("x",), tree),
        tree=tree,
        pairs=[Pair("a", np.inf)],
        words=("a", "b"),
        mixed=("a", 1.0),
        shares={"type": 0.5, "b": None},
        anything={1: (2,)},
    )


def estimator_fields():
    model = Estimator()
    model.first, model.coef_, model.other = Piece(np.ones(2), np.ones((2, 3))), np.ones(2), 5
    model._pieces = Piece(np.ones(2)), Piece(np.zeros(2))
    return through_a_file(to_fields(model))


def test_a_dataclass_comes_back_equal():
    fields = to_fields(whole())
    assert "cache" not in fields
    assert type(fields["count"]) is int
    assert from_fields(Whole, through_a_file(fields)) == whole()


def test_only_a_field_with_a_default_may_be_absent():
    fields = to_fields(whole())
    del fields["later"]
    assert from_fields(Whole, fields) == whole()
    del fields["tree"]
    with pytest.raises(KeyError, match="tree"):
        from_fields(Whole, fields)


@pytest.mark.parametrize("wrong", [{"side": "up"}, {"colour": "blue"}, {"mixed": ["a"]}])
def test_a_value_of_another_kind_is_refused(wrong):
    with pytest.raises(ValueError, match=r"up|blue|shorter"):
        from_fields(Whole, to_fields(whole()) | wrong)


def test_another_class_saves_what_is_marked():
    fields = estimator_fields()
    assert list(fields) == ["scores", "grid", "weights", "pieces", "newer", "total"]
    attributes = attributes_of(Estimator, fields, {"columns": 3})
    assert list(attributes) == ["first", "coef_", "_pieces", "newer_"]
    assert attributes["_pieces"][1].scores.tolist() == [0, 0]


@pytest.mark.parametrize(
    "wrong",
    [
        {"weights": np.ones(3)},
        {"weights": np.ones((2, 1))},
        {"weights": np.ones(2, np.float32)},
        {"weights": [1.0, 1.0]},
        {"weights": None},
        {"grid": np.ones((2, 4))},
    ],
)
def test_an_array_that_does_not_fit_is_refused(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        attributes_of(Estimator, estimator_fields() | wrong, {"columns": 3})


def test_a_record_is_read_with_numpy_alone(tmp_path):
    rosenblatt.save(rosenblatt.LeastSquares().fit([[0], [1]], [1, 3]), tmp_path / "a.model")
    program = (
        "import sys, rosenblatt.model.links, rosenblatt.model.ranges\n"
        "import rosenblatt.networks.square.network, rosenblatt.quadratic.polynomial\n"
        "from rosenblatt.model_file import read_record\n"
        "print(read_record(sys.argv[1])['name'], *sys.modules)"
    )
    said = subprocess.check_output([sys.executable, "-c", program, tmp_path / "a.model"], text=True)
    assert said.startswith("LeastSquares")
    assert not {"numba", "sklearn", "scipy"} & set(said.split())
