"""Fit the numbers of a formula whose shape is given, and say how sure they are.

| Module | Job |
|---|---|
| `hypothesis` | A user's text as a tree, checked |
| `program`, `problem` | A tree as operations for the compiled evaluator; that and the rows to fit |
| `draws` | Starting values at the data's own scales |
| `minimum` | The global minimum, from those |
| `naming` | A fitted formula's numbers as parameters |
| `uncertainty` | Standard errors and intervals |
"""

from rosenblatt.curves.hypothesis import parse_hypothesis
from rosenblatt.curves.uncertainty import Estimate, Uncertainty

__all__ = ["Estimate", "Uncertainty", "parse_hypothesis"]
