"""A model as JSON, for a program of your own to score with."""

import json

from rosenblatt.model.expression.plain_data import to_data
from rosenblatt.model.fields import to_fields
from rosenblatt.model.model import Model


def to_text(model: Model) -> str:
    plain: dict[str, object] = {
        "target": model.schema.target.name,
        "link": model.link.value,
        "classes": list(model.classes),
        "inputs": [to_fields(column) for column in model.inputs],
        "missing": list(model.schema.missing),
        "scores": [to_data(tree) for tree in model.plain_trees],
    }
    if model.threshold:
        plain["positive"] = model.classes[model.threshold.positive]
        plain["threshold"] = model.threshold.probability
    return json.dumps(plain, indent=2, allow_nan=False, default=str) + "\n"
