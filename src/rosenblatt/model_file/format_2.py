"""The record of a model in a file of format 2, as format 3 would hold it.

Only a fitted `TableModel`'s differs. It did not say its kind, its link or its family.
"""

from typing import Any

_WITH_PROBABILITIES = "AveragedPerceptron", "KernelPerceptron", "AdditiveClassifier"


def record_of(old: dict[str, Any]) -> dict[str, Any]:
    if old["name"] != "TableModel" or old["fitted"] is None:
        return old
    fitted = {"uncertainty": None, "sigma": None, "weight": None} | old["fitted"]
    schema, report, estimator = fitted.pop("schema"), fitted["report"], fitted["estimator"]
    link, family, loss = "highest", None, None
    if not schema["classes"]:
        own = estimator["fitted"]
        loss = own.get("loss", "poisson" if own.get("link") == "log" else "squared")
        link, family = "identity", {"power": {"squared": 0, "poisson": 1, "relative": 2}[loss]}
    elif estimator["name"] in _WITH_PROBABILITIES:
        link = "logistic" if len(schema["classes"]) == 2 else "softmax"
    fitted |= {
        "kind": "formula" if report.get("hypotheses") else report["model"],
        "encoder": {"schema": schema, **fitted["encoder"]},
        "link": link,
        "family": family,
        "never_negative": False,
        "report": report | {"loss": loss},
    }
    return old | {"fitted": fitted}
