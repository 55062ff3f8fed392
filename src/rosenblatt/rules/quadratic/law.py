"""The exact law behind noiseless rows, without the terms that are only rounding error.

A term is a pair (i, j) of columns of Z, whose column 0 holds ones: (0, 0) is the constant, and
(0, j) is linear. Terms are listed lowest degree first, as the rows of an array.
"""

import numpy as np
from scipy.linalg import qr
from scipy.linalg.lapack import dtrtri

from rosenblatt.arrays import Floats, Integers
from rosenblatt.rules.quadratic.polynomial import Polynomial
from rosenblatt.rules.quadratic.sample import EPSILON, Fit, Sample, Scale, pairs, two_valued

MAX_TERMS = 1500
MAX_SEARCH_CELLS = 1_000_000
MAX_SEARCH_TERMS = 24
WIDEST_RANGE = 1e100  # Of the rows' weights, so that their squares do not overflow.
SIGNIFICANT = 6  # Standard errors.


class Laws:
    """Tries lists of terms on a sample, which was made from these `rows` of X and y.

    `seen` is the number of rows before their copies were merged.
    """

    def __init__(
        self, X: Floats, y: Floats, rows: Integers, sample: Sample, scale: Scale, seen: int
    ) -> None:
        self._seen = seen
        self._X, self._y, self._rows, self._sample, self._scale = X, y, rows, sample, scale
        self._rounding = (8 * EPSILON * (1 + abs(scale.level) / scale.size)) ** 2
        self.noiseless = 1e-11 + min(self._rounding, 1e-6)
        """A mean squared error in t that rounding can explain, to single precision."""

    def linear(self) -> Polynomial | None:
        """A linear law, if it fits to double precision. A looser fit could hide a slight curve."""
        return self._law(self._linear_terms(), self._rounding)

    def full(self) -> Polynomial | None:
        """Any quadratic that the rows determine; with too few rows, one of few terms."""
        rows, width = self._sample.Z.shape
        if rows * width**2 > 2 * MAX_SEARCH_CELLS and 2 * rows < width**2:
            return None
        products = np.column_stack(pairs(two_valued(self._sample.Z[:, 1:])))
        terms = np.vstack([self._linear_terms(), products])
        law = self._law(terms)
        return self._law(self._search(terms)) if law is None and len(terms) >= rows else law

    def near(self, fit: Fit) -> Polynomial | None:
        """The law with the terms that stand out from the error of this fit."""
        large = np.abs(fit.form) > max(np.sqrt(fit.error) / 10, 1e-13)
        return self._law(_with_lower_terms(np.argwhere(np.triu(large))))

    def _linear_terms(self) -> Integers:
        columns = np.arange(self._sample.Z.shape[1])
        return np.column_stack([0 * columns, columns])

    def _search(self, terms: Integers) -> Integers:
        """Take the term that explains most, until nothing is left. No terms if that fails."""
        Z, t, _ = self._sample
        F = Z[:, terms[:, 0]] * Z[:, terms[:, 1]]
        F, r, chosen = F - F.mean(axis=0), t - t.mean(), []
        left = np.square(F).sum(axis=0)
        floor, basis = 1e-9 * left + 1e-20, np.empty((0, len(t)))
        # Given a free choice of nearly as many terms as rows, anything would fit.
        for _ in range(min(MAX_SEARCH_TERMS, 2 * len(t) // 3, len(t) - 2)):
            gains = np.square(r @ F) / np.maximum(left, floor)
            chosen.append(int(np.argmax(gains >= (1 - 1e-9) * gains.max())))
            new = F[:, chosen[-1]] - basis @ F[:, chosen[-1]] @ basis
            new /= np.sqrt(new @ new) + 1e-100
            basis, left = np.vstack([basis, new]), left - (new @ F) ** 2
            r = r - (r @ new) * new
            if r @ r < (1e-22 + self._rounding) * len(t):
                return _with_lower_terms(terms[chosen])
        return terms[:0]

    def _law(self, terms: Integers, limit: float = np.inf) -> Polynomial | None:
        """The law about zero; or about the centre, if large terms would have to cancel."""
        (Z, t, _), scale = self._sample, self._scale
        if not 0 < len(terms) <= min(len(t), MAX_TERMS):
            return None
        # A few rows for each term settle it, unless a column is rarely set. All rows check it.
        strides = {max(len(t) // (3 * len(terms) // 2 + 300), 1)}
        if len(t) * len(terms) <= 20 * MAX_SEARCH_CELLS:
            strides.add(1)
        for stride in sorted(strides, reverse=True):
            F = Z[::stride, terms[:, 0]] * Z[::stride, terms[:, 1]]
            independent, error = _independent(F, t[::stride])
            if error > self.noiseless:
                return None
            some, used = self._rows[::stride], terms[independent]
            law, error = self._about(np.zeros(len(scale.columns)), some, used)
            if error > self._rounding:
                centred, centred_error = self._about(scale.centre, some, used)
                if error > 16 * centred_error + self._rounding:
                    law, error = centred, centred_error
            if error <= min(limit, self.noiseless):
                return law
        return None

    def _about(self, origin: Floats, some: Integers, terms: Integers) -> tuple[Polynomial, float]:
        """The polynomial in x − origin for `some` rows, and its error on them all."""
        scale, inputs = self._scale, self._X.shape[1]
        x = np.column_stack([np.ones(len(some)), self._X[some][:, scale.columns] - origin])
        # Powers of two keep the products in range, and round nothing.
        units = np.exp2(np.frexp(np.abs(x).max(axis=0))[1] - 1.0)
        size = np.exp2(np.frexp(abs(scale.level) + scale.size)[1] - 1.0)
        x /= units
        F = x[:, terms[:, 0]] * x[:, terms[:, 1]]
        coefficients = _significant(F, self._y[some] / size, np.count_nonzero(terms, axis=1))
        form = np.zeros((len(units), len(units)))
        form[terms[:, 0], terms[:, 1]] = coefficients * size
        core = (form + form.T)[1:, 1:] / 2
        used = np.flatnonzero(core.any(axis=0))
        centre, slope, basis = np.zeros(inputs), np.zeros(inputs), np.zeros((inputs, len(used)))
        centre[scale.columns], slope[scale.columns] = origin, form[0, 1:] / units[1:]
        basis[scale.columns[used], np.arange(len(used))] = 1 / units[used + 1]
        mean = np.zeros(inputs)
        mean[scale.columns] = scale.centre
        law = Polynomial(centre, float(form[0, 0]), slope, basis, core[np.ix_(used, used)], mean)
        if np.count_nonzero(coefficients) >= self._seen:
            return law, np.inf  # That many terms fit any rows.
        with np.errstate(all="ignore"):  # Rows without weight may hold anything.
            residual = (law(self._X) - self._y)[self._rows] / scale.size
        return law, float(np.mean(residual**2))


def _with_lower_terms(terms: Integers) -> Integers:
    """Add the terms that a shift of origin brings: the constant, and each column on its own."""
    columns = np.union1d(terms, [0])
    return np.vstack([np.column_stack([0 * columns, columns]), terms[terms[:, 0] > 0]])


def _triangle(F: Floats) -> Floats:
    """R of F = QR, square."""
    R = np.zeros((F.shape[1], F.shape[1]))
    upper = qr(F, mode="raw", check_finite=False)[1]
    R[: len(upper)] = upper
    return R


def _independent(F: Floats, t: Floats) -> tuple[Integers, float]:
    """Which columns are no sum of earlier ones, and about the error that all of them leave."""
    heights = np.abs(F).max(axis=1, keepdims=True)
    F = np.column_stack([F, t]) / heights
    left = np.abs(_triangle(F).diagonal())
    return (left > 1e-10 * np.linalg.norm(F, axis=0))[:-1], left[-1] ** 2 / len(t)


def _significant(F: Floats, y: Floats, degrees: Integers) -> Floats:
    """Least squares, dropping the terms that rounding explains, the highest degree first.

    Rounding is in proportion to the size of a row's terms, so each row is divided by that.
    """
    kept = np.arange(F.shape[1])
    c, doubt = _solve(F, y, np.abs(y))
    for degree in (2, 1, 0):
        stay = (np.abs(c) > SIGNIFICANT * doubt) | (degrees[kept] != degree)
        if stay.any() and not stay.all():
            kept = kept[stay]
            c, doubt = _solve(F[:, kept], y, np.abs(F[:, kept]) @ np.abs(c[stay]))
    coefficients = np.zeros(F.shape[1])
    coefficients[kept] = c
    return coefficients


def _solve(F: Floats, y: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """The coefficients and their standard errors, for errors that grow with `sizes`."""
    typical = np.median(sizes) or sizes.mean() or 1
    heights = sizes + max(typical, sizes.max() / WIDEST_RANGE)
    R = _triangle(np.column_stack([F, y]) / heights[:, None])
    inverse = dtrtri(R[:-1, :-1])[0]
    c = inverse @ R[:-1, -1]
    residual = (y - F @ c) / heights
    c += inverse @ (residual / heights @ F @ inverse)  # One refinement wins the last digits.
    noise = abs(R[-1, -1]) / np.sqrt(max(len(y) - len(c), 1))
    return c, max(noise, EPSILON) * np.linalg.norm(inverse, axis=1)
