"""Every product of two inputs at once, for tables that are narrow or short.

    minimise  Σ weightᵢ (tᵢ − b − w·zᵢ − zᵢᵀAzᵢ)² + α‖w‖² + λ‖A‖²

The penalties are those with the least leave-one-out error. The eigenvectors of A are the units.
"""

import numpy as np
from scipy.linalg import solve_triangular

from rosenblatt.arrays import Floats, Integers
from rosenblatt.rules.quadratic.penalty import Path, Problem
from rosenblatt.rules.quadratic.sample import Fit, Sample, blocks, pairs, two_valued

# Only the rows farthest out are left out one by one: this many, or three for each product.
PROBES, MOST_PROBES = 200, 1000


class Ridge:
    """The linear fit, and on request the quadratic one."""

    least_error: float
    """The training error without a penalty, of the largest model so far."""

    def __init__(self, sample: Sample, gram: Floats) -> None:
        Z, t, weight = self._sample = sample
        (n, width), root = Z.shape, np.sqrt(weight)
        far, count = np.arange(n), min(max(PROBES, 3 * width**2 // 2), MOST_PROBES)
        if n > count:
            far = np.argpartition(np.einsum("ij,ij->i", Z, Z) * root, -count)[-count:]
        self.probes, self._far, self._flat = far, Z.T.take(far, axis=1), two_valued(Z[:, 1:])

        # A row that holds most of a column's fourth moment stands for a tail that goes on beyond
        # the table, where a wrong square costs most. It counts as up to a quarter of all the rows.
        shares = np.square(np.square(self._far[1:] * ~self._flat[:, None])) * (weight[far] / n)
        extra = np.square(np.square(shares.max(axis=0))) * (n / 4)
        kurtosis = np.square(n / gram.diagonal()[1:])
        self._exposure = 4 * kurtosis @ shares**2
        self.heavy_tailed = bool((kurtosis[~self._flat] > 30).any())

        probes, targets = (self._far * root[far]).T, t[far] * root[far]
        self._problem = Problem(gram, weight * t @ Z, n, probes, targets, extra)
        self.least_error = self._problem.least_error()
        # One far row can make a flat line look best, so noise over signal bounds the penalty.
        noise = max(self.least_error, 1e-14) * n / (n - width) if n - width > 3 else 1
        most = 3 * noise / (1 - noise) * gram[1:, 1:].trace() / n if noise < 1 else np.inf
        self._path = path = Path(self._problem, np.zeros(1), most)
        self.linear = Fit.linear(np.concatenate([path.first(path.later), path.later]), path.error)
        self.training_error = path.training_error

    def quadratic(self) -> Fit:
        """The form with the least leave-one-out error; the linear fit unless clearly beaten."""
        (n, width), linear = self._sample.Z.shape, self._path
        products = Products(self._sample, self._flat)
        if not products.count:
            return self.linear
        problem = products.problem(self._problem, self.probes)
        self.least_error = problem.least_error()
        # The linear fit took the curvature for noise, so α falls as the products explain it.
        alpha = min(linear.penalty, width * min(linear.error, 1))
        if n > 2 * len(problem.pull) and (hoped := max(2 * self.least_error, 1e-14)) < linear.error:
            alpha *= hoped / linear.error
        path = Path(problem, (np.arange(width) > 0) * max(alpha, 1e-14 * n))
        if path.penalty == np.inf:
            return self.linear
        fit, later = Fit.of_form(products.form(path.later), path.error), path.later
        if products.listed:
            fit, later = _fewest_units(fit, path, products)
        if not self.is_beaten_by(fit, path.losses):
            return self.linear
        self.training_error = path.training_error
        return fit._replace(slope=path.first(later))

    def is_beaten_by(self, fit: Fit, losses: Floats) -> bool:
        """Whether a fit, with these leave-one-out losses on the `probes`, surely beats the line."""
        linear, n, extra = self._path, self._problem.rows, self._problem.extra
        gains = linear.losses - losses
        gain = (linear.error - fit.error) * n + extra @ gains
        luck = 0.7 * ((1 + extra) * gains).std() * np.sqrt(len(gains))
        # In a heavy tail, a curve is trusted as far as it removes the error, on many rows.
        curve = fit.v @ np.square(fit.W.T @ self._far)
        left = min(fit.error / (linear.error + 1e-30), 1)
        return bool(gain > luck + self._exposure @ curve**2 * left ** (np.log(n) / 2))


class Products:
    """Features on which a ridge penalty is λ‖A‖².

    These are the products zᵢzⱼ, or with fewer rows than that, a factor of their kernel (z·z′)².
    The square of a `flat` column, one with two values, says nothing new and is left out.
    """

    def __init__(self, sample: Sample, flat: Integers) -> None:
        self._sample, self._root, self._flat = sample, np.sqrt(sample.weight), flat
        Z = sample.Z[:, 1:]
        self.count = len(flat) * (len(flat) + 1) // 2 - int(np.count_nonzero(flat))
        self.listed = self.count <= len(Z)
        if self.listed:
            self._i, self._j = pairs(flat)
            self._size = np.where(self._i == self._j, 1, np.sqrt(2))
        else:
            squares = Z[:, flat] ** 2
            kernel = (np.square(Z @ Z.T) - squares @ squares.T) * np.outer(self._root, self._root)
            kernel.flat[:: len(Z) + 1] += 1e-13 * (kernel.trace() + len(Z))
            self._factor = np.linalg.cholesky(kernel)

    def problem(self, linear: Problem, probes: Integers) -> Problem:
        """The linear problem with these features added."""
        n, width = linear.rows, len(linear.pull) + min(self.count, linear.rows)
        gram, pull, t = np.zeros((width, width)), np.zeros(width), self._root * self._sample.t
        for b in blocks(n, width):
            F = self._features(b)
            gram += F @ F.T
            pull += F @ t[b]
        F = F.take(probes, axis=1) if F.shape[1] == n else self._features(probes)
        return linear._replace(gram=gram, pull=pull, probes=F.T)

    def form(self, coefficients: Floats) -> Floats:
        """A, from the coefficients of the features."""
        Z = self._sample.Z
        form = np.zeros((Z.shape[1], Z.shape[1]))
        if self.listed:
            form[self._i, self._j] = form[self._j, self._i] = coefficients / self._size
        else:
            dual = self._root * solve_triangular(self._factor.T, coefficients, check_finite=False)
            form[1:, 1:] = Z[:, 1:].T * dual @ Z[:, 1:]
            flat = np.flatnonzero(self._flat) + 1
            form[flat, flat] = 0
        return form

    def of_units(self, fit: Fit) -> Floats:
        """The coefficients of each unit, as rows."""
        return (fit.W[self._i] * fit.W[self._j] * fit.v).T * self._size

    def _features(self, rows: slice | Integers) -> Floats:
        """The columns of Z and then the products, shaped (features, rows)."""
        Z = np.ascontiguousarray(self._sample.Z[rows].T)
        weighted = Z * self._root[rows]
        if not self.listed:
            return np.vstack([weighted, self._factor[rows].T])
        F, doubled = np.empty((len(Z) + self.count, Z.shape[1])), np.sqrt(2) * weighted
        F[: len(Z)], end = weighted, len(Z)
        for i, flat in enumerate(self._flat, start=1):
            if not flat:
                F[end], end = weighted[i] * Z[i], end + 1
            start, end = end, end + len(Z) - i - 1
            np.multiply(Z[i + 1 :], doubled[i], out=F[start:end])
        return F


def _fewest_units(fit: Fit, path: Path, products: Products) -> tuple[Fit, Floats]:
    """Drop the last units where together they explain no more than noise would (Mallows' Cp)."""
    if products.count != len(fit.v) * (len(fit.v) + 1) // 2:
        return fit, path.later  # A shorter sum would bring back the squares that were left out.
    sums = products.of_units(fit).cumsum(axis=0)
    freed = np.arange(len(fit.v)).cumsum()[::-1] * (path.freedom / products.count)
    units = int((path.cost(sums) - 2 * max(path.error, 1e-20) * freed).argmin()) + 1
    return fit._replace(W=fit.W[:, :units], v=fit.v[:units]), sums[units - 1]
