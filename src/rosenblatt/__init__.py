"""Perceptrons you can read: small models whose weights or formula are the answer."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rosenblatt import classics as classics
    from rosenblatt import datasets as datasets
    from rosenblatt import plot as plot
    from rosenblatt import study as study
    from rosenblatt.estimators.additive import AdditiveClassifier as AdditiveClassifier
    from rosenblatt.estimators.additive import AdditiveRegressor as AdditiveRegressor
    from rosenblatt.estimators.averaged import AveragedPerceptron as AveragedPerceptron
    from rosenblatt.estimators.formula import FormulaRegressor as FormulaRegressor
    from rosenblatt.estimators.kernel import KernelPerceptron as KernelPerceptron
    from rosenblatt.estimators.least_squares import LeastSquares as LeastSquares
    from rosenblatt.estimators.perceptron import Perceptron as Perceptron
    from rosenblatt.estimators.product import ProductRegressor as ProductRegressor
    from rosenblatt.estimators.quadratic import QuadraticRegressor as QuadraticRegressor
    from rosenblatt.estimators.square import SquareNetwork as SquareNetwork
    from rosenblatt.exporting import export as export
    from rosenblatt.expression import Formula as Formula
    from rosenblatt.model_file import load as load
    from rosenblatt.model_file import save as save
    from rosenblatt.tables import TableModel as TableModel

# Names load on first use, since Numba and scikit-learn take most of a second to import.
_HOMES = {
    "AdditiveClassifier": "estimators.additive",
    "AdditiveRegressor": "estimators.additive",
    "AveragedPerceptron": "estimators.averaged",
    "Formula": "expression",
    "FormulaRegressor": "estimators.formula",
    "KernelPerceptron": "estimators.kernel",
    "LeastSquares": "estimators.least_squares",
    "Perceptron": "estimators.perceptron",
    "ProductRegressor": "estimators.product",
    "QuadraticRegressor": "estimators.quadratic",
    "SquareNetwork": "estimators.square",
    "TableModel": "tables",
    "export": "exporting",
    "load": "model_file",
    "save": "model_file",
}
__all__ = [*_HOMES, "classics", "datasets", "plot", "study"]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
