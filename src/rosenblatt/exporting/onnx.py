"""A model as an ONNX graph, with an input of shape (rows,) for each column.

Every number is a double. The graph uses only operators that onnxruntime has for doubles.
"""

from functools import reduce
from math import inf, log, nan, pi
from pathlib import Path
from typing import Any

import numpy as np

from rosenblatt.exporting.known_values import KnownValues
from rosenblatt.exporting.programs import is_time, may_cancel
from rosenblatt.exporting.scorer import Scorer
from rosenblatt.model.expression import (
    Axis,
    Bins,
    Call,
    Clipped,
    Column,
    Constant,
    Expression,
    Filled,
    Lookup,
    Power,
    Product,
    Steps,
    Sum,
)
from rosenblatt.model.expression.evaluation import CANCELLED, gross
from rosenblatt.model.expression.nodes import split_fraction
from rosenblatt.reading import Kind

try:
    from onnx import TensorProto, helper, numpy_helper
except ImportError as error:
    raise ValueError("Export to ONNX needs the package onnx: pip install onnx") from error

_OPSETS = {"": 20, "ai.onnx.ml": 2}  # The first that can split and join text.
_OPERATORS = {name: name.title() for name in ("abs", "sign", "exp", "log", "sin", "tanh")}
_FORMS = {
    Kind.NUMBER: "A number, or NaN if it is missing.",
    Kind.DATE: "Days since 1970-01-01 00:00, with a fraction for the time, or NaN if missing.",
    Kind.CATEGORY: "A category's value as text, which is empty if it is missing.",
}
_THURSDAY = 3  # The weekday of 1970-01-01.
_DAYS_IN_400_YEARS = 146_097  # Then the calendar repeats.


def write(scorer: Scorer, path: Path) -> None:
    for column in scorer.inputs:
        if column.kind not in _FORMS:
            raise ValueError(
                f"ONNX cannot split the text of {column.name!r} into words as the model does. "
                "Export to python, or fit again without that column."
            )
    if not scorer.inputs:
        raise ValueError("The model uses no column, and an ONNX graph needs an input.")
    graph = _Graph(scorer)
    opsets = [helper.make_opsetid(domain, version) for domain, version in _OPSETS.items()]
    model = helper.make_model_gen_version(
        graph.finished(), opset_imports=opsets, producer_name="rosenblatt"
    )
    path.write_bytes(model.SerializeToString())


class _Graph:
    """Each method adds operators, and returns the name of their result."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.names = {column.name for column in scorer.inputs}
        self.results: dict[Any, str] = {}
        self.known = {
            column.name: KnownValues.of(column, scorer)
            for column in scorer.inputs
            if column.kind is Kind.CATEGORY
        }

    def finished(self) -> Any:
        scorer = self.scorer
        inputs = [
            helper.make_tensor_value_info(
                column.name,
                TensorProto.STRING if column.name in self.known else TensorProto.DOUBLE,
                ["rows"],
                "Seconds, or NaN if missing." if is_time(column) else _FORMS[column.kind],
            )
            for column in scorer.inputs
        ]
        rows = self.op("Shape", scorer.inputs[0].name)
        scores = [self.op("Expand", self.value(tree), rows) for tree in scorer.scores]
        if scorer.classes:
            if len(scores) == 1:
                scores.insert(0, self.op("Expand", 0.0, rows))
            outputs = self.class_outputs(scores)
        else:
            outputs = [self.output("prediction", scores[0], TensorProto.DOUBLE, ["rows"])]
        return helper.make_graph(
            self.nodes, "rosenblatt", inputs, outputs, self.constants, f"Predicts {scorer.target}."
        )

    def class_outputs(self, scores: list[str]) -> list[Any]:
        classes = self.scorer.classes
        table = self.op("Concat", *(self.op("Unsqueeze", one, [1]) for one in scores), axis=1)
        labels = np.array(classes)
        if labels.dtype.kind not in "bif":
            labels = np.array([str(label) for label in classes], object)
        ranked = table
        if threshold := self.scorer.threshold:  # Its class goes to the top, or to the bottom.
            is_enough = self.op(
                "GreaterOrEqual", self.op("Softmax", table, axis=1), threshold.probability
            )
            is_positive = np.arange(len(classes)) == threshold.positive
            top_or_bottom = self.op("Where", is_enough, np.inf, -np.inf)
            ranked = self.op("Where", is_positive, top_or_bottom, table)
        winner = self.op("Gather", labels, self.op("ArgMax", ranked, axis=1, keepdims=0))
        kind = helper.np_dtype_to_tensor_dtype(labels.dtype)
        outputs = [self.output("prediction", winner, kind, ["rows"])]
        if self.scorer.has_probabilities:
            chances, shape = self.op("Softmax", table, axis=1), ["rows", len(classes)]
            outputs.append(self.output("probabilities", chances, TensorProto.DOUBLE, shape))
            outputs[-1].doc_string = f"Of the classes {list(classes)!r}."
        return outputs

    def value(self, tree: Expression) -> str:
        match tree:
            case Constant(value):
                return self.constant(float(value))
            case Column(name):
                return name
            case Filled(name, fill, codes):
                return self.op("Where", self.is_missing(name, codes), float(fill), name)
            case Sum(terms):
                return reduce(self.add, map(self.value, terms))
            case Product(factors):
                return self.fraction(factors)
            case Power(base, Constant(0.5)):
                x = self.value(base)
                if may_cancel(base):
                    lowest = self.op("Mul", -CANCELLED, self.value(gross(base)))
                    x = self.op("Where", self.op("Less", lowest, x), self.op("Max", x, 0.0), x)
                return self.op("Sqrt", x)
            case Power(base, exponent):
                return self.op("Pow", self.value(base), self.value(exponent))
            case Call(function, argument):
                return self.call(function, self.value(argument))
            case Clipped(argument, low, high):
                x = self.value(argument)  # Runtimes differ on what Clip does with NaN.
                x = self.op("Where", self.op("Less", x, float(low)), float(low), x)
                return self.op("Where", self.op("Greater", x, float(high)), float(high), x)
            case Lookup(name):
                scores = np.array(self.known[name].scores(tree), float)
                return self.op("Gather", scores, self.code(name))
            case Steps(axes, scores):
                cell = self.place(axes[0])
                for axis in axes[1:]:
                    cell = self.add(self.op("Mul", cell, len(axis)), self.place(axis))
                return self.op("Gather", np.array(scores, float), cell)
        raise TypeError(f"ONNX has no form for a {type(tree).__name__}.")

    def fraction(self, factors: tuple[Expression, ...]) -> str:
        above, below = split_fraction(factors)
        result = self.value(above[0]) if above else self.constant(1.0)
        for factor in above[1:]:
            result = self.op("Mul", result, self.value(factor))
        for factor in below:
            result = self.op("Div", result, self.value(factor))
        return result

    def call(self, function: str, x: str) -> str:
        """The functions that onnxruntime has only for floats are built from the others."""
        op = self.op
        match function:
            case "log10":
                return op("Div", op("Log", x), log(10))
            case "cos":
                return op("Sin", op("Add", x, pi / 2))
            case "tan":
                return op("Div", op("Sin", x), self.call("cos", x))
            case "cosh":
                return op("Div", op("Add", op("Exp", x), op("Exp", op("Neg", x))), 2.0)
            case "sinh":
                return op("Mul", op("Tanh", x), self.call("cosh", x))
            case "arctan":
                # A float's answer y, and then tan(answer − y), which is that small difference.
                rough = op("Atan", op("Cast", x, to=TensorProto.FLOAT))
                y = op("Cast", rough, to=TensorProto.DOUBLE)
                x, tan = op("Clip", x, -1e100, 1e100), self.call("tan", y)
                return op("Add", y, op("Div", op("Sub", x, tan), op("Add", 1.0, op("Mul", x, tan))))
            case "arcsin":
                cosine = op("Sqrt", op("Mul", op("Sub", 1.0, x), op("Add", 1.0, x)))
                return self.call("arctan", op("Div", x, cosine))
            case "arccos":
                half = op("Sqrt", op("Div", op("Sub", 1.0, x), op("Add", 1.0, x)))
                return op("Mul", 2.0, self.call("arctan", half))
            case "arcsinh":
                root = op("Sqrt", op("Add", op("Mul", x, x), 1.0))
                return op("Mul", op("Sign", x), op("Log", op("Add", op("Abs", x), root)))
            case "arccosh":
                return op("Log", op("Add", x, op("Sqrt", op("Sub", op("Mul", x, x), 1.0))))
            case "arctanh":
                return op("Div", op("Log", op("Div", op("Add", 1.0, x), op("Sub", 1.0, x))), 2.0)
        return op(_OPERATORS[function], x)

    def is_missing(self, name: str, codes: tuple[float, ...]) -> str:
        missing = self.op("Not", self.op("Equal", name, name))
        for code in codes:
            missing = self.op("Or", missing, self.op("Equal", name, float(code)))
        return missing

    def code(self, name: str) -> str:
        known = self.known[name]
        codes = {
            spelling: code
            for lower, code in known.any_case.items()
            for spelling in (lower, lower.upper(), lower.title(), lower.capitalize())
        } | known.exact
        # One word more than any value has, so that a longer cell matches none.
        count = max(len(spelling.split()) for spelling in codes) + 1
        keys = {
            " ".join([*spelling.split(), *[""] * count][:count]): code
            for spelling, code in codes.items()
        }
        return self.op(
            "LabelEncoder", self.first_words(name, count), domain="ai.onnx.ml", default_int64=0,
            keys_strings=tuple(keys), values_int64s=tuple(keys.values()),
        )  # fmt: skip

    def first_words(self, name: str, count: int) -> str:
        """A cell's words, padded with "" and joined by single spaces. ONNX has no other trim."""
        # The split is as wide as its longest row, so one of full width is added and then dropped.
        cells = self.op("Concat", name, np.array(["word " * count], object), axis=0)
        words = self.op("Slice", self.op("StringSplit", cells), [0], [-1])
        text = self.op("Gather", words, 0, axis=1)
        for i in range(1, count):
            text = self.op("StringConcat", text, np.array(" ", object))
            text = self.op("StringConcat", text, self.op("Gather", words, i, axis=1))
        return text

    def place(self, axis: Axis) -> str:
        if not isinstance(axis, Bins):
            places = np.array(self.known[axis.column].places(axis), np.int64)
            return self.op("Gather", places, self.code(axis.column))
        missing, x = self.is_missing(axis.column, axis.codes), axis.column
        if axis.part:
            x = self.date_part(self.op("Where", missing, 0.0, x), axis.part)
        return self.op("Where", missing, len(axis) - 1, self.count_below(axis.edges, x))

    def count_below(self, edges: Any, x: str) -> str:
        """A binary search, unrolled. Comparing x with every edge would take rows × edges bytes."""
        steps = len(edges).bit_length()
        padded = np.concatenate([[nan], edges, np.full(2**steps - len(edges) - 1, inf)])
        count = self.constant(0)
        for step in reversed(range(steps)):
            more = self.add(count, 2**step)
            is_below = self.op("Less", self.op("Gather", padded, more), x)
            count = self.op("Where", is_below, more, count)
        return count

    def date_part(self, days: str, part: str) -> str:
        op = self.op
        seconds = op("Round", op("Mul", days, 86_400.0))
        if part == "hour":
            return self.remainder(op("Floor", op("Div", seconds, 3_600.0)), 24)
        day = op("Floor", op("Div", seconds, 86_400.0))
        if part == "weekday":
            return self.remainder(op("Add", day, float(_THURSDAY)), 7)
        first_days = np.arange(1, 400 * 12).astype("datetime64[M]").astype("datetime64[D]")
        day = self.remainder(day, _DAYS_IN_400_YEARS)
        months = self.count_below(first_days.astype(float) - 0.5, day)
        return op("Add", self.remainder(op("Cast", months, to=TensorProto.DOUBLE), 12), 1.0)

    def remainder(self, x: str, divisor: int) -> str:
        whole = self.op("Floor", self.op("Div", x, float(divisor)))
        return self.op("Sub", x, self.op("Mul", whole, float(divisor)))

    def add(self, left: Any, right: Any) -> str:
        return self.op("Add", left, right)

    def op(self, operator: str, *operands: Any, **attributes: Any) -> str:
        """An operand is a name, or else a constant. The same operation is never added twice."""
        names = [one if isinstance(one, str) else self.constant(one) for one in operands]
        key = operator, *names, *attributes.items()
        if key not in self.results:
            count = 2 if operator == "StringSplit" else 1
            results = [self.new_name(f"{operator}_{len(self.nodes)}") for _ in range(count)]
            self.nodes.append(helper.make_node(operator, names, results, **attributes))
            self.results[key] = results[0]
        return self.results[key]

    def constant(self, value: Any) -> str:
        tensor = numpy_helper.from_array(np.asarray(value))
        key = tensor.SerializeToString()
        if key not in self.results:
            self.results[key] = tensor.name = self.new_name(f"constant_{len(self.constants)}")
            self.constants.append(tensor)
        return self.results[key]

    def output(self, name: str, result: str, kind: int, shape: list[Any]) -> Any:
        name = self.new_name(name)
        self.nodes.append(helper.make_node("Identity", [result], [name]))
        return helper.make_tensor_value_info(name, kind, shape)

    def new_name(self, name: str) -> str:
        """The columns keep their names, whatever they are."""
        while name in self.names:
            name += "_"
        self.names.add(name)
        return name
