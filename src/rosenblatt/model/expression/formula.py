"""`Formula`: an expression with the names of its columns, as a model hands it to its user."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from rosenblatt.arrays import Floats
from rosenblatt.model.expression import plain_data
from rosenblatt.model.expression.evaluation import derivative, evaluate
from rosenblatt.model.expression.latex import to_latex
from rosenblatt.model.expression.nodes import (
    Constant,
    Expression,
    Power,
    Sum,
    Variable,
    columns_of,
    power,
    renamed,
    split_coefficient,
    walk,
    without_centres,
)
from rosenblatt.model.expression.parsing import parse
from rosenblatt.model.expression.polynomials import (
    Polynomial,
    as_product,
    multiplied_out,
    quadratic,
)
from rosenblatt.model.expression.text import ALL_DIGITS, FEWEST_DIGITS, rounded, to_text
from rosenblatt.warning import warn

_BLOCK_ROWS = 8192  # Evaluated at a time, so that the columns and terms stay in the cache.
_AGREEMENT = 1e-5  # How closely the printed text must give the formula's values.
_NEAR_ZERO, _LARGE_OFFSET = 0.1, 10  # Times the values' typical size, and times their range.
_LONGEST_TYPESET = 2_000  # Characters of text. A notebook takes long to typeset more.


@dataclass(frozen=True, repr=False)
class Formula:
    """y as an `expression` in the columns with these `names`.

    Call it on an array of shape (rows, len(names)), or on a data frame or a dict with those
    names, for an array of shape (rows,).

    >>> area = Formula.parse("0.5*base*`height (m)`")
    >>> print(area)
    0.5*base*`height (m)`
    >>> area([[3, 4]])
    array([6.])
    >>> area.coefficient("base", "height (m)"), area.coefficient("base", "base")
    (0.5, 0.0)
    >>> print(area.derivative("base"))
    0.5*`height (m)`
    """

    names: tuple[str, ...]
    expression: Expression
    digits: int = FEWEST_DIGITS
    """How many significant digits it prints with."""
    on_table: Expression | None = None
    """Where `names` are features of a table, such as `metal=tin`: the same in its raw columns."""

    def __post_init__(self) -> None:
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise ValueError(f"More than one column is named {repeated[0]!r}.")
        if unnamed := set(columns_of(self.expression)).difference(self.names):
            raise ValueError(f"The formula uses {min(unnamed)!r}, which is not among its names.")

    @classmethod
    def parse(cls, text: str, names: Iterable[str] | None = None) -> Self:
        """Read what `to_text` writes. By default the columns are in the order of the text."""
        expression = parse(text)
        return cls(columns_of(expression) if names is None else tuple(names), expression)

    @classmethod
    def quadratic(cls, form: ArrayLike, names: Iterable[str]) -> Self:
        """The formula xᵀ·form·x, squares first, without the terms whose coefficient is 0."""
        form, names = np.asarray(form, dtype=float), tuple(map(str, names))
        if form.shape != (len(names), len(names)):
            raise ValueError(f"A form of shape {form.shape} does not fit {len(names)} names.")
        zeros = np.zeros(len(names))
        return cls(names, quadratic(form, zeros, 0.0, names, centres=zeros))

    def __call__(self, X: Any) -> Floats:
        """Evaluate each row. Where it is undefined: infinity or NaN, and a warning."""
        labels = list(X if isinstance(X, Mapping) else getattr(X, "columns", ()))
        if any(isinstance(label, str) for label in labels):
            y = self._by_name(X, labels)
        else:
            X = np.asarray(X, dtype=float)
            if X.ndim != 2 or X.shape[1] != len(self.names):
                raise ValueError(f"X must have shape (rows, {len(self.names)}), not {X.shape}.")
            y = self.evaluate(X)
        if undefined := np.count_nonzero(~np.isfinite(y)):
            message = f"The formula has no finite value on {undefined} of {len(y)} rows."
            warn(message, RuntimeWarning)
        return y

    def evaluate(self, X: Floats) -> Floats:
        """Evaluate a float array of the right shape, with no check and no warning."""
        y = np.empty(len(X))
        for first in range(0, len(X), _BLOCK_ROWS):
            block = X[first : first + _BLOCK_ROWS]
            table = {self.names[j]: np.ascontiguousarray(block[:, j]) for j in self.used}
            y[first : first + _BLOCK_ROWS] = evaluate(self.expression, table, len(block))
        return y

    @cached_property
    def places(self) -> dict[str, int]:
        """The place of each column, by its name."""
        return {name: j for j, name in enumerate(self.names)}

    @cached_property
    def used(self) -> list[int]:
        """The places of the columns that it depends on."""
        return sorted(self.places[name] for name in columns_of(self.expression))

    def renamed(self, names: Iterable[str]) -> Self:
        """The same formula with other names for its columns, given in the same order."""
        names = tuple(names)
        if len(names) != len(self.names):
            raise ValueError(f"The formula has {len(self.names)} columns, not {len(names)}.")
        if names == self.names:
            return self
        expression = renamed(self.expression, dict(zip(self.names, names, strict=True)))
        return replace(self, names=names, expression=expression)

    def derivative(self, name: str) -> Self:
        """Its slope along one column."""
        self._check_names([name])
        return replace(self, expression=derivative(self.expression, name), on_table=None)

    @property
    def coefficients(self) -> dict[str, float]:
        """The numerator's coefficients, multiplied out, by the text of their terms: `a*b`, `1`."""
        return {to_text(as_product(m, self.places)): c for m, c in self._numerator.items()}

    def coefficient(self, *names: str) -> float:
        """The numerator's coefficient on the product of these columns, or 0 if it has none."""
        self._check_names(names)
        monomial = frozenset((Variable(name), count) for name, count in Counter(names).items())
        return float(self._numerator.get(monomial, 0))

    def rounded(self, digits: int) -> Self:
        """With its numbers cut to so many significant digits, as they are printed."""
        return replace(self, expression=rounded(self.expression, digits), on_table=None)

    def precise_on(self, X: Floats, agreement: float = _AGREEMENT) -> Self:
        """With enough digits that its text, read back, gives its values on these rows.

        Six are too few where terms cancel.
        """
        y = self.evaluate(X)
        X, y = X[np.isfinite(y)], y[np.isfinite(y)]
        if not len(y):
            return self
        size = np.abs(y)
        if y.min() <= 0 <= y.max():  # A value that passes through zero has no digits there.
            size = np.maximum(size, _NEAR_ZERO * np.median(size))
        # A large offset must not swallow the part that varies.
        allowed = agreement * np.minimum(size, _LARGE_OFFSET * np.ptp(y) or np.inf)
        for digits in range(FEWEST_DIGITS, ALL_DIGITS):
            if (np.abs(self.rounded(digits).evaluate(X) - y) <= allowed).all():
                return replace(self, digits=digits)
        return replace(self, digits=ALL_DIGITS)

    def to_text(self, digits: int | None = None) -> str:
        """The right-hand side. A name that is not a plain word stands in backticks."""
        return to_text(self.expression, digits or self.digits)

    def to_sympy(self, digits: int = ALL_DIGITS) -> Any:
        """A SymPy expression in which each column is `Symbol(name)`."""
        from rosenblatt.model.expression.symbolic import to_sympy

        return to_sympy(self.expression, digits)

    def to_latex(self, digits: int | None = None) -> str:
        """LaTeX for maths mode, with the names escaped."""
        return to_latex(self.expression, digits or self.digits)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        on_table = None if self.on_table is None else plain_data.to_data(self.on_table)
        expression = plain_data.to_data(self.expression)
        return {
            "names": list(self.names),
            "expression": expression,
            "digits": self.digits,
            "on_table": on_table,
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Read what `to_dict` wrote."""
        on_table = None if data["on_table"] is None else plain_data.from_data(data["on_table"])
        expression = plain_data.from_data(data["expression"])
        return cls(tuple(data["names"]), expression, int(data["digits"]), on_table)

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return f"<Formula {self}>"

    def _repr_latex_(self) -> str | None:
        """Notebooks show a short formula as mathematics."""
        return f"$\\displaystyle {self.to_latex()}$" if len(str(self)) <= _LONGEST_TYPESET else None

    @cached_property
    def _numerator(self) -> Polynomial:
        """Of a formula that is one root, it is the numerator under that root."""
        expression = without_centres(self.expression)
        for factor in split_coefficient(expression)[1]:
            match factor:
                case Power(base, Constant(0.5 | -0.5)) if Sum in map(type, walk(base)):
                    return multiplied_out(power(factor, 2)).above
        return multiplied_out(expression).above

    def _check_names(self, names: Iterable[str]) -> None:
        if unknown := [name for name in names if name not in self.names]:
            raise ValueError(f"The formula has no column {unknown[0]!r}.")

    def _by_name(self, table: Any, labels: list[Any]) -> Floats:
        """A table may have the raw columns, or the features that were made of them."""
        forms = [form for form in (self.on_table, self.expression) if form is not None]
        for form in forms:
            if set(columns_of(form)) <= set(labels):
                return evaluate(form, table, np.size(table[labels[0]]))
        missing = next(name for name in columns_of(forms[0]) if name not in labels)
        raise ValueError(f"The formula needs a column named {missing!r}.")
