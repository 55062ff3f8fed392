"""Additive models: a curve for each column, and a grid for some pairs.

| Module | Job |
|---|---|
| `classifier`, `regressor`, `base` | The estimators, and what they share |
| `frames` | A frame or an array as columns of numbers and of categories |
| `copies` | How much evidence weighted or repeated rows are |
| `terms` | From columns to bins, and from what was learnt to a `Term` |
| `scoring` | The terms' scores on new rows |
"""

from rosenblatt.additive.classifier import AdditiveClassifier
from rosenblatt.additive.regressor import AdditiveRegressor
from rosenblatt.additive.terms import Term

__all__ = ["AdditiveClassifier", "AdditiveRegressor", "Term"]
