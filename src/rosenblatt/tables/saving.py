"""What a model file holds of a table's model."""

import json
from typing import Any

from rosenblatt.estimators.saving import Saved, from_record, to_record
from rosenblatt.model.fields import from_fields, to_fields
from rosenblatt.model.uncertainty import Uncertainty
from rosenblatt.reading import Column, Schema
from rosenblatt.tables.coding import CodedEncoder
from rosenblatt.tables.encoding import Encoder
from rosenblatt.tables.report import Report
from rosenblatt.tables.reporting.building import Outcome


def outcome_to_saved(outcome: Outcome) -> dict[str, Any]:
    return {
        "schema": outcome.encoder.schema.to_saved(),
        "encoder": outcome.encoder.to_saved(),
        "estimator": to_record(outcome.estimator),
        "report": json.loads(json.dumps(outcome.report.to_dict())),  # With lists for tuples.
        "uncertainty": outcome.uncertainty and to_fields(outcome.uncertainty),
        "sigma": outcome.sigma and outcome.sigma.to_saved(),
        "weight": outcome.weight and outcome.weight.to_saved(),
    }


def outcome_from_saved(saved: Saved) -> Outcome:
    schema, estimator = Schema.from_saved(saved["schema"]), from_record(saved["estimator"])
    kind = CodedEncoder if "parts" in saved["encoder"] else Encoder
    encoder = kind.from_saved(saved.part("encoder"), schema)
    report = Report.from_dict(saved["report"])
    uncertainty = None
    if saved.get("uncertainty"):
        uncertainty = from_fields(Uncertainty, saved["uncertainty"])
        if uncertainty.formula.names != encoder.names():
            raise ValueError("the uncertainty does not fit the table's columns")
    sigma = Column.from_saved(saved["sigma"]) if saved.get("sigma") else None
    weight = Column.from_saved(saved["weight"]) if saved.get("weight") else None
    if estimator.n_features_in_ != encoder.width:
        raise ValueError("the estimator does not fit the table's columns")
    if list(getattr(estimator, "classes_", ())) != list(range(len(schema.classes))):
        raise ValueError("the estimator does not fit the table's classes")
    return Outcome(encoder, estimator, report, None, uncertainty, sigma, weight)
