"""A model as an ONNX graph, with an input of shape (rows,) for each column.

Every number is a double. The graph uses only operators that onnxruntime has for doubles.
"""

from functools import partial, reduce
from math import inf, log, nan, pi
from pathlib import Path
from typing import Any

import numpy as np

from rosenblatt.exporting.forms import NUMBER, SPACES, as_bins, forms_by_column
from rosenblatt.exporting.programs import fraction, is_time, may_cancel, refuse_words
from rosenblatt.model.expression import (
    Axis,
    Bins,
    Call,
    Clipped,
    Constant,
    Expression,
    Filled,
    Lookup,
    Power,
    Product,
    Steps,
    Sum,
    Variable,
)
from rosenblatt.model.expression.cells import THURSDAY
from rosenblatt.model.expression.evaluation import CANCELLED, gross
from rosenblatt.model.model import Model
from rosenblatt.model.schema import Kind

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
_DAYS_IN_400_YEARS = 146_097  # Then the calendar repeats.


def write(model: Model, path: Path) -> None:
    refuse_words(model, "ONNX")
    if not model.inputs:
        raise ValueError("The model uses no column, and an ONNX graph needs an input.")
    graph = _Graph(model)
    opsets = [helper.make_opsetid(domain, version) for domain, version in _OPSETS.items()]
    proto = helper.make_model_gen_version(
        graph.finished(), opset_imports=opsets, producer_name="rosenblatt"
    )
    path.write_bytes(proto.SerializeToString())


class _Graph:
    """Each method adds operators, and returns the name of their result."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.names = {column.name for column in model.inputs}
        self.results: dict[Any, Any] = {}
        self.forms = forms_by_column(model)

    def finished(self) -> Any:
        model = self.model
        inputs = [
            helper.make_tensor_value_info(
                column.name,
                TensorProto.STRING if column.name in self.forms else TensorProto.DOUBLE,
                ["rows"],
                "Seconds, or NaN if missing." if is_time(column) else _FORMS[column.kind],
            )
            for column in model.inputs
        ]
        rows = self.op("Shape", model.inputs[0].name)
        scores = [self.op("Expand", self.value(tree), rows) for tree in model.plain_trees]
        if model.classes:
            if len(scores) == 1:
                scores.insert(0, self.op("Expand", 0.0, rows))
            outputs = self.class_outputs(scores)
        else:
            outputs = [self.output("prediction", scores[0], TensorProto.DOUBLE, ["rows"])]
        return helper.make_graph(
            self.nodes,
            "rosenblatt",
            inputs,
            outputs,
            self.constants,
            f"Predicts {model.schema.target.name}.",
        )

    def class_outputs(self, scores: list[str]) -> list[Any]:
        classes = self.model.classes
        table = self.op("Concat", *(self.op("Unsqueeze", one, [1]) for one in scores), axis=1)
        labels = np.array(classes)
        if labels.dtype.kind not in "bif":
            labels = np.array([str(label) for label in classes], object)
        ranked = table
        if threshold := self.model.threshold:  # Its class goes to the top, or to the bottom.
            is_enough = self.op(
                "GreaterOrEqual", self.op("Softmax", table, axis=1), threshold.probability
            )
            is_positive = np.arange(len(classes)) == threshold.positive
            top_or_bottom = self.op("Where", is_enough, np.inf, -np.inf)
            ranked = self.op("Where", is_positive, top_or_bottom, table)
        winner = self.op("Gather", labels, self.op("ArgMax", ranked, axis=1, keepdims=0))
        kind = helper.np_dtype_to_tensor_dtype(labels.dtype)
        outputs = [self.output("prediction", winner, kind, ["rows"])]
        if self.model.has_probabilities:
            chances, shape = self.op("Softmax", table, axis=1), ["rows", len(classes)]
            outputs.append(self.output("probabilities", chances, TensorProto.DOUBLE, shape))
            outputs[-1].doc_string = f"Of the classes {list(classes)!r}."
        return outputs

    def value(self, tree: Expression) -> str:
        match tree:
            case Constant(value):
                return self.constant(float(value))
            case Variable(name):
                return name
            case Filled(name, fill, codes):
                return self.op("Where", self.is_missing(name, codes), float(fill), name)
            case Sum(terms):
                return reduce(self.add, map(self.value, terms))
            case Product():
                above, below = fraction(tree)
                product = reduce(partial(self.op, "Mul"), map(self.value, above))
                return reduce(partial(self.op, "Div"), map(self.value, below), product)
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
                scores = np.array(self.forms[name].scores(tree), float)
                return self.op("Gather", scores, self.code(name))
            case Steps(axes, scores):
                cell = self.place(axes[0])
                for axis in axes[1:]:
                    cell = self.add(self.op("Mul", cell, len(axis)), self.place(axis))
                return self.op("Gather", np.array(scores, float), cell)
        raise TypeError(f"ONNX has no form for a {type(tree).__name__}.")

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
        forms = self.forms[name]
        cased = {
            text: value
            for lower, value in forms.any_case.items()
            for text in (lower, lower.upper(), lower.title(), lower.capitalize())
        }
        texts = forms.written | cased | forms.exact
        codes = {text: forms.codes[value] for text, value in texts.items()}
        # One word more than any form has, so that a longer cell matches none.
        count = max(text.count(" ") for text in codes) + 2
        keys = {text + " " * (count - 1 - text.count(" ")): code for text, code in codes.items()}
        text, _, rows, _ = self.ops("Unique", 4, name)  # Each distinct cell is tidied once.
        for space in SPACES:
            text = self.rejoined(text, count + 2, delimiter=space, maxsplit=count + 1)
        table = {"keys_strings": tuple(keys), "values_int64s": tuple(keys.values())}
        words = self.rejoined(text, count)
        code = self.op("LabelEncoder", words, domain="ai.onnx.ml", default_int64=0, **table)
        if forms.numbers:
            first = self.rejoined(text, 1)
            is_number = self.op("RegexFullMatch", words, pattern=f"{NUMBER} *")
            x = self.op("Where", is_number, first, np.array("NaN", object))
            edges, values = as_bins(forms.numbers)
            place = self.count_below(edges, self.op("Cast", x, to=TensorProto.DOUBLE))
            by_size = self.op("Gather", [forms.codes[value] for value in values], place)
            code = self.op("Where", self.op("Equal", code, 0), by_size, code)
        return self.op("Gather", code, rows)

    def rejoined(self, text: str, count: int, **split: Any) -> str:
        """Its first pieces, padded with "" and joined by spaces. ONNX cannot trim or replace."""
        # The split is as wide as its longest row, so one of full width is added and then dropped.
        full = split.get("delimiter", " ").join(["word"] * count)
        cells = self.op("Concat", text, np.array([full], object), axis=0)
        pieces = self.op("Slice", self.ops("StringSplit", 2, cells, **split)[0], [0], [-1])
        text = self.op("Gather", pieces, 0, axis=1)
        for i in range(1, count):
            text = self.op("StringConcat", text, np.array(" ", object))
            text = self.op("StringConcat", text, self.op("Gather", pieces, i, axis=1))
        return text

    def place(self, axis: Axis) -> str:
        if not isinstance(axis, Bins):
            places = np.array(self.forms[axis.column].places(axis), np.int64)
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
            return self.remainder(op("Add", day, float(THURSDAY)), 7)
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
        return self.ops(operator, 1, *operands, **attributes)[0]

    def ops(self, operator: str, count: int, *operands: Any, **attributes: Any) -> list[str]:
        """Its `count` results. An operand is a name, or else a constant. None is added twice."""
        names = [one if isinstance(one, str) else self.constant(one) for one in operands]
        key = operator, *names, *attributes.items()
        if key not in self.results:
            self.results[key] = [
                self.new_name(f"{operator}_{len(self.nodes)}") for _ in range(count)
            ]
            self.nodes.append(helper.make_node(operator, names, self.results[key], **attributes))
        return list(self.results[key])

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
