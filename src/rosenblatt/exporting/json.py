"""A model as JSON, for a program of your own to score with."""

import json

from rosenblatt.exporting.scorer import Scorer
from rosenblatt.model.expression.plain_data import to_data
from rosenblatt.model.fields import to_fields


def to_text(scorer: Scorer) -> str:
    plain: dict[str, object] = {
        "target": scorer.target,
        "link": scorer.link.value,
        "classes": list(scorer.classes),
        "inputs": [to_fields(column) for column in scorer.inputs],
        "missing": list(scorer.missing),
        "scores": [to_data(tree) for tree in scorer.scores],
    }
    if scorer.threshold:
        plain["positive"] = scorer.classes[scorer.threshold.positive]
        plain["threshold"] = scorer.threshold.probability
    return json.dumps(plain, indent=2, allow_nan=False, default=str) + "\n"
