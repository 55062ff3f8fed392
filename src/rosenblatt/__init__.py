"""Perceptrons you can read: small models whose weights or formula are the answer."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rosenblatt import classics as classics
    from rosenblatt import datasets as datasets
    from rosenblatt import plot as plot
    from rosenblatt import study as study
    from rosenblatt.additive.estimators import AdditiveClassifier as AdditiveClassifier
    from rosenblatt.additive.estimators import AdditiveRegressor as AdditiveRegressor
    from rosenblatt.exporting import export as export
    from rosenblatt.formulas.given import FormulaRegressor as FormulaRegressor
    from rosenblatt.formulas.product import ProductRegressor as ProductRegressor
    from rosenblatt.kernel.estimator import KernelPerceptron as KernelPerceptron
    from rosenblatt.linear.averaged.estimator import AveragedPerceptron as AveragedPerceptron
    from rosenblatt.linear.least_squares import LeastSquares as LeastSquares
    from rosenblatt.linear.perceptron.estimator import Perceptron as Perceptron
    from rosenblatt.model.expression import Formula as Formula
    from rosenblatt.model_file import load as load
    from rosenblatt.model_file import save as save
    from rosenblatt.networks.square.estimator import SquareNetwork as SquareNetwork
    from rosenblatt.quadratic.estimator import QuadraticRegressor as QuadraticRegressor
    from rosenblatt.tables import TableModel as TableModel

# Names load on first use, since Numba and scikit-learn take most of a second to import.
_HOMES = {
    "AdditiveClassifier": "additive.estimators",
    "AdditiveRegressor": "additive.estimators",
    "AveragedPerceptron": "linear.averaged.estimator",
    "Formula": "model.expression",
    "FormulaRegressor": "formulas.given",
    "KernelPerceptron": "kernel.estimator",
    "LeastSquares": "linear.least_squares",
    "Perceptron": "linear.perceptron.estimator",
    "ProductRegressor": "formulas.product",
    "QuadraticRegressor": "quadratic.estimator",
    "SquareNetwork": "networks.square.estimator",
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
