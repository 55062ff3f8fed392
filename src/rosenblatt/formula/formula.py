"""One type for every formula that a model finds."""

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rosenblatt.formula.terms import ONE, Factor, Floats, Term, total
from rosenblatt.formula.text import ratio_text, root_text, sum_text

_AGREEMENT = 1e-5


@dataclass(frozen=True, repr=False)
class Formula:
    """y = N / D or y = F · √(N / D), where F is a term c · Π xⱼ^eⱼ, and N and D are sums of terms.

    Call it on an array of shape (rows, len(names)), or on a data frame or a dict with those
    names, for an array of shape (rows,).

    >>> area = Formula.quadratic([[0, 0.5], [0, 0]], names=["base", "height (m)"])
    >>> print(area)
    0.5*base*`height (m)`
    >>> area([[3, 4]])
    array([6.])
    >>> area.coefficient("base", "height (m)"), area.coefficient("base", "base")
    (0.5, 0.0)
    """

    names: tuple[str, ...]
    numerator: tuple[Term, ...]
    denominator: tuple[Term, ...] = ()
    """With no terms, D is 1."""
    power: int = 1
    """2 for the square root."""
    outside: Term = ONE
    """F, which only a square root has."""
    digits: int = 6
    """How many significant digits it prints with."""

    def __post_init__(self) -> None:
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise ValueError(f"More than one column is named {repeated[0]!r}.")
        if self.power not in (1, 2) or (self.outside != ONE and self.power == 1):
            raise ValueError("power must be 1 or 2, and only a square root has a term outside.")
        terms = (*self.numerator, *self.denominator, self.outside)
        if not all(0 <= f.column < len(self.names) for term in terms for f in term.factors):
            raise ValueError(f"A term uses a column outside the {len(self.names)} named.")

    @classmethod
    def quadratic(cls, form: ArrayLike, names: Iterable[str]) -> "Formula":
        """The formula xᵀ·form·x, squares first, without the terms whose coefficient is 0."""
        form, names = np.asarray(form, dtype=float), tuple(map(str, names))
        if form.shape != (len(names), len(names)):
            raise ValueError(f"A form of shape {form.shape} does not fit {len(names)} names.")
        x = [Factor(j) for j in range(len(names))]
        squares = [Term(float(c), (Factor(j, 2),)) for j, c in enumerate(np.diag(form)) if c]
        mixed = np.triu(form + form.T, 1)
        products = [Term(float(mixed[i, j]), (x[i], x[j])) for i, j in np.argwhere(mixed)]
        return cls(names, (*squares, *products))

    def __call__(self, X: Any) -> Floats:
        """Evaluate each row. Where it is undefined: infinity or NaN, and a warning."""
        y = self.evaluate(self._matrix(X))
        if undefined := np.count_nonzero(~np.isfinite(y)):
            message = f"The formula has no finite value on {undefined} of {len(y)} rows."
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return y

    def evaluate(self, X: Floats) -> Floats:
        """Evaluate a float array of the right shape, with no check and no warning."""
        with np.errstate(all="ignore"):
            y = total(self.numerator, X)
            if self.denominator:
                y /= total(self.denominator, X)
            if self.power == 2:
                y = total((self.outside,), X) * np.sqrt(self._radicand(y, X))
        return y

    @property
    def used(self) -> list[int]:
        """The places of the columns that it depends on."""
        terms = (*self.numerator, *self.denominator, self.outside)
        return sorted({int(factor.column) for term in terms for factor in term.factors})

    @property
    def coefficients(self) -> dict[str, float]:
        """The numerator's coefficients, by the text of their terms: `a^2`, `a*b`, `1`."""
        found: dict[str, float] = {}
        for term in self.numerator:
            text = sum_text((Term(1.0, term.factors),), self.names, 17)
            found[text] = found.get(text, 0.0) + term.coefficient
        return found

    def coefficient(self, *names: str) -> float:
        """The numerator's coefficient on the product of these columns, or 0 if it has none."""
        if unknown := [name for name in names if name not in self.names]:
            raise ValueError(f"The formula has no column {unknown[0]!r}.")
        wanted = {Factor(self.names.index(name), n) for name, n in Counter(names).items()}
        return float(sum(t.coefficient for t in self.numerator if set(t.factors) == wanted))

    def rounded(self, digits: int) -> "Formula":
        """With its numbers cut to so many significant digits."""
        above, below, (outside,) = (
            tuple(term.rounded(digits) for term in terms)
            for terms in (self.numerator, self.denominator, (self.outside,))
        )
        return replace(self, numerator=above, denominator=below, outside=outside)

    def precise_on(self, X: Floats, agreement: float = _AGREEMENT) -> "Formula":
        """With enough digits that its text, read back, gives its values on these rows.

        Six are too few where terms cancel, as they do in a polynomial of the year.
        """
        y = self.evaluate(X)
        X, y = X[np.isfinite(y)], y[np.isfinite(y)]
        if not len(y):
            return self
        size = np.abs(y)
        if y.min() <= 0 <= y.max():  # A value that passes through zero has no digits there.
            size = np.maximum(size, 0.1 * np.median(size))
        # A large offset must not swallow the part that varies.
        allowed = agreement * np.minimum(size, 10 * np.ptp(y) or np.inf)
        for digits in range(6, 17):
            if (np.abs(self.rounded(digits).evaluate(X) - y) <= allowed).all():
                return replace(self, digits=digits)
        return replace(self, digits=17)

    def to_text(self, digits: int | None = None) -> str:
        """The right-hand side. A name that is not a plain word stands in backticks."""
        digits = digits or self.digits
        if self.power == 2:
            return root_text(self.outside, self.numerator, self.denominator, self.names, digits)
        return ratio_text(self.numerator, self.denominator, self.names, digits)

    def to_sympy(self, digits: int = 17) -> Any:
        """A SymPy expression in which each column is `Symbol(name)`."""
        from rosenblatt.formula.export import sum_expression, sympy

        y = sum_expression(self.numerator, self.names, digits)
        if self.denominator:
            y /= sum_expression(self.denominator, self.names, digits)
        if self.power == 2:
            y = sum_expression((self.outside,), self.names, digits) * sympy.sqrt(y)
        return y

    def to_latex(self, digits: int | None = None) -> str:
        """LaTeX for maths mode, with the names escaped."""
        from rosenblatt.formula.export import latex

        return latex(self.to_sympy(digits or self.digits))

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return f"<Formula {self}>"

    def _repr_latex_(self) -> str | None:
        """Notebooks show a short formula as mathematics."""
        short = len(self.numerator) + len(self.denominator) <= 100
        return f"$\\displaystyle {self.to_latex()}$" if short else None

    def _radicand(self, y: Floats, X: Floats) -> Floats:
        """Where N is below zero only by rounding, as in a distance of nothing, it is zero."""
        if len(rows := np.flatnonzero(y < 0)):
            parts = np.array([total((term,), X[rows]) for term in self.numerator])
            y[rows[np.abs(parts.sum(0)) < 1e-14 * np.abs(parts).sum(0)]] = 0
        return y

    def _matrix(self, X: Any) -> Floats:
        labels = list(X if isinstance(X, Mapping) else getattr(X, "columns", ()))
        if any(isinstance(label, str) for label in labels):
            if missing := [name for name in self.names if name not in labels]:
                raise ValueError(f"The formula needs a column named {missing[0]!r}.")
            X = np.column_stack([np.asarray(X[name], dtype=float) for name in self.names])
        X = np.asarray(X, dtype=float)
        if X.ndim != 2 or X.shape[1] != len(self.names):
            raise ValueError(f"X must have shape (rows, {len(self.names)}), not {X.shape}.")
        return X
