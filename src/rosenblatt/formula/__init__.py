"""The formula that an arithmetic model hands back."""

from rosenblatt.formula.formula import Formula
from rosenblatt.formula.terms import Factor, Sign, Term

__all__ = ["Factor", "Formula", "Sign", "Term"]
