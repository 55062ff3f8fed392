"""Formulas: one that the user gives, and the search for one.

given          `FormulaRegressor`, which fits a given formula
minimum        its descent, with no starting values
groups         parameters for each group, and tests of their differences
product        `ProductRegressor`, which runs the `search/`
regressor      what the two share
adapter        the search in a table; `given_adapter` is for given formulas
"""
