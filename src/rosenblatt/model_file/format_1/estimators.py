"""The estimators and formulas of format 1.

Format 1 stored each object as its class's name and its attributes, private ones too. Here such an
object becomes a dict, called `old`, with that name under "class".
"""

from typing import Any, TypeAlias
from zlib import crc32

import numpy as np
from scipy import sparse

import rosenblatt
from rosenblatt.arrays import Floats
from rosenblatt.model.expression import Call, Expression, Formula, Variable, add, multiply, power
from rosenblatt.model.expression.nodes import ONE
from rosenblatt.model.expression.simplify import arranged
from rosenblatt.model_file.values import Reader

Fields: TypeAlias = dict[str, Any]

_UNBOUNDED = 1e300  # Finite, so that a range still has a width and a middle.


class ObjectReader(Reader):
    """Reads the three types of value that only format 1 had."""

    def __init__(self, arrays: list[np.ndarray]) -> None:
        super().__init__(arrays)
        self._by_id: dict[int, Any] = {}

    def read_typed(self, node: Fields) -> Any:
        if node["type"] == "same":
            return self._by_id[node["as"]]
        if node["type"] == "enum":
            return node["member"].lower()
        if node["type"] == "object":
            value = {name: self.read(item) for name, item in node["state"].items()}
            value["class"] = node["class"]
        else:
            value = super().read_typed(node)
        if "id" in node:
            self._by_id[node["id"]] = value
        return value


def pick(old: Fields, *same: str, **renamed: str) -> Fields:
    """Some attributes under the `same` names, and others as new_name="old_name"."""
    return {name: old[name] for name in same} | {new: old[name] for new, name in renamed.items()}


def record_with(old: Fields, fitted: Fields | None) -> Fields:
    parameters = getattr(rosenblatt, old["class"])().get_params()
    return {
        "name": old["class"],
        "parameters": {name: value for name, value in old.items() if name in parameters},
        "metadata_requests": old.get("_metadata_request"),
        "fitted": fitted,
    }


def no_ranges(columns: int) -> Fields:
    """Format 1 kept none, so no value is far from them."""
    return {"low": np.full(columns, -_UNBOUNDED), "high": np.full(columns, _UNBOUNDED)}


def record(old: Fields) -> Fields:
    fitted = {
        "AveragedPerceptron": _averaged,
        "KernelPerceptron": _kernel,
        "LeastSquares": _least_squares,
        "Perceptron": _perceptron,
        "ProductRegressor": _product,
        "QuadraticRegressor": _quadratic,
        "SquareNetwork": _square,
    }[old["class"]]
    return record_with(old, fitted(old) if "n_features_in_" in old else None)


def _columns(old: Fields) -> Fields:
    return {"columns": old["n_features_in_"], "column_names": old.get("feature_names_in_")}


def _linear(old: Fields) -> Fields:
    named = old.get("_columns")
    return {
        **_columns(old),
        **pick(old, classes="classes_", classes_closed="_closed", class_totals="_counts"),
        **pick(old, weights="coef_", intercept="intercept_", passes="n_iter_"),
        "dict_keys": named["names"] if named and named["open"] else None,
    }


def dense_weights(old: Fields) -> Floats:
    return old["coef_"].toarray() if sparse.issparse(old["coef_"]) else np.asarray(old["coef_"])


def _perceptron(old: Fields) -> Fields:
    stream_rules = last_rules = None
    if stream := old.get("_stream_rules"):
        stream_rules = {"weights": stream[0], "intercept": stream[1]}
    if old["_resume_from"]:
        # The last weights count only while the pocket's still have this checksum.
        checksum, W, b = old["_resume_from"]
        of_weights = crc32(dense_weights(old).tobytes("A"))
        if checksum == crc32(np.asarray(old["intercept_"], float).tobytes(), of_weights):
            last_rules = {"weights": W, "intercept": b}
    return {
        **_linear(old),
        **pick(old, passes_in_all="_epochs", stop_reason="stop_reason_"),
        "rows_visited": int(old["t_"]) - 1,
        "history": pick(old["history_"], "mistakes", "rows", "weights"),
        "stream_rules": stream_rules,
        "last_rules": last_rules,
    }


def _averaged(old: Fields) -> Fields:
    """The log-odds were factor / margin · V z + offsets, and are now V z alone."""
    averager = old["_averager"]
    unit = averager["factor"] / averager["margin"]
    V = averager["V"] * unit
    V[:, -1] += averager["offsets"]

    # Format 1 tallied only each class's weight. Its rows are taken to have had equal weights, and
    # to show nothing of the rare columns, so that new rows decide how far those are trusted.
    classes, totals = max(len(V), 2), old["_counts"]
    tallies = np.zeros((4, classes))
    tallies[:3, : len(totals)] = totals * (averager["rows"] / (totals.sum() or 1))
    training = {
        **pick(averager, "centre", "gain", "steps", "rows", column_moments="moments"),
        **pick(averager, margin="margin_ratio", constant_input="bias", next_tuning="stock_at"),
        "weights": V,
        "timed_updates": averager["U"] * unit,
        "step_sizes": np.full(V.shape[1], unit),
        "class_tallies": tallies,
        "class_sums": np.zeros((classes, len(averager["centre"]))),
        "first_step_size": unit,
        "penalty": 1.0,
    }
    return {**_linear(old), "training": training}


def _kernel(old: Fields) -> Fields:
    machine, space = old["_machine"], old["_machine"]["space"]
    return {
        **_columns(old),
        **pick(old, classes="classes_", log_odds_factor="_factor", passes="n_iter_"),
        **pick(old, support="support_", support_vectors="support_vectors_"),
        **pick(space, "centre", "gain", "gamma", "coef0", "degree"),
        **pick(machine, scaled_vectors="S", weights="M"),
        "kernel": "rbf" if space["radial"] else "poly",
        "offsets": np.zeros(machine["M"].shape[1]),
    }


def _least_squares(old: Fields) -> Fields:
    return _columns(old) | pick(old, weights="coef_", intercept="intercept_")


def _square(old: Fields) -> Fields:
    state, safe_recipe, trajectory = old["_learner"], None, None
    if state["scale"]:
        safe_recipe = {
            **pick(state["spread"], "rows", column_sums="sums", gram_root="root"),
            **pick(state["spread"], target_norm="target"),
            **pick(state["scale"], whiten="forward", unwhiten="backward", target_unit="target"),
            **pick(state["pace"], rate_factor="gain", round_steps="steps", round_loss="loss"),
            **pick(state["pace"], "last_error", "error_at_change"),
        }
    if pieces := old["_trails"]:
        trajectory = {
            "hidden_weights": np.concatenate([hidden for hidden, _ in pieces]),
            "output_weights": np.concatenate([output for _, output in pieces]),
        }
    training = pick(state, "steps", "diverged", hidden_weights="W", output_weights="v")
    return {
        **_columns(old),
        **pick(old, hidden_weights="hidden_weights_", output_weights="output_weights_"),
        **pick(old, stop_reason="stop_reason_", passes="n_iter_"),
        "trajectory": trajectory,
        "training": training | {"seed": state["key"], "safe_recipe": safe_recipe},
    }


def _quadratic(old: Fields) -> Fields:
    return {
        **_columns(old),
        **no_ranges(old["n_features_in_"]),
        **pick(old["_polynomial"], "centre", "level", "slope", "basis", "core", mean="centre"),
        **pick(old, intercept="intercept_", weights="coef_", steps="n_iter_"),
        **pick(old, hidden_weights="hidden_weights_", output_weights="output_weights_"),
        "deviation": old["_deviation"],
    }


def _product(old: Fields) -> Fields:
    return {
        **_columns(old),
        **no_ranges(old["n_features_in_"]),
        **pick(old, verdict="verdict_", loss="loss_", timed_out="timed_out_"),
        "formula": formula(old["formula_"]),
        "exponents": old["exponents_"],
        "uncertainty": None,
        "chi_squared": None,
        "candidates": [one | {"formula": formula(one["formula"])} for one in old["candidates_"]],
    }


def formula(old: Fields) -> Fields:
    """It was N / D or F · √(N / D), where F is a term, and N and D are sums of terms."""

    def factor(one: Fields) -> Expression:
        x = Variable(old["names"][one["column"]])
        if one["sign"] == "plain":
            return power(x, one["exponent"])
        size = power(Call("abs", x), one["exponent"])
        return multiply(Call("sign", x), size) if one["sign"] == "odd" else size

    def term(one: Fields) -> Expression:
        return multiply(one["coefficient"], *map(factor, one["factors"]))

    # Only N is rearranged, as it was when printed. Clearing D's fractions would move its poles.
    above = arranged(add(*map(term, old["numerator"])), old["names"], keep_terms=True)
    below = add(*map(term, old["denominator"])) if old["denominator"] else ONE
    tree = multiply(above, power(below, -1))
    if old["power"] == 2:
        root = power(below, -0.5) if above == ONE else power(tree, 0.5)
        tree = multiply(term(old["outside"]), root)
    return Formula(old["names"], tree, old["digits"]).to_dict()
