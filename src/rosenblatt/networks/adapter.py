"""The networks in a table."""

from rosenblatt.adapters.formula import FormulaAdapter
from rosenblatt.networks.square.network import Squares


class Square(FormulaAdapter):
    regressor = "rosenblatt:SquareNetwork"
    function = Squares
    most_values = 200
