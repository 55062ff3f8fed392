"""The exact law behind noiseless rows, in the user's units and without terms that are rounding."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.linalg import qr
from scipy.linalg.lapack import dtrtri

from rosenblatt.arrays import Booleans, Floats, Integers
from rosenblatt.quadratic.polynomial import Polynomial
from rosenblatt.quadratic.sample import EPSILON, Estimate, Sample, Standardisation
from rosenblatt.quadratic.selection import select

_MOST_TERMS = 1500  # A refit of so many takes about a second.
_MOST_SELECTED = 24
_MOST_SEARCHED_CELLS = 1_000_000  # Rows times terms, since every short noisy table is searched too.
_MOST_REFITTED_CELLS = 20_000_000
_SPARE_ROWS = 300  # A refit first takes these, and one and a half rows a term.
_TINY = 1e-13  # A coefficient that is rounding, in standard units.
_SIGNIFICANT = 6  # Standard errors.
_WIDEST_RANGE = 1e100  # Of the rows' weights, so that their squares do not overflow.


@dataclass
class Laws:
    """Tries lists of terms on a sample, which was made from these `rows` of X and y."""

    X: Floats
    y: Floats
    rows: Integers
    sample: Sample
    standard: Standardisation
    seen: int  # The rows before their copies were merged.

    def __post_init__(self) -> None:
        # The mean squared errors in t that rounding explains, in double and in single precision.
        self.rounding = (8 * EPSILON * (1 + abs(self.standard.level) / self.standard.size)) ** 2
        self.noiseless = 1e-11 + min(self.rounding, 1e-6)

    def linear(self) -> Polynomial | None:
        """A linear law, if it fits to double precision. A looser fit could hide a slight curve."""
        return self._law(self.sample.linear_terms, self.rounding)

    def full(self) -> Polynomial | None:
        """Any quadratic that the rows determine."""
        return self._law(self.sample.all_terms)

    def near(self, estimate: Estimate) -> tuple[Estimate, Polynomial | None]:
        """The estimate and, if it is exact, the law with the terms that stand out from its error.

        A law may have too many terms to refit, so an exact estimate also loses what is rounding.
        """
        if estimate.error > self.noiseless:
            return estimate, None
        doubt = np.sqrt(estimate.error_on(self.sample))
        stands_out = np.abs(estimate.form) > max(doubt / 10, _TINY)
        law = self._law(_with_lower_terms(np.argwhere(np.triu(stands_out))))
        return estimate.without_parts_below(max(doubt, _TINY)), law

    def of_few_terms(self) -> Polynomial | None:
        """For rows that are too few for every term."""
        rows, width = self.sample.Z.shape
        if rows * width**2 / 2 > _MOST_SEARCHED_CELLS:
            return None
        # Given a free choice of nearly as many terms as rows, anything would fit.
        most = max(min(_MOST_SELECTED, 2 * rows // 3, rows - 2), 0)
        terms, constant = [], np.eye(width, 1)
        for term, _, error in islice(select(self.sample, constant), most):
            terms.append(term)
            if error < 1e-22 + self.rounding:
                return self._law(_with_lower_terms(np.array(terms)))
        return None

    def _law(self, terms: Integers, most_error: float = np.inf) -> Polynomial | None:
        """Refit these terms. A few rows for each settle them, unless a column is rarely set."""
        Z, t = self.sample.Z, self.sample.t
        if not 0 < len(terms) <= min(len(t), _MOST_TERMS):
            return None
        strides = [max(len(t) // (3 * len(terms) // 2 + _SPARE_ROWS), 1)]
        if strides[0] > 1 and len(t) * len(terms) <= _MOST_REFITTED_CELLS:
            strides.append(1)
        for stride in strides:
            F = Z[::stride, terms[:, 0]] * Z[::stride, terms[:, 1]]
            is_independent, error = independent(F, t[::stride])
            if error > self.noiseless:
                return None
            law, error = self._about_best_origin(self.rows[::stride], terms[is_independent])
            if error <= min(most_error, self.noiseless):
                return law
        return None

    def _about_best_origin(self, some: Integers, terms: Integers) -> tuple[Polynomial, float]:
        """About zero; or about the centre, if large terms would have to cancel."""
        law, error = self._about(np.zeros(len(self.standard.columns)), some, terms)
        if error > self.rounding:
            centred, centred_error = self._about(self.standard.centre, some, terms)
            if error > 16 * centred_error + self.rounding:  # It is two bits more exact.
                return centred, centred_error
        return law, error

    def _about(self, origin: Floats, some: Integers, terms: Integers) -> tuple[Polynomial, float]:
        """The polynomial in x − origin for `some` rows, and its error on them all."""
        standard, (i, j) = self.standard, terms.T
        x = np.column_stack([np.ones(len(some)), self.X[some][:, standard.columns] - origin])
        x_units = _power_of_two(np.abs(x).max(axis=0))
        y_unit = _power_of_two(abs(standard.level) + standard.size)
        x /= x_units
        degrees = np.count_nonzero(terms, axis=1)
        coefficients = significant(x[:, i] * x[:, j], self.y[some] / y_unit, degrees)
        form = np.zeros((len(x_units), len(x_units)))
        form[i, j] = coefficients * y_unit
        law = standard.law((form + form.T) / 2, origin, x_units[1:])
        if np.count_nonzero(coefficients) >= self.seen:
            return law, np.inf  # That many terms fit any rows.
        with np.errstate(all="ignore"):  # Rows without weight may hold anything.
            residual = (law.values(self.X) - self.y)[self.rows] / standard.size
        return law, float(np.mean(residual**2))


def _power_of_two(size: Floats | float) -> Floats:
    """The one next below. As a unit, it keeps products in range and rounds nothing."""
    return np.exp2(np.frexp(size)[1] - 1.0)


def _with_lower_terms(terms: Integers) -> Integers:
    """Add the terms that a shift of origin brings: the constant, and each column on its own."""
    columns = np.union1d(terms, [0])
    linear, products = np.column_stack([np.zeros_like(columns), columns]), terms[terms[:, 0] > 0]
    return np.vstack([linear, products])


def independent(F: Floats, t: Floats) -> tuple[Booleans, float]:
    """Which columns are no sum of earlier ones, and about the error that all of them leave."""
    F = np.column_stack([F, t]) / np.abs(F).max(axis=1, keepdims=True)
    new_in_each = np.abs(_triangle(F).diagonal())
    is_new = new_in_each > 1e-10 * np.linalg.norm(F, axis=0)
    return is_new[:-1], new_in_each[-1] ** 2 / len(t)


def significant(F: Floats, y: Floats, degrees: Integers) -> Floats:
    """Least squares to the last digits, with 0 for terms that rounding explains.

    The highest degree goes first.
    """
    kept = np.arange(F.shape[1])
    c, errors = _solve(F, y, np.abs(y))
    for degree in 2, 1, 0:
        stays = (np.abs(c) > _SIGNIFICANT * errors) | (degrees[kept] != degree)
        if stays.any() and not stays.all():
            kept = kept[stays]
            c, errors = _solve(F[:, kept], y, np.abs(F[:, kept]) @ np.abs(c[stays]))
    coefficients = np.zeros(F.shape[1])
    coefficients[kept] = c
    return coefficients


def _solve(F: Floats, y: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """The coefficients and their standard errors. A row's rounding grows with its terms' size."""
    typical = np.median(sizes) or sizes.mean() or 1
    sizes = sizes + max(typical, sizes.max() / _WIDEST_RANGE)
    R = _triangle(np.column_stack([F, y]) / sizes[:, None])
    inverse = dtrtri(R[:-1, :-1])[0]
    c = inverse @ R[:-1, -1]
    residual = (y - F @ c) / sizes
    c += inverse @ (residual / sizes @ F @ inverse)  # One refinement wins the last digits.
    noise = abs(R[-1, -1]) / np.sqrt(max(len(y) - len(c), 1))
    return c, max(noise, EPSILON) * np.linalg.norm(inverse, axis=1)


def _triangle(F: Floats) -> Floats:
    """R of F = QR, square."""
    R = np.zeros((F.shape[1], F.shape[1]))
    upper = qr(F, mode="raw", check_finite=False)[1]
    R[: len(upper)] = upper
    return R
