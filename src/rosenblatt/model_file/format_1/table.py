"""A `TableModel` of format 1.

Its weights were measured from no average, and its report listed them one by one. The estimator is
left as it was, so that it predicts the same. The report is given a ranking of whole columns.
"""

import re
from dataclasses import asdict, replace

import numpy as np

import rosenblatt
from rosenblatt.adapters.ranking import between_classes, largest_parts
from rosenblatt.arrays import Floats
from rosenblatt.linear.adapter import TableWeights, centred, part_variance
from rosenblatt.model.encoder import Encoder
from rosenblatt.model.expression.text import FEWEST_DIGITS
from rosenblatt.model.fields import from_fields, to_fields
from rosenblatt.model_file.format_1 import estimators
from rosenblatt.model_file.format_1.estimators import Fields, no_ranges, pick, record_with
from rosenblatt.reading import Column, Schema
from rosenblatt.report.facts import ColumnEffect
from rosenblatt.report.scores import Amount, ClassScore
from rosenblatt.tables.report import class_figures, effect_on
from rosenblatt.wording import figure, listed

_LINEAR = "AveragedPerceptron", "Perceptron", "LeastSquares"
_LAST_YEAR = 2068  # That two digits stood for.
_ROUNDING = 1e-7  # Of a share that comes from a square root.
_TRAINING_FIGURES = "training_rows", "training_score", "training_error", "training_relative_error"


def record(old: Fields) -> Fields:
    if "encoder_" not in old:
        return record_with(old, None)
    schema = _schema(old)
    encoder, in_doubt = _encoder(old, from_fields(Schema, schema))
    fitted = {
        "schema": schema,
        "encoder": to_fields(encoder),
        "estimator": estimators.record(old["estimator_"]),
        "report": _report(old["report_"], old["estimator_"], encoder, in_doubt),
    }
    return record_with(old, fitted)


def _schema(old: Fields) -> Fields:
    def column(one: Fields, values: list[str]) -> Fields:
        unknown: Fields = {"spellings": [], "unit": None, "codes": [], "last_year": _LAST_YEAR}
        return pick(one, "name", "kind", format="style") | {"values": values} | unknown

    encoder, classes = old["encoder_"], old["classes_"].tolist()
    inputs = [column(one, []) for one in encoder["numbers"]]
    inputs += map(column, encoder["categories"], encoder["terms"])
    places = {name: j for j, name in enumerate(old["columns_"])}
    return {
        "names": old["columns_"],
        "inputs": sorted(inputs, key=lambda one: places[one["name"]]),
        "target": column(old["target_"], [str(label) for label in classes]),
        "classes": classes,
        "missing": [],
        "separator": "",
    }


def _encoder(old: Fields, schema: Schema) -> tuple[Encoder, list[Column]]:
    """Also the categories of two values of which the file does not say which is the commoner."""
    encoder = Encoder(
        schema,
        **pick(old["encoder_"], "fill", "offset", "scale", deviation="spread"),
        **no_ranges(len(schema.numbers)),
        shares=np.full(len(old["encoder_"]["spread"]), np.nan),
        unknown_is_average=False,  # Such a value was a row of zeros.
    )
    rows, all_shares = old["report_"]["rows"], encoder.shares.copy()
    if averager := old["estimator_"].get("_averager"):  # It counted each feature's rows.
        return replace(encoder, shares=averager["moments"][0] / averager["rows"]), []

    in_doubt, reports = [], {one["name"]: one for one in old["report_"]["columns"]}
    for column in schema.categories:
        place, report = encoder.places[column.name], reports[column.name]
        # A value had no feature only if it was in a single row.
        single_rows = report["values"] + bool(report["missing"]) - report["features"]
        shares = _shares(encoder.deviation[place], total=1 - single_rows / rows)
        if len(shares) == 2 and not single_rows and shares.min() < 0.5 - _ROUNDING:
            shares[:] = 0.5  # p and 1 − p have the same standard deviation.
            in_doubt.append(column)
        all_shares[place] = shares
    return replace(encoder, shares=all_shares), in_doubt


def _shares(deviations: Floats, total: float) -> Floats:
    """Solve s² = p (1 − p) for each value of a category, whose shares add up to about `total`.

    Only the value with the largest s can be in more than half of the rows.
    """
    below_half = 2 * deviations**2 / (1 + np.sqrt(np.maximum(1 - 4 * deviations**2, 0)))
    with_majority, largest = below_half.copy(), deviations.argmax()
    with_majority[largest] = 1 - below_half[largest]
    return min(below_half, with_majority, key=lambda shares: abs(shares.sum() - total))


def _report(old: Fields, estimator: Fields, encoder: Encoder, in_doubt: list[Column]) -> Fields:
    notes, ranking, weights = list(old["notes"]), [], []
    if estimator["class"] in _LINEAR:
        coef = np.array(estimators.dense_weights(estimator), dtype=float, ndmin=2)
        coef[:, : len(encoder.scale)] /= encoder.scale
        linear = TableWeights(encoder, *centred(coef, np.zeros(len(coef)), encoder))
        ranking = [asdict(entry) for entry in _ranking(coef, linear, in_doubt)]
        weights = [asdict(weight) for weight in linear.main()]
        if in_doubt:
            names = listed([column.name for column in in_doubt])
            notes.append(
                f"The model's file does not say which of two values is the commoner in {names}, "
                "so their weights are measured from halfway between them."
            )
    elif old["law"] and (terms := old["law"]["largest_terms"]):  # A ranking would need the rows.
        sizes = ", ".join(f"{one['term']} ({figure(one['effect'], 3)})" for one in terms)
        notes.append(
            f"The terms with the largest standard deviations, which may offset each other: {sizes}."
        )
    law = old["law"] and {
        **old["law"],
        **dict.fromkeys(_TRAINING_FIGURES),
        "digits": _digits_in(old["formula"]),
    }
    is_probable = hasattr(getattr(rosenblatt, estimator["class"]), "predict_proba")
    target = effect_on(encoder.schema.classes, encoder.schema.target.name, is_probable)
    relative_errors = {one["model"]: one["relative_error"] for one in old["comparison"]}
    split = pick(old, "folds", "held_out", "score", "baseline", "error") | {
        "scheme": "rows",
        "column": None,
        "decided": True,
        "relative_error": relative_errors.get(old["model"]),
    }
    return (
        old
        | _classes(old)
        | {
            "splits": [split],
            "ranking": ranking,
            "effect_on": target,
            "weights": weights,
            "law": law,
            "notes": notes,
        }
    )


def _classes(report: Fields) -> Fields:
    """What the confusion table tells. The file has no held-out probabilities."""
    if not (labels := report["classes"]):
        return {}
    counts = np.array(report["confusion"])
    figures = class_figures(labels, ClassScore(counts, counts, Amount.of(None, counts.sum())))
    rarest = min(reversed(figures), key=lambda one: one.rows)
    return {"by_class": [asdict(one) for one in figures], "rarest_class": rarest.label}


def _ranking(coef: Floats, linear: TableWeights, in_doubt: list[Column]) -> list[ColumnEffect]:
    """Effects come from `coef`, the weights as saved, since a rare value scores 0 in those."""
    encoder, ranking = linear.encoder, []
    for column in encoder.columns:
        place = encoder.places[column.name]
        effect = part_variance(between_classes(coef[:, place]), column, encoder) ** 0.5
        parts = largest_parts(linear.coef[:, place], column, encoder)
        if column in in_doubt:
            effect *= encoder.deviation[place.start] / 0.5  # Even shares have a deviation of 0.5.
        if column in in_doubt or np.isnan(encoder.shares[place.start]):
            parts = tuple(replace(part, share=None) for part in parts)
        ranking.append(ColumnEffect(column.name, effect, parts))
    return sorted(ranking, key=lambda entry: -entry.effect)


def _digits_in(formula: str) -> int:
    """The significant digits that a formula was printed with."""
    without_names = re.sub(r"`(?:\\.|[^`])*`", "", formula)
    numbers = re.findall(r"\b\d+(?:\.\d+)?", without_names)
    return max([FEWEST_DIGITS, *(len(number.replace(".", "").lstrip("0")) for number in numbers)])
