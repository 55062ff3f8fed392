"""Roughly the seconds that each step of the search takes, from timings on one core.

The search spends a budget of this work and not of real time, so it is repeatable. Only the ratios
between these figures matter.
"""


def of_descent(rows: int, terms: int, parameters: int, passes: int) -> float:
    for_each_row = 6 + 2 * terms + parameters + parameters * parameters / 16
    for_each_pass = rows * for_each_row + parameters**3 / 10
    return 2e-4 + 1e-9 * passes * for_each_pass


def of_making_dictionary(cells: int) -> float:
    return 1e-8 * cells


def of_trying_dictionary(cells: int, directions: int) -> float:
    return 1e-4 + 1e-10 * cells * (directions + 8)


def of_solving_ratio(rows: int, terms: int) -> float:
    return 1e-3 + 3e-9 * rows * terms**2
