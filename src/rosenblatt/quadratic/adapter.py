"""The quadratic model in a table."""

from rosenblatt.adapters.formula import FormulaAdapter
from rosenblatt.quadratic.polynomial import Polynomial


class Quadratic(FormulaAdapter):
    regressor = "rosenblatt:QuadraticRegressor"
    function = Polynomial
    most_values, most_numbers = 60, 200
